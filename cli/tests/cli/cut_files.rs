//! The files of a cut: a restore puts them back with the facts, wherever it is cut short.

use crate::WHIP;
use crate::{Folder, column};
use serde_json::json;
use std::fs;
use std::os::unix::fs::PermissionsExt;

const SCRIBE: &str = r#"use std.files  use std.ingress
    @service workflow Scribe
    signal page.add { path string  text string }
    file store shelf { root "data"  allow write ["*.txt"] }
    rule add when page.add as page => {
      write text to shelf at page.path { body page.text  mode append } as written
      after written fails { }
    }"#;

const NAMES: [&str; 3] = ["data/early.txt", "data/mine.txt", "data/new.txt"];
const AT_CUT: [Option<&str>; 3] = [Some("one"), Some("mine"), None];
const LATER: [Option<&str>; 3] = [Some("one, two"), Some("mine, three"), Some("four")];

struct Desk {
    folder: Folder,
    id: String,
}

impl Desk {
    /// The files are `AT_CUT` at the cut `c`, and then `LATER`.
    fn new() -> Self {
        let folder = Folder::with(SCRIBE);
        folder.write("data/mine.txt", "mine");
        let desk = Self { id: folder.instance(&["start", "main.whip"]), folder };
        desk.add(&[("early.txt", "one")]);
        assert_eq!(desk.json(&["checkpoint", "--cut-id", "c"])["file_count"], 1);
        desk.add(&[("early.txt", ", two"), ("mine.txt", ", three"), ("new.txt", "four")]);
        desk.assert_files(LATER);
        desk
    }

