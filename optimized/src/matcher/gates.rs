//! Where seeks wait for a query or an agent's availability to change.
//!
//! The seeks that fail one test with the same inputs pass or fail it together, so they wait at one
//! gate. An open gate lets them out one at a time, and the first to fail again closes it on the rest.

use super::seek::{MatchContext, Seek};
use super::waiting::{Barrier, Closing, Waiter, Waiting};
use crate::compile::{Guard, RuleId};
use crate::evaluate::Signals;
use crate::store::Scope;
use crate::sweep::{Sweep, capacity_for};
use crate::value::compare::{order, total_order};
use crate::value::hash::{ByHash, Digest};
use crate::value::key::Inputs;
use hashbrown::HashTable;
use std::cmp::Ordering;
use std::collections::BinaryHeap;
use whip_core::value::Value;

/// A position in [`Gates::gates`]. After a sweep, the position of an empty gate may be reused.
pub(super) type GateId = u32;

/// The gates of one rule.
#[derive(Default)]
pub(super) struct Gates {
    /// Set while a precondition is known to fail.
    preconditions: Option<Closing>,
    gates: Vec<Gate>,
    vacant: Vec<GateId>,
    /// Finds a gate by its test and inputs. An empty gate stays here until the next sweep.
    ids: HashTable<(Digest, GateId)>,
    ladders: Ladders,
    parked: usize,
    sweep: Sweep,
}

struct Gate {
    test: usize,
    inputs: Inputs,
    /// The oldest seek is kept apart from the heap, so that the usual gate with one seek needs no
    /// allocation.
    oldest: Option<Seek>,
    others: BinaryHeap<Seek>,
    /// This is `None` while the gate is open. A seek that the gate has released is then in the
    /// queue, and is at least as old as any that is parked here, so none of them can miss its turn.
    closing: Option<Closing>,
}

impl Gate {
    fn len(&self) -> usize {
        usize::from(self.oldest.is_some()) + self.others.len()
    }

    fn push(&mut self, seek: Seek) {
        match &mut self.oldest {
            None => self.oldest = Some(seek),
            Some(oldest) if seek > *oldest => self.others.push(std::mem::replace(oldest, seek)),
            Some(_) => self.others.push(seek),
        }
    }

    fn pop(&mut self) -> Option<Seek> {
        std::mem::replace(&mut self.oldest, self.others.pop())
    }
}

impl Gates {
    pub(super) fn parked(&self) -> usize {
        self.parked
    }

    pub(super) fn are_preconditions_closed(&self) -> bool {
        self.preconditions.is_some()
    }

    pub(super) fn close_preconditions(
        &mut self,
        rule: RuleId,
        signals: Signals,
        waiting: &mut Waiting,
    ) {
        self.preconditions = Some(waiting.add(rule, Barrier::Preconditions, signals));
    }

    /// Parks a seek whose facts, which are in `scope`, fail a test that they may pass later.
    pub(super) fn park(
        &mut self,
        seek: Seek,
        (rule, test, guard): (RuleId, usize, &Guard),
        scope: &Scope,
        waiting: &mut Waiting,
    ) {
        let paths = guard.inputs.as_ref().expect("the test is volatile");
        let id = self.find_or_add(test, scope.inputs(paths));
        let gate = &mut self.gates[id as usize];
        gate.push(seek);
        gate.closing.get_or_insert_with(|| {
            self.ladders.add(id, (rule, test, guard), scope, waiting).unwrap_or_else(|| {
                waiting.add(rule, Barrier::Gate(id), scope.verdict(&guard.condition).1)
            })
        });
        self.parked += 1;
    }

