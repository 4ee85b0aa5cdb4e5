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
use whip_core::event::{Event, Fault};
use whip_core::ir::{Expr, Program};
use whip_core::kernel::{Kernel, Sink};
use whip_core::semantic_rule::SemanticRule;
use whip_core::state::{Fact, FactId};
use whip_core::time::Millis;
use whip_core::value::Value;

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
        self.follow_ranked(chosen, now, sink).is_some()
    }

    /// The same, but gives the move's position among those that were allowed.
    #[doc(hidden)]
    pub fn follow_ranked(
        &mut self,
        chosen: &Move,
        now: Millis,
        sink: &mut dyn Sink,
    ) -> Option<usize> {
        let mut seen = 0;
        self.priority(|candidate| {
            seen += 1;
            candidate == chosen
        })?;
        self.write(self.make(chosen, now), sink);
        Some(seen - 1)
    }

    /// The active program.
    #[doc(hidden)]
    pub fn program(&self) -> &Program {
        self.state.program()
    }

    #[doc(hidden)]
    pub fn live(&self, fact: FactId) -> Option<&Fact> {
        self.state.facts.get(&fact)
    }

    /// The value of a guard of the active program, or of a part of one that is in no query.
    #[doc(hidden)]
    pub fn value_of(&self, guard: &Expr, facts: &[Fact]) -> Result<Value, Fault> {
        self.clone().evaluate(guard, evaluate::Scope::new(self.program(), facts))
    }

    /// Takes over another's count of the rules that have applied.
    #[doc(hidden)]
    pub fn count_as(&self, other: &Self) {
        self.uses.iter().zip(&other.uses).for_each(|(count, other)| count.set(other.get()));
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
        self.count_as(&later);
    }

    fn write(&mut self, events: Vec<Event>, sink: &mut dyn Sink) {
        for event in events {
            self.replay(&event).expect("the oracle's own events follow from its state");
            sink.event(event);
        }
    }
}
