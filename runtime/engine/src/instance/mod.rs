//! A live instance: a kernel, kept in step with its log.

mod forking;
mod operations;
mod provenance;
mod reopening;
mod sharing;
mod standing;
mod stopping;

use crate::Error;
use crate::clock::Clock;
use crate::docket::Docket;
use crate::recorder::{Recorded, Recorder};
use crate::snapshot::{needs_history, wants_history};
use crate::view::Lifecycle;
use provenance::is_news;
use reopening::{Held, Marks};
use std::collections::BTreeMap;
use std::sync::Arc;
use whip_core::Text;
use whip_core::command::{Command, Refusal, Reply};
use whip_core::event::Event;
use whip_core::ir::Program;
use whip_core::kernel::{Inconsistent, Kernel, Sink};
use whip_core::keys::version_key;
use whip_core::state::InstanceStatus;
use whip_core::value::Value;
use whip_store::{Append, Entry, Store, StoreError, StoredProgram, fresh_id};

pub(crate) use crate::stepped::LoopSoFar;
pub use crate::stepped::Stepped;
pub use forking::ForkPoint;
pub use operations::Cancellation;
pub(crate) use operations::Operation;
pub use provenance::provenance_of;
pub(crate) use provenance::{
    MILESTONE, cursor_key, news_key, news_prefix, pause_key, provenance_key, real_key, root_of,
};
pub use standing::Outlook;
use whip_providers::job::Provenance;

/// Enough to spread the cost of a disk sync, and few enough to hold in memory.
const FIRINGS_PER_TRANSACTION: u64 = 16_384;

/// Keys and their values, to be written with some events.
pub(crate) type Metadata = Vec<(String, String)>;

/// What a new instance begins with, apart from its program and its input.
pub(crate) struct Identity {
    pub id: Text,
    pub version: Text,
    pub provenance: Provenance,
    pub metadata: Metadata,
}

impl Identity {
    pub fn new(id: Text, provenance: Provenance, program: &Program, source: &str) -> Self {
        Self { id, version: version_key(&program.workflow, source), provenance, metadata: vec![] }
    }
}

/// All that an instance needs from outside.
#[derive(Clone, Copy)]
pub struct Environment<'a> {
    /// With none, the log is not kept.
    pub store: Option<&'a dyn Store>,
    pub clock: &'a dyn Clock,
    pub kernel: &'a dyn Fn(Arc<Program>) -> Box<dyn Kernel>,
}

pub struct Instance<'a> {
    environment: Environment<'a>,
    kernel: Box<dyn Kernel>,
    lifecycle: Lifecycle,
    /// The events written so far.
    sequence: u64,
    held: Held,
    marks: Marks,
    pub(crate) own: Own,
    pub(crate) provenance: Arc<Provenance>,
}

/// What this process has done to the instance, as against others that share it.
#[derive(Default)]
pub(crate) struct Own {
    /// The sequence of each event that settled a listed effect, until it is taken.
    pub settlements: Vec<u64>,
    /// The listed effects requested, until the count is taken.
    requests: u64,
    /// How many of the lifecycle's dropped children have been cancelled.
    pub children_cancelled: usize,
    /// The hash of the rows that its fence was made from.
    pub fenced: Option<blake3::Hash>,
    /// Whether nothing will ask for the settled effects and ended runs of a log that is not kept.
    pub is_forgetful: bool,
    /// Made by the first pass, and kept up to date from then on.
    pub docket: Option<Docket>,
    /// The follower whose turn it is, which need not be told of what it appends.
    pub holder: Option<Text>,
    /// Changes of metadata that only save work, and so wait for the next append.
    pub riders: BTreeMap<String, Option<String>>,
    /// Whether a step stops at its share of work, to go on in a later turn.
    pub takes_turns: bool,
    aside: Option<sharing::Aside>,
    /// How many rules may fire in the transaction of the next settlement, and what then did.
    pub may_fire_early: Option<u64>,
    pub stepped_early: Option<whip_core::command::Progress>,
    pub loop_so_far: Option<LoopSoFar>,
}

