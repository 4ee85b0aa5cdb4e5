//! Labels, and the order that acts-for puts on them.

use crate::policy::Delegation;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

/// Stands for the empty set of roles.
pub const PUBLIC: &str = "public";

pub type Roles = BTreeSet<String>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Axis {
    Confidentiality,
    Integrity,
}

/// The default is public and untrusted.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct Label {
    /// One must hold all of them to read.
    pub readers: Roles,
    pub vouchers: Roles,
}

/// The set that one role stands for.
pub fn role_set(role: &str) -> Roles {
    (role != PUBLIC).then(|| role.into()).into_iter().collect()
}

/// Roles as a policy spells them.
pub fn spelled(roles: &Roles) -> String {
    if roles.is_empty() { PUBLIC.into() } else { Vec::from_iter(roles.clone()).join(", ") }
}

impl fmt::Display for Label {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "readable by {} from {}", spelled(&self.readers), spelled(&self.vouchers))
    }
}

/// Who acts for whom on one axis: reflexive and transitive.
#[derive(Clone, Debug, Default)]
pub struct ActsFor {
    direct: BTreeMap<String, Roles>,
}

impl ActsFor {
    pub fn new<'d>(delegations: impl IntoIterator<Item = &'d Delegation>, axis: Axis) -> Self {
        let mut direct = BTreeMap::<_, Roles>::new();
        for Delegation { actor, acts_for, axis: only } in delegations {
            if actor != PUBLIC && only.is_none_or(|only| only == axis) {
                direct.entry(actor.clone()).or_default().extend(role_set(acts_for));
            }
        }
        Self { direct }
    }

    /// Every role that one of `held` acts for.
    pub fn closure(&self, held: &Roles) -> Roles {
        let (mut all, mut pending) = (held.clone(), Vec::from_iter(held));
        while let Some(role) = pending.pop() {
            let next = self.direct.get(role).into_iter().flatten();
            pending.extend(next.filter(|role| all.insert(String::clone(role))));
        }
        all
    }

    /// The roles of `wanted` that no role of `held` acts for.
    pub fn missing(&self, held: &Roles, wanted: &Roles) -> Roles {
        if wanted.is_subset(held) { Roles::new() } else { wanted - &self.closure(held) }
    }

    pub fn covers(&self, held: &Roles, wanted: &Roles) -> bool {
        self.missing(held, wanted).is_empty()
    }

    fn common(&self, left: &Roles, right: &Roles) -> Roles {
        &self.closure(left) & &self.closure(right)
    }
}

/// The lattice of labels, in which data may flow upwards.
#[derive(Clone, Debug, Default)]
pub struct Lattice {
    pub confidentiality: ActsFor,
    pub integrity: ActsFor,
}

impl Lattice {
    pub fn new(delegations: &BTreeSet<Delegation>) -> Self {
        Self {
            confidentiality: ActsFor::new(delegations, Axis::Confidentiality),
            integrity: ActsFor::new(delegations, Axis::Integrity),
        }
    }

    pub fn flows(&self, source: &Label, sink: &Label) -> bool {
        self.confidentiality.covers(&sink.readers, &source.readers)
            && self.integrity.covers(&source.vouchers, &sink.vouchers)
    }

    /// The least label that both flow to.
    pub fn join(&self, left: &Label, right: &Label) -> Label {
        let vouchers = self.integrity.common(&left.vouchers, &right.vouchers);
        Label { readers: &left.readers | &right.readers, vouchers }
    }

    /// The greatest label that flows to both.
    pub fn meet(&self, left: &Label, right: &Label) -> Label {
        let readers = self.confidentiality.common(&left.readers, &right.readers);
        Label { readers, vouchers: &left.vouchers | &right.vouchers }
    }
}
