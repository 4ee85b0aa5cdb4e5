//! The database under a store or a workspace. Their statements are in the SQL that SQLite and
//! PostgreSQL share, so each operation is written once.
//!
//! Each driver also understands these:
//!
//! | Written | Means |
//! | --- | --- |
//! | `?1`, `?2` | Parameters |
//! | `clock(?1)` | The caller's time, or the database's own if several machines share it |
//! | `= ANY (?1)` | Is in a list of texts |
//! | `= ANY (ARRAY(SELECT …))` | Is in the subquery, which is run first |

mod bell;
mod cells;
mod sqlite;

pub(crate) use cells::read;
pub use cells::{Cell, Given, ToCell};

use crate::StoreError;
use serde::de::DeserializeOwned;
use std::any::Any;
use std::ops::ControlFlow;
use whip_core::time::Millis;

pub trait Tables {
    /// Runs one statement, and visits its rows until `each` breaks. `each` may read other rows.
    fn query(&self, statement: &str, given: &[Cell], each: &mut Rows) -> Result<(), StoreError>;

    /// Runs `work` as one transaction, or as part of the one that is open.
    fn transaction(&self, kind: Write, work: &mut Transaction) -> Result<(), StoreError>;

    /// In one transaction, runs `head`, which returns a column `number`, and then `rest`, which
    /// see those rows as the table `head` and must do nothing if it is empty. Counts the rows.
    ///
    /// A driver may run them all as one statement, so none may touch a row that another writes.
    fn chain(&self, kind: Write, head: &Statement, rest: &[Statement])
    -> Result<usize, StoreError>;

    fn unusable(&self, cause: String) -> StoreError;

    /// Tells the listeners of other processes that there is news. It is only a hint.
    fn ring(&self);

    /// Calls `ring` from another thread after each [`Self::ring`], until the guard is dropped.
    fn listen(&self, ring: Box<dyn Fn() + Send>) -> Result<Box<dyn Any>, StoreError>;

    /// Fails if the database has been deleted or replaced since it was opened.
    fn check_identity(&self) -> Result<(), StoreError>;

    /// Gives back the space of deleted rows. No transaction may be open.
    fn reclaim(&self) -> Result<(), StoreError>;

    /// Until the open transaction ends, keeps every other from writing to this table.
    fn exclude_writers(&self, _table: &str) -> Result<(), StoreError> {
        Ok(())
    }

    /// Whether a transaction that may have committed is run again, as after a lost connection.
    fn repeats(&self) -> bool {
        false
    }

    /// The time by which things expire. Tables that several machines share have their own.
    fn now(&self, callers: Millis) -> Result<Millis, StoreError> {
        Ok(callers)
    }

    /// How long the open transaction waited to begin, by which its caller's time is out of date.
    fn waited(&self) -> Millis {
        0
    }

    /// When the server last began to take writes, if there is a server.
    fn serving_since(&self) -> Result<Option<Millis>, StoreError> {
        Ok(None)
    }
}

/// What a transaction needs. SQLite has one writer at a time whatever is asked.
#[derive(Clone, Copy, PartialEq)]
pub enum Write {
    /// It is on the disk when it returns, and no other of this kind runs meanwhile.
    Exclusive,
    /// It is on the disk when it returns, and holds only the rows that it writes.
    Durable,
    /// A power cut may undo it, with all that followed it.
    Unsynced,
}

pub type Transaction<'a> = dyn FnMut() -> Result<(), StoreError> + 'a;

pub type Rows<'a> = dyn FnMut(&[Cell]) -> Result<ControlFlow<()>, StoreError> + 'a;

pub struct Statement<'a> {
    pub sql: &'a str,
    pub given: Vec<Cell<'a>>,
}

impl<'a> Statement<'a> {
    pub fn new<const N: usize>(sql: &'a str, given: [Cell<'a>; N]) -> Self {
        Self { sql, given: given.into() }
    }
}

impl dyn Tables + '_ {
    /// `given` is a tuple or an array, and so is a `T`, unless it is a struct with a field a column.
    pub fn rows<T: DeserializeOwned>(
        &self,
        statement: &str,
        given: impl Given,
    ) -> Result<Vec<T>, StoreError> {
        let mut rows = vec![];
        self.query(statement, &given.cells(), &mut |row| {
            rows.push(self.sound(read(row))?);
            Ok(ControlFlow::Continue(()))
        })?;
        Ok(rows)
    }

    /// The only column of every row.
    pub fn column<T: DeserializeOwned>(
        &self,
        statement: &str,
        given: impl Given,
    ) -> Result<Vec<T>, StoreError> {
        Ok(self.rows::<(T,)>(statement, given)?.into_iter().map(|(cell,)| cell).collect())
    }

    /// The only column of the first row.
    pub fn cell<T: DeserializeOwned>(
        &self,
        statement: &str,
        given: impl Given,
    ) -> Result<Option<T>, StoreError> {
        Ok(self.column(statement, given)?.into_iter().next())
    }

    /// Says whether the statement gave a row.
    pub fn run(&self, statement: &str, given: impl Given) -> Result<bool, StoreError> {
        let mut has_row = false;
        self.query(statement, &given.cells(), &mut |_| {
            has_row = true;
            Ok(ControlFlow::Continue(()))
        })?;
        Ok(has_row)
    }

    /// Reads a cell that holds JSON.
    pub fn parse<T: DeserializeOwned>(&self, json: &str) -> Result<T, StoreError> {
        self.sound(whip_core::json::read(json))
    }

    pub(crate) fn sound<T>(
        &self,
        read: Result<T, impl std::fmt::Display>,
    ) -> Result<T, StoreError> {
        read.map_err(|error| self.unusable(format!("a row is damaged: {error}")))
    }

    /// An exclusive transaction, with a result. Running `work` twice must do no harm.
    pub fn write<T>(&self, work: impl FnMut() -> Result<T, StoreError>) -> Result<T, StoreError> {
        self.write_as(Write::Exclusive, work)
    }

    pub fn write_as<T>(
        &self,
        kind: Write,
        mut work: impl FnMut() -> Result<T, StoreError>,
    ) -> Result<T, StoreError> {
        let mut result = None;
        self.transaction(kind, &mut || work().map(|done| result = Some(done)))?;
        Ok(result.expect("a transaction that committed has run"))
    }

    /// [`Tables::chain`], a statement at a time.
    pub fn chain_in_turn(
        &self,
        kind: Write,
        head: &Statement,
        rest: &[Statement],
    ) -> Result<usize, StoreError> {
        self.write_as(kind, || {
            let numbers: Vec<i64> = self.column(head.sql, &head.given[..])?;
            for Statement { sql, given } in rest {
                let last = given.len() + 1;
                let sql = format!("WITH head AS (SELECT CAST(?{last} AS BIGINT) AS number) {sql}");
                for number in &numbers {
                    let given = given.iter().map(ToCell::cell).chain([number.cell()]);
                    self.run(&sql, &Vec::from_iter(given)[..])?;
                }
            }
            Ok(numbers.len())
        })
    }
}