impl<'a> Instance<'a> {
    /// Creates an instance of `program`, whose normalized text is `source`. No rule fires.
    pub fn start(
        environment: Environment<'a>,
        program: Arc<Program>,
        source: &str,
        input: Value,
    ) -> Result<Self, Error> {
        let identity = Identity::new(fresh_id("ins").into(), <_>::default(), &program, source);
        Self::start_as(identity, environment, program, source, input)
    }

    /// Gives [`StoreError::Conflict`] if the id is taken.
    pub(crate) fn start_as(
        Identity { id, version, provenance, mut metadata }: Identity,
        environment: Environment<'a>,
        program: Arc<Program>,
        source: &str,
        input: Value,
    ) -> Result<Self, Error> {
        let mut instance = Self::blank(environment, id.clone(), version.clone(), program.clone());
        let stored = environment.store.map(|_| StoredProgram::new(&version, source, &program));
        let mut events = vec![];
        metadata.push((provenance_key(&id), whip_store::metadata::encode(&provenance)));
        instance.provenance = Arc::new(provenance);
        instance.kernel.execute(&Command::Start { instance: id, version, input }, &mut events)?;
        instance.write(stored.as_slice(), events.into(), metadata)?;
        Ok(instance)
    }

    fn blank(environment: Environment<'a>, id: Text, version: Text, program: Arc<Program>) -> Self {
        let kernel = (environment.kernel)(program.clone());
        let lifecycle = Lifecycle::new(id, version, program);
        let (held, marks, own, provenance) = Default::default();
        Self { environment, kernel, lifecycle, sequence: 0, held, marks, own, provenance }
    }

    pub fn lifecycle(&self) -> &Lifecycle {
        &self.lifecycle
    }

    /// How many events of its log it has taken in.
    pub fn sequence(&self) -> u64 {
        self.sequence
    }

    pub fn kernel(&self) -> &dyn Kernel {
        &*self.kernel
    }

    pub(crate) fn docket(&mut self) -> &mut Docket {
        let pending = || Docket::new(self.lifecycle.timeline.pending());
        self.own.docket.get_or_insert_with(pending)
    }

