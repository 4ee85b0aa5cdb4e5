//! What a campaign tells its user: findings as they come, causes, reports, and the documented job.

use crate::conforming::{wrap, wrap_all};
use crate::{Folder, Ran, WHIP, column};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;
use std::io::{BufRead, BufReader, Read};
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;

/// The command of the example adapter with these bugs.
pub fn ported(bugs: &str) -> String {
    format!("python3 '{}/cli/tests/adapters/ported.py' {bugs}", env!("CARGO_MANIFEST_DIR"))
}

/// A corpus with a case for each of these rule bodies, or guards, on one job with `n` 4.
fn with_corpus(rules: &[&str]) -> Folder {
    let folder = Folder::with("");
    let schedule = json!([
        {"command": "start", "instance": "i", "version": "1", "input": {}},
        {"command": "step", "now": 0, "limit": 9},
    ]);
    for (at, rule) in rules.iter().enumerate() {
        let classes = "class Job { n int }\nclass Out { b bool }\ntable jobs as Job [{ n 4 }]";
        let source = format!("@service workflow W\n{classes}\nrule r when Job as j {rule}\n");
        folder.write(&format!("kept/{at}.whip"), source);
        let case = json!({"fuzz_case_version": 1, "about": "", "schedule": schedule});
        folder.write(&format!("kept/{at}.json"), case.to_string());
    }
    folder
}

/// Runs the corpus alone, since no case falls to this shard.
fn hunt(folder: &Folder, bugs: &str, more: &[&str]) -> Ran {
    let usual =
        "fuzz --seed 1 --cases 1 --shard 2/2 --jobs 1 --corpus kept --shrink-runs 1 --timeout 5m";
    let adapter = ported(bugs);
    let usual: Vec<_> = usual.split(' ').chain(["--adapter", &adapter]).collect();
    folder.whip_with(&[], &[&usual, more].concat())
}

const ORDER_IN_THREE_PLACES: [&str; 3] = [
    "where not (j.n <= 4) => { done j }",
    "where j.n >= 4 => {}",
    "=> { record Out { b j.n <= 4 } }",
];

#[test]
fn one_bug_gives_one_cause_and_two_give_two() {
    let folder =
        with_corpus(&[&ORDER_IN_THREE_PLACES[..], &["where j.n == 4 or false => {}"]].concat());
    let report = hunt(&folder, "strict-order or-is-and", &["--json"]).json();
    let order = "wrong-event.committed.recorded.value+order";
    let logic = "move-left.tuple+equal+logic+where";
    assert_eq!(column(&report["causes"], "cause"), json!([logic, order]), "{report}");
    assert_eq!(column(&report["causes"], "cases"), json!([1, 3]));
    for variant in report["causes"][1]["variants"].as_array().unwrap() {
        assert!(folder.path(variant["path"].as_str().unwrap()).exists(), "{variant}");
    }
    assert_eq!(folder.count(&["conform", "--cases", "whip-findings", "--list"]), 2);

    let muted = hunt(&folder, "strict-order or-is-and", &["--json", "--mute", order]).json();
    assert_eq!(muted["muted"], json!({order: 3}));
    assert_eq!(column(&muted["causes"], "cause"), json!([logic]));
}

#[test]
fn a_cause_is_printed_once_though_its_equals_follow() {
    let rules = [
        "where j.n >= 4 => {}",
        "where j.n < 9 => { record Out { b j.n <= 4 } }",
        "where not (j.n <= 4) => {}",
    ];
    let ran = hunt(&with_corpus(&rules), "strict-order", &[]);
    assert_eq!(ran.stdout.matches("found ").count(), 1, "{}", ran.stdout);
    assert_eq!(ran.stdout.matches("also as ").count(), 2, "{}", ran.stdout);
}

