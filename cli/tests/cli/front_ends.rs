//! How the suite and the fuzzer judge `check` and `compile`, and the gates on what is skipped.

use crate::adapters::{assert_passes, ours, problem};
use crate::conforming::wrap_all;
use crate::{Folder, WHIP, column};
use serde_json::json;

/// An adapter that is only a checker, and always gives this verdict.
fn constant(accepted: bool) -> String {
    let hello = r#"{"protocol":1,"name":"n","kernel":false,"features":["static-checks"]}"#;
    format!("sed -u '1s/.*/{hello}/; 1!s/.*/{{\"accepted\":{accepted}}}/'")
}

fn edited(edit: &str) -> String {
    format!("{} | sed -u '{edit}'", ours())
}

/// Our compiler with no kernel, and this edit made to its IR.
fn compiler(edit: &str) -> String {
    edited(&format!(r#"1s/"features":.*/"kernel":false,"features":["compile"]}}/; {edit}"#))
}

fn declaring(features: &str) -> String {
    edited(&format!(r#"1s/"features":.*/"features":[{features}]}}/"#))
}

const OTHER_IR: &str = r#"s/"guards":\[\]/"guards":[{"constant":true}]/g"#;

#[test]
fn a_checker_that_rejects_everything_fails_at_least_400_cases() {
    // A part of the suite is enough. The cases left out are slow to compile, by design.
    let flags = ["core/", "-x", "doubling", "-x", "limit"];
    let ran = Folder::with("").with_adapter("conform", &constant(false), &flags);
    let report = ran.json();
    assert!(ran.code == 1 && report["failed"].as_u64() >= Some(400), "{}", report["failed"]);
    for case in ["core/division-is-exact", "core/reject-array-index-repaired"] {
        assert!(problem(&report, case).starts_with("rejected:"), "{case}");
    }
    assert_eq!(problem(&report, "core/reject-array-index"), "passed");
}

#[test]
fn a_checker_that_accepts_everything_fails_the_fuzzer_within_200_cases() {
    let folder = Folder::with("");
    wrap_all(
        &folder,
        r#"case " $* " in *" check "*) echo '[{"status":"ok"}]';; *) whip "$@";; esac"#,
    );
    let with_a_kernel = edited(r#"s/"accepted":false/"accepted":true/"#);
    let flags = ["--seed", "1", "--cases", "12", "--shrink-runs", "0", "--timeout", "5m"];
    for ran in [
        folder.with_adapter("fuzz", &constant(true), &flags),
        folder.with_adapter("fuzz", &with_a_kernel, &flags),
        folder.whip(&[&["fuzz", "--json", "--whip", "./wrapper"], &flags[..]].concat()),
    ] {
        let report = ran.json();
        let cause = report["finding"]["cause"].as_str().unwrap_or_default();
        assert!(ran.code == 1 && cause.starts_with("accepted."), "{report}");
        assert_eq!(report["divergences"], report["front_end"]["invalid"]);
    }
}

#[test]
fn a_missing_check_is_shrunk_to_a_case_that_replays() {
    let folder = Folder::with("");
    let lenient = edited(r#"/"type\./s/"accepted":false/"accepted":true/"#);
    let flags = ["--seed", "1", "--cases", "10", "--front-end", "100", "--shrink-runs", "4"];
    let finding = folder.with_adapter("fuzz", &lenient, &flags).json()["finding"].take();
    assert!(finding["cause"].as_str().is_some_and(|it| it.starts_with("accepted.type")));
    assert!(finding["source"].as_str().unwrap().len() < 200, "{finding}");
    for (adapter, code) in [(lenient, 1), (ours(), 0)] {
        let replay = ["--replay", finding["path"].as_str().unwrap()];
        assert_eq!(folder.with_adapter("fuzz", &adapter, &replay).code, code);
        let suite = ["--cases", "whip-findings"];
        assert_eq!(folder.with_adapter("conform", &adapter, &suite).code, code);
    }
}

#[test]
fn our_binary_agrees_with_our_compiler() {
    let flags = ["--seed", "1", "--cases", "40", "--front-end", "100", "--timeout", "5m"];
    let report = Folder::with("").json(&[&["fuzz", "--whip", WHIP], &flags[..]].concat());
    let sent = |kind: &str| report["front_end"][kind].as_u64().unwrap();
    assert!(report["divergences"] == 0 && sent("valid").min(sent("invalid")) >= 10, "{report}");
}

#[test]
fn other_ir_passes_if_it_behaves_as_ours_does() {
    let (folder, adapter) = (Folder::with(""), compiler(OTHER_IR));
    let flags = ["core/join*", "kernel/revise-adds*", "coordination/invoke-*"];
    assert_passes(folder.with_adapter("conform", &adapter, &flags), 8);
    let ran = folder.with_adapter("fuzz", &adapter, &["--seed", "1", "--cases", "8"]);
    assert!(ran.code == 0 && ran.json()["rules"]["fire"].as_u64() > Some(0), "{}", ran.stdout);
}

#[test]
fn each_mistake_of_a_compiler_has_its_cause() {
    let folder = Folder::with("");
    let rules = "agent ann\nclass A { n int }\ntable seeds as A [{ n 1 } { n 3 }]
        rule low when A as a where a.n < 3 => { done a }";
    folder.case("Low", rules, json!({"facts": {"A": [{"n": 3}]}}));
    for (edit, cause) in [
        (r#"s/"less"/"less_or_equal"/"#, "ir.not-ready"),
        (r#"s/"less"/"smaller"/"#, "ir.malformed"),
        (r#"s/{"consume":0}/{"consume":5}/"#, "ir.malformed"),
        (r#"s/"capacity":1/"capacity":2/"#, "ir.agents"),
        (r#"1!s/.*/{"program":null}/"#, "rejected"),
        (r#"1!s/.*/{}/"#, "garbage"),
    ] {
        let report = folder.with_adapter("conform", &compiler(edit), &["--cases", "cases"]).json();
        assert!(problem(&report, "Low").starts_with(cause), "{edit}: {report}");
    }
}

#[test]
fn the_fuzzer_finds_wrong_ir_and_saves_it() {
    let (folder, wrong) = (Folder::with(""), compiler(r#"s/{"consume":[0-9]}/{"branch":[]}/g"#));
    let flags = ["--seed", "1", "--cases", "2", "--shrink-runs", "0"];
    let finding = folder.with_adapter("fuzz", &wrong, &flags).json()["finding"].take();
    assert!(finding["cause"].as_str().is_some_and(|it| it.starts_with("ir.")), "{finding}");
    for (adapter, code) in [(wrong, 1), (compiler(""), 0)] {
        let replay = ["--replay", finding["path"].as_str().unwrap()];
        assert_eq!(folder.with_adapter("fuzz", &adapter, &replay).code, code);
    }
}

/// One case of the base, and one that needs `floats`.
fn with_two_cases() -> Folder {
    let folder = Folder::with("");
    folder.case("Plain", "", json!({"status": "running"}));
    let float = "class A { x float }\ntable seeds as A [{ x 1.5 }]";
    folder.case("Float", float, json!({"status": "running"}));
    folder
}

#[test]
fn a_gate_fails_a_run_that_judged_too_little() {
    let folder = with_two_cases();
    for (features, flags, reason) in [
        ("", &[][..], "declares no feature, so 1 of 2 cases"),
        ("", &["--require-features", "none"], ""),
        ("\"joins\"", &[], ""),
        ("\"joins\"", &["--require-features", "joins,floats"], "does not declare `floats`"),
        ("\"floats\"", &["--require-features", "all"], "does not declare `joins`"),
        ("\"floats\"", &["--require-features", "floats", "--max-skipped", "0"], ""),
        ("\"joins\"", &["--max-skipped", "0"], "1 of 2 cases were skipped"),
        ("\"joins\"", &["--max-skipped", "1"], ""),
    ] {
        let files = ["--cases", "cases", "--junit", "junit.xml", "--html", "report.html"];
        let ran = folder.with_adapter("conform", &declaring(features), &[&files, flags].concat());
        let (report, is_shut) = (ran.json(), !reason.is_empty());
        assert_eq!((ran.code, &report["ok"]), (is_shut.into(), &json!(!is_shut)), "{flags:?}");
        assert!(report["gates"][0].as_str().unwrap_or_default().contains(reason), "{report}");
        assert_eq!(folder.read("junit.xml").contains("<failure"), is_shut);
        let headline = folder.read("report.html").contains(", with 1 of 2 cases skipped.</b>");
        assert_eq!(headline, report["skipped"] == 1);
    }
    let flags = ["--require-features", "floats", "--cases", "1"];
    folder.with_adapter("fuzz", &declaring(""), &flags).assert_fails(1, "not declare `floats`");
    let misspelt = ["--require-features", "flaots"];
    folder.with_adapter("conform", &ours(), &misspelt).assert_fails(2, "no feature is named");
}

#[test]
fn a_feature_that_vanishes_fails_until_the_known_failures_are_updated() {
    let folder = with_two_cases();
    let run = |features: &str, more: &[&str]| {
        let flags = [&["--cases", "cases", "--known-failures", "known.txt"], more].concat();
        folder.with_adapter("conform", &declaring(features), &flags)
    };
    let (both, one) = ("\"joins\",\"floats\"", "\"joins\"");
    folder.write("known.txt", "# mine\n");
    let unrecorded = run(both, &[]);
    assert!(unrecorded.code == 0 && unrecorded.stderr.contains("does not record"));
    assert_eq!(run(both, &["--update"]).code, 0);
    assert_eq!(folder.read("known.txt"), "declared: kernel joins floats\n# mine\n");
    let vanished = run(one, &[]);
    assert_eq!(column(&vanished.json()["results"], "outcome"), json!(["skipped", "passed"]));
    assert!(vanished.code == 1 && vanished.stderr.contains("no longer declares `floats`"));
    assert_eq!([run(one, &["--update"]).code, run(one, &[]).code], [0, 0]);
}
