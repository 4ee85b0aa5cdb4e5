//! The WhippleScript compiler: source to checked IR.
//!
//! The passes, in order: `syntax` reads the text, `expand` removes sugar, `bundle` gives each
//! workflow its items, `declare` resolves their types, `lower` checks and translates the rules, and
//! `graph` checks how the rules feed each other.

mod bundle;
mod declare;
mod diagnostic;
mod expand;
mod graph;
mod lower;
mod report;
mod syntax;
mod types;

pub use diagnostic::{Diagnostic, Severity, Span, render};
pub use report::{Dependency, EffectLowering, RuleLowering, lowering};

use diagnostic::Diagnostics;
use std::borrow::Cow;
use whip_core::ir::Program;

/// Enough for every pass at the nesting limit, even in a debug build.
const STACK_BYTES: usize = 32 << 20;

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Compiled {
    /// `None` exactly when one of the diagnostics is an error.
    pub program: Option<Program>,
    /// In source order: at most 100 errors and 100 warnings.
    pub diagnostics: Vec<Diagnostic>,
}

/// Checks every workflow of `source` and lowers the one named `root`, or the only one.
pub fn compile(source: &str, root: Option<&str>) -> Compiled {
    let source = normalize(source);
    let mut diagnostics = Diagnostics::default();
    let passes = || run_passes(&source, root, &mut diagnostics);
    let program = stacker::maybe_grow(STACK_BYTES, STACK_BYTES, passes);
    let program = program.filter(|_| !diagnostics.has_errors());
    Compiled { program, diagnostics: diagnostics.into_sorted() }
}

fn run_passes(source: &str, root: Option<&str>, diagnostics: &mut Diagnostics) -> Option<Program> {
    let mut file = syntax::parse(source, diagnostics);
    expand::expand(&mut file, diagnostics);
    // An item that could not be read would make every use of it an error too.
    if diagnostics.has_errors() {
        return None;
    }
    let root = bundle::root(&file, root, diagnostics);
    let mut budget = expand::Budget::default();
    let mut chosen = None;
    for (position, workflow) in file.workflows.iter().enumerate() {
        let items = bundle::items(&file, position, &mut budget, diagnostics)?;
        let declarations = declare::declare(&items, diagnostics);
        let (program, spans) =
            lower::lower(workflow, &items, declarations, &mut budget, diagnostics);
        graph::check(&program, &spans, diagnostics);
        if root == Some(position) {
            chosen = Some(program);
        }
    }
    chosen
}

/// Drops a leading byte order mark and ends every line with LF. Spans count bytes of this text.
pub fn normalize(source: &str) -> Cow<'_, str> {
    let source = source.strip_prefix('\u{feff}').unwrap_or(source);
    if source.contains('\r') {
        source.replace("\r\n", "\n").replace('\r', "\n").into()
    } else {
        source.into()
    }
}
