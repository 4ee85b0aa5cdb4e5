//! The commands with which a schedule begins.

use super::features::Feature;
use super::schedule::claim;
use super::types::CLASSES;
use super::values::{Outside, START_MILLIS, spoiled};
use whip_conformance::dice::Dice;
use whip_core::command::Command;
use whip_core::value::Value;

/// `start`, perhaps after commands that must be refused.
pub(super) fn opening(outside: Outside, mut dice: Dice) -> Vec<Command> {
    let inputs = outside.program.inputs.iter();
    let input =
        Value::object(inputs.map(|it| (&*it.name, outside.fitting(&it.ty, dice.fork(&it.name)))));
    let mut commands = vec![];
    if outside.features.has(Feature::Misuse) && dice.chance(25) {
        commands.push(dice.pick(&[
            start(spoiled(&input, dice)),
            start(spoiled(&input, dice.fork("again"))),
            Command::Step { now: START_MILLIS, limit: 1 },
            Command::Tick { now: START_MILLIS },
            Command::Assert,
            Command::Admit { class: CLASSES[0].into(), value: Value::Null, key: "key0".into() },
            claim(1, START_MILLIS),
        ]));
    }
    if outside.features.has(Feature::Misuse) && dice.chance(10) {
        let early = [
            (Feature::Withdrawals, Command::Withdraw { key: "key0".into() }),
            (Feature::Children, Command::Notify { effect: 1, name: "".into(), value: Value::Null }),
            (Feature::Pauses, Command::Resume),
            (Feature::Cancellation, Command::Cancel),
            (Feature::Retries, Command::Retry { effect: 1, now: START_MILLIS }),
            (Feature::Cuts, Command::Checkpoint { cut: "a".into() }),
            (Feature::Cuts, Command::Restore { cut: "a".into() }),
        ];
        let early = early.into_iter().filter(|(feature, _)| outside.features.has(*feature));
        commands.extend(dice.among(early).map(|(_, command)| command));
    }
    commands.push(start(input));
    commands
}

pub(super) fn start(input: Value) -> Command {
    Command::Start { instance: "fuzz".into(), version: "1".into(), input }
}
