//! `whip fuzz --non-interference`: looks for leaks in programs that the flow checker accepts.

use super::{Arguments, exit, per_second};
use crate::cli::Context;
use crate::failure::{Exit, Failure, Kind};
use crate::output::{counted, progress_bar};
use serde::Serialize;
use std::num::NonZero;
use std::path::Path;
use std::time::Instant;
use whip_conformance::interference::{Campaign, Leak, Report};
use whip_policy::Premise;

#[derive(Serialize)]
struct Summary<'a> {
    #[serde(flatten)]
    report: &'a Report,
    cases_per_second: f64,
    /// The leaking program and its policy.
    saved: Vec<String>,
}

pub fn run(
    arguments: &Arguments,
    seed: u64,
    cases: u64,
    context: &mut Context,
) -> Result<Exit, Failure> {
    let without = arguments.without.as_deref().and_then(Premise::named);
    let jobs = NonZero::new(arguments.jobs()).unwrap_or(NonZero::<usize>::MIN);
    let (bar, began) = (progress_bar(cases), Instant::now());
    let report = (Campaign { seed, cases, without }.run(jobs, |done| bar.set_position(done)))
        .map_err(|error| Failure::new(Kind::Io, format!("cannot start a thread: {error}")))?;
    drop(bar);
    let cases_per_second = per_second(report.cases, began.elapsed());
    let name = format!("leak-seed-{seed}-case-{}", report.cases);
    let saved = report.leak.as_ref().map(|leak| save(leak, &arguments.out, &name)).transpose()?;
    let summary = Summary { report: &report, cases_per_second, saved: saved.unwrap_or_default() };
    context.output.report(&summary, || summary.text())?;
    Ok(exit(report.leak.is_some().into()))
}

fn save(leak: &Leak, directory: &Path, name: &str) -> Result<Vec<String>, Failure> {
    let write = |(extension, text): (&str, &String)| {
        let path = directory.join(format!("{name}.{extension}"));
        (std::fs::create_dir_all(directory).and_then(|()| std::fs::write(&path, text)))
            .map_err(|error| Failure::new(Kind::Io, format!("cannot save {name}: {error}")))?;
        Ok(path.display().to_string())
    };
    [("whip", &leak.source), ("policy", &leak.policy)].into_iter().map(write).collect()
}

impl Summary<'_> {
    fn text(&self) -> String {
        let Report { seed, cases, refused, read_a_secret, read_untrusted, crossings, leak } =
            self.report;
        let found = leak.as_ref().map_or(String::new(), |leak| {
            let Leak { difference, source, policy } = leak;
            format!(
                "{difference}\n\n{}:\n\n{source}\n{}:\n\n{policy}\n",
                self.saved[0], self.saved[1]
            )
        });
        let share = |count: &u64| count * 100 / cases;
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