    fn words<'a>(&'a self, words: &[&'a str]) -> Vec<&'a str> {
        [&[words[0], &self.id], &words[1..]].concat()
    }

    fn json(&self, words: &[&str]) -> serde_json::Value {
        self.folder.json(&self.words(words))
    }

    fn whip(&self, words: &[&str]) -> crate::Ran {
        self.folder.whip(&self.words(words))
    }

    fn add(&self, pages: &[(&str, &str)]) {
        for (path, text) in pages {
            self.folder.signal(&self.id, "page.add", json!({"path": path, "text": text}));
        }
        self.json(&["step"]);
        self.json(&["worker"]);
    }

    fn set(&self, name: &str, content: Option<&str>) {
        let path = self.folder.path(name);
        content.map_or_else(|| fs::remove_file(&path), |it| fs::write(&path, it)).unwrap();
    }

    #[track_caller]
    fn assert_files(&self, contents: [Option<&str>; 3]) {
        let found = NAMES.map(|name| fs::read_to_string(self.folder.path(name)).ok());
        assert_eq!(found.each_ref().map(Option::as_deref), contents);
    }

    /// A restore ends at that write, which leaves the store and the files as a kill there does.
    fn restore_dying(&self, write: &str) {
        self.folder.tamper(&format!(
            "CREATE TRIGGER die BEFORE {write} BEGIN SELECT RAISE(ABORT, 'died'); END"
        ));
        self.whip(&["restore", "c"]).assert_fails(1, "died");
        self.folder.tamper("DROP TRIGGER die");
    }
}

#[test]
fn a_restore_puts_files_back_and_its_undo_brings_back_the_users_edits() {
    let desk = Desk::new();
    desk.set("data/new.txt", Some("edited"));
    desk.set("data/other.txt", Some("never written by the workflow"));
    let restored = desk.json(&["restore", "c"]);
    assert_eq!(restored["files_written"], json!(["data/early.txt", "data/mine.txt"]));
    assert_eq!(restored["files_removed"], json!(["data/new.txt"]));
    desk.assert_files(AT_CUT);
    assert!(desk.folder.path("data/other.txt").exists());
    desk.json(&["restore", "auto-before-c"]);
    desk.assert_files([LATER[0], LATER[1], Some("edited")]);

    let one = "7692c3ad3540bb803c020b3aee66cd8887123234ea0c6e7143c0add73ff431ed";
    let manifests = column(&desk.folder.payloads(&desk.id, "context.checkpoint"), "manifest");
    assert_eq!(manifests[0], json!({"data/early.txt": one}));
    desk.folder.assert_prints(&["log", &desk.id], "auto-before-c, with 3 files\n");
    desk.folder.assert_lawful(&desk.id);
}

#[test]
fn a_name_is_of_one_moment_of_the_files_too() {
    let desk = Desk::new();
    let name = ["checkpoint", "--cut-id", "d"];
    assert_eq!(desk.json(&name), desk.json(&name));
    desk.set("data/new.txt", None);
    desk.whip(&name).assert_fails(1, "names a different moment");
}

#[test]
fn a_restore_that_dies_before_its_event_changes_nothing() {
    let desk = Desk::new();
    for write in [
        "INSERT ON file_contents",
        "INSERT ON file_manifests",
        "INSERT ON file_restores",
        "INSERT ON batches",
        "INSERT ON batches WHEN EXISTS (SELECT 1 FROM file_restores)",
    ] {
        desk.restore_dying(write);
        desk.json(&["step"]);
        desk.assert_files(LATER);
        assert_eq!(desk.folder.count(&["effects", &desk.id]), 4, "{write}");
    }
    // Other events take the places that the restore had meant for its own.
    desk.add(&[("new.txt", "!")]);
    desk.assert_files([LATER[0], LATER[1], Some("four!")]);
    desk.json(&["restore", "c"]);
    desk.assert_files(AT_CUT);
}

#[test]
fn a_restore_that_dies_after_its_event_is_finished_by_the_next_command() {
    let desk = Desk::new();
    for (done, next) in [&["step"][..], &["worker"], &["checkpoint"], &["step"]].iter().enumerate()
    {
        desk.restore_dying("DELETE ON file_restores");
        (done..NAMES.len()).for_each(|at| desk.set(NAMES[at], LATER[at]));
        assert_eq!(desk.folder.count(&["effects", &desk.id]), 1);
        desk.json(next);
        desk.assert_files(AT_CUT);
        desk.json(&["restore", "auto-before-c"]);
        desk.assert_files(LATER);
    }
}

#[test]
fn an_edit_during_a_dead_restore_is_kept_and_a_finished_one_is_not_repeated() {
    let desk = Desk::new();
    desk.restore_dying("DELETE ON file_restores");
    desk.set("data/early.txt", LATER[0]);
    desk.set("data/mine.txt", Some("edited meanwhile"));
    desk.whip(&["step"]).assert_fails(0, "`data/mine.txt` changed during a restore");
    desk.add(&[("early.txt", ", two")]);
    desk.assert_files([LATER[0], Some("edited meanwhile"), None]);
}

#[test]
fn a_restore_that_cannot_be_whole_is_refused_before_it_begins() {
    let desk = Desk::new();
    let new = desk.folder.path("data/new.txt");
    desk.set("outside.txt", Some("not the store's"));
    desk.set("data/new.txt", None);
    for target in ["../outside.txt", "mine.txt"] {
        std::os::unix::fs::symlink(target, &new).unwrap();
        desk.whip(&["restore", "c"]).assert_fails(1, "`data/new.txt`: a link has taken its place");
        desk.set("data/new.txt", None);
    }
    fs::create_dir(&new).unwrap();
    desk.whip(&["restore", "c"]).assert_fails(1, "`data/new.txt`: it is not a regular file");
    fs::remove_dir(&new).unwrap();
    fs::File::create(&new).unwrap().set_len((64 << 20) + 1).unwrap();
    desk.whip(&["restore", "c"]).assert_fails(1, "past the limit of 64 MiB");
    desk.set("data/new.txt", LATER[2]);
    desk.folder.tamper("UPDATE file_contents SET content = x'00'");
    desk.whip(&["restore", "c"]).assert_fails(1, "the store's copy is missing or damaged");
    desk.assert_files(LATER);
    assert_eq!(desk.folder.count(&["effects", &desk.id]), 4);
    assert_eq!(fs::read_to_string(desk.folder.path("outside.txt")).unwrap(), "not the store's");
}

#[test]
fn a_write_does_not_begin_unless_the_cuts_can_keep_its_file() {
    let desk = Desk::new();
    let (big, length) = (desk.folder.path("data/big.txt"), (64 << 20) + 1);
    fs::File::create(&big).unwrap().set_len(length).unwrap();
    desk.add(&[("big.txt", "more")]);
    let run = desk.json(&["runs"])[4].take();
    assert_eq!((&run["status"], big.metadata().unwrap().len()), (&json!("failed"), length));
    assert!(run["summary"].as_str().unwrap().contains("cannot keep the file `data/big.txt`"));
}

#[test]
#[ignore = "it needs strace; .ci/run runs it"]
fn an_append_that_cannot_be_synced_leaves_nothing() {
    let desk = Desk::new();
    desk.json(&["signal", "--name", "page.add", "--data", r#"{"path": "new.txt", "text": "!"}"#]);
    desk.json(&["step"]);
    let mut worker = std::process::Command::new("strace");
    worker.args(["-f", "-e", "trace=fsync", "-e", "inject=fsync:error=EIO", "-P"]);
    worker.arg(desk.folder.path("data/new.txt")).current_dir(desk.folder.path(""));
    worker.envs(desk.folder.store());
    worker.args([WHIP, "worker", &desk.id]).output().unwrap();
    assert_eq!(desk.json(&["runs"])[4]["status"], "failed");
    desk.assert_files(LATER);
    assert_eq!(desk.folder.path("data").read_dir().unwrap().count(), NAMES.len());
}

#[test]
fn a_fork_touches_no_file() {
    let desk = Desk::new();
    let branch = desk.folder.instance(&["fork", &desk.id, "--from", "c"]);
    desk.folder.advance(&branch);
    desk.assert_files(LATER);
}

#[test]
fn a_restore_from_another_folder_puts_back_the_instances_own_files() {
    let (desk, elsewhere) = (Desk::new(), Folder::with(""));
    elsewhere.write("data/early.txt", "unrelated");
    let store = desk.folder.path(".whipplescript/store.sqlite");
    elsewhere.json(&["restore", &desk.id, "c", "--store", store.to_str().unwrap()]);
    assert_eq!(elsewhere.read("data/early.txt"), "unrelated");
    desk.assert_files(AT_CUT);

    fs::remove_dir_all(desk.folder.path("data")).unwrap();
    desk.whip(&["checkpoint"]).assert_fails(1, "there is no folder");
}

#[test]
fn each_restore_has_its_own_undo_and_names_the_signals_that_it_rewinds() {
    let desk = Desk::new();
    let [first, second] = [(); 2].map(|()| desk.json(&["restore", "c"]));
    let texts = column(&column(&first["rewound_signals"], "value"), "text");
    assert_eq!(
        (texts, &second["rewound_signals"]),
        (json!([", two", ", three", "four"]), &json!([]))
    );
    assert_eq!(
        [&first["auto_checkpoint"], &second["auto_checkpoint"]],
        ["auto-before-c", "auto-before-c-2"]
    );
    desk.json(&["restore", "auto-before-c"]);
    desk.assert_files(LATER);
    desk.whip(&["restore", "c"])
        .assert_prints(0, r#"rewound  page.add {"path":"new.txt","text":"four"}"#);
    desk.folder.assert_lawful(&desk.id);
}

#[test]
fn a_restore_refuses_to_undo_what_another_instance_wrote_after_the_cut() {
    let mut desk = Desk::new();
    let other = desk.folder.instance(&["start", "main.whip"]);
    let own = std::mem::replace(&mut desk.id, other.clone());
    // What the other wrote before this one's first write is in the copy that the cut goes back to.
    desk.add(&[("shared.txt", "theirs"), ("early.txt", ", theirs")]);
    desk.id = own;
    desk.add(&[("shared.txt", ", ours"), ("early.txt", ", ours")]);
    let refused = desk.whip(&["restore", "c"]);
    refused.assert_fails(1, &format!("since the cut, {other} has written `data/early.txt`;"));
    assert_eq!(desk.folder.read("data/early.txt"), "one, two, theirs, ours");

    desk.json(&["checkpoint", "--cut-id", "d"]);
    desk.add(&[("early.txt", ", more")]);
    desk.json(&["restore", "d"]);
    assert_eq!(desk.folder.read("data/early.txt"), "one, two, theirs, ours");
}

#[test]
fn a_restore_refuses_to_undo_what_an_instance_of_another_store_wrote() {
    for mode in ["append", "upsert"] {
        let desk = Desk::new();
        let write = format!(r#"write text to shelf at "new.txt" {{ body "theirs"  mode {mode} }}"#);
        let source = format!(
            r#"use std.files  @service workflow Other
            file store shelf {{ root "data"  allow write ["*"] }}
            rule go when started => {{ {write} as it }}"#
        );
        desk.folder.write("other.whip", source);
        let other = desk.folder.instance(&["dev", "other.whip", "--store", "other.db"]);
        desk.add(&[("new.txt", ", ours")]);
        desk.whip(&["restore", "c"])
            .assert_fails(1, &format!("{other} has written `data/new.txt`"));
        desk.json(&["checkpoint", "--cut-id", "d"]);
        desk.add(&[("new.txt", ", more")]);
        desk.json(&["restore", "d"]);
        assert!(desk.folder.read("data/new.txt").ends_with("theirs, ours"));
    }
}

#[test]
fn a_restore_shows_a_private_file_to_no_one() {
    let desk = Desk::new();
    let path = |name| desk.folder.path(name);
    let chmod =
        |name, bits| fs::set_permissions(path(name), PermissionsExt::from_mode(bits)).unwrap();
    let bits = |name| path(name).metadata().unwrap().permissions().mode() & 0o777;
    desk.set("data/late.txt", Some("private"));
    ["data/late.txt", "data/new.txt", "data/early.txt"].into_iter().for_each(|it| chmod(it, 0o600));
    desk.add(&[("late.txt", "!")]);
    desk.set("data/late.txt", Some("public"));
    chmod("data/late.txt", 0o644);
    desk.json(&["restore", "c"]);
    assert_eq!(["data/late.txt", "data/early.txt"].map(bits), [0o600; 2]);
    desk.json(&["restore", "auto-before-c"]);
    assert_eq!(bits("data/new.txt"), 0o600);
}

#[test]
fn going_back_past_a_deadline_warns_and_the_effect_can_be_retried() {
    let folder = Folder::with(
        r#"workflow Late  output result string
        agent helper { provider fixture  profile "no-repo"  capacity 1 }
        rule go when started => {
          tell helper as turn timeout 1s "Why?"
          after turn succeeds { complete result "ran" }
        }"#,
    );
    let id = &folder.stepped(&[]);
    folder.json(&["checkpoint", id, "--cut-id", "c"]);
    std::thread::sleep(std::time::Duration::from_millis(1100));
    for words in [&["fork", id, "--from", "c"][..], &["restore", id, "c"]] {
        folder.whip(words).assert_fails(0, "times out 1 effect whose deadline has passed");
    }
    folder.json(&["worker", id]);
    let effect = &folder.json(&["effects", id])[0];
    assert_eq!(effect["status"], "timed_out");
    assert_eq!(
        folder.json(&["retry", id, effect["effect_id"].as_str().unwrap()])["status"],
        "queued"
    );
}
