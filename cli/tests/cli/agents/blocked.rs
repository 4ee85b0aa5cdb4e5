//! The turns that Codex, Claude Code and Pi are not given. None of these needs the program itself.

use super::research_under;
use crate::{Folder, QUESTION, Ran};
use std::os::unix::fs::{MetadataExt, symlink};

/// The program only leaves the file `ran`.
fn set_up(program: &str, profile: &str) -> Folder {
    let folder = Folder::with(research_under(program, profile, ""));
    let table =
        "command = ['/bin/sh', '-c', ': >ran']\nown_login = true\npass_env = ['IS_SANDBOX']";
    folder.write("whip.toml", format!("[programs.{program}]\n{table}"));
    folder
}

#[track_caller]
fn assert_unenforceable(folder: &Folder, variables: &[(&str, &str)], remedy: &str) {
    folder.develop_with(QUESTION, variables).assert_blocked("blocked_by_profile", remedy);
    assert!(!folder.path("ran").exists());
}

#[track_caller]
fn assert_runs(folder: &Folder, variables: &[(&str, &str)]) {
    folder.develop_with(QUESTION, variables);
    assert!(folder.path("ran").exists());
}

#[test]
fn a_profile_that_a_program_cannot_enforce_blocks_its_turn() {
    for (program, profile) in [("pi", "repo-writer"), ("claude", "release-operator")] {
        assert_unenforceable(&set_up(program, profile), &[], "outside the working directory");
    }
}

#[test]
fn codex_does_not_write_beside_what_its_sandbox_cannot_protect() {
    let folder = set_up("codex", "repo-writer");
    assert_unenforceable(&folder, &[("WHIPPLESCRIPT_GOV_KEY", "[a].key")], "for a pattern");
    symlink("elsewhere", folder.path("keys")).unwrap();
    assert_unenforceable(&folder, &[("WHIPPLESCRIPT_GOV_KEY", "keys/a")], "could replace the link");
    let loose = folder.real(&["dev", "main.whip", "--input", QUESTION, "--store", "loose.db"]);
    let id = loose["instance_id"].as_str().unwrap();
    let effects = folder.json(&["effects", id, "--store", "loose.db"]).to_string();
    assert!(effects.contains("keep the store and the workspace in .whipplescript"), "{effects}");
    assert_runs(&folder, &[]);
}

#[test]
fn claude_is_permissive_as_root_only_in_a_container() {
    let folder = set_up("claude", "permissive");
    if folder.path("").metadata().unwrap().uid() == 0 {
        assert_unenforceable(&folder, &[], "it refuses that to root");
    }
    assert_runs(&folder, &[("IS_SANDBOX", "1")]);
}

#[test]
fn pi_reads_only_with_its_helpers_and_where_it_would_rename_nothing() {
    let folder = set_up("pi", "repo-reader");
    let bare = [("PATH", "tools")];
    let run = folder.develop_with(QUESTION, &bare);
    run.assert_blocked("blocked", "install ripgrep");
    run.assert_blocked("blocked", "install fd");
    let mut doctor = folder.real_command(&["doctor"]);
    doctor.envs(bare);
    let doctor = Ran::of(&mut doctor.into());
    doctor.assert_prints(1, "install ripgrep");

    folder.write("home/.pi/agent/bin/rg", "");
    std::fs::create_dir(folder.path("tools")).unwrap();
    symlink("/bin/sh", folder.path("tools/fdfind")).unwrap();
    folder.write(".pi/commands/greet.md", "");
    assert_unenforceable(&folder, &bare, "rename .pi/commands to .pi/prompts");
    std::fs::rename(folder.path(".pi/commands"), folder.path(".pi/prompts")).unwrap();
    assert_runs(&folder, &bare);
}

#[test]
fn the_superseded_pi_is_not_run() {
    let folder = set_up("pi", "no-repo");
    folder.script("@mariozechner/cli.js", "");
    symlink("@mariozechner/cli.js", folder.path("pi")).unwrap();
    folder.write("whip.toml", "[programs.pi]\ncommand = ['./pi']\nown_login = true");
    folder.develop(QUESTION).assert_blocked("blocked", "install @earendil-works/pi-coding-agent");
}

#[test]
fn the_folders_that_stand_in_for_missing_files_stop_no_other_command() {
    let folder = Folder::with(crate::RESEARCH);
    for name in ["whip.toml", "whip.lock"] {
        std::fs::create_dir(folder.path(name)).unwrap();
    }
    assert_eq!(folder.develop(QUESTION).ending["status"], "completed");
}
