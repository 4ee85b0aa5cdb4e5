//! What `whip explore` prints without `--json`.

use super::{Limits, Summary};
use crate::output::{abridged, counted, printable};
use whip_core::standing::Standing;
use whip_explore::{Bound, MOST_VALUES, Problem, Story, Why};

pub(super) fn summary(Summary { report, saved, .. }: &Summary, limits: &Limits) -> String {
    let mut lines = vec![];
    for reached in &report.terminals {
        lines.push(format!("terminal: {}", reached.end));
        lines.extend(reached.payloads.iter().map(|it| format!("  payload {}", abridged(it))));
        lines.extend(numbered(&reached.witness.told).chain([String::new()]));
    }
    for (position, finding) in report.findings.iter().enumerate() {
        lines.push(match &finding.problem {
            Problem::Stall { after } => format!("STALL after {after}"),
            Problem::Assertion { assertion } => format!("FALSE assert {assertion}"),
        });
        lines.extend(numbered(&finding.witness.told));
        lines.extend(saved.get(position).map(|path| format!("  saved for --replay as {path}")));
        lines.push(String::new());
    }
    for (why, heading) in [
        (Why::Never, "never fired"),
        (Why::OutsideInput, "not fired, but outside input may fire"),
        (Why::Bound, "not fired within the bounds"),
    ] {
        let rules = report.unfired.iter().filter(|unfired| unfired.why == why);
        let rules: Vec<&str> = rules.map(|unfired| &*unfired.rule).collect();
        lines.extend((!rules.is_empty()).then(|| format!("{heading}: {}", rules.join(", "))));
    }
    lines.push("not varied:".into());
    lines.extend(report.not_varied.iter().map(|what| format!("  {what}")));
    let bounds: Vec<String> = report.bounds.iter().map(|bound| limits.name(*bound)).collect();
    lines.push(format!(
        "{}: {}, {}, {}; {}",
        report.workflow,
        counted(report.states, "state"),
        counted(report.terminals.len() as u64, "terminal"),
        counted(report.findings.len() as u64, "finding"),
        match bounds.is_empty() {
            true => "the search is complete".into(),
            false => format!("the search was cut short by {}", bounds.join(" and ")),
        }
    ));
    joined(lines)
}

pub(super) fn replayed(story: &Story) -> String {
    let standing = match story.standing {
        Standing::Busy => "the instance has more to do".into(),
        Standing::Waiting => "the instance waits for outside input".into(),
        Standing::Stalled => "STALL: the instance is idle, with no terminal".into(),
        Standing::Finished => format!("the instance is {}", story.status.name()),
    };
    let assertions = story.false_assertions.iter().map(|text| format!("FALSE assert {text}"));
    joined(numbered(story).chain([standing]).chain(assertions))
}

fn numbered(story: &Story) -> impl Iterator<Item = String> {
    (1..).zip(&story.story).map(|(number, line)| format!("{number:>4}. {line}"))
}

fn joined(lines: impl IntoIterator<Item = String>) -> String {
    lines.into_iter().map(|line| printable(&line) + "\n").collect()
}

impl Limits {
    fn name(&self, bound: Bound) -> String {
        match bound {
            Bound::States => format!("--max-states {}", self.max_states),
            Bound::Depth => format!("--max-depth {}", self.max_depth),
            Bound::Firings => format!("--max-firings {}", self.max_firings),
            Bound::Seconds => format!("--max-seconds {}", self.max_seconds.as_secs_f64()),
            Bound::Memory => format!("--max-memory {}", self.max_memory),
            Bound::Values => format!("the limit of {MOST_VALUES} values for one result"),
        }
    }
}
