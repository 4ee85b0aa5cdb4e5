//! Writing a real run's transcript, usage and thread to the log, as notices on its effect.

use super::Running;
use crate::Error;
use crate::instance::Instance;
use crate::view::Lifecycle;
use whip_core::Text;
use whip_core::command::{Command, Refusal};
use whip_core::kernel::{Kernel, Sink};
use whip_core::keys::run_key;
use whip_core::state::{Outcome, Settled, USAGE_NOTICE};
use whip_core::time::Millis;
use whip_core::value::Value;
use whip_providers::link::TRANSCRIPT;
use whip_providers::ran::failure;
use whip_providers::thread::THREAD;

/// A settled effect takes no notice, so what a cancelled or lost run leaves is what was saved by then.
const SAVE_EVERY: Millis = 500;

#[derive(Default)]
pub(crate) struct Notes {
    /// Kept until they are in the log.
    entries: Vec<Value>,
    /// Input and output tokens: so far, and those of them that are in the log.
    usage: (u64, u64),
    usage_saved: (u64, u64),
    parts_saved: u32,
    saved_at: Option<Millis>,
}

impl Running {
    pub(crate) fn gather_notes(&mut self) {
        self.notes.entries.extend(self.link.take_entries());
        self.notes.usage = self.link.usage();
    }

    /// Saves what the transcript has gained, unless it did so a moment ago and has time left.
    /// Usage never waits, since a rule may cancel the effect and then read it.
    pub(crate) fn save_notes(
        &mut self,
        instance: &mut Instance,
        worker: &Text,
        now: Millis,
    ) -> Result<(), Error> {
        self.gather_notes();
        let is_recent = self.notes.saved_at.is_some_and(|at| (0..SAVE_EVERY).contains(&(now - at)));
        let can_wait = self.notes.entries.is_empty() || (is_recent && !self.is_overdue(now));
        if can_wait && self.notes.usage == self.notes.usage_saved {
            return Ok(());
        }
        instance.transact_seeing(|kernel, sink, lifecycle| {
            Ok(self.write_notes(kernel, sink, lifecycle, worker)?)
        })?;
        let (usage, parts_saved) = (self.notes.usage, self.notes.parts_saved + 1);
        self.notes =
            Notes { entries: vec![], usage, usage_saved: usage, parts_saved, saved_at: Some(now) };
        Ok(())
    }

    pub(crate) fn write_notes(
        &self,
        kernel: &mut dyn Kernel,
        sink: &mut dyn Sink,
        lifecycle: &Lifecycle,
        worker: &Text,
    ) -> Result<(), Refusal> {
        let Notes { entries, usage, usage_saved, parts_saved, .. } = &self.notes;
        if !self.takes_notices(lifecycle, worker) {
            return Ok(());
        }
        let count = |tokens: u64| Value::Int(tokens.try_into().unwrap_or(i64::MAX));
        let cost = Value::object([
            ("input_tokens", count(usage.0 - usage_saved.0)),
            ("output_tokens", count(usage.1 - usage_saved.1)),
        ]);
        let transcript = (!entries.is_empty()).then(|| Value::Array(entries.as_slice().into()));
        let run = run_key(&self.job.effect.request.key, self.run.attempt);
        for (kind, value) in
            [(TRANSCRIPT, transcript), (USAGE_NOTICE, (usage != usage_saved).then_some(cost))]
        {
            let (effect, name) = (self.job.id(), format!("{kind}{run} {parts_saved}").into());
            value
                .map(|value| kernel.execute(&Command::Notify { effect, name, value }, sink))
                .transpose()?;
        }
        Ok(())
    }

    /// Adds a completed turn to its thread, and gives the outcome to settle it with.
    pub(crate) fn write_thread(
        &self,
        kernel: &mut dyn Kernel,
        sink: &mut dyn Sink,
        (lifecycle, worker): (&Lifecycle, &Text),
        outcome: &Outcome,
    ) -> Result<Outcome, Refusal> {
        let counts = outcome.status == Settled::Completed
            && self.job.continues_thread()
            && self.takes_notices(lifecycle, worker);
        if let Some(exchange) = self.link.exchange().filter(|_| counts) {
            let value = exchange.notice(self.job.handle());
            if !value.within_limits() {
                return Ok(failure("the turn is too long to keep in a thread", "output_too_large"));
            }
            let (effect, name) = (self.job.id(), THREAD.into());
            kernel.execute(&Command::Notify { effect, name, value }, sink)?;
        }
        Ok(outcome.clone())
    }

    fn takes_notices(&self, lifecycle: &Lifecycle, worker: &Text) -> bool {
        !lifecycle.is_finished() && self.is_current(lifecycle, worker)
    }
}
