//! Builds the tree of a block: its statements, its effects and their modifiers.

use super::expressions::{atom, duration, expr, guard};
use super::items::{fields, ty};
use super::parser::{Built, Node, Rule};
use super::template::{command, prompt};
use super::tree::*;
use crate::diagnostic::wording::suggest;
use crate::diagnostic::{Code, Diagnostic, Span};
use crate::expand::refuse_generated_name;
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

/// `is_chained` says that a `then` names its result.
fn effect(node: &Node, is_chained: bool) -> Built<Box<Effect>> {
    let verb = node.first();
    let (keyword, kind) = (verb.first().to_name(), effect_kind(&verb)?);
    let mut modifiers = Modifiers::default();
    for modifier in verb.all(Rule::modifier).chain(node.all(Rule::modifier)) {
        add_modifier(&modifier, &verb, &mut modifiers)?;
    }
    let Some(name) = &modifiers.binding else {
        return Ok(Effect { keyword, kind, modifiers }.into());
    };
    refuse_generated_name(name)?;
    let long_tell = verb.rule() == Rule::tell && verb.last().rule() == Rule::long_string;
    if long_tell && name.span.start > verb.span().end {
        return Err(Diagnostic::new(
            Code::MisplacedBinding,
            name.span,
            "the binding of a `tell` cannot follow a long prompt",
            format!("move `as {name}` before the opening `\"\"\"`"),
        ));
    }
    if is_chained {
        let (message, suggestion) =
            ("`then` already names this result", format!("remove `as {name}`"));
        return Err(Diagnostic::new(Code::InvalidExpansion, name.span, message, suggestion));
    }
    Ok(Effect { keyword, kind, modifiers }.into())
}

fn add_modifier(node: &Node, verb: &Node, modifiers: &mut Modifiers) -> Built<()> {
    let (word, value) = (node.first(), node.last());
    let is_on = |verbs: &[Rule]| verbs.contains(&verb.rule());
    let is_effect = !is_on(&[Rule::action_call]);
    match word.rule() {
        Rule::alias => modifiers.binding = Some(value.name()),
        Rule::kw_timeout if is_effect => modifiers.timeout_seconds = Some(seconds(&value)?),
        Rule::kw_requires if is_effect => modifiers.requires.extend(value.strings()),
        Rule::kw_choices if is_on(&[Rule::ask]) => modifiers.choices.extend(value.strings()),
        Rule::kw_with | Rule::kw_skills if is_on(&[Rule::tell]) => {
            modifiers.skills.extend(value.strings())
        }
        Rule::access if is_on(&[Rule::tell, Rule::invoke]) => {
            modifiers.grants.extend(word.all(Rule::grant).map(|written| grant(&written)))
        }
        Rule::kw_declassified | Rule::kw_endorsed
            if is_on(&[Rule::coerce, Rule::decide, Rule::prompt, Rule::claim]) =>
        {
            modifiers.marks.push(word.text().into());
            modifiers.marks.sort();
            modifiers.marks.dedup();
        }
        Rule::kw_until if value.rule() == Rule::kw_ttl && is_on(&[Rule::acquire]) => {
            modifiers.until_ttl = true
        }
        keyword
            if value.rule() != Rule::kw_ttl
                && matches!(
                    (keyword, verb.rule()),
                    (Rule::kw_ttl, Rule::claim | Rule::renew)
                        | (Rule::kw_wait, Rule::acquire)
                        | (Rule::kw_until, Rule::renew)
                ) =>
        {
            modifiers.duration = Some(delay_literal(&value)?)
        }
        _ => {
            let modifier = node.text().split_whitespace().next().unwrap_or_default();
            let message = format!("this `{modifier}` does not go with `{}`", verb.first().text());
            return Err(Diagnostic::new(
                Code::IncompatibleClause,
                node.span(),
                message,
                "remove it",
            ));
        }
    }
    Ok(())
}

