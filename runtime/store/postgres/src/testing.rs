//! For the tests of the other crates, which `scripts/check-postgres.sh` gives a server.

use crate::{PostgresStore, Server, Variables};
use serde_json::Value as Json;
use whip_store::StoreError;
use whip_store::workspace::{Part, Source, Tables, Transaction, Workspace};

/// A schema that no one has used, on the script's server. `None` outside the script.
pub fn new_address() -> Option<String> {
    let port = std::env::var("WHIP_TEST_POSTGRES_PORT").ok()?;
    let schema = uuid::Uuid::new_v4().simple();
    Some(format!("postgres://whip@127.0.0.1:{port}/whip?sslmode=disable&schema=test_{schema}"))
}

/// Runs SQL in the store's schema.
pub fn execute(store: &PostgresStore, script: &str) -> Result<(), StoreError> {
    store.0.server.call(|session| session.run_script(script))
}

pub fn store(address: &str) -> PostgresStore {
    let opened = Server::new(address, &Variables::new()).store(true);
    opened.expect("the test's server answers").expect("it was just made")
}

/// A workspace that goes by the time it is given, as tests and traces need.
pub fn workspace(address: &str) -> Workspace {
    let server = Server::new(address, &Variables::new());
    let [items, coordination] = [Part::Items, Part::Coordination].map(|part| -> Source {
        let open = server.part(part);
        Box::new(move |create| Ok(open(create)?.map(|it| Box::new(Clockless(it)) as _)))
    });
    Workspace::new(items, coordination)
}

struct Clockless(Box<dyn Tables>);

impl Tables for Clockless {
    fn query(&self, statement: &str, given: &[Json]) -> Result<Vec<Json>, StoreError> {
        self.0.query(statement, given)
    }

    fn exclusively(&self, work: &mut Transaction) -> Result<(), StoreError> {
        self.0.exclusively(work)
    }

    fn unusable(&self, cause: String) -> StoreError {
        self.0.unusable(cause)
    }

    fn repeats(&self) -> bool {
        self.0.repeats()
    }
}
