//! Revises an instance to a new program, and says what that changes or why it cannot be done.

use crate::Error;
use crate::driver::Driver;
use crate::governed::{Change, workflows_of};
use crate::instance::{Cancellation, Instance, Operation, root_of};
use crate::kept::{Kept, Terms, salted_version};
use serde::Serialize;
use std::cell::LazyCell;
use std::sync::Arc;
use whip_core::Text;
use whip_core::command::{CancelPolicy, Command, Incompatibility, Refusal};
use whip_core::ir::{Program, Workflow};
use whip_core::keys::version_key;
use whip_core::state::Carry;
use whip_store::StoredProgram;

/// A program to revise to.
#[derive(Clone, Copy)]
pub struct Candidate<'a> {
    pub program: &'a Program,
    /// Its normalized text.
    pub source: &'a str,
    /// The old and the new name of each rule that keeps its firings.
    pub renames: &'a [(Text, Text)],
    pub cancel: CancelPolicy,
    /// Those of its bundle. They are needed only under a policy.
    pub workflows: &'a [Workflow],
    /// A policy for an instance that has none yet. One that has keeps its own.
    pub terms: Option<&'a Terms>,
    /// Who asks, if that is not the principal that the instance's policy was given.
    pub principal: Option<&'a str>,
}

/// Its field names are those of the JSON output.
#[derive(Serialize)]
pub struct Report {
    pub instance_id: Text,
    pub dry_run: bool,
    pub compatibility: Compatibility,
    pub cancellation: Cancellation,
    pub rules: Rules,
    /// None if nothing has changed.
    pub revision: Option<Activated>,
}

#[derive(Serialize)]
pub struct Compatibility {
    pub compatible: bool,
    pub diagnostics: Vec<Problem>,
}

#[derive(Serialize)]
pub struct Problem {
    pub code: String,
    pub message: String,
}

#[derive(Serialize)]
pub struct Rules {
    pub added: Vec<Text>,
    pub removed: Vec<Text>,
    pub carried: Carry,
}

#[derive(Serialize)]
pub struct Activated {
    pub epoch: u32,
    pub version_id: Text,
}

impl Driver<'_> {
    /// A program that does not fit the instance is no error: the report says why, and nothing changes.
    pub fn revise(
        &mut self,
        instance: &mut Instance,
        candidate: Candidate,
        dry_run: bool,
    ) -> Result<Report, Error> {
        let (old, new) = (instance.lifecycle().program().clone(), candidate.program);
        let (mut removed, mut added) = (only_in(&old, new), only_in(new, &old));
        let carried = carry(candidate.renames, &removed, &added)?;
        removed.retain(|rule| !carried.contains_key(rule));
        added.retain(|rule| carried.values().all(|heir| heir != rule));
        let (cancellation, problems) =
            match self.activate(instance, candidate, carried.clone(), dry_run) {
                Err(Error::Refused(Refusal::Incompatible { problems })) => {
                    let problems = problems.iter().flat_map(|problem| diagnose(problem, &old, new));
                    (Cancellation::default(), problems.collect())
                }
                Err(Error::Unrevisable { tables, misrecords }) => {
                    let tables = tables.iter().map(|it| table_changed(it));
                    (
                        Cancellation::default(),
                        tables.chain(misrecords.iter().map(|it| open_firing(it))).collect(),
                    )
                }
                revised => (revised?, vec![]),
            };
        let coded = |(code, message)| Problem { code: format!("revision.{code}"), message };
        let diagnostics: Vec<_> = problems.into_iter().map(coded).collect();
        let (lifecycle, compatible) = (instance.lifecycle(), diagnostics.is_empty());
        let version_id = lifecycle.timeline.active().id.clone();
        Ok(Report {
            instance_id: lifecycle.id.clone(),
            dry_run,
            compatibility: Compatibility { compatible, diagnostics },
            cancellation,
            rules: Rules { added, removed, carried },
            revision: (compatible && !dry_run)
                .then_some(Activated { epoch: lifecycle.timeline.epoch(), version_id }),
        })
    }

    fn activate(
        &mut self,
        instance: &mut Instance,
        candidate: Candidate,
        carry: Carry,
        dry_run: bool,
    ) -> Result<Cancellation, Error> {
        let (mut program, Candidate { source, cancel, .. }) =
            (candidate.program.clone(), candidate);
        // A child stays within what its parent granted.
        program.resources.grants.clone_from(&instance.lifecycle().program().resources.grants);
        let (kept, provenance) = (self.kept(instance)?, instance.provenance.clone());
        let terms = kept.as_ref().map(Kept::terms).or(candidate.terms);
        let version = if terms.is_some() { salted_version } else { version_key };
        let (version, program) = (version(&program.workflow, source), Arc::new(program));
        let text = StoredProgram::new(&version, source, &program);
        let revise = Command::Revise { version, program: program.clone(), carry, cancel };
        // A caller that knew of no policy has compiled no bundle for one.
        let stored = LazyCell::new(|| Vec::from_iter(workflows_of(&program)));
        let admit = |operation: &Operation| {
            let kept = Kept::load(self.store(), root_of(&operation.lifecycle.id, &provenance))?;
            let (terms, principal) =
                (candidate.terms.filter(|_| kept.is_none()), candidate.principal);
            let workflows = match candidate.workflows {
                [] if kept.is_some() || terms.is_some() => Some(&stored[..]),
                given => Some(given),
            };
            self.admit_change(operation, &provenance, Change { workflows, terms, principal })
        };
        if dry_run {
            return instance.dry_run(|mut it| admit(&it).and_then(|_| it.revise(&revise)));
        }
        let cancelled =
            instance.operate(&[text], |it| self.attempt(it, &admit, |it| it.revise(&revise)))?;
        self.listen(instance)?;
        self.tidy(instance).map(|()| cancelled)
    }
}

