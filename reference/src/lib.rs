//! The WhippleScript oracle: `docs/implementer/semantics.md`, function by function.
//!
//! It uses nested loops and keeps no cache. A rule only reads the state and returns events, and
//! `State::apply_event` is the one place where the state changes.
//!
//! Each file covers what the file of the same name covers in `formal/maude/semantics`. They are best
//! read in this order: `value`, `operator`, `fit`, `state`, `evaluate`, `outcome`, `intent`,
//! `commit`, `trigger`, `move`, `kernel`. Maude leaves `lifecycle`, `timelines` and `revisions` to
//! the modules of those names in `formal/tla`, and has no `snapshot`.

mod commit;
mod evaluate;
mod fit;
mod intent;
mod kernel;
mod lifecycle;
mod r#move;
mod operator;
mod outcome;
mod revisions;
mod snapshot;
mod state;
mod timelines;
mod trigger;
mod value;

#[doc(hidden)]
pub use {r#move::Move, operator::order, trigger::prospects, value::equal};

use state::State;
use std::cell::Cell;
use std::sync::Arc;
use whip_core::command::Refusal;
use whip_core::event::Event;
use whip_core::ir::Program;
use whip_core::kernel::{Kernel, Sink};
use whip_core::semantic_rule::SemanticRule;
use whip_core::time::Millis;

/// What a command writes, or why it is refused.
type Written = Result<Vec<Event>, Refusal>;

/// The oracle. Cloning it takes constant time.
#[derive(Clone)]
pub struct Reference {
    state: State,
    /// Turns `stranded` off, to audit a log that was written without that rule.
    #[doc(hidden)]
    pub matches_by_text: bool,
    /// How often each semantic rule has applied. No rule reads it.
    uses: [Cell<u64>; SemanticRule::ALL.len()],
}

impl Reference {
    /// An instance of `program` that has not started.
    pub fn new(program: Arc<Program>) -> Self {
        let uses = std::array::from_fn(|_| Cell::new(0));
        Self { state: State::new(program), matches_by_text: false, uses }
    }

    /// How often `rule` has applied in this kernel.
    #[doc(hidden)]
    pub fn exercised(&self, rule: SemanticRule) -> u64 {
        self.uses[rule as usize].get()
    }

    /// Every move that the language allows now. A step takes the first.
    #[doc(hidden)]
    pub fn allowed(&self) -> Vec<Move> {
        let mut moves = vec![];
        self.priority(|candidate| {
            moves.push(candidate.clone());
            false
        });
        moves
    }

    /// The move that a step would take.
    #[doc(hidden)]
    pub fn preferred(&self) -> Option<Move> {
        self.priority(|_| true)
    }

    /// Makes the given move, and says whether it was allowed. If not, nothing happens.
    #[doc(hidden)]
    pub fn follow(&mut self, chosen: &Move, now: Millis, sink: &mut dyn Sink) -> bool {
        let allowed = self.priority(|candidate| candidate == chosen).is_some();
        if allowed {
            self.write(self.make(chosen, now), sink);
        }
        allowed
    }

    fn note(&self, rule: SemanticRule) {
        self.uses[rule as usize].update(|count| count + 1);
    }

    /// Notes the rule if its condition is true, and passes the condition on.
    fn noting(&self, rule: SemanticRule, applies: bool) -> bool {
        if applies {
            self.note(rule);
        }
        applies
    }

    fn refuse(&self, rule: SemanticRule, applies: bool, refusal: Refusal) -> Result<(), Refusal> {
        if self.noting(rule, applies) { Err(refusal) } else { Ok(()) }
    }

    /// Adds the events of a rule that sees the state as it will be once `events` are written.
    fn then(&self, events: &mut Vec<Event>, rule: impl FnOnce(&Self) -> Vec<Event>) {
        let mut later = self.clone();
        later.write(events.clone(), &mut vec![]);
        events.extend(rule(&later));
        self.uses.iter().zip(later.uses).for_each(|(count, later)| count.set(later.get()));
    }

    fn write(&mut self, events: Vec<Event>, sink: &mut dyn Sink) {
        for event in events {
            self.replay(&event).expect("the oracle's own events follow from its state");
            sink.event(event);
        }
    }
}
