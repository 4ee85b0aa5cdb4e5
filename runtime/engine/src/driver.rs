//! The driver: moves instances, and keeps the workspace and their children in step with them.

use crate::instance::{Environment, Instance, Stepped, pause_key};
use crate::providers::Providers;
use crate::view::Salvage;
use crate::worker::Worker;
use crate::{Error, inbox, ingress};
use std::path::Path;
use std::sync::Arc;
use whip_core::catalogue::Kind;
use whip_core::command::{Command, Refusal};
use whip_core::event::Event;
use whip_core::ir::Program;
use whip_core::time::Millis;
use whip_core::value::Value;
use whip_core::{Text, limits};
use whip_providers::job::Provenance;
use whip_providers::mailbox::Outbox;
use whip_providers::sources::stillness::Stillness;
use whip_store::workspace::Workspace;
use whip_store::{Append, Store, StoreError, fresh_id};

pub struct Driver<'a> {
    environment: Environment<'a>,
    pub(crate) workspace: &'a Workspace,
    pub(crate) providers: Providers,
    pub(crate) outbox: Outbox,
    pub worker: Worker<'a>,
    /// A test's `given clock`: the time for providers, timers and deadlines. Rules still request
    /// their effects at the present time, so a later moment makes a `timer 1h` due.
    pub(crate) given_time: Option<Millis>,
    /// For the instance that is driven, and again for all its descendants together.
    pub max_firings: u64,
    /// What the rules of descendants have done.
    pub descendants: Stepped,
    /// How many passes over descendants have moved.
    pub(crate) descendant_movements: u64,
    /// How many turns, coercions and calls the fixture has answered.
    pub fixture_answers: u64,
    /// Whether a source takes a last line that has no line end at once, as no later pass may come.
    pub(crate) reads_to_the_end: bool,
    pub(crate) stillness: Stillness,
    /// What went wrong without stopping anything, each thing once.
    pub warnings: Vec<String>,
}

impl<'a> Driver<'a> {
    /// The environment's store holds the children and the inbox, so it must have one. The instance
    /// that is driven need not be in it.
    pub fn new(
        environment: Environment<'a>,
        workspace: &'a Workspace,
        providers: Providers,
    ) -> Self {
        assert!(environment.store.is_some(), "a driver needs a store");
        Self {
            environment,
            workspace,
            providers,
            outbox: Outbox::default(),
            worker: Worker::default(),
            given_time: None,
            max_firings: limits::FIRINGS,
            descendants: Stepped::default(),
            descendant_movements: 0,
            fixture_answers: 0,
            reads_to_the_end: false,
            stillness: Stillness::default(),
            warnings: vec![],
        }
    }

