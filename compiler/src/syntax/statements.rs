//! Builds the tree of a block.

use super::expressions::{atom, duration, expr, guard};
use super::items::fields;
use super::node::{Built, Node, Rule};
use super::text::prompt;
use super::tree::*;
use crate::diagnostic::wording::suggest;
use crate::diagnostic::{Code, Diagnostic};
use whip_core::ir::{Ending, Predicate};
use whip_core::time::{Duration, NANOS_PER_SECOND};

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
        Rule::cancel => Statement::Cancel(node.name()),
        Rule::effect => Statement::Effect(effect(node)?),
        Rule::then => Statement::Then { name: node.name(), effect: effect(&node.last())? },
        Rule::after => Statement::After(After {
            effect: node.name(),
            predicate: predicate(&node.one(Rule::predicate))?,
            alias: node.alias(),
            body: block(&node.last())?,
            generated: false,
        }),
        Rule::on_failure => {
            Statement::OnFailure { alias: node.one(Rule::alias).name(), body: block(&node.last())? }
        }
        Rule::case => Statement::Case {
            scrutinee: node.one(Rule::path).to_path(),
            arms: node.all(Rule::arm).map(|written| arm(&written)).collect::<Built<_>>()?,
        },
        Rule::terminal => {
            let fails = node.first().rule() == Rule::kw_fail;
            let value = match node.last() {
                value if value.rule() == Rule::expr => TerminalValue::Scalar(expr(&value, 0)?),
                value => TerminalValue::Payload(payload(&value)?),
            };
            let ending = if fails { Ending::Fail } else { Ending::Complete };
            Statement::Terminal { ending, name: node.name(), value }
        }
        other => unreachable!("{other:?} is not a statement"),
    })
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

fn predicate(node: &Node) -> Built<Predicate> {
    let word = node.first();
    Ok(match word.text() {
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
    })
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

fn effect(node: &Node) -> Built<Box<Effect>> {
    let verb = node.first();
    let mut effect = Effect {
        keyword: verb.first().to_name(),
        kind: effect_kind(&verb)?,
        binding: None,
        timeout_seconds: None,
        requires: Vec::new(),
    };
    for modifier in verb.all(Rule::modifier).chain(node.all(Rule::modifier)) {
        let value = modifier.last();
        match value.rule() {
            Rule::alias => effect.binding = Some(value.name()),
            Rule::delay => {
                effect.timeout_seconds =
                    (delay(&value)?.nanos() / NANOS_PER_SECOND).try_into().ok();
            }
            _ => effect.requires.extend(value.all(Rule::string).map(|string| string.to_name())),
        }
    }
    let long_tell = verb.rule() == Rule::tell && verb.last().rule() == Rule::long_string;
    match &effect.binding {
        Some(name) if long_tell && name.span.start > verb.span().end => Err(Diagnostic::new(
            Code::MisplacedBinding,
            name.span,
            "the binding of a `tell` cannot follow a long prompt",
            format!("move `as {name}` before the opening `\"\"\"`"),
        )),
        _ => Ok(Box::new(effect)),
    }
}

fn effect_kind(node: &Node) -> Built<EffectKind> {
    let text = || node.find(Rule::string).unwrap_or_else(|| node.one(Rule::long_string));
    Ok(match node.rule() {
        Rule::tell => {
            EffectKind::Tell { agent: node.one(Rule::path).to_path(), prompt: prompt(&text()) }
        }
        Rule::coerce => EffectKind::Coerce {
            function: node.name(),
            arguments: node.all(Rule::expr).map(|value| expr(&value, 0)).collect::<Built<_>>()?,
        },
        Rule::decide => EffectKind::Decide { prompt: prompt(&text()), fields: fields(node)? },
        Rule::prompt => EffectKind::Prompt {
            prompt: prompt(&text()),
            provider: node.find(Rule::kind).map(|kind| kind.to_name()),
        },
        _ => match node.last() {
            when if when.rule() == Rule::until => EffectKind::TimerUntil(atom(&when.last(), 0)?),
            when if when.rule() == Rule::path => EffectKind::Timer(atom(&when, 0)?),
            when => {
                let kind = ExprKind::Literal(delay(&when)?.into());
                EffectKind::Timer(Expr { kind, span: when.span(), height: 0 })
            }
        },
    })
}

fn delay(node: &Node) -> Built<Duration> {
    duration(node.text()).filter(|delay| delay.nanos() > 0).ok_or_else(|| {
        let message = format!("`{:.40}` is not a usable delay", node.text());
        let suggestion = "write a whole number above zero and a unit: `30s`, `5m`, `2h` or `1d`";
        Diagnostic::new(Code::InvalidLiteral, node.span(), message, suggestion)
    })
}
