//! Finds each place where a commit may be discarded for a value: an operand that its operator does
//! not take, or a value that does not fit its type.
//!
//! It is one pass over the IR, and trusts nothing that the lowering knew. The names in backticks are
//! those of its rules, which the checker in `formal/lean` follows too.

mod blame;
mod context;
mod expr;
mod given;
mod relations;
mod statement;
mod types;

pub use blame::{AN_INT, Culprit, LEFT_OUT, Wanted};
pub use context::fingerprint;
pub use given::{ANSWER, FAILURE_FIELDS, MILESTONE, TOKEN_COUNTS, TURN_FIELDS};
pub use given::{RuleTyping, SiteTyping, Typing};
pub use types::{Field, Member, Object, Type};

use crate::Text;
use crate::ir::Program;
use serde::Serialize;
use std::collections::BTreeMap;

#[derive(Clone, Debug, Serialize)]
pub struct Analysis {
    pub typing: Typing,
    /// In source order. One statement may have several.
    pub risks: Vec<Risk>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Risk {
    pub rule: Text,
    /// Its position among [`crate::ir::Rule::statements`].
    pub statement: usize,
    pub kind: RiskKind,
    #[serde(skip)]
    pub culprit: Culprit,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum RiskKind {
    /// The fault `wrong_operand`.
    Operand,
    /// The fault `invalid_payload`.
    Fit,
}

/// The risks of one workflow, which must pass [`Program::validate`]. Its children's are left out.
pub fn analyse(program: &Program) -> Analysis {
    analyse_with(program, &program.children)
}

/// Like [`analyse`], for a child, which does not list the workflows that it invokes.
pub fn analyse_with(program: &Program, children: &BTreeMap<Text, Program>) -> Analysis {
    analyse_among(program, &|name| children.get(name))
}

/// Like [`analyse`], where `workflows` finds a child by its name.
pub fn analyse_among<'p>(
    program: &'p Program,
    workflows: &dyn Fn(&str) -> Option<&'p Program>,
) -> Analysis {
    let mut given = given::Given::new(program, workflows);
    let (mut rules, mut risks) = (Vec::new(), Vec::new());
    for rule in &program.rules {
        rules.push(statement::check_rule(rule, &mut given, &mut risks));
    }
    Analysis { typing: Typing { classes: given.classes.into_table(), rules }, risks }
}
