//! The facts that an `import` or a `-> each` adds.

use whip_core::Text;
use whip_core::catalogue::input;
use whip_core::command::{Command, Refusal};
use whip_core::kernel::{Kernel, Sink};
use whip_core::state::{Outcome, Settled};
use whip_core::value::Value;
use whip_providers::job::Job;

/// Admits the facts of a run whose outcome was taken: the rows that its provider read, or the items
/// of a model's list.
pub(crate) fn admit(
    kernel: &mut dyn Kernel,
    sink: &mut dyn Sink,
    job: &Job,
    outcome: &Outcome,
    rows: &[(Text, Value)],
) -> Result<(), Refusal> {
    let each = job.input_if().and_then(|call: input::Coerce| call.each);
    let listed = match (each, outcome.status, &outcome.value) {
        (Some(class), Settled::Completed, Value::Array(items)) => {
            items.iter().map(|item| (class.into(), item.clone())).collect()
        }
        _ => vec![],
    };
    for (number, (class, value)) in rows.iter().cloned().chain(listed).enumerate() {
        let key = format!("row:{}:{number}", job.key).into();
        match kernel.execute(&Command::Admit { class, value, key }, sink) {
            // A revision has dropped or changed the class since the run began.
            Err(Refusal::InvalidValue) => {}
            admitted => drop(admitted?),
        }
    }
    Ok(())
}
