//! No workflow reaches whip's own files, and no other user does.

use super::Folder;
use crate::column;
use serde_json::json;
use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

const REACHER: &str = r#"use std.files
    workflow Reach() -> string
    file store here { root "."  allow write ["**", "**/.*", "**/.*/**"] }
    rule go when started => { BODY }"#;

fn reach(folder: &Folder, verb: &str, path: &str) -> String {
    let effect = match verb {
        "read" => format!("read text from here at {path:?}"),
        _ => format!("write text to here at {path:?} {{ body \"x\"  mode append }}"),
    };
    let rule = format!(
        "{effect} as it  after it succeeds {{ complete result \"done\" }} after it fails as f {{ complete result f.reason }}"
    );
    folder.write("main.whip", REACHER.replace("BODY", &rule));
    let variables = [("WHIPPLESCRIPT_PROVIDER_CONFIG", "settings.toml")];
    let ran = folder.whip_with(&variables, &["dev", "main.whip", "--json", "--store", "data/s.db"]);
    ran.json()["terminal"].as_str().unwrap_or_else(|| panic!("{}", ran.stderr)).into()
}

#[test]
fn no_file_effect_opens_a_database_or_a_key_or_writes_what_whip_obeys() {
    let folder = Folder::with("");
    folder.write("settings.toml", "");
    folder.json(&["gov", "keygen", "mine"]);
    assert_eq!(reach(&folder, "write", "data/notes.txt"), "done");
    folder.json(&["dev", "main.whip", "--store", "other.db"]);
    symlink("data", folder.path("linked")).unwrap();
    fs::hard_link(folder.path("data/s.db"), folder.path("twin")).unwrap();
    let sealed =
        ["data/s.db", "data/s.db-wal", "linked/s.db-shm", "twin", "data/items.sqlite", "mine"];
    for (verb, path) in sealed.into_iter().flat_map(|path| [("read", path), ("write", path)]) {
        assert!(reach(&folder, verb, path).contains("a workflow cannot open"), "{verb} {path}");
    }
    let obeyed = [
        "settings.toml",
        "whip.toml",
        "sub/WHIP.toml",
        "whip.lock",
        "mine.pub",
        "other.db",
        "other.db-wal",
        "other.db-SHM",
        "other.db-journal",
        "other.mailbox.jsonl",
        "data/s.mailbox.jsonl",
        "linked/s.inbox.desk.jsonl",
        ".whipplescript/x",
    ];
    for path in obeyed {
        assert!(reach(&folder, "write", path).contains("a workflow cannot write"), "{path}");
    }
    assert_eq!(reach(&folder, "read", "settings.toml"), "done");
    folder.write("curve.md", "ed25519: is a curve");
    folder.write("prefix.md", "ed25519-private: begins a key");
    for path in ["curve.md", "prefix.md", "curve.md-wal", "curve.mailbox.jsonl"] {
        assert_eq!(reach(&folder, "write", path), "done", "{path}");
    }
    for lines in [1, 1000] {
        folder.write("noted", "# a comment\n".repeat(lines) + &folder.read("mine"));
        assert!(reach(&folder, "read", "noted").contains("a private key"), "{lines}");
    }
}

#[test]
fn no_file_brings_a_credential_into_the_log() {
    let folder = Folder::with(
        r#"use std.files  use std.ingress  @service workflow W
        class Row { text string }  signal line.seen { text string }
        file store here { root "." }
        source file as lines { path "a.jsonl"  observe as o  emit line.seen { text o.line } }
        rule keep when line.seen as seen => { }
        rule go when started => {
          read text from here at "a.jsonl" as whole  after whole fails { }
          import jsonl Row from here at "a.jsonl" as rows  after rows fails { }
        }"#,
    );
    folder.write("whip.toml", "[exec]\npass_env = ['HEADER']");
    folder.write("a.jsonl", "{\"text\": \"token-0001\"}\n");
    let ran = folder.whip_with(&[("HEADER", "Bearer token-0001")], &["dev", "main.whip", "--json"]);
    let id = ran.json()["instance_id"].as_str().unwrap().to_string();
    assert!(!folder.whip(&["log", &id, "--json"]).stdout.contains("token-0001"));
    let summaries = folder.listed(&["runs", &id], "summary").to_string();
    assert_eq!(summaries.matches("a configured credential").count(), 2, "{summaries}");
    assert_eq!(folder.facts(&id, "line.seen"), json!([{"text": "{\"text\": \"[secret]\"}"}]));
}

