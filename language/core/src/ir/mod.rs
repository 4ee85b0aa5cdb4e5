//! The intermediate representation: one workflow, checked, with no sugar left.

mod change;
mod expr;
mod index;
mod nesting;
pub mod notes;
pub mod resources;
mod rule;
mod types;
mod validate;

pub use change::Change;
pub use expr::{ArithmeticOp, CompareOp, Expr, Fold, Query, Rounding, Source};
pub use index::Index;
pub use nesting::{Nested, Nesting};
pub use notes::Workflow;
pub use rule::{
    Arm, Await, BODY, BlockId, Ending, Family, Pattern, Predicate, Request, Resolve, Rule, Site,
    Statement, THEN_PREFIX, Target, Trigger,
};
pub use types::{Class, Condition, Field, Type, Variant};

use crate::Text;
use crate::json::is_default;
use resources::Resources;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};

/// The version of the IR's JSON form that this release writes.
pub const IR_VERSION: u32 = 1;

/// A compiled workflow.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Program {
    pub ir_version: u32,
    pub workflow: Text,
    /// A service needs no terminal and never auto-fails.
    pub service: bool,
    /// Payloads declared in place are here too, under names that source cannot spell, and so are
    /// the facts that the runtime admits, under their dotted names.
    pub classes: BTreeMap<Text, Class>,
    pub enums: BTreeMap<Text, Vec<Variant>>,
    pub agents: BTreeMap<Text, Agent>,
    pub inputs: Vec<Contract>,
    pub outputs: Vec<Contract>,
    pub failures: Vec<Contract>,
    /// In priority order: the tables, then the rules as declared.
    pub rules: Vec<Rule>,
    pub assertions: Vec<Assertion>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub resources: Resources,
    /// Every workflow that this one reaches through `invoke` or as a tool. They list no children of
    /// their own.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub children: BTreeMap<Text, Program>,
}

/// A named input, output or failure.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Contract {
    pub name: Text,
    #[serde(rename = "type")]
    pub ty: Type,
}

impl Contract {
    /// Whether, as an input, it becomes a fact. Rules read any other input by its name.
    pub fn is_fact(&self) -> bool {
        matches!(self.ty, Type::Class(_))
    }
}

/// An agent. Kernels read `provider`, `profile` and `capacity`; the rest is for providers.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Agent {
    pub provider: Text,
    pub profile: Text,
    pub capacity: u64,
    /// `harness`, `delegated`, `returns`, `compaction`, `thread` and `settings`, where given.
    pub options: BTreeMap<Text, Text>,
    pub capabilities: Vec<Text>,
    pub skills: Vec<Text>,
    pub requires: Vec<Text>,
    pub tools: Vec<Text>,
}

impl Agent {
    /// Whether each turn is told of the earlier ones.
    pub fn continues_thread(&self) -> bool {
        match self.options.get("thread") {
            Some(thread) => &**thread == "continue",
            None => self.requires.iter().any(|feature| &**feature == "session.resume"),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Assertion {
    /// The condition as it was written, for reports.
    pub text: Text,
    pub tags: Vec<Text>,
    pub description: Option<Text>,
    pub condition: Expr,
}

/// Why a document is not a program that this release can run.
#[derive(Debug, thiserror::Error)]
pub enum IrError {
    #[error("the IR has version {0}, and this release reads version {IR_VERSION}")]
    UnknownVersion(u32),
    #[error("the IR is malformed: {0}")]
    Malformed(String),
}

impl Program {
    pub fn to_json(&self) -> String {
        serde_json::to_string(self).expect("the IR has only string keys")
    }

    pub fn from_json(text: &str) -> Result<Self, IrError> {
        #[derive(Deserialize)]
        struct Header {
            ir_version: u32,
        }
        let malformed = |error: serde_json::Error| IrError::Malformed(error.to_string());
        let Header { ir_version } = crate::json::read(text).map_err(malformed)?;
        if ir_version != IR_VERSION {
            return Err(IrError::UnknownVersion(ir_version));
        }
        let program: Self = crate::json::read(text).map_err(malformed)?;
        program.validate()?;
        Ok(program)
    }

    /// The inputs that some expression names.
    pub fn inputs_read(&self) -> Vec<&Contract> {
        let of_rules = self.rules.iter().flat_map(|rule| {
            rule.guards.iter().chain(rule.statements().flat_map(Statement::expressions))
        });
        let conditions = self.assertions.iter().map(|assertion| &assertion.condition);
        let (mut pending, mut read) = (Vec::from_iter(of_rules.chain(conditions)), BTreeSet::new());
        while let Some(expr) = pending.pop() {
            match expr {
                Expr::Input(name) => read.extend([name]),
                _ => pending.extend(expr.operands()),
            }
        }
        self.inputs.iter().filter(|input| read.contains(&input.name)).collect()
    }

    /// The outputs or the failures.
    pub fn contracts(&self, ending: Ending) -> &[Contract] {
        match ending {
            Ending::Complete => &self.outputs,
            Ending::Fail => &self.failures,
        }
    }
}
