//! Eight workers on one store, with faults and without.

use super::fleet::Fleet;
use super::setting;
use crate::column;
use crate::workers::wait_until;
use serde_json::json;
use std::process::Command;

const WORKERS: usize = 8;
const KILLS: usize = 20;

#[test]
#[ignore = "needs scripts/check-postgres.sh"]
fn without_faults_each_line_is_written_once() {
    let fleet = Fleet::started();
    let _workers = [(); WORKERS].map(|()| fleet.worker("1h"));
    wait_until(|| fleet.folder.ran().len() >= fleet.ids.len() && fleet.is_finished());
    assert!(fleet.lines().into_iter().eq(0..fleet.ids.len()));
}

#[test]
#[ignore = "needs scripts/check-postgres.sh"]
fn no_line_is_written_twice_while_workers_are_killed_and_the_server_crashes() {
    let fleet = Fleet::started();
    let (folder, count) = (&fleet.folder, fleet.ids.len());
    folder.write("hold", "");
    let mut workers = [(); WORKERS].map(|()| fleet.worker("2s"));
    for kill in 0..KILLS {
        // A killed worker takes some lines with it, so the last kills cannot wait for nearly all.
        wait_until(|| folder.ran().len() > kill * count / KILLS / 2 || fleet.is_finished());
        workers[kill % WORKERS].kill();
        workers[kill % WORKERS] = fleet.worker("2s");
        if kill == KILLS / 2 {
            assert!(
                Command::new("bash").args(["-c", &setting("CRASH")]).status().unwrap().success()
            );
        }
    }
    folder.let_go();
    wait_until(|| fleet.is_finished());
    drop(workers);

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
