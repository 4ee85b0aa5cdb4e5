//! `query` and `aggregate`: answers them from a count, from a tree, or by visiting the rows.

use super::index::Probe;
use super::signals::Change;
use super::summaries::{Measure, Summary};
use super::{ALL, Code, Key, Lookup, Row, Store};
use crate::hash::Map;
use crate::value::Word;
use crate::value::arithmetic::Trap;
use std::cmp::Ordering;
use std::sync::atomic::Ordering::Relaxed;
use whip_core::ir::{ArithmeticOp, Fold};
use whip_core::profile::{Method, Read};
use whip_core::value::Value;

/// To visit up to this many rows is as quick as to keep a tree of them.
const FEW_ROWS: usize = 64;

pub(crate) struct Query {
    lookup: Lookup,
    /// Whether the rows are just those of one group, so that its count is the answer.
    is_tallied: bool,
    /// Which trees of the index serve it, if its rows are a range of one group.
    trees: Option<usize>,
}

impl Query {
    /// `folded` has the value that an aggregate folds and how its best stands to the others, or
    /// `None` for a value that no tree can fold.
    fn with_trees(
        store: &mut Store,
        lookup: Lookup,
        folded: Option<(Option<Key>, Ordering)>,
    ) -> Self {
        let access = lookup.sole().filter(|_| store.switches.tallies);
        let is_tallied = access.is_some() && lookup.tests.is_empty();
        let trees = access.zip(folded).and_then(|(access, (value, best))| {
            let key = access.bounds.first().map(|(key, ..)| key);
            let is_range = lookup.tests.len() == lookup.bounds_tested
                && access.bounds.iter().all(|(own, ..)| Some(own.id) == key.map(|key| key.id));
            let (index, key) = (access.index.filter(|_| is_range)?, key.cloned());
            Some(store.measure(index, Measure { key, value, best }))
        });
        Self { lookup, is_tallied, trees }
    }

    pub(crate) fn new(store: &mut Store, lookup: Lookup) -> Self {
        Self::with_trees(store, lookup, Some((None, Ordering::Equal)))
    }

    pub(crate) fn reads(&self, store: &Store) -> impl Iterator<Item = Read> {
        self.lookup.reads(store).map(|read| {
            let method =
                if self.is_tallied && self.trees.is_some() { Method::Tally } else { read.method };
            Read { query: true, method, ..read }
        })
    }

    /// The values of the rows, oldest first.
    pub(crate) fn values(&self, store: &mut Store) -> Vec<Value> {
        let (relation, mut values) = (store.memories[self.lookup.memory].relation, vec![]);
        self.lookup.find(store, ALL, |store, row| {
            values.push(store.fact(relation, row).value);
            false
        });
        values
    }

    /// How many live rows its one group has, and their summary if the group is large enough for a tree.
    #[inline(always)]
    fn group(&self, store: &mut Store, wants_summary: bool) -> (usize, Option<Summary>) {
        let access = &self.lookup.accesses[0];
        let index = access.index.expect("a query has an index");
        store.keep_counts(index);
        let Some(group) = access.group(store) else { return (0, None) };
        let count = store.indexes[index].groups.all[group as usize].count as usize;
        let trees =
            self.trees.filter(|_| wants_summary && count > store.switches.threshold(FEW_ROWS));
        (
            count,
            trees.and_then(|at| {
                access.bounds(store).map(|it| store.summary((index, at), group, it))
            }),
        )
    }

    /// The count, or else any number from `enough` up to it. With it comes the last row that was visited.
    #[inline(always)]
    fn count_up_to(&self, store: &mut Store, enough: usize) -> (usize, Option<Row>) {
        if self.is_tallied {
            return (self.group(store, false).0, None);
        }
        if self.trees.is_some()
            && enough > store.switches.threshold(FEW_ROWS / 4).max(1)
            && let (_, Some(summary)) = self.group(store, true)
        {
            return (summary.count as usize, None);
        }
        store.go_on_or_unwind();
        let mut count = 0;
        let last = self.lookup.find(store, ALL, |_, _| {
            count += 1;
            count >= enough
        });
        (count, last)
    }

    pub(crate) fn count(&self, store: &mut Store) -> usize {
        self.lookup.need(store, Change::Arrival);
        self.lookup.need(store, Change::Departure);
        self.count_up_to(store, usize::MAX).0
    }

