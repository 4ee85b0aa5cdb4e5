//! `whip bench`: runs workloads over a range of sizes, checks their results, and reports the costs.

mod plan;
mod report;
mod variants;

use crate::cli::Context;
use crate::duration;
use crate::failure::{Exit, Failure, Kind};
use clap::Args;
use indicatif::ProgressBar;
use plan::Subject;
use std::num::NonZero;
use std::time::Duration;
use whip_bench::job::Job;
use whip_bench::measure::Bench;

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
    /// Time each workload with its clauses in other orders and its keys of other types instead
    #[arg(long, conflicts_with_all = ["adapter", "peer", "svg"])]
    variants: bool,
    /// Keep the programs of the built-in workloads, and of their variants, in this folder
    #[arg(long, value_name = "DIR")]
    keep: Option<String>,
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
        return context.output.succeed(&job.perform(), String::new);
    }
    if arguments.list {
        return report::list(context);
    }
    let cannot = |what: &str, error| Failure::new(Kind::Io, format!("cannot {what}: {error}"));
    let scratch = tempfile::tempdir().map_err(|error| cannot("make a scratch folder", error))?;
    let whip = std::env::current_exe().map_err(|error| cannot("find this program", error))?;
    let whip = whip.to_string_lossy();
    let subjects = plan::subjects(arguments, context)?;
    let folder = arguments.keep.as_ref().map_or(scratch.path().into(), |it| context.host.path(it));
    let programs = plan::programs(arguments, &folder, context)?;
    let bench = Bench { whip: &whip, runs: arguments.runs, timeout: arguments.timeout };
    if arguments.variants {
        let series = variants::measure(&bench, &subjects, &programs, &folder)?;
        return report::print(&series, arguments, context);
    }
    let sizes: usize = programs.iter().map(|program| program.sizes.len()).sum();
    let progress = ProgressBar::new((sizes * subjects.len()) as u64);
    let names: Vec<_> = subjects.iter().map(Subject::name).collect();
    let series = programs.iter().flat_map(|program| {
        let work =
            |subject: usize, size| subjects[subject].work(&whip, program, &program.path, size);
        let workload = (&*program.name, program.built_in);
        bench.series(workload, &program.sizes, &names, work, || progress.inc(1))
    });
    let series: Vec<_> = series.collect();
    progress.finish_and_clear();
    report::print(&series, arguments, context)
}
