//! Flow policies on the command line. What is denied and allowed is for the suite's `governance/`.

use crate::{Folder, Ran, column};
use serde_json::json;

const DENIED: &str = include_str!("../../../examples/support/denied.whip");
const REPAIRED: &str = include_str!("../../../examples/support/repaired.whip");
const POLICY: &str = include_str!("../../../examples/support/support.policy");
const CUSTOMER: &str = r#"{"customer": {"id": "kim"}}"#;

fn under(policy: &str, source: &str) -> Folder {
    let folder = Folder::with(source);
    folder.write("policy", policy);
    folder
}

impl Folder {
    fn governed(&self, arguments: &[&str]) -> Ran {
        let settings =
            [("WHIPPLESCRIPT_IFC_ENVELOPE", "policy"), ("WHIPPLESCRIPT_IFC_ALLOW_UNSIGNED", "1")];
        Ran::of(self.command().envs(settings).args(arguments))
    }
}

#[test]
fn a_denial_shows_each_rule_and_fact_on_the_way() {
    let ran = under(POLICY, DENIED).governed(&["check", "main.whip", "--json"]);
    ran.assert_fails(1, "rule reply sends via `replies`, at main.whip:31:3");
    let entry = &ran.json()[0];
    let denials = entry["error"]["denials"].as_array().unwrap();
    let leak = denials.iter().find(|it| it["sink"] == "replies").unwrap();
    assert_eq!(
        column(&leak["path"], "handle"),
        json!(["customers", "fact:Draft", "fact:Draft", "replies"])
    );
    assert_eq!(column(&leak["path"], "rule"), json!(["draft", "draft", "reply", "reply"]));
    assert!(
        denials.iter().any(
            |it| it["code"] == "security.integrity_injection" && it["source"]["name"] == "mail"
        )
    );
    assert_eq!(entry["guarantee_report"]["violations_caught"], denials.len());
}

#[test]
fn the_suggested_lines_lift_the_denials() {
    let folder = under(POLICY, DENIED);
    let denials =
        folder.governed(&["check", "main.whip", "--json"]).json()[0]["error"]["denials"].take();
    let lines =
        denials.as_array().unwrap().iter().flat_map(|it| it["repair"]["lines"].as_array().unwrap());
    folder.write(
        "policy",
        lines.fold(POLICY.to_string(), |policy, line| policy + line.as_str().unwrap() + "\n"),
    );
    let ran = folder.governed(&["check", "main.whip"]);
    assert_eq!(ran.code, 0, "{}", ran.stderr);
}

#[test]
fn the_repaired_workflow_has_a_report_and_runs() {
    let folder = under(POLICY, REPAIRED);
    let ran = folder.governed(&["check", "main.whip", "--json"]);
    ran.assert_fails(0, "Support.report: standing is declassified and carries customers");
    assert_eq!(ran.json()[0]["guarantee_report"]["violations_caught"], 0);

    std::fs::create_dir(folder.path("customers")).unwrap();
    folder.write("customers/kim.txt", "paid up");
    let id = folder.governed(&["start", "main.whip", "--input", CUSTOMER, "--json"]).json()["instance_id"].take();
    let id = id.as_str().unwrap();
    folder.json(&["message", id, "--channel", "mail", "--text", "How do I stand?"]);
    (0..3).for_each(|_| _ = folder.advance(id));
    assert!(folder.whip(&["mailbox", "outbound"]).stdout.contains("Your account is Active."));
}

#[test]
fn a_crossing_counts_once_the_policy_is_signed_and_not_once_it_is_changed() {
    let folder = under(POLICY, REPAIRED);
    let check = |envelope, key| {
        let settings =
            [("WHIPPLESCRIPT_IFC_ENVELOPE", envelope), ("WHIPPLESCRIPT_IFC_PUBLIC_KEY", key)];
        Ran::of(folder.command().envs(settings).args(["check", "main.whip"]))
    };
    check("policy", "").assert_fails(1, "sign the policy, so that its grant counts");
    folder.json(&["gov", "keygen", "key"]);
    let signed = folder.whip(&["gov", "sign", "policy", "--key", "key"]).stdout;
    folder.write("signed", &signed);
    check("signed", "key.pub").assert_fails(0, "violations caught: 0");
    check("policy", "key.pub").assert_fails(1, "security.envelope_rejected");
    folder.write("signed", signed.replace("Support", "Anyone"));
    check("signed", "key.pub").assert_fails(1, "security.envelope_rejected");
}

