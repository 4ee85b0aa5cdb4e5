//! How workers run commands: once each, some at a time, and no longer than they are wanted.

use crate::ALLOW;
use crate::{Folder, Ran};
use serde_json::json;

fn program(statements: &str) -> Folder {
    Folder::with(format!(
        "use std.script  @service workflow Shell  rule go when started => {{ {statements} }}"
    ))
}

fn worker(folder: &Folder, id: &str, concurrency: &str) -> Ran {
    let variables = [(ALLOW, "*"), ("WHIPPLESCRIPT_WORKER_CONCURRENCY", concurrency)];
    folder.whip_with(&variables, &["--json", "worker", id])
}

#[test]
fn three_workers_run_each_command_once() {
    let folder =
        program(&(0..12).map(|n| format!("exec \"echo {n} >> ran\"\n")).collect::<String>());
    let id = &folder.stepped(&[]);
    let ran = std::thread::scope(|scope| {
        let rivals = [(); 3].map(|()| scope.spawn(|| worker(&folder, id, "2").json()));
        rivals.map(|rival| rival.join().unwrap()["ran_effects"].as_u64().unwrap())
    });
    let written = folder.read("ran");
    let mut numbers: Vec<u64> = written.lines().map(|line| line.parse().unwrap()).collect();
    numbers.sort_unstable();
    assert_eq!((ran.iter().sum::<u64>(), numbers), (12, Vec::from_iter(0..12)));
}

#[test]
fn concurrency_bounds_the_commands_that_overlap() {
    let meet = |own, other| {
        format!("exec \"touch {own}; until test -e {other}; do sleep 0.05; done\" timeout 5m\n")
    };
    let folder = program(&(meet("a", "b") + &meet("b", "a")));
    let id = &folder.stepped(&[]);
    worker(&folder, id, "none").assert_fails(2, "WHIPPLESCRIPT_WORKER_CONCURRENCY");
    worker(&folder, id, "2");
    assert_eq!(folder.effect_statuses(id), json!(["completed", "completed"]));

    let folder = program(&"exec \"mkdir alone && sleep 0.1 && rmdir alone\"\n".repeat(3));
    let id = &folder.stepped(&[]);
    worker(&folder, id, "1");
    assert_eq!(folder.effect_statuses(id), json!(vec!["completed"; 3]));
}

#[test]
fn a_deadline_stops_a_command() {
    let folder = program("exec \"sleep 3600\" timeout 1s");
    let id = &folder.stepped(&[]);
    worker(&folder, id, "1");
    assert_eq!(folder.effect_statuses(id), json!(["timed_out"]));
}

#[test]
fn a_command_is_claimed_before_it_starts_and_stopped_by_a_cancel() {
    let folder = program("exec \"touch began; sleep 3600\"");
    let id = &folder.stepped(&[]);
    std::thread::scope(|scope| {
        let worker = scope.spawn(|| worker(&folder, id, "1"));
        while !folder.path("began").exists() && !worker.is_finished() {
            std::thread::sleep(std::time::Duration::from_millis(10));
        }
        let meanwhile = folder.effect_statuses(id);
        folder.json(&["cancel", id]);
        assert_eq!((meanwhile, worker.join().unwrap().code), (json!(["running"]), 0));
    });
    assert_eq!(folder.effect_statuses(id), json!(["cancelled"]));
}

#[test]
fn a_worker_that_may_run_no_command_leaves_it_for_one_that_may() {
    let folder = program("exec \"true\"");
    let id = &folder.stepped(&[]);
    folder.json(&["worker", id]);
    assert_eq!(folder.effect_statuses(id), json!(["blocked_by_capability"]));
    worker(&folder, id, "1");
    assert_eq!(folder.effect_statuses(id), json!(["completed"]));
}
