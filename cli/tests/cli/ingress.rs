//! Signals, file sources and local channels.

use crate::{Folder, column};
use serde_json::json;

const LISTENER: &str = r#"use std.ingress  use std.messaging
    @service workflow Listener
    signal feed.line { text string  n int }
    signal drop.seen { path string }
    source file as feed { path "feed.txt"  observe as o  emit feed.line { text o.line  n o.line_index } }
    source file as drop { watch "*.note"  observe as o  emit drop.seen { path o.path } }
    channel desk { destination "front" }
    rule echo when message from desk as m => { send via desk { text "{{ m.sender }}: {{ m.text }}" } }"#;

#[test]
fn a_signal_is_admitted_once_for_its_delivery_id_or_else_its_payload() {
    let folder = Folder::with(LISTENER);
    let id = &folder.instance(&["start", "main.whip"]);
    let signal = |flags: &[&str]| {
        let data = r#"{"path": "a"}"#;
        let words = [&["signal", id, "--name", "drop.seen", "--data", data], flags].concat();
        folder.json(&words)["event_id"].take()
    };
    let (first, second) = (["--delivery-id", "1"], ["--delivery-id", "2"]);
    let events = [signal(&[]), signal(&[]), signal(&first), signal(&second), signal(&first)];
    assert_eq!(events, ["evt_3", "evt_3", "evt_4", "evt_5", "evt_4"]);
    for (name, data, cause) in [
        ("drop.seen", "{}", "`path`: missing"),
        ("drop.seen", r#"{"path": 1}"#, "expected string"),
        ("drop.seen", r#"{"path": "a", "path": "b"}"#, "twice"),
        ("drop.seen", "{", "not JSON"),
        ("message.desk", "{}", "declared: drop.seen, feed.line"),
    ] {
        folder.whip(&["signal", id, "--name", name, "--data", data]).assert_fails(2, cause);
    }
    folder.json(&["cancel", id]);
    let late = ["signal", id, "--name", "drop.seen", "--data", r#"{"path": "b"}"#];
    folder.whip(&late).assert_fails(1, "finished");
}

#[test]
fn a_file_source_admits_each_unit_once_however_the_file_was_saved() {
    let folder = Folder::with(LISTENER);
    let id = &folder.instance(&["dev", "main.whip"]);
    folder.write("feed.txt", "\u{feff}red\r\n\r\n blue\r\n");
    folder.write("a.note", "one");
    folder.advance(id);
    folder.write("feed.txt", "red\n blue\nred\n");
    folder.write("a.note", "two");
    folder.advance(id);
    folder.write("feed.txt", b"red\n blue\nred\n\xff\n");
    folder
        .whip(&["worker", id])
        .assert_fails(0, "line 4 of `feed.txt` is passed over: it is not UTF-8");
    assert_eq!(folder.whip(&["worker", id]).stderr, "");
    let lines =
        json!([{"text": "red", "n": 0}, {"text": " blue", "n": 1}, {"text": "red", "n": 2}]);
    assert_eq!(folder.facts(id, "feed.line"), lines);
    assert_eq!(column(&folder.facts(id, "drop.seen"), "path"), json!(["a.note", "a.note"]));
}

#[test]
fn a_local_channel_reads_and_writes_files_beside_the_store() {
    let folder = Folder::with(LISTENER);
    let id = &folder.instance(&["start", "main.whip"]);
    for _ in 0..2 {
        folder.json(&["message", id, "--channel", "desk", "--text", "ping", "--by", "kim"]);
    }
    folder
        .whip(&["message", id, "--channel", "door", "--text", "x"])
        .assert_fails(2, "declared: desk");
    folder.write(
        ".whipplescript/store.inbox.desk.jsonl",
        "oops\n{\"text\": \"hi\", \"sender\": \"lee\"}\n",
    );
    folder.whip(&["worker", id]).assert_fails(0, "line 1 of");
    folder.advance(id);
    folder.advance(id);
    let sent = folder.json(&["mailbox", "outbound"]);
    assert_eq!(column(&sent["messages"], "text"), json!(["kim: ping", "kim: ping", "lee: hi"]));
    assert_eq!(sent["mailbox"], ".whipplescript/store.mailbox.jsonl");
}
