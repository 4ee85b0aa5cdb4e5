//! Keeps a row that can be in no ready tuple out of a pattern's lookups.
//!
//! Each new row of one pattern gets a seek over the rows of the others, so a useless row would be
//! tried again and again. Once a pattern has had more fruitless visits than rows, it *hides* them:
//!
//! - For a row that fails a volatile test by itself, one parked seek stands for all of its tuples.
//! - A *loner* has no visible partner in a pattern that it is joined to. It is revealed when a partner
//!   arrives or is revealed, before the seek for that partner walks.
//!
//! If a pattern has only a few rows, and all are loners, the whole rule can sleep until one has a partner.

use super::Context;
use super::agenda::Agenda;
use super::gates::Obstacle;
use super::plan::Planner;
use super::seeks::{Seek, SeekId, Span};
use super::waiting::{Barrier, Closing};
use crate::store::{ALL, FIRST_PATTERN, Hidden, HiddenId, Lookup, Row, Store};
use std::collections::BTreeSet;
use whip_core::state::FactId;

/// An attempt that hides nothing has to be paid for with this many more fruitless visits.
const PENALTY: u64 = 64;
/// A rule looks for so few loners once it has been woken as often in vain.
const FEW: usize = 16;

pub(super) struct Hiding {
    /// For each pattern, the rows that it skips.
    pub sets: Box<[Option<HiddenId>]>,
    patterns: Box<[Pattern]>,
    /// Whether a pattern has got its set since the plans were made.
    pub is_unplanned: bool,
    /// How often the rule has gone to sleep since it last fired or looked for loners.
    pub idleness: usize,
    /// The rule's waiters for partners are out of date if they are from before this.
    pub slept: Option<Closing>,
}

#[derive(Default)]
struct Pattern {
    waste: u64,
    /// The youngest fact that has failed a test by itself.
    last_failure: FactId,
    /// The patterns that an index joins to this one alone.
    partners: Option<Vec<(usize, Lookup)>>,
}

impl Hiding {
    pub(super) fn new(patterns: usize) -> Self {
        let (sets, patterns) =
            (vec![None; patterns].into(), (0..patterns).map(|_| Pattern::default()));
        Self { sets, patterns: patterns.collect(), is_unplanned: false, idleness: 0, slept: None }
    }

    /// Counts a fruitless visit to a row of this pattern, and tells whether to try to hide it.
    #[inline(always)]
    pub(super) fn is_due(&mut self, pattern: usize, context: &Context) -> bool {
        let (store, waste) = (&*context.store, &mut self.patterns[pattern].waste);
        let relation = &store.relations[context.guards.patterns[pattern].relation];
        *waste += 1;
        *waste > store.switches.threshold(relation.live + relation.removals as usize + 32) as u64
            && store.switches.hiding
            && self.sets.len() > 1
    }

    /// Notes that the pattern's row has failed a test by itself. To go back over such rows wastes the most.
    pub(super) fn note_failure(&mut self, pattern: usize, store: &Store) {
        let (own, fact) =
            (&mut self.patterns[pattern], store.arena.id(store.rows[FIRST_PATTERN + pattern]));
        own.waste += if fact <= own.last_failure { PENALTY } else { 0 };
        own.last_failure = own.last_failure.max(fact);
    }

    /// Gives a pattern of which all rows are loners, and then waits for their partners.
    #[inline(always)]
    pub(super) fn lonely_pattern(&mut self, context: &mut Context) -> Option<usize> {
        self.idleness += 1;
        let switches = context.store.switches;
        (self.idleness > switches.threshold(FEW) && switches.hiding)
            .then(|| self.await_partners(context))?
    }

