//! All that a run gives to anyone, and what tells how its time went.

use super::ids::Ids;
use super::observer::Observer;
use super::programs::Programs;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::ControlFlow;
use whip_core::Text;
use whip_core::catalogue::Kind;
use whip_core::catalogue::input::{Input, SendMessage};
use whip_core::event::{Commit, Event, Origin, Unhandled};
use whip_core::ir::{Ending, Program};
use whip_core::state::{EffectId, Fact, Outcome, Requested, Settled};
use whip_core::value::Value;
use whip_engine::Error;
use whip_engine::instance::provenance_of;
use whip_store::Store;

pub(super) type Tick = usize;

/// Something that reached a sink.
#[derive(Debug)]
pub(super) struct Observation {
    pub tick: Tick,
    pub sink: String,
    pub payload: String,
    /// The door of the child in which it stays. Only who sees that knows of the child.
    pub behind: Option<String>,
    pub manner: Manner,
}

#[derive(Debug, PartialEq)]
pub(super) enum Manner {
    Written,
    /// A prompt or an automatic failure, which no one relies on.
    Shown,
    /// The first request of a coercion that is marked so.
    Declassified,
    /// A content that the instance of this name has not recorded before.
    Recorded(String),
}

/// An effect in both runs: its instance's name, its rule and site, the tick of its request, and how
/// many came before it with all of those.
pub(super) type Occasion = (String, Text, u32, Tick, usize);

#[derive(Default)]
pub(super) struct Trace {
    pub now: Tick,
    pub observations: Vec<Observation>,
    pub ids: Ids,
    /// By the instance's name, which is the same in both runs.
    pub lives: BTreeMap<String, Life>,
    /// The effects that something can put off or hasten without deciding what follows them.
    pub waits: BTreeMap<Occasion, Wait>,
    /// What the marked coercions, and the effects that they wait for, have done.
    pub releases: BTreeSet<(Tick, String)>,
    /// When it was given up, because it feeds on itself.
    pub given_up: Option<Tick>,
    /// The length of the longest text so far.
    pub longest: usize,
    logs: Vec<Log>,
}

#[derive(Default)]
pub(super) struct Life {
    /// When it ended, and by which rule if by one.
    pub end: Option<(Tick, Text)>,
    /// Whether its end may free a hold or a claim.
    pub has_held: bool,
    /// When signals were sent to it.
    pub signalled: Vec<Tick>,
}

pub(super) struct Wait {
    /// Whether a block follows it however it ends.
    pub goes_on: bool,
    /// When it ended, and how.
    pub end: Option<(Tick, Settled, Value)>,
}

/// How far an instance's log has been read.
#[derive(Default)]
struct Log {
    seen: u64,
    name: String,
    version: Text,
    door: Option<String>,
    /// The version at each cut.
    cuts: BTreeMap<Text, Text>,
    /// Oldest first. After a restore, an ordinal comes again.
    effects: Vec<(Requested, Occasion)>,
    recorded: BTreeSet<(Text, String)>,
}

impl Trace {
    /// Gives the payload as it is compared.
    pub fn see(&mut self, sink: &str, payload: &Value, manner: Manner) -> &str {
        let payload = self.ids.spell(payload);
        self.push(sink, payload, None, manner);
        &self.observations[self.observations.len() - 1].payload
    }

    fn push(&mut self, sink: &str, payload: String, behind: Option<String>, manner: Manner) {
        self.longest = self.longest.max(payload.len());
        let (tick, sink) = (self.now, sink.into());
        self.observations.push(Observation { tick, sink, payload, behind, manner });
    }

    /// Takes in what every log has gained.
    pub fn follow(
        &mut self,
        store: &dyn Store,
        programs: &Programs,
        observer: &Observer,
    ) -> Result<(), Error> {
        let mut logs = std::mem::take(&mut self.logs);
        for (at, id) in store.instances()?.into_iter().enumerate() {
            if at == logs.len() {
                let root = provenance_of(store, &id)?.ancestors.first().map(|it| it.to_string());
                let door = root.is_some().then(String::new);
                logs.push(Log { name: root.unwrap_or(id.clone()), door, ..Log::default() });
            }
            let mut reader = Reader { trace: self, log: &mut logs[at], programs, observer };
            store.read_after(&id, reader.log.seen, &mut |entry| {
                reader.log.seen = entry.sequence;
                reader.read(&entry.event);
                ControlFlow::Continue(())
            })?;
        }
        self.logs = logs;
        Ok(())
    }
}

