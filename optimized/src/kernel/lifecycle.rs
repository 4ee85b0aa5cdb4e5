//! Pausing and cancelling an instance, and queueing an effect again after `retry` or `lose`.

use super::Instance;
use super::draft::deadline_from;
use crate::compile::Compiled;
use crate::matcher::Move;
use std::collections::BTreeSet;
use whip_core::command::Refusal;
use whip_core::event::Event;
use whip_core::kernel::Sink;
use whip_core::state::{
    Effect, EffectId, EffectStatus, FiringId, InstanceStatus, Outcome, Settled,
};
use whip_core::time::Millis;
use whip_core::value::Value;
use whip_core::{Text, limits};

impl Instance {
    pub(super) fn is_running(&self) -> bool {
        self.status == Some(InstanceStatus::Running)
    }

    /// Applies `final`: a finished instance refuses new work.
    pub(super) fn require_unfinished(&self) -> Result<(), Refusal> {
        match self.status {
            Some(InstanceStatus::Running | InstanceStatus::Paused) => Ok(()),
            _ => Err(Refusal::Finished),
        }
    }

    /// Applies `final` and `hold`: a finished or paused instance neither moves nor starts a run.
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

    /// Applies `cancel-firing`: closes the firing, and cancels its pending effects.
    pub(super) fn cancel_firing(
        &mut self,
        compiled: &Compiled,
        firing: FiringId,
        reason: Option<Text>,
        sink: &mut dyn Sink,
    ) -> Result<(), Refusal> {
        self.close(compiled, firing)?;
        sink.event(Event::FiringCancelled { firing, reason });
        for id in self.firings[firing].effects.iter().map(|(_, id)| *id).collect::<BTreeSet<_>>() {
            self.interrupt(compiled, id, (Settled::Cancelled, "cancelled by operator"), sink);
        }
        Ok(())
    }

    /// Takes every move of a firing off the list, for good.
    pub(super) fn close(&mut self, compiled: &Compiled, id: FiringId) -> Result<(), Refusal> {
        self.require_unfinished()?;
        self.firings.get(id).ok_or(Refusal::UnknownFiring)?;
        let firing = &mut self.firings[id];
        if std::mem::replace(&mut firing.is_cancelled, true) {
            return Err(Refusal::FiringCancelled);
        }
        for (_, effect) in firing.effects.iter() {
            self.matcher.list(firing.heir, Move::Report(*effect), false);
        }
        let armed = std::mem::take(&mut firing.armed);
        let body = &compiled.rules[firing.rule].body;
        self.reconsider_all(body, id, &armed);
        Ok(())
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

    /// Applies `retry-final`: only a failure or a timeout can be retried.
    pub(super) fn require_retryable(&self, id: EffectId) -> Result<(), Refusal> {
        self.require_unfinished()?;
        let effect = self.effects.get(id)?;
        match effect.status {
            EffectStatus::Settled(Outcome {
                status: Settled::Failed | Settled::TimedOut, ..
            }) => match self.firings[effect.firing].is_cancelled {
                true => Err(Refusal::FiringCancelled),
                false => Ok(()),
            },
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
        let facts: Vec<_> = self.ordinals(&self.firings[effect.firing].tuple).collect();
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

    /// Applies `settle-stale`: only an effect's current run may report.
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
