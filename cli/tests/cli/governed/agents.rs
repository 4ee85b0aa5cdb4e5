//! Agents that open files with tools of their own, and skills.

use super::{HEAD, PAYROLL, SECRET, office};
use crate::Folder;

/// The agent's program notes its arguments, and its answer goes to the channel.
fn asking(provider: &str, profile: &str, channel: &str, grant: &str) -> Folder {
    let folder = office(&format!(
        "{HEAD}agent aide {{ provider {provider}  profile \"{profile}\"  capacity 1 }}
        rule ask when started => {{
          then turn <- tell aide \"Look around\"
          send via {channel} {{ text turn.summary }} as sent
        }}"
    ));
    folder.write("policy", format!("{PAYROLL}{grant}"));
    let own = if provider == "command" {
        "profiles = ['repo-reader', 'no-repo']"
    } else {
        "own_login = true"
    };
    let command = "command = ['/bin/sh', '-c', 'echo \"$@\" >ran; cat hr/pay/kim.txt', 'sh']";
    folder.write("whip.toml", format!("[programs.{provider}]\n{command}\n{own}"));
    folder
}

/// Why the turn is blocked, or null.
fn obstacle(folder: &Folder) -> String {
    let id = folder.admitted(&["dev", "main.whip", "--provider", "real"]);
    folder.json(&["effects", &id])[0]["policy_block"].to_string()
}

#[test]
fn an_agent_reaches_a_secret_folder_only_if_its_answer_may_hold_the_secret() {
    let cleared = "grant provider command -> own:aide readable by Hr";
    for (channel, grant) in [("board", ""), ("press", cleared)] {
        let folder = asking("command", "repo-reader", channel, grant);
        assert!(obstacle(&folder).contains("hr/pay"));
        assert!(!folder.path("ran").exists());
    }
    let folder = asking("command", "repo-reader", "board", cleared);
    assert_eq!(obstacle(&folder), "null");
    assert!(folder.has_sent(SECRET));

    // Its answers may hold the secret from now on.
    let id = folder.admitted(&["start", "main.whip"]);
    folder.write("next.whip", folder.read("main.whip").replace("via board", "via press"));
    folder.whip(&["revise", &id, "next.whip"]).assert_fails(1, "security.confidentiality_leak");
}

#[test]
fn a_program_that_can_be_bounded_runs_with_the_secret_folder_hidden() {
    let folder = asking("codex", "repo-reader", "press", "");
    assert_eq!(obstacle(&folder), "null");
    assert!(folder.read("ran").contains("hr/pay"), "{}", folder.read("ran"));
}

#[test]
fn an_agent_that_is_told_a_secret_does_not_write_an_unlabelled_folder() {
    let folder =
        asking("codex", "repo-writer", "board", "grant provider codex -> own:aide readable by Hr");
    let told = "then file <- read text from pay at \"kim.txt\"\nthen turn <- tell aide \"{{ file.content }}\"";
    let source = folder.read("main.whip").replace("then turn <- tell aide \"Look around\"", told);
    folder.write("main.whip", source + "\nfile store pay { root \"hr/pay\" }");
    let id = folder.admitted(&["dev", "main.whip", "--provider", "real"]);
    folder.whip(&["status", &id]).assert_prints(0, "write its working folder");
}

#[test]
fn a_skill_is_not_read_from_a_secret_folder() {
    let folder = asking("command", "no-repo", "press", "");
    folder.write("main.whip", folder.read("main.whip").replace("capacity 1", "skills [\"pay\"]"));
    folder.write("hr/pay/SKILL.md", SECRET);
    std::os::unix::fs::symlink("hr", folder.path("skills")).unwrap();
    assert!(obstacle(&folder).contains("the label of `pay`"));
}

#[test]
fn a_revision_that_drops_an_agent_does_not_free_its_open_turn() {
    let folder = asking("command", "repo-reader", "press", "");
    let id = folder.admitted(&["start", "main.whip"]);
    folder.json(&["step", &id]);
    folder.write("next.whip", format!("{HEAD}rule rest when started => {{ }}"));
    folder.json(&["revise", &id, "next.whip"]);
    folder.whip(&["worker", &id, "--provider", "real"]);
    assert!(folder.json(&["effects", &id])[0]["policy_block"].to_string().contains("hr/pay"));
    assert!(!folder.path("ran").exists());
}