struct Reader<'a> {
    trace: &'a mut Trace,
    log: &'a mut Log,
    programs: &'a Programs,
    observer: &'a Observer<'a>,
}

impl<'a> Reader<'a> {
    fn program(&self) -> &'a Program {
        self.programs.version(&self.log.version)
    }

    fn life(&mut self) -> &mut Life {
        self.trace.lives.entry(self.log.name.clone()).or_default()
    }

    fn read(&mut self, event: &Event) {
        match event {
            Event::Created { version, .. } => self.created(version),
            Event::Revised(revision) => self.log.version = revision.version.clone(),
            Event::Checkpointed { cut } => {
                drop(self.log.cuts.insert(cut.clone(), self.log.version.clone()))
            }
            Event::Restored { cut, keys, .. } => {
                self.log.version = self.log.cuts[cut].clone();
                // In an instance that has ended, nothing runs again.
                if self.life().end.is_none() {
                    keys.iter().for_each(|(effect, _)| self.requeued(*effect));
                }
            }
            Event::Started { input } => self.at_door(input, Manner::Written),
            Event::Committed(commit) => self.committed(commit),
            Event::Derived { fact, origin: Origin::Admitted(key) } if key.starts_with("row:") => {
                self.recorded(fact);
            }
            Event::Settled { effect, attempt, outcome } => {
                let (request, occasion) = self
                    .log
                    .effects
                    .iter()
                    .rfind(|it| it.0.id == *effect)
                    .expect("it was requested")
                    .clone();
                self.settled(&occasion, outcome);
                if attempt.is_some() {
                    self.performed(&request, outcome);
                }
            }
            Event::Ended { rule, terminal } => {
                let how = Value::Bool(terminal.ending == Ending::Fail);
                let payload = Value::object([("fails", how), ("with", terminal.payload.clone())]);
                self.inside(&terminal.name, &payload, Manner::Written);
                self.at_door(&payload, Manner::Written);
                self.ended(rule);
            }
            Event::AutoFailed(Unhandled { rule, binding, status, .. }) => {
                let reason = Value::string(format!("`{binding}` of `{rule}` {}", status.name()));
                let Program { failures, outputs, .. } = self.program();
                for contract in if failures.is_empty() { outputs } else { failures } {
                    self.inside(&contract.name, &reason, Manner::Shown);
                }
                self.at_door(&reason, Manner::Shown);
                self.ended(rule);
            }
            Event::Cancelled => self.ended(""),
            _ => {}
        }
    }

    /// A child is named by its root, its workflow and when it began, since its id is pseudo-random.
    fn created(&mut self, version: &Text) {
        self.log.version = version.clone();
        if self.log.door.is_some() {
            let workflow = &self.program().workflow;
            let stem = format!("{}/{workflow}@{}/", self.log.name, self.trace.now);
            let elder = self.trace.lives.keys().filter(|name| name.starts_with(&stem)).count();
            self.log.name = format!("{stem}{elder}");
            self.log.door = Some(format!("invoke:{workflow}"));
        }
        self.life();
    }

    fn ended(&mut self, rule: &str) {
        self.life().end = Some((self.trace.now, rule.into()));
    }

    fn at_door(&mut self, payload: &Value, manner: Manner) {
        if let Some(door) = &self.log.door {
            self.trace.see(door, payload, manner);
        }
    }

    fn inside(&mut self, sink: &str, payload: &Value, manner: Manner) {
        let payload = self.trace.ids.spell(payload);
        self.trace.push(sink, payload, self.log.door.clone(), manner);
    }

    fn committed(&mut self, Commit { block, recorded, requested, .. }: &Commit) {
        recorded.iter().for_each(|fact| self.recorded(fact));
        for request in requested {
            let (name, place) = (self.log.name.clone(), (block.rule.clone(), request.site));
            let mut occasion = (name, place.0.clone(), place.1, self.trace.now, 0);
            while self.log.effects.iter().any(|(_, other)| *other == occasion) {
                occasion.4 += 1;
            }
            let goes_on = self.programs.awaited_anyway.contains(&place);
            // A turn may wait for its agent, and an `acquire` for its lease.
            if goes_on || request.is(Kind::Tell) || request.is(Kind::AcquireLease) {
                self.trace.waits.insert(occasion.clone(), Wait { goes_on, end: None });
            }
            if self.programs.marked.contains(&place) {
                self.trace.releases.insert((self.trace.now, format!("{occasion:?}")));
            }
            let is_first =
                || !self.log.effects.iter().any(|(_, it)| (&it.1, it.2) == (&place.0, place.1));
            if self.programs.declassified.contains(&place) && is_first() {
                let which = format!("a request from site {} of `{}`", place.1, place.0);
                self.trace.push("declassified", which, None, Manner::Declassified);
            }
            self.log.effects.push((request.clone(), occasion));
        }
    }

    /// An effect that a restore brings back is waited for anew.
    fn requeued(&mut self, effect: EffectId) {
        let Some((_, occasion)) = self.log.effects.iter_mut().rfind(|it| it.0.id == effect) else {
            return;
        };
        let wait = self.trace.waits.get(occasion).map(|it| Wait { goes_on: it.goes_on, end: None });
        occasion.0 += " again";
        self.trace.waits.extend(wait.map(|wait| (occasion.clone(), wait)));
    }

    fn recorded(&mut self, Fact { name: class, value, .. }: &Fact) {
        let payload = self.trace.ids.spell(value);
        self.trace.longest = self.trace.longest.max(payload.len());
        if &**class == "progression.region.lapsed"
            || !self.log.recorded.insert((class.clone(), payload.clone()))
        {
            return;
        }
        let (sink, manner) = match value.field("name").as_str() {
            Some(name) if &**class == "workflow.milestone" => {
                (format!("milestone:{name}"), Manner::Written)
            }
            _ => (format!("fact:{class}"), Manner::Recorded(self.log.name.clone())),
        };
        self.trace.push(&sink, payload, self.log.door.clone(), manner);
    }

    fn settled(&mut self, occasion: &Occasion, Outcome { status, value, .. }: &Outcome) {
        let (now, place) = (self.trace.now, (occasion.1.clone(), occasion.2));
        if let Some(wait) = self.trace.waits.get_mut(occasion) {
            wait.end = Some((now, *status, value.field("variant").clone()));
        }
        if self.programs.marked.contains(&place) || self.programs.before_marked.contains(&place) {
            self.trace.releases.insert((now, format!("{occasion:?} {status:?}")));
        }
    }

    /// What the engine itself has performed. The stand-ins note what they are given.
    fn performed(&mut self, request: &Requested, outcome: &Outcome) {
        let Some(kind) = request.known_kind() else { return };
        let (target, resources) =
            (request.target.as_deref().unwrap_or_default(), &self.program().resources);
        let public = |shared: Option<bool>| {
            Vec::from_iter(
                (shared == Some(true) || self.observer.is_labelled(target)).then(|| target.into()),
            )
        };
        let sinks: Vec<String> = match kind {
            Kind::SendMessage => {
                Vec::from_iter(SendMessage::read(&request.input).map(|it| it.channel.into()))
            }
            Kind::Ask => vec!["human".into()],
            Kind::Signal => {
                let to = request.input.field("instance").as_str().unwrap_or_default();
                self.trace.lives.entry(to.into()).or_default().signalled.push(self.trace.now);
                let stream = self.observer.is_labelled("stream").then(|| "stream".into());
                stream.into_iter().chain([format!("signal:{target}")]).collect()
            }
            // The tracker that really has the issue.
            Kind::FileIssue
            | Kind::ClaimIssue
            | Kind::RenewIssue
            | Kind::ReleaseIssue
            | Kind::FinishIssue => {
                Vec::from_iter(outcome.value.field("queue").as_str().map(String::from))
            }
            Kind::AcquireLease | Kind::RenewLease | Kind::ReleaseLease => {
                public(resources.leases.get(target).map(|it| it.shared))
            }
            Kind::Consume => public(resources.counters.get(target).map(|it| it.shared)),
            Kind::Append => public(resources.ledgers.get(target).map(|it| it.shared)),
            Kind::Tell | Kind::Coerce | Kind::Call | Kind::Exec => return,
            Kind::Read | Kind::Write | Kind::Import | Kind::Export => return,
            Kind::Timer | Kind::Invoke | Kind::Answer | Kind::Scope => return,
        };
        self.life().has_held |= matches!(kind, Kind::AcquireLease | Kind::ClaimIssue);
        let payload = format!("{} {}", kind.name(), self.trace.ids.spell(&request.input));
        self.trace.longest = self.trace.longest.max(payload.len());
        sinks.iter().for_each(|sink| self.trace.push(sink, payload.clone(), None, Manner::Written));
    }
}
