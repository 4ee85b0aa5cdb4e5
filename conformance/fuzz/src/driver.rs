//! The loop of every kind of fuzzing: it runs the numbered cases of one seed on several threads.

use crate::Finding;
use serde::Serialize;
use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::time::Instant;
use whip_conformance::differential::Exercised;
use whip_conformance::parallel;
use whip_core::semantic_rule::SemanticRule;

#[derive(Clone, Copy)]
pub struct Driver {
    pub seed: u64,
    /// The number of the last case, of all shards together.
    pub cases: u64,
    /// No case is begun after this.
    pub deadline: Option<Instant>,
    /// This shard, from 1, and how many there are.
    pub shard: (u64, u64),
    pub jobs: usize,
}

impl Driver {
    /// Runs cases 1 to `cases` on every core.
    pub fn new(seed: u64, cases: u64) -> Self {
        Self { seed, cases, deadline: None, shard: (1, 1), jobs: parallel::cores() }
    }

    /// Calls `run` with each case number of this shard, and `count` with each result until it breaks.
    /// The results come in the order of their numbers, so the number of threads changes no report.
    /// An error is the fuzzer's own and not a finding, and ends the run.
    pub fn run<Done: Send>(
        &self,
        run: impl Fn(u64) -> Result<Done, String> + Sync,
        count: impl FnMut(Done) -> Result<ControlFlow<()>, String> + Send,
    ) -> Result<(), String> {
        self.run_batches(1, |batch| run(batch[0]), count)
    }

    pub(crate) fn is_late(&self) -> bool {
        self.deadline.is_some_and(|end| Instant::now() >= end)
    }

    /// The same, but one call gets this shard's share of each `size` cases in a row.
    pub(crate) fn run_batches<Done: Send>(
        &self,
        size: u64,
        run: impl Fn(Vec<u64>) -> Result<Done, String> + Sync,
        mut count: impl FnMut(Done) -> Result<ControlFlow<()>, String> + Send,
    ) -> Result<(), String> {
        let Self { cases, shard: (shard, shards), jobs, .. } = *self;
        let numbers = (shard..=cases).step_by(usize::try_from(shards).unwrap_or(usize::MAX));
        let most = usize::try_from(cases.div_ceil(size)).unwrap_or(usize::MAX);
        let mut numbers = numbers.peekable();
        let batches = std::iter::from_fn(|| {
            let batch = numbers.peek().filter(|_| !self.is_late())?.div_ceil(size);
            Some(std::iter::from_fn(|| numbers.next_if(|it| it.div_ceil(size) == batch)).collect())
        });
        let mut failure = None;
        // `take` tells the pool how few threads will do.
        parallel::in_order(batches.take(most), jobs, run, |done| {
            done.and_then(&mut count).unwrap_or_else(|problem| {
                failure = Some(problem);
                ControlFlow::Break(())
            })
        })?;
        failure.map_or(Ok(()), Err)
    }
}

/// The totals of the cases that were compared with the oracle.
#[derive(Debug, Default, PartialEq, Serialize)]
pub struct Report {
    pub seed: u64,
    pub cases: u64,
    /// The cases that went wrong, apart from those whose cause is muted.
    pub divergences: u64,
    /// The cases with at least three firings, of at least two rules.
    pub nontrivial: u64,
    /// How often the oracle applied each semantic rule.
    pub rules: BTreeMap<&'static str, u64>,
    /// How often Maude applied the equations of each label.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub labels: BTreeMap<&'static str, u64>,
    /// What ended a run that stops at its first finding.
    #[serde(skip)]
    pub finding: Option<Finding>,
}

impl Report {
    /// It counts only these `rules`, and lists even those that never apply.
    pub(crate) fn new(seed: u64, rules: &[SemanticRule]) -> Self {
        Self { seed, rules: rules.iter().map(|rule| (rule.name(), 0)).collect(), ..Self::default() }
    }

    pub(crate) fn count(&mut self, exercised: &Exercised, is_nontrivial: bool) {
        self.cases += 1;
        self.nontrivial += u64::from(is_nontrivial);
        for (rule, count) in SemanticRule::ALL.iter().zip(exercised) {
            self.rules.entry(rule.name()).and_modify(|total| *total += count);
        }
    }
}