fn grant(node: &Node) -> Grant {
    let operation = |granted: Node| {
        let globs = granted.find(Rule::strings).map(|list| list.strings());
        (granted.name(), globs.unwrap_or_default())
    };
    Grant { resource: node.name(), operations: node.all(Rule::granted).map(operation).collect() }
}

fn effect_kind(node: &Node) -> Built<EffectKind> {
    let text = || node.find(Rule::string).unwrap_or_else(|| node.one(Rule::long_string));
    let arguments = || node.all(Rule::expr).map(|value| expr(&value, 0)).collect::<Built<_>>();
    let operand = || node.find(Rule::head).map(|value| expr(&value, 0)).transpose();
    let fields_or_none = || optional_payload(node, node.first().span());
    let each = || node.find(Rule::each).map(|each| each.name());
    Ok(match node.rule() {
        Rule::tell => {
            EffectKind::Tell { agent: node.one(Rule::path).to_path(), prompt: prompt(&text()) }
        }
        Rule::coerce => {
            EffectKind::Coerce { function: node.name(), arguments: arguments()?, each: each() }
        }
        Rule::decide => {
            EffectKind::Decide { prompt: prompt(&text()), fields: fields(node)?, each: each() }
        }
        Rule::prompt => EffectKind::Prompt {
            prompt: prompt(&text()),
            provider: node.find(Rule::kind).map(|kind| kind.to_name()),
        },
        Rule::timer => match node.last() {
            when if when.rule() == Rule::until => EffectKind::TimerUntil(atom(&when.last(), 0)?),
            when if when.rule() == Rule::path => EffectKind::Timer(atom(&when, 0)?),
            when => EffectKind::Timer(delay_literal(&when)?),
        },
        Rule::action_call => EffectKind::Action(arguments()?),
        Rule::invoke => EffectKind::Invoke { workflow: node.name(), input: fields_or_none()? },
        Rule::ask => EffectKind::Ask(prompt(&text())),
        Rule::claim => EffectKind::Claim(node.name()),
        Rule::renew => EffectKind::Renew(node.name()),
        Rule::acquire => EffectKind::Acquire { lease: node.name(), key: expr(&node.last(), 0)? },
        Rule::append => EffectKind::Append {
            class: node.name(),
            entry: fields_or_none()?,
            ledger: node.last().to_name(),
        },
        Rule::emit_signal => EffectKind::Signal {
            signal: node.one(Rule::path).to_name(),
            instance: expr(&node.one(Rule::head), 0)?,
            payload: fields_or_none()?,
        },
        Rule::exec => EffectKind::Exec {
            command: match node.find(Rule::name) {
                Some(name) => Command::Script { name: name.to_name(), stdin: operand()? },
                None => Command::Shell(command(&text())),
            },
            output: match node.last() {
                each if each.rule() == Rule::each => Some(ExecOutput::Each(each.name())),
                one if one.rule() == Rule::ty => Some(ExecOutput::One(ty(&one, 0)?)),
                _ => None,
            },
        },
        Rule::capability_call => {
            EffectKind::Call { capability: node.one(Rule::path).to_name(), record: operand()? }
        }
        _ => EffectKind::Construct(super::constructs::operation(node)?),
    })
}

fn delay_literal(node: &Node) -> Built<Expr> {
    Ok(Expr { kind: ExprKind::Literal(delay(node)?.into()), span: node.span(), height: 0 })
}

pub(super) fn seconds(node: &Node) -> Built<u64> {
    Ok((delay(node)?.nanos() / NANOS_PER_SECOND).try_into().unwrap_or(u64::MAX))
}

fn delay(node: &Node) -> Built<Duration> {
    duration(node.text()).filter(|delay| delay.nanos() > 0).ok_or_else(|| {
        let message = format!("`{:.40}` is not a usable delay", node.text());
        let suggestion = "write a whole number above zero and a unit: `30s`, `5m`, `2h` or `1d`";
        Diagnostic::new(Code::InvalidLiteral, node.span(), message, suggestion)
    })
}
