//! Works out which blocks each effect and block of a rule can make ready.

use super::analysis::{given_paths, requirements, sites_read};
use super::expression::Variables;
use super::{Body, Compiler};
use crate::node::Node;
use std::ops::Range;
use whip_core::ir::{Expr, Trigger};

/// A part of a `broken` block's condition, which holds just when all of its parts do.
pub(crate) struct Part {
    pub condition: Node,
    /// All that it takes from the firing.
    pub inputs: Vec<Node>,
}

impl Compiler<'_> {
    pub(super) fn parts(&mut self, condition: &Expr, variables: &mut Variables) -> Vec<Part> {
        let compile = |part: &Expr| Part {
            condition: self.node(part, variables),
            inputs: given_paths(part).into_iter().map(|path| self.node(path, variables)).collect(),
        };
        requirements(condition).iter().map(compile).collect()
    }
}

impl Body {
    pub(super) fn link_triggers(&mut self) {
        let mut enclosed = vec![];
        for (block, id) in self.blocks.iter().zip(0..) {
            match &block.trigger {
                Some(Trigger::Outcome { sites, predicate }) => {
                    for site in sites {
                        self.sites[*site as usize].predicates.push(*predicate);
                        self.sites[*site as usize].dependents.push(id);
                    }
                }
                Some(Trigger::Notice { sites, .. }) => {
                    sites.iter().for_each(|site| self.sites[*site as usize].dependents.push(id));
                }
                Some(Trigger::Broken { site, condition }) => {
                    self.sites[*site as usize].dependents.push(id);
                    for read in sites_read(condition) {
                        self.sites[read as usize].readers.push(id);
                    }
                }
                Some(Trigger::Quiet { sites, blocks }) => {
                    within(&mut self.sites, sites).for_each(|site| site.scopes.push(id));
                    enclosed.push((id, blocks.clone()));
                }
                Some(Trigger::UnhandledFailure) => self.rescues.push(id),
                None => {}
            }
        }
        for (id, blocks) in enclosed {
            within(&mut self.blocks, &blocks).for_each(|block| block.scopes.push(id));
        }
    }
}

/// A range may be backwards, or reach past the end.
fn within<'a, T>(items: &'a mut [T], range: &Range<u32>) -> impl Iterator<Item = &'a mut T> {
    items.iter_mut().take(range.end as usize).skip(range.start as usize)
}
