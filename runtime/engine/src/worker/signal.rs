//! `emit signal`: admits a fact into another instance of the store, or into this one.

use crate::Error;
use crate::driver::Driver;
use crate::instance::Instance;
use serde_json::json;
use whip_core::catalogue::input;
use whip_core::command::{Command, Refusal};
use whip_core::state::Outcome;
use whip_providers::job::Job;
use whip_providers::ran::failure;

pub(super) fn emit(job: &Job, sender: &mut Instance, driver: &Driver) -> Result<Outcome, Error> {
    let (signal, target) = (job.target(), job.input::<input::Signal>().instance);
    let delivered = match *target == *job.instance {
        true => deliver(job, sender),
        false => driver.open(target).and_then(|mut receiver| deliver(job, &mut receiver)),
    };
    let problem = match delivered {
        Ok(()) => return Ok(job.completed(format!("sent {signal} to {target}"), &json!({}))),
        Err(Error::UnknownInstance(_)) => format!("there is no instance `{target}`"),
        Err(damage @ Error::Unreadable { .. }) => damage.to_string(),
        Err(Error::Refused(Refusal::Finished)) => format!("instance `{target}` has finished"),
        Err(Error::Refused(Refusal::InvalidValue)) => {
            format!("instance `{target}` declares no signal `{signal}` that takes this payload")
        }
        Err(other) => return Err(other),
    };
    Ok(failure(problem, "signal_undelivered"))
}

fn deliver(job: &Job, receiver: &mut Instance) -> Result<(), Error> {
    let (class, key) = (job.target().into(), format!("emitted:{}", job.key).into());
    // A repeat succeeds even if the receiver has finished since.
    if receiver.lifecycle().timeline.admitted.contains_key(&key) {
        return Ok(());
    }
    if !receiver.lifecycle().program().resources.signals.contains(&class) {
        return Err(Refusal::InvalidValue.into());
    }
    let value = job.input::<input::Signal>().payload.clone();
    receiver.execute(&Command::Admit { class, value, key }).map(drop)
}
