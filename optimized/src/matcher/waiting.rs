//! Which closed gates and watches wait for which signal.

use super::gates::GateId;
use super::watches::WatchId;
use crate::compile::RuleId;
use crate::hash::Unhashed;
use crate::store::{Need, Raised, Signal};
use hashbrown::HashMap;
use std::hash::BuildHasherDefault;
use std::iter::successors;
use std::num::NonZeroU64;
use whip_core::state::FactId;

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
    Watch(WatchId),
    /// A pattern, and a fact that it hides for lack of a partner.
    Loner(u32, FactId),
    /// The whole rule, which sleeps for lack of one.
    Partner,
}

/// The closed barriers of all rules, by the signals that open them.
#[derive(Default)]
pub(super) struct Waiting {
    /// The position in `entries` of each signal's latest waiter.
    latest: HashMap<Signal, u32, BuildHasherDefault<Unhashed>>,
    entries: Vec<Entry>,
    closings: u64,
    /// How many entries the last sweep left.
    survivors: usize,
}

#[derive(Clone, Copy)]
struct Entry {
    waiter: Waiter,
    /// The magnitudes that matter to it.
    range: [f64; 2],
    /// A range around its own and all the earlier ones. So when facts come in the order of their
    /// times, the waiters for windows that have passed are not even looked at.
    hull: [f64; 2],
    /// The one before it that waits for the same signal.
    earlier: Option<u32>,
}

impl Waiting {
    pub(super) fn add(&mut self, rule: RuleId, barrier: Barrier, needs: &[Need]) -> Closing {
        let waiter = Waiter { rule, barrier, closing: self.next_closing() };
        needs.iter().for_each(|need| self.link(need.signal, waiter, [need.low, need.high]));
        waiter.closing
    }

    #[inline]
    fn link(&mut self, signal: Signal, waiter: Waiter, range: [f64; 2]) {
        let earlier = self.latest.insert(signal, self.entries.len() as u32);
        let [low, high] = earlier.map_or(range, |at| self.entries[at as usize].hull);
        self.entries.push(Entry {
            waiter,
            range,
            hull: [low.min(range[0]), high.max(range[1])],
            earlier,
        });
    }

    pub(super) fn next_closing(&mut self) -> Closing {
        self.closings += 1;
        Closing::MIN.saturating_add(self.closings)
    }

    /// Takes out the waiters to which a change matters.
    #[inline]
    pub(super) fn take(&mut self, Raised { signal, magnitude }: Raised, taken: &mut Vec<Waiter>) {
        let Some(&latest) = self.latest.get(&signal) else { return };
        let is_outside = |[low, high]: [f64; 2]| magnitude < low || magnitude > high;
        let (mut head, mut next, mut last_kept) = (Some(latest), Some(latest), None);
        while let Some(at) = next.filter(|at| !is_outside(self.entries[*at as usize].hull)) {
            let entry = &self.entries[at as usize];
            next = entry.earlier;
            if is_outside(entry.range) {
                last_kept = Some(at as usize);
            } else {
                taken.push(entry.waiter);
                *last_kept.map_or(&mut head, |kept| &mut self.entries[kept].earlier) = next;
            }
        }
        match head {
            Some(head) if head == latest => {}
            Some(head) => drop(self.latest.insert(signal, head)),
            None => drop(self.latest.remove(&signal)),
        }
    }

    /// A sweep is due each time the entries have doubled, so it costs a constant for each.
    #[inline(always)]
    pub(super) fn is_sweep_due(&self, slack: usize) -> bool {
        self.entries.len() > 2 * self.survivors + slack
    }

    /// Drops the waiters that were taken, and those whose barriers are gone or were opened by another signal.
    #[cold]
    pub(super) fn sweep(&mut self, is_current: impl Fn(&Waiter) -> bool) {
        if !self.entries.iter().all(|entry| is_current(&entry.waiter)) {
            let (latest, old) =
                (std::mem::take(&mut self.latest), std::mem::take(&mut self.entries));
            let mut kept: Vec<&Entry> = vec![];
            for (signal, latest) in latest {
                let chain =
                    successors(Some(&old[latest as usize]), |it| Some(&old[it.earlier? as usize]));
                kept.extend(chain.filter(|entry| is_current(&entry.waiter)));
                kept.drain(..).rev().for_each(|entry| self.link(signal, entry.waiter, entry.range));
            }
        }
        self.survivors = self.entries.len();
    }
}
