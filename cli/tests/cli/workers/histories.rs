//! What a trial leaves in the folder `WHIP_HISTORIES`, for `scripts/formal/check-histories.sh`.

use crate::Folder;
use std::ops::ControlFlow;
use std::path::Path;
use whip_store::{SqlStore, Store};

/// Begins a command of the rule whose fact is `job`. It notes its number, and for a history the time.
pub fn note_start() -> String {
    let timed =
        std::env::var_os("WHIP_HISTORIES").map(|_| "echo {{ job.n }} $(date +%s%3N) >> starts; ");
    [timed.unwrap_or_default(), "echo {{ job.n }} >> ran"].concat()
}

impl Folder {
    /// `effect` gives the ordinal that a command has in the nth instance, if it is that one's.
    pub fn keep_histories(&self, ids: &[String], effect: impl Fn(usize, usize) -> Option<usize>) {
        let Some(kept) = std::env::var_os("WHIP_HISTORIES") else { return };
        let store = match self.store() {
            Some((_, address)) => whip_postgres::testing::store(address),
            None => SqlStore::open(&self.path(".whipplescript/store.sqlite")).unwrap(),
        };
        let starts = std::fs::read_to_string(self.path("starts")).unwrap_or_default();
        for (nth, id) in ids.iter().enumerate() {
            let starts = starts.lines().filter_map(|line| {
                let (command, at) = line.split_once(' ').unwrap();
                Some((at.parse::<i64>().unwrap(), effect(nth, command.parse().unwrap())?))
            });
            let mut log = vec![];
            let read = store.read(id, &mut |entry| {
                log.push((entry.occurred_at, entry.event.clone()));
                ControlFlow::Continue(())
            });
            read.unwrap();
            let trial =
                serde_json::json!({"instance": id, "log": log, "starts": Vec::from_iter(starts)});
            std::fs::create_dir_all(&kept).unwrap();
            std::fs::write(Path::new(&kept).join(format!("{id}.json")), trial.to_string()).unwrap();
        }
    }
}
