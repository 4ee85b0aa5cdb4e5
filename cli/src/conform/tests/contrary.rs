//! An oracle that takes the last move that `priority` allows, and tells which rules it applies.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::sync::Arc;
use whip_core::command::{Command, Refusal, Reply};
use whip_core::event::Event;
use whip_core::ir::Program;
use whip_core::kernel::{Inconsistent, Kernel, Sink};
use whip_core::semantic_rule::SemanticRule;
use whip_core::state::{Effect, InstanceStatus, Snapshot};
use whip_core::time::Millis;
use whip_reference::Reference;

/// A step with a lower limit is about that limit, and is left to the oracle.
const AMPLE_LIMIT: u64 = 100;

thread_local! {
    static APPLIED: RefCell<BTreeSet<String>> = RefCell::default();
}

/// The rules that were applied on this thread since the last call.
pub fn take_applied() -> BTreeSet<String> {
    APPLIED.take()
}

pub struct Contrary {
    oracle: Reference,
    /// Issues match in filing order, so there is no other.
    has_choice: bool,
}

impl Contrary {
    pub fn new(program: Arc<Program>) -> Self {
        let has_choice = program.resources.watched_trackers.is_empty();
        Self { oracle: Reference::new(program), has_choice }
    }

    fn run_backwards(&mut self, now: Millis, sink: &mut dyn Sink) -> u64 {
        let mut moves = 0;
        while let Some(last) = self.oracle.allowed().pop() {
            assert!(self.oracle.follow(&last, now, sink));
            moves += 1;
        }
        moves
    }
}

impl Kernel for Contrary {
    fn execute(&mut self, command: &Command, sink: &mut dyn Sink) -> Result<Reply, Refusal> {
        let moves = match *command {
            Command::Step { now, limit } if self.has_choice && limit >= AMPLE_LIMIT => {
                self.run_backwards(now, sink)
            }
            _ => 0,
        };
        let mut answer = self.oracle.execute(command, sink);
        if let Ok(Reply::Stepped(progress)) = &mut answer {
            progress.commits += moves;
        }
        let applied = SemanticRule::ALL.iter().filter(|rule| self.oracle.exercised(**rule) > 0);
        APPLIED.with_borrow_mut(|seen| seen.extend(applied.map(|rule| rule.name().into())));
        answer
    }

    fn replay(&mut self, event: &Event) -> Result<(), Inconsistent> {
        self.oracle.replay(event)
    }

    fn status(&self) -> Option<InstanceStatus> {
        self.oracle.status()
    }

    fn pending(&self) -> Vec<Effect> {
        self.oracle.pending()
    }

    fn export(&self) -> Option<Snapshot> {
        self.oracle.export()
    }

    fn import(&mut self, snapshot: &Snapshot) -> Result<(), Inconsistent> {
        self.oracle.import(snapshot)
    }
}
