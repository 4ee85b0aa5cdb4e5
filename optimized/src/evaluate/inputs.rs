//! What a test takes from a tuple.

use super::{Key, Scope};
use crate::node::Node;
use crate::store::FewInts;
use crate::value::compare::identical;
use crate::value::hash::{hash_key, hash_values, mix};

/// Two are equal only if no expression can tell them apart.
pub(crate) enum Inputs {
    Ints(FewInts),
    Values(Key),
}

impl Inputs {
    /// Each `test` has hashes of its own.
    #[inline]
    pub(crate) fn hash(&self, test: usize) -> u64 {
        mix(0, test as u64)
            ^ match self {
                Self::Ints(ints) => hash_key(ints.map(|int| int as u64)),
                Self::Values(values) => hash_values(values),
            }
    }
}

impl PartialEq for Inputs {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Ints(own), Self::Ints(other)) => own == other,
            (Self::Values(own), Self::Values(other)) => {
                own.iter().zip(other).all(|(own, other)| identical(own, other))
            }
            _ => false,
        }
    }
}

impl Scope<'_> {
    #[inline]
    pub(crate) fn inputs(&self, paths: &[Node]) -> Inputs {
        let values = || Inputs::Values(self.key(paths).expect("a path never faults"));
        self.few_ints(paths).map_or_else(values, Inputs::Ints)
    }
}
