//! The fired tuples that the matcher cannot hold: one of their facts is withdrawn, or is turned
//! away by the rule's filters. A readmission or a revision may hand them back to it.

use crate::compile::RuleId;
use crate::matcher::{Ids, Tuple};
use std::collections::BTreeMap;
use whip_core::state::FactId;

/// Each tuple is filed under each of its facts. Some may have lost one.
#[derive(Default)]
pub(super) struct Dormant(BTreeMap<(FactId, RuleId, Ids), Tuple>);

impl Dormant {
    /// False if it was there already.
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
