//! Runs the parser over one text, an item at a time, so that it can go on after a bad one.

use super::node::{Built, Grammar, Node, Rule};
use super::{errors, scan};
use crate::sources::Placed;
use pest::Parser;

/// The parser takes time in the length of the line to report one, and a line can be the whole file.
const MOST_PARSER_FAILURES: usize = 20;

/// Each item or the reason why it cannot be read, and then the end.
pub(super) fn entries(placed: &Placed) -> impl Iterator<Item = Built<Node<'_>>> {
    let (source, base) = (&*placed.text, placed.base);
    let (mut next, mut failures) = (Some(0), 0);
    std::iter::from_fn(move || {
        let offset = next.take().filter(|_| failures < MOST_PARSER_FAILURES)?;
        Some(match Grammar::parse(Rule::entry, &source[offset..]) {
            Ok(mut pairs) => {
                let entry = Node::new(pairs.next().expect("an entry is an item or the end"), base + offset);
                if entry.rule() == Rule::EOI {
                    return Some(Ok(entry));
                }
                next = Some(entry.span().end - base);
                Ok(entry.first())
            }
            Err(error) => {
                let diagnostic = errors::explain(&error, source, offset);
                next = Some(next_item(source, offset, diagnostic.source_span.start));
                failures += 1;
                Err(diagnostic.shifted(base))
            }
        })
    })
}

/// Where to go on after an error at `error` in the item that starts at `start`.
fn next_item(source: &str, start: usize, error: usize) -> usize {
    let mut depth = 0usize;
    let mut previous_end = start;
    for token in scan::tokens(source, start) {
        let starts_item =
            token.text == "@" || errors::item_keywords().any(|keyword| keyword == token.text);
        // In the middle of a line, a keyword is more likely to be a name.
        let follows_break = source[previous_end..token.span.start].contains('\n')
            || source[..previous_end].ends_with(['}', ']']);
        let closes_workflow = token.text == "}";
        let is_later = token.span.start >= error && previous_end > start;
        if depth == 0 && is_later && (starts_item && follows_break || closes_workflow) {
            return token.span.start;
        }
        match token.text {
            "{" => depth += 1,
            "}" => depth = depth.saturating_sub(1),
            _ => {}
        }
        previous_end = token.span.end;
    }
    source.len()
}
