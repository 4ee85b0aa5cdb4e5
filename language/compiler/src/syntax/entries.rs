//! Runs the parser over one text, an item at a time, so that it can go on after a bad one.

use super::node::{Built, Grammar, Match, Node, Rule};
use super::{errors, quick, scan};
use crate::sources::Placed;
use pest::Parser;
use pest::iterators::Pair;

/// The parser takes time in the length of the line to report one, and a line can be the whole file.
const MOST_PARSER_FAILURES: usize = 20;

/// Each item or the reason why it cannot be read, and then the end.
pub(super) fn entries(placed: &Placed) -> impl Iterator<Item = Built<Node<'_>>> {
    let (source, base) = (&*placed.text, placed.base);
    let (mut next, mut failures) = (Some(0), 0);
    std::iter::from_fn(move || {
        let offset = next.take().filter(|_| failures < MOST_PARSER_FAILURES)?;
        let rest = &source[offset..];
        Some(match quick::parse(rest).map_or_else(|| with_pest(rest), Ok) {
            Ok(matches) => {
                let entry = Node::root(rest, base + offset, matches);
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

/// The first entry of `text`, by the parser that can say what is wrong with it.
pub(super) fn with_pest(text: &str) -> Result<Vec<Match>, pest::error::Error<Rule>> {
    fn add(pair: Pair<Rule>, matches: &mut Vec<Match>) {
        let (index, span) = (matches.len(), pair.as_span());
        let (start, end) = (span.start() as u32, span.end() as u32);
        matches.push(Match { rule: pair.as_rule(), start, end, inside: 0 });
        pair.into_inner().for_each(|inner| add(inner, matches));
        matches[index].inside = (matches.len() - index - 1) as u32;
    }
    let mut matches = vec![];
    Grammar::parse(Rule::entry, text)?.for_each(|pair| add(pair, &mut matches));
    Ok(matches)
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
