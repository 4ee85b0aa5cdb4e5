//! The live facts.

use super::context::Inherited;
use super::cuts::Cuts;
use super::{Lifecycle, unknown};
use crate::Error;
use crate::log::Log;
use serde::Serialize;
use serde_json::Value as Json;
use std::collections::BTreeMap;
use whip_core::Text;
use whip_core::event::{Event, Origin};
use whip_core::kernel::Inconsistent;
use whip_core::keys::content_key;
use whip_core::state::{Fact, FactId};
use whip_store::Entry;

#[derive(Clone, Debug, Serialize)]
pub struct FactView {
    pub fact_id: String,
    pub name: Text,
    pub key: Text,
    pub value: Json,
}

/// Each fact, with its key if that does not come from its content.
pub(super) type Keyed = BTreeMap<FactId, (Fact, Option<Text>)>;

#[derive(Default)]
pub struct LiveFacts {
    pub(super) present: Keyed,
    cuts: Cuts<Keyed>,
}

pub(super) fn fact_id(fact: FactId) -> String {
    format!("fact_{fact}")
}

impl LiveFacts {
    pub fn read(log: &Log) -> Result<Self, Error> {
        let (mut facts, mut lifecycle) = (Self::default(), Lifecycle::before(log));
        log.fold_all(|entry| lifecycle.apply(entry).and_then(|()| facts.apply(entry, &lifecycle)))?;
        Ok(facts)
    }

    /// `lifecycle` has already seen the entry.
    pub(super) fn apply(
        &mut self,
        entry: &Entry,
        lifecycle: &Lifecycle,
    ) -> Result<(), Inconsistent> {
        self.cuts.follow(entry, &mut self.present)?;
        match &entry.event {
            Event::Derived { fact, origin } => {
                let key = match origin {
                    Origin::Input(key) | Origin::Admitted(key) => key,
                    Origin::Outcome(effect) => &lifecycle.timeline.effect(*effect)?.effect_id,
                };
                self.present.insert(fact.id, (fact.clone(), Some(key.clone())));
            }
            Event::Committed(commit) => {
                for fact in &commit.consumed {
                    self.present.remove(fact).ok_or_else(|| unknown("a fact"))?;
                }
                self.record(&commit.recorded);
            }
            Event::Withdrawn { fact, .. } => {
                self.present.remove(fact).ok_or_else(|| unknown("a fact"))?;
            }
            Event::Forked { state, .. } => {
                let inherited = Inherited::new(state, lifecycle);
                let keyed = |fact: &Fact| (fact.id, (fact.clone(), inherited.key(fact)));
                self.present.extend(state.facts.iter().map(keyed));
            }
            _ => {}
        }
        Ok(())
    }

    fn record(&mut self, facts: &[Fact]) {
        self.present.extend(facts.iter().map(|fact| (fact.id, (fact.clone(), None))));
    }

    pub(super) fn get(&self, fact: FactId) -> Result<FactView, Inconsistent> {
        self.present.get(&fact).map(view).ok_or_else(|| unknown("a fact"))
    }

    /// Oldest first.
    pub fn iter(&self) -> impl Iterator<Item = FactView> {
        self.present.values().map(view)
    }
}

fn view((fact, key): &(Fact, Option<Text>)) -> FactView {
    FactView::of(fact, key.clone())
}

impl FactView {
    pub(super) fn of(fact: &Fact, key: Option<Text>) -> Self {
        Self {
            fact_id: fact_id(fact.id),
            name: fact.name.clone(),
            key: key.unwrap_or_else(|| content_key(&fact.name, &fact.value)),
            value: fact.value.to_plain(),
        }
    }
}
