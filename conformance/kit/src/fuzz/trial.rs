//! Runs one program and schedule on the oracle and on the kernel under test, checking as it goes.

use super::case::{Case, Entry};
use super::checks::Checks;
pub(super) use super::compiled::programs;
use super::duel::Duel;
use super::{adapted, model, panics};
use crate::adapter::Adapter;
use serde::Serialize;
use std::collections::BTreeMap;
use std::sync::Arc;
use whip_core::Text;
use whip_core::command::Reply;
use whip_core::ir::Program;
use whip_core::kernel::Kernel;
use whip_core::semantic_rule::SemanticRule;
use whip_core::state::Snapshot;
use whip_maude::Maude;
use whip_optimized::{Optimized, Switches};
use whip_reference::Reference;

/// What the oracle is compared with.
#[derive(Clone, Copy)]
pub enum Subject<'a> {
    /// The kernel that this function makes.
    Kernel(fn(Arc<Program>, Switches) -> Box<dyn Kernel>),
    /// Likewise, on programs of the core language alone.
    CoreKernel(fn(Arc<Program>, Switches) -> Box<dyn Kernel>),
    Maude(&'a Maude),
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
pub(super) trait Schedule {
    /// The next commands; `None` ends the run.
    fn next(&mut self, situation: Situation) -> Option<Vec<Entry>>;
}

/// How a run stands, according to the oracle.
pub(super) struct Situation<'a> {
    pub programs: &'a [Arc<Program>],
    pub state: Option<&'a Snapshot>,
    /// How often any semantic rule has applied: the run's cost, by a measure that no clock affects.
    pub work: u64,
}

/// How often each semantic rule applied, in the order of [`SemanticRule::ALL`].
pub(super) type Exercised = [u64; SemanticRule::ALL.len()];

/// What a run did.
pub(super) struct Trial {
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
pub(super) fn run(case: &Case, schedule: &mut dyn Schedule, subject: Subject) -> Trial {
    run_with(Checks::All, case, schedule, subject)
}

/// Likewise. Only a kernel has checks that can be left out.
pub(super) fn run_with(
    checks: Checks,
    case: &Case,
    schedule: &mut dyn Schedule,
    subject: Subject,
) -> Trial {
    let exercised = [0; SemanticRule::ALL.len()];
    let (reached, cause, firings) = Default::default();
    let mut trial =
        Trial { divergence: None, schedule: vec![], exercised, reached, cause, firings };
    let outcome = panics::catch(|| {
        let programs = &programs(case)?;
        let kernel = match subject {
            Subject::Kernel(kernel) | Subject::CoreKernel(kernel) => kernel,
            Subject::Maude(maude) => return model::play(maude, programs, schedule, &mut trial),
            Subject::Adapter(adapter) => {
                return adapted::play(adapter, case, programs, schedule, &mut trial);
            }
        };
        let new_subject = || kernel(programs[0].clone(), case.switches());
        Duel::new(programs, &new_subject, checks, &mut trial)
            .play(schedule)
            .map_err(|report| (DivergenceKind::Difference, report))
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

pub(super) fn to_json(it: &impl Serialize) -> String {
    serde_json::to_string(it).expect("the vocabulary has only string keys")
}
