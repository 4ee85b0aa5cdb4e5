//! Where seeks wait for a query or an agent's availability to change.
//!
//! The seeks that fail one test with the same inputs pass or fail it together, so they wait at one
//! *gate*. An open gate lets them out one at a time, and the first to fail again closes it on the rest.
//!
//! `empty(Lock where level > j.level)` is easier to pass the higher `j.level` is. Closed gates that
//! differ only in such a bound are the rungs of a *ladder*, and only the easiest waits for a change.

use super::agenda::Agenda;
use super::seeks::{Seek, SeekId, Span};
use super::waiting::{Barrier, Closing};
use super::{Context, Inputs};
use crate::hash::{Digest, hash_of, mix_near};
use crate::heap::{Heap, Heaps, Item};
use crate::store::{FIRST_PATTERN, Row, Store};
use crate::value::{Marks, Pool, Word};
use hashbrown::HashTable;

pub(super) type GateId = Item;

/// About how many words a gate takes.
const GATE_WORDS: usize = 10;

/// The seeks that wait only for first changes share a gate, whose inputs are the signals of those.
const ANY_TEST: u32 = u32::MAX;

/// What a seek waits for.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Obstacle {
    pub test: u32,
    /// The pattern, if the seek stands for a hidden row.
    pub hidden: Option<u32>,
}

/// The gates and ladders of one rule. One that has emptied stays until the next collection.
#[derive(Default)]
pub(super) struct Gates {
    all: Vec<Gate>,
    vacant: Vec<GateId>,
    ids: HashTable<(Digest, GateId)>,
    rungs: Heaps,
    /// The ladders that a signal has opened since the rule's last search.
    pub open_ladders: Vec<GateId>,
}

struct Gate {
    obstacle: Obstacle,
    /// For a ladder, the rank of its bounds, and whether a higher bound is easier.
    ladder: Option<(u8, bool)>,
    inputs: Inputs,
    /// Its seeks, the oldest on top. A ladder has its rungs here, the easiest on top.
    heap: Heap,
    /// `None` while it is open. A seek that the gate has released is then queued, and is as old as
    /// any that is parked here, so none of them can miss its turn.
    closing: Option<Closing>,
    /// Its bound while it is a rung.
    bound: Word,
}

fn is_easier<'a>(
    all: &'a [Gate],
    ladder: GateId,
    pool: &'a Pool,
) -> impl Fn(GateId, GateId) -> bool + 'a {
    let is_rising = all[ladder as usize].ladder.is_some_and(|(_, is_rising)| is_rising);
    move |left, right| {
        let ordering = pool.total_order(all[left as usize].bound, all[right as usize].bound);
        if is_rising { ordering.is_gt() } else { ordering.is_lt() }
    }
}

impl Gates {
    fn find_or_add(
        &mut self,
        obstacle: Obstacle,
        ladder: Option<(u8, bool)>,
        inputs: Inputs,
        store: &mut Store,
    ) -> GateId {
        let digest = Digest::new(
            inputs.iter().fold(hash_of(obstacle.test), |hash, it| mix_near(hash, it.0)),
        );
        let is_wanted = |&(own, id): &(Digest, GateId)| {
            let gate = &self.all[id as usize];
            own == digest
                && (gate.obstacle, gate.ladder) == (obstacle, ladder)
                && gate.inputs == inputs
        };
        let entry = self.ids.entry(digest.spread(), is_wanted, |(own, _)| own.spread());
        let add = || {
            let gate = Gate {
                obstacle,
                ladder,
                inputs,
                heap: Heap::default(),
                closing: None,
                bound: Word::NULL,
            };
            let id = self.vacant.pop().unwrap_or(self.all.len() as GateId);
            match self.all.get_mut(id as usize) {
                Some(vacant) => *vacant = gate,
                None => self.all.push(gate),
            }
            store.garbage += GATE_WORDS;
            (digest, id)
        };
        entry.or_insert_with(add).get().1
    }

