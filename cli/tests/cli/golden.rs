//! A store of each released version, which must open whole and run on.

use crate::{Folder, QUESTION, RESEARCH, column};
use rusqlite::Connection;
use serde_json::json;
use std::ops::ControlFlow;
use std::process::Command;
use whip_store::{Agenda, Entry, Head, SqlStore, Store, StoreError};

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
    load_dump(&project, "DROP SCHEMA IF EXISTS whip CASCADE");
    whip_postgres::testing::execute(address, KILL_THE_UPGRADE).unwrap();
    run_desk(&project, address);
    let store = whip_postgres::testing::store(address);
    assert_eq!(store.tables().cell("SELECT last_value FROM tries", ()).unwrap(), Some(3));
}

/// Kills the connection when most of the upgrade is done, and again at its first repeat.
const KILL_THE_UPGRADE: &str = "CREATE SEQUENCE tries;
    CREATE FUNCTION die() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
        IF nextval('tries') < 3 THEN PERFORM pg_terminate_backend(pg_backend_pid()); END IF;
        RETURN NULL;
    END $$;
    CREATE TRIGGER die AFTER UPDATE ON inbox EXECUTE FUNCTION die()";

/// Runs `first`, and then the project's `store.sql`.
fn load_dump(project: &Folder, first: &str) {
    let mut load = Command::new("psql");
    // The dump changes its session's settings, which a pooler would hand to other tests.
    let port = std::env::var("WHIP_TEST_POSTGRES_DIRECT").unwrap();
    let direct = format!("postgres://whip@127.0.0.1:{port}/whip?sslmode=disable");
    load.args(["--no-psqlrc", "--quiet", "--set=ON_ERROR_STOP=1", &direct]);
    load.args(["--command", first, "--file"]);
    assert!(load.arg(project.path("store.sql")).output().unwrap().status.success());
}

/// Every event of every instance, or where its log is damaged, with its head.
fn contents(store: &SqlStore) -> Vec<(Head, Vec<Result<Entry, u64>>)> {
    let content = |id: &String| {
        let mut entries = vec![];
        while let Err(StoreError::Damaged { sequence, .. }) =
            store.read_after(id, entries.len() as u64, &mut |entry| {
                entries.push(Ok(entry.clone()));
                ControlFlow::Continue(())
            })
        {
            entries.push(Err(sequence));
        }
        (store.head(id).unwrap().unwrap(), entries)
    };
    store.instances().unwrap().iter().map(content).collect()
}

/// Only as much of each as an upgrade reads.
const ENDINGS: [&str; 3] = [
    r#""cancelled""#,
    r#"{"ended":{"rule":"go"}}"#,
    r#"{"forked":{"state":{"status":"failed","input":{"status":"running"}}}}"#,
];

/// In the SQL of both databases: the child has a damaged event, and the parent has ended.
fn damage(ending: &str) -> String {
    format!(
        r#"UPDATE events SET event = '{{"forked":' WHERE instance = 2 AND sequence = 9;
        UPDATE events SET event = '{ending}', occurred_at = 77 WHERE instance = 1 AND sequence = 3;
        UPDATE inbox SET question = '{{'"#
    )
}

fn assert_upgraded_with_its_damage(store: &SqlStore) {
    let [(parent, _), (child, entries)] = &contents(store)[..] else { panic!("there are two") };
    assert_eq!((parent.finished_at, *child), (Some(77), Head { sequence: 328, finished_at: None }));
    let damaged = Vec::from_iter(entries.iter().filter_map(|it| it.clone().err()));
    assert_eq!((entries.len(), damaged), (328, vec![9]));
    let kept = "SELECT (SELECT count(*) FROM batches WHERE events = ?1), question FROM inbox";
    let kept: Vec<(u64, String)> = store.tables().rows(kept, [&br#"{"forked":"#[..]]).unwrap();
    assert_eq!(kept, [(1, "{".into())]);
    assert_eq!(*store.pick("w", 0, 1, 1).unwrap().instances[0], store.instances().unwrap()[1]);
}

/// A kill leaves the file as it was, and some of the write-ahead log.
#[test]
fn an_upgrade_keeps_damaged_rows_wherever_it_is_killed() {
    for (version, ending) in (1..).zip(ENDINGS) {
        let folder = errand(version);
        folder.database().execute_batch(&damage(ending)).unwrap();
        let path = folder.path(".whipplescript/store.sqlite");
        let before = std::fs::read(&path).unwrap();
        let store = SqlStore::open(&path).unwrap();
        let log = std::fs::read(path.with_extension("sqlite-wal")).unwrap();
        assert_upgraded_with_its_damage(&store);
        let (whole, header, frame) = (contents(&store), 32, 24 + 4096);
        // An upgrade is one transaction, so only its last frame commits.
        let frames = (log.len() - header) / frame;
        let commits = (0..frames).filter(|at| log[header + at * frame + 4..][..4] != [0; 4]);
        assert!(frames > 20 && commits.eq([frames - 1]));
        for length in [0, header, log.len() / 3, log.len() - frame, log.len() - 1, log.len()] {
            folder.write("killed", &before);
            folder.write("killed-wal", &log[..length]);
            assert!(
                contents(&SqlStore::open(&folder.path("killed")).unwrap()) == whole,
                "{length}"
            );
        }
    }
}

#[test]
#[ignore = "scripts/check-postgres.sh runs it"]
fn a_version_2_project_on_postgres_is_upgraded_whole_or_not_at_all() {
    let load = || {
        let folder = Folder::with("");
        let schema = folder.1.as_ref().unwrap().rsplit_once('=').unwrap().1;
        let dump = include_str!("../golden/errand-postgres-2.sql").replace("golden_errand", schema);
        folder.write("store.sql", dump);
        load_dump(&folder, "SELECT");
        folder
    };
    let folder = load();
    let ids = folder.listed(&["instances"], "instance_id");
    assert_eq!(folder.count(&["log", ids[1].as_str().unwrap()]), 328);
    assert_eq!(folder.count(&["inbox", ids[1].as_str().unwrap()]), 1);
    folder.json(&["inbox", "answer", "Q-1", "--choice", "left"]);
    assert_eq!(folder.advance(ids[0].as_str().unwrap()), "left");
    assert_eq!(folder.json(&["leases"]), json!([]));

    let folder = load();
    let address = folder.1.as_ref().unwrap();
    let run = |script: &str| whip_postgres::testing::execute(address, script).unwrap();
    run(&damage(ENDINGS[2]));
    run(KILL_THE_UPGRADE);
    let store = whip_postgres::testing::store(address);
    assert_eq!(store.tables().cell("SELECT last_value FROM tries", ()).unwrap(), Some(3));
    assert_upgraded_with_its_damage(&store);
}
