//! The inside of strings: content types and `{{ path }}` placeholders.

use super::parser::{Node, Rule};
use super::scan::is_name_part;
use super::tree::{Name, Path, Prompt, TemplatePart};
use crate::diagnostic::Span;

/// Reads a string or a long string.
pub(super) fn prompt(node: &Node) -> Prompt {
    let is_long = node.rule() == Rule::long_string;
    let quotes = if is_long { 3 } else { 1 };
    let mut text = &node.text()[quotes..node.text().len() - quotes];
    let mut content_type = None;
    if is_long {
        if let Some((opening_line, rest)) = text.split_once('\n')
            && is_content_type(opening_line.trim())
        {
            content_type = Some(opening_line.trim().into());
            text = rest;
        }
        text = text.trim_start();
    }
    let start = node.span().end - quotes - text.len();
    Prompt { parts: template(if is_long { text.trim_end() } else { text }, start), content_type }
}

/// Reads the text of an `exec`. On one line, `\"` is the only way to give the shell a `"`.
pub(super) fn command(node: &Node) -> Prompt {
    let mut command = prompt(node);
    if node.rule() == Rule::string {
        for part in &mut command.parts {
            if let TemplatePart::Text(text) = part {
                let pieces: Vec<_> =
                    text.split(r"\\").map(|piece| piece.replace("\\\"", "\"")).collect();
                *text = pieces.join("\\").into();
            }
        }
    }
    command
}

fn is_content_type(word: &str) -> bool {
    word.starts_with(is_name_part)
        && word.ends_with(is_name_part)
        && word.chars().all(|character| is_name_part(character) || "/+-.".contains(character))
}

/// Splits text that starts at the offset `start`. There is always a last part, of plain text.
fn template(text: &str, start: usize) -> Vec<TemplatePart> {
    let mut parts = Vec::new();
    let (mut plain, mut plain_from) = (String::new(), 0);
    for (at, _) in text.match_indices('{') {
        if at < plain_from {
            continue;
        }
        if let Some((path, length)) = placeholder(&text[at..], start + at) {
            let before = std::mem::take(&mut plain) + &text[plain_from..at];
            parts.extend([TemplatePart::Text(before.into()), TemplatePart::Placeholder(path)]);
            plain_from = at + length;
        } else if let Some(rest) = after_escape(&text[at..]) {
            plain.extend([&text[plain_from..at], "{{"]);
            plain_from = text.len() - rest.len();
        }
    }
    parts.push(TemplatePart::Text((plain + &text[plain_from..]).into()));
    parts
}

/// `brace-escape`: what follows `{{ '{{' }}`, if `text` starts with that.
fn after_escape(text: &str) -> Option<&str> {
    text.strip_prefix("{{")?.trim_start().strip_prefix("'{{'")?.trim_start().strip_prefix("}}")
}

/// The path and the length of the placeholder that `text` starts with, if it does.
pub(super) fn placeholder(text: &str, start: usize) -> Option<(Path, usize)> {
    let inside = text.strip_prefix("{{")?.trim_start();
    let after_path = inside.trim_start_matches(|next| is_name_part(next) || next == '.');
    let rest = after_path.trim_start().strip_prefix("}}")?;
    let mut at = start + text.len() - inside.len();
    let mut names = inside[..inside.len() - after_path.len()].split('.').map(|word| {
        let span = Span::new(at, word.len());
        at = span.end + 1;
        let is_name = word.starts_with(|first: char| !first.is_ascii_digit());
        is_name.then(|| Name { text: word.into(), span })
    });
    let path = Path { root: names.next()??, fields: names.collect::<Option<_>>()? };
    Some((path, text.len() - rest.len()))
}
