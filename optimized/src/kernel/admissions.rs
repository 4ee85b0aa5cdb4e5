//! `admit`, `withdraw` and `readmit`: the facts that come from outside, each under a key.

use super::Instance;
use super::instance::fit_class;
use super::replay::{Checked, ensure};
use crate::arena::Place;
use crate::compile::{Compiled, Rule, RuleId};
use crate::matcher::{Ids, Tuple};
use crate::store::RelationId;
use hashbrown::HashMap;
use std::collections::BTreeMap;
use whip_core::Text;
use whip_core::command::Refusal;
use whip_core::event::Origin;
use whip_core::kernel::Sink;
use whip_core::state::{Fact, FactId, Snapshot};
use whip_core::value::Value;

/// Where a fact was stored. The fact may have been removed since.
pub(super) type Location = (RelationId, Place);

#[derive(Default)]
pub(super) struct Admissions {
    /// The last fact that each key admitted.
    by_key: BTreeMap<Text, Location>,
    pub withdrawn: HashMap<FactId, Fact>,
}

impl Admissions {
    fn withdrawn_under(&self, key: &Text) -> Option<&Fact> {
        self.withdrawn.get(&self.by_key.get(key)?.1.id)
    }

    /// Gives true if the key can admit a fact of this class, and false if the admission is a
    /// repeat.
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
        let value = fit_class(self.store.active(), class, value).ok_or(Refusal::InvalidValue)?;
        let location =
            self.derive(compiled, class.clone(), value, Origin::Admitted(key.clone()), sink);
        self.record_admission(compiled, key, location);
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
        let location = self.replay_fact(compiled, fact)?;
        self.record_admission(compiled, key, location);
        Ok(())
    }

    /// `readmit`: the new fact takes the place of the key's withdrawn one.
    fn record_admission(&mut self, compiled: &Compiled, key: &Text, location: Location) {
        let Some((_, old)) = self.admissions.by_key.insert(key.clone(), location) else { return };
        self.admissions.withdrawn.remove(&old.id);
        while let Some((rule, mut tuple)) = self.dormant.take_with(old.id) {
            tuple
                .iter_mut()
                .filter(|place| place.id == old.id)
                .for_each(|place| *place = location.1);
            if self.is_remembered(&tuple) {
                self.keep_fired(rule, &compiled.rules[rule], &tuple);
            }
        }
    }

    /// Records a tuple as fired. The matcher can hold it only if all of its facts are live and pass
    /// the rule's filters. Otherwise it stays dormant.
    fn keep_fired(&mut self, id: RuleId, rule: &Rule, tuple: &Tuple) {
        let mut facts = rule.guards.patterns.iter().zip(tuple);
        if facts.all(|(pattern, place)| self.store.find(pattern.memory, place.id).is_some()) {
            self.matcher.mark_fired(id, &rule.guards, &self.store, tuple);
        } else {
            self.dormant.insert(id, tuple);
        }
    }

    /// `refract`: whether each of a fired tuple's facts is live or withdrawn.
    pub(super) fn is_remembered(&self, tuple: &Tuple) -> bool {
        tuple.iter().all(|place| {
            self.store.arena.is_live(*place) || self.admissions.withdrawn.contains_key(&place.id)
        })
    }

    /// Gives the fact that was withdrawn, if any.
    pub(super) fn withdraw(
        &mut self,
        compiled: &Compiled,
        key: &Text,
    ) -> Result<Option<FactId>, Refusal> {
        self.require_unfinished()?;
        let is_live = |(_, place): &Location| self.store.arena.is_live(*place);
        let Some((relation, place)) = self.admissions.by_key.get(key).copied().filter(is_live)
        else {
            return Ok(None);
        };
        for &rule in &compiled.rules_over[relation] {
            let guards = &compiled.rules[rule].guards;
            for tuple in self.matcher.fired_with(rule, place.id, guards, &self.store) {
                self.dormant.insert(rule, &tuple);
            }
        }
        self.admissions.withdrawn.insert(place.id, self.store.fact(relation, place));
        self.store.remove(relation, place.slot(), &mut self.matcher);
        Ok(Some(place.id))
    }

    /// `locations` has the live facts on entry, and the withdrawn ones are added to it.
    pub(super) fn import_admissions(
        &mut self,
        compiled: &Compiled,
        snapshot: &Snapshot,
        locations: &mut HashMap<FactId, Location>,
    ) -> Checked {
        for (key, fact) in &snapshot.withdrawn {
            let location = (self.check_fact(compiled, fact)?, Place::gone(fact.id));
            let is_last = snapshot.admitted.get(key) == Some(&fact.id);
            let is_gone = locations.insert(fact.id, location).is_none();
            ensure!(is_last && is_gone, "fact {} cannot be withdrawn under `{key}`", fact.id);
            self.admissions.withdrawn.insert(fact.id, fact.clone());
        }
        let mut taken = hashbrown::HashSet::new();
        for (key, &id) in &snapshot.admitted {
            let is_own = (1..=snapshot.last_fact).contains(&id) && taken.insert(id);
            ensure!(is_own, "`{key}` cannot have admitted fact {id}");
            // A consumed fact is not live in any relation, so it does not matter which relation is
            // named.
            let location = locations.get(&id).copied().unwrap_or((0, Place::gone(id)));
            self.admissions.by_key.insert(key.clone(), location);
        }
        Ok(())
    }
}

/// The fired tuples that the matcher cannot hold, because one of their facts is withdrawn or fails
/// the rule's filters. They must not fire again if a readmission or a revision brings them back.
///
/// Each tuple is filed under each of its facts. One whose fact has since been consumed is not
/// removed.
#[derive(Default)]
pub(super) struct Dormant(BTreeMap<(FactId, RuleId, Ids), Tuple>);

impl Dormant {
    /// Gives false if the tuple was there already.
    pub(super) fn insert(&mut self, rule: RuleId, tuple: &Tuple) -> bool {
        let ids: Ids = tuple.iter().map(|place| place.id).collect();
        let before = self.0.len();
        self.0.extend(ids.iter().map(|id| ((*id, rule, ids.clone()), tuple.clone())));
        self.0.len() > before
    }

    /// Takes out one of the tuples that have this fact.
    pub(super) fn take_with(&mut self, fact: FactId) -> Option<(RuleId, Tuple)> {
        let ((found, rule, ids), tuple) = self.0.range((fact, 0, Ids::new())..).next()?;
        let (rule, ids, tuple) = (*found == fact).then(|| (*rule, ids.clone(), tuple.clone()))?;
        for id in &ids {
            self.0.remove(&(*id, rule, ids.clone()));
        }
        Some((rule, tuple))
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (RuleId, &Tuple)> {
        let once_each = self.0.iter().filter(|((fact, _, ids), _)| *fact == ids[0]);
        once_each.map(|((_, rule, _), tuple)| (*rule, tuple))
    }
}
