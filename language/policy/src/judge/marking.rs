//! Where the sources that fail a test reach, given the gates that stop each of them.

use super::Judge;
use super::test::Test;
use crate::graph::{Gate, Marked, Node, Part};
use std::rc::Rc;

/// Each costs a few bits for every node.
const MOST_KEPT: usize = 256;

/// The nodes that depend on some sources which the same gates stop.
pub(super) struct Marking {
    pub marked: Marked,
    /// These have gone through the marked coercions, for want of a grant.
    pub is_crossing: bool,
}

pub(super) fn reaches(markings: &[Marking], node: Node) -> bool {
    markings.iter().any(|marking| marking.marked.has(node))
}

impl Judge<'_> {
    /// Those that stop at every crossing come first, so that a grant is advised only where it helps.
    pub(super) fn markings(&mut self, test: &Test) -> Rc<[Marking]> {
        if let Some(known) = self.markings.get(test) {
            return known.clone();
        }
        let markings = Rc::<[_]>::from(self.mark(test));
        if self.markings.len() >= MOST_KEPT {
            self.markings.clear();
        }
        self.markings.insert(test.clone(), markings.clone());
        markings
    }

    fn mark(&mut self, test: &Test) -> Vec<Marking> {
        let graph = &self.flows.graph;
        if *test == Test::TrustedPath {
            let untrusted = self.markings(&Test::Trusted);
            let is_steered =
                |part: &Part| matches!(part, Part::ReadAt(path) if reaches(&untrusted, *path));
            let reads = graph.parts().filter(|(_, part)| is_steered(part)).map(|(node, _)| node);
            let marked = graph.spread(&Vec::from_iter(reads), |_| false);
            return vec![Marking { marked, is_crossing: false }];
        }
        // Whoever endorses a source has accepted the models that it goes through.
        let endorsed = match test {
            Test::Vouchers(roles) => self.markings(&Test::NotEndorsed(Some(roles.clone()))),
            Test::Trusted => self.markings(&Test::NotEndorsed(None)),
            _ => Rc::default(),
        };
        let failing: Vec<_> =
            graph.sources().filter(|(it, _)| !self.passes(test, it, false)).collect();
        let mut markings = Vec::new();
        for (is_crossing, is_output) in [(false, false), (false, true), (true, false), (true, true)]
        {
            let seeds = failing.iter().filter(|(source, node)| {
                graph.is_output(*node) == is_output
                    && !(is_crossing && self.passes(test, source, true))
            });
            let seeds: Vec<_> = seeds.map(|(_, node)| *node).collect();
            let is_shut = |gate| match (gate, test) {
                (Gate::Waiting, _) => is_output,
                (Gate::Arrival, Test::Trusted) => true,
                (Gate::Declassified, Test::Readers(_)) => !is_crossing,
                (Gate::Endorsed { carried }, Test::Vouchers(_) | Test::Trusted) => {
                    !is_crossing || is_output && reaches(&endorsed, carried)
                }
                _ => false,
            };
            if !seeds.is_empty() && (!is_crossing || graph.has_crossing()) {
                markings.push(Marking { marked: graph.spread(&seeds, is_shut), is_crossing });
            }
        }
        markings
    }
}
