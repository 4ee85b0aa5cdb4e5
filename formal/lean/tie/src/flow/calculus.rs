//! The policies and programs of `Whip/Flow/Spec/`, in the form that `Whip/Driver/Flow.lean` reads.

use serde::{Deserialize, Serialize};
use whip_policy::Axis;

/// Role 0 is `public`.
pub type Role = usize;

#[derive(Serialize)]
pub struct Case {
    pub grants: Vec<Grant>,
    pub delegations: Vec<Delegation>,
    /// The class of each input.
    pub inputs: Vec<usize>,
    pub rules: Vec<Rule>,
}

#[derive(Serialize)]
pub struct Grant {
    pub handle: Handle,
    pub address: usize,
    pub readers: Vec<Role>,
    pub vouchers: Vec<Role>,
}

#[derive(Serialize)]
pub struct Delegation {
    pub actor: Role,
    pub subject: Role,
    pub axis: Option<Axis>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Handle {
    Store(usize),
    Counter(usize),
    Fact(usize),
    Provider(usize),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
pub struct Denial {
    pub axis: Axis,
    pub rule: usize,
    pub source: Handle,
    pub sink: Handle,
}

#[derive(Serialize)]
pub struct Rule {
    pub patterns: Vec<Name>,
    pub guard: Expr,
    pub body: Vec<Statement>,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Name {
    Class(usize),
    Outcome(Kind),
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Read,
    Write,
    Spend,
    Turn,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Operator {
    Add,
    /// A template.
    Join,
    Equal,
    Less,
    Both,
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Expr {
    Constant(usize),
    /// 0 is the latest binding.
    Bound(usize),
    Not(Box<Expr>),
    Binary {
        operator: Operator,
        left: Box<Expr>,
        right: Box<Expr>,
    },
    Count {
        name: Name,
        filter: Box<Expr>,
    },
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Effect {
    Read(usize),
    Write(usize),
    SpendShared(usize),
    SpendPrivate(usize),
    Ask(usize),
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Statement {
    Record {
        class: usize,
        value: Expr,
    },
    Consume {
        name: Name,
        pattern: usize,
    },
    Branch {
        selector: Expr,
        chosen: Vec<Statement>,
        otherwise: Vec<Statement>,
    },
    Request {
        effect: Effect,
        input: Expr,
        succeeded: Vec<Statement>,
        failed: Vec<Statement>,
        completed: Vec<Statement>,
    },
}
