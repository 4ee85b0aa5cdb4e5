//! What the language does with values, apart from any fact or rule.

pub(crate) mod arithmetic;
pub(crate) mod compare;
pub(crate) mod fit;
#[cfg(test)]
mod laws;
