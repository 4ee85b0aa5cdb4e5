//! Notes for the passes that read the IR: where each statement and each of its values was written,
//! and the redactions that feed it.

use super::{RuleSpans, Spans};
use crate::diagnostic::Span;
use crate::syntax::tree::Name;
use std::sync::Arc;
use whip_core::Text;
use whip_core::ir::notes::{Notes, Place, RuleNotes, StatementNotes};
use whip_core::ir::{Expr, Statement};
use whip_core::sure::{Culprit, fingerprint};

pub(super) type Projections = Vec<Arc<[Expr]>>;

/// Where an expression was written.
pub(super) struct Written {
    /// The position of the first statement that was emitted after it.
    statement: usize,
    /// The statement of the source that it is in.
    within: Span,
    expr: u64,
    field: Option<Text>,
    span: Span,
}

#[derive(Default)]
pub(super) struct Noted {
    /// The statement of the source that is being lowered.
    at: Span,
    /// What it has read so far.
    projections: Projections,
    pub statements: Vec<StatementNotes>,
    pub values: Vec<Written>,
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

    pub fn value(&mut self, expr: &Expr, field: Option<&Text>, span: Span) {
        if !matches!(expr, Expr::Constant(_)) {
            let (statement, within) = (self.statements.len(), self.at);
            let (expr, field) = (fingerprint(expr), field.cloned());
            self.values.push(Written { statement, within, expr, field, span });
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
        Self { name: name.span, patterns: Vec::new(), statements: Vec::new(), values: Vec::new() }
    }

    /// Where a value of the nth statement that holds no other was written, or else the statement.
    pub(crate) fn span_of(&self, statement: usize, culprit: &Culprit) -> Span {
        let at = self.statements.get(statement).map(|notes| notes.place);
        let before = &self.values[..self.values.partition_point(|it| it.statement <= statement)];
        let own = before.iter().rev().take_while(|it| Some(place(it.within)) == at);
        let mut same = own.filter(|it| it.expr == culprit.expr);
        let written = same.clone().find(|it| it.field == culprit.field).or_else(|| same.next());
        let whole = at.map_or(self.name, |Place { start, end }| Span { start, end });
        written.map_or(whole, |it| it.span)
    }
}

impl From<Spans> for Notes {
    fn from(spans: Spans) -> Self {
        let noted = |RuleSpans { name, patterns, statements, .. }| RuleNotes {
            name: place(name),
            patterns: patterns.into_iter().map(place).collect(),
            statements,
        };
        Self { rules: spans.rules.into_iter().map(noted).collect(), trackers: spans.trackers }
    }
}