    pub(crate) fn store(&self) -> Option<&'a dyn Store> {
        self.environment.store
    }

    fn clock(&self) -> &'a dyn Clock {
        self.environment.clock
    }

    /// Runs `work` on the kernel and appends its events, all or none. If another process appended
    /// first, the instance is rebuilt and `work` runs again, so it must touch nothing else.
    pub fn transact<T>(
        &mut self,
        work: impl Fn(&mut dyn Kernel, &mut dyn Sink) -> Result<T, Refusal>,
    ) -> Result<T, Error> {
        self.transact_seeing(|kernel, sink, _| Ok(work(kernel, sink)?))
    }

    /// One command, as a transaction of its own.
    pub fn execute(&mut self, command: &Command) -> Result<Reply, Error> {
        self.transact(|kernel, sink| kernel.execute(command, sink))
    }

    /// [`Self::transact`], for work that depends on the lifecycle as it is when the transaction begins.
    pub(crate) fn transact_seeing<T>(
        &mut self,
        work: impl Fn(&mut dyn Kernel, &mut dyn Sink, &Lifecycle) -> Result<T, Error>,
    ) -> Result<T, Error> {
        self.transact_with_metadata(work, |_| vec![])
    }

    /// `metadata` is written with the events, if there are any. It is given the last one's sequence.
    pub(crate) fn transact_with_metadata<T>(
        &mut self,
        work: impl Fn(&mut dyn Kernel, &mut dyn Sink, &Lifecycle) -> Result<T, Error>,
        metadata: impl Fn(u64) -> Metadata,
    ) -> Result<T, Error> {
        loop {
            let mut recorder = Recorder::new(self.environment.store.is_some());
            let result = work(&mut *self.kernel, &mut recorder, &self.lifecycle);
            let may_need_history = match &result {
                Ok(_) => recorder.events().iter().any(needs_history),
                Err(Error::Refused(refusal)) => wants_history(refusal),
                Err(_) => false,
            };
            if may_need_history && self.held == Held::Recent {
                self.reopen(Held::Recalled)?;
                continue;
            }
            let result = result?;
            let is_stopped = self.stop_if_oversized(&mut recorder)?;
            let recorded = recorder.finish();
            let metadata = metadata(self.sequence + recorded.count);
            match self.write(&[], recorded, metadata) {
                Err(Error::Store(StoreError::Conflict)) => self.reopen(self.held)?,
                Ok(()) if is_stopped => return self.take_back_the_rest().map(|()| result),
                written => return written.map(|()| result),
            }
        }
    }

    fn write(
        &mut self,
        programs: &[StoredProgram],
        Recorded { events, places, batches, count, rows }: Recorded,
        mut metadata: Metadata,
    ) -> Result<(), Error> {
        if count == 0 {
            return Ok(());
        }
        let (occurred_at, before) = (self.environment.clock.now(), self.sequence);
        if let Some(store) = self.environment.store {
            let (instance, expected) = (&*self.lifecycle.id, self.sequence);
            let is_paused = events.iter().rev().find_map(|event| match event {
                Event::Paused => Some(true),
                Event::Resumed => Some(false),
                Event::Cancelled if self.lifecycle.status == InstanceStatus::Paused => Some(false),
                _ => None,
            });
            metadata.extend(is_paused.map(|it| (pause_key(instance), it.to_string())));
            let parent =
                self.provenance.ancestors.last().filter(|_| is_news(&self.lifecycle, &events));
            let last = expected + count;
            metadata.extend(parent.map(|it| (news_key(it, instance, last), true.to_string())));
            let mut changes = std::mem::take(&mut self.own.riders);
            changes.extend(metadata.into_iter().map(|(key, it)| (key, Some(it))));
            let (events, metadata) = (&events, &Vec::from_iter(changes));
            let (holder, wakes) =
                (self.own.holder.as_deref(), parent.map_or(&[][..], std::slice::from_ref));
            let append = Append {
                instance,
                expected,
                occurred_at,
                programs,
                events,
                batches: &batches,
                metadata,
                holder,
                wakes,
            };
            store.append(&append)?;
        }
        for (event, place) in events.into_iter().zip(places) {
            let entry = Entry { sequence: before + place, occurred_at, event };
            self.observe(&entry).expect("a kernel's events follow from one another");
            let listed = |effect| self.lifecycle.timeline.effect(effect).is_ok_and(|e| !e.internal);
            match &entry.event {
                Event::Settled { effect, .. } if listed(*effect) => {
                    self.own.settlements.push(entry.sequence);
                }
                Event::Committed(commit) => {
                    let requested = commit.requested.iter().filter(|request| listed(request.id));
                    self.own.requests += requested.count() as u64;
                }
                _ => {}
            }
        }
        self.sequence = before + count;
        self.lifecycle.count_rows(rows);
        self.marks.kernel.grow(rows, 0);
        Ok(())
    }

    fn observe(&mut self, entry: &Entry) -> Result<(), Inconsistent> {
        self.sequence = entry.sequence;
        self.marks.kernel.note(&entry.event);
        self.own.docket.take_if(|docket| !docket.follow(&entry.event));
        self.lifecycle.apply(entry)
    }

    /// Commits until no rule is ready, or until `total` has `max_firings` firings, or its share
    /// of work is done.
    pub fn step(&mut self, max_firings: u64, total: &mut Stepped) -> Result<(), Error> {
        loop {
            let limit = max_firings.saturating_sub(total.firings).min(FIRINGS_PER_TRANSACTION);
            let step = Command::Step { now: self.clock().now(), limit };
            let progress = match self.own.takes_turns {
                true => self.step_in_turn(&step, limit > 0)?,
                false => sharing::progress_of(self.execute(&step)?),
            };
            self.marks.kernel.grow(progress.facts_created, progress.facts_consumed);
            total.add(&progress);
            total.effects_created += std::mem::take(&mut self.own.requests);
            total.limited = !progress.at_rest && total.firings >= max_firings;
            total.is_at_rest = progress.at_rest;
            if progress.at_rest || total.limited || self.own.takes_turns {
                self.keep_snapshots(progress.at_rest);
                return Ok(());
            }
        }
    }

    /// Whether each of the program's assertions holds.
    pub fn assert(&mut self) -> Result<Vec<bool>, Error> {
        match self.execute(&Command::Assert)? {
            Reply::Asserted(verdicts) => Ok(verdicts),
            _ => unreachable!("an assert replies with its verdicts"),
        }
    }
}
