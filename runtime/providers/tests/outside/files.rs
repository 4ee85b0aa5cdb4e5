use crate::{assert_fails, effect, facts, program, value};
use serde_json::{Value as Json, json};
use std::fs;
use std::os::unix::fs::symlink;
use std::path::PathBuf;
use tempfile::TempDir;
use whip_core::decode;
use whip_core::ir::resources::{FileStore, Grant};
use whip_core::ir::{Program, Type};
use whip_providers::files;
use whip_providers::ran::Ran;

/// A store under `data`, which reads `in/*` and `out/**`, and writes the latter.
pub struct Shelf {
    folder: TempDir,
    program: Program,
}

impl Shelf {
    pub fn new(fields: &str) -> Self {
        let mut program = program(&format!("class Row {{ {fields} }}"));
        let (read, write) = (Some(vec!["in/*".into(), "out/**".into()]), vec!["out/**".into()]);
        let store = FileStore { root: "data".into(), read, write };
        program.resources.file_stores.insert("shelf".into(), store);
        Self { folder: tempfile::tempdir().unwrap(), program }
    }

    fn put(&self, path: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let file = self.folder.path().join(path);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(&file, content).map(|()| file).unwrap()
    }

    fn run(&self, kind: &str, input: Json, rows: &Json) -> Ran {
        let typed = |row| decode::typed(&self.program, &Type::Class("Row".into()), row).unwrap();
        let rows: Vec<_> = rows.as_array().into_iter().flatten().map(typed).collect();
        files::run(
            &self.folder.path().into(),
            &self.program,
            &effect(kind, Some("shelf"), input),
            &rows,
        )
    }

    fn read(&self, path: &str) -> Ran {
        self.run("file.read", json!({"path": path, "format": "text"}), &Json::Null)
    }

    fn write(&self, path: &str, mode: &str, body: &str) -> Ran {
        self.run("file.write", json!({"path": path, "mode": mode, "body": body}), &Json::Null)
    }

    pub fn import(&self, format: &str, content: impl AsRef<[u8]>) -> Ran {
        self.put("data/in/rows", content);
        let input = json!({"path": "in/rows", "format": format, "class": "Row"});
        self.run("file.import", input, &Json::Null)
    }

    /// The whole file after rows were appended to `old`, or the failure.
    pub fn append(&self, format: &str, old: &str, rows: &Json) -> Result<String, Box<Ran>> {
        let file = self.put("data/out/old", old);
        let input = json!({"path": "out/old", "format": format, "class": "Row", "mode": "append"});
        let ran = self.run("file.export", input, rows);
        Some(fs::read_to_string(file).unwrap()).filter(|new| new != old).ok_or(ran.into())
    }

    /// The whole file afterwards.
    pub fn export(&self, format: &str, mode: &str, rows: &Json) -> String {
        let path = format!("out/rows.{format}");
        let input = json!({"path": path, "format": format, "class": "Row", "mode": mode});
        value(&self.run("file.export", input, rows));
        value(&self.read(&path))["content"].as_str().unwrap().into()
    }
}

#[test]
fn each_mode_has_its_own_condition() {
    let shelf = Shelf::new("n int");
    assert_fails(shelf.write("out/a/b", "replace", "x"), "does not exist");
    assert!(!shelf.folder.path().join("data").exists());
    for (mode, body, after) in
        [("create", "é", "é"), ("append", "b", "éb"), ("replace", "c", "c"), ("upsert", "d", "d")]
    {
        assert_eq!(value(&shelf.write("out/a/b", mode, body))["bytes"], body.len());
        assert_eq!(value(&shelf.read("./out/a/b"))["content"], after);
    }
    assert_fails(shelf.write("out/a/b", "create", "x"), "it exists");
    assert_fails(shelf.read("out/a"), "not a regular file");
    shelf.put("data/in/big", vec![b'x'; (8 << 20) + 1]);
    assert_fails(shelf.read("in/big"), "limit of 8 MiB");
}

#[test]
fn no_path_or_link_leaves_what_is_allowed() {
    let shelf = Shelf::new("n int");
    let (outside, private) = (shelf.put("secret", "s"), shelf.put("data/private/p", "p"));
    let open = shelf.put("data/out/open", "o");
    shelf.put("data/in/deep/x", "x");
    assert_fails(shelf.read(outside.to_str().unwrap()), "absolute");
    assert_fails(shelf.read("out/../private/p"), "`..`");
    assert_fails(shelf.read("in/deep/x"), "matches nothing");
    assert_fails(shelf.write("in/x", "upsert", ""), "`allow write`");
    for (name, target, path, cause) in [
        ("far", outside.clone(), "out/far", "out of the store"),
        ("near", private.clone(), "out/near", "`private/p` matches nothing"),
        ("folder", private.with_file_name(""), "out/folder/new", "`private/new` matches nothing"),
        ("astray", outside.with_file_name("new"), "out/astray", "out of the store"),
        ("loose", open.with_file_name("new"), "out/loose", "cannot be followed"),
    ] {
        symlink(target, open.with_file_name(name)).unwrap();
        assert_fails(shelf.read(path), cause);
        assert_fails(shelf.write(path, "append", "!"), cause);
    }
    assert_eq!([outside, private].map(|file| fs::read_to_string(file).unwrap()), ["s", "p"]);
    symlink("open", open.with_file_name("alias")).unwrap();
    assert_eq!(value(&shelf.read("out/alias"))["content"], "o");
}

