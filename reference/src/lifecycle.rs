//! What an operator can do to an instance or an effect, and what becomes of a lost run.

use crate::intent::deadline_of;
use crate::state::outcome_of;
use crate::{Reference, Written};
use whip_core::command::Refusal;
use whip_core::event::Event;
use whip_core::semantic_rule::SemanticRule;
use whip_core::state::{Effect, EffectId, FiringId, InstanceStatus, Outcome, Settled};
use whip_core::time::Millis;
use whip_core::value::Value;
use whip_core::{Text, limits};

impl Reference {
    /// `hold`: only a running instance moves, or starts a run.
    pub(crate) fn hold(&self) -> Result<(), Refusal> {
        self.unfinished()?;
        self.refuse(SemanticRule::Hold, self.is_paused(), Refusal::Paused)
    }

    fn is_paused(&self) -> bool {
        self.state.status == Some(InstanceStatus::Paused)
    }

    /// `pause`: from running to paused.
    pub(crate) fn pause(&self) -> Written {
        self.hold()?;
        self.note(SemanticRule::Pause);
        Ok(vec![Event::Paused])
    }

    /// `resume`: from paused to running.
    pub(crate) fn resume(&self) -> Written {
        self.unfinished()?;
        self.note(SemanticRule::Resume);
        if self.is_paused() { Ok(vec![Event::Resumed]) } else { Err(Refusal::NotPaused) }
    }

    /// `cancel-instance`: finishes the instance, and leaves its effects as they are.
    pub(crate) fn cancel_instance(&self) -> Written {
        self.unfinished()?;
        self.note(SemanticRule::CancelInstance);
        Ok(vec![Event::Cancelled])
    }

    /// `cancel-firing`: closes a firing, and cancels what it has pending.
    pub(crate) fn cancel_firing(&self, firing: FiringId, reason: &Option<Text>) -> Written {
        self.unfinished()?;
        self.still_open(firing)?;
        self.note(SemanticRule::CancelFiring);
        let mut events = vec![Event::FiringCancelled { firing, reason: reason.clone() }];
        for effect in self.state.unsettled().filter(|effect| effect.firing == firing) {
            let summary = "cancelled by operator";
            self.then(&mut events, |later| later.interrupt(effect, Settled::Cancelled, summary));
        }
        Ok(events)
    }

    fn still_open(&self, firing: FiringId) -> Result<(), Refusal> {
        let firing = self.state.firings.get(&firing).ok_or(Refusal::UnknownFiring)?;
        self.refuse(SemanticRule::CancelFiring, firing.cancelled, Refusal::FiringCancelled)
    }

    /// `retry`: queues an effect again, under this timeline's key and with a new deadline.
    pub(crate) fn retry(&self, id: EffectId, now: Millis) -> Written {
        self.unfinished()?;
        let effect = self.effect(id)?;
        self.retry_final(effect)?;
        self.still_open(effect.firing)?;
        self.note(SemanticRule::Retry);
        let deadline = deadline_of(now, self.request_of(effect));
        Ok(vec![Event::Retried { effect: id, key: self.state.fresh_key(effect), deadline }])
    }

    /// `retry-final`: only a failure or a timeout can be retried.
    fn retry_final(&self, effect: &Effect) -> Result<(), Refusal> {
        let status = outcome_of(effect).map(|outcome| outcome.status);
        let retryable = matches!(status, Some(Settled::Failed | Settled::TimedOut));
        self.refuse(SemanticRule::RetryFinal, !retryable, Refusal::NotRetryable)
    }

    pub(crate) fn lose(&self, effect: &Effect, repeatable: bool) -> Vec<Event> {
        let requeued = self.lose_repeat(effect, repeatable);
        let lost = Event::RunLost { effect: effect.request.id, attempt: effect.attempts, requeued };
        [vec![lost], if requeued { vec![] } else { self.lose_uncertain(effect) }].concat()
    }

    /// `lose-repeat`: a run that is safe to repeat is repeated, a few times.
    fn lose_repeat(&self, effect: &Effect, repeatable: bool) -> bool {
        let again = repeatable && effect.attempts < limits::ATTEMPTS && !effect.cancel_requested;
        self.noting(SemanticRule::LoseRepeat, again)
    }

    /// `lose-uncertain`: any other fails, so that a rule or a person decides.
    fn lose_uncertain(&self, effect: &Effect) -> Vec<Event> {
        self.note(SemanticRule::LoseUncertain);
        let summary = "the run was lost, and its outcome is uncertain".into();
        let report = Outcome { status: Settled::Failed, summary, value: Value::Null };
        self.settle(effect, &report).expect("a failure needs no value")
    }
}
