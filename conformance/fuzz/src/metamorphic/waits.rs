//! The templates that make statements wait for an effect's success: `then`, and the value style.

use super::markers;
use super::names::{Form, is_bound_once, other_meanings, uses};
use super::tree::{Node, braces};

/// `then v <- E` is `E`, and an `after` block that holds the rest.
pub(super) fn chains(file: Node) -> String {
    file.with_parts(&mut |item| match item.rule() {
        "rule_item" | "action" => Some(item.with_parts(&mut |node| chain(item, node))),
        _ => Some(item.text().into()),
    })
}

fn chain(item: Node, node: Node) -> Option<String> {
    match node.rule() {
        // What follows a region reads the names of its chain.
        "region" => Some(node.text().into()),
        "block" => Some(braces(sequence(item, &node.statements(), None))),
        _ => None,
    }
}

/// `last` goes at the end of the innermost block.
pub(super) fn sequence(item: Node, statements: &[Node], last: Option<String>) -> Vec<String> {
    let plain = |statement: &Node| statement.rewritten(&mut |node| chain(item, node));
    // In a rule with `on failure`, `succeeds` takes no alias, so the effect itself gets the name.
    let takes_alias = !(item.is("rule_item") && item.has("on_failure"));
    let is_link = |it: &Node| {
        it.is("then") && !it.has_unnameable() && (takes_alias || is_bound_once(item, it.name()))
    };
    let Some(at) = statements.iter().position(is_link) else {
        return statements.iter().map(plain).chain(last).collect();
    };
    let (name, effect) = (statements[at].name(), statements[at].last());
    let (handlers, rest): (Vec<Node>, _) =
        statements[at + 1..].iter().partition(|it| it.is("on_failure"));
    let (bound, alias) = if takes_alias {
        (markers::then(name), format!("as {name}"))
    } else {
        (name.into(), String::new())
    };
    let link = [
        effect.bound_as(&bound),
        format!("after {bound} succeeds {alias} {}", braces(sequence(item, &rest, last))),
    ];
    statements[..at].iter().map(plain).chain(link).chain(handlers.iter().map(plain)).collect()
}

/// A statement that reads a result outside that effect's blocks is in an `after` block of its own.
pub(super) fn values(file: Node) -> String {
    let others = other_meanings(file);
    file.with_parts(&mut |item| {
        if !matches!(item.rule(), "rule_item" | "action") {
            return Some(item.text().into());
        }
        let blocks = |name| item.within("after").filter(move |after| after.name() == name);
        Some(item.with_parts(&mut |node| {
            if !matches!(node.rule(), "record" | "terminal" | "return_value") {
                return None;
            }
            let is_awaited = |name: &&str| {
                let is_around = |after: Node| {
                    (after.start()..after.start() + after.text().len()).contains(&node.start())
                };
                // A region or a `case` whose heading reads the name has waited as a whole.
                let reads = |it: Node| {
                    it.all("head").chain(it.all("expr")).flat_map(uses).any(|it| it.word == *name)
                };
                item.within("effect").any(|effect| effect.alias() == Some(name))
                    && !item
                        .within("region")
                        .chain(item.within("case"))
                        .any(|it| is_around(it) && reads(it))
                    && !item.within("after").any(|after| after.name() == *name && is_around(after))
            };
            let mut read = Vec::from_iter(uses(node).iter().map(|it| it.word).filter(is_awaited));
            read.dedup();
            let [name] = read[..] else { return None };
            let effect = item.within("effect").find(|effect| effect.alias() == Some(name))?;
            let first = uses(item).into_iter().find(|it| it.word == name)?;
            // A block that requests something hands its names on to the blocks that wait for that.
            let is_handed_on = blocks(name).any(|after| after.has("effect"));
            let is_plain =
                is_bound_once(item, name) && first.form == Form::Binder && !others.contains(name);
            (is_plain && !is_handed_on && effect.verdicts().is_none())
                .then(|| format!("after {name} succeeds {}", braces([node.text().into()])))
        }))
    })
}