#[test]
fn every_level_of_grants_must_allow_an_access() {
    let mut shelf = Shelf::new("n int");
    for path in ["data/in/a", "data/in/b", "data/private/p"] {
        shelf.put(path, "");
    }
    let reading = |globs: &[&str]| {
        let globs = globs.iter().map(|glob| (*glob).into()).collect();
        vec![Grant { resource: "shelf".into(), operation: "read".into(), globs }]
    };
    shelf.program.resources.grants = vec![reading(&["in/a", "private/*"]), reading(&[])];
    assert_eq!(value(&shelf.read("in/a"))["bytes"], 0);
    assert_fails(shelf.read("in/b"), "grants");
    assert_fails(shelf.write("out/a", "upsert", ""), "grants");
    assert_fails(shelf.read("private/p"), "`allow read`");
}

#[test]
fn an_import_is_all_or_none_and_keeps_the_first_of_a_key() {
    let shelf = Shelf::new("id int @key  text string?");
    let ran = shelf
        .import("jsonl", "\u{feff}{\"id\":1,\"x\":0}\r\n\r\n{\"id\":1,\"text\":\"b\"}\r{\"id\":2}");
    assert_eq!(facts(&ran), json!([{"id": 1}, {"id": 2}]));
    assert_eq!(["row_count", "admitted", "skipped"].map(|key| value(&ran)[key].clone()), [3, 2, 1]);
    assert_eq!(ran.warnings, ["in `in/rows`, skipped for a repeated key: line 3 (1)"]);
    assert_fails(shelf.import("json", r#"[{"id": 1}, {"id": "2"}]"#), "item 2: `id`");
    assert_fails(shelf.import("json", "```json\n[]\n```"), "a Markdown code fence");
    assert_fails(
        shelf.import("jsonl", "{\"id\": 1}\n // end"),
        "column 2, where there is a comment",
    );
    assert_fails(shelf.import("json", r#"{"id": 1}"#), "not a JSON array");
    assert_fails(shelf.import("jsonl", r#"{"id": 1, "id": 2}"#), "line 1");
    assert_eq!(
        facts(&Shelf::new("n int").import("json", r#"[{"n":1},{"n":1}]"#)),
        json!([{"n":1},{"n":1}])
    );
}

#[test]
fn an_export_is_in_key_order_and_appending_leaves_one_document() {
    let shelf = Shelf::new("n int @key  a int[]");
    let (rows, more) =
        (json!([{"n": 10, "a": []}, {"n": 9, "a": [1, 2]}]), json!([{"n": 1, "a": []}]));
    for (format, whole) in [
        ("json", "[{\"a\":[1,2],\"n\":9},{\"a\":[],\"n\":10},{\"a\":[],\"n\":1}]\n"),
        ("jsonl", "{\"a\":[1,2],\"n\":9}\n{\"a\":[],\"n\":10}\n{\"a\":[],\"n\":1}\n"),
        ("csv", "n,a\n9,\"[1,2]\"\n10,[]\n1,[]\n"),
    ] {
        shelf.export(format, "append", &json!([]));
        shelf.export(format, "append", &rows);
        assert_eq!(shelf.export(format, "append", &more), whole);
    }
}

#[test]
fn a_result_has_the_hash_of_its_text_and_the_class_of_its_rows() {
    // The first half of SHA-256's standard vector.
    const ABC: &str = "ba7816bf8f01cfea414140de5dae2223";
    let shelf = Shelf::new("id int");
    assert_eq!(value(&shelf.write("out/a", "create", "abc"))["content_hash"], ABC);
    assert_eq!(value(&shelf.read("out/a"))["content_hash"], ABC);
    assert_eq!(value(&shelf.import("csv", "\n    id\n    1\n  "))["schema"], "Row");
    let input = json!({"path": "out/b", "format": "csv", "class": "Row", "mode": "create"});
    let exported = value(&shelf.run("file.export", input, &json!([{"id": 1}])));
    assert_eq!(exported["content_hash"], value(&shelf.read("out/b"))["content_hash"]);
    assert_eq!(exported["schema"], "Row");
}
