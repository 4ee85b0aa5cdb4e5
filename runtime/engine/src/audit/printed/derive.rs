//! Follows a printed log on the oracle.
//!
//! Each event that nothing has made due names a move or a command. The oracle carries that out, and
//! its events are printed as `whip log` would print them. The log must have the same ones next.

use super::names::Names;
use super::{Printed, items, text};
use crate::audit::Violation;
use crate::audit::causes::CLOCK_SLACK;
use crate::audit::explain;
use crate::view::{EventView, Narrator, parse_firing_id};
use serde::Deserialize;
use serde_json::Value as Json;
use std::collections::VecDeque;
use std::sync::Arc;
use whip_core::command::Command;
use whip_core::event::{Block, Event};
use whip_core::ir::{BODY, Index, Program, Type};
use whip_core::kernel::Kernel;
use whip_core::state::{BlockCategory, Effect, EffectStatus, Obstacle, Outcome, Settled};
use whip_core::time::{Millis, Time};
use whip_core::value::Value;
use whip_core::{Text, decode};
use whip_reference::{Move, Reference};
use whip_store::Entry;

/// Why the oracle does not reach the end of a log.
#[derive(Debug)]
pub enum Underived {
    Wrong(Violation),
    /// The printed form leaves out something that the oracle needs.
    Untold {
        sequence: u64,
        what: &'static str,
    },
}

enum Halt {
    Wrong(String),
    Untold(&'static str),
}

impl Halt {
    fn at(self, &Printed { sequence, .. }: &Printed) -> Underived {
        match self {
            Self::Wrong(message) => Underived::Wrong(Violation { sequence, message }),
            Self::Untold(what) => Underived::Untold { sequence, what },
        }
    }
}

impl<T: Into<String>> From<T> for Halt {
    fn from(message: T) -> Self {
        Self::Wrong(message.into())
    }
}

type Written = Result<Vec<Event>, Halt>;

/// The id of the oracle's instance and version. Only its keys depend on that.
const OWN_ID: &str = "derived";

struct Follower {
    index: Index,
    /// In the state after `due`.
    oracle: Reference,
    narrator: Narrator,
    /// What the latest move or command wrote, and the log has yet to show.
    due: VecDeque<EventView>,
    names: Names,
    generation: u32,
}

pub fn derive(program: Arc<Program>, log: &[Printed]) -> Result<(), Underived> {
    let mut follower = Follower {
        index: Index::new(program.clone()),
        oracle: Reference::new(program.clone()),
        narrator: Narrator::new(OWN_ID.into(), OWN_ID.into(), program),
        due: VecDeque::new(),
        names: Names::default(),
        generation: 0,
    };
    // These come first, since the program that was given may be the one after a revision.
    for event in log {
        let what = match &*event.event_type {
            "instance.forked" => "the first state of a fork",
            "workflow.revision_activated" => "the program of a revision",
            "rule.committed" if event.payload["block_path"].is_null() => "a commit's `block_path`",
            _ => continue,
        };
        return Err(Halt::Untold(what).at(event));
    }
    for (at, event) in log.iter().enumerate() {
        follower.take(event, log.get(at + 1)).map_err(|halt| halt.at(event))?;
    }
    let message = match follower.due.front() {
        Some(due) => format!("the log ends where `{}` is due", due.event_type),
        None if follower.oracle.status().is_none() => "the instance never started".into(),
        None => return Ok(()),
    };
    Err(Underived::Wrong(Violation { sequence: log.len() as u64 + 1, message }))
}

impl Follower {
    fn take(&mut self, event: &Printed, next: Option<&Printed>) -> Result<(), Halt> {
        if self.due.is_empty() {
            for written in self.cause(event, next)? {
                self.write(written)?;
            }
        }
        match self.due.pop_front() {
            Some(due) if due.event_type == event.event_type => {
                Ok(self.names.compare(&due, event)?)
            }
            Some(due) => {
                Err(format!("`{}` is logged where `{}` is due", event.event_type, due.event_type)
                    .into())
            }
            None => Ok(()),
        }
    }

