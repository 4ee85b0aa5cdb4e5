//! Closed gates in the order of a bound.
//!
//! `empty(Lock where level > j.level)` passes the more easily the higher `j.level` is. While it
//! fails at one level it fails at all below, so of the gates that differ only in that bound, only
//! the easiest need wait for a change.

use super::gates::GateId;
use super::waiting::{Barrier, Closing, Waiting};
use crate::compile::{Guard, RuleId};
use crate::evaluate::{Inputs, Scope, Signals};
use crate::sweep::room_for;
use crate::value::compare::{order, total_order};
use crate::value::hash::ByHash;
use std::cmp::Ordering;
use std::collections::BinaryHeap;
use whip_core::value::Value;

/// A hash of the ladder's test and inputs, or a number soon after it if that is taken.
pub(super) type LadderId = u64;

#[derive(Default)]
pub(super) struct Ladders {
    by_id: ByHash<Ladder>,
    /// Those that a signal has opened since the rule's last search.
    open: Vec<LadderId>,
}

struct Ladder {
    test: usize,
    /// All that the test takes from the tuple, apart from the bound.
    inputs: Inputs,
    /// The easiest on top. Their bounds have an order among them: all are numbers, or all times.
    rungs: BinaryHeap<Rung>,
    /// Set while all of them are known to fail.
    closing: Option<Closing>,
}

pub(super) struct Rung {
    pub gate: GateId,
    bound: Value,
    is_rising: bool,
}

impl Ladders {
    /// Takes a gate that is closing, unless its test has no bound with an order.
    #[inline]
    pub(super) fn add(
        &mut self,
        gate: GateId,
        (rule, test, guard): (RuleId, usize, &Guard),
        scope: &Scope,
        waiting: &mut Waiting,
    ) -> Option<Closing> {
        let slope = guard.slope.as_ref()?;
        let bound = scope.owned(&slope.bound).ok().filter(|it| order(it, it).is_some())?;
        let inputs = scope.inputs(&slope.inputs);
        let is_other = |ladder: &Ladder| {
            let is_unlike = |rung: &Rung| order(&rung.bound, &bound).is_none();
            ladder.test != test
                || ladder.inputs != inputs
                || ladder.rungs.peek().is_some_and(is_unlike)
        };
        let mut id = inputs.hash(test);
        while self.by_id.get(&id).is_some_and(is_other) {
            id = id.wrapping_add(1);
        }
        let empty = || Ladder { test, inputs, rungs: BinaryHeap::with_capacity(1), closing: None };
        let ladder = self.by_id.entry(id).or_insert_with(empty);
        let rung = Rung { gate, bound, is_rising: slope.is_rising };
        if ladder.rungs.peek().is_none_or(|easiest| rung > *easiest) {
            let signals = scope.verdict(&guard.condition).1;
            ladder.closing = Some(waiting.add(rule, Barrier::Ladder(id), signals));
        }
        ladder.rungs.push(rung);
        Some(waiting.next_closing())
    }

    pub(super) fn is_closed_by(&self, id: LadderId, closing: Closing) -> bool {
        self.by_id.get(&id).is_some_and(|ladder| ladder.closing == Some(closing))
    }

    /// False if the closing is out of date.
    pub(super) fn open(&mut self, id: LadderId, closing: Closing) -> bool {
        let ladder = self.by_id.get_mut(&id);
        let opens = ladder.and_then(|it| it.closing.take_if(|each| *each == closing)).is_some();
        self.open.extend(opens.then_some(id));
        opens
    }

    #[inline]
    pub(super) fn is_any_open(&self) -> bool {
        !self.open.is_empty()
    }

    /// Takes rungs off each open ladder, the easiest first, until `obstacle` gives what one must
    /// wait for.
    pub(super) fn climb(
        &mut self,
        rule: RuleId,
        waiting: &mut Waiting,
        mut obstacle: impl FnMut(&Rung) -> Option<Signals>,
    ) {
        for id in self.open.drain(..) {
            let Some(ladder) = self.by_id.get_mut(&id) else { continue };
            while let Some(easiest) = ladder.rungs.peek() {
                if let Some(signals) = obstacle(easiest) {
                    ladder.closing = Some(waiting.add(rule, Barrier::Ladder(id), signals));
                    break;
                }
                ladder.rungs.pop();
            }
            if ladder.rungs.is_empty() {
                self.by_id.remove(&id);
            }
        }
    }

    pub(super) fn retain(&mut self, is_kept: impl Fn(&Rung) -> bool) {
        self.by_id.retain(|_, ladder| {
            ladder.rungs.retain(&is_kept);
            !ladder.rungs.is_empty()
        });
        self.by_id.shrink_to(room_for(self.by_id.len()));
    }
}

/// The easier rung is the greater.
impl Ord for Rung {
    fn cmp(&self, other: &Self) -> Ordering {
        let ordering = total_order(&self.bound, &other.bound);
        if self.is_rising { ordering } else { ordering.reverse() }
    }
}

impl PartialOrd for Rung {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Rung {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Rung {}
