//! The WhippleScript compiler: source to checked IR.

mod diagnostic;
mod report;

use std::borrow::Cow;

pub use diagnostic::{Diagnostic, Severity, Span, render};
pub use report::{EffectLowering, RuleLowering, lowering};
use whip_core::ir::Program;

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Compiled {
    /// `None` exactly when one of the diagnostics is an error.
    pub program: Option<Program>,
    pub diagnostics: Vec<Diagnostic>,
}

/// Checks every workflow of `source` and lowers the one named `root`, or the only one.
pub fn compile(source: &str, _root: Option<&str>) -> Compiled {
    let diagnostic = Diagnostic {
        code: "parse.unsupported_syntax",
        severity: Severity::Error,
        message: "the compiler accepts no program yet".into(),
        source_span: Span { start: 0, end: normalize(source).len() },
        suggestion: String::new(),
    };
    Compiled { program: None, diagnostics: vec![diagnostic] }
}

/// Drops a leading byte order mark and makes every line end in LF. Spans count bytes of this text.
pub fn normalize(source: &str) -> Cow<'_, str> {
    let source = source.strip_prefix('\u{feff}').unwrap_or(source);
    if source.contains('\r') { source.replace("\r\n", "\n").replace('\r', "\n").into() } else { source.into() }
}
