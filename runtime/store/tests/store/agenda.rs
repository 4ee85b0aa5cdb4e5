use crate::{append, next, on_each_store};
use std::sync::mpsc::channel;
use std::time::Duration;
use whip_core::time::Millis;
use whip_postgres::testing;
use whip_store::{Agenda, Append, Resting, SqlStore, Store, StoreError, Watch};

const HOLD: Millis = 100;

/// The ids run together, and the wait for the next.
fn pick(store: &SqlStore, worker: &str, now: Millis, most: usize) -> (String, Option<Millis>) {
    let picked = store.pick(worker, now, most, HOLD).unwrap();
    (picked.instances.concat(), picked.next)
}

fn watch((topic, stamp): &(&str, &str)) -> Watch {
    Watch { topic: topic.to_string(), stamp: stamp.to_string() }
}

fn resting(instance: &str, wait: Option<Millis>, watches: &[(&str, &str)]) -> Resting {
    Resting { instance: instance.into(), wait, watches: watches.iter().map(watch).collect() }
}

#[test]
fn the_longest_due_go_first_and_each_to_one_worker() {
    on_each_store(|store| {
        assert_eq!(pick(store, "v", 0, 9), ("".into(), None));
        for (id, now) in [("a", 3), ("b", 1), ("c", 2), ("d", 50), ("b", 4)] {
            append(store, id, now);
        }
        assert_eq!(pick(store, "v", 10, 2), ("bc".into(), Some(0)));
        assert_eq!(pick(store, "w", 10, 2), ("a".into(), Some(40)));
        assert_eq!(pick(store, "w", 50, 2), ("d".into(), Some(60)));
        assert_eq!(pick(store, "v", 50, 2), ("".into(), Some(100)));
    });
}

#[test]
fn an_append_wakes_its_instance_unless_its_holder_made_it() {
    on_each_store(|store| {
        ["a", "b"].into_iter().for_each(|id| append(store, id, 0));
        assert_eq!(pick(store, "v", 0, 2).0, "ab");
        let own = |now| Append { holder: Some("v"), ..next(store, "a", now) };
        store.append(&own(1)).unwrap();
        assert_eq!(pick(store, "v", 1, 0).0, "");
        store.append(&Append { holder: Some("w"), ..own(2) }).unwrap();
        assert_eq!(pick(store, "w", 2, 2).0, "");
        assert_eq!(pick(store, "v", 2, 0).0, "a");

        let wakes = &["b".into(), "unknown".into()];
        let stale = store.append(&Append { wakes, expected: 1, ..own(3) });
        assert!(matches!(stale, Err(StoreError::Conflict)));
        assert_eq!(pick(store, "v", 3, 0).0, "");
        store.append(&Append { wakes, ..own(3) }).unwrap();
        assert_eq!(pick(store, "v", 3, 0).0, "b");
        store.append(&Append { wakes: &["a".into()], ..own(4) }).unwrap();
        assert_eq!(pick(store, "v", 4, 0).0, "a");
    });
}

#[test]
fn what_is_put_back_is_due_after_its_wait_or_if_it_was_woken() {
    on_each_store(|store| {
        ["a", "b", "c", "d"].into_iter().for_each(|id| append(store, id, 0));
        assert_eq!(pick(store, "v", 0, 9).0, "abcd");
        store.wake("c", 5).unwrap();
        store.wake("d", 4).unwrap();
        let waits = [("a", Some(20)), ("b", None), ("c", Some(Millis::MAX)), ("d", None)];
        let all = waits.map(|(id, wait)| resting(id, wait, &[]));
        store.put_back("w", 9, &all).unwrap();
        assert_eq!(pick(store, "w", 9, 9), ("".into(), Some(91)));
        store.put_back("v", 10, &all).unwrap();
        assert_eq!(pick(store, "w", 10, 9), ("dc".into(), Some(20)));
        assert_eq!(pick(store, "w", 30, 9), ("a".into(), None));
    });
}

