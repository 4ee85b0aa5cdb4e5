//! The life of an effect, from its request until it settles.

use super::Instance;
use super::settlement::completed_turn;
use crate::compile::{Compiled, Rule, RuleId, Site};
use crate::store::Row;
use crate::value::Word;
use std::collections::BTreeSet;
use whip_core::Text;
use whip_core::command::Refusal;
use whip_core::event::Event;
use whip_core::kernel::Sink;
use whip_core::state::{Effect, EffectId, EffectStatus, Obstacle, Outcome};
use whip_core::time::Millis;
use whip_core::value::Value;

#[derive(Default)]
pub(super) struct Effects {
    /// Every effect, sorted by ordinal.
    all: Vec<Kept>,
    /// How many ordinals an imported state skipped.
    pub left_out: u64,
    unsettled: BTreeSet<EffectId>,
    /// The deadline of each unsettled effect that can time out.
    deadlines: BTreeSet<(Millis, EffectId)>,
    /// Each change of status makes a new row for the effect queries, and rows need ordinals.
    last_row: u64,
}

struct Kept {
    effect: Effect,
    rule: RuleId,
    /// Its row, if a query counts effects of its kind.
    row: Option<Row>,
    /// Set for a turn that its run has completed, so that its record can be made again.
    provider: Option<Text>,
}

impl std::ops::Index<EffectId> for Effects {
    type Output = Effect;

    fn index(&self, id: EffectId) -> &Effect {
        &self.kept(id).effect
    }
}

/// Callers must not change the status, or the deadline of an unsettled effect, through this. The
/// sets of unsettled effects and deadlines would go out of date.
impl std::ops::IndexMut<EffectId> for Effects {
    fn index_mut(&mut self, id: EffectId) -> &mut Effect {
        let position = self.position(id).expect("the effect is kept");
        &mut self.all[position].effect
    }
}

impl Effects {
    pub(super) fn len(&self) -> usize {
        self.all.len()
    }

    pub(super) fn rows(&mut self) -> impl Iterator<Item = &mut Row> {
        self.all.iter_mut().filter_map(|kept| kept.row.as_mut())
    }

    pub(super) fn last(&self) -> EffectId {
        self.left_out + self.all.len() as EffectId
    }

    /// Ordinals have gaps only where an imported state left effects out. An effect after the last
    /// gap is found by subtraction, and any other by binary search.
    fn position(&self, id: EffectId) -> Option<usize> {
        let guess = id.wrapping_sub(self.left_out + 1) as usize;
        match self.all.get(guess) {
            Some(kept) if kept.effect.request.id == id => Some(guess),
            _ => self.all.binary_search_by_key(&id, |kept| kept.effect.request.id).ok(),
        }
    }

    fn kept(&self, id: EffectId) -> &Kept {
        &self.all[self.position(id).expect("the effect is kept")]
    }

    pub(super) fn get(&self, id: EffectId) -> Result<&Effect, Refusal> {
        self.position(id).map(|at| &self.all[at].effect).ok_or(Refusal::UnknownEffect)
    }

    /// An effect that is queued or blocked.
    pub(super) fn waiting(&self, id: EffectId) -> Result<&Effect, Refusal> {
        let effect = self.get(id)?;
        match effect.status {
            EffectStatus::Queued | EffectStatus::Blocked(_) => Ok(effect),
            EffectStatus::Running | EffectStatus::Settled(_) => Err(Refusal::NotWaiting),
        }
    }

    pub(super) fn is_unsettled(&self, id: EffectId) -> bool {
        self.get(id).is_ok_and(|effect| !matches!(effect.status, EffectStatus::Settled(_)))
    }

    /// The effects that time out at this moment, by ordinal.
    pub(super) fn overdue(&self, now: Millis) -> BTreeSet<EffectId> {
        self.deadlines.range(..=(now, EffectId::MAX)).map(|(_, id)| *id).collect()
    }

    pub(super) fn all(&self) -> Vec<Effect> {
        let whole = |Kept { effect, provider, .. }: &Kept| {
            let outcome = provider.as_ref().and_then(|_| self.outcome(effect.request.id));
            let status = outcome.map_or_else(|| effect.status.clone(), EffectStatus::Settled);
            Effect { status, ..effect.clone() }
        };
        self.all.iter().map(whole).collect()
    }

    /// Read a settled effect's value only through this.
    pub(super) fn outcome(&self, id: EffectId) -> Option<Outcome> {
        let Kept { effect, provider, .. } = self.kept(id);
        let EffectStatus::Settled(outcome) = &effect.status else { return None };
        let provider = provider.as_ref().filter(|_| outcome.value.is_null());
        let record = provider.map(|provider| completed_turn(effect, outcome, provider));
        Some(Outcome { value: record.unwrap_or_else(|| outcome.value.clone()), ..outcome.clone() })
    }

    pub(super) fn note_provider(&mut self, id: EffectId, provider: Text) {
        let position = self.position(id).expect("the effect is kept");
        self.all[position].provider = Some(provider);
    }

    /// Drops a turn's record if it can be made again. It would be most of what a turn keeps.
    pub(super) fn drop_record(&mut self, id: EffectId) {
        if self.kept(id).provider.is_some()
            && let EffectStatus::Settled(outcome) = &mut self[id].status
        {
            outcome.value = Value::Null;
        }
    }

