//! The templates that need to see little more than the construct itself.

use super::markers;
use super::names::is_bound_once;
use super::tree::{Node, braces};

/// `workflow W(a: A) -> B ! C` is three kinds of contract.
pub(super) fn signatures(file: Node) -> String {
    file.with_parts(&mut |item| {
        let signature = item.find("signature")?;
        let input = |input: Node| format!("input {} {}\n", input.name(), input.last().text());
        let endings = signature.all("ty").zip(["output result", "failure error"]);
        let endings = endings.map(|(ty, contract)| format!("{contract} {}\n", ty.text()));
        let contracts: String = signature.all("input").map(input).chain(endings).collect();
        let brace = item.find("open_brace").map_or("", Node::text);
        Some(format!("workflow {} {brace}\n{contracts}", item.name()))
    })
}

/// `when { A B }` is `when A when B`, and `done x -> record …` is two statements.
pub(super) fn groups_and_arrows(file: Node) -> String {
    file.with_parts(&mut |node| match node.rule() {
        "rule_item" => Some(node.with_parts(&mut |part| match part.rule() {
            "clause_group" => {
                let clauses = Vec::from_iter(part.all("clause").map(Node::text));
                Some(
                    if clauses.is_empty() { "started".into() } else { clauses.join("\nwhen ") }
                        + "\n",
                )
            }
            _ => arrow(part),
        })),
        _ => arrow(node),
    })
}

fn arrow(node: Node) -> Option<String> {
    let record = node.find("record").filter(|_| node.is("done"))?;
    Some(format!("done {}\n{}", node.name(), record.text()))
}

/// `exists` and `empty` compare the count of a query with 0.
pub(super) fn counts(file: Node) -> String {
    fn count(node: Node) -> Option<String> {
        match node.rule() {
            // The text of these conditions is part of the program.
            "assertion" | "test" => Some(node.text().into()),
            "region" => Some(node.with_parts(&mut |part| {
                if part.is("head") { Some(part.text().into()) } else { count(part) }
            })),
            "call" => {
                let tests = [("exists", ">"), ("empty", "==")];
                let (_, test) = tests.into_iter().find(|(name, _)| *name == node.name())?;
                let query = node.find("query")?.rewritten(&mut count);
                Some(format!("(count({query}\n) {test} 0)"))
            }
            _ => None,
        }
    }
    file.with_parts(&mut count)
}

/// A table is a rule with no clause, which records its rows.
pub(super) fn tables(file: Node) -> String {
    file.with_parts(&mut |item| {
        let class = item.all("name").nth(1).filter(|_| item.is("table"))?.text();
        let rows = item.all("payload").map(|row| format!("record {class} {}", row.text()));
        Some(format!("rule {} => {}", markers::table(item.name()), braces(rows)))
    })
}

/// `from x` stands for the fields that `x` shares with the class, and then for those that are written.
pub(super) fn copies(file: Node) -> String {
    file.with_parts(&mut |item| {
        Some(item.with_parts(&mut |node| {
            let copying = node.find("copying")?;
            let source = fields_of_class(file, class_of_binding(item, copying.name())?)?;
            let written = Vec::from_iter(
                copying.children().filter(|it| it.is("copy") || it.is("assignment")),
            );
            let is_copied =
                |name: &&str| source.contains(name) && written.iter().all(|it| it.name() != *name);
            let copy = |name: &str| format!("{name} {}.{name}", copying.name());
            let copied = fields_of_target(file, node)?.into_iter().filter(is_copied).map(copy);
            let own = written
                .iter()
                .map(|it| if it.is("copy") { copy(it.name()) } else { it.text().into() });
            let payload = braces(copied.chain(own));
            Some(node.with_parts(&mut |part| part.is("copying").then(|| payload.clone())))
        }))
    })
}

fn class_of_binding<'t>(item: Node<'t>, binding: &str) -> Option<&'t str> {
    let matched = item.within("class_clause").find(|clause| clause.alias() == Some(binding));
    let passed = item.all("parameter").find(|parameter| parameter.name() == binding);
    let class = matched.map(Node::name).or(passed.map(|parameter| parameter.last().text().trim()));
    class.filter(|_| is_bound_once(item, binding))
}

fn field_names(declaration: Node<'_>) -> Option<Vec<&str>> {
    Some(declaration.find("fields")?.all("field").map(Node::name).collect())
}

fn fields_of_class<'t>(file: Node<'t>, class: &str) -> Option<Vec<&'t str>> {
    field_names(file.only("class", class)?)
}

fn fields_of_target<'t>(file: Node<'t>, statement: Node) -> Option<Vec<&'t str>> {
    match statement.rule() {
        "record" | "append" | "milestone" => fields_of_class(file, statement.name()),
        "terminal" => {
            let contract = file.only("contract", statement.name())?;
            field_names(contract).or_else(|| fields_of_class(file, contract.last().text().trim()))
        }
        _ => None,
    }
}

/// The patterns of a `case` that bind nothing are comparisons, and a `case` with no arms has one.
pub(super) fn arms(file: Node) -> String {
    // Only a pattern proves that a conditional field is there.
    let proves = file.has("condition");
    fn case(node: Node, proves: bool) -> Option<String> {
        let head = node.find("head").filter(|_| node.is("case"))?;
        let body = |holder: Node| holder.last().rewritten(&mut |inner| case(inner, proves));
        // A guard must prove what it reads through, which a body need not.
        if head.within("path").any(|path| path.children().count() > 2) || head.has("index") {
            return None;
        }
        if node.find("block").is_some() {
            return Some(format!(
                "case true {{\n_ where {}\n=> {}\n_ => {{}}\n}}",
                head.text(),
                body(node)
            ));
        }
        let arm = |arm: Node| {
            let pattern = arm.first();
            let test = match (pattern.first().text(), pattern.first().rule()) {
                _ if pattern.children().count() > 1 => return None,
                ("Completed" | "Failed" | "TimedOut" | "Cancelled", _) => return None,
                (_, "string") if proves => return None,
                ("_" | "default", _) => "true".into(),
                ("None", _) => format!("({}\n) == null", head.text()),
                (value, _) => format!("({}\n) == {value}", head.text()),
            };
            let guard = arm.find("guard").map_or("true", |guard| guard.last().text());
            Some(format!("_ where {test} and ({guard}\n) => {}", body(arm)))
        };
        let arms: Vec<String> = node.all("arm").map(arm).collect::<Option<_>>()?;
        let has_comparable_head = head.children().count() == 1 && head.first().is("path");
        has_comparable_head.then(|| {
            format!("case {}\n{}", head.text(), braces(arms.into_iter().chain(["_ => {}".into()])))
        })
    }
    file.with_parts(&mut |item| match item.rule() {
        "rule_item" => Some(item.with_parts(&mut |node| case(node, proves))),
        _ => Some(item.text().into()),
    })
}
