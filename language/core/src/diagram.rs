//! A directed graph with text on it, written as Mermaid or DOT. No text becomes syntax.

use std::collections::{BTreeSet, HashMap};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outline {
    Box,
    Rounded,
    Cylinder,
    Hexagon,
}

/// A node of the diagram that gave it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct NodeId(usize);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Edge {
    from: NodeId,
    to: NodeId,
    text: String,
    is_alarming: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Diagram {
    nodes: Vec<(Outline, String)>,
    keys: HashMap<String, NodeId>,
    edges: BTreeSet<Edge>,
}

/// Within quotes Mermaid still reads HTML, Markdown and its own entities, so little is left as it is.
fn mermaid_text(text: &str) -> String {
    let escaped = text.chars().map(|character| match character {
        '\n' => "<br>".into(),
        ' ' | ',' | '.' | '-' | '/' => character.to_string(),
        _ if character.is_alphanumeric() => character.to_string(),
        _ => format!("#{};", character as u32),
    });
    format!("\"{}\"", if text.is_empty() { " ".into() } else { escaped.collect::<String>() })
}

/// Graphviz reads escapes such as `\N` and HTML entities in a quoted label.
fn dot_text(text: &str) -> String {
    let escaped = text.chars().map(|character| match character {
        '\n' => "\\n".into(),
        '"' | '\\' => format!("\\{character}"),
        '&' => "&amp;".into(),
        _ if character.is_control() => " ".into(),
        _ => character.to_string(),
    });
    format!("\"{}\"", escaped.collect::<String>())
}

impl Diagram {
    /// The node that has this key, which is added if it is new. A line break in the text is kept.
    pub fn node(&mut self, key: &str, outline: Outline, text: &str) -> NodeId {
        *self.keys.entry(key.into()).or_insert_with(|| {
            self.nodes.push((outline, text.into()));
            NodeId(self.nodes.len() - 1)
        })
    }

    /// An alarming edge is thick, and red in DOT. The same edge twice is drawn once.
    pub fn edge(&mut self, from: NodeId, to: NodeId, text: &str, is_alarming: bool) {
        self.edges.insert(Edge { from, to, text: text.into(), is_alarming });
    }

    pub fn mermaid(&self) -> String {
        let nodes = self.nodes.iter().enumerate().map(|(id, (outline, text))| {
            let (open, close) = match outline {
                Outline::Box => ("[", "]"),
                Outline::Rounded => ("(", ")"),
                Outline::Cylinder => ("[(", ")]"),
                Outline::Hexagon => ("{{", "}}"),
            };
            format!("  n{id}{open}{}{close}\n", mermaid_text(text))
        });
        let edges = self.edges.iter().map(|Edge { from, to, text, is_alarming }| {
            let arrow = if *is_alarming { "==>" } else { "-->" };
            let text =
                if text.is_empty() { String::new() } else { format!("|{}|", mermaid_text(text)) };
            format!("  n{} {arrow}{text} n{}\n", from.0, to.0)
        });
        format!("flowchart LR\n{}", nodes.chain(edges).collect::<String>())
    }

    pub fn dot(&self) -> String {
        let nodes = self.nodes.iter().enumerate().map(|(id, (outline, text))| {
            let shape = match outline {
                Outline::Box => "box",
                Outline::Rounded => "box, style=rounded",
                Outline::Cylinder => "cylinder",
                Outline::Hexagon => "hexagon",
            };
            format!("  n{id} [shape={shape}, label={}];\n", dot_text(text))
        });
        let edges = self.edges.iter().map(|Edge { from, to, text, is_alarming }| {
            let style = if *is_alarming { ", color=red, penwidth=2" } else { "" };
            format!("  n{} -> n{} [label={}{style}];\n", from.0, to.0, dot_text(text))
        });
        format!("digraph {{\n  rankdir=LR;\n{}}}\n", nodes.chain(edges).collect::<String>())
    }
}
