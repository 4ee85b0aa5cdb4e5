//! Two oracles in step: one runs our IR, and judges the answers of one that runs an adapter's.

use super::front::Translation;
use crate::judge::{Answer, Fault, Judge, Keys};
use crate::panics;
use std::rc::Rc;
use std::sync::Arc;
use whip_core::command::{Command, Refusal, Reply};
use whip_core::event::Event;
use whip_core::ir::Program;
use whip_core::kernel::{Inconsistent, Kernel, Sink};
use whip_core::state::{Effect, InstanceStatus, Snapshot};
use whip_reference::Reference;

/// A fault is refused as `Diverged`, and so is every later command of the case.
pub(super) struct Beside {
    translation: Rc<Translation>,
    judge: Judge,
    theirs: Reference,
}

impl Beside {
    pub fn new(translation: Rc<Translation>, program: Arc<Program>) -> Self {
        let theirs = Reference::new(translated(&translation, &program));
        Self { translation, judge: Judge::new(program), theirs }
    }

    fn translate_revisions(&self, state: &mut Snapshot) {
        for revision in &mut state.revisions {
            revision.program = translated(&self.translation, &revision.program);
        }
    }

    fn their_command(&self, command: &Command) -> Command {
        let mut theirs = command.clone();
        match &mut theirs {
            Command::Revise { program, .. } => *program = translated(&self.translation, program),
            Command::Fork { source, .. } => self.translate_revisions(source),
            // A wrong rule may fire for ever. One firing more than ours is enough to show that.
            Command::Step { limit, .. } => {
                let mut events = vec![];
                let _ = self.judge.oracle.clone().execute(command, &mut events);
                *limit = (*limit).min(events.len() as u64 + 1);
            }
            _ => {}
        }
        theirs
    }

    fn compare(
        &mut self,
        command: &Command,
        log: &mut Vec<Event>,
    ) -> Result<Result<Reply, Refusal>, Fault> {
        let (theirs, mut events) = (self.their_command(command), vec![]);
        if let Some(earlier) = self.translation.fault.borrow().clone() {
            return Err(earlier);
        }
        let result = panics::catch(|| self.theirs.execute(&theirs, &mut events));
        let result = result.map_err(|_| {
            Fault::difference("ir.malformed", "the oracle cannot run the IR that `compile` gave")
        })?;
        let answer = Answer::new(&events, &result);
        self.judge.hear(command, &answer, &mut Keys::default(), log).map_err(|fault| Fault {
            cause: format!("ir.{}", fault.cause),
            report: format!("the IR that `compile` gave behaves unlike ours:\n{}", fault.report),
            ..fault
        })
    }
}

/// If there is no IR for `program`, the fault is kept, and fails the next command.
fn translated(translation: &Translation, program: &Arc<Program>) -> Arc<Program> {
    translation.theirs(program).unwrap_or_else(|fault| {
        translation.fault.borrow_mut().get_or_insert(fault);
        program.clone()
    })
}

impl Kernel for Beside {
    fn execute(&mut self, command: &Command, sink: &mut dyn Sink) -> Result<Reply, Refusal> {
        let mut events = vec![];
        let result = self.compare(command, &mut events).map_err(|fault| {
            let report = self.translation.fault.borrow_mut().get_or_insert(fault).to_string();
            Refusal::Diverged { report }
        })?;
        events.into_iter().for_each(|event| sink.event(event));
        result
    }

    fn replay(&mut self, event: &Event) -> Result<(), Inconsistent> {
        self.judge.oracle.replay(event)?;
        let mut theirs = event.clone();
        match &mut theirs {
            Event::Revised(it) => it.program = translated(&self.translation, &it.program),
            Event::Forked { state, .. } => self.translate_revisions(state),
            _ => {}
        }
        self.theirs.replay(&theirs)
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
        self.judge.oracle.import(snapshot)?;
        let mut theirs = snapshot.clone();
        self.translate_revisions(&mut theirs);
        self.theirs.import(&theirs)
    }
}
