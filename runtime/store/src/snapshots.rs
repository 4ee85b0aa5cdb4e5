//! Where a store keeps snapshots. They are a cache: any of them may be deleted at any time.

use crate::driver::{Statement, ToCell, Write, read};
use crate::{SqlStore, StoreError};
use std::ops::ControlFlow;

pub trait Snapshots {
    /// The fewest events between two snapshots of one part.
    fn interval(&self) -> u64;

    fn load(&self, instance: &str, part: &str) -> Result<Option<Cached>, StoreError>;

    /// Replaces the part, unless the one that is there is of a later event.
    fn save(&self, instance: &str, part: &str, cached: &Cached) -> Result<(), StoreError>;
}

/// One part of an instance's state, as it was after the event `sequence`.
#[derive(Clone)]
pub struct Cached {
    pub sequence: u64,
    pub checksum: String,
    pub state: Vec<u8>,
}

impl Snapshots for SqlStore {
    fn interval(&self) -> u64 {
        self.snapshot_interval
    }

    fn load(&self, instance: &str, part: &str) -> Result<Option<Cached>, StoreError> {
        let find =
            "SELECT sequence, checksum, state FROM snapshots WHERE instance = ?1 AND part = ?2";
        let mut found = None;
        self.tables().query(find, &[instance.cell(), part.cell()], &mut |row| {
            let (sequence, checksum, state): (_, _, &[u8]) = self.tables().sound(read(row))?;
            found = Some(Cached { sequence, checksum, state: state.into() });
            Ok(ControlFlow::Break(()))
        })?;
        Ok(found)
    }

    fn save(&self, instance: &str, part: &str, cached: &Cached) -> Result<(), StoreError> {
        // A snapshot that is past the end of its log is damaged, and must not stay for good.
        let replace = "INSERT INTO snapshots AS kept
            SELECT id, ?2, ?3, ?4, ?5 FROM instances WHERE id = ?1
            ON CONFLICT (instance, part) DO UPDATE SET
                sequence = excluded.sequence, checksum = excluded.checksum, state = excluded.state
            WHERE kept.sequence <= excluded.sequence
                OR kept.sequence > (SELECT sequence FROM instances WHERE id = ?1)
            RETURNING 0 AS number";
        let Cached { sequence, checksum, state } = cached;
        let given = [instance.cell(), part.cell(), sequence.cell(), checksum.cell(), state.cell()];
        self.tables().chain(Write::Unsynced, &Statement::new(replace, given), &[]).map(drop)
    }
}
