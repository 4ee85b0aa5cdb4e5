//! The keys that an instance has admitted. A service takes more of them for as long as it lives, so
//! a snapshot keeps only the latest, and the rest are looked up in the store one at a time.

use super::Lifecycle;
use super::timeline::stream_of;
use crate::Error;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use whip_core::Text;
use whip_store::Store;
use whip_store::metadata::change;

/// How many of the latest keys stay at hand. A clock source finds its last instant among them.
const AT_HAND: usize = 256;

/// The keys of the present timeline that are no longer at hand.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Archive {
    /// The sequence of the restore that began the timeline, or 0.
    timeline: u64,
    has_rows: bool,
    /// For each stream, its last line. Lines are taken in order, so those need no rows.
    last_lines: BTreeMap<Text, u64>,
}

impl Archive {
    pub fn after_restore(sequence: u64) -> Self {
        Self { timeline: sequence, ..Self::default() }
    }

    fn row(&self, instance: &str, key: &str) -> String {
        let hash = blake3::hash(key.as_bytes()).to_hex();
        format!("admitted/{instance}/{}/{}", self.timeline, &hash[..32])
    }
}

/// The stream and the index, if the key is that of a line of a file.
fn line_of(key: &str) -> Option<(&str, u64)> {
    let stream = stream_of(key)?;
    let place = &key[stream.len() + 1..];
    let index = if key.starts_with("source:") { place.strip_prefix("line:")? } else { place };
    // A hash, as of a `dedup` field that is named `line`, may be all digits. It is longer.
    Some((stream, index.parse().ok().filter(|_| index.len() < 16)?))
}

impl Lifecycle {
    /// The sequence of the event that admitted the key, or 0 for an old line. The kernel may have
    /// forgotten the key, so each admission must ask this first, in its own transaction.
    pub(crate) fn admission(&self, store: &dyn Store, key: &str) -> Result<Option<u64>, Error> {
        if let Some(sequence) = self.timeline.admitted.get(key) {
            return Ok(Some(*sequence));
        }
        Ok(match line_of(key) {
            Some((stream, index)) => {
                self.archive.last_lines.get(stream).filter(|last| index <= **last).map(|_| 0)
            }
            None if self.archive.has_rows => store.load(self.archive.row(&self.id, key))?,
            None => None,
        })
    }

    /// Moves the older keys to the store. If that fails they stay at hand.
    pub(crate) fn archive_admissions(&mut self, store: &dyn Store) {
        let timeline = &self.timeline;
        if timeline.admitted.len() < 2 * AT_HAND + timeline.streams.len() {
            return;
        }
        let mut sequences: Vec<u64> = timeline.admitted.values().copied().collect();
        let at = sequences.len() - AT_HAND;
        let newest_old = *sequences.select_nth_unstable(at).1;
        // A fork's keys all have one sequence, and of those a stream's last sorts last.
        let mut lasts = BTreeMap::new();
        for (key, sequence) in &timeline.admitted {
            let stream = stream_of(key).filter(|it| timeline.streams.get(*it) == Some(sequence));
            lasts.extend(stream.map(|stream| (stream, key.clone())));
        }
        let is_last = |key: &Text| stream_of(key).is_some_and(|it| lasts.get(it) == Some(key));
        let (old, kept): (BTreeMap<_, _>, _) = (timeline.admitted.iter())
            .map(|(key, sequence)| (key.clone(), *sequence))
            .partition(|(key, sequence)| *sequence <= newest_old && !is_last(key));
        let rows = old.iter().filter(|(key, _)| line_of(key).is_none());
        let rows: Vec<_> =
            rows.map(|(key, at)| change(self.archive.row(&self.id, key), at)).collect();
        if !rows.is_empty() && store.update(&rows, None).is_err() {
            return;
        }
        self.archive.has_rows |= !rows.is_empty();
        for (stream, index) in old.keys().filter_map(|key| line_of(key)) {
            let last = self.archive.last_lines.entry(stream.into()).or_default();
            *last = index.max(*last);
        }
        self.timeline.admitted = kept;
    }
}
