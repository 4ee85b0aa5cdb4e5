//! `whip fuzz --simulate`: the runtime under crashes, stalls and store errors, from a seed.

use crate::cli::Context;
use crate::failure::{Exit, Failure};
use crate::output::{columns, counted};
use indicatif::{ProgressBar, ProgressFinish};
use whip_simulation::{Finding, Report};

/// How much of a failing seed's history the text shows. `--json` has all of it.
const LAST_LINES: usize = 30;

pub fn run(seed: u64, cases: u64, context: &mut Context) -> Result<Exit, Failure> {
    let bar = ProgressBar::new(cases).with_finish(ProgressFinish::AndClear);
    let report = whip_simulation::run(seed, cases, move |done| bar.set_position(done));
    context.output.report(&report, || text(&report))?;
    Ok(if report.finding.is_none() { Exit::Success } else { Exit::Refused })
}

fn text(Report { seed, cases, violations, counts, finding }: &Report) -> String {
    let details = match finding {
        None => columns(counts.iter().map(|(name, count)| [name.to_string(), count.to_string()])),
        Some(Finding { seed, workflow, violation, history }) => format!(
            "{}\n\n{} fails on the workflow `{workflow}`: {}\n\
             To run it again: whip fuzz --simulate --seed {seed} --cases 1\n",
            history[history.len().saturating_sub(LAST_LINES)..].join("\n"),
            violation.invariant,
            violation.detail,
        ),
    };
    let (cases, violations) = (counted(*cases, "seed"), counted(*violations, "violation"));
    format!("{details}\n{cases} from {seed}: {violations}\n")
}
