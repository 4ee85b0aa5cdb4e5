//! `pause`, `resume` and `cancel`, and the second chances that `retry` and `lose` give an effect.

use super::Instance;
use super::draft::deadline_from;
use crate::compile::Compiled;
use whip_core::Text;
use whip_core::command::Refusal;
use whip_core::event::Event;
use whip_core::kernel::Sink;
use whip_core::limits;
use whip_core::state::{Effect, EffectId, EffectStatus, InstanceStatus, Outcome, Settled};
use whip_core::time::Millis;
use whip_core::value::Value;

impl Instance {
    pub(super) fn is_running(&self) -> bool {
        self.status == Some(InstanceStatus::Running)
    }

    /// `final`.
    pub(super) fn require_unfinished(&self) -> Result<(), Refusal> {
        match self.status {
            Some(InstanceStatus::Running | InstanceStatus::Paused) => Ok(()),
            _ => Err(Refusal::Finished),
        }
    }

    /// `final` and `hold`.
    pub(super) fn require_running(&self) -> Result<(), Refusal> {
        self.require_unfinished()?;
        if self.is_running() { Ok(()) } else { Err(Refusal::Paused) }
    }

    pub(super) fn pause(&mut self) -> Result<Event, Refusal> {
        self.require_running()?;
        self.status = Some(InstanceStatus::Paused);
        Ok(Event::Paused)
    }

    pub(super) fn resume(&mut self) -> Result<Event, Refusal> {
        self.require_unfinished()?;
        if self.is_running() {
            return Err(Refusal::NotPaused);
        }
        self.status = Some(InstanceStatus::Running);
        Ok(Event::Resumed)
    }

    pub(super) fn cancel(&mut self) -> Result<Event, Refusal> {
        self.require_unfinished()?;
        self.status = Some(InstanceStatus::Cancelled);
        Ok(Event::Cancelled)
    }

    pub(super) fn retry(
        &mut self,
        compiled: &Compiled,
        id: EffectId,
        now: Millis,
    ) -> Result<Event, Refusal> {
        self.require_retryable(id)?;
        let key = self.fresh_key(compiled, id);
        let deadline = deadline_from(now, &self.site_of(compiled, id).request);
        self.requeue(compiled, id, key.clone(), deadline);
        Ok(Event::Retried { effect: id, key, deadline })
    }

    /// `retry-final`.
    pub(super) fn require_retryable(&self, id: EffectId) -> Result<(), Refusal> {
        self.require_unfinished()?;
        match self.effects.get(id)?.status {
            EffectStatus::Settled(Outcome {
                status: Settled::Failed | Settled::TimedOut, ..
            }) => Ok(()),
            _ => Err(Refusal::NotRetryable),
        }
    }

    pub(super) fn requeue(
        &mut self,
        compiled: &Compiled,
        id: EffectId,
        key: Text,
        deadline: Option<Millis>,
    ) {
        let effect = &mut self.effects[id];
        (effect.request.key, effect.request.deadline) = (key, deadline);
        (effect.reported, effect.cancel_requested) = (false, false);
        self.set_status(compiled, id, EffectStatus::Queued);
    }

    /// The effect's key on the present timeline.
    pub(super) fn fresh_key(&self, compiled: &Compiled, id: EffectId) -> Text {
        let (effect, rule) = (&self.effects[id], self.rule_of(compiled, id));
        let facts: Vec<_> = self.firings[effect.firing].tuple.iter().map(|each| each.id).collect();
        self.history.key(rule.epoch, &rule.name, &facts, effect.request.site)
    }

    /// `lose-repeat` and `lose-uncertain`, for an effect that is running.
    pub(super) fn lose(
        &mut self,
        compiled: &Compiled,
        id: EffectId,
        repeatable: bool,
        sink: &mut dyn Sink,
    ) -> Result<(), Refusal> {
        let effect = &self.effects[id];
        let requeued = repeatable && may_run_again(effect);
        sink.event(Event::RunLost { effect: id, attempt: effect.attempts, requeued });
        if requeued {
            self.set_status(compiled, id, EffectStatus::Queued);
            return Ok(());
        }
        let summary = "the run was lost, and its outcome is uncertain".into();
        let report = Outcome { status: Settled::Failed, summary, value: Value::Null };
        self.settle(compiled, id, &report, sink)
    }

    /// `settle-stale`.
    pub(super) fn require_current_run(
        &self,
        id: EffectId,
        attempt: u32,
        generation: u32,
    ) -> Result<(), Refusal> {
        let effect = self.effects.get(id)?;
        let is_current = effect.status == EffectStatus::Running
            && effect.attempts == attempt
            && self.history.timeline.generation == generation;
        if is_current { Ok(()) } else { Err(Refusal::StaleRun) }
    }
}

pub(super) fn may_run_again(effect: &Effect) -> bool {
    effect.attempts < limits::ATTEMPTS && !effect.cancel_requested
}
