//! What needs a clock that a test can move, or a store that fails at the wrong moment.

use crate::World;
use serde_json::{Value as Json, json};
use std::collections::BTreeSet;
use whip_core::command::Command;
use whip_engine::clock::Clock;
use whip_engine::dev::Bounds;
use whip_engine::inbox;
use whip_engine::inbox::Reply;
use whip_engine::instance::{Instance, Stepped};
use whip_store::SqlStore;
use whip_store::workspace::{NewIssue, Stamp};

impl World {
    /// Drives the instance at a moment until it is idle, and gives its result.
    fn run(&self, instance: &mut Instance, now: i64, wait: bool) -> Json {
        self.sleep_until(now);
        self.driver().develop(instance, &Bounds { max_iterations: None, wait }).unwrap();
        json!(instance.lifecycle().terminal.as_ref().map(|it| it.payload.to_plain()))
    }
}

fn values(instance: &Instance, class: &str, field: &str) -> Json {
    let facts = instance.kernel().export().unwrap().facts.into_iter();
    facts.filter(|fact| &*fact.name == class).map(|it| it.value.field(field).to_plain()).collect()
}

const BUSY: &str = r#"
    class Door { id string }
    tracker chores
    counter visits { key Door  cap 10  reset daily }
    ledger diary { entry Door  partition by id  retain 1d }
    workflow Main {
      output result int
      table doors as Door [ { id "north" } ]
      rule seed when started => { file issue into chores { title "Sweep" } }
      rule work when chores has ready issue as job when Door as door => {
        then hold <- claim job
        then entry <- append Door { id door.id } to diary
        then child <- invoke Kid { door door }
        askHuman as question "Done?"
        complete result child
      }
    }
    workflow Kid(door: Door) -> int {
      rule go when Door as door => {
        consume visits for door.id amount 3 as spend
        after spend over { complete result 0 }
        after spend ok as left { complete result left.remaining }
      }
    }"#;

#[test]
fn dying_at_any_write_repeats_no_work() {
    let mut deaths = BTreeSet::new();
    let survives = |events: u32| {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("store");
        let world = World::on(SqlStore::open(&file).unwrap());
        let (mut instance, sql) = (world.start(BUSY), rusqlite::Connection::open(&file).unwrap());
        // The append that takes the store past so many events fails, as if the process had died there.
        let count = "SELECT coalesce(sum(count), 0) FROM batches";
        let die =
            format!("WHEN ({count}) + new.count > {events} BEGIN SELECT RAISE(ABORT, 'died'); END");
        sql.execute_batch(&format!("CREATE TRIGGER die BEFORE INSERT ON batches {die}")).unwrap();
        let survived = world.driver().develop(&mut instance, &Bounds::default()).is_ok();
        sql.execute_batch("DROP TRIGGER die").unwrap();
        let written: u32 = sql.query_row(count, [], |row| row.get(0)).unwrap();
        deaths.extend((!survived).then_some(written));
        let mut instance = world.driver().open(&instance.lifecycle().id).unwrap();
        assert_eq!(world.run(&mut instance, 0, false), 7, "dying at {events}");
        let issues = world.workspace.tracker().unwrap().list(None, 0).unwrap();
        assert_eq!((issues.len(), issues[0].releases), (1, 1), "dying at {events}");
        assert_eq!(world.workspace.coordination().unwrap().ledger_entries(0).unwrap().len(), 1);
        assert_eq!(world.store.instances().unwrap().len(), 2);
        survived
    };
    assert!((0..200).any(survives));
    assert!(deaths.len() > 10, "{deaths:?}");
}

#[test]
fn a_retried_claim_really_runs_again() {
    let world = World::new();
    let (tracker, stamp) = (world.workspace.tracker().unwrap(), Stamp { now: 0, key: None });
    tracker
        .file(&NewIssue { queue: "chores".into(), ..NewIssue::default() }, stamp)
        .unwrap()
        .unwrap();
    let mut instance = world.start(
        "workflow Main() -> string  tracker chores
         rule work when chores has ready issue as job => {
           claim job as hold  after hold fails {}  after hold succeeds { complete result job.id }
         }",
    );
    world.driver().step(&mut instance, &mut Stepped::default()).unwrap();
    tracker.claim("WS-1", "kim", None, stamp).unwrap().unwrap();
    assert_eq!(world.run(&mut instance, 0, false), Json::Null);
    tracker.release("WS-1", stamp).unwrap().unwrap();
    instance.execute(&Command::Retry { effect: 1, now: 0 }).unwrap();
    assert_eq!(world.run(&mut instance, 0, false), "WS-1");
}

