//! A *seek* is a walk over tuples, oldest first, that can stop and resume.
//!
//! It has a span of rows for each pattern, and covers the tuples within those spans from its cursor on.

use super::gates::{GateId, Obstacle};
use super::plan::PlanId;
use crate::heap::{Heap, Heaps, Item};
use crate::store::{Cursor, Forwarding, Row};

pub(super) type SeekId = Item;

/// A bit for each pattern whose span is one row, and which is so *pinned*.
pub(super) type Pins = u64;

/// A pattern too late to have a bit is never pinned. Its span of one row is simply walked.
#[inline(always)]
pub(super) fn pin(pattern: usize) -> Pins {
    if pattern < Pins::BITS as usize { 1 << pattern } else { 0 }
}

/// The rows in `low..high`, and the cursor's place among them.
#[derive(Clone, Copy, Default)]
pub(super) struct Span {
    pub low: Row,
    pub at: Row,
    pub high: Row,
    pub cursor: Cursor,
}

impl Span {
    #[inline(always)]
    pub(super) fn new(low: Row, high: Row) -> Self {
        Self { low, at: low, high, cursor: Cursor::default() }
    }

    #[inline(always)]
    pub(super) fn of(row: Row) -> Self {
        Self::new(row, row + 1)
    }

    #[inline(always)]
    pub(super) fn rewind(&mut self) {
        (self.at, self.cursor) = (self.low, Cursor::default());
    }

    #[inline(always)]
    pub(super) fn is_single(self) -> bool {
        self.low + 1 == self.high
    }
}

#[derive(Clone, Copy, Default)]
pub(super) struct Seek {
    pub pins: Pins,
    /// The plan for its pins, once that has been looked up.
    pub plan: Option<PlanId>,
    /// Whether the pinned rows have passed the stable tests among themselves.
    pub is_checked: bool,
    /// For each pattern before this one, the cursor is on a row that passed the stable tests. For
    /// the patterns after the next that is not pinned, it is at the start of the span.
    pub verified: u32,
    /// The gate that lets out its next seek once this one has had its turn.
    pub released_from: Option<GateId>,
    /// Set if it stands for all the tuples of a hidden row, whatever its spans are.
    pub hidden_by: Option<Obstacle>,
}

/// The seeks of one rule.
#[derive(Default)]
pub(super) struct Seeks {
    width: usize,
    pub all: Vec<Seek>,
    spans: Vec<Span>,
    vacant: Vec<SeekId>,
    heaps: Heaps,
}

#[inline(always)]
fn is_older(spans: &[Span], width: usize, left: SeekId, right: SeekId) -> bool {
    let [left, right] = [left, right].map(|id| &spans[id as usize * width..][..width]);
    left.iter().zip(right).find(|(a, b)| a.at != b.at).is_some_and(|(a, b)| a.at < b.at)
}

impl Seeks {
    pub(super) fn new(width: usize) -> Self {
        Self { width, ..Self::default() }
    }

    /// About how many words one seek takes, and how many all do.
    pub(super) fn weights(&self) -> (usize, usize) {
        let each = 6 + 5 * self.width / 2;
        (each, each * (self.all.len() - self.vacant.len()))
    }

    /// The caller must set its spans.
    #[inline(always)]
    pub(super) fn add(&mut self, seek: Seek) -> SeekId {
        let id = self.vacant.pop().unwrap_or_else(|| self.grow());
        self.all[id as usize] = seek;
        id
    }

    #[inline(never)]
    fn grow(&mut self) -> SeekId {
        self.all.push(Seek::default());
        self.spans.resize(self.all.len() * self.width, Span::default());
        (self.all.len() - 1) as SeekId
    }

    /// A seek with the same spans, and with these patterns pinned where its cursor is.
    #[inline]
    pub(super) fn narrowed(&mut self, id: SeekId, patterns: impl Iterator<Item = usize>) -> SeekId {
        let new = self.add(Seek { plan: None, released_from: None, ..self.all[id as usize] });
        for pattern in 0..self.width {
            *self.span(new, pattern) =
                Span { cursor: Cursor::default(), ..*self.span(id, pattern) };
        }
        for pattern in patterns {
            *self.span(new, pattern) = Span::of(self.span(id, pattern).at);
            self.all[new as usize].pins |= pin(pattern);
        }
        new
    }

    #[inline(always)]
    pub(super) fn remove(&mut self, id: SeekId) {
        self.vacant.push(id);
    }

    #[inline(always)]
    pub(super) fn span(&mut self, id: SeekId, pattern: usize) -> &mut Span {
        &mut self.spans[id as usize * self.width + pattern]
    }

    #[inline(always)]
    pub(super) fn spans(&mut self, id: SeekId) -> &mut [Span] {
        &mut self.spans[id as usize * self.width..][..self.width]
    }

    #[inline(always)]
    pub(super) fn parts(&mut self, id: SeekId) -> (&mut Seek, &mut [Span]) {
        (&mut self.all[id as usize], &mut self.spans[id as usize * self.width..][..self.width])
    }

    #[inline(always)]
    pub(super) fn is_older(&self, left: SeekId, right: SeekId) -> bool {
        is_older(&self.spans, self.width, left, right)
    }

    #[inline]
    pub(super) fn push(&mut self, heap: &mut Heap, id: SeekId) {
        self.heaps.push(heap, id, |left, right| is_older(&self.spans, self.width, left, right));
    }

    #[inline]
    pub(super) fn pop(&mut self, heap: &mut Heap) -> Option<SeekId> {
        self.heaps.pop(heap, |left, right| is_older(&self.spans, self.width, left, right))
    }

    pub(super) fn close_cursors(&mut self) {
        self.spans.iter_mut().for_each(|span| span.cursor = Cursor::default());
    }

    pub(super) fn items(&self, heap: Heap) -> Vec<SeekId> {
        self.heaps.items(heap)
    }

    /// Moves a heap's seeks into `new` after a collection, but for those that have lost a pinned row.
    pub(super) fn forward(&mut self, heap: Heap, new: &mut Self, forwarding: &Forwarding) -> Heap {
        let (mut moved, is_dead) = (Heap::default(), |row| forwarding.live(row).is_none());
        for old in self.items(heap) {
            let (mut seek, spans) =
                (Seek { released_from: None, ..self.all[old as usize] }, self.spans(old));
            if spans.iter().any(|span| span.is_single() && is_dead(span.low)) {
                continue;
            }
            if let Some(lost) =
                spans.iter().take(seek.verified as usize).position(|it| is_dead(it.at))
            {
                spans[lost + 1..].iter_mut().for_each(Span::rewind);
                seek.verified = lost as u32;
            }
            let id = new.add(seek);
            for (span, old) in new.spans(id).iter_mut().zip(spans) {
                [span.low, span.at, span.high] =
                    [old.low, old.at, old.high].map(|it| forwarding.bound(it));
            }
            new.push(&mut moved, id);
        }
        moved
    }
}
