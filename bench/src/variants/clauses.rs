//! Puts a rule's clauses in other orders, and each part of its guards where its names are bound.

use super::syntax::{alias, child, edited, is_operator, items, name, span, text, within};
use std::ops::Range;
use whip_compiler::Parsed;

/// One rule at a time, so that a slow variant names its cause. `ship-2-1` has the rule `ship` with
/// its second clause first.
pub fn each_rule_reordered(source: &str) -> Vec<(String, String)> {
    let mut variants = vec![];
    for rule in items(source).iter().filter(|item| item.rule == "rule_item") {
        for order in other_orders(clauses(rule).len()) {
            let places: String = order.iter().map(|at| format!("-{}", at + 1)).collect();
            let variant = edited(source, vec![reordered(source, rule, &order)]);
            variants.push((format!("{}{places}", name(source, rule)), variant));
        }
    }
    variants
}

pub fn all_reversed(source: &str) -> String {
    let reversed = |rule: &Parsed| {
        let order = Vec::from_iter((0..clauses(rule).len()).rev());
        (order.len() > 1).then(|| reordered(source, rule, &order))
    };
    edited(source, items(source).iter().filter_map(reversed).collect())
}

fn clauses(rule: &Parsed) -> Vec<&Parsed> {
    within(&rule.children, "clause")
}

/// The rotations, forwards and backwards. For three clauses those are all the orders, and for more
/// they put each clause in each place.
fn other_orders(count: usize) -> Vec<Vec<usize>> {
    let rotations = (0..count).map(|first| Vec::from_iter((first..count).chain(0..first)));
    let mut orders =
        Vec::from_iter(rotations.flat_map(|it| [it.iter().rev().copied().collect(), it]));
    orders.sort();
    orders.dedup();
    orders.into_iter().skip(1).collect()
}

/// The edit that replaces all that lies between the rule's name and its `=>`.
fn reordered(source: &str, rule: &Parsed, order: &[usize]) -> (Range<usize>, String) {
    let written = clauses(rule);
    let place = |at: usize| order.iter().position(|it| *it == at);
    let bound_at = |path: &Parsed| {
        place(written.iter().position(|it| alias(source, it) == Some(name(source, path)))?)
    };
    let mut guards = vec![vec![]; order.len()];
    for (at, clause) in written.iter().enumerate() {
        let Some(guard) = child(clause, "guard").and_then(|it| child(it, "expr")) else { continue };
        let has_or = guard.children.iter().any(|it| is_operator(source, it, &["or", "||"]));
        for part in guard.children.split(|it| !has_or && is_operator(source, it, &["and", "&&"])) {
            let bound = within(part, "path").into_iter().filter_map(bound_at).max();
            let part = &source[span(source, part)];
            let part = if has_or { format!("({part})") } else { part.into() };
            guards[bound.or(place(at)).expect("an order has every clause")].push(part);
        }
    }
    let clause = |(at, guard): (&usize, Vec<String>)| {
        let guard = if guard.is_empty() {
            String::new()
        } else {
            format!(" where {}", guard.join(" and "))
        };
        format!("\n  when {}{guard}", text(source, &written[*at].children[0]))
    };
    let part = |it| &child(rule, it).expect("every rule has that part").bytes;
    let clauses: String = order.iter().zip(guards).map(clause).collect();
    (part("name").end..part("fat_arrow").start, clauses + "\n")
}

#[test]
fn three_clauses_take_every_other_order() {
    assert_eq!(other_orders(3), [[0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]]);
    assert_eq!([0, 1, 2, 5].map(|count| other_orders(count).len()), [0, 0, 1, 9]);
}
