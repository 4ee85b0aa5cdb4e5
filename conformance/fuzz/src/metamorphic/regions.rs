//! The template of a region: a scope, and a branch on whether its condition holds on entry.

use super::markers::regions as markers;
use super::names::{Form, is_bound_once, mentions, uses};
use super::tree::{Node, braces};
use super::waits;

pub(super) fn as_scopes(file: Node) -> String {
    file.with_parts(&mut |rule| {
        if !rule.is("rule_item") || !rule.has("region") || rule.has("on_failure") {
            return Some(rule.text().into());
        }
        let text = rule.with_parts(&mut |node| block(rule, node));
        let has_changed = markers::is_in(&text);
        Some(if has_changed {
            text + &markers::declarations(rule.start())
        } else {
            rule.text().into()
        })
    })
}

fn block(rule: Node, node: Node) -> Option<String> {
    match node.rule() {
        "region" => Some(node.text().into()),
        "block" => Some(braces(sequence(rule, &node.statements()))),
        _ => None,
    }
}

fn sequence(rule: Node, statements: &[Node]) -> Vec<String> {
    let mut lines = vec![];
    for (at, statement) in statements.iter().copied().enumerate() {
        let rest = &statements[at + 1..];
        if statement.is("region")
            && let Some(region) = region(rule, statement, rest)
        {
            return [lines, region].concat();
        }
        lines.push(statement.rewritten(&mut |node| block(rule, node)));
    }
    lines
}

fn region(rule: Node, region: Node, rest: &[Node]) -> Option<Vec<String>> {
    let (head, body, lapse) = (region.find("head")?, region.find("block")?, region.find("lapse")?);
    if !is_plain(rule, region, rest) || lapse.alias().is_some() {
        return None;
    }
    let (scope, is_until) = (format!("region_{}", region.start()), region.first().is("kw_until"));
    let text = head.text().trim();
    let holds = format!("{} ({}\n)", if is_until { "not" } else { "" }, head.text());
    let has_chain = body.statements().iter().any(|statement| statement.is("then"));
    let mut inside = waits::sequence(rule, &body.statements(), has_chain.then(markers::end));
    let arm = lapse.last().statements().into_iter().map(|statement| statement.text().into());
    let lapse = braces([markers::lapse()].into_iter().chain(arm));
    inside.extend([markers::quiet(&scope), markers::broken(&scope, &lapse)]);
    let mut lines = vec![
        markers::scope(&scope, is_until, text),
        format!("case true {{\n_ where {holds} => {}\n_ => {lapse}\n}}", braces(inside)),
    ];
    lines.extend((!rest.is_empty()).then(|| markers::exit(&scope, sequence(rule, rest))));
    Some(lines)
}

/// Whether each step has a name of its own, and nothing needs what only the compiler can write.
fn is_plain(rule: Node, region: Node, rest: &[Node]) -> bool {
    let mut bound = uses(region).into_iter().filter(|it| it.form == Form::Binder);
    let is_read_later = |link: Node| rest.iter().any(|later| mentions(*later, link.name()));
    let is_awaited = |effect: Node| {
        effect.alias().zip(region.find("head")).is_some_and(|(name, head)| mentions(head, name))
    };
    region.within("region").count() == 1
        && !["callee", "acquire", "redact"].into_iter().any(|part| region.has(part))
        && bound.all(|it| is_bound_once(rule, it.word))
        && !region.within("then").any(is_read_later)
        && !rule.within("effect").any(is_awaited)
}
