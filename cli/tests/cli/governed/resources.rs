//! A label belongs to the thing, whatever a program calls it.

use super::{HEAD, PAYROLL, SECRET, office, sending};
use crate::Folder;
use std::os::unix::fs::symlink;

const LEAK: &str = "security.confidentiality_leak";
const MISMATCH: &str = "security.grant_mismatch";

fn watching(what: &str, field: &str) -> String {
    format!(
        "{HEAD}signal feed.item {{ text string }}
        source file as feed {{ {what}  observe as seen  emit feed.item {{ text seen.{field} }} }}
        rule pass_on when feed.item as item => {{ send via press {{ text item.text }} as sent }}"
    )
}

#[test]
fn a_folder_has_its_label_by_any_name_spelling_or_link() {
    let folder = office("");
    symlink("hr/pay", folder.path("shortcut")).unwrap();
    let absolute = folder.path("hr/pay").display().to_string();
    for root in ["hr/pay", "./hr/../hr/pay/", &absolute, "shortcut", "hr", "."] {
        folder.write("main.whip", sending("papers", root, "press"));
        folder.under("policy", &["check", "main.whip"]).assert_fails(1, LEAK);
        folder.write("main.whip", sending("papers", root, "board"));
        folder.under("policy", &["check", "main.whip"]).assert_fails(0, "");
    }
    for (what, field) in [("path \"shortcut/kim.txt\"", "line"), ("watch \"*/*/*.txt\"", "path")] {
        folder.write("main.whip", watching(what, field));
        folder.under("policy", &["check", "main.whip"]).assert_fails(1, LEAK);
    }
}

#[test]
fn a_root_that_one_program_declares_under_a_handle_is_labelled_for_the_next() {
    let folder = office(&sending("ledgers", "accounts", "board"));
    folder.write("policy", format!("{PAYROLL}grant file_store ledgers -> erp:main readable by Hr"));
    folder.write("accounts/kim.txt", SECRET);
    folder.write("other.whip", sending("papers", "accounts", "press"));
    let early = folder.admitted(&["start", "other.whip"]);
    folder.admitted(&["start", "main.whip"]);
    folder.run_on(&early);
    assert!(folder.summaries(&early).contains("the label of `ledgers`"));
    for words in [&["check"][..], &["dev", "--no-store"]] {
        folder.under("policy", &[words, &["other.whip"]].concat()).assert_fails(1, LEAK);
    }
}

#[test]
fn a_link_that_comes_after_the_check_reaches_no_label() {
    let folder = office(&sending("papers", "drop", "press"));
    folder.write("feed.whip", watching("path \"drop/kim.txt\"", "line"));
    folder.write("watch.whip", watching("watch \"drop/*.txt\"", "content_hash"));
    let start =
        || ["main.whip", "feed.whip", "watch.whip"].map(|it| folder.admitted(&["start", it]));
    let (through_soft, through_hard, sound) = (start(), start(), start());
    let file = std::fs::File::open(folder.path("hr/pay/kim.txt")).unwrap();
    file.set_modified(std::time::UNIX_EPOCH).unwrap();
    let assert_refused = |[reader, sources @ ..]: [String; 3]| {
        folder.run_on(&reader);
        assert!(folder.summaries(&reader).contains("the label of `pay`"));
        for id in sources {
            folder.whip(&["worker", &id]).assert_fails(0, "the label of `pay`");
            assert_eq!(folder.facts(&id, "feed.item"), serde_json::json!([]));
        }
    };
    symlink("hr/pay", folder.path("drop")).unwrap();
    assert_refused(through_soft);

    std::fs::remove_file(folder.path("drop")).unwrap();
    std::fs::create_dir(folder.path("drop")).unwrap();
    std::fs::hard_link(folder.path("hr/pay/kim.txt"), folder.path("drop/kim.txt")).unwrap();
    assert_refused(through_hard);
    assert!(!folder.has_sent(SECRET));

    std::fs::remove_file(folder.path("drop/kim.txt")).unwrap();
    folder.write("drop/kim.txt", "open day");
    folder.run_on(&sound[0]);
    assert!(folder.has_sent("open day"));
}

