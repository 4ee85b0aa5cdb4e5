//! Moves one seek on to its next ready tuple.

use super::Context;
use super::agenda::Agenda;
use super::gates::Obstacle;
use super::plan::{Level, Plan, Planner};
use super::seeks::{SeekId, Span, pin};
use crate::store::{Code, FIRST_PATTERN};

/// A fruitless row pays for this many seeks of a fork.
const WAGE: usize = 8;
/// With less credit, a level does not even estimate a fork.
pub(super) const LEAST_CREDIT: usize = 8 * WAGE;

/// Where a walk has stopped.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Halt {
    /// On a ready tuple, which is in the store's registers. With it is the last pattern that is not pinned.
    Found(Option<u32>),
    /// After a fork, whose seeks come before the rest of this one, because the plans must change, or
    /// because the step has done its share of work.
    Paused,
    /// The seek is finished, or parked.
    Gone,
}

impl Agenda {
    #[inline(always)]
    pub(super) fn walk(&mut self, id: SeekId, plan: &mut Plan, context: &mut Context) -> Halt {
        let (seek, spans) = self.seeks.parts(id);
        let (verified, store) = (seek.verified as usize, &mut *context.store);
        let mut has_lost_row = false;
        for (register, span) in store.rows[FIRST_PATTERN..].iter_mut().zip(&*spans) {
            *register = span.at;
        }
        for &pattern in &plan.pinned {
            if !store.arena.is_live(spans[pattern].at) {
                return self.finish(id);
            }
        }
        if !std::mem::replace(&mut seek.is_checked, true) && !Code::all_hold(&plan.stable, store) {
            return self.finish(id);
        }
        if let Some(test) = context.failing(&plan.volatile) {
            self.park(id, Obstacle { test, hidden: None }, context);
            return Halt::Gone;
        }
        let mut depth = 0;
        for level in plan.levels.iter().take_while(|level| level.pattern < verified) {
            has_lost_row = !context.store.arena.is_live(spans[level.pattern].at);
            let failed = if has_lost_row { None } else { context.failing(&level.volatile) };
            if has_lost_row || failed.is_some() {
                if let Some(test) = failed {
                    self.set_aside(id, &plan.levels[..=depth], (test, verified), context);
                }
                self.skip(id, &plan.levels[depth..]);
                break;
            }
            depth += 1;
        }
        self.has_lost_row = has_lost_row;
        self.descend(id, plan, depth, context)
    }

    /// Nested loops, from the level at `depth` on.
    #[inline(always)]
    fn descend(
        &mut self,
        id: SeekId,
        plan: &mut Plan,
        mut depth: usize,
        context: &mut Context,
    ) -> Halt {
        // The rows at `first_new` and deeper have led to no tuple yet. From `first_barren` on, the
        // levels have also been walked from their start, and have parked nothing.
        let (mut first_new, mut first_barren, mut has_doubled) = (depth, depth + 1, false);
        while let Some(mut level) = plan.levels.get(depth) {
            let mut span = self.seeks.span(id, level.pattern);
            let (is_entered, mut is_forked) = (span.at == span.low, false);
            if level.credit >= self.least_credit && (is_entered || std::mem::take(&mut has_doubled))
            {
                is_forked = self.fork(id, plan, depth, context);
                first_barren = if is_forked { first_barren.max(depth + 1) } else { first_barren };
                (level, span) =
                    (&plan.levels[depth], self.seeks.span(id, plan.levels[depth].pattern));
            }
            let (store, range) = (&mut *context.store, (span.at, span.high));
            if !is_forked
                && let Some(row) = level.lookup.resume(store, &mut span.cursor, range, |_, _| true)
            {
                span.at = row;
                let Some(test) = context.failing(&level.volatile) else {
                    depth += 1;
                    continue;
                };
                self.hide_or_set_aside(id, &plan.levels[..=depth], test, context);
                first_barren = first_barren.max(depth + 1);
            } else {
                span.rewind();
                let back = match (is_entered && !is_forked, depth >= first_barren) {
                    (true, _) => level.culprit,
                    (false, true) => level.joint_culprit,
                    (false, false) => depth.checked_sub(1),
                };
                let Some(back) = back else { return self.finish(id) };
                for between in back + 1..depth {
                    self.seeks.span(id, plan.levels[between].pattern).rewind();
                }
                (depth, first_barren) = (back, first_barren.min(back + 1));
                if depth >= first_new && self.hiding.is_due(plan.levels[depth].pattern, context) {
                    self.hide(plan.levels[depth].pattern, context);
                }
            }
            let level = &mut plan.levels[depth];
            self.seeks.span(id, level.pattern).at += 1;
            if depth >= first_new {
                has_doubled = level.credit ^ (level.credit + WAGE) > level.credit;
                level.credit += WAGE;
            }
            first_new = first_new.min(depth);
            let is_spent = context.store.tried > context.store.pause_at;
            if is_spent || self.hiding.is_unplanned || (is_forked && !self.fresh.is_empty()) {
                self.seeks.all[id as usize].verified = level.pattern as u32;
                return Halt::Paused;
            }
        }
        self.seeks.all[id as usize].verified = u32::MAX;
        Halt::Found(plan.levels.last().map(|level| level.pattern as u32))
    }

