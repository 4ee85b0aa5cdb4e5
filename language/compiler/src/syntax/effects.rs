//! Builds the tree of an effect and its modifiers.

use super::expressions::{atom, duration, expr};
use super::items::{fields, ty};
use super::node::{Built, Node, Rule};
use super::statements::optional_payload;
use super::text::{command, prompt};
use super::tree::*;
use crate::diagnostic::{Code, Diagnostic};
use crate::expand::refuse_generated_name;
use whip_core::time::{Duration, NANOS_PER_SECOND};

/// `is_chained` says that a `then` names its result.
pub(super) fn effect(node: &Node, is_chained: bool) -> Built<Box<Effect>> {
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
    Ok(match node.rule() {
        Rule::tell => {
            EffectKind::Tell { agent: node.one(Rule::path).to_path(), prompt: prompt(&text()) }
        }
        Rule::coerce => EffectKind::Coerce { function: node.name(), arguments: arguments()? },
        Rule::decide => EffectKind::Decide { prompt: prompt(&text()), fields: fields(node)? },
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
        _ => EffectKind::Construct(super::table::operation(node)?),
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
