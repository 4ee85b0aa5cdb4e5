//! What can go wrong while driving or reading an instance.

use crate::open_firings::Misrecord;
use whip_core::command::Refusal;
use whip_store::StoreError;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error("the store has no instance `{0}`; `whip instances` lists those it has")]
    UnknownInstance(String),
    #[error("instance `{instance}` cannot be read: {cause}")]
    Unreadable { instance: String, cause: String },
    /// A request that is well formed, and that the present state does not allow.
    #[error("{0}")]
    Declined(String),
    /// The tables whose rows are recorded already, and what open firings could record.
    #[error("the revision changes a recorded table, or a class that an open firing records")]
    Unrevisable { tables: Vec<String>, misrecords: Vec<Misrecord> },
    /// A value from outside that does not fit its declaration.
    #[error("{0}")]
    Invalid(String),
    #[error(transparent)]
    Refused(#[from] Refusal),
}
