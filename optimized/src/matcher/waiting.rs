//! Which closed gates, ladders and watches wait for which signal.

use super::gates::{GateId, LadderId};
use super::watches::WatchId;
use crate::compile::RuleId;
use crate::evaluate::{Signal, Signals};
use crate::sweep::{Sweep, capacity_for};
use crate::value::hash::ByHash;
use std::iter::successors;
use std::num::NonZeroU64;

/// A number that is new each time a barrier closes. A waiter whose number is no longer its
/// barrier's is out of date and is ignored, so opening a barrier need not find and remove its other
/// waiters.
pub(super) type Closing = NonZeroU64;

#[derive(Clone, Copy)]
pub(super) struct Waiter {
    pub rule: RuleId,
    pub barrier: Barrier,
    pub closing: Closing,
}

/// What a signal opens.
#[derive(Clone, Copy)]
pub(super) enum Barrier {
    /// The rule's preconditions.
    Preconditions,
    Gate(GateId),
    Ladder(LadderId),
    Watch(WatchId),
}

/// The closed barriers of all rules, by the signals that open them.
#[derive(Default)]
pub(super) struct Waiting {
    /// The position in `entries` of each signal's latest waiter. The table is read at random, so it
    /// holds only positions in order to stay small.
    latest: ByHash<u32>,
    entries: Vec<Entry>,
    /// How many of the entries have not been taken.
    count: usize,
    closings: u64,
    sweep: Sweep,
}

struct Entry {
    waiter: Waiter,
    /// The one before it that waits for the same signal.
    earlier: Option<u32>,
}

/// The waiters for a signal that has been raised. They must be read before the next sweep, which
/// moves the entries.
pub(super) struct Taken(Option<u32>);

impl Waiting {
    pub(super) fn add(&mut self, rule: RuleId, barrier: Barrier, signals: Signals) -> Closing {
        let closing = self.next_closing();
        self.count += signals.len();
        for signal in signals {
            let earlier = self.latest.insert(signal, self.entries.len() as u32);
            self.entries.push(Entry { waiter: Waiter { rule, barrier, closing }, earlier });
        }
        closing
    }

    pub(super) fn next_closing(&mut self) -> Closing {
        self.closings += 1;
        Closing::MIN.saturating_add(self.closings)
    }

    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.count == 0
    }

    #[inline]
    pub(super) fn take(&mut self, signal: Signal) -> Taken {
        Taken(self.latest.remove(&signal))
    }

    #[inline]
    pub(super) fn next(&mut self, taken: &mut Taken) -> Option<Waiter> {
        let entry = &self.entries[taken.0? as usize];
        taken.0 = entry.earlier;
        self.count -= 1;
        Some(entry.waiter)
    }

    /// When a sweep is due, drops the waiters that were taken, and those whose barriers are gone or
    /// were opened by another signal.
    #[inline]
    pub(super) fn sweep(&mut self, is_current: impl Fn(&Waiter) -> bool) {
        if self.sweep.is_due(self.entries.len()) {
            self.retain(is_current);
        }
    }

    #[cold]
    fn retain(&mut self, is_current: impl Fn(&Waiter) -> bool) {
        // A waiter that was taken has opened its barrier, so it is not current.
        if !self.entries.iter().all(|entry| is_current(&entry.waiter)) {
            let old = std::mem::take(&mut self.entries);
            self.latest.retain(|_, latest| {
                let chain = successors(Some(*latest), |at| old[*at as usize].earlier);
                let mut earlier = None;
                for waiter in chain.map(|at| old[at as usize].waiter).filter(&is_current) {
                    *latest = self.entries.len() as u32;
                    self.entries.push(Entry { waiter, earlier: earlier.replace(*latest) });
                }
                earlier.is_some()
            });
            self.latest.shrink_to(capacity_for(self.latest.len()));
            self.count = self.entries.len();
        }
        self.sweep.done(self.count);
    }
}
