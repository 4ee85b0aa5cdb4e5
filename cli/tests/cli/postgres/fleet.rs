//! Many instances that each append a line to a file, and the workers that serve them.

use crate::Folder;
use crate::workers::Process;
use crate::workers::histories::note_start;
use std::collections::BTreeSet;

/// Every tenth command lasts while the file `hold` is there.
const SOURCE: &str = r#"use std.script
workflow Main(job: Job) -> bool
class Job { n int  lasts bool }
rule run when Job as job => {
  exec "NOTE_START; while test {{ job.lasts }} = true -a -e hold; do sleep 0.1; done" as line
  after line succeeds { complete result true }
  after line fails { complete result false }
}"#;

pub struct Fleet {
    pub folder: Folder,
    /// The nth writes the line n.
    pub ids: Vec<String>,
}

impl Fleet {
    /// `WHIP_INSTANCES` instances, started and not stepped.
    pub fn started() -> Self {
        let folder = Folder::with(SOURCE.replace("NOTE_START", &note_start()));
        assert!(folder.store().is_some(), "run scripts/check-postgres.sh");
        let count = std::env::var("WHIP_INSTANCES").map_or(100, |count| count.parse().unwrap());
        let start = |n: usize| {
            let input = serde_json::json!({"job": {"n": n, "lasts": n.is_multiple_of(10)}});
            folder.instance(&["start", "main.whip", "--input", &input.to_string()])
        };
        Self { ids: (0..count).map(start).collect(), folder }
    }

    pub fn worker(&self, lease: &str) -> Process {
        self.folder.spawn(lease, &["worker", "--follow"])
    }

    pub fn is_finished(&self) -> bool {
        let ran = self.folder.whip(&["instances", "--json"]);
        ran.code == 0 && ran.json().as_array().unwrap().iter().all(|it| it["status"] == "completed")
    }

    pub fn keep_histories(&self) {
        self.folder.keep_histories(&self.ids, |nth, command| (command == nth).then_some(1));
    }

    /// Fails if one is there twice.
    pub fn lines(&self) -> BTreeSet<usize> {
        let lines = self.folder.ran();
        let distinct: BTreeSet<_> = lines.iter().map(|line| line.parse().unwrap()).collect();
        assert_eq!(distinct.len(), lines.len(), "a command ran twice");
        distinct
    }
}
