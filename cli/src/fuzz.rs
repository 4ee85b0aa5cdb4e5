//! `whip fuzz`: generated programs and schedules, run on the oracle and on a second semantics.

mod hunt;
mod interference;

use crate::cli::Context;
use crate::failure::{Exit, Failure, Kind};
use crate::output::{columns, counted, progress_bar};
use clap::{Args, ValueEnum, value_parser};
use serde::Serialize;
use std::cell::Cell;
use std::hash::{BuildHasher, RandomState};
use std::path::{Path, PathBuf};
use std::thread::available_parallelism;
use std::time::{Duration, Instant};
use whip_conformance::fuzz::{self, Campaign, Case, Divergence, Finding, Report, Subject};
use whip_maude::Maude;

#[derive(Args)]
pub struct Arguments {
    /// The seed that every case derives from [default: a fresh one]
    #[arg(long, value_name = "S")]
    seed: Option<u64>,
    /// How many cases to run [default: 1000, or with --time no limit]
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(1..))]
    cases: Option<u64>,
    /// How many cases run at once [default: one for each core]
    #[arg(short, long, value_name = "N", value_parser = value_parser!(u16).range(1..=1024))]
    jobs: Option<u16>,
    /// What is compared
    #[arg(long, default_value = "reference")]
    against: Against,
    /// Where a finding is saved
    #[arg(long, value_name = "DIR", default_value = "whip-findings")]
    out: PathBuf,
    /// Run a saved finding instead; exits 1 while it still diverges
    #[arg(long, value_name = "FILE", conflicts_with_all = ["seed", "cases", "out"])]
    replay: Option<PathBuf>,
    /// Simulate workers that crash, stall and compete instead; a case is one seed
    #[arg(long, conflicts_with_all = ["against", "out", "replay", "jobs", "campaign"])]
    simulate: bool,
    /// Run programs that the flow checker accepts twice, with different secrets, and compare
    #[arg(long, conflicts_with_all = ["against", "replay", "simulate", "campaign"])]
    non_interference: bool,
    /// Leave one rule out of the flow checker, to see the fuzzer find a leak
    #[arg(long, value_name = "RULE", requires = "non_interference")]
    #[arg(value_parser = whip_policy::Premise::ALL.map(whip_policy::Premise::name))]
    without: Option<String>,
    #[command(flatten)]
    hunt: hunt::Arguments,
}

impl Arguments {
    fn seed(&self, context: &mut Context) -> u64 {
        self.seed.unwrap_or_else(|| {
            // Short enough to type, and exact in any JSON reader.
            let fresh = RandomState::new().hash_one(()) % 1_000_000_000;
            // Said at once, so that a run which is interrupted can be repeated.
            context.output.warn(format_args!("fuzzing with seed {fresh}"));
            fresh
        })
    }

    fn jobs(&self) -> usize {
        self.jobs.map_or_else(|| available_parallelism().map_or(1, usize::from), usize::from)
    }
}

const USUAL_CASES: u64 = 1000;

#[derive(Clone, Copy, ValueEnum)]
enum Against {
    /// The optimized kernel, with the oracle
    Reference,
    /// The oracle, with the Maude semantics; needs `maude` on PATH
    Maude,
}

#[derive(Serialize)]
struct Summary<'a> {
    #[serde(flatten)]
    report: &'a Report,
    programs: u64,
    cases_per_second: f64,
    finding: Option<Saved<'a>>,
}

#[derive(Serialize)]
struct Saved<'a> {
    #[serde(flatten)]
    divergence: &'a Divergence,
    /// The first program, its file, and the command that runs the case again.
    source: &'a str,
    path: String,
    replay: String,
    #[serde(skip)]
    case: &'a Case,
    /// The file of each program.
    #[serde(skip)]
    paths: Vec<PathBuf>,
}

#[derive(Serialize)]
struct Replayed {
    cases: u64,
    divergences: u64,
    finding: Option<Divergence>,
}

pub fn run(arguments: &Arguments, context: &mut Context) -> Result<Exit, Failure> {
    let Arguments { cases, against, ref out, ref replay, simulate, .. } = *arguments;
    let maude;
    let (subject, command) = match against {
        Against::Reference => (Subject::Kernel(fuzz::optimized), "whip fuzz"),
        Against::Maude => {
            maude = Maude::start().map_err(|error| Failure::new(Kind::Io, error))?;
            (Subject::Maude(&maude), "whip fuzz --against maude")
        }
    };
    if arguments.hunt.is_asked_for() {
        return hunt::run(arguments, (subject, command), context);
    }
    if let Some(path) = replay {
        return run_saved(path, subject, context);
    }
    let (seed, cases) = (arguments.seed(context), cases.unwrap_or(USUAL_CASES));
    if simulate {
        return crate::simulate::run(seed, cases, context);
    }
    if arguments.non_interference {
        return interference::run(arguments, seed, cases, context);
    }
    let campaign = Campaign { seed, cases, subject };
    let (report, elapsed) = with_progress_bar(&campaign, arguments.jobs())?;

    let name = format!("seed-{seed}-case-{}", report.cases);
    let saved = report.finding.as_ref().map(|finding| save(finding, out, &name, command));
    let summary = Summary {
        report: &report,
        programs: campaign.programs(report.cases),
        cases_per_second: per_second(report.cases, elapsed),
        finding: saved.transpose()?,
    };
    context.output.report(&summary, || summary.text())?;
    Ok(exit(report.divergences))
}

