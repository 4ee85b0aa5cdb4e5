//! Statements and effects.

use super::{Construct, Expr, Field, Name, Path, Prompt, Type};
use crate::diagnostic::Span;
use whip_core::Text;
use whip_core::ir::{Ending, Predicate};

pub(crate) enum Statement {
    Record {
        class: Name,
        payload: Payload,
    },
    Done(Name),
    Effect(Box<Effect>),
    Cancel(Name),
    Then {
        name: Name,
        effect: Box<Effect>,
    },
    After(After),
    OnFailure {
        alias: Name,
        body: Vec<Statement>,
    },
    Case {
        scrutinee: Expr,
        arms: Vec<Arm>,
    },
    /// A flow's `when`, or a `case` with no arms.
    When {
        keyword: Name,
        condition: Expr,
        body: Vec<Statement>,
        otherwise: Vec<Statement>,
    },
    Handler(Handler),
    Region(Box<Region>),
    Terminal {
        ending: Ending,
        name: Name,
        value: TerminalValue,
    },
    Return(Expr),
    /// The `fail` of an action.
    Raise(TerminalValue),
    Milestone {
        name: Name,
        class: Option<Name>,
        payload: Payload,
    },
    Redact {
        source: Path,
        kept: Vec<Name>,
        binding: Name,
    },
}

impl Statement {
    /// The blocks directly inside this statement.
    pub(crate) fn bodies(&self) -> Vec<&[Statement]> {
        match self {
            Self::After(After { body, .. })
            | Self::OnFailure { body, .. }
            | Self::Handler(Handler { body, .. }) => vec![body],
            Self::Case { arms, .. } => arms.iter().map(|arm| arm.body.as_slice()).collect(),
            Self::When { body, otherwise, .. } => vec![body, otherwise],
            Self::Region(region) => vec![&region.body, &region.arm],
            _ => vec![],
        }
    }

    /// The span that a diagnostic about this statement points at.
    pub(crate) fn span(&self) -> Span {
        match self {
            Self::Record { class: name, .. }
            | Self::Done(name)
            | Self::Cancel(name)
            | Self::Then { name, .. }
            | Self::After(After { effect: name, .. })
            | Self::OnFailure { alias: name, .. }
            | Self::When { keyword: name, .. }
            | Self::Terminal { name, .. }
            | Self::Milestone { name, .. }
            | Self::Redact { binding: name, .. } => name.span,
            Self::Effect(effect) => effect.keyword.span,
            Self::Case { scrutinee: value, .. } | Self::Return(value) => value.span,
            Self::Handler(handler) => handler.span,
            Self::Region(region) => region.condition.span,
            Self::Raise(value) => value.span(),
        }
    }

    pub(crate) fn effect(&self) -> Option<&Effect> {
        match self {
            Self::Effect(effect) | Self::Then { effect, .. } => Some(effect),
            _ => None,
        }
    }

    /// The action that it calls.
    pub(crate) fn callee(&self) -> Option<&Name> {
        let effect = self.effect()?;
        matches!(effect.kind, EffectKind::Action(_)).then_some(&effect.keyword)
    }
}

/// Every statement of a block at any depth, in source order.
pub(crate) fn descendants(block: &[Statement]) -> impl Iterator<Item = &Statement> {
    let mut pending: Vec<&Statement> = block.iter().rev().collect();
    std::iter::from_fn(move || {
        let next = pending.pop()?;
        pending.extend(next.bodies().into_iter().flatten().rev());
        Some(next)
    })
}

pub(crate) struct After {
    pub effect: Name,
    pub awaited: Awaited,
    pub alias: Option<Name>,
    pub body: Vec<Statement>,
}

pub(crate) enum Awaited {
    Outcome(Predicate),
    /// `held`, `contended`, `ok` or `over`.
    Variant(Name),
    Milestone(Name),
}

/// `on fails` or `on timeout`, in a flow.
pub(crate) struct Handler {
    pub predicate: Predicate,
    pub alias: Option<Name>,
    pub body: Vec<Statement>,
    pub span: Span,
}

pub(crate) struct Region {
    pub until: bool,
    pub condition: Expr,
    /// The condition as it was written.
    pub text: Text,
    pub body: Vec<Statement>,
    pub alias: Option<Name>,
    pub arm: Vec<Statement>,
}

pub(crate) struct Arm {
    pub pattern: Pattern,
    /// The name in `Some v` or `Variant as v`.
    pub binding: Option<Name>,
    pub guard: Option<Expr>,
    pub body: Vec<Statement>,
    /// The span of the pattern.
    pub span: Span,
}

pub(crate) enum Pattern {
    Wildcard,
    Some,
    Quoted(Name),
    Bare(Name),
    /// A number is never a valid pattern. Lowering refuses it, because the message needs the type
    /// of the scrutinee.
    Number,
}

pub(crate) enum TerminalValue {
    Payload(Payload),
    Scalar(Expr),
}

pub(crate) struct Payload {
    pub from: Option<Name>,
    /// A field with no value is copied from `from`.
    pub fields: Vec<(Name, Option<Expr>)>,
    pub span: Span,
}

impl TerminalValue {
    pub(crate) fn span(&self) -> Span {
        match self {
            Self::Payload(payload) => payload.span,
            Self::Scalar(value) => value.span,
        }
    }
}

/// An effect or the call of an action, with its modifiers.
pub(crate) struct Effect {
    /// The word that starts the effect, or the name of the action that is called.
    pub keyword: Name,
    pub kind: EffectKind,
    pub modifiers: Modifiers,
}

#[derive(Default)]
pub(crate) struct Modifiers {
    pub binding: Option<Name>,
    pub timeout_seconds: Option<u64>,
    pub requires: Vec<Name>,
    pub skills: Vec<Name>,
    pub choices: Vec<Name>,
    pub grants: Vec<Grant>,
    pub marks: Vec<Text>,
    /// The `ttl` of a claim, the `wait` of an acquire, or the `until` of a renew.
    pub duration: Option<Expr>,
    pub until_ttl: bool,
}

pub(crate) struct Grant {
    pub resource: Name,
    /// Each operation that is granted, with the globs that limit it.
    pub operations: Vec<(Name, Vec<Name>)>,
}

pub(crate) enum EffectKind {
    Tell {
        agent: Path,
        prompt: Prompt,
    },
    Coerce {
        function: Name,
        arguments: Vec<Expr>,
        each: Option<Name>,
    },
    Decide {
        prompt: Prompt,
        /// With `each`, there are none.
        fields: Vec<Field>,
        each: Option<Name>,
    },
    Prompt {
        prompt: Prompt,
        provider: Option<Name>,
    },
    Timer(Expr),
    TimerUntil(Expr),
    Action(Vec<Expr>),
    Invoke {
        workflow: Name,
        input: Payload,
    },
    Ask(Prompt),
    Claim(Name),
    Renew(Name),
    Acquire {
        lease: Name,
        key: Expr,
    },
    Append {
        class: Name,
        entry: Payload,
        ledger: Name,
    },
    Signal {
        signal: Name,
        instance: Expr,
        payload: Payload,
    },
    Exec {
        command: Command,
        output: Option<ExecOutput>,
    },
    Call {
        capability: Name,
        record: Option<Expr>,
    },
    /// An effect that a built-in package declares.
    Construct(Construct),
}

pub(crate) enum Command {
    Shell(Prompt),
    Script { name: Name, stdin: Option<Expr> },
}

pub(crate) enum ExecOutput {
    One(Type),
    Each(Name),
}
