//! Finds the memories whose filters a row passes, without trying each filter.
//!
//! It is a decision tree. Filters that compare one key with constants are told apart by a hash of
//! that key's value, or by the side of a pivot on which their ranges lie.

use super::{Code, Key, MemoryId, Row, Store};
use crate::hash::Map;
use crate::value::{Pool, Word};
use std::collections::BTreeMap;
use whip_core::ir::CompareOp;

/// One part of a filter.
#[derive(Clone)]
pub(crate) struct Condition {
    pub test: Test,
    pub restriction: Option<(Key, Restriction)>,
}

#[derive(Clone)]
pub(crate) enum Test {
    /// Whether a cell is, or is not, a value that has no other spelling there.
    Is {
        column: usize,
        value: Word,
        verdict: bool,
    },
    Other(Code),
}

impl Test {
    #[inline(always)]
    fn holds(&self, row: Row, store: &mut Store) -> bool {
        match self {
            Self::Is { column, value, verdict } => {
                (store.arena.cell(row, *column) == *value) == *verdict
            }
            Self::Other(code) => code.run_on(row, store) == Word::TRUE,
        }
    }
}

/// What a condition says of a key, if it says nothing else.
#[derive(Clone)]
pub(crate) enum Restriction {
    OneOf(Vec<Word>),
    Bound(CompareOp, Word),
}

type Filter = (MemoryId, Vec<Condition>);

#[derive(Default)]
pub(crate) struct Dispatch {
    /// The filters that are simply tried.
    plain: Vec<(MemoryId, Box<[Test]>)>,
    splits: Vec<(Code, Split)>,
}

enum Split {
    /// By fingerprint.
    Equal(Map<u64, Dispatch>),
    /// The filters for values up to the pivot, and those for values from it on.
    Around(Word, Box<[Dispatch; 2]>),
}

impl Dispatch {
    pub(crate) fn new(filters: Vec<Filter>, store: &Store) -> Self {
        /// Filters that share thousands of conditions would otherwise make as many levels.
        const LEVELS: usize = 40;
        Self::within(LEVELS, filters, store)
    }

    fn within(levels: usize, mut filters: Vec<Filter>, store: &Store) -> Self {
        let (mut splits, pool) = (vec![], &store.pool);
        if store.switches.dispatch && levels > 0 {
            let is_listed = |it: &Restriction| matches!(it, Restriction::OneOf(_));
            for (key, group) in groups(&mut filters, store.switches.threshold(2), is_listed) {
                let children = by_value(&key, group, pool).into_iter();
                let children = children
                    .map(|(value, filters)| (value, Self::within(levels - 1, filters, store)));
                splits.push((key.code, Split::Equal(children.collect())));
            }
            let is_bound = |it: &Restriction| matches!(it, Restriction::Bound(..));
            for (key, group) in groups(&mut filters, store.switches.threshold(8), is_bound) {
                let (pivot, [below, above, across]) = by_side(&key, group, pool);
                // A split must leave each side with fewer filters, or the tree would have no end.
                if across.is_empty() && (below.is_empty() || above.is_empty()) {
                    filters.extend(below.into_iter().chain(above));
                } else {
                    let sides =
                        [below, above].map(|filters| Self::within(levels - 1, filters, store));
                    splits.push((key.code, Split::Around(pivot, sides.into())));
                    filters.extend(across);
                }
            }
        }
        let tests = |conditions: Vec<Condition>| conditions.into_iter().map(|it| it.test).collect();
        Self { plain: filters.into_iter().map(|(id, it)| (id, tests(it))).collect(), splits }
    }

    #[inline(always)]
    pub(super) fn each(
        &self,
        store: &mut Store,
        row: Row,
        visit: impl Fn(&mut Store, MemoryId, Row) + Copy,
    ) {
        'filters: for (memory, tests) in &self.plain {
            for test in tests {
                if !test.holds(row, store) {
                    continue 'filters;
                }
            }
            visit(store, *memory, row);
        }
        if !self.splits.is_empty() {
            self.descend(store, row, visit);
        }
    }

    fn descend(
        &self,
        store: &mut Store,
        row: Row,
        visit: impl Fn(&mut Store, MemoryId, Row) + Copy,
    ) {
        for (key, split) in &self.splits {
            let value = key.run_on(row, store);
            match split {
                Split::Equal(children) => {
                    if let Some(child) = children.get(&store.pool.fingerprint(value)) {
                        child.each(store, row, visit);
                    }
                }
                Split::Around(pivot, sides) => {
                    let side = store.pool.total_order(value, *pivot);
                    for (child, is_on) in sides.iter().zip([side.is_le(), side.is_ge()]) {
                        if is_on {
                            child.each(store, row, visit);
                        }
                    }
                }
            }
        }
    }
}

