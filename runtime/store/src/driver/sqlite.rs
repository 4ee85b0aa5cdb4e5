//! The driver for SQLite.

use super::{Cell, Rows, Statement, Tables, Transaction, Write, bell};
use crate::StoreError;
use crate::database::{Cause, Database};
use rusqlite::types::ValueRef;
use std::any::Any;
use std::borrow::Cow;
use whip_core::time::Millis;

impl Tables for Database {
    fn query(&self, statement: &str, given: &[Cell], each: &mut Rows) -> Result<(), StoreError> {
        self.read(|connection| {
            let mut statement = connection.prepare_cached(&in_dialect(statement))?;
            for (at, cell) in (1..).zip(given) {
                match cell {
                    Cell::Null => statement.raw_bind_parameter(at, None::<i64>),
                    Cell::Integer(number) => statement.raw_bind_parameter(at, *number),
                    Cell::Text(text) => statement.raw_bind_parameter(at, &**text),
                    Cell::Blob(bytes) => statement.raw_bind_parameter(at, *bytes),
                    Cell::List(all) => {
                        statement.raw_bind_parameter(at, serde_json::to_string(all)?)
                    }
                }?;
            }
            let (columns, mut rows) = (statement.column_count(), statement.raw_query());
            while let Some(row) = rows.next()? {
                let cells = (0..columns).map(|at| row.get_ref(at).map(cell));
                match each(&cells.collect::<Result<Vec<_>, _>>()?) {
                    Ok(flow) if flow.is_continue() => {}
                    stopped => return Ok(stopped.map(drop)),
                }
            }
            Ok(Ok(()))
        })?
    }

    fn transaction(&self, kind: Write, work: &mut Transaction) -> Result<(), StoreError> {
        self.transact(kind != Write::Unsynced, work)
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
        self.explained(Cause::Other(cause))
    }

    fn ring(&self) {
        self.path().inspect(|path| bell::ring(path));
    }

    fn listen(&self, ring: Box<dyn Fn() + Send>) -> Result<Box<dyn Any>, StoreError> {
        let Some(path) = self.path() else { return Ok(Box::new(())) };
        bell::listen(path, ring).map_err(|it| self.unusable(format!("cannot watch it: {it}")))
    }

    fn check_identity(&self) -> Result<(), StoreError> {
        self.read(|_| self.check_files())
    }

    /// It rewrites the whole file, which is not worth it for the few pages that will soon be used again.
    fn reclaim(&self) -> Result<(), StoreError> {
        let is_sparse = "SELECT 1 FROM pragma_freelist_count, pragma_page_count
            WHERE freelist_count * 8 >= page_count";
        match (self as &dyn Tables).run(is_sparse, ())? {
            true => {
                self.read(|it| Ok(it.execute_batch("VACUUM; PRAGMA wal_checkpoint(TRUNCATE)")?))
            }
            false => Ok(()),
        }
    }

    fn waited(&self) -> Millis {
        self.lock_wait().as_millis() as Millis
    }
}

/// Text that is not UTF-8 is damaged, which is for its reader to say.
fn cell(value: ValueRef) -> Cell {
    match value {
        ValueRef::Null => Cell::Null,
        ValueRef::Integer(number) => Cell::Integer(number),
        ValueRef::Real(number) => Cell::Integer(number as i64),
        ValueRef::Text(bytes) => {
            str::from_utf8(bytes).map_or(Cell::Blob(bytes), |text| Cell::Text(text.into()))
        }
        ValueRef::Blob(bytes) => Cell::Blob(bytes),
    }
}

pub(crate) fn in_dialect(statement: &str) -> Cow<'_, str> {
    if !statement.contains("clock(") && !statement.contains("= ANY (") {
        return statement.into();
    }
    let mut sql = statement.replace("clock(", "(").replace("= ANY (ARRAY(", "IN (SELECT * FROM (");
    while let Some((before, rest)) = sql.split_once("= ANY (") {
        sql = format!("{before}IN (SELECT value FROM json_each({}", rest.replacen(')', "))", 1));
    }
    sql.into()
}