    fn find_or_add(&mut self, test: usize, inputs: Inputs) -> GateId {
        let digest = Digest::new(inputs.hash(test));
        let is_wanted = |&(each, id): &(Digest, GateId)| {
            let gate = &self.gates[id as usize];
            each == digest && gate.test == test && gate.inputs == inputs
        };
        let entry = self.ids.entry(digest.spread(), is_wanted, |(each, _)| each.spread());
        let add = || {
            let gate =
                Gate { test, inputs, oldest: None, others: BinaryHeap::new(), closing: None };
            let Some(id) = self.vacant.pop() else {
                self.gates.push(gate);
                return (digest, (self.gates.len() - 1) as GateId);
            };
            self.gates[id as usize] = gate;
            (digest, id)
        };
        entry.or_insert_with(add).get().1
    }

    pub(super) fn is_closed_for(&self, waiter: &Waiter) -> bool {
        let closing = match waiter.barrier {
            Barrier::Gate(id) => self.gates.get(id as usize).and_then(|gate| gate.closing),
            Barrier::Ladder(id) => return self.ladders.is_closed_by(id, waiter.closing),
            Barrier::Preconditions => self.preconditions,
            Barrier::Watch(_) => None,
        };
        closing == Some(waiter.closing)
    }

    /// Opens the waiter's barrier. Gives false if it has been opened or replaced since the waiter
    /// was added.
    pub(super) fn open(&mut self, waiter: &Waiter) -> bool {
        let closing = match waiter.barrier {
            Barrier::Gate(id) => self.gates.get_mut(id as usize).map(|gate| &mut gate.closing),
            Barrier::Ladder(id) => return self.ladders.open(id, waiter.closing),
            Barrier::Preconditions => Some(&mut self.preconditions),
            Barrier::Watch(_) => None,
        };
        closing.and_then(|closing| closing.take_if(|each| *each == waiter.closing)).is_some()
    }

    /// Lets the oldest seek out of a gate, if it is open.
    #[inline]
    pub(super) fn release(&mut self, id: GateId) -> Option<Seek> {
        let gate = self.gates.get_mut(id as usize).filter(|gate| gate.closing.is_none())?;
        let seek = gate.pop()?;
        self.parked -= 1;
        Some(Seek { released_from: gate.oldest.is_some().then_some(id), ..seek })
    }

    #[inline]
    pub(super) fn has_open_ladders(&self) -> bool {
        self.ladders.is_any_open()
    }

    /// On each open ladder, opens gates from the easiest on until one's test fails. Gives the gates
    /// that it opened.
    pub(super) fn climb(
        &mut self,
        (rule, waiting): (RuleId, &mut Waiting),
        MatchContext { guards, store }: MatchContext,
        is_live: impl Fn(&Seek) -> bool,
    ) -> Vec<GateId> {
        let mut opened = vec![];
        self.ladders.climb(rule, waiting, |rung| {
            let gate = &mut self.gates[rung.gate as usize];
            while let Some(seek) = &gate.oldest {
                if is_live(seek) {
                    let scope = Scope::new(store, &seek.cursor);
                    let (holds, signals) = scope.verdict(&guards.tests[gate.test].condition);
                    if !holds {
                        return Some(signals);
                    }
                    opened.push(rung.gate);
                    break;
                }
                gate.pop();
                self.parked -= 1;
            }
            gate.closing = None;
            None
        });
        opened
    }

    /// When a sweep is due, drops the seeks that have lost a pinned fact, and the gates that are
    /// then empty.
    #[inline]
    pub(super) fn sweep(&mut self, is_live: impl Fn(&Seek) -> bool) {
        if self.sweep.is_due(self.parked + self.ids.len()) {
            self.retain(is_live);
        }
    }

