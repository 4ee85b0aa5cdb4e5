//! A primary with a synchronous standby.

use super::cluster::Cluster;
use crate::Folder;
use crate::workers::wait_until;
use rustix::process::Signal;
use serde_json::json;

const SOURCE: &str = r#"use std.script
workflow Main() -> bool
rule run when started => {
  exec "echo once >> ran; while test -e hold; do sleep 0.05; done" as line
  after line succeeds { complete result true }
  after line fails { complete result false }
}"#;

/// The store's user is an ordinary one, and by default its commits would not wait for the standby.
fn replicated() -> (Cluster, Cluster, Folder) {
    let primary = Cluster::primary("");
    primary.ask(
        "CREATE USER plain; GRANT CREATE ON DATABASE postgres TO plain;
        ALTER USER plain SET synchronous_commit = local",
    );
    let standby = primary.standby();
    primary.ask("ALTER SYSTEM SET synchronous_standby_names = '*'");
    primary.control("restart");
    wait_until(|| primary.ask("SELECT sync_state FROM pg_stat_replication") == "sync");
    let mut folder = Folder::with(SOURCE);
    let hosts = format!("127.0.0.1:{},127.0.0.1:{}", primary.port, standby.port);
    folder.1 = Some(format!("postgres://plain@{hosts}/postgres"));
    folder.write("hold", "");
    (primary, standby, folder)
}

#[test]
#[ignore = "needs scripts/check-postgres.sh"]
fn leases_start_afresh_at_a_promotion_and_then_run_out_as_usual() {
    let (primary, standby, folder) = replicated();
    let run = |begun| {
        let id = folder.stepped(&[]);
        let worker = folder.spawn("2s", &["worker", &id]);
        wait_until(|| folder.ran().len() == begun);
        (id, worker)
    };
    let ((live, mut survivor), (dead, mut victim)) = (run(1), run(2));
    victim.kill();
    // So that another worker is the first to reach the new primary.
    survivor.signal(Signal::STOP);
    primary.control("stop -m immediate");
    let unexpired = "SELECT count(*) FROM whip.workers WHERE whip.now_ms() < expires_at";
    wait_until(|| standby.ask(unexpired) == "0");
    standby.control("promote");

    let pass = |id| assert!(folder.spawn("1h", &["worker", id]).end().0.success());
    pass(&live);
    assert_eq!(folder.run_statuses(&live), json!(["running"]));
    survivor.signal(Signal::CONT);
    folder.let_go();
    assert!(survivor.end().0.success());
    assert_eq!(folder.run_statuses(&live), json!(["completed"]));

    wait_until(|| {
        pass(&dead);
        folder.run_statuses(&dead) != json!(["running"])
    });
    assert_eq!(folder.run_statuses(&dead), json!(["uncertain"]));
    assert_eq!(folder.ran().len(), 2);
}

#[test]
#[ignore = "needs scripts/check-postgres.sh"]
fn a_worker_keeps_its_result_until_the_standby_is_promoted() {
    let (primary, standby, folder) = replicated();
    let id = folder.stepped(&[]);
    let mut worker = folder.spawn("1h", &["worker", &id]);
    wait_until(|| folder.ran().len() == 1);
    standby.run("echo 'log_connections = on' >>data/postgresql.conf");
    standby.control("reload");
    primary.control("stop -m immediate");
    folder.let_go();
    wait_until(|| std::fs::read_to_string(standby.folder.join("log")).unwrap().contains("=plain"));
    standby.control("promote");
    let (status, said) = worker.end();
    assert!(status.success(), "{said}");
    assert_eq!((folder.run_statuses(&id), folder.ran().len()), (json!(["completed"]), 1));
}

#[test]
#[ignore = "needs scripts/check-postgres.sh"]
fn an_append_waits_for_the_standby_even_when_it_is_repeated() {
    let (primary, standby, folder) = replicated();
    let id = folder.instance(&["start", "main.whip"]);
    standby.control("stop -m fast");
    let mut command = folder.command();
    let step = std::thread::spawn(move || command.args(["step", &id]).output().unwrap());
    let waiting = || primary.ask("SELECT pid FROM pg_stat_activity WHERE wait_event = 'SyncRep'");
    let next_to_wait = |last: &str| {
        wait_until(|| step.is_finished() || !["", last].contains(&&*waiting()));
        assert!(!step.is_finished(), "it went on without the standby");
        waiting()
    };
    // This leaves the append committed on the primary alone.
    let first = next_to_wait("");
    primary.ask(&format!("SELECT pg_terminate_backend({first})"));
    next_to_wait(&first);
    standby.control("start");
    assert!(step.join().unwrap().status.success());
}
