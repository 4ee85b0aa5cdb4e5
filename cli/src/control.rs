//! `pause`, `resume` and `cancel`.

use crate::cli::Context;
use crate::failure::{Exit, Failure};
use crate::inspect;
use crate::operate::on_instance;
use clap::Args;
use whip_engine::Error;
use whip_engine::driver::Driver;
use whip_engine::instance::Instance;
use whip_engine::log::Log;

#[derive(Args)]
pub struct Arguments {
    /// An instance id, as `whip instances` lists them
    id: String,
}

pub fn pause(arguments: &Arguments, context: &mut Context) -> Result<Exit, Failure> {
    change(arguments, context, |driver, instance| driver.pause(instance))
}

pub fn resume(arguments: &Arguments, context: &mut Context) -> Result<Exit, Failure> {
    change(arguments, context, |driver, instance| driver.resume(instance))
}

pub fn cancel(arguments: &Arguments, context: &mut Context) -> Result<Exit, Failure> {
    let (id, store) = (&arguments.id, context.host.store()?);
    let mut driver = context.host.driver(&*store);
    let opened = match driver.open(id) {
        Err(Error::UnknownInstance(_)) if store.instances()?.contains(id) => {
            Log::open_listed(&*store, id).map(drop)
        }
        opened => opened.map(drop),
    };
    let Err(damage @ Error::Unreadable { .. }) = opened else {
        return change(arguments, context, |driver, instance| driver.cancel(instance));
    };
    driver.cancel_damaged(id)?;
    let shown = inspect::damaged(&*store, id, &damage)?;
    context.output.report(&shown, || format!("{id} is cancelled\n"))?;
    Ok(Exit::Success)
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
    context.output.report(&shown, text)?;
    Ok(Exit::Success)
}
