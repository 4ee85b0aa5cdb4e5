//! Differential runs: a program and a schedule are given to the oracle and to a subject, and the two
//! are compared at every command. The suite's `corpus` tier and the fuzzer are both made of these.

mod compiled;
mod damage;
mod kernel;
mod recording;
mod translated;

pub use compiled::programs;
pub(crate) use recording::program_count;
pub use recording::{Entry, Recording, Restart, root};

use crate::adapter::{Adapter, Fault, FaultKind, Source};
use crate::dice::Dice;
use crate::features::Feature;
use crate::order::Order;
use crate::{features, panics};
use kernel::DifferentialRun;
use serde::Serialize;
use std::collections::BTreeMap;
use std::sync::Arc;
use whip_core::Text;
use whip_core::command::{Refusal, Reply};
use whip_core::ir::Program;
use whip_core::kernel::Kernel;
use whip_core::semantic_rule::SemanticRule;
use whip_core::state::Snapshot;
use whip_optimized::{Optimized, Switches};
use whip_reference::Reference;

pub type MakeKernel = fn(Arc<Program>, Switches) -> Box<dyn Kernel>;

/// How a run ended. The error has the kind of the first thing that went wrong, and a report of it.
pub type Played = Result<(), (DivergenceKind, String)>;

/// A formal semantics that can be run. It makes its own comparison with the oracle.
pub trait Model {
    fn play(
        &self,
        programs: &[Arc<Program>],
        schedule: &mut dyn Schedule,
        trial: &mut Trial,
    ) -> Played;
}

/// What the oracle is compared with.
#[derive(Clone, Copy)]
pub enum Subject<'a> {
    /// The kernel that this function makes.
    Kernel(MakeKernel),
    Model(&'a dyn Model),
    /// Its kernel, and the IR that it compiles.
    Adapter(&'a Adapter),
}

/// The usual [`Subject::Kernel`].
pub fn optimized(program: Arc<Program>, switches: Switches) -> Box<dyn Kernel> {
    Box::new(Optimized::with_switches(program, switches))
}

/// The first thing that went wrong in a case.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Divergence {
    pub kind: DivergenceKind,
    pub report: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum DivergenceKind {
    /// Two things that must agree do not.
    Difference,
    /// The compiler or a kernel panicked, or a process crashed.
    Panic,
    /// The compiler rejected the program.
    Rejection,
    /// Maude warned, stuck, stopped or took too long, or does not model a command; or a process hung.
    Unanswered,
}

/// A source of commands.
pub trait Schedule {
    /// The next commands; `None` ends the run.
    fn next(&mut self, situation: Situation) -> Option<Vec<Entry>>;
}

/// How a run stands, according to the oracle.
pub struct Situation<'a> {
    pub programs: &'a [Arc<Program>],
    pub state: Option<&'a Snapshot>,
    /// How often any semantic rule has applied: the run's cost, by a measure that no clock affects.
    pub work: u64,
}

/// How often each semantic rule applied, in the order of [`SemanticRule::ALL`].
pub type Exercised = [u64; SemanticRule::ALL.len()];

/// What a run did.
pub struct Trial {
    pub divergence: Option<Divergence>,
    /// The commands given, up to the one that went wrong.
    pub schedule: Vec<Entry>,
    pub exercised: Exercised,
    /// How often Maude applied each label.
    pub reached: BTreeMap<String, u64>,
    /// What the judge calls an adapter's fault.
    pub cause: Option<String>,
    /// The firings of each rule other than a table.
    firings: BTreeMap<Text, u64>,
}

impl Trial {
    /// Whether there were at least three firings, of at least two rules.
    pub fn is_nontrivial(&self) -> bool {
        self.firings.len() >= 2 && self.firings.values().sum::<u64>() >= 3
    }

    pub fn without_schedule(self) -> Self {
        Self { schedule: vec![], ..self }
    }

    pub fn count_firings(&mut self, reply: &Reply) {
        let Reply::Stepped(progress) = reply else { return };
        for (rule, count) in &progress.firings {
            *self.firings.entry(rule.clone()).or_default() += count;
        }
    }

    pub fn tally(&mut self, oracle: &Reference) {
        for rule in SemanticRule::ALL {
            self.exercised[*rule as usize] += oracle.exercised(*rule);
        }
    }
}

/// Runs the programs and switches of `case` under `schedule`.
pub fn run(case: &Recording, schedule: &mut dyn Schedule, subject: Subject) -> Trial {
    run_with(Checks::All, case, schedule, subject)
}

