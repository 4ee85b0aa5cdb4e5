//! The commands that step in on one effect or firing: `retry` and `progression cancel`.

pub mod history;
pub mod revise;
pub mod timelines;
pub mod trace;

use crate::cli::Context;
use crate::failure::{Exit, Failure};
use crate::output::counted;
use clap::{Args, Subcommand};
use serde_json::json;
use whip_engine::driver::Driver;
use whip_engine::instance::Instance;

#[derive(Args)]
pub struct RetryArguments {
    /// An instance id, as `whip instances` lists them
    id: String,
    /// An effect that failed or timed out, as `whip effects` lists them
    effect: String,
}

#[derive(Subcommand)]
pub enum ProgressionCommand {
    /// Cancel a firing's pending effects, and run none of its remaining blocks
    Cancel {
        /// An instance id, as `whip instances` lists them
        id: String,
        /// A firing, as `whip progressions` lists them, or one of its effects
        firing: String,
        /// Why, for the log
        #[arg(long, value_name = "TEXT")]
        reason: Option<String>,
    },
}

/// Opens an instance for `work`, and then shows the driver's warnings.
pub fn on_instance<T>(
    id: &str,
    context: &mut Context,
    work: impl for<'a> FnOnce(&mut Driver<'a>, &mut Instance<'a>) -> Result<T, Failure>,
) -> Result<T, Failure> {
    let store = context.host.store()?;
    let mut driver = context.host.driver(&*store);
    let mut instance = driver.open(id)?;
    let result = work(&mut driver, &mut instance);
    context.output.warnings(std::mem::take(&mut driver.warnings));
    result
}

pub fn retry(arguments: &RetryArguments, context: &mut Context) -> Result<Exit, Failure> {
    let RetryArguments { id, effect } = arguments;
    let effect = on_instance(id, context, |driver, instance| Ok(driver.retry(instance, effect)?))?;
    let mut report = json!(effect);
    report["instance_id"] = json!(id);
    let text =
        || format!("Queued {} {} again\nNext: whip worker {id}\n", effect.kind, effect.effect_id);
    context.output.succeed(&report, text)
}

pub fn progression(command: &ProgressionCommand, context: &mut Context) -> Result<Exit, Failure> {
    let ProgressionCommand::Cancel { id, firing, reason } = command;
    let cancellation = on_instance(id, context, |driver, instance| {
        Ok(driver.cancel_firing(instance, firing, reason.as_deref())?)
    })?;
    let effects = cancellation.terminal_cancel_effects;
    let report = json!({
        "instance_id": id, "firing_id": firing, "state": "cancelled", "cancelled_effects": effects,
    });
    let pending = counted(effects.len() as u64, "pending effect");
    context.output.succeed(&report, || format!("Cancelled {firing} and {pending}\n"))
}
