//! Runs a program and its commands in Maude, and reads what happened and which labels were reached.

use crate::command::{command, spellings};
use crate::process::{MaudeError, Process};
use crate::program::program_term;
use crate::term::{call, list, read_string};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use whip_core::command::{Command, Refusal, Reply};
use whip_core::event::Event;
use whip_core::ir::Program;
use whip_core::json;

/// Maude processes, each of which runs many programs: one for each thread that asks at once.
pub struct Maude {
    idle: Mutex<Vec<Process>>,
}

/// What one command wrote and answered.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Exchange {
    pub events: Vec<Event>,
    pub answer: Result<Reply, Refusal>,
}

pub struct Transcript {
    pub exchanges: Vec<Exchange>,
    /// How often Maude's profiler saw each label's equations applied.
    pub reached: BTreeMap<String, u64>,
}

impl Maude {
    /// Finds `maude` on PATH, and checks that it takes the embedded semantics with no warning.
    pub fn start() -> Result<Self, MaudeError> {
        Ok(Self { idle: Mutex::new(vec![Process::start()?]) })
    }

    /// Runs `commands` on a new instance. `log` is what a kernel wrote for them; it only tells
    /// which keys are worth hashing.
    pub fn run<'a>(
        &self,
        program: &Program,
        commands: impl IntoIterator<Item = &'a Command>,
        log: impl IntoIterator<Item = &'a Event>,
    ) -> Result<Transcript, MaudeError> {
        let commands: Vec<_> = commands.into_iter().map(command).collect::<Result<_, _>>()?;
        let term = call!("transcript", program_term(program), spellings(log), list(commands));
        let idle = self.idle().pop();
        let mut process = idle.map_or_else(Process::start, Ok)?;
        let lines = process.ask(&format!("reduce in TRANSCRIPT : {term} .\nshow profile .\n"))?;
        self.idle().push(process);
        read(&lines)
    }

    fn idle(&self) -> MutexGuard<'_, Vec<Process>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A warning would come before the result, and a stuck term has no sort, so both are refused.
fn read(lines: &[String]) -> Result<Transcript, MaudeError> {
    let result = lines.first().map_or("", String::as_str);
    let unexpected = |why: String| MaudeError::Unexpected(format!("{why}{result}"));
    let text = result.strip_prefix("result String: ").and_then(read_string);
    let text = text.ok_or_else(|| unexpected(String::new()))?;
    let exchanges = json::read(&text).map_err(|error| unexpected(format!("{error}, in ")))?;
    Ok(Transcript { exchanges, reached: reached(&lines[1..]) })
}

/// The profile prints each equation that was tried, and on the next line how often it applied.
fn reached(profile: &[String]) -> BTreeMap<String, u64> {
    let entry = |lines: &[String]| {
        let (_, attributes) = lines[0].strip_suffix("] .")?.rsplit_once(" [")?;
        let label = attributes.split_once("label ")?.1.split(' ').next()?;
        let count = lines[1].split_once("rewrites: ")?.1.split(' ').next()?;
        Some((label.to_string(), count.parse::<u64>().ok()?))
    };
    let mut reached = BTreeMap::new();
    for (label, count) in profile.windows(2).filter_map(entry) {
        *reached.entry(label).or_default() += count;
    }
    reached
}

#[cfg(test)]
mod tests {
    use super::*;

    const RESULT: &str = r#"result String: "[{\"events\":[],\"answer\":{\"Ok\":\"done\"}}]""#;

    fn read_text(text: &str) -> Result<Transcript, MaudeError> {
        read(&text.lines().map(String::from).collect::<Vec<_>>())
    }

    #[test]
    fn a_label_counts_the_rewrites_of_its_equations_and_not_their_tries() {
        let profile = "eq f(X) = X [label fire] .\nrewrites: 2 (1%)\n\
                       eq g(X) = X [owise label fire] .\nrewrites: 3 (1%)\n\
                       eq h(X) = X [owise] .\nrewrites: 7 (1%)\n\
                       ceq k(X) = X if X [label keep] .\nlhs matches: 9\trewrites: 0 (0%)";
        let transcript = read_text(&format!("{RESULT}\n{profile}")).unwrap();
        assert_eq!(transcript.exchanges, [Exchange { events: vec![], answer: Ok(Reply::Done) }]);
        assert_eq!(transcript.reached, [("fire".into(), 5), ("keep".into(), 0)].into());
    }

    #[test]
    fn a_warning_a_stuck_term_and_silence_are_errors() {
        let warned = format!("Warning: <standard input>, line 9: bad token\n{RESULT}");
        for text in [&warned, "result [Names]: transcript(x)", r#"result String: "[1]""#, ""] {
            assert!(matches!(read_text(text), Err(MaudeError::Unexpected(_))), "{text}");
        }
    }
}
