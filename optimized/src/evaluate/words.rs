//! The short way through an expression: cells, scalar constants and the arithmetic of ints make no
//! `Value`. Whatever else is met, a fault included, is left to the general way.

use super::{Scope, accepts};
use crate::node::Node;
use crate::store::{Counted, FewInts};
use crate::value::hash::{fingerprint, hash_key};
use crate::value::word::Word;
use whip_core::ir::{ArithmeticOp, CompareOp};

impl Scope<'_> {
    /// `None` if only the general way can tell. The word is held by a row or the program, if at all.
    #[inline(always)]
    pub(crate) fn word(&self, node: &Node) -> Option<Word> {
        match node {
            Node::Cell { variable, column } => {
                Some(self.world.arena.cell(self.rows[*variable].slot(), *column))
            }
            Node::Scalar(word) => Some(*word),
            Node::Arithmetic(op, operands) => self.calculated(*op, operands),
            _ => None,
        }
    }

    #[inline(never)]
    fn calculated(&self, op: ArithmeticOp, [left, right]: &[Node; 2]) -> Option<Word> {
        self.word(left)?.calculate(op, self.word(right)?)
    }

    /// `guard-error`: a fault means no.
    #[inline(always)]
    pub(crate) fn holds(&self, guard: &Node) -> bool {
        if let Node::Compare(op, operands) = guard
            && let Some(left) = self.word(&operands[0])
            && let Some(right) = self.word(&operands[1])
        {
            return match (left.as_int(), right.as_int(), op) {
                (Some(left), Some(right), _) => accepts(*op, left.cmp(&right)),
                (_, _, CompareOp::Equal) => self.world.arena.pool.equal(left, right),
                (_, _, CompareOp::NotEqual) => !self.world.arena.pool.equal(left, right),
                _ => self.is_true(guard),
            };
        }
        self.is_true(guard)
    }

    #[inline(never)]
    fn is_true(&self, guard: &Node) -> bool {
        self.truth(guard).unwrap_or(false)
    }

    /// The hash of [`Self::key`], without a copy of its values.
    #[inline(always)]
    pub(crate) fn hash(&self, parts: &[Node]) -> Option<u64> {
        match parts {
            [only] => Some(hash_key([self.fingerprint(only)?])),
            _ => self.hash_several(parts),
        }
    }

    #[inline(never)]
    fn hash_several(&self, parts: &[Node]) -> Option<u64> {
        let mut faults = false;
        let hash = hash_key(parts.iter().map(|part| {
            let fingerprint = self.fingerprint(part);
            faults |= fingerprint.is_none();
            fingerprint.unwrap_or(0)
        }));
        (!faults).then_some(hash)
    }

    #[inline(always)]
    fn fingerprint(&self, part: &Node) -> Option<u64> {
        match self.word(part) {
            Some(word) => Some(self.world.arena.pool.fingerprint(word)),
            None => self.fingerprint_computed(part),
        }
    }

    #[inline(never)]
    fn fingerprint_computed(&self, part: &Node) -> Option<u64> {
        Some(fingerprint(&*self.value(part).ok()?))
    }

    /// [`Self::key`], as a tally takes it.
    #[inline(always)]
    pub(crate) fn counted(&self, parts: &[Node]) -> Option<Counted> {
        match parts {
            [] => return Some(Counted::All),
            [only] => {
                if let Some(int) = self.word(only).and_then(Word::as_int) {
                    return Some(Counted::Int(int));
                }
            }
            _ => {
                if let Some(ints) = self.few_ints(parts) {
                    return Some(Counted::Ints(ints));
                }
            }
        }
        self.key(parts).map(Counted::new)
    }

    /// `None` unless the parts are few enough, and the short way gives an int for each.
    pub(super) fn few_ints(&self, parts: &[Node]) -> Option<FewInts> {
        let mut ints = FewInts::default();
        for (int, part) in ints.get_mut(..parts.len())?.iter_mut().zip(parts) {
            *int = self.word(part)?.as_int()?;
        }
        Some(ints)
    }
}
