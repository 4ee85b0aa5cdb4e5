//! Moves one seek on to its next ready tuple.

use super::Context;
use super::agenda::Agenda;
use super::gates::Obstacle;
use super::plan::{Level, Plan, Planner};
use super::seeks::{SeekId, Span, pin};
use crate::store::FIRST_PATTERN;

/// A fruitless row pays for this many seeks of a fork.
const WAGE: usize = 8;
/// With less credit, a level does not even estimate a fork.
const LEAST_CREDIT: usize = 8 * WAGE;

/// Where a walk has stopped.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Halt {
    /// On a ready tuple, which is in the store's registers.
    Found,
    /// After a fork, whose seeks come before the rest of this one.
    Forked,
    /// The seek is finished, or parked.
    Gone,
}

impl Agenda {
    #[inline(always)]
    pub(super) fn walk(&mut self, id: SeekId, plan: &mut Plan, context: &mut Context) -> Halt {
        let spans = self.seeks.spans(id);
        for &pattern in &plan.pinned {
            let row = spans[pattern].at;
            context.store.rows[FIRST_PATTERN + pattern] = row;
            if !context.store.arena.is_live(row) {
                return self.finish(id);
            }
        }
        let seek = &mut self.seeks.all[id as usize];
        let (verified, was_checked) =
            (seek.verified as usize, std::mem::replace(&mut seek.is_checked, true));
        if !was_checked && !plan.stable.iter().all(|test| test.holds(context.store)) {
            return self.finish(id);
        }
        if let Some(test) = context.failing(&plan.volatile) {
            self.park(id, Obstacle { test, hidden: None }, context);
            return Halt::Gone;
        }
        if plan.levels.is_empty() {
            return Halt::Found;
        }
        let mut depth = 0;
        while let Some(level) = plan.levels.get(depth).filter(|level| level.pattern < verified) {
            let row = self.seeks.span(id, level.pattern).at;
            context.store.rows[FIRST_PATTERN + level.pattern] = row;
            if !context.store.arena.is_live(row) {
                self.has_lost_row = true;
            } else if let Some(test) = context.failing(&level.volatile) {
                self.set_aside(id, &plan.levels[..=depth], (test, verified), context);
            } else {
                depth += 1;
                continue;
            }
            self.skip(id, &plan.levels[depth..]);
            break;
        }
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
        // The rows at this depth and deeper have led to no tuple yet.
        let (mut first_new, mut has_doubled) = (depth, false);
        let least_credit = context.store.switches.threshold(LEAST_CREDIT);
        while let Some(level) = plan.levels.get(depth) {
            let span = *self.seeks.span(id, level.pattern);
            let is_entered = span.at == span.low;
            if level.credit >= least_credit
                && (is_entered || std::mem::take(&mut has_doubled))
                && self.fork(id, plan, depth, context)
            {
                let Some(back) = depth.checked_sub(1) else { return self.finish(id) };
                self.skip(id, &plan.levels[back..=depth]);
                self.seeks.all[id as usize].verified = plan.levels[back].pattern as u32;
                return Halt::Forked;
            }
            let level = &plan.levels[depth];
            let deepest = depth;
            if let Some(row) = level.lookup.find(context.store, (span.at, span.high), |_, _| true) {
                self.seeks.span(id, level.pattern).at = row;
                let Some(test) = context.failing(&level.volatile) else {
                    depth += 1;
                    continue;
                };
                self.hide_or_set_aside(id, &plan.levels[..=depth], test, context);
            } else {
                let back = if is_entered { level.culprit } else { depth.checked_sub(1) };
                let Some(back) = back else { return self.finish(id) };
                depth = back;
                if depth >= first_new && self.is_worth_hiding(plan.levels[depth].pattern, context) {
                    self.hide(plan.levels[depth].pattern, context);
                }
            }
            self.skip(id, &plan.levels[depth..=deepest]);
            if depth >= first_new {
                let credit = &mut plan.levels[depth].credit;
                has_doubled = *credit ^ (*credit + WAGE) > *credit;
                *credit += WAGE;
            }
            first_new = first_new.min(depth);
        }
        self.seeks.all[id as usize].verified = u32::MAX;
        Halt::Found
    }

    #[inline(always)]
    fn finish(&mut self, id: SeekId) -> Halt {
        self.seeks.remove(id);
        Halt::Gone
    }

    /// Moves the cursor past the row of the first of these levels, and back to the start on the others.
    #[inline(always)]
    fn skip(&mut self, id: SeekId, levels: &[Level]) {
        let spans = self.seeks.spans(id);
        spans[levels[0].pattern].at += 1;
        for level in &levels[1..] {
            spans[level.pattern].at = spans[level.pattern].low;
        }
    }

    /// Moves the current seek past the tuple that it has found.
    #[inline(always)]
    pub(super) fn pass(&mut self, plans: &[Plan]) {
        let id = self.current.expect("a tuple was found");
        let seek = &mut self.seeks.all[id as usize];
        match plans[seek.plan.expect("it has walked") as usize].levels.last() {
            Some(last) => {
                seek.verified = last.pattern as u32;
                self.seeks.span(id, last.pattern).at += 1;
            }
            None => {
                self.seeks.remove(id);
                self.current = None;
            }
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
        if self.is_worth_hiding(pattern, context) {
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
        let own = lookup.estimate(store, (spans[*pattern].at, spans[*pattern].high));
        if own <= store.switches.threshold(3) {
            return false;
        }
        let sized = forks.iter().map(|(later, lookup)| {
            let range = (spans[*later].low, spans[*later].high);
            (lookup.estimate(store, range), *later, lookup, range)
        });
        let (count, later, candidates, range) =
            sized.min_by_key(|it| it.0).expect("there is a fork");
        // An estimate ignores bounds, so the level may be far cheaper than it seems.
        let price = (count + 1) << (self.caution + if lookup.has_bounds() { 4 } else { 0 });
        let (price, least) =
            (store.switches.threshold(price), store.switches.threshold(2 * count + 3));
        if own <= least || *credit < price {
            return false;
        }
        *credit -= price;
        candidates.find(store, range, |_, row| {
            let child = self.seeks.narrowed(id, earlier.iter().map(|level| level.pattern));
            let (spans, own) = (self.seeks.spans(child), *pattern);
            (spans[own].low, spans[later]) = (spans[own].at, Span::of(row));
            let seek = &mut self.seeks.all[child as usize];
            (seek.pins, seek.verified) = (seek.pins | pin(later), 0);
            self.fresh.push(child);
            false
        });
        true
    }
}
