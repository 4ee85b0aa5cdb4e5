//! What spares a long-lived instance its history gives the same results as that history.

use super::World;
use serde_json::json;
use whip_engine::ingress::signal;
use whip_engine::instance::{Instance, Stepped};
use whip_store::SqlStore;
use whip_store::workspace::{NewIssue, Stamp};

#[test]
fn a_key_is_admitted_once_after_the_snapshots_have_dropped_it() {
    let world = World::on(SqlStore::in_memory().with_snapshots_every(64));
    let mut driver = world.driver();
    let mut instance = world.start(
        "use std.ingress  @service workflow Main  signal got.it { n int }
         rule eat when got.it as it => { done it }",
    );
    let id = instance.lifecycle().id.clone();
    let send = |instance: &mut Instance, n: u64| {
        signal(instance, "got.it", &json!({"n": n}), None).unwrap()
    };
    let mut sent = vec![];
    for n in 0..1500 {
        if n == 700 {
            driver.checkpoint(&mut instance, Some("half")).unwrap();
        }
        sent.push(send(&mut instance, n));
        driver.step(&mut instance, &mut Stepped::default()).unwrap();
    }
    let mut reopened = driver.open(&id).unwrap();
    assert!(reopened.lifecycle().timeline.admitted.len() < 800);
    assert!(reopened.kernel().export().unwrap().admitted.len() < 300);
    for (n, first) in (0..).zip(&sent) {
        let again = send(&mut reopened, n);
        assert_eq!(
            (first.fresh, again.fresh, again.sequence),
            (true, false, first.sequence),
            "{n}"
        );
    }

    // A restore takes the later ones back, though the store has rows for them.
    driver.restore(&mut reopened, "half").unwrap();
    driver.step(&mut reopened, &mut Stepped::default()).unwrap();
    let mut restored = driver.open(&id).unwrap();
    assert_eq!(
        [0, 699, 700, 900].map(|n| send(&mut restored, n).fresh),
        [false, false, true, true]
    );
    restored.recall().unwrap();
}

#[test]
fn the_facts_of_issues_follow_the_tracker_whether_or_not_the_instance_stays_open() {
    const WATCHER: &str = "@service workflow Main  tracker jobs  class Never { n int }
        @external rule ready when Never as n when jobs has ready issue as job => { done n }";
    let mut random = 17_u64;
    let mut draw = |below: u64| {
        random = random.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (random >> 33) % below
    };
    let world = World::new();
    let (mut driver, tracker) = (world.driver(), world.workspace.tracker().unwrap());
    let mut open = world.start(WATCHER);
    let closed = world.start(WATCHER).lifecycle().id.clone();
    for round in 0..600 {
        let (stamp, [id, other]) = (
            Stamp { now: world.now.get(), key: None },
            [(); 2].map(|()| format!("WS-{}", 1 + draw(12))),
        );
        let queue = if draw(4) == 0 { "others" } else { "jobs" };
        let _declined_or_not = match if round < 12 { 0 } else { 1 + draw(7) } {
            0 => tracker.file(&NewIssue { queue: queue.into(), ..NewIssue::default() }, stamp),
            1 => tracker.claim(&id, "someone", Some(1 + draw(30) as i64), stamp),
            2 => tracker.release(&id, stamp),
            3 => tracker.finish(&id, None, stamp),
            4 if draw(6) == 0 => tracker.depend(&id, &other, stamp.now),
            5 => tracker.renew(&id, None, None, stamp),
            _ => tracker.reopen(&id, stamp),
        }
        .unwrap();
        world.now.update(|now| now + draw(6) as i64);
        if draw(3) == 0 {
            continue;
        }
        let listed = tracker.list(Some("jobs"), world.now.get()).unwrap();
        let ready =
            listed.iter().filter(|it| it.is_ready()).map(|it| json!([it.id(), it.releases]));
        let ready = Vec::from_iter(ready);
        for instance in [&mut open, &mut driver.open(&closed).unwrap()] {
            driver.step(instance, &mut Stepped::default()).unwrap();
            let facts = instance.kernel().export().unwrap().facts.into_iter();
            let issues =
                facts.filter(|it| &*it.name == "tracker.issue.ready").map(|it| it.value.to_plain());
            assert_eq!(
                Vec::from_iter(issues.map(|it| json!([it["id"], it["releases"]]))),
                ready,
                "{round}"
            );
        }
    }
    assert_eq!(open.sequence(), driver.open(&closed).unwrap().sequence());
}