    fn write(&mut self, event: Event) -> Result<(), Halt> {
        self.oracle.replay(&event).map_err(|why| why.0)?;
        self.generation += u32::from(matches!(event, Event::Restored { .. }));
        let entry = Entry { sequence: 0, occurred_at: 0, event };
        let told = self.narrator.tell(&entry).map_err(|why| why.0)?;
        self.due.extend((!matches!(entry.event, Event::Created { .. })).then_some(told));
        Ok(())
    }

    /// All that the move or command writes which begins with this event. An event of a type that
    /// changes no state has none.
    fn cause(&self, event: &Printed, next: Option<&Printed>) -> Written {
        let own = |field| Text::from(event.text(field));
        let (program, generation) = (&self.index.program, self.generation);
        let command = match &*event.event_type {
            "external.started" => {
                let input = decode::input(program, &event.payload);
                let input = input.map_err(|misfit| format!("the input does not fit: {misfit}"))?;
                Command::Start { instance: OWN_ID.into(), version: OWN_ID.into(), input }
            }
            "rule.committed" | "rule.discarded" => return self.block(event),
            "fact.derived" if program.classes.contains_key(event.text("name")) => {
                let value = self.typed(&Type::Class(own("name")), &event.payload["value"]);
                Command::Admit { class: own("name"), value, key: own("key") }
            }
            "fact.withdrawn" => Command::Withdraw { key: own("key") },
            "effect.run_started" | "question.taken" => Command::Claim {
                effect: self.pending(event)?.request.id,
                now: latest(event),
                provider: own("provider"),
                worker: OWN_ID.into(),
            },
            "effect.blocked" => {
                use BlockCategory::*;
                let mut categories = [Capacity, Profile, Capability].into_iter();
                let category = categories.find(|it| it.status() == event.text("status"));
                let obstacle =
                    Obstacle { category: category.unwrap_or(Provider), detail: own("reason") };
                Command::Block { effect: self.pending(event)?.request.id, obstacle }
            }
            "effect.noticed" => {
                let (name, value) = (own("name"), exact(event, &event.payload["value"]));
                Command::Notify { effect: self.pending(event)?.request.id, name, value }
            }
            "effect.terminal" => {
                let fact = next.map_or(&Json::Null, |next| &next.payload["value"]);
                return self.settlement(event, &fact["value"]);
            }
            "question.settled" => return self.settlement(event, &event.payload["value"]),
            "effect.run_lost" => {
                let Effect { request, attempts, .. } = self.pending(event)?;
                let repeatable = event.payload["requeued"] == true;
                Command::Lose { effect: request.id, attempt: attempts, generation, repeatable }
            }
            "effect.retried" => Command::Retry {
                effect: self.retried(event)?.request.id,
                now: moment(event).unwrap_or(0),
            },
            "instance.transitioned" => match event.text("status") {
                "paused" => Command::Pause,
                "running" => Command::Resume,
                "cancelled" => Command::Cancel,
                _ => {
                    return self.unhandled().ok_or("no failure was due to end the instance".into());
                }
            },
            "diagnostic.recorded" => {
                let is_reported = |it: &Vec<Event>| matches!(it[..], [Event::FailureReported(_)]);
                return Ok(self.unhandled().filter(is_reported).unwrap_or_default());
            }
            "progression.cancelled" => Command::CancelFiring {
                firing: self.firing(event)?,
                reason: event.payload["reason"].as_str().map(Text::from),
            },
            "context.checkpoint" => match next.filter(|it| it.event_type == "context.restored") {
                Some(restore) => return self.restore(restore),
                None => Command::Checkpoint { cut: own("cut_id") },
            },
            "fact.derived"
            | "scope.settled"
            | "workflow.completed"
            | "workflow.failed"
            | "context.restored"
            | "effect.cancellation_requested" => {
                return Err(format!("nothing causes `{}`", event.event_type).into());
            }
            _ => return Ok(vec![]),
        };
        self.run(&command, event)
    }

