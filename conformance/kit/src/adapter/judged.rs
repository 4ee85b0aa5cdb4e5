//! An adapter as a [`Kernel`]: it carries out the commands, and the judge's oracle keeps the state.

use super::link::History;
use super::protocol::{KernelCommand, Load, Request, Source, line};
use super::{Adapter, Shared};
use crate::features;
use crate::judge::{Fault, FaultKind, Judge};
use crate::order::Fork;
use std::sync::Arc;
use whip_core::command::{Command, Refusal, Reply};
use whip_core::event::Event;
use whip_core::ir::Program;
use whip_core::kernel::{Inconsistent, Kernel, Sink};
use whip_core::state::{Effect, InstanceStatus, Snapshot};
use whip_reference::Reference;

/// A fault is refused as `Diverged`, and so is every command until the adapter's case has ended.
pub struct Judged {
    adapter: Adapter,
    source: Source,
    judge: Judge,
    /// `None` until the first command, and after a replay or an import.
    history: Option<History>,
}

impl Judged {
    pub(super) fn new(adapter: Adapter, program: Arc<Program>, source: Source) -> Self {
        Self { adapter, source, judge: Judge::new(program), history: None }
    }

    /// The oracle, as it has followed the adapter.
    pub fn oracle(&self) -> &Reference {
        &self.judge.oracle
    }

    fn carry_out(
        &mut self,
        shared: &mut Shared,
        command: &Command,
        events: &mut Vec<Event>,
    ) -> Result<Result<Reply, Refusal>, Fault> {
        let is_fork = matches!(command, Command::Fork { .. });
        if let Err(lacking) = self.adapter.require(features::of_command(command)) {
            // Our runtime ticks and asserts whether or not the program gives it a reason to.
            return self.without_effect(command).ok_or(lacking);
        }
        let (request, history) = match command.clone() {
            Command::Fork { instance, source, cut } => {
                let history = shared.history_of(&source).filter(|_| self.status().is_none());
                (Request::Fork(Fork { instance, cut }), history)
            }
            command => {
                let source = match &command {
                    // No source gives it, and an adapter may trust the IR.
                    Command::Revise { program, .. } if program.validate().is_err() => {
                        return Ok(self.without_effect(&command).expect("it is refused"));
                    }
                    Command::Revise { program, .. } => Some(self.source.of(program)),
                    _ => None,
                };
                (Request::Kernel(KernelCommand { command, source }), self.history(shared)?)
            }
        };
        let Some(mut history) = history else {
            let report = "the instance is in a state that no commands to the adapter led to";
            let foreign = Fault::new(FaultKind::Unsupported, "foreign-state", report);
            return self.without_effect(command).ok_or(foreign);
        };
        let request = line(&request);
        let answer = shared.link.command(&mut history, &request)?;
        let heard = self.judge.hear(command, &answer, &mut shared.keys, events);
        let result = heard.map_err(|fault| fault.during(&request))?;
        shared.chose_otherwise |= self.judge.chose_otherwise;
        if !is_fork || result.is_ok() {
            shared.visited.push((self.judge.oracle.clone(), history.clone()));
            self.history = Some(history);
        }
        Ok(result)
    }

    /// The oracle's answer, if the command writes no event: then the adapter need not know of it.
    fn without_effect(&self, command: &Command) -> Option<Result<Reply, Refusal>> {
        let mut events = vec![];
        let result = self.judge.oracle.clone().execute(command, &mut events);
        events.is_empty().then_some(result)
    }

    fn history(&mut self, shared: &mut Shared) -> Result<Option<History>, Fault> {
        if self.history.is_some() {
            return Ok(self.history.clone());
        }
        if let Some(state) = self.export() {
            return Ok(shared.history_of(&state));
        }
        let program = self.judge.program.clone();
        if let Some((last, history)) = &shared.last_load
            && Arc::ptr_eq(last, &program)
        {
            return Ok(Some(history.clone()));
        }
        self.adapter.require(features::of_program(&program))?;
        let source = Some(self.source.of(&program));
        let history = History::new(&Request::Load(Load { program: program.clone(), source }));
        shared.last_load = Some((program, history.clone()));
        Ok(Some(history))
    }
}

impl Shared {
    fn history_of(&self, state: &Snapshot) -> Option<History> {
        let mut visited = self.visited.iter().rev();
        visited
            .find(|(oracle, _)| oracle.export().as_ref() == Some(state))
            .map(|(_, it)| it.clone())
    }
}

impl Kernel for Judged {
    fn execute(&mut self, command: &Command, sink: &mut dyn Sink) -> Result<Reply, Refusal> {
        let adapter = self.adapter.clone();
        let (shared, mut events) = (&mut *adapter.shared(), vec![]);
        let carried_out = match shared.fault.clone() {
            Some(earlier) => Err(earlier),
            None => self.carry_out(shared, command, &mut events),
        };
        let result = carried_out.map_err(|fault| Refusal::Diverged {
            report: shared.fault.insert(fault).to_string(),
        })?;
        events.into_iter().for_each(|event| sink.event(event));
        result
    }

    fn replay(&mut self, event: &Event) -> Result<(), Inconsistent> {
        self.history = None;
        self.judge.oracle.replay(event)
    }

    fn status(&self) -> Option<InstanceStatus> {
        self.judge.oracle.status()
    }

    fn pending(&self) -> Vec<Effect> {
        self.judge.oracle.pending()
    }

    fn export(&self) -> Option<Snapshot> {
        self.judge.oracle.export()
    }

    fn import(&mut self, snapshot: &Snapshot) -> Result<(), Inconsistent> {
        self.history = None;
        self.judge.oracle.import(snapshot)
    }
}
