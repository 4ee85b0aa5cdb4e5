//! The live facts.

use super::{Lifecycle, unknown};
use crate::Error;
use crate::store::{Entry, Log};
use serde::Serialize;
use serde_json::Value as Json;
use std::collections::BTreeMap;
use whip_core::Text;
use whip_core::event::{Event, Origin};
use whip_core::kernel::Inconsistent;
use whip_core::keys::content_key;
use whip_core::state::{Fact, FactId};

#[derive(Clone, Debug, Serialize)]
pub struct FactView {
    pub fact_id: String,
    pub name: Text,
    pub key: Text,
    pub value: Json,
}

/// Each fact, with its key if that does not come from its content.
#[derive(Default)]
pub struct LiveFacts(BTreeMap<FactId, (Fact, Option<Text>)>);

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
        match &entry.event {
            Event::Derived { fact, origin } => {
                let key = match origin {
                    Origin::Input(key) | Origin::Admitted(key) => key,
                    Origin::Outcome(effect) => &lifecycle.effect(*effect)?.effect_id,
                };
                self.0.insert(fact.id, (fact.clone(), Some(key.clone())));
            }
            Event::Committed(commit) => {
                for fact in &commit.consumed {
                    self.0.remove(fact).ok_or_else(|| unknown("a fact"))?;
                }
                self.0.extend(commit.recorded.iter().map(|fact| (fact.id, (fact.clone(), None))));
            }
            _ => {}
        }
        Ok(())
    }

    pub(super) fn get(&self, fact: FactId) -> Result<FactView, Inconsistent> {
        self.0.get(&fact).map(view).ok_or_else(|| unknown("a fact"))
    }

    /// Oldest first.
    pub fn iter(&self) -> impl Iterator<Item = FactView> {
        self.0.values().map(view)
    }
}

fn view((fact, key): &(Fact, Option<Text>)) -> FactView {
    FactView {
        fact_id: fact_id(fact.id),
        name: fact.name.clone(),
        key: key.clone().unwrap_or_else(|| content_key(&fact.name, &fact.value)),
        value: fact.value.to_plain(),
    }
}
