//! A store of an older release, used from the wrong folder, pins, splits and loses nothing.

use super::Folder;
use super::folders::BUDGET;
use crate::column;
use serde_json::json;
use std::fs;

const LOGGER: &str = r#"use std.files  use std.ingress  use std.script
    @service workflow Logger
    signal said.it { text string }
    file store shelf { root "out"  allow write ["*"] }
    rule go when said.it as it => { askHuman as asked "Well?"
      write text to shelf at "log" { body "{{ it.text }};"  mode append } as written }"#;

impl Folder {
    /// Leaves `s.db` with no metadata, and its workspace in the folder where it was used.
    fn age(&self, used_in: &str) {
        let store = rusqlite::Connection::open(self.path("s.db")).unwrap();
        store.execute_batch("DELETE FROM metadata").unwrap();
        let state = self.path(used_in).join(".whipplescript");
        fs::create_dir_all(&state).unwrap();
        for name in ["items.sqlite", "coordination.sqlite"] {
            if self.path(name).exists() {
                fs::rename(self.path(name), state.join(name)).unwrap();
            }
        }
    }

    fn start_in(&self, folder: &str) -> String {
        let started = self.within(folder, &["start", "../main.whip"]).json();
        started["instance_id"].as_str().unwrap().into()
    }

    fn say(&self, folder: &str, id: &str, text: &str) {
        let data = json!({"text": text}).to_string();
        self.within(folder, &["signal", id, "--name", "said.it", "--data", &data]);
        for command in ["step", "worker"] {
            self.within(folder, &[command, id]).assert_fails(0, "");
        }
    }
}

#[test]
fn an_instance_gets_the_folder_that_has_what_it_wrote_and_waits_until_then() {
    let top = Folder::with(LOGGER);
    let [one, two] = ["a", "b"].map(|folder| top.start_in(folder));
    top.say("a", &one, "1");
    top.say("b", &two, "x");
    top.age("a");

    top.say("b", &one, "2");
    let effects = top.within("b", &["effects", &one]).json();
    assert_eq!(
        column(&effects, "status"),
        json!(["completed", "completed", "completed", "blocked"])
    );
    assert!(effects[3]["policy_block"].to_string().contains("`whip adopt`"));
    top.within("b", &["checkpoint", &one]).assert_fails(1, "its folder is not known");

    top.within("a", &["instances"]);
    top.say("b", &one, "3");
    top.say("a", &two, "y");
    assert_eq!([top.read("a/out/log"), top.read("b/out/log")], ["1;2;3;", "x;y;"]);
}

#[test]
fn an_instance_that_left_no_trace_gets_the_folder_in_which_it_is_adopted() {
    let top = Folder::with(LOGGER);
    let [one, two] = ["a", "b"].map(|folder| top.start_in(folder));
    top.age("a");
    let mut follower = top.spawn("1h", &["worker", "--follow", "--store", "s.db"]);
    top.within("c", &["signal", &one, "--name", "said.it", "--data", r#"{"text": "1"}"#]);
    follower.says("its folder is not known");

    assert_eq!(top.within("b", &["adopt", &two]).json()["adopted"], json!([two]));
    assert_eq!(top.within("a", &["adopt"]).json()["adopted"], json!([one]));
    crate::workers::wait_until(|| top.path("a/out/log").exists());
    assert!(!top.path("out").exists());
}

#[test]
fn a_counter_is_spent_only_in_the_workspace_that_has_the_stores_receipts() {
    let top = Folder::with(BUDGET);
    let spend = |folder| top.within(folder, &["dev", "../main.whip"]);
    assert_eq!(spend("a").json()["terminal"], "spent");
    top.age("a");
    top.json(&["dev", "main.whip", "--store", "b/.whipplescript/other.db"]);
    for wrong in ["b", "c"] {
        let ran = spend(wrong);
        assert_eq!(ran.json()["status"], "running");
        ran.assert_fails(0, "its coordination.sqlite was not found");
    }
    assert_eq!([spend("a"), spend("c")].map(|it| it.json()["terminal"].take()), ["over", "over"]);
}

#[test]
fn a_tracker_that_no_instance_has_used_is_not_lost_to_a_listing() {
    let top = Folder::with(LOGGER);
    let file = ["issue", "new", "--tracker", "jobs", "--title", "Oil"];
    top.within("a", &file).assert_fails(0, "");
    top.start_in("a");
    top.age("a");
    top.within("b", &["instances"]).assert_fails(0, "");
    top.within("b", &file).assert_fails(1, "its items.sqlite was not found");
    let titles = |folder| column(&top.within(folder, &["issue", "list"]).json(), "title");
    assert_eq!(titles("a"), json!(["Oil"]));
    top.within("a", &["adopt"]).assert_fails(0, "");
    assert_eq!(titles("b"), json!(["Oil"]));
}