    #[inline(never)]
    fn await_partners(&mut self, context: &mut Context) -> Option<usize> {
        let patterns = &context.guards.patterns;
        (self.idleness, self.slept) = (0, Some(context.waiting.next_closing()));
        let memory = |pattern: &usize| &context.store.memories[patterns[*pattern].memory];
        let small = (0..patterns.len()).filter(|it| memory(it).rows.len() <= FEW);
        // The one that has been still for the longest is the least likely to wake the rule.
        let own = small.min_by_key(|it| memory(it).end)?;
        for row in Vec::from_iter(context.store.live_rows(patterns[own].memory)) {
            context.store.rows[FIRST_PATTERN + own] = row;
            self.is_loner(own, context).then(|| context.wait(Barrier::Partner))?;
        }
        Some(own)
    }

    /// Traces whether the row that is in a pattern's register lacks a partner.
    fn is_loner(&mut self, own: usize, context: &mut Context) -> bool {
        let (guards, store) = (context.guards, &mut *context.store);
        let partners = self.patterns[own].partners.get_or_insert_with(|| {
            let planner = Planner { guards, hidden: &self.sets };
            let read =
                guards.patterns[own].joins.iter().map(|(test, _)| &guards.tests[*test].patterns);
            let others =
                BTreeSet::from_iter(read.filter(|it| it.len() == 2).map(|it| it[0] + it[1] - own));
            let lookups = others
                .into_iter()
                .map(|it| (it, planner.lookup(it, |other| *other == own, true, store)));
            lookups.filter(|(_, lookup)| lookup.is_keyed()).collect()
        });
        let lacking = partners.iter().find(|(other, lookup)| {
            let kept = store.rows[FIRST_PATTERN + other];
            let partner = lookup.find(store, ALL, |_, _| true);
            store.rows[FIRST_PATTERN + other] = kept;
            partner.is_none()
        });
        lacking.map(|(_, lookup)| store.trace(|store| lookup.need_arrival(store))).is_some()
    }
}

impl Agenda {
    /// Hides the row that is in the pattern's register, if it is useless by itself.
    #[inline(never)]
    pub(super) fn hide(&mut self, pattern: usize, context: &mut Context) -> bool {
        let (guards, hiding) = (context.guards, &mut self.hiding);
        let own = guards.patterns[pattern].volatile.iter();
        let mut own = own.filter(|test| guards.tests[**test].patterns.len() == 1);
        let failed = own.find_map(|test| context.failing(&[*test]));
        if failed.is_none() && !hiding.is_loner(pattern, context) {
            let waste = &mut hiding.patterns[pattern].waste;
            *waste = waste.saturating_sub(PENALTY);
            return false;
        }
        let store = &mut *context.store;
        let set = *hiding.sets[pattern].get_or_insert_with(|| {
            store.hidden.push(Hidden::default());
            hiding.is_unplanned = true;
            hiding.patterns.iter_mut().for_each(|each| each.partners = None);
            store.hidden.len() - 1
        });
        let row = store.rows[FIRST_PATTERN + pattern];
        match (store.hidden[set].rows.insert(row), failed) {
            (false, _) => {}
            (true, None) => {
                _ = context.wait(Barrier::Loner(pattern as u32, context.store.arena.id(row)))
            }
            (true, Some(test)) => {
                let obstacle = Obstacle { test, hidden: Some(pattern as u32) };
                let id = self.seeks.add(Seek { hidden_by: Some(obstacle), ..Seek::default() });
                self.park_hidden(id, obstacle, context);
            }
        }
        true
    }

    pub(super) fn hidden_row(
        &self,
        pattern: usize,
        fact: FactId,
        store: &Store,
    ) -> Option<(HiddenId, Row)> {
        let (set, row) =
            (self.hiding.sets[pattern]?, store.find(self.horizons[pattern].memory, fact)?);
        store.hidden[set].rows.contains(&row).then_some((set, row))
    }

    pub(super) fn reveal_loner(&self, pattern: usize, fact: FactId, store: &mut Store) {
        self.hidden_row(pattern, fact, store)
            .into_iter()
            .for_each(|(set, row)| store.reveal(set, row));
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
        if is_live && context.failing(&[obstacle.test as usize]).is_some() {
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
