//! A source gives each whole file, and each line, once.

use crate::{Folder, column};
use serde_json::{Value as Json, json};
use std::io::Write;

fn watching(clause: &str, text: &str) -> Folder {
    Folder::with(format!(
        r#"use std.ingress  @service workflow W
        signal file.seen {{ text string }}
        source file as feed {{ {clause}  observe as o  emit file.seen {{ text {text} }} }}
        rule keep when file.seen as seen => {{ }}"#
    ))
}

fn seen(folder: &Folder, id: &str) -> Json {
    folder.json(&["worker", id]);
    column(&folder.facts(id, "file.seen"), "text")
}

#[test]
fn a_watch_matches_what_a_file_stores_glob_does() {
    for (glob, paths) in [
        ("in/**", json!(["in/a.csv", "in/d/b.txt"])),
        ("**", json!(["in/a.csv", "in/d/b.txt", "main.whip"])),
        (".github/**", json!([".github/ci.yml"])),
        ("{in,in/d}/*.{csv,txt}", json!(["in/a.csv", "in/d/b.txt"])),
    ] {
        let folder = watching(&format!("watch \"{glob}\""), "o.path");
        for name in ["in/a.csv", "in/d/b.txt", "in/.part", ".github/ci.yml"] {
            folder.append(name, "x");
        }
        let id = &folder.instance(&["dev", "main.whip"]);
        assert_eq!(column(&folder.facts(id, "file.seen"), "text"), paths, "{glob}");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_watched_file_waits_for_its_writer_and_holds_up_no_other() {
    let folder = watching(r#"watch "*.csv""#, "o.path");
    let id = &folder.instance(&["start", "main.whip"]);
    let mut slow = std::fs::File::create(folder.path("slow.csv")).unwrap();
    slow.write_all(b"1,2").unwrap();
    folder.write("quick.csv", "1");
    assert_eq!(seen(&folder, id), json!(["quick.csv"]));
    slow.write_all(b"50\n").unwrap();
    drop(slow);
    assert_eq!(seen(&folder, id), json!(["quick.csv", "slow.csv"]));
}

#[test]
fn an_old_mtime_does_not_end_a_line() {
    let folder = watching(r#"path "feed.txt""#, "o.line");
    let id = &folder.instance(&["start", "main.whip"]);
    let mut feed = std::fs::File::create(folder.path("feed.txt")).unwrap();
    feed.write_all(b"a\nhal").unwrap();
    feed.set_modified(std::time::UNIX_EPOCH).unwrap();
    assert_eq!(seen(&folder, id), json!(["a"]));
    feed.write_all(b"f\n").unwrap();
    assert_eq!(seen(&folder, id), json!(["a", "half"]));
}

#[test]
fn a_source_with_no_cursor_finds_its_place_by_the_log() {
    for (dedup, rotated, new, all) in [
        ("", "", "a\nb\nc\nd\n", "abcd"),
        ("", "a\nb\nc\nd\n", "e\nf\ng\nh\n", "abcdefgh"),
        ("", "x\ny\nz\nw\n", "d\n", "abcd"),
        ("", "", "b\nc\nd\n", "abcd"),
        ("dedup o.line", "a\nb\nc\nd\n", "a\ne\n", "abcde"),
    ] {
        let folder = watching(&format!("path \"feed.txt\" {dedup}"), r#""<{{ o.line }}>""#);
        folder.write("feed.txt", "a\nb\nc\n");
        let id = &folder.instance(&["dev", "main.whip"]);
        folder.tamper("DELETE FROM metadata WHERE key LIKE 'cursor/%'");
        folder.write("feed.txt.1", rotated);
        folder.write("feed.txt", new);
        let all: Json = all.chars().map(|line| format!("<{line}>")).collect();
        assert_eq!([seen(&folder, id), seen(&folder, id)], [all.clone(), all], "{new:?}");
    }
}
