//! Where a rule's names stand, and the rewrites that change names.

use super::markers::suffixed;
use super::tree::{Node, placeholders};
use std::collections::{BTreeMap, BTreeSet};

/// The names that the language gives a meaning, whatever a program declares.
const PREDECLARED: &str = "WorkItem Message AgentTurn Completed Failed TimedOut Cancelled None Some \
                           Held Contended Ok Over Renewed NotHeld Released Appended \
                           string int float bool time duration null map true false default _ ctx \
                           kind status target profile id queue title text choice";

/// One place where a binding's or an effect's name may stand.
#[derive(Clone, Copy)]
pub(super) struct Use<'t> {
    pub word: &'t str,
    pub at: usize,
    pub form: Form,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Form {
    Binder,
    /// Only a name can stand here, as after `done`.
    Name,
    /// It is the root of a path with fields, or stands where only a path can.
    Root,
    /// It is a whole operand.
    Operand,
}

/// The uses inside a node, in the order of the text.
pub(super) fn uses(node: Node<'_>) -> Vec<Use<'_>> {
    let mut found = vec![];
    for holder in node.descendants() {
        let mut note = |name: Option<Node<'_>>, form| {
            found.extend(name.map(|name| (name.start(), name.text().len(), form)));
        };
        match holder.rule() {
            "alias" | "then" => note(holder.find("name"), Form::Binder),
            "pattern" if holder.first().is("kw_Some") => note(holder.find("name"), Form::Binder),
            "action" | "coercion" => {
                holder.all("parameter").for_each(|it| note(it.find("name"), Form::Binder))
            }
            "done" | "cancel" | "after" | "copying" | "signal_fields" | "claim" | "renew" => {
                note(holder.find("name"), Form::Name)
            }
            "operation" if ["release", "finish"].contains(&holder.first().text()) => {
                note(holder.find("name"), Form::Name)
            }
            "expr" | "head" => holder.all("path").for_each(|path| {
                let is_lone = path.children().count() == 1;
                note(path.find("name"), if is_lone { Form::Operand } else { Form::Root })
            }),
            "tell" | "timer" | "until" | "available" | "redact" => {
                note(holder.find("path").map(Node::first), Form::Root)
            }
            "string" | "long_string" => {
                found.extend(placeholders(holder.text()).map(|(_, at, path)| {
                    (holder.start() + at, path.find('.').unwrap_or(path.len()), Form::Root)
                }))
            }
            _ => {}
        }
    }
    found.sort_by_key(|(at, ..)| *at);
    let word = |at: usize, length: usize| &node.text()[at - node.start()..][..length];
    found.into_iter().map(|(at, length, form)| Use { word: word(at, length), at, form }).collect()
}

pub(super) fn is_bound_once(item: Node, word: &str) -> bool {
    uses(item).iter().filter(|it| it.word == word && it.form == Form::Binder).count() == 1
}

pub(super) fn mentions(node: Node, word: &str) -> bool {
    uses(node).iter().any(|it| it.word == word)
}

/// The text of `node`, with each use of a name replaced by its meaning.
pub(super) fn substituted(node: Node, meanings: &BTreeMap<&str, String>) -> String {
    let edit = |it: Use| Some((it.at..it.at + it.word.len(), meanings.get(it.word)?.clone()));
    node.spliced(uses(node).into_iter().filter_map(edit))
}

/// The words that may mean something where no binding has that name, or in spite of one.
pub(super) fn other_meanings(file: Node<'_>) -> BTreeSet<&str> {
    let declared = file.descendants().filter_map(|node| match node.rule() {
        "field" | "variant" | "agent" | "class" => Some(node.name()),
        "input" | "contract" if !node.last().text().starts_with(char::is_uppercase) => {
            Some(node.name())
        }
        "single_type" => node.find("string").map(|it| it.text().trim_matches('"')),
        _ => None,
    });
    declared.chain(PREDECLARED.split(' ')).collect()
}

/// The names that an item binds, and that can be changed without a look at scopes.
pub(super) fn renamable<'t>(item: Node<'t>, others: &BTreeSet<&str>) -> BTreeSet<&'t str> {
    let (all, has_region) = (uses(item), item.has("region"));
    let is_plain = |word: &&str| {
        // A region's steps are also the fields of its lapse's alias.
        let is_step = has_region && item.text().contains(&format!(".{word}"));
        !is_step && !others.contains(word)
    };
    all.iter().filter(|it| it.form == Form::Binder).map(|it| it.word).filter(is_plain).collect()
}

/// Gives the bindings of each item names that no other item has.
pub(super) fn of_bindings(file: Node) -> String {
    let others = other_meanings(file);
    file.with_parts(&mut |item| {
        let binds = matches!(item.rule(), "rule_item" | "flow" | "action" | "coercion");
        let own = renamable(item, &others).into_iter().filter(|_| binds);
        Some(substituted(item, &own.map(|word| (word, suffixed(word, item.start()))).collect()))
    })
}

/// Renames classes, enums, variants, coercions, actions, rules, flows and tables.
pub(super) fn of_declarations(file: Node) -> String {
    let is_type = |node: &Node| matches!(node.rule(), "class" | "enumeration" | "variant");
    let mut types: BTreeSet<&str> = file.descendants().filter(is_type).map(Node::name).collect();
    let quoted = file.within("string").map(|string| string.text().trim_matches('"'));
    let kept = quoted.chain(file.all("workflow").map(Node::name)).chain(PREDECLARED.split(' '));
    kept.for_each(|word| _ = types.remove(word));
    types.retain(|word| word.starts_with(char::is_uppercase));
    let mut renamed = BTreeMap::new();
    for node in file.descendants() {
        let name = match node.rule() {
            "name" | "label" if types.contains(node.text()) => Some(node),
            "callee" => Some(node),
            "coercion" | "coerce" | "action" | "rule_item" | "flow" | "table" => node.find("name"),
            _ => None,
        };
        renamed.extend(name.map(|name| (name.start(), name.text())));
    }
    file.spliced(renamed.into_iter().map(|(at, word)| (at..at + word.len(), suffixed(word, 0))))
}
