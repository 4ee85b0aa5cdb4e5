//! Runs one program and schedule on the oracle and on the kernel under test, checking as it goes.

use super::case::{self, Case, Entry, Restart};
use super::{adapted, damage, model, panics};
use crate::adapter::Adapter;
use crate::lockstep::{difference, execute_on_both};
use crate::order::Order;
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::collections::BTreeMap;
use std::sync::Arc;
use whip_core::command::{Command, Refusal, Reply};
use whip_core::event::Event;
use whip_core::ir::Program;
use whip_core::kernel::Kernel;
use whip_core::semantic_rule::SemanticRule;
use whip_core::state::Snapshot;
use whip_core::{Text, json};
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
        (programs.iter().try_for_each(check_ir))
            .and_then(|()| Run::new(programs, &new_subject, &mut trial).play(schedule))
            .map_err(|report| (DivergenceKind::Difference, report))
    });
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

pub(super) fn programs(case: &Case) -> Result<Vec<Arc<Program>>, (DivergenceKind, String)> {
    (1..).zip(&case.sources).map(|(number, source)| compile(number, source)).collect()
}

fn compile(number: usize, source: &str) -> Result<Arc<Program>, (DivergenceKind, String)> {
    let compiled = whip_compiler::compile(source, case::root(source));
    compiled.program.map(Arc::new).ok_or_else(|| {
        let errors: Vec<_> = compiled.diagnostics.into_iter().filter(|it| it.is_error()).collect();
        let errors = whip_compiler::render(&errors, "program", source, false);
        (DivergenceKind::Rejection, format!("program {number} is rejected\n{errors}"))
    })
}

/// A check's verdict. The error is the report.
type Checked = Result<(), String>;

fn check_ir(program: &Arc<Program>) -> Checked {
    let read = Program::from_json(&program.to_json()).map_err(|error| error.to_string())?;
    agree("the IR", ("compiled", &**program), ("read from JSON", &read))
}

struct Run<'a> {
    programs: &'a [Arc<Program>],
    new_subject: &'a dyn Fn() -> Box<dyn Kernel>,
    trial: &'a mut Trial,
    oracle: Reference,
    subject: Box<dyn Kernel>,
    /// Kernels that are given no command, and see only the log.
    replayed_oracle: Reference,
    replayed_subject: Box<dyn Kernel>,
    /// The events so far, as read back from their JSON form.
    log: Vec<Event>,
    /// The oracle's, after the last command.
    state: Option<Snapshot>,
}

impl<'a> Run<'a> {
    fn new(
        programs: &'a [Arc<Program>],
        new_subject: &'a dyn Fn() -> Box<dyn Kernel>,
        trial: &'a mut Trial,
    ) -> Self {
        Self {
            programs,
            new_subject,
            trial,
            oracle: Reference::new(programs[0].clone()),
            subject: new_subject(),
            replayed_oracle: Reference::new(programs[0].clone()),
            replayed_subject: new_subject(),
            log: vec![],
            state: None,
        }
    }

    fn play(mut self, schedule: &mut dyn Schedule) -> Checked {
        while let Some(entries) = schedule.next(self.situation()) {
            for entry in entries {
                self.trial.schedule.push(entry.clone());
                // Shrinking may leave a fork with no instance before it.
                match (&entry.order, entry.order.command(self.programs, self.state.as_ref())) {
                    (_, None) => {}
                    (Order::Fork(_), Some(command)) => self.fork(&command)?,
                    (_, Some(command)) => self.execute(&command)?,
                }
                entry.restart.map_or(Ok(()), |restart| self.restart(restart))?;
            }
        }
        self.trial.tally(&self.oracle);
        // As text, because `==` on values cannot see the sign of a zero.
        let (expected, seen) = (to_json(&self.state), to_json(&self.subject.export()));
        agree("the text of the last state", ("reference", &expected), ("optimized", &seen))?;
        damage::check_log(&self.programs[0], &self.log)?;
        self.state.as_ref().map_or(Ok(()), |state| damage::check_state(&self.programs[0], state))
    }

