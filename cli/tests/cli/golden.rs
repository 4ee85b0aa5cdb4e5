//! A store of each released version, which must open whole and run on.

use crate::{Folder, QUESTION, RESEARCH, column};
use rusqlite::Connection;
use serde_json::json;
use std::process::Command;

/// Three instances of one program, whose source is in the store: completed, auto-failed, and
/// stopped after its first worker pass.
const VERSION_1: &[u8] = include_bytes!("../golden/version-1.sqlite");

const RESULT: &str = concat!(
    r#"{"budget":"P1D","due":"2030-01-01T09:00:00+02:00","labels":{"$time":1},"#,
    r#""shape":{"side":2.0,"variant":"Square"},"title":"é"} fixture completed true"#,
);

#[test]
fn a_version_1_store_opens_whole_and_runs_on() {
    let folder = Folder::with("");
    folder.write("old.sqlite", VERSION_1);
    let whip = |words: &[&str]| {
        folder.json(&[words, &["--store", "old.sqlite", "--kernel", "both"]].concat())
    };
    let instances = whip(&["instances"]);
    assert_eq!(column(&instances, "status"), json!(["completed", "failed", "running"]));
    let [completed, failed, running] =
        [0, 1, 2].map(|at| instances[at]["instance_id"].as_str().unwrap());

    let lengths =
        [completed, failed, running].map(|id| whip(&["log", id]).as_array().unwrap().len());
    assert_eq!(lengths, [19, 14, 13]);
    let codes =
        ["rule.discarded", "nonzero_exit", "workflow.unhandled_failure", "assertion.failed"];
    assert_eq!(column(&whip(&["diagnostics", failed]), "code"), json!(codes));

    let keys_before = column(&whip(&["effects", running]), "effect_id");
    for words in [&["step"][..], &["worker", "--provider", "fixture"], &["step"]] {
        whip(&[words, &[running]].concat());
    }
    let effects = whip(&["effects", running]);
    assert_eq!(
        column(&effects, "effect_id").as_array().unwrap()[..3],
        keys_before.as_array().unwrap()[..]
    );
    assert_eq!(
        column(&effects, "status"),
        json!(["blocked_by_profile", "cancelled", "completed", "completed"])
    );
    for id in [completed, running] {
        assert_eq!(whip(&["status", id])["workflow_terminal"]["payload"], RESULT);
    }
}

/// The store and the workspace that `scripts/make-golden-stores.sh` left, for one store version.
fn errand(version: u32) -> Folder {
    let folder = Folder::with("");
    let golden = format!("{}/cli/tests/golden/errand-{version}", env!("CARGO_MANIFEST_DIR"));
    std::fs::create_dir(folder.path(".whipplescript")).unwrap();
    for file in ["store.sqlite", "items.sqlite", "coordination.sqlite"] {
        folder.write(
            &format!(".whipplescript/{file}"),
            std::fs::read(format!("{golden}/{file}")).unwrap(),
        );
    }
    folder
}

fn version_of(folder: &Folder) -> u32 {
    let store = folder.database();
    store.pragma_query_value(None, "user_version", |row| row.get(0)).unwrap()
}

/// The version that a fresh store gets, so that raising it fails until it has a golden store.
fn present_version() -> u32 {
    let folder = Folder::with(RESEARCH);
    folder.json(&["start", "main.whip", "--input", QUESTION]);
    version_of(&folder)
}

#[test]
fn an_upgrade_changes_no_derived_id() {
    for version in 1..=present_version() {
        let folder = errand(version);
        assert_eq!(version_of(&folder), version);
        let ids = folder.listed(&["instances"], "instance_id");
        let [parent, child] = [0, 1].map(|at| ids[at].as_str().unwrap());
        assert_eq!(version_of(&folder), present_version());
        assert_eq!(folder.count(&["log", child]), 328);
        assert_eq!(folder.listed(&["leases"], "holder"), json!([child]));
        assert_eq!(folder.listed(&["counters"], "consumed"), json!([6]));
        let keys = |id| folder.listed(&["effects", id], "effect_id");
        let before = [parent, child].map(keys);

        assert_eq!(folder.advance(parent), json!(null));
        folder.json(&["inbox", "answer", "Q-1", "--choice", "left"]);
        assert_eq!(folder.advance(parent), "left");
        assert_eq!([parent, child].map(keys), before);
        assert_eq!(folder.listed(&["instances"], "instance_id"), ids);
        assert_eq!(folder.count(&["runs", child]), 6);
        assert_eq!(folder.listed(&["issue", "list"], "title"), json!(["Oil the hinge"]));
        assert_eq!(folder.listed(&["ledger"], "entry"), json!([{"id": "north"}]));
        assert_eq!(folder.json(&["leases"]), json!([]));
    }
}

