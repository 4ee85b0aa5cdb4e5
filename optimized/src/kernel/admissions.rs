//! `admit`, `withdraw` and `readmit`: the facts that come from outside, each under a key.

use super::Instance;
use super::checks::{Checked, ensure};
use super::instance::fit_class;
use crate::compile::{Compiled, Rule, RuleId};
use crate::matcher::Tuple;
use crate::store::{Place, RelationId};
use hashbrown::HashMap;
use std::collections::BTreeMap;
use whip_core::Text;
use whip_core::command::Refusal;
use whip_core::event::Origin;
use whip_core::kernel::Sink;
use whip_core::state::{Fact, FactId, Snapshot};
use whip_core::value::Value;

/// Where a fact was put. It may have gone since.
pub(super) type Home = (RelationId, Place);

#[derive(Default)]
pub(super) struct Admissions {
    /// The last fact that each key admitted.
    by_key: BTreeMap<Text, Home>,
    pub withdrawn: HashMap<FactId, Fact>,
}

impl Admissions {
    fn withdrawn_under(&self, key: &Text) -> Option<&Fact> {
        self.withdrawn.get(&self.by_key.get(key)?.1.id)
    }

    /// Whether the key admits a fact of this class, or is a repeat.
    fn takes(&self, key: &Text, class: &Text) -> Result<bool, Refusal> {
        let Some((_, last)) = self.by_key.get(key) else { return Ok(true) };
        match self.withdrawn.get(&last.id) {
            Some(old) if old.name != *class => Err(Refusal::InvalidValue),
            old => Ok(old.is_some()),
        }
    }

    pub(super) fn export_admitted(&self) -> BTreeMap<Text, FactId> {
        self.by_key.iter().map(|(key, (_, place))| (key.clone(), place.id)).collect()
    }

    pub(super) fn export_withdrawn(&self) -> BTreeMap<Text, Fact> {
        let keys = self.by_key.keys().filter(|_| !self.withdrawn.is_empty());
        keys.filter_map(|key| Some((key.clone(), self.withdrawn_under(key)?.clone()))).collect()
    }
}

impl Instance {
    pub(super) fn admit(
        &mut self,
        compiled: &Compiled,
        class: &Text,
        value: &Value,
        key: &Text,
        sink: &mut dyn Sink,
    ) -> Result<(), Refusal> {
        self.require_unfinished()?;
        if !self.admissions.takes(key, class)? {
            return Ok(());
        }
        let value = fit_class(self.world.active(), class, value).ok_or(Refusal::InvalidValue)?;
        let home = self.derive(compiled, class.clone(), value, Origin::Admitted(key.clone()), sink);
        self.file_under(compiled, key, home);
        Ok(())
    }

    pub(super) fn replay_admission(
        &mut self,
        compiled: &Compiled,
        key: &Text,
        fact: &Fact,
    ) -> Checked {
        match self.admissions.takes(key, &fact.name) {
            Ok(is_taken) => ensure!(is_taken, "`{key}` is admitted twice"),
            Err(_) => ensure!(false, "`{key}` is admitted again as another class"),
        }
        let home = self.replay_fact(compiled, fact)?;
        self.file_under(compiled, key, home);
        Ok(())
    }

    /// `readmit`: the new fact takes the place of the key's withdrawn one.
    fn file_under(&mut self, compiled: &Compiled, key: &Text, home: Home) {
        let Some((_, old)) = self.admissions.by_key.insert(key.clone(), home) else { return };
        self.admissions.withdrawn.remove(&old.id);
        while let Some((rule, mut tuple)) = self.dormant.take_with(old.id) {
            tuple.iter_mut().filter(|place| place.id == old.id).for_each(|place| *place = home.1);
            if self.is_remembered(&tuple) {
                self.keep_fired(rule, &compiled.rules[rule], &tuple);
            }
        }
    }

    /// Hands a fired tuple to the matcher, if it could meet it.
    fn keep_fired(&mut self, id: RuleId, rule: &Rule, tuple: &Tuple) {
        let mut facts = rule.guards.patterns.iter().zip(tuple);
        if facts.all(|(pattern, place)| self.world.find(pattern.memory, place.id).is_some()) {
            self.matcher.mark_fired(id, &rule.guards, &self.world, tuple);
        } else {
            self.dormant.insert(id, tuple);
        }
    }

    /// `refract`: whether each of a fired tuple's facts is live or withdrawn.
    pub(super) fn is_remembered(&self, tuple: &Tuple) -> bool {
        tuple.iter().all(|place| {
            self.world.arena.is_live(*place) || self.admissions.withdrawn.contains_key(&place.id)
        })
    }

    /// Gives the fact that was withdrawn, if any.
    pub(super) fn withdraw(
        &mut self,
        compiled: &Compiled,
        key: &Text,
    ) -> Result<Option<FactId>, Refusal> {
        self.require_unfinished()?;
        let is_live = |(_, place): &Home| self.world.arena.is_live(*place);
        let Some((relation, place)) = self.admissions.by_key.get(key).copied().filter(is_live)
        else {
            return Ok(None);
        };
        for &rule in &compiled.rules_over[relation] {
            let guards = &compiled.rules[rule].guards;
            for tuple in self.matcher.fired_with(rule, place.id, guards, &self.world) {
                self.dormant.insert(rule, &tuple);
            }
        }
        self.admissions.withdrawn.insert(place.id, self.world.fact(relation, place));
        self.world.remove(relation, place.slot(), &mut self.matcher);
        Ok(Some(place.id))
    }

    /// `homes` has the live facts, and is given the withdrawn ones.
    pub(super) fn import_admissions(
        &mut self,
        compiled: &Compiled,
        snapshot: &Snapshot,
        homes: &mut HashMap<FactId, Home>,
    ) -> Checked {
        for (key, fact) in &snapshot.withdrawn {
            let home = (self.check_fact(compiled, fact)?, Place::gone(fact.id));
            let is_last = snapshot.admitted.get(key) == Some(&fact.id);
            let is_gone = homes.insert(fact.id, home).is_none();
            ensure!(is_last && is_gone, "fact {} cannot be withdrawn under `{key}`", fact.id);
            self.admissions.withdrawn.insert(fact.id, fact.clone());
        }
        let mut taken = hashbrown::HashSet::new();
        for (key, &id) in &snapshot.admitted {
            let is_own = (1..=snapshot.last_fact).contains(&id) && taken.insert(id);
            ensure!(is_own, "`{key}` cannot have admitted fact {id}");
            // A fact that is gone is live in no relation, so any will do.
            let home = homes.get(&id).copied().unwrap_or((0, Place::gone(id)));
            self.admissions.by_key.insert(key.clone(), home);
        }
        Ok(())
    }
}
