//! The guarantees that a log shows without its program. Each has its name from
//! `docs/researcher/guarantees.md`.

use super::{Printed, items, text};
use std::collections::{BTreeMap, BTreeSet};
use whip_core::catalogue::Kind;

/// The first event that breaks a guarantee.
#[derive(Clone, Debug, PartialEq)]
pub struct Breach {
    pub guarantee: &'static str,
    pub sequence: u64,
    /// The event that it conflicts with.
    pub earlier: Option<u64>,
    pub message: String,
}

#[derive(Clone, Copy, PartialEq)]
enum Phase<'a> {
    Queued,
    /// With the run's id, which is empty if the log has none.
    Running(&'a str),
    /// Its run was lost, and nothing has settled it yet.
    Lost,
    Settled(&'a str),
}

#[derive(Clone, Copy)]
struct Effect<'a> {
    phase: Phase<'a>,
    /// The event that began the phase.
    since: u64,
    is_repeatable: bool,
}

/// What a restore rewinds.
#[derive(Clone, Default)]
struct Timeline<'a> {
    effects: BTreeMap<&'a str, Effect<'a>>,
    facts: BTreeSet<&'a str>,
    /// The event that ran each block of a firing, and that fired each tuple.
    blocks: BTreeMap<String, u64>,
}

#[derive(Default)]
struct Laws<'a> {
    timeline: Timeline<'a>,
    cuts: BTreeMap<&'a str, Timeline<'a>>,
    /// Each effect id of any timeline, and the event that first named it.
    keys: BTreeMap<&'a str, u64>,
    /// A restore and a fork give effects ids that no commit of this log has.
    has_unannounced_ids: bool,
    paused_by: Option<u64>,
    ended_by: Option<u64>,
}

