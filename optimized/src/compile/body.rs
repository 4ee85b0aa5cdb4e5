//! Compiles a rule's statements, and works out which blocks each effect can make ready.

use super::analysis::{given_paths, requirements, sites_read};
use super::expression::Variables;
use super::{Compiler, Given, Record, outcome_names};
use crate::store::{Code, Query};
use std::collections::BTreeSet;
use std::ops::Range;
use whip_core::Text;
use whip_core::ir::{self, BODY, BlockId, Ending, Expr, Predicate, Target, Trigger, Type};
use whip_core::state::Settled;

#[derive(Default)]
pub(crate) struct Body {
    /// By [`BlockId`].
    pub blocks: Vec<Block>,
    /// By [`ir::Site`].
    pub sites: Vec<Site>,
    /// The `on failure` blocks.
    pub failure_handlers: Vec<BlockId>,
    /// The sites that have late handlers.
    pub exposed: BTreeSet<ir::Site>,
    /// The sites that a `resolve` names.
    pub resolved: BTreeSet<ir::Site>,
}

pub(crate) struct Block {
    /// What makes the block ready. The rule's body has no trigger.
    pub trigger: Option<Trigger>,
    /// The block that arms this one.
    pub parent: BlockId,
    /// The sites that cannot be requested before it is armed.
    covered: Range<usize>,
    pub statements: Vec<Statement>,
    /// What its expressions read of the firing's outcomes and effects.
    pub given: Vec<Given>,
    /// The condition of a `broken` block.
    pub parts: Vec<Part>,
    /// The `quiet` blocks that have it in their range.
    pub scopes: Vec<BlockId>,
}

pub(crate) struct Site {
    pub request: ir::Request,
    /// The agent, if the effect is a turn.
    pub agent: Option<Code>,
    pub input: Code,
    pub due: Option<Code>,
    pub rows: Option<Query>,
    /// The name of its outcome fact, by [`Settled`].
    pub outcome_names: [Text; 4],
    /// The block that requests it.
    pub block: BlockId,
    /// The predicates of the `after` blocks that cover this site.
    predicates: Vec<Predicate>,
    /// The other `after` blocks that wait for more than its success.
    pub late_handlers: Vec<(Predicate, BlockId)>,
    /// The `after`, notice and `broken` blocks that are about its effect.
    pub dependents: Vec<BlockId>,
    /// The `broken` blocks whose conditions read its effect.
    pub readers: Vec<BlockId>,
    /// The `quiet` blocks that have it in their range.
    pub scopes: Vec<BlockId>,
}

pub(crate) enum Statement {
    Record(Record),
    Consume(usize),
    Request(ir::Site),
    Cancel(Vec<ir::Site>),
    Resolve { site: ir::Site, fails: bool, value: Code },
    Arm(BlockId),
    Branch(Vec<(Code, Vec<Statement>)>),
    Terminal { ending: Ending, name: Text, payload: Code, contract: Box<Type> },
}

impl Body {
    /// How many statements that hold no other come before this one, in source order.
    #[cold]
    pub(crate) fn position_of(&self, wanted: &Statement) -> u32 {
        let (mut pending, mut before) = (vec![self.blocks[BODY as usize].statements.iter()], 0);
        while let Some(list) = pending.last_mut() {
            match list.next() {
                None => drop(pending.pop()),
                Some(Statement::Arm(id)) => {
                    pending.push(self.blocks[*id as usize].statements.iter())
                }
                Some(Statement::Branch(arms)) => {
                    pending.extend(arms.iter().rev().map(|(_, arm)| arm.iter()))
                }
                Some(other) if std::ptr::eq(other, wanted) => break,
                Some(_) => before += 1,
            }
        }
        before
    }

    pub(crate) fn takes(predicate: Predicate, status: Settled) -> bool {
        match predicate {
            Predicate::Succeeds => status == Settled::Completed,
            Predicate::Fails => status == Settled::Failed,
            Predicate::TimesOut => status == Settled::TimedOut,
            Predicate::Cancelled => status == Settled::Cancelled,
            Predicate::Completes => true,
        }
    }
}

/// Orders the ready blocks of one firing, as `priority` prescribes.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Rank {
    /// A `quiet`, `broken` or notice block.
    Early,
    Late,
}

impl Block {
    pub(crate) fn rank(&self) -> Rank {
        match self.trigger {
            Some(Trigger::Quiet { .. } | Trigger::Broken { .. } | Trigger::Notice { .. }) => {
                Rank::Early
            }
            Some(Trigger::Outcome { .. } | Trigger::UnhandledFailure) | None => Rank::Late,
        }
    }
}

impl Site {
    /// Whether the outcome is no success, and no `after` that covers the site takes it.
    pub(crate) fn is_uncovered_failure(&self, status: Settled) -> bool {
        status != Settled::Completed
            && !self.predicates.iter().any(|predicate| Body::takes(*predicate, status))
    }
}

