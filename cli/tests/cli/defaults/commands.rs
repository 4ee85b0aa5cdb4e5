//! What `exec` may run, and what it may see.

use super::{ALLOW, Folder};
use crate::real::KEY;

fn running(command: &str) -> Folder {
    Folder::with(format!(
        r#"use std.script  workflow W() -> string
        rule go when started => {{ exec "{command}" as it
          after it succeeds as ran {{ complete result ran.stdout }}
          after it fails as f {{ complete result "failed: {{{{ f.stdout }}}} {{{{ f.reason }}}}" }} }}"#
    ))
}

#[test]
fn an_entry_with_a_colon_is_refused_in_the_variable_and_works_in_the_file() {
    let folder = running("echo test:unit");
    for command in [&["dev", "main.whip"][..], &["test", "main.whip"], &["worker", "--follow"]] {
        folder.whip_with(&[(ALLOW, "echo test:*")], command).assert_fails(2, "split at each `:`");
    }
    let dev =
        |variables: &[(&str, &str)]| folder.whip_with(variables, &["dev", "main.whip", "--json"]);
    folder.write("whip.toml", "[exec]\nallow = ['echo test:*']");
    assert_eq!(dev(&[]).json()["terminal"], "test:unit\n");
    assert!(dev(&[(ALLOW, "ls")]).stdout.contains("does not allow `echo test:unit`"));
    folder.write("whip.toml", "[exec]\nallow = ['ls', '*']");
    dev(&[]).assert_fails(2, "a bare `*`");
}

#[test]
fn a_command_inherits_no_credential_and_prints_none() {
    let folder = running("echo ${TEST_KEY:-unset} $OTHER; cat key; cat key >&2; exit $CODE");
    folder.write("key", KEY);
    let printed = |code, more: &str| {
        folder.write("whip.toml", format!("[programs.claude]\napi_key_env = 'TEST_KEY'\n{more}"));
        let variables = [(ALLOW, "*"), ("TEST_KEY", KEY), ("OTHER", "kept"), ("CODE", code)];
        let report = folder.whip_with(&variables, &["dev", "main.whip", "--json"]).json();
        let log = folder.whip(&["log", report["instance_id"].as_str().unwrap(), "--json"]);
        assert!(!log.stdout.contains(KEY));
        report["terminal"].as_str().unwrap().to_string()
    };
    assert_eq!(printed("0", ""), "unset kept\n[secret]");
    assert_eq!(printed("0", "[exec]\npass_env = ['TEST_KEY']"), "[secret] kept\n[secret]");
    let failure = "failed: unset kept\n[secret] the command ended with exit status: 1\n[secret]";
    assert_eq!(printed("1", ""), failure);
}

#[test]
fn an_assignment_lets_no_other_program_through() {
    let dev = |command, list| running(command).whip_with(&[(ALLOW, list)], &["dev", "main.whip"]);
    dev("CI=1 id", "CI=1 *").assert_fails(2, "would allow other programs");
    assert!(dev("CI=1 echo ran", "CI=1 echo *").stdout.contains("ran"));
    let folder = Folder::with(
        r#"use std.script  workflow W() -> string  class Word { text string }
        table words as Word [ { text "1 echo" } ]
        rule go when Word as word => { exec "CI={{ word.text }} touch made" as it
          after it fails as f { complete result f.reason } }"#,
    );
    let ran = folder.whip_with(&[(ALLOW, "CI=1 echo *")], &["dev", "main.whip", "--json"]);
    assert!(ran.stdout.contains("does not allow") && !folder.path("made").exists());
}

#[test]
fn what_a_command_left_in_the_background_may_print_after_whip_has_exited() {
    let folder = running("sh up.sh");
    let child = "(exec 3> done; cat go; echo out; echo error >&2; echo alive >&3) &";
    folder.write("up.sh", format!("mkfifo go done; {child}"));
    assert_eq!(folder.whip_with(&[(ALLOW, "sh up.sh")], &["dev", "main.whip"]).code, 0);
    let done = std::fs::File::open(folder.path("done")).unwrap();
    folder.write("go", "");
    assert_eq!(std::io::read_to_string(done).unwrap(), "alive\n");
}
