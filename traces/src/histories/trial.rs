//! What a trial with real processes leaves: an instance's log, and its commands' own notes of when
//! they started.
//!
//! Reads, leases and the ends of commands leave no trace, so they are filled in. Filling them in
//! wrongly could only make TLC reject a history.

use serde::Deserialize;
use std::collections::BTreeMap;
use whip_core::Text;
use whip_core::catalogue::Kind;
use whip_core::event::Event;
use whip_core::state::EffectId;
use whip_core::time::Millis;
use whip_simulation::history::{Attempt, Observation, Seen};
use whip_store::Lease;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Trial {
    instance: Text,
    log: Vec<(Millis, Event)>,
    starts: Vec<(Millis, EffectId)>,
}

impl Trial {
    pub fn observations(mut self) -> Vec<Observation> {
        // The log does not say who wrote anything but a claim.
        let (someone, instance) = (Text::from("someone"), self.instance);
        let mut commands: BTreeMap<EffectId, (Text, Attempt)> = BTreeMap::new();
        let mut observations = vec![];
        let mut observe =
            |at, by: &Text, seen| observations.push(Observation { at, by: by.clone(), seen });
        self.starts.sort();
        let (mut log, mut starts) =
            (self.log.into_iter().peekable(), self.starts.into_iter().peekable());
        loop {
            // Within one millisecond, a start comes after its claim and before its result.
            let is_next = |(began, effect): &(Millis, EffectId)| match log.peek() {
                Some((at, Event::Settled { effect: ended, .. })) if ended == effect => began <= at,
                next => next.is_none_or(|(at, _)| began < at),
            };
            if let Some((at, effect)) = starts.next_if(is_next) {
                let unknown = (
                    someone.clone(),
                    Attempt { instance: instance.clone(), key: Text::default(), number: 0 },
                );
                let (worker, attempt) = commands.get(&effect).unwrap_or(&unknown);
                observe(at, worker, Seen::Start(attempt.clone()));
                continue;
            }
            let Some((at, event)) = log.next() else { return observations };
            let (mut by, mut has_more, mut lost) = (someone.clone(), false, None);
            match &event {
                Event::Committed(commit) => {
                    for request in commit.requested.iter().filter(|it| it.is(Kind::Exec)) {
                        let attempt = Attempt {
                            instance: instance.clone(),
                            key: request.key.clone(),
                            number: 0,
                        };
                        commands.insert(request.id, (someone.clone(), attempt));
                    }
                }
                Event::RunStarted { effect, attempt, worker, .. } => {
                    by = worker.clone();
                    // With no record of its renewals, it cannot be held to be prompt.
                    observe(at, &by, Seen::Stall);
                    has_more = !commands.contains_key(effect);
                    commands
                        .entry(*effect)
                        .and_modify(|it| (it.0, it.1.number) = (by.clone(), *attempt));
                }
                Event::Settled { effect, attempt: Some(_), outcome }
                    if commands.contains_key(effect) =>
                {
                    let (worker, attempt) = &commands[effect];
                    by = worker.clone();
                    observe(at, &by, Seen::End(attempt.clone(), outcome.status));
                }
                // Only the worker that has not started a command may queue it again.
                Event::RunLost { effect, requeued: true, .. } if commands.contains_key(effect) => {
                    by = commands[effect].0.clone();
                }
                Event::RunLost { effect, requeued, .. } => {
                    (has_more, lost) = (!requeued, commands.get(effect).map(|it| it.0.clone()));
                }
                _ => {}
            }
            observe(at, &by, Seen::Read(instance.clone()));
            lost.into_iter().for_each(|worker| observe(at, &by, Seen::Ask(worker, Lease::Lapsed)));
            let events =
                [event].into_iter().chain(log.next_if(|_| has_more).map(|it| it.1)).collect();
            observe(at, &by, Seen::Append { instance: instance.clone(), events, answered: true });
        }
    }
}
