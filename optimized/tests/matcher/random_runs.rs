//! Holds the kernel to the oracle on random IR and commands, and through replay and import.

use crate::ir::CLASSES;
use crate::random_ir::{NOTICES, random_program};
use crate::{Dice, settings, start};
use std::collections::BTreeMap;
use std::sync::Arc;
use whip_core::command::{CancelPolicy, Command, Reply};
use whip_core::event::Event;
use whip_core::ir::{Program, Trigger};
use whip_core::kernel::Kernel;
use whip_core::state::{BlockCategory, Effect, EffectStatus, Obstacle, Outcome, Settled, Snapshot};
use whip_core::value::Value;
use whip_optimized::{Optimized, Switches};
use whip_reference::Reference;

const SEEDS: u64 = 200;
const COMMANDS: usize = 100;

/// How often each thing happened.
type Coverage = BTreeMap<&'static str, u64>;

fn random_value(dice: &mut Dice) -> Value {
    let small = Value::Int(dice.below(3) as i64);
    let odd = dice.pick(&[Value::Float(1.0), Value::Null, Value::string("why")]);
    if dice.below(6) == 0 { odd } else { small }
}

fn about_effect(dice: &mut Dice, state: &Snapshot, effect: &Effect) -> Command {
    let (attempt, generation) = (effect.attempts, state.timeline.generation);
    let (status, effect) = (&effect.status, effect.request.id);
    match (dice.below(8), status) {
        (0..=2, _) => {
            Command::Notify { effect, name: dice.pick(&NOTICES).into(), value: random_value(dice) }
        }
        (_, EffectStatus::Settled(_)) => Command::Retry { effect, now: 0 },
        (3, EffectStatus::Running) => {
            Command::Lose { effect, attempt, generation, repeatable: true }
        }
        (_, EffectStatus::Running) => {
            let (status, value) = dice.pick(&[
                (Settled::Completed, 1),
                (Settled::Completed, 2),
                (Settled::Failed, 0),
            ]);
            let value = if value == 0 { Value::Null } else { Value::Int(value) };
            let outcome = Outcome { status, summary: "".into(), value };
            Command::Settle { effect, attempt, generation, outcome }
        }
        (3, _) => {
            let obstacle = Obstacle { category: BlockCategory::Provider, detail: "".into() };
            Command::Block { effect, obstacle }
        }
        _ => Command::Claim { effect, now: 0, provider: "p".into(), worker: "w".into() },
    }
}

fn random_command(dice: &mut Dice, state: &Snapshot) -> Command {
    let key = dice.below(8);
    let class = if dice.below(12) == 0 { dice.pick(&CLASSES) } else { CLASSES[key % 3] };
    let (key, cut) = (key.to_string().into(), "cut".into());
    let running = state.effects.iter().find(|effect| effect.status == EffectStatus::Running);
    match dice.below(50) {
        0 => Command::Tick { now: 1000 },
        1 => Command::Checkpoint { cut },
        2 => Command::Restore { cut },
        3 => Command::Revise {
            version: format!("v{}", state.timeline.epoch).into(),
            program: random_program(dice).into(),
            carry: Default::default(),
            cancel: dice.pick(&[CancelPolicy::Keep, CancelPolicy::Keep, CancelPolicy::Queued]),
        },
        4..=8 => Command::Withdraw { key },
        9..=20 => Command::Step { now: 0, limit: dice.pick(&[1, 3, 9]) },
        21..=38 if !state.effects.is_empty() => {
            let any = &state.effects[dice.below(state.effects.len())];
            let effect = running.filter(|_| dice.below(2) == 0).unwrap_or(any);
            about_effect(dice, state, effect)
        }
        _ => Command::Admit {
            class: class.into(),
            value: Value::object([("k", random_value(dice))]),
            key,
        },
    }
}

/// What kind of block an event of epoch 0 commits.
fn trigger_name(program: &Program, event: &Event) -> Option<&'static str> {
    let Event::Committed(commit) = event else { return None };
    let rule = program.rules.iter().find(|rule| rule.name == commit.block.rule)?;
    match rule.awaits().find(|each| each.block == commit.block.id)?.trigger {
        Trigger::Quiet { .. } => Some("quiet"),
        Trigger::Broken { .. } => Some("lapse"),
        Trigger::Notice { .. } => Some("notice"),
        Trigger::Outcome { .. } | Trigger::UnhandledFailure => None,
    }
}

fn run(seed: u64, coverage: &mut Coverage) {
    let mut dice = Dice::new(seed);
    let program = Arc::new(random_program(&mut dice));
    let mut oracle = Reference::new(program.clone());
    // The first only executes. The second also imports, and the third also replays.
    let switches = [Switches::default(), dice.pick(&settings()), Switches::default()];
    let mut kernels = switches.map(|switches| Optimized::with_switches(program.clone(), switches));
    let mut command = start();
    for at in 0..COMMANDS {
        let mut expected = vec![];
        let reply = oracle.execute(&command, &mut expected);
        let state = oracle.export().unwrap();
        for (number, kernel) in kernels.iter_mut().enumerate() {
            let context = || {
                format!(
                    "seed {seed}, kernel {number}, command {at}: {command:?}\n{}",
                    program.to_json()
                )
            };
            if number == 2 && dice.below(2) == 0 {
                let replayed = expected.iter().try_for_each(|event| kernel.replay(event));
                assert_eq!(replayed, Ok(()), "{}", context());
            } else {
                let mut events = vec![];
                let answer = kernel.execute(&command, &mut events);
                assert_eq!((&events, &answer), (&expected, &reply), "{}", context());
            }
            if at % 5 == 4 {
                assert_eq!(kernel.export().unwrap(), state, "{}", context());
            }
        }
        if dice.below(20) == 0 {
            kernels[1].import(&state).unwrap();
        }
        let blocks = expected.iter().filter(|_| state.timeline.epoch == 0);
        let selects = matches!(&reply, Ok(Reply::Claimed { rows, .. }) if !rows.is_empty());
        let withdraws = matches!(expected[..], [Event::Withdrawn { .. }]);
        let others = [selects.then_some("select"), withdraws.then_some("withdraw")];
        for name in blocks.map(|event| trigger_name(&program, event)).chain(others).flatten() {
            *coverage.entry(name).or_default() += 1;
        }
        command = random_command(&mut dice, &state);
    }

    let source = Box::new(oracle.export().unwrap());
    let fork = Command::Fork { instance: "fork".into(), source, cut: None };
    let (mut oracle, mut kernel) = (Reference::new(program.clone()), Optimized::new(program));
    for command in [fork, Command::Step { now: 0, limit: 9 }] {
        let (mut events, mut expected) = (vec![], vec![]);
        let replies =
            [kernel.execute(&command, &mut events), oracle.execute(&command, &mut expected)];
        assert_eq!((&events, &replies[0]), (&expected, &replies[1]), "seed {seed}, in a fork");
    }
}

#[test]
fn random_ir_and_commands_agree_with_the_oracle() {
    let mut coverage = Coverage::new();
    (0..SEEDS).for_each(|seed| run(seed, &mut coverage));
    println!("{coverage:?}");
    for name in ["quiet", "lapse", "notice", "select", "withdraw"] {
        assert!(coverage.get(name).is_some_and(|times| *times > SEEDS / 10), "{coverage:?}");
    }
}
