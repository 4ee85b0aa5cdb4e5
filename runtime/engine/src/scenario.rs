//! Runs a `test` block on a store, a workspace and a clock of its own.

use crate::Error;
use crate::clock::VirtualClock;
use crate::dev::Stop;
use crate::driver::Driver;
use crate::instance::{Environment, Instance, Stepped};
use crate::kept::Terms;
use crate::providers::{Providers, targets};
use crate::view::Lifecycle;
use serde::Serialize;
use std::borrow::Borrow;
use std::sync::Arc;
use whip_core::Text;
use whip_core::catalogue::Kind;
use whip_core::catalogue::input::Input;
use whip_core::command::Command;
use whip_core::ir::{Program, Workflow};
use whip_core::scenario::{Expectation, Given, Plan};
use whip_core::state::InstanceStatus;
use whip_providers::files::{Files, scratch};
use whip_providers::fixture::Fixture;
use whip_store::SqlStore;
use whip_store::workspace::{NewIssue, Stamp, Workspace};

/// A service need never come to rest, so it is judged after this many steps at most.
const SERVICE_STEPS: u64 = 1000;

#[derive(Clone, Debug, Serialize)]
pub struct Judged {
    /// The expectation as it was written.
    pub expect: Text,
    pub passed: bool,
    /// What happened instead.
    pub detail: Option<String>,
}

/// Of `outside`, only the kernel and the present time are used. [`Error::Invalid`] means that the
/// test cannot be set up.
pub fn run(
    plan: &Plan,
    outside: Environment,
    providers: &Providers,
    policy: Option<(&Terms, &[Workflow])>,
) -> Result<Vec<Judged>, Error> {
    let scratch = tempfile::tempdir().map_err(no_scratch)?;
    let mut program = plan.program.clone();
    let originals =
        scratch::relocate(&mut program, &plan.givens, scratch.path()).map_err(Error::Invalid)?;
    watch_fed_trackers(&mut program, &plan.givens);
    let steps = plan.steps.or(program.service.then_some(SERVICE_STEPS));
    let clock = VirtualClock::starting_at(outside.clock.now());
    let (store, workspace) = (SqlStore::in_memory(), Workspace::default());
    let environment = Environment { store: Some(&store), clock: &clock, kernel: outside.kernel };
    let fixture = Fixture { stubs: plan.stubs.clone(), ..Fixture::default() };
    let providers =
        Providers { fixture, files: Files { originals }, mail_beside: None, ..providers.clone() };
    let mut driver = Driver::new(environment, &workspace, providers);
    driver.given_time = plan.clock;
    let (program, input) = (Arc::new(program), plan.input.clone());
    let mut instance = match policy {
        Some(policy) => {
            driver.start_under(policy, environment, program, ("", "".as_ref()), input)?
        }
        None => Instance::start(environment, program, "", input)?,
    };
    for (number, given) in plan.givens.iter().enumerate() {
        match given {
            Given::Fact { class, value } => {
                let (class, value, key) = (class.clone(), value.clone(), format!("given:{number}"));
                instance.execute(&Command::Admit { class, value, key: key.into() })?;
            }
            Given::Issue { tracker, fields } => {
                let stamp = Stamp { now: driver.now(), key: None };
                let input = Input::read(fields).map_err(|it| Error::Declined(it.to_string()))?;
                workspace.tracker()?.file(&NewIssue::of(tracker, input), stamp)?.ok();
            }
            Given::File { .. } => {}
        }
    }
    let mut stepped = Stepped::default();
    if driver.alternate(&mut instance, steps, false, &mut stepped)? == Stop::MaxFirings {
        let detail = format!("it was still going after {} firings", driver.max_firings);
        return Ok(vec![Judged { expect: "an end".into(), passed: false, detail: Some(detail) }]);
    }
    // A false predicate leaves a diagnostic, which is not the program's.
    let codes: Vec<_> = instance.lifecycle().diagnostics.iter().map(|it| it.code.clone()).collect();
    let verdicts = instance.assert()?;
    let end = End { lifecycle: instance.lifecycle(), stepped, codes, verdicts };
    let judge = |(text, expectation): &(Text, Expectation)| {
        let (passed, seen) = end.judge(expectation);
        Judged { expect: text.clone(), passed, detail: (!passed).then_some(seen) }
    };
    Ok(plan.expectations.iter().map(judge).collect())
}

/// A test may expect an issue's fact though no rule matches it.
fn watch_fed_trackers(program: &mut Program, givens: &[Given]) {
    let given = givens.iter().filter_map(|given| match given {
        Given::Issue { tracker, .. } => Some(tracker.clone()),
        _ => None,
    });
    let filed = targets(program, Kind::FileIssue);
    program.resources.watched_trackers.extend(given.chain(filed));
}

fn no_scratch(error: std::io::Error) -> Error {
    Error::Declined(format!("cannot use a scratch folder: {error}"))
}

/// How a test's run ended.
struct End<'a> {
    lifecycle: &'a Lifecycle,
    stepped: Stepped,
    codes: Vec<Text>,
    verdicts: Vec<bool>,
}

impl End<'_> {
    /// Whether it is met, and what was seen.
    fn judge(&self, expectation: &Expectation) -> (bool, String) {
        let Lifecycle { status, terminal, failure, timeline, .. } = self.lifecycle;
        let ending = || match (terminal, failure) {
            (Some(it), _) => {
                format!("it {} with {} {}", status.name(), it.name, it.payload.to_plain())
            }
            (_, Some(reason)) => format!("it failed: {reason}"),
            _ => format!("it is {}", status.name()),
        };
        let statuses = |kind: &Text| -> Vec<String> {
            timeline
                .effects()
                .filter(|it| it.kind == *kind)
                .map(|it| it.status.to_string())
                .collect()
        };
        match expectation {
            Expectation::Completed => (*status == InstanceStatus::Completed, ending()),
            Expectation::Failed { with } => {
                let named = with.is_none() || with.as_ref() == terminal.as_ref().map(|it| &it.name);
                (*status == InstanceStatus::Failed && named, ending())
            }
            Expectation::Fired { rule, times } => {
                let fired = self.stepped.firings_of(rule);
                (times.map_or(fired > 0, |times| times == fired), format!("firings: {fired}"))
            }
            Expectation::Effect { kind, status } => {
                let seen = statuses(kind);
                let met = seen.iter().any(|it| status.as_deref().is_none_or(|want| want == *it));
                (met, listed("effects of that kind", seen))
            }
            Expectation::NoEffect { kind } => {
                (statuses(kind).is_empty(), listed("effects of that kind", statuses(kind)))
            }
            Expectation::Diagnostic { code } => {
                let codes = self.codes.iter().map(|code| &**code).collect();
                (self.codes.contains(code), listed("diagnostics", codes))
            }
            Expectation::Assertion(at) => {
                (self.verdicts.get(*at) == Some(&true), "the live facts say otherwise".into())
            }
        }
    }
}

fn listed(what: &str, mut names: Vec<impl Borrow<str> + Ord>) -> String {
    names.sort_unstable();
    names.dedup();
    format!("{what}: {}", if names.is_empty() { "none".into() } else { names.join(", ") })
}
