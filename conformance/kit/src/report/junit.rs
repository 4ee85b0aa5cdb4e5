//! The report as JUnit XML, with a test suite for each tier and level.

use super::{CaseResult, Failure, Group, Outcome, Report};
use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite, XmlString};
use std::time::Duration;

impl Report<'_> {
    pub fn junit(&self) -> String {
        let mut report = quick_junit::Report::new(xml(&self.implementation));
        if self.interrupted {
            let mut suite = TestSuite::new("run");
            suite.add_test_case(TestCase::new("run", interruption()));
            report.add_test_suite(suite);
        }
        for Group { tier, level, .. } in &self.groups {
            let name = format!("{}.{}", tier.name(), level.name());
            let mut suite = TestSuite::new(&name);
            suite.add_properties(
                self.served_by_runtime.iter().map(|it| ("served_by_runtime", it.name())),
            );
            for result in &self.results {
                if (result.listed.tier, result.listed.level) == (*tier, *level) {
                    let mut case = TestCase::new(xml(result.listed.case), self.status(result));
                    case.set_classname(&name).set_time(Duration::from_secs_f64(result.seconds));
                    suite.add_test_case(case);
                }
            }
            report.add_test_suite(suite);
        }
        // Without these, a run that judged too little would look green wherever the file is shown.
        for (number, reason) in (1..).zip(&self.gates) {
            let mut status = TestCaseStatus::non_success(NonSuccessKind::Failure);
            status.set_message(xml(reason));
            let mut suite = TestSuite::new(format!("gate.{number}"));
            suite.add_test_case(TestCase::new("enough was judged", status));
            report.add_test_suite(suite);
        }
        report.to_string().expect("it is written to memory")
    }

    /// JUnit has no expected failure, so a known one is skipped.
    fn status(&self, result: &CaseResult) -> TestCaseStatus {
        let failures = self.failures.iter().chain(&self.known_failures);
        let failures: Vec<_> = failures.filter(|it| it.case == result.listed.case).collect();
        let problem = failures.first().and_then(|it| it.problem.problem.lines().next());
        let (problem, failed) = (problem.unwrap_or_default(), NonSuccessKind::Failure);
        let (mut status, message) = match result.outcome {
            Outcome::Passed => return TestCaseStatus::success(),
            Outcome::Failed => (TestCaseStatus::non_success(failed), problem.into()),
            Outcome::Known => (TestCaseStatus::skipped(), format!("known failure: {problem}")),
            Outcome::UnexpectedPass => (
                TestCaseStatus::non_success(failed),
                "it passes, but is listed as a known failure".into(),
            ),
            Outcome::Skipped => {
                (TestCaseStatus::skipped(), result.note.clone().unwrap_or_default())
            }
        };
        status.set_message(xml(&message));
        if !failures.is_empty() {
            status.set_description(xml(&failures.into_iter().map(account).collect::<String>()));
        }
        status
    }
}

pub(super) fn interruption() -> TestCaseStatus {
    let mut status = TestCaseStatus::non_success(NonSuccessKind::Error);
    status.set_message("a signal ended the run");
    status
}

fn account(Failure { about, kernel, problem, rerun, .. }: &Failure) -> String {
    let diff = problem.diff.as_deref().unwrap_or_default();
    format!("{about}\non {kernel}: {}\n{diff}\nrerun: {rerun}\n", problem.problem)
}

/// The library takes out control characters, but not these two, which XML forbids as well.
pub(super) fn xml(text: &str) -> XmlString {
    text.replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}").into()
}
