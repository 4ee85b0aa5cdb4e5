//! What an operator does to one effect or one firing, and forks.

use crate::Error;
use crate::driver::Driver;
use crate::instance::{Cancellation, ForkPoint, Instance};
use crate::log::Log;
use crate::view::{EffectView, Lifecycle, event_id, parse_firing_id};
use whip_core::Text;
use whip_core::command::{Command, Refusal};
use whip_core::event::Event;
use whip_core::state::EffectId;

impl Driver<'_> {
    /// Queues the listed effect with this id again, and gives it as it then is.
    pub fn retry(&mut self, instance: &mut Instance, id: &str) -> Result<EffectView, Error> {
        let effect = instance.operate(&[], |mut operation| {
            let lifecycle = operation.lifecycle;
            let (effect, found) = lifecycle.timeline.effect_named(id).ok_or_else(|| {
                let list = format!("`whip effects {}` lists those it has", lifecycle.id);
                Error::Declined(format!("the instance has no effect `{id}`; {list}"))
            })?;
            match operation.execute(&Command::Retry { effect, now: self.now() }) {
                Err(why @ Refusal::NotRetryable) => {
                    Err(Error::Declined(format!("`{id}` is {}, and {why}", found.status)))
                }
                Err(Refusal::Finished) => Err(self.how_to_go_on(lifecycle, effect)?),
                Err(refusal) => Err(refusal.into()),
                // A revision was checked against the firing as it was without this retry.
                Ok(_) => {
                    let (epoch, program) =
                        (lifecycle.timeline.epoch() as usize, lifecycle.program());
                    match operation.misrecords(epoch, program, Some(effect)).first() {
                        Some(why) => Err(Error::Declined(format!("if `{id}` ran again, {why}"))),
                        None => Ok(effect),
                    }
                }
            }
        })?;
        Ok(instance.lifecycle().timeline.effect(effect).expect("it is pending").clone())
    }

    /// Why a finished instance takes no `retry`, with the fork that runs the effect again.
    fn how_to_go_on(&self, lifecycle: &Lifecycle, effect: EffectId) -> Result<Error, Error> {
        let (id, mut before) = (&lifecycle.id, None);
        Log::open(self.store(), id)?.fold_all(|entry| {
            match &entry.event {
                Event::Committed(commit) if commit.requested.iter().any(|it| it.id == effect) => {
                    before = Some(entry.sequence)
                }
                Event::RunStarted { effect: run, .. } if *run == effect => {
                    before = Some(entry.sequence - 1)
                }
                _ => {}
            }
            Ok(())
        })?;
        let event = before.map_or("EVENT".into(), event_id);
        Ok(Error::Declined(format!(
            "the instance has finished as {}, and that is final; `whip fork {id} --at {event}` \
             goes on from before the effect ran",
            lifecycle.status.name()
        )))
    }

    /// With no id, the fork gets a fresh one.
    pub fn fork<'i>(
        &self,
        source: &mut Instance<'i>,
        id: Option<Text>,
        point: ForkPoint,
    ) -> Result<Instance<'i>, Error> {
        let fork = source.fork_as(id, point)?;
        self.listen(&fork).map(|()| fork)
    }

    pub fn cancel_firing(
        &mut self,
        instance: &mut Instance,
        id: &str,
        reason: Option<&str>,
    ) -> Result<Cancellation, Error> {
        // No firing has the ordinal 0.
        let (firing, reason) = (parse_firing_id(id).unwrap_or(0), reason.map(Text::from));
        let cancel = Command::CancelFiring { firing, reason };
        let cancelled = instance.operate(&[], |mut operation| match operation.execute(&cancel) {
            Err(Refusal::UnknownFiring) => Err(Error::Declined(format!(
                "the instance has no firing `{id}` with effects; `whip progressions {}` lists them",
                operation.lifecycle.id
            ))),
            cancelled => Ok(cancelled?),
        })?;
        self.tidy(instance).map(|()| cancelled)
    }
}
