//! `prune`, `export` and `import`. Under `scripts/check-postgres.sh` a folder's own store is on the
//! server, and `FILE` is on SQLite.

use crate::Folder;
use serde_json::{Value as Json, json};
use whip_store::workspace::{Part, Workspace};
use whip_store::{Metadata, SqlStore};

const ERRAND: &str = include_str!("../golden/errand.whip");
const PRUNE: [&str; 3] = ["prune", "--older-than", "0.001s"];
const FILE: [&str; 2] = ["--store", "other/store.sqlite"];

const SCRIBE: &str = r#"use std.files  use std.ingress
    @service workflow Scribe
    signal page.add { path string  text string }
    file store shelf { root "data"  allow write ["*.txt"] }
    rule add when page.add as page => {
      write text to shelf at page.path { body page.text  mode append } as written
      after written fails { } }"#;

impl Folder {
    fn own_store(&self) -> SqlStore {
        let file = || SqlStore::open(&self.path(".whipplescript/store.sqlite")).unwrap();
        self.1.as_deref().map_or_else(file, whip_postgres::testing::store)
    }

    fn rows(&self, table: &str) -> u64 {
        let count = format!("SELECT count(*) FROM {table}");
        self.own_store().tables().cell(&count, ()).unwrap().unwrap()
    }

    fn receipts(&self) -> u64 {
        if self.1.is_some() {
            return self.rows("receipts");
        }
        let path = |name| self.path(&format!(".whipplescript/{name}.sqlite"));
        let workspace = Workspace::on_disk(path("items"), path("coordination"));
        let tables = Part::ALL.map(|part| workspace.tables(part, false).unwrap().unwrap());
        let count = "SELECT count(*) FROM receipts";
        tables.iter().map(|it| it.cell::<u64>(count, ()).unwrap().unwrap()).sum()
    }

    fn ids(&self) -> Vec<String> {
        serde_json::from_value(self.listed(&["instances"], "instance_id")).unwrap()
    }

    fn in_file(&self, words: &[&str]) -> Json {
        self.json(&[words, &FILE].concat())
    }

    fn add_page(&self, id: &str, text: &str) {
        self.signal(id, "page.add", json!({"path": "a.txt", "text": text}));
        ["step", "worker"].iter().for_each(|command| _ = self.json(&[command, id]));
    }
}

#[test]
fn a_pruned_family_leaves_nothing_and_its_numbers_do_not_come_again() {
    let folder = Folder::with(ERRAND);
    assert_eq!(folder.json(&PRUNE)["pruned"], json!([]));
    assert_eq!(folder.files(), ["main.whip"]);
    let parent = &folder.instance(&["dev", "main.whip", "--root", "Errand"]);
    let ids = folder.ids();
    assert_eq!(folder.json(&PRUNE)["pruned"], json!([]));

    // Its parent has not yet heard that the child is done.
    folder.json(&["inbox", "answer", "Q-1", "--choice", "left"]);
    folder.json(&["step", &ids[1]]);
    let report = folder.json(&PRUNE);
    assert_eq!((&report["pruned"], &report["still_needed_count"]), (&json!([]), &json!(1)));
    assert_eq!(folder.advance(parent), "left");

    assert_eq!(folder.json(&["prune", "--older-than", "1h"])["pruned"], json!([]));
    let dry = folder.whip(&[&PRUNE[..], &["--dry-run"]].concat()).stdout;
    assert_eq!(dry, format!("{}\nWould prune 2 instances\n", ids.join("\n")));
    assert_eq!((folder.ids(), folder.receipts()), (ids.clone(), 4));
    assert_eq!(folder.json(&PRUNE)["pruned"], json!(ids));
    for table in ["instances", "batches", "programs", "instance_programs", "snapshots", "inbox"] {
        assert_eq!(folder.rows(table), 0, "{table}");
    }
    assert_eq!(folder.own_store().keys_under("").unwrap(), ["home"]);
    assert_eq!((folder.receipts(), folder.count(&["issue", "list"])), (0, 1));

    folder.json(&["dev", "main.whip", "--root", "Errand"]);
    assert_eq!(folder.listed(&["inbox"], "id"), json!(["Q-2"]));
    let first = folder.own_store().tables().cell("SELECT min(number) FROM instances", ());
    assert!(first.unwrap() > Some(2));
}

