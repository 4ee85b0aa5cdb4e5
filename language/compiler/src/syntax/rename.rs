//! Finds what the copy of a pattern declares, and the references to those names.

use super::node::{Node, Rule};
use std::collections::{BTreeSet, HashSet};

/// A name of one kind is left alone where only another kind can stand.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Kind {
    Type,
    Agent,
    Signal,
    /// A coercion, an action, a harness or a resource.
    Other,
    /// Nothing refers to a rule, a table or a source.
    Unreferenced,
}

fn declared<'s>(item: &Node<'s>) -> Option<(Kind, Node<'s>)> {
    let kind = match item.rule() {
        Rule::class | Rule::enumeration => Kind::Type,
        Rule::agent => Kind::Agent,
        Rule::coercion | Rule::action | Rule::harness | Rule::declaration => Kind::Other,
        Rule::rule_item | Rule::flow | Rule::table => Kind::Unreferenced,
        Rule::signal => return Some((Kind::Signal, item.one(Rule::path))),
        Rule::source => return Some((Kind::Unreferenced, item.one(Rule::alias).last())),
        _ => return None,
    };
    Some((kind, item.one(Rule::name)))
}

/// What the nth child of `parent` may refer to.
fn referable(parent: &Node, position: usize, child: &Node) -> &'static [Kind] {
    use Rule::*;
    match (parent.rule(), child.rule()) {
        (granted | fact_clause | capability_call | import | paths, _) => &[],
        (query, path) if position > 0 => &[],
        (_, path) => &[Kind::Type, Kind::Agent, Kind::Signal],
        (declaration, label) => &[Kind::Type],
        (action_call, callee) => &[Kind::Other],
        (operation, name) if matches!(parent.first().text(), "release" | "finish") => &[],
        (operation | append, name) => &[Kind::Type, Kind::Other],
        (coerce | using | acquire | issue_clause | message_clause | grant, name) => &[Kind::Other],
        (agent_type | turn_clause | pattern, name) => &[Kind::Agent],
        (
            single_type | table | class_clause | record | object | milestone | each | setting,
            name,
        ) => &[Kind::Type],
        _ => &[],
    }
}

/// The offsets of the names that get the prefix.
pub(super) fn declared_and_used(items: &[Node]) -> BTreeSet<usize> {
    let declarations: Vec<_> = items.iter().filter_map(declared).collect();
    let names: HashSet<_> =
        declarations.iter().map(|(kind, at)| (*kind, at.to_name().text)).collect();
    let mut starts: BTreeSet<_> = declarations.iter().map(|(_, at)| at.span().start).collect();
    for parent in items.iter().flat_map(Node::descendants) {
        for (position, child) in parent.children().enumerate() {
            let mut kinds = referable(&parent, position, &child).iter();
            if kinds.any(|kind| names.contains(&(*kind, child.to_name().text))) {
                starts.insert(child.span().start);
            }
        }
    }
    starts
}