    fn situation(&self) -> Situation<'_> {
        let recent = SemanticRule::ALL.iter().map(|rule| self.oracle.exercised(*rule));
        let work = recent.chain(self.trial.exercised).sum();
        Situation { programs: self.programs, state: self.state.as_ref(), work }
    }

    fn execute(&mut self, command: &Command) -> Checked {
        let mut events = vec![];
        let answer = execute_on_both(&mut self.oracle, &mut *self.subject, command, &mut events);
        let before = std::mem::replace(&mut self.state, self.oracle.export());
        match answer {
            Err(Refusal::Diverged { report }) => return Err(report),
            Err(_) => {
                agree("the log of a refusal", ("expected", &vec![]), ("written", &events))?;
                agree("the state around a refusal", ("before", &before), ("after", &self.state))?;
            }
            Ok(reply) => self.trial.count_firings(&reply),
        }
        agree("the state", ("reference", &self.state), ("optimized", &self.subject.export()))?;

        // With no new event the replayed kernels stay as they were, and so must the live ones.
        if events.is_empty() {
            return agree("the state, with no event,", ("before", &before), ("after", &self.state));
        }
        let events = through_json("the log", &events)?;
        replay("reference", &mut self.replayed_oracle, &events)?;
        replay("optimized", &mut *self.replayed_subject, &events)?;
        self.log.extend(events);
        self.is_current("reference, replayed", &self.replayed_oracle)?;
        self.is_current("optimized, replayed", &*self.replayed_subject)
    }

    /// Gives the command to new kernels with an empty log. Unless they refuse, the run goes on there.
    fn fork(&mut self, command: &Command) -> Checked {
        let mut fork = Run::new(self.programs, self.new_subject, self.trial);
        fork.execute(&through_json("the command", command)?)?;
        let Run { oracle, subject, replayed_oracle, replayed_subject, log, state, .. } = fork;
        if state.is_none() {
            self.trial.tally(&oracle);
            return Ok(());
        }
        self.trial.tally(&self.oracle);
        (self.oracle, self.subject, self.log, self.state) = (oracle, subject, log, state);
        (self.replayed_oracle, self.replayed_subject) = (replayed_oracle, replayed_subject);
        Ok(())
    }

    fn restart(&mut self, restart: Restart) -> Checked {
        let (label, kernel): (_, &mut dyn Kernel) = match restart {
            Restart::OptimizedFromLog | Restart::OptimizedFromSnapshot => {
                self.subject = (self.new_subject)();
                ("optimized", &mut *self.subject)
            }
            Restart::ReferenceFromLog | Restart::ReferenceFromSnapshot => {
                self.trial.tally(&self.oracle);
                self.oracle = Reference::new(self.programs[0].clone());
                ("reference", &mut self.oracle)
            }
        };
        match (restart, &self.state) {
            (Restart::OptimizedFromSnapshot | Restart::ReferenceFromSnapshot, Some(state)) => {
                kernel
                    .import(&through_json("the snapshot", state)?)
                    .map_err(|error| format!("the {label} kernel refuses the snapshot: {error}"))?
            }
            _ => replay(label, kernel, &self.log)?,
        }
        self.is_current("reference, restarted", &self.oracle)?;
        self.is_current("optimized, restarted", &*self.subject)
    }

    /// Checks that a rebuilt kernel is in the live state.
    fn is_current(&self, label: &str, kernel: &dyn Kernel) -> Checked {
        agree("the state", ("live", &self.state), (label, &kernel.export()))?;
        agree("the status", ("live", &self.oracle.status()), (label, &kernel.status()))?;
        agree("what is pending", ("live", &self.oracle.pending()), (label, &kernel.pending()))
    }
}

fn replay(label: &str, kernel: &mut dyn Kernel, events: &[Event]) -> Checked {
    events.iter().try_for_each(|event| {
        let refused =
            |error| format!("the {label} kernel cannot replay {}: {error}", to_json(event));
        kernel.replay(event).map_err(refused)
    })
}

fn through_json<T: Serialize + DeserializeOwned + PartialEq>(
    what: &str,
    it: &T,
) -> Result<T, String> {
    let read =
        json::read(&to_json(it)).map_err(|error| format!("{what} is unreadable: {error}"))?;
    agree(what, ("written", it), ("read from JSON", &read)).map(|()| read)
}

fn agree<T: Serialize + PartialEq>(what: &str, left: (&str, &T), right: (&str, &T)) -> Checked {
    difference(what, left, right).map_or(Ok(()), Err)
}

pub(super) fn to_json(it: &impl Serialize) -> String {
    serde_json::to_string(it).expect("the vocabulary has only string keys")
}
