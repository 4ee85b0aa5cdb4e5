//! Series of trials with real processes. `WHIP_TRIALS` sets how many each series has.

use super::histories::note_start;
use super::{LONG, SHORT, holding, wait_until};
use crate::Folder;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;

const COMMANDS: usize = 6;

/// Runs a series four trials at a time, and prints how many of them gave true.
fn series(counted: &str, trial: fn(usize) -> bool) {
    let trials: usize = std::env::var("WHIP_TRIALS").map_or(3, |count| count.parse().unwrap());
    let count: usize = std::thread::scope(|scope| {
        let lane = |first| (first..trials).step_by(4).filter(|number| trial(*number)).count();
        let lanes = [0, 1, 2, 3].map(|first| scope.spawn(move || lane(first)));
        lanes.map(|lane| lane.join().unwrap()).iter().sum()
    });
    println!("{trials} trials held; in {count}, {counted}");
}

/// It completes once each command has ended in any way. The last one lasts while `hold` is there.
fn batch() -> Folder {
    let rows: String = (1..=COMMANDS).map(|n| format!("{{ n {n} }} ")).collect();
    let start = note_start();
    holding(&format!(
        r#"workflow Main() -> int
        class Job {{ n int }}  class Over {{ n int }}
        table jobs as Job [ {rows} ]
        rule run when Job as job => {{
          exec "{start}; while test {{{{ job.n }}}} = {COMMANDS} -a -e hold; do sleep 0.02; done" as it
          after it completes {{ record Over {{ n job.n }} }}
        }}
        rule end when started where count(Over) == {COMMANDS} => {{ complete result 1 }}"#
    ))
}

/// Kills the worker at a moment that differs from trial to trial: from its start to its last command.
fn killed(number: usize, lease: &str) -> (Folder, String) {
    let folder = batch();
    let id = folder.stepped(&["--root", "Main"]);
    let mut worker = folder.spawn(lease, &["worker", &id]);
    wait_until(|| folder.ran().len() >= (number + 1) % (COMMANDS + 1));
    std::thread::sleep(Duration::from_micros(number as u64 * 7919 % 30_000));
    worker.kill();
    folder.let_go();
    (folder, id)
}

/// Checks that each command had one run and ran once at most. Says whether any run is uncertain.
fn nothing_ran_twice(folder: &Folder, id: &str) -> bool {
    folder.keep_histories(&[id.into()], |_, command| Some(command));
    let (runs, mut ran) = (folder.run_statuses(id), folder.ran());
    let count = |status| runs.as_array().unwrap().iter().filter(|run| *run == status).count();
    assert_eq!(runs.as_array().unwrap().len(), COMMANDS, "{runs}");
    assert_eq!(count("completed") + count("uncertain"), COMMANDS, "{runs}");
    ran.sort();
    assert!(ran.is_sorted_by(|one, next| one < next) && ran.len() >= count("completed"), "{ran:?}");
    count("uncertain") > 0
}

#[test]
fn every_killed_workers_instance_finishes_after_recover() {
    series("the kill left a run uncertain", |number| {
        let (folder, id) = &killed(number, LONG);
        folder.json(&["recover", id]);
        folder.pass(id);
        assert_eq!(folder.json(&["step", id])["status"], "completed");
        nothing_ran_twice(folder, id)
    });
}

#[test]
fn every_killed_workers_instance_finishes_after_its_lease_expires() {
    series("the kill left a run uncertain", |number| {
        let (folder, id) = &killed(number, SHORT);
        folder.spawn(LONG, &["worker", "--follow"]).says(&format!("{id} completed"));
        nothing_ran_twice(folder, id)
    });
}

#[test]
fn three_workers_and_two_steppers_run_every_command_exactly_once() {
    series("more than one worker ran commands", |_| {
        let folder = &batch();
        folder.let_go();
        let (id, over) = (&folder.instance(&["start", "main.whip"]), &AtomicBool::new(false));
        let until_over = |act: &dyn Fn() -> bool| {
            wait_until(|| over.fetch_or(act(), SeqCst));
        };
        let step = || {
            let ran = folder.whip(&["--json", "step", id]);
            assert_eq!((ran.code, &*ran.stderr), (0, ""));
            ran.json()["status"] == "completed"
        };
        let work = || {
            folder.pass(id);
            false
        };
        std::thread::scope(|scope| {
            for act in [&work as &(dyn Fn() -> bool + Sync), &work, &work, &step, &step] {
                scope.spawn(move || until_over(act));
            }
        });
        assert!(!nothing_ran_twice(folder, id));
        let store = folder.event_rows();
        let claimants = "SELECT count(DISTINCT event ->> '$.run_started.worker') FROM events";
        store.query_row(claimants, [], |row| row.get::<_, i64>(0)).unwrap() > 1
    });
}
