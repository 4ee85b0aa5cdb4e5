//! Where the next statement goes: the blocks of the IR that are still open.

use super::sites::Nature;
use super::{Lowerer, compare, field, join, string};
use std::collections::HashMap;
use whip_core::ir::{self, BODY, BlockId, CompareOp, Expr, Predicate, Site, Statement, Trigger};
use whip_core::state::Settled;
use whip_core::value::Value;

enum Opener {
    Await(BlockId, Trigger),
    Guard(Expr),
    /// Whoever opened it takes its statements.
    Detached,
}

struct Frame {
    opener: Opener,
    statements: Vec<Statement>,
    /// The acquires whose `held` block it is.
    holds: Vec<Site>,
    /// The sites from this one on are requested inside it.
    first_site: Site,
}

#[derive(Default)]
pub(super) struct Cursor {
    frames: Vec<Frame>,
    /// The awaits so far.
    pub blocks: BlockId,
    /// The sites of each `after` so far.
    pub awaited: HashMap<BlockId, Vec<Site>>,
    /// The requests so far.
    sites: Site,
}

impl Cursor {
    pub fn depth(&self) -> usize {
        self.frames.len()
    }

    pub fn emit(&mut self, statement: Statement) {
        self.sites += Site::from(matches!(statement, Statement::Request(_)));
        self.frames.last_mut().expect("statements are in a block").statements.push(statement);
    }

    fn open(&mut self, opener: Opener) {
        let first_site = self.sites;
        self.frames.push(Frame { opener, statements: Vec::new(), holds: Vec::new(), first_site });
    }

    /// Whether an await that is opened here is armed by the time that the site is requested.
    pub fn covers(&self, site: Site) -> bool {
        self.frames.last().is_some_and(|frame| frame.first_site <= site)
    }

    /// What follows runs only if `guard` holds.
    pub fn open_guard(&mut self, guard: Expr) {
        self.open(Opener::Guard(guard));
    }

    /// Whether what follows already runs only if `guard` has held.
    pub fn is_under(&self, guard: &Expr) -> bool {
        self.frames.iter().any(|frame| matches!(&frame.opener, Opener::Guard(own) if own == guard))
    }

    pub fn close_to(&mut self, depth: usize) {
        while self.frames.len() > depth {
            let Frame { opener, statements: body, .. } = self.frames.pop().expect("it is deeper");
            match opener {
                Opener::Await(block, trigger) => {
                    self.emit(Statement::Await(ir::Await { block, trigger, body }))
                }
                Opener::Guard(_) if body.is_empty() => {}
                Opener::Guard(guard) => self.emit(Statement::Branch(vec![ir::Arm { guard, body }])),
                Opener::Detached => unreachable!("`detached` closes its own frame"),
            }
        }
    }

    fn awaits(&self) -> impl Iterator<Item = (BlockId, &Trigger)> {
        self.frames.iter().rev().filter_map(|frame| match &frame.opener {
            Opener::Await(block, trigger) => Some((*block, trigger)),
            _ => None,
        })
    }

    /// The block that the next statement commits with.
    pub fn commit(&self) -> BlockId {
        self.awaits().next().map_or(BODY, |(block, _)| block)
    }

    /// An open block that has seen the effect from these sites succeed.
    pub fn success_of(&self, wanted: &[Site]) -> Option<BlockId> {
        self.awaits().find_map(|(block, trigger)| match trigger {
            Trigger::Outcome { sites, predicate: Predicate::Succeeds } if sites == wanted => {
                Some(block)
            }
            _ => None,
        })
    }

    /// Whether every outcome that `expr` reads is that of an open block.
    pub fn can_read(&self, expr: &Expr) -> bool {
        match expr {
            Expr::Outcome(wanted) => self.awaits().any(|(block, _)| block == *wanted),
            _ => expr.operands().into_iter().all(|operand| self.can_read(operand)),
        }
    }

    pub fn hold(&mut self, acquires: &[Site]) {
        self.frames.last_mut().expect("a block is open").holds.extend(acquires);
    }

    /// The acquires whose `held` blocks are open.
    pub fn held(&self) -> impl Iterator<Item = Site> {
        self.frames.iter().flat_map(|frame| frame.holds.iter().copied())
    }
}

pub(super) fn truth(value: bool) -> Expr {
    Expr::Constant(Value::Bool(value))
}

/// The value of the effect from these sites as it stands, or null.
pub(super) fn value_at(sites: &[Site]) -> Expr {
    field(Expr::Effect(sites.into()), "value")
}

pub(super) fn has_completed(sites: &[Site]) -> Expr {
    let tag = field(Expr::Effect(sites.into()), "tag");
    compare(CompareOp::Equal, tag, string(Settled::Completed.tag()))
}

impl Lowerer<'_> {
    pub(super) fn emit(&mut self, statement: Statement) {
        self.scope.noted.emit(&statement);
        self.scope.cursor.emit(statement);
    }

    /// The statements that `inner` emits.
    pub(super) fn detached(&mut self, inner: impl FnOnce(&mut Self)) -> Vec<Statement> {
        self.scope.cursor.open(Opener::Detached);
        self.enclosed(inner);
        self.scope.cursor.frames.pop().expect("it was opened above").statements
    }

    /// Runs `inner`, and then closes the blocks that it opened.
    pub(super) fn enclosed<T>(&mut self, inner: impl FnOnce(&mut Self) -> T) -> T {
        let depth = self.scope.cursor.depth();
        let result = inner(self);
        self.scope.cursor.close_to(depth);
        result
    }

    /// What follows runs on `trigger`, unless a region around it has lapsed by then.
    pub(super) fn open_await(&mut self, trigger: Trigger) -> BlockId {
        let cursor = &mut self.scope.cursor;
        cursor.blocks += 1;
        cursor.open(Opener::Await(cursor.blocks, trigger));
        let is_live = |site: &Site| compare(CompareOp::NotEqual, value_at(&[*site]), truth(false));
        match self.scope.regions.as_slice() {
            [] => {}
            [only] => cursor.open_guard(is_live(only)),
            several => cursor.open_guard(join(Expr::And, several.iter().map(is_live))),
        }
        cursor.blocks
    }

    pub(super) fn open_outcome(&mut self, sites: &[Site], predicate: Predicate) -> BlockId {
        for site in sites {
            self.scope.sites[*site as usize].watch(predicate, self.scope.cursor.covers(*site));
        }
        let block = self.open_await(Trigger::Outcome { sites: sites.into(), predicate });
        self.scope.cursor.awaited.insert(block, sites.into());
        block
    }

    pub(super) fn resolve(&mut self, site: Site, value: Expr) {
        self.emit(Statement::Resolve(ir::Resolve { site, fails: false, value }));
    }

    pub(super) fn reject(&mut self, site: Site, value: Expr) {
        self.emit(Statement::Resolve(ir::Resolve { site, fails: true, value }));
    }

    /// Keeps a value for the firing's later blocks, which can also wait for it.
    pub(super) fn keep(&mut self, value: Expr) -> Site {
        let site = self.request_scope(Nature::Cell, None);
        self.resolve(site, value);
        site
    }
}
