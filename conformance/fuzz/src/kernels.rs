//! The targets that take kernel commands: a kernel in this process, Maude, or an adapter.

use crate::campaign::{Marks, applied_marks, gist, written_marks};
use crate::expectation::{ending, laid_out};
use crate::generate::{Plan, Planner, Repertoire, Supported};
use crate::maude::MaudeModel;
use crate::target::{Budget, Fault, Reproducer, Target, Verdict};
use crate::{Driver, Report, shrink};
use serde_json::{Value as Json, json};
use std::cell::RefCell;
use std::ops::ControlFlow;
use std::path::Path;
use whip_conformance::adapter::Pool;
use whip_conformance::differential::{
    self, Checks, Divergence, DivergenceKind, MakeKernel, Recording, Schedule, Subject, Trial,
};
use whip_conformance::order::NewKernel;
use whip_conformance::suite::Files;
use whip_conformance::{interrupt, panics};
use whip_core::semantic_rule::SemanticRule;
use whip_maude::{Maude, MaudeError};
use whip_reference::Reference;

/// How many cases in a row a kernel runs on the same programs, which cost far more to make.
const ROUNDS: u64 = 8;

thread_local! {
    static LAST_DRAWN: RefCell<Option<LastDrawn>> = const { RefCell::new(None) };
}

/// What the rounds of one program have in common.
struct LastDrawn {
    planner: Planner,
    program: u64,
    plan: Plan,
    case: Recording,
    marks: Marks,
}

pub enum Kernels {
    /// The kernel that this function makes.
    Kernel(MakeKernel),
    /// The same, with a new program for each case, and no command of the lifecycle, timelines or revisions.
    BasicKernel(MakeKernel),
    Maude(Maude),
    Adapters(Pool),
}

/// A shrunk case, and what goes wrong in it.
#[derive(Debug, PartialEq)]
pub struct Finding {
    pub case: Recording,
    pub divergence: Divergence,
}

/// A case, with its plan if it was generated in this run.
#[derive(Clone)]
pub struct Drawn(Recording, Option<Plan>);

impl Kernels {
    /// Runs the driver's cases up to the first that goes wrong, and shrinks that one. `progress` sees
    /// the report grow. If it last sees a divergence, that case is being shrunk.
    pub fn first_divergence(
        &self,
        driver: Driver,
        mut progress: impl FnMut(&Report) + Send,
    ) -> Result<Report, String> {
        let Driver { seed, cases, .. } = driver;
        let mut report = match self {
            Self::Maude(_) => Report {
                labels: whip_maude::labels().into_iter().map(|label| (label, 0)).collect(),
                ..Report::new(seed, whip_maude::rules())
            },
            _ => Report::new(seed, SemanticRule::ALL),
        };
        let count = |trials: Vec<Trial>| {
            for trial in trials {
                report.count(&trial.exercised, trial.is_nontrivial());
                report.divergences += u64::from(trial.divergence.is_some());
                for (label, count) in &mut report.labels {
                    *count += trial.reached.get(*label).unwrap_or(&0);
                }
                progress(&report);
                if trial.divergence.is_some() {
                    report.finding = Some(self.finding(seed, report.cases)?);
                    return Ok(ControlFlow::Break(()));
                }
            }
            Ok(ControlFlow::Continue(()))
        };
        // A thread takes all the cases of one program together, so that it is compiled once.
        let programs = Driver { cases: self.programs(cases), ..driver };
        programs.run(|program| self.trials_of_program(seed, program, cases), count)?;
        Ok(report)
    }

    /// How many programs are generated for so many cases, not counting those that they revise to.
    pub fn programs(&self, cases: u64) -> u64 {
        cases.div_ceil(self.rounds())
    }

    fn planner(&self, seed: u64) -> Planner {
        let repertoire = match self {
            Self::Kernel(_) => Repertoire::Full,
            Self::BasicKernel(_) | Self::Maude(_) => Repertoire::Basic,
            Self::Adapters(pool) if !pool.declared().has_kernel => Repertoire::Full,
            Self::Adapters(pool) => Repertoire::Supported(Supported::new(pool.features())),
        };
        Planner { seed, repertoire, rounds: self.rounds() }
    }

