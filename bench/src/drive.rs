//! Runs a workload on bare kernel commands, completing each turn at once.

use whip_core::catalogue::Kind;
use whip_core::command::Command;
use whip_core::event::Event;
use whip_core::ir::{BODY, Ending, Program};
use whip_core::state::{Outcome, Settled};
use whip_core::value::Value;

/// Few enough that their events fit one line of the adapter protocol.
const FIRINGS_PER_STEP: u64 = 4096;

/// The events that a command wrote, and whether it left a move ready.
pub type Answered = Result<(Vec<Event>, bool), String>;

/// Gives the payload that the workflow completes with, and how many firings the events told of.
pub fn drive(
    program: &Program,
    input: Value,
    mut execute: impl FnMut(Command) -> Answered,
) -> Result<(Value, u64), String> {
    execute(Command::Start { instance: "bench".into(), version: "1".into(), input })?;
    let is_table =
        |name: &str| program.rules.iter().take_while(|it| it.table).any(|it| *it.name == *name);
    let (mut firings, mut pending) = (0, vec![]);
    loop {
        let (events, goes_on) = execute(Command::Step { now: 0, limit: FIRINGS_PER_STEP })?;
        for event in events {
            match event {
                Event::Committed(commit) => {
                    firings += u64::from(commit.block.id == BODY && !is_table(&commit.block.rule));
                    pending.extend(commit.requested);
                }
                Event::Discarded { block, .. } => firings += u64::from(block.id == BODY),
                Event::Ended { terminal, .. } if terminal.ending == Ending::Complete => {
                    return Ok((terminal.payload, firings));
                }
                _ => {}
            }
        }
        if !goes_on && pending.is_empty() {
            return Err("the workflow came to rest without completing".into());
        }
        for request in pending.extract_if(.., |_| !goes_on) {
            if !request.is(Kind::Tell) {
                return Err(format!("it requests `{}`, and only turns are answered", request.kind));
            }
            let (effect, name) = (request.id, || "bench".into());
            execute(Command::Claim { effect, now: 0, provider: name(), worker: name() })?;
            let outcome =
                Outcome { status: Settled::Completed, summary: name(), value: Value::Null };
            execute(Command::Settle { effect, attempt: 1, generation: 0, outcome })?;
        }
    }
}
