//! The template of a flow: a rule in which each step has the rest in an `after` block.

use super::markers;
use super::names::mentions;
use super::tree::{Node, braces};

pub(super) fn as_rules(file: Node) -> String {
    file.with_parts(&mut |item| {
        let is_plain = item.is("flow") && !item.has("region") && !item.has("on_failure");
        let rule = is_plain.then(|| Flow { file, names: 0 }.rule(item)).flatten();
        Some(rule.unwrap_or(item.text().into()))
    })
}

struct Flow<'t> {
    file: Node<'t>,
    names: usize,
}

/// `when c { … } else { … }`, as a rule can say it.
fn choice(condition: Node, chosen: String, otherwise: String) -> String {
    format!("case true {{\n_ where {}\n=> {chosen}\n_ => {otherwise}\n}}", condition.text())
}

/// A statement in which no effect is a step.
fn plain(statement: Node) -> String {
    statement.rewritten(&mut |node| {
        let condition = node.find("head").filter(|_| node.is("choice"))?;
        let mut blocks = node.all("block").map(plain);
        Some(choice(condition, blocks.next()?, blocks.next().unwrap_or("{}".into())))
    })
}

impl Flow<'_> {
    fn rule(&mut self, flow: Node) -> Option<String> {
        let clauses = flow.children().filter(|it| it.is("flow_clause") || it.is("clause_group"));
        let clauses: String = clauses.map(|clause| format!("when {}\n", clause.text())).collect();
        let body = self.block(&flow.last().statements(), None)?;
        Some(format!("rule {}\n{clauses}=> {body}", markers::flow(flow.name())))
    }

    fn fresh(&mut self) -> usize {
        self.names += 1;
        self.names
    }

    fn has_step(&self, statement: Node) -> bool {
        let is_inline = |callee: Node| {
            self.file.all("action").any(|it| it.name() == callee.text() && it.find("ty").is_none())
        };
        match statement.rule() {
            "effect" => !statement.first().find("callee").is_some_and(is_inline),
            "then" => true,
            "case" | "choice" => {
                let blocks = statement.all("block").chain(statement.all("arm").map(Node::last));
                blocks.flat_map(Node::statements).any(|inner| self.has_step(inner))
            }
            _ => false,
        }
    }

    /// `join` names the cell that marks the end of these statements, if something waits for that.
    fn block(&mut self, statements: &[Node], join: Option<&str>) -> Option<String> {
        let mut lines = vec![];
        for (at, statement) in statements.iter().copied().enumerate() {
            let (rest, has_step) = (&statements[at + 1..], self.has_step(statement));
            match statement.rule() {
                "effect" | "then" if has_step => lines.extend(self.step(statement, rest, join)?),
                "case" | "choice" if has_step && (join.is_some() || !rest.is_empty()) => {
                    let cell = format!("joined_{}", self.fresh());
                    lines.push(self.branch(statement, Some(&cell))?);
                    lines.push(format!("after {cell} succeeds {}", self.block(rest, join)?));
                }
                "case" | "choice" if has_step => lines.push(self.branch(statement, None)?),
                _ => {
                    lines.push(plain(statement));
                    continue;
                }
            }
            return Some(braces(lines));
        }
        Some(braces(lines.into_iter().chain(join.map(markers::cell))))
    }

    fn branch(&mut self, statement: Node, join: Option<&str>) -> Option<String> {
        let head = statement.find("head")?;
        let mut blocks = statement.all("block").map(Node::statements);
        if let Some(chosen) = blocks.next() {
            let otherwise = blocks.next().unwrap_or_default();
            return Some(choice(head, self.block(&chosen, join)?, self.block(&otherwise, join)?));
        }
        let arm = |arm: Node| {
            let body = self.block(&arm.last().statements(), join)?;
            Some(arm.with_parts(&mut |part| part.is("block").then(|| body.clone())))
        };
        let arms: Vec<String> = statement.all("arm").map(arm).collect::<Option<_>>()?;
        Some(format!("case {}\n{}", head.text(), braces(arms)))
    }

    fn step(&mut self, step: Node, mut rest: &[Node], join: Option<&str>) -> Option<Vec<String>> {
        let effect = if step.is("then") { step.last() } else { step };
        let chained = step.is("then").then(|| step.name());
        let (name, request) = match effect.alias() {
            Some(name) => (name.into(), effect.text().into()),
            None if effect.has_unnameable() => return None,
            None => {
                let name = chained.map_or_else(|| markers::step(self.fresh()), markers::then);
                (name.clone(), effect.bound_as(&name))
            }
        };
        let mut lines = vec![request];
        while let [next, later @ ..] = rest {
            match next.rule() {
                "step_handler" if chained.is_some_and(|name| mentions(*next, name)) => return None,
                "step_handler" => lines.extend(self.handler(*next, &name, effect.verdicts())?),
                "after" if next.name() == name => lines.push(plain(*next)),
                _ => break,
            }
            rest = later;
        }
        let outcome = effect.verdicts().map_or("succeeds", |[granted, _]| granted);
        let alias = chained.map_or(String::new(), |name| format!("as {name}"));
        lines.push(format!("after {name} {outcome} {alias} {}", self.block(rest, join)?));
        Some(lines)
    }

    fn handler(
        &mut self,
        handler: Node,
        step: &str,
        verdicts: Option<[&str; 2]>,
    ) -> Option<Vec<String>> {
        let (alias, body) = (handler.find("alias").map_or("", Node::text), handler.last());
        let is_timeout = handler.first().text().ends_with("timeout");
        let mut outcomes = vec![if is_timeout { "times out" } else { "fails" }];
        if let Some([_, refused]) = verdicts.filter(|_| !is_timeout) {
            // Source has no way to say the failure that a refusal stands for.
            if handler.alias().into_iter().chain([step]).any(|name| mentions(body, name)) {
                return None;
            }
            outcomes.push(refused);
        }
        let block = |outcome| {
            Some(format!(
                "after {step} {outcome} {alias} {}",
                self.block(&body.statements(), None)?
            ))
        };
        outcomes.into_iter().map(block).collect()
    }
}
