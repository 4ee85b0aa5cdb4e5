//! A part of the workspace as a whole, for pruning and for moving it.

use super::notes::PREFIX;
use super::{Coordination, Part, Tables, Workspace, sqlite};
use crate::StoreError;
use crate::database::Database;
use whip_core::Text;

/// A table, with the columns that it has in both databases.
pub(crate) struct Table {
    pub name: String,
    pub columns: Vec<String>,
}

impl Table {
    pub fn select(&self) -> String {
        let rest = if self.name == "holds" { "ORDER BY rowid" } else { "" };
        format!("SELECT {} FROM {} {rest}", self.columns.join(", "), self.name)
    }

    pub fn insert(&self) -> String {
        let places = Vec::from_iter((1..=self.columns.len()).map(|at| format!("?{at}")));
        let (name, columns) = (&self.name, self.columns.join(", "));
        format!("INSERT INTO {name} ({columns}) VALUES ({})", places.join(", "))
    }
}

impl Part {
    pub const ALL: [Self; 2] = [Self::Items, Self::Coordination];

    pub fn name(self) -> &'static str {
        match self {
            Self::Items => "items",
            Self::Coordination => "coordination",
        }
    }

    /// Read from its schema, so that a new table cannot be forgotten. Receipts go with their
    /// instances instead, and on a server both parts have one table of them.
    pub(crate) fn tables(self) -> Result<Vec<Table>, StoreError> {
        let empty: &dyn Tables = &Database::in_memory(match self {
            Self::Items => &sqlite::ITEMS,
            Self::Coordination => &sqlite::COORDINATION,
        })?;
        let table = |name: String| {
            let columns = empty.column("SELECT name FROM pragma_table_info(?1)", [&name])?;
            Ok(Table { name, columns })
        };
        let names = "SELECT name FROM sqlite_schema WHERE type = 'table' AND name <> 'receipts'";
        empty.column(names, ())?.into_iter().map(table).collect()
    }
}

impl Workspace {
    /// `None` if the part has not been made, unless `create` makes it.
    pub fn tables(&self, part: Part, create: bool) -> Result<Option<&dyn Tables>, StoreError> {
        Ok(match part {
            Part::Items => self.tracker.get(create)?.map(|it| &*it.0),
            Part::Coordination => self.coordination.get(create)?.map(|it| &*it.0),
        })
    }

    /// Removes the receipts of these effects, and of their retries, which add `+N` to the key.
    pub fn forget(&self, part: Part, effects: &[Text]) -> Result<(), StoreError> {
        let tables = (!effects.is_empty()).then(|| self.tables(part, false)).transpose()?;
        let Some(tables) = tables.flatten() else { return Ok(()) };
        // `,` is the character after `+`.
        let forget = "DELETE FROM receipts WHERE key >= ?1 AND key < ?2";
        let forget = |key: &Text| tables.run(forget, (key, format!("{key},"))).map(drop);
        effects.chunks(1024).try_for_each(|some| tables.write(|| some.iter().try_for_each(forget)))
    }
}

impl Coordination {
    /// The notes of every topic, under their whole keys.
    pub fn all_notes(&self) -> Result<Vec<(String, String)>, StoreError> {
        let all = "SELECT key, result FROM receipts WHERE key >= ?1 AND key < ?2 ORDER BY key";
        let rows: Vec<(String, String)> = self.0.rows(all, (PREFIX, PREFIX.replace('/', "0")))?;
        Ok(rows.into_iter().map(|(key, text)| (key[PREFIX.len()..].into(), text)).collect())
    }
}
