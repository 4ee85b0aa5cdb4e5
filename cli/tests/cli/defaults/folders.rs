//! The working folder changes no result.

use super::{ALLOW, Folder};
use crate::{Ran, column};
use serde_json::json;
use std::fs;

pub(super) const BUDGET: &str = r#"workflow Spend() -> string
    class Key { name string }
    counter budget { key Key  cap 1  reset monthly }
    rule go when started => { consume budget for "k" amount 1 as it
      after it ok { complete result "spent" }  after it over { complete result "over" } }"#;

#[test]
fn a_store_has_one_workspace_wherever_it_is_used_from() {
    let home = Folder::with("");
    let spend = |store: &str, variables: &[(&str, &str)]| {
        let (store, here) = (home.path(store), Folder::with(BUDGET));
        let ran = here.whip_with(
            variables,
            &["dev", "main.whip", "--json", "--store", store.to_str().unwrap()],
        );
        assert_eq!(here.files(), ["main.whip"]);
        ran.json()["terminal"].take()
    };
    assert_eq!([spend("a/s.db", &[]), spend("a/s.db", &[])], ["spent", "over"]);
    let apart = home.path("apart.db");
    let named = [("WHIPPLESCRIPT_COORDINATION_STORE", apart.to_str().unwrap())];
    assert_eq!([spend("b/s.db", &named), spend("b/s.db", &[])], ["spent", "over"]);
}

const CLERK: &str = r#"use std.files  use std.script  use std.ingress
    signal feed.line { text string }
    file store shelf { root "out"  allow write ["*"] }
    @service workflow Clerk {
      source file as feed { path "feed.txt"  observe as o  emit feed.line { text o.line } }
      rule go when feed.line as line => { invoke Copy { text line.text } as copy  after copy completes { } } }
    workflow Copy(text: string) -> string {
      rule go when started => { exec "touch ran"
        then it <- write text to shelf at "copy" { body "line"  mode append }  complete result "" } }"#;

#[test]
fn an_instance_keeps_its_folder_and_moves_with_its_project() {
    let top = Folder::with("");
    let whip = |folder: &str, words: &[&str]| {
        let mut command = top.command();
        command.env_remove("WHIPPLESCRIPT_STORE").envs([(ALLOW, "*"), ("PATH", "/usr/bin:/bin")]);
        let ran = Ran::of(command.current_dir(top.path(folder)).args(words).arg("--json"));
        assert_eq!(ran.code, 0, "{}", ran.stderr);
        ran.json()
    };
    top.append("old/main.whip", CLERK);
    let id = whip("old", &["start", "main.whip", "--root", "Clerk"])["instance_id"].take();
    let id = id.as_str().unwrap();
    let serve = |project: &str| {
        top.append(&format!("{project}/feed.txt"), "a\n");
        for command in ["worker", "step", "worker"] {
            whip(".", &[command, id, "--store", &format!("{project}/.whipplescript/store.sqlite")]);
        }
    };
    serve("old");
    fs::rename(top.path("old"), top.path("new")).unwrap();
    serve("new");
    assert_eq!(
        (top.files(), top.read("new/out/copy")),
        (vec!["main.whip".into(), "new".into()], "lineline".into())
    );
    assert!(top.path("new/ran").exists());
}

#[test]
fn an_effect_waits_for_a_folder_that_is_gone() {
    let (home, gone) = (
        Folder::with(""),
        Folder::with(
            r#"use std.script  @service workflow W  rule go when started => { exec "touch ran" }"#,
        ),
    );
    let store = home.path("s.db");
    let id = &gone.instance(&["start", "main.whip", "--store", store.to_str().unwrap()]);
    drop(gone);
    for command in ["step", "worker"] {
        home.whip_with(&[(ALLOW, "*")], &[command, id, "--store", "s.db"]).assert_fails(0, "");
    }
    assert_eq!(home.listed(&["effects", id, "--store", "s.db"], "status"), json!(["blocked"]));
    assert!(!home.path("ran").exists());
}

#[test]
fn dev_reads_a_last_line_at_once_and_a_restore_or_fork_takes_the_cursor_along() {
    let folder = Folder::with(CLERK.replace("invoke Copy { text line.text }", "timer 1h"));
    let lines = |id: &str| {
        folder.advance(id);
        column(&folder.facts(id, "feed.line"), "text")
    };
    folder.write("feed.txt", "a");
    let id = &folder.instance(&["dev", "main.whip", "--root", "Clerk"]);
    assert_eq!(column(&folder.facts(id, "feed.line"), "text"), json!(["a"]));
    folder.append("feed.txt", "\nb\n");
    fs::rename(folder.path("feed.txt"), folder.path("feed.txt.1")).unwrap();
    folder.append("feed.txt", "c\n");
    assert_eq!(lines(id), json!(["a", "b", "c"]));
    folder.json(&["checkpoint", id, "--cut-id", "cut"]);
    folder.append("feed.txt", "d\n");
    let all = json!(["a", "b", "c", "d"]);
    assert_eq!(lines(id), all);
    assert_eq!(lines(&folder.instance(&["fork", id, "--from", "cut"])), all);
    folder.json(&["restore", id, "cut"]);
    assert_eq!(lines(id), all);
}

