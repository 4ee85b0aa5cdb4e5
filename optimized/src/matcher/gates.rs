//! Where seeks wait for a query or an agent's availability to change.
//!
//! The seeks that fail one test with the same inputs pass or fail it together, so they wait at one
//! gate. An open gate lets them out one at a time, and the first to fail again closes it on the rest.

use super::ladders::{Ladders, Rung};
use super::seek::{Seek, Terrain};
use super::waiting::{Barrier, Closing, Waiter, Waiting};
use crate::compile::{Guard, RuleId};
use crate::evaluate::{Inputs, Scope, Signals};
use crate::sweep::{Sweep, room_for};
use crate::value::hash::Digest;
use hashbrown::HashTable;
use std::collections::BinaryHeap;

/// A position in [`Gates::gates`]. A sweep may hand it to another gate.
pub(super) type GateId = u32;

/// The gates of one rule.
#[derive(Default)]
pub(super) struct Gates {
    /// Set while a precondition is known to fail.
    entrance: Option<Closing>,
    gates: Vec<Gate>,
    vacant: Vec<GateId>,
    /// By test and inputs. A gate stays here when it is left empty, until a sweep.
    ids: HashTable<(Digest, GateId)>,
    ladders: Ladders,
    parked: usize,
    sweep: Sweep,
}

struct Gate {
    test: usize,
    inputs: Inputs,
    /// Most gates hold one seek, which so needs no allocation.
    oldest: Option<Seek>,
    others: BinaryHeap<Seek>,
    /// While this is `None`, a scout is out that is no younger than any seek parked here.
    closing: Option<Closing>,
}

impl Gate {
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
            Barrier::Entrance => self.entrance,
            Barrier::Watch(_) => None,
        };
        closing == Some(waiter.closing)
    }

    /// False if the waiter is out of date.
    pub(super) fn open(&mut self, waiter: &Waiter) -> bool {
        let closing = match waiter.barrier {
            Barrier::Gate(id) => self.gates.get_mut(id as usize).map(|gate| &mut gate.closing),
            Barrier::Ladder(id) => return self.ladders.open(id, waiter.closing),
            Barrier::Entrance => Some(&mut self.entrance),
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
        Some(Seek { scout_of: gate.oldest.is_some().then_some(id), ..seek })
    }

    #[inline]
    pub(super) fn has_open_ladders(&self) -> bool {
        self.ladders.is_any_open()
    }

    /// Opens the gates of each open ladder, as far as the first whose test fails. Gives them.
    pub(super) fn climb(
        &mut self,
        (rule, waiting): (RuleId, &mut Waiting),
        Terrain { guards, world }: Terrain,
        is_live: impl Fn(&Seek) -> bool,
    ) -> Vec<GateId> {
        let mut opened = vec![];
        self.ladders.climb(rule, waiting, |rung| {
            let gate = &mut self.gates[rung.gate as usize];
            while let Some(seek) = &gate.oldest {
                if is_live(seek) {
                    let scope = Scope::new(world, &seek.cursor);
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

    /// Now and then drops the seeks that have lost a pinned fact, and the gates that hold none.
    #[inline]
    pub(super) fn sweep(&mut self, is_live: impl Fn(&Seek) -> bool) {
        if self.sweep.is_due(self.parked + self.ids.len()) {
            self.retain(is_live);
        }
    }

    #[cold]
    fn retain(&mut self, is_live: impl Fn(&Seek) -> bool) {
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
            self.ids.shrink_to(room_for(self.ids.len()), |(digest, _)| digest.spread());
            self.ladders.retain(|rung: &Rung| gates[rung.gate as usize].oldest.is_some());
        }
        while self.vacant.pop_if(|id| *id as usize + 1 == self.gates.len()).is_some() {
            self.gates.pop();
        }
        self.gates.shrink_to(room_for(self.gates.len()));
        // The lowest are used first, so that the end of the list can be dropped.
        self.vacant.reverse();
        // The vacant gates count, since the next sweep passes over them too.
        self.sweep.done(self.parked + self.ids.len() + self.vacant.len() / 4);
    }
}
