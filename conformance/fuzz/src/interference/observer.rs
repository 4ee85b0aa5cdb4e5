//! Who compares two runs: which sources may differ between them, and which sinks must not.

use super::labels::{READERS, VOUCHERS};
use super::run::Observation;
use std::fmt;
use whip_conformance::dice::Dice;
use whip_policy::label::spelled;
use whip_policy::{Axis, Label, Lattice, Policy, Roles};

/// Ends each text that a marked coercion gives.
pub(super) const CROSSED: char = '!';

pub(super) struct Observer<'a> {
    policy: &'a Policy,
    lattice: Lattice,
    pub axis: Axis,
    /// The roles that the observer holds or, for integrity, those that it trusts.
    roles: Roles,
    /// What has a crossing grant is meant to get through. So either it is the same in both runs, or
    /// the outputs of marked coercions are left out of the view.
    knows_granted: bool,
}

impl<'a> Observer<'a> {
    pub fn draw(policy: &'a Policy, axis: Axis, mut dice: Dice) -> Self {
        let role = match axis {
            Axis::Confidentiality => dice.chance(25).then(|| dice.pick(&READERS)),
            Axis::Integrity => Some(VOUCHERS[usize::from(dice.chance(25))]),
        };
        let roles = role.into_iter().map(String::from).collect();
        let knows_granted = policy.crossings(axis).is_empty() || dice.chance(50);
        Self { policy, lattice: policy.lattice(), axis, roles, knows_granted }
    }

    fn admits(&self, label: &Label) -> bool {
        match self.axis {
            Axis::Confidentiality => {
                self.lattice.confidentiality.covers(&self.roles, &label.readers)
            }
            Axis::Integrity => self.lattice.integrity.covers(&label.vouchers, &self.roles),
        }
    }

    fn is_granted(&self, source: &str) -> bool {
        self.knows_granted
            && self.policy.crossings(self.axis).iter().any(|it| it.resource == source)
    }

    pub fn knows(&self, handle: &str) -> bool {
        let is_plain_class =
            handle.starts_with("fact:") && !self.policy.bindings.contains_key(handle);
        is_plain_class || self.admits(self.policy.label(handle)) || self.is_granted(handle)
    }

    pub fn knows_field(&self, field: &str) -> bool {
        self.axis == Axis::Integrity
            || self.admits(self.policy.label_at(field))
            || self.is_granted(field)
    }

    /// A model's output is no secret in itself. Whoever endorses a source accepts the models on its
    /// way.
    pub fn knows_model(&self, provider: &str) -> bool {
        let is_endorsing = self.knows_granted && !self.policy.endorsements.is_empty();
        self.axis == Axis::Confidentiality || is_endorsing || self.knows(provider)
    }

    pub fn view<'s>(&self, all: &'s [Observation]) -> Vec<&'s Observation> {
        let sees = |handle: &str| self.admits(self.policy.label(handle));
        let is_seen = |it: &&Observation| {
            sees(&it.sink)
                && it.behind.as_deref().is_none_or(sees)
                && !(it.is_prompt && self.axis == Axis::Integrity)
                && (self.knows_granted || !it.payload.contains(CROSSED))
        };
        all.iter().filter(is_seen).collect()
    }
}

impl fmt::Display for Observer<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self.axis {
            Axis::Confidentiality => {
                write!(out, "a reader with the roles {}", spelled(&self.roles))
            }
            Axis::Integrity => write!(out, "one who trusts {}", spelled(&self.roles)),
        }
    }
}