#[test]
fn a_service_loses_the_children_that_it_has_heard_from_and_a_fork_needs_no_source() {
    let folder = Folder::with(
        "use std.ingress
        @service workflow Desk { signal job.new { n int }  class Done { n int }
          rule take when job.new as job => { then it <- invoke Clerk { n job.n }  record Done { n it } } }
        workflow Clerk(n: int) -> int { rule go when started => { complete result n } }",
    );
    let desk = &folder.instance(&["start", "main.whip", "--root", "Desk"]);
    let work = |id: &str, n| {
        folder.signal(id, "job.new", json!({"n": n}));
        ["step", "worker", "step"].iter().for_each(|command| _ = folder.json(&[command, id]));
    };
    work(desk, 1);
    let child = folder.ids().remove(1);
    assert_eq!(folder.json(&PRUNE)["pruned"], json!([child]));
    work(desk, 2);
    assert_eq!(folder.ids().len(), 2);
    assert_eq!(folder.json(&["trace", desk, "--check"])["conformance"]["ok"], true);

    let fork = &folder.instance(&["fork", desk]);
    folder.json(&["cancel", desk]);
    assert_eq!(folder.json(&PRUNE)["pruned"].as_array().unwrap().len(), 2);
    work(fork, 3);
    assert_eq!(folder.facts(fork, "Done"), json!([{"n": 1}, {"n": 2}, {"n": 3}]));
}

#[test]
fn a_content_goes_with_the_last_cut_that_has_it_and_the_file_shrinks() {
    let folder = Folder::with(SCRIBE);
    let big = String::from_iter((0..100_000).map(|n| n.to_string()));
    let [one, two] = [(); 2].map(|()| folder.instance(&["start", "main.whip"]));
    for id in [&one, &two] {
        folder.write("data/a.txt", &big);
        folder.json(&["checkpoint", id, "--cut-id", "before"]);
        folder.add_page(id, id);
        folder.json(&["checkpoint", id]);
    }
    let size = || folder.path(".whipplescript/store.sqlite").metadata().map(|it| it.len());
    let before = size();
    assert_eq!(folder.rows("file_contents"), 3);
    folder.json(&["cancel", &one]);
    folder.json(&PRUNE);
    assert_eq!(
        ["file_contents", "file_originals", "programs"].map(|it| folder.rows(it)),
        [2, 1, 1]
    );
    assert!(folder.1.is_some() || size().unwrap() + 400_000 < before.unwrap());
    folder.json(&["restore", &two, "before"]);
    assert!(folder.read("data/a.txt") == big);
}

#[test]
fn a_family_goes_on_in_another_store_with_its_workspace_and_its_question() {
    let folder = Folder::with(ERRAND);
    let parent = &folder.instance(&["dev", "main.whip", "--root", "Errand"]);
    let ids = folder.ids();
    let shown = |flags: &[&str]| {
        let listings = [&["log", &ids[0]][..], &["log", &ids[1]], &["inbox"], &["instances"]];
        let shared = [&["issue", "list"][..], &["leases"], &["counters"], &["ledger"]];
        [listings, shared].map(|all| all.map(|words| folder.json(&[words, flags].concat())))
    };
    let before = shown(&[]);
    assert_eq!(folder.json(&["export", "out", &ids[1], "--remove"])["exported"], json!(ids));
    assert_eq!((folder.rows("instances"), folder.rows("programs")), (0, 0));
    folder.whip(&["export", "out"]).assert_fails(1, "exists already");

    assert_eq!(folder.in_file(&["import", "out"])["workspace"], json!(["items", "coordination"]));
    assert_eq!(shown(&FILE), before);
    assert_eq!(folder.in_file(&["import", "out"])["already_present"], json!(ids));

    // And on again, which under the script is from SQLite to a new schema.
    folder.in_file(&["export", "all"]);
    let third = Folder::with("");
    third.json(&["import", folder.path("all").to_str().unwrap()]);
    third.json(&["inbox", "answer", "Q-1", "--choice", "right"]);
    assert_eq!(third.advance(parent), "right");
    assert_eq!((third.count(&["leases"]), third.count(&["issue", "list"])), (0, 1));
    let again = third.json(&["import", folder.path("all").to_str().unwrap()]);
    assert_eq!((&again["imported"], &again["passed_over"]), (&json!([]), &json!(ids)));
}

#[test]
fn an_import_mixes_no_workspaces_and_gives_out_no_number_twice() {
    let folder = Folder::with(ERRAND);
    folder.json(&["dev", "main.whip", "--root", "Errand"]);
    folder.in_file(&["dev", "main.whip", "--root", "Errand"]);
    folder.in_file(&["export", "out"]);
    folder.whip(&["import", "out"]).assert_fails(1, "--keep-workspace");
    assert_eq!(folder.ids().len(), 2);
    let report = folder.json(&["import", "out", "--keep-workspace"]);
    assert_eq!(report["renumbered_questions"], json!({"Q-1": "Q-2"}));
    assert_eq!(folder.listed(&["inbox"], "id"), json!(["Q-1", "Q-2"]));
    assert_eq!((folder.rows("programs"), folder.count(&["issue", "list"])), (2, 1));
}

