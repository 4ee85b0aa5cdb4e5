//! `whip explore`: findings, their schedules, merging and the bounds.

use crate::{Folder, QUESTION, column};
use serde_json::{Value as Json, json};

/// `publish` looks for the draft only once, when the check is in.
const RACE: &str = r#"workflow Race
output result string
class Draft { n int }
class Checked { n int }
agent writer { provider fixture  capacity 2 }
rule begin when started => {
  tell writer as draft "Draft"
  tell writer as check "Check"
  after draft completes { record Draft { n 1 } }
  after check completes { record Checked { n 1 } }
}
rule publish when Checked as checked => {
  case exists(Draft) {
    true => { complete result "published" }
    false => {}
  }
}
"#;

fn sound_twin() -> String {
    RACE.replace("as checked =>", "as checked when Draft as draft =>")
}

/// The exit code and the report.
pub fn explore(source: &str, flags: &[&str]) -> (i32, Json) {
    let folder = Folder::with(source);
    let ran = folder.whip(&[&["--json", "explore", "main.whip"], flags].concat());
    assert_eq!(folder.files(), ["main.whip"]);
    assert!(!ran.stderr.contains("error"), "{}", ran.stderr);
    (ran.code, ran.json())
}

#[test]
fn a_stall_that_one_order_reaches_is_found_and_its_twin_is_cleared() {
    assert_eq!(Folder::with(RACE).json(&["dev", "main.whip"])["terminal"], "published");
    let (code, report) = explore(RACE, &[]);
    assert_eq!((code, &report["verdict"]), (1, &json!("findings")));
    assert_eq!(
        report["findings"][0]["story"],
        json!([
            "step: `begin` fires",
            "`check` of `begin` (effect 2) completes",
            "step: `begin` continues; `publish` fires",
            "`draft` of `begin` (effect 1) completes",
            "step: `begin` continues",
        ])
    );
    assert_eq!(column(&report["terminals"], "payloads"), json!([["published"]]));

    let (code, report) = explore(&sound_twin(), &[]);
    assert_eq!((code, &report["findings"], &report["bounds"]), (0, &json!([]), &json!([])));
    assert_eq!(column(&report["terminals"], "payloads"), json!([["published"]]));
}

#[test]
fn a_saved_schedule_replays_to_the_stall_on_each_kernel() {
    let folder = Folder::with(RACE);
    folder.whip(&["explore", "main.whip", "--out", "main.whip"]).assert_fails(2, "cannot write");
    let ran = folder.whip(&["explore", "main.whip", "--out", "found"]);
    assert!(ran.stdout.contains("STALL after `draft` of `begin` completes"), "{}", ran.stdout);
    let saved = folder.read("found/Race-1.json");
    folder.write("retyped.json", format!("\u{feff}{}\r\n", saved.replace('\n', " \r\n")));
    folder.write("twin.whip", sound_twin());
    for kernel in ["reference", "optimized", "both"] {
        for (program, code, standing) in [("main.whip", 1, "stalled"), ("twin.whip", 0, "finished")]
        {
            let flags = ["--json", "--kernel", kernel, "--replay", "retyped.json"];
            let ran = folder.whip(&[&["explore", program][..], &flags].concat());
            assert_eq!((ran.code, &ran.json()["standing"]), (code, &json!(standing)));
        }
    }
    let mut case = whip_conformance::suite::embedded().remove(0);
    case.description = serde_json::from_str(&saved).expect("it is in the suite's format");
    assert_eq!(case.description.expect.status.as_deref(), Some("running"));
}

#[test]
fn a_false_assert_is_found_where_nothing_more_can_happen() {
    let (code, report) = explore(&format!("{}assert count(Draft) == 1", sound_twin()), &[]);
    assert_eq!((code, &report["findings"]), (0, &json!([])));
    let forgetful = sound_twin()
        .replace("when Draft as draft ", "")
        .replace("false => {}", "false => { complete result \"bare\" }");
    let (code, report) = explore(&format!("{forgetful}assert count(Draft) == 1"), &[]);
    assert_eq!((code, column(&report["findings"], "assertion")), (1, json!(["count(Draft) == 1"])));
    assert_eq!(report["findings"][0]["terminal"], "bare");
}

fn independent(effects: u32) -> String {
    let rows: String = (1..=effects).map(|n| format!("{{ n {n} }}\n")).collect();
    format!(
        "@service workflow Many
        class Job {{ n int }}
        class Done {{ n int }}
        agent writer {{ provider fixture }}
        table jobs as Job [\n{rows}]
        rule work when Job as job => {{
          tell writer as turn \"Go\"
          after turn completes {{ record Done {{ n job.n }} }}
        }}
        rule note when Done as it => {{}}"
    )
}

