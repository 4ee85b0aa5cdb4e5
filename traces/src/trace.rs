//! What the traces of every model have in common, and what it means to replay one.

use anyhow::{Context, Result};
use serde::de::DeserializeOwned;
use std::rc::Rc;

/// One state of a trace: a command with its answer, and the world after it.
#[derive(Clone, Debug, PartialEq)]
pub struct Step<L, W> {
    pub last: Rc<L>,
    pub world: Rc<W>,
}

/// A command with its answer.
pub trait Label: DeserializeOwned {
    fn has_command_of(&self, other: &Self) -> bool;
}

type Trace<R> = [Step<<R as Replay>::Last, <R as Replay>::World>];

/// The code that a model describes.
pub trait Replay {
    type Last: Label;
    type World: DeserializeOwned;

    /// The code must do just what the trace says.
    fn conforms(&self, trace: &Trace<Self>) -> Result<()>;

    /// `bad` is a counterexample, and `sound` is what the whole model does with its commands.
    /// The code must side with `sound` where the two part, and must not take `bad`'s last step.
    /// Gives the refusal of that step, if it is refused.
    fn avoids(&self, bad: &Trace<Self>, sound: &Trace<Self>) -> Result<Option<String>>;
}

/// The first step at which a counterexample leaves the whole model.
pub(crate) fn parting<T: PartialEq>(bad: &[T], sound: &[T]) -> Result<usize> {
    let parting = bad.iter().zip(sound).position(|(bad, sound)| bad != sound);
    parting.context("the whole model allows the counterexample")
}
