//! `admit`, `withdraw` and `readmit`: the facts that come from outside, each under a key.

use super::Instance;
use super::instance::fit_class;
use super::replay::{Checked, ensure};
use super::revision::live_fact;
use crate::compile::{Compiled, Rule, RuleId};
use crate::hash::Map;
use crate::store::RelationId;
use hashbrown::{HashMap, HashSet};
use std::collections::{BTreeMap, BTreeSet};
use whip_core::Text;
use whip_core::command::Refusal;
use whip_core::event::Origin;
use whip_core::kernel::Sink;
use whip_core::state::{Fact, FactId, Snapshot};
use whip_core::value::Value;

#[derive(Default)]
pub(super) struct Admissions {
    /// The last fact that each key admitted, and its relation if it may be live.
    by_key: HashMap<Text, (FactId, Option<u32>)>,
    pub withdrawn: Map<FactId, Fact>,
}

impl Admissions {
    /// Gives true if the key can admit a fact of this class, and false if the admission is a
    /// repeat.
    fn takes(&self, key: &Text, class: &Text) -> Result<bool, Refusal> {
        let Some((last, _)) = self.by_key.get(key) else { return Ok(true) };
        match self.withdrawn.get(last) {
            Some(old) if old.name != *class => Err(Refusal::InvalidValue),
            old => Ok(old.is_some()),
        }
    }

    pub(super) fn export_admitted(&self) -> BTreeMap<Text, FactId> {
        self.by_key.iter().map(|(key, (id, _))| (key.clone(), *id)).collect()
    }

    pub(super) fn export_withdrawn(&self) -> BTreeMap<Text, Fact> {
        let keys = self.by_key.iter().filter(|_| !self.withdrawn.is_empty());
        keys.filter_map(|(key, (id, _))| Some((key.clone(), self.withdrawn.get(id)?.clone())))
            .collect()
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
        self.derive(compiled, class.clone(), value, Origin::Admitted(key.clone()), sink);
        self.record_admission(compiled, key, class);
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
        self.replay_fact(compiled, fact)?;
        self.record_admission(compiled, key, &fact.name);
        Ok(())
    }

    /// `readmit`: the last fact takes the place of the key's withdrawn one.
    fn record_admission(&mut self, compiled: &Compiled, key: &Text, class: &Text) {
        let new = (self.last_fact, compiled.facts_named(class).map(|relation| relation as u32));
        let Some((old, _)) = self.admissions.by_key.insert(key.clone(), new) else { return };
        self.admissions.withdrawn.remove(&old);
        while let Some((id, mut facts)) = self.dormant.take_with(old) {
            facts.iter_mut().filter(|fact| **fact == old).for_each(|fact| *fact = new.0);
            // The matcher can hold a tuple only if all of its facts are live and pass the rule's filters.
            match self.matched(&compiled.rules[id], &facts) {
                Some(tuple) => self.matcher.mark_fired(id, &tuple, &mut self.store),
                None if self.is_remembered(&compiled.rules[id], &facts) => {
                    self.dormant.insert(id, &facts);
                }
                None => {}
            }
        }
    }

    /// `refract`: whether each of a fired tuple's facts is live or withdrawn.
    pub(super) fn is_remembered(&self, rule: &Rule, facts: &[FactId]) -> bool {
        rule.guards.patterns.iter().zip(facts).all(|(pattern, id)| {
            let is_own = |fact: &Fact| fact.name == self.store.relations[pattern.relation].name;
            self.store.find_in(pattern.relation, *id).is_some()
                || self.admissions.withdrawn.get(id).is_some_and(is_own)
        })
    }

    /// Gives the fact that was withdrawn, if any.
    pub(super) fn withdraw(
        &mut self,
        compiled: &Compiled,
        key: &Text,
    ) -> Result<Option<FactId>, Refusal> {
        self.require_unfinished()?;
        let Some(&(id, Some(relation))) = self.admissions.by_key.get(key) else { return Ok(None) };
        let relation = relation as RelationId;
        let Some(row) = self.store.find_in(relation, id) else { return Ok(None) };
        for &rule in &compiled.rules_over[relation] {
            for facts in self.matcher.fired_with(rule, row, &self.store) {
                self.dormant.insert(rule, &facts);
            }
        }
        self.admissions.withdrawn.insert(id, self.store.fact(relation, row));
        self.remove_fact(compiled, relation, row);
        Ok(Some(id))
    }

    /// The snapshot's facts are known to be in order.
    pub(super) fn import_admissions(
        &mut self,
        compiled: &Compiled,
        snapshot: &Snapshot,
    ) -> Checked {
        for (key, fact) in &snapshot.withdrawn {
            self.check_fact(compiled, fact)?;
            let is_last = snapshot.admitted.get(key) == Some(&fact.id);
            let is_gone = live_fact(&snapshot.facts, fact.id).is_none()
                && self.admissions.withdrawn.insert(fact.id, fact.clone()).is_none();
            ensure!(is_last && is_gone, "fact {} cannot be withdrawn under `{key}`", fact.id);
        }
        let mut taken = HashSet::new();
        for (key, &id) in &snapshot.admitted {
            let is_own = (1..=snapshot.last_fact).contains(&id) && taken.insert(id);
            ensure!(is_own, "`{key}` cannot have admitted fact {id}");
            let relation =
                live_fact(&snapshot.facts, id).and_then(|it| compiled.facts_named(&it.name));
            self.admissions.by_key.insert(key.clone(), (id, relation.map(|it| it as u32)));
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
pub(super) struct Dormant(BTreeSet<(FactId, RuleId, Vec<FactId>)>);

impl Dormant {
    /// Gives false if the tuple was there already.
    pub(super) fn insert(&mut self, rule: RuleId, facts: &[FactId]) -> bool {
        let before = self.0.len();
        self.0.extend(facts.iter().map(|id| (*id, rule, facts.to_vec())));
        self.0.len() > before
    }

    /// Takes out one of the tuples that have this fact.
    fn take_with(&mut self, fact: FactId) -> Option<(RuleId, Vec<FactId>)> {
        let mut entry = self.0.range((fact, 0, vec![])..).next().filter(|it| it.0 == fact)?.clone();
        for at in 0..entry.2.len() {
            entry.0 = entry.2[at];
            self.0.remove(&entry);
        }
        Some((entry.1, entry.2))
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (RuleId, &Vec<FactId>)> {
        self.0
            .iter()
            .filter(|(fact, _, facts)| *fact == facts[0])
            .map(|(_, rule, facts)| (*rule, facts))
    }
}