    fn run(&self, command: &Command, event: &Printed) -> Written {
        let (mut events, name) = (vec![], &event.event_type);
        match self.oracle.clone().execute(command, &mut events) {
            Ok(_) if events.is_empty() => Err(format!("`{name}` changes nothing").into()),
            Ok(_) => Ok(events),
            Err(refusal) => Err(format!("`{name}` is not allowed: {refusal}").into()),
        }
    }

    fn follow(&self, chosen: &Move, now: Millis) -> Option<Vec<Event>> {
        let mut events = vec![];
        self.oracle.clone().follow(chosen, now, &mut events).then_some(events)
    }

    fn unhandled(&self) -> Option<Vec<Event>> {
        self.oracle.status()?;
        self.follow(self.oracle.allowed().iter().find(|it| matches!(it, Move::Unhandled(_)))?, 0)
    }

    fn block(&self, event: &Printed) -> Written {
        let (name, now) = (event.text("rule"), moment(event).unwrap_or(0));
        let program = &self.index.program;
        let rule = program.rules.iter().position(|rule| &*rule.name == name);
        let rule = rule.ok_or_else(|| format!("the program has no rule `{name}`"))?;
        self.oracle.status().ok_or("the instance never started")?;
        let path: Vec<_> = event.items("block_path").iter().map(text).collect();
        let Some(heading) = path.last() else {
            let bindings = items(&event.payload["context"]["bindings"]).iter();
            let facts = bindings.map(|it| self.names.fact(text(&it["fact_id"])));
            let facts = facts.collect::<Result<Vec<_>, _>>()?;
            return self.follow(&Move::Fire { rule, facts: facts.clone() }, now).ok_or_else(|| {
                let block = Block { firing: 0, rule: name.into(), facts, id: BODY };
                format!("rule `{name}` {}", explain::unready(&block, &self.oracle, program)).into()
            });
        };
        let own = self.firing(event)?;
        let is_it = |chosen: &&Move| match **chosen {
            Move::Continue { firing, block } if firing == own => {
                let around = self.index.path(name, block).into_iter();
                around.map(|it| self.index.heading(name, it)).eq(path.iter().copied())
            }
            _ => false,
        };
        // Two blocks may have one heading. Then it is the one that the log agrees with.
        let allowed = self.oracle.allowed();
        let ready = allowed.iter().filter(is_it).filter_map(|it| self.follow(it, now));
        let chosen = ready.min_by_key(|written| differences(written, event));
        chosen.ok_or_else(|| format!("`{heading}` of rule `{name}` was not ready").into())
    }

    fn settlement(&self, event: &Printed, value: &Json) -> Written {
        let Effect { request, attempts, status, rule, .. } = self.pending(event)?;
        let ending = serde_json::from_value(event.payload["status"].clone());
        let ending: Settled = ending.map_err(|_| "its `status` is no outcome")?;
        let summary = event.text("summary");
        let is_cut_short = status != EffectStatus::Running || summary == "deadline exceeded";
        if let Some(now) = request.deadline.filter(|deadline| *deadline <= latest(event))
            && ending == Settled::TimedOut
            && is_cut_short
        {
            return Ok(own_part(self.run(&Command::Tick { now }, event)?, request.id));
        }
        let value = match self.index.request(&rule, request.site) {
            Some(statement) if ending == Settled::Completed => self.typed(&statement.output, value),
            _ => exact(event, value),
        };
        let outcome = Outcome { status: ending, summary: summary.into(), value };
        let (effect, generation) = (request.id, self.generation);
        self.run(&Command::Settle { effect, attempt: attempts, generation, outcome }, event)
    }

    fn restore(&self, event: &Printed) -> Written {
        let written = self.run(&Command::Restore { cut: event.text("cut_id").into() }, event)?;
        match written.last() {
            Some(Event::Restored { keys, .. })
                if !keys.is_empty() && event.payload["pending_effects"].is_null() =>
            {
                Err(Halt::Untold("the `pending_effects` of a restore"))
            }
            _ => Ok(written),
        }
    }

