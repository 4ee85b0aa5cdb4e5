//! The one way to find rows: oldest first, by the indexes that a join's conditions allow.

use super::index::{GroupId, Probe};
use super::ordered::{Bounds, Wanted};
use super::signals::Change;
use super::{Code, HiddenId, IndexId, Key, MemoryId, Row, Store, Variable};
use crate::value::Word;
use smallvec::SmallVec;
use std::cmp::Ordering;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use whip_core::ir::CompareOp;
use whip_core::profile::{Method, Read};

/// A group with more rows than this gets an ordered index, if a range is looked up in it.
const FEW_ROWS: usize = 24;

/// A condition that an index can serve: one side reads only the candidate row, and the other is
/// known before that row is chosen.
#[derive(Clone)]
pub(crate) struct Link {
    pub key: Key,
    pub op: LinkOp,
    pub probe: Code,
}

/// How a link's key stands to its probe.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum LinkOp {
    /// Never `NotEqual`.
    Compare(CompareOp),
    In,
    Contains,
}

/// A condition on a candidate row, which other rows have a part in.
#[derive(Clone)]
pub(crate) struct Join {
    pub test: Code,
    /// The test holds only if all the links of one of these do.
    pub alternatives: Vec<Vec<Link>>,
    /// Whether the test is nothing but its one link.
    pub is_link: bool,
}

pub(crate) struct Lookup {
    pub(super) memory: MemoryId,
    variable: Variable,
    hidden: Option<HiddenId>,
    /// The candidates are the union of what these find.
    pub(super) accesses: Vec<Access>,
    /// What a candidate must pass. An equality that the index has decided is left out.
    pub(super) tests: Vec<Code>,
    /// How many of the tests are bounds of the one access.
    pub(super) bounds_tested: usize,
}

pub(super) struct Access {
    /// With no index, it walks the memory.
    pub index: Option<IndexId>,
    probes: Vec<Code>,
    /// If set, the last probe is each member of this collection in turn.
    members_of: Option<Code>,
    /// At most two, and their position in the index's ranges.
    pub bounds: Vec<(Key, CompareOp, Code)>,
    range: usize,
    keys: Vec<Key>,
    /// The group and position at which it last stood. Both are checked before they are trusted.
    hint: AtomicU64,
}

/// An access whose probes have been evaluated.
pub(super) struct Cursor {
    pub group: GroupId,
    position: usize,
    pub bounds: Bounds,
}

impl Access {
    fn new(
        store: &mut Store,
        rows: (MemoryId, Option<HiddenId>),
        links: &[&Link],
        needs_index: bool,
    ) -> Self {
        let with = |op| links.iter().copied().filter(move |link| link.op == op);
        let mut equal: Vec<_> = with(LinkOp::Compare(CompareOp::Equal)).collect();
        equal.sort_by_key(|link| link.key.id);
        let (listed, listing) = (with(LinkOp::In).next(), with(LinkOp::Contains).next());
        let listed = listed.filter(|_| listing.is_none());
        let mut bounds: Vec<_> = (links.iter())
            .filter_map(|link| match link.op {
                LinkOp::Compare(op) if op != CompareOp::Equal => Some((link, op)),
                _ => None,
            })
            .map(|(link, op)| (link.key.clone(), op, link.probe.clone()))
            .collect();
        // Two bounds on one key usually leave fewer rows than two on different keys.
        let ids: Vec<_> = bounds.iter().map(|(key, ..)| key.id).collect();
        bounds
            .sort_by_key(|(key, ..)| (ids.iter().filter(|id| **id == key.id).count() < 2, key.id));
        bounds.truncate(2);

        let keys: Vec<_> = equal.iter().chain(&listed).map(|link| &link.key).collect();
        let index = (needs_index || rows.1.is_some() || !links.is_empty())
            .then(|| store.index(rows, &keys, listing.map(|link| &link.key)));
        let range = index.filter(|_| !bounds.is_empty()).map_or(0, |index| {
            let own: Vec<_> = bounds.iter().map(|(key, op, _)| (key.id, *op)).collect();
            let ranges = &mut store.indexes[index].ranges;
            ranges.iter().position(|each| *each == own).unwrap_or_else(|| {
                ranges.push(own);
                ranges.len() - 1
            })
        });
        Self {
            index,
            probes: equal.iter().chain(&listing).map(|link| link.probe.clone()).collect(),
            members_of: listed.map(|link| link.probe.clone()),
            keys: keys.into_iter().chain(listing.map(|link| &link.key)).cloned().collect(),
            bounds,
            range,
            hint: AtomicU64::new(0),
        }
    }

