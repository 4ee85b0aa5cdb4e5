//! A campaign of `whip fuzz`: it goes on after a finding, and reports causes.

use super::{USUAL_CASES, bad_input, exit, per_second, quoted, run_saved};
use crate::cli::Context;
use crate::conform::{SEMANTICS, save};
use crate::duration;
use crate::failure::{Exit, Failure, Kind};
use crate::output::{Output, counted};
use clap::builder::RangedI64ValueParser;
use clap::{Args, value_parser};
use indicatif::{ProgressBar, ProgressFinish};
use serde::Serialize;
use std::path::PathBuf;
use std::sync::Mutex;
use std::time::{Duration, Instant};
use whip_conformance::adapter::Pool;
use whip_conformance::features::Feature;
use whip_conformance::gate::{self, Required};
use whip_conformance::interrupt;
use whip_conformance::report::campaign::{CampaignReport, Exhibit};
use whip_conformance::suite::Binary;
use whip_fuzz::campaign::{Campaign, Cause, Findings, Found, Progress};
use whip_fuzz::cliffs::{self, Cliffs};
use whip_fuzz::front::{Checker, Sent, WithFrontEnd};
use whip_fuzz::{Driver, Kernels, Report, Target};

const USUAL_FRONT_END: usize = 50;

#[derive(Args)]
#[group(id = "campaign")]
#[command(next_help_heading = "Campaigns, which go on after a finding")]
pub struct Arguments {
    /// Test a binary that has the `whip` command line
    #[arg(long, value_name = "PATH", conflicts_with_all = ["against", "adapter"])]
    whip: Option<PathBuf>,
    /// Test an adapter: a shell command that speaks the adapter protocol
    #[arg(long, value_name = "CMD", conflicts_with = "against")]
    adapter: Option<String>,
    /// Hunt for programs on which the optimized kernel's work grows faster than an ideal Rete's
    #[arg(long, conflicts_with_all = ["against", "whip", "adapter"])]
    cliffs: bool,
    /// The rows of data in the smaller of a program's two runs; the other has ten times as many
    #[arg(
        long,
        value_name = "N",
        default_value = "32",
        requires = "cliffs",
        conflicts_with = "replay"
    )]
    #[arg(value_parser = RangedI64ValueParser::<u64>::new().range(cliffs::SIZES))]
    rows: u64,
    /// Begin no case after this long, such as 90s, 10m or 2h
    #[arg(long, value_name = "DURATION", value_parser = duration::or_seconds, conflicts_with = "replay")]
    time: Option<Duration>,
    /// Run only every Nth case, from the Ith; give all shards one seed
    #[arg(long, value_name = "I/N", value_parser = shard, conflicts_with = "replay")]
    shard: Option<(u64, u64)>,
    /// Run the cases in this folder first, and add those that reach something new
    #[arg(long, value_name = "DIR", conflicts_with = "replay")]
    corpus: Option<PathBuf>,
    /// Count the cases of this cause, but do not shrink them or fail for them
    #[arg(long, value_name = "CAUSE", conflicts_with = "replay")]
    mute: Vec<Cause>,
    /// Mute the causes in this file, one a line
    #[arg(long, value_name = "FILE", conflicts_with = "replay")]
    mute_file: Option<PathBuf>,
    /// How many runs one shrinking may make [default: 60 for a binary, 100 for cliffs, 400 for Maude, else 2000]
    #[arg(long, value_name = "N", conflicts_with = "replay")]
    shrink_runs: Option<u64>,
    /// How many cases in a hundred are only a text for the front end of a binary or an adapter [default: 50]
    #[arg(long, value_name = "PERCENT", value_parser = value_parser!(u8).range(..=100), conflicts_with = "replay")]
    front_end: Option<u8>,
    /// Fail unless the adapter declares these features: F,F,… or `all`
    #[arg(long, value_name = "FEATURES", requires = "adapter", conflicts_with = "whip")]
    require_features: Vec<Required>,
    /// How long a binary or an adapter may take over one answer
    #[arg(long, value_name = "DURATION", default_value = "10s", value_parser = duration::or_seconds)]
    timeout: Duration,
    /// End at the first cause that is not muted
    #[arg(long, conflicts_with = "replay")]
    fail_fast: bool,
    /// Write a JUnit XML report
    #[arg(long, value_name = "FILE", conflicts_with = "replay")]
    junit: Option<PathBuf>,
    /// Write a report that is one HTML page
    #[arg(long, value_name = "FILE", conflicts_with = "replay")]
    html: Option<PathBuf>,
}

