//! Runs the same commands on the oracle and in Lean, and compares all that they give.

use crate::driver::Driver;
use crate::wire::agrees;
use serde::Deserialize;
use serde_json::{Value as Json, json};
use std::sync::Arc;
use whip_core::command::Refusal;
use whip_core::{Command, Event, Kernel, Program};
use whip_reference::Reference;

/// A command's events, or its refusal.
pub type Answer = Result<Vec<Event>, Refusal>;

#[derive(Deserialize)]
struct Transcript {
    answers: Vec<Json>,
    state: Json,
}

/// The oracle's answers, if Lean gives the same ones and ends in the same state.
pub fn on_both(
    lean: &mut Driver,
    program: &Arc<Program>,
    commands: &[Command],
) -> Result<Vec<Answer>, String> {
    let mut oracle = Reference::new(program.clone());
    let execute = |command| {
        let mut events = vec![];
        oracle.execute(command, &mut events).map(|_| events)
    };
    let answers: Vec<Answer> = commands.iter().map(execute).collect();
    let run = json!({ "program": program, "commands": commands, "keys": keys(&answers) });
    let transcript: Transcript = lean.ask(json!({ "run": run }))?;
    if transcript.answers.len() != answers.len() {
        return Err(format!("{} answers to {} commands", transcript.answers.len(), answers.len()));
    }
    for ((command, answer), modelled) in commands.iter().zip(&answers).zip(&transcript.answers) {
        let (answer, at) = (json!(answer), || format!("at {}", json!(command)));
        let events = |json: &Json| json["Ok"].as_array().cloned().unwrap_or_default();
        if !agrees(modelled, &answer) {
            let mut pairs = events(modelled).into_iter().zip(events(&answer));
            let first = pairs.find(|(lean, rust)| !agrees(lean, rust));
            let (lean, rust) = first.unwrap_or((modelled.clone(), answer));
            return Err(difference(&at(), &lean, &rust));
        }
    }
    let mut state = json!(oracle.export());
    // Lean withdraws nothing, so it keeps the admission keys without their facts.
    if let Some(Json::Object(admitted)) = state.get("admitted") {
        state["admitted"] = admitted.keys().cloned().collect();
    }
    if agrees(&transcript.state, &state) {
        Ok(answers)
    } else {
        Err(difference("in the last state", &transcript.state, &state))
    }
}

pub fn events(answers: &[Answer]) -> impl Iterator<Item = &Event> {
    answers.iter().flatten().flatten()
}

/// Lean has no hash, so it looks each key up by rule, facts and site. `keys.rs` tests the rest.
fn keys(answers: &[Answer]) -> Vec<Json> {
    let mut keys = vec![];
    for event in events(answers) {
        if let Event::Committed(commit) = event {
            let (rule, facts) = (&commit.block.rule, &commit.block.facts);
            keys.extend(
                commit.requested.iter().map(|it| json!([[rule, [facts, it.site]], it.key])),
            );
        }
    }
    keys
}

fn difference(place: &str, lean: &Json, rust: &Json) -> String {
    format!(
        "they differ {place}\nLean: {:.2000}\nRust: {:.2000}",
        lean.to_string(),
        rust.to_string()
    )
}