    /// Calls `visit` with the values of each group that it reads, and with its bounds. A probe that
    /// faults, or a bound that has no order, matches no row.
    #[inline(always)]
    pub(super) fn each_probe(
        &self,
        store: &mut Store,
        mut visit: impl FnMut(&mut Store, &[Word], Bounds),
    ) {
        let mut probe = Probe::new();
        for code in &self.probes {
            match code.run(store) {
                Word::FAULT => return,
                value => probe.push(value),
            }
        }
        let mut bounds = [(CompareOp::Equal, Word::NULL); 2];
        for (at, (_, op, code)) in self.bounds.iter().enumerate() {
            let value = code.run(store);
            if store.pool.order(value, value).is_none() {
                return;
            }
            bounds[at..].fill((*op, value));
        }
        let Some(collection) = &self.members_of else { return visit(store, &probe, bounds) };
        let collection = collection.run(store);
        for member in store.distinct_members(collection) {
            probe.push(member);
            visit(store, &probe, bounds);
            probe.pop();
        }
    }

    #[inline(always)]
    pub(super) fn open(&self, store: &mut Store, probe: &[Word], bounds: Bounds) -> Option<Cursor> {
        let hint = self.hint.load(Relaxed);
        let (last, position) = ((hint >> 32) as GroupId, hint as u32 as usize);
        let Some(index) = self.index else { return Some(Cursor { group: 0, position, bounds }) };
        store.catch_up(index);
        let group = store.indexes[index].group(probe, last, &store.pool)?;
        Some(Cursor { group, position: if group == last { position } else { 0 }, bounds })
    }

    #[inline(always)]
    fn close(&self, cursor: &Cursor) {
        self.hint.store(u64::from(cursor.group) << 32 | cursor.position as u64, Relaxed);
    }

    /// Notes that a verdict depends on such a change to the rows that it finds.
    pub(super) fn need(&self, store: &mut Store, probe: &[Word], bounds: Bounds, change: Change) {
        let range = self.bounds.first().filter(|_| change != Change::Emptied).map(|(key, ..)| {
            let (mut low, mut high) = (f64::NEG_INFINITY, f64::INFINITY);
            for (_, (op, value)) in self.bounds.iter().zip(bounds).filter(|it| it.0.0.id == key.id)
            {
                // Neither `min` nor `max` takes a NaN.
                match crate::value::compare::accepts(op, Ordering::Less) {
                    true => high = high.min(store.pool.magnitude(value)),
                    false => low = low.max(store.pool.magnitude(value)),
                }
            }
            (key, low, high)
        });
        store.need((self.index.expect("what is waited for has an index"), probe), change, range);
    }
}

