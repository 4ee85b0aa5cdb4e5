//! Limits on how large a program may become once its actions, patterns and `from` are written out.

use crate::diagnostic::{Code, Diagnostic, Diagnostics, Span};
use crate::syntax::tree::{Name, Statement};
pub(crate) use whip_core::ir::THEN_PREFIX;

/// The most fields, expressions and declarations that a program may have the compiler copy.
const MAX_COPIED_PARTS: usize = 4_000_000;

/// The most statements of a program, with its actions written out.
pub(crate) const MAX_STATEMENTS: usize = 1_000_000;

/// About this much of an action's text counts as one copied part.
const BYTES_PER_PART: usize = 16;

/// The size that a block will have with its calls written out. It is computed before anything is
/// copied, so that a program that doubles at each call is refused at once.
#[derive(Clone, Copy, Default)]
pub(crate) struct Weight {
    pub statements: usize,
    /// The length of the source of the actions that it calls.
    pub bytes: usize,
}

impl Weight {
    /// `action` gives the weight of one call.
    pub(crate) fn of(block: &[Statement], action: &impl Fn(&Name) -> Self) -> Self {
        let one = |statement: &Statement| {
            let own = Self { statements: 1, bytes: 0 };
            let own = statement.callee().map_or(own, |callee| own.plus(action(callee)));
            let inside = statement.bodies().into_iter().enumerate().map(|(position, body)| {
                let once = Self::of(body, action);
                // A lapse arm stands in two places, and so may a handler.
                let is_doubled = matches!(
                    (statement, position),
                    (Statement::Region(_), 1) | (Statement::Handler(_), _)
                );
                if is_doubled { once.plus(once) } else { once }
            });
            inside.fold(own, Self::plus)
        };
        block.iter().map(one).fold(Self::default(), Self::plus)
    }

    pub(crate) fn plus(self, other: Self) -> Self {
        Self {
            statements: self.statements.saturating_add(other.statements),
            bytes: self.bytes.saturating_add(other.bytes),
        }
    }
}

/// Counts copies, by which a small source could otherwise become a huge program.
#[derive(Default)]
pub(crate) struct Budget {
    copies: usize,
    statements: usize,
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
        self.copies = self.copies.saturating_add(copies);
        if self.is_exhausted() && !was_exhausted {
            let message =
                format!("the program expands past the limit of {MAX_COPIED_PARTS} copied parts");
            let suggestion = "`from` copies its fields, `coerce` its prompt and types, a call its \
                              action, and each workflow the shared declarations: make those \
                              smaller or fewer";
            diagnostics.report(Code::ExpansionLimit, span, message, suggestion);
        }
        !self.is_exhausted()
    }

    /// Whether a block of this weight may be written out. Reports it when one first may not.
    pub(crate) fn admit(
        &mut self,
        weight: Weight,
        span: Span,
        diagnostics: &mut Diagnostics,
    ) -> bool {
        let was_exhausted = self.is_exhausted();
        self.statements = self.statements.saturating_add(weight.statements);
        if self.is_exhausted() && !was_exhausted {
            diagnostics.push(too_many_statements(span));
        }
        self.spend(weight.bytes / BYTES_PER_PART, span, diagnostics)
    }

    pub(crate) fn is_exhausted(&self) -> bool {
        self.copies > MAX_COPIED_PARTS || self.statements > MAX_STATEMENTS
    }
}

pub(crate) fn too_many_statements(span: Span) -> Diagnostic {
    let message = format!("the program expands past the limit of {MAX_STATEMENTS} statements");
    let suggestion = "each call copies its action, and each `apply` its pattern; to repeat work, \
                      record a fact for each piece and let a rule match it";
    Diagnostic::new(Code::ExpansionLimit, span, message, suggestion)
}

pub(crate) fn refuse_generated_name(name: &Name) -> Result<(), Diagnostic> {
    if !name.text.starts_with(THEN_PREFIX) {
        return Ok(());
    }
    let message = format!("names that start with `{THEN_PREFIX}` are kept for `then`");
    Err(Diagnostic::new(Code::InvalidExpansion, name.span, message, "choose another name"))
}