    /// Creates an instance whose folder is the working directory. No rule fires.
    pub fn start(
        &self,
        environment: Environment<'a>,
        program: Arc<Program>,
        (source, file): (&str, &Path),
        input: Value,
    ) -> Result<Instance<'a>, Error> {
        let Providers { directory, reserved, .. } = &self.providers;
        let protected = reserved.protected.iter().filter(|path| path.exists());
        let provenance = Provenance {
            folder: Some(self.providers.locate(directory)),
            program_folder: directory.join(file).parent().map(|it| self.providers.locate(it)),
            protected: protected.map(|path| self.providers.locate(path)).collect(),
            ..Provenance::default()
        };
        let identity = (fresh_id("ins").into(), provenance);
        let instance = Instance::start_as(identity, environment, program, source, input)?;
        self.listen(&instance).map(|()| instance)
    }

    pub fn open(&self, id: &str) -> Result<Instance<'a>, Error> {
        Instance::open(self.environment, id)
    }

    /// A child does not exist until a worker starts it, and one that is damaged is passed over.
    pub(crate) fn open_if_started(&self, id: &str) -> Result<Option<Instance<'a>>, Error> {
        match self.open(id) {
            Err(Error::UnknownInstance(_) | Error::Unreadable { .. }) => Ok(None),
            opened => opened.map(Some),
        }
    }

    /// A rule pass: brings the tracker's facts up to date, and commits until no rule is ready.
    pub fn step(&mut self, instance: &mut Instance, total: &mut Stepped) -> Result<(), Error> {
        instance.catch_up()?;
        if let Some(ancestor) = self.paused_ancestor(instance)? {
            if !self.worker.follows() {
                self.warn(format!(
                    "{} is held while {ancestor} is paused",
                    instance.lifecycle().id
                ));
            }
            return self.tidy(instance);
        }
        let refreshed = ingress::refresh_issues(instance, self.workspace, self.now());
        self.put_off_if_unplaced(refreshed)?;
        instance.step(self.max_firings, total)?;
        self.tidy(instance)
    }

    /// One whose pause holds this instance too.
    pub(crate) fn paused_ancestor(&self, instance: &Instance) -> Result<Option<Text>, Error> {
        for ancestor in &instance.provenance.ancestors {
            if self.store().load(pause_key(ancestor))? == Some(true) {
                return Ok(Some(ancestor.clone()));
            }
        }
        Ok(None)
    }

    pub fn pause(&mut self, instance: &mut Instance) -> Result<(), Error> {
        instance.execute(&Command::Pause).map(drop)
    }

    pub fn resume(&mut self, instance: &mut Instance) -> Result<(), Error> {
        let now = self.now();
        instance.transact_seeing(|kernel, sink, _| {
            kernel.execute(&Command::Resume, sink)?;
            Ok(inbox::deliver_held_answers(kernel, sink, now)?)
        })
    }

    pub fn cancel(&mut self, instance: &mut Instance) -> Result<(), Error> {
        let cancelled = instance.execute(&Command::Cancel);
        self.tidy(instance).and(cancelled.map(drop))
    }

    /// Ends an instance that cannot be read, unless it has ended, and frees what it holds.
    pub fn cancel_damaged(&mut self, instance: &str) -> Result<(), Error> {
        let salvage = loop {
            let salvage = Salvage::read(self.store(), instance)?;
            if salvage.ending.is_some() {
                break salvage;
            }
            let appended = self.store().append(&Append {
                instance,
                expected: salvage.length,
                occurred_at: self.now(),
                programs: &[],
                events: &[Event::Cancelled],
                metadata: &[(pause_key(instance), false.to_string())],
            });
            match appended {
                Err(StoreError::Conflict)
                    if Salvage::read(self.store(), instance)?.length > salvage.length => {}
                appended => break appended.map(|()| salvage)?,
            }
        };
        self.put_off_if_unplaced(self.release_all(instance, |_| true))?;
        salvage.children().try_for_each(|child| self.abandon(&child).map(drop))?;
        salvage.ending.map_or(Ok(()), |_| Err(Refusal::Finished.into()))
    }

    /// Frees an instance's claims and leases, if it `uses` the kind of effect that takes them.
    fn release_all(&self, instance: &str, uses: impl Fn(Kind) -> bool) -> Result<(), Error> {
        if uses(Kind::ClaimIssue)
            && let Some(tracker) = self.workspace.existing_tracker()?
        {
            tracker.release_all(instance, self.now())?;
        }
        if uses(Kind::AcquireLease)
            && let Some(coordination) = self.workspace.existing_coordination()?
        {
            coordination.release_all(instance)?;
        }
        Ok(())
    }

    /// Puts back the files of a restore, cancels the children that no one waits for, and frees
    /// what a finished instance holds.
    ///
    /// The log and the workspace share no transaction. So this follows every step and pass and
    /// can be repeated: if a process dies before it, the next one to drive the instance does it.
    pub(crate) fn tidy(&mut self, instance: &mut Instance) -> Result<(), Error> {
        self.finish_restore(&instance.lifecycle().id, &instance.provenance)?;
        let lifecycle = instance.lifecycle();
        let mut children = lifecycle.dropped_children[instance.own.children_cancelled..].to_vec();
        if lifecycle.is_finished() {
            children.extend(instance.awaited_children());
            let versions = &lifecycle.timeline.versions;
            let uses = |kind: Kind| versions.iter().any(|it| it.index.requests_kind(kind.name()));
            self.put_off_if_unplaced(self.release_all(&lifecycle.id, uses))?;
            self.listen(instance)?;
        }
        instance.own.children_cancelled = instance.lifecycle().dropped_children.len();
        children.iter().try_for_each(|id| self.abandon(id).map(drop))
    }

    /// For what a later step or pass does again, once the workspace is found.
    fn put_off_if_unplaced(&mut self, done: Result<(), Error>) -> Result<(), Error> {
        let Err(Error::Store(StoreError::Unplaced(cause))) = done else { return done };
        self.warn(cause);
        Ok(())
    }

    pub(crate) fn warn(&mut self, warning: String) {
        /// A source with a million bad lines should not fill the screen, or the memory.
        const KEPT: usize = 100;
        if self.warnings.len() <= KEPT && !self.warnings.contains(&warning) {
            let is_last = self.warnings.len() == KEPT;
            self.warnings.push(if is_last { "more warnings are left out".into() } else { warning });
        }
    }

    pub fn environment(&self) -> Environment<'a> {
        self.environment
    }

    pub(crate) fn store(&self) -> &'a dyn Store {
        self.environment.store.expect("a driver has a store")
    }

    pub(crate) fn now(&self) -> Millis {
        self.given_time.unwrap_or_else(|| self.environment.clock.now())
    }
}

impl Instance<'_> {
    /// The children whose `invoke` is pending. A worker may not have started them yet.
    pub(crate) fn awaited_children(&self) -> Vec<Text> {
        let (pending, timeline) = (self.kernel().pending(), &self.lifecycle().timeline);
        pending.iter().filter_map(|it| timeline.effect(it.request.id).ok()?.child()).collect()
    }
}
