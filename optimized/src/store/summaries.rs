//! Order-statistic trees, which give the count, sum, minimum or maximum of the rows of a group whose
//! key is in a range, in logarithmic time. A group gets its tree when it is large and is asked.

use super::groups::GroupId;
use super::ordered::Bounds;
use super::{Code, IndexId, Key, Row, Store};
use crate::hash::{Map, hash_of};
use crate::value::compare::accepts;
use crate::value::{Pool, View, Word};
use std::cmp::Ordering;

/// A position in [`Summaries::nodes`]. Node 0 is the empty tree.
type Tree = u32;

/// What a tree is sorted by and what it folds. With no key it is sorted by age.
#[derive(Clone)]
pub(super) struct Measure {
    pub key: Option<Key>,
    pub value: Option<Key>,
    /// How the best value stands to the others. For a sum it is `Equal`.
    pub best: Ordering,
}

/// The trees of one index for one measure. They are treaps, with a hash of the row as its priority.
pub(super) struct Summaries {
    measure: Measure,
    roots: Map<GroupId, Tree>,
    nodes: Vec<Node>,
    vacant: Vec<Tree>,
}

#[derive(Clone, Copy)]
struct Node {
    key: Word,
    value: Word,
    row: Row,
    children: [Tree; 2],
    all: Summary,
}

#[derive(Clone, Copy)]
pub(super) struct Summary {
    pub count: u32,
    pub total: i64,
    /// The sum of the values' magnitudes. While that is an int, no order of adding them overflows.
    pub magnitude: u64,
    /// The best value, or null, and the oldest row that has it.
    pub best: (Word, Row),
    /// Whether a value faults or is of another kind, so that only a fold in order can tell the result.
    pub is_irregular: bool,
}

const EMPTY: Summary =
    Summary { count: 0, total: 0, magnitude: 0, best: (Word::NULL, 0), is_irregular: false };

impl Summaries {
    pub(super) fn clear(&mut self) {
        (self.roots, self.nodes, self.vacant) = Default::default();
    }

    fn single(&self, node: &Node, pool: &Pool) -> Summary {
        let one = Summary { count: 1, ..EMPTY };
        match pool.view(node.value) {
            _ if node.value == Word::NULL => one,
            View::Int(total) if self.measure.best.is_eq() => {
                Summary { total, magnitude: total.unsigned_abs(), ..one }
            }
            _ if self.measure.best.is_eq() || pool.rank(node.value) == 0 => {
                Summary { is_irregular: true, ..one }
            }
            _ => Summary { best: (node.value, node.row), ..one },
        }
    }

    #[inline]
    fn combine(&self, left: Summary, right: Summary, pool: &Pool) -> Summary {
        let best = match (left.best.0, right.best.0) {
            (_, Word::NULL) => Some(left.best),
            (Word::NULL, _) => Some(right.best),
            (own, other) => pool.order(own, other).map(|ordering| {
                let wins = if ordering.is_eq() {
                    left.best.1 < right.best.1
                } else {
                    ordering == self.measure.best
                };
                if wins { left.best } else { right.best }
            }),
        };
        Summary {
            count: left.count + right.count,
            total: left.total.wrapping_add(right.total),
            magnitude: left.magnitude.saturating_add(right.magnitude),
            best: best.unwrap_or(left.best),
            is_irregular: left.is_irregular || right.is_irregular || best.is_none(),
        }
    }

    /// Gives a tree a new child, and brings its summary up to date.
    fn attach(&mut self, tree: Tree, side: usize, child: Tree, pool: &Pool) -> Tree {
        self.nodes[tree as usize].children[side] = child;
        let node = &self.nodes[tree as usize];
        let [left, right] = node.children.map(|child| self.nodes[child as usize].all);
        let all = self.combine(self.combine(left, self.single(node, pool), pool), right, pool);
        self.nodes[tree as usize].all = all;
        tree
    }

    /// The side of a tree's root on which a row belongs.
    fn side(&self, tree: Tree, (key, row): (Word, Row), pool: &Pool) -> usize {
        let node = &self.nodes[tree as usize];
        usize::from(pool.total_order(key, node.key).then(row.cmp(&node.row)).is_gt())
    }

    fn outranks(&self, tree: Tree, other: Tree) -> bool {
        hash_of(self.nodes[tree as usize].row) > hash_of(self.nodes[other as usize].row)
    }

    fn insert(&mut self, tree: Tree, new: Tree, pool: &Pool) -> Tree {
        if tree == 0 {
            return self.attach(new, 0, 0, pool);
        }
        let side =
            self.side(tree, (self.nodes[new as usize].key, self.nodes[new as usize].row), pool);
        let child = self.insert(self.nodes[tree as usize].children[side], new, pool);
        if child != new || !self.outranks(child, tree) {
            return self.attach(tree, side, child, pool);
        }
        let lowered = self.attach(tree, side, self.nodes[child as usize].children[1 - side], pool);
        self.attach(child, 1 - side, lowered, pool)
    }

