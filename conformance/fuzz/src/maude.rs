//! Runs one program and schedule on the oracle and then in Maude, and compares what they did.

use serde::Serialize;
use std::sync::Arc;
use whip_conformance::differential::{
    DivergenceKind, Entry, Model, Played, Schedule, Situation, Trial, to_json,
};
use whip_core::command::Command;
use whip_core::event::Event;
use whip_core::ir::Program;
use whip_core::kernel::Kernel;
use whip_core::semantic_rule::SemanticRule;
use whip_engine::lockstep::difference;
use whip_maude::{Exchange, Maude};
use whip_reference::Reference;

pub(crate) struct MaudeModel<'a>(pub &'a Maude);

impl Model for MaudeModel<'_> {
    fn play(
        &self,
        programs: &[Arc<Program>],
        schedule: &mut dyn Schedule,
        trial: &mut Trial,
    ) -> Played {
        let (commands, expected) = on_the_oracle(programs, schedule, trial);
        let log = expected.iter().flat_map(|exchange| &exchange.events);
        let transcript = (self.0.run(&programs[0], &commands, log))
            .map_err(|error| (DivergenceKind::Unanswered, error.to_string()))?;
        trial.reached = transcript.reached;

        let seen = &transcript.exchanges;
        for (at, expected) in expected.iter().enumerate() {
            if let Some(found) = first_difference(expected, seen.get(at)) {
                trial.schedule.truncate(at + 1);
                let command = to_json(&commands[at]);
                return Err((DivergenceKind::Difference, format!("command: {command}\n{found}")));
            }
        }
        Ok(())
    }
}

fn on_the_oracle(
    programs: &[Arc<Program>],
    schedule: &mut dyn Schedule,
    trial: &mut Trial,
) -> (Vec<Command>, Vec<Exchange>) {
    let mut oracle = Reference::new(programs[0].clone());
    let (mut commands, mut exchanges) = (vec![], vec![]);
    loop {
        trial.exercised = std::array::from_fn(|at| oracle.exercised(SemanticRule::ALL[at]));
        let (state, work) = (oracle.export(), trial.exercised.iter().sum());
        let Some(entries) = schedule.next(Situation { programs, state: state.as_ref(), work })
        else {
            return (commands, exchanges);
        };
        for entry in entries {
            let Some(command) = entry.order.command(programs, state.as_ref()) else { continue };
            // Maude keeps no log to restart from.
            trial.schedule.push(Entry { restart: None, ..entry });
            let mut events = vec![];
            let answer = oracle.execute(&command, &mut events);
            answer.iter().for_each(|reply| trial.count_firings(reply));
            commands.push(command);
            let events = events.into_iter().map(Event::bare).collect();
            exchanges.push(Exchange { events, answer });
        }
    }
}

fn first_difference(expected: &Exchange, seen: Option<&Exchange>) -> Option<String> {
    let Some(seen) = seen else { return Some("Maude's transcript ends before it".into()) };
    let in_event = |at: usize| {
        let what = format!("event {} of this command", at + 1);
        between(&what, &expected.events.get(at), &seen.events.get(at))
    };
    (0..expected.events.len().max(seen.events.len()))
        .find_map(in_event)
        .or_else(|| between("the answer", &expected.answer, &seen.answer))
        // `==` on values cannot see the sign of a zero.
        .or_else(|| between("the sign of a zero", &to_json(expected), &to_json(seen)))
}

fn between<T: Serialize + PartialEq>(what: &str, expected: &T, seen: &T) -> Option<String> {
    difference(what, ("reference", expected), ("maude", seen))
}
