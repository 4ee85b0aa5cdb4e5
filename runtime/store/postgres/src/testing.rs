//! For the tests of the other crates, which `scripts/check-postgres.sh` gives a server.

use crate::{Server, Variables};
use whip_store::workspace::{Part, Workspace};
use whip_store::{SqlStore, StoreError};

/// A schema that no one has used, on the script's server. `None` outside the script.
pub fn new_address() -> Option<String> {
    let port = std::env::var("WHIP_TEST_POSTGRES_PORT").ok()?;
    let schema = uuid::Uuid::new_v4().simple();
    Some(format!("postgres://whip@127.0.0.1:{port}/whip?sslmode=disable&schema=test_{schema}"))
}

/// Runs SQL in the address's schema.
pub fn execute(address: &str, script: &str) -> Result<(), StoreError> {
    Server::new(address, &Variables::new()).call(|session| session.run_script(script))
}

pub fn store(address: &str) -> SqlStore {
    let opened = Server::new(address, &Variables::new()).store(true);
    opened.expect("the test's server answers").expect("it was just made")
}

/// A store whose schema goes by the time that it is given, as tests and traces need.
pub fn clockless_store(address: &str) -> SqlStore {
    let store = store(address);
    let clock = "CREATE OR REPLACE FUNCTION clock(callers BIGINT) RETURNS BIGINT
        LANGUAGE sql STABLE AS 'SELECT callers'";
    store.tables().run(clock, ()).expect("the test's server answers");
    store
}

/// Likewise, a workspace.
pub fn workspace(address: &str) -> Workspace {
    clockless_store(address);
    let server = Server::new(address, &Variables::new());
    Workspace::new(server.part(Part::Items), server.part(Part::Coordination))
}
