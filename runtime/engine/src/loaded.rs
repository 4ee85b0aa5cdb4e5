//! The facts that an `import` or a `-> each` adds.

use whip_core::Text;
use whip_core::catalogue::input;
use whip_core::command::{Command, Refusal};
use whip_core::event::Event;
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
    admissions(job, class.into(), items.iter().cloned()).try_for_each(|it| admit(kernel, sink, &it))
}

/// The admissions of the rows that a provider has read.
pub(crate) type Rows<'a> = Box<dyn Iterator<Item = Command> + 'a>;

pub(crate) fn rows<'a>(job: &'a Job, facts: &'a Facts) -> Option<Rows<'a>> {
    let values = Some(facts.values()).filter(|values| values.len() > 0)?;
    Some(Box::new(admissions(job, facts.class.clone(), values)))
}

fn admissions(
    job: &Job,
    class: Text,
    values: impl Iterator<Item = Value>,
) -> impl Iterator<Item = Command> {
    values.enumerate().map(move |(number, value)| Command::Admit {
        class: class.clone(),
        value,
        key: row_key(&job.key, number),
    })
}

/// Admits the rows as their events are asked for, and counts those.
pub(crate) fn batches(
    kernel: &mut dyn Kernel,
    rows: Rows,
    count: &mut u64,
) -> impl Iterator<Item = Result<Vec<Event>, Refusal>> {
    /// Few enough to stay in the processor's cache.
    const BATCH: usize = 128;
    let mut rows = rows.peekable();
    std::iter::from_fn(move || {
        rows.peek()?;
        let mut events = Vec::with_capacity(BATCH);
        let admitted = rows.by_ref().take(BATCH).try_for_each(|it| admit(kernel, &mut events, &it));
        *count += events.len() as u64;
        Some(admitted.map(|()| events))
    })
}

fn admit(kernel: &mut dyn Kernel, sink: &mut dyn Sink, admission: &Command) -> Result<(), Refusal> {
    match kernel.execute(admission, sink) {
        // A revision has dropped or changed the class since the run began.
        Err(Refusal::InvalidValue) => Ok(()),
        admitted => admitted.map(drop),
    }
}
