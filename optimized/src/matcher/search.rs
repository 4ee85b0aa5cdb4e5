//! Finds the oldest ready tuple of one rule.

use super::Context;
use super::agenda::{Agenda, Horizon};
use super::batch::registers;
use super::fired::Fired;
use super::plan::{Planner, Plans};
use super::seeks::SeekId;
use super::waiting::{Barrier, Closing};
use super::walk::Halt;
use crate::compile::Guards;
use crate::store::{FIRST_PATTERN, Forwarding, Row, Store};

pub(super) struct Search {
    /// Set while a precondition is known to fail.
    pub preconditions: Option<Closing>,
    pub agenda: Agenda,
    pub plans: Plans,
    pub fired: Fired,
    /// A tuple that is found may have fired already only if all its rows are before this one.
    repeats_below: Row,
    /// Since the rule last started over: the candidates tried by queued seeks because another had
    /// consumed their rows, all other candidates, and the rows that were revealed.
    thrash: u64,
    work: u64,
    reveals: usize,
}

pub(super) enum Found {
    /// It is in the store's registers.
    Tuple,
    /// The search goes on once the matcher has heard the store's signals.
    NotYet,
    /// There is none until a row arrives or a gate opens.
    Nothing,
    /// There is none until a precondition changes.
    Barred,
}

impl Search {
    pub(super) fn new(guards: &Guards, store: &Store) -> Self {
        let may_die = guards.patterns.iter().any(|it| store.relations[it.relation].can_shrink);
        Self {
            preconditions: None,
            agenda: Agenda::new(guards, store),
            plans: Plans::default(),
            fired: Fired::new(guards.patterns.len(), may_die),
            repeats_below: 0,
            thrash: 0,
            work: 0,
            reveals: 0,
        }
    }

    /// If the tuple is to fire, the search moves past it.
    #[inline(always)]
    pub(super) fn find(&mut self, will_fire: bool, context: &mut Context) -> Found {
        if !context.guards.preconditions.is_empty() && !self.passes_preconditions(context) {
            return Found::Barred;
        }
        for pattern in (1..self.agenda.horizons.len()).rev() {
            if self.is_behind(pattern, context.store) {
                self.notice(pattern, context);
            }
        }
        loop {
            if (self.agenda.has_seeks() || !self.agenda.gates.open_ladders.is_empty())
                && let Some(found) = self.seek(will_fire, context)
            {
                return found;
            }
            let (store, width) = (&mut *context.store, self.agenda.horizons.len());
            if let Some(tuple) = self.agenda.batch.oldest() {
                *registers(store) = *tuple;
                let is_live = |row: &Row| store.arena.is_live(*row);
                let is_ready = (!self.fired.may_die || tuple[..width].iter().all(is_live))
                    && !self.has_fired(store);
                if will_fire || !is_ready {
                    self.agenda.batch.pass();
                }
                self.agenda.batch.earn(if is_ready { 1 } else { -2 });
                if is_ready {
                    return Found::Tuple;
                }
            // The first pattern's new rows can wait until now, since their tuples are the youngest.
            } else if width == 0 || !self.is_behind(0, store) {
                return Found::Nothing;
            } else {
                if width > 1 {
                    self.notice(0, context);
                } else if self.take_row(will_fire, context) {
                    return Found::Tuple;
                }
                // Only after a row, or a costly precondition could use up every step's share.
                if context.store.tried > context.store.pause_at {
                    return Found::NotYet;
                }
            }
        }
    }

    /// Tries the next row of a rule's only pattern, which is a tuple by itself.
    #[inline(always)]
    fn take_row(&mut self, will_fire: bool, context: &mut Context) -> bool {
        let (Horizon { memory, noticed, position, .. }, store) =
            (&mut self.agenda.horizons[0], &mut *context.store);
        let Some(row) = store.first_from(*memory, *noticed, position) else {
            *noticed = store.memories[*memory].end;
            return false;
        };
        (store.rows[FIRST_PATTERN], store.tried, *noticed) = (row, store.tried + 1, row + 1);
        if self.has_fired(store) {
            return false;
        }
        if let Some(test) = context.failing(&context.guards.patterns[0].volatile) {
            self.agenda.park_row(row, test, context);
            return false;
        }
        self.agenda.horizons[0].noticed -= Row::from(!will_fire);
        true
    }

    #[inline(always)]
    fn is_behind(&self, pattern: usize, store: &Store) -> bool {
        let horizon = &self.agenda.horizons[pattern];
        horizon.noticed < store.memories[horizon.memory].end
    }

    /// Moves a pattern's horizon past new rows. They are joined only with the rows that the other
    /// patterns have noticed, so that no tuple is found twice.
    #[inline(never)]
    fn notice(&mut self, own: usize, context: &mut Context) {
        let (agenda, store) = (&mut self.agenda, &mut *context.store);
        let horizon = &mut agenda.horizons[own];
        let (memory, high) = (horizon.memory, store.memories[horizon.memory].end);
        let low = std::mem::replace(&mut horizon.noticed, high);
        if !agenda.is_batched {
            return agenda.seek_with(own, (low, high), store);
        }
        let is_empty = |it: &Horizon| store.first(it.memory).is_none_or(|row| row >= it.noticed);
        if agenda.horizons.iter().any(is_empty) {
            return agenda.batch.earn(store.memories[memory].rows.count(low, high) as i64 / 4);
        }
        agenda.join(own, low, self.plans.steps(own, context.guards, store), store);
    }

