//! `revise`.

use super::on_instance;
use crate::cli::Context;
use crate::failure::{Exit, Failure, Kind};
use crate::output::{columns, counted};
use crate::source;
use clap::{Args, ValueEnum};
use serde_json::{Value as Json, json};
use whip_core::Text;
use whip_core::command::{CancelPolicy, Incompatibility, Refusal};
use whip_core::ir::Program;
use whip_core::state::Carry;
use whip_engine::Error;
use whip_engine::instance::Cancellation;
use whip_engine::operator::Candidate;

#[derive(Args)]
pub struct Arguments {
    /// An instance id, as `whip instances` lists them
    id: String,
    /// The new program
    file: String,
    /// Report what would happen, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// What becomes of the pending effects
    #[arg(long, value_name = "POLICY", default_value = "keep")]
    cancel: Policy,
    /// Hand a renamed rule its old firings, so that it repeats no work; may be repeated
    #[arg(long, value_name = "OLD=NEW", value_parser = rename)]
    carry: Vec<(Text, Text)>,
    #[command(flatten)]
    source: source::Args,
}

#[derive(Clone, Copy, ValueEnum)]
enum Policy {
    /// Leave them alone
    Keep,
    /// Cancel those that are queued or blocked
    Queued,
    /// Also ask the running ones to stop
    Running,
}

fn rename(given: &str) -> Result<(Text, Text), &'static str> {
    match given.split_once('=').map(|(old, new)| (old.trim(), new.trim())) {
        Some((old, new)) if !old.is_empty() && !new.is_empty() => Ok((old.into(), new.into())),
        _ => Err("expected two rules' names, as in `old_name=new_name`"),
    }
}

/// The names of the rules that one program has and the other lacks.
fn only_in(program: &Program, other: &Program) -> Vec<Text> {
    let theirs: std::collections::HashSet<_> = other.rules.iter().map(|rule| &rule.name).collect();
    program.rules.iter().map(|rule| rule.name.clone()).filter(|it| !theirs.contains(it)).collect()
}

fn carry(renames: &[(Text, Text)], removed: &[Text], added: &[Text]) -> Result<Carry, Failure> {
    let mut carry = Carry::new();
    for (old, new) in renames {
        let (kind, problem) = if !removed.contains(old) {
            (Kind::Refused, format!("`{old}` is not a rule that the new program drops"))
        } else if !added.contains(new) {
            (Kind::Refused, format!("`{new}` is not a rule that the new program adds"))
        } else if carry.insert(old.clone(), new.clone()).is_some_and(|other| other != *new) {
            (Kind::Input, format!("`{old}` is carried to another rule too"))
        } else {
            continue;
        };
        return Err(Failure::new(kind, format!("in --carry {old}={new}, {problem}")));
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

fn table_changed(table: &str) -> (&'static str, String) {
    let advice = "keep it as it was, put new rows in a table of another name, and have a rule \
                  consume the rows that are to go";
    (
        "table_changed",
        format!("the table `{table}` is changed or gone, and its rows are facts already; {advice}"),
    )
}

pub fn run(arguments: &Arguments, context: &mut Context) -> Result<Exit, Failure> {
    let Arguments { id, file, dry_run, .. } = arguments;
    let earlier = |context: &mut Context| {
        on_instance(id, context, |_, instance| {
            let versions = instance.lifecycle().timeline.versions.iter();
            Ok(versions.map(|version| Program::clone(&version.index.program)).collect())
        })
    };
    let loaded =
        source::judge(context, (file, &arguments.source), earlier)?.admit(context, file)?;
    let cancel = match arguments.cancel {
        Policy::Keep => CancelPolicy::Keep,
        Policy::Queued => CancelPolicy::Queued,
        Policy::Running => CancelPolicy::Running,
    };
    let report = on_instance(id, context, |driver, instance| {
        let (old, new) = (instance.lifecycle().program().clone(), &loaded.program);
        let (mut removed, mut added) = (only_in(&old, new), only_in(new, &old));
        let carry = carry(&arguments.carry, &removed, &added)?;
        removed.retain(|rule| !carry.contains_key(rule));
        added.retain(|rule| carry.values().all(|heir| heir != rule));
        let rules = json!({"added": added, "removed": removed, "carried": carry});
        let candidate = Candidate { program: new.clone(), source: &loaded.source, carry, cancel };
        let (cancellation, problems) = match driver.revise(instance, candidate, *dry_run) {
            Err(Error::Refused(Refusal::Incompatible { problems })) => {
                let problems = problems.iter().flat_map(|problem| diagnose(problem, &old, new));
                (Cancellation::default(), problems.collect())
            }
            Err(Error::TablesChanged(tables)) => {
                (Cancellation::default(), tables.iter().map(|it| table_changed(it)).collect())
            }
            revised => (revised?, vec![]),
        };
        let diagnostics: Vec<_> = problems
            .iter()
            .map(|(code, message)| json!({"code": format!("revision.{code}"), "message": message}))
            .collect();
        let timeline = &instance.lifecycle().timeline;
        let revision = json!({"epoch": timeline.epoch(), "version_id": timeline.active().id});
        Ok(json!({
            "instance_id": id,
            "dry_run": dry_run,
            "compatibility": {"compatible": problems.is_empty(), "diagnostics": diagnostics},
            "cancellation": cancellation,
            "rules": rules,
            "revision": (problems.is_empty() && !dry_run).then_some(revision),
        }))
    })?;
    context.output.report(&report, || text(&report, arguments))?;
    if !dry_run && report["revision"].is_null() {
        let message = format!("`{file}` does not fit the instance, so nothing has changed");
        return Err(Failure::new(Kind::Refused, message));
    }
    Ok(Exit::Success)
}

fn text(report: &Json, Arguments { id, file, dry_run, .. }: &Arguments) -> String {
    use crate::output::word;
    let each = |list: &Json| list.as_array().cloned().unwrap_or_default();
    let problems = each(&report["compatibility"]["diagnostics"]);
    if !problems.is_empty() {
        let rows =
            problems.iter().map(|it| [format!("  {}", word(&it["code"])), word(&it["message"])]);
        return format!("{file} is incompatible with {id}:\n{}", columns(rows));
    }
    let (rules, mut rows) = (&report["rules"], vec![]);
    for (field, label) in
        [("terminal_cancel_effects", "cancels"), ("request_cancel_effects", "asks to stop")]
    {
        let count = each(&report["cancellation"][field]).len() as u64;
        rows.extend((count > 0).then(|| (label, counted(count, "effect"))));
    }
    let carried = rules["carried"].as_object().into_iter().flatten();
    rows.extend(carried.map(|(old, new)| ("carries", format!("{old} to {}", word(new)))));
    let (removed, added) = (each(&rules["removed"]), each(&rules["added"]));
    rows.extend(
        removed.iter().map(|it| ("removes", format!("{}, whose open firings finish", word(it)))),
    );
    rows.extend(
        added
            .iter()
            .map(|it| ("adds", format!("{}, which fires on all that it matches", word(it)))),
    );
    if !removed.is_empty() && !added.is_empty() && *dry_run {
        rows.push((
            "note",
            "a renamed rule repeats its work, unless --carry OLD=NEW is given".into(),
        ));
    }
    let heading = match dry_run {
        true => format!("{file} is compatible with {id}. This dry run changed nothing"),
        false => format!("Revised {id} to {file}, in epoch {}", report["revision"]["epoch"]),
    };
    format!(
        "{heading}\n{}",
        columns(rows.into_iter().map(|(label, text)| [format!("  {label}"), text]))
    )
}
