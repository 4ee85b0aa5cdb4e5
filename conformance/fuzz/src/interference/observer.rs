//! Who compares two runs: which sources may differ between them, and which sinks must not.

use super::folder::outer;
use super::generate::vocabulary::{ALIASES, INNER};
use super::labels::{READERS, VOUCHERS};
use super::trace::{Manner, Observation};
use std::fmt;
use whip_core::dice::Dice;
use whip_policy::label::{role_set, spelled};
use whip_policy::{Axis, Label, Lattice, Policy, Roles};

pub(super) struct Observer<'a> {
    pub policy: &'a Policy,
    lattice: Lattice,
    pub axis: Axis,
    /// The roles that the observer holds or, for integrity, those that it trusts.
    roles: Roles,
    /// The sources that a grant lets cross to it.
    granted: Vec<&'a str>,
    /// Whether those are the same in both runs. If not, what the marked coercions give is.
    knows_granted: bool,
    /// It trusts whatever has a voucher, and watches only which declassifications are requested. The
    /// same things arrive in both runs, since an arrival may decide one, and only their contents differ.
    pub tests_robustness: bool,
}

impl<'a> Observer<'a> {
    pub fn draw(policy: &'a Policy, axis: Axis, mut dice: Dice) -> Self {
        let role = match axis {
            Axis::Confidentiality => dice.chance(20).then(|| dice.pick(&READERS)),
            Axis::Integrity => Some(VOUCHERS[usize::from(dice.chance(20))]),
        };
        let roles = role.into_iter().map(String::from).collect();
        let (lattice, knows_granted) = (policy.lattice(), dice.chance(50));
        let (granted, tests_robustness) = Default::default();
        let mut observer =
            Self { policy, lattice, axis, roles, granted, knows_granted, tests_robustness };
        for grant in policy.crossings(axis) {
            let roles = role_set(&grant.role);
            if observer.admits(&Label { readers: roles.clone(), vouchers: roles }) {
                observer.granted.push(policy.address(&grant.resource));
            }
        }
        observer
    }

    pub fn of_robustness(policy: &'a Policy) -> Self {
        let granted = policy.endorsements.iter().map(|it| policy.address(&it.resource)).collect();
        let (lattice, axis, roles) = (policy.lattice(), Axis::Integrity, Roles::new());
        Self { policy, lattice, axis, roles, granted, knows_granted: true, tests_robustness: true }
    }

    fn admits(&self, label: &Label) -> bool {
        match self.axis {
            Axis::Confidentiality => {
                self.lattice.confidentiality.covers(&self.roles, &label.readers)
            }
            Axis::Integrity if self.tests_robustness => !label.vouchers.is_empty(),
            Axis::Integrity => self.lattice.integrity.covers(&label.vouchers, &self.roles),
        }
    }

    pub fn is_labelled(&self, handle: &str) -> bool {
        self.policy.bindings.contains_key(handle)
    }

    /// The handle whose label holds for this one.
    fn holder<'h>(&self, handle: &'h str) -> &'h str {
        if self.is_labelled(handle) { handle } else { outer(handle) }
    }

    pub fn may_see(&self, handle: &str) -> bool {
        self.admits(self.policy.label(self.holder(handle)))
    }

    /// A folder with no label is read under the name of whichever store reaches it.
    fn knows_by_grant(&self, source: &str) -> bool {
        let is_granted = |handle| self.granted.contains(&self.policy.address(handle));
        let holder = self.holder(source);
        let reaching = ALIASES.iter().filter(|it| it.owner == outer(source) && it.name != INNER.0);
        let mut stores = reaching.map(|it| it.name).chain([source]);
        self.knows_granted
            && (is_granted(holder) || !self.is_labelled(holder) && stores.any(is_granted))
    }

    /// Whether something that may cross to it differs between the runs.
    pub fn relies_on_crossings(&self) -> bool {
        !self.knows_granted && !self.granted.is_empty()
    }

    pub fn knows(&self, handle: &str) -> bool {
        self.may_see(handle) || self.knows_by_grant(handle)
    }

    /// A value has its class's readers wherever it enters, and not its vouchers.
    pub fn knows_class(&self, class: &str) -> bool {
        self.axis == Axis::Integrity || self.knows(&format!("fact:{class}"))
    }

    pub fn knows_field(&self, field: &str) -> bool {
        self.axis == Axis::Integrity
            || self.admits(self.policy.label_at(field))
            || self.knows_by_grant(field)
    }

    /// A model's output is no secret in itself. Whoever endorses a source accepts the models on its
    /// way.
    pub fn knows_model(&self, provider: &str) -> bool {
        let is_endorsing = self.knows_granted && !self.granted.is_empty();
        self.axis == Axis::Confidentiality || is_endorsing || self.knows(provider)
    }

    pub fn sees(&self, observation: &Observation) -> bool {
        if self.tests_robustness || observation.manner == Manner::Declassified {
            return self.tests_robustness && observation.manner == Manner::Declassified;
        }
        self.may_see(&observation.sink)
            && observation.behind.as_deref().is_none_or(|door| self.may_see(door))
            && (observation.manner != Manner::Shown || self.axis == Axis::Confidentiality)
    }
}

impl fmt::Display for Observer<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self.axis {
            Axis::Confidentiality => {
                write!(out, "a reader with the roles {}", spelled(&self.roles))
            }
            Axis::Integrity if self.tests_robustness => {
                write!(out, "one who watches for crossings")
            }
            Axis::Integrity => write!(out, "one who trusts {}", spelled(&self.roles)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_grant_on_a_store_covers_the_folders_with_no_label_that_it_reaches() {
        let known = |labels: &str, store: &str| {
            let policy =
                Policy::parse(&format!("{labels}\ngrant endorse {store} to Audit")).unwrap();
            let observer = Observer::of_robustness(&policy);
            let folders = ["payroll", "books", "archive", "website", "uploads", "spool"];
            Vec::from_iter(folders.into_iter().filter(|it| observer.knows(it)))
        };
        assert_eq!(known("", "everything"), ["website"]);
        assert_eq!(known("", "office"), ["payroll", "books", "archive"]);
        assert_eq!(known("", "archive"), ["archive"]);
        assert_eq!(known("", "spool"), ["spool"]);
        let labelled = "grant file_store website -> fs:site/website readable by Hr";
        assert_eq!(known(labelled, "everything"), [""; 0]);
    }
}