    /// Runs the seeks for as long as one of them may have an older tuple than the batch.
    #[inline(never)]
    fn seek(&mut self, will_fire: bool, context: &mut Context) -> Option<Found> {
        if !self.agenda.gates.open_ladders.is_empty() {
            self.agenda.climb(context);
        }
        loop {
            let (fresh, mut is_promoted) = (self.agenda.fresh.pop(), false);
            if fresh.is_none() && self.agenda.rival().is_some() {
                self.agenda.promote();
                is_promoted = true;
            }
            let id = fresh.or(self.agenda.current)?;
            if fresh.is_none() && self.agenda.is_behind_batch(id) {
                return None;
            }
            let seek = &mut self.agenda.seeks.all[id as usize];
            let gate = seek.released_from.take();
            if seek.hidden_by.is_some() {
                return Some(self.reveal(id, gate, context));
            }
            let before = context.store.tried;
            let halt = self.walk(id, context);
            let tried = context.store.tried - before;
            context.store.tried += u64::from(is_promoted);
            if let Some(gate) = gate {
                self.agenda.release(gate, context.store);
            }
            if is_promoted && halt != Halt::Gone && self.agenda.has_lost_row {
                self.thrash += 1 + tried;
                if self.thrash
                    > context.store.switches.threshold(8 + self.work as usize + self.fired.len())
                        as u64
                {
                    self.agenda.caution = (self.agenda.caution + 1).min(16);
                    self.start_over(context.store);
                    return Some(Found::NotYet);
                }
            } else {
                self.work += tried;
            }
            match halt {
                Halt::Gone if fresh.is_none() => self.agenda.current = None,
                Halt::Gone => {}
                _ if fresh.is_some() => self.agenda.seeks.push(&mut self.agenda.queue, id),
                Halt::Found(last)
                    if self.agenda.rival().is_none() && !self.agenda.is_behind_batch(id) =>
                {
                    let is_repeat = self.has_fired(context.store);
                    if will_fire || is_repeat {
                        self.agenda.pass(id, last);
                    }
                    if !is_repeat {
                        self.agenda.batch.earn(1);
                        return Some(Found::Tuple);
                    }
                }
                Halt::Paused if context.store.tried > context.store.pause_at => {
                    return Some(Found::NotYet);
                }
                Halt::Found(_) | Halt::Paused => {}
            }
        }
    }

    #[inline(always)]
    fn has_fired(&mut self, store: &Store) -> bool {
        let tuple = || &store.rows[FIRST_PATTERN..][..self.agenda.horizons.len()];
        self.repeats_below > 0
            && tuple().iter().all(|row| *row < self.repeats_below)
            && self.fired.contains(tuple())
    }

    #[inline(always)]
    fn walk(&mut self, id: SeekId, context: &mut Context) -> Halt {
        let (agenda, store) = (&mut self.agenda, &mut *context.store);
        let planner = Planner { guards: context.guards, hidden: &agenda.hiding.sets };
        if agenda.hiding.is_unplanned {
            agenda.hiding.is_unplanned = false;
            agenda.seeks.close_cursors();
            self.plans.revise(planner, store);
        }
        let seek = &mut agenda.seeks.all[id as usize];
        let plan = *seek.plan.get_or_insert_with(|| self.plans.pinning(seek.pins, planner, store));
        agenda.walk(id, &mut self.plans.all[plan as usize], context)
    }

    #[inline(never)]
    fn passes_preconditions(&mut self, context: &mut Context) -> bool {
        let mut tests = context.guards.preconditions.iter();
        if self.preconditions.is_none()
            && !tests.all(|it| context.store.trace(|store| it.holds(store)))
        {
            self.preconditions = Some(context.wait(Barrier::Preconditions));
        }
        self.preconditions.is_none()
    }

    #[inline(never)]
    fn reveal(&mut self, id: SeekId, gate: Option<u32>, context: &mut Context) -> Found {
        let obstacle = self.agenda.seeks.all[id as usize].hidden_by.expect("it is hidden");
        self.agenda.current = None;
        context.store.tried += 1;
        if self.agenda.reveal(id, obstacle, context) {
            self.expect_repeats(context.store);
            self.reveals += 1;
        }
        if let Some(gate) = gate {
            self.agenda.release(gate, context.store);
        }
        // Each time that a row is revealed, its tuples may be parked once more.
        let rows =
            self.agenda.horizons.iter().map(|it| context.store.memories[it.memory].rows.len());
        if self.reveals > 4 * rows.sum::<usize>() + context.store.switches.threshold(64) {
            self.start_over(context.store);
        }
        Found::NotYet
    }

    /// Notes that the seeks may cover tuples that have fired.
    pub(super) fn expect_repeats(&mut self, store: &Store) {
        self.repeats_below = store.arena.end;
    }

    /// Forgets all but the fired tuples. One seek then does the work of the many that it had.
    #[cold]
    pub(super) fn start_over(&mut self, store: &mut Store) {
        self.agenda.hiding.sets.iter().flatten().for_each(|set| store.reveal_all(*set));
        self.agenda.clear();
        self.expect_repeats(store);
        (self.preconditions, self.thrash, self.work, self.reveals) = (None, 0, 0, 0);
    }

    pub(super) fn forward(&mut self, forwarding: &Forwarding, store: &mut Store) {
        self.repeats_below = forwarding.bound(self.repeats_below);
        self.agenda.forward(forwarding, store);
        self.fired.forward(forwarding);
    }
}
