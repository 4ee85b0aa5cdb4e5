//! PgBouncer, whose pools here have one session, so that the next client gets what whip had.

use super::cluster::ask;
use super::setting;
use crate::{Folder, QUESTION, RESEARCH};

fn address(pool: &str) -> String {
    format!("postgres://whip@127.0.0.1:{}/{pool}", setting("POOLER"))
}

#[test]
#[ignore = "needs scripts/check-postgres.sh"]
fn a_workflow_runs_and_leaves_nothing_in_the_session() {
    let state = "SELECT pg_backend_pid()::text
        UNION ALL SELECT name || '=' || setting FROM pg_settings
        UNION ALL SELECT statement FROM pg_prepared_statements
        UNION ALL SELECT mode FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()";
    for pool in ["one", "by_session"] {
        let before = ask(&address(pool), state);
        let mut folder = Folder::with(RESEARCH);
        folder.1 = Some(format!("{}?schema=pool_{pool}", address(pool)));
        let id = folder.instance(&["dev", "main.whip", "--input", QUESTION]);
        assert_eq!(folder.json(&["instances"])[0]["status"], "completed");
        folder.assert_lawful(&id);
        folder.json(&["issue", "new", "--tracker", "backlog", "--title", "pooled"]);
        assert_eq!(ask(&address(pool), state), before, "{pool}");
    }
}

#[test]
#[ignore = "needs scripts/check-postgres.sh"]
fn a_pool_that_cannot_serve_is_refused_by_name() {
    let serve = |pool| Folder::with("").whip(&["worker", "--follow", "--store", &address(pool)]);
    serve("by_statement").assert_fails(1, "statement pooling");
    let absent = serve("absent");
    absent.assert_fails(1, "no such database");
    assert!(!absent.stderr.contains("waiting"), "{}", absent.stderr);
}
