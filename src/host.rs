//! What commands need from outside. `whip conform` runs them on a host of its own.

use crate::cli::{Globals, NewKernel};
use std::io::{self, Read};
use std::path::PathBuf;
use std::rc::Rc;
use whip_runtime::clock::{Clock, SystemClock};
use whip_runtime::instance::Environment;
use whip_runtime::store::{MemoryStore, SqliteStore, Store, StoreError};

pub trait Host {
    fn open(&self, path: &str) -> io::Result<Box<dyn Read + '_>>;

    /// The store, which is made if there is none yet.
    fn create_store(&self) -> Result<Rc<dyn Store>, StoreError>;

    /// The store, for a command that starts no instance and so should leave no file behind.
    fn store(&self) -> Result<Rc<dyn Store>, StoreError>;

    fn clock(&self) -> &dyn Clock;

    fn kernel(&self) -> NewKernel;

    fn environment<'a>(&'a self, store: Option<&'a dyn Store>) -> Environment<'a> {
        Environment { store, clock: self.clock(), kernel: self.kernel() }
    }
}

/// The real files, store and clock.
pub struct Machine {
    store: PathBuf,
    kernel: NewKernel,
}

impl Machine {
    pub fn new(globals: &Globals) -> Self {
        let kernel = globals.kernel.unwrap_or_default().constructor();
        Self { store: globals.store.as_str().into(), kernel }
    }
}

impl Host for Machine {
    fn open(&self, path: &str) -> io::Result<Box<dyn Read + '_>> {
        Ok(Box::new(std::fs::File::open(path)?))
    }

    fn create_store(&self) -> Result<Rc<dyn Store>, StoreError> {
        Ok(Rc::new(SqliteStore::open(&self.store)?))
    }

    fn store(&self) -> Result<Rc<dyn Store>, StoreError> {
        match self.store.try_exists() {
            Ok(false) => Ok(Rc::new(MemoryStore::default())),
            _ => self.create_store(),
        }
    }

    fn clock(&self) -> &dyn Clock {
        &SystemClock
    }

    fn kernel(&self) -> NewKernel {
        self.kernel
    }
}
