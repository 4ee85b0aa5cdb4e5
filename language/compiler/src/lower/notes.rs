//! Notes for the flow checker: where each statement was written, and the redactions that feed it.

use super::{RuleSpans, Spans};
use crate::diagnostic::Span;
use crate::syntax::tree::Name;
use std::sync::Arc;
use whip_core::ir::notes::{Notes, Place, RuleNotes, StatementNotes};
use whip_core::ir::{Expr, Statement};

pub(super) type Projections = Vec<Arc<[Expr]>>;

#[derive(Default)]
pub(super) struct Noted {
    /// The statement of the source that is being lowered.
    at: Span,
    /// What it has read so far.
    projections: Projections,
    pub statements: Vec<StatementNotes>,
}

impl Noted {
    /// Gives where it was.
    pub fn move_to(&mut self, statement: Span) -> Span {
        self.projections.clear();
        std::mem::replace(&mut self.at, statement)
    }

    pub fn read(&mut self, projections: &[Arc<[Expr]>]) {
        for new in projections {
            if !self.projections.iter().any(|old| Arc::ptr_eq(old, new)) {
                self.projections.push(new.clone());
            }
        }
    }

    pub fn take(&mut self) -> Projections {
        std::mem::take(&mut self.projections)
    }

    pub fn emit(&mut self, statement: &Statement) {
        if !matches!(statement, Statement::Await(_) | Statement::Branch(_)) {
            let projections = self.projections.clone();
            self.statements.push(StatementNotes { place: place(self.at), projections });
        }
    }
}

fn place(Span { start, end }: Span) -> Place {
    Place { start, end }
}

impl RuleSpans {
    pub(super) fn of(name: &Name) -> Self {
        Self { name: name.span, patterns: Vec::new(), statements: Vec::new() }
    }
}

impl From<Spans> for Notes {
    fn from(spans: Spans) -> Self {
        let noted = |RuleSpans { name, patterns, statements }| RuleNotes {
            name: place(name),
            patterns: patterns.into_iter().map(place).collect(),
            statements,
        };
        Self { rules: spans.rules.into_iter().map(noted).collect(), trackers: spans.trackers }
    }
}
