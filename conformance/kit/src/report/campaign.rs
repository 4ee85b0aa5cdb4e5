//! What a campaign of the fuzzer came to, as JUnit XML and as an HTML page.

use super::html::render;
use super::junit::{interruption, xml};
use crate::suite::Files;
use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};
use serde::Serialize;
use std::collections::BTreeMap;
use std::time::Duration;

#[derive(Serialize)]
pub struct CampaignReport {
    /// `whip fuzz`, with the flag that names the target.
    pub command: String,
    /// The last line of the printed summary.
    pub totals: String,
    pub cases: u64,
    pub seconds: f64,
    pub interrupted: bool,
    pub causes: Vec<Exhibit>,
    /// Each mute, and how many cases it took.
    pub muted: Vec<(String, u64)>,
    /// How often the oracle applied each semantic rule.
    pub rules: BTreeMap<&'static str, u64>,
}

#[derive(Serialize)]
pub struct Exhibit {
    pub cause: String,
    pub cases: u64,
    pub report: String,
    pub files: Files,
    pub replay: String,
    /// Each other form of it, with the command that replays that.
    pub variants: Vec<(String, String)>,
}

impl CampaignReport {
    /// `semantics` is the manual's page of that name.
    pub fn html(&self, semantics: &'static str) -> String {
        render(include_str!("campaign.html"), serde_json::json!(self), semantics)
    }

    /// The first test stands for the run itself, so that a clean one is not an empty report.
    pub fn junit(&self) -> String {
        let test = |name: &str, mut status: TestCaseStatus, message: &str| {
            status.set_message(xml(message));
            let mut test = TestCase::new(xml(name), status);
            test.set_classname("fuzz");
            test
        };
        let status = if self.interrupted { interruption() } else { TestCaseStatus::success() };
        let mut run = TestCase::new("campaign", status);
        run.set_time(Duration::from_secs_f64(self.seconds)).set_system_out(xml(&self.totals));
        let failed = |Exhibit { cause, report, files, replay, .. }: &Exhibit| {
            let mut status = TestCaseStatus::non_success(NonSuccessKind::Failure);
            status.set_description(xml(&format!("{report}\n\n{}\nrerun: {replay}\n", files[0].1)));
            let is_place =
                |it: &&str| it.starts_with("at command") || it.starts_with("in the answer");
            test(cause, status, report.lines().find(|it| !is_place(it)).unwrap_or_default())
        };
        let muted = |(cause, cases): &(String, u64)| {
            test(cause, TestCaseStatus::skipped(), &format!("muted; cases: {cases}"))
        };
        let mut suite = TestSuite::new("fuzz");
        suite.add_test_case(run).add_test_cases(self.causes.iter().map(failed));
        suite.add_test_cases(self.muted.iter().map(muted));
        let mut report = quick_junit::Report::new(xml(&self.command));
        report.add_test_suite(suite).to_string().expect("it is written to memory")
    }
}