impl Lookup {
    /// Finds rows for a variable. A lookup for which a guard may wait needs an index, even with no key.
    pub(crate) fn new(
        store: &mut Store,
        (variable, memory, hidden): (Variable, MemoryId, Option<HiddenId>),
        joins: &[&Join],
        needs_index: bool,
    ) -> Self {
        let switches = store.switches;
        let is_usable = |link: &&Link| match link.op {
            LinkOp::Compare(CompareOp::Equal) => switches.hash_joins,
            LinkOp::Compare(_) => switches.range_joins,
            LinkOp::In | LinkOp::Contains => switches.unions,
        };
        let is_equality = |link: &&Link| link.op == LinkOp::Compare(CompareOp::Equal);
        let (mut common, mut tests, mut unions) = (vec![], vec![], vec![]);
        for join in joins {
            let usable =
                join.alternatives.iter().map(|links| links.iter().filter(is_usable).collect());
            let mut usable: Vec<Vec<_>> = usable.collect();
            if !(join.is_link && usable[0].iter().any(is_equality)) {
                tests.push(join.test.clone());
            }
            match usable.len() {
                0 => {}
                1 => common.append(&mut usable[0]),
                _ if switches.unions && usable.iter().all(|links| !links.is_empty()) => {
                    unions.push(usable)
                }
                _ => {}
            }
        }
        // A union of ranges is worth its cost only if nothing else narrows the choice.
        let equalities =
            |union: &Vec<Vec<&Link>>| union.iter().all(|links| links.iter().any(is_equality));
        let union = unions.into_iter().max_by_key(equalities);
        let branches =
            union.filter(|it| equalities(it) || common.is_empty()).unwrap_or(vec![vec![]]);
        let accesses: Vec<_> = (branches.iter())
            .map(|own| {
                Access::new(store, (memory, hidden), &[&common[..], own].concat(), needs_index)
            })
            .collect();
        let is_bound = |join: &&&Join| {
            let is_own = |link: &Link| matches!(link.op, LinkOp::Compare(_)) && !is_equality(&link);
            join.is_link && join.alternatives[0].iter().filter(is_usable).any(is_own)
        };
        let bounds_tested = joins.iter().filter(is_bound).count().min(accesses[0].bounds.len());
        Self { memory, variable, hidden, accesses, tests, bounds_tested }
    }

    /// Whether an index narrows the choice.
    pub(crate) fn is_keyed(&self) -> bool {
        self.accesses.iter().any(|it| !it.keys.is_empty() || !it.bounds.is_empty())
    }

    pub(crate) fn has_bounds(&self) -> bool {
        self.accesses.iter().any(|it| !it.bounds.is_empty())
    }

    /// Its one access, if that reads one group.
    #[inline(always)]
    pub(super) fn sole(&self) -> Option<&Access> {
        let [access] = &self.accesses[..] else { return None };
        access.members_of.is_none().then_some(access)
    }

    /// Calls `is_last` with each row in `from..to` that passes the tests, oldest first, until it gives
    /// true. Each row is in the lookup's variable by then.
    #[inline(always)]
    pub(crate) fn find(
        &self,
        store: &mut Store,
        range: (Row, Row),
        mut is_last: impl FnMut(&mut Store, Row) -> bool,
    ) -> Option<Row> {
        let Some(access) = self.sole() else {
            return self.find_in_union(store, range, &mut is_last);
        };
        let mut cursor = None;
        access.each_probe(store, |store, probe, bounds| cursor = access.open(store, probe, bounds));
        let (mut cursor, (mut from, to)) = (cursor?, range);
        loop {
            let next = self.next(access, store, &mut cursor, (from, to));
            match next {
                Some(row) if !(self.passes(store, row) && is_last(store, row)) => from = row + 1,
                _ => {
                    access.close(&cursor);
                    return next;
                }
            }
        }
    }

    #[inline(never)]
    fn find_in_union(
        &self,
        store: &mut Store,
        (from, to): (Row, Row),
        is_last: &mut dyn FnMut(&mut Store, Row) -> bool,
    ) -> Option<Row> {
        let mut heads = SmallVec::<[(Row, &Access, Cursor); 4]>::new();
        for access in &self.accesses {
            access.each_probe(store, |store, probe, bounds| {
                if let Some(mut cursor) = access.open(store, probe, bounds) {
                    let head = self.next(access, store, &mut cursor, (from, to));
                    access.close(&cursor);
                    heads.extend(head.map(|head| (head, access, cursor)));
                }
            });
        }
        loop {
            let row = heads.iter().map(|(head, ..)| *head).min().filter(|row| *row < to)?;
            if self.passes(store, row) && is_last(store, row) {
                return Some(row);
            }
            for (head, access, cursor) in heads.iter_mut().filter(|(head, ..)| *head == row) {
                *head = self.next(access, store, cursor, (row + 1, to)).unwrap_or(to);
                access.close(cursor);
            }
        }
    }

    #[inline(always)]
    fn passes(&self, store: &mut Store, row: Row) -> bool {
        store.tried += 1;
        store.rows[self.variable] = row;
        self.tests.iter().all(|test| test.holds(store))
    }

