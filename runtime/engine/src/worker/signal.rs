//! `emit signal`: admits a fact into another instance of the store, or into this one.

use crate::Error;
use crate::driver::Driver;
use crate::instance::Instance;
use serde_json::json;
use whip_core::Text;
use whip_core::catalogue::input;
use whip_core::command::{Command, Refusal};
use whip_core::state::Outcome;
use whip_providers::job::Job;
use whip_providers::ran::failure;
use whip_store::Store;

pub(super) fn emit(
    job: &Job,
    sender: &mut Instance,
    driver: &mut Driver,
) -> Result<Outcome, Error> {
    let (signal, target) = (job.target(), job.input::<input::Signal>().instance);
    // A worker that is no follower drives all that it keeps open.
    let is_open = driver.worker.kept.as_mut().is_some_and(|it| it.get_mut(target).is_some());
    let (keeps, store) = (is_open || driver.worker.is_follower, driver.store());
    let delivered = match *target == *job.instance {
        true => deliver(job, sender, store),
        false => driver.take_open(target).and_then(|mut receiver| {
            driver.raise_fence(&mut receiver)?;
            let delivered =
                keep_label(job, &receiver).and_then(|()| deliver(job, &mut receiver, store));
            if keeps && !matches!(delivered, Err(Error::Store(_))) {
                driver.keep_open(receiver);
            }
            delivered
        }),
    };
    let problem = match delivered {
        Ok(()) => return Ok(job.completed(format!("sent {signal} to {target}"), &json!({}))),
        Err(Error::UnknownInstance(_)) => format!("there is no instance `{target}`"),
        Err(damage @ Error::Unreadable { .. }) => damage.to_string(),
        Err(Error::Declined(cause)) => format!("instance `{target}` {cause}"),
        Err(Error::Refused(Refusal::Finished)) => format!("instance `{target}` has finished"),
        Err(Error::Refused(Refusal::InvalidValue)) => {
            format!("instance `{target}` declares no signal `{signal}` that takes this payload")
        }
        Err(other) => return Err(other),
    };
    Ok(failure(problem, "signal_undelivered"))
}

/// Only the sender's own policy knows a signal's label, and only the receiver's can vouch for it.
fn keep_label(job: &Job, receiver: &Instance) -> Result<(), Error> {
    let signal = job.target();
    let cause = match (&job.provenance.fence, &receiver.provenance.fence) {
        (None, None) => return Ok(()),
        (Some(own), Some(other)) if own.hash == other.hash => return Ok(()),
        (Some(_), _) => "is not under the sender's policy".into(),
        (None, Some(other)) => {
            let vouchers =
                |kind| &other.governance.policy.label(&format!("{kind}:{signal}")).vouchers;
            if vouchers("signal").is_empty() && vouchers("fact").is_empty() {
                return Ok(());
            }
            format!("has a policy that vouches for `{signal}`, and the sender has none")
        }
    };
    Err(Error::Declined(cause))
}

fn deliver(job: &Job, receiver: &mut Instance, store: &dyn Store) -> Result<(), Error> {
    let (class, key): (Text, Text) = (job.target().into(), format!("emitted:{}", job.key).into());
    receiver.transact_seeing(|kernel, sink, lifecycle| {
        // A repeat succeeds even if the receiver has finished since.
        if lifecycle.admission(store, &key)?.is_some() {
            return Ok(());
        }
        if !lifecycle.program().resources.signals.contains(&class) {
            return Err(Refusal::InvalidValue.into());
        }
        let value = job.input::<input::Signal>().payload.clone();
        let admit = Command::Admit { class: class.clone(), value, key: key.clone() };
        Ok(kernel.execute(&admit, sink).map(drop)?)
    })
}
