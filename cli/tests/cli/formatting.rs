//! `whip fmt`, on files and on stdin. The layout itself is tested in the compiler.

use crate::{Folder, Ran, column};
use serde_json::json;
use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};

const MESSY: &str = "class A{n int}# why";
const CLEAN: &str = "class A { n int }  # why\n";

#[test]
fn a_check_writes_nothing_and_a_run_rewrites_what_it_listed() {
    let folder = Folder::with(MESSY);
    fs::create_dir(folder.path("lib")).unwrap();
    folder.write("lib/done.whip", CLEAN);
    folder.write("notes.txt", MESSY);
    let checked = folder.whip(&["fmt", "--check", "."]);
    assert_eq!((checked.code, &*checked.stdout), (1, "not formatted: ./main.whip\n"));
    assert_eq!(folder.read("main.whip"), MESSY);

    assert_eq!(column(&folder.json(&["fmt", "."]), "status"), json!(["unchanged", "formatted"]));
    assert_eq!([folder.read("main.whip"), folder.read("notes.txt")], [CLEAN, MESSY]);
    assert_eq!(folder.files(), ["lib", "main.whip", "notes.txt"]);
    assert_eq!(folder.whip(&["fmt", "--check", "."]).code, 0);
}

#[test]
fn a_file_from_windows_passes_the_check_and_is_written_clean() {
    let folder = Folder::with(format!("\u{feff}{}", CLEAN.replace('\n', "\r\n")));
    assert_eq!(folder.whip(&["fmt", "--check", "main.whip"]).code, 0);
    assert_eq!(folder.whip(&["fmt", "main.whip"]).stdout, "formatted main.whip\n");
    assert_eq!(folder.read("main.whip"), CLEAN);
}

#[test]
fn a_file_keeps_its_mode_and_a_link_stays_a_link() {
    let folder = Folder::with(MESSY);
    fs::set_permissions(folder.path("main.whip"), Permissions::from_mode(0o664)).unwrap();
    symlink("main.whip", folder.path("link.whip")).unwrap();
    folder.json(&["fmt", "link.whip"]);
    assert!(folder.path("link.whip").is_symlink());
    assert_eq!(folder.read("main.whip"), CLEAN);
    assert_eq!(folder.path("main.whip").metadata().unwrap().permissions().mode() & 0o777, 0o664);
}

#[test]
fn a_bad_file_is_left_alone_and_the_others_are_formatted() {
    let folder = Folder::with(MESSY);
    folder.write("bad.whip", "class A {  n }");
    folder.write("latin.whip", b"# caf\xe9\n");
    let ran = folder.whip(&["fmt", "bad.whip", "latin.whip", "gone.whip", "main.whip", "--json"]);
    ran.assert_fails(1, "expected a type, found `}`\n --> bad.whip:1:14");
    let kinds = column(&column(&ran.json(), "error"), "kind");
    assert_eq!(kinds, json!(["diagnostics", "io", "io", null]));
    assert_eq!([folder.read("bad.whip"), folder.read("main.whip")], ["class A {  n }", CLEAN]);
}

#[test]
fn stdin_goes_to_stdout_with_every_character_of_its_strings() {
    let folder = Folder::with("");
    let piped =
        |words: &[&str], text: &str| Ran::of(folder.command().args(words).write_stdin(text));
    assert_eq!(piped(&["fmt"], MESSY).stdout, CLEAN);
    let marked = "description \"\u{200f}\u{1b}\"\nworkflow W\n";
    assert_eq!(piped(&["fmt", "-"], marked).stdout, marked);
    assert_eq!(piped(&["fmt", "--json"], MESSY).json()[0]["text"], CLEAN);
    assert_eq!([MESSY, CLEAN].map(|text| piped(&["fmt", "--check"], text).code), [1, 0]);
    let refused = piped(&["fmt"], "class {");
    refused.assert_fails(1, "<stdin>:1:7");
    assert_eq!(refused.stdout, "");
}
