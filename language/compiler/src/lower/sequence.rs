//! A block's statements in order, where one may make the rest wait: `then`, a step or a region.

use super::Lowerer;
use super::cursor::truth;
use super::region::Exit;
use super::scope::{BoundEffect, Role};
use crate::diagnostic::{Code, Diagnostic, Span};
use crate::expand::THEN_PREFIX;
use crate::syntax::tree::{Effect, Handler, Name, Statement};
use std::rc::Rc;
use whip_core::ir::{Predicate, Site};
use whip_core::limits::NESTING;

/// What the statements after one wait for.
pub(super) enum Rest {
    Nothing,
    /// Whatever the statement itself waited for.
    Same,
    /// An effect's success, and the name that its value then has.
    Success(Rc<BoundEffect>, Option<Name>),
    Exit(Exit),
    /// The end of whichever branch was taken.
    Join(Vec<Site>),
}

/// Whether something waits for the end of a block.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum End {
    Free,
    /// Its end is marked, if it comes in a later commit than its start.
    Watched,
    /// Its end is always marked.
    Joined,
}

pub(super) fn then_name(name: &Name) -> Name {
    Name { text: format!("{THEN_PREFIX}{name}").into(), span: name.span }
}

impl Lowerer<'_> {
    /// A block inside another. Gives the site of the cell that marks its end, if it has one.
    pub(super) fn block(
        &mut self,
        statements: &[Statement],
        end: End,
        opener: Span,
    ) -> Option<Site> {
        self.scoped(|this| this.descend(opener).then(|| this.sequence(statements, end)).flatten())
    }

    /// Goes one level deeper, if the limit allows.
    fn descend(&mut self, span: Span) -> bool {
        self.scope.depth += 1;
        if self.scope.depth > NESTING {
            self.diagnostics.push(Diagnostic::too_deep("blocks", span));
        }
        self.scope.depth <= NESTING
    }

    pub(super) fn sequence(&mut self, statements: &[Statement], end: End) -> Option<Site> {
        let start = self.scope.cursor.depth();
        let is_rule_body = self.scope.depth == 0;
        let mut put_off = Vec::new();
        let mark = self.scoped(|this| {
            let ordered = this.in_order(statements);
            let mut left = ordered.as_slice();
            while let [statement, later @ ..] = left {
                left = later;
                let depth = this.scope.cursor.depth();
                // `on failure` covers the whole rule, even when it is written after a `then`.
                if is_rule_body && depth > start && matches!(statement, Statement::OnFailure { .. })
                {
                    put_off.push(*statement);
                    continue;
                }
                let rest = this.statement(statement, end != End::Free || !later.is_empty());
                if !matches!(rest, Rest::Same) {
                    this.scope.cursor.close_to(depth);
                }
                if let (Rest::Success(step, name), true) = (&rest, this.scope.is_stepping) {
                    left = this.handlers(step, name.as_ref(), left);
                }
                if this.budget.is_exhausted() || !this.wait_for(rest, statement) {
                    break;
                }
            }
            let is_later = this.scope.cursor.depth() > start;
            (end == End::Joined || end == End::Watched && is_later).then(|| this.keep(truth(true)))
        });
        self.scope.cursor.close_to(start);
        for handler in put_off {
            self.enclosed(|this| this.statement(handler, false));
        }
        mark
    }

    /// Opens the block that the rest goes in. False if that would be too deep.
    fn wait_for(&mut self, rest: Rest, statement: &Statement) -> bool {
        match rest {
            Rest::Nothing | Rest::Same => return true,
            Rest::Success(effect, name) => {
                effect.sites.iter().for_each(|site| drop(self.scope.unhandled.swap_remove(site)));
                let block = match self.variants(&effect).filter(|_| self.scope.is_stepping) {
                    Some([granted, _]) => self.open_variant(&effect, granted),
                    None => {
                        self.refuse_plain_success(&effect, statement.span());
                        self.open_outcome(&effect.sites, Predicate::Succeeds)
                    }
                };
                if let Some(name) = name {
                    self.scope.names.aliases.insert(name.text.clone());
                    let value = self.outcome(block, &effect, Predicate::Succeeds);
                    self.bind(&name, value, Role::Result(effect));
                }
            }
            Rest::Exit(exit) => self.open_exit(exit),
            Rest::Join(marks) => _ = self.open_outcome(&marks, Predicate::Succeeds),
        }
        self.descend(statement.span())
    }

    /// Whether the rest of a flow waits for this statement, or for something in its branches.
    pub(super) fn has_step(&self, statement: &Statement) -> bool {
        match statement {
            Statement::Effect(effect) => !self.is_inline_call(effect),
            Statement::Then { .. } | Statement::Region(_) => true,
            Statement::Case { .. } | Statement::When { .. } => {
                statement.bodies().into_iter().flatten().any(|inner| self.has_step(inner))
            }
            _ => false,
        }
    }

    /// An effect of a flow. It is always bound, so that a failure with no handler fails the instance.
    pub(super) fn step(&mut self, effect: &Effect) -> Rest {
        let written = effect.modifiers.binding.clone();
        let text = format!("{THEN_PREFIX}{}", self.next_site()).into();
        let name = written.clone().unwrap_or(Name { text, span: effect.keyword.span });
        Rest::Success(self.effect(effect, Some(&name)), written)
    }

    /// Lowers the handlers, and the `after` blocks of the step, that `left` starts with.
    fn handlers<'l, 's>(
        &mut self,
        step: &Rc<BoundEffect>,
        name: Option<&Name>,
        mut left: &'l [&'s Statement],
    ) -> &'l [&'s Statement] {
        while let [statement, later @ ..] = left {
            match statement {
                Statement::Handler(handler) => self.handler(step, name, handler),
                Statement::After(after)
                    if name.is_some_and(|name| name.text == after.effect.text) =>
                {
                    self.enclosed(|this| this.after(after))
                }
                _ => break,
            }
            left = later;
        }
        left
    }

    fn handler(&mut self, step: &Rc<BoundEffect>, name: Option<&Name>, handler: &Handler) {
        let Handler { predicate, alias, body, span } = handler;
        let refusal = self
            .variants(step)
            .filter(|_| *predicate == Predicate::Fails)
            .map(|[_, refusal]| refusal);
        for variant in [None].into_iter().chain(refusal.map(Some)) {
            self.enclosed(|this| {
                let value = match variant {
                    None => {
                        let block = this.open_outcome(&step.sites, *predicate);
                        this.outcome(block, step, *predicate)
                    }
                    Some(variant) => {
                        let block = this.open_variant(step, variant);
                        this.refusal(block, step, variant)
                    }
                };
                this.scoped(|this| {
                    for name in name.into_iter().chain(alias) {
                        this.bind(name, value.clone(), Role::Value);
                    }
                    this.block(body, End::Free, *span);
                });
            });
        }
    }

    pub(super) fn stray_handler(&mut self, span: Span) {
        if self.scope.is_flow {
            let message = "there is no step just above this handler";
            self.report(Code::IncompatibleClause, span, message, "put it directly after an effect");
        } else {
            let (message, suggestion) =
                ("only a flow has this handler", "write `after x fails` or `after x times out`");
            self.report(Code::UnknownClause, span, message, suggestion);
        }
    }
}
