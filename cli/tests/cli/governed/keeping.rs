//! An instance keeps the policy that admitted it, and whatever runs a program obeys one.

use super::{HEAD, PAYROLL, SECRET, office, sending};
use crate::Folder;
use serde_json::json;

const LEAK: &str = "security.confidentiality_leak";

/// It labels something, and not the folder.
const LAX: &str = "grant channel board -> smtp:board readable by Hr";

#[test]
fn a_revision_and_a_fork_are_judged_under_the_kept_policy_in_any_shell() {
    let folder = office(HEAD);
    folder.write("leaky.whip", sending("pay", "hr/pay", "press"));
    folder.write("sound.whip", sending("pay", "hr/pay", "board"));
    folder.write("lax", LAX);
    let id = folder.admitted(&["start", "main.whip"]);
    folder.write("policy", LAX);
    let fork = folder.instance(&["fork", &id]);
    for id in [&id, &fork] {
        for policy in ["", "lax", "policy", "missing"] {
            let ran = folder.under(policy, &["revise", id, "leaky.whip"]);
            ran.assert_fails(1, "rule tell_all sends via `press`, at leaky.whip");
            assert_eq!(ran.stderr.contains("keeps the policy"), !policy.is_empty());
        }
        folder.whip(&["revise", id, "leaky.whip", "--dry-run"]).assert_fails(1, LEAK);
        assert_eq!(folder.whip(&["gov", "show", id]).stdout, PAYROLL);
    }
    folder.json(&["revise", &id, "sound.whip"]);
    folder.run_on(&id);
    assert!(folder.has_sent(SECRET));

    let hash = folder.policy_of(&id)["hash"].take();
    assert_eq!(folder.json(&["log", &id])[0]["payload"]["policy"]["hash"], hash);
    folder.whip(&["status", &id]).assert_prints(0, &hash.as_str().unwrap()[..16]);
}

