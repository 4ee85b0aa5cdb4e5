//! `prune`, `export` and `import`.

use crate::cli::Context;
use crate::failure::{Exit, Failure};
use crate::output::counted;
use crate::{duration, governance};
use clap::Args;
use serde_json::{Map, json};
use std::path::PathBuf;
use std::rc::Rc;
use whip_core::Text;
use whip_core::time::Millis;
use whip_engine::retention::{Exported, ImportFile, Imported, Pruned};
use whip_store::SqlStore;

#[derive(Args)]
pub struct PruneArguments {
    /// Only those that finished longer ago than this, such as 30d or 12h
    #[arg(long, value_name = "AGE", value_parser = duration::millis)]
    older_than: Millis,
    /// List them, and remove nothing
    #[arg(long)]
    dry_run: bool,
}

#[derive(Args)]
pub struct ExportArguments {
    /// A new file
    file: PathBuf,
    /// Only these, with their ancestors and all their descendants [default: all]
    #[arg(value_name = "ID")]
    ids: Vec<String>,
    /// Then remove them from this store, so that they cannot run in two
    #[arg(long)]
    remove: bool,
}

#[derive(Args)]
pub struct ImportArguments {
    /// What `whip export` wrote
    file: PathBuf,
    /// Go on with this store's issues, leases, counters and ledgers, and leave out the file's
    #[arg(long)]
    keep_workspace: bool,
}

fn store(context: &Context, create: bool) -> Result<Rc<SqlStore>, Failure> {
    Ok(context.host.places.sql_store(create)?.unwrap_or_else(|| SqlStore::in_memory().into()))
}

fn instances(ids: &[Text]) -> String {
    counted(ids.len() as u64, "instance")
}

fn with_workspace(parts: &[&str]) -> &'static str {
    if parts.is_empty() { "" } else { " and the workspace" }
}

pub fn prune(arguments: &PruneArguments, context: &mut Context) -> Result<Exit, Failure> {
    let (store, PruneArguments { older_than, dry_run }) = (store(context, false)?, arguments);
    let mut driver = context.host.driver(&*store);
    let Pruned { removed, kept } = driver.prune(&store, *older_than, *dry_run)?;
    context.output.warnings(std::mem::take(&mut driver.warnings));
    let report = json!({"dry_run": dry_run, "pruned": removed, "still_needed_count": kept});
    context.output.succeed(&report, || {
        let listed = removed.iter().filter(|_| *dry_run).flat_map(|id| [id, "\n"]);
        let verb = if *dry_run { "Would prune" } else { "Pruned" };
        let rest = if kept > 0 {
            format!("; {kept} more old enough, but still needed")
        } else {
            "".into()
        };
        format!("{}{verb} {}{rest}\n", String::from_iter(listed), instances(&removed))
    })
}

pub fn export(arguments: &ExportArguments, context: &mut Context) -> Result<Exit, Failure> {
    let (store, ExportArguments { file, ids, remove }) = (store(context, false)?, arguments);
    let mut driver = context.host.driver(&*store);
    let Exported { instances: ids, workspace } =
        driver.export(&store, (&context.host.path(file), ids), *remove)?;
    context.output.warnings(std::mem::take(&mut driver.warnings));
    let report = json!({"exported": ids, "workspace": workspace, "removed": remove});
    context.output.succeed(&report, || {
        let verb = if *remove { "Moved" } else { "Copied" };
        format!("{verb} {}{} to {}\n", instances(&ids), with_workspace(&workspace), file.display())
    })
}

pub fn import(arguments: &ImportArguments, context: &mut Context) -> Result<Exit, Failure> {
    let (host, path) = (context.host, context.host.path(&arguments.file));
    let terms = host.setting("IFC_ENVELOPE").map(|it| governance::load(context, it)).transpose()?;
    // First, so that a file which is refused makes no store.
    let file = ImportFile::open(&path, terms.as_ref())?;
    let store = store(context, true)?;
    let Imported { instances: ids, already_present, passed_over, workspace, renumbered } =
        host.driver(&*store).import(&store, &file, arguments.keep_workspace)?;
    context.output.warnings(Vec::from_iter(passed_over.iter().map(|id| {
        format!("{id} was passed over: the store has another state of its family, or has pruned it")
    })));
    let renamed = || renumbered.iter().map(|(old, new)| (format!("Q-{old}"), format!("Q-{new}")));
    let report = json!({
        "imported": ids,
        "already_present": already_present,
        "passed_over": passed_over,
        "workspace": workspace,
        "renumbered_questions": Map::from_iter(renamed().map(|(old, new)| (old, new.into()))),
    });
    context.output.succeed(&report, || {
        let mut text = format!("Imported {}{}", instances(&ids), with_workspace(&workspace));
        if !already_present.is_empty() {
            text += &format!("; the store had {} already", already_present.len());
        }
        renamed().fold(text + "\n", |text, (old, new)| format!("{text}{old} is now {new}\n"))
    })
}
