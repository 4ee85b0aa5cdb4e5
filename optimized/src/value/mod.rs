//! What the language does with values, apart from any fact or rule.
//!
//! Inside the kernel a value is a [`Word`]. It is a `Value` only in commands, events and effects.

pub(crate) mod arithmetic;
mod collections;
pub(crate) mod compare;
mod convert;
pub(crate) mod fit;
#[cfg(test)]
mod laws;
mod pool;
pub(crate) mod shape;
mod word;

pub(crate) use pool::{Marks, Pool, View};
pub(crate) use word::Word;