/// The guarantee, the earlier event and the message of a [`Breach`].
type Checked = Result<(), (&'static str, Option<u64>, String)>;

/// Events of types that no law is about are passed over.
pub fn laws(log: &[Printed]) -> Option<Breach> {
    let mut laws = Laws::default();
    (1..).zip(log).find_map(|(sequence, event)| {
        let checked = match event.sequence == sequence {
            true => laws.take(event),
            false => {
                let message = format!("the event in that place is numbered {}", event.sequence);
                Err(("RebuildGivesLive", None, message))
            }
        };
        let (guarantee, earlier, message) = checked.err()?;
        Some(Breach { guarantee, sequence, earlier, message })
    })
}

impl<'a> Laws<'a> {
    fn take(&mut self, event: &'a Printed) -> Checked {
        match &*event.event_type {
            "rule.committed" => self.commit(event)?,
            "fact.derived" => drop(self.timeline.facts.insert(event.text("fact_id"))),
            "effect.run_started" | "effect.terminal" | "effect.retried" | "effect.run_lost"
            | "lease.expired" => self.change_effect(event)?,
            "workflow.completed" | "workflow.failed" => self.end(event)?,
            "instance.transitioned" => match event.text("status") {
                status @ ("paused" | "running") => {
                    self.is_unfinished(&format!("the instance is {status}"))?;
                    self.paused_by = (status == "paused").then_some(event.sequence);
                }
                _ => self.end(event)?,
            },
            "context.checkpoint" => {
                self.has_no_run("a cut is made")?;
                self.cuts.insert(event.text("cut_id"), self.timeline.clone());
            }
            "context.restored" => self.restore(event.text("cut_id"))?,
            "instance.forked" => {
                self.has_unannounced_ids = true;
                let facts = event.items("facts").iter();
                self.timeline.facts.extend(facts.map(|fact| text(&fact["fact_id"])));
            }
            _ => {}
        }
        Ok(())
    }

    fn commit(&mut self, event: &'a Printed) -> Checked {
        let (rule, since) = (event.text("rule"), event.sequence);
        self.may_move(&format!("rule `{rule}` commits"))?;
        let payload = &event.payload;
        let matched = items(&payload["context"]["bindings"]).iter().map(|it| text(&it["fact_id"]));
        // Two blocks may have one heading, so only a body is known by what the log shows.
        if payload["block_path"].as_array().is_some_and(Vec::is_empty) {
            let matched: Vec<_> = matched.collect();
            if let Some(gone) = matched.iter().find(|id| !self.timeline.facts.contains(*id)) {
                let message = format!("rule `{rule}` matches {gone}, which is not live");
                return Err(("RebuildGivesLive", None, message));
            }
            let tuple = format!("{} {rule} {matched:?}", payload["revision_epoch"]);
            if let earlier @ Some(_) = self.timeline.blocks.insert(tuple, since) {
                let message = format!("rule `{rule}` fires again on the same facts");
                return Err(("refraction", earlier, message));
            }
        }
        for fact in event.items("consumed_facts") {
            self.timeline.facts.remove(text(&fact["fact_id"]));
        }
        self.timeline.facts.extend(event.items("facts").iter().map(|it| text(&it["fact_id"])));
        for request in event.items("effects") {
            let id = text(&request["effect_id"]);
            if let earlier @ Some(_) = self.keys.insert(id, since) {
                return Err(match self.timeline.effects.contains_key(id) {
                    true => ("RequestedOnce", earlier, format!("{id} is requested again")),
                    false => ("NoKeyIsShared", earlier, format!("{id} is in two timelines")),
                });
            }
            let kind = Kind::of(text(&request["kind"]), request["target"].as_str());
            let is_repeatable = kind.is_none_or(|kind| kind.entry().is_repeatable);
            self.timeline.effects.insert(id, Effect { phase: Phase::Queued, since, is_repeatable });
        }
        Ok(())
    }

    fn change_effect(&mut self, event: &'a Printed) -> Checked {
        let (id, run) = (event.text("effect_id"), event.text("run_id"));
        let effect = self.effect(id, event)?;
        let breach =
            |guarantee, what: &str| Err((guarantee, Some(effect.since), format!("{id} {what}")));
        let is_current = |current: &str| run.is_empty() || current.is_empty() || run == current;
        let phase = match (&*event.event_type, effect.phase) {
            ("effect.retried", Phase::Settled("failed" | "timed_out")) => Phase::Queued,
            ("effect.retried", _) => {
                return breach("SettledOnce", "is retried, but has not failed");
            }
            ("effect.run_started", Phase::Running(_)) => {
                return breach("OneRunAtATime", "starts a run while it has one");
            }
            ("effect.run_started", Phase::Lost) if !effect.is_repeatable => {
                return breach("NeverRepeatedUnasked", "runs again with no retry");
            }
            ("effect.run_started", Phase::Settled(_)) => {
                return breach("NeverRepeatedUnasked", "runs after it has settled, with no retry");
            }
            ("effect.run_started", _) => {
                self.may_move(&format!("{id} starts a run"))?;
                Phase::Running(run)
            }
            ("effect.terminal", Phase::Settled(_)) => {
                return breach("SettledOnce", "settles again with no retry");
            }
            (_, Phase::Running(current)) if !is_current(current) => {
                return breach("StaleRunNeverSettles", &format!("is ended by the old run {run}"));
            }
            ("effect.terminal", Phase::Queued | Phase::Lost)
                if event.text("status") == "completed" && !run.is_empty() =>
            {
                return breach(
                    "StaleRunNeverSettles",
                    "is completed by a run that is not under way",
                );
            }
            ("effect.terminal", _) => Phase::Settled(event.text("status")),
            (_, Phase::Running(_)) => Phase::Lost,
            _ => return breach("StaleRunNeverSettles", "loses a run that is not under way"),
        };
        self.timeline.effects.insert(id, Effect { phase, since: event.sequence, ..effect });
        Ok(())
    }

    fn effect(
        &mut self,
        id: &'a str,
        event: &Printed,
    ) -> Result<Effect<'a>, (&'static str, Option<u64>, String)> {
        if let Some(effect) = self.timeline.effects.get(id) {
            return Ok(*effect);
        } else if let earlier @ Some(_) = self.keys.insert(id, event.sequence) {
            return Err(("NoKeyIsShared", earlier, format!("{id} is in two timelines")));
        } else if !self.has_unannounced_ids {
            return Err(("AtomicCommit", None, format!("no commit has requested {id}")));
        }
        let is_retried = event.event_type == "effect.retried";
        let phase = if is_retried { Phase::Settled("failed") } else { Phase::Queued };
        Ok(Effect { phase, since: event.sequence, is_repeatable: true })
    }

    fn restore(&mut self, cut: &str) -> Checked {
        self.has_no_run("a cut is restored")?;
        let unknown = || ("CutsStand", None, format!("the cut `{cut}` was never made"));
        self.timeline = self.cuts.get(cut).ok_or_else(unknown)?.clone();
        self.timeline.effects.retain(|_, effect| matches!(effect.phase, Phase::Settled(_)));
        self.has_unannounced_ids = true;
        Ok(())
    }

    fn end(&mut self, event: &Printed) -> Checked {
        self.is_unfinished("the instance ends")?;
        self.ended_by = Some(event.sequence);
        Ok(())
    }

    fn has_no_run(&self, what: &str) -> Checked {
        let mut effects = self.timeline.effects.iter();
        match effects.find(|(_, effect)| matches!(effect.phase, Phase::Running(_))) {
            Some((id, it)) => Err(("CutsStand", Some(it.since), format!("{what} while {id} runs"))),
            None => Ok(()),
        }
    }

    fn is_unfinished(&self, what: &str) -> Checked {
        match self.ended_by {
            Some(_) => Err(("TerminalIsFinal", self.ended_by, format!("{what} after its end"))),
            None => Ok(()),
        }
    }

    fn may_move(&self, what: &str) -> Checked {
        self.is_unfinished(what)?;
        match self.paused_by {
            Some(_) => Err(("PauseHolds", self.paused_by, format!("{what} during a pause"))),
            None => Ok(()),
        }
    }
}