#[test]
fn an_effect_that_was_performed_and_not_settled_is_not_performed_again() {
    let folder = Folder::with(
        "tracker chores
        workflow Main() -> int { rule go when started => {
          then filed <- file issue into chores { title \"Once\" }  complete result 1 } }",
    );
    let id = &folder.in_file(&["start", "main.whip"])["instance_id"].as_str().unwrap().to_string();
    folder.in_file(&["step", id]);
    let unsettled = std::fs::read(folder.path(FILE[1])).unwrap();
    folder.in_file(&["worker", id]);
    folder.write(FILE[1], unsettled);
    folder.in_file(&["export", "out", id]);
    folder.json(&["import", "out"]);
    assert_eq!((folder.advance(id), folder.count(&["issue", "list"])), (json!(1), 1));
}

#[test]
fn a_cut_is_restored_in_another_store_with_its_files_and_their_permissions() {
    use std::os::unix::fs::PermissionsExt;
    let folder = Folder::with(SCRIBE);
    let mode = |name| folder.path(name).metadata().unwrap().permissions().mode() & 0o777;
    folder.write("data/a.txt", "mine");
    std::fs::set_permissions(folder.path("data/a.txt"), PermissionsExt::from_mode(0o640)).unwrap();
    let id = &folder.instance(&["start", "main.whip"]);
    folder.json(&["checkpoint", id, "--cut-id", "first"]);
    folder.add_page(id, ", one");
    folder.json(&["checkpoint", id, "--cut-id", "second"]);
    folder.add_page(id, ", two");
    folder.json(&["export", "out", id]);
    assert_eq!(mode("out"), 0o600);
    let whip = |words: &[&str]| folder.json(&[words, &["--store", "far/away/store"]].concat());
    whip(&["import", "out"]);
    whip(&["restore", id, "second"]);
    assert_eq!(folder.read("data/a.txt"), "mine, one");
    std::fs::remove_file(folder.path("data/a.txt")).unwrap();
    whip(&["restore", id, "first"]);
    assert_eq!((folder.read("data/a.txt"), mode("data/a.txt")), ("mine".into(), 0o640));
}

#[test]
fn an_instance_keeps_the_folder_to_which_its_project_had_moved() {
    let folder = Folder::with("");
    folder.write("old/main.whip", SCRIBE);
    let run = |place: &str, words: &[&str]| {
        let mut command = folder.command();
        command.current_dir(folder.path(place)).env_clear().args(words).arg("--json");
        crate::Ran::of(&mut command).json()
    };
    let id = run("old", &["start", "main.whip"])["instance_id"].take();
    std::fs::rename(folder.path("old"), folder.path("new")).unwrap();
    run("new", &["export", "../out"]);
    // Or this folder would be taken for a copy of the project.
    std::fs::remove_file(folder.path("main.whip")).unwrap();
    folder.json(&["import", "out"]);
    folder.add_page(id.as_str().unwrap(), "here");
    assert_eq!(folder.read("new/data/a.txt"), "here");
}

#[test]
fn a_file_that_is_not_whole_imports_nothing() {
    let folder = Folder::with(SCRIBE);
    folder.json(&["start", "main.whip"]);
    folder.json(&["export", "out"]);
    let whole = std::fs::read(folder.path("out")).unwrap();
    let is_taken = |bytes: &[u8]| {
        folder.write("bad", bytes);
        whip_engine::retention::ImportFile::open(&folder.path("bad"), None).is_ok()
    };
    assert!(is_taken(&whole) && !is_taken(&whole.repeat(2)));
    assert!(!(0..whole.len()).any(|length| is_taken(&whole[..length])));
    let flipped = |at: usize| [&whole[..at], &[!whole[at]], &whole[at + 1..]].concat();
    assert!(![0, 15, whole.len() / 2, whole.len() - 1].iter().any(|at| is_taken(&flipped(*at))));

    let newer = [b"whip export 2", &whole[13..]].concat();
    for (bytes, cause) in [(&whole[..whole.len() - 1], "truncated"), (&newer, "has version 2")] {
        folder.write("bad", bytes);
        folder.whip(&[&["import", "bad"][..], &FILE].concat()).assert_fails(1, cause);
    }
    assert!(!folder.path("other").exists());
}
