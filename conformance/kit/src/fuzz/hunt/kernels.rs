//! Whatever takes kernel commands, as the target of a hunt: our kernels, Maude or an adapter.

use super::{Budget, Fault, Files, Reproducer, Target, Verdict, gist, marks};
use crate::adapter::Adapter;
use crate::fuzz::campaign::Campaign;
use crate::fuzz::case::Case;
use crate::fuzz::checks::Checks;
use crate::fuzz::expectation::{ending, laid_out};
use crate::fuzz::generate::{Declared, Planner, Repertoire};
use crate::fuzz::trial::{self, DivergenceKind, Schedule, Subject, Trial};
use crate::fuzz::{panics, shrink};
use crate::order::Order;
use serde_json::{Value as Json, json};
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::Duration;
use whip_core::ir::Program;
use whip_core::kernel::Kernel;
use whip_reference::Reference;

pub enum Kernels<'a> {
    Ours(Subject<'a>),
    /// Each job takes a process from `idle`, or starts one. `first` tells the features.
    Adapters {
        command: String,
        timeout: Duration,
        first: Adapter,
        idle: Mutex<Vec<Adapter>>,
    },
}

/// A case, and the seed and number of its plan, if that is known.
#[derive(Clone)]
pub struct Drawn(Case, Option<(u64, u64)>);

impl Kernels<'_> {
    pub fn adapters(command: &str, timeout: Duration) -> Result<Self, String> {
        let first = start(command, timeout)?;
        Ok(Self::Adapters {
            command: command.into(),
            timeout,
            idle: vec![first.clone()].into(),
            first,
        })
    }

    fn trial(&self, case: &Case, schedule: &mut dyn Schedule) -> Result<Trial, String> {
        let (command, timeout, idle) = match self {
            Self::Ours(subject) => return Ok(trial::run(case, schedule, *subject)),
            Self::Adapters { command, timeout, idle, .. } => (command, timeout, idle),
        };
        let idle = || idle.lock().expect("nothing panics with the lock");
        let adapter = idle().pop();
        let adapter = adapter.map_or_else(|| start(command, *timeout), Ok)?;
        let trial = trial::run(case, schedule, Subject::Adapter(&adapter));
        idle().push(adapter);
        Ok(trial)
    }

    fn planner(&self, seed: u64) -> Planner {
        match self {
            Self::Ours(subject) => Campaign { seed, cases: 0, subject: *subject }.planner(),
            Self::Adapters { first, .. } => {
                Planner::new(seed, Repertoire::Declared(Declared::new(first.features())))
            }
        }
    }
}

fn start(command: &str, timeout: Duration) -> Result<Adapter, String> {
    Adapter::start(command, timeout).map_err(|fault| format!("the adapter does not start: {fault}"))
}

