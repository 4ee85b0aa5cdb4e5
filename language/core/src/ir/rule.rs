//! Rules: patterns, guards and a tree of statements.

use super::{Expr, Type};
use crate::Text;
use crate::json::is_default;
use serde::{Deserialize, Serialize};
use std::ops::Range;

/// A block of a rule: 0 is the body, and the awaits follow from 1 in source order.
pub type BlockId = u32;

/// The block that a firing starts with.
pub const BODY: BlockId = 0;

/// Begins the binding of an effect that `then` requests.
pub const THEN_PREFIX: &str = "__then_";

/// An effect's place in its rule: the requests are numbered from 0 in source order.
pub type Site = u32;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rule {
    /// Unique in the program. A table's is `table.NAME`.
    pub name: Text,
    /// A table's rows, as a rule with no pattern. Its commit does not count as a firing.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub table: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tags: Vec<Text>,
    /// With none, the rule has one tuple: the empty one.
    pub patterns: Vec<Pattern>,
    /// Each must be true. Any of them may read any pattern's fact.
    pub guards: Vec<Expr>,
    pub body: Vec<Statement>,
    /// Where each of its leaves was written, such as `line 7`. It is only for messages, and only a
    /// program that is compiled to be run has it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub lines: Vec<Text>,
}

/// Matches each live fact of one name: a class, or a dotted name of the runtime's.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pattern {
    pub fact: Text,
    /// The name in the source, for display.
    pub binding: Option<Text>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Statement {
    /// Fields are evaluated in the order given; each is a field of the class, named once.
    Record {
        class: Text,
        fields: Vec<(Text, Expr)>,
    },
    /// Consumes the fact that the nth pattern matched.
    Consume(usize),
    Request(Box<Request>),
    /// Cancels the firing's effect from the first of these sites that it has requested.
    Cancel(Vec<Site>),
    Resolve(Resolve),
    Await(Await),
    /// Runs the first arm whose guard holds, if any.
    Branch(Vec<Arm>),
    /// Ends the instance with the output or failure of that name.
    Terminal {
        ending: Ending,
        name: Text,
        payload: Expr,
    },
}

/// Settles the firing's effect from this site, if it is pending.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Resolve {
    pub site: Site,
    /// Whether it fails rather than completes.
    pub fails: bool,
    pub value: Expr,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Arm {
    pub guard: Expr,
    pub body: Vec<Statement>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    Complete,
    Fail,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Request {
    pub site: Site,
    /// The name in the source. Only a bound effect can auto-fail the instance.
    pub binding: Option<Text>,
    /// Such as `agent.tell`.
    pub kind: Text,
    pub target: Target,
    /// What the provider is handed.
    pub input: Expr,
    /// The type of the provider's result. A turn's is `Null`: the kernel builds its value.
    pub output: Type,
    pub family: Family,
    /// A duration from now, or a time: the effect cannot be claimed earlier.
    pub due: Option<Expr>,
    pub timeout_seconds: Option<u64>,
    /// Capabilities, for the provider.
    pub requires: Vec<Text>,
    /// Part of a lowering, such as a call of an action: it leaves no outcome fact and is not listed.
    #[serde(default, skip_serializing_if = "is_default")]
    pub internal: bool,
    /// A `Count` over facts. Its rows are handed to each run as it starts.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rows: Option<Expr>,
    /// `declassified` and `endorsed`, where given.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub marks: Vec<Text>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Target {
    None,
    /// Something that only the provider knows, such as a coercion.
    Named(Text),
    /// An agent's name. The effect is a turn, and counts against that agent's capacity.
    Agent(Expr),
}

/// The names of an effect's outcome facts: `PREFIX.SUCCESS`, `PREFIX.failed` and so on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Family {
    pub prefix: Text,
    pub success: Text,
}

/// A continuation: a block that commits later, at most once in a firing.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Await {
    pub block: BlockId,
    pub trigger: Trigger,
    pub body: Vec<Statement>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Trigger {
    /// `after`: about the firing's effect from the first of these sites that it has requested.
    /// There are several when arms of one `case` bind the same name.
    Outcome { sites: Vec<Site>, predicate: Predicate },
    /// `on failure`. Only at the top of a body, and at most once.
    UnhandledFailure,
    /// That effect has a notice of this name.
    Notice { sites: Vec<Site>, name: Text },
    /// A scope's end: nothing more is to come from these sites and blocks.
    Quiet { sites: Range<Site>, blocks: Range<BlockId> },
    /// A region's lapse: the effect from `site` is pending, and the condition does not hold.
    Broken { site: Site, condition: Expr },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Predicate {
    Succeeds,
    Fails,
    TimesOut,
    Cancelled,
    Completes,
}

impl Statement {
    /// The statement lists directly inside this one.
    pub fn bodies(&self) -> Vec<&[Statement]> {
        match self {
            Self::Await(inner) => vec![&inner.body],
            Self::Branch(arms) => arms.iter().map(|arm| arm.body.as_slice()).collect(),
            _ => vec![],
        }
    }

    /// This statement's own expressions, without those of the statements inside it.
    pub fn expressions(&self) -> Vec<&Expr> {
        match self {
            Self::Record { fields, .. } => fields.iter().map(|(_, value)| value).collect(),
            Self::Request(request) => {
                let agent = match &request.target {
                    Target::Agent(agent) => Some(agent),
                    Target::None | Target::Named(_) => None,
                };
                let own = agent.into_iter().chain([&request.input]).chain(&request.due);
                own.chain(&request.rows).collect()
            }
            Self::Branch(arms) => arms.iter().map(|arm| &arm.guard).collect(),
            Self::Terminal { payload, .. } => vec![payload],
            Self::Resolve(resolve) => vec![&resolve.value],
            Self::Await(Await { trigger: Trigger::Broken { condition, .. }, .. }) => {
                vec![condition]
            }
            Self::Consume(_) | Self::Cancel(_) | Self::Await(_) => vec![],
        }
    }
}

impl Rule {
    /// Every statement at any depth, in source order.
    pub fn statements(&self) -> impl Iterator<Item = &Statement> {
        let (mut current, mut later) = (self.body.iter(), Vec::new());
        std::iter::from_fn(move || {
            let next = loop {
                match current.next() {
                    Some(next) => break next,
                    None => current = later.pop()?,
                }
            };
            match next {
                Statement::Await(inner) => {
                    let rest = std::mem::replace(&mut current, inner.body.iter());
                    later.extend(Some(rest).filter(|rest| rest.len() > 0));
                }
                Statement::Branch(arms) => {
                    later.push(std::mem::take(&mut current));
                    later.extend(arms.iter().rev().map(|arm| arm.body.iter()));
                }
                _ => {}
            }
            Some(next)
        })
    }

    /// The statements that hold no other, in source order.
    pub fn leaves(&self) -> impl Iterator<Item = &Statement> {
        self.statements().filter(|it| !matches!(it, Statement::Await(_) | Statement::Branch(_)))
    }

    /// Every request, in the order of their sites.
    pub fn requests(&self) -> impl Iterator<Item = &Request> {
        self.statements().filter_map(|statement| match statement {
            Statement::Request(request) => Some(&**request),
            _ => None,
        })
    }

    /// Every await, in the order of their blocks.
    pub fn awaits(&self) -> impl Iterator<Item = &Await> {
        self.statements().filter_map(|statement| match statement {
            Statement::Await(inner) => Some(inner),
            _ => None,
        })
    }
}
