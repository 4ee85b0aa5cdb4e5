//! Leases, `recover`, and signals to a plain worker.

use super::{LONG, SHORT, Signal, held, holding, wait_until};
use crate::Folder;
use serde_json::json;
use std::os::unix::process::ExitStatusExt;

fn one_command(statement: &str) -> (Folder, String) {
    let folder = holding(&format!(
        "workflow Main() -> string  rule go when started => {{
           {statement} as run
           after run succeeds {{ complete result \"done\" }}
           after run fails {{}}
         }}"
    ));
    let id = folder.stepped(&["--root", "Main"]);
    (folder, id)
}

#[test]
fn recover_ends_a_killed_workers_command_and_only_retry_repeats_it() {
    let (folder, id) = &one_command(&held("a"));
    folder.kill_worker(LONG, id, 1);
    folder.let_go();
    folder.pass(id);
    assert_eq!(folder.run_statuses(id), json!(["running"]), "its lease still holds");
    let counts = [(); 2].map(|()| folder.json(&["recover", id])["recovered_count"].clone());
    assert_eq!(counts, [1, 0]);
    folder.pass(id);
    assert_eq!((folder.run_statuses(id), folder.ran().len()), (json!(["uncertain"]), 1));
    let codes = folder.listed(&["diagnostics", id], "code");
    assert_eq!(codes, json!(["runtime.recovery_uncertain"]));

    let effect = &folder.json(&["effects", id])[0];
    assert_eq!(effect["status"], "failed");
    folder.json(&["retry", id, effect["effect_id"].as_str().unwrap()]);
    folder.pass(id);
    assert_eq!((folder.advance(id), folder.ran().len()), (json!("done"), 2));
    folder.whip(&["recover", "ins_none"]).assert_fails(1, "no instance");
}

#[test]
fn a_childs_run_is_lost_whatever_its_parent_is_doing() {
    let ways: [(_, &[&str]); 4] =
        [(LONG, &["recover"]), (SHORT, &[]), (SHORT, &["pause"]), (SHORT, &["cancel"])];
    let family = format!(
        "workflow Main() -> int {{
           rule go when started => {{ then got <- invoke Kid {{}}  complete result got }}
         }}
         workflow Kid() -> int {{ rule go when started => {{ then it <- {}  complete result 1 }} }}",
        held("a")
    );
    let killed = ways.map(|(lease, commands)| {
        let folder = holding(&family);
        let id = folder.stepped(&["--root", "Main"]);
        folder.kill_worker(lease, &id, 1);
        commands.iter().for_each(|command| drop(folder.json(&[command, &id])));
        (folder, id)
    });
    for (folder, id) in &killed {
        let child = folder.json(&["effects", id])[0]["child_instance_id"].clone();
        wait_until(|| {
            folder.pass(id);
            folder.run_statuses(child.as_str().unwrap()) == json!(["uncertain"])
        });
        assert_eq!(folder.ran(), ["a"]);
    }
}

#[test]
fn a_worker_renews_its_lease_while_a_command_lasts() {
    let (folder, id) = &one_command(&held("a"));
    let mut worker = folder.spawn(SHORT, &["worker", id]);
    wait_until(|| !folder.ran().is_empty());
    let store = folder.database();
    let expiry = || store.query_row("SELECT expires_at FROM workers", [], |row| row.get(0));
    let first: i64 = expiry().unwrap();
    wait_until(|| expiry().unwrap() > first);
    folder.let_go();
    worker.succeeds();
    assert_eq!(folder.run_statuses(id), json!(["completed"]));

    let misspelt = folder.whip_with(&[("WHIPPLESCRIPT_WORKER_LEASE", "30")], &["worker", id]);
    misspelt.assert_fails(2, "WHIPPLESCRIPT_WORKER_LEASE");
}

#[test]
fn a_worker_that_finds_its_run_lost_stops_the_command() {
    let (folder, id) = &one_command(&held("a"));
    let mut worker = folder.spawn(LONG, &["worker", id]);
    wait_until(|| !folder.ran().is_empty());
    folder.json(&["recover", id]);
    worker.succeeds();
    assert_eq!(folder.run_statuses(id), json!(["uncertain"]));
}

#[test]
fn a_signal_reaches_the_commands_group_and_then_ends_the_worker() {
    // The second command ignores the signal, and is killed.
    for (signal, trap) in [(Signal::INT, "echo heard >> ran; exit 3"), (Signal::TERM, "")] {
        let script = format!(
            "trap '{trap}' INT TERM; echo a >> ran; while test -e hold; do sleep 0.02; done"
        );
        let (folder, id) = &one_command(&format!("exec \"{script}\""));
        let mut worker = folder.spawn(LONG, &["worker", id]);
        wait_until(|| !folder.ran().is_empty());
        worker.signal(signal);
        assert_eq!(worker.end().0.signal(), Some(signal.as_raw()));
        assert_eq!(folder.run_statuses(id), json!(["failed"]));
        assert_eq!(folder.ran().contains(&"heard".into()), !trap.is_empty());
    }
}
