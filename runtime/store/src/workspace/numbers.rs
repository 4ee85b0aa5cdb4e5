//! The numbers of issues. In one sequence for all trackers, a gap would show how many issues another
//! has. So a labelled tracker has a range that is no other's.

use super::{Issue, Tracker};
use crate::StoreError;
use sha2::{Digest, Sha256};
use std::ops::Range;

const RANGE_NUMBERS: i64 = 1_000_000;

/// The numbers below these ranges are shared by all other trackers.
const RANGES: Range<i64> = 100_000..1_000_000;

/// A full range goes on at the same place in the next lap, which is no other's either.
const LAP: i64 = RANGES.end * RANGE_NUMBERS;

impl Issue {
    /// Whether it was filed into a tracker that some policy labels.
    pub fn is_labelled(&self) -> bool {
        self.number % LAP >= RANGES.start * RANGE_NUMBERS
    }
}

fn numbers(range: i64) -> Range<i64> {
    range * RANGE_NUMBERS..(range + 1) * RANGE_NUMBERS
}

impl Tracker {
    /// Gives a tracker its range, unless it has one. Which one it gets, and when, can be seen. So
    /// this must not wait for a filing that a secret decides.
    pub fn label(&self, queue: &str) -> Result<(), StoreError> {
        match self.seek_range(queue)? {
            (_, true) => Ok(()),
            _ => self.0.write(|| self.numbers_of(queue, true).map(drop)),
        }
    }

    /// The tracker's range and true, or else the first free one from its hash on.
    fn seek_range(&self, queue: &str) -> Result<(i64, bool), StoreError> {
        let hash = *Sha256::digest(queue).first_chunk().expect("a hash has 32 bytes");
        let first =
            RANGES.start + i64::from(u32::from_be_bytes(hash)) % (RANGES.end - RANGES.start);
        for range in (first..RANGES.end).chain(RANGES.start..first) {
            let find = "SELECT queue FROM issue_ranges WHERE number = ?1";
            let owner = self.0.cell::<String>(find, [range])?;
            if owner.as_ref().is_none_or(|owner| owner == queue) {
                return Ok((range, owner.is_some()));
            }
        }
        Err(self.0.unusable("it has no range of issue numbers left for a labelled tracker".into()))
    }

    /// Those of the first lap.
    fn numbers_of(&self, queue: &str, is_labelled: bool) -> Result<Range<i64>, StoreError> {
        let (range, is_owned) = self.seek_range(queue)?;
        let own = numbers(range);
        if !is_owned {
            // A workspace used to keep no owners.
            let uses =
                "SELECT 1 FROM issues WHERE number >= ?1 AND number < ?2 AND queue = ?3 LIMIT 1";
            if !is_labelled && !self.0.run(uses, (own.start, own.end, queue))? {
                return Ok(0..numbers(RANGES.start).start);
            }
            self.0.run("INSERT INTO issue_ranges VALUES (?1, ?2)", (range, queue))?;
        }
        Ok(own)
    }

    pub(super) fn next_number(&self, queue: &str, is_labelled: bool) -> Result<i64, StoreError> {
        let Range { mut start, mut end } = self.numbers_of(queue, is_labelled)?;
        loop {
            let last = "SELECT max(number) FROM issues WHERE number >= ?1 AND number < ?2";
            match self.0.cell::<Option<i64>>(last, [start, end])?.flatten().unwrap_or(start) + 1 {
                next if next < end => return Ok(next),
                _ => (start, end) = (start + LAP, end + LAP),
            }
        }
    }
}
