//! The durable path against its floor: `turns` on SQLite, beside raw inserts of the same events in
//! the same transactions, with the same journal and sync setting.

use rusqlite::Connection;
use std::cell::Cell;
use std::ops::ControlFlow;
use std::time::Instant;
use whip_bench::workloads::{Workload, sized};
use whip_core::time::Millis;
use whip_engine::clock::Clock;
use whip_engine::dev::Bounds;
use whip_engine::driver::Driver;
use whip_engine::instance::{Environment, Instance};
use whip_engine::providers::Providers;
use whip_optimized::Optimized;
use whip_store::workspace::Workspace;
use whip_store::{SqlStore, Store};

const RUNS: usize = 3;

/// Never gives one moment twice, so the events of one moment are those of one transaction.
struct Ticking(Cell<Millis>);

impl Clock for Ticking {
    fn now(&self) -> Millis {
        self.0.replace(self.0.get() + 1)
    }

    fn sleep_until(&self, moment: Millis) {
        self.0.update(|now| now.max(moment));
    }
}

/// Gives the seconds, and each event's moment and JSON.
fn turns(size: u64) -> (f64, Vec<(Millis, String)>) {
    let (workload, folder) = (Workload::named("turns").unwrap(), tempfile::tempdir().unwrap());
    let (program, input) = (workload.program(), sized(size));
    let store = SqlStore::open(&folder.path().join("store.sqlite")).unwrap();
    let (clock, workspace) = (Ticking(Cell::new(0)), Workspace::default());
    let kernel = &|program| Box::new(Optimized::new(program)) as _;
    let environment = Environment { store: Some(&store), clock: &clock, kernel };

    let began = Instant::now();
    let mut instance = Instance::start(environment, program, workload.source, input).unwrap();
    let mut driver = Driver::new(environment, &workspace, Providers::default());
    driver.develop(&mut instance, &Bounds::default()).unwrap();
    let seconds = began.elapsed().as_secs_f64();

    let lifecycle = instance.lifecycle();
    assert_eq!(lifecycle.terminal.as_ref().unwrap().payload.to_plain(), workload.terminal(size));
    let mut events = vec![];
    let read = store.read(&lifecycle.id, &mut |entry| {
        events.push((entry.occurred_at, serde_json::to_string(&entry.event).unwrap()));
        ControlFlow::Continue(())
    });
    read.map(|()| (seconds, events)).unwrap()
}

fn raw_inserts(events: &[(Millis, String)]) -> f64 {
    let folder = tempfile::tempdir().unwrap();
    let mut raw = Connection::open(folder.path().join("raw.sqlite")).unwrap();
    raw.execute_batch(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;
         CREATE TABLE events (sequence INTEGER PRIMARY KEY, event TEXT)",
    )
    .unwrap();
    let began = Instant::now();
    for batch in events.chunk_by(|a, b| a.0 == b.0) {
        let write = raw.transaction().unwrap();
        let mut insert = write.prepare_cached("INSERT INTO events (event) VALUES (?)").unwrap();
        for (_, event) in batch {
            insert.execute([event]).unwrap();
        }
        drop(insert);
        write.commit().unwrap();
    }
    began.elapsed().as_secs_f64()
}

fn main() {
    let [small, large] = [2_000, 20_000].map(|size| {
        let (mut ours, mut raw, mut events) = (f64::MAX, f64::MAX, vec![]);
        for _ in 0..RUNS {
            let seconds;
            (seconds, events) = turns(size);
            (ours, raw) = (ours.min(seconds), raw.min(raw_inserts(&events)));
        }
        let (count, transactions) = (events.len(), events.chunk_by(|a, b| a.0 == b.0).count());
        println!(
            "{size} turns: {count} events in {transactions} transactions, {:.0} a second; \
             raw inserts {:.0} a second; ratio {:.2}",
            count as f64 / ours,
            count as f64 / raw,
            raw / ours,
        );
        ours
    });
    println!("ten times the turns take {:.1} times as long", large / small);
}
