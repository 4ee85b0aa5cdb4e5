//! The SQLite file: what is refused, and what several processes may do at once.

use crate::WHIP;
use crate::{Folder, QUESTION, RESEARCH, Ran};
use assert_cmd::Command;
use rusqlite::Connection;
use serde_json::json;

const START: [&str; 6] = ["dev", "main.whip", "--input", QUESTION, "--store", "store.db"];

fn execute(folder: &Folder, statement: &str) {
    Connection::open(folder.path("store.db")).unwrap().execute_batch(statement).unwrap();
}

#[track_caller]
fn assert_refused_untouched(folder: &Folder, cause: &str) {
    let before = std::fs::read(folder.path("store.db")).unwrap();
    folder.whip(&START).assert_fails(1, cause);
    folder.whip(&["instances", "--store", "store.db"]).assert_fails(1, "`store.db`");
    assert!(std::fs::read(folder.path("store.db")).unwrap() == before);
    assert_eq!(folder.files(), ["main.whip", "store.db"]);
}

#[test]
fn another_programs_database_is_left_alone() {
    for mode in ["DELETE", "WAL"] {
        let folder = Folder::with(RESEARCH);
        execute(&folder, &format!("PRAGMA journal_mode = {mode}; CREATE TABLE events (what TEXT)"));
        assert_refused_untouched(&folder, "another program's SQLite database");
    }
}

#[test]
fn a_file_that_is_no_database_is_left_alone() {
    for contents in ["\n", RESEARCH] {
        let folder = Folder::with(RESEARCH);
        folder.write("store.db", contents);
        assert_refused_untouched(&folder, "not a whip store");
    }
    Folder::with(RESEARCH).whip(&["instances", "--store", "."]).assert_fails(1, "folder");
}

#[test]
fn a_truncated_store_is_left_alone() {
    let folder = Folder::with(RESEARCH);
    folder.json(&START);
    let whole = std::fs::read(folder.path("store.db")).unwrap();
    for length in [50, 4096, whole.len() - 4096, whole.len() - 1] {
        folder.write("store.db", &whole[..length]);
        assert_refused_untouched(&folder, "truncated");
    }
}

#[test]
fn a_newer_store_is_refused_by_its_version() {
    let folder = Folder::with(RESEARCH);
    folder.json(&START);
    execute(&folder, "PRAGMA user_version = 99");
    assert_refused_untouched(&folder, "store version 99");
}

#[test]
fn a_damaged_or_newer_log_is_refused_by_its_cause() {
    for (damage, cause) in [
        ("UPDATE events SET event_version = 99 WHERE sequence = 4", "version 99"),
        ("UPDATE events SET event = '{' WHERE sequence = 4", "event 4 is damaged"),
        ("DELETE FROM events WHERE sequence = 4", "event 4: it is missing"),
        (r#"UPDATE events SET event = replace(event, '"effect":1', '"effect":9')"#, "event 5"),
        (
            r#"UPDATE programs SET ir = replace(ir, '"ir_version":1', '"ir_version":99')"#,
            "version 99",
        ),
        (r#"UPDATE programs SET ir = replace(ir, '{"fact":0}', '{"fact":7}')"#, "malformed"),
    ] {
        let folder = Folder::with(RESEARCH);
        let id = &folder.instance(&START);
        crate::event_rows::open(&folder.path("store.db")).execute_batch(damage).unwrap();
        for command in ["step", "status", "log"] {
            folder.whip(&[command, id, "--store", "store.db"]).assert_fails(1, cause);
        }
    }
}

#[test]
fn a_store_that_cannot_grow_says_so_and_loses_nothing() {
    let folder = Folder::with(
        "workflow Count  output result int  class Num { n int  noise float }
         rule begin when started => { record Num { n 0  noise 0.3 } }
         rule count when Num as x where x.n < 36000 => {
           done x -> record Num { n x.n + 1  noise 3.99 * x.noise * (1.0 - x.noise) } }
         rule end when Num as x where x.n == 36000 => { complete result x.n }",
    );
    let id = &folder.instance(&["start", "main.whip"]);
    // The noise does not compress. 224 KiB for each file is room for a transaction, and not for all.
    let capped = r#"trap '' XFSZ; ulimit -f 448; exec "$0" step "$1""#;
    let mut shell = Command::new("/bin/sh");
    shell.current_dir(folder.path("")).env_clear().args(["-c", capped, WHIP, id]);
    Ran::of(&mut shell).assert_fails(1, "the disk may be full");
    let stored = folder.facts(id, "Num")[0]["n"].as_u64().unwrap() + 1;
    assert!(stored.is_multiple_of(4096), "{stored}");
    assert_eq!(folder.json(&["step", id])["firings"], 36002 - stored);
    assert_eq!(folder.result(id), 36000);
}

#[test]
fn processes_may_create_one_store_at_once() {
    let folder = Folder::with(RESEARCH);
    std::thread::scope(|scope| (0..6).for_each(|_| drop(scope.spawn(|| folder.json(&START)))));
    let statuses = folder.listed(&["instances", "--store", "store.db"], "status");
    assert_eq!(statuses, json!(vec!["completed"; 6]));
}

#[test]
fn competing_steppers_and_workers_do_each_thing_once() {
    let rows: String = (0..40).map(|n| format!("{{ n {n} }}")).collect();
    let folder = Folder::with(format!(
        "@service workflow Many
         class Num {{ n int }}
         table nums as Num [ {rows} ]
         rule ask when Num as x => {{ prompt \"hello\" as reply }}"
    ));
    let id = &folder.instance(&["start", "main.whip"]);
    let total = |words: &[&str], count: &str| -> u64 {
        std::thread::scope(|scope| {
            let rivals = [(); 4].map(|()| scope.spawn(|| folder.json(words)[count].as_u64()));
            rivals.map(|rival| rival.join().unwrap().unwrap()).iter().sum()
        })
    };
    assert_eq!(
        (
            total(&["step", id], "effects_created"),
            total(&["worker", id, "--provider", "fixture"], "ran_effects")
        ),
        (40, 40)
    );
    assert_eq!(folder.count(&["runs", id]), 40);
}