#[test]
fn a_child_is_judged_beside_its_caller_and_so_is_its_fork() {
    let child = |body: &str| {
        format!(
            "workflow Clerk {{ input wage Wage  output done_ Wage  class Wage {{ text string }}
              channel press {{ provider local }}
              rule work when Wage as wage => {{ timer 1h as wait
                after wait succeeds {{ complete done_ {{ text \"\" }} }} }}
              {body} }}\n"
        )
    };
    let parent = "@service workflow Office { file store pay { root \"hr/pay\" }
          rule hand_over when started => { then file <- read text from pay at \"kim.txt\"
            invoke Clerk { wage { text file.content } } as job } }\n";
    let uses = "use std.files\nuse std.messaging\n";
    let folder = office(&format!("{uses}{parent}{}", child("")));
    folder.write("policy", format!("{PAYROLL}grant invoke invoke:Clerk -> clerk readable by Hr\ngrant output done_ -> clerk"));
    let blab = "rule blab when Wage as wage => { send via press { text wage.text } as sent }";
    folder.write("alone.whip", format!("{uses}{}", child(blab)));
    let id = folder.admitted(&["dev", "main.whip", "--root", "Office"]);
    let children = folder.listed(&["effects", &id], "child_instance_id");
    let child = children.as_array().unwrap().iter().find_map(|it| it.as_str()).unwrap();
    assert_eq!(folder.policy_of(child), folder.policy_of(&id));
    for instance in [child, &folder.instance(&["fork", child])] {
        folder.whip(&["revise", instance, "alone.whip"]).assert_fails(1, "`invoke:Clerk`");
    }
    folder.whip(&["gov", "replace", child, "policy"]).assert_fails(1, &id);
}

fn sign(folder: &Folder, policy: &str, key: &str, name: &str) {
    folder.write("text", policy);
    folder.write(name, folder.whip(&["gov", "sign", "text", "--key", key]).stdout);
}

#[test]
fn only_its_signer_replaces_a_signed_policy_and_the_log_says_so() {
    let folder = office(HEAD);
    folder.write("leaky.whip", sending("pay", "hr/pay", "press"));
    ["owner", "other"].iter().for_each(|key| _ = folder.json(&["gov", "keygen", key]));
    sign(&folder, PAYROLL, "owner", "policy");
    sign(&folder, LAX, "owner", "relaxed");
    sign(&folder, LAX, "other", "forged");
    let id = folder.admitted(&["start", "main.whip"]);
    let before = folder.policy_of(&id);
    for words in [&["text"][..], &["forged"], &["forged", "--key", "other"]] {
        let shell = [("WHIPPLESCRIPT_IFC_ALLOW_UNSIGNED", "1")];
        let ran = folder.whip_with(&shell, &[&["gov", "replace", &id], words].concat());
        ran.assert_fails(1, before["signer"].as_str().unwrap());
    }
    assert_eq!(folder.policy_of(&id), before);

    folder.json(&["gov", "replace", &id, "relaxed"]);
    let after = folder.policy_of(&id);
    assert_ne!(after["hash"], before["hash"]);
    let logged = folder.listed(&["log", &id], "payload").as_array_mut().unwrap().pop().unwrap();
    assert_eq!(
        (&logged["policy"]["hash"], &logged["policy"]["is_new"]),
        (&after["hash"], &json!(true))
    );
    folder.json(&["revise", &id, "leaky.whip"]);

    folder.json(&["gov", "replace", &id, "forged", "--key", "owner"]);
    assert_ne!(folder.policy_of(&id)["signer"], before["signer"]);
    folder.json(&["trace", &id, "--check"]);
}

#[test]
fn a_stricter_policy_holds_for_open_firings_and_for_the_past_that_one_goes_back_to() {
    let folder = office(&sending("pay", "hr/pay", "press"));
    folder.write("idle.whip", HEAD);
    let id = folder.stepped(&[]);
    folder.json(&["checkpoint", &id, "--cut-id", "lax"]);
    let replace = || folder.whip(&["gov", "replace", &id, "policy", "--json"]);
    replace().assert_fails(1, LEAK);
    folder.under("policy", &["fork", &id]).assert_fails(1, LEAK);
    folder.json(&["revise", &id, "idle.whip"]);
    assert_eq!(replace().json()["error"]["denials"][0]["rule"], "tell_all");
    folder.under("policy", &["revise", &id, "idle.whip"]).assert_fails(1, LEAK);
    assert_eq!(folder.policy_of(&id), json!(null));

    folder.run_on(&id);
    replace().assert_fails(0, "");
    folder.whip(&["restore", &id, "lax"]).assert_fails(1, LEAK);
    folder.whip(&["fork", &id, "--from", "lax"]).assert_fails(1, LEAK);
    folder.whip(&["fork", &id, "--at", "2"]).assert_fails(1, LEAK);
    folder.json(&["checkpoint", &id, "--cut-id", "strict"]);
    folder.json(&["restore", &id, "strict"]);
}

#[test]
fn an_instance_keeps_its_principal_and_a_reviser_adds_theirs() {
    let folder = office(HEAD);
    folder.write("policy", format!("{PAYROLL}party ida : Hr"));
    folder.write("reads.whip", sending("pay", "hr/pay", "board"));
    let by = |who, words: &[&str]| {
        let shell = [("WHIPPLESCRIPT_IFC_ENVELOPE", "policy"), ("WHIPPLESCRIPT_PRINCIPAL", who)];
        folder.whip_with(&shell, words)
    };
    for (starter, reviser, code) in [("ida", "", 0), ("ida", "max", 1), ("max", "ida", 1)] {
        let started = by(starter, &["start", "main.whip", "--json"]).json();
        let ran = by(reviser, &["revise", started["instance_id"].as_str().unwrap(), "reads.whip"]);
        ran.assert_fails(code, if code == 0 { "" } else { "principal_ceiling_exceeded" });
    }
}

#[test]
fn a_record_of_a_later_version_stops_the_instance() {
    let folder = office(HEAD);
    let store = ["--store", "own.sqlite"];
    let id = folder.admitted(&[&["start", "main.whip"], &store[..]].concat());
    let database = rusqlite::Connection::open(folder.path("own.sqlite")).unwrap();
    let later =
        r#"UPDATE metadata SET value = replace(value, '"kept_version":1', '"kept_version":2')"#;
    database.execute(later, ()).unwrap();
    for words in [&["worker", &id][..], &["revise", &id, "main.whip"]] {
        folder.whip(&[words, &store].concat()).assert_fails(1, "has version 2");
    }
}

#[test]
fn every_command_that_runs_a_program_obeys_the_policy() {
    let test = "test \"sends\" { expect effect file.read completed }";
    let folder = office(&(sending("pay", "hr/pay", "press") + test));
    for (words, code) in [(&["test"][..], 2), (&["explore"], 1), (&["bench", "--sizes", "1"], 1)] {
        folder.under("policy", &[words, &["main.whip"]].concat()).assert_fails(code, LEAK);
    }
    folder.write("main.whip", sending("pay", "hr/pay", "board") + test);
    folder.under("policy", &["test", "main.whip"]).assert_prints(0, "1 passed");

    // A store that can be written is copied for a test, which must not wash its files.
    let copied =
        sending("papers", "drop", "press").replace("\"drop\"", "\"drop\" allow write [\"*\"]");
    folder.write("main.whip", copied + test);
    folder.write("drop/kim.txt", "open day");
    folder.under("policy", &["test", "main.whip"]).assert_prints(0, "1 passed");
    std::fs::remove_file(folder.path("drop/kim.txt")).unwrap();
    std::fs::hard_link(folder.path("hr/pay/kim.txt"), folder.path("drop/kim.txt")).unwrap();
    folder.under("policy", &["test", "main.whip"]).assert_prints(1, "1 failed");

    folder
        .write("cases/own.whip", sending("pay", &folder.path("hr/pay").to_string_lossy(), "press"));
    folder.write("cases/own.json", r#"{"about": "It runs.", "expect": {"status": "running"}}"#);
    folder.whip(&["conform", "--cases", "cases"]).assert_fails(0, "");
    folder.under("policy", &["conform", "--cases", "cases"]).assert_prints(1, LEAK);
}

#[test]
fn a_revision_cannot_learn_a_secret_from_what_the_old_version_left() {
    let classes = "input pay Pay\nclass Guess { n int }\ntable guesses as Guess [ { n 1 } { n 2 } ]
        class Money { amount int }\nclass Plain { amount int }";
    let version =
        |held: &str, rule: &str| format!("{HEAD}{classes}\nclass Pay {{ held {held} }}\n{rule}\n");
    let sieve = "rule look when Pay as pay when Guess as it where it.n == pay.held.amount => { }";
    let rest = "rule look when Pay as pay when Guess as it => { send via press { text \"{{ it.n }}\" } as sent }";
    let shed =
        "rule show when Pay as pay => { send via press { text \"{{ pay.held }}\" } as sent }";
    for next in [version("Money", rest), version("Plain", shed)] {
        let folder = Folder::with(version("Money", sieve));
        folder.write("policy", "grant field amount -> Money.amount readable by Hr");
        folder.write("next.whip", next);
        folder.under("policy", &["check", "next.whip"]).assert_fails(0, "");
        let id = folder.admitted(&[
            "dev",
            "main.whip",
            "--input",
            r#"{"pay": {"held": {"amount": 2}}}"#,
        ]);
        folder
            .whip(&["revise", &id, "next.whip"])
            .assert_fails(1, "`Money.amount` (readable by Hr)");
    }
}

#[test]
fn an_open_firings_secret_ending_can_cut_short_what_a_revision_adds() {
    let first = "use std.messaging\nworkflow Office(pay: Pay) -> int\nclass Pay { amount int }
        channel press { provider local }
        rule stop when Pay as pay => { then later <- timer 1h  case pay.amount > 1 { complete result 1 } }\n";
    let folder = Folder::with(first);
    let policy =
        "grant class fact:Pay -> pay readable by Hr\ngrant output result -> out readable by Hr";
    folder.write("policy", policy);
    let added = "rule greet when started => { send via press { text \"hello\" } as sent  after sent fails { } }";
    folder.write("next.whip", first.replace("pay.amount > 1", "2 > 1") + added);
    folder.under("policy", &["check", "next.whip"]).assert_fails(0, "");
    let id = folder.admitted(&["start", "main.whip", "--input", r#"{"pay": {"amount": 2}}"#]);
    folder.whip(&["revise", &id, "next.whip"]).assert_fails(1, "decides an early `ending`");
}

#[test]
fn whether_a_revision_is_accepted_may_not_depend_on_a_secret() {
    let head = format!("{HEAD}input pay Pay\nclass Pay {{ amount int }}\n");
    let folder = Folder::with(format!(
        "{head}class Rich {{ }}\nrule judge when Pay as pay where pay.amount > 1 => {{ record Rich {{ }} }}"
    ));
    let policy =
        "grant class fact:Pay -> pay readable by Hr\ngrant class fact:Rich -> rich readable by Hr";
    folder.write("policy", policy);
    folder.write(
        "telling.whip",
        format!(
            "{head}rule greet when started => {{ send via press {{ text \"poor\" }} as sent }}"
        ),
    );
    folder.write("quiet.whip", format!("{head}rule rest when started => {{ }}"));
    folder
        .write("keeping.whip", format!("{head}class Rich {{ }}\nrule rest when started => {{ }}"));
    for input in [r#"{"pay": {"amount": 0}}"#, r#"{"pay": {"amount": 2}}"#] {
        let id = folder.admitted(&["dev", "main.whip", "--input", input]);
        // One that sends nothing would still decide whether the next is accepted.
        for next in ["telling.whip", "quiet.whip"] {
            folder.whip(&["revise", &id, next]).assert_fails(1, "flows to `revision`");
        }
        folder.whip(&["revise", &id, "keeping.whip"]).assert_fails(0, "");
        folder.whip(&["fork", &id]).assert_fails(0, "");
    }
}

#[test]
fn a_retry_is_refused_if_a_secret_ending_could_then_cut_it_short() {
    let folder = Folder::with(
        "use std.files\nworkflow Office(pay: Pay) -> int\nclass Pay { amount int }
        file store site { root \"site\"  allow write [\"**\"] }
        rule post when Pay as pay => {
          write text to site at \"a\" { body \"x\"  mode replace } as saved
          after saved fails { then later <- timer 1h  case pay.amount > 1 { complete result 1 } }
        }",
    );
    folder.write(
        "policy",
        "grant class fact:Pay -> pay readable by Hr\ngrant output result -> out readable by Hr",
    );
    let id = folder.admitted(&["dev", "main.whip", "--input", r#"{"pay": {"amount": 2}}"#]);
    let failed = folder.json(&["effects", &id])[0]["effect_id"].take();
    folder.whip(&["retry", &id, failed.as_str().unwrap()]).assert_fails(1, "`fact:Pay`");
}

#[test]
fn no_open_firing_decides_whether_a_kept_policy_is_replaced() {
    let folder = office(&sending("pay", "hr/pay", "press"));
    folder.write("lax", LAX);
    folder.write("idle.whip", HEAD);
    folder.write("strict", PAYROLL);
    folder.write("policy", LAX);
    let id = folder.admitted(&["start", "main.whip"]);
    folder.json(&["revise", &id, "idle.whip"]);
    folder.whip(&["gov", "replace", &id, "strict"]).assert_fails(1, LEAK);
    folder.json(&["gov", "replace", &id, "lax"]);
}

#[test]
fn a_finished_instance_takes_a_new_policy_for_its_forks() {
    let folder = office(HEAD);
    folder.write("lax", LAX);
    let id = folder.admitted(&["start", "main.whip"]);
    folder.json(&["checkpoint", &id, "--cut-id", "early"]);
    folder.json(&["cancel", &id]);
    folder.json(&["gov", "replace", &id, "lax"]);
    let fork = folder.instance(&["fork", &id, "--from", "early"]);
    assert_eq!(folder.whip(&["gov", "show", &fork]).stdout.trim_end(), LAX);
}

#[test]
fn no_file_decides_whether_there_is_a_cut_to_fork_from() {
    let folder = office(&format!(
        "{HEAD}file store pay {{ root \"hr/pay\"  allow write [\"**\"] }}
        rule note when started => {{ write text to pay at \"a\" {{ body \"1\"  mode upsert }} as saved }}"
    ));
    let id = folder.admitted(&["dev", "main.whip"]);
    std::fs::remove_dir_all(folder.path("hr/pay")).unwrap();
    folder.whip(&["checkpoint", &id, "--cut-id", "bare"]).assert_fails(0, "not restored");
    folder.instance(&["fork", &id, "--from", "bare"]);
    folder.write("hr/pay/a", "2");
    folder.whip(&["restore", &id, "bare"]).assert_fails(1, "has no files");
}
