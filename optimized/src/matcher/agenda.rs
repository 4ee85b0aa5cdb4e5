//! The tuples of one rule that it has noticed and not yet dealt with.
//!
//! The invariant is that every ready tuple is covered. Either it has a row that is past its pattern's
//! horizon, or it is in the batch, or in a seek that is queued or is parked at an open gate.

use super::batch::{Batch, Tuple, WIDTH};
use super::gates::Gates;
use super::hiding::Hiding;
use super::seeks::{Seek, SeekId, Seeks, Span, pin};
use super::walk::LEAST_CREDIT;
use crate::compile::Guards;
use crate::heap::Heap;
use crate::store::{Forwarding, MemoryId, Row, Store};

pub(super) struct Agenda {
    pub horizons: Box<[Horizon]>,
    pub batch: Batch,
    /// Whether a tuple that matches stays ready for as long as it is live, so that it can be batched.
    pub is_batched: bool,
    /// Whether a later pattern's rows can die, and so take many batched tuples with them.
    pub is_fickle: bool,
    pub seeks: Seeks,
    /// The queue is in three parts. The seek that ran last is kept out of the heap, since it usually
    /// runs next as well. The fresh ones walk once before they enter it, since many find nothing.
    pub current: Option<SeekId>,
    pub fresh: Vec<SeekId>,
    pub queue: Heap,
    pub gates: Gates,
    pub hiding: Hiding,
    /// Whether the last walk began on a row that had been consumed.
    pub has_lost_row: bool,
    /// The price of a fork is 2 to this power.
    pub caution: u32,
    pub least_credit: usize,
}

pub(super) struct Horizon {
    pub memory: MemoryId,
    /// The pattern's rows from this one on are in no seek yet.
    pub noticed: Row,
    /// Where that row probably is in the memory.
    pub position: u32,
    pub is_listening: bool,
}

impl Agenda {
    pub(super) fn new(guards: &Guards, store: &Store) -> Self {
        let memories = guards.patterns.iter().map(|pattern| pattern.memory);
        let mut agenda = Self {
            horizons: memories
                .map(|memory| Horizon { memory, noticed: 0, position: 0, is_listening: false })
                .collect(),
            batch: Batch::new(store),
            is_batched: (2..=WIDTH).contains(&guards.patterns.len())
                && guards.tests.iter().all(|test| test.inputs.is_none()),
            is_fickle: guards
                .patterns
                .iter()
                .skip(1)
                .any(|it| store.relations[it.relation].can_shrink),
            seeks: Seeks::default(),
            current: None,
            fresh: vec![],
            queue: Heap::default(),
            gates: Gates::default(),
            hiding: Hiding::new(guards.patterns.len()),
            has_lost_row: false,
            caution: 0,
            least_credit: store.switches.threshold(LEAST_CREDIT),
        };
        agenda.clear();
        agenda
    }

    /// Drops all seeks and gates, so that every row is new again.
    pub(super) fn clear(&mut self) {
        self.horizons.iter_mut().for_each(|horizon| horizon.noticed = 0);
        (self.queue, self.gates) = Default::default();
        self.seeks = Seeks::new(self.horizons.len());
        self.fresh.clear();
        self.batch.clear();
        self.current = self.horizons.is_empty().then(|| self.seeks.add(Seek::default()));
    }

    #[inline(always)]
    pub(super) fn has_seeks(&self) -> bool {
        self.current.is_some() || self.queue.top().is_some() || !self.fresh.is_empty()
    }

    /// Whether the batch has a tuple that is older than any of this seek's.
    #[inline(always)]
    pub(super) fn is_behind_batch(&mut self, id: SeekId) -> bool {
        let spans = self.seeks.spans(id);
        let is_older = |it: &Tuple| it[..spans.len()].iter().lt(spans.iter().map(|span| &span.at));
        self.is_batched && self.batch.oldest().is_some_and(is_older)
    }

    /// Queues a seek for the tuples that have one of these rows for this pattern.
    #[inline(never)]
    pub(super) fn seek_with(&mut self, own: usize, (low, high): (Row, Row), store: &mut Store) {
        let (id, mut pins) = (self.seeks.add(Seek::default()), 0);
        for (pattern, (span, horizon)) in
            self.seeks.spans(id).iter_mut().zip(&mut self.horizons).enumerate()
        {
            let (first, high) = match pattern == own {
                true => (store.first_from(horizon.memory, low, &mut horizon.position), high),
                false => (store.first(horizon.memory), horizon.noticed),
            };
            let Some(first) = first.filter(|first| *first < high) else {
                return self.seeks.remove(id);
            };
            *span = Span::new(first, high);
            pins |= if span.is_single() { pin(pattern) } else { 0 };
        }
        store.tried += u64::from(pins.count_ones().min(1));
        self.seeks.all[id as usize].pins = pins;
        match self.current {
            None if self.queue.top().is_none() => self.current = Some(id),
            _ => self.fresh.push(id),
        }
    }

    /// The top of the heap, if that comes before the current seek.
    #[inline(always)]
    pub(super) fn rival(&self) -> Option<SeekId> {
        self.queue.top().filter(|top| self.current.is_none_or(|id| self.seeks.is_older(*top, id)))
    }

    /// Makes the rival the current seek.
    #[inline]
    pub(super) fn promote(&mut self) {
        let next = self.seeks.pop(&mut self.queue);
        if let Some(last) = std::mem::replace(&mut self.current, next) {
            self.seeks.push(&mut self.queue, last);
        }
    }

    pub(super) fn forward(&mut self, forwarding: &Forwarding, store: &mut Store) {
        self.horizons.iter_mut().for_each(|it| it.noticed = forwarding.bound(it.noticed));
        self.batch.forward(self.horizons.len(), forwarding);
        for id in self.fresh.drain(..).chain(self.current.take()) {
            self.seeks.push(&mut self.queue, id);
        }
        let mut old = std::mem::replace(&mut self.seeks, Seeks::new(self.horizons.len()));
        self.queue = old.forward(self.queue, &mut self.seeks, forwarding);
        let forward = |heap| old.forward(heap, &mut self.seeks, forwarding);
        for open in self.gates.forward(forward, &store.pool) {
            self.release(open, store);
        }
    }
}