#[test]
fn a_hold_lapses_unless_it_is_extended() {
    on_each_store(|store| {
        ["a", "b", "c"].into_iter().for_each(|id| append(store, id, 0));
        assert_eq!(pick(store, "v", 0, 3).0, "abc");
        store.hold("v", 50, HOLD).unwrap();
        assert_eq!(pick(store, "w", 149, 2), ("".into(), Some(1)));
        let (taken, next) = pick(store, "w", 150, 2);
        assert_eq!((taken.len(), next), (2, Some(0)));
        // The first worker has the rest again, and no more.
        let kept = pick(store, "v", 151, 3).0;
        assert!(kept.len() == 1 && !taken.contains(&kept));
        store.put_back("v", 152, &[resting(&taken[..1], Some(0), &[("t", "1")])]).unwrap();
        assert_eq!(pick(store, "x", 152, 3), ("".into(), Some(98)));
        assert_eq!(store.watched().unwrap(), []);
    });
}

#[test]
fn watchers_are_woken_in_the_order_in_which_they_began_to_watch() {
    on_each_store(|store| {
        // No index of PostgreSQL's could hold this topic.
        let long = &String::from_iter((0..4000).map(|n| format!("{}\0", n * n)));
        let rest = |id, watches: &[(&str, &str)]| {
            append(store, id, 0);
            assert_eq!(pick(store, "v", 0, 1).0, id);
            store.put_back("v", 0, &[resting(id, None, watches)]).unwrap();
        };
        rest("c", &[(long, "1"), ("dropped", "")]);
        rest("b", &[(long, "2")]);
        rest("a", &[(long, "1"), ("u", "1"), ("u", "1")]);
        rest("d", &[(long, "1")]);
        rest("c", &[(long, "1")]);
        assert_eq!(
            store.watched().unwrap(),
            [(&**long, "1"), (long, "2"), ("u", "1")].each_ref().map(watch)
        );
        let wake = |stamp, most| {
            let count = store.wake_watchers(long, stamp, 1, most).unwrap();
            (count, pick(store, "w", 1, 9).0)
        };
        assert_eq!(wake(Some("3"), 9), (0, "".into()));
        assert_eq!(wake(Some("1"), 1), (1, "c".into()));
        assert_eq!(wake(None, 1), (1, "b".into()));
        assert_eq!(wake(Some("1"), usize::MAX), (2, "ad".into()));
        assert_eq!(store.watched().unwrap(), [watch(&("u", "1"))]);

        let stamps = Vec::from_iter((10..40).map(|n| n.to_string()));
        rest("e", &Vec::from_iter(stamps.iter().map(|stamp| ("v", &**stamp))));
        assert_eq!(store.watched().unwrap().len(), 31);
    });
}

#[test]
fn a_listener_hears_of_an_append() {
    let folder = tempfile::tempdir().unwrap();
    let [listener, writer] = [(); 2].map(|()| SqlStore::open(&folder.path().join("s")).unwrap());
    let (ring, rung) = channel();
    let _guard = listener.listen(Box::new(move || _ = ring.send(()))).unwrap();
    append(&writer, "a", 0);
    rung.recv_timeout(Duration::from_secs(60)).unwrap();
    assert_eq!(pick(&listener, "v", 0, 1).0, "a");
}

/// A process does not hear itself on a server, and behind a pooler it hears no one.
#[test]
fn a_listener_on_a_server_hears_others_and_outlasts_its_connection() {
    let is_direct =
        std::env::var("WHIP_TEST_POSTGRES_PORT") == std::env::var("WHIP_TEST_POSTGRES_DIRECT");
    let Some(address) = testing::new_address() else { return };
    let (store, (ring, rung)) = (testing::store(&address), channel());
    let _guard = store.listen(Box::new(move || _ = ring.send(()))).unwrap();
    let hears = || rung.recv_timeout(Duration::from_secs(60)).is_ok();
    // It rings whenever it has begun to listen.
    assert_eq!(hears(), is_direct);
    let listener = "pg_stat_activity WHERE query = 'LISTEN \"' || current_schema() || '\"'";
    for statement in [
        "SELECT pg_notify(current_schema(), 'another')".into(),
        format!("SELECT pg_terminate_backend(pid) FROM {listener}"),
    ] {
        testing::execute(&address, &statement).unwrap();
        assert_eq!(hears(), is_direct, "{statement}");
    }
}