/// The names of the rules that one program has and the other lacks.
fn only_in(program: &Program, other: &Program) -> Vec<Text> {
    let theirs: std::collections::HashSet<_> = other.rules.iter().map(|rule| &rule.name).collect();
    program.rules.iter().map(|rule| rule.name.clone()).filter(|it| !theirs.contains(it)).collect()
}

fn carry(renames: &[(Text, Text)], removed: &[Text], added: &[Text]) -> Result<Carry, Error> {
    let mut carry = Carry::new();
    for (old, new) in renames {
        let (error, problem): (fn(String) -> Error, _) = if !removed.contains(old) {
            (Error::Declined, format!("`{old}` is not a rule that the new program drops"))
        } else if !added.contains(new) {
            (Error::Declined, format!("`{new}` is not a rule that the new program adds"))
        } else if carry.insert(old.clone(), new.clone()).is_some_and(|other| other != *new) {
            (Error::Invalid, format!("`{old}` is carried to another rule too"))
        } else {
            continue;
        };
        return Err(error(format!("in --carry {old}={new}, {problem}")));
    }
    Ok(carry)
}

/// The codes of a problem, less their prefix, each with its message.
fn diagnose(
    problem: &Incompatibility,
    old: &Program,
    new: &Program,
) -> Vec<(&'static str, String)> {
    use Incompatibility::*;
    let (code, message) = match problem {
        RootWorkflowChanged(name) => {
            let old = &old.workflow;
            return vec![
                (
                    "root_workflow_changed",
                    format!("the root workflow is `{name}`; name it `{old}`"),
                ),
                (
                    "program_mismatch",
                    format!("the instance runs `{old}`; to run `{name}`, start it"),
                ),
            ];
        }
        InputContractAdded(name) => (
            "input_contract_added",
            format!("the input `{name}` is new, and the instance has started without it"),
        ),
        ContractRemoved(name) => (
            "contract_removed",
            format!("the input, output or failure `{name}` is gone; keep it under that name"),
        ),
        ContractChanged(name) => (
            "contract_changed",
            format!("the input, output or failure `{name}` has another type; keep the old one"),
        ),
        ActiveFactSchemaRemoved(class) => (
            "active_fact_schema_removed",
            format!(
                "the class `{class}` is gone and has live facts; keep it until they are consumed"
            ),
        ),
        ActiveFactIncompatible(class) => {
            let fields = |program: &Program| program.classes.get(class).map(|it| it.fields.clone());
            let [before, after] = [old, new].map(|program| fields(program).unwrap_or_default());
            let changed =
                before.iter().chain(&after).filter(|it| before.contains(it) != after.contains(it));
            let names: std::collections::BTreeSet<_> =
                changed.map(|it| format!("`{}`", it.name)).collect();
            let cause = match Vec::from_iter(names).join(", ") {
                names if names.is_empty() => "a type that it uses has changed".into(),
                names => format!("these fields have changed: {names}"),
            };
            let advice = "make a new field optional, and keep the old ones";
            (
                "active_fact_incompatible",
                format!("a live `{class}` would not fit, as {cause}; {advice}"),
            )
        }
    };
    vec![(code, message)]
}

fn open_firing(misrecord: &str) -> (&'static str, String) {
    let advice = "keep the class as it was until the firing ends, or cancel the firing";
    ("open_firing_incompatible", format!("{misrecord}; {advice}"))
}

fn table_changed(table: &str) -> (&'static str, String) {
    let advice = "keep it as it was, put new rows in a table of another name, and have a rule \
                  consume the rows that are to go";
    (
        "table_changed",
        format!("the table `{table}` is changed or gone, and its rows are facts already; {advice}"),
    )
}