#[test]
fn processes_may_upgrade_one_store_at_once() {
    let folder = errand(1);
    let count = || assert_eq!(folder.count(&["instances"]), 2);
    std::thread::scope(|scope| (0..6).for_each(|_| drop(scope.spawn(count))));
}

#[test]
fn an_upgrade_that_fails_half_way_changes_nothing() {
    let folder = errand(1);
    let path = folder.path(".whipplescript/store.sqlite");
    Connection::open(&path).unwrap().execute_batch("CREATE TABLE workers (mine)").unwrap();
    let before = std::fs::read(&path).unwrap();
    folder.whip(&["instances"]).assert_fails(1, "upgrading it from version 1 failed");
    assert!(std::fs::read(&path).unwrap() == before);
}

/// A project as `scripts/make-golden-desk.sh` left it.
fn desk(name: &str) -> Folder {
    let folder = Folder::with("");
    let golden = format!("{}/cli/tests/golden/{name}/.", env!("CARGO_MANIFEST_DIR"));
    assert!(
        Command::new("cp").args(["-R", &golden]).arg(folder.path("")).status().unwrap().success()
    );
    std::fs::rename(folder.path("whipplescript"), folder.path(".whipplescript")).unwrap();
    folder
}

/// The store is first opened in its project, and from then on is used from another folder.
fn run_desk(project: &Folder, store: &str) {
    let instances = project.json(&["instances", "--store", store]);
    assert_eq!(column(&instances, "status"), json!(["paused", "cancelled", "running"]));
    let [desk, clerk] = [0, 2].map(|at| instances[at]["instance_id"].as_str().unwrap());
    let elsewhere = Folder::with("");
    let whip =
        |words: &[&str]| elsewhere.json(&[words, &["--store", store, "--kernel", "both"]].concat());
    let advance =
        |id: &str| ["worker", "step", "worker", "step"].map(|command| whip(&[command, id]));
    let spent = || column(&whip(&["counters"]), "key");

    whip(&["inbox", "answer", "Q-2", "--text", "done"]);
    assert_eq!(whip(&["step", clerk])["committed_rules"], 0, "the pause holds the child");
    let inbox = whip(&["mailbox", "inbound", "door"])["mailbox"].take();
    project.append(inbox.as_str().unwrap(), "{\"text\": \"second\"}\n");
    project.append("feed.txt", "three\n");
    whip(&["resume", desk]);
    advance(desk);
    assert_eq!(whip(&["status", desk])["workflow_terminal"]["payload"], "done");
    assert_eq!(
        column(&whip(&["facts", desk]), "key").to_string().matches("source:feed:").count(),
        3
    );
    assert_eq!(whip(&["trace", desk, "--check"])["conformance"]["ok"], true);

    let fork = whip(&["fork", desk, "--from", "one"])["instance_id"].take();
    advance(fork.as_str().unwrap());
    assert_eq!(project.read("out/copy.txt"), "one;two;two;three;");
    assert_eq!((spent(), column(&whip(&["counters"]), "consumed")), (json!(["first"]), json!([1])));
    assert_eq!(elsewhere.files(), ["main.whip"]);
}

#[test]
fn a_version_2_project_keeps_its_workspace_files_cursors_and_pause() {
    let project = desk("desk-2");
    run_desk(&project, project.path("state/desk.sqlite").to_str().unwrap());
}

#[test]
#[ignore = "scripts/check-postgres.sh runs it"]
fn a_version_1_project_on_postgres_keeps_them_too() {
    let project = desk("desk-postgres-1");
    let address = project.1.as_ref().unwrap().split("&schema=").next().unwrap();
    let mut load = Command::new("psql");
    // The dump changes its session's settings, which a pooler would hand to other tests.
    let port = std::env::var("WHIP_TEST_POSTGRES_DIRECT").unwrap();
    let direct = format!("postgres://whip@127.0.0.1:{port}/whip?sslmode=disable");
    load.args(["--no-psqlrc", "--quiet", "--set=ON_ERROR_STOP=1", &direct]);
    load.args(["--command", "DROP SCHEMA IF EXISTS whip CASCADE", "--file"]);
    assert!(load.arg(project.path("store.sql")).output().unwrap().status.success());
    run_desk(&project, address);
}
