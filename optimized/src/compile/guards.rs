//! Sorts the parts of a rule's guards by the patterns that they read.

use super::analysis::{conjuncts, given_paths};
use super::expression::Variables;
use super::{Compiler, Slope};
use crate::node::{Link, Node};
use crate::store::{MemoryId, RelationId, equated_cells};
use crate::value::word::Word;
use whip_core::ir::{CompareOp, Expr};

pub(crate) struct Guards {
    /// The parts that read no pattern.
    pub preconditions: Vec<Node>,
    /// The parts that are neither preconditions nor the filter of a memory.
    pub tests: Vec<Guard>,
    pub patterns: Vec<Pattern>,
}

pub(crate) struct Pattern {
    pub relation: RelationId,
    pub memory: MemoryId,
    /// The columns that its filter equates with constants.
    pub constants: Vec<(usize, Word)>,
    pub links: Vec<Link>,
    /// The tests that read this pattern.
    pub tests: Vec<usize>,
}

pub(crate) struct Guard {
    pub condition: Node,
    /// Set if it only equates two cells: the pattern and the column of each.
    pub equated: Option<[(usize, usize); 2]>,
    pub patterns: Vec<usize>,
    /// Set if it reads a query or an agent's availability: all that it takes from the tuple.
    pub inputs: Option<Vec<Node>>,
    pub slope: Option<Slope>,
}

impl Compiler<'_> {
    pub(super) fn guards(&mut self, guards: &[Expr], variables: &mut Variables) -> Guards {
        let count = variables.patterns;
        let (mut preconditions, mut tests) = (vec![], vec![]);
        let (mut filters, mut links) = (vec![vec![]; count], vec![vec![]; count]);
        for conjunct in guards.iter().flat_map(conjuncts) {
            let reads = variables.reads(conjunct);
            let patterns: Vec<usize> = reads.variables.range(..count).copied().collect();
            if patterns.is_empty() {
                // It is given no facts, so the rows of its queries are numbered from 0.
                preconditions.push(self.node(conjunct, &mut Variables::default()));
            } else if let Some(pattern) = reads.subject().filter(|_| self.world.switches.filters) {
                filters[pattern].push(self.node_of_one_row(conjunct, variables));
            } else {
                for (pattern, link) in self.links(conjunct, variables) {
                    links[pattern].push(link);
                }
                let inputs = reads.is_volatile.then(|| {
                    given_paths(conjunct)
                        .into_iter()
                        .map(|path| self.node(path, variables))
                        .collect()
                });
                let may_slope = reads.is_volatile && self.world.switches.ladders;
                let slope = may_slope.then(|| self.slope(conjunct, variables)).flatten();
                let condition = self.node(conjunct, variables);
                tests.push(Guard {
                    equated: equated(&condition),
                    condition,
                    patterns,
                    inputs,
                    slope,
                });
            }
        }
        let parts = variables.relations.iter().zip(filters).zip(links);
        let mut patterns: Vec<Pattern> = parts
            .map(|((&relation, filter), links)| Pattern {
                relation,
                constants: equated_cells(&filter),
                memory: self.memory(relation, filter),
                links,
                tests: vec![],
            })
            .collect();
        // What fails for good is tested first, so that it is never kept waiting for a change.
        tests.sort_by_key(|test| test.inputs.is_some());
        for (id, test) in tests.iter().enumerate() {
            test.patterns.iter().for_each(|pattern| patterns[*pattern].tests.push(id));
        }
        Guards { preconditions, tests, patterns }
    }
}

fn equated(condition: &Node) -> Option<[(usize, usize); 2]> {
    let Node::Compare(CompareOp::Equal, operands) = condition else { return None };
    let cell = |node: &Node| match *node {
        Node::Cell { variable, column } => Some((variable, column)),
        _ => None,
    };
    Some([cell(&operands[0])?, cell(&operands[1])?])
}
