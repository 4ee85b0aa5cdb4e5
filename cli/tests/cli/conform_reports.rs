//! What `whip conform` selects, reads and writes.

use crate::conforming::{DROP_A_FACT, on_wrapper, with_cases, wrap};
use crate::{Folder, column};
use serde_json::{Value as Json, json};

#[test]
fn filters_select_by_name_level_and_feature() {
    let folder = with_cases();
    folder.write("cases/facts-too.whip", folder.read("cases/facts.whip"));
    folder
        .write("cases/facts-too.json", format!("\u{feff}{}\r\n", folder.read("cases/facts.json")));
    for (flags, names) in [
        (&["facts"][..], json!(["facts"])),
        (&["fact"], json!(["facts", "facts-too"])),
        (&["*ed", "too"], json!(["facts-too", "rejected"])),
        (&["-x", "fact"], json!(["rejected"])),
        (&["--level", "extension"], json!(["rejected"])),
        (&["--feature", "static-checks,timers"], json!(["rejected"])),
        (&["--without", "static-checks"], json!(["facts", "facts-too"])),
    ] {
        let listed = folder.json(&[&["conform", "--list", "--cases", "cases"], flags].concat());
        assert_eq!(column(&listed, "case"), names, "{flags:?}");
    }
    let one = folder.json(&["conform", "--cases", "cases/facts.whip"]);
    assert_eq!(column(&one["results"], "case"), json!(["facts"]));
}

#[test]
fn bad_usage_exits_2() {
    let folder = with_cases();
    for (flags, cause) in [
        (&["--whip", "./absent"][..], "cannot run `./absent`"),
        (&["--whip", "absent"], "not on PATH"),
        (&["--whip", "./main.whip"], "not an executable file"),
        (&["--adapter", "exit 3"], "the adapter does not start"),
        (&["--whip", "./a", "--adapter", "b"], "cannot be used with"),
        (&["--whip", "./a", "--kernel", "both"], "cannot be used with"),
        (&["facts", "nothing"], "no case matches `nothing`"),
        (&["--tier", "traces"], "select no case"),
        (&["["], "glob"),
        (&["--feature", "magic"], "no feature is named"),
        (&["--timeout", "0"], "from 0.001"),
        (&["--jobs", "0"], "--jobs"),
        (&["--update"], "--known-failures"),
        (&["--known-failures", "absent"], "cannot read absent"),
        (&["--html", "main.whip/report.html"], "cannot write"),
    ] {
        folder.whip(&[&["conform", "--cases", "cases"], flags].concat()).assert_fails(2, cause);
    }
    folder.whip(&["conform", "traces/"]).assert_fails(2, "add --tier traces");
}

