//! Snapshots, which make reopening an instance cost its live state and not its history.
//!
//! One that is missing, damaged or from another release is passed over, and the log is read instead.

mod trim;

pub(crate) use trim::ISSUE_FACTS;
pub use trim::{needs_history, trim, wants_history};

use crate::Error;
use crate::log::{Log, fold_after};
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::ops::ControlFlow;
use whip_core::event::{Event, Origin};
use whip_core::kernel::Inconsistent;
use whip_core::keys::is_row_key;
use whip_store::{Cached, Entry, Snapshots, Store};

/// Goes into each checksum. Raise the number when a part changes its meaning within a release.
const FORMAT: &str = concat!(env!("CARGO_PKG_VERSION"), "/5");

/// Making this much of a snapshot costs about a quarter of what making one event does.
const BYTES_PER_EVENT: u64 = 64;

/// The parts are kept apart so that `status`, which needs no facts, reads none.
#[derive(Clone, Copy)]
pub(crate) enum Part {
    Kernel,
    Lifecycle,
}

/// The place and size of the last snapshot of a part. By default there was none.
#[derive(Clone, Copy, Default)]
pub(crate) struct Mark {
    pub sequence: u64,
    bytes: u64,
    /// How many of the events since then are loaded rows that the next snapshot would hold.
    pub rows: u64,
}

impl Mark {
    fn of(cached: &Cached) -> Self {
        Self { sequence: cached.sequence, bytes: cached.state.len() as u64, rows: 0 }
    }

    pub fn note(&mut self, event: &Event) {
        if let Event::Derived { origin: Origin::Admitted(key), .. } = event {
            self.rows += u64::from(is_row_key(key));
        }
    }

    /// What it takes to load the part and bring it up to date, in events.
    pub fn cost(self, sequence: u64) -> u64 {
        self.bytes / BYTES_PER_EVENT + (sequence - self.sequence)
    }

    /// A big state is saved less often, so that snapshots cost a fixed share of the events' writes.
    ///
    /// A snapshot would hold each loaded row just as the log does. So rows make the state bigger,
    /// and are no reason to save it.
    pub fn is_due(self, sequence: u64, snapshots: &dyn Snapshots) -> bool {
        let size = self.bytes / BYTES_PER_EVENT + self.rows / 2;
        sequence - self.sequence - self.rows >= snapshots.interval().max(size)
    }
}

impl Part {
    fn name(self) -> &'static str {
        match self {
            Self::Kernel => "kernel",
            Self::Lifecycle => "lifecycle",
        }
    }

    fn checksum(self, instance: &str, sequence: u64, state: &str) -> String {
        let mut hasher = blake3::Hasher::new();
        hasher.update(format!("{FORMAT} {instance} {} {sequence}\n", self.name()).as_bytes());
        hasher.update(state.as_bytes()).finalize().to_string()
    }

    pub fn load<T: DeserializeOwned>(self, log: &Log) -> Option<(T, Mark)> {
        let cached = log.store.snapshots().load(&log.instance, self.name()).ok()??;
        let Cached { sequence, checksum, state } = &cached;
        if *checksum != self.checksum(&log.instance, *sequence, state) {
            return None;
        }
        let mut is_logged = false;
        let mut note = |_: &_| {
            is_logged = true;
            ControlFlow::Break(())
        };
        log.store.read_after(&log.instance, sequence.checked_sub(1)?, &mut note).ok()?;
        Some((whip_core::json::read(state).ok().filter(|_| is_logged)?, Mark::of(&cached)))
    }

    /// A failure is no error: the events are durable, and the next write meets the same cause.
    pub fn save(
        self,
        snapshots: &dyn Snapshots,
        instance: &str,
        sequence: u64,
        state: &impl Serialize,
    ) -> Mark {
        let state =
            serde_json::to_string(state).expect("a state has only keys that JSON can spell");
        let cached =
            Cached { sequence, checksum: self.checksum(instance, sequence, &state), state };
        snapshots.save(instance, self.name(), &cached).ok();
        Mark::of(&cached)
    }
}

/// Hands `fold` the events after the first `seen`. Gives false if it stopped at one that needs
/// the history which a snapshot leaves out, unless `has_history`.
pub(crate) fn fold_tail(
    store: &dyn Store,
    instance: &str,
    seen: u64,
    has_history: bool,
    mut fold: impl FnMut(&Entry) -> Result<(), Inconsistent>,
) -> Result<bool, Error> {
    let mut is_enough = true;
    fold_after(store, instance, seen, |entry| {
        is_enough = has_history || !needs_history(&entry.event);
        if is_enough { fold(entry).map(ControlFlow::Continue) } else { Ok(ControlFlow::Break(())) }
    })?;
    Ok(is_enough)
}
