//! Diagnostics as a person reads them.

use super::{Diagnostic, Span};
use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};

/// How much of a very long line is shown on each side of a span's start.
const CONTEXT_BYTES: usize = 2000;

/// Shows each diagnostic with its source line, its span and its suggestion.
pub fn render(diagnostics: &[Diagnostic], path: &str, source: &str, color: bool) -> String {
    let source = crate::normalize(source);
    let renderer = if color { Renderer::styled() } else { Renderer::plain() };
    let line_breaks: Vec<usize> = source.match_indices('\n').map(|(at, _)| at).collect();
    let boundary = |at: usize| {
        (0..=at.min(source.len())).rfind(|at| source.is_char_boundary(*at)).unwrap_or(0)
    };
    let one = |diagnostic: &Diagnostic| {
        let Span { start, end } = diagnostic.source_span;
        let start = boundary(start);
        let line = line_breaks.partition_point(|at| *at < start);
        let line_start = line.checked_sub(1).map_or(0, |previous| line_breaks[previous] + 1);
        let line_end = line_breaks.get(line).copied().unwrap_or(source.len());
        let from = boundary(line_start.max(start.saturating_sub(CONTEXT_BYTES)));
        let to = boundary(line_end.min(start + CONTEXT_BYTES));
        let marked = start - from..boundary(end.clamp(start, to)) - from;
        let snippet = (Snippet::source(&source[from..to]).line_start(line + 1).path(path))
            .annotation(AnnotationKind::Primary.span(marked));
        let level = if diagnostic.is_error() { Level::ERROR } else { Level::WARNING };
        let group = (level.primary_title(&diagnostic.message).id(diagnostic.code).element(snippet))
            .element(Level::HELP.message(&diagnostic.suggestion));
        renderer.render(&[group]) + "\n"
    };
    diagnostics.iter().map(one).collect::<Vec<_>>().join("\n")
}
