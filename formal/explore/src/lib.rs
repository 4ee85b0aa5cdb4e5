//! The explorer: every outcome and settlement order of one workflow, on the oracle.
//! `docs/workflow-author/explore.md` is its manual.
//!
//! `search` walks the graph whose nodes and edges `world` defines. `outcomes` and `values` say how
//! an effect can end, `clock` when, and `canonical` which states are the same. `story` runs a
//! schedule and says where it leads.

#![doc(hidden)]

mod canonical;
mod clock;
pub mod outcomes;
mod reads;
mod report;
mod search;
pub mod story;
pub mod values;
mod world;

pub use report::{Bound, Finding, Problem, Reached, Report, Unfired, Why, Witness};
pub use story::{End, Story, replay};
pub use values::MOST_VALUES;

use std::panic::resume_unwind;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use whip_core::Text;
use whip_core::ir::Program;
use whip_core::limits::STACK_BYTES;
use whip_core::value::Value;

pub struct Exploration {
    pub program: Arc<Program>,
    /// It must fit the program's inputs.
    pub input: Value,
    /// Facts from outside, with their classes. Each arrives once, at any moment.
    pub arrivals: Vec<(Text, Value)>,
    pub bounds: Bounds,
}

#[derive(Clone, Copy)]
pub struct Bounds {
    pub states: u64,
    /// The moves of one schedule.
    pub depth: u64,
    /// The firings of one step.
    pub firings: u64,
    pub time: Duration,
    /// The resident bytes of the process.
    pub memory: u64,
}

impl Exploration {
    /// One step of the oracle can take any time and memory. So the search has a thread of its own,
    /// which past those bounds is left behind, and ends after the move that it is making.
    pub fn run(self) -> std::io::Result<Report> {
        const GLANCE: Duration = Duration::from_millis(50);
        let (program, bounds, began) = (self.program.clone(), self.bounds, Instant::now());
        let shared = Arc::new(Mutex::new(report::Progress::default()));
        let (progress, (running, ended)) = (Arc::downgrade(&shared), channel::<()>());
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(move || {
            search::search(&self, &progress);
            drop(running);
        })?;
        let stopped = loop {
            if ended.recv_timeout(GLANCE) != Err(RecvTimeoutError::Timeout) {
                thread.join().unwrap_or_else(|panic| resume_unwind(panic));
                break None;
            }
            if began.elapsed() > bounds.time {
                break Some(Bound::Seconds);
            }
            if memory_stats::memory_stats().is_some_and(|it| it.physical_mem as u64 > bounds.memory)
            {
                break Some(Bound::Memory);
            }
        };
        let mut progress = std::mem::take(&mut *shared.lock().expect("the search did not panic"));
        progress.bounds.extend(stopped);
        Ok(progress.report(&program))
    }
}