/// The same with a choice of checks, which matters only if the subject is a kernel.
pub fn run_with(
    checks: Checks,
    case: &Recording,
    schedule: &mut dyn Schedule,
    subject: Subject,
) -> Trial {
    let exercised = [0; SemanticRule::ALL.len()];
    let (reached, cause, firings) = Default::default();
    let mut trial =
        Trial { divergence: None, schedule: vec![], exercised, reached, cause, firings };
    let outcome = panics::catch(|| {
        let programs = &programs(case)?;
        let compare = |kernel: MakeKernel, schedule: &mut dyn Schedule, trial: &mut Trial| {
            let new_subject = || kernel(programs[0].clone(), case.switches());
            DifferentialRun::new(programs, &new_subject, checks, trial)
                .play(schedule)
                .map_err(|report| (DivergenceKind::Difference, report))
        };
        match subject {
            Subject::Kernel(kernel) => compare(kernel, schedule, &mut trial),
            Subject::Model(model) => model.play(programs, schedule, &mut trial),
            Subject::Adapter(adapter) => {
                if adapter.has_kernel() {
                    play_on_adapter(adapter, case, programs, schedule, &mut trial)?;
                } else {
                    // A run of our own gives the commands.
                    compare(optimized, schedule, &mut trial)?;
                }
                if adapter.features().contains(&Feature::Compile) {
                    translated::play(adapter, case, programs, &mut trial)?;
                }
                Ok(())
            }
        }
    });
    // A Ctrl-C reaches Maude too, whose end is then no divergence.
    crate::interrupt::check();
    let failure = outcome.unwrap_or_else(|message| Err((DivergenceKind::Panic, message))).err();
    let divergence = failure.map(|(kind, report)| {
        let report = match trial.schedule.len() {
            0 => report,
            // Maude is given the whole schedule at once.
            _ if kind == DivergenceKind::Unanswered => report,
            last => format!("at command {last}\n{report}"),
        };
        Divergence { kind, report: report.trim_end().into() }
    });
    Trial { divergence, ..trial }
}

pub fn to_json(it: &impl Serialize) -> String {
    serde_json::to_string(it).expect("the vocabulary has only string keys")
}

/// Which of its costly checks a run makes. Events and answers are compared at every command.
#[derive(Clone, Copy)]
pub enum Checks {
    All,
    /// Each check is made by chance. Whatever such a run finds, a run with all checks finds too.
    Sampled(Dice),
}

/// A sampled run makes a check once in as many occasions as its number says.
#[derive(Clone, Copy)]
enum Check {
    /// The states are compared after a command, and not only at the end.
    State = 16,
    /// The log is replayed at the end.
    Replay = 4,
    /// What is replayed or imported goes through JSON.
    Json = 12,
    /// The last state is compared as text, and trimmed, and it and the log are damaged.
    Damage = 24,
}

impl Checks {
    /// The checks of the generated case with this number.
    pub fn sampled(seed: u64, number: u64) -> Self {
        Self::Sampled(Dice::new(seed).fork("checks").nth(number))
    }

    fn include(&mut self, check: Check) -> bool {
        match self {
            Self::All => true,
            Self::Sampled(dice) => dice.below(check as usize) == 0,
        }
    }
}

/// The adapter's judge makes every comparison. Commands that need a feature which the adapter lacks
/// are left out, and so are restarts.
fn play_on_adapter(
    adapter: &Adapter,
    case: &Recording,
    programs: &[Arc<Program>],
    schedule: &mut dyn Schedule,
    trial: &mut Trial,
) -> Played {
    let (text, later) = (&*case.sources[0], case.sources[1..].into());
    let source = Source { later, programs: programs.into(), ..text.into() };
    let new_kernel = || adapter.judged(programs[0].clone(), source.clone());
    let mut kernel = new_kernel();
    let (mut state, mut is_stale) = (None, true);
    'run: loop {
        if std::mem::take(&mut is_stale) {
            state = kernel.export();
        }
        let work = SemanticRule::ALL.iter().map(|rule| kernel.oracle().exercised(*rule)).sum();
        let Some(entries) = schedule.next(Situation { programs, state: state.as_ref(), work })
        else {
            break;
        };
        for mut entry in entries {
            let is_fork = matches!(entry.order, Order::Fork(_));
            let forked = if is_fork { kernel.export() } else { None };
            let command = entry.order.command(programs, forked.as_ref());
            let Some(command) =
                command.filter(|it| features::of_command(it).is_subset(adapter.features()))
            else {
                continue;
            };
            let mut fork = is_fork.then(new_kernel);
            entry.restart = None;
            trial.schedule.push(entry);
            let mut events = vec![];
            let answer = fork.as_mut().unwrap_or(&mut kernel).execute(&command, &mut events);
            is_stale |= !events.is_empty();
            match answer {
                Err(Refusal::Diverged { .. }) => break 'run,
                Err(_) => continue,
                Ok(reply) => trial.count_firings(&reply),
            }
            if let Some(fork) = fork {
                trial.tally(std::mem::replace(&mut kernel, fork).oracle());
            }
        }
    }
    trial.tally(kernel.oracle());
    concluded(adapter.take_fault(), trial)
}

fn concluded(fault: Option<Fault>, trial: &mut Trial) -> Played {
    let Some(Fault { kind, cause, report }) = fault else { return Ok(()) };
    let kind = match kind {
        FaultKind::Unsupported => return Ok(()),
        FaultKind::Difference | FaultKind::Protocol => DivergenceKind::Difference,
        FaultKind::Crash => DivergenceKind::Panic,
        FaultKind::Hang => DivergenceKind::Unanswered,
    };
    trial.cause = Some(cause);
    Err((kind, report))
}
