//! Goes through a binary's log beside the commands that made it, and checks each choice.

use super::dry_run::Stage;
use super::follower::Follower;
use super::log::{Ended, LogEntry};
use super::probe::Action;
use super::{content, differing, request_of};
use crate::target::Fault;
use std::iter::Peekable;
use whip_core::catalogue::Kind;
use whip_core::command::Command;
use whip_core::decode;
use whip_core::kernel::Kernel;
use whip_core::state::{BlockCategory, Effect, EffectStatus, Obstacle, Outcome, Settled};
use whip_core::value::Value;

/// How many readings of a log are followed at once.
const MOST_READINGS: usize = 24;

type Readings = Result<Vec<Follower>, Fault>;

pub(super) struct Judge<'a> {
    log: Peekable<std::slice::Iter<'a, LogEntry>>,
    readings: Vec<Follower>,
    /// The effects that have had to wait for their agent, and so may belong to a later pass.
    delayed: Vec<&'a str>,
}

impl<'a> Judge<'a> {
    pub fn new(stage: Stage, log: &'a [LogEntry]) -> Self {
        let readings = vec![Follower { stage, keys: Default::default() }];
        Self { log: log.iter().peekable(), readings, delayed: vec![] }
    }

    /// Takes in the part of the log that an action wrote. So many `later` operations succeeded.
    pub fn follow(&mut self, action: &Action, succeeded: bool, later: usize) -> Result<(), Fault> {
        match action {
            Action::Step => self.step(),
            Action::Worker(status) => self.pass(*status),
            _ => {
                let mut writes = false;
                self.advance(|mut it| {
                    let events = it.stage.operate(action);
                    writes = events.as_ref().is_some_and(|events| !events.is_empty());
                    let verb = &action.words()[0];
                    match (events.is_some(), succeeded) {
                        (true, false) => Err((format!("refused.{verb}"), "is refused")),
                        (false, true) => Err((format!("not-refused.{verb}"), "must be refused")),
                        _ => Ok(vec![it]),
                    }
                    .map_err(|(symptom, what)| differing((symptom, format!("`{verb}` {what}"))))
                })?;
                // A command that changes nothing may leave a mark too, if the later ones have theirs.
                let is_mark = |it: &&LogEntry| matches!(it, LogEntry::Operated);
                if writes
                    || (succeeded
                        && action.is_operation()
                        && self.log.clone().filter(is_mark).count() > later)
                {
                    self.log.next_if(is_mark);
                }
                Ok(())
            }
        }
    }

    /// The states in which the oracle may be at the end of the log.
    pub fn finish(mut self) -> Result<Vec<Stage>, Fault> {
        if self.log.any(|it| !matches!(it, LogEntry::Operated)) {
            let report = "the log goes on after what the last command may write";
            return Err(differing(("out-of-turn".into(), report.into())));
        }
        Ok(self.readings.into_iter().map(|it| it.stage).collect())
    }

    /// Keeps the readings that survive. If none does, the first one says why.
    fn advance(&mut self, mut each: impl FnMut(Follower) -> Readings) -> Result<(), Fault> {
        let (mut states, mut fault) = (vec![], None);
        for reading in std::mem::take(&mut self.readings) {
            let followed = each(reading).unwrap_or_else(|wrong| {
                fault.get_or_insert(wrong);
                vec![]
            });
            for next in followed {
                let state = (next.stage.state(), next.keys.clone());
                if states.len() < MOST_READINGS && !states.contains(&state) {
                    states.push(state);
                    self.readings.push(next);
                }
            }
        }
        fault.filter(|_| self.readings.is_empty()).map_or(Ok(()), Err)
    }

    fn step(&mut self) -> Result<(), Fault> {
        let is_a_rules = |it: &&LogEntry| match it {
            LogEntry::Ended(ended) => !ended.ran && ended.status == Settled::Cancelled,
            other => matches!(other, LogEntry::Commit(_)),
        };
        while let Some(log_entry) = self.log.next_if(is_a_rules) {
            if let LogEntry::Commit(seen) = log_entry {
                self.advance(|it| it.commit(seen))?;
            }
        }
        self.advance(|it| Ok(vec![it.rest()?]))
    }

