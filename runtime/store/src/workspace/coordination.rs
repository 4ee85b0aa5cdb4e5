//! The coordination store, which holds leases, counters and ledgers.

use super::Tables;

pub struct Coordination(pub(super) Box<dyn Tables>);

/// One key of a lease or counter, or one partition of a ledger.
#[derive(Clone, Copy, Debug)]
pub struct Resource<'a> {
    /// A workflow's name, or [`Resource::SHARED`].
    pub owner: &'a str,
    pub name: &'a str,
    pub key: &'a str,
}

impl Resource<'_> {
    /// The owner of what all workflows share. No workflow can have this name.
    pub const SHARED: &'static str = "(shared)";
}