/// To one decimal place.
fn per_second(cases: u64, elapsed: Duration) -> f64 {
    (cases as f64 * 10.0 / elapsed.as_secs_f64()).round() / 10.0
}

/// Also gives the time that the cases took, without the shrinking. The bar draws on stderr, and only
/// if that is a terminal.
fn with_progress_bar(campaign: &Campaign, jobs: usize) -> Result<(Report, Duration), Failure> {
    let bar = progress_bar(campaign.cases);
    let (began, elapsed) = (Instant::now(), Cell::default());
    let show = |report: &Report| {
        elapsed.set(began.elapsed());
        bar.set_position(report.cases);
        if report.divergences > 0 {
            bar.set_message("(shrinking a divergence)");
            bar.force_draw();
        }
    };
    campaign
        .run_on(jobs, show)
        .map(|report| (report, elapsed.get()))
        .map_err(|error| Failure::new(Kind::Io, format!("cannot start a thread: {error}")))
}

fn save<'a>(
    finding: &'a Finding,
    directory: &Path,
    name: &str,
    command: &str,
) -> Result<Saved<'a>, Failure> {
    let Finding { case, divergence } = finding;
    let unsaved =
        |error| Failure::new(Kind::Io, format!("cannot save {name}, which diverges: {error}"));
    let paths = case.save(directory, name).map_err(unsaved)?;
    let path = paths[0].display().to_string();
    let word = shlex::try_quote(&path).expect("a path that was written holds no NUL");
    let replay = format!("{command} --replay {word}");
    Ok(Saved { divergence, source: &case.sources[0], path, replay, case, paths })
}

fn run_saved(path: &Path, subject: Subject, context: &mut Context) -> Result<Exit, Failure> {
    let case = Case::load(path).map_err(|error| Failure::new(Kind::Input, error))?;
    tell_replay(path, case.replay(subject), context)
}

fn tell_replay(
    path: &Path,
    finding: Option<Divergence>,
    context: &mut Context,
) -> Result<Exit, Failure> {
    let replayed = Replayed { cases: 1, divergences: finding.is_some().into(), finding };
    context.output.report(&replayed, || match &replayed.finding {
        Some(divergence) => format!("{} diverges: {}\n", path.display(), divergence.report),
        None => format!("{} does not diverge\n", path.display()),
    })?;
    Ok(exit(replayed.divergences))
}

fn exit(divergences: u64) -> Exit {
    if divergences == 0 { Exit::Success } else { Exit::Refused }
}

impl Summary<'_> {
    fn text(&self) -> String {
        let Report { seed, cases, divergences, nontrivial, ref rules, ref labels, .. } =
            *self.report;
        let (counts, what) = match labels.is_empty() {
            true => (rules, "semantic rules exercised"),
            false => (labels, "Maude labels reached"),
        };
        let details = match &self.finding {
            Some(saved) => saved.text(),
            None => {
                let cells: Vec<_> = counts
                    .iter()
                    .flat_map(|(rule, count)| [rule.to_string(), count.to_string()])
                    .collect();
                let row = |cells: &[String]| {
                    std::array::from_fn::<_, 8, _>(|at| cells.get(at).cloned().unwrap_or_default())
                };
                columns(cells.chunks(8).map(row))
            }
        };
        let exercised = counts.values().filter(|count| **count > 0).count();
        format!(
            "{details}\n{} cases a second, on {}\nseed {seed}: {}, {nontrivial} non-trivial ({}%), {exercised} of {} {what}, {}\n",
            self.cases_per_second,
            counted(self.programs, "program"),
            counted(cases, "case"),
            nontrivial * 100 / cases,
            counts.len(),
            counted(divergences, "divergence"),
        )
    }
}

impl Saved<'_> {
    fn text(&self) -> String {
        let Self { divergence, replay, case, paths, .. } = self;
        let mut text = format!("{}\n\n", divergence.report);
        for (path, source) in paths.iter().zip(&case.sources) {
            text += &format!("{}:\n\n{}\n\n", path.display(), source.trim());
        }
        for (number, command) in (1..).zip(case.commands()) {
            text += &format!("command {number}: {command}\n");
        }
        if !case.switches_off.is_empty() {
            text += &format!("switches off: {}\n", case.switches_off.join(", "));
        }
        text + &format!("\nTo run it again: {replay}\n")
    }
}
