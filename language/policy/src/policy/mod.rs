//! What a policy says, whether it was written as text or signed as JSON.

mod kinds;
mod parse;
mod words;

pub(crate) use kinds::{FILE_STORE, known_kind};
pub use parse::PolicyError;

use crate::label::{Axis, Label, Lattice};
use std::collections::{BTreeMap, BTreeSet};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Policy {
    /// Handle to address. A `field` grant binds none: `Car.model` must not clear the handle `model`.
    pub bindings: BTreeMap<String, String>,
    /// The words that each handle's grants give as its kind. An envelope of version 1 has none.
    pub kinds: BTreeMap<String, BTreeSet<String>>,
    /// By address. That of a field is `Class.field`.
    pub resources: BTreeMap<String, Resource>,
    pub delegations: BTreeSet<Delegation>,
    pub declassifications: BTreeSet<CrossingGrant>,
    pub endorsements: BTreeSet<CrossingGrant>,
    /// A principal's name to its role.
    pub parties: BTreeMap<String, String>,
    pub lines: Lines,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Resource {
    pub label: Label,
    /// Some grant on it has the kind `provider`.
    pub principal: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Delegation {
    pub actor: String,
    pub acts_for: String,
    /// With none, both.
    pub axis: Option<Axis>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct CrossingGrant {
    /// A handle or an address.
    pub resource: String,
    /// It may be `public`.
    pub role: String,
}

/// Something that a policy names.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mention {
    Handle(String),
    Address(String),
    Role(String),
    Delegation(Delegation),
    Crossing(Axis, CrossingGrant),
}

/// Where each thing was first written. It is no part of the meaning, so all are equal.
#[derive(Clone, Debug, Default)]
pub struct Lines(BTreeMap<Mention, usize>);

impl PartialEq for Lines {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Eq for Lines {}

impl Lines {
    pub fn of(&self, mention: &Mention) -> Option<usize> {
        self.0.get(mention).copied()
    }
}

static UNLABELLED: Label = Label { readers: BTreeSet::new(), vouchers: BTreeSet::new() };

impl Policy {
    pub fn lattice(&self) -> Lattice {
        Lattice::new(&self.delegations)
    }

    /// The label of a handle. One that the policy omits is public and untrusted.
    pub fn label(&self, handle: &str) -> &Label {
        self.bindings.get(handle).map_or(&UNLABELLED, |address| self.label_at(address))
    }

    /// Whether a handle has any reader or voucher.
    pub fn labels(&self, handle: &str) -> bool {
        *self.label(handle) != UNLABELLED
    }

    pub fn label_at(&self, address: &str) -> &Label {
        self.resources.get(address).map_or(&UNLABELLED, |resource| &resource.label)
    }

    /// The address of a handle. Any other word stands for itself.
    pub fn address<'p>(&'p self, word: &'p str) -> &'p str {
        self.bindings.get(word).map_or(word, String::as_str)
    }

    pub fn crossings(&self, axis: Axis) -> &BTreeSet<CrossingGrant> {
        match axis {
            Axis::Confidentiality => &self.declassifications,
            Axis::Integrity => &self.endorsements,
        }
    }
}
