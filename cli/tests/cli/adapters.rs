//! `whip adapter`, the example adapter, and how adapters are judged.

use crate::WHIP;
use crate::{Folder, Ran};
use serde_json::{Value as Json, json};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// Three tuples of `first`, one of which its guard holds back, and then two of `second`.
const RULES: &str = "class A { n int }\nclass B { n int }\nclass C { n int }
table seeds as A [{ n 1 } { n 2 } { n 3 }]
rule first when A as a where a.n < 3 => { record B { n a.n } }
rule second when A as a where a.n > 1 => { record C { n a.n } }";

fn quoted(path: &str) -> String {
    shlex::try_quote(path).unwrap().into()
}

pub fn ours() -> String {
    quoted(WHIP) + " adapter"
}

fn python(script: &str) -> String {
    format!("python3 -B {}", quoted(&format!("{ROOT}/{script}")))
}

impl Folder {
    /// Runs a command that starts an adapter, which needs our `PATH`.
    pub fn with_adapter(&self, verb: &str, adapter: &str, flags: &[&str]) -> Ran {
        let mut command = self.command();
        command.env("PATH", std::env::var_os("PATH").unwrap());
        Ran::of(command.args([verb, "--json", "--adapter", adapter]).args(flags))
    }

    pub fn case(&self, name: &str, rules: &str, expect: Json) {
        self.write(&format!("cases/{name}.whip"), format!("@service workflow {name}\n{rules}"));
        let description = json!({"about": name, "expect": expect});
        self.write(&format!("cases/{name}.json"), description.to_string());
    }

    /// The report of `faulty.py` on a case for each of these mistakes, in one process at a time.
    fn mistakes(&self, names: &[&str], timeout: &str) -> Json {
        names.iter().for_each(|name| self.case(name, RULES, json!({"status": "running"})));
        let flags = ["--cases", "cases", "--jobs", "1", "--timeout", timeout];
        let ran = self.with_adapter("conform", &python("cli/tests/adapters/faulty.py"), &flags);
        assert_eq!(ran.code, 1, "{}", ran.stderr);
        ran.json()
    }

    fn served(&self, lines: impl Into<Vec<u8>>) -> Vec<Json> {
        let ran = Ran::of(self.command().arg("adapter").write_stdin(lines));
        assert_eq!((ran.code, &*ran.stderr), (0, ""));
        ran.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}

pub fn problem<'a>(report: &'a Json, case: &str) -> &'a str {
    let mut failures = report["failures"].as_array().unwrap().iter();
    failures.find(|it| it["case"] == case).map_or("passed", |it| it["problem"].as_str().unwrap())
}

#[track_caller]
pub fn assert_passes(ran: Ran, at_least: u64) -> Json {
    let report = ran.json();
    assert_eq!(ran.code, 0, "{:#}\n{}", report["failures"], ran.stderr);
    assert!(report["passed"].as_u64().unwrap() >= at_least, "{}", report["passed"]);
    report
}

#[test]
fn the_transcript_in_the_docs_is_real() {
    let side = |mark| {
        let lines = include_str!("../../../docs/implementer/adapters.md").lines();
        lines.filter_map(|line| line.strip_prefix(mark)).collect::<Vec<_>>()
    };
    let mut answers = Folder::with("").served(side("→ ").join("\n"));
    let shown: Vec<Json> = side("← ").iter().map(|it| serde_json::from_str(it).unwrap()).collect();
    // The page shows only the first few.
    answers[0]["features"].as_array_mut().unwrap().truncate(3);
    assert_eq!((shown.len(), answers), (6, shown));
}