    /// Puts a gate that is closing on a ladder. Gives false if its test has no bound with an order.
    fn add_rung(&mut self, id: GateId, context: &mut Context) -> bool {
        let (obstacle, store) = (self.all[id as usize].obstacle, &mut *context.store);
        let Some(threshold) = &context.guards.tests[obstacle.test as usize].threshold else {
            return false;
        };
        let bound = threshold.bound.run(store);
        let rank = store.pool.rank(bound);
        if rank == 0 {
            return false;
        }
        self.all[id as usize].bound = bound;
        let inputs = threshold.inputs.iter().map(|input| input.run(store)).collect();
        let ladder = self.find_or_add(obstacle, Some((rank, threshold.is_rising)), inputs, store);
        let mut heap = self.all[ladder as usize].heap;
        self.rungs.push(&mut heap, id, is_easier(&self.all, ladder, &store.pool));
        self.all[ladder as usize].heap = heap;
        if heap.top() == Some(id) {
            self.all[ladder as usize].closing = Some(context.wait(Barrier::Gate(ladder)));
        }
        true
    }

    pub(super) fn is_closed_by(&self, id: GateId, closing: Closing) -> bool {
        self.all.get(id as usize).is_some_and(|gate| gate.closing == Some(closing))
    }

    pub(super) fn weight(&self) -> usize {
        GATE_WORDS * self.all.len()
    }

    /// The seeks of each gate that is open, or is on an open ladder.
    pub(super) fn open_heaps(&self) -> Vec<Heap> {
        let open = self.all.iter().filter(|gate| gate.closing.is_none());
        let heaps = open.flat_map(|gate| match gate.ladder {
            Some(_) => {
                self.rungs.items(gate.heap).iter().map(|it| self.all[*it as usize].heap).collect()
            }
            None => vec![gate.heap],
        });
        heaps.collect()
    }

    /// Replaces each gate's seeks after a collection, and drops the gates that are then empty. Gives
    /// the open ones.
    pub(super) fn forward(
        &mut self,
        mut forward: impl FnMut(Heap) -> Heap,
        pool: &Pool,
    ) -> Vec<GateId> {
        let (ladders, gates): (Vec<_>, Vec<_>) =
            (0..self.all.len() as GateId).partition(|id| self.all[*id as usize].ladder.is_some());
        gates
            .iter()
            .for_each(|id| self.all[*id as usize].heap = forward(self.all[*id as usize].heap));
        for ladder in ladders {
            let mut heap = Heap::default();
            for rung in self.rungs.items(self.all[ladder as usize].heap) {
                if self.all[rung as usize].heap.top().is_some() {
                    self.rungs.push(&mut heap, rung, is_easier(&self.all, ladder, pool));
                }
            }
            self.all[ladder as usize].heap = heap;
        }
        let is_used = |all: &[Gate], id: GateId| {
            all.get(id as usize).is_some_and(|it| it.heap.top().is_some())
        };
        self.ids.retain(|(_, id)| is_used(&self.all, *id));
        self.open_ladders.retain(|id| is_used(&self.all, *id));
        while self.all.pop_if(|gate| gate.heap.top().is_none()).is_some() {}
        self.vacant =
            (0..self.all.len() as GateId).rev().filter(|id| !is_used(&self.all, *id)).collect();
        for gate in self.all.iter_mut().filter(|gate| gate.heap.top().is_none()) {
            (gate.closing, gate.inputs, gate.bound) = (None, Inputs::new(), Word::NULL);
        }
        gates
            .into_iter()
            .filter(|id| is_used(&self.all, *id) && self.all[*id as usize].closing.is_none())
            .collect()
    }

    pub(super) fn mark(&self, marks: &mut Marks) {
        for gate in &self.all {
            marks.mark(&gate.inputs);
            marks.mark(&[gate.bound]);
        }
    }
}

