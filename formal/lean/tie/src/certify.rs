//! Lean's checker and the compiler's, on one workflow's IR.

use crate::driver::Driver;
use serde::Deserialize;
use serde_json::json;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use whip_core::event::Fault;
use whip_core::ir::Statement;
use whip_core::sure::{self, Analysis, RiskKind, Typing};
use whip_core::{Program, Text};

/// An action that may discard its commit.
#[derive(Debug, Deserialize, PartialEq, Eq, PartialOrd, Ord)]
pub struct Warning {
    pub rule: Text,
    /// Among the rule's statements that hold no other.
    pub position: usize,
    pub risk: Risk,
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Eq, PartialOrd, Ord)]
#[serde(rename_all = "snake_case")]
pub enum Risk {
    Operand,
    Fit,
}

#[derive(Deserialize)]
pub struct Verdict {
    pub accepted: bool,
    pub warnings: BTreeSet<Warning>,
    /// The rules with an operand or a field that can never be right.
    pub hopeless: Vec<Text>,
}

impl Verdict {
    pub fn require_accepted(&self) -> Result<(), String> {
        if self.accepted { Ok(()) } else { Err("Lean refuses what the compiler accepts".into()) }
    }
}

pub fn risk_of(fault: &Fault) -> Option<Risk> {
    match fault {
        Fault::WrongOperand => Some(Risk::Operand),
        Fault::InvalidPayload { .. } => Some(Risk::Fit),
        _ => None,
    }
}

/// Lean is given only the types that the IR lacks. It works out the rest itself.
pub fn ask(lean: &mut Driver, program: &Program, typing: &Typing) -> Result<Verdict, String> {
    let foreign: BTreeMap<_, _> =
        typing.classes.iter().filter(|(name, _)| name.contains("::")).collect();
    let rules = program.rules.iter().zip(&typing.rules);
    let sites: BTreeMap<_, _> = rules.map(|(rule, typing)| (&rule.name, &typing.sites)).collect();
    lean.ask(json!({ "certify": { "program": program, "foreign": foreign, "sites": sites } }))
}

/// Lean's verdict on a valid program, if it lists the places that the compiler does.
pub fn compare(
    lean: &mut Driver,
    program: &Program,
    children: &BTreeMap<Text, Program>,
) -> Result<Verdict, String> {
    let Analysis { typing, risks } = sure::analyse_with(program, children);
    let verdict = ask(lean, program, &typing)?;
    let listed = positioned(program, &risks);
    if let Some(place) = verdict.warnings.difference(&listed).next() {
        Err(format!("in {}, only Lean lists {place:?}", program.workflow))
    } else if let Some(place) = listed.difference(&verdict.warnings).next() {
        Err(format!("in {}, only the compiler lists {place:?}", program.workflow))
    } else {
        Ok(verdict)
    }
}

/// The compiler counts all statements, and Lean, like a discard, only those that hold no other.
fn positioned(program: &Program, risks: &[sure::Risk]) -> BTreeSet<Warning> {
    let mut positions = HashMap::new();
    let is_action = |it: &_| !matches!(it, Statement::Await(_) | Statement::Branch(_));
    for rule in &program.rules {
        let actions = rule.statements().enumerate().filter(|(_, statement)| is_action(statement));
        positions
            .extend(actions.enumerate().map(|(position, (at, _))| ((&rule.name, at), position)));
    }
    let warning = |risk: &sure::Risk| Warning {
        rule: risk.rule.clone(),
        position: positions[&(&risk.rule, risk.statement)],
        risk: match risk.kind {
            RiskKind::Operand => Risk::Operand,
            RiskKind::Fit => Risk::Fit,
        },
    };
    risks.iter().map(warning).collect()
}
