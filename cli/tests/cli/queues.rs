//! The tracker and the coordination store, shared by instances and people.

use crate::{Folder, Ran, column};
use serde_json::json;
use whip_store::workspace::{NewIssue, Stamp, Workspace};

const WATCHER: &str = r#"@service workflow Watcher
    tracker chores
    class Seen { id string  releases int }
    rule see when chores has ready issue as job => { record Seen from job {} }"#;

fn file(folder: &Folder, title: &str) {
    folder.json(&["issue", "new", "--tracker", "chores", "--title", title]);
}

#[test]
fn eight_processes_finish_each_of_200_items_exactly_once() {
    let folder = Folder::with(
        "@service workflow Crew
         tracker chores
         class Finished { id string }
         class Hand { free bool }
         table hands as Hand [ { free true } ]
         rule take when Hand as hand when chores has ready issue as job => {
           done hand
           claim job as hold
           after hold fails { record Hand { free true } }
           after hold succeeds {
             then shut <- finish job
             record Finished { id job.id }
             record Hand { free true }
           }
         }",
    );
    let on_disk =
        || Workspace::on_disk(folder.path(".whipplescript/items.sqlite"), folder.path("unused"));
    let workspace = folder.1.as_deref().map_or_else(on_disk, whip_postgres::testing::workspace);
    let tracker = workspace.tracker().unwrap();
    for _ in 0..200 {
        let new = NewIssue { queue: "chores".into(), ..NewIssue::default() };
        tracker.file(&new, Stamp { now: 0, key: None }).unwrap().unwrap();
    }
    let serve = || {
        let report = folder.json(&["dev", "main.whip", "--max-iterations", "10000"]);
        assert_eq!(report["stopped"], "idle");
        folder.facts(report["instance_id"].as_str().unwrap(), "Finished")
    };
    let crews =
        std::thread::scope(|scope| [(); 8].map(|()| scope.spawn(serve)).map(|it| it.join()));
    let ids = crews.into_iter().flat_map(|facts| facts.unwrap().as_array().unwrap().clone());
    let mut numbers: Vec<u64> =
        ids.map(|it| it["id"].as_str().unwrap()[3..].parse().unwrap()).collect();
    numbers.sort_unstable();
    assert_eq!(numbers, Vec::from_iter(1..=200));
    assert_eq!(folder.listed(&["issue", "list"], "status"), json!(vec!["closed"; 200]));
}

#[test]
fn ready_facts_follow_the_tracker_in_filing_order_and_fire_once() {
    let folder = Folder::with(WATCHER);
    let id = &folder.instance(&["start", "main.whip"]);
    let ready = || {
        folder.json(&["step", id, "--kernel", "both"]);
        column(&folder.facts(id, "tracker.issue.ready"), "id")
    };
    assert_eq!(ready(), json!([]));
    ["a", "b", "c"].into_iter().for_each(|title| file(&folder, title));
    assert_eq!(ready(), json!(["WS-1", "WS-2", "WS-3"]));
    folder.json(&["issue", "claim", "WS-1"]);
    folder.json(&["issue", "finish", "WS-3"]);
    assert_eq!(ready(), json!(["WS-2"]));
    assert_eq!(column(&folder.facts(id, "tracker.issue.closed"), "id"), json!(["WS-3"]));
    folder.json(&["issue", "release", "WS-1"]);
    assert_eq!(ready(), json!(["WS-1", "WS-2"]));
    assert_eq!(column(&folder.facts(id, "Seen"), "releases"), json!([0, 0, 0]));

    let log = folder.json(&["log", id]);
    ready();
    assert_eq!(folder.json(&["log", id]), log, "with nothing changed, a step writes nothing");
}