    /// Only an arrival can make a false answer true, and only a departure a true one false. Nothing
    /// waits for the `welcome` answer to change.
    pub(crate) fn has_at_least(
        &self,
        store: &mut Store,
        wanted: usize,
        welcome: Option<bool>,
    ) -> bool {
        let (count, last) = self.count_up_to(store, wanted);
        match (count >= wanted, last) {
            (answer, _) if Some(answer) == welcome => {}
            (false, _) => self.lookup.need(store, Change::Arrival),
            (true, Some(witness)) if wanted == 1 => {
                store.need_loss(store.memories[self.lookup.memory].relation, witness);
            }
            (true, _) if wanted == 1 => self.lookup.need(store, Change::Emptied),
            (true, _) => self.lookup.need(store, Change::Departure),
        }
        count >= wanted
    }
}

impl Store {
    #[inline(always)]
    fn go_on_or_unwind(&self) {
        if self.abandon.as_ref().is_some_and(|(at, flag)| self.tried > *at && flag.load(Relaxed)) {
            std::panic::resume_unwind(Box::new(whip_core::kernel::Abandoned));
        }
    }
}

pub(crate) struct Aggregate {
    pub query: Query,
    value: Code,
    /// The result for no rows, and how the best value stands to the others. For a sum that is `Equal`.
    zero: Word,
    best: Ordering,
    /// What the filter and the value read from outside the row, and a position in
    /// [`Store::partials`]. It is `None` if they also hold a query, since then no fold stays good.
    remembered: Option<(Vec<Code>, usize)>,
}

/// By the values that a fold reads from outside: the fold of the rows before one, and how many rows
/// the relation had lost by then. A sum of floats has no tree, since it must be made oldest first.
pub(super) type Partials = Map<Probe, (Word, Row, u64)>;

impl Aggregate {
    /// `key` is the value again, if it reads only the row.
    pub(crate) fn new(
        store: &mut Store,
        (fold, lookup): (&Fold, Lookup),
        (value, key): (Code, Option<Key>),
        inputs: Option<Vec<Code>>,
    ) -> Self {
        let (zero, best) = match fold {
            Fold::Sum(zero) => (store.pool.add(zero), Ordering::Equal),
            Fold::Min => (Word::NULL, Ordering::Less),
            Fold::Max => (Word::NULL, Ordering::Greater),
        };
        let key = key.filter(|_| best.is_ne() || zero == Word::int(0).expect("it is small"));
        let query = Query::with_trees(store, lookup, key.map(|key| (Some(key), best)));
        store.partials.push(Partials::default());
        let remembered = inputs.map(|inputs| (inputs, store.partials.len() - 1));
        Self { query, value, zero, best, remembered }
    }

    pub(crate) fn evaluate(&self, store: &mut Store) -> Word {
        let lookup = &self.query.lookup;
        lookup.need(store, Change::Arrival);
        lookup.need(store, Change::Departure);
        if self.query.trees.is_some()
            && let (_, Some(summary)) = self.query.group(store, true)
            && !summary.is_irregular
            && i64::try_from(summary.magnitude).is_ok()
        {
            return if self.best.is_eq() { store.pool.int(summary.total) } else { summary.best.0 };
        }
        let memory = &store.memories[lookup.memory];
        let (end, removals) = (memory.end.max(1), store.relations[memory.relation].removals);
        let remembered = self.remembered.as_ref().map(|(inputs, at)| {
            (inputs.iter().map(|input| input.run(store)).collect::<Probe>(), *at)
        });
        let partial = remembered.as_ref().and_then(|(inputs, at)| store.partials[*at].get(inputs));
        let partial = partial.filter(|(.., then)| *then == removals);
        let (mut result, from) =
            partial.map_or((self.zero, 1), |(result, from, _)| (*result, *from));
        store.go_on_or_unwind();
        let mut visited = 0;
        lookup.find(store, (from, Row::MAX), |store, _| {
            (result, visited) = (self.take(store, result), visited + 1);
            result == Word::FAULT
        });
        if let Some((inputs, at)) = remembered
            && result != Word::FAULT
            && (from > 1 || visited > store.switches.threshold(FEW_ROWS / 4))
            && store.partials[at].insert(inputs, (result, end, removals)).is_none()
        {
            store.garbage += 8;
        }
        result
    }

    /// Folds the value of the row in hand into the result.
    fn take(&self, store: &mut Store, result: Word) -> Word {
        match self.value.run(store) {
            Word::NULL => result,
            Word::FAULT => Word::FAULT,
            value if self.best.is_eq() => {
                let sum = store.pool.calculate(ArithmeticOp::Add, result, value);
                store.or_fail(sum)
            }
            value => {
                match store.pool.order(value, if result == Word::NULL { value } else { result }) {
                    None => store.fail(Trap::WrongOperand),
                    Some(ordering) if ordering == self.best || result == Word::NULL => value,
                    Some(_) => result,
                }
            }
        }
    }
}
