//! Which block of a rule holds each of its awaits and requests.

use super::{Await, BODY, BlockId, Predicate, Rule, Site, Statement, Trigger};
use std::ops::Range;

#[derive(Default)]
pub struct Nesting<'a> {
    /// In the order of their blocks.
    pub awaits: Vec<Nested<'a>>,
    /// The block that requests each site.
    pub requesters: Vec<BlockId>,
}

pub struct Nested<'a> {
    pub inner: &'a Await,
    /// The block whose commit can arm it.
    pub holder: BlockId,
    /// The sites in its own list of statements, at any depth. It is armed by the time that one of
    /// them is requested.
    pub covers: Range<Site>,
}

impl Rule {
    pub fn nesting(&self) -> Nesting<'_> {
        let mut nesting = Nesting::default();
        nesting.visit(&self.body, BODY);
        nesting
    }

    /// Whether an `after` that takes more than success may be armed after its effect is requested.
    pub fn has_late_handler(&self) -> bool {
        self.nesting().awaits.iter().any(|Nested { inner, covers, .. }| {
            matches!(&inner.trigger, Trigger::Outcome { sites, predicate }
                if *predicate != Predicate::Succeeds && !sites.iter().all(|it| covers.contains(it)))
        })
    }
}

impl<'a> Nesting<'a> {
    /// Whether the block `earlier` must have seen an outcome by the time that `block` runs. A block
    /// follows the one that holds it, and one of those that request its effect.
    pub fn has_seen(&self, earlier: BlockId, block: BlockId) -> bool {
        let at = |block: BlockId| &self.awaits[block as usize - 1];
        let sites = |block: BlockId| match &at(block).inner.trigger {
            Trigger::Outcome { sites, .. } | Trigger::Notice { sites, .. } => Some(sites),
            _ => None,
        };
        if !(1..=block).contains(&earlier) || sites(earlier).is_none() {
            return false;
        }
        let holder = |block: &BlockId| (*block > earlier).then(|| at(*block).holder);
        if std::iter::successors(Some(block), holder).last() == Some(earlier) {
            return true;
        }
        // Only the blocks before one can count as its causes, so one pass decides each.
        let mut follows = vec![true];
        for later in earlier + 1..=block {
            let is_after = |cause: BlockId| {
                cause.checked_sub(earlier).is_some_and(|it| follows.get(it as usize) == Some(&true))
            };
            let is_late =
                |site: &Site| self.requesters.get(*site as usize).is_some_and(|it| is_after(*it));
            let by_request =
                sites(later).is_some_and(|it| !it.is_empty() && it.iter().all(is_late));
            follows.push(by_request || is_after(at(later).holder));
        }
        follows.ends_with(&[true])
    }

    fn visit(&mut self, statements: &'a [Statement], holder: BlockId) {
        let (first, mut own) = (self.requesters.len() as Site, vec![]);
        for statement in statements {
            match statement {
                Statement::Request(_) => self.requesters.push(holder),
                Statement::Await(inner) => {
                    own.push(self.awaits.len());
                    self.awaits.push(Nested { inner, holder, covers: 0..0 });
                    self.visit(&inner.body, inner.block);
                }
                Statement::Branch(arms) => {
                    arms.iter().for_each(|arm| self.visit(&arm.body, holder))
                }
                _ => {}
            }
        }
        for at in own {
            self.awaits[at].covers = first..self.requesters.len() as Site;
        }
    }
}
