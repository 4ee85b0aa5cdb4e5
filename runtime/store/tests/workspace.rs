//! The workspace's operations by themselves, with the time and the effect's key given.

use serde_json::json;
use whip_core::time::Millis;
use whip_postgres::testing;
use whip_store::workspace::{Declined, NewIssue, OFFER_LASTS, Resource, Stamp, Tracker, Workspace};

const GATE: Resource = Resource { owner: "Main", name: "gate", key: "north" };

fn at(now: Millis) -> Stamp<'static> {
    Stamp { now, key: None }
}

fn keyed(key: &str, now: Millis) -> Stamp<'_> {
    Stamp { now, key: Some(key) }
}

/// In memory, or under `scripts/check-postgres.sh` on its server.
fn workspace() -> &'static Workspace {
    Box::leak(testing::new_address().map(|it| testing::workspace(&it)).unwrap_or_default().into())
}

fn tracker_with(issues: usize) -> &'static Tracker {
    let tracker = workspace().tracker().unwrap();
    let new = NewIssue { queue: "chores".into(), title: "Sweep".into(), ..NewIssue::default() };
    for _ in 0..issues {
        tracker.file(&new, at(0)).unwrap().unwrap();
    }
    tracker
}

#[test]
fn a_claim_excludes_everyone_until_it_expires() {
    let tracker = tracker_with(1);
    let claim = |holder, now| tracker.claim("WS-1", holder, Some(10), at(now)).unwrap().is_ok();
    assert_eq!([claim("a", 0), claim("a", 1), claim("b", 9)], [true, false, false]);
    tracker.renew("WS-1", Some("a"), None, at(9)).unwrap().unwrap();
    assert_eq!([claim("b", 18), claim("b", 19)], [false, true]);

    assert!(tracker.renew("WS-1", Some("a"), None, at(20)).unwrap().is_err());
    let freed = tracker.release("WS-1", at(20)).unwrap().unwrap();
    assert_eq!((freed.is_ready(), freed.releases), (true, 1));
}

#[test]
fn a_repeated_key_gets_its_first_result_and_changes_nothing() {
    let tracker = tracker_with(0);
    let file = || tracker.file(&NewIssue::default(), keyed("file", 0)).unwrap().unwrap().id();
    assert_eq!([file(), file()], ["WS-1", "WS-1"]);
    let claim = |key| tracker.claim("WS-1", "a", None, keyed(key, 0)).unwrap().is_ok();
    assert_eq!([claim("won"), claim("won"), claim("lost")], [true, true, false]);
    tracker.release_all("a", 0).unwrap();
    assert_eq!([claim("won"), claim("lost")], [true, false]);
    assert!(tracker.show("WS-1", 0).unwrap().unwrap().is_ready());

    let store = workspace().coordination().unwrap();
    let spend = |key| store.consume(GATE, "today", 10, 4, keyed(key, 0)).unwrap().remaining;
    assert_eq!([spend("a"), spend("a"), spend("b")], [6, 6, 2]);
    let append = |key| store.append(GATE, &json!({}), "me", 10, keyed(key, 0)).unwrap();
    assert_eq!([append("c"), append("c"), append("d")], [1, 1, 2]);
}

#[test]
fn a_dependency_blocks_while_it_is_open_and_never_loops() {
    let tracker = tracker_with(3);
    let depend = |id, on| tracker.depend(id, on, 0).unwrap().map(|issue| issue.blocked_by);
    assert_eq!([depend("WS-1", "WS-2"), depend("WS-2", "WS-3")], [Ok(vec![2]), Ok(vec![3])]);
    for on in ["WS-1", "WS-3"] {
        assert_eq!(depend("WS-3", on), Err(Declined::Cycle("WS-3".into())));
    }
    assert_eq!(depend("WS-3", "WS-03"), Err(Declined::Unknown("WS-03".into())));
    let ready = || tracker.show("WS-1", 0).unwrap().unwrap().is_ready();
    tracker.cancel("WS-2", at(0)).unwrap().unwrap();
    assert!(ready());
    tracker.reopen("WS-2", at(0)).unwrap().unwrap();
    assert!(!ready());
}

