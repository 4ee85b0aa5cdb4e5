//! Campaigns of `whip fuzz`, on our own binary and on wrappers that plant one fault in it.

use crate::WHIP;
use crate::conforming::{wrap, wrap_all};
use crate::{Folder, Ran, column};
use serde_json::{Value as Json, json};

fn with_wrapper(body: &str) -> Folder {
    let folder = Folder::with("");
    wrap_all(&folder, body);
    folder
}

fn instead(command: &str, action: &str) -> Folder {
    let folder = Folder::with("");
    wrap(&folder, command, action);
    folder
}

/// Replays `main.whip` on a binary, with these commands.
fn replay(folder: &Folder, whip: &str, script: Json) -> Ran {
    let case = json!({"about": "", "start_only": true, "script": script, "expect": {"facts": {}}});
    folder.write("main.json", case.to_string());
    folder.whip(&["fuzz", "--json", "--whip", whip, "--timeout", "5m", "--replay", "main.whip"])
}

fn hunt(folder: &Folder, more: &[&str]) -> Ran {
    let usual = ["fuzz", "--json", "--seed", "1", "--jobs", "1", "--timeout", "5m"];
    folder.whip(&[&usual, more].concat())
}

/// The only cause that a few cases show, with no shrinking.
fn only_cause(folder: &Folder) -> Json {
    let ran = hunt(folder, &["--whip", "./wrapper", "--cases", "1", "--shrink-runs", "0"]);
    assert_eq!(ran.code, 1, "{}{}", ran.stdout, ran.stderr);
    ran.json()["finding"].clone()
}

#[track_caller]
fn assert_symptom(finding: &Json, symptom: &str) {
    assert!(finding["cause"].as_str().unwrap().starts_with(symptom), "{finding}");
}

#[test]
fn our_own_binary_does_not_diverge() {
    let folder = Folder::with("");
    let report = hunt(&folder, &["--whip", WHIP, "--cases", "8"]).json();
    assert_eq!((&report["cases"], &report["causes"]), (&json!(8), &json!([])), "{report}");
    assert!(report["rules"]["fire"].as_u64() > Some(8), "{report}");
    assert_eq!(folder.files(), ["main.whip"]);
}

#[test]
fn a_fault_is_shrunk_to_a_suite_case_grouped_and_muted() {
    let folder = instead("facts", "echo '[]'");
    let flags = ["--whip", "./wrapper", "--cases", "3", "--shrink-runs", "24"];
    let ran = hunt(&folder, &flags);
    let (report, finding) = (ran.json(), &ran.json()["finding"]);
    assert_eq!(ran.code, 1);
    assert_eq!(column(&report["causes"], "cause"), json!(["view.missing-fact"]), "{report}");
    assert!(finding["cases"].as_u64() > Some(1) && finding["fails_conform"] == true, "{finding}");
    assert!(finding["source"].as_str().unwrap().lines().count() <= 10, "{finding}");

    let path = finding["path"].as_str().unwrap();
    for (whip, code) in [("./wrapper", 1), (WHIP, 0)] {
        assert_eq!(
            folder.whip(&["conform", "--whip", whip, "--cases", "whip-findings"]).code,
            code
        );
        assert_eq!(folder.whip(&["fuzz", "--whip", whip, "--replay", path]).code, code);
    }

    folder.write("muted", "\u{feff}# ours\r\nview.missing-fact \r\n");
    let muted = hunt(&folder, &[&flags[..], &["--mute-file", "muted", "--mute", "hang"]].concat());
    assert_eq!(muted.code, 0, "{}", muted.stdout);
    assert_eq!(muted.json()["muted"], json!({"hang": 0, "view.missing-fact": finding["cases"]}));
}

#[test]
fn each_kind_of_misbehaviour_is_a_finding() {
    for (folder, symptom) in [
        (instead("step", "true"), "left-firing"),
        (instead("step", "kill -KILL $$"), "crash.step"),
        (instead("step", "echo 'no luck' >&2; exit 1"), "aborted.step.no-luck"),
        (instead("log", "echo oops"), "garbage.log"),
        (with_wrapper("echo '{' >>case.whip; whip \"$@\""), "rejected.parse"),
    ] {
        assert_symptom(&only_cause(&folder), symptom);
    }

    let hanging = with_wrapper("exec sleep 600");
    let flags = ["--whip", "./wrapper", "--cases", "1", "--shrink-runs", "0", "--timeout", "0.1s"];
    let finding =
        &hanging.whip(&[&["fuzz", "--json", "--seed", "1"], &flags[..]].concat()).json()["finding"];
    assert_symptom(finding, "hang.check");
}

