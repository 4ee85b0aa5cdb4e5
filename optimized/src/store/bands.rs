//! Finds, among many filters that bound one part of a row by constants, those that a row may pass.

use super::ranges::{Extent, Limit, Ranges};
use crate::evaluate::Scope;
use crate::node::{Node, signature};
use crate::value::hash::Digest;
use crate::value::word::{Pool, Word};
use std::cell::RefCell;
use whip_core::ir::CompareOp::{Greater, GreaterOrEqual, Less, LessOrEqual};
use whip_core::value::Value;

/// The constants between which a filter wants a part of the row.
pub(super) struct Band {
    part: Node,
    low: Option<Word>,
    high: Option<Word>,
}

impl Band {
    /// That of the first part which the tests bound.
    pub(super) fn of(tests: &[Node]) -> Option<Self> {
        let bounds = || tests.iter().filter_map(bound);
        let part = bounds().next()?.0;
        let name = signature(part);
        let end = |wants_low| {
            let is_end = |(each, is_low, _): &_| *is_low == wants_low && signature(each) == name;
            bounds().find(is_end).map(|(.., constant)| constant)
        };
        Some(Self { part: part.clone(), low: end(true), high: end(false) })
    }

    /// The same for the bands that can be in one [`Bands`].
    pub(super) fn shape(&self) -> String {
        signature((&self.part, self.low.is_some(), self.high.is_some()))
    }
}

/// A part, whether the constant is below it, and the constant.
fn bound(test: &Node) -> Option<(&Node, bool, Word)> {
    let Node::Compare(op @ (Less | LessOrEqual | Greater | GreaterOrEqual), operands) = test else {
        return None;
    };
    let is_descending = matches!(op, Greater | GreaterOrEqual);
    match &**operands {
        [part, Node::Scalar(constant)] => Some((part, is_descending, *constant)),
        [Node::Scalar(constant), part] => Some((part, !is_descending, *constant)),
        _ => None,
    }
}

pub(super) struct Bands {
    part: Node,
    limits: [Limit; 2],
    ranges: RefCell<Ranges>,
}

impl Bands {
    /// There is at least one, and all have one shape.
    pub(super) fn new(bands: &[Band], pool: &Pool) -> Self {
        let mut ranges = Ranges::default();
        for band in bands {
            let [low, high] = [band.low, band.high]
                .map(|end| end.map_or(Value::Null, |word| pool.value(word).into_owned()));
            ranges.push(Some((Digest::default(), Extent { low, high })));
        }
        let Band { part, low, high } = &bands[0];
        let limits = [low, high].map(|end| end.map_or(Limit::None, |_| Limit::Inclusive));
        Self { part: part.clone(), limits, ranges: ranges.into() }
    }

    /// Visits the position of each band that the row lies in, or on the edge of.
    pub(super) fn each(&self, row: &Scope, mut visit: impl FnMut(usize)) {
        let Ok(value) = row.owned(&self.part) else { return };
        let point = Extent { low: value.clone(), high: value };
        let (wanted, mut from) = ((Digest::default(), &point, self.limits), 0);
        while let Some(at) = self.ranges.borrow_mut().next(wanted, from, &|_| true) {
            visit(at);
            from = at + 1;
        }
    }
}
