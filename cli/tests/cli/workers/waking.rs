//! A follower wakes an instance for each thing that it can wait for, and reads only what has changed.

use super::{LONG, holding, wait_until};
use serde_json::json;

impl crate::Folder {
    /// Until no instance is due or held, which is when nothing but a watch can wake one.
    fn wait_until_all_rest(&self) {
        let busy = "SELECT count(*) FROM instances WHERE due_at IS NOT NULL OR worker IS NOT NULL";
        wait_until(|| {
            self.database().query_row(busy, [], |row| row.get::<_, i64>(0)).unwrap() == 0
        });
    }
}

#[test]
fn a_resting_instance_hears_of_a_line_a_file_and_the_end_of_its_parents_pause() {
    let folder = holding(
        r#"use std.ingress
        workflow Main() -> string {
          rule go when started => { then got <- invoke Kid {}  complete result got }
        }
        workflow Kid() -> string {
          signal got.line { text string }  signal got.file { text string }
          source file as feed { path "feed.txt"  observe as o  emit got.line { text o.line } }
          source file as drop { watch "in/*.txt"  observe as o  emit got.file { text o.path } }
          rule both when got.line as a when got.file as b => { complete result "{{ a.text }} {{ b.text }}" }
        }"#,
    );
    let id = folder.instance(&["start", "main.whip", "--root", "Main"]);
    let mut follower = folder.spawn(LONG, &["worker", "--follow"]);
    folder.wait_until_all_rest();
    folder.write("feed.txt", "hello\n");
    let child = folder.listed(&["instances"], "instance_id")[1].as_str().unwrap().to_string();
    wait_until(|| folder.facts(&child, "got.line") != json!([]));
    folder.json(&["pause", &id]);
    folder.write("in/a.txt", "a");
    let held = "SELECT count(*) FROM watches WHERE topic LIKE '%pause%'";
    wait_until(|| folder.database().query_row(held, [], |row| row.get::<_, i64>(0)).unwrap() == 1);
    folder.json(&["resume", &id]);
    follower.says(&format!("{id} completed"));
    assert_eq!(folder.result(&id), "hello in/a.txt");
}

#[test]
fn a_watched_file_that_has_not_changed_is_not_read_again() {
    let folder = holding(
        r#"use std.ingress  @service workflow Main  signal got.file { hash string }
        source file as drop { watch "*.txt"  observe as o  emit got.file { hash o.content_hash } }
        rule note when got.file as it where it.hash == "" => { done it }"#,
    );
    folder.write("a.txt", "a");
    let id = folder.instance(&["start", "main.whip"]);
    folder.pass(&id);
    // Only a pass that trusts the store, and leaves the file alone, can come by this hash.
    folder.tamper(
        "UPDATE metadata SET value = json_set(value, '$[1]', 'kept') WHERE key LIKE 'digest/%'",
    );
    folder.pass(&id);
    assert_eq!(folder.facts(&id, "got.file")[1], json!({"hash": "kept"}));
    folder.write("a.txt", "b");
    folder.pass(&id);
    assert!(folder.facts(&id, "got.file")[2]["hash"].as_str().unwrap().starts_with("3e23e816"));
}

#[test]
fn a_long_file_of_lines_is_taken_in_parts_and_whole() {
    let folder = holding(
        r#"use std.ingress  workflow Main() -> int  signal got.line { n int  text string }
        class Next { n int }  table first as Next [ { n 0 } ]
        source file as feed { path "feed.txt"  observe as o  emit got.line { n o.line_index  text o.line } }
        rule take when Next as next when got.line as it where it.n == next.n && it.text == "line {{ next.n }} ." => {
          done it  done next -> record Next { n next.n + 1 } }
        rule end when Next as next where next.n == 12000 => { complete result next.n }"#,
    );
    folder.write("feed.txt", (0..12_000).map(|n| format!("line {n} .\r\n")).collect::<String>());
    let id = folder.instance(&["start", "main.whip"]);
    folder.spawn(LONG, &["worker", "--follow"]).says(&format!("{id} completed"));
}

#[test]
fn a_follower_whose_store_is_replaced_says_so_and_ends() {
    let folder = holding("workflow Main() -> int  rule go when started => { complete result 1 }");
    let mut follower = folder.spawn(LONG, &["worker", "--follow"]);
    follower.says(&format!("{} completed", folder.instance(&["start", "main.whip"])));
    std::fs::rename(folder.path(".whipplescript"), folder.path("old")).unwrap();
    folder.instance(&["start", "main.whip"]);
    let (status, said) = follower.end();
    assert!(status.code() == Some(1) && said.contains("replaced"), "{said}");
}

#[test]
fn each_line_of_input_starts_an_instance_or_is_refused_by_its_number() {
    let folder =
        holding("workflow Main(n: int) -> int  rule go when started => { complete result n }");
    folder.write("inputs", b"\xef\xbb\xbf{\"n\": 1}\r\n\r\n{\"n\": \"two\"}\n\xff\n{\"n\": 5}");
    let ran = folder.whip(&["start", "main.whip", "--each-input", "inputs", "--json"]);
    let answers = ran.json();
    assert_eq!((ran.code, crate::column(&answers, "line")), (2, json!([1, 3, 4, 5])));
    assert!(answers[1]["error"].as_str().unwrap().starts_with("line 3 does not fit"));
    assert_eq!(answers[2]["error"], "line 4 is not UTF-8");
    assert_eq!(folder.listed(&["instances"], "input"), json!([{"n": 1}, {"n": 5}]));
    folder.write("inputs", "");
    assert_eq!(folder.json(&["start", "main.whip", "--each-input", "inputs"]), json!([]));
}
