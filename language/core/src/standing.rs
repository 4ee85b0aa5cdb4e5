//! Whether an instance can go on, and if not, after what it stalled.

use crate::Text;
use crate::command::{Command, Refusal, Reply};
use crate::ir::{Expr, Program, Request, Rule, Source, Statement, THEN_PREFIX, Type};
use crate::kernel::Kernel;
use crate::state::{InstanceStatus, Settled};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Standing {
    /// A rule is ready, or an effect is pending.
    Busy,
    /// Idle, but paused, a service, or one that a fact from outside could wake.
    Waiting,
    Stalled,
    Finished,
}

impl Standing {
    /// `has_work` says that a move is ready, or that an effect other than a scope is pending.
    /// `live_names` gives the names of the live facts, and is called only if they matter.
    pub fn of(
        program: &Program,
        status: InstanceStatus,
        has_work: bool,
        live_names: impl FnOnce() -> BTreeSet<Text>,
    ) -> Self {
        match status {
            InstanceStatus::Paused => Self::Waiting,
            InstanceStatus::Running if has_work => Self::Busy,
            InstanceStatus::Running if program.service || awaits_outside(program, live_names) => {
                Self::Waiting
            }
            InstanceStatus::Running => Self::Stalled,
            _ => Self::Finished,
        }
    }
}

impl fmt::Display for Standing {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(out)
    }
}

/// Whether no move is ready. If one is, the kernel may make it, and is then ahead of its log.
pub fn is_at_rest(kernel: &mut dyn Kernel) -> Result<bool, Refusal> {
    let mut made = vec![];
    let reply = kernel.execute(&Command::Step { now: 0, limit: 0 }, &mut made)?;
    Ok(made.is_empty() && matches!(reply, Reply::Stepped(progress) if progress.at_rest))
}

/// What a stall comes after: the last commit that was discarded, or else the last outcome.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Cause {
    #[default]
    Start,
    /// `effect` is its [`label`].
    Outcome {
        effect: String,
        status: Settled,
    },
    Discard {
        rule: Text,
        subject: Text,
    },
}

impl fmt::Display for Cause {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Start => out.write_str("the start"),
            Self::Outcome { effect, status } => write!(out, "{effect} {}", verb(*status)),
            Self::Discard { rule, subject } => write!(out, "`{rule}` is discarded at `{subject}`"),
        }
    }
}

/// An effect of a rule, as a message names it.
pub fn label(rule: &str, request: &Request) -> String {
    format!("`{}` of `{rule}`", as_written(request.binding.as_ref().unwrap_or(&request.kind)))
}

pub fn as_written(binding: &str) -> &str {
    binding.strip_prefix(THEN_PREFIX).unwrap_or(binding)
}

pub fn verb(status: Settled) -> &'static str {
    match status {
        Settled::Completed => "completes",
        Settled::Failed => "fails",
        Settled::TimedOut => "times out",
        Settled::Cancelled => "is cancelled",
    }
}

/// Whether a fact from outside could wake a rule: one that reads such facts, and has a fact for each
/// of its other patterns. Its guards are not looked at.
fn awaits_outside(program: &Program, live_names: impl FnOnce() -> BTreeSet<Text>) -> bool {
    let outside = outside(program);
    let live = if outside.is_empty() { return false } else { live_names() };
    program.rules.iter().any(|rule| {
        let mut matched = rule.patterns.iter().map(|pattern| &pattern.fact);
        needs(rule, rule.guards.iter()).any(|name| outside.contains(name))
            && matched.all(|name| outside.contains(name) || live.contains(name))
    })
}

/// The facts that can come at any moment: signals, messages, issues and those of `@external`.
pub fn outside(program: &Program) -> BTreeSet<&Text> {
    let inputs = program.inputs.iter().map(|input| &input.ty);
    let inputs = inputs.filter_map(|ty| if let Type::Class(it) = ty { Some(it) } else { None });
    let mut own: BTreeSet<&Text> = inputs.chain(loaded(program)).collect();
    own.extend(program.rules.iter().flat_map(recorded));
    let external = program.rules.iter().filter(|it| it.tags.iter().any(|tag| &**tag == "external"));
    let matched = external.flat_map(|rule| &rule.patterns).map(|pattern| &pattern.fact);
    let admitted = program.classes.keys().filter(|name| {
        name.starts_with("message.")
            || name.starts_with("tracker.issue.")
            || program.resources.signals.contains(*name)
    });
    matched.filter(|name| !name.contains('.') && !own.contains(name)).chain(admitted).collect()
}

/// The expressions, and all those inside them.
pub fn parts<'a>(roots: impl Iterator<Item = &'a Expr>) -> impl Iterator<Item = &'a Expr> {
    let mut pending: Vec<&Expr> = roots.collect();
    std::iter::from_fn(move || pending.pop().inspect(|next| pending.extend(next.operands())))
}

/// The facts that the rule matches, and the facts and kinds of effect that the expressions query.
pub fn needs<'a>(
    rule: &'a Rule,
    exprs: impl Iterator<Item = &'a Expr>,
) -> impl Iterator<Item = &'a Text> {
    let queried = parts(exprs).filter_map(|expr| {
        let (Source::Facts(name) | Source::Effects(name)) = &expr.query()?.source;
        Some(name)
    });
    rule.patterns.iter().map(|pattern| &pattern.fact).chain(queried)
}

pub fn recorded(rule: &Rule) -> impl Iterator<Item = &Text> {
    rule.statements().filter_map(|statement| match statement {
        Statement::Record { class, .. } => Some(class),
        _ => None,
    })
}

/// The classes whose facts an import or a `-> each` brings in.
pub fn loaded(program: &Program) -> impl Iterator<Item = &Text> {
    program.rules.iter().flat_map(Rule::requests).filter_map(Request::loaded_class)
}
