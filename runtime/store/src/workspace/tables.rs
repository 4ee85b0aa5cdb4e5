//! The database under a tracker or a coordination store. Their statements are in the SQL that
//! SQLite and PostgreSQL share, so each operation is written once.

use super::Stamp;
use crate::{StoreError, fresh_id};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value as Json;
use whip_core::time::Millis;

pub trait Tables {
    /// Runs one statement, whose parameters are `?1`, `?2` and so on. A parameter or a cell is a
    /// string, a whole number or null, and a row is an array.
    fn query(&self, statement: &str, given: &[Json]) -> Result<Vec<Json>, StoreError>;

    /// Runs `work` as one transaction, while no other process writes to these tables.
    fn exclusively(&self, work: &mut Transaction) -> Result<(), StoreError>;

    fn unusable(&self, cause: String) -> StoreError;

    /// Whether a transaction that may have committed is run again, as after a lost connection.
    fn repeats(&self) -> bool {
        false
    }

    /// The time by which things expire. Tables that several machines share have their own.
    fn now(&self, callers: Millis) -> Result<Millis, StoreError> {
        Ok(callers)
    }
}

pub type Transaction<'a> = dyn FnMut() -> Result<(), StoreError> + 'a;

impl dyn Tables + '_ {
    /// `given` is a tuple or an array, and so is a `T`, unless it is a struct with a field a column.
    pub fn rows<T: DeserializeOwned>(
        &self,
        statement: &str,
        given: impl Serialize,
    ) -> Result<Vec<T>, StoreError> {
        let given = serde_json::json!(given);
        let rows = self.query(statement, given.as_array().map_or(&[], Vec::as_slice))?;
        rows.into_iter().map(|row| self.sound(serde_json::from_value(row))).collect()
    }

    /// The only column of the first row.
    pub fn cell<T: DeserializeOwned>(
        &self,
        statement: &str,
        given: impl Serialize,
    ) -> Result<Option<T>, StoreError> {
        Ok(self.rows::<(T,)>(statement, given)?.into_iter().next().map(|(cell,)| cell))
    }

    /// Says whether the statement gave a row.
    pub fn run(&self, statement: &str, given: impl Serialize) -> Result<bool, StoreError> {
        Ok(!self.rows::<Json>(statement, given)?.is_empty())
    }

    /// Whether the effect with this key was run on these tables.
    pub fn has_receipt(&self, key: &str) -> Result<bool, StoreError> {
        self.run("SELECT key FROM receipts WHERE key = ?1", [key])
    }

    /// Reads a cell that holds JSON.
    pub fn parse<T: DeserializeOwned>(&self, json: &str) -> Result<T, StoreError> {
        self.sound(whip_core::json::read(json))
    }

    pub(super) fn sound<T>(&self, read: serde_json::Result<T>) -> Result<T, StoreError> {
        read.map_err(|error| self.unusable(format!("a row is damaged: {error}")))
    }

    /// [`Tables::exclusively`], with a result. Running `work` twice must do no harm.
    pub fn write<T>(
        &self,
        mut work: impl FnMut() -> Result<T, StoreError>,
    ) -> Result<T, StoreError> {
        let mut result = None;
        self.exclusively(&mut || work().map(|done| result = Some(done)))?;
        Ok(result.expect("a transaction that committed has run"))
    }

    /// Runs `work`, which is given the time, at most once for the stamp's key.
    pub(super) fn once<T: Serialize + DeserializeOwned>(
        &self,
        stamp: Stamp,
        work: impl Fn(Millis) -> Result<T, StoreError>,
    ) -> Result<T, StoreError> {
        self.until_decided(stamp, |_| true, work)
    }

    /// Runs `work` and keeps its result under the stamp's key, in one transaction, unless that key
    /// has a result already. A result that is not `decided` is not kept.
    pub(super) fn until_decided<T: Serialize + DeserializeOwned>(
        &self,
        stamp: Stamp,
        decided: impl Fn(&T) -> bool,
        work: impl Fn(Millis) -> Result<T, StoreError>,
    ) -> Result<T, StoreError> {
        // A person's command has no key, and must not happen twice either.
        let key = stamp.key.map(String::from).or_else(|| self.repeats().then(|| fresh_id("op")));
        self.write(|| {
            let Some(key) = &key else { return work(self.now(stamp.now)?) };
            let find = "SELECT result FROM receipts WHERE key = ?1";
            if let Some(receipt) = self.cell::<String>(find, [key])? {
                return self.parse(&receipt);
            }
            let result = work(self.now(stamp.now)?)?;
            if decided(&result) {
                let receipt = self.sound(serde_json::to_string(&result))?;
                self.run("INSERT INTO receipts VALUES (?1, ?2)", [key, &receipt])?;
            }
            Ok(result)
        })
    }
}
