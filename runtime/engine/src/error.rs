//! What can go wrong while driving or reading an instance.

use whip_core::command::Refusal;
use whip_policy::Denial;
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
    Unrevisable { tables: Vec<String>, misrecords: Vec<String> },
    /// `unlisted` counts those past the most that are listed.
    #[error("the policy denies {}", listed(denials, *unlisted))]
    Denied { denials: Vec<Denial>, unlisted: usize },
    /// A value from outside that does not fit its declaration.
    #[error("{0}")]
    Invalid(String),
    #[error(transparent)]
    Refused(#[from] Refusal),
}

fn listed(denials: &[Denial], unlisted: usize) -> String {
    let Some(Denial { code, workflow, rule, message, .. }) = denials.first() else {
        return "it".into();
    };
    let first = format!("the rule `{rule}` of {workflow} ({}: {message})", code.text());
    match denials.len() - 1 + unlisted {
        0 => first,
        more => format!("{first}, and {more} more"),
    }
}
