//! The templates of `include` and `apply`, which copy text.

use super::Files;
use super::tree::{Node, is_name_part, placeholders, with_parse};
use std::collections::{BTreeMap, BTreeSet};

const PRIMITIVES: [&str; 6] = ["string", "int", "float", "bool", "duration", "time"];

/// The file at `path`, with each file that it reaches put where it is first included.
pub(super) fn included(files: &Files, path: &str) -> String {
    fn text(files: &Files, path: &str, seen: &mut BTreeSet<String>) -> String {
        if !seen.insert(path.into()) {
            return String::new();
        }
        let mut inline = |item: Node| {
            let written = item.find("string").filter(|_| item.is("include"))?;
            let mut steps: Vec<&str> = path.split('/').collect();
            steps.pop();
            for step in written.text().trim_matches('"').split('/') {
                match step {
                    "." => {}
                    ".." => drop(steps.pop()),
                    _ => steps.push(step),
                }
            }
            Some(text(files, &steps.join("/"), seen) + "\n")
        };
        with_parse(&files[path], |file| {
            file.with_parts(&mut |item| inline(item).or(Some(item.text().into())))
        })
    }
    text(files, path, &mut BTreeSet::new())
}

pub(super) fn applied(file: Node) -> String {
    file.with_parts(&mut |item| {
        let pattern = file.only("pattern_item", item.name()).filter(|_| item.is("apply"));
        Some(pattern.map_or(item.text().into(), |pattern| copy(pattern, item)))
    })
}

fn copy(pattern: Node, application: Node) -> String {
    let parameters = pattern.all("type_parameters").flat_map(|list| list.all("name"));
    let types = parameters.zip(application.all("ty")).map(|(name, ty)| (name.text(), ty));
    let values = application.all("argument").map(|argument| (argument.name(), argument.last()));
    let first_line =
        |value: Node| value.text().lines().next().unwrap_or_default().trim().to_owned();
    let arguments = types.chain(values).map(|(name, value)| (name, first_line(value))).collect();
    let body = pattern.last().text();
    let filled = filled(&body[1..body.len() - 1], &arguments);
    with_parse(&filled, |items| prefixed(items, application.alias().unwrap_or_default())) + "\n"
}

/// Cuts a text into words, strings, comments and single characters.
fn pieces(mut text: &str) -> Vec<&str> {
    let mut pieces = vec![];
    while let Some(first) = text.chars().next() {
        let mut is_escaped = false;
        let ends_string = |it: char| {
            !std::mem::replace(&mut is_escaped, false) && {
                is_escaped = it == '\\';
                it == '"'
            }
        };
        let length = match first {
            '"' if text.starts_with("\"\"\"") => text[3..].find("\"\"\"").map(|at| at + 6),
            '"' => text[1..].find(ends_string).map(|at| at + 2),
            _ if first == '#' || text.starts_with("//") => text.find('\n'),
            _ if is_name_part(first) => text.find(|it| !is_name_part(it)),
            _ => Some(first.len_utf8()),
        };
        let (piece, rest) = text.split_at(length.unwrap_or(text.len()));
        pieces.push(piece);
        text = rest;
    }
    pieces
}

fn is_literal(argument: &str) -> bool {
    ["true", "false", "null"].contains(&argument)
        || argument.starts_with(|first: char| first == '"' || first.is_ascii_digit())
}

fn filled(body: &str, arguments: &BTreeMap<&str, String>) -> String {
    let pieces = pieces(body);
    let is_token =
        |piece: &&&str| !piece.starts_with([' ', '\t', '\n', '#']) && !piece.starts_with("//");
    let fill = |(at, piece): (usize, &&str)| {
        if piece.starts_with('"') {
            return filled_string(piece, arguments);
        }
        let Some(argument) = arguments.get(piece) else { return piece.to_string() };
        let (before, after) =
            (pieces[..at].iter().rfind(is_token), pieces[at + 1..].iter().find(is_token));
        let names_a_field = before == Some(&".")
            || after.is_some_and(|next| next == piece || PRIMITIVES.contains(next));
        if names_a_field && is_literal(argument) { piece.to_string() } else { argument.clone() }
    };
    pieces.iter().enumerate().map(fill).collect()
}

fn filled_string(string: &str, arguments: &BTreeMap<&str, String>) -> String {
    let mut filled = string.to_owned();
    for (whole, at, path) in placeholders(string).collect::<Vec<_>>().into_iter().rev() {
        let root = path.split('.').next().unwrap_or(path);
        match arguments.get(root) {
            Some(argument) if !is_literal(argument) => {
                filled.replace_range(at..at + root.len(), argument)
            }
            Some(argument) if root == path => {
                let inside = argument.strip_prefix('"').and_then(|it| it.strip_suffix('"'));
                filled.replace_range(whole, inside.unwrap_or(argument));
            }
            _ => {}
        }
    }
    filled
}

/// What an item declares, with the rules of the grammar whose children can refer to that.
fn declaration(item: Node<'_>) -> Option<(Node<'_>, &'static str)> {
    let referrers = match item.rule() {
        "class" | "enumeration" => {
            "single_type table class_clause record object milestone each setting append operation \
             declaration expr head query over"
        }
        "agent" => "agent_type turn_clause pattern tell available expr head",
        "signal" => {
            return Some((
                item.find("path")?,
                "signal_clause emit_signal source_clause expr query over",
            ));
        }
        "coercion" => "coerce",
        "action" => "action_call",
        "harness" => "using",
        "declaration" => "operation acquire append issue_clause message_clause grant",
        "source" => return Some((item.find("alias")?.last(), "")),
        "rule_item" | "flow" | "table" => "",
        _ => return None,
    };
    Some((item.find("name")?, referrers))
}

fn prefixed(items: Node, alias: &str) -> String {
    let mut starts = BTreeSet::new();
    for (declared, referrers) in items.children().filter_map(declaration) {
        starts.insert(declared.start());
        let holders = items.descendants().filter(|it| referrers.split(' ').any(|rule| it.is(rule)));
        let is_same = |child: &Node| {
            matches!(child.rule(), "name" | "path" | "label" | "callee")
                && child.text().split_whitespace().next()
                    == declared.text().split_whitespace().next()
        };
        starts.extend(holders.flat_map(Node::children).filter(is_same).map(Node::start));
    }
    let text = items.spliced(starts.into_iter().map(|at| (at..at, format!("{alias}_"))));
    with_parse(&text, |items| {
        items.with_parts(&mut |item| item.is("pattern_input").then(String::new))
    })
}
