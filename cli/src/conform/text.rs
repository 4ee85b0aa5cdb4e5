//! The report for a terminal.

use crate::output::{abridged, columns, counted, printable};
use whip_conformance::report::{Counts, Failure, Group, Listed, Outcome, Report};

pub fn list(cases: &[Listed]) -> String {
    let row = |Listed { case, tier, level, features, .. }: &Listed| {
        let features: Vec<_> = features.iter().map(|feature| feature.name()).collect();
        [*case, tier.name(), level.name(), &features.join(",")].map(String::from)
    };
    columns(cases.iter().map(row))
}

/// The required failures come last, where a long report leaves them in sight.
pub fn report(report: &Report) -> String {
    let mut failures: Vec<_> = report.failures.iter().collect();
    failures.sort_by_key(|failure| std::cmp::Reverse(failure.level));
    let mut text: String = failures.into_iter().map(failure).collect();
    for result in report.with_outcome(Outcome::UnexpectedPass) {
        let (case, level) = (printable(result.listed.case), result.listed.level.name());
        text +=
            &format!("UNEXPECTED PASS {case} ({level})\n  take it out of the known failures\n\n");
    }
    let heading = ["tier", "level", "passed", "failed", "known", "skipped"].map(String::from);
    text += &columns([heading].into_iter().chain(report.groups.iter().map(row)));
    text += "\n";
    for (reason, cases) in report.skipped() {
        text += &format!("{} skipped: {}\n", cases.len(), printable(reason));
    }
    if !report.served_by_runtime.is_empty() {
        let names = Vec::from_iter(report.served_by_runtime.iter().map(|it| it.name())).join(", ");
        text += &format!("served by our runtime, and not by the adapter: {names}\n");
    }
    if let others @ 1.. = report.other_codes().len() {
        text += &format!("{others} passed with a diagnostic code other than ours\n");
    }
    let Counts { cases, passed, failed, known, unexpected_passes, skipped } = report.total;
    let (cases, implementation) =
        (counted(cases as u64, "case"), printable(&report.implementation));
    text += &format!("{cases} on {implementation}\n{passed} passed, {failed} failed");
    let rest = [(known, "known"), (unexpected_passes, "unexpectedly passed"), (skipped, "skipped")];
    for (count, what) in rest.into_iter().filter(|(count, _)| *count > 0) {
        text += &format!(", {count} {what}");
    }
    text + "\n"
}

fn row(Group { tier, level, counts }: &Group) -> [String; 6] {
    let Counts { passed, failed, known, unexpected_passes, skipped, .. } = *counts;
    let [passed, failed, known, skipped] =
        [passed + unexpected_passes, failed, known, skipped].map(|count| count.to_string());
    [tier.name().into(), level.name().into(), passed, failed, known, skipped]
}

fn failure(Failure { case, about, level, kernel, problem, rerun, .. }: &Failure) -> String {
    let indented = |text: &str, margin: &str| -> String {
        text.lines().map(|line| format!("{margin}{}\n", printable(line))).collect()
    };
    let account = match &problem.diff {
        Some(diff) => {
            let (headline, rest) =
                problem.problem.split_once('\n').unwrap_or((&problem.problem, ""));
            indented(&abridged(headline), "  ")
                + "  - expected, + seen:\n"
                + &indented(diff, "    ")
                + &indented(rest, "  ")
        }
        None => indented(&problem.problem, "  "),
    };
    let [case, about, rerun] = [*case, about, rerun].map(printable);
    format!("FAIL {case} on {kernel} ({})\n  {about}\n{account}  rerun: {rerun}\n\n", level.name())
}