    #[inline(always)]
    fn next(
        &self,
        access: &Access,
        store: &mut Store,
        cursor: &mut Cursor,
        (from, to): (Row, Row),
    ) -> Option<Row> {
        let list = match access.index {
            Some(index) => &mut store.indexes[index].groups[cursor.group as usize].rows,
            None => &mut store.memories[self.memory].rows,
        };
        if !access.bounds.is_empty() && list.len() > store.switches.threshold(FEW_ROWS) {
            return self.next_in_order(access, store, cursor, (from, to));
        }
        let (arena, hidden) = (&store.arena, self.hidden.map(|id| &store.hidden[id].rows));
        let is_visible = |row| arena.is_live(row) && hidden.is_none_or(|it| !it.contains(&row));
        list.next(from, &mut cursor.position, is_visible).filter(|row| *row < to)
    }

    #[inline(never)]
    fn next_in_order(
        &self,
        access: &Access,
        store: &mut Store,
        cursor: &mut Cursor,
        range: (Row, Row),
    ) -> Option<Row> {
        let (id, key) = (access.index.expect("a range has an index"), (cursor.group, access.range));
        loop {
            let index = &mut store.indexes[id];
            let (ordered, list) =
                (index.ordered.entry(key).or_default(), &index.groups[key.0 as usize].rows);
            if ordered.covered > list.last().unwrap_or(0) {
                let (arena, hidden) = (&store.arena, self.hidden.map(|id| &store.hidden[id].rows));
                let is_visible =
                    |row| arena.is_live(row) && hidden.is_none_or(|it| !it.contains(&row));
                let (bounds, is_eager) = (cursor.bounds, !store.switches.thresholds);
                let wanted = Wanted { bounds, pool: &store.pool, is_visible, is_eager };
                return ordered.next(range, &mut cursor.position, &wanted, &mut store.tried);
            }
            let rows: SmallVec<[Row; 8]> = list.tail(ordered.covered).into();
            let mut ordered = std::mem::take(ordered);
            for row in rows {
                if row >= ordered.covered && store.arena.is_live(row) {
                    let keys = [&access.bounds[0], &access.bounds[access.bounds.len() - 1]];
                    ordered.push(row, keys.map(|(key, ..)| key.code.run_on(row, store)));
                }
                ordered.covered = row + 1;
            }
            ordered.covered = ordered.covered.max(1);
            store.indexes[id].ordered.insert(key, ordered);
        }
    }

    /// At most how many rows in this range it would find.
    pub(crate) fn estimate(&self, store: &mut Store, (from, to): (Row, Row)) -> usize {
        let mut count = 0;
        for access in &self.accesses {
            access.each_probe(store, |store, probe, bounds| {
                let Some(cursor) = access.open(store, probe, bounds) else { return };
                access.close(&cursor);
                count += match access.index {
                    Some(index) => {
                        store.indexes[index].groups[cursor.group as usize].rows.count(from, to)
                    }
                    None => store.memories[self.memory].rows.count(from, to),
                };
            });
        }
        count
    }

    /// Notes that a verdict depends on such a change to any of the rows that it finds.
    pub(super) fn need(&self, store: &mut Store, change: Change) {
        if store.is_tracing {
            for access in &self.accesses {
                access.each_probe(store, |store, probe, bounds| {
                    access.need(store, probe, bounds, change)
                });
            }
        }
    }

    /// Notes that a verdict depends on there being no more rows for it to find.
    pub(crate) fn need_arrival(&self, store: &mut Store) {
        self.need(store, Change::Arrival);
    }

    /// Describes each access for the profile.
    pub(crate) fn reads(&self, store: &Store) -> impl Iterator<Item = Read> {
        let facts = &store.relations[store.memories[self.memory].relation].name;
        self.accesses.iter().map(|access| {
            let method = match (access.bounds.is_empty(), access.keys.is_empty()) {
                (false, _) => Method::Ordered,
                (true, false) => Method::Hash,
                (true, true) if self.tests.is_empty() => Method::Walk,
                (true, true) => Method::Scan,
            };
            let keys = access.keys.iter().chain(access.bounds.iter().map(|(key, ..)| key));
            let mut keys: Vec<_> = keys.map(|key| key.name.to_string()).collect();
            keys.dedup();
            Read { query: false, facts: facts.clone(), method, keys }
        })
    }
}
