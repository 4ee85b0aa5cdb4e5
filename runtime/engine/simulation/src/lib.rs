//! Deterministic simulation of the runtime. `docs/operator/workers.md` is its manual.
//!
//! Each `process` runs the real runtime in a coroutine, as one of the `roles`. The `world` picks
//! who moves at every call to the store and what goes wrong there, and the `monitor` judges every
//! write. A `trial` is all that for one seed.

#![doc(hidden)]

mod commands;
mod folder;
mod gate;
pub mod history;
mod monitor;
mod operator;
mod process;
mod roles;
mod store;
#[cfg(test)]
mod tests;
mod trial;
mod world;

use serde::Serialize;
use std::collections::BTreeMap;
use std::ops::Range;
use trial::{Plan, Simulator};

/// How often each thing happened.
pub type Counts = BTreeMap<&'static str, u64>;

#[derive(Debug, Serialize)]
pub struct Report {
    pub seed: u64,
    pub cases: u64,
    pub violations: u64,
    pub counts: Counts,
    pub finding: Option<Finding>,
}

#[derive(Debug, Serialize)]
pub struct Finding {
    /// With one case, it gives the same run again.
    pub seed: u64,
    pub workflow: &'static str,
    #[serde(flatten)]
    pub violation: Violation,
    /// All that happened, in order.
    pub history: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Violation {
    pub invariant: &'static str,
    pub detail: String,
}

/// What the processes did in each of these seeds, whether or not it broke an invariant.
pub fn observe(seeds: Range<u64>) -> impl Iterator<Item = (u64, Vec<history::Observation>)> {
    let mut simulator = Simulator::new();
    seeds.map(move |seed| {
        (seed, simulator.run(&Plan { narrated: true, ..Plan::of(seed) }).observations.take())
    })
}

/// Runs the seeds from `seed` up, until one fails.
pub fn run(seed: u64, cases: u64, progress: impl Fn(u64)) -> Report {
    let mut simulator = Simulator::new();
    let mut report = Report { seed, cases: 0, violations: 0, counts: Counts::new(), finding: None };
    while report.cases < cases && report.finding.is_none() && !whip_process::interrupt::is_pending()
    {
        let seed = seed.wrapping_add(report.cases);
        let plan = Plan::of(seed);
        let world = simulator.run(&plan);
        for (name, count) in world.counts.take() {
            *report.counts.entry(name).or_default() += count;
        }
        report.finding = world.violation.take().map(|violation| {
            let history = simulator.run(&Plan { narrated: true, ..plan }).history.take();
            Finding { seed, workflow: trial::WORKFLOWS[plan.workflow].0, violation, history }
        });
        report.violations += u64::from(report.finding.is_some());
        report.cases += 1;
        progress(report.cases);
    }
    report
}