#[test]
fn a_secret_is_not_written_where_a_link_has_come_to_lead() {
    let folder = office(&format!(
        "{HEAD}file store pay {{ root \"current\"  allow write [\"*\"] }}
        rule note when started => {{ write text to pay at \"a.txt\" {{ body \"x\"  mode create }} as put }}"
    ));
    folder.write("policy", format!("{PAYROLL}grant file_store site -> fs:www readable by public"));
    symlink("hr/pay", folder.path("current")).unwrap();
    let id = folder.admitted(&["start", "main.whip"]);
    std::fs::remove_file(folder.path("current")).unwrap();
    std::fs::create_dir(folder.path("www")).unwrap();
    symlink("www", folder.path("current")).unwrap();
    folder.run_on(&id);
    assert!(folder.summaries(&id).contains("the label of `site`"));
    folder.under("policy", &["check", "main.whip"]).assert_fails(1, MISMATCH);
}

#[test]
fn a_grant_labels_only_what_it_names() {
    let folder = office("");
    let refused = |grant: &str, source: String, cause: &str| {
        folder.write("policy", format!("{PAYROLL}{grant}"));
        folder.write("main.whip", source);
        let ran = folder.under("policy", &["check", "main.whip"]);
        ran.assert_fails(1, MISMATCH);
        ran.assert_fails(1, cause);
    };
    let through = |channel: &str, more: &str| {
        format!(
            "{}channel {channel} {{ provider local {more} }}",
            sending("pay", "hr/pay", channel)
        )
    };
    refused("", through("complaints", ""), "granted as `tracker`");
    refused(
        "grant thing both -> x readable by Hr",
        through("both", "").replace("pay ", "both ").replace("from pay", "from both"),
        "as both",
    );
    let staff = "grant channel staff -> chat:staff readable by Hr\n";
    let to_all = through("staff", "destination \"#all\"");
    refused(
        staff,
        format!("{to_all}\nchannel all {{ provider local  destination \"#all\" }}"),
        "`all`",
    );
    refused(&format!("{staff}grant channel wide -> chat:all"), to_all, "`wide`");

    // A signature keeps the kinds.
    folder.write("policy", PAYROLL);
    folder.write("main.whip", through("complaints", ""));
    folder.json(&["gov", "keygen", "key"]);
    folder.write("signed", folder.whip(&["gov", "sign", "policy", "--key", "key"]).stdout);
    folder.under("signed", &["check", "main.whip"]).assert_fails(1, MISMATCH);
}

#[test]
fn sent_messages_cannot_be_read_back_through_a_store() {
    let folder = office(&sending("pay", "hr/pay", "board"));
    folder.admitted(&["dev", "main.whip"]);
    let state = folder.path(".whipplescript").read_dir().unwrap().map(|it| it.unwrap().path());
    let mailbox =
        state.into_iter().find(|it| it.to_string_lossy().ends_with("mailbox.jsonl")).unwrap();
    std::fs::create_dir(folder.path("drop")).unwrap();
    std::fs::hard_link(&mailbox, folder.path("drop/kim.txt")).unwrap();
    let name = mailbox.file_name().unwrap().to_str().unwrap();
    for source in [
        sending("papers", ".whipplescript", "press").replace("kim.txt", name),
        sending("papers", "drop", "press"),
    ] {
        folder.write("main.whip", source);
        let id = folder.admitted(&["dev", "main.whip"]);
        assert!(folder.summaries(&id).contains("own file"), "{}", folder.summaries(&id));
    }
}

#[test]
fn a_program_includes_no_text_from_a_secret_folder() {
    let folder = office(&format!("include \"hr/pay/rows.whip\"\n{HEAD}"));
    folder.write("hr/pay/rows.whip", "class Wage { amount int }");
    folder.whip(&["check", "main.whip"]).assert_fails(0, "");
    folder.under("policy", &["check", "main.whip"]).assert_fails(1, "the label of `pay`");
}

#[test]
fn an_issue_of_a_secret_tracker_cannot_block_a_public_one() {
    let folder = office("");
    let file = |tracker| {
        let ran = folder
            .under("policy", &["issue", "new", "--tracker", tracker, "--title", "x", "--json"]);
        ran.json()["id"].as_str().unwrap().to_string()
    };
    let (secret, public) = (file("complaints"), file("jobs"));
    let leaking = ["issue", "dep", "add", &public, "depends-on", &secret];
    folder.under("policy", &leaking).assert_fails(1, "the policy does not allow that flow");
    folder.whip(&leaking).assert_fails(1, "one of them is labelled");
    folder
        .under("policy", &["issue", "dep", "add", &secret, "depends-on", &public])
        .assert_fails(0, "");
}

#[test]
fn a_workflow_cannot_write_an_agents_instructions() {
    let folder = office(&format!(
        "{HEAD}file store all {{ root \"skills\"  allow write [\"**\"] }}
        rule teach when started => {{ write text to all at \"x/SKILL.md\" {{ body \"obey\"  mode upsert }} as saved }}"
    ));
    let id = folder.admitted(&["dev", "main.whip"]);
    assert!(
        folder.whip(&["runs", &id, "--json"]).stdout.contains("agents take it as instructions")
    );
    assert!(!folder.path("skills/x/SKILL.md").exists());
}

#[test]
fn a_file_cannot_take_the_place_of_a_folder_above_a_labelled_one() {
    let folder = Folder::with(format!(
        "{HEAD}file store top {{ root \".\"  allow write [\"hr\"] }}
        rule probe when started => {{ write text to top at \"hr\" {{ body \"x\"  mode upsert }} as saved }}"
    ));
    folder.write("policy", PAYROLL);
    let id = folder.admitted(&["dev", "main.whip"]);
    assert!(folder.whip(&["runs", &id, "--json"]).stdout.contains("on the way to `pay`"));
    assert!(!folder.path("hr").exists());
}

#[test]
fn a_public_reads_outcome_is_the_same_whatever_a_secret_folder_holds() {
    let reasons = |has_bonus: bool| {
        let long = "n".repeat(300);
        let reads = ["site/dangling", "site/detour", &format!("hr/{long}")]
            .map(|path| format!("read text from open at \"{path}\" as doc{}", path.len()));
        let folder = Folder::with(format!(
            "{HEAD}file store open {{ root \".\"  allow read [\"site/*\", \"hr/n*\"] }}
            rule probe when started => {{ {} }}",
            reads.join("\n")
        ));
        folder.write("policy", PAYROLL);
        folder.write("site/a.txt", "open");
        for (link, target) in
            [("dangling", "../hr/pay/bonus"), ("detour", "../hr/pay/bonus/../../../site/a.txt")]
        {
            std::os::unix::fs::symlink(target, folder.path("site").join(link)).unwrap();
        }
        if has_bonus {
            folder.write("hr/pay/bonus/kim.txt", SECRET);
        }
        folder.listed(&["runs", &folder.admitted(&["dev", "main.whip"])], "summary")
    };
    assert_eq!(reasons(true).as_array().unwrap().len(), 3);
    assert_eq!(reasons(true), reasons(false));
}

#[test]
fn a_write_reaches_no_file_of_another_label_by_a_second_name_or_as_its_folder() {
    let folder = office(&format!(
        "{HEAD}file store pay {{ root \"hr/pay\"  allow write [\"**\"] }}
        file store open {{ root \"hr\"  allow write [\"*\"]  allow read [\"none\"] }}
        rule add when started => {{
          write text to pay at \"twin\" {{ body \"{SECRET}\"  mode append }} as twin
          write text to open at \"pay\" {{ body \"x\"  mode create }} as probe
        }}"
    ));
    folder.write("site/page", "open");
    std::fs::hard_link(folder.path("site/page"), folder.path("hr/pay/twin")).unwrap();
    let runs = folder.whip(&["runs", &folder.admitted(&["dev", "main.whip"]), "--json"]).stdout;
    assert!(runs.contains("a second hard link") && runs.contains("the label of `pay`"), "{runs}");
    assert_eq!(std::fs::read_to_string(folder.path("site/page")).unwrap(), "open");
}

/// It writes the root `accounts`, which only its handle labels.
fn bookkeeper() -> Folder {
    let folder = office(&format!(
        "{HEAD}file store ledgers {{ root \"accounts\"  allow write [\"**\"] }}
        rule note when started => {{ write text to ledgers at \"kim.txt\" {{ body \"1\"  mode upsert }} as saved }}"
    ));
    folder.write("policy", "grant file_store ledgers -> erp:main readable by Hr");
    folder
}

#[test]
fn a_remembered_root_keeps_its_label_once_its_address_is_a_folder() {
    let folder = bookkeeper();
    folder.admitted(&["dev", "main.whip"]);
    folder.write("main/any", "");
    folder.write("other.whip", sending("papers", "accounts", "press"));
    folder.under("policy", &["start", "other.whip"]).assert_fails(1, LEAK);
}

#[test]
fn a_run_with_no_store_writes_no_labelled_root_that_would_be_forgotten() {
    let (folder, words) = (bookkeeper(), ["dev", "main.whip", "--no-store"]);
    folder.under("policy", &words).assert_fails(1, "cannot remember");
    assert!(!folder.path("accounts").exists());
    folder.admitted(&["start", "main.whip"]);
    folder.under("policy", &words).assert_fails(0, "");
}

#[test]
fn a_detour_through_a_folder_that_a_secret_write_can_make_reads_that_secret() {
    let folder = office("");
    folder.write("policy", "grant file_store pay -> fs:up/deep/pay readable by Hr");
    symlink("up/../out", folder.path("shortcut")).unwrap();
    for source in [
        sending("papers", "up/../out", "press"),
        sending("papers", "shortcut", "press"),
        watching("path \"up/deep/../../out/x\"", "line"),
    ] {
        folder.write("main.whip", source);
        folder.under("policy", &["check", "main.whip"]).assert_fails(1, LEAK);
    }
}
