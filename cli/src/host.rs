//! What commands need from outside. `whip conform` runs them on a host of its own.

use crate::cli::Globals;
use crate::duration;
use crate::failure::{Failure, Kind};
use crate::source::{self, ExecProfile};
use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;
use whip_core::ir::Program;
use whip_core::kernel::Kernel;
use whip_engine::clock::{Clock, SystemClock};
use whip_engine::driver::Driver;
use whip_engine::instance::{Environment, Instance};
use whip_engine::providers::DEFAULT_LEASE;
use whip_engine::providers::Providers;
use whip_places::Places;
use whip_process::Signals;
use whip_providers::exec::Manifest;
use whip_providers::files::Reserved;
use whip_store::workspace::Workspace;
use whip_store::{SqlStore, Store, StoreError};

pub struct Host {
    /// The working directory, where every relative path begins.
    pub directory: PathBuf,
    /// The environment, without what is not UTF-8 and without the passwords of stores.
    pub variables: BTreeMap<String, String>,
    pub clock: Box<dyn Clock>,
    pub kernel: Box<dyn Fn(Arc<Program>) -> Box<dyn Kernel>>,
    pub places: Rc<Places>,
    pub workspace: Workspace,
    /// Whether the process ends when its one command does.
    pub is_process: bool,
}

impl Host {
    /// The real files, environment and clock.
    pub fn machine(globals: &Globals) -> Self {
        let variables = std::env::vars_os().filter_map(|(name, value)| {
            Some((name.into_string().ok()?, value.into_string().ok()?))
        });
        let mut variables = variables.collect();
        let directory = std::env::current_dir().unwrap_or_else(|_| ".".into());
        let places = Rc::new(Places::find(&directory, &globals.store, &mut variables));
        Self {
            directory,
            variables,
            clock: Box::new(SystemClock),
            kernel: Box::new(globals.kernel.unwrap_or_default().constructor()),
            workspace: places.workspace(),
            places,
            is_process: true,
        }
    }

    /// For a command's last use of an instance. The system frees a large state far sooner than we can.
    pub fn discard(&self, instance: Instance) {
        if self.is_process {
            std::mem::forget(instance);
        }
    }

    /// Where a path that the user gave leads.
    pub fn path(&self, path: impl AsRef<Path>) -> PathBuf {
        self.directory.join(path)
    }

    pub fn open(&self, path: impl AsRef<Path>) -> io::Result<File> {
        File::open(self.path(path))
    }

    /// The value of `WHIPPLESCRIPT_NAME`, unless it is unset or empty.
    pub fn setting(&self, name: &str) -> Option<&str> {
        let value = self.variables.get(&format!("WHIPPLESCRIPT_{name}"))?;
        Some(value.as_str()).filter(|value| !value.is_empty())
    }

    /// The store, which is made if there is none yet.
    pub fn create_store(&self) -> Result<Rc<dyn Store>, StoreError> {
        self.open_store(true)
    }

    /// The store, for a command that starts no instance and so should leave no file behind.
    pub fn store(&self) -> Result<Rc<dyn Store>, StoreError> {
        self.open_store(false)
    }

    fn open_store(&self, create: bool) -> Result<Rc<dyn Store>, StoreError> {
        Ok(self.places.store(create)?.unwrap_or_else(|| Rc::new(SqlStore::in_memory())))
    }

    pub fn environment<'a>(&'a self, store: Option<&'a dyn Store>) -> Environment<'a> {
        Environment { store, clock: &*self.clock, kernel: &*self.kernel }
    }

    /// A driver for a command that runs no effect.
    pub fn driver<'a>(&'a self, store: &'a dyn Store) -> Driver<'a> {
        Driver::new(self.environment(Some(store)), &self.workspace, self.surroundings())
    }

    /// Providers that know where they are, and can run nothing outside. What a store records of its
    /// places counts only once it has been opened.
    pub fn surroundings(&self) -> Providers {
        let mut reserved = Reserved::default();
        self.places.databases().for_each(|file| reserved.seal_database(&file));
        let path = |name| self.setting(name).map(|path| self.path(path));
        reserved.sealed.extend(path("GOV_KEY"));
        reserved.sealed.extend(self.places.credential_files.iter().map(|file| self.path(file)));
        reserved.protected.extend(["PROVIDER_CONFIG", "IFC_ENVELOPE"].into_iter().filter_map(path));
        reserved.protected.extend(path("IFC_PUBLIC_KEY").filter(|it| it.exists()));
        Providers {
            directory: self.directory.clone(),
            store_folder: self.places.store_folder(),
            mail_beside: self.places.mail_beside().ok(),
            reserved,
            ..Providers::default()
        }
    }

    /// The scripts of the hosted profile, or `None` for the dev profile.
    pub fn manifest(&self, flags: &source::Args) -> Result<Option<Manifest>, Failure> {
        match (flags.exec_profile, &flags.script_manifest) {
            (ExecProfile::Dev, _) => Ok(None),
            (ExecProfile::Hosted, None) => Ok(Some(Manifest::default())),
            (ExecProfile::Hosted, Some(path)) => Manifest::read(&self.path(path))
                .map(Some)
                .map_err(|problem| Failure::new(Kind::Input, problem)),
        }
    }

    /// [`Self::surroundings`], with a worker's limits and signals.
    pub fn providers(&self) -> Result<Providers, Failure> {
        let concurrency = match self.setting("WORKER_CONCURRENCY") {
            None => std::thread::available_parallelism().unwrap_or(NonZero::<usize>::MIN),
            Some(given) => given.trim().parse().map_err(|_| {
                let name = "WHIPPLESCRIPT_WORKER_CONCURRENCY";
                Failure::new(Kind::Input, format!("{name} is `{given}`, not a number from 1 up"))
            })?,
        };
        let lease = match self.setting("WORKER_LEASE") {
            None => DEFAULT_LEASE,
            Some(given) => duration::millis(given.trim()).map_err(|expected| {
                let name = "WHIPPLESCRIPT_WORKER_LEASE";
                Failure::new(Kind::Input, format!("{name} is `{given}`: {expected}"))
            })?,
        };
        let signals = Signals::of_process()
            .map_err(|error| Failure::new(Kind::Io, format!("cannot catch signals: {error}")))?;
        Ok(Providers { lease, signals, concurrency, ..self.surroundings() })
    }
}