#[test]
fn a_malformed_case_is_named() {
    for (file, contents, cause) in [
        ("facts.json", &b"{\n\"about\""[..], "facts.json: it is not JSON"),
        ("facts.json", br#"{"about": "", "expect": {"fact": {}}}"#, "unknown field `fact`"),
        ("facts.json", br#"{"about": "", "expect": {}}"#, "expects nothing"),
        ("facts.json", br#"{"fuzz_case_version": 9}"#, "version 9"),
        ("facts.whip", b"\n\xff", "facts.whip: line 2 is not UTF-8"),
        ("lone.json", b"{}", "lone.json: there is no `.whip` file"),
        ("facts.3.whip", b"", "facts.3.whip: there is no `.json` file"),
    ] {
        let folder = with_cases();
        folder.write(&format!("cases/{file}"), contents);
        folder.whip(&["conform", "--cases", "cases"]).assert_fails(2, cause);
    }
}

#[test]
fn known_failures_pass_until_they_are_fixed() {
    let folder = with_cases();
    wrap(&folder, "facts", DROP_A_FACT);
    folder.write("known", "\u{feff}# ours\r\n\r\nfacts  # one is lost\r\ngone\r\n");
    let ran = on_wrapper(&folder, &["--known-failures", "known"]);
    assert!(
        ran.code == 0 && ran.stdout.ends_with("1 passed, 0 failed, 1 known\n"),
        "{}",
        ran.stdout
    );
    assert!(ran.stderr.contains("`gone` is among the known failures"));
    assert_eq!(on_wrapper(&folder, &["--known-failures", "new", "--update"]).code, 0);
    assert!(folder.read("new").starts_with("facts  # facts: expected"));

    wrap(&folder, "nothing", "false");
    let ran = on_wrapper(&folder, &["--known-failures", "known", "--junit", "junit.xml"]);
    ran.assert_prints(1, "UNEXPECTED PASS facts (required)");
    assert!(folder.read("junit.xml").contains("<failure message=\"it passes, but is listed"));
    for (name, left) in [
        ("rejected", "# ours\r\n\r\nfacts  # one is lost\r\ngone\r\n"),
        ("facts", "# ours\r\n\r\ngone\r\n"),
    ] {
        assert_eq!(on_wrapper(&folder, &["--known-failures", "known", "--update", name]).code, 0);
        assert_eq!(folder.read("known"), left);
    }
}

#[test]
fn an_implementations_text_stays_text() {
    let folder = with_cases();
    wrap(&folder, "facts", r#"printf '<script>]]>&"\033[2J\001\357\277\277' >&2; exit 101"#);
    let ran = on_wrapper(&folder, &["--html", "out/report.html", "--junit", "out/junit.xml"]);
    assert!(ran.stdout.contains(r#"<script>]]>&"\u{1b}[2J\u{1}"#), "{}", ran.stdout);
    let (page, xml) = (folder.read("out/report.html"), folder.read("out/junit.xml"));
    for text in [&page, &xml] {
        assert!(text.contains("&lt;script&gt;]]&gt;&amp;") && !text.contains("<script"), "{text}");
    }
    assert!(!xml.contains(['\u{1b}', '\u{1}', '\u{ffff}']));
    assert!(xml.contains(r#"<testsuite name="cases.required" tests="1""#));
    for shown in ["record Num { n 2 }", "Both stay.", "The run fails.", "static-checks"] {
        assert!(page.contains(shown), "{shown}");
    }
    assert!(
        !page.contains("src=") && page.matches("href=").count() == page.matches("href=\"#").count()
    );
}

#[test]
fn the_further_tiers_pass_and_are_counted_apart() {
    let report = Folder::with("").json(&["conform", "--tier", "traces,corpus", "--kernel", "both"]);
    assert_eq!(column(&report["groups"], "tier"), json!(["traces", "corpus"]));
    assert_eq!(report["passed"], report["cases"]);
}

#[test]
fn exported_cases_are_the_built_in_ones_and_can_fail() {
    let folder = Folder::with("");
    let names = ["--tier", "all", "packages/", "traces/revisions-1", "corpus/"];
    let conform = |flags: &[&str]| -> Json { folder.json(&[&["conform"], flags].concat()) };
    conform(&[&names[..], &["--export", "out"]].concat());
    let sorted = |mut listed: Json| {
        listed.as_array_mut().unwrap().sort_by_key(|case| case["case"].to_string());
        listed
    };
    let built_in = sorted(conform(&[&names[..], &["--list"]].concat()));
    assert_eq!(sorted(conform(&["--cases", "out", "--list"])), built_in);
    assert_eq!(conform(&["--cases", "out", "-x", "corpus"])["failed"], 0);

    let trace = "out/traces/revisions-1.json";
    folder.write(
        trace,
        folder.read(trace).replacen("\"status\":\"running\"", "\"status\":\"paused\"", 1),
    );
    let ran = folder.whip(&["conform", "--cases", "out", "--tier", "traces"]);
    ran.assert_prints(1, "command 1: the instance differs");
    folder.whip(&[&["conform", "--export", "out"], &names[..]].concat()).assert_fails(2, "differs");
    assert!(folder.read(trace).contains("paused"));
}
