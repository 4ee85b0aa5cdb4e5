//! What instances share: trackers, signals and counters, and the ids that their sinks see.

use super::{HEAD, PAYROLL, SECRET, office};
use crate::Folder;
use serde_json::json;

fn file(folder: &Folder, policy: &str, tracker: &str) -> String {
    let ran =
        folder.under(policy, &["issue", "new", "--tracker", tracker, "--title", SECRET, "--json"]);
    ran.json()["id"].as_str().unwrap().into()
}

#[test]
fn an_issue_of_another_tracker_is_as_unknown_as_none() {
    let folder = office("");
    let (secret, own) = (file(&folder, "", "complaints"), file(&folder, "", "chores"));
    let outcome = |operation: &str, id: &str| {
        folder.write(
            "main.whip",
            format!(
                "{HEAD}tracker chores
                class WorkItem {{ id string  queue string  title string }}
                table guesses as WorkItem [ {{ id \"{id}\"  queue \"chores\"  title \"\" }} ]
                rule try when WorkItem as item => {{ {operation} }}"
            ),
        );
        folder.summaries(&folder.admitted(&["dev", "main.whip"]))
    };
    for operation in ["claim item as it", "renew item as it", "release item", "finish item"] {
        assert_eq!(outcome(operation, &secret), format!("[\"there is no issue `{secret}`\"]"));
    }
    assert_eq!(outcome("finish item", "WS-9"), "[\"there is no issue `WS-9`\"]");
    assert_eq!(outcome("finish item", &own), format!("[\"finished {own}\"]"));
    assert_eq!(folder.listed(&["issue", "list"], "status"), json!(["open", "closed"]));
}

#[test]
fn a_labelled_tracker_leaves_no_gap_in_the_numbers_of_others() {
    let folder = office(&format!(
        "{HEAD}tracker complaints
        rule complain when started => {{ file issue into complaints {{ title \"noise\" }} as filed }}"
    ));
    assert_eq!(file(&folder, "policy", "chores"), "WS-1");
    folder.admitted(&["dev", "main.whip"]);
    assert!(file(&folder, "", "complaints").ends_with("000002"));
    assert_eq!(file(&folder, "policy", "chores"), "WS-2");
    assert!(file(&office(""), "policy", "complaints").ends_with("000001"));
}

#[test]
fn a_signal_stays_among_the_instances_of_one_policy() {
    let folder = office(
        "use std.ingress\n@service\nworkflow Listener\nsignal bell.rung { loud bool }
        class Heard { loud bool }\nrule hear when bell.rung as it => { record Heard { loud it.loud } }",
    );
    folder.write("reworded", format!("# The same.\n{PAYROLL}"));
    folder.write("trusting", "grant signal signal:bell.rung -> bell from Ops");
    for (sender, receiver, summary) in [
        ("policy", "reworded", "sent bell.rung"),
        ("policy", "", "is not under the sender's policy"),
        ("policy", "trusting", "is not under the sender's policy"),
        ("", "policy", "sent bell.rung"),
        ("", "trusting", "vouches for `bell.rung`"),
    ] {
        let started = folder.under(receiver, &["start", "main.whip", "--json"]).json();
        let target = started["instance_id"].as_str().unwrap();
        folder.write(
            "ring.whip",
            format!(
                "use std.ingress\n@service\nworkflow Ringer\nsignal bell.rung {{ loud bool }}
                class Peer {{ id string }}\ntable peers as Peer [ {{ id \"{target}\" }} ]
                rule ring when Peer as peer => {{ emit signal bell.rung to peer.id {{ loud true }} as rung }}"
            ),
        );
        let ran = folder.under(sender, &["dev", "ring.whip", "--json"]).json();
        let summaries = folder.summaries(ran["instance_id"].as_str().unwrap());
        assert!(summaries.contains(summary), "{sender} to {receiver}: {summaries}");
        assert_eq!(folder.facts(target, "bell.rung") == json!([]), !summary.starts_with("sent"));
    }
}

#[test]
fn no_one_can_work_out_the_id_of_a_governed_effect_from_its_program() {
    let folder = office(HEAD);
    let version = |id: String| folder.json(&["status", &id])["instance"]["version_id"].take();
    let (one, other) =
        (folder.admitted(&["start", "main.whip"]), folder.admitted(&["start", "main.whip"]));
    folder.json(&["step", &one, "--program", "main.whip"]);
    assert_ne!(version(one), version(other));
}

#[test]
fn a_commit_that_is_too_large_ends_a_governed_instance_before_a_rule_sees_that() {
    let source =
        include_str!("../../../../conformance/suite/core/record-just-past-the-size-limit.whip");
    let folder = office(source);
    let id = folder.admitted(&["dev", "main.whip"]);
    assert_eq!(folder.json(&["status", &id])["instance"]["status"], "cancelled");
    assert_eq!(folder.facts(&id, "Kept"), json!([]));
    let ran = folder.under("policy", &["dev", "main.whip", "--no-store", "--json"]);
    assert_eq!(ran.json()["status"], "cancelled", "{}", ran.stderr);
}

#[test]
fn two_programs_of_one_name_are_judged_together_for_the_counter_that_they_share() {
    let head = format!(
        "use std.coord\n{HEAD}class Team {{ id string }}\ntable teams as Team [ {{ id \"all\" }} ]
        counter budget {{ key Team  cap 100  reset daily }}\n"
    );
    let spending = "file store pay { root \"hr/pay\" }
        rule spend when Team as team => { then file <- read text from pay at \"kim.txt\"
          consume budget for team.id amount file.bytes as spent
          after spent ok { }  after spent over { } }";
    let telling = "rule report when Team as team => { consume budget for team.id amount 1 as spent
          after spent ok as left { send via press { text \"{{ left.remaining }}\" } as sent }
          after spent over { } }";
    for [first, second] in [[spending, telling], [telling, spending]] {
        let folder = office(&format!("{head}{first}"));
        folder.write("second.whip", format!("{head}{second}"));
        folder.admitted(&["start", "main.whip"]);
        folder.under("policy", &["check", "second.whip"]).assert_fails(0, "");
        folder.under("policy", &["start", "second.whip"]).assert_fails(1, "confidentiality_leak");
    }
}

#[test]
fn a_parent_cannot_act_on_a_commit_that_is_too_large_in_its_child() {
    let folder = office(
        "@service\nworkflow Office {
          class Told { }
          rule ask when started => { invoke Grow { } as child  after child completes { record Told { } } }
        }
        workflow Grow {
          output result int
          class Text { n int  body string }
          table first as Text [ { n 0  body \"0123456789abcdef\" } ]
          rule double when Text as it where it.n < 9 => {
            done it -> record Text { n it.n + 1  body \"{{ it.body }}{{ it.body }}{{ it.body }}{{ it.body }}{{ it.body }}\" }
          }
          rule end when Text as it where it.n == 9 => { complete result 1 }
        }",
    );
    let id = folder.admitted(&["start", "main.whip", "--root", "Office"]);
    folder.run_on(&id);
    assert_eq!(folder.listed(&["instances"], "status"), json!(["running", "paused"]));
    assert_eq!(folder.facts(&id, "Told"), json!([]));
}

#[test]
fn a_signal_that_holds_a_labelled_field_is_not_compared_with_earlier_ones() {
    let folder = Folder::with(format!(
        "{HEAD}class Pay {{ amount int }}\nsignal pay.set {{ pay Pay }}\nrule see when pay.set as it => {{ }}"
    ));
    folder.write("policy", "grant field amount -> Pay.amount readable by Hr");
    let id = folder.admitted(&["start", "main.whip"]);
    let signal = ["signal", &id, "--name", "pay.set", "--data", r#"{"pay": {"amount": 1}}"#];
    folder.whip(&signal).assert_fails(2, "give a delivery id");
    folder.json(&[&signal[..], &["--delivery-id", "1"]].concat());
}

const PAY_IS_SECRET: &str = "grant input input:pay -> pay readable by Hr
    grant output verdict -> pay\ngrant invoke invoke:Clerk -> pay";
const BUDGET: &str = "counter budget { key Team  cap 1  reset daily }";
const SPEND: &str = "consume budget for \"all\" amount 1 as spent  after spent ok { }";
const TELL: &str = "after spent over { send via press { text \"over\" } as sent }";

/// Its input `pay` is a secret.
fn program(name: &str, body: &str) -> String {
    format!(
        "use std.messaging\nclass Team {{ id string }}\nchannel press {{ provider local }}
        @service\nworkflow {name} {{ input pay int\n{body} }}\n"
    )
}

fn spending(when: &str, over: &str) -> String {
    format!("{BUDGET}\nrule spend when {when} => {{ {SPEND}  {over} }}")
}

/// Runs the commands in turn on the program `N.whip` that each names. Only the last is denied.
fn assert_last_is_denied(programs: &[String], commands: &[&[&str]]) {
    let folder = Folder::with("");
    folder.write("policy", PAY_IS_SECRET);
    programs.iter().enumerate().for_each(|(at, it)| folder.write(&format!("{at}.whip"), it));
    let mut id = String::new();
    for (at, command) in commands.iter().enumerate() {
        let mut words =
            Vec::from_iter(command.iter().map(|it| if *it == "ID" { &*id } else { it }));
        if words[0] == "start" {
            words.extend(["--input", r#"{"pay": 1}"#, "--json"]);
        }
        let ran = folder.under("policy", &words);
        if at + 1 == commands.len() {
            ran.assert_fails(1, "confidentiality_leak");
        } else {
            ran.assert_fails(0, "");
            if words[0] == "start" {
                id = ran.json()["instance_id"].as_str().unwrap().into();
            }
        }
    }
}

#[test]
fn a_shared_private_counter_is_judged_with_the_earlier_versions_of_each_program() {
    let table = "table teams as Team [ { id \"all\" } ]";
    let with = |rules: &str| program("Office", &format!("{table}\n{rules}"));
    let commands: [&[&str]; 3] =
        [&["start", "0.whip"], &["revise", "ID", "1.whip"], &["start", "2.whip"]];
    let decided = [
        with("rule drop when Team as team where pay == 1 => { done team }"),
        with(&spending("Team as team", "after spent over { }")),
        with(&spending("started", TELL)),
    ];
    assert_last_is_denied(&decided, &commands);
    let dropped = [
        with(&spending("started where pay == 1", "after spent over { }")),
        with(&spending("Team as team", "after spent over { done team }")),
        with("rule tell when Team as team => { send via press { text \"here\" } as sent }"),
    ];
    let commands: [&[&str]; 3] =
        [&["start", "0.whip"], &["start", "1.whip"], &["revise", "ID", "2.whip"]];
    assert_last_is_denied(&dropped, &commands);
}

#[test]
fn a_shared_private_counter_is_judged_with_a_restore_that_can_spend_it_again() {
    let ending = "after spent over { case pay == 1 { complete verdict 1 } }";
    let first = program("Office", &format!("output verdict int\n{}", spending("started", ending)));
    assert_last_is_denied(
        &[first.replace("@service", ""), program("Office", &spending("started", TELL))],
        &[
            &["start", "0.whip"],
            &["checkpoint", "ID", "--cut-id", "early"],
            &["restore", "ID", "early"],
            &["start", "1.whip"],
        ],
    );
}

#[test]
fn a_flow_is_followed_through_the_private_counters_of_several_names() {
    let ending = spending("started", "after spent over { complete verdict 1 }");
    let clerk = format!("workflow Clerk {{ output verdict int\n{ending} }}");
    let calling = spending("started", "after spent over { invoke Clerk { } as job }");
    assert_last_is_denied(
        &[
            program("Office", &spending("started where pay == 1", "after spent over { }")),
            program("Office", &calling) + &clerk,
            program("Clerk", &spending("started", TELL)),
        ],
        &[&["start", "0.whip"], &["start", "1.whip", "--root", "Office"], &["start", "2.whip"]],
    );
}

#[test]
fn a_revised_child_shares_its_private_counter_with_what_its_caller_gave_it() {
    let bundle = |rules: &str| {
        program("Office", "rule ask when started => { invoke Clerk { wage pay } as job }")
            + &format!(
                "workflow Clerk {{ input wage int  output verdict int\n{rules}
                rule rest when started => {{ then wait <- timer 1h  complete verdict 1 }} }}"
            )
    };
    let folder = Folder::with(bundle(""));
    folder.write("policy", PAY_IS_SECRET);
    let quiet = bundle(&spending("started where wage == 1", "after spent over { }"));
    folder.write("next.whip", quiet.replace("invoke Clerk { wage pay } as job", ""));
    folder.write("telling.whip", program("Clerk", &spending("started", TELL)));
    let input = ["--input", r#"{"pay": 1}"#];
    let id = folder.admitted(&[&["dev", "main.whip", "--root", "Office"], &input[..]].concat());
    let child = folder.json(&["effects", &id])[0]["child_instance_id"].take();
    folder.json(&["revise", child.as_str().unwrap(), "next.whip", "--root", "Clerk"]);
    let ran = folder.under("policy", &[&["start", "telling.whip"], &input[..]].concat());
    ran.assert_fails(1, "confidentiality_leak");
}

/// The names of these two trackers have one hash.
const TWINS: &str = "grant input input:pay -> pay readable by Hr
    grant tracker t215 -> issues:secret readable by Hr\ngrant tracker t609 -> issues:open from Ops";

#[test]
fn no_secret_filing_decides_the_number_of_another_issue() {
    for input in [r#"{"pay":0}"#, r#"{"pay":1}"#] {
        let folder = Folder::with(
            "@service workflow Office { input pay int  tracker t215  tracker t609
            rule hide when started where pay == 1 => { file issue into t215 { title \"a\" } as filed }
            rule show when started => { file issue into t609 { title \"b\" } as filed } }",
        );
        folder.write("policy", TWINS);
        folder.admitted(&["dev", "main.whip", "--input", input]);
        file(&folder, "", "t215");
        assert_eq!(file(&folder, "", "t609"), "WS-795303000002");
        assert_eq!(file(&folder, "", "chores"), "WS-1");
    }
}

#[test]
fn a_full_range_goes_on_in_no_other_trackers() {
    let folder = Folder::with("");
    folder.write("policy", TWINS);
    assert_eq!(file(&folder, "policy", "t215"), "WS-795302000001");
    let items = rusqlite::Connection::open(folder.path(".whipplescript/items.sqlite")).unwrap();
    items.execute("UPDATE issues SET number = 795302999999", []).unwrap();
    assert_eq!(file(&folder, "", "t215"), "WS-1795302000001");
    assert_eq!(file(&folder, "policy", "t609"), "WS-795303000001");
}