    pub(super) fn pending(&self) -> impl Iterator<Item = &Effect> {
        self.unsettled.iter().map(|id| &self[*id])
    }
}

/// `deadline`: an effect that is due no later than its deadline is spared.
fn deadline(effect: &Effect) -> Option<(Millis, EffectId)> {
    let request = &effect.request;
    let deadline =
        request.deadline.filter(|deadline| request.due.is_none_or(|due| due > *deadline));
    Some((deadline?, request.id))
}

impl Instance {
    pub(super) fn rule_of<'a>(&self, compiled: &'a Compiled, id: EffectId) -> &'a Rule {
        &compiled.rules[self.effects.kept(id).rule]
    }

    pub(super) fn site_of<'a>(&self, compiled: &'a Compiled, id: EffectId) -> &'a Site {
        &self.rule_of(compiled, id).body.sites[self.effects[id].request.site as usize]
    }

    /// The agent, if the effect is a turn.
    pub(super) fn agent_of(&self, compiled: &Compiled, id: EffectId) -> Option<Text> {
        self.site_of(compiled, id).agent.as_ref().and(self.effects[id].request.target.clone())
    }

    /// Adds the effect with the next ordinal, in any status. Its firing is already kept.
    pub(super) fn add_effect(&mut self, compiled: &Compiled, rule: RuleId, effect: Effect) {
        let id = effect.request.id;
        debug_assert!(
            id == self.effects.last() + 1,
            "effects are added in the order of their ordinals"
        );

        self.effects.all.push(Kept { effect, rule, row: None, provider: None });
        self.follow_status(compiled, id, None);
    }

    pub(super) fn set_status(&mut self, compiled: &Compiled, id: EffectId, status: EffectStatus) {
        let effect = &mut self.effects[id];
        effect.attempts =
            effect.attempts.saturating_add(u32::from(status == EffectStatus::Running));
        let before = std::mem::replace(&mut effect.status, status);
        self.follow_status(compiled, id, Some(&before));
    }

    /// Updates all that depends on an effect's status.
    fn follow_status(&mut self, compiled: &Compiled, id: EffectId, before: Option<&EffectStatus>) {
        let (rule, agent) = (self.rule_of(compiled, id), self.agent_of(compiled, id));
        let Self { effects, store, .. } = self;
        let position = effects.position(id).expect("the effect is kept");
        let Kept { effect, row, .. } = &mut effects.all[position];
        if let Some(agent) = &agent {
            store.shift_turn(agent, before, &effect.status);
        }
        let kind = &effect.request.kind;
        if let Some(&relation) = compiled.effect_relations.get(kind) {
            let profile = agent.map(|agent| &*rule.program.agents[&agent].profile);
            // In the order of `EFFECT_COLUMNS`.
            let cells = [
                Some(&**kind),
                Some(effect.status.name()),
                effect.request.target.as_deref(),
                profile,
            ];
            let cells = cells.map(|cell| cell.map_or(Word::NULL, |text| store.pool.text(text)));
            effects.last_row += 1;
            let new = store.insert(compiled.target(relation), effects.last_row, &cells);
            if let Some(old) = row.replace(new) {
                store.remove(compiled.target(relation), old);
            }
        }
        let is_pending = |status: &EffectStatus| !matches!(status, EffectStatus::Settled(_));
        if !is_pending(&effect.status) {
            effects.unsettled.remove(&id);
            deadline(effect).map(|deadline| effects.deadlines.remove(&deadline));
        } else if before.is_some_and(is_pending) {
            let (firing, site) = (effect.firing, &rule.body.sites[effect.request.site as usize]);
            return self.reconsider_all(&rule.body, firing, &site.readers);
        } else {
            effects.unsettled.insert(id);
            effects.deadlines.extend(deadline(effect));
        }
        debug_assert!(
            effects.deadlines.len() <= effects.unsettled.len(),
            "only unsettled effects have deadlines"
        );
        self.follow_effect(&rule.body, id);
    }

    /// Gives the new run's attempt, and its rows.
    pub(super) fn claim(
        &mut self,
        compiled: &Compiled,
        id: EffectId,
        now: Millis,
    ) -> Result<(u32, Vec<Value>), Refusal> {
        self.require_running()?;
        if self.effects.waiting(id)?.request.due.is_some_and(|due| now < due) {
            return Err(Refusal::NotDue);
        }
        let (epoch, agent) = (self.rule_of(compiled, id).epoch, self.agent_of(compiled, id));
        if agent.is_some_and(|agent| self.store.is_at_capacity(&agent, epoch)) {
            return Err(Refusal::AtCapacity);
        }
        let rows = self.select(compiled, id);
        self.set_status(compiled, id, EffectStatus::Running);
        Ok((self.effects[id].attempts, rows))
    }

    pub(super) fn block(
        &mut self,
        compiled: &Compiled,
        id: EffectId,
        obstacle: &Obstacle,
        sink: &mut dyn Sink,
    ) -> Result<(), Refusal> {
        self.require_running()?;
        let blocked = EffectStatus::Blocked(obstacle.clone());
        if self.effects.waiting(id)?.status != blocked {
            self.set_status(compiled, id, blocked);
            sink.event(Event::Blocked { effect: id, obstacle: obstacle.clone() });
        }
        Ok(())
    }
}
