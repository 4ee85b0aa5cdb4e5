//! The live facts, and all that is derived from them for the sake of matching.

mod access;
mod agents;
mod arena;
mod code;
mod contents;
mod dispatch;
mod groups;
mod index;
mod list;
mod lookup;
mod ordered;
mod query;
mod relation;
mod signals;
mod summaries;

pub(crate) use access::{Link, LinkOp};
pub(crate) use agents::Agents;
pub(crate) use arena::{Forwarding, Row};
pub(crate) use code::{Cell, Code, FIRST_PATTERN, Key, LEAST_REGISTERS, SUBJECT, Variable};
pub(crate) use dispatch::{Condition, Dispatch, Restriction, Test};
pub(crate) use index::IndexId;
pub(crate) use lookup::{ALL, Cursor, Join, Lookup};
pub(crate) use query::{Aggregate, Query};
pub(crate) use relation::{Memory, Relation};
pub(crate) use signals::{Need, Raised, Signal};

use crate::hash::Map;
use crate::switches::Switches;
use crate::value::arithmetic::Trap;
use crate::value::{Marks, Pool, Word};
use arena::Arena;
use hashbrown::HashSet;
use index::Index;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use whip_core::Text;
use whip_core::event::Fault;
use whip_core::ir::Program;
use whip_core::state::FactId;
use whip_core::value::Value;

/// Runs code on a slice, with a copy of it for each small length, in which its loops are unrolled.
macro_rules! unrolled {
    ($slice:expr, |$items:ident| $code:expr) => {
        match $slice {
            $items @ [_] => $code,
            $items @ [_, _] => $code,
            $items @ [_, _, _] => $code,
            $items => $code,
        }
    };
}
pub(crate) use unrolled;

/// Garbage that is little enough to stay in a processor's cache.
const NURSERY_WORDS: usize = 1 << 15;

pub(crate) type RelationId = usize;
pub(crate) type MemoryId = usize;

/// A position in [`Store::hidden`].
pub(crate) type HiddenId = usize;

/// The rows that one pattern of one rule skips for now.
#[derive(Default)]
pub(crate) struct Hidden {
    pub rows: HashSet<Row>,
    /// The indexes that erase them, and so belong to that pattern alone.
    indexes: Vec<IndexId>,
}

/// The facts of one instance. It is also the machine on which compiled expressions run.
pub(crate) struct Store {
    /// The program of each epoch.
    pub programs: Vec<Arc<Program>>,
    /// The inputs that are no facts. They are compiled as constants.
    pub input: BTreeMap<Text, Value>,
    pub switches: Switches,
    pub pool: Pool,
    pub arena: Arena,
    pub relations: Vec<Relation>,
    pub memories: Vec<Memory>,
    indexes: Vec<Index>,
    index_ids: Map<(MemoryId, Option<HiddenId>, Vec<usize>), IndexId>,
    pub hidden: Vec<Hidden>,
    pub agents: Agents,
    /// For each `sum`, `min` and `max`, the folds that can be taken up again.
    partials: Vec<query::Partials>,

    /// The row of each [`Variable`].
    pub rows: Vec<Row>,
    /// What the block in hand reads of its firing's outcomes and effects.
    pub given: Vec<Word>,
    /// Why the last expression that gave [`Word::FAULT`] did so.
    pub fault: Fault,
    /// Room for a template's text.
    pub scratch: String,

    /// The changes that could alter the verdict of the guard that was last traced.
    pub needs: Vec<Need>,
    is_tracing: bool,
    /// The changes that have happened, and that the matcher has yet to hear of.
    pub raised: Vec<Raised>,
    /// Likewise, the awaited memories that have got a row.
    pub filled: Vec<MemoryId>,

    /// How many candidates have been looked at, for the profile.
    pub tried: u64,
    /// The count past which the present step stops, to go on at the next.
    pub pause_at: u64,
    /// The count past which a query gives the step up, if the flag is set.
    pub abandon: Option<(u64, Arc<AtomicBool>)>,
    /// About how many words a collection would free, apart from those of the pool.
    pub garbage: usize,
    /// The pool's weight after the last collection.
    pool_weight: usize,
    /// With no more garbage than this, a collection is not considered.
    allowance: usize,
}

impl Store {
    pub(crate) fn new(programs: Vec<Arc<Program>>, switches: Switches) -> Self {
        let mut pool = Pool::default();
        Self {
            agents: Agents::new(&programs, &mut pool),
            programs,
            input: BTreeMap::new(),
            switches,
            pool,
            arena: Arena::default(),
            relations: vec![],
            memories: vec![],
            indexes: vec![],
            index_ids: Map::default(),
            hidden: vec![],
            partials: vec![],
            rows: vec![0; LEAST_REGISTERS],
            given: vec![],
            fault: Fault::WrongOperand,
            scratch: String::new(),
            needs: vec![],
            is_tracing: false,
            raised: vec![],
            filled: vec![],
            tried: 0,
            pause_at: u64::MAX,
            abandon: None,
            garbage: 0,
            pool_weight: 0,
            allowance: switches.threshold(NURSERY_WORDS),
        }
    }

    pub(crate) fn active(&self) -> &Arc<Program> {
        self.programs.last().expect("epoch 0 has a program")
    }

    #[cold]
    pub(crate) fn fail(&mut self, fault: impl Into<Fault>) -> Word {
        self.fault = fault.into();
        Word::FAULT
    }

    #[inline(always)]
    pub(crate) fn or_fail(&mut self, result: Result<Word, Trap>) -> Word {
        result.unwrap_or_else(|trap| self.fail(trap))
    }