const CHOICE: &str = "@service workflow W
class Job { n int }
class Won { n int }
table jobs as Job [{ n 1 } { n 2 }]
rule first when Job as a where empty(Won) => { record Won { n a.n } }
rule second when Job as a => { done a }
";

/// Whether the fuzzer faults a binary that runs `CHOICE` with this edit made to it.
fn replay_edited(edit: &str) -> Json {
    let folder = with_wrapper(&format!("sed -i '{edit}' case.whip; whip \"$@\""));
    folder.write("main.whip", CHOICE);
    let step = ["step", "{id}", "--program", "{program}"];
    replay(&folder, "./wrapper", json!([step])).json()["finding"]["report"].take()
}

#[test]
fn another_allowed_choice_is_followed_and_a_wrong_one_is_not() {
    assert_eq!(replay_edited("s/{ n 1 } { n 2 }/{ n 2 } { n 1 }/"), Json::Null);
    for (edit, problem) in [
        ("s/n a.n }/n a.n + 5 }/", "saw {\"class\":\"Won\",\"value\":{\"n\":6}}"),
        ("s/ where empty(Won)//", "not ready"),
        ("s/where empty(Won)/where false/", "not first"),
        ("s/{ done a }/{}/", "leaves a firing of `second` ready"),
    ] {
        let report = replay_edited(edit);
        assert!(report.as_str().is_some_and(|it| it.contains(problem)), "{edit}: {report}");
    }
}

#[test]
fn a_pass_on_a_paused_instance_is_not_given_the_runs_of_a_later_one() {
    let folder = Folder::with("@service workflow W\nagent ann\nrule go => { tell ann \"go\" }");
    let driving = |command| json!([command, "{id}", "--program", "{program}"]);
    let (pause, resume) = (json!(["pause", "{id}"]), json!(["resume", "{id}"]));
    let script = [driving("step"), pause, driving("worker"), resume, driving("worker")];
    let ran = replay(&folder, WHIP, json!(script));
    assert_eq!((ran.code, &ran.json()["divergences"]), (0, &json!(0)));
}

#[test]
fn an_adapter_is_fuzzed_and_its_fault_saved() {
    let adapter = format!("'{WHIP}' adapter");
    let folder = Folder::with("");
    let report = hunt(&folder, &["--adapter", &adapter, "--cases", "4"]).json();
    assert_eq!([&report["cases"], &report["divergences"]], [4, 0], "{report}");

    let faulty = format!("{adapter} | /bin/sed -u 's/\"consumed\":\\[[0-9,]*\\]/\"consumed\":[]/'");
    let ran = hunt(&folder, &["--adapter", &faulty, "--fail-fast", "--shrink-runs", "20"]);
    let finding = &ran.json()["finding"];
    assert!(finding["source"].as_str().is_some_and(|it| it.contains("done")), "{}", ran.stdout);
    for (command, code) in [(&faulty, 1), (&adapter, 0)] {
        let path = finding["path"].as_str().unwrap();
        assert_eq!(folder.whip(&["fuzz", "--adapter", command, "--replay", path]).code, code);
    }
    assert_eq!(folder.whip(&["conform", "--cases", "whip-findings"]).code, 0);
}

#[test]
fn shards_divide_the_cases_and_a_corpus_is_replayed() {
    let folder = Folder::with("");
    let fired = |shard: &str| {
        let report = hunt(&folder, &["--cases", "5", "--shard", shard]).json();
        [&report["cases"], &report["rules"]["fire"]].map(|count| count.as_u64().unwrap())
    };
    let (odd, even) = (fired("1/2"), fired("2/2"));
    assert_eq!((odd[0], even[0], odd[1] + even[1]), (3, 2, fired("1/1")[1]));

    folder.write("kept/.gitkeep", "");
    let corpus = || hunt(&folder, &["--cases", "3", "--corpus", "kept"]).json()["corpus"].clone();
    let added = corpus()["added"].clone();
    assert!(added.as_u64() > Some(0));
    assert_eq!(corpus(), json!({"replayed": added, "added": 0}));
}

#[test]
fn a_finding_of_an_earlier_run_is_not_replaced() {
    let folder = instead("start", "exit 101");
    let first = only_cause(&folder)["path"].as_str().unwrap().to_string();
    folder.write(&first, "# my notes");
    assert_eq!(only_cause(&folder)["path"], first.replace(".whip", "@2.whip"));
    assert_eq!(folder.read(&first), "# my notes");
}

#[test]
fn a_mute_file_reads_the_same_with_any_line_ends() {
    let folder = Folder::with("");
    for end in ["\n", "\r\n", "\r"] {
        folder.write("mutes", ["# known", "rejected", "crash", ""].join(end));
        let muted = &hunt(&folder, &["--cases", "1", "--mute-file", "mutes"]).json()["muted"];
        assert_eq!(*muted, json!({"rejected": 0, "crash": 0}));
    }
}

