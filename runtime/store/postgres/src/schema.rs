//! Finding, making and upgrading the schema. A released step never changes: a later one is added.

use crate::Server;
use crate::tables::LockedTables;
use std::rc::Rc;
use whip_store::StoreError;
use whip_store::driver::Tables;

/// The SQL that makes each version from the one before, version 1 first.
const STEPS: &[&str] =
    &[include_str!("version-1.sql"), include_str!("version-2.sql"), include_str!("version-3.sql")];

impl Server {
    /// Whether the store is there, having brought it up to date. With `create` it is made if the
    /// schema is missing or empty. Any other schema is refused and left as it is.
    pub(crate) fn find_schema(self: &Rc<Self>, create: bool) -> Result<bool, StoreError> {
        if self.identity.borrow().is_some() {
            return Ok(true);
        }
        let tables: &dyn Tables = &LockedTables { server: self.clone(), lock: "schema" };
        let schema = &self.address()?.schema;
        match version(tables, schema)?.unwrap_or(0) {
            0 if !create => return Ok(false),
            found if found == STEPS.len() => {}
            _ => tables.write(|| {
                // Asked again, since another process may have got here first.
                let found = version(tables, schema)?;
                let first = found.is_none().then(|| format!("CREATE SCHEMA \"{schema}\";"));
                let (first, steps) = (first.unwrap_or_default(), &STEPS[found.unwrap_or(0)..]);
                let last = format!("UPDATE whip_version SET version = {}", STEPS.len());
                let script = format!("{first}{}{last}", steps.concat());
                self.call(|session| session.run_script(&script))
            })?,
        }
        self.identity.replace(identity(tables)?);
        Ok(true)
    }
}

/// A restored dump has the same row in another table, and a newer release changes the row.
pub(crate) fn identity(tables: &dyn Tables) -> Result<Option<String>, StoreError> {
    tables.cell("SELECT concat_ws(' ', tableoid, version, identity) FROM whip_version", ())
}

/// `None` if there is no such schema, and 0 if it is empty.
fn version(tables: &dyn Tables, schema: &str) -> Result<Option<usize>, StoreError> {
    let is_ours: Option<Option<bool>> = tables.cell(
        "SELECT (SELECT bool_or(relname = 'whip_version') FROM pg_class WHERE relnamespace = it.oid)
         FROM pg_namespace AS it WHERE nspname = CAST(?1 AS TEXT)",
        [schema],
    )?;
    let Some(Some(is_ours)) = is_ours else { return Ok(is_ours.map(|_| 0)) };
    let read = || tables.cell::<i64>(&format!("SELECT version FROM \"{schema}\".whip_version"), ());
    let newest = STEPS.len();
    match is_ours.then(read).transpose()?.flatten() {
        Some(found) if (1..=newest as i64).contains(&found) => Ok(Some(found as usize)),
        Some(found) => Err(tables.unusable(format!(
            "the schema `{schema}` has store version {found}, and this release reads up to \
             version {newest}"
        ))),
        None => Err(tables.unusable(format!(
            "the schema `{schema}` has another program's tables, or at least is not a whip store; \
             name another with `schema=NAME`"
        ))),
    }
}
