//! Workers on one store, with faults and without. These stop the server, so they run one at a time.

use super::fleet::Fleet;
use super::setting;
use crate::column;
use crate::workers::wait_until;
use rustix::process::Signal;
use serde_json::json;
use std::process::Command;

const WORKERS: usize = 8;
const KILLS: usize = 20;

/// Runs `pg_ctl`, and waits for it.
fn tell_server(arguments: &str) {
    let command = format!("{} {arguments}", setting("CONTROL"));
    assert!(Command::new("bash").args(["-c", &command]).status().unwrap().success());
}

#[track_caller]
fn finishes_with_each_line_once(fleet: &Fleet) {
    wait_until(|| fleet.folder.ran().len() >= fleet.ids.len() && fleet.is_finished());
    assert!(fleet.lines().into_iter().eq(0..fleet.ids.len()));
}

#[test]
#[ignore = "needs scripts/check-postgres.sh"]
fn a_follower_that_starts_while_the_server_is_away_waits_for_it_but_not_for_ever() {
    let fleet = Fleet::started();
    let waiting = || {
        let mut worker = fleet.worker("1h");
        worker.says("; waiting up to 15 s");
        worker
    };
    tell_server("stop -m fast");
    fleet.folder.whip(&["instances"]).assert_fails(1, "cannot reach the store");

    let mut interrupted = waiting();
    interrupted.signal(Signal::TERM);
    assert_eq!(interrupted.end().0.code(), None);

    let (status, said) = waiting().end();
    assert_eq!(status.code(), Some(1));
    assert!(said.starts_with("error: cannot reach the store"), "{said}");

    let mut served = waiting();
    tell_server("start");
    served.says("Serving");
    finishes_with_each_line_once(&fleet);
}

#[test]
#[ignore = "needs scripts/check-postgres.sh"]
fn without_faults_each_line_is_written_once() {
    let fleet = Fleet::started();
    let _workers = [(); WORKERS].map(|()| fleet.worker("1h"));
    finishes_with_each_line_once(&fleet);
}

#[test]
#[ignore = "needs scripts/check-postgres.sh"]
fn no_line_is_written_twice_while_workers_are_killed_and_the_server_crashes() {
    let fleet = Fleet::started();
    let (folder, count) = (&fleet.folder, fleet.ids.len());
    folder.write("hold", "");
    // One that has yet to connect waits only so long, and a slow disk may take longer to recover.
    let serving = || {
        let mut worker = fleet.worker("2s");
        worker.says("Serving");
        worker
    };
    let mut workers = [(); WORKERS].map(|()| serving());
    for kill in 0..KILLS {
        // A killed worker takes some lines with it, so the last kills cannot wait for nearly all.
        wait_until(|| folder.ran().len() > kill * count / KILLS / 2 || fleet.is_finished());
        workers[kill % WORKERS].kill();
        workers[kill % WORKERS] = serving();
        if kill == KILLS / 2 {
            tell_server("restart -m immediate");
        }
    }
    folder.let_go();
    wait_until(|| fleet.is_finished());
    drop(workers);
    fleet.keep_histories();

    let (lines, mut uncertain) = (fleet.lines(), 0);
    for (line, id) in fleet.ids.iter().enumerate() {
        let trace = folder.json(&["trace", id, "--check"]);
        let statuses = (column(&trace["effects"], "status"), column(&trace["runs"], "status"));
        if statuses == (json!(["failed"]), json!(["uncertain"])) {
            uncertain += 1;
        } else {
            assert_eq!(statuses, (json!(["completed"]), json!(["completed"])), "{id}");
            assert!(lines.contains(&line), "{id}");
        }
    }
    assert!(uncertain > 0, "no kill met a command");
    let lines = lines.len();
    println!(
        "{count} instances ended, through {KILLS} kills and a crash: {lines} lines, {uncertain} uncertain runs"
    );
}
