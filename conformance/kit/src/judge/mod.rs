//! Judges an implementation's answers. Where the language leaves a choice, the oracle checks that
//! the choice was allowed, and follows it.

mod answer;
mod compare;
mod fault;
mod guards;
mod private;
mod step;
mod words;

pub use answer::{Answer, Said, Stepped, Told};
pub(crate) use compare::{refusal, unlike};
pub use fault::{Fault, FaultKind};
pub use guards::{Account, readiness};
pub use private::Keys;
pub use words::{RULE_LINK, applied, links};

use std::sync::Arc;
use whip_core::command::{Command, Refusal, Reply};
use whip_core::event::Event;
use whip_core::ir::Program;
use whip_core::kernel::Kernel;
use whip_core::semantic_rule::SemanticRule::{FiringLimit, Request};
use whip_reference::Reference;

/// Follows one instance. Cloning it takes constant time.
#[derive(Clone)]
pub struct Judge {
    /// The program of epoch 0.
    pub program: Arc<Program>,
    pub oracle: Reference,
    /// Whether the implementation has made an allowed choice that our kernels do not make.
    pub chose_otherwise: bool,
}

impl Judge {
    pub fn new(program: Arc<Program>) -> Self {
        Self { oracle: Reference::new(program.clone()), program, chose_otherwise: false }
    }

    /// Checks the answer to a command. If it is right, adds its events to `log` in their whole form
    /// and gives its whole reply. After a fault the judge must not be used.
    pub fn hear(
        &mut self,
        command: &Command,
        answer: &Answer,
        keys: &mut Keys,
        log: &mut Vec<Event>,
    ) -> Result<Result<Reply, Refusal>, Fault> {
        if let (Command::Step { now, limit }, Answer::Accepted { events, reply }) =
            (command, answer)
            && self.oracle.status().is_some()
        {
            let before = self.oracle.clone();
            let progress = self.step(before.program(), (*now, *limit), events, keys, log)?;
            let expected = Reply::Stepped(progress);
            let compared = compare::reply(&Said::from(&expected), reply);
            return compared.map(|()| Ok(expected)).map_err(|it| it.by([FiringLimit]));
        }
        let (mut moved, mut expected) = (self.oracle.clone(), vec![]);
        let result = moved.execute(command, &mut expected);
        let (before, after) = (self.oracle.clone(), moved.clone());
        let linked = |fault: Fault| fault.by(words::applied(&before, &after));
        match (&result, answer) {
            (Ok(right), Answer::Accepted { events, reply }) => {
                // A provider's summary is given in the command, so the implementation may not
                // reword it.
                let may_word = !matches!(command, Command::Settle { .. });
                let heard = Heard { events, before: 0, may_word };
                log.extend(self.accept(moved, expected, heard, keys)?);
                compare::reply(&right.into(), reply).map_err(linked)?;
            }
            (_, Answer::Accepted { .. }) => {
                compare::refusal(result.as_ref().err(), None).map_err(linked)?
            }
            (_, Answer::Refused(got)) => {
                compare::refusal(result.as_ref().err(), Some(got)).map_err(linked)?;
                self.oracle = moved;
            }
        }
        Ok(result)
    }

    /// Goes on from `moved`, the oracle that wrote `written`, if what was heard says the same.
    fn accept(
        &mut self,
        moved: Reference,
        written: Vec<Event>,
        Heard { events: got, before, may_word }: Heard,
        keys: &mut Keys,
    ) -> Result<Vec<Event>, Fault> {
        let mut expected = written.clone();
        self.chose_otherwise |= may_word && private::adopt_wording(&mut expected, got);
        keys.adopt(&mut expected, got).map_err(|fault| fault.by([Request]))?;
        compare::events(&expected, got, before)
            .map_err(|fault| fault.by(words::applied(&self.oracle, &moved)))?;
        if expected == written {
            self.oracle = moved;
        } else {
            let followed = "keys and summaries are free text";
            expected.iter().try_for_each(|event| self.oracle.replay(event)).expect(followed);
            self.oracle.count_as(&moved);
        }
        Ok(expected)
    }
}

/// The events of one command, or of one move of a step.
struct Heard<'a> {
    events: &'a [Told],
    /// How many events of the answer came earlier.
    before: usize,
    /// Whether the summaries of its settlements may be the implementation's own.
    may_word: bool,
}
