//! Removes the sugar that needs no types, and bounds what sugar may grow into.

use crate::diagnostic::{Code, Diagnostic, Diagnostics, Span};
use crate::syntax::tree::{After, File, ItemKind, Name, Statement};
use whip_core::ir::Predicate;
use whip_core::limits::NESTING;

/// Starts the name of the effect that a `then` requests.
const THEN_PREFIX: &str = "__then_";

/// The most fields, expressions and declarations that a program may have the compiler copy.
const MOST_COPIES: usize = 4_000_000;

/// Counts copies, by which a small source could otherwise become a huge program.
#[derive(Default)]
pub(crate) struct Budget {
    spent: usize,
}

impl Budget {
    /// Whether `copies` more are within the limit. Reports it when they first are not.
    pub(crate) fn spend(
        &mut self,
        copies: usize,
        span: Span,
        diagnostics: &mut Diagnostics,
    ) -> bool {
        let was_exhausted = self.is_exhausted();
        self.spent = self.spent.saturating_add(copies);
        if self.is_exhausted() && !was_exhausted {
            let message =
                format!("the program expands past the limit of {MOST_COPIES} copied parts");
            let suggestion = "`from` copies its fields, `coerce` its prompt and types, and each \
                              workflow the shared declarations: make those smaller or fewer";
            diagnostics.report(Code::ExpansionLimit, span, message, suggestion);
        }
        !self.is_exhausted()
    }

    pub(crate) fn is_exhausted(&self) -> bool {
        self.spent > MOST_COPIES
    }
}

pub(crate) fn expand(file: &mut File, diagnostics: &mut Diagnostics) {
    let own = file.workflows.iter_mut().flat_map(|workflow| &mut workflow.items);
    for item in file.shared.iter_mut().chain(own) {
        if let ItemKind::Rule(rule) = &mut item.kind {
            // A handler stays at the top of the body, even when it is written after a `then`.
            let is_handler =
                |statement: &mut Statement| matches!(statement, Statement::OnFailure { .. });
            let is_then = |statement: &Statement| matches!(statement, Statement::Then { .. });
            let first_then = rule.body.iter().position(is_then).unwrap_or(rule.body.len());
            let mut handlers: Vec<_> = rule.body.extract_if(first_then.., is_handler).collect();
            for statements in [&mut rule.body, &mut handlers] {
                if let Err(diagnostic) = block(statements, 0, rule.name.span) {
                    diagnostics.push(diagnostic);
                }
            }
            rule.body.append(&mut handlers);
        }
    }
}

/// `depth` counts the blocks around this one, and `opener` is where the innermost starts.
fn block(statements: &mut Vec<Statement>, depth: usize, opener: Span) -> Result<(), Diagnostic> {
    if depth > NESTING {
        return Err(Diagnostic::too_deep("blocks", opener));
    }
    let mut written = statements.iter().filter_map(|statement| match statement {
        Statement::Effect(effect) => effect.binding.as_ref(),
        Statement::Cancel(name) | Statement::After(After { effect: name, .. }) => Some(name),
        _ => None,
    });
    written.try_for_each(refuse_generated_name)?;
    expand_then(statements)?;
    statements.iter_mut().try_for_each(|statement| match statement {
        Statement::After(after) => block(&mut after.body, depth + 1, after.effect.span),
        Statement::OnFailure { alias, body } => block(body, depth + 1, alias.span),
        Statement::Case { arms, .. } => {
            arms.iter_mut().try_for_each(|arm| block(&mut arm.body, depth + 1, arm.span))
        }
        _ => Ok(()),
    })
}

/// Turns the first `then v <- E` into `E as __then_v` and an `after` around the rest of the block.
fn expand_then(statements: &mut Vec<Statement>) -> Result<(), Diagnostic> {
    let mut rest = std::mem::take(statements).into_iter();
    while let Some(statement) = rest.next() {
        let Statement::Then { name, mut effect } = statement else {
            statements.push(statement);
            continue;
        };
        let generated = Name { text: format!("{THEN_PREFIX}{name}").into(), span: name.span };
        if let Some(second) = effect.binding.replace(generated.clone()) {
            let message = format!("`then` already names this result `{name}`");
            let suggestion = format!("remove `as {second}`");
            return Err(Diagnostic::new(Code::InvalidExpansion, second.span, message, suggestion));
        }
        statements.push(Statement::Effect(effect));
        statements.push(Statement::After(After {
            effect: generated,
            predicate: Predicate::Succeeds,
            alias: Some(name),
            body: rest.by_ref().collect(),
            generated: true,
        }));
    }
    Ok(())
}

pub(crate) fn refuse_generated_name(name: &Name) -> Result<(), Diagnostic> {
    if !name.text.starts_with(THEN_PREFIX) {
        return Ok(());
    }
    let message = format!("names that start with `{THEN_PREFIX}` are kept for `then`");
    Err(Diagnostic::new(Code::InvalidExpansion, name.span, message, "choose another name"))
}
