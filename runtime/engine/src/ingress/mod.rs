//! Facts from outside: signals, messages, sources and the tracker's issues. Each has an admission
//! key, and the kernel admits a key once.

mod issues;
mod lines;
mod listeners;
mod messages;
mod polling;
mod sources;
mod taken;
mod watch;

pub(crate) use issues::{next_expiry, refresh_issues};
pub(crate) use listeners::{adopt_listeners, listened};
pub use messages::message;
pub(crate) use polling::{POLL_EVERY, poll};

use crate::Error;
use crate::instance::Instance;
use crate::view::Lifecycle;
use serde_json::Value as Json;
use std::path::Path;
use whip_core::command::{Command, Refusal};
use whip_core::ir::Type;
use whip_core::kernel::{Kernel, Sink};
use whip_core::keys::content_key;
use whip_core::value::Value;
use whip_core::{Text, decode};
use whip_store::Store;

/// Where an admission is in the log.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Admitted {
    pub sequence: u64,
    /// False if its key had been admitted before.
    pub fresh: bool,
}

/// A fact to admit.
struct Unit {
    class: Text,
    value: Value,
    key: Text,
}

impl Unit {
    fn admission(&self) -> Command {
        let Self { class, value, key } = self;
        Command::Admit { class: class.clone(), value: value.clone(), key: key.clone() }
    }
}

/// Admits a signal, once for each delivery id, or with none once for each payload.
pub fn signal(
    instance: &mut Instance,
    name: &str,
    payload: &Json,
    delivery: Option<&str>,
) -> Result<Admitted, Error> {
    let program = instance.lifecycle().program();
    let signals = &program.resources.signals;
    let class = signals.get(name).ok_or_else(|| undeclared("signal", name, signals))?.clone();
    let value = decode::typed(program, &Type::Class(class.clone()), payload)
        .map_err(|misfit| Error::Invalid(format!("the payload does not fit {name}: {misfit}")))?;
    let key = match delivery {
        Some(delivery) => format!("delivery:{name}:{delivery}").into(),
        None if is_secret(instance, &class)? => {
            let why = "dropping a repeat would tell that two of them are equal";
            return Err(Error::Invalid(format!(
                "{name} holds a labelled field, and {why}; give a delivery id"
            )));
        }
        None => content_key(name, &value),
    };
    admit(instance, Unit { class, value, key })
}

/// Whether the instance's policy labels a field of the signal.
fn is_secret(instance: &Instance, signal: &Text) -> Result<bool, Error> {
    let Some(kept) = instance.kept()? else { return Ok(false) };
    let policy = kept.terms().governance(Path::new("."), None)?.policy;
    Ok(policy.labels_a_field_of(instance.lifecycle().program(), &Type::Class(signal.clone())))
}

fn undeclared<'a>(what: &str, name: &str, known: impl IntoIterator<Item = &'a Text>) -> Error {
    let known: Vec<&str> = known.into_iter().map(|name| &**name).collect();
    let known = if known.is_empty() { "none".into() } else { known.join(", ") };
    Error::Invalid(format!("the workflow has no {what} `{name}` (declared: {known})"))
}

fn admit(instance: &mut Instance, unit: Unit) -> Result<Admitted, Error> {
    let store = instance.store();
    let earlier = instance.transact_seeing(|kernel, sink, lifecycle| {
        let earlier = match store {
            Some(store) => lifecycle.admission(store, &unit.key)?,
            None => lifecycle.timeline.admitted.get(&unit.key).copied(),
        };
        earlier.is_none().then(|| kernel.execute(&unit.admission(), sink)).transpose()?;
        Ok(earlier)
    })?;
    let sequence = earlier.unwrap_or_else(|| instance.lifecycle().timeline.admitted[&unit.key]);
    Ok(Admitted { sequence, fresh: earlier.is_none() })
}

/// Admits those that are new, and counts them.
fn admit_all(
    (kernel, sink, lifecycle): (&mut dyn Kernel, &mut dyn Sink, &Lifecycle),
    store: &dyn Store,
    units: &[Unit],
) -> Result<usize, Error> {
    let mut admitted = 0;
    for unit in units {
        if lifecycle.admission(store, &unit.key)?.is_none() {
            match kernel.execute(&unit.admission(), sink) {
                // Another process has ended or revised the instance.
                Err(Refusal::Finished | Refusal::InvalidValue) => {}
                done => admitted += done.map(|_| 1)?,
            }
        }
    }
    Ok(admitted)
}
