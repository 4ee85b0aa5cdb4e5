//! Where seeks wait for a query or an agent's availability to change.
//!
//! The seeks that fail one test with the same inputs pass or fail it together, so they wait at one
//! gate. An open gate lets them out one at a time, and the first to fail again closes it on the rest.

use super::seek::Seek;
use super::watches::WatchId;
use crate::compile::{Guard, RuleId};
use crate::evaluate::{Key, Scope, Signals};
use crate::store::Signal;
use crate::sweep::{Sweep, room_for};
use crate::value::compare::identical;
use crate::value::hash::{ByHash, hash_values, mix};
use smallvec::SmallVec;
use std::collections::BinaryHeap;
use std::num::NonZeroU64;

/// A hash of the gate's test and inputs, or a number soon after it if that is taken.
pub(super) type GateId = u64;

/// Tells one closing of a gate from every other.
pub(super) type Closing = NonZeroU64;

pub(super) struct Waiter {
    pub rule: RuleId,
    pub barrier: Barrier,
    pub closing: Closing,
}

/// What a signal opens.
#[derive(Clone, Copy)]
pub(super) enum Barrier {
    /// The rule's preconditions.
    Entrance,
    Gate(GateId),
    Watch(WatchId),
}

/// The closed gates and watches of all rules, by the signals that open them.
#[derive(Default)]
pub(super) struct Waiting {
    by_signal: ByHash<SmallVec<[Waiter; 1]>>,
    count: usize,
    closings: u64,
    sweep: Sweep,
}

impl Waiting {
    pub(super) fn add(&mut self, rule: RuleId, barrier: Barrier, signals: Signals) -> Closing {
        let closing = Closing::MIN.saturating_add(self.closings);
        self.closings += 1;
        self.count += signals.len();
        for signal in signals {
            self.by_signal.entry(signal).or_default().push(Waiter { rule, barrier, closing });
        }
        closing
    }

    #[inline]
    pub(super) fn take(&mut self, signal: Signal) -> Option<SmallVec<[Waiter; 1]>> {
        if self.count == 0 {
            return None;
        }
        self.by_signal.remove(&signal).inspect(|waiters| self.count -= waiters.len())
    }

    /// Now and then drops the waiters whose gates were opened by another signal, or are gone.
    #[inline]
    pub(super) fn sweep(&mut self, is_current: impl Fn(&Waiter) -> bool) {
        if self.sweep.is_due(self.count) {
            self.by_signal.retain(|_, waiters| {
                waiters.retain(|waiter| is_current(waiter));
                !waiters.is_empty()
            });
            self.by_signal.shrink_to(room_for(self.by_signal.len()));
            self.count = self.by_signal.values().map(SmallVec::len).sum();
            self.sweep.done(self.count);
        }
    }
}

/// The gates of one rule.
#[derive(Default)]
pub(super) struct Gates {
    /// Set while a precondition is known to fail.
    entrance: Option<Closing>,
    gates: ByHash<Gate>,
    parked: usize,
    sweep: Sweep,
}

struct Gate {
    test: usize,
    inputs: Key,
    parked: BinaryHeap<Seek>,
    /// While this is `None`, a scout is out that is no younger than any seek parked here.
    closing: Option<Closing>,
}

impl Gates {
    pub(super) fn parked(&self) -> usize {
        self.parked
    }

    pub(super) fn is_entrance_closed(&self) -> bool {
        self.entrance.is_some()
    }

    pub(super) fn close_entrance(&mut self, rule: RuleId, signals: Signals, waiting: &mut Waiting) {
        self.entrance = Some(waiting.add(rule, Barrier::Entrance, signals));
    }

    /// Keeps a seek whose facts, which `scope` holds, fail a test of the rule.
    pub(super) fn park(
        &mut self,
        seek: Seek,
        (rule, test, guard): (RuleId, usize, &Guard),
        scope: &Scope,
        waiting: &mut Waiting,
    ) {
        let inputs = guard.inputs.as_ref().and_then(|paths| scope.key(paths));
        let inputs = inputs.expect("the test is volatile, and a path never faults");
        let is_other = |gate: &Gate| {
            gate.test != test || !gate.inputs.iter().zip(&inputs).all(|(a, b)| identical(a, b))
        };
        let mut id = hash_values(&inputs) ^ mix(0, test as u64);
        while self.gates.get(&id).is_some_and(is_other) {
            id = id.wrapping_add(1);
        }
        let empty = || Gate { test, inputs, parked: BinaryHeap::with_capacity(1), closing: None };
        let gate = self.gates.entry(id).or_insert_with(empty);
        gate.parked.push(seek);
        let close = || waiting.add(rule, Barrier::Gate(id), scope.verdict(&guard.condition).1);
        gate.closing.get_or_insert_with(close);
        self.parked += 1;
    }

    pub(super) fn is_closed_for(&self, waiter: &Waiter) -> bool {
        let closing = match waiter.barrier {
            Barrier::Gate(id) => self.gates.get(&id).and_then(|gate| gate.closing),
            Barrier::Entrance => self.entrance,
            Barrier::Watch(_) => None,
        };
        closing == Some(waiter.closing)
    }

    /// False if the waiter is out of date.
    pub(super) fn open(&mut self, waiter: &Waiter) -> bool {
        let closing = match waiter.barrier {
            Barrier::Gate(id) => self.gates.get_mut(&id).map(|gate| &mut gate.closing),
            Barrier::Entrance => Some(&mut self.entrance),
            Barrier::Watch(_) => None,
        };
        closing.and_then(|closing| closing.take_if(|each| *each == waiter.closing)).is_some()
    }

    /// Lets the oldest seek out of a gate, if it is open.
    pub(super) fn release(&mut self, id: GateId) -> Option<Seek> {
        let gate = self.gates.get_mut(&id).filter(|gate| gate.closing.is_none())?;
        let Some(seek) = gate.parked.pop() else {
            self.gates.remove(&id);
            return None;
        };
        self.parked -= 1;
        Some(Seek { scout_of: Some(id), ..seek })
    }

    /// Now and then drops the seeks that have lost a pinned fact.
    pub(super) fn sweep(&mut self, is_live: impl Fn(&Seek) -> bool) {
        if self.sweep.is_due(self.parked) {
            self.gates.retain(|_, gate| {
                gate.parked.retain(&is_live);
                !gate.parked.is_empty()
            });
            self.gates.shrink_to(room_for(self.gates.len()));
            self.parked = self.gates.values().map(|gate| gate.parked.len()).sum();
            self.sweep.done(self.parked);
        }
    }
}
