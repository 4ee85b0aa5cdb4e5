//! Runs a large case on an adapter with no oracle beside it, and reads the ending from its events.

use crate::adapter::{Fault, Unjudged};
use crate::judge::{Answer, Said, Told};
use crate::order::Order;
use crate::suite::{Case, Ending, Scheduled};
use imbl::{OrdMap, OrdSet, Vector};
use std::collections::BTreeMap;
use whip_core::Text;
use whip_core::command::{Command, Refusal};
use whip_core::event::Event;
use whip_core::limits::FIRINGS;
use whip_core::state::{EffectId, Fact, FactId, Outcome, Requested, Settled, Terminal};
use whip_core::value::Value;

/// What an instance's events add up to.
#[derive(Clone, Default)]
struct Tally {
    last_fact: FactId,
    facts: OrdMap<FactId, Fact>,
    /// Each effect with its status, by ordinal.
    effects: Vector<(Requested, &'static str)>,
    keys: OrdSet<Text>,
    terminal: Option<Terminal>,
}

struct Run {
    adapter: Unjudged,
    tally: Tally,
    cuts: BTreeMap<Text, Tally>,
}

/// Gives the case's schedule. If there is none, it starts the instance and completes every turn.
pub fn observe(case: &Case, adapter: Unjudged) -> Result<Ending, Fault> {
    let mut run = Run { adapter, tally: Tally::default(), cuts: BTreeMap::new() };
    let description = &case.description;
    if description.input.is_some() || !description.script.is_empty() {
        return Err(beyond_the_tally("an `input` or a `script`"));
    }
    for Scheduled { order, refusal, then, .. } in &description.schedule {
        let (Order::Plain(command), None) = (order, then) else {
            return Err(beyond_the_tally("a fork, a revision or a `then`"));
        };
        run.give(command.clone(), refusal.as_ref())?;
    }
    if description.schedule.is_empty() {
        run.until_idle(description.size.unwrap_or_default())?;
    }
    Ok(run.tally.ending())
}

fn beyond_the_tally(what: &str) -> Fault {
    Fault::difference("malformed-case", format!("a case with a `size` cannot have {what}"))
}

impl Run {
    /// Each round completes at least one turn, so more rounds than `size` would never end.
    fn until_idle(&mut self, size: u64) -> Result<(), Fault> {
        let input = Value::Object(Default::default());
        self.give(Command::Start { instance: "i".into(), version: "v".into(), input }, None)?;
        for _ in 0..=size {
            self.give(Command::Step { now: 0, limit: FIRINGS }, None)?;
            let queued = self.tally.effects.iter().filter(|(_, status)| *status == "queued");
            let queued: Vec<EffectId> = queued.map(|(request, _)| request.id).collect();
            if queued.is_empty() || self.tally.terminal.is_some() {
                break;
            }
            queued.into_iter().try_for_each(|effect| self.complete(effect))?;
        }
        Ok(())
    }

    fn complete(&mut self, effect: EffectId) -> Result<(), Fault> {
        let (provider, worker) = ("fixture".into(), "worker".into());
        self.give(Command::Claim { effect, now: 0, provider, worker }, None)?;
        let outcome =
            Outcome { status: Settled::Completed, summary: "done".into(), value: Value::Null };
        self.give(Command::Settle { effect, attempt: 1, generation: 0, outcome }, None)
    }

    fn give(&mut self, command: Command, refusal: Option<&Refusal>) -> Result<(), Fault> {
        let has_no_limit = matches!(command, Command::Step { limit: FIRINGS.., .. });
        let request = serde_json::json!(command).to_string();
        let heard = match self.adapter.answer(command)? {
            Answer::Refused(got) => crate::judge::refusal(refusal, Some(&got)),
            Answer::Accepted { reply: Said::Stepped(step), .. }
                if has_no_limit && !step.at_rest =>
            {
                Err(Fault::difference(
                    "wrong-reply.stepped.at_rest",
                    "the step did not come to rest",
                ))
            }
            Answer::Accepted { events, .. } => crate::judge::refusal(refusal, None)
                .and_then(|()| events.into_iter().try_for_each(|event| self.hear(event))),
        };
        heard.map_err(|fault| fault.during(&request))
    }