#[test]
fn the_issue_commands_refuse_what_the_verbs_would() {
    let folder = Folder::with("");
    let title = "x'); DROP TABLE issues; --";
    folder.json(&["issue", "new", "--tracker", "chores", "--title", title, "--label", "a"]);
    file(&folder, "second");
    let shown = folder.json(&["issue", "claim", "WS-1", "--actor", "kim", "--ttl", "1h"]);
    assert_eq!(
        [&shown["title"], &shown["claimed_by"], &shown["status"]],
        [title, "kim", "in_progress"]
    );
    folder.json(&["issue", "finish", "WS-2", "--summary", "swept"]);
    for (words, code, cause) in [
        (&["issue", "claim", "WS-1"][..], 1, "already claimed by kim"),
        (&["issue", "renew", "WS-1", "--actor", "lee"], 1, "claimed by kim"),
        (&["issue", "finish", "WS-2"], 1, "closed, not open"),
        (&["issue", "reopen", "WS-1"], 1, "open already"),
        (&["issue", "dep", "add", "WS-1", "depends-on", "WS-1"], 1, "depend on itself"),
        (&["issue", "show", "WS-9"], 1, "no issue `WS-9`"),
        (&["issue", "claim", "WS-1", "--ttl", "soon"], 2, "such as 30m"),
        (&["issue", "list", "--status", "done"], 2, "in_progress, closed, canceled"),
    ] {
        folder.whip(words).assert_fails(code, cause);
    }
    assert_eq!(folder.listed(&["issue", "list", "--status", "closed"], "id"), json!(["WS-2"]));
    assert_eq!(folder.json(&["issue", "ready", "chores"]), json!([]));
    assert!(folder.whip(&["issue", "list"]).stdout.contains(title));
}

#[test]
fn cancel_frees_claims_and_holds() {
    let folder = Folder::with(
        "@service workflow Holder
         tracker chores
         class Door { id string }
         lease gate { key Door  ttl 1h }
         rule take when chores has ready issue as job => {
           claim job
           acquire gate for job.id until ttl as slot
         }",
    );
    file(&folder, "Sweep");
    let id = &folder.instance(&["dev", "main.whip"]);
    let held =
        || (folder.listed(&["leases"], "holder"), folder.listed(&["issue", "list"], "claimed_by"));
    assert_eq!(held(), (json!([id]), json!([id])));
    assert_eq!(folder.json(&["cancel", id])["status"], "cancelled");
    assert_eq!(held(), (json!([]), json!([null])));
}

#[test]
fn a_workspace_file_is_made_only_by_a_write() {
    let folder = Folder::with(include_str!("../../../examples/queue-worker.whip"));
    for words in [&["leases"][..], &["counters"], &["ledger"], &["inbox"], &["issue", "list"]] {
        assert_eq!(folder.json(words), json!([]));
    }
    folder.json(&["test", "main.whip"]);
    folder.json(&["dev", "main.whip", "--no-store"]);
    folder.json(&["dev", "main.whip", "--store", "store.db"]);
    assert_eq!(folder.files(), ["main.whip", "store.db"]);
}

#[test]
fn a_workspace_file_of_another_kind_is_refused_by_name() {
    let folder = Folder::with(WATCHER);
    folder.json(&["start", "main.whip", "--store", "store.db"]);
    let before = std::fs::read(folder.path("store.db")).unwrap();
    for (variable, words, cause) in [
        ("WHIPPLESCRIPT_ITEMS_STORE", &["issue", "list"][..], "not a whip items store"),
        ("WHIPPLESCRIPT_COORDINATION_STORE", &["leases"], "not a whip coordination store"),
    ] {
        Ran::of(folder.command().env(variable, "store.db").args(words)).assert_fails(1, cause);
    }
    assert!(std::fs::read(folder.path("store.db")).unwrap() == before);
}

#[test]
fn an_issue_keeps_who_it_was_filed_for() {
    let folder = Folder::with(
        r#"workflow Desk() -> string
           tracker chores
           rule post when started => {
             file issue into chores { title "Sweep" }
             file issue into chores { title "Dust"  assigned_to "ann" }
           }
           rule mine when chores has ready issue as job where job.assigned_to == "ann" => {
             complete result job.title
           }"#,
    );
    let id = folder.instance(&["dev", "main.whip", "--kernel", "both"]);
    assert_eq!(folder.result(&id), "Dust");
    assert_eq!(folder.listed(&["issue", "list"], "assigned_to"), json!([null, "ann"]));
}