    fn pass(&mut self, asked: Settled) -> Result<(), Fault> {
        self.advance(|mut it| {
            it.stage.execute(&Command::Tick { now: it.stage.now });
            Ok(vec![it])
        })?;
        let is_a_workers =
            |it: &&LogEntry| matches!(it, LogEntry::Ended(_) | LogEntry::AtCapacity(_));
        while let Some(log_entry) = self.log.next_if(is_a_workers) {
            match log_entry {
                LogEntry::Ended(ended) => {
                    let asked = Some(asked).filter(|_| !self.delayed.contains(&&*ended.effect));
                    self.advance(|it| {
                        it.each_as(&ended.effect, |it, ours| it.end(ours, ended, asked))
                    })?
                }
                LogEntry::AtCapacity(id) => {
                    self.delayed.push(id);
                    self.advance(|it| it.each_as(id, Follower::block))?
                }
                _ => {}
            }
        }
        self.advance(|it| it.left_due().map_or(Ok(vec![it]), Err))
    }
}

impl Follower {
    /// Acts on the effect of this id. A restore gives new ids, each of which may be any effect's.
    fn each_as(
        self,
        id: &str,
        act: impl Fn(&mut Self, &Effect) -> Result<(), (&'static str, String)>,
    ) -> Readings {
        let is_it = |effect: &&Effect| match self.keys.get(id) {
            Some(key) => effect.request.key == *key,
            None => !self.keys.values().any(|key| *key == effect.request.key),
        };
        let state = self.stage.state();
        let acted =
            content::listed(&self.stage.program, &state.effects).filter(is_it).map(|effect| {
                let mut next = self.clone();
                next.keys.insert(id.into(), effect.request.key.clone());
                act(&mut next, effect).map(|()| next).map_err(|(symptom, what)| {
                    let kind = &effect.request.kind;
                    let fault =
                        differing((format!("{symptom}.{kind}"), format!("a `{kind}` {what}")));
                    Fault { rule: Some(effect.rule.to_string()), ..fault }
                })
            });
        let (readings, faults): (Vec<_>, Vec<_>) = acted.partition(Result::is_ok);
        if readings.is_empty() && faults.is_empty() {
            let report = "`worker` takes an effect that this timeline did not request";
            return Err(differing(("unknown-effect".into(), report.into())));
        }
        if readings.is_empty() { faults } else { readings }.into_iter().collect()
    }

    fn block(&mut self, effect: &Effect) -> Result<(), (&'static str, String)> {
        let obstacle = Obstacle { category: BlockCategory::Capacity, detail: "".into() };
        let blocked = self.stage.execute(&Command::Block { effect: effect.request.id, obstacle });
        blocked.map(drop).ok_or(("not-due", "is blocked, but it does not wait to run".into()))
    }

    fn end(
        &mut self,
        effect: &Effect,
        Ended { status, ran, summary, fact, .. }: &Ended,
        asked: Option<Settled>,
    ) -> Result<(), (&'static str, String)> {
        let (program, seen) = (self.stage.program.clone(), status.name());
        let right = match &effect.status {
            EffectStatus::Settled(outcome) if outcome.status == *status && !ran => {
                return Ok(());
            }
            EffectStatus::Settled(outcome) => {
                let what = format!("ends as {seen}, but it is {}", outcome.status.name());
                return Err(("settled-twice", what));
            }
            _ if effect.request.is(Kind::Timer) => Settled::Completed,
            _ => asked.unwrap_or(*status),
        };
        let early = ("not-due", format!("ends as {seen}, but it may not run yet"));
        let settle = self.stage.claim(effect.request.id).ok_or(early)?;
        if *status != right {
            return Err(("wrong-outcome", format!("ends as {seen}, not as {}", right.name())));
        }
        let value = match status {
            Settled::Completed if effect.request.is(Kind::Coerce) => {
                let value =
                    decode::typed(&program, &request_of(&program, effect).output, &fact["value"]);
                value.map_err(|misfit| ("ill-typed-result", format!("succeeds, but {misfit}")))?
            }
            // The language gives these, but not their place in an outcome fact.
            _ => self.stage.fixture_outcome(effect, *status).map_or(Value::Null, |it| it.value),
        };
        let outcome = Outcome { status: *status, summary: summary.as_str().into(), value };
        let settled = self.stage.execute(&settle(outcome));
        settled.map(drop).ok_or(("ill-typed-result", "ends with a value that does not fit".into()))
    }

    fn left_due(&self) -> Option<Fault> {
        let pending = self.stage.oracle.pending();
        let left = content::listed(&self.stage.program, &pending).find(|effect| {
            effect.status == EffectStatus::Queued
                && self.stage.clone().claim(effect.request.id).is_some()
        })?;
        let kind = &left.request.kind;
        let fault = (format!("left-due.{kind}"), format!("`worker` leaves a `{kind}` that is due"));
        Some(Fault { rule: Some(left.rule.to_string()), ..differing(fault) })
    }
}