    /// The plan of a case, its programs, and the marks of their text.
    fn drawn(&self, seed: u64, number: u64) -> (Plan, Recording, Marks) {
        let planner = self.planner(seed);
        let (program, round) = (number.div_ceil(planner.rounds), (number - 1) % planner.rounds);
        LAST_DRAWN.with_borrow_mut(|last| {
            last.take_if(|it| it.planner != planner || it.program != program);
            let LastDrawn { plan, case, marks, .. } = last.get_or_insert_with(|| {
                let plan = planner.plan(number);
                let case = plan.case();
                let marks = written_marks(&case.sources.concat());
                LastDrawn { planner, program, plan, case, marks }
            });
            plan.turn_to(round, case);
            (plan.clone(), case.clone(), marks.clone())
        })
    }

    fn trial(&self, case: &Recording, schedule: &mut dyn Schedule) -> Result<Trial, String> {
        self.trial_with(Checks::All, case, schedule)
    }

    fn trial_with(
        &self,
        checks: Checks,
        case: &Recording,
        schedule: &mut dyn Schedule,
    ) -> Result<Trial, String> {
        let mut run = |subject: Subject| differential::run_with(checks, case, schedule, subject);
        match self {
            Self::Kernel(kernel) | Self::BasicKernel(kernel) => Ok(run(Subject::Kernel(*kernel))),
            Self::Maude(maude) => Ok(run(Subject::Model(&MaudeModel(maude)))),
            Self::Adapters(pool) => {
                pool.with(|adapter| run(Subject::Adapter(adapter))).map_err(Pool::not_started)
            }
        }
    }

    /// Runs the cases that share the program with this number, but none after case `last`.
    fn trials_of_program(&self, seed: u64, program: u64, last: u64) -> Result<Vec<Trial>, String> {
        let first = (program - 1) * self.rounds() + 1;
        let run = |number| {
            let (plan, case, _) = self.drawn(seed, number);
            let trial =
                self.trial_with(Checks::sampled(seed, number), &case, &mut plan.schedule())?;
            // Only the counts are needed, and a result may wait long for its turn.
            Ok(trial.without_schedule())
        };
        (first..=last).take(self.rounds() as usize).map(run).collect()
    }

    /// Shrinks the case with this number, which goes wrong.
    fn finding(&self, seed: u64, number: u64) -> Result<Finding, String> {
        let plan = self.planner(seed).plan(number);
        let first = self.trial(&plan.case(), &mut plan.schedule())?;
        let original = Recording { schedule: first.schedule, ..plan.case() };
        let unshrunk = |divergence: Divergence| {
            let about = format!("Case {number} of seed {seed}. {}", divergence.report);
            Finding { case: Recording { about, ..original.clone() }, divergence }
        };
        // Each smaller case that still failed would cost the whole wait again.
        if let Some(divergence) = first.divergence.clone()
            && divergence.report == MaudeError::TimedOut.to_string()
        {
            return Ok(unshrunk(divergence));
        }
        let wanted = first.divergence.as_ref().map(|divergence| divergence.kind);
        let failing = |case: &Recording, schedule: &mut dyn Schedule| {
            let trial = self.trial(case, schedule).ok()?;
            (trial.divergence.map(|it| it.kind) == wanted).then_some(trial.schedule)
        };
        let is_rejection = wanted == Some(DivergenceKind::Rejection);
        let shrunk = interrupt::catch(|| {
            let is_spent = &interrupt::is_pending;
            let case = shrink::generated(original.clone(), plan, is_rejection, &failing, is_spent);
            self.trial(&case, &mut Some(case.schedule.clone())).map(|again| (case, again))
        });
        let (mut case, again) = match (shrunk, first.divergence) {
            (None, Some(divergence)) => return Ok(unshrunk(divergence)),
            (shrunk, _) => shrunk.ok_or("a signal came")??,
        };
        let divergence = again.divergence.unwrap_or_else(|| Divergence {
            kind: DivergenceKind::Difference,
            report: "the case went wrong once and not again, so something is not deterministic"
                .into(),
        });
        case.about = format!("Shrunk from case {number} of seed {seed}. {}", divergence.report);
        Ok(Finding { case, divergence })
    }
}

impl Target for Kernels {
    type Case = Drawn;

    fn fresh(&self, seed: u64, number: u64) -> Result<(Drawn, Verdict), String> {
        let (plan, mut case, written) = self.drawn(seed, number);
        let is_sampled = matches!(self, Self::Kernel(_));
        let checks = if is_sampled { Checks::sampled(seed, number) } else { Checks::All };
        let mut trial = self.trial_with(checks, &case, &mut plan.schedule())?;
        // A symptom is the first that all checks see, as it is while the case shrinks.
        if is_sampled && trial.divergence.is_some() {
            trial = self.trial(&case, &mut plan.schedule())?;
        }
        let verdict = verdict(written, &trial);
        case.schedule = trial.schedule;
        Ok((Drawn(case, Some(plan)), verdict))
    }

