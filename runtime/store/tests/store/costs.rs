//! No call of a worker's reads more as the store gets more instances.

use crate::logs::question;
use crate::{append, next, read};
use std::any::Any;
use std::ops::ControlFlow;
use whip_postgres::testing;
use whip_store::driver::{Cell, Rows, Statement, Tables, Transaction, Write};
use whip_store::{
    Agenda, Append, Metadata, Resting, SqlStore, Store, StoreError, StoredProgram, Watch,
};

const LARGE: [&str; 7] =
    ["instances", "batches", "programs", "instance_programs", "metadata", "inbox", "watches"];

fn watching(instance: &str) -> [Resting; 1] {
    let watches = vec![Watch { topic: "t".into(), stamp: "s".into() }];
    [Resting { instance: instance.into(), wait: None, watches }]
}

fn make_every_call(store: &SqlStore, id: &str) {
    let programs = &[StoredProgram { version: "v".into(), source: id.into(), ir: "".into() }];
    let metadata = &[(format!("k/{id}"), Some("1".into())), ("gone".into(), None)];
    store
        .append(&Append { programs, metadata, wakes: &["7".into()], ..next(store, id, 0) })
        .unwrap();
    append(store, id, 0);
    assert_eq!(read(store, id, 1).unwrap().len(), 1);
    store.program(id, "v").unwrap().unwrap();
    store.keys_under("k/").unwrap();
    store.question(store.post(&question(id, id)).unwrap()).unwrap().unwrap();
    store.questions(Some(id)).unwrap();
    store.pick("dead", 0, 1, 0).unwrap();
    for stamp in [None, Some("s")] {
        let instance = store.pick(id, 1, 4, 100).unwrap().instances.remove(0);
        store.put_back(id, 1, &watching(&instance)).unwrap();
        store.watched().unwrap();
        assert_eq!(store.wake_watchers("t", stamp, 1, 1).unwrap(), 1);
    }
    store.pick(id, 1, 4, 100).unwrap();
    store.hold(id, 1, 100).unwrap();
    store.wake(id, 1).unwrap();
}

/// Refuses a statement whose plan walks a table that grows, or sorts.
struct Planned(SqlStore);

impl Tables for Planned {
    fn query(&self, statement: &str, given: &[Cell], each: &mut Rows) -> Result<(), StoreError> {
        self.0.tables().query(&format!("EXPLAIN QUERY PLAN {statement}"), given, &mut |row| {
            let Cell::Text(step) = &row[3] else { panic!("{row:?}") };
            let scanned = step.strip_prefix("SCAN ").and_then(|it| it.split(' ').next());
            let is_first_only = step.ends_with("COVERING INDEX watches_by_watch");
            let walks = scanned.is_some_and(|it| LARGE.contains(&it)) && !is_first_only;
            assert!(!walks && !step.contains("ORDER BY"), "{step}: {statement}");
            Ok(ControlFlow::Continue(()))
        })?;
        self.0.tables().query(statement, given, each)
    }

    fn transaction(&self, kind: Write, work: &mut Transaction) -> Result<(), StoreError> {
        self.0.tables().transaction(kind, work)
    }

    fn chain(
        &self,
        kind: Write,
        head: &Statement,
        rest: &[Statement],
    ) -> Result<usize, StoreError> {
        (self as &dyn Tables).chain_in_turn(kind, head, rest)
    }

    fn unusable(&self, cause: String) -> StoreError {
        self.0.tables().unusable(cause)
    }

    fn ring(&self) {}

    fn listen(&self, ring: Box<dyn Fn() + Send>) -> Result<Box<dyn Any>, StoreError> {
        self.0.listen(ring)
    }

    fn check_identity(&self) -> Result<(), StoreError> {
        self.0.check_identity()
    }

    fn reclaim(&self) -> Result<(), StoreError> {
        self.0.tables().reclaim()
    }
}

#[test]
fn no_plan_of_sqlites_walks_a_table() {
    make_every_call(&SqlStore::on(Box::new(Planned(SqlStore::in_memory()))), "a");
}

/// The plans are made while the tables are empty, and again once the server has seen them full.
#[test]
fn postgres_reads_few_rows_of_many() {
    let Some(address) = testing::new_address() else { return };
    let store = &testing::clockless_store(&address);
    make_every_call(store, "a");
    store.put_back("a", 1, &watching("a")).unwrap();
    let fill = "INSERT INTO instances (id, sequence, due_at, worker)
            SELECT n, 1, (ARRAY[NULL, 0, 9, NULL])[n % 4 + 1], CASE WHEN n % 4 = 3 THEN 'busy' END
            FROM generate_series(1, 8000) AS n;
        INSERT INTO holders VALUES ('busy', 999);
        INSERT INTO batches SELECT number, 1, 1, 0, 1, 0, 0, '' FROM instances WHERE id <> 'a';
        INSERT INTO instance_programs SELECT number, 'w', id FROM instances;
        INSERT INTO programs SELECT id, '', '' FROM instances;
        INSERT INTO metadata SELECT 'm/' || id, '' FROM instances;
        INSERT INTO inbox SELECT -number, 'q' || id, '', 'i' || id FROM instances;
        INSERT INTO watches (instance, watch_key, topic_key, topic, stamp)
            SELECT instances.number, watch_key, topic_key, 't', 's' FROM instances, watches
            ON CONFLICT DO NOTHING";
    testing::execute(&address, fill).unwrap();
    let rows = "SELECT CAST(sum(pg_stat_get_xact_tuples_returned(oid)) AS BIGINT) FROM pg_class
        WHERE relnamespace = to_regnamespace(current_schema())";
    let rows = || store.tables().cell::<u64>(rows, ()).unwrap().unwrap();
    for id in ["b", "c"] {
        let read = store.tables().write(|| {
            let before = rows();
            make_every_call(store, id);
            Ok(rows() - before)
        });
        assert!(matches!(read, Ok(10..500)), "{id}: {read:?}");
        testing::execute(&address, &format!("ANALYZE holders, {}", LARGE.join(", "))).unwrap();
    }
}