    #[inline(always)]
    fn finish(&mut self, id: SeekId) -> Halt {
        self.seeks.remove(id);
        Halt::Gone
    }

    /// Moves the cursor past the row of the first of these levels, and back to the start on the others.
    #[inline]
    fn skip(&mut self, id: SeekId, levels: &[Level]) {
        let spans = self.seeks.spans(id);
        spans[levels[0].pattern].at += 1;
        levels[1..].iter().for_each(|level| spans[level.pattern].rewind());
    }

    /// Moves the current seek past the tuple that it has found.
    #[inline(always)]
    pub(super) fn pass(&mut self, id: SeekId, last: Option<u32>) {
        if let Some(last) = last {
            self.seeks.all[id as usize].verified = last;
            self.seeks.span(id, last as usize).at += 1;
        } else {
            self.seeks.remove(id);
            self.current = None;
        }
    }

    #[inline(never)]
    fn hide_or_set_aside(
        &mut self,
        id: SeekId,
        levels: &[Level],
        test: u32,
        context: &mut Context,
    ) {
        let pattern = levels[levels.len() - 1].pattern;
        if context.guards.tests[test as usize].patterns.len() == 1 {
            self.hiding.note_failure(pattern, context.store);
        }
        if self.hiding.is_due(pattern, context) {
            if self.hide(pattern, context) {
                return;
            }
            // The attempt has traced other tests.
            context.failing(&[test as usize]);
        }
        self.set_aside(id, levels, (test, 0), context);
    }

    /// Parks the rest of the tuples that have the rows of these levels, which have just failed a test.
    #[inline(never)]
    fn set_aside(
        &mut self,
        id: SeekId,
        levels: &[Level],
        (test, verified): (u32, usize),
        context: &mut Context,
    ) {
        if !context.store.needs.is_empty() {
            let part = self.seeks.narrowed(id, levels.iter().map(|level| level.pattern));
            self.seeks.all[part as usize].verified = verified as u32;
            self.park(part, Obstacle { test, hidden: None }, context);
        }
    }

    /// Gives each candidate for a later pattern a seek of its own in place of the rest of this level,
    /// if they are fewer than the level's own candidates and it has saved up for them.
    #[inline(never)]
    fn fork(&mut self, id: SeekId, plan: &mut Plan, depth: usize, context: &mut Context) -> bool {
        let (store, pins) = (&mut *context.store, self.seeks.all[id as usize].pins);
        let (earlier, rest) = plan.levels.split_at_mut(depth);
        let Level { pattern, lookup, credit, forks, .. } = &mut rest[0];
        let planner = Planner { guards: context.guards, hidden: &self.hiding.sets };
        let forks = forks.get_or_insert_with(|| match store.switches.forks {
            true => planner.forks(pins, *pattern, store),
            false => vec![],
        });
        if forks.is_empty() {
            *credit = 0;
            return false;
        }
        let spans = self.seeks.spans(id);
        let (at, high) = (spans[*pattern].at, spans[*pattern].high);
        let own = lookup.estimate(store, (at, high));
        if own <= store.switches.threshold(3) {
            return false;
        }
        let sized = forks.iter().map(|fork| {
            let range = (spans[fork.pattern].low, spans[fork.pattern].high);
            (fork.candidates.estimate(store, range), fork, range)
        });
        let (count, fork, range) = sized.min_by_key(|it| it.0).expect("there is a fork");
        // An estimate ignores bounds, so the level may be far cheaper than it seems.
        let price = (count + 1) << (self.caution + if lookup.has_bounds() { 4 } else { 0 });
        let (price, least) =
            (store.switches.threshold(price), store.switches.threshold(2 * count + 3));
        if own <= least || *credit < price {
            return false;
        }
        *credit -= price;
        fork.candidates.find(store, range, |store, row| {
            let narrowed = fork.narrowed.as_ref();
            let Some(first) =
                narrowed.map_or(Some(at), |it| it.find(store, (at, high), |_, _| true))
            else {
                return false;
            };
            let child = self.seeks.narrowed(id, earlier.iter().map(|level| level.pattern));
            let (seek, spans) = self.seeks.parts(child);
            (spans[*pattern], spans[fork.pattern]) = (Span::new(first, high), Span::of(row));
            (seek.pins, seek.verified) = (seek.pins | pin(fork.pattern), 0);
            self.fresh.push(child);
            false
        });
        true
    }
}
