//! One instance's part of what was observed. It only translates: what is allowed is TLC's to say.

use super::History;
use indexmap::IndexSet;
use serde_json::{Value as Json, json};
use std::collections::{BTreeMap, BTreeSet};
use whip_core::Text;
use whip_core::catalogue::Kind;
use whip_core::event::Event;
use whip_core::state::{EffectId, EffectStatus, Requested, Settled};
use whip_core::time::Millis;
use whip_simulation::history::{Attempt, Observation, Seen};
use whip_store::Lease;

struct Translation {
    /// TLC's numbers have 32 bits, and the model's time 0 is none.
    origin: Millis,
    repeatable: BTreeMap<EffectId, bool>,
}

pub(super) fn of(name: String, id: &str, observations: &[Observation]) -> History {
    let appends =
        |it: &&Observation| matches!(&it.seen, Seen::Append { instance, .. } if **instance == *id);
    let starts =
        |it: &&Observation| matches!(&it.seen, Seen::Start(attempt) if *attempt.instance == *id);
    let writers: BTreeSet<&Text> =
        observations.iter().filter(|it| appends(it) || starts(it)).map(|it| &it.by).collect();
    let origin = observations.first().map_or(0, |it| it.at) - 1;
    let mut translation = Translation { origin, repeatable: BTreeMap::new() };
    let mut processes = IndexSet::new();
    let mut number = |name: &Text| processes.insert_full(name.clone()).0 + 1;
    // The writers that have seen the whole log, whose reads change nothing.
    let mut informed = writers.clone();
    let (mut steps, mut recoverers, mut gone) = (vec![], BTreeSet::new(), BTreeSet::new());
    for Observation { at, by, seen } in observations {
        let of_run = |name: &str, Attempt { instance, key, number }: &Attempt| {
            Vec::from_iter(
                (**instance == *id).then(|| json!({"do": name, "key": key, "attempt": number})),
            )
        };
        let new = match seen {
            Seen::Outage(begins) => vec![json!({"do": "outage", "begins": begins})],
            // Whoever asks may bring the end of a lease nearer.
            Seen::Ask(worker, lease) if writers.contains(worker) => {
                let verdict = match lease {
                    Lease::Held => "held",
                    Lease::InDoubt(_) => "doubt",
                    Lease::Lapsed => "lapsed",
                };
                vec![json!({"do": "ask", "worker": number(worker), "verdict": verdict})]
            }
            _ if !writers.contains(by) => continue,
            Seen::Read(instance) if **instance == *id && informed.insert(by) => {
                vec![json!({"do": "read"})]
            }
            Seen::Append { instance, events, answered } if **instance == *id => {
                informed = BTreeSet::from_iter(answered.then_some(by));
                let mut commands = translation.commands(events);
                let last = commands.len() - 1;
                (0..)
                    .zip(&mut commands)
                    .for_each(|(n, it)| it["answered"] = json!(*answered || n < last));
                let recovers =
                    recoverers.contains(by) && commands.iter().any(|it| it["do"] == "lose");
                recovers.then(|| json!({"do": "recover"})).into_iter().chain(commands).collect()
            }
            Seen::Start(attempt) => of_run("start", attempt),
            Seen::End(attempt, status) => {
                let mut step = of_run("end", attempt);
                step.iter_mut().for_each(|it| it["status"] = json!(status));
                step
            }
            Seen::Drop(attempt) if !gone.contains(by) => of_run("drop", attempt),
            Seen::Renew(length) => vec![json!({"do": "renew", "length": length})],
            Seen::Stall => vec![json!({"do": "stall"})],
            Seen::Exit if gone.insert(by) => vec![json!({"do": "exit"})],
            Seen::Recover => {
                recoverers.insert(by);
                continue;
            }
            _ => continue,
        };
        for mut step in new {
            (step["by"], step["at"]) = (json!(number(by)), json!(at - origin));
            steps.push(step);
        }
    }
    History { name, processes: processes.len(), steps }
}

impl Translation {
    fn time(&self, moment: Option<Millis>) -> Millis {
        moment.map_or(0, |it| (it - self.origin).clamp(1, i32::MAX.into()))
    }

