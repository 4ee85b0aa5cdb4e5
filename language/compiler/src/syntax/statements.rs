//! Builds the tree of a block.

use super::effects::effect;
use super::expressions::{expr, guard};
use super::node::{Built, Node, Rule};
use super::tree::*;
use crate::diagnostic::wording::suggest;
use crate::diagnostic::{Code, Diagnostic, Span};
use crate::expand::refuse_generated_name;
use whip_core::ir::{Ending, Predicate};

pub(super) fn block(node: &Node) -> Built<Vec<Statement>> {
    let mut statements = Vec::new();
    for written in node.all(Rule::statement).map(|statement| statement.first()) {
        statements.push(statement(&written)?);
        // `done x -> record …` is both statements.
        if let Some(record) = written.find(Rule::record) {
            statements.push(statement(&record)?);
        }
    }
    Ok(statements)
}

fn statement(node: &Node) -> Built<Statement> {
    Ok(match node.rule() {
        Rule::record => Statement::Record { class: node.name(), payload: payload(&node.last())? },
        Rule::done => Statement::Done(node.name()),
        Rule::cancel => Statement::Cancel(effect_name(node)?),
        Rule::effect => Statement::Effect(effect(node, false)?),
        Rule::then => Statement::Then { name: node.name(), effect: effect(&node.last(), true)? },
        Rule::after => Statement::After(After {
            effect: effect_name(node)?,
            awaited: awaited(&node.one(Rule::predicate))?,
            alias: node.alias(),
            body: block(&node.last())?,
        }),
        Rule::on_failure => {
            Statement::OnFailure { alias: node.one(Rule::alias).name(), body: block(&node.last())? }
        }
        Rule::case if node.find(Rule::block).is_none() => Statement::Case {
            scrutinee: expr(&node.one(Rule::head), 0)?,
            arms: node.all(Rule::arm).map(|written| arm(&written)).collect::<Built<_>>()?,
        },
        Rule::case | Rule::choice => {
            let mut blocks = node.all(Rule::block).map(|written| block(&written));
            Statement::When {
                keyword: node.first().to_name(),
                condition: expr(&node.one(Rule::head), 0)?,
                body: blocks.next().expect("the grammar requires a block")?,
                otherwise: blocks.next().transpose()?.unwrap_or_default(),
            }
        }
        Rule::step_handler => {
            let fails = node.first().text().ends_with("fails");
            Statement::Handler(Handler {
                predicate: if fails { Predicate::Fails } else { Predicate::TimesOut },
                alias: node.alias(),
                body: block(&node.last())?,
                span: node.first().span(),
            })
        }
        Rule::region => Statement::Region(region(node)?.into()),
        Rule::terminal => {
            let fails = node.first().rule() == Rule::kw_fail;
            let ending = if fails { Ending::Fail } else { Ending::Complete };
            Statement::Terminal { ending, name: node.name(), value: terminal_value(&node.last())? }
        }
        Rule::return_value => Statement::Return(expr(&node.last(), 0)?),
        Rule::raise => Statement::Raise(terminal_value(&node.last())?),
        Rule::milestone => Statement::Milestone {
            name: node.one(Rule::string).to_name(),
            class: node.find(Rule::name).map(|class| class.to_name()),
            payload: optional_payload(node, node.one(Rule::string).span())?,
        },
        Rule::redact => Statement::Redact {
            source: node.one(Rule::path).to_path(),
            kept: node.all(Rule::name).map(|name| name.to_name()).collect(),
            binding: node.one(Rule::alias).name(),
        },
        other => unreachable!("{other:?} is not a statement"),
    })
}

fn effect_name(node: &Node) -> Built<Name> {
    let name = node.name();
    refuse_generated_name(&name).map(|()| name)
}

fn terminal_value(node: &Node) -> Built<TerminalValue> {
    Ok(match node.rule() {
        Rule::expr => TerminalValue::Scalar(expr(node, 0)?),
        _ => TerminalValue::Payload(payload(node)?),
    })
}

fn region(node: &Node) -> Built<Region> {
    let Some(lapse) = node.find(Rule::lapse) else {
        let message = "this region does not say what happens when its condition breaks";
        let suggestion = "add `on lapse { … }` after its block";
        return Err(Diagnostic::new(
            Code::MissingRequirement,
            node.first().span(),
            message,
            suggestion,
        ));
    };
    let written = node.one(Rule::head);
    let condition = expr(&written, 0)?;
    Ok(Region {
        until: node.first().rule() == Rule::kw_until,
        text: written.written(condition.span),
        condition,
        body: block(&node.one(Rule::block))?,
        alias: lapse.alias(),
        arm: block(&lapse.last())?,
    })
}

/// The fields directly inside `node`. If it has none, an empty payload at `span`.
pub(super) fn optional_payload(node: &Node, span: Span) -> Built<Payload> {
    let holds_fields =
        |child: &Node| matches!(child.rule(), Rule::payload | Rule::copying | Rule::signal_fields);
    match node.children().find(holds_fields) {
        Some(fields) if fields.rule() != Rule::signal_fields => payload(&fields),
        Some(fields) if fields.first().rule() == Rule::kw_from => payload(&fields),
        Some(fields) => payload(&fields.first()),
        None => Ok(Payload { from: None, fields: Vec::new(), span }),
    }
}

/// Builds `{ … }` or `from x { … }`.
pub(super) fn payload(node: &Node) -> Built<Payload> {
    let mut payload = Payload { from: None, fields: Vec::new(), span: node.span() };
    for child in node.children() {
        match child.rule() {
            Rule::name => payload.from = Some(child.to_name()),
            Rule::copy => payload.fields.push((child.name(), None)),
            Rule::assignment => payload.fields.push((child.name(), Some(expr(&child.last(), 0)?))),
            _ => {}
        }
    }
    Ok(payload)
}

fn awaited(node: &Node) -> Built<Awaited> {
    let word = node.first();
    Ok(Awaited::Outcome(match word.text() {
        _ if word.rule() == Rule::kw_reaches => {
            return Ok(Awaited::Milestone(node.last().to_name()));
        }
        "held" | "contended" | "ok" | "over" => return Ok(Awaited::Variant(word.to_name())),
        _ if word.rule() == Rule::kw_times => Predicate::TimesOut,
        "succeeds" => Predicate::Succeeds,
        "fails" => Predicate::Fails,
        "cancelled" => Predicate::Cancelled,
        "completes" => Predicate::Completes,
        other => {
            let known = ["succeeds", "fails", "times out", "cancelled", "completes"];
            let message = format!("`{other}` is not an outcome that `after` can wait for");
            let suggestion = suggest(other, known, "");
            return Err(Diagnostic::new(
                Code::UnsupportedPredicate,
                word.span(),
                message,
                suggestion,
            ));
        }
    }))
}

fn arm(node: &Node) -> Built<Arm> {
    let written = node.first();
    let head = written.first();
    let (pattern, binding) = match (head.rule(), head.text(), written.alias()) {
        (Rule::string, _, alias) => (Pattern::Quoted(head.to_name()), alias),
        (Rule::int | Rule::float, _, alias) => (Pattern::Number, alias),
        (Rule::kw_Some, ..) => (Pattern::Some, Some(written.name())),
        (_, "_" | "default", None) => (Pattern::Wildcard, None),
        (.., alias) => (Pattern::Bare(head.to_name()), alias),
    };
    let (guard, body) = (guard(node, 0)?, block(&node.last())?);
    Ok(Arm { pattern, binding, guard, body, span: head.span() })
}
