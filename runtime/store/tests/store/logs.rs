use crate::{append, next, on_each_store, read};
use whip_core::event::Event;
use whip_postgres::testing;
use whip_store::{Append, Head, Metadata, Question, SqlStore, Store, StoreError, StoredProgram};

#[test]
fn the_head_has_the_time_of_the_first_ending() {
    on_each_store(|store| {
        assert_eq!(store.head("a").unwrap(), None);
        append(store, "a", 1);
        assert_eq!(store.head("a").unwrap(), Some(Head { sequence: 1, finished_at: None }));
        for now in [2, 3] {
            let events = &[Event::Cancelled, Event::Resumed];
            store.append(&Append { events, ..next(store, "a", now) }).unwrap();
        }
        append(store, "a", 4);
        assert_eq!(store.head("a").unwrap(), Some(Head { sequence: 6, finished_at: Some(2) }));
    });
}

#[test]
fn a_long_append_is_read_from_any_event_and_damage_spoils_one_batch() {
    let name = |n: u64| Event::Checkpointed { cut: format!("{n:01000}").into() };
    on_each_store(|store| {
        let events = &Vec::from_iter((1..=2000).map(name));
        store.append(&Append { events, ..next(store, "a", 1) }).unwrap();
        let ends: Vec<u64> =
            store.tables().column("SELECT sequence FROM batches ORDER BY 1", ()).unwrap();
        assert!(ends.len() > 12, "{ends:?}");
        for seen in [0, ends[9] - 1, ends[9], 1999, 2000] {
            let found =
                read(store, "a", seen).unwrap().into_iter().map(|it| (it.sequence, it.event));
            assert!(found.eq((seen + 1..=2000).map(|n| (n, name(n)))), "after {seen}");
        }

        let damage = |seen| match read(store, "a", seen) {
            Err(StoreError::Damaged { sequence, .. }) => sequence,
            other => panic!("{:?}", other.map(|it| it.len())),
        };
        let spoil = "UPDATE batches SET events = substr(events, 1, 20) WHERE sequence = ?1";
        store.tables().run(spoil, [ends[1]]).unwrap();
        assert_eq!([0, ends[0] + 1].map(damage), [ends[0] + 1, ends[0] + 2]);
        assert_eq!(read(store, "a", ends[1]).unwrap().len() as u64, 2000 - ends[1]);
        store.tables().run("DELETE FROM batches WHERE sequence > ?1", [ends[4]]).unwrap();
        assert_eq!(damage(ends[1]), ends[4] + 1);
    });
}

#[test]
fn metadata_changes_if_and_only_if_the_events_are_written() {
    on_each_store(|store| {
        let keys = ["p", "p/", "p/a", "p/\u{10ffff}x", "p0"];
        let metadata = &keys.map(|key| (key.to_string(), Some("1".into())));
        store.append(&Append { metadata, ..next(store, "a", 1) }).unwrap();
        let metadata = &[("p/a".into(), None), ("p".into(), Some("2".into()))];
        store.append(&Append { metadata, expected: 5, ..next(store, "a", 1) }).unwrap_err();
        assert_eq!(store.keys_under("p/").unwrap(), keys[1..4]);
        assert_eq!(store.keys_under("").unwrap(), keys);
        store.append(&Append { metadata, ..next(store, "a", 1) }).unwrap();
        assert_eq!(["p/a", "p"].map(|key| store.get(key).unwrap()), [None, Some("2".into())]);
    });
}

#[test]
fn a_program_is_kept_once_by_its_content() {
    on_each_store(|store| {
        let all =
            [("a", "v1", "x"), ("b", "v2", "x"), ("c", "v1", "y")].map(|(id, version, ir)| {
                (id, [StoredProgram { version: version.into(), source: "s".into(), ir: ir.into() }])
            });
        for (id, programs) in &all {
            store.append(&Append { programs, ..next(store, id, 1) }).unwrap();
        }
        for (id, [program]) in &all {
            assert_eq!(store.program(id, &program.version).unwrap().as_ref(), Some(program));
        }
        assert_eq!(store.program("a", "v2").unwrap(), None);
        assert_eq!(store.tables().cell("SELECT count(*) FROM programs", ()).unwrap(), Some(2));
    });
}

pub fn question(instance: &str, key: &str) -> Question {
    let effect = serde_json::from_str("1").unwrap();
    let (instance, key, asked_by) = (instance.into(), key.into(), "ask".into());
    Question { instance, effect, key, asked_by, prompt: "Well?".into(), choices: vec![] }
}

#[test]
fn a_question_is_posted_once() {
    on_each_store(|store| {
        let posted = [("a", "k"), ("b", "l"), ("a", "k"), ("a", "m")];
        assert_eq!(posted.map(|(id, key)| store.post(&question(id, key)).unwrap()), [1, 2, 1, 3]);
        assert_eq!([2, 4].map(|it| store.question(it).unwrap()), [Some(question("b", "l")), None]);
        let own = [(1, question("a", "k")), (3, question("a", "m"))];
        assert_eq!(store.questions(Some("a")).unwrap(), own);
    });
}

#[test]
fn a_store_notices_that_it_was_deleted_or_replaced() {
    let complaint = |store: &SqlStore| store.check_identity().unwrap_err().to_string();
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("state/store.sqlite");
    let store = SqlStore::open(&path).unwrap();
    append(&SqlStore::open(&path).unwrap(), "a", 1);
    store.check_identity().unwrap();
    std::fs::remove_file(path.with_extension("sqlite-wal")).unwrap();
    assert!(complaint(&store).contains("`store.sqlite-wal` was deleted"));
    std::fs::remove_dir_all(path.parent().unwrap()).unwrap();
    assert!(complaint(&store).contains("`store.sqlite` was deleted"));
    SqlStore::open(&path).unwrap().check_identity().unwrap();
    assert!(complaint(&store).contains("was replaced"));

    let Some(address) = testing::new_address() else { return };
    let store = testing::store(&address);
    store.check_identity().unwrap();
    let schema = address.rsplit_once('=').unwrap().1;
    testing::execute(&address, &format!("DROP SCHEMA {schema} CASCADE")).unwrap();
    assert!(complaint(&store).contains("was deleted"));
    testing::store(&address).check_identity().unwrap();
    assert!(complaint(&store).contains("was replaced"));
}