#[test]
fn an_agent_works_in_its_instances_folder_with_the_skills_beside_its_program() {
    let (project, elsewhere) = (Folder::with(""), Folder::with(""));
    project.append(
        "flows/ask.whip",
        r#"workflow Ask() -> string  agent a { provider command  profile "permissive"  skills ["tone"] }
        rule go when started => { then turn <- tell a "Hello"  complete result turn.summary }"#,
    );
    project.append("flows/skills/tone/SKILL.md", "Be brief.");
    project.write("whip.toml", "[programs.command]\ncommand = ['sh', '-c', 'touch ran; cat']");
    elsewhere.append("skills/tone/SKILL.md", "Ramble.");
    let id = &project.instance(&["start", "flows/ask.whip"]);
    project.json(&["step", id]);
    let store = project.path(".whipplescript/store.sqlite");
    let worker = ["worker", id, "--provider", "real", "--store", store.to_str().unwrap()];
    elsewhere.whip_with(&[], &worker).assert_fails(0, "");
    assert!(
        project.advance(id).as_str().unwrap().contains("Be brief.") && project.path("ran").exists()
    );
}

#[test]
fn each_instance_has_its_own_folders_configuration_under_any_worker() {
    let top = Folder::with(
        r#"use std.script  workflow W() -> string
        rule go when started => { then it <- exec "echo ${OWN:-unset} ${WORKERS:-unset}"  complete result it.stdout }"#,
    );
    let keyed = |name| format!("[programs.claude]\napi_key_env = '{name}'\n");
    top.write("whip.toml", keyed("WORKERS"));
    top.append("a/whip.toml", &(keyed("OWN") + "[exec]\nallow = ['echo *']"));
    top.write("other.toml", "[exec]\nallow = ['echo *']");
    for flags in [&[][..], &["--provider-config", "other.toml"]] {
        let id = &top.within("a", &["start", "../main.whip"]).json()["instance_id"].take();
        let id = id.as_str().unwrap();
        top.within(".", &["step", id]);
        let worker = [&["worker", id, "--store", "s.db"], flags].concat();
        top.whip_with(&[("OWN", "one"), ("WORKERS", "two")], &worker).assert_fails(0, "");
        top.within(".", &["step", id]);
        let status = top.within(".", &["status", id]).json();
        assert_eq!(status["workflow_terminal"]["payload"], "unset unset\n");
    }
}

#[test]
fn a_store_that_is_moved_alone_takes_neither_files_nor_workspace_along() {
    for place in ["project/db", "elsewhere"] {
        let top = Folder::with(BUDGET);
        top.append("project/clerk.whip", CLERK);
        top.append("project/feed.txt", "a\n");
        let whip = |store: &str, words: &[&str]| {
            let mut command = top.command();
            command.current_dir(top.path("project")).args(words).args(["--json", "--store"]);
            Ran::of(command.arg(top.path(store))).json()
        };
        let id = whip("project/s.db", &["start", "clerk.whip", "--root", "Clerk"]);
        let id = id["instance_id"].as_str().unwrap();
        assert_eq!(whip("project/s.db", &["dev", "../main.whip"])["terminal"], "spent");

        let store = &format!("{place}/s.db");
        fs::create_dir(top.path(place)).unwrap();
        fs::rename(top.path("project/s.db"), top.path(store)).unwrap();
        for command in ["worker", "step", "worker"] {
            whip(store, &[command, id]);
        }
        assert_eq!(top.read("project/out/copy"), "line");
        assert_eq!(whip(store, &["dev", "../main.whip"])["terminal"], "over");
    }
}

#[test]
fn the_default_store_is_ignored_by_git_and_no_folder_of_the_users_is() {
    let folder = Folder::with(BUDGET);
    for store in [".whipplescript/store.sqlite", "data/s.db"] {
        folder.json(&["dev", "main.whip", "--store", store]);
    }
    assert_eq!(folder.read(".whipplescript/.gitignore"), "*\n");
    assert!(!folder.path("data/.gitignore").exists());
}
