//! Answers the queries of expressions from tallies and memories.

use super::{Lookup, Scope, Store, TallyId};
use crate::arena::{Arena, Place};
use crate::evaluate::Environment;
use crate::history::Epoch;
use crate::node::{AggregateId, Node, QueryId};
use smallvec::SmallVec;
use whip_core::event::Fault;
use whip_core::ir::Program;
use whip_core::value::Value;

pub(crate) struct Query {
    pub tally: TallyId,
    /// The key under which the tally is read.
    pub key: Vec<Node>,
    /// If the query has conditions that the tally cannot express, a scan answers it, and the tally
    /// only signals when the answer may have changed.
    pub scan: Option<Scan>,
}

pub(crate) struct Scan {
    pub lookup: Lookup,
    pub tests: Vec<Node>,
}

impl Scan {
    /// The rows that pass its tests, oldest first.
    pub(crate) fn rows(&self, scope: &Scope) -> impl Iterator<Item = Place> {
        self.rows_from(scope, Place::START)
    }

    pub(super) fn rows_from(&self, scope: &Scope, from: Place) -> impl Iterator<Item = Place> {
        let mut rows = SmallVec::<[Place; 4]>::from_slice(scope.rows);
        self.lookup.onward(scope, from).filter(move |place| {
            rows.truncate(scope.rows.len());
            rows.push(*place);
            self.tests.iter().all(|test| scope.with_rows(&rows).holds(test))
        })
    }
}

impl Environment for Store {
    #[inline(always)]
    fn arena(&self) -> &Arena {
        &self.arena
    }

    fn program(&self, epoch: Epoch) -> &Program {
        &self.programs[epoch as usize]
    }

    fn count(scope: &Scope, id: QueryId) -> u64 {
        let query = &scope.store.queries[id];
        let Some(key) = scope.counted(&query.key) else { return 0 };
        let tally = &scope.store.tallies[query.tally];
        scope.depend_on(|| tally.signal(&key));
        query
            .scan
            .as_ref()
            .map_or_else(|| tally.count(&key), |scan| scan.rows(scope).count() as u64)
    }

    /// Once a scan has found a row, only the loss of that very row can change the answer.
    fn exists(scope: &Scope, id: QueryId) -> bool {
        let query = &scope.store.queries[id];
        let Some(scan) = &query.scan else { return Self::count(scope, id) > 0 };
        let Some(key) = scope.counted(&query.key) else { return false };
        let (tally, witness) = (&scope.store.tallies[query.tally], scan.rows(scope).next());
        scope.depend_on(|| witness.map_or_else(|| tally.signal(&key), |row| tally.loss_of(row.id)));
        witness.is_some()
    }

    fn aggregate(scope: &Scope, id: AggregateId) -> Result<Value, Fault> {
        scope.store.aggregates[id].evaluate(scope)
    }

    fn is_available(scope: &Scope, agent: &Value, epoch: Epoch) -> Option<bool> {
        let load = scope.store.agents.load(agent)?;
        scope.depend_on(|| load.signal);
        load.is_available(epoch)
    }
}
