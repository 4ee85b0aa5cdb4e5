//! Where the arguments of an `apply` go in its pattern's text.

use super::scan::{Token, TokenKind, tokens};
use super::text::placeholder;
use crate::diagnostic::Span;
use crate::sources::Placed;
use std::collections::HashMap;

fn is_literal(argument: &str) -> bool {
    argument.starts_with(|first: char| first == '"' || first.is_ascii_digit())
        || matches!(argument, "true" | "false" | "null")
}

/// Where each parameter stands in `body`, with what replaces it.
pub(super) fn substitutions<'a>(
    body: &Placed,
    arguments: &HashMap<&str, &'a str>,
) -> Vec<(Span, &'a str)> {
    let words: Vec<Token> = tokens(&body.text, 0).collect();
    let text_at = |at: Option<usize>| at.and_then(|at| words.get(at)).map(|token| token.text);
    let mut edits = Vec::new();
    for (at, token) in words.iter().enumerate() {
        let start = body.base + token.span.start;
        if token.kind == TokenKind::String {
            let braces = token.text.match_indices('{');
            for (offset, _) in braces {
                let found = placeholder(&token.text[offset..], start + offset);
                let Some((path, length)) = found else { continue };
                match arguments.get(&*path.root.text) {
                    Some(value) if is_literal(value) && path.fields.is_empty() => {
                        let inside =
                            value.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
                        edits.push((Span::new(start + offset, length), inside.unwrap_or(value)));
                    }
                    Some(value) if !is_literal(value) => edits.push((path.root.span, *value)),
                    _ => {}
                }
            }
        } else if let Some(value) = arguments.get(token.text) {
            // A field may share its name with a literal's parameter: `limit limit`, `limit int`.
            let next = text_at(Some(at + 1)).unwrap_or_default();
            let names_field = text_at(at.checked_sub(1)) == Some(".")
                || next == token.text
                || matches!(next, "string" | "int" | "float" | "bool" | "duration" | "time");
            if !(names_field && is_literal(value)) {
                edits.push((Span::new(start, token.text.len()), *value));
            }
        }
    }
    edits
}
