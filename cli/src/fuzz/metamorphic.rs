//! `whip fuzz --metamorphic`: rewrites programs in ways that must not change their events.

use super::{Arguments, exit};
use crate::cli::Context;
use crate::failure::{Exit, Failure, Kind};
use crate::output::{columns, counted};
use serde::Serialize;
use whip_conformance::suite;
use whip_fuzz::Driver;
use whip_fuzz::metamorphic::{Finding, Report, first_difference};

#[derive(Serialize)]
struct Summary {
    seed: u64,
    #[serde(flatten)]
    report: Report,
    /// The program of a finding, before and after its rewrite.
    saved: Vec<String>,
}

pub fn run(arguments: &Arguments, driver: Driver, context: &mut Context) -> Result<Exit, Failure> {
    let failed = |problem| Failure::new(Kind::Io, problem);
    let report = first_difference(&suite::embedded(), driver).map_err(failed)?;
    let mut saved = vec![];
    if let Some(Finding { before, after, .. }) = &report.finding {
        let files = [("before.whip", before), ("after.whip", after)];
        let files = files.map(|(extension, text)| (extension.into(), text.clone())).into();
        let name = format!("rewrite-seed-{}", driver.seed);
        let paths = suite::write_case(&arguments.out, &name, &files).map_err(failed)?;
        saved.extend(paths.iter().map(|path| path.display().to_string()));
    }
    let summary = Summary { seed: driver.seed, report, saved };
    context.output.report(&summary, || summary.text())?;
    Ok(exit(summary.report.finding.is_some().into()))
}

impl Summary {
    fn text(&self) -> String {
        let Report { programs, rewrites, finding } = &self.report;
        let details = match finding {
            Some(Finding { program, rewrite, difference, .. }) => {
                format!(
                    "{program}, rewritten by `{rewrite}`: {difference}\n\n{}\n",
                    self.saved.join("\n")
                )
            }
            None => {
                columns(rewrites.iter().map(|(name, count)| [name.to_string(), count.to_string()]))
            }
        };
        format!(
            "{details}\nseed {}: {}, {}, {}\n",
            self.seed,
            counted(*programs, "program"),
            counted(rewrites.values().sum(), "rewrite"),
            counted(finding.is_some().into(), "difference"),
        )
    }
}
