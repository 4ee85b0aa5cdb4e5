//! An instance of the runtime, with its log in a store.

use super::{Answer, MakeKernel, OPTIMIZED, REFERENCE, Subject, scratch_folder};
use crate::programs::Version;
use anyhow::{Context, Result, ensure};
use std::ops::ControlFlow;
use tempfile::TempDir;
use whip_core::Command;
use whip_core::command::{CancelPolicy, Reply};
use whip_core::state::{Carry, Snapshot};
use whip_core::value::Value;
use whip_engine::Error;
use whip_engine::clock::SystemClock;
use whip_engine::instance::{Environment, Instance};
use whip_postgres::testing;
use whip_store::{SqlStore, Store};

/// In a temporary folder, or under `scripts/check-postgres.sh` on its server.
pub struct Database {
    store: SqlStore,
    /// None on a server.
    folder: Option<TempDir>,
}

impl Database {
    pub fn create() -> Result<Self> {
        if let Some(address) = testing::new_address() {
            return Ok(Self { store: testing::store(&address), folder: None });
        }
        let folder = scratch_folder()?;
        Ok(Self {
            store: SqlStore::open(&folder.path().join("store.sqlite"))?,
            folder: Some(folder),
        })
    }

    /// Makes the write of the event with this sequence fail, or with `None` no longer.
    fn tear_at(&self, sequence: Option<usize>) -> Result<()> {
        let statement = match (&self.folder, sequence) {
            (Some(_), Some(last)) => format!(
                "CREATE TRIGGER tear BEFORE INSERT ON batches
                 WHEN {last} BETWEEN NEW.sequence - NEW.count + 1 AND NEW.sequence
                 BEGIN SELECT RAISE(FAIL, 'torn'); END"
            ),
            (Some(_), None) => "DROP TRIGGER tear".into(),
            (None, Some(last)) => format!(
                "ALTER TABLE batches ADD CONSTRAINT tear
                 CHECK ({last} NOT BETWEEN sequence - count + 1 AND sequence) NOT VALID"
            ),
            (None, None) => "ALTER TABLE batches DROP CONSTRAINT tear".into(),
        };
        Ok(self.store.tables().run(&statement, ()).map(drop)?)
    }

    fn environment<'a>(&'a self, kernel: &'a MakeKernel) -> Environment<'a> {
        Environment { store: Some(&self.store), clock: &SystemClock, kernel }
    }
}

/// The kernels take turns, so that each one rebuilds from events that the other wrote.
static TURNS: [MakeKernel; 2] = [OPTIMIZED, REFERENCE];

pub struct Stored<'a> {
    database: &'a Database,
    instance: Instance<'a>,
    recoveries: usize,
}

impl<'a> Stored<'a> {
    pub fn start(database: &'a Database, version: &Version) -> Result<Self> {
        let (program, input) = (version.program.clone(), Value::object::<&str>([]));
        let environment = database.environment(&TURNS[0]);
        let instance = Instance::start(environment, program, &version.source, input)?;
        Ok(Self { database, instance, recoveries: 0 })
    }

    fn events_written(&self) -> Result<usize> {
        let mut count = 0;
        self.database.store.read(&self.instance.lifecycle().id, &mut |_| {
            count += 1;
            ControlFlow::Continue(())
        })?;
        Ok(count)
    }
}

fn answer(result: Result<Reply, Error>) -> Result<Answer> {
    match result {
        Err(Error::Refused(refusal)) => Ok(Err(refusal)),
        other => Ok(Ok(other?)),
    }
}

impl Subject for Stored<'_> {
    fn execute(&mut self, command: &Command) -> Result<Answer> {
        answer(self.instance.transact(|kernel, sink| kernel.execute(command, sink)))
    }

    fn fork(&mut self, cut: Option<&str>) -> Result<Answer> {
        answer(self.instance.fork(cut).map(|branch| {
            self.instance = branch;
            Reply::Done
        }))
    }

    fn revise(&mut self, to: &Version, carry: Carry, cancel: CancelPolicy) -> Result<Answer> {
        let revised = self.instance.revise(to.program.clone(), &to.source, carry, cancel);
        answer(revised.map(|_| Reply::Done))
    }

    /// The store is made to fail on the command's last event, when the others are inserted already.
    fn tear(&mut self, command: &Command) -> Result<()> {
        let unwritten = self.instance.transact(|kernel, _| {
            let mut events = vec![];
            kernel.execute(command, &mut events).map(|_| events.len())
        })?;
        self.recover()?;
        if unwritten == 0 {
            return Ok(());
        }
        let last = self.events_written()? + unwritten;
        self.database.tear_at(Some(last))?;
        let torn = self.instance.transact(|kernel, sink| kernel.execute(command, sink));
        self.database.tear_at(None)?;
        ensure!(matches!(torn, Err(Error::Store(_))), "a write that failed gave {torn:?}");
        self.recover()
    }

    fn recover(&mut self) -> Result<()> {
        self.recoveries += 1;
        let environment = self.database.environment(&TURNS[self.recoveries % TURNS.len()]);
        self.instance = Instance::open(environment, &self.instance.lifecycle().id)?;
        Ok(())
    }

    fn export(&mut self) -> Result<Snapshot> {
        self.instance.transact(|kernel, _| Ok(kernel.export()))?.context("it has not started")
    }
}
