//! Reads the grammar's parse of a workload, and edits its text.

use std::ops::Range;
use whip_compiler::Parsed;

/// The items of the source. Those in the body of a pattern stand in its place.
pub fn items(source: &str) -> Vec<Parsed> {
    let written_out = |item: Parsed| match child(&item, "pattern_body") {
        Some(Parsed { bytes, .. }) => {
            // Blanks before the body keep its offsets those of the source.
            items(&(" ".repeat(bytes.start + 1) + &source[bytes.start + 1..bytes.end - 1]))
        }
        None => vec![item],
    };
    let outline = whip_compiler::outline(source).expect("a workload parses");
    outline.into_iter().flat_map(written_out).collect()
}

pub fn child<'t>(node: &'t Parsed, rule: &str) -> Option<&'t Parsed> {
    node.children.iter().find(|child| child.rule == rule)
}

/// The nodes of this rule at any depth, in the order of the text.
pub fn within<'t>(nodes: &'t [Parsed], rule: &str) -> Vec<&'t Parsed> {
    let here = |node: &'t Parsed| (node.rule == rule).then_some(node);
    nodes
        .iter()
        .flat_map(|node| here(node).into_iter().chain(within(&node.children, rule)))
        .collect()
}

/// From the first node to the last, without the white space that may follow it.
pub fn span(source: &str, nodes: &[Parsed]) -> Range<usize> {
    let (start, end) = (nodes[0].bytes.start, nodes[nodes.len() - 1].bytes.end);
    start..start + source[start..end].trim_end().len()
}

pub fn text<'s>(source: &'s str, node: &Parsed) -> &'s str {
    source[node.bytes.clone()].trim_end()
}

/// The text of the first child that is a name.
pub fn name<'s>(source: &'s str, node: &Parsed) -> &'s str {
    child(node, "name").map_or("", |name| text(source, name))
}

/// The name after a clause's `as`.
pub fn alias<'s>(source: &'s str, clause: &Parsed) -> Option<&'s str> {
    child(&clause.children[0], "alias").map(|alias| name(source, alias))
}

pub fn is_operator(source: &str, node: &Parsed, operators: &[&str]) -> bool {
    node.rule == "infix" && operators.contains(&text(source, node))
}

/// The source with these ranges replaced. They must not overlap, and equal ones keep their order.
pub fn edited(source: &str, mut edits: Vec<(Range<usize>, String)>) -> String {
    edits.sort_by_key(|(bytes, _)| (bytes.start, bytes.end));
    let (mut text, mut from) = (String::new(), 0);
    for (bytes, replacement) in edits {
        text += &source[from..bytes.start];
        text += &replacement;
        from = bytes.end;
    }
    text + &source[from..]
}
