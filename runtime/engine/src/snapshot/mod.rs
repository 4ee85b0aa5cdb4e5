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
use whip_store::batch::{pack, unpack};
use whip_store::{Cached, Entry, Snapshots, Store};

/// Goes into each checksum. Raise the number when a part changes its meaning within a release.
const FORMAT: &str = concat!(env!("CARGO_PKG_VERSION"), "/5");

/// Making or loading this much of a snapshot's JSON costs about what replaying one event does.
const BYTES_PER_EVENT: u64 = 64;

/// About what a fact adds to that JSON.
const BYTES_PER_FACT: i64 = 128;

/// A snapshot is made once replaying the events since the last would cost this many times as much.
const GAIN: u64 = 4;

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
    /// About how many more facts are live than were then.
    facts: i64,
}

impl Mark {
    fn of(sequence: u64, json: &[u8]) -> Self {
        Self { sequence, bytes: json.len() as u64, facts: 0 }
    }

    pub fn note(&mut self, event: &Event) {
        self.facts +=
            i64::from(matches!(event, Event::Derived { origin: Origin::Admitted(_), .. }));
    }

    pub fn grow(&mut self, added: u64, consumed: u64) {
        self.facts += added as i64 - consumed as i64;
    }

    /// What it takes to load the part and bring it up to date, in events.
    pub fn cost(self, sequence: u64) -> u64 {
        self.bytes / BYTES_PER_EVENT + (sequence - self.sequence)
    }

    /// A big state is saved less often, so that snapshots cost a fixed share of the events' writes.
    ///
    /// A snapshot would hold each new fact just as the log does. So events that only add facts
    /// make the state bigger, and are no reason to save it.
    pub fn is_due(self, sequence: u64, snapshots: &dyn Snapshots) -> bool {
        let cost = self.bytes.saturating_add_signed(self.facts * BYTES_PER_FACT) / BYTES_PER_EVENT;
        // A short interval asks for frequent snapshots, whatever they gain.
        let gain = (snapshots.interval() / 64).clamp(1, GAIN);
        sequence - self.sequence >= snapshots.interval().max(cost * gain)
    }
}

impl Part {
    fn name(self) -> &'static str {
        match self {
            Self::Kernel => "kernel",
            Self::Lifecycle => "lifecycle",
        }
    }

    fn checksum(self, instance: &str, sequence: u64, state: &[u8]) -> String {
        let mut hasher = blake3::Hasher::new();
        hasher.update(format!("{FORMAT} {instance} {} {sequence}\n", self.name()).as_bytes());
        hasher.update(state).finalize().to_string()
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
        let json = unpack(state).ok().filter(|_| is_logged)?;
        let state = whip_core::json::read(str::from_utf8(&json).ok()?).ok()?;
        Some((state, Mark::of(*sequence, &json)))
    }

    /// A failure is no error: the events are durable, and the next write meets the same cause.
    pub fn save(
        self,
        snapshots: &dyn Snapshots,
        instance: &str,
        sequence: u64,
        state: &impl Serialize,
    ) -> Mark {
        let json = serde_json::to_vec(state).expect("a state has only keys that JSON can spell");
        let state = pack(&json);
        let cached =
            Cached { sequence, checksum: self.checksum(instance, sequence, &state), state };
        snapshots.save(instance, self.name(), &cached).ok();
        Mark::of(sequence, &json)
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