    #[cold]
    fn retain(&mut self, is_live: impl Fn(&Seek) -> bool) {
        debug_assert!(
            self.parked == self.gates.iter().map(Gate::len).sum::<usize>(),
            "each parked seek is counted once"
        );
        self.parked = 0;
        self.vacant.clear();
        for (gate, id) in self.gates.iter_mut().zip(0..) {
            gate.others.retain(&is_live);
            if !gate.oldest.as_ref().is_some_and(&is_live) {
                gate.pop();
            }
            if gate.oldest.is_some() {
                self.parked += 1 + gate.others.len();
            } else {
                gate.closing = None;
                self.vacant.push(id);
            }
        }
        if self.ids.len() + self.vacant.len() > self.gates.len() {
            let gates = &self.gates;
            self.ids.retain(|(_, id)| gates[*id as usize].oldest.is_some());
            self.ids.shrink_to(capacity_for(self.ids.len()), |(digest, _)| digest.spread());
            self.ladders.retain(|rung: &Rung| gates[rung.gate as usize].oldest.is_some());
        }
        while self.vacant.pop_if(|id| *id as usize + 1 == self.gates.len()).is_some() {
            self.gates.pop();
        }
        self.gates.shrink_to(capacity_for(self.gates.len()));
        // The lowest positions are reused first, so that the end of the list empties and can be
        // dropped.
        self.vacant.reverse();
        // The vacant gates add to the size, since the next sweep has to pass over them too.
        self.sweep.done(self.parked + self.ids.len() + self.vacant.len() / 4);
    }
}

/// A hash of the ladder's test and inputs, or a number soon after it if that is taken.
pub(super) type LadderId = u64;

#[derive(Default)]
struct Ladders {
    by_id: ByHash<Ladder>,
    /// The ladders that a signal has opened since the rule's last search.
    open: Vec<LadderId>,
}

/// Closed gates that differ only in a bound, in the order of that bound.
///
/// `empty(Lock where level > j.level)` is easier to pass the higher `j.level` is. While it fails at
/// one level it fails at all lower ones, so only the easiest of these gates has to wait for a change.
struct Ladder {
    test: usize,
    /// The values that the test reads from the tuple, apart from the bound.
    inputs: Inputs,
    /// The gate that is easiest to pass is on top. All the bounds can be compared with each other:
    /// for example, all are numbers or all are times.
    rungs: BinaryHeap<Rung>,
    /// This is set while every gate on the ladder is known to fail.
    closing: Option<Closing>,
}

struct Rung {
    gate: GateId,
    bound: Value,
    is_rising: bool,
}

impl Ladders {
    /// Puts a gate that is closing on a ladder. Gives `None` if its test has no bound that can be
    /// ordered.
    #[inline]
    fn add(
        &mut self,
        gate: GateId,
        (rule, test, guard): (RuleId, usize, &Guard),
        scope: &Scope,
        waiting: &mut Waiting,
    ) -> Option<Closing> {
        let threshold = guard.threshold.as_ref()?;
        let bound = scope.owned(&threshold.bound).ok().filter(|it| order(it, it).is_some())?;
        let inputs = scope.inputs(&threshold.inputs);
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
        let rung = Rung { gate, bound, is_rising: threshold.is_rising };
        if ladder.rungs.peek().is_none_or(|easiest| rung > *easiest) {
            let signals = scope.verdict(&guard.condition).1;
            ladder.closing = Some(waiting.add(rule, Barrier::Ladder(id), signals));
        }
        ladder.rungs.push(rung);
        Some(waiting.next_closing())
    }

    fn is_closed_by(&self, id: LadderId, closing: Closing) -> bool {
        self.by_id.get(&id).is_some_and(|ladder| ladder.closing == Some(closing))
    }

    /// False if the closing is out of date.
    fn open(&mut self, id: LadderId, closing: Closing) -> bool {
        let ladder = self.by_id.get_mut(&id);
        let opens = ladder.and_then(|it| it.closing.take_if(|each| *each == closing)).is_some();
        self.open.extend(opens.then_some(id));
        opens
    }

    #[inline]
    fn is_any_open(&self) -> bool {
        !self.open.is_empty()
    }

    /// Takes rungs off each open ladder, the easiest first. It stops at the first rung for which
    /// `obstacle` gives signals, and the ladder then waits for those.
    fn climb(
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

    fn retain(&mut self, is_kept: impl Fn(&Rung) -> bool) {
        self.by_id.retain(|_, ladder| {
            ladder.rungs.retain(&is_kept);
            !ladder.rungs.is_empty()
        });
        self.by_id.shrink_to(capacity_for(self.by_id.len()));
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