    fn run(&self, Drawn(case, _): &Drawn) -> Result<Verdict, String> {
        let trial = self.trial(case, &mut Some(case.schedule.clone()))?;
        Ok(verdict(written_marks(&case.sources.concat()), &trial))
    }

    fn rounds(&self) -> u64 {
        if matches!(self, Self::Kernel(_) | Self::Adapters(_)) { ROUNDS } else { 1 }
    }

    fn usual_shrink_runs(&self) -> u64 {
        if matches!(self, Self::Maude(_)) { 400 } else { 2000 }
    }

    fn shrink(&self, Drawn(case, plan): &Drawn, fault: &Fault, budget: &Budget) -> Drawn {
        let is_rejection = fault.kind == DivergenceKind::Rejection;
        let failing = |case: &Recording, schedule: &mut dyn Schedule| {
            // Most edits break the program, and that needs no run to see.
            if budget.is_spent() || (!is_rejection && differential::programs(case).is_err()) {
                return None;
            }
            let mut taken = None;
            let shows = budget.shows(fault, || {
                let trial = self.trial(case, schedule).ok()?;
                self::fault(taken.insert(trial))
            });
            taken.filter(|_| shows).map(|trial| trial.schedule)
        };
        let is_spent = || budget.is_spent();
        let shrunk = match plan {
            Some(plan) => {
                shrink::generated(case.clone(), plan.clone(), is_rejection, &failing, &is_spent)
            }
            None if is_rejection => case.clone(),
            None => shrink::written(case.clone(), &failing, &is_spent),
        };
        Drawn(shrunk, None)
    }

    fn files(&self, Drawn(case, _): &Drawn, about: &str) -> Files {
        Recording { about: about.into(), ..case.clone() }.files()
    }

    fn load(&self, path: &Path) -> Result<Drawn, String> {
        Recording::load(path).map(|case| Drawn(case, None))
    }

    fn reproducer(&self, Drawn(case, _): &Drawn, about: &str) -> Reproducer {
        let right = described(case, &|program| Box::new(Reference::new(program)));
        let fails_conform = match self {
            _ if right.is_none() => true,
            Self::Kernel(kernel) | Self::BasicKernel(kernel) => {
                described(case, &|program| kernel(program, Default::default())) != right
            }
            Self::Maude(_) => false,
            _ => true,
        };
        let mut description = right.unwrap_or(json!({"expect": {"check": "ok"}}));
        description["about"] = json!(about);
        if case.sources[0].matches("workflow ").count() > 1 {
            description["root"] = json!(differential::root(&case.sources[0]));
        }
        Reproducer { files: case.files_with(laid_out(&description)), fails_conform }
    }
}

fn verdict(written: Marks, trial: &Trial) -> Verdict {
    let (exercised, nontrivial) = (trial.exercised, trial.is_nontrivial());
    let marks = written.into_iter().chain(applied_marks(&exercised)).collect();
    Verdict { fault: fault(trial), marks, exercised, nontrivial }
}

fn fault(trial: &Trial) -> Option<Fault> {
    trial.divergence.as_ref().map(|divergence| {
        let headline = divergence.report.lines().find(|line| !line.starts_with("at command"));
        let symptom = match &trial.cause {
            Some(cause) => cause.split('.').map(gist).collect::<Vec<_>>().join("."),
            None => {
                let kind = gist(json!(divergence.kind).as_str().unwrap_or_default());
                format!("{kind}.{}", gist(headline.unwrap_or_default()))
            }
        };
        Fault::new(divergence.kind, symptom, &divergence.report)
    })
}

/// The `schedule` and the `expect` of a suite case that this kernel passes, if it ever starts.
fn described(case: &Recording, new_kernel: NewKernel) -> Option<Json> {
    let programs = differential::programs(case).ok()?;
    let play = || {
        let (mut kernel, mut schedule) = (new_kernel(programs[0].clone()), vec![]);
        for order in case.schedule.iter().map(|entry| &entry.order) {
            let Some(answer) = order.give(&mut kernel, &programs, new_kernel) else { continue };
            let mut line = json!(order);
            if let Err(refusal) = answer {
                line.as_object_mut()?.append(json!(refusal).as_object_mut()?);
            }
            schedule.push(line);
        }
        Some(json!({"schedule": schedule, "expect": ending(&kernel.export()?)}))
    };
    panics::catch(play).ok().flatten()
}