fn restrictions(conditions: &[Condition]) -> impl Iterator<Item = &(Key, Restriction)> {
    conditions.iter().filter_map(|condition| condition.restriction.as_ref())
}

/// Takes out each filter that restricts a key which more than `few` filters restrict, and groups it
/// under the commonest of those keys.
fn groups(
    filters: &mut Vec<Filter>,
    few: usize,
    is_wanted: impl Fn(&Restriction) -> bool,
) -> Vec<(Key, Vec<Filter>)> {
    if filters.len() <= few {
        return vec![];
    }
    let (mut uses, mut groups) = (Map::<usize, (usize, MemoryId)>::default(), BTreeMap::new());
    for (memory, conditions) in &*filters {
        for (key, _) in restrictions(conditions).filter(|(_, it)| is_wanted(it)) {
            let (count, last) = uses.entry(key.id).or_insert((1, *memory));
            *count += usize::from(std::mem::replace(last, *memory) != *memory);
        }
    }
    for filter in std::mem::take(filters) {
        let keys =
            restrictions(&filter.1).filter(|(key, it)| is_wanted(it) && uses[&key.id].0 > few);
        match keys.map(|(key, _)| key).max_by_key(|key| (uses[&key.id].0, key.id)) {
            Some(key) => groups.entry(key.id).or_insert((key.clone(), vec![])).1.push(filter),
            None => filters.push(filter),
        }
    }
    groups.into_values().collect()
}

fn by_value(key: &Key, filters: Vec<Filter>, pool: &Pool) -> Map<u64, Vec<Filter>> {
    let mut children = Map::<u64, Vec<Filter>>::default();
    for (memory, mut conditions) in filters {
        let listed = conditions.iter_mut().enumerate().find_map(|(at, condition)| {
            let is_it =
                |it: &mut (Key, _)| it.0.id == key.id && matches!(it.1, Restriction::OneOf(_));
            Some((at, condition.restriction.take_if(is_it)?.1))
        });
        let Some((at, Restriction::OneOf(values))) = listed else {
            unreachable!("it is grouped by one")
        };
        let mut values: Vec<_> = values.iter().map(|value| pool.fingerprint(*value)).collect();
        values.sort_unstable();
        values.dedup();
        if values.iter().all(|value| !Word(*value).is_other()) {
            conditions.remove(at);
        }
        // A filter is copied for each value of only one list, or its copies would multiply.
        for condition in conditions.iter_mut().filter(|_| values.len() > 1) {
            condition
                .restriction
                .take_if(|it| matches!(&it.1, Restriction::OneOf(all) if all.len() > 1));
        }
        for value in values {
            children.entry(value).or_default().push((memory, conditions.clone()));
        }
    }
    children
}

/// The median of the bounds, and the filters whose ranges lie below it, above it and across it.
fn by_side(key: &Key, filters: Vec<Filter>, pool: &Pool) -> (Word, [Vec<Filter>; 3]) {
    let bounds = |conditions: &[Condition]| {
        let bound = |(own, restriction): &(Key, Restriction)| match restriction {
            Restriction::Bound(op, value) if own.id == key.id => {
                Some((matches!(op, CompareOp::Less | CompareOp::LessOrEqual), *value))
            }
            _ => None,
        };
        restrictions(conditions).filter_map(bound).collect::<Vec<_>>()
    };
    let mut all: Vec<_> = filters.iter().flat_map(|(_, conditions)| bounds(conditions)).collect();
    let middle = all.len() / 2;
    let (_, (_, pivot), _) = all.select_nth_unstable_by(middle, |a, b| pool.total_order(a.1, b.1));
    let mut sides = [vec![], vec![], vec![]];
    for filter in filters {
        let side = bounds(&filter.1).into_iter().find_map(|(is_upper, value)| {
            let ordering = pool.total_order(value, *pivot);
            if is_upper { ordering.is_le().then_some(0) } else { ordering.is_ge().then_some(1) }
        });
        sides[side.unwrap_or(2)].push(filter);
    }
    (*pivot, sides)
}