#[test]
fn a_failure_gives_the_false_guard_and_its_rule_in_every_report() {
    let folder = with_corpus(&ORDER_IN_THREE_PLACES);
    let flags =
        ["--fail-fast", "--mute", "hang", "--junit", "o/junit.xml", "--html", "o/page.html"];
    let ran = hunt(&folder, "strict-order", &flags);
    let (xml, page) = (folder.read("o/junit.xml"), folder.read("o/page.html"));
    ran.assert_prints(1, "it must not fire `r` on j = Job {\"n\":4} (fact 1)\n");
    ran.assert_prints(
        1,
        "  the guard `not (j.n <= 4)` is false\n    `j.n <= 4` is true\n    `j.n` is 4\n",
    );
    ran.assert_prints(1, "see docs/implementer/semantics.md#order\n");
    ran.assert_prints(1, "seed 1: 1 case, 1 divergence of 1 cause");
    assert!(xml.contains(r#"tests="3""#) && xml.contains(r#"failures="1""#), "{xml}");
    for text in [&xml, &page] {
        assert!(text.contains("`j.n &lt;= 4` is true") && !text.contains("j.n <= 4"), "{text}");
    }
    let places = [
        "id=\"failures\"",
        "href=\"#rule-order\"",
        "id=\"coverage\"",
        "id=\"rule-order\"",
        "by code point",
    ];
    assert!(places.map(|it| page.find(it).expect(it)).is_sorted());

    assert_eq!(hunt(&folder, "", &flags).code, 0);
    assert!(folder.read("o/junit.xml").contains(r#"failures="0" errors="0""#));
    hunt(&folder, "", &["--html", "main.whip/page.html"]).assert_fails(2, "cannot write");
}

#[test]
fn a_failure_of_the_suite_comes_first_in_the_page_and_links_to_its_rule() {
    let folder = Folder::with("");
    wrap(&folder, "facts", "echo '[]'");
    let ran = folder.whip(&["conform", "--whip", "./wrapper", "core/division*", "--html", "page"]);
    ran.assert_prints(1, "  see docs/implementer/semantics.md#arithmetic\n");
    let page = folder.read("page");
    let places = [
        "id=\"failures\"",
        "href=\"#rule-arithmetic\"",
        "id=\"features\"",
        "id=\"rule-arithmetic\"",
    ];
    assert!(places.map(|it| page.find(it).expect(it)).is_sorted());
}

/// Sends SIGTERM once `whip` has printed `first`, and the wrapper has begun its call number `stuck`.
/// The earlier calls crash. Gives the rest of stdout.
fn interrupted(folder: &Folder, words: &str, first: &str, stuck: u32) -> String {
    let (calls, ready) = (folder.path("calls"), folder.path("ready"));
    assert!(std::process::Command::new("mkfifo").arg(&ready).status().unwrap().success());
    let (calls, pipe) = (calls.display(), ready.display());
    let body = format!("echo >>'{calls}'; [ $(wc -l <'{calls}') -lt {stuck} ] && exit 101");
    wrap_all(folder, &format!("{body}\necho >'{pipe}'; exec sleep 600"));
    let mut whip = folder.process();
    whip.args(words.split(' ')).args(["--whip", "./wrapper", "--jobs", "1", "--timeout", "600"]);
    let mut whip = whip.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let (mut stdout, mut printed) = (BufReader::new(whip.stdout.take().unwrap()), String::new());
    while !printed.starts_with(first) {
        assert!(stdout.read_line(&mut printed).unwrap() > 0);
    }
    std::fs::read(ready).unwrap();
    kill_process(Pid::from_child(&whip), Signal::TERM).unwrap();
    stdout.read_to_string(&mut printed).unwrap();
    assert_eq!(whip.wait().unwrap().signal(), Some(Signal::TERM.as_raw()));
    printed
}

#[test]
fn a_finding_is_printed_at_once_and_a_signal_ends_the_run_with_its_summary() {
    let folder = Folder::with("");
    let printed =
        interrupted(&folder, "fuzz --seed 1 --shrink-runs 0 --junit out", "found crash", 5);
    assert!(printed.contains("To run it again") && printed.ends_with(" 0 muted\n"), "{printed}");
    assert!(folder.read("out").contains("a signal ended the run"));

    let folder = Folder::with("");
    let report = whip_core::json::read(&interrupted(&folder, "fuzz --seed 1 --json", "", 2));
    let report: serde_json::Value = report.unwrap();
    assert_eq!([&report["interrupted"], &report["cases"]], [&json!(true), &json!(1)]);
    assert!(report["finding"]["report"].as_str().unwrap().contains("before it was shrunk"));
    assert!(folder.path(report["finding"]["path"].as_str().unwrap()).exists());

    let folder = Folder::with("");
    let printed = interrupted(&folder, "conform core/* --junit out", "", 3);
    assert!(printed.contains("\n0 passed, 2 failed"), "{printed}");
    assert!(folder.read("out").contains("a signal ended the run"));
}

#[test]
fn the_documented_job_runs_in_a_new_repository() {
    let page = include_str!("../../../docs/ci-owner/fuzzing.md");
    let job = page.split("```yaml\n").nth(1).unwrap().split("```").next().unwrap();
    let script = job.split("run: |\n").nth(1).unwrap().split("      - ").next().unwrap();
    // Only what the page tells its reader to set, or the runner gives, is replaced.
    assert!(["FUZZ_TIME: ", "TARGET: ./", "SHARD: "].iter().all(|name| job.contains(name)));
    let folder = Folder::with("");
    wrap_all(&folder, "whip \"$@\"");
    let path = format!("{}:/usr/bin:/bin", WHIP.strip_suffix("/whip").unwrap());
    let run = || {
        let mut shell = assert_cmd::Command::new("bash");
        shell.args(["-e", "-c", script]).current_dir(folder.path("")).env_clear();
        shell.envs([("PATH", &*path), ("TARGET", "./wrapper"), ("FUZZ_TIME", "1s")]);
        Ran::of(shell.envs([("SHARD", "1"), ("GITHUB_RUN_NUMBER", "1")]))
    };
    run().assert_prints(0, "0 divergences");
    assert!(folder.path("corpus").is_dir());

    wrap_all(&folder, "exit 101");
    run().assert_prints(1, "found crash.check");
    assert!(folder.read("whip-findings/junit.xml").contains("<failure"));
    assert!(folder.read("whip-findings/report.html").contains("crash.check"));
    folder.write("fuzz-mutes.txt", "crash.check\n");
    run().assert_prints(0, "muted: crash.check");
}
