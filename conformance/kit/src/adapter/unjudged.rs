//! An adapter that no oracle follows, which it could not at the size of a benchmark or of `scale`.

use super::link::{History, Link};
use super::protocol::{KernelCommand, Load, Request, Source, line};
use crate::features::{self, Feature};
use crate::judge::{Answer, Fault, Said, Told};
use std::sync::Arc;
use std::time::Duration;
use whip_core::command::Command;
use whip_core::event::Event;
use whip_core::ir::Program;

pub struct Unjudged {
    link: Link,
    history: History,
}

impl Unjudged {
    /// The inner error is a feature that the program needs and the adapter lacks.
    pub fn start(
        command: &str,
        timeout: Duration,
        program: &Program,
        source: Source,
    ) -> Result<Result<Self, Feature>, Fault> {
        let (link, greeting) = Link::open(command, timeout)?;
        let lacking = features::of_program(program).difference(&greeting.features).next().copied();
        let load = Load { program: Arc::new(program.clone()), source: Some(source) };
        Ok(lacking.map_or(Ok(Self { link, history: History::new(&Request::Load(load)) }), Err))
    }

    pub fn answer(&mut self, command: Command) -> Result<Answer, Fault> {
        let request = line(&Request::Kernel(KernelCommand { command, source: None }));
        self.link.command(&mut self.history, &request).map(Arc::unwrap_or_clone)
    }

    /// Gives the events, and whether a step left a move ready.
    pub fn execute(&mut self, command: Command) -> Result<(Vec<Event>, bool), String> {
        match self.answer(command).map_err(|fault| fault.report)? {
            Answer::Refused(refusal) => Err(format!("it refused a command: {refusal}")),
            Answer::Accepted { events, reply } => {
                let events = events.into_iter().filter_map(|told| match told {
                    Told::Plain(event) => Some(event),
                    Told::Forked(_) | Told::Revised(_) => None,
                });
                Ok((events.collect(), matches!(reply, Said::Stepped(step) if !step.at_rest)))
            }
        }
    }
}
