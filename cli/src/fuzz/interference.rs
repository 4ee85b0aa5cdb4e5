//! `whip fuzz --non-interference`: looks for leaks in programs that the flow checker accepts.

use super::{Arguments, exit, per_second};
use crate::cli::Context;
use crate::failure::{Exit, Failure, Kind};
use crate::output::{counted, progress_bar};
use serde::Serialize;
use std::time::Instant;
use whip_fuzz::Driver;
use whip_fuzz::interference::{Checker, Report};
use whip_policy::Premise;

#[derive(Serialize)]
struct Summary<'a> {
    #[serde(flatten)]
    report: &'a Report,
    cases_per_second: f64,
    /// The leaking programs and their policy.
    saved: Vec<String>,
}

pub fn run(arguments: &Arguments, driver: Driver, context: &mut Context) -> Result<Exit, Failure> {
    let checker = Checker { without: arguments.without.as_deref().and_then(Premise::named) };
    let (bar, began) = (progress_bar(driver.cases), Instant::now());
    let report = checker.first_leak(driver, |done| bar.set_position(done));
    let report = report.map_err(|problem| Failure::new(Kind::Io, problem))?;
    drop(bar);
    let cases_per_second = per_second(report.cases, began.elapsed());
    let name = format!("leak-seed-{}-case-{}", report.seed, report.cases);
    let saved = report.leak.as_ref().map_or(Ok(vec![]), |leak| leak.save(&arguments.out, &name));
    let saved = saved
        .map_err(|problem| Failure::new(Kind::Io, format!("cannot save {name}: {problem}")))?;
    let saved = saved.iter().map(|path| path.display().to_string()).collect();
    let summary = Summary { report: &report, cases_per_second, saved };
    context.output.report(&summary, || summary.text())?;
    Ok(exit(report.leak.is_some().into()))
}

impl Summary<'_> {
    fn text(&self) -> String {
        let Report { seed, cases, refused, read_a_secret, read_untrusted, crossings, leak, .. } =
            self.report;
        let found = leak.as_ref().map_or(String::new(), |leak| {
            let files = self.saved.iter().zip(leak.files());
            let files: String =
                files.map(|(path, (_, text))| format!("{path}:\n\n{text}\n")).collect();
            format!("{}\n\n{files}", leak.difference)
        });
        let share = |count: &u64| count * 100 / cases.max(&1);
        format!(
            "{found}{} cases a second; {} drawn again\nseed {seed}: {}, {}% read a secret, {}% untrusted input, {}% have a crossing, {}\n",
            self.cases_per_second,
            counted(*refused, "refused program"),
            counted(*cases, "case"),
            share(read_a_secret),
            share(read_untrusted),
            share(crossings),
            counted(leak.is_some().into(), "leak"),
        )
    }
}
