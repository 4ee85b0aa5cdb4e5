//! An operator's command has the same public effect, whatever the secret is.

use crate::Folder;
use serde_json::json;

const LEAK: &str = "confidentiality_leak";
const VEILED: &str = "a secret may have decided";

const POLICY: &str = "grant input input:pay -> pay readable by Hr
    grant output verdict -> pay\ngrant invoke invoke:Clerk -> pay
    grant file_store crm -> crm:customers readable by Hr";

const BUDGET: &str = "counter budget { key Team  cap 1  reset daily }";
const SPEND: &str = "consume budget for \"all\" amount 1 as spent  after spent ok { }";
const GREET: &str = "rule greet when started => { send via press { text \"hello\" } as sent }";
const WAIT: &str = "rule wait when started where pay == 1 => { timer 1h as later }";
const END: &str = "rule end when started where pay == 1 => { complete verdict 1 }
    rule idle when started => { then later <- timer 1h  complete verdict 0 }";
const KEEP: &str = "file store crm { root \"data\"  allow write [\"**\"] }
    rule keep when started => { write text to crm at \"a\" { body \"{{ pay }}\"  mode upsert } as kept }";
const COPY: &str = "file store other { root \"data\" }
    rule copy when started => { then file <- read text from other at \"a\"  send via press { text file.content } as sent }";

fn spending(when: &str, over: &str) -> String {
    format!("{BUDGET}\nrule spend when {when} => {{ {SPEND}  after spent over {{ {over} }} }}")
}

fn telling() -> String {
    spending("started", "send via press { text \"over\" } as sent")
}

/// A folder with the programs `0.whip`, `1.whip` and so on. They are services unless the first ends.
fn project(bodies: &[&str]) -> Folder {
    let folder = Folder::with("");
    folder.write("policy", POLICY);
    for (at, body) in bodies.iter().enumerate() {
        let tag = if body.contains("complete verdict") { "" } else { "@service" };
        let head = "use std.messaging\nuse std.files\nuse std.ingress\nclass Team { id string }\nchannel press { provider local }";
        let text = format!(
            "{head}\n{tag}\nworkflow Office {{ input pay int  output verdict int\n{body} }}\n"
        );
        folder.write(&format!("{at}.whip"), text);
    }
    folder
}

/// For each secret, starts `0.whip` and gives the commands. Each has the text of its refusal, or an
/// empty one if it succeeds, or `None` if the secret may decide that.
fn for_each_secret(bodies: &[&str], commands: &[(&str, Option<&str>)]) {
    for input in [r#"{"pay":0}"#, r#"{"pay":1}"#] {
        let folder = project(bodies);
        let id = folder.admitted(&["start", "0.whip", "--root", "Office", "--input", input]);
        for (command, refusal) in commands {
            let command = command.replace("ID", &id).replace("INPUT", &format!("--input {input}"));
            let ran = folder.under("policy", &Vec::from_iter(command.split(' ')));
            refusal.iter().for_each(|text| ran.assert_fails(i32::from(!text.is_empty()), text));
        }
    }
}

const OK: Option<&str> = Some("");

#[test]
fn no_command_names_a_number_that_a_secret_decides() {
    let numbered = [
        "step ID --max-firings 9",
        "worker ID --max-firings 9",
        "dev 0.whip --max-firings 9 INPUT",
        "fork ID --at evt_2",
        "progression cancel ID firing_1",
    ];
    for_each_secret(&[&format!("{WAIT}\n{GREET}")], &numbered.map(|it| (it, Some(LEAK))));
    for_each_secret(&[GREET], &numbered.map(|it| (it, OK)));
}

#[test]
fn no_act_that_a_secret_decides_withdraws_a_public_fact() {
    let note = "rule note when started => { then nap <- timer 1h  record Team { id \"a\" } }";
    let cancel = [("step ID", OK), ("progression cancel ID firing_1", Some(LEAK))];
    for_each_secret(&[&format!("{WAIT}\n{note}")], &cancel);
    let restore = [("checkpoint ID", OK), ("restore ID cut_1", Some(LEAK))];
    for_each_secret(&[&format!("{KEEP}\n{note}")], &restore);
}

#[test]
fn no_secret_decides_whether_a_fork_is_made_or_where_it_begins() {
    let refused = Some("a secret decides what that number names");
    let forks = [("fork ID --at evt_4", refused), ("fork ID --at evt_4 --branch-id b", refused)];
    for_each_secret(&[WAIT], &[("step ID", OK), forks[0], forks[1], ("fork ID --branch-id b", OK)]);
}

#[test]
fn no_secret_restore_decides_what_an_instance_takes_in() {
    let ringing = |more: &str| format!("{KEEP}\nsignal bell.rung {{ n int }}\n{more}");
    let refused = Some("different signals or messages");
    for (next, restore) in [
        (KEEP.into(), refused),
        (ringing("").replace("n int", "n int  tone string?"), refused),
        (ringing("class Spare { n int }"), OK),
    ] {
        let commands =
            [("checkpoint ID", OK), ("revise ID 1.whip", OK), ("restore ID cut_1", restore)];
        for_each_secret(&[&ringing(""), &next], &commands);
    }
}

const PRUNE: &str = "prune --older-than 0.001s";

#[test]
fn no_secret_ending_frees_an_id() {
    let taken = Some("that branch exists already");
    for_each_secret(
        &[END],
        &[
            ("fork ID --branch-id b", OK),
            ("step ID.b", OK),
            (PRUNE, OK),
            ("fork ID --branch-id b", taken),
            ("export all", OK),
            ("import all --store far/s", OK),
            ("fork ID --branch-id b --store far/s", taken),
        ],
    );
}

#[test]
fn an_import_brings_the_same_families_whatever_a_secret_has_done_to_others() {
    for input in [r#"{"pay":0}"#, r#"{"pay":1}"#] {
        let folder = project(&[END, GREET]);
        let start = |file| folder.admitted(&["start", file, "--input", input]);
        let old = start("0.whip");
        folder.json(&["export", "backup"]);
        folder.json(&["import", "backup", "--store", "far/s"]);
        folder.json(&["step", &old]);
        let new = start("1.whip");
        folder.json(&["export", "all"]);
        assert_eq!(folder.json(&["import", "all", "--store", "far/s"])["imported"], json!([new]));
        folder.json(&Vec::from_iter(PRUNE.split(' ')));
        assert_eq!(folder.json(&["import", "backup"])["imported"], json!([]));
    }
}

#[test]
fn what_a_secret_leaves_in_a_workspace_decides_no_import() {
    let refused = Some("--keep-workspace");
    for_each_secret(
        &[&spending("started where pay == 1", ""), GREET],
        &[
            ("step ID", OK),
            ("worker ID", OK),
            ("start 1.whip INPUT --store far/s", OK),
            ("export public --store far/s", OK),
            ("import public", refused),
            ("import public --store .whipplescript/other", refused),
            ("import public --keep-workspace", OK),
        ],
    );
    for input in [r#"{"pay":0}"#, r#"{"pay":1}"#] {
        let folder = project(&[&spending("started where pay == 1", ""), &spending("started", "")]);
        folder.admitted(&["dev", "0.whip", "--input", input]);
        folder.json(&["export", "out"]);
        folder.json(&["dev", "1.whip", "--input", input, "--store", "far/s"]);
        folder.whip(&["import", "out", "--store", "far/s"]).assert_fails(1, "--keep-workspace");
    }
}

#[test]
fn no_secret_ending_keeps_the_issues_out_of_an_export() {
    let watch = "tracker jobs\nrule look when jobs has ready issue as it => { }";
    for input in [r#"{"pay":0}"#, r#"{"pay":1}"#] {
        let folder = project(&[&format!("{END}\n{watch}")]);
        folder.json(&["issue", "new", "--tracker", "jobs", "--title", "Sweep"]);
        let id = folder.admitted(&["dev", "0.whip", "--input", input]);
        folder.json(&["export", "out", &id]);
        folder.json(&["import", "out", "--store", "far/s"]);
        assert_eq!(folder.count(&["issue", "list", "--store", "far/s"]), 1);
    }
}

#[test]
fn an_effect_names_its_firing_and_its_request_without_a_number() {
    let folder = project(&[&format!("{WAIT}\n{GREET}")]);
    let id = folder.admitted(&["start", "0.whip", "--input", r#"{"pay":1}"#]);
    folder.json(&["step", &id]);
    assert_eq!(folder.json(&["checkpoint", &id])["cut_id"], "cut_1");
    assert_eq!(folder.json(&["checkpoint", &id])["cut_id"], "cut_2");
    let send = folder.json(&["effects", &id])[1]["effect_id"].take();
    folder.json(&["progression", "cancel", &id, send.as_str().unwrap()]);
    folder.run_on(&id);
    assert!(!folder.has_sent("hello"));
    folder.run_on(&folder.instance(&["fork", &id, "--at", send.as_str().unwrap()]));
    assert!(folder.has_sent("hello"));
}

#[test]
fn an_act_counts_for_later_revisions_but_not_for_a_fork_from_before_it() {
    for (first, act) in [(KEEP, "restore ID early"), (WAIT, "progression cancel ID firing_1")] {
        for_each_secret(
            &[first, &format!("{first}\n{GREET}")],
            &[
                ("checkpoint ID --cut-id early", OK),
                (act, None),
                ("revise ID 1.whip", Some(LEAK)),
                ("fork ID --from early --branch-id f", OK),
                ("revise ID.f 1.whip", OK),
            ],
        );
    }
}

#[test]
fn stores_that_share_a_counter_know_each_others_programs() {
    let secret = spending("started where pay == 1", "");
    for_each_secret(
        &[&secret, &telling()],
        &[("start 1.whip INPUT --store .whipplescript/other", Some(LEAK))],
    );
}

#[test]
fn every_store_of_a_folder_knows_its_labelled_roots() {
    let stores =
        ["start 1.whip INPUT --store .whipplescript/other", "check 1.whip --store far/away"];
    for_each_secret(&[KEEP, COPY], &stores.map(|it| (it, Some(LEAK))));
}

#[test]
fn no_secret_write_makes_a_folder_whose_being_there_decides_a_check() {
    let secretly = KEEP.replace("started", "started where pay == 1");
    for input in [r#"{"pay":0}"#, r#"{"pay":1}"#] {
        let folder = project(&[&secretly.replace("data", "customers"), KEEP]);
        folder.admitted(&["dev", "0.whip", "--input", input]);
        folder.under("policy", &["check", "1.whip"]).assert_fails(1, "grant_mismatch");

        let folder = project(&[&secretly.replace("data", ".").replace("\"a\"", "\"customers/a\"")]);
        folder.admitted(&["dev", "0.whip", "--input", input]);
        assert!(!folder.path("customers").exists());
    }
}

#[test]
fn no_secret_turn_decides_that_an_instance_has_made_up_answers() {
    let asking = "rule ask when started where pay == 1 => { prompt \"well?\" as answer }
        signal bell.rung { }\nrule greet when bell.rung as it => { send via press { text \"hello\" } as sent }";
    for input in [r#"{"pay":0}"#, r#"{"pay":1}"#] {
        let folder = project(&[asking]);
        folder.write("policy", format!("{POLICY}\ngrant provider model -> pay"));
        let id = folder.admitted(&["dev", "0.whip", "--input", input]);
        folder.json(&["signal", &id, "--name", "bell.rung"]);
        ["step", "worker"].into_iter().for_each(|command| _ = folder.json(&[command, &id]));
        assert!(!folder.has_sent("hello"));
    }
}

#[test]
fn a_child_that_a_secret_starts_may_not_listen_to_a_public_channel() {
    let folder = project(&["rule ask when started where pay == 1 => { invoke Clerk { } as job } }
        workflow Clerk { output verdict int
        rule hear when message from press as it => { complete  verdict 1 }"]);
    let ran = folder.under("policy", &["check", "0.whip", "--root", "Office"]);
    ran.assert_fails(1, "takes or leaves the waiting messages of `press`");
}

#[test]
fn a_revision_counts_even_if_a_secret_ending_refuses_it() {
    let next = format!("{END}\n{KEEP}\n{}", spending("started", ""));
    for_each_secret(
        &[END, &next, &telling(), COPY, &next.replace("cap 1", "cap 2")],
        &[
            ("step ID", OK),
            ("revise ID 1.whip", None),
            ("start 2.whip INPUT", Some(LEAK)),
            ("start 3.whip INPUT", Some(LEAK)),
            ("revise ID 4.whip", Some(VEILED)),
        ],
    );
}

#[test]
fn a_policy_is_not_replaced_once_a_secret_has_decided_the_versions() {
    let folder = project(&[END]);
    folder.write("other", format!("{POLICY}\ngrant channel board -> board"));
    let id = folder.admitted(&["start", "0.whip", "--input", r#"{"pay":0}"#]);
    (0..2).for_each(|_| _ = folder.json(&["revise", &id, "0.whip"]));
    folder.whip(&["gov", "replace", &id, "other"]).assert_fails(1, VEILED);
    folder.json(&["gov", "replace", &id, "policy"]);
}

#[test]
fn a_retry_may_not_repeat_a_write_that_comes_before_a_secret_failure() {
    let calling = "rule ask when started => { invoke Clerk { wage pay } as job } }
        workflow Clerk { input wage int  output verdict int  failure fault int
        rule greet when started => { send via press { text \"hello\" } as sent
          after sent completes { case wage == 1 { true => { fail fault 1 } false => { complete  verdict 1 } } } }";
    for input in [r#"{"pay":0}"#, r#"{"pay":1}"#] {
        let folder = project(&[calling]);
        folder.write("policy", format!("{POLICY}\ngrant output fault -> pay"));
        let id = folder.admitted(&["dev", "0.whip", "--root", "Office", "--input", input]);
        let job = folder.json(&["effects", &id])[0]["effect_id"].take();
        folder.whip(&["retry", &id, job.as_str().unwrap()]).assert_fails(1, LEAK);
    }
}

#[test]
fn what_an_agents_own_tools_read_is_kept_with_its_counter() {
    let spend = format!(
        "{BUDGET}\nagent rover {{ provider codex  profile \"repo-reader\" }}
        rule look when started => {{ then seen <- tell rover \"look\"  {SPEND}  after spent over {{ }} }}"
    );
    let folder = project(&[&spend, &telling()]);
    folder.write("policy", "grant file_store pay -> fs:hr readable by Hr\ngrant provider codex -> codex readable by Hr");
    folder.write("hr/a", "1");
    let input = r#"{"pay":0}"#;
    folder.admitted(&["start", "0.whip", "--input", input]);
    folder
        .under("policy", &["start", "1.whip", "--input", input])
        .assert_fails(1, "`pay` (readable by Hr)");
}

#[test]
fn an_input_that_does_not_fit_does_not_end_a_blocked_effect() {
    let folder = Folder::with(
        "use std.messaging\n@service\nworkflow Office\nchannel far { provider desktop }
        channel near { provider local }
        rule first when started => { send via near { text \"\" } as sent }
        rule second when fact capability.call.succeeded as it => { send via far { text it.value } as sent }",
    );
    let id = folder.instance(&["dev", "main.whip"]);
    assert_eq!(folder.json(&["effects", &id])[1]["status"], "blocked");
}

#[test]
fn no_secret_decides_where_a_follower_runs_effects_in_a_step() {
    let folder = project(&["class Left { n int }  class Sent { n int }
        rule greet when started => { then sent <- send via press { text \"hello\" }  record Sent { n 1 } }
        rule begin when started => { record Left { n pay } }
        rule spin when Left as left where left.n > 0 => { done left  record Left { n left.n - 1 } }
        rule early when started where exists(Sent) => { send via press { text \"after\" } as sent }
        rule late when started => { case exists(Sent) {
          true => { send via press { text \"split\" } as sent }
          false => { send via press { text \"whole\" } as sent } } }"]);
    folder.write("policy", format!("{POLICY}\ngrant class fact:Left -> pay"));
    folder.admitted(&["start", "0.whip", "--input", r#"{"pay":2100}"#]);
    let _follower = folder.spawn("60s", &["worker", "--follow"]);
    crate::workers::wait_until(|| {
        folder.has_sent("after") && (folder.has_sent("whole") || folder.has_sent("split"))
    });
    assert!(!folder.has_sent("split"));
}

#[test]
fn a_running_effect_only_delays_a_cut_or_a_fork() {
    let folder = Folder::with(
        "use std.script\n@service workflow Office
        rule go when started => { exec \"echo a >> ran; while test -e hold; do sleep 0.02; done\" }",
    );
    folder.write("policy", "grant channel press -> press");
    folder.write("hold", "");
    let id = folder.admitted(&["start", "main.whip"]);
    folder.json(&["step", &id]);
    folder.json(&["checkpoint", &id]);
    let _worker = folder.spawn("1h", &["worker", &id]);
    crate::workers::wait_until(|| !folder.ran().is_empty());
    let commands = [&["checkpoint", &id][..], &["fork", &id], &["restore", &id, "cut_1"]];
    let mut waiting = commands.map(|it| folder.spawn("1h", it));
    waiting.iter_mut().for_each(|it| it.says("waiting until no effect is running"));
    folder.let_go();
    waiting.iter_mut().for_each(|it| assert!(it.end().0.success()));
}

#[test]
fn no_secret_ending_leaves_a_public_line_to_the_next_listener() {
    let hear = "rule hear when message from press as it => { }";
    let folder = project(&[&format!("{END}\n{hear}")]);
    let ran = folder.under("policy", &["check", "0.whip"]);
    ran.assert_fails(1, "takes or leaves the waiting messages of `press`");
    folder.write("policy", format!("{POLICY}\ngrant channel press -> pay"));
    folder.under("policy", &["check", "0.whip"]).assert_fails(0, "");
}
