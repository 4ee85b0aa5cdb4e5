//! What the policy's checks must know of the programs of every store that shares this workspace.
//!
//! A note is written once and never changes, as a receipt is, so they share a table.

use super::Coordination;
use crate::StoreError;

/// No effect's key begins so.
pub(super) const PREFIX: &str = "note/";

impl Coordination {
    /// The text of each note under `topic/`, with the rest of its key.
    pub fn notes(&self, topic: &str) -> Result<Vec<(String, String)>, StoreError> {
        // `0` is the character after `/`.
        let [first, end] = ['/', '0'].map(|it| format!("{PREFIX}{topic}{it}"));
        let find = "SELECT key, result FROM receipts WHERE key >= ?1 AND key < ?2 ORDER BY key";
        let rows: Vec<(String, String)> = self.0.rows(find, [&first, &end])?;
        Ok(rows.into_iter().map(|(key, text)| (key[first.len()..].into(), text)).collect())
    }

    /// Adds those that are new, unless a topic has not the `seen` number of notes. Says whether it did.
    pub fn add_notes(
        &self,
        notes: &[(String, String)],
        seen: &[(String, usize)],
    ) -> Result<bool, StoreError> {
        self.0.write(|| {
            for (topic, count) in seen {
                if self.notes(topic)?.len() != *count {
                    return Ok(false);
                }
            }
            for (key, text) in notes {
                let add = "INSERT INTO receipts VALUES (?1, ?2) ON CONFLICT (key) DO NOTHING";
                self.0.run(add, [&format!("{PREFIX}{key}"), text])?;
            }
            Ok(true)
        })
    }
}