#[test]
fn a_bad_line_gets_an_error_and_the_next_is_served() {
    let bottomless = "[".repeat(100_000);
    let program = |version, rules| {
        json!({"command": "load", "program": {"ir_version": version, "workflow": "W", "service": true,
            "classes": {}, "enums": {}, "agents": {}, "inputs": [], "outputs": [], "failures": [],
            "rules": rules, "assertions": []}})
        .to_string()
    };
    let dangling = json!([{"name": "r", "patterns": [], "guards": [{"fact": 4}], "body": []}]);
    let (dangling, later) = (program(1, dangling), program(2, json!([])));
    let lines: [(&[u8], &str); 9] = [
        (b"hello", "is no command"),
        (b"[1]", "is no command"),
        (b"\xff", "not UTF-8"),
        (bottomless.as_bytes(), "nests more than"),
        (br#"{"command": "step", "now": 0}"#, "missing field `limit`"),
        (br#"{"command": "pause"}"#, "no program is loaded"),
        (br#"{"command": "hello", "protocol": 2}"#, "version 2"),
        (dangling.as_bytes(), "in rule r"),
        (later.as_bytes(), "the IR has version 2"),
    ];
    let untidy = "\n\n\u{feff}{\"command\": \"hello\", \"protocol\": 1} \r\n\r\n";
    let answers =
        Folder::with("").served([&lines.map(|it| it.0).join(&b'\n'), untidy.as_bytes()].concat());
    for ((_, error), answer) in lines.iter().zip(&answers) {
        assert!(answer["error"].as_str().unwrap().contains(error), "{answer}");
    }
    assert_eq!((answers.len(), &answers[9]["name"]), (10, &json!("whip optimized")));
}

#[test]
fn our_adapter_passes_with_other_keys_and_wording() {
    let reworded = format!(
        "sed -u 's/own-/eff_/g' | {} | sed -u 's/eff_/own-/g; s/deadline exceeded/late/g; s/cancelled by /ended by /g'",
        ours()
    );
    let flags = ["--feature", "timelines,retry,children"];
    assert_passes(Folder::with("").with_adapter("conform", &reworded, &flags), 25);
}

#[test]
fn keys_must_obey_their_laws() {
    for (edit, feature, cause) in [
        ("s/eff_[0-9a-f]*/key/g", "timelines", "shared-key"),
        ("/\"retried\"/s/eff_/other_/", "retry", "unstable-key"),
    ] {
        let adapter = format!("{} | sed -u '{edit}'", ours());
        let ran = Folder::with("").with_adapter("conform", &adapter, &["--feature", feature]);
        ran.assert_prints(1, cause);
    }
}

#[test]
fn the_example_passes_the_cases_with_joins() {
    // scripts/check-python.sh runs it on the whole suite.
    let flags = ["--feature", "joins"];
    let ran =
        Folder::with("").with_adapter("conform", &python("adapters/python/adapter.py"), &flags);
    assert!(assert_passes(ran, 10)["skipped"].as_u64().unwrap() > 0);
}

#[test]
fn another_allowed_order_passes_a_case_that_expects_ours() {
    let folder = Folder::with("");
    let race = "class A { n int }\nclass Won { n int }\ntable seeds as A [{ n 1 } { n 2 }]
        rule win when A as a where empty(Won) => { record Won { n a.n } }";
    let facts = |n| json!({"facts": {"A": [{"n": 1}, {"n": 2}], "Won": [{"n": n}]}});
    folder.case("Oldest", race, facts(1));
    let flags = ["--cases", "cases"];
    assert_passes(folder.with_adapter("conform", &python("adapters/python/adapter.py"), &flags), 1);
    // With no other choice made, the expectation stands.
    folder.case("Newest", race, facts(2));
    let report = folder.with_adapter("conform", &ours(), &flags).json();
    assert_eq!(crate::column(&report["failures"], "case"), json!(["Newest"]));
}

#[test]
fn each_mistake_fails_its_own_case_with_its_cause() {
    let expected = [
        ("Crash", "crash:", "exit status: 3"),
        ("Error", "error:", "not written yet"),
        ("Flood", "passed", ""),
        ("Garbage", "garbage:", "got: stepping now"),
        ("LongLine", "long-line:", "before LongLine"),
        ("Malformed", "garbage:", "in the event `comitted`"),
        ("Miscounts", "wrong-event.committed.recorded.value:", "recorded[0].value.n"),
        ("Priority", "priority:", r#""rule":"second""#),
        ("Refuses", "extra-refusal.finished:", r#""command":"step""#),
        ("Restless", "wrong-reply.stepped.at_rest:", "expected: true"),
        ("Skips", "priority:", r#"{"facts":[1],"rule":"first"}"#),
        ("Sound", "passed", ""),
        ("Stops", "move-left.tuple:", r#"{"facts":[2],"rule":"second"}"#),
        ("Twice", "fired-twice:", "has fired"),
        ("Unguarded", "not-ready.tuple:", r#"{"facts":[3],"rule":"first"}"#),
    ];
    let report = Folder::with("").mistakes(&expected.map(|(name, ..)| name), "120");
    for (name, cause, detail) in expected {
        let problem = problem(&report, name);
        assert!(problem.starts_with(cause) && problem.contains(detail), "{name}: {problem}");
    }
    assert_eq!(report["passed"], 2);
}

#[test]
fn a_hang_fails_one_case_and_its_process_group_is_killed() {
    let report = Folder::with("").mistakes(&["Hang", "Sound"], "10");
    let hang = problem(&report, "Hang");
    assert!(hang.starts_with("hang:") && hang.ends_with("before Hang"), "{hang}");
    assert_eq!(report["passed"], 1);
}

#[test]
fn a_wrong_greeting_is_named() {
    for (adapter, cause) in [
        (r#"echo '{"protocol": 2}'"#, "version 2 of the protocol"),
        (
            r#"echo '{"protocol": 1, "name": "n", "features": ["jions"]}'"#,
            "no feature is named `jions`",
        ),
        ("./missing-adapter", "not found"),
    ] {
        Folder::with("").with_adapter("conform", adapter, &[]).assert_fails(2, cause);
    }
}

#[test]
fn the_first_adapter_in_the_docs_gets_a_verdict() {
    let (_, rest) =
        include_str!("../../../docs/implementer/adapters.md").split_once("```python\n").unwrap();
    let folder = Folder::with("");
    folder.write("mine.py", rest.split_once("```").unwrap().0);
    folder.case("Plain", "", json!({"status": "running"}));
    let report = folder.with_adapter("conform", "python3 mine.py", &["--cases", "cases"]).json();
    assert!(problem(&report, "Plain").starts_with("missing-event.created:"), "{report}");
}

#[test]
fn the_example_survives_the_fuzzer() {
    let (example, flags) = (python("adapters/python/adapter.py"), ["--seed", "1", "--cases", "10"]);
    let ran = Folder::with("").with_adapter("fuzz", &example, &flags);
    assert!(ran.code == 0 && ran.json()["nontrivial"].as_u64().unwrap() >= 5, "{}", ran.stdout);
}

#[test]
fn the_fuzzer_keeps_to_the_declared_features() {
    let folder = Folder::with("");
    let bare = r#"sed -u 's/"features":.*/"features":[]}/'"#;
    let adapter = format!("tee -a sent | {} | {bare}", ours());
    let ran =
        folder.with_adapter("fuzz", &adapter, &["--seed", "1", "--cases", "10", "--jobs", "1"]);
    assert!(ran.code == 0 && ran.json()["rules"]["record"].as_u64().unwrap() > 0, "{}", ran.stdout);
    let sent = folder.read("sent");
    let sent: Json =
        sent.lines().map(|line| whip_core::json::read::<Json>(line).unwrap()).collect();
    let commands = crate::column(&sent, "command");
    let count = |name: &str| commands.as_array().unwrap().iter().filter(|it| *it == name).count();
    assert_eq!(count("load"), 10);
    assert_eq!(
        1 + 10 + count("start") + count("step"),
        sent.as_array().unwrap().len(),
        "{commands}"
    );
}

#[test]
fn each_report_marks_what_our_runtime_served_for_an_adapter() {
    let folder = Folder::with("");
    let case = "coordination/signal-without-id-repeats";
    let flags = [case, "--html", "report.html", "--junit", "junit.xml"];
    let report = folder.with_adapter("conform", &ours(), &flags).json();
    assert_eq!(report["served_by_runtime"], json!(["signals"]));
    let page = folder.read("report.html");
    assert!(
        page.contains("signals <span class=\"tag\">served by whip")
            && page.contains(">queries<small>")
    );
    assert!(folder.read("junit.xml").contains(r#"name="served_by_runtime" value="signals""#));
    let ran = folder.whip_with(&[], &["conform", "--adapter", &ours(), case]);
    ran.assert_prints(0, "served by our runtime, and not by the adapter: signals\n");
    assert_eq!(folder.json(&["conform", "--whip", WHIP, case])["served_by_runtime"], json!([]));
}