    fn effect(&mut self, request: &Requested) -> Json {
        let is_repeatable = Kind::ALL.iter().any(|it| request.is(*it) && it.entry().is_repeatable);
        self.repeatable.insert(request.id, is_repeatable);
        json!({"key": request.key, "due": self.time(request.due), "deadline": self.time(request.deadline)})
    }

    /// The kernel's commands that gave the events of one append. There is at least one.
    fn commands(&mut self, events: &[Event]) -> Vec<Json> {
        let (mut commands, mut events) = (vec![], events.iter().peekable());
        // Whether a rule or an operator is ending effects, with no report from a run.
        let mut closes = false;
        while let Some(event) = events.next() {
            let mut then_settled = |effect: &EffectId, wanted: Option<Settled>| {
                let is_its = |next: &&Event| {
                    matches!(next, Event::Settled { effect: it, outcome, .. }
                        if it == effect && wanted.is_none_or(|it| it == outcome.status))
                };
                match events.next_if(is_its) {
                    Some(Event::Settled { outcome, .. }) => Some(outcome.status),
                    _ => None,
                }
            };
            closes |= matches!(
                event,
                Event::Committed(_) | Event::Revised(_) | Event::FiringCancelled { .. }
            );
            commands.push(match event {
                Event::Committed(commit) => {
                    json!({"do": "commit", "effects": Vec::from_iter(commit.requested.iter().map(|it| self.effect(it)))})
                }
                Event::Forked { state, .. } => {
                    let effects = state.effects.iter().map(|it| {
                        let mut effect = self.effect(&it.request);
                        (effect["attempts"], effect["cancel_requested"]) = (json!(it.attempts), json!(it.cancel_requested));
                        if let EffectStatus::Settled(outcome) = &it.status {
                            effect["status"] = json!(outcome.status);
                        }
                        effect
                    });
                    json!({"do": "fork", "status": state.status, "effects": Vec::from_iter(effects)})
                }
                Event::RunStarted { effect, attempt, .. } => match then_settled(effect, None) {
                    Some(status) => json!({"do": "record", "effect": effect, "attempt": attempt, "status": status}),
                    None => json!({"do": "claim", "effect": effect, "attempt": attempt}),
                },
                Event::RunLost { effect, attempt, requeued } => {
                    // With no settlement after it, the effect must be waiting again.
                    let requeued = *requeued || then_settled(effect, Some(Settled::Failed)).is_none();
                    let repeatable = self.repeatable.get(effect) == Some(&true);
                    json!({"do": "lose", "effect": effect, "attempt": attempt, "requeued": requeued, "repeatable": repeatable})
                }
                Event::Settled { effect, attempt, outcome } => {
                    let name = if closes { "close" } else { "settle" };
                    json!({"do": name, "effect": effect, "attempt": attempt.unwrap_or(0), "status": outcome.status})
                }
                Event::Blocked { effect, .. } => json!({"do": "block", "effect": effect}),
                Event::CancelRequested { effect } => json!({"do": "stop", "effect": effect}),
                Event::Retried { effect, key, deadline } => {
                    json!({"do": "retry", "effect": effect, "key": key, "deadline": self.time(*deadline)})
                }
                // Nothing that the model allows depends on how an instance has finished.
                Event::Ended { .. } | Event::AutoFailed(_) => json!({"do": "finish", "status": "completed"}),
                Event::Paused => json!({"do": "pause"}),
                Event::Resumed => json!({"do": "resume"}),
                Event::Cancelled => json!({"do": "cancel"}),
                Event::Checkpointed { .. } if matches!(events.peek(), Some(Event::Restored { .. })) => continue,
                Event::Checkpointed { cut } => json!({"do": "checkpoint", "cut": cut}),
                Event::Restored { cut, keys, .. } => json!({"do": "restore", "cut": cut, "keys": keys}),
                Event::Revised(_) => json!({"do": "revise"}),
                _ => continue,
            });
        }
        if commands.is_empty() { vec![json!({"do": "note"})] } else { commands }
    }
}