    fn remove(&mut self, tree: Tree, entry: (Word, Row), pool: &Pool) -> Tree {
        assert!(tree != 0, "a live row is in its tree");
        let Node { row, children, .. } = self.nodes[tree as usize];
        if row == entry.1 {
            self.vacant.push(tree);
            return self.merge(children, pool);
        }
        let side = self.side(tree, entry, pool);
        let child = self.remove(children[side], entry, pool);
        self.attach(tree, side, child, pool)
    }

    fn merge(&mut self, mut pair: [Tree; 2], pool: &Pool) -> Tree {
        if pair.contains(&0) {
            return pair[0] + pair[1];
        }
        let top = usize::from(self.outranks(pair[1], pair[0]));
        let root = pair[top];
        pair[top] = self.nodes[root as usize].children[1 - top];
        let inner = self.merge(pair, pool);
        self.attach(root, 1 - top, inner, pool)
    }

    /// `is_open` says for the low end and the high end whether the tree may reach past the range.
    fn fold(&self, tree: Tree, is_open: [bool; 2], bounds: Bounds, pool: &Pool) -> Summary {
        let node = &self.nodes[tree as usize];
        if tree == 0 || is_open == [false; 2] {
            return node.all;
        }
        // A key of another kind than a bound's meets no bound, and lies wholly to one side.
        let place = bounds.iter().find_map(|&(op, bound)| match pool.order(node.key, bound) {
            Some(ordering) if accepts(op, ordering) => None,
            Some(_) => Some(!accepts(op, Ordering::Less)),
            None => Some(pool.rank(node.key) < pool.rank(bound)),
        });
        let [left, right] = node.children;
        match place {
            Some(is_below) => self.fold(if is_below { right } else { left }, is_open, bounds, pool),
            None => {
                let low = self.fold(left, [is_open[0], false], bounds, pool);
                let high = self.fold(right, [false, is_open[1]], bounds, pool);
                self.combine(self.combine(low, self.single(node, pool), pool), high, pool)
            }
        }
    }

    fn update(&mut self, root: Tree, row: Row, is_added: bool, store: &mut Store) -> Tree {
        let mut run = |key: &Option<Key>| {
            key.as_ref().map_or(&Code::Constant(Word::NULL), |key| &key.code).run_on(row, store)
        };
        let (key, value) = (run(&self.measure.key), run(&self.measure.value));
        if !is_added {
            return self.remove(root, (key, row), &store.pool);
        }
        let node = Node { key, value, row, children: [0; 2], all: EMPTY };
        // The first time, node 0 is made as well.
        self.nodes.resize(self.nodes.len().max(1), node);
        let new = self.vacant.pop().unwrap_or_else(|| {
            self.nodes.push(node);
            self.nodes.len() as Tree - 1
        });
        self.nodes[new as usize] = node;
        self.insert(root, new, &store.pool)
    }
}

impl Store {
    /// Gives the position of the index's trees for this measure.
    pub(super) fn measure(&mut self, id: IndexId, measure: Measure) -> usize {
        let name = |it: &Measure| ([&it.key, &it.value].map(|key| Some(key.as_ref()?.id)), it.best);
        let all = &mut self.indexes[id].summaries;
        all.iter().position(|own| name(&own.measure) == name(&measure)).unwrap_or_else(|| {
            all.push(Summaries { measure, roots: Map::default(), nodes: vec![], vacant: vec![] });
            all.len() - 1
        })
    }

    /// Follows a row into or out of the trees that its group has.
    #[inline(always)]
    pub(super) fn summarize(&mut self, id: IndexId, group: GroupId, row: Row, is_added: bool) {
        if self.indexes[id].summaries.iter().any(|own| !own.roots.is_empty()) {
            self.update_trees(id, group, row, is_added);
        }
    }

    #[inline(never)]
    fn update_trees(&mut self, id: IndexId, group: GroupId, row: Row, is_added: bool) {
        let mut all = std::mem::take(&mut self.indexes[id].summaries);
        for own in &mut all {
            if let Some(&root) = own.roots.get(&group) {
                let root = own.update(root, row, is_added, self);
                own.roots.insert(group, root);
            }
        }
        self.indexes[id].summaries = all;
    }

    /// Summarizes the rows whose key meets the bounds. The index is counted, and the group has rows.
    pub(super) fn summary(
        &mut self,
        (id, at): (IndexId, usize),
        group: GroupId,
        bounds: Bounds,
    ) -> Summary {
        if !self.indexes[id].summaries[at].roots.contains_key(&group) {
            let mut all = std::mem::take(&mut self.indexes[id].summaries);
            let rows = self.indexes[id].groups.all[group as usize].rows.iter();
            let rows: Vec<_> = rows.filter(|row| self.arena.is_live(*row)).collect();
            self.tried += rows.len() as u64;
            let root = rows.into_iter().fold(0, |root, row| all[at].update(root, row, true, self));
            all[at].roots.insert(group, root);
            self.indexes[id].summaries = all;
        }
        self.tried += 1;
        let own = &self.indexes[id].summaries[at];
        own.fold(own.roots[&group], [own.measure.key.is_some(); 2], bounds, &self.pool)
    }
}
