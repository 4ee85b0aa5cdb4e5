//! What each diagnostic marks, says and suggests.
//!
//! A case is a [`placed`] line in which `‹` and `›` enclose each span. An indented line
//! `CODE: MESSAGE ⇒ SUGGESTION` follows for each of them. A `*` at either end of a text stands for
//! the rest of it, and the suggestion may be left out.

use crate::{checked, placed, root_of};
use std::ops::Range;
use whip_compiler::{Diagnostic, render};

const CASES: [&str; 5] = [
    include_str!("cases/wording/syntax.txt"),
    include_str!("cases/wording/declarations.txt"),
    include_str!("cases/wording/expressions.txt"),
    include_str!("cases/wording/statements.txt"),
    include_str!("cases/wording/warnings.txt"),
];

struct Case {
    line: &'static str,
    source: String,
    spans: Vec<Range<usize>>,
    said: Vec<&'static str>,
}

/// The text without its marks, and what they enclose in the order of their beginnings.
pub fn unmarked(marked: &str) -> (String, Vec<Range<usize>>) {
    let (mut text, mut spans, mut open) = (String::new(), Vec::<Range<usize>>::new(), Vec::new());
    for character in marked.chars() {
        match character {
            '‹' => {
                open.push(spans.len());
                spans.push(text.len()..text.len());
            }
            '›' => spans[open.pop().unwrap()].end = text.len(),
            _ => text.push(character),
        }
    }
    (text, spans)
}

fn cases() -> Vec<Case> {
    let mut cases: Vec<Case> = Vec::new();
    let lines = CASES.iter().flat_map(|file| file.lines());
    for line in lines.filter(|line| !line.is_empty() && !line.starts_with('#')) {
        if let Some(said) = line.strip_prefix("  ") {
            cases.last_mut().unwrap().said.push(said);
        } else {
            let (source, spans) = unmarked(&placed(line));
            cases.push(Case { line, source, spans, said: Vec::new() });
        }
    }
    cases
}

fn says(diagnostic: &Diagnostic, expected: &str) -> bool {
    let reads = |text: &str, expected: &str| match expected.strip_suffix('*') {
        Some(beginning) => text.starts_with(beginning),
        None => expected.strip_prefix('*').map_or(text == expected, |end| text.ends_with(end)),
    };
    let (code, rest) = expected.split_once(": ").unwrap();
    let (message, suggestion) = rest.split_once(" ⇒ ").unwrap_or((rest, "*"));
    diagnostic.code == code
        && reads(&diagnostic.message, message)
        && reads(&diagnostic.suggestion, suggestion)
}

/// The location, the line and the marks under it, worked out from the span alone.
fn assert_is_shown_in_place(diagnostic: &Diagnostic, source: &str) {
    let (before, from) = source.split_at(diagnostic.source_span.start);
    let (left, right) = (before.rsplit('\n').next().unwrap(), from.split('\n').next().unwrap());
    let (number, column) = (before.matches('\n').count() + 1, left.chars().count());
    let shown = render(std::slice::from_ref(diagnostic), "a.whip", source, false);
    let level = if diagnostic.is_error() { "error" } else { "warning" };
    let mut parts = vec![
        format!("{level}[{}]: ", diagnostic.code),
        format!("--> a.whip:{number}:{}\n", column + 1),
        "= help: ".into(),
    ];
    // A long line is cut to the terminal, and other characters have widths of their own.
    let line = format!("{left}{right}");
    if line.len() < 120 && line.bytes().all(|it| it == b' ' || it.is_ascii_graphic()) {
        let width = (diagnostic.source_span.end - before.len()).min(right.len()).max(1);
        parts.push(format!("{number} | {line}").trim_end().into());
        parts.push(format!(" | {}{}\n", " ".repeat(column), "^".repeat(width)));
    }
    assert!(parts.iter().all(|part| shown.contains(part)), "{shown}lacks one of {parts:#?}");
}

#[test]
fn each_diagnostic_marks_its_cause_and_says_what_to_do() {
    let mut failures = Vec::new();
    for Case { line, source, spans, said } in cases() {
        assert!(!said.is_empty() && said.len() == spans.len(), "{line}");
        let found = checked(&source, root_of(&source)).diagnostics;
        let span = |it: &Diagnostic| it.source_span.start..it.source_span.end;
        let is_placed = found.iter().map(span).eq(spans);
        if !is_placed || !found.iter().zip(said).all(|(found, said)| says(found, said)) {
            let show = |it: &Diagnostic| {
                let marked = &source[span(it)];
                format!("\n  ‹{marked}› {}: {} ⇒ {}", it.code, it.message, it.suggestion)
            };
            failures.push(format!("{line}{}", found.iter().map(show).collect::<String>()));
        }
        found.iter().for_each(|diagnostic| assert_is_shown_in_place(diagnostic, &source));
    }
    assert!(failures.is_empty(), "\n{}", failures.join("\n"));
}

#[test]
fn a_very_long_line_is_shown_around_its_span() {
    let padding = format!("\"{}\"", "é".repeat(5_000));
    for shift in ["", " "] {
        let source =
            crate::guard(&format!("x.s == {padding} and {shift}x.nope{shift} == {padding}"));
        let shown = render(&checked(&source, None).diagnostics, "a.whip", &source, false);
        assert!(
            shown.contains("x.nope") && shown.contains(" ^^^^\n") && shown.len() < 1_000,
            "{shown}"
        );
    }
}
