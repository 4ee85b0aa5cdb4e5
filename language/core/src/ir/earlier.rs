//! `earlier-block`: which blocks of a rule must have run before another can.

use super::{BODY, BlockId, Rule, Statement, Trigger};

/// What a block cannot run without.
#[derive(Default)]
struct Causes {
    /// The block that arms it.
    holder: BlockId,
    /// The blocks that request the effect which it waits for. One of them must have run.
    requesters: Vec<BlockId>,
    sees_outcome: bool,
}

/// The causes of each block of a rule whose sites and blocks are numbered in source order.
pub(super) struct Precedence(Vec<Causes>);

impl Precedence {
    pub fn of(rule: &Rule) -> Self {
        let mut precedence = Self(vec![Causes::default()]);
        precedence.add(&rule.body, BODY, &mut Vec::new());
        precedence
    }

    /// `requesters` has the block of each site so far.
    fn add(&mut self, body: &[Statement], holder: BlockId, requesters: &mut Vec<BlockId>) {
        for statement in body {
            match statement {
                Statement::Request(_) => requesters.push(holder),
                Statement::Await(inner) => {
                    let sites = match &inner.trigger {
                        Trigger::Outcome { sites, .. } | Trigger::Notice { sites, .. } => {
                            Some(sites)
                        }
                        _ => None,
                    };
                    let of_site = |site: &u32| *requesters.get(*site as usize).unwrap_or(&BODY);
                    self.0.push(Causes {
                        holder,
                        requesters: sites.into_iter().flatten().map(of_site).collect(),
                        sees_outcome: sites.is_some(),
                    });
                    self.add(&inner.body, inner.block, requesters);
                }
                _ => statement.bodies().iter().for_each(|arm| self.add(arm, holder, requesters)),
            }
        }
    }

    /// Whether `earlier` has seen an outcome by the time that `block` runs.
    pub fn has_seen(&self, earlier: BlockId, block: BlockId) -> bool {
        if earlier > block || !self.0[earlier as usize].sees_outcome {
            return false;
        }
        let outward = std::iter::successors(Some(block), |at| Some(self.0[*at as usize].holder));
        if outward.take_while(|at| *at >= earlier).any(|at| at == earlier) {
            return true;
        }
        // A block's causes all come before it, so one pass from `earlier` on decides each.
        let mut follows = vec![true];
        for Causes { holder, requesters, .. } in &self.0[earlier as usize + 1..=block as usize] {
            let is_after = |at: &BlockId| *at >= earlier && follows[(at - earlier) as usize];
            let by_request = !requesters.is_empty() && requesters.iter().all(is_after);
            follows.push(by_request || is_after(holder));
        }
        follows.ends_with(&[true])
    }
}