/// An effect is pending, completed, failed, or seen by its rule; and one state comes before them all.
#[test]
fn independent_effects_cost_states_and_not_orders() {
    for effects in 1..=4 {
        assert_eq!(explore(&independent(effects), &[]).1["states"], 4u32.pow(effects) + 1);
    }
}

#[test]
fn a_loop_comes_back_to_its_state_despite_new_ordinals_and_keys() {
    let source = r#"@service workflow Poll
        class Tick { odd bool  run string }
        agent writer { provider fixture }
        table first as Tick [{ odd true  run "" }]
        rule poll when Tick as tick => {
          tell writer as turn timeout 1m "Go"
          after turn succeeds as it { done tick -> record Tick { odd not tick.odd  run it.run_id } }
        }"#;
    let (code, report) = explore(source, &["--max-states", "100"]);
    assert_eq!((code, &report["bounds"]), (0, &json!([])));
}

#[test]
fn each_bound_is_named_and_forbids_never() {
    let endless = "@service workflow Count
        class N { n int }
        class Halt { n int }
        table first as N [{ n 0 }]
        rule halt when N as it where it.n < 0 => { record Halt { n 0 } }
        rule next when N as it => { then pause <- timer 1s\n done it -> record N { n it.n + 1 } }";
    for (source, flags, bound) in [
        (endless, &["--max-states", "20"][..], "states"),
        (endless, &["--max-depth", "20"], "depth"),
        (&independent(3), &["--max-firings", "2"], "firings"),
        (&independent(30), &["--max-seconds", "1"], "seconds"),
        (&independent(30), &["--max-memory", "1"], "memory"),
    ] {
        let (code, report) = explore(source, flags);
        assert_eq!((code, &report["bounds"]), (3, &json!([bound])));
        assert!(report["unfired"].as_array().unwrap().iter().all(|it| it["why"] == "bound"));
    }
    let ran = Folder::with(endless).whip(&["explore", "main.whip", "--max-states", "20"]);
    assert!(ran.stdout.contains("not fired within the bounds: halt\n"), "{}", ran.stdout);
    assert!(ran.stdout.ends_with("cut short by --max-states 20\n"), "{}", ran.stdout);
}

#[test]
fn every_example_is_searched_to_its_end() {
    let build = r#"build.finished={"service": "api", "version": "1", "passed": true}"#;
    let examples: [(&str, &[&str], usize, &[&str]); 8] = [
        ("approval", &["--input", r#"{"report": {"title": "x"}}"#], 4, &[]),
        ("expenses", &[], 3, &[]),
        ("queue-worker", &[], 0, &[]),
        ("release", &["--given", build], 0, &[]),
        ("research-request", &["--input", QUESTION], 1, &[]),
        ("retry", &["--input", r#"{"job": {"task": "x", "tries": 0}}"#], 2, &[]),
        ("review", &["--root", "Handbook"], 1, &[]),
        // Its assert is false after an automatic failure, as `dev --fail` shows too.
        ("triage", &[], 3, &["assertion"]),
    ];
    for (name, flags, terminals, findings) in examples {
        let path = format!("{}/examples/{name}.whip", env!("CARGO_MANIFEST_DIR"));
        let source = std::fs::read_to_string(path).unwrap();
        let (_, report) = explore(&source, &[flags, &["--max-seconds", "3600"]].concat());
        assert_eq!(report["bounds"], json!([]), "{name}");
        assert_eq!(report["terminals"].as_array().unwrap().len(), terminals, "{name}");
        assert_eq!(column(&report["findings"], "kind"), json!(findings), "{name}");
    }
}

#[test]
fn bad_usage_names_its_cause() {
    let folder = Folder::with(RACE);
    folder.write("empty.json", r#"{"schedule": []}"#);
    folder.write("other.json", r#"{"schedule": [{"command": "pause"}]}"#);
    for (flags, cause) in [
        (&["--max-states", "0"][..], "--max-states"),
        (&["--input", r#"{"x": 1}"#], "does not fit"),
        (&["--given", "Draft"], "NAME=JSON"),
        (&["--given", "Drat={}"], "declared: Checked, Draft"),
        (&["--given", "Draft={"], "not JSON"),
        (&["--given", "Draft={}"], "does not fit"),
        (&["--replay", "missing.json"], "cannot read"),
        (&["--replay", "main.whip"], "no saved schedule"),
        (&["--replay", "empty.json"], "has not started"),
        (&["--replay", "other.json"], "at command 1"),
        (&["--replay", "other.json", "--max-depth", "3"], "cannot be used with"),
    ] {
        folder.whip(&[&["explore", "main.whip"], flags].concat()).assert_fails(2, cause);
    }
}
