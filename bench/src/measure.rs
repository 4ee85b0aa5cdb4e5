//! Measures one workload on several subjects, and checks that they give its result.

use crate::job::{Job, Measured, OUTPUT_BYTES, Unmeasured, Work};
use crate::series::Series;
use crate::workloads::{Workload, agrees};
use serde_json::Value as Json;
use std::num::NonZero;
use std::time::Duration;
use whip_process::{Exited, Limits, interrupt};

pub struct Bench<'a> {
    /// The program that performs each job.
    pub whip: &'a str,
    pub runs: NonZero<u32>,
    pub timeout: Duration,
}

impl Bench<'_> {
    /// The subjects take turns at each size, so that other load on the machine slows them alike.
    /// `work` is given a subject's position and a size.
    pub fn series(
        &self,
        (name, built_in): (&str, Option<&Workload>),
        sizes: &[u64],
        subjects: &[&str],
        work: impl Fn(usize, u64) -> Result<Work, String>,
        progress: impl Fn(),
    ) -> Vec<Series> {
        let mut all: Vec<_> = subjects.iter().map(|subject| Series::new(name, subject)).collect();
        for &size in sizes {
            let (known, mut baseline) = (built_in.map(|it| it.terminal(size)), None::<Measured>);
            for (position, series) in all.iter_mut().enumerate() {
                progress();
                if series.skipped.is_some() || series.failure.is_some() {
                    continue;
                }
                let expected = known.as_ref().or(baseline.as_ref().map(|first| &first.terminal));
                let work = work(position, size).map_err(Unmeasured::from);
                match work.and_then(|work| self.best(work, expected)) {
                    Ok(best) => {
                        baseline = baseline.or((position == 0).then(|| best.clone()));
                        series.add(size, &best, baseline.as_ref());
                    }
                    Err(Unmeasured::Skipped(reason)) => series.skipped = Some(reason),
                    Err(Unmeasured::Failed(problem)) => {
                        series.failure = Some(format!("at size {size}, {problem}"));
                    }
                }
            }
        }
        all
    }

    fn best(&self, work: Work, expected: Option<&Json>) -> Result<Measured, Unmeasured> {
        let job = Job { timeout: self.timeout, work };
        let job = serde_json::to_string(&job).expect("a job has only string keys");
        let mut runs = vec![];
        for _ in 0..self.runs.get() {
            let run = self.perform(&job)?;
            expected.map_or(Ok(()), |expected| agrees(&run.terminal, expected))?;
            runs.push(run);
        }
        let fastest = runs.into_iter().min_by(|a, b| a.cpu_seconds.total_cmp(&b.cpu_seconds));
        Ok(fastest.expect("there is at least one run"))
    }

    /// Has another `whip` perform the job, so that the system counts its time and memory apart.
    fn perform(&self, job: &str) -> Result<Measured, Unmeasured> {
        // The job enforces `--timeout` itself, which an adapter gets anew for its greeting, its
        // program, its run and its last answer. This limit only ends a `whip` that is stuck.
        let timeout = self.timeout.saturating_mul(5).max(Duration::from_secs(60));
        let limits = Limits { timeout, output_bytes: OUTPUT_BYTES };
        let command = duct::cmd!(self.whip, "--json", "bench", "--job");
        let exited = whip_process::run(&command, job.as_bytes(), limits, &|| None);
        interrupt::check();
        let Exited { status, stdout, stderr_tail } = exited.map_err(|error| error.to_string())?;
        whip_core::json::read(&String::from_utf8_lossy(&stdout))
            .map_err(|_| format!("its measurement ended with {status}: {}", stderr_tail.trim()))?
    }
}