impl Target for Kernels<'_> {
    type Case = Drawn;

    fn fresh(&self, seed: u64, number: u64) -> Result<(Drawn, Verdict), String> {
        let plan = self.planner(seed).plan(number);
        let mut case = plan.case();
        let passed = match self {
            Self::Ours(subject @ Subject::Kernel(_)) => {
                let checks = Checks::sampled(seed, number);
                Some(trial::run_with(checks, &case, &mut plan.schedule(), *subject))
            }
            _ => None,
        };
        // A symptom is the first that all checks see, as it is while the case shrinks.
        let passed = passed.filter(|trial| trial.divergence.is_none());
        let trial = passed.map_or_else(|| self.trial(&case, &mut plan.schedule()), Ok)?;
        let verdict = verdict(&case, &trial);
        case.schedule = trial.schedule;
        Ok((Drawn(case, Some((seed, number))), verdict))
    }

    fn run(&self, Drawn(case, _): &Drawn) -> Result<Verdict, String> {
        Ok(verdict(case, &self.trial(case, &mut Some(case.schedule.clone()))?))
    }

    fn usual_shrink_runs(&self) -> u64 {
        if matches!(self, Self::Ours(Subject::Maude(_))) { 400 } else { 2000 }
    }

    fn shrink(&self, Drawn(case, origin): &Drawn, fault: &Fault, budget: &Budget) -> Drawn {
        let is_rejection = fault.kind == DivergenceKind::Rejection;
        let failing = |case: &Case, schedule: &mut dyn Schedule| {
            // Most edits break the program, and that needs no run to see.
            if budget.is_spent() || (!is_rejection && trial::programs(case).is_err()) {
                return None;
            }
            let mut taken = None;
            let shows = budget.shows(fault, || {
                let trial = self.trial(case, schedule).ok()?;
                verdict(case, taken.insert(trial)).fault
            });
            taken.filter(|_| shows).map(|trial| trial.schedule)
        };
        let is_spent = || budget.is_spent();
        let Some((seed, number)) = *origin else {
            let case = case.clone();
            return Drawn(
                if is_rejection { case } else { shrink::written(case, &failing, &is_spent) },
                None,
            );
        };
        // Kept as it goes, since a spent budget cannot pay for the run that would give the commands.
        let best = std::cell::RefCell::new(case.clone());
        let plan = self.planner(seed).simplest(number, |plan| {
            let schedule = failing(&plan.case(), &mut plan.schedule());
            schedule.map(|schedule| best.replace(Case { schedule, ..plan.case() })).is_some()
        });
        if is_rejection || is_spent() {
            return Drawn(best.into_inner(), None);
        }
        Drawn(shrink::planned(&plan, &failing, &is_spent), None)
    }

    fn files(&self, Drawn(case, _): &Drawn, about: &str) -> Files {
        Case { about: about.into(), ..case.clone() }.files()
    }

    fn load(&self, path: &Path) -> Result<Drawn, String> {
        Case::load(path).map(|case| Drawn(case, None)).map_err(|error| error.to_string())
    }

    fn reproducer(&self, Drawn(case, _): &Drawn, about: &str) -> Reproducer {
        let right = described(case, &|program| Box::new(Reference::new(program)));
        let fails_conform = match self {
            _ if right.is_none() => true,
            Self::Ours(Subject::Kernel(kernel) | Subject::CoreKernel(kernel)) => {
                described(case, &|program| kernel(program, Default::default())) != right
            }
            Self::Ours(Subject::Maude(_)) => false,
            _ => true,
        };
        let mut description = right.unwrap_or(json!({"expect": {"check": "ok"}}));
        description["about"] = json!(about);
        if case.sources[0].matches("workflow ").count() > 1 {
            description["root"] = json!(crate::fuzz::case::root(&case.sources[0]));
        }
        Reproducer { files: case.files_with(laid_out(&description)), fails_conform }
    }
}

fn verdict(case: &Case, trial: &Trial) -> Verdict {
    let fault = trial.divergence.as_ref().map(|divergence| {
        let headline = divergence.report.lines().find(|line| !line.starts_with("at command"));
        let symptom = match &trial.cause {
            Some(cause) => cause.split('.').map(gist).collect::<Vec<_>>().join("."),
            None => {
                let kind = gist(json!(divergence.kind).as_str().unwrap_or_default());
                format!("{kind}.{}", gist(headline.unwrap_or_default()))
            }
        };
        Fault::new(divergence.kind, symptom, &divergence.report)
    });
    let (exercised, nontrivial) = (trial.exercised, trial.is_nontrivial());
    Verdict { fault, marks: marks(&case.sources.concat(), &exercised), exercised, nontrivial }
}

/// The `schedule` and the `expect` of a suite case that this kernel passes, if it ever starts.
fn described(case: &Case, new_kernel: &dyn Fn(Arc<Program>) -> Box<dyn Kernel>) -> Option<Json> {
    let programs = trial::programs(case).ok()?;
    let play = || {
        let (mut kernel, mut schedule) = (new_kernel(programs[0].clone()), vec![]);
        for order in case.schedule.iter().map(|entry| &entry.order) {
            let Some(command) = order.command(&programs, kernel.export().as_ref()) else {
                continue;
            };
            let mut fork = matches!(order, Order::Fork(_)).then(|| new_kernel(programs[0].clone()));
            let mut line = json!(order);
            match fork.as_mut().unwrap_or(&mut kernel).execute(&command, &mut vec![]) {
                Ok(_) => kernel = fork.unwrap_or(kernel),
                Err(refusal) => line.as_object_mut()?.append(json!(refusal).as_object_mut()?),
            }
            schedule.push(line);
        }
        Some(json!({"schedule": schedule, "expect": ending(&kernel.export()?)}))
    };
    panics::catch(play).ok().flatten()
}