#[derive(Serialize)]
struct Summary<'a> {
    #[serde(flatten)]
    findings: &'a Findings,
    interrupted: bool,
    cases_per_second: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    front_end: Option<Sent>,
    /// The first cause, under the key that a run which stops at a finding has.
    finding: Option<First<'a>>,
}

#[derive(Serialize)]
struct First<'a> {
    #[serde(flatten)]
    found: &'a Found,
    replay: String,
}

impl Arguments {
    pub fn is_asked_for(&self) -> bool {
        let Self { whip, adapter, time, shard, corpus, mute, mute_file, shrink_runs, .. } = self;
        [whip, corpus, mute_file, &self.junit, &self.html].iter().any(|path| path.is_some())
            || adapter.is_some()
            || self.cliffs
            || self.front_end.is_some()
            || time.is_some()
            || shard.is_some()
            || shrink_runs.is_some()
            || !mute.is_empty()
            || self.fail_fast
    }

    /// What the adapter has declared decides which cases it can take.
    fn adapters(&self, pool: Pool) -> Result<WithFrontEnd<Kernels>, Failure> {
        if let Some(reason) = gate::lacking(&self.require_features, pool.declared()) {
            return Err(Failure::new(Kind::Refused, reason));
        }
        let [checks, compiles] =
            [Feature::StaticChecks, Feature::Compile].map(|it| pool.features().contains(&it));
        let usual = match (checks || compiles, pool.declared().has_kernel || compiles) {
            (true, true) => USUAL_FRONT_END,
            (true, false) => 100,
            (false, true) => 0,
            (false, false) => return Err(bad_input("the adapter declares nothing to test".into())),
        };
        let percent = self.front_end.map_or(usual, usize::from);
        if percent != usual && usual != USUAL_FRONT_END {
            let lacks = if usual == 0 { "a front end" } else { "a kernel" };
            return Err(bad_input(format!("--front-end {percent}: the adapter lacks {lacks}")));
        }
        Ok(WithFrontEnd::new(Kernels::Adapters(pool.clone()), Checker::Adapter(pool), percent))
    }

    fn mutes(&self) -> Result<Vec<Cause>, Failure> {
        let listed = self.mute_file.as_deref().map_or(Ok(vec![]), Cause::read_file);
        Ok([self.mute.clone(), listed.map_err(bad_input)?].concat())
    }
}

/// `kernels` is what is tested if neither a binary nor an adapter is, and `command` names it.
pub fn run(
    all: &super::Arguments,
    (kernels, command): (&Kernels, &str),
    context: &mut Context,
) -> Result<Exit, Failure> {
    let Arguments { ref whip, ref adapter, timeout, front_end, .. } = all.campaign;
    match (whip, adapter) {
        (Some(path), _) => {
            let binary = Binary::locate(path, timeout).map_err(bad_input)?;
            let percent = front_end.map_or(USUAL_FRONT_END, usize::from);
            let binary = WithFrontEnd::new(binary.clone(), Checker::Binary(binary), percent);
            campaign(&binary, &format!("whip fuzz --whip {}", quoted(path)), all, context)
        }
        (_, Some(adapter)) => {
            let adapters =
                all.campaign.adapters(Pool::start(adapter, timeout).map_err(bad_input)?)?;
            campaign(&adapters, &format!("whip fuzz --adapter {}", quoted(adapter)), all, context)
        }
        _ if front_end.is_some() => Err(bad_input("--front-end needs --whip or --adapter".into())),
        _ if all.campaign.cliffs => {
            let cliffs = Cliffs { switches: Default::default(), size: all.campaign.rows };
            campaign(&cliffs, "whip fuzz --cliffs", all, context)
        }
        _ => campaign(kernels, command, all, context),
    }
}

