//! A short life for a program that no compiler vouches for.

use std::sync::Arc;
use whip_conformance::dice::Dice;
use whip_core::command::{Command, Refusal};
use whip_core::event::Event;
use whip_core::ir::{Program, Type};
use whip_core::kernel::Kernel;
use whip_core::state::{Outcome, Settled};
use whip_core::value::Value;
use whip_engine::lockstep::Lockstep;
use whip_providers::sample::sample;

/// The oracle tries every tuple, so its time is exponential in the patterns of a rule.
const MOST_PATTERNS: usize = 5;

/// Any command may be refused, but the kernels must agree, and must read their own log and export.
pub fn on_both_kernels(program: Program, dice: &mut Dice) {
    if program.rules.iter().any(|rule| rule.patterns.len() > MOST_PATTERNS) {
        return;
    }
    let program = Arc::new(program);
    let value = |ty: &Type| sample(&program, ty, None).unwrap_or_default();
    let (mut kernel, mut log) = (Lockstep::new(program.clone()), Vec::<Event>::new());
    let mut run = |kernel: &mut Lockstep, command| {
        if let Err(Refusal::Diverged { report }) = kernel.execute(&command, &mut log) {
            panic!("{report}");
        }
    };
    let input = program.inputs.iter().map(|input| (input.name.clone(), value(&input.ty))).collect();
    let input = Value::Object(input);
    run(&mut kernel, Command::Start { instance: "i".into(), version: "v".into(), input });
    for now in [0, 1_000, 1 << 50] {
        if let Some(class) = dice.among(program.classes.keys().cloned()) {
            let (value, key) = (value(&Type::Class(class.clone())), now.to_string().into());
            run(&mut kernel, Command::Admit { class, value, key });
        }
        run(&mut kernel, Command::Step { now, limit: 8 });
        for pending in kernel.pending() {
            let effect = pending.request.id;
            let rule = program.rules.iter().find(|rule| rule.name == pending.rule).unwrap();
            let request = rule.requests().nth(pending.request.site as usize).unwrap();
            let (status, value) = match dice.below(4) {
                0 => continue,
                1 => (Settled::Failed, Value::Null),
                _ => (Settled::Completed, value(&request.output)),
            };
            run(&mut kernel, Command::Notify { effect, name: "half".into(), value: value.clone() });
            run(
                &mut kernel,
                Command::Claim { effect, now, provider: "p".into(), worker: "w".into() },
            );
            let outcome = Outcome { status, summary: "said".into(), value };
            run(&mut kernel, Command::Settle { effect, attempt: 1, generation: 0, outcome });
        }
        run(&mut kernel, Command::Tick { now });
    }
    run(&mut kernel, Command::Assert);
    let Some(state) = kernel.export() else { return };
    let (mut replayed, mut imported) = (Lockstep::new(program.clone()), Lockstep::new(program));
    log.iter().for_each(|event| replayed.replay(event).unwrap());
    imported.import(&state).unwrap();
    assert!(replayed.export() == Some(state) && imported.export() == replayed.export());
}