#[test]
fn a_lease_has_as_many_holders_as_slots() {
    let store = workspace().coordination().unwrap();
    let acquire = |holder, now| store.acquire(GATE, holder, (2, 10), 0, at(now)).unwrap();
    assert_eq!([acquire("a", 0), acquire("b", 1), acquire("c", 2)], [true, true, false]);
    assert!(acquire("a", 3), "a holder needs no second slot");
    assert_eq!(store.renew(GATE, "b", 50, at(5)).unwrap(), Some(55));
    assert_eq!(store.renew(GATE, "a", 50, at(10)).unwrap(), None);
    assert_eq!([acquire("c", 11), acquire("d", 11)], [true, false]);
    assert_eq!(
        ["d", "b"].map(|holder| store.release(GATE, holder, at(12)).unwrap()),
        [false, true]
    );
    let holders: Vec<_> = store.holds(12).unwrap().into_iter().map(|hold| hold.holder).collect();
    assert_eq!(holders, ["c"]);
}

#[test]
fn a_slot_goes_to_the_first_in_line() {
    let store = workspace().coordination().unwrap();
    let acquire =
        |holder, wait, now| store.acquire(GATE, holder, (1, 60_000), wait, at(now)).unwrap();
    let offers = |now| store.recent_offers(now, 0).unwrap();
    assert!(acquire("a", 0, 0));
    for waiter in ["b", "c", "d", "e"] {
        assert!(!acquire(waiter, if waiter == "c" { 5 } else { 500_000 }, 1));
    }
    store.release(GATE, "a", at(10)).unwrap();
    assert_eq!(offers(10), ["b"]);
    assert_eq!(
        [acquire("a", 0, 11), acquire("d", 500_000, 11), acquire("b", 9, 12)],
        [false, false, true]
    );

    // The wait of `c` is over, and `d` lets its offer lapse.
    store.release_all("b", 20).unwrap();
    assert_eq!(offers(20), ["d"]);
    let lapsed = 20 + OFFER_LASTS;
    assert!(offers(lapsed - 1).is_empty());
    assert!(offers(lapsed).contains(&"e".into()));
    assert_eq!(store.offers_to("d").unwrap(), [GATE.line()], "it must learn to ask again");
    assert_eq!([acquire("d", 500_000, lapsed), acquire("e", 9, lapsed)], [false, true]);

    // No one releases this hold.
    assert_eq!(offers(lapsed + 60_000), ["d"]);
    store.leave(&GATE.line(), "d", lapsed + 60_000).unwrap();
    assert!(acquire("a", 0, lapsed + 60_001));
}

#[test]
fn a_counter_spends_all_or_nothing_in_each_period() {
    let store = workspace().coordination().unwrap();
    let spend = |period, amount| {
        let consumption = store.consume(GATE, period, 10, amount, at(0)).unwrap();
        (consumption.spent, consumption.remaining)
    };
    let asked = [6, 5, -1, i64::MAX, 4, 0].map(|amount| spend("2026-01", amount));
    assert_eq!(asked, [(true, 4), (false, 4), (false, 4), (false, 4), (true, 0), (true, 0)]);
    assert_eq!(spend("2026-02", 1), (true, 9));
    let rows = store.counters().unwrap();
    assert_eq!((rows.len(), &*rows[0].period, rows[0].consumed), (1, "2026-02", 1));
}

#[test]
fn a_ledger_forgets_old_entries_and_not_their_numbers() {
    let store = workspace().coordination().unwrap();
    let append = |now| store.append(GATE, &json!({"at": now}), "me", 10, at(now)).unwrap();
    assert_eq!([append(0), append(100), append(105)], [1, 2, 3]);
    let retained = store.ledger_entries(110).unwrap();
    assert_eq!(retained.iter().map(|row| row.seq).collect::<Vec<_>>(), [3]);
}

#[test]
fn a_waiter_is_still_woken_after_its_slot_was_taken_for_it() {
    let store = workspace().coordination().unwrap();
    let acquire = |holder, now| store.acquire(GATE, holder, (1, 100), 1000, at(now)).unwrap();
    assert_eq!([acquire("a", 0), acquire("b", 1), acquire("b", 100)], [true, false, true]);
    assert_eq!(store.recent_offers(101, 10).unwrap(), ["b"]);
    assert_eq!(store.offers_to("b").unwrap(), [GATE.line()]);
    store.leave(&GATE.line(), "b", 102).unwrap();
    assert!(store.recent_offers(103, 10).unwrap().is_empty());
}