fn campaign(
    target: &impl Target,
    command: &str,
    all: &super::Arguments,
    context: &mut Context,
) -> Result<Exit, Failure> {
    if let Some(path) = &all.replay {
        return run_saved(target, path, context);
    }
    let Arguments { time, shard, ref corpus, shrink_runs, fail_fast, .. } = all.campaign;
    let mutes = all.campaign.mutes()?;
    let driver = Driver {
        deadline: time.and_then(|time| Instant::now().checked_add(time)),
        shard: shard.unwrap_or((1, 1)),
        ..all.driver(if time.is_some() { u64::MAX } else { USUAL_CASES }, context)
    };
    let (corpus, out) = (corpus.clone(), all.out.clone());
    let campaign = Campaign { driver, mutes, shrink_runs, corpus, out, fail_fast };
    let replay = |found: &Found| format!("{command} --replay {}", quoted(&found.path));
    let bar = ProgressBar::new_spinner().with_finish(ProgressFinish::AndClear);
    let (began, output) = (Instant::now(), Mutex::new(&mut context.output));
    let findings = campaign.run(target, &|progress| match progress {
        Progress::Ran(_) if bar.is_hidden() => {}
        Progress::Ran(findings) => bar.set_message(totals(findings)),
        Progress::Found(found, replaced) => bar.suspend(|| {
            let mut output = output.lock().expect("printing does not panic");
            announce(found, &replaced, &replay(found), &mut output);
        }),
    });
    drop(bar);
    let (findings, took) = (&findings.map_err(bad_input)?, began.elapsed());
    let interrupted = interrupt::is_pending();
    let exhibit = |found: &Found| Exhibit {
        cause: found.cause.to_string(),
        cases: found.cases,
        report: found.report.clone(),
        files: found.files.clone(),
        replay: replay(found),
        variants: found.variants.iter().map(|it| (it.cause.to_string(), replay(it))).collect(),
    };
    let report = CampaignReport {
        command: command.into(),
        totals: totals(findings),
        cases: findings.report.cases,
        seconds: took.as_secs_f64(),
        interrupted,
        causes: findings.causes.iter().map(exhibit).collect(),
        muted: findings.muted.iter().map(|(cause, cases)| (cause.to_string(), *cases)).collect(),
        rules: findings.report.rules.clone(),
    };
    // A file that cannot be written costs neither the other file nor the printed summary.
    let saved = [
        save(all.campaign.junit.as_deref(), || report.junit()),
        save(all.campaign.html.as_deref(), || report.html(SEMANTICS)),
    ];
    let cases_per_second = per_second(findings.report.cases, took);
    let finding = findings.causes.first().map(|found| First { found, replay: replay(found) });
    let front_end = target.texts();
    let summary = Summary { findings, interrupted, cases_per_second, front_end, finding };
    context.output.report(&summary, || {
        let sent = front_end.filter(|it| it.valid + it.invalid > 0);
        let texts = sent.map_or(String::new(), |Sent { valid, invalid }| {
            format!("texts for the front end: {valid} valid, {invalid} invalid\n")
        });
        format!("{}{texts}{cases_per_second} cases a second\n{}\n", listed(&report), report.totals)
    })?;
    let skipped = |why: &String| format!("skipped {}", why.lines().next().unwrap_or_default());
    context.output.warnings(findings.corpus.skipped.iter().map(skipped).collect());
    saved.into_iter().collect::<Result<(), _>>()?;
    Ok(exit(findings.report.divergences))
}

/// With `--json`, stdout is kept for the summary.
fn announce(found: &Found, replaced: &[&Cause], replay: &str, output: &mut Output) {
    let Found { cause, report, source, path, .. } = found;
    let replaced: String = replaced.iter().map(|old| format!(", in place of {old}")).collect();
    if output.json {
        return output.warn(format_args!("found {cause}{replaced}: {}", path.display()));
    }
    let source = source.trim();
    let text =
        format!("found {cause}{replaced}\n{report}\n\n{source}\n\nTo run it again: {replay}\n\n");
    // A failure shows again when the summary is printed.
    output.stdout().write_all(text.as_bytes()).and_then(|()| output.flush()).ok();
}

fn listed(CampaignReport { causes, muted, .. }: &CampaignReport) -> String {
    let cause = |Exhibit { cause, cases, replay, variants, .. }: &Exhibit| {
        let variants: String = variants.iter().map(|it| format!("  also as {}\n", it.0)).collect();
        format!("{cause} ({})\n{variants}  {replay}\n", counted(*cases, "case"))
    };
    let mute =
        |(cause, cases): &(_, u64)| format!("muted: {cause} ({})\n", counted(*cases, "case"));
    causes.iter().map(cause).chain(muted.iter().map(mute)).collect()
}

fn totals(Findings { report, causes, muted, .. }: &Findings) -> String {
    let Report { seed, cases, divergences, .. } = report;
    format!(
        "seed {seed}: {}, {} of {}, {} muted",
        counted(*cases, "case"),
        counted(*divergences, "divergence"),
        counted(causes.len() as u64, "cause"),
        muted.values().sum::<u64>(),
    )
}

fn shard(text: &str) -> Result<(u64, u64), String> {
    let parts = text.split_once('/').and_then(|(i, n)| Some((i.parse().ok()?, n.parse().ok()?)));
    parts.filter(|(i, n)| (1..=*n).contains(i)).ok_or("write I/N, with I from 1 to N".into())
}
