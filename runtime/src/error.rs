//! What can go wrong while driving or reading an instance.

use crate::store::StoreError;
use whip_core::command::Refusal;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error("the store has no instance `{0}`; `whip instances` lists those it has")]
    UnknownInstance(String),
    #[error("instance `{instance}` cannot be read: {cause}")]
    Unreadable { instance: String, cause: String },
    #[error(transparent)]
    Refused(#[from] Refusal),
}
