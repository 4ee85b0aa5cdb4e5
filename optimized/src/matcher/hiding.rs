//! Keeps a row that can be in no ready tuple out of a pattern's lookups.
//!
//! Each new row of one pattern gets a seek over the rows of the others. A row that fails a test by
//! itself, or has no partner in a later pattern, would be tried again by each of those. So once a
//! pattern has had more fruitless visits than rows, such a row is *hidden*, and one parked seek
//! stands for all of its tuples.

use super::Context;
use super::agenda::Agenda;
use super::gates::Obstacle;
use super::plan::Planner;
use super::seeks::{Seek, SeekId, Span};
use crate::store::{FIRST_PATTERN, Hidden, HiddenId, Lookup, Row};

/// An attempt that hides nothing has to be paid for with this many more fruitless visits.
const PENALTY: u64 = 32;

pub(super) struct Hiding {
    /// For each pattern, the rows that it skips.
    pub sets: Box<[Option<HiddenId>]>,
    patterns: Box<[Pattern]>,
    /// Whether a pattern has got its set since the plans were made.
    pub is_unplanned: bool,
}

#[derive(Default)]
struct Pattern {
    waste: u64,
    /// The later patterns that an index joins to this one alone, in order.
    partners: Option<Vec<(usize, Lookup)>>,
}

impl Hiding {
    pub(super) fn new(patterns: usize) -> Self {
        let (sets, patterns) =
            (vec![None; patterns].into(), (0..patterns).map(|_| Pattern::default()));
        Self { sets, patterns: patterns.collect(), is_unplanned: false }
    }

    fn partners(&mut self, own: usize, context: &mut Context) -> &[(usize, Lookup)] {
        let planner = Planner { guards: context.guards, hidden: &self.sets };
        self.patterns[own].partners.get_or_insert_with(|| {
            let joins = planner.guards.patterns[own].joins.iter();
            let pairs = joins.map(|(test, _)| &planner.guards.tests[*test].patterns[..]);
            // If a row could be hidden for the sake of an earlier pattern, two could wait for each other.
            let later =
                pairs.filter_map(|pair| (pair.len() == 2 && pair[0] == own).then(|| pair[1]));
            let lookups = later.collect::<std::collections::BTreeSet<_>>().into_iter();
            let lookups = lookups
                .map(|it| (it, planner.lookup(it, |other| *other == own, true, context.store)));
            lookups.filter(|(_, lookup)| lookup.is_keyed()).collect()
        })
    }

    /// Traces a test of the row that is in a pattern's register.
    fn fails(&mut self, own: usize, test: usize, context: &mut Context) -> bool {
        let Some(later) = test.checked_sub(context.guards.tests.len()) else {
            return context.failing(&[test]).is_some();
        };
        let partners = self.partners(own, context);
        let (_, lookup) = partners.iter().find(|it| it.0 == later).expect("it is a partner");
        let kept = context.store.rows[FIRST_PATTERN + later];
        let is_alone = lookup.find(context.store, (0, Row::MAX), |_, _| true).is_none();
        if is_alone {
            context.store.trace(|store| lookup.need_arrival(store));
        }
        context.store.rows[FIRST_PATTERN + later] = kept;
        is_alone
    }
}

impl Agenda {
    /// Counts a fruitless visit to a row of this pattern.
    #[inline(always)]
    pub(super) fn is_worth_hiding(&mut self, pattern: usize, context: &Context) -> bool {
        let (store, waste) = (&*context.store, &mut self.hiding.patterns[pattern].waste);
        let relation = &store.relations[context.guards.patterns[pattern].relation];
        *waste += 1;
        *waste > store.switches.threshold(relation.live + relation.removals as usize + 32) as u64
            && store.switches.hiding
            && self.horizons.len() > 1
    }

    /// Hides the row that is in the pattern's register, if it fails a test by itself.
    #[inline(never)]
    pub(super) fn hide(&mut self, pattern: usize, context: &mut Context) -> bool {
        let (guards, hiding) = (context.guards, &mut self.hiding);
        let own = guards.patterns[pattern].volatile.iter().copied();
        let own = own.filter(|test| guards.tests[*test].patterns.len() == 1);
        let partners =
            hiding.partners(pattern, context).iter().map(|(it, _)| guards.tests.len() + it);
        let tests: smallvec::SmallVec<[_; 8]> = own.chain(partners).collect();
        let Some(test) = tests.into_iter().find(|test| hiding.fails(pattern, *test, context))
        else {
            let waste = &mut hiding.patterns[pattern].waste;
            *waste = waste.saturating_sub(PENALTY);
            return false;
        };
        let (store, row) = (&mut *context.store, FIRST_PATTERN + pattern);
        let set = *hiding.sets[pattern].get_or_insert_with(|| {
            store.hidden.push(Hidden::default());
            hiding.is_unplanned = true;
            hiding.patterns.iter_mut().for_each(|each| each.partners = None);
            store.hidden.len() - 1
        });
        if store.hidden[set].rows.insert(store.rows[row]) {
            let obstacle = Obstacle { test: test as u32, hidden: Some(pattern as u32) };
            let id = self.seeks.add(Seek { hidden_by: Some(obstacle), ..Seek::default() });
            self.park_hidden(id, obstacle, context);
        }
        true
    }

    fn park_hidden(&mut self, id: SeekId, obstacle: Obstacle, context: &mut Context) {
        let (spans, pattern) =
            (self.seeks.spans(id), obstacle.hidden.expect("it is hidden") as usize);
        spans.fill(Span::new(0, Row::MAX));
        spans[pattern] = Span::of(context.store.rows[FIRST_PATTERN + pattern]);
        self.park(id, obstacle, context);
    }

    /// Tests a hidden row whose seek has its turn. Gives true if it is hidden no longer, and so has a
    /// new seek, which may share tuples with others.
    #[inline(never)]
    pub(super) fn reveal(&mut self, id: SeekId, obstacle: Obstacle, context: &mut Context) -> bool {
        let pattern = obstacle.hidden.expect("it is hidden") as usize;
        let row = self.seeks.span(id, pattern).low;
        context.store.rows[FIRST_PATTERN + pattern] = row;
        let is_live = context.store.arena.is_live(row);
        if is_live && self.hiding.fails(pattern, obstacle.test as usize, context) {
            self.park_hidden(id, obstacle, context);
            return false;
        }
        self.seeks.remove(id);
        if is_live {
            context.store.reveal(self.hiding.sets[pattern].expect("the row is in it"), row);
            self.seek_with(pattern, (row, row + 1), context.store);
        }
        is_live
    }
}