impl Compiler<'_> {
    pub(super) fn body(&mut self, rule: &ir::Rule, variables: &mut Variables) -> Body {
        let mut body = Body::default();
        self.block(None, &rule.body, BODY, &mut body, variables);
        body.link_triggers();
        body
    }

    /// Blocks and sites are met in source order, which is how they are numbered.
    fn block(
        &mut self,
        trigger: Option<Trigger>,
        statements: &[ir::Statement],
        parent: BlockId,
        body: &mut Body,
        variables: &mut Variables,
    ) {
        let (id, outer) = (body.blocks.len(), std::mem::take(&mut self.given));
        let parts = match &trigger {
            Some(Trigger::Broken { condition, .. }) => self.parts(condition, variables),
            _ => vec![],
        };
        body.blocks.push(Block {
            trigger,
            parent,
            covered: 0..0,
            statements: vec![],
            given: vec![],
            parts,
            scopes: vec![],
        });
        body.blocks[id].statements = self.statements(statements, id as BlockId, body, variables);
        body.blocks[id].given = std::mem::replace(&mut self.given, outer);
    }

    fn statements(
        &mut self,
        statements: &[ir::Statement],
        block: BlockId,
        body: &mut Body,
        variables: &mut Variables,
    ) -> Vec<Statement> {
        let first_site = body.sites.len();
        let compile = |statement: &ir::Statement| match statement {
            ir::Statement::Record { class, fields } => {
                Statement::Record(self.record(class, fields, variables))
            }
            ir::Statement::Consume(pattern) => {
                self.store.relations[variables.relations[*pattern]].can_shrink = true;
                Statement::Consume(*pattern)
            }
            ir::Statement::Request(request) => {
                body.sites.push(self.site(request, block, variables));
                Statement::Request(request.site)
            }
            ir::Statement::Cancel(sites) => Statement::Cancel(sites.clone()),
            ir::Statement::Resolve(ir::Resolve { site, fails, value }) => {
                body.resolved.insert(*site);
                Statement::Resolve {
                    site: *site,
                    fails: *fails,
                    value: self.code(value, variables),
                }
            }
            ir::Statement::Await(inner) => {
                self.block(Some(inner.trigger.clone()), &inner.body, block, body, variables);
                Statement::Arm(inner.block)
            }
            ir::Statement::Branch(arms) => {
                let arms = arms.iter().map(|arm| {
                    let guard = self.code(&arm.guard, variables);
                    (guard, self.statements(&arm.body, block, body, variables))
                });
                Statement::Branch(arms.collect())
            }
            ir::Statement::Terminal { ending, name, payload } => {
                let contract =
                    self.program.contracts(*ending).iter().find(|each| each.name == *name);
                Statement::Terminal {
                    ending: *ending,
                    name: name.clone(),
                    payload: self.code(payload, variables),
                    contract: contract.expect("a valid program declares it").ty.clone().into(),
                }
            }
        };
        let compiled: Vec<_> = statements.iter().map(compile).collect();
        for statement in &compiled {
            if let Statement::Arm(inner) = statement {
                body.blocks[*inner as usize].covered = first_site..body.sites.len();
            }
        }
        compiled
    }

    fn site(&mut self, request: &ir::Request, block: BlockId, variables: &mut Variables) -> Site {
        let agent = match &request.target {
            Target::Agent(agent) => Some(self.code(agent, variables)),
            Target::None | Target::Named(_) => None,
        };
        let rows = match &request.rows {
            Some(ir::Expr::Count(query)) => Some(self.query(query, variables)),
            _ => None,
        };
        Site {
            agent,
            input: self.code(&request.input, variables),
            due: request.due.as_ref().map(|due| self.code(due, variables)),
            request: request.clone(),
            rows,
            outcome_names: outcome_names(&request.family),
            block,
            predicates: vec![],
            late_handlers: vec![],
            dependents: vec![],
            readers: vec![],
            scopes: vec![],
        }
    }
}

/// One part of a `broken` block's condition. The condition holds exactly when all of its parts do.
pub(crate) struct Part {
    pub condition: Code,
    /// The values that the part reads from the firing. Firings that agree in them share a watch.
    pub inputs: Vec<Code>,
}

impl Compiler<'_> {
    pub(super) fn parts(&mut self, condition: &Expr, variables: &mut Variables) -> Vec<Part> {
        let compile = |part: &Expr| Part {
            condition: self.code(part, variables),
            inputs: given_paths(part).into_iter().map(|path| self.code(path, variables)).collect(),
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
                        let own = &mut self.sites[*site as usize];
                        own.dependents.push(id);
                        if block.covered.contains(&(*site as usize)) {
                            own.predicates.push(*predicate);
                        } else if *predicate != Predicate::Succeeds {
                            own.late_handlers.push((*predicate, id));
                            self.exposed.insert(*site);
                        }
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
                Some(Trigger::UnhandledFailure) => self.failure_handlers.push(id),
                None => {}
            }
        }
        for (id, blocks) in enclosed {
            within(&mut self.blocks, &blocks).for_each(|block| block.scopes.push(id));
        }
    }
}

/// The items in a range. Slicing could panic, since the IR allows a range that is backwards or
/// reaches past the end.
fn within<'a, T>(items: &'a mut [T], range: &Range<u32>) -> impl Iterator<Item = &'a mut T> {
    items.iter_mut().take(range.end as usize).skip(range.start as usize)
}
