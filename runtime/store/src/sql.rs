//! The store, on the tables of either database.

use crate::database::Database;
use crate::driver::Tables;
use crate::schema::FORMAT;
use crate::{
    Append, BlobStore, Head, Question, Snapshots, Store, StoreError, StoredProgram, Visitor,
};
use std::cell::{Cell, OnceCell, RefCell};
use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;
use whip_core::ir::Program;

/// Replaying this many events costs about what starting a process does.
const SNAPSHOT_INTERVAL: u64 = 256;

/// How many parsed programs are kept before all are let go.
const PARSED_PROGRAMS: usize = 256;

pub struct SqlStore {
    /// A store in memory has none until it is used.
    tables: OnceCell<Box<dyn Tables>>,
    pub(crate) snapshot_interval: u64,
    /// By digest.
    parsed: RefCell<HashMap<String, Arc<Program>>>,
    pub(crate) is_pick_unanswered: Cell<bool>,
}

impl SqlStore {
    /// Opens a SQLite file, making it and its folder if it is missing or empty. Any other file
    /// that is not a store of this or an earlier version is refused and left as it is.
    pub fn open(path: &Path) -> Result<Self, StoreError> {
        Ok(Self::on(Box::new(Database::open(path, &FORMAT)?)))
    }

    pub fn on(tables: Box<dyn Tables>) -> Self {
        Self { tables: tables.into(), snapshot_interval: SNAPSHOT_INTERVAL, ..Self::in_memory() }
    }

    /// A store that lasts as long as the process, and keeps no snapshots.
    pub fn in_memory() -> Self {
        let (tables, parsed, is_pick_unanswered) = Default::default();
        Self { tables, snapshot_interval: u64::MAX, parsed, is_pick_unanswered }
    }

    /// With 0, it keeps none.
    pub fn with_snapshots_every(self, events: u64) -> Self {
        Self { snapshot_interval: if events == 0 { u64::MAX } else { events }, ..self }
    }

    pub fn tables(&self) -> &dyn Tables {
        &**self.tables.get_or_init(|| {
            Box::new(Database::in_memory(&FORMAT).expect("there is memory for empty tables"))
        })
    }

    fn questions_where(
        &self,
        condition: &str,
        given: impl crate::driver::Given,
    ) -> Result<Vec<(u64, Question)>, StoreError> {
        let query = format!("SELECT number, question FROM inbox WHERE {condition} ORDER BY number");
        let rows: Vec<(u64, String)> = self.tables().rows(&query, given)?;
        rows.iter().map(|(number, json)| Ok((*number, self.tables().parse(json)?))).collect()
    }
}

impl Store for SqlStore {
    fn append(&self, append: &Append) -> Result<(), StoreError> {
        self.write_log(append)
    }

    fn read_after(&self, instance: &str, seen: u64, visit: &mut Visitor) -> Result<(), StoreError> {
        self.read_log(instance, seen, visit)
    }

    fn head(&self, instance: &str) -> Result<Option<Head>, StoreError> {
        Ok(self.find_head(instance)?.map(|(_, head)| head))
    }

    fn program(&self, instance: &str, version: &str) -> Result<Option<StoredProgram>, StoreError> {
        let find = format!("SELECT source, ir FROM programs WHERE digest = ({DIGEST})");
        let found = self.tables().rows(&find, [instance, version])?.pop();
        Ok(found.map(|(source, ir)| StoredProgram { version: version.into(), source, ir }))
    }

    fn parsed_program(
        &self,
        instance: &str,
        version: &str,
    ) -> Result<Result<Arc<Program>, String>, StoreError> {
        let missing = || Ok(Err("its program is missing".into()));
        let Some(digest) = self.tables().cell::<String>(DIGEST, [instance, version])? else {
            return missing();
        };
        if let Some(program) = self.parsed.borrow().get(&digest) {
            return Ok(Ok(program.clone()));
        }
        let find = "SELECT ir FROM programs WHERE digest = ?1";
        let Some(ir) = self.tables().cell::<String>(find, [&digest])? else { return missing() };
        let program = Program::from_json(&ir).map(Arc::new).map_err(|error| error.to_string());
        Ok(program.inspect(|program| {
            let mut parsed = self.parsed.borrow_mut();
            if parsed.len() == PARSED_PROGRAMS {
                parsed.clear();
            }
            parsed.insert(digest, program.clone());
        }))
    }

    fn instances(&self) -> Result<Vec<String>, StoreError> {
        self.tables().column("SELECT id FROM instances ORDER BY number", ())
    }

    fn post(&self, question: &Question) -> Result<u64, StoreError> {
        let tables = self.tables();
        let find = || tables.cell("SELECT number FROM inbox WHERE key = ?1", [&question.key]);
        // Every worker pass posts each open question again, which should not cost a write.
        if let Some(number) = find()? {
            return Ok(number);
        }
        tables.write(|| {
            if let Some(number) = find()? {
                return Ok(number);
            }
            let number = self.next_question(1)?;
            let row =
                (number, &question.key, crate::metadata::encode(question), &question.instance);
            tables.run("INSERT INTO inbox VALUES (?1, ?2, ?3, ?4)", row).map(|_| number)
        })
    }

    fn question(&self, number: u64) -> Result<Option<Question>, StoreError> {
        Ok(self.questions_where("number = ?1", [number])?.pop().map(|(_, question)| question))
    }

    fn questions(&self, instance: Option<&str>) -> Result<Vec<(u64, Question)>, StoreError> {
        match instance {
            Some(instance) => self.questions_where("instance = ?1", [instance]),
            None => self.questions_where("true", ()),
        }
    }

    fn check_identity(&self) -> Result<(), StoreError> {
        self.tables().check_identity()
    }

    fn snapshots(&self) -> &dyn Snapshots {
        self
    }

    fn blobs(&self) -> &dyn BlobStore {
        self
    }
}

impl SqlStore {
    /// The last number is kept apart, so that none comes again when its question is pruned.
    pub(crate) fn next_question(&self, least: u64) -> Result<u64, StoreError> {
        let next =
            "UPDATE last_question SET number = CASE WHEN number < ?1 THEN ?1 ELSE number + 1 END
            RETURNING number";
        let next = self.tables().cell(next, [least]);
        self.tables().sound(next?.ok_or("the inbox has lost its count"))
    }
}

const DIGEST: &str = "SELECT digest FROM instance_programs
    WHERE instance = (SELECT number FROM instances WHERE id = ?1) AND version = ?2";