#[test]
fn a_waiter_gets_a_lease_that_expires_in_time_and_otherwise_gives_up() {
    let program = |wait| {
        format!(
            r#"workflow Main() -> string
            class Door {{ id string }}
            table doors as Door [ {{ id "north" }} ]
            lease gate {{ key Door  ttl 10s }}
            rule go when Door as door => {{
              acquire gate for door.id wait {wait} as slot
              after slot held {{ then nap <- timer 1s  complete result "held" }}
              after slot contended {{ complete result "contended" }}
            }}"#
        )
    };
    let world = World::new();
    let [mut holder, mut hasty, mut patient] =
        ["1s", "5s", "1m"].map(|it| world.start(&program(it)));
    for instance in [&mut holder, &mut hasty] {
        assert_eq!(world.run(instance, 0, false), Json::Null);
    }
    assert!(hasty.lifecycle().runs.is_empty(), "waiting spends no attempt");
    assert_eq!((world.run(&mut hasty, 0, true), world.now()), (json!("contended"), 5000));
    assert_eq!((world.run(&mut patient, 0, true), world.now()), (json!("held"), 11_000));
    assert_eq!(world.workspace.coordination().unwrap().holds(11_000).unwrap(), []);
}

#[test]
fn a_clock_source_counts_what_it_missed() {
    let world = World::new();
    let mut instance = world.start(
        "use std.ingress  @service workflow Main
         signal clock.tick { missed int }
         source clock as beat { every 10s  missed coalesce  observe as o  emit clock.tick { missed o.missed_count } }
         rule hear when clock.tick as tick => {}",
    );
    for now in [9_999, 10_000, 10_001, 45_000] {
        world.run(&mut instance, now, false);
    }
    assert_eq!(values(&instance, "clock.tick", "missed"), json!([0, 2]));
}

#[test]
fn an_answer_counts_if_it_came_before_the_deadline_even_in_a_pause() {
    for (answered_at, result) in [(999, "yes"), (1000, "silence")] {
        let world = World::new();
        let mut instance = world.start(
            r#"workflow Main() -> string
            rule ask when started => {
              askHuman as q timeout 1s "Well?"
              after q succeeds as a { complete result a.text }
              after q times out { complete result "silence" }
            }"#,
        );
        world.run(&mut instance, 0, false);
        world.driver().pause(&mut instance).unwrap();
        world.sleep_until(answered_at);
        let answer =
            || world.driver().answer("Q-1", Reply { choice: None, text: Some("yes"), by: "kim" });
        assert_eq!([answer().is_ok(), answer().is_ok()], [result == "yes", false]);
        world.sleep_until(5000);
        world.driver().resume(&mut instance).unwrap();
        assert_eq!(world.run(&mut instance, 5000, false), result);
    }
}

#[test]
fn a_fork_asks_its_own_question() {
    let world = World::new();
    let mut source =
        world.start(r#"@service workflow Main  rule ask when started => { askHuman "Well?" }"#);
    world.run(&mut source, 0, false);
    let mut branch = source.fork(None).unwrap();
    world.run(&mut branch, 0, false);
    world.driver().answer("Q-2", Reply { choice: None, text: Some("yes"), by: "kim" }).unwrap();
    let items = inbox::items(&*world.store, None, 0).unwrap();
    let seen: Vec<_> = items.0.iter().map(|item| (&item.instance_id, item.status)).collect();
    assert_eq!(
        seen,
        [
            (&source.lifecycle().id, whip_engine::inbox::ItemStatus::Pending),
            (&branch.lifecycle().id, whip_engine::inbox::ItemStatus::Answered)
        ]
    );
}
