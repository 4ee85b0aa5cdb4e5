//! `export` and `import`. A snapshot holds no cursor, so after an import every search starts afresh.

use super::Instance;
use super::firings::Firing;
use super::replay::{Checked, check_awaits, ensure, rule_named};
use crate::compile::Compiled;
use crate::matcher::Tuple;
use crate::store::Place;
use whip_core::ir::Source;
use whip_core::kernel::Inconsistent;
use whip_core::state::{self, Effect, FiringId, SNAPSHOT_VERSION, Snapshot};

/// No run gets this far, and ordinals below it have room to grow.
const ORDINAL_BOUND: u64 = 1 << 63;

impl Instance {
    pub(super) fn export(&self, compiled: &Compiled) -> Option<Snapshot> {
        let named =
            compiled.relation_ids.iter().filter(|(each, _)| matches!(each, Source::Facts(_)));
        let mut facts: Vec<_> =
            named.flat_map(|(_, id)| self.world.relations[*id].facts()).collect();
        facts.sort_unstable_by_key(|fact| fact.id);

        let mut fired = vec![];
        for (id, rule) in compiled.rules.iter().enumerate() {
            let tuples = self.matcher.fired(id, &rule.guards, &self.world).into_iter();
            fired.extend(tuples.map(|facts| state::Tuple { rule: rule.name.clone(), facts }));
        }
        fired.sort_unstable();

        let kept = self.firings.by_id.iter();
        let mut firings: Vec<_> =
            kept.map(|(id, each)| self.export_firing(compiled, *id, each)).collect();
        firings.sort_unstable_by_key(|firing| firing.id);

        Some(Snapshot {
            snapshot_version: SNAPSHOT_VERSION,
            timeline: self.timeline.clone(),
            status: self.status?,
            terminal: self.terminal.clone(),
            last_fact: self.last_fact,
            last_firing: self.last_firing,
            facts,
            admitted: self.admitted.iter().cloned().collect(),
            fired,
            firings,
            effects: self.effects.all(),
        })
    }

    fn export_firing(&self, compiled: &Compiled, id: FiringId, firing: &Firing) -> state::Firing {
        let rule = &compiled.rules[firing.rule];
        let matched = rule.guards.patterns.iter().zip(&firing.tuple).zip(&firing.rows);
        let facts = matched.map(|((pattern, place), row)| {
            self.world.relations[pattern.relation].to_fact(place.id, row)
        });
        let mut observed = firing.observed.clone();
        observed.sort_by_key(|(block, _)| *block);
        let armed = firing.armed.iter().copied().collect();
        state::Firing { id, rule: rule.name.clone(), facts: facts.collect(), armed, observed }
    }

    /// The instance has not started.
    pub(super) fn import(&mut self, compiled: &Compiled, snapshot: &Snapshot) -> Checked {
        let version = snapshot.snapshot_version;
        ensure!(
            version == SNAPSHOT_VERSION,
            "the snapshot has version {version}, and this release reads version {SNAPSHOT_VERSION}"
        );
        ensure!(
            snapshot.last_fact.max(snapshot.last_firing) < ORDINAL_BOUND,
            "an ordinal is too large"
        );
        self.status = Some(snapshot.status);
        self.timeline = snapshot.timeline.clone();
        self.terminal = snapshot.terminal.clone();
        self.last_firing = snapshot.last_firing;
        self.admitted = snapshot.admitted.iter().cloned().collect();
        for fact in &snapshot.facts {
            let is_in_turn = self.last_fact < fact.id && fact.id <= snapshot.last_fact;
            ensure!(is_in_turn, "fact {} is out of turn", fact.id);
            self.add_fact(self.check_fact(compiled, fact)?, fact);
        }
        self.last_fact = snapshot.last_fact;
        for fired in &snapshot.fired {
            let (id, rule) = rule_named(compiled, &fired.rule)?;
            let tuple = self.unfired(id, rule, &fired.facts)?;
            self.matcher.mark_fired(id, &rule.guards, &self.world, &tuple);
        }
        snapshot.firings.iter().try_for_each(|firing| self.import_firing(compiled, firing))?;
        snapshot.effects.iter().try_for_each(|effect| self.import_effect(compiled, effect))
    }

    fn import_firing(&mut self, compiled: &Compiled, firing: &state::Firing) -> Checked {
        let (id, (rule_id, rule)) = (firing.id, rule_named(compiled, &firing.rule)?);
        let is_new = (1..=self.last_firing).contains(&id) && !self.firings.by_id.contains_key(&id);
        ensure!(is_new, "firing {id} is out of turn");
        let observed = firing.observed.iter().map(|(block, _)| *block);
        check_awaits(rule, firing.armed.iter().copied().chain(observed))?;
        let patterns = &rule.guards.patterns;
        ensure!(
            firing.facts.len() == patterns.len(),
            "firing {id} needs one fact for each pattern"
        );
        let (mut tuple, mut rows) = (Tuple::new(), vec![]);
        for (pattern, fact) in patterns.iter().zip(&firing.facts) {
            let is_matched = self.check_fact(compiled, fact)? == pattern.relation;
            ensure!(is_matched, "firing {id} cannot have matched fact {}", fact.id);
            tuple.push(self.world.find(pattern.memory, fact.id).unwrap_or(Place::gone(fact.id)));
            rows.push(self.world.relations[pattern.relation].to_row(&fact.value));
        }
        let mut kept = Firing::new(rule_id, tuple, rows);
        kept.observed.clone_from(&firing.observed);
        self.firings.by_id.insert(id, kept);
        self.arm(&rule.body, id, &firing.armed);
        Ok(())
    }

    fn import_effect(&mut self, compiled: &Compiled, effect: &Effect) -> Checked {
        let (id, (rule_id, rule)) = (self.effects.last() + 1, rule_named(compiled, &effect.rule)?);
        self.check_request(rule, &effect.request, id)?;
        let is_own = self.firings.by_id.get(&effect.firing).is_some_and(|firing| {
            firing.rule == rule_id && firing.effect_of(&[effect.request.site]).is_none()
        });
        ensure!(is_own, "effect {id} cannot belong to firing {}", effect.firing);
        self.add_effect(compiled, rule_id, effect.clone());
        Ok(())
    }
}