    fn hear(&mut self, told: Told) -> Result<(), Fault> {
        let tally = &mut self.tally;
        let Told::Plain(event) = told else { return Err(impossible("is a fork or a revision")) };
        match event {
            Event::Derived { fact, .. } => tally.add(fact)?,
            Event::Withdrawn { fact, .. } => tally.remove(fact)?,
            Event::Committed(commit) => {
                commit.consumed.into_iter().try_for_each(|fact| tally.remove(fact))?;
                commit.recorded.into_iter().try_for_each(|fact| tally.add(fact))?;
                commit.requested.into_iter().try_for_each(|request| tally.request(request))?;
            }
            Event::RunStarted { effect, .. } => tally.set(effect, "running")?,
            Event::Settled { effect, outcome, .. } => tally.set(effect, outcome.status.name())?,
            Event::Ended { terminal, .. } => tally.terminal = Some(terminal),
            Event::Checkpointed { cut } => drop(self.cuts.insert(cut, tally.clone())),
            Event::Restored { cut, .. } => {
                let then = self.cuts.get(&cut).ok_or_else(|| impossible("restores no cut"))?;
                *tally = Tally { terminal: tally.terminal.take(), ..then.clone() };
            }
            Event::Created { .. } | Event::Started { .. } => {}
            other => {
                let event = whip_engine::lockstep::brief(&other);
                return Err(impossible(&format!("belongs in no case with a `size`: {event}")));
            }
        }
        Ok(())
    }
}

fn impossible(what: &str) -> Fault {
    Fault::difference("impossible-event", format!("an event {what}"))
}

impl Tally {
    fn add(&mut self, fact: Fact) -> Result<(), Fault> {
        self.last_fact += 1;
        if fact.id != self.last_fact {
            return Err(impossible(&format!(
                "gives fact {} the ordinal {}",
                self.last_fact, fact.id
            )));
        }
        self.facts.insert(fact.id, fact);
        Ok(())
    }

    fn remove(&mut self, fact: FactId) -> Result<(), Fault> {
        let gone = || impossible(&format!("removes fact {fact}, which is not live"));
        self.facts.remove(&fact).map(drop).ok_or_else(gone)
    }

    fn request(&mut self, request: Requested) -> Result<(), Fault> {
        let next = self.effects.len() as u64 + 1;
        if request.id != next {
            return Err(impossible(&format!("gives effect {next} the ordinal {}", request.id)));
        }
        if self.keys.insert(request.key.clone()).is_some() {
            let report = format!("effect {next} has the key of an earlier one: {}", request.key);
            return Err(Fault::difference("shared-key", report));
        }
        self.effects.push_back((request, "queued"));
        Ok(())
    }

    fn set(&mut self, effect: EffectId, status: &'static str) -> Result<(), Fault> {
        let known = effect.checked_sub(1).and_then(|at| self.effects.get_mut(at as usize));
        known.ok_or_else(|| impossible(&format!("names the unknown effect {effect}")))?.1 = status;
        Ok(())
    }

    fn ending(self) -> Ending {
        let mut ending = Ending::default();
        ending.status = match self.terminal.as_ref().map(|terminal| terminal.ending) {
            Some(whip_core::ir::Ending::Complete) => "completed".into(),
            Some(whip_core::ir::Ending::Fail) => "failed".into(),
            None => "running".into(),
        };
        ending.terminal = self.terminal.map(|it| it.payload.to_plain()).unwrap_or_default();
        self.facts.values().for_each(|fact| ending.add_fact(&fact.name, fact.value.to_plain()));
        self.effects.iter().for_each(|(request, status)| ending.add_effect(&request.kind, status));
        ending
    }
}
