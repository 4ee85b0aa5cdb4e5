//! `revise`.

use super::on_instance;
use crate::cli::Context;
use crate::failure::{Exit, Failure, Kind};
use crate::output::{columns, counted};
use crate::{envelope, governance, source};
use clap::{Args, ValueEnum};
use whip_core::Text;
use whip_core::command::CancelPolicy;
use whip_engine::Error;
use whip_engine::revision::{Candidate, Report, Rules};
use whip_policy::Governance;
use whip_policy::envelope::hash_of;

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

pub fn run(arguments: &Arguments, context: &mut Context) -> Result<Exit, Failure> {
    let Arguments { id, file, dry_run, .. } = arguments;
    let kept = on_instance(id, context, |driver, instance| Ok(driver.kept_governance(instance)?))?;
    let (terms, governance) = match kept {
        Some(kept) => {
            warn_of_another_policy(&kept, context);
            (None, Some(kept))
        }
        None => governance::in_force(context)?.map(|it| (it.terms, it.governance)).unzip(),
    };
    let (loaded, workflows, bundle) =
        source::compile(context, (file, &arguments.source), governance.as_ref())?;
    let cancel = match arguments.cancel {
        Policy::Keep => CancelPolicy::Keep,
        Policy::Queued => CancelPolicy::Queued,
        Policy::Running => CancelPolicy::Running,
    };
    let candidate = Candidate {
        program: &loaded.program,
        source: &loaded.source,
        renames: &arguments.carry,
        cancel,
        workflows: &workflows,
        terms: terms.as_ref(),
        principal: context.host.setting("PRINCIPAL"),
    };
    let revised = on_instance(id, context, |driver, instance| {
        Ok(driver.revise(instance, candidate, *dry_run))
    })?;
    let report = revised.map_err(|error| match error {
        Error::Denied { denials, unlisted } => {
            governance::refusal(context, (&bundle, workflows.len()), file, &denials, unlisted)
        }
        other => other.into(),
    })?;
    context.output.report(&report, || text(&report, arguments))?;
    if !dry_run && report.revision.is_none() {
        let message = format!("`{file}` does not fit the instance, so nothing has changed");
        return Err(Failure::new(Kind::Refused, message));
    }
    Ok(Exit::Success)
}

fn warn_of_another_policy(kept: &Governance, context: &mut Context) {
    let Some(path) = context.host.setting("IFC_ENVELOPE") else { return };
    if !envelope::load(context, path).is_ok_and(|it| *it.hash == hash_of(&kept.policy)) {
        context.output.warnings(vec![format!(
            "the instance keeps the policy that admitted it, and `{path}` is not that one; \
             `whip gov replace` changes it"
        )]);
    }
}

fn text(report: &Report, Arguments { id, file, dry_run, .. }: &Arguments) -> String {
    let problems = &report.compatibility.diagnostics;
    if !problems.is_empty() {
        let rows = problems.iter().map(|it| [format!("  {}", it.code), it.message.clone()]);
        return format!("{file} is incompatible with {id}:\n{}", columns(rows));
    }
    let (Rules { added, removed, carried }, mut rows) = (&report.rules, vec![]);
    for (effects, label) in [
        (&report.cancellation.terminal_cancel_effects, "cancels"),
        (&report.cancellation.request_cancel_effects, "asks to stop"),
    ] {
        rows.extend(
            (!effects.is_empty()).then(|| (label, counted(effects.len() as u64, "effect"))),
        );
    }
    rows.extend(carried.iter().map(|(old, new)| ("carries", format!("{old} to {new}"))));
    rows.extend(removed.iter().map(|it| ("removes", format!("{it}, whose open firings finish"))));
    rows.extend(
        added.iter().map(|it| ("adds", format!("{it}, which fires on all that it matches"))),
    );
    if !removed.is_empty() && !added.is_empty() && *dry_run {
        rows.push((
            "note",
            "a renamed rule repeats its work, unless --carry OLD=NEW is given".into(),
        ));
    }
    let heading = match &report.revision {
        None => format!("{file} is compatible with {id}. This dry run changed nothing"),
        Some(revision) => format!("Revised {id} to {file}, in epoch {}", revision.epoch),
    };
    format!(
        "{heading}\n{}",
        columns(rows.into_iter().map(|(label, text)| [format!("  {label}"), text]))
    )
}