#[test]
fn a_damaged_case_of_a_corpus_is_skipped_by_name() {
    for target in [&[][..], &["--whip", WHIP]] {
        let folder = Folder::with("");
        let run = || hunt(&folder, &[target, &["--cases", "1", "--corpus", "kept"]].concat());
        assert_eq!(run().json()["corpus"]["added"], 1);
        let (program, json) = ["whip", "json"].map(|it| format!("kept/seed-1-case-1.{it}")).into();
        let (source, description) = (folder.read(&program), folder.read(&json));
        let (source, description) = (&*source, &*description);
        let damaged = [
            ("empty", Some(""), Some(description)),
            ("outdated", Some("workflow W event a.b { }"), Some(description)),
            ("truncated", Some(source), Some(&description[..description.len() / 2])),
            ("undescribed", Some(source), None),
            ("unprogrammed", None, Some(description)),
        ];
        for (name, source, description) in damaged {
            source.inspect(|text| folder.write(&format!("kept/{name}.whip"), text));
            description.inspect(|text| folder.write(&format!("kept/{name}.json"), text));
        }
        let ran = run();
        let corpus = &ran.json()["corpus"];
        assert_eq!((ran.code, &corpus["replayed"]), (0, &json!(1)), "{}", ran.stdout);
        assert_eq!(corpus["skipped"].as_array().unwrap().len(), damaged.len());
        assert!(damaged.iter().all(|(name, ..)| ran.stderr.contains(name)), "{}", ran.stderr);
    }
}

#[test]
fn time_ends_a_campaign_with_no_last_case() {
    assert_eq!(hunt(&Folder::with(""), &["--time", "0.05s"]).code, 0);
}

#[test]
fn bad_usage_of_a_campaign_names_its_cause() {
    let folder = Folder::with("");
    for (flags, cause) in [
        (["--shard", "3/2"], "I from 1 to N"),
        (["--time", "soon"], "90s"),
        (["--mute", "crash+csae"], "`csae`"),
        (["--mute-file", "absent"], "absent"),
        (["--whip", "./absent"], "./absent"),
        (["--adapter", "exit 3"], "does not start"),
        (["--corpus", "main.whip"], "cannot open main.whip"),
    ] {
        folder.whip(&[&["fuzz"], &flags[..]].concat()).assert_fails(2, cause);
    }
}

#[test]
fn each_finding_in_the_original_is_small_and_passes_here() {
    let findings = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/original/findings");
    let bundles = whip_conformance::suite::Bundle::read(findings.as_ref()).unwrap();
    let account = std::fs::read_to_string(format!("{findings}/../README.md")).unwrap();
    assert!(bundles.len() >= 10);
    for bundle in &bundles {
        assert!(bundle.sources[0].lines().count() <= 25, "{}", bundle.name);
        assert!(account.contains(&format!("findings/{}.whip", bundle.name)), "{}", bundle.name);
    }
    let ran = Folder::with("").whip(&["conform", "--cases", findings]);
    assert_eq!(ran.code, 0, "{}", ran.stdout);
}

#[test]
fn a_hunt_for_cliffs_keeps_a_corpus_of_programs_that_run() {
    let folder = Folder::with("");
    let flags = ["--cliffs", "--rows", "10", "--cases", "3", "--mute", "cliff", "--corpus", "kept"];
    let report = hunt(&folder, &flags).json();
    assert_eq!((&report["cases"], &report["causes"]), (&json!(3), &json!([])), "{report}");
    let name = |number| format!("kept/seed-1-case-{number}.whip");
    let kept = (1..=3).map(name).find(|it| folder.path(it).exists()).expect("a case passes");
    let replayed = folder.whip(&["fuzz", "--json", "--cliffs", "--replay", &kept]);
    assert_eq!((replayed.code, &replayed.json()["divergences"]), (0, &json!(0)));
    let input = r#"{"size": {"n": 3}}"#;
    let profiled = folder.whip(&["dev", "--profile", "--no-store", "--input", input, &kept]);
    assert!(profiled.code == 0 && profiled.stdout.contains("arrive"), "{}", profiled.stderr);
    for (flags, cause) in [
        (&["--rows", "10"][..], "--cliffs"),
        (&["--cliffs", "--rows", "9"], "--rows"),
        (&["--cliffs", "--adapter", "true"], "--adapter"),
        (&["--cliffs", "--replay", "main.whip"], "main.json"),
    ] {
        folder.whip(&[&["fuzz"], flags].concat()).assert_fails(2, cause);
    }
}
