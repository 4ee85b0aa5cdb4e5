//! The stored form of events: compact, compressed batches, each of which can be read alone.
//!
//! `docs/operator/batches.md` specifies it. Every later release must read what this one writes.

mod envelope;
mod read;
mod write;

pub use envelope::{pack, unpack};
pub use read::Events;
pub use write::Encoder;

use whip_core::event::Event;

/// The first byte of a batch.
pub const VERSION: u8 = 1;

/// Some consecutive events of one log.
#[derive(Clone, Debug, PartialEq)]
pub struct Batch {
    /// How many there are.
    pub events: u64,
    pub bytes: Vec<u8>,
}

/// One batch of all these events.
pub fn encode(events: &[Event]) -> Vec<u8> {
    let mut encoder = Encoder::default();
    events.iter().for_each(|event| encoder.event(event));
    encoder.finish().bytes
}

/// As many batches as it takes for each to be quick to read.
pub fn split(events: &[Event]) -> impl Iterator<Item = Batch> {
    let (mut encoder, mut events) = (Encoder::default(), events.iter().peekable());
    std::iter::from_fn(move || {
        events.peek()?;
        while let Some(event) = events.next_if(|_| !encoder.is_full()) {
            encoder.event(event);
        }
        Some(encoder.finish())
    })
}

/// An error goes on from "the batch", as in "is damaged: its checksum does not match".
pub fn decode(bytes: &[u8]) -> Result<Vec<Event>, String> {
    Events::new(bytes)?.collect()
}

/// The first byte of an event.
mod kind {
    pub const JSON: u8 = 0;
    pub const PLAIN_COMMIT: u8 = 1;
    pub const COMMIT: u8 = 2;
    pub const ADMITTED: u8 = 3;
    pub const OUTCOME: u8 = 4;
    pub const RUN_STARTED: u8 = 5;
    pub const SETTLED: u8 = 6;
}

/// How the usual key of an effect begins. Its other 32 characters are kept as 16 bytes.
const EFFECT_PREFIX: &str = "eff_";

/// The last ordinal of each kind in a batch. The next is written as its difference from that.
#[derive(Default)]
struct Last {
    firing: u64,
    fact: u64,
    effect: u64,
}
