//! `whip test`: runs the `test` blocks of programs.

use crate::cli::Context;
use crate::failure::{Exit, Failure};
use crate::output::{counted, printable};
use crate::providers::{Answerer, Choice};
use crate::source;
use clap::Args;
use serde::Serialize;
use serde_json::json;
use std::path::Path;
use whip_core::Text;
use whip_core::scenario::Scenario;
use whip_engine::providers::Providers;
use whip_engine::scenario::Judged;
use whip_engine::{Error, scenario};

#[derive(Args)]
pub struct Arguments {
    /// Programs, or folders to search for them
    #[arg(value_name = "FILE|DIR", required = true)]
    paths: Vec<String>,
    /// Run only the tests that match: NAME or Workflow::NAME, where * is any text
    #[arg(short, long, value_name = "PATTERN")]
    include: Vec<String>,
    /// Leave out the tests that match
    #[arg(short = 'x', long, value_name = "PATTERN")]
    exclude: Vec<String>,
    /// Name the selected tests, and run none
    #[arg(long)]
    list: bool,
    /// Exit 0 rather than 4 when no test is selected
    #[arg(long)]
    pass_if_no_tests: bool,
    #[command(flatten)]
    source: source::Args,
}

#[derive(Serialize)]
struct Tested {
    /// `Workflow::name`.
    id: String,
    path: String,
    workflow: Text,
    name: Text,
    status: Status,
    /// Why it is invalid.
    reason: Option<String>,
    expectations: Vec<Judged>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Status {
    Passed,
    Failed,
    Invalid,
    Listed,
}

pub fn run(arguments: &Arguments, context: &mut Context) -> Result<Exit, Failure> {
    let answerer = Some(Answerer::Fixture);
    let providers = Choice::default().providers(context, (None, &arguments.source), answerer)?;
    let (mut files, mut tests, mut errors) = (vec![], vec![], vec![]);
    for path in &arguments.paths {
        source::find_programs(context, Path::new(path), &mut files)?;
    }
    for path in files {
        match source::scenarios(context, &path, &arguments.source) {
            Ok(scenarios) => {
                for scenario in scenarios.into_iter().filter(|it| arguments.selects(it)) {
                    let providers = (!arguments.list).then_some(&providers);
                    tests.push(test(&path, scenario, providers, context)?);
                }
            }
            Err(error) => {
                context.output.warn(format_args!("error: {}", error.message));
                errors.push(json!({"path": path, "error": error}));
            }
        }
    }
    let [passed, failed, invalid] = [Status::Passed, Status::Failed, Status::Invalid]
        .map(|status| tests.iter().filter(|test| test.status == status).count());
    let (status, exit) = match () {
        () if !errors.is_empty() || invalid > 0 => ("invalid", Exit::Usage),
        () if failed > 0 => ("failed", Exit::Refused),
        () if tests.is_empty() && !arguments.pass_if_no_tests => {
            ("no_tests", Exit::NothingSelected)
        }
        () => ("passed", Exit::Success),
    };
    let summary =
        json!({"selected": tests.len(), "passed": passed, "failed": failed, "invalid": invalid});
    let report =
        json!({"status": status, "summary": summary, "scenarios": tests, "errors": errors});
    context.output.report(&report, || {
        let mut total = counted(tests.len() as u64, "test");
        if !arguments.list && !tests.is_empty() {
            total += &format!(": {passed} passed, {failed} failed, {invalid} invalid");
        }
        if !errors.is_empty() {
            total += &format!("; {} did not compile", counted(errors.len() as u64, "file"));
        }
        format!("{}{total}\n", tests.iter().map(Tested::text).collect::<String>())
    })?;
    Ok(exit)
}

impl Arguments {
    fn selects(&self, Scenario { workflow, name, .. }: &Scenario) -> bool {
        let names = |pattern: &String| match pattern.split_once("::") {
            Some((owner, own)) => {
                [(owner, workflow), (own, name)].iter().all(|(p, s)| p.is_empty() || matches(p, s))
            }
            None => matches(pattern, name),
        };
        (self.include.is_empty() || self.include.iter().any(names))
            && !self.exclude.iter().any(names)
    }
}

/// Only `*` is special, since a test's name is free text.
fn matches(pattern: &str, text: &str) -> bool {
    let mut parts = pattern.split('*');
    let (first, last) = (parts.next().unwrap_or_default(), parts.next_back());
    let Some(last) = last else { return pattern == text };
    let middle = text.strip_prefix(first).and_then(|rest| rest.strip_suffix(last));
    middle
        .and_then(|rest| parts.try_fold(rest, |rest, part| Some(rest.split_once(part)?.1)))
        .is_some()
}

/// With no providers, the test is only listed.
fn test(
    path: &str,
    Scenario { workflow, name, plan }: Scenario,
    providers: Option<&Providers>,
    context: &Context,
) -> Result<Tested, Failure> {
    let run = |providers| {
        scenario::run(&plan.map_err(Error::Invalid)?, context.host.environment(None), providers)
    };
    let (status, reason, expectations) = match providers.map(run) {
        None => (Status::Listed, None, vec![]),
        Some(Ok(judged)) if judged.iter().all(|it| it.passed) => (Status::Passed, None, judged),
        Some(Ok(judged)) => (Status::Failed, None, judged),
        Some(Err(Error::Invalid(reason))) => (Status::Invalid, Some(reason), vec![]),
        Some(Err(error)) => return Err(error.into()),
    };
    Ok(Tested {
        id: format!("{workflow}::{name}"),
        path: path.into(),
        workflow,
        name,
        status,
        reason,
        expectations,
    })
}

impl Tested {
    fn text(&self) -> String {
        let (mark, place) = match self.status {
            Status::Passed => ("ok       ", String::new()),
            Status::Listed => ("", String::new()),
            Status::Failed => ("FAILED   ", format!(" ({})", self.path)),
            Status::Invalid => ("INVALID  ", format!(" ({})", self.path)),
        };
        let unmet = self.expectations.iter().filter_map(|Judged { expect, detail, .. }| {
            Some(format!("{expect}: {}", detail.as_ref()?))
        });
        let notes = unmet.chain(self.reason.clone()).map(|note| format!("           {note}"));
        let heading = format!("{mark}{}{place}", self.id);
        [heading].into_iter().chain(notes).map(|line| printable(&line) + "\n").collect()
    }
}

#[test]
fn a_star_is_any_text_and_nothing_else_is_special() {
    for (pattern, text) in [("a?", "a?"), ("*", ""), ("a*c", "a/b c"), ("*b*d*", "abcde")] {
        assert!(matches(pattern, text), "{pattern}");
    }
    for (pattern, text) in [("a?", "ab"), ("a", "ab"), ("a*a", "a"), ("*d*b*", "abcde")] {
        assert!(!matches(pattern, text), "{pattern}");
    }
}
