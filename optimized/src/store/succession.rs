//! Lets a new row stand in for the witness that it replaces.
//!
//! If the new row meets every query that the old one met, those who waited for the old one to leave
//! would only find the new one. So it takes over the old one's name, and nobody is woken.

use super::{Place, World};
use crate::evaluate::Scope;
use crate::node::Node;
use crate::value::compare::{equal, identical, order};
use hashbrown::HashMap;
use std::cell::{Cell, RefCell};
use whip_core::ir::CompareOp;
use whip_core::state::FactId;

/// Something of a row that a query's tests read, as variable 0. With it goes how a test compares it
/// with a value from outside the row, if that is all that the test does.
pub(crate) type Trait = (Node, Option<CompareOp>);

pub(super) struct Succession {
    traits: Vec<Trait>,
    /// The last row to arrive, as long as nobody can be waiting for it to leave.
    candidate: Cell<Option<Place>>,
    /// The live rows that go by the ordinal of one that they replaced.
    names: RefCell<HashMap<FactId, FactId>>,
}

impl Succession {
    pub(super) fn new(traits: Vec<Trait>) -> Self {
        Self { traits, candidate: Cell::new(None), names: RefCell::default() }
    }

    pub(super) fn enter(&self, row: Place) {
        self.candidate.set(Some(row));
    }

    /// The name under which to wait for a row to leave.
    pub(super) fn name_of(&self, row: FactId) -> FactId {
        self.candidate.update(|candidate| candidate.filter(|it| it.id != row));
        self.names.borrow().get(&row).copied().unwrap_or(row)
    }

    /// The name of a row that leaves, unless another takes it over.
    pub(super) fn leave(&self, row: Place, world: &World) -> Option<FactId> {
        let names = &mut *self.names.borrow_mut();
        let name = names.remove(&row.id).unwrap_or(row.id);
        let can_succeed = |new: &Place| {
            new.id != row.id && world.arena.is_live(*new) && self.covers(*new, row, world)
        };
        let Some(successor) = self.candidate.get().filter(can_succeed) else { return Some(name) };
        self.candidate.set(None);
        names.insert(successor.id, name);
        None
    }

    fn covers(&self, new: Place, old: Place, world: &World) -> bool {
        self.traits.iter().all(|(part, op)| {
            let [new, old] = [new, old].map(|row| Scope::new(world, &[row]).owned(part));
            let (Ok(new), Ok(old)) = (new, old) else { return false };
            match op {
                Some(CompareOp::Equal) => equal(&new, &old),
                Some(CompareOp::Less | CompareOp::LessOrEqual) => {
                    order(&new, &old).is_some_and(|ordering| ordering.is_le())
                }
                Some(CompareOp::Greater | CompareOp::GreaterOrEqual) => {
                    order(&new, &old).is_some_and(|ordering| ordering.is_ge())
                }
                Some(CompareOp::NotEqual) | None => identical(&new, &old),
            }
        })
    }
}
