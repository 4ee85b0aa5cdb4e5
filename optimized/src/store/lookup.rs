//! The one way to find rows: oldest first, by the indexes that a join's conditions allow.

use super::access::{Access, Link, LinkOp};
use super::arena::Arena;
use super::groups::GroupId;
use super::list::List;
use super::ordered::{Bounds, Wanted};
use super::signals::Change;
use super::{Code, HiddenId, MemoryId, Row, Store, Variable};
use smallvec::SmallVec;
use whip_core::ir::CompareOp;
use whip_core::profile::{Method, Read};

/// A group with more rows than this gets an ordered index, if a range is looked up in it.
const FEW_ROWS: usize = 32;

/// The range that has every row.
pub(crate) const ALL: (Row, Row) = (1, Row::MAX);

/// A condition on a candidate row, which other rows have a part in.
#[derive(Clone)]
pub(crate) struct Join {
    pub test: Code,
    /// The test holds only if all the links of one of these do.
    pub alternatives: Vec<Vec<Link>>,
    /// Whether the test is nothing but its one link.
    pub is_link: bool,
    /// Whether each alternative is nothing but an equality that cannot fault.
    pub is_plain_union: bool,
}

impl Join {
    /// Whether a hash index can serve each of its alternatives.
    pub(crate) fn is_hashed(&self) -> bool {
        let is_hashed = |it: &Link| !matches!(it.op, LinkOp::Compare(op) if op != CompareOp::Equal);
        self.alternatives.iter().all(|links| links.iter().any(is_hashed))
    }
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

/// Where a lookup stands. It holds until what the lookup reads changes, or the index starts afresh.
#[derive(Clone, Copy)]
pub(crate) struct Cursor {
    group: GroupId,
    /// Where the next row probably is.
    position: u32,
}

impl Default for Cursor {
    fn default() -> Self {
        Self { group: GroupId::MAX, position: 0 }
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
                    unions.push((usable, join.is_plain_union.then(|| tests.len() - 1)))
                }
                _ => {}
            }
        }
        // A union of ranges is worth its cost only if nothing else narrows the choice.
        let equalities =
            |union: &Vec<Vec<&Link>>| union.iter().all(|links| links.iter().any(is_equality));
        let union = unions.into_iter().max_by_key(|it| equalities(&it.0));
        let (branches, decided) = union
            .filter(|it| equalities(&it.0) || common.is_empty())
            .unwrap_or((vec![vec![]], None));
        decided.map(|at| tests.remove(at));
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
        is_last: impl FnMut(&mut Store, Row) -> bool,
    ) -> Option<Row> {
        self.resume(store, &mut Cursor::default(), range, is_last)
    }

    /// Like [`Self::find`], with no need to look up the group again.
    #[inline(always)]
    pub(crate) fn resume(
        &self,
        store: &mut Store,
        cursor: &mut Cursor,
        (mut from, to): (Row, Row),
        mut is_last: impl FnMut(&mut Store, Row) -> bool,
    ) -> Option<Row> {
        let Some(access) = self.sole() else { return self.merge(store, (from, to), &mut is_last) };
        if cursor.group == GroupId::MAX {
            cursor.group = access.group(store)?;
        }
        let mut bounds = None;
        loop {
            let row = self.next(access, store, (cursor, &mut bounds), (from, to))?;
            if self.passes(store, row) && is_last(store, row) {
                return Some(row);
            }
            from = row + 1;
        }
    }

    /// Appends each row before `to` that passes the tests.
    #[inline(always)]
    pub(crate) fn gather(&self, store: &mut Store, to: Row, rows: &mut Vec<Row>) {
        let start = rows.len();
        match self.sole().filter(|it| it.bounds.is_empty()) {
            Some(access) => {
                let Some(group) = access.group(store) else { return };
                let (list, arena) = self.list(access, group, store);
                list.gather(to, rows, |row| arena.is_live(row));
            }
            None => self.gather_any(store, to, rows),
        }
        if rows.len() > start + 1 {
            store.arena.fetch(&rows[start..]);
        }
        if self.tests.is_empty() {
            store.tried += (rows.len() - start) as u64;
        } else {
            let mut kept = start;
            for at in start..rows.len() {
                rows[kept] = rows[at];
                kept += usize::from(self.passes(store, rows[at]));
            }
            rows.truncate(kept);
        }
    }

    #[inline(never)]
    fn gather_any(&self, store: &mut Store, to: Row, rows: &mut Vec<Row>) {
        let (start, few) = (rows.len(), store.switches.threshold(FEW_ROWS));
        for access in &self.accesses {
            access.each_group(store, |store, group| {
                let (list, arena) = self.list(access, group, store);
                if access.bounds.is_empty() || list.len() <= few {
                    return list.gather(to, rows, |row| arena.is_live(row));
                }
                let (mut cursor, mut from, mut bounds) = (Cursor { group, position: 0 }, 1, None);
                while let Some(row) =
                    self.next(access, store, (&mut cursor, &mut bounds), (from, to))
                {
                    rows.push(row);
                    from = row + 1;
                }
            });
        }
        if self.sole().is_none() {
            rows[start..].sort_unstable();
            let (mut previous, all) = (0, start..rows.len());
            rows.extract_if(all, |row| std::mem::replace(&mut previous, *row) == *row)
                .for_each(drop);
        }
    }

    #[inline(always)]
    fn list<'a>(
        &self,
        access: &Access,
        group: GroupId,
        store: &'a mut Store,
    ) -> (&'a mut List, &'a Arena) {
        let list = match access.index {
            Some(index) => &mut store.indexes[index].groups.all[group as usize].rows,
            None => &mut store.memories[self.memory].rows,
        };
        (list, &store.arena)
    }

    /// The general case, which merges the rows of all groups of all accesses.
    #[inline(never)]
    fn merge(
        &self,
        store: &mut Store,
        (from, to): (Row, Row),
        is_last: &mut dyn FnMut(&mut Store, Row) -> bool,
    ) -> Option<Row> {
        let mut heads = SmallVec::<[(Row, &Access, Cursor); 4]>::new();
        for access in &self.accesses {
            access.each_group(store, |store, group| {
                let mut cursor = Cursor { group, position: 0 };
                if let Some(head) = self.next(access, store, (&mut cursor, &mut None), (from, to)) {
                    heads.push((head, access, cursor));
                }
            });
        }
        let heads = &mut heads[..];
        loop {
            let row = heads.iter().map(|(head, ..)| *head).min().filter(|row| *row < to)?;
            if self.passes(store, row) && is_last(store, row) {
                return Some(row);
            }
            for (head, access, cursor) in heads.iter_mut().filter(|(head, ..)| *head == row) {
                *head = self.next(access, store, (cursor, &mut None), (row + 1, to)).unwrap_or(to);
            }
        }
    }

    #[inline(always)]
    fn passes(&self, store: &mut Store, row: Row) -> bool {
        store.tried += 1;
        store.rows[self.variable] = row;
        Code::all_hold(&self.tests, store)
    }

    /// The access's bounds are worked out when they are first needed.
    #[inline(always)]
    fn next(
        &self,
        access: &Access,
        store: &mut Store,
        (cursor, bounds): (&mut Cursor, &mut Option<Bounds>),
        (from, to): (Row, Row),
    ) -> Option<Row> {
        let list = match access.index {
            Some(index) => &mut store.indexes[index].groups.all[cursor.group as usize].rows,
            None => &mut store.memories[self.memory].rows,
        };
        if !access.bounds.is_empty() && list.len() > store.switches.threshold(FEW_ROWS) {
            *bounds = bounds.or_else(|| access.bounds(store));
            return self.next_in_order(access, store, (cursor, (*bounds)?), (from, to));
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
        (cursor, bounds): (&mut Cursor, Bounds),
        range: (Row, Row),
    ) -> Option<Row> {
        let (id, key) = (access.index.expect("a range has an index"), (cursor.group, access.range));
        loop {
            let index = &mut store.indexes[id];
            let (ordered, list) =
                (index.ordered.entry(key).or_default(), &index.groups.all[key.0 as usize].rows);
            if ordered.covered > list.last().unwrap_or(0) {
                let (arena, hidden) = (&store.arena, self.hidden.map(|id| &store.hidden[id].rows));
                let is_visible =
                    |row| arena.is_live(row) && hidden.is_none_or(|it| !it.contains(&row));
                let is_eager = !store.switches.thresholds;
                let wanted = Wanted { bounds, pool: &store.pool, is_visible, is_eager };
                return ordered.next(range, &mut cursor.position, &wanted, &mut store.tried);
            }
            let rows: SmallVec<[Row; 8]> = list.tail(ordered.covered).into();
            let mut ordered = std::mem::take(ordered);
            for row in rows {
                if row >= ordered.covered && store.arena.is_live(row) {
                    let keys = [&access.bounds[0], &access.bounds[access.bounds.len() - 1]];
                    let keys = keys.map(|(key, op, _)| (*op, key.code.run_on(row, store)));
                    ordered.push(row, keys, &store.pool);
                }
                ordered.covered = row + 1;
            }
            ordered.covered = ordered.covered.max(1);
            store.indexes[id].ordered.insert(key, ordered);
        }
    }

    /// At most how many rows in this range it would find.
    #[inline]
    pub(crate) fn estimate(&self, store: &mut Store, (from, to): (Row, Row)) -> usize {
        let mut count = 0;
        for access in &self.accesses {
            access.each_group(store, |store, group| {
                count += self.list(access, group, store).0.count(from, to);
            });
        }
        count
    }

    /// Notes that a verdict depends on such a change to any of the rows that it finds.
    #[inline(always)]
    pub(super) fn need(&self, store: &mut Store, change: Change) {
        let relation = &store.relations[store.memories[self.memory].relation];
        if store.is_tracing && (change == Change::Arrival || relation.can_shrink) {
            self.accesses.iter().for_each(|access| access.need(store, change));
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
