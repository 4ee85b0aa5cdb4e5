//! Tests of the kernel through its public interface, on programs given as source or as IR.

mod crowds;
mod effort;
mod expected;
mod inconsistent;
mod ir;
mod oracle;
mod random_ir;
mod random_runs;
mod rows;
mod scopes;
mod updates;
mod withdrawal;

use std::sync::Arc;
use whip_core::command::{Command, Progress, Reply};
use whip_core::dice::Dice;
use whip_core::event::Event;
use whip_core::ir::Program;
use whip_core::kernel::Kernel;
use whip_core::state::{EffectId, FactId, Outcome, Settled};
use whip_core::value::Value;
use whip_optimized::{Optimized, Switches};

fn program(items: &str) -> Arc<Program> {
    let compiled = whip_compiler::compile(&format!("@service\nworkflow Test\n{items}"), None);
    Arc::new(compiled.program.unwrap_or_else(|| panic!("{items}\n{:#?}", compiled.diagnostics)))
}

/// All on, each one off, and all off.
fn settings() -> Vec<Switches> {
    let off = |switches: Switches, name: &&str| switches.without(name).unwrap();
    let on = Switches::default().audited();
    let singles = Switches::NAMES.iter().map(|name| off(on, name));
    singles.chain([on, Switches::NAMES.iter().fold(on, off)]).collect()
}

fn start() -> Command {
    let input = Value::Object(Default::default());
    Command::Start { instance: "test".into(), version: "1".into(), input }
}

/// Runs a scenario under every setting. Its log and its snapshot must each give its state again.
fn check_program(program: &Arc<Program>, scenario: impl Fn(&mut Session)) {
    for switches in settings() {
        println!("{switches:?}");
        let mut session = Session::new(program, switches);
        scenario(&mut session);
        let state = session.kernel.export().unwrap();
        let [mut replayed, mut imported] =
            [(); 2].map(|()| Optimized::with_switches(program.clone(), switches));
        session.log.iter().try_for_each(|event| replayed.replay(event)).unwrap();
        imported.import(&state).unwrap();
        assert_eq!(replayed.export().unwrap(), state);
        assert_eq!(imported.export().unwrap(), state);
    }
}

/// A started kernel and its log.
struct Session {
    kernel: Optimized,
    log: Vec<Event>,
}

impl Session {
    fn new(program: &Arc<Program>, switches: Switches) -> Self {
        let kernel = Optimized::with_switches(program.clone(), switches);
        let mut session = Self { kernel, log: vec![] };
        session.execute(start());
        session
    }

    fn execute(&mut self, command: Command) -> Reply {
        self.kernel.execute(&command, &mut self.log).unwrap()
    }

    fn admit<const N: usize>(&mut self, class: &str, fields: [(&str, Value); N]) {
        let key = self.log.len().to_string().into();
        self.execute(Command::Admit { class: class.into(), value: Value::object(fields), key });
    }

    fn admit_as(&mut self, key: &str, class: &str, k: i64) {
        let value = Value::object([("k", Value::Int(k))]);
        self.execute(Command::Admit { class: class.into(), value, key: key.into() });
    }

    fn withdraw(&mut self, key: &str) {
        self.execute(Command::Withdraw { key: key.into() });
    }

    fn step_at_most(&mut self, limit: u64) -> Progress {
        match self.execute(Command::Step { now: 0, limit }) {
            Reply::Stepped(progress) => progress,
            other => panic!("{other:?}"),
        }
    }

    /// Steps to rest, and gives the tuple of each block of this rule that was committed.
    fn step(&mut self, rule: &str) -> Vec<Vec<FactId>> {
        let before = self.log.len();
        assert!(self.step_at_most(u64::MAX).at_rest);
        let tuple = |event: &Event| match event {
            Event::Committed(commit) if &*commit.block.rule == rule => {
                Some(commit.block.facts.clone())
            }
            _ => None,
        };
        self.log[before..].iter().filter_map(tuple).collect()
    }

    fn settle(&mut self, effect: EffectId, status: Settled, summary: &str) {
        self.execute(Command::Claim {
            effect,
            now: 0,
            provider: "test".into(),
            worker: "1".into(),
        });
        let outcome = Outcome { status, summary: summary.into(), value: Value::Null };
        self.execute(Command::Settle { effect, attempt: 1, generation: 0, outcome });
    }
}
