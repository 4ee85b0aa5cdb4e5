//! What the compiler has to say about a program.

mod code;
mod render;
pub(crate) mod wording;

pub(crate) use code::Code;
pub use render::render;

use serde::Serialize;
use whip_core::limits::NESTING;

/// The most errors, and the most warnings, that one run reports.
const MAX_REPORTED: usize = 100;

/// Byte offsets into the [normalized](crate::normalize) source.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Span {
    pub start: usize,
    pub end: usize,
}

impl Span {
    pub(crate) fn new(start: usize, length: usize) -> Self {
        Self { start, end: start + length }
    }

    pub(crate) fn through(self, last: Self) -> Self {
        Self { start: self.start, end: last.end }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Severity {
    Error,
    Warning,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Diagnostic {
    /// Such as `type.unknown_field`.
    pub code: &'static str,
    pub severity: Severity,
    pub message: String,
    /// The included file that the span is in, if it is not in the program's own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    pub source_span: Span,
    pub suggestion: String,
}

impl Diagnostic {
    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }

    /// An error that a later pass, outside the compiler, has found.
    #[doc(hidden)]
    pub fn error(code: &'static str, message: String, suggestion: String) -> Self {
        let (severity, source_span) = (Severity::Error, Span::default());
        Self { code, severity, message, path: None, source_span, suggestion }
    }

    pub(crate) fn new(
        code: Code,
        span: Span,
        message: impl Into<String>,
        suggestion: impl Into<String>,
    ) -> Self {
        Self {
            code: code.text(),
            severity: code.severity(),
            message: message.into(),
            path: None,
            source_span: span,
            suggestion: suggestion.into(),
        }
    }

    /// Moves a span that counts from the start of one text to where that text is placed.
    pub(crate) fn shifted(mut self, base: usize) -> Self {
        self.source_span.start += base;
        self.source_span.end += base;
        self
    }

    /// `what` is a plural, such as "blocks".
    pub(crate) fn too_deep(what: &str, span: Span) -> Self {
        let message = format!("{what} nest past the limit of {NESTING} levels");
        let suggestion = "split this into smaller parts; each link of a chain counts as a level";
        Self::new(Code::NestingLimit, span, message, suggestion)
    }
}

/// The diagnostics of one run.
#[derive(Clone, Default)]
pub(crate) struct Diagnostics {
    errors: Vec<Diagnostic>,
    warnings: Vec<Diagnostic>,
}

impl Diagnostics {
    pub(crate) fn push(&mut self, new: Diagnostic) {
        let kept = if new.is_error() { &mut self.errors } else { &mut self.warnings };
        // A shared declaration is checked once for each workflow.
        // One `from` can copy several fields that are not sure.
        let repeats = |old: &Diagnostic| {
            (old.source_span, old.code) == (new.source_span, new.code)
                && (new.is_error() || old.message == new.message)
        };
        if kept.len() < MAX_REPORTED && !kept.iter().any(repeats) {
            kept.push(new);
        }
    }

    pub(crate) fn report(
        &mut self,
        code: Code,
        span: Span,
        message: impl Into<String>,
        suggestion: impl Into<String>,
    ) {
        self.push(Diagnostic::new(code, span, message, suggestion));
    }

    /// Reports that `name` is none of the `known` names, and suggests one of them.
    pub(crate) fn unknown(
        &mut self,
        code: Code,
        name: &crate::syntax::tree::Name,
        message: String,
        known: impl IntoIterator<Item = impl AsRef<str>>,
        otherwise: &str,
    ) {
        if !self.is_full() {
            self.report(code, name.span, message, wording::suggest(&name.text, known, otherwise));
        }
    }

    pub(crate) fn error_count(&self) -> usize {
        self.errors.len()
    }

    /// Gives another code to the errors of one code, from the nth error on.
    pub(crate) fn recode(&mut self, first: usize, from: Code, to: Code) {
        for error in self.errors[first..].iter_mut().filter(|error| error.code == from.text()) {
            error.code = to.text();
        }
    }

    pub(crate) fn has_errors(&self) -> bool {
        !self.errors.is_empty()
    }

    pub(crate) fn has_any(&self, codes: &[Code]) -> bool {
        self.errors.iter().any(|error| codes.iter().any(|code| code.text() == error.code))
    }

    /// Whether further errors would be dropped.
    pub(crate) fn is_full(&self) -> bool {
        self.errors.len() == MAX_REPORTED
    }

    /// Whether further warnings would be dropped.
    pub(crate) fn has_all_warnings(&self) -> bool {
        self.warnings.len() == MAX_REPORTED
    }

    pub(crate) fn into_sorted(mut self) -> Vec<Diagnostic> {
        self.errors.append(&mut self.warnings);
        self.errors.sort_by_key(|diagnostic| diagnostic.source_span.start);
        self.errors
    }
}
