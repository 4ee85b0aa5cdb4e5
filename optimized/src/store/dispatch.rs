//! Finds the filters that a row passes, without trying those that want other constants.

use crate::evaluate::Scope;
use crate::node::{Node, signature};
use crate::value::compare::hash;
use hashbrown::HashMap;
use whip_core::ir::CompareOp;
use whip_core::value::Value;

#[derive(Default)]
pub(crate) struct Dispatch {
    /// The filters with no constant to go by.
    always: Vec<Filter>,
    groups: Vec<Group>,
    group_by_key: HashMap<String, usize>,
}

/// The filters that compare the same parts of a row with constants.
struct Group {
    key: Vec<Node>,
    by_constants: HashMap<u64, Vec<Filter>>,
}

struct Filter {
    tests: Vec<Node>,
    target: usize,
}

impl Dispatch {
    /// Sends the rows that pass `tests`, which read the row as variable 0, to `target`.
    pub(crate) fn add(&mut self, tests: Vec<Node>, target: usize, by_constants: bool) {
        let mut wanted: Vec<_> = tests.iter().filter_map(constant_test).collect();
        if wanted.is_empty() || !by_constants {
            return self.always.push(Filter { tests, target });
        }
        wanted.sort_by_cached_key(|(part, _)| signature(part));
        let key: Vec<Node> = wanted.iter().map(|(part, _)| (*part).clone()).collect();
        let constants = wanted.iter().fold(0, |seed, (_, constant)| hash(seed, constant));
        let group = *self.group_by_key.entry(signature(&key)).or_insert_with(|| {
            self.groups.push(Group { key, by_constants: HashMap::new() });
            self.groups.len() - 1
        });
        let filters = self.groups[group].by_constants.entry(constants).or_default();
        filters.push(Filter { tests, target });
    }

    #[inline]
    pub(super) fn each(&self, row: &Scope, mut visit: impl FnMut(usize)) {
        let (mut filters, mut groups) = (self.always.as_slice(), self.groups.iter());
        loop {
            for filter in filters {
                if filter.tests.iter().all(|test| row.holds(test)) {
                    visit(filter.target);
                }
            }
            let Some(group) = groups.next() else { return };
            let wanting = row.hash(&group.key).and_then(|key| group.by_constants.get(&key));
            filters = wanting.map_or(&[], Vec::as_slice);
        }
    }
}

fn constant_test(test: &Node) -> Option<(&Node, &Value)> {
    let Node::Compare(CompareOp::Equal, operands) = test else { return None };
    match &**operands {
        [part, Node::Constant(constant)] | [Node::Constant(constant), part] => {
            Some((part, constant))
        }
        _ => None,
    }
}