    /// A value that does not fit is left for the oracle to refuse.
    fn typed(&self, ty: &Type, json: &Json) -> Value {
        decode::typed(&self.index.program, ty, json).unwrap_or_else(|_| decode::untyped(json))
    }

    fn firing(&self, event: &Printed) -> Result<u64, Halt> {
        let id = event.text("firing_id");
        let known = self.names.ours("firing_id", id).and_then(parse_firing_id);
        known.ok_or_else(|| format!("no commit has begun the firing `{id}`").into())
    }

    /// The effect that an event is about. That of a question's answer follows its ask.
    fn pending(&self, event: &Printed) -> Result<Effect, Halt> {
        let id = event.text("effect_id");
        let is_named = |it: &Effect| Some(&*it.request.key) == self.names.ours("effect_id", id);
        let found = match event.event_type.starts_with("question.") {
            true => self.effects().skip_while(|it| !is_named(it)).nth(1),
            false => self.oracle.pending().into_iter().find(is_named),
        };
        found.ok_or_else(|| {
            format!("`{}` is of {id}, which is not pending", event.event_type).into()
        })
    }

    /// After a restore, a retry gives its effect an id that the log has not shown before.
    fn retried(&self, event: &Printed) -> Result<Effect, Halt> {
        let key = self.names.ours("effect_id", event.text("effect_id"));
        let mut possible = self.effects().filter(|it| match key {
            Some(key) => &*it.request.key == key,
            None => self.generation > 0 && matches!(it.status.name(), "failed" | "timed_out"),
        });
        match (possible.next(), possible.next()) {
            (Some(effect), None) => Ok(effect),
            (None, _) => Err("`effect.retried` is of no effect".into()),
            _ => Err(Halt::Untold("which of the cut's failures is retried")),
        }
    }

    fn effects(&self) -> impl Iterator<Item = Effect> {
        self.oracle.export().into_iter().flat_map(|state| state.effects)
    }
}

/// A value that has no declared type.
fn exact(event: &Printed, plain: &Json) -> Value {
    let exact = event.payload.get("exact_value").and_then(|it| Value::deserialize(it).ok());
    exact.unwrap_or_else(|| decode::untyped(plain))
}

fn moment(event: &Printed) -> Option<Millis> {
    Millis::try_from(Time::parse(event.occurred_at.as_ref()?)?.nanos() / 1_000_000).ok()
}

/// The latest that the clock can have said. With no time in the log, nothing is early.
fn latest(event: &Printed) -> Millis {
    moment(event).map_or(Millis::MAX, |it| it.saturating_add(CLOCK_SLACK))
}

/// What a tick writes of one effect. The log may have others' deadlines in another order.
fn own_part(mut tick: Vec<Event>, id: u64) -> Vec<Event> {
    let first_fact = tick.iter().find_map(|event| match event {
        Event::Derived { fact, .. } => Some(fact.id),
        _ => None,
    });
    let mut is_own = false;
    tick.retain_mut(|event| {
        match event {
            Event::Settled { effect, .. } => is_own = *effect == id,
            Event::Derived { fact, .. } => fact.id = first_fact.unwrap_or(fact.id),
            _ => {}
        }
        is_own
    });
    tick
}

/// In how many of its facts and requests a commit differs from the printed one.
fn differences(written: &[Event], event: &Printed) -> usize {
    let Some(Event::Committed(commit)) = written.first() else {
        return usize::from(event.event_type != "rule.discarded");
    };
    let shown = |list, field, value| {
        event.items(list).iter().map(move |it: &Json| (text(&it[field]), it[value].clone()))
    };
    let theirs: Vec<_> =
        shown("facts", "name", "value").chain(shown("effects", "kind", "input")).collect();
    let facts = commit.recorded.iter().map(|it| (&*it.name, it.value.to_plain()));
    let ours: Vec<_> =
        facts.chain(commit.requested.iter().map(|it| (&*it.kind, it.input.to_plain()))).collect();
    ours.iter().chain(&theirs).filter(|it| ours.contains(it) != theirs.contains(it)).count()
}
