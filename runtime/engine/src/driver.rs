//! The driver: all that moving an instance takes. The layers above add to it what they do.

use crate::Error;
use crate::instance::{Environment, Instance, Stepped, pause_key};
use crate::providers::Providers;
use crate::runs::Worker;
use whip_core::command::Command;
use whip_core::time::Millis;
use whip_core::{Text, limits};
use whip_providers::mailbox::Outbox;
use whip_providers::sources::stillness::Stillness;
use whip_store::Store;
use whip_store::workspace::Workspace;

pub struct Driver<'a> {
    environment: Environment<'a>,
    pub(crate) workspace: &'a Workspace,
    pub(crate) providers: Providers,
    pub(crate) outbox: Outbox,
    pub worker: Worker<'a>,
    /// A test's `given clock`: the time for providers, timers and deadlines. Rules still request
    /// their effects at the present time, so a later moment makes a `timer 1h` due.
    pub(crate) given_time: Option<Millis>,
    /// The id of the next instance that it starts, in place of a fresh one.
    pub given_id: Option<Text>,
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
    /// Whether no other process writes the files that sources watch, so that none is waited for.
    pub files_are_whole: bool,
    pub(crate) stillness: Stillness,
    /// The rule that its policy checks leave out, so that a test can show that the rule is needed.
    pub without: Option<whip_policy::Premise>,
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
            given_id: None,
            max_firings: limits::FIRINGS,
            descendants: Stepped::default(),
            descendant_movements: 0,
            fixture_answers: 0,
            reads_to_the_end: false,
            files_are_whole: false,
            stillness: Stillness::default(),
            without: None,
            warnings: vec![],
        }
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
