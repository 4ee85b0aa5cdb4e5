//! Runs a program under a few schedules, and compares another program's events with its own.

use crate::generate::{START_MILLIS, fitting};
use std::sync::Arc;
use whip_conformance::dice::Dice;
use whip_core::catalogue::{Holds, Kind};
use whip_core::command::{Command, Refusal, Reply};
use whip_core::event::Event;
use whip_core::ir::{Program, Trigger, Type};
use whip_core::kernel::Kernel;
use whip_core::state::{Effect, InstanceStatus, Outcome, Settled};
use whip_core::time::Millis;
use whip_core::value::Value;
use whip_engine::lockstep::difference;
use whip_optimized::Optimized;

/// For each schedule, the share of outcomes in a hundred that are no success.
const MISHAPS: [usize; 4] = [0, 15, 35, 60];

const MOVES: usize = 16;
const FIRINGS_IN_A_STEP: u64 = 6;

/// A command, its answer and its events.
type Exchange = (Command, Result<Reply, Refusal>, Vec<Event>);

pub(super) struct Original {
    program: Arc<Program>,
    /// The last program that was found to behave as the original does.
    latest: Arc<Program>,
    dice: Dice,
    /// They are made only once a program's IR differs.
    runs: Vec<Vec<Exchange>>,
}

impl Original {
    pub fn new(program: Program, dice: Dice) -> Self {
        let program = Arc::new(program);
        Self { latest: program.clone(), program, dice, runs: vec![] }
    }

    /// The error is the first difference.
    pub fn compare(&mut self, other: Program) -> Result<(), String> {
        if other == *self.latest {
            return Ok(());
        }
        self.latest = Arc::new(other);
        if self.runs.is_empty() {
            let run = |mishaps| Run::new(&self.program, self.dice.split()).play(mishaps);
            self.runs = MISHAPS.map(run).into();
        }
        for run in &self.runs {
            let mut kernel = Optimized::new(self.latest.clone());
            for (at, (command, answer, events)) in run.iter().enumerate() {
                let seen = exchange(&mut kernel, command.clone());
                let what = format!("command {} of its schedule", at + 1);
                let sides = (("original", &(events, answer)), ("rewritten", &(&seen.2, &seen.1)));
                difference(&what, sides.0, sides.1).map_or(Ok(()), Err)?;
            }
        }
        Ok(())
    }
}

fn exchange(kernel: &mut Optimized, command: Command) -> Exchange {
    let mut events = vec![];
    let answer = kernel.execute(&command, &mut events);
    // The place of a discard counts statements, which a rewrite may add.
    (command, answer, events.into_iter().map(Event::bare).collect())
}

/// A schedule that gets as deep into a program's blocks as it can. The kernel is not under test.
struct Run<'p> {
    program: &'p Program,
    kernel: Optimized,
    dice: Dice,
    now: Millis,
    exchanges: Vec<Exchange>,
}

impl<'p> Run<'p> {
    fn new(program: &'p Arc<Program>, dice: Dice) -> Self {
        let kernel = Optimized::new(program.clone());
        Self { program, kernel, dice, now: START_MILLIS, exchanges: vec![] }
    }

    fn give(&mut self, command: Command) {
        self.exchanges.push(exchange(&mut self.kernel, command));
    }

    fn value(&mut self, ty: &Type) -> Value {
        fitting(self.program, ty, self.dice.split())
    }

    fn play(mut self, mishaps: usize) -> Vec<Exchange> {
        let inputs = self.program.inputs.iter();
        let input = Value::object(inputs.map(|it| (&*it.name, self.value(&it.ty))));
        self.give(Command::Start { instance: "i".into(), version: "v".into(), input });
        for number in 0..MOVES {
            self.give(Command::Step { now: self.now, limit: FIRINGS_IN_A_STEP });
            if self.kernel.status() != Some(InstanceStatus::Running) {
                break;
            }
            let mut pending = self.kernel.pending();
            pending.retain(|effect| !effect.request.is(Kind::Scope));
            if pending.is_empty() || self.dice.chance(20) {
                self.admit(number);
            }
            for effect in pending {
                if self.dice.chance(50) {
                    self.settle(&effect, mishaps);
                }
            }
        }
        self.give(Command::Assert);
        self.exchanges
    }

    fn admit(&mut self, number: usize) {
        let matched = self.program.rules.iter().flat_map(|rule| &rule.patterns).map(|it| &it.fact);
        let classes = matched.chain(self.program.classes.keys());
        if let Some(class) =
            self.dice.among(classes.filter(|it| self.program.classes.contains_key(*it)))
        {
            let value = self.value(&Type::Class(class.clone()));
            self.give(Command::Admit {
                class: class.clone(),
                value,
                key: number.to_string().into(),
            });
        }
    }

    fn settle(&mut self, pending: &Effect, mishaps: usize) {
        let effect = pending.request.id;
        let rule =
            self.program.rules.iter().find(|rule| rule.name == pending.rule).expect("it fired");
        let request = rule.requests().nth(pending.request.site as usize).expect("it was requested");
        for inner in rule.awaits() {
            if let Trigger::Notice { sites, name } = &inner.trigger
                && sites.contains(&request.site)
            {
                let value = Value::object([("n", self.value(&Type::Int))]);
                self.give(Command::Notify { effect, name: name.clone(), value });
            }
        }
        let known = Kind::ALL
            .iter()
            .find(|kind| request.is(**kind))
            .map_or(&[][..], |it| it.result_fields());
        let (status, value) = match &request.output {
            _ if self.dice.chance(mishaps) => (
                self.dice.pick(&[Settled::Failed, Settled::TimedOut, Settled::Cancelled]),
                Value::Null,
            ),
            Type::Json if !known.is_empty() => {
                let fields = known.iter().map(|(name, holds)| match holds {
                    Holds::Variant(names) => (*name, Value::string(self.dice.pick(names))),
                    Holds::AtLeast(_) | Holds::BytesOf(_) | Holds::Rows => {
                        (*name, self.value(&Type::Int))
                    }
                    _ => (*name, self.value(&Type::String)),
                });
                (Settled::Completed, Value::object(fields))
            }
            output => (Settled::Completed, self.value(output)),
        };
        let now = pending.request.due.map_or(self.now, |due| due.max(self.now));
        self.give(Command::Claim { effect, now, provider: "p".into(), worker: "w".into() });
        let outcome = Outcome { status, summary: format!("said {effect}").into(), value };
        self.give(Command::Settle { effect, attempt: 1, generation: 0, outcome });
    }
}

#[test]
fn a_change_in_a_block_that_waits_for_a_failure_is_seen() {
    let program = |n: u8| {
        let source = format!(
            "@service workflow W class Out {{ n int }} class Job {{ n int }} agent a \
             @external rule r when Job as j => {{ tell a as t \"go\" after t fails {{ record Out {{ n {n} }} }} }}"
        );
        whip_compiler::compile(&source, None).program.unwrap()
    };
    let mut original = Original::new(program(1), Dice::new(1));
    assert_eq!(original.compare(program(1)), Ok(()));
    assert!(original.compare(program(2)).is_err());
}
