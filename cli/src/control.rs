//! `pause`, `resume`, `cancel` and `adopt`.

use crate::cli::Context;
use crate::failure::{Exit, Failure};
use crate::inspect::Arguments;
use crate::operate::on_instance;
use crate::output::counted;
use clap::Args;
use serde_json::json;
use whip_engine::Error;
use whip_engine::driver::Driver;
use whip_engine::instance::Instance;
use whip_engine::log::Log;

#[derive(Args)]
pub struct AdoptArguments {
    /// Only these, with their children and forks [default: all that have no folder, and the workspace]
    #[arg(value_name = "ID")]
    ids: Vec<String>,
}

pub fn adopt(
    AdoptArguments { ids }: &AdoptArguments,
    context: &mut Context,
) -> Result<Exit, Failure> {
    let store = context.host.store()?;
    ids.iter().try_for_each(|id| Log::open(&*store, id).map(drop))?;
    let (adoption, has_workspace) = context.host.places.claim(&*store, ids)?;
    let report = json!({
        "adopted": adoption.placed,
        "unplaced_count": adoption.unplaced,
        "workspace_found": has_workspace,
    });
    context.output.succeed(&report, || {
        let adopted = counted(adoption.placed.len() as u64, "instance");
        let workspace = if has_workspace { "known" } else { "not known" };
        format!(
            "Adopted {adopted}; {} left with no folder; the workspace is {workspace}\n",
            adoption.unplaced
        )
    })
}

pub fn pause(arguments: &Arguments, context: &mut Context) -> Result<Exit, Failure> {
    change(arguments, context, |driver, instance| driver.pause(instance))
}

pub fn resume(arguments: &Arguments, context: &mut Context) -> Result<Exit, Failure> {
    change(arguments, context, |driver, instance| driver.resume(instance))
}

pub fn cancel(arguments: &Arguments, context: &mut Context) -> Result<Exit, Failure> {
    let (id, store) = (&arguments.id, context.host.store()?);
    let Some(shown) = context.host.driver(&*store).cancel_if_damaged(id)? else {
        return change(arguments, context, |driver, instance| driver.cancel(instance));
    };
    context.output.succeed(&shown, || format!("{id} is cancelled\n"))
}

fn change(
    arguments: &Arguments,
    context: &mut Context,
    command: fn(&mut Driver, &mut Instance) -> Result<(), Error>,
) -> Result<Exit, Failure> {
    let shown = on_instance(&arguments.id, context, |driver, instance| {
        command(driver, instance)?;
        Ok(instance.lifecycle().instance())
    })?;
    let text = || format!("{} {} is {}\n", shown.workflow, shown.instance_id, shown.status.name());
    context.output.succeed(&shown, text)
}
