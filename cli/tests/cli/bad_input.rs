//! Bad flags, input and files: a message that names the cause, and nothing written.

use crate::{Folder, RESEARCH, Ran};

const TYPED: &str = r#"@service workflow Typed
    input order Order
    enum Size {
      Small
      Boxed { side int }
    }
    class Order { n int  at time?  size Size?  tags string[]?  way "card" | "cash"  digits int when way is "card" }"#;

#[test]
fn input_must_match_the_contract_exactly() {
    let folder = Folder::with(TYPED);
    let order = |fields: &str| format!(r#"{{"order": {{"way": "cash", {fields}}}}}"#);
    for (input, cause) in [
        ("{order}".into(), "not JSON"),
        ("".into(), "not JSON"),
        ("[]".into(), "an object keyed by input name"),
        ("{}".into(), "`order`: missing"),
        (r#"{"n": 1}"#.into(), "`n`: no such name is declared (declared: order)"),
        ("[".repeat(100_000), "limit of 128"),
        (order(r#""n": 1.0"#), "`order.n`: expected a 64-bit int"),
        (order(r#""n": 9223372036854775808"#), "`order.n`: expected a 64-bit int"),
        (order(r#""n": 1, "n": 2"#), "`n` is given twice"),
        (order(r#""n": 1, "m": 2"#), "`order.m`: no such name"),
        (
            order(r#""n": 1, "at": "2030-01-01T09:00:00""#),
            "`order.at`: expected a time with its zone",
        ),
        (order(r#""n": 1, "size": "Boxed""#), r#"expected "Small" or {"variant": "Boxed""#),
        (order(r#""n": 1, "tags": ["a", 2]"#), "`order.tags[1]`: expected string, found 2"),
        (r#"{"order": {"n": 1, "way": "card"}}"#.into(), "`order.digits`: missing"),
    ] {
        folder.whip(&["start", "main.whip", "--input", &input]).assert_fails(2, cause);
    }
    folder.whip(&["dev", "main.whip"]).assert_fails(2, "--input is needed");
    assert_eq!(folder.files(), ["main.whip"]);
    let fitting = order(r#""n": 1, "at": null, "size": {"variant": "Boxed", "side": 2}"#);
    assert_eq!(folder.whip(&["start", "main.whip", "--input", &fitting]).code, 0);
}

#[test]
fn a_placeholder_in_a_value_reaches_the_prompt_as_text() {
    let folder = Folder::with(RESEARCH);
    let input = r#"{"request": {"question": "{{ request.question }} {{ name }}"}}"#;
    let id = &folder.instance(&["dev", "main.whip", "--require-completed", "--input", input]);
    let prompt = &folder.json(&["effects", id])[0]["input"]["prompt"];
    assert_eq!(prompt, "Research {{ request.question }} {{ name }}");
}

#[test]
fn bad_usage_exits_2() {
    let folder = Folder::with(RESEARCH);
    for (arguments, cause) in [
        (&["launch"][..], "launch"),
        (&["dev"], "FILE"),
        (&["dev", "main.whip", "--fail", "--timeout"], "cannot be used with"),
        (&["dev", "main.whip", "--kernel", "fast"], "possible values"),
        (&["dev", "main.whip", "--provider", "nobody"], "possible values"),
        (&["dev", "main.whip", "--max-firings", "many"], "--max-firings"),
        (&["dev", "main.whip", "--store", ""], "--store"),
        (&["run", "main.whip", "--no-store"], "--until"),
    ] {
        folder.whip(arguments).assert_fails(2, cause);
    }
    assert_eq!(folder.files(), ["main.whip"]);
}

#[cfg(unix)]
#[test]
fn an_argument_that_is_not_utf8_is_bad_usage() {
    use std::os::unix::ffi::OsStrExt;
    let argument = std::ffi::OsStr::from_bytes(b"caf\xe9.whip");
    Ran::of(Folder::with("").command().arg("check").arg(argument)).assert_fails(2, "UTF-8");
}

#[test]
fn an_unreadable_source_is_refused_by_its_cause() {
    let utf16: Vec<u8> = "\u{feff}workflow A".encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (source, cause) in [
        (b"workflow A\n# caf\xe9".to_vec(), "line 2 is not UTF-8"),
        (utf16, "line 1 is not UTF-8"),
        (vec![b' '; (16 << 20) + 1], "limit of 16 MiB"),
        (vec![], "construct.missing_workflow"),
    ] {
        let folder = Folder::with(source);
        folder.whip(&["dev", "main.whip"]).assert_fails(1, cause);
        assert_eq!(folder.files(), ["main.whip"]);
    }
}

#[test]
fn an_unknown_instance_is_refused_by_every_command() {
    let folder = Folder::with(TYPED);
    for with_store in [false, true] {
        if with_store {
            folder.json(&[
                "start",
                "main.whip",
                "--input",
                r#"{"order": {"n": 1, "way": "cash"}}"#,
            ]);
        }
        for command in
            ["step", "worker", "status", "facts", "effects", "runs", "log", "diagnostics"]
        {
            let ran = folder.whip(&["--json", command, "ins_absent"]);
            ran.assert_fails(1, "no instance `ins_absent`");
            assert_eq!(ran.json()["error"]["kind"], "unknown_instance");
        }
        assert_eq!(folder.path(".whipplescript").exists(), with_store);
    }
}
