//! What the language does with values, apart from any fact or rule.

pub(crate) mod arithmetic;
pub(crate) mod compare;
pub(crate) mod fit;
pub(crate) mod hash;
pub(crate) mod key;
#[cfg(test)]
mod laws;
pub(crate) mod word;
