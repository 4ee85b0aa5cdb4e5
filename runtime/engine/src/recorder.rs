//! The sink of a transaction. It encodes events as they come, and holds only those that the
//! lifecycle must see: plain commits and loaded rows, of which there may be millions, are not built
//! or not kept.

use whip_core::event::{Event, Fault, Origin};
use whip_core::kernel::Sink;
use whip_core::keys::is_row_key;
use whip_core::plain::Describe;
use whip_store::batch::{Batch, Encoder};

/// A step ends its transaction once that has this much to write, since it is all in memory.
const TRANSACTION_BYTES: usize = 8 << 20;

#[derive(Default)]
pub(crate) struct Recorder {
    /// With none, the log is not kept.
    encoder: Option<Encoder>,
    bytes: usize,
    recorded: Recorded,
    /// How far it had got just after the first commit that was discarded for its size.
    oversized: Option<Extent>,
}

#[derive(Default)]
pub(crate) struct Recorded {
    /// All but the plain commits and the rows.
    pub events: Vec<Event>,
    /// The place of each of those among all the events, from 1.
    pub places: Vec<u64>,
    /// All the events, if they have been encoded.
    pub batches: Vec<Batch>,
    pub count: u64,
    pub rows: u64,
}

#[derive(Clone, Copy)]
struct Extent {
    events: usize,
    batches: usize,
    count: u64,
    rows: u64,
}

impl From<Vec<Event>> for Recorded {
    fn from(events: Vec<Event>) -> Self {
        let count = events.len() as u64;
        Self { events, places: (1..=count).collect(), count, ..Self::default() }
    }
}

impl Recorder {
    pub fn new(is_kept: bool) -> Self {
        Self { encoder: is_kept.then(Encoder::default), ..Self::default() }
    }

    pub fn events(&self) -> &[Event] {
        &self.recorded.events
    }

    pub fn has_oversized(&self) -> bool {
        self.oversized.is_some()
    }

    /// Takes back all that followed the first commit that was discarded for its size.
    pub fn rewind_to_oversized(&mut self) {
        let Some(Extent { events, batches, count, rows }) = self.oversized else { return };
        self.end_batch();
        let recorded = &mut self.recorded;
        recorded.events.truncate(events);
        recorded.places.truncate(events);
        recorded.batches.truncate(batches);
        (recorded.count, recorded.rows) = (count, rows);
    }

    pub fn finish(mut self) -> Recorded {
        self.end_batch();
        self.recorded
    }

    #[inline]
    fn encode(&mut self, write: impl FnOnce(&mut Encoder)) {
        self.recorded.count += 1;
        if let Some(encoder) = &mut self.encoder {
            write(encoder);
            if encoder.is_full() {
                self.end_batch();
            }
        }
    }

    #[cold]
    fn end_batch(&mut self) {
        if let Some(encoder) = self.encoder.as_mut().filter(|encoder| !encoder.is_empty()) {
            let batch = encoder.finish();
            self.bytes += batch.bytes.len();
            self.recorded.batches.push(batch);
        }
    }
}

impl Sink for Recorder {
    fn event(&mut self, event: Event) {
        self.encode(|encoder| encoder.event(&event));
        if matches!(&event, Event::Derived { origin: Origin::Admitted(key), .. } if is_row_key(key))
        {
            self.recorded.rows += 1;
            return;
        }
        let is_oversized = matches!(event, Event::Discarded { fault: Fault::TooLarge, .. });
        self.recorded.events.push(event);
        self.recorded.places.push(self.recorded.count);
        if is_oversized && self.oversized.is_none() {
            self.end_batch();
            let Recorded { ref events, ref batches, count, rows, .. } = self.recorded;
            let (events, batches) = (events.len(), batches.len());
            self.oversized = Some(Extent { events, batches, count, rows });
        }
    }

    fn plain_commit(&mut self, describe: &Describe) {
        self.encode(|encoder| encoder.plain_commit(describe));
    }

    fn is_full(&self) -> bool {
        self.bytes >= TRANSACTION_BYTES
    }
}
