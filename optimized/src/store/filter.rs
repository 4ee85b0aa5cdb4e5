//! What one memory or tally asks of a row.

use super::arena::VACANT;
use super::{Place, Slot, World};
use crate::evaluate::Scope;
use crate::node::Node;
use crate::value::word::{Pool, Word};
use whip_core::ir::CompareOp::{self, Equal, NotEqual};

pub(super) struct Filter {
    cells: Box<[CellTest]>,
    /// All else that must hold.
    pub tests: Vec<Node>,
    pub target: usize,
}

/// A column that must equal a constant, or must not.
struct CellTest {
    column: usize,
    constant: Word,
    fingerprint: u64,
    is_equal: bool,
}

impl Filter {
    pub(super) fn new(mut tests: Vec<Node>, target: usize, pool: &Pool) -> Self {
        let mut cells = vec![];
        tests.retain(|test| match constant_test(test) {
            Some((&Node::Cell { column, .. }, op, constant)) => {
                let fingerprint = pool.fingerprint(constant);
                cells.push(CellTest { column, constant, fingerprint, is_equal: op == Equal });
                false
            }
            _ => true,
        });
        tests.shrink_to_fit();
        Self { cells: cells.into(), tests, target }
    }

    #[inline(always)]
    pub(super) fn passes(&self, world: &World, row: Slot) -> bool {
        let pool = &world.arena.pool;
        for test in &self.cells {
            let cell = world.arena.cell(row, test.column);
            let is_equal = cell == test.constant
                || (pool.fingerprint(cell) == test.fingerprint && pool.equal(cell, test.constant));
            if is_equal != test.is_equal {
                return false;
            }
        }
        self.tests.is_empty() || self.passes_tests(world, row)
    }

    /// Whether a row passes, if the cells that are known tell.
    pub(super) fn decide(&self, cell: impl Fn(usize) -> Option<Word>, pool: &Pool) -> Option<bool> {
        let mut is_decided = self.tests.is_empty();
        for test in &self.cells {
            match cell(test.column) {
                Some(word) if pool.equal(word, test.constant) != test.is_equal => {
                    return Some(false);
                }
                Some(_) => {}
                None => is_decided = false,
            }
        }
        is_decided.then_some(true)
    }

    #[inline(never)]
    fn passes_tests(&self, world: &World, row: Slot) -> bool {
        self.tests.iter().all(|test| Scope::new(world, &[Place::at(VACANT, row)]).holds(test))
    }
}

/// The part of a row that a test compares with a constant by `==` or `!=`.
pub(super) fn constant_test(test: &Node) -> Option<(&Node, CompareOp, Word)> {
    let Node::Compare(op @ (Equal | NotEqual), operands) = test else { return None };
    match &**operands {
        [part, Node::Scalar(constant)] | [Node::Scalar(constant), part] => {
            Some((part, *op, *constant))
        }
        _ => None,
    }
}

/// The columns that must equal constants for the tests to hold.
pub(crate) fn equated_cells(tests: &[Node]) -> Vec<(usize, Word)> {
    let equated = |test| match constant_test(test)? {
        (&Node::Cell { column, .. }, Equal, constant) => Some((column, constant)),
        _ => None,
    };
    tests.iter().filter_map(equated).collect()
}
