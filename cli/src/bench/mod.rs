//! `whip bench`: runs workloads over a range of sizes, checks their results, and reports the costs.

mod plan;
mod report;

use crate::cli::Context;
use crate::duration;
use crate::failure::{Exit, Failure, Kind};
use clap::Args;
use indicatif::ProgressBar;
use plan::{Program, Subject};
use std::num::NonZero;
use std::time::Duration;
use whip_bench::job::{Job, Measured, OUTPUT_BYTES, Unmeasured};
use whip_bench::series::Series;
use whip_process::{Exited, Limits, interrupt};

#[derive(Args)]
pub struct Arguments {
    /// Built-in workloads by name, or `.whip` files [default: all that are built in]
    #[arg(value_name = "WORKLOAD")]
    workloads: Vec<String>,
    /// The sizes, which stand for each N in --input [default: four, up to the standard size]
    #[arg(long, value_delimiter = ',', value_name = "N,…")]
    #[arg(value_parser = clap::value_parser!(u64).range(1..=1_000_000_000))]
    sizes: Vec<u64>,
    /// Use sizes that a slow implementation manages, as with the oracle
    #[arg(long, conflicts_with = "sizes")]
    small: bool,
    /// How often to run each size; the fastest run counts
    #[arg(long, default_value = "3")]
    runs: NonZero<u32>,
    /// Also measure the implementation that this shell command serves
    #[arg(long, value_name = "CMD")]
    adapter: Vec<String>,
    /// Also measure another engine: CMD gets a workload's name and a size, and prints its result
    #[arg(long, value_name = "NAME=CMD")]
    peer: Vec<String>,
    /// The most that one run may take
    #[arg(long, value_name = "DURATION", default_value = "120s", value_parser = duration::or_seconds)]
    timeout: Duration,
    /// Write a plot to this file
    #[arg(long, value_name = "PATH")]
    svg: Option<String>,
    /// Describe the built-in workloads, and run none
    #[arg(long)]
    list: bool,
    /// Perform the job on stdin
    #[arg(long, hide = true)]
    pub job: bool,
}

pub fn run(arguments: &Arguments, context: &mut Context) -> Result<Exit, Failure> {
    if arguments.job {
        let text = std::io::read_to_string(std::io::stdin())?;
        let job: Job = whip_core::json::read(&text).map_err(|it| Failure::new(Kind::Input, it))?;
        context.output.report(&job.perform(), String::new)?;
        return Ok(Exit::Success);
    }
    if arguments.list {
        return report::list(context);
    }
    let cannot = |what: &str, error| Failure::new(Kind::Io, format!("cannot {what}: {error}"));
    let scratch = tempfile::tempdir().map_err(|error| cannot("make a scratch folder", error))?;
    let whip = std::env::current_exe().map_err(|error| cannot("find this program", error))?;
    let whip = whip.to_string_lossy();
    let subjects = plan::subjects(arguments, context)?;
    let programs = plan::programs(arguments, scratch.path(), context)?;
    let sizes: usize = programs.iter().map(|program| program.sizes.len()).sum();
    let progress = ProgressBar::new((sizes * subjects.len()) as u64);
    let bench = Bench { arguments, whip: &whip, subjects: &subjects, progress: &progress };
    let series: Vec<_> = programs.iter().flat_map(|program| bench.series(program)).collect();
    progress.finish_and_clear();
    report::print(&series, arguments, context)
}

struct Bench<'a> {
    arguments: &'a Arguments,
    whip: &'a str,
    subjects: &'a [Subject],
    progress: &'a ProgressBar,
}

impl Bench<'_> {
    /// The subjects take turns at each size, so that other load on the machine slows them alike.
    fn series(&self, program: &Program) -> Vec<Series> {
        let named = |subject: &Subject| Series::new(&program.name, subject.name());
        let mut all: Vec<_> = self.subjects.iter().map(named).collect();
        for &size in &program.sizes {
            let mut baseline = None;
            for (position, (subject, series)) in self.subjects.iter().zip(&mut all).enumerate() {
                self.progress.inc(1);
                if series.skipped.is_some() || series.failure.is_some() {
                    continue;
                }
                match self.best(program, subject, size, baseline.as_ref()) {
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

    fn best(
        &self,
        program: &Program,
        subject: &Subject,
        size: u64,
        baseline: Option<&Measured>,
    ) -> Result<Measured, Unmeasured> {
        let timeout = self.arguments.timeout;
        let job = Job { timeout, work: subject.work(self.whip, program, size)? };
        let job = serde_json::to_string(&job).expect("a job has only string keys");
        let expected = program.built_in.map(|workload| workload.terminal(size));
        let expected = expected.as_ref().or(baseline.map(|first| &first.terminal));
        let mut runs = vec![];
        for _ in 0..self.arguments.runs.get() {
            let run = self.perform(&job)?;
            if let Some(expected) = expected.filter(|expected| **expected != run.terminal) {
                return Err(format!("its result is {}, and not {expected}", run.terminal).into());
            }
            runs.push(run);
        }
        let fastest = runs.into_iter().min_by(|a, b| a.cpu_seconds.total_cmp(&b.cpu_seconds));
        Ok(fastest.expect("there is at least one run"))
    }

    /// Has another `whip` perform the job, so that the system counts its time and memory apart.
    fn perform(&self, job: &str) -> Result<Measured, Unmeasured> {
        // The job enforces `--timeout` itself, which an adapter gets anew for its greeting, its
        // program, its run and its last answer. This limit only ends a `whip` that is stuck.
        let timeout = self.arguments.timeout.saturating_mul(5).max(Duration::from_secs(60));
        let limits = Limits { timeout, output_bytes: OUTPUT_BYTES };
        let command = duct::cmd!(self.whip, "--json", "bench", "--job");
        let exited = whip_process::run(&command, job.as_bytes(), limits, &|| None);
        interrupt::check();
        let Exited { status, stdout, stderr_tail } = exited.map_err(|error| error.to_string())?;
        whip_core::json::read(&String::from_utf8_lossy(&stdout))
            .map_err(|_| format!("its measurement ended with {status}: {}", stderr_tail.trim()))?
    }
}
