//! `whip fuzz`: generated programs and schedules, run on the oracle and on a second semantics.

mod campaign;
mod interference;
mod metamorphic;

use crate::cli::Context;
use crate::failure::{Exit, Failure, Kind};
use crate::output::{columns, counted, progress_bar};
use clap::{Args, ValueEnum, value_parser};
use serde::Serialize;
use std::hash::{BuildHasher, RandomState};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use whip_conformance::differential::{Divergence, Recording, optimized};
use whip_conformance::interrupt;
use whip_fuzz::{Driver, Finding, Kernels, Report, Target};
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
    /// Rewrite the suite's programs and generated ones in ways that must not change their events
    #[arg(long, conflicts_with_all = ["against", "replay", "simulate", "non_interference", "campaign"])]
    metamorphic: bool,
    #[command(flatten)]
    campaign: campaign::Arguments,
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

    fn driver(&self, cases: u64, context: &mut Context) -> Driver {
        let driver = Driver::new(self.seed(context), self.cases.unwrap_or(cases));
        Driver { jobs: self.jobs.map_or(driver.jobs, usize::from), ..driver }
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
    interrupted: bool,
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
    case: &'a Recording,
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
    let Arguments { against, ref out, ref replay, simulate, .. } = *arguments;
    let (target, command) = match against {
        Against::Reference => (Kernels::Kernel(optimized), "whip fuzz"),
        Against::Maude => {
            let maude = Maude::start().map_err(|error| Failure::new(Kind::Io, error))?;
            (Kernels::Maude(maude), "whip fuzz --against maude")
        }
    };
    if arguments.campaign.is_asked_for() {
        return campaign::run(arguments, (&target, command), context);
    }
    if let Some(path) = replay {
        return run_saved(&target, path, context);
    }
    let driver @ Driver { seed, cases, .. } = arguments.driver(USUAL_CASES, context);
    if simulate {
        return crate::simulate::run(seed, cases, context);
    }
    if arguments.non_interference {
        return interference::run(arguments, driver, context);
    }
    if arguments.metamorphic {
        return metamorphic::run(arguments, driver, context);
    }
    let (report, elapsed) = with_progress_bar(&target, driver)?;

    let name = format!("seed-{seed}-case-{}", report.cases);
    let saved = report.finding.as_ref().map(|finding| save(finding, out, &name, command));
    let summary = Summary {
        report: &report,
        programs: target.programs(report.cases),
        interrupted: interrupt::is_pending(),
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
fn with_progress_bar(target: &Kernels, driver: Driver) -> Result<(Report, Duration), Failure> {
    let bar = progress_bar(driver.cases);
    let (began, mut elapsed) = (Instant::now(), Duration::ZERO);
    let show = |report: &Report| {
        elapsed = began.elapsed();
        bar.set_position(report.cases);
        if report.divergences > 0 {
            bar.set_message("(shrinking a divergence)");
            bar.force_draw();
        }
    };
    let report = target.first_divergence(driver, show);
    Ok((report.map_err(|problem| Failure::new(Kind::Io, problem))?, elapsed))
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
    let replay = format!("{command} --replay {}", quoted(&path));
    Ok(Saved { divergence, source: &case.sources[0], path, replay, case, paths })
}

fn run_saved(target: &impl Target, path: &Path, context: &mut Context) -> Result<Exit, Failure> {
    let verdict = target.load(path).and_then(|case| target.run(&case)).map_err(bad_input)?;
    let finding = verdict.fault.map(|it| Divergence { kind: it.kind, report: it.report });
    let replayed = Replayed { cases: 1, divergences: finding.is_some().into(), finding };
    context.output.report(&replayed, || match &replayed.finding {
        Some(divergence) => format!("{} diverges: {}\n", path.display(), divergence.report),
        None => format!("{} does not diverge\n", path.display()),
    })?;
    Ok(exit(replayed.divergences))
}

fn bad_input(problem: String) -> Failure {
    Failure::new(Kind::Input, problem)
}

pub fn quoted(word: impl AsRef<Path>) -> String {
    let word = word.as_ref().to_string_lossy();
    shlex::try_quote(&word).expect("an argument holds no NUL").into()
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
            nontrivial * 100 / cases.max(1),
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
