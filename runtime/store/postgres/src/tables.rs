//! The schema's tables as the runtime's [`Tables`], which is all that the workspace needs.

use crate::Server;
use crate::cells::{Parameter, cells};
use serde_json::Value as Json;
use std::rc::Rc;
use whip_core::time::Millis;
use whip_store::StoreError;
use whip_store::workspace::{Part, Source, Tables, Transaction};

/// The tables whose transactions all take the same advisory lock.
pub(crate) struct LockedTables {
    pub server: Rc<Server>,
    pub lock: &'static str,
}

impl Server {
    /// A part of the workspace, in this schema.
    pub fn part(self: &Rc<Self>, part: Part) -> Source {
        let server = self.clone();
        let lock = match part {
            Part::Items => "items",
            Part::Coordination => "coordination",
        };
        Box::new(move |create| {
            let tables =
                || Box::new(LockedTables { server: server.clone(), lock }) as Box<dyn Tables>;
            Ok(server.find_schema(create)?.then(tables))
        })
    }
}

impl Tables for LockedTables {
    fn query(&self, statement: &str, given: &[Json]) -> Result<Vec<Json>, StoreError> {
        let given: Vec<_> = given.iter().map(Parameter::Cell).collect();
        self.server.call(|session| session.query(statement, &given)?.iter().map(cells).collect())
    }

    fn exclusively(&self, work: &mut Transaction) -> Result<(), StoreError> {
        self.server.transaction(self.lock, work)
    }

    fn unusable(&self, cause: String) -> StoreError {
        self.server.unusable(cause)
    }

    fn repeats(&self) -> bool {
        true
    }

    fn now(&self, _callers: Millis) -> Result<Millis, StoreError> {
        Ok((self as &dyn Tables).cell("SELECT now_ms()", ())?.expect("it gives a row"))
    }
}