#[test]
fn a_worker_that_does_not_know_of_the_policy_still_cannot_write_it() {
    let folder = Folder::with(
        r#"use std.files  @service workflow W  file store here { root "."  allow write ["*"] }
        rule go when started => { write text to here at "policy" { body ""  mode upsert } as it  after it completes { } }"#,
    );
    folder.write("policy", "# nothing is labelled\n");
    let started = folder
        .whip_with(&[("WHIPPLESCRIPT_IFC_ENVELOPE", "policy")], &["start", "main.whip", "--json"]);
    folder.advance(started.json()["instance_id"].as_str().unwrap());
    assert_eq!(folder.read("policy"), "# nothing is labelled\n");
}

#[test]
fn a_source_passes_over_hidden_names_and_the_store() {
    let folder = Folder::with(
        r#"use std.ingress  @service workflow W
        signal file.seen { path string }
        source file as all { watch "**/*"  observe as o  emit file.seen { path o.path } }
        source file as dotted { watch ".well/*"  observe as o  emit file.seen { path o.path } }
        source file as lines { path "s.db-wal"  observe as o  emit file.seen { path o.line } }
        rule keep when file.seen as seen => { }"#,
    );
    [".env", ".git/config", ".well/known", ".well/.not"]
        .iter()
        .for_each(|it| folder.append(it, "x"));
    let ran = folder.whip(&["dev", "main.whip", "--json", "--store", "s.db"]);
    ran.assert_fails(0, "cannot read `s.db-wal`: it is one of whip's own files");
    let facts =
        folder.json(&["facts", ran.json()["instance_id"].as_str().unwrap(), "--store", "s.db"]);
    assert_eq!(column(&column(&facts, "value"), "path"), json!(["main.whip", ".well/known"]));
}

#[test]
fn what_whip_stores_is_private_to_its_user() {
    let folder = Folder::with(
        r#"use std.messaging  @service workflow W  tracker jobs  channel desk
        rule go when started => { file issue into jobs { title "t" }  send via desk { text "hi" } }"#,
    );
    folder.json(&["dev", "main.whip", "--store", "new/s.db"]);
    for name in ["new", "new/s.db", "new/items.sqlite", "new/s.mailbox.jsonl"] {
        assert_eq!(folder.path(name).metadata().unwrap().permissions().mode() & 0o077, 0, "{name}");
    }
}

#[test]
fn git_adds_a_public_key_and_not_its_private_one() {
    let folder = Folder::with("");
    folder.append("keys/.gitignore", "*.log\n/#2\n!/#*");
    fs::create_dir(folder.path("linked")).unwrap();
    symlink("../keys/.gitignore", folder.path("linked/.gitignore")).unwrap();
    folder.whip(&["gov", "keygen", "linked/key"]).assert_fails(1, "git does not follow");
    fs::remove_file(folder.path("linked/.gitignore")).unwrap();
    for key in ["whip-governance.key", "keys/my [new]* key ", "keys/#2"] {
        folder.json(&["gov", "keygen", key]);
    }
    let git = |words: &[&str]| {
        let done =
            std::process::Command::new("git").args(words).current_dir(folder.path("")).output();
        String::from_utf8(done.unwrap().stdout).unwrap()
    };
    git(&["init"]);
    git(&["add", "."]);
    let public = [
        "keys/#2.pub",
        "keys/.gitignore",
        "keys/my [new]* key .pub",
        "main.whip",
        "whip-governance.key.pub",
    ];
    assert_eq!(git(&["ls-files"]).lines().skip(1).collect::<Vec<_>>(), public);
    assert!(folder.read("keys/.gitignore").starts_with("*.log\n"));
}