    /// Adds a row, even if its content is live. Its ordinal is above all others in the relation.
    pub(crate) fn insert(
        &mut self,
        target: (RelationId, &Dispatch),
        id: FactId,
        cells: &[Word],
    ) -> Row {
        self.relations[target.0].contents.raise_ceilings(cells, &self.pool);
        let row = self.arena.append(id, cells);
        self.enter(target, id, row);
        row
    }

    /// Makes a drafted row live, unless its content is.
    #[inline(always)]
    pub(crate) fn insert_new(
        &mut self,
        target: (RelationId, &Dispatch),
        id: FactId,
        row: Row,
    ) -> bool {
        let Relation { contents, all, live, width, .. } = &mut self.relations[target.0];
        let (rows, arena, pool) = (&self.memories[*all].rows, &self.arena, &self.pool);
        let is_new = unrolled!(arena.cells(row, *width), |cells| {
            contents.raise_ceilings(cells, pool)
                || *live == 0
                || contents.add((row, cells), rows, arena, pool)
        });
        if is_new {
            self.enter(target, id, row);
        } else if row as usize + 1 + *width == self.arena.end as usize {
            self.arena.end = row;
        } else {
            self.garbage += 1 + *width;
        }
        is_new
    }

    #[inline(always)]
    fn enter(&mut self, (relation, dispatch): (RelationId, &Dispatch), id: FactId, row: Row) {
        self.arena.enliven(row, id);
        self.relations[relation].live += 1;
        dispatch.each(self, row, Self::arrive);
    }

    #[inline(always)]
    fn arrive(&mut self, id: MemoryId, row: Row) {
        let memory = &mut self.memories[id];
        memory.rows.push(row);
        (memory.previous_end, memory.end) = (memory.end, row + 1);
        if memory.is_awaited {
            memory.is_awaited = false;
            self.filled.push(id);
        }
        for at in 0..memory.counted.len() {
            self.count_arrival(self.memories[id].counted[at], row);
        }
    }

    /// Removes a row, and updates the counts. Lists are not updated: they erase the row when they
    /// next meet it.
    #[inline(always)]
    pub(crate) fn remove(&mut self, (relation, dispatch): (RelationId, &Dispatch), row: Row) {
        let own = &mut self.relations[relation];
        (own.live, own.removals) = (own.live - 1, own.removals + 1);
        self.garbage += 1 + own.width;
        self.arena.kill(row);
        if own.is_counted {
            dispatch.each(self, row, |store, id, row| {
                for at in 0..store.memories[id].counted.len() {
                    store.count_departure(store.memories[id].counted[at], row);
                }
            });
            self.raise_loss(relation, row);
        }
    }

    #[inline(always)]
    fn waste(&self) -> usize {
        self.garbage + (self.pool.weight() - self.pool_weight) / 2
    }

    /// A collection takes time for all that is live, so it waits until there is as much garbage.
    /// `held` gives the words that the matcher and the kernel hold.
    #[inline(always)]
    pub(crate) fn is_collection_due(&mut self, held: impl FnOnce() -> usize) -> bool {
        self.waste() > self.allowance && {
            let memories = self.memories.iter().map(|memory| 4 + memory.rows.len() / 2);
            let derived: usize = memories.chain(self.indexes.iter().map(Index::weight)).sum();
            let all = self.arena.end as usize + self.pool_weight + derived + held();
            let live = all.saturating_sub(self.garbage);
            self.allowance =
                if self.switches.thresholds { live.max(NURSERY_WORDS) } else { live / 16 };
            self.waste() > self.allowance
        }
    }

    /// Drops the dead rows, but for the `retained` ones, which have their widths beside them. The
    /// others move down, and keep their order. [`Self::collect_values`] must follow.
    pub(crate) fn collect_rows(&mut self, retained: &[(Row, usize)]) -> Forwarding {
        self.memories.iter_mut().for_each(|memory| memory.rows.retain(|it| self.arena.is_live(it)));
        let live = self.relations.iter().flat_map(|relation| {
            self.memories[relation.all].rows.iter().map(|row| (row, relation.width))
        });
        let forwarding = self.arena.compact(live.chain(retained.iter().copied()));
        for memory in &mut self.memories {
            memory.rows.forward(&forwarding);
            memory.end = memory.rows.last().map_or(0, |row| row + 1);
            (memory.previous_end, memory.oldest) = (memory.end, 0);
        }
        for Hidden { rows, .. } in &mut self.hidden {
            *rows = rows.iter().filter_map(|row| forwarding.live(*row)).collect();
        }
        self.relations.iter_mut().for_each(|relation| relation.contents.clear());
        self.partials.iter_mut().for_each(Map::clear);
        forwarding
    }

    /// Drops the values that no row has and that `roots` does not mark, and starts the indexes afresh.
    pub(crate) fn collect_values(
        &mut self,
        retained: &[(Row, usize)],
        roots: impl FnOnce(&mut Marks),
    ) {
        if self.pool.has_collectable() {
            self.pool.collect(|marks| {
                for relation in &self.relations {
                    for row in self.memories[relation.all].rows.iter() {
                        marks.mark(self.arena.cells(row, relation.width));
                    }
                }
                retained.iter().for_each(|(row, width)| marks.mark(self.arena.cells(*row, *width)));
                roots(marks);
            });
        }
        (0..self.indexes.len()).for_each(|index| self.restart_index(index));
        (self.garbage, self.pool_weight) = (0, self.pool.weight());
    }
}
