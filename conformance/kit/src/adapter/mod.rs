//! Another implementation, reached through the protocol of `docs/implementer/adapters.md`.
//!
//! `process` runs it, `link` talks to it, and `judged` makes a kernel of it. `serve` is the other
//! end. `front` judges its `check` and its `compile`, whose IR runs `beside` ours.

mod beside;
mod front;
mod judged;
mod link;
mod process;
mod protocol;
mod serve;
mod unjudged;

pub use crate::judge::{Fault, FaultKind};
pub use front::Translation;
pub use judged::Judged;
pub use protocol::{SCHEMA, Source, Verdict};
pub use serve::serve;
pub use unjudged::Unjudged;

use crate::features::Feature;
use crate::gate::Declared;
use crate::judge::Keys;
use link::{History, Link};
use protocol::{Greeting, Request, line};
use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;
use whip_core::ir::Program;
use whip_core::kernel::Kernel;
use whip_reference::Reference;

/// One process, which runs one case at a time and is started again after a fault. Clones share it.
#[derive(Clone)]
pub struct Adapter {
    greeting: Arc<Greeting>,
    shared: Arc<Mutex<Shared>>,
}

/// Processes of one adapter, so that each thread can have its own. Clones share them.
#[derive(Clone)]
pub struct Pool {
    command: String,
    timeout: Duration,
    declared: Declared,
    idle: Arc<Mutex<Vec<Adapter>>>,
}

impl Pool {
    /// Starts the first process at once, so that a wrong command is reported before any case runs.
    pub fn start(command: &str, timeout: Duration) -> Result<Self, String> {
        let first = Adapter::start(command, timeout).map_err(Self::not_started)?;
        let declared =
            Declared { features: first.features().clone(), has_kernel: first.has_kernel() };
        Ok(Self { command: command.into(), timeout, declared, idle: Arc::new(vec![first].into()) })
    }

    pub fn not_started(fault: Fault) -> String {
        format!("the adapter does not start: {fault}")
    }

    pub fn command(&self) -> &str {
        &self.command
    }

    pub fn features(&self) -> &BTreeSet<Feature> {
        &self.declared.features
    }

    pub fn declared(&self) -> &Declared {
        &self.declared
    }

    pub fn timeout(&self) -> Duration {
        self.timeout
    }

    /// Lends `work` an idle process, or a new one if all are busy.
    pub fn with<T>(&self, work: impl FnOnce(&Adapter) -> T) -> Result<T, Fault> {
        let idle = || self.idle.lock().unwrap_or_else(PoisonError::into_inner);
        let adapter = idle().pop();
        let adapter = adapter.map_or_else(|| Adapter::start(&self.command, self.timeout), Ok)?;
        let result = work(&adapter);
        idle().push(adapter);
        Ok(result)
    }
}

/// The link, and what the kernels of the present case have in common.
struct Shared {
    link: Link,
    keys: Keys,
    /// Each state so far and the way to it, for kernels that are rebuilt from a log or a snapshot.
    visited: Vec<(Reference, History)>,
    /// The last program and its `load`. The fuzzer gives one program to several cases in a row.
    last_load: Option<(Arc<Program>, History)>,
    chose_otherwise: bool,
    fault: Option<Fault>,
    /// Our last few programs and its IR for each, since several cases in a row have the same.
    compiled: Vec<(Arc<Program>, Arc<Program>)>,
}

impl Adapter {
    /// Runs `command` with `sh` and greets it. Each answer must come within `timeout`.
    pub fn start(command: &str, timeout: Duration) -> Result<Self, Fault> {
        let (link, mut greeting) = Link::open(command, timeout)?;
        if greeting.kernel == Some(false) {
            greeting.features.retain(|it| [Feature::StaticChecks, Feature::Compile].contains(it));
        }
        let shared = Shared {
            link,
            keys: Keys::default(),
            visited: vec![],
            last_load: None,
            chose_otherwise: false,
            fault: None,
            compiled: vec![],
        };
        Ok(Self { greeting: greeting.into(), shared: Arc::new(shared.into()) })
    }

    pub fn name(&self) -> &str {
        &self.greeting.name
    }

    pub fn features(&self) -> &BTreeSet<Feature> {
        &self.greeting.features
    }

    /// An adapter with no kernel is only a front end.
    pub fn has_kernel(&self) -> bool {
        self.greeting.kernel != Some(false)
    }

    /// Asks whether a source is a valid program.
    pub fn check(&self, source: impl Into<Source>) -> Result<Verdict, Fault> {
        self.require([Feature::StaticChecks].into())?;
        self.shared().link.ask(&line(&Request::Check(source.into())))
    }

    /// An instance of `program` that has not started. It can be rebuilt, by replay or by import, to
    /// any state that a kernel of the same case has been in.
    pub fn judged(&self, program: Arc<Program>, source: impl Into<Source>) -> Judged {
        Judged::new(self.clone(), program, source.into())
    }

    pub fn kernel(&self, program: Arc<Program>, source: impl Into<Source>) -> Box<dyn Kernel> {
        Box::new(self.judged(program, source))
    }

    /// Ends the case, and gives the first fault of its kernels.
    pub fn take_fault(&self) -> Option<Fault> {
        let shared = &mut *self.shared();
        (shared.keys, shared.visited, shared.chose_otherwise) = Default::default();
        shared.fault.take()
    }

    /// Ends a case whose own expectation gave `met`. An expectation holds for our kernels' choices,
    /// so an adapter that made other allowed ones answers to the oracle alone.
    pub fn conclude(&self, met: Result<(), String>) -> Result<(), Fault> {
        let chose_otherwise = self.shared().chose_otherwise;
        match (self.take_fault(), met) {
            (Some(fault), _) => Err(fault),
            (None, Err(problem)) if !chose_otherwise => {
                Err(Fault::difference("expectation", problem))
            }
            (None, _) => Ok(()),
        }
    }

    /// Fails as `Unsupported` for the first feature that the adapter has not declared.
    pub fn require(&self, needed: BTreeSet<Feature>) -> Result<(), Fault> {
        needed.difference(self.features()).next().map_or(Ok(()), |lacking| {
            let report = format!("the adapter does not declare `{lacking}`");
            Err(Fault::new(FaultKind::Unsupported, format!("unsupported.{lacking}"), report))
        })
    }

    /// The fuzzer goes on after a panic in a case.
    fn shared(&self) -> MutexGuard<'_, Shared> {
        self.shared.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
