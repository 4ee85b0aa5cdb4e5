//! The facts that an `import` or a `-> each` adds.

use whip_core::Text;
use whip_core::catalogue::input;
use whip_core::command::{Command, Refusal};
use whip_core::kernel::{Kernel, Sink};
use whip_core::keys::row_key;
use whip_core::state::{Outcome, Settled};
use whip_core::value::Value;
use whip_providers::facts::Facts;
use whip_providers::job::Job;

/// Admits the items of a model's list, for a run whose outcome was taken.
pub(crate) fn admit_listed(
    kernel: &mut dyn Kernel,
    sink: &mut dyn Sink,
    job: &Job,
    outcome: &Outcome,
) -> Result<(), Refusal> {
    let (Settled::Completed, Value::Array(items)) = (outcome.status, &outcome.value) else {
        return Ok(());
    };
    let Some(class) = job.input_if().and_then(|call: input::Coerce| call.each) else {
        return Ok(());
    };
    admit(kernel, sink, job, &class.into(), items.iter().cloned())
}

/// Admits the rows that a provider has read, likewise.
pub(crate) fn admit_rows(
    kernel: &mut dyn Kernel,
    sink: &mut dyn Sink,
    job: &Job,
    facts: &Facts,
) -> Result<(), Refusal> {
    admit(kernel, sink, job, &facts.class, facts.values())
}

fn admit(
    kernel: &mut dyn Kernel,
    sink: &mut dyn Sink,
    job: &Job,
    class: &Text,
    values: impl Iterator<Item = Value>,
) -> Result<(), Refusal> {
    values.enumerate().try_for_each(|(number, value)| {
        let (class, key) = (class.clone(), row_key(&job.key, number));
        match kernel.execute(&Command::Admit { class, value, key }, sink) {
            // A revision has dropped or changed the class since the run began.
            Err(Refusal::InvalidValue) => Ok(()),
            admitted => admitted.map(drop),
        }
    })
}