#[test]
fn no_command_starts_a_denied_program_or_one_under_a_missing_policy() {
    let folder = under(POLICY, DENIED);
    for command in ["start", "run", "dev"] {
        folder.governed(&[command, "main.whip"]).assert_fails(1, "security.confidentiality_leak");
    }
    std::fs::remove_file(folder.path("policy")).unwrap();
    folder.governed(&["dev", "main.whip"]).assert_fails(1, "security.envelope_rejected");
    assert_eq!(folder.files(), ["main.whip"]);
}

#[test]
fn an_empty_policy_is_not_passed_over_in_silence() {
    under("", DENIED)
        .governed(&["start", "main.whip"])
        .assert_fails(0, "`policy` has no statement");
}

#[test]
fn a_revision_cannot_launder_the_facts_of_an_earlier_version() {
    let head = "use std.messaging\n@service workflow Main\nclass Note { text string }\nchannel mail { provider local }\nchannel orders { provider local }\n";
    let folder = under(
        "grant channel orders -> orders from Ops",
        &format!(
            "{head}rule keep when message from mail as it => {{ record Note {{ text it.text }} }}"
        ),
    );
    folder.write(
        "next.whip",
        format!(
            "{head}table first as Note [ {{ text \"hello\" }} ]\nrule obey when Note as it => {{ send via orders {{ text it.text }} as sent }}"
        ),
    );
    assert_eq!(folder.governed(&["check", "next.whip"]).code, 0);
    let id = folder.governed(&["start", "main.whip", "--json"]).json()["instance_id"].take();
    let ran = folder.governed(&["revise", id.as_str().unwrap(), "next.whip"]);
    ran.assert_fails(1, "rule keep matches `mail`, at an earlier version");
}

#[test]
fn the_flow_graph_marks_what_is_denied() {
    for (source, is_denied) in [(DENIED, true), (REPAIRED, false)] {
        let folder = under(POLICY, source);
        let dot = folder.governed(&["gov", "graph", "main.whip", "--format", "dot"]).stdout;
        assert!(dot.contains(r#"label="customers\nreadable by Support from Support""#), "{dot}");
        assert_eq!(dot.contains("color=red"), is_denied);
        assert_eq!(
            folder.governed(&["gov", "graph", "main.whip"]).stdout.contains("==>"),
            is_denied
        );
        folder.whip(&["gov", "graph", "main.whip"]).assert_fails(2, "WHIPPLESCRIPT_IFC_ENVELOPE");
    }
}

#[test]
fn two_runs_show_no_leak_and_most_programs_read_a_secret() {
    let report =
        Folder::with("").json(&["fuzz", "--non-interference", "--seed", "1", "--cases", "200"]);
    assert_eq!((&report["cases"], &report["leak"]), (&json!(200), &json!(null)));
    assert!(report["read_a_secret"].as_u64().unwrap() >= 100, "{report}");
}

#[test]
fn without_a_rule_of_the_checker_the_fuzzer_finds_a_leak_that_the_whole_checker_denies() {
    let folder = Folder::with("");
    let ran = folder.whip(&[
        "fuzz",
        "--non-interference",
        "--seed",
        "1",
        "--without",
        "counters",
        "--json",
    ]);
    assert_eq!(ran.code, 1);
    let leak = &ran.json()["leak"];
    folder.write("main.whip", leak["source"].as_str().unwrap());
    folder.write("policy", leak["policy"].as_str().unwrap());
    folder.governed(&["check", "main.whip", "--root", "Main"]).assert_fails(1, "error[security.");
}
