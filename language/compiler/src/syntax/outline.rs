//! The grammar's parse of a text, for tools that rewrite source.

pub use super::parser::GRAMMAR;
use super::parser::{Node, Rule, entries};
use crate::sources::SourceText;
use std::ops::Range;

/// What one rule of the grammar matched.
#[derive(Clone, Debug)]
pub struct Parsed {
    /// The rule's name in the `.pest` files.
    pub rule: String,
    /// A rule whose last part is optional may also cover the white space after it.
    pub bytes: Range<usize>,
    pub children: Vec<Parsed>,
}

/// The items of a normalized text, if all of it parses.
pub(crate) fn outline(text: &str) -> Option<Vec<Parsed>> {
    let text = SourceText { text: text.into(), base: 0 };
    let items: Vec<Node> = entries(&text).collect::<Result<_, _>>().ok()?;
    Some(items.iter().filter(|item| item.rule() != Rule::EOI).map(parsed).collect())
}

fn parsed(node: &Node) -> Parsed {
    Parsed {
        rule: format!("{:?}", node.rule()),
        bytes: node.span().start..node.span().end,
        children: node.children().map(|child| parsed(&child)).collect(),
    }
}