impl Agenda {
    /// Parks a seek whose rows, which are in the registers, have just failed a traced test. If no
    /// change could help, it is dropped.
    #[inline(never)]
    pub(super) fn park(&mut self, id: SeekId, obstacle: Obstacle, context: &mut Context) {
        let store = &mut *context.store;
        if store.needs.is_empty() {
            return self.seeks.remove(id);
        }
        let is_shared = store.needs.iter().all(|need| need.is_first);
        let (obstacle, inputs) = if is_shared {
            let signals = store.needs.iter().map(|need| Word(need.signal << 1 | 1));
            (Obstacle { test: ANY_TEST, ..obstacle }, signals.collect())
        } else {
            let inputs = context.guards.tests[obstacle.test as usize].inputs.iter().flatten();
            (obstacle, inputs.map(|input| input.run(store)).collect())
        };
        store.garbage += self.seeks.weights().0;
        let at = self.gates.find_or_add(obstacle, None, inputs, store);
        self.seeks.push(&mut self.gates.all[at as usize].heap, id);
        if self.gates.all[at as usize].closing.is_none() {
            let closing = match !is_shared && self.gates.add_rung(at, context) {
                true => context.waiting.next_closing(),
                false => context.wait(Barrier::Gate(at)),
            };
            self.gates.all[at as usize].closing = Some(closing);
        }
    }

    /// Likewise for a row of the rule's only pattern.
    #[inline(never)]
    pub(super) fn park_row(&mut self, row: Row, test: u32, context: &mut Context) {
        let id = self.seeks.add(Seek { pins: 1, ..Seek::default() });
        *self.seeks.span(id, 0) = Span::of(row);
        self.park(id, Obstacle { test, hidden: None }, context);
    }

    /// Opens a gate or a ladder that a signal has reached.
    pub(super) fn open(&mut self, id: GateId, store: &mut Store) {
        let gate = &mut self.gates.all[id as usize];
        gate.closing = None;
        match gate.ladder {
            Some(_) => self.gates.open_ladders.push(id),
            None => self.release(id, store),
        }
    }

    /// Queues the oldest seek of a gate, if that is open.
    #[inline(never)]
    pub(super) fn release(&mut self, at: GateId, store: &mut Store) {
        let gate = &mut self.gates.all[at as usize];
        let Some(id) = gate.closing.is_none().then(|| self.seeks.pop(&mut gate.heap)).flatten()
        else {
            return;
        };
        self.seeks.all[id as usize].released_from = gate.heap.top().map(|_| at);
        if let Some(hidden) = gate.obstacle.hidden {
            // With a closer bound on its tuples, the next hidden row need not be tried before this one fires.
            for (pattern, (span, horizon)) in
                self.seeks.spans(id).iter_mut().zip(&self.horizons).enumerate()
            {
                if pattern != hidden as usize {
                    span.at = store.first(horizon.memory).unwrap_or(horizon.noticed);
                }
            }
        }
        self.seeks.push(&mut self.queue, id);
    }

    /// On each open ladder, opens the rungs from the easiest on until one's test fails.
    #[inline(never)]
    pub(super) fn climb(&mut self, context: &mut Context) {
        while let Some(ladder) = self.gates.open_ladders.pop() {
            while let Gate { mut heap, closing: None, obstacle, .. } =
                self.gates.all[ladder as usize]
                && let Some(rung) = heap.top()
            {
                let oldest = self.gates.all[rung as usize].heap.top().expect("a rung has a seek");
                for (register, span) in
                    context.store.rows[FIRST_PATTERN..].iter_mut().zip(self.seeks.spans(oldest))
                {
                    *register = span.at;
                }
                context.store.tried += 1;
                if context.failing(&[obstacle.test as usize]).is_some() {
                    self.gates.all[ladder as usize].closing =
                        Some(context.wait(Barrier::Gate(ladder)));
                } else {
                    self.gates
                        .rungs
                        .pop(&mut heap, is_easier(&self.gates.all, ladder, &context.store.pool));
                    self.gates.all[ladder as usize].heap = heap;
                    self.open(rung, context.store);
                }
            }
        }
    }
}
