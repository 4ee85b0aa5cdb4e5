//! Writing instances to a file.

use super::records::Writer;
use super::{COPIED, Copied, STANDING};
use crate::driver::{Cell, Given, Tables, ToCell};
use crate::workspace::Part;
use crate::{BlobStore, KeptFile, Listed, SqlStore, StoreError};
use std::collections::HashSet;
use std::fs::File;
use std::ops::ControlFlow;
use std::path::Path;
use whip_core::Text;
use whip_core::time::Millis;

pub struct Export<'a> {
    store: &'a SqlStore,
    out: Writer<'a>,
    instances: HashSet<Text>,
    /// The digests of the programs and contents that the file has.
    written: HashSet<String>,
}

impl<'a> Export<'a> {
    /// `path` is for messages.
    pub fn new(store: &'a SqlStore, file: &'a File, path: &'a Path) -> Result<Self, StoreError> {
        let (instances, written) = Default::default();
        Ok(Self { store, out: Writer::new(file, path)?, instances, written })
    }

    /// Something that belongs to no one instance, and that the engine will read back.
    pub fn shared(&mut self, key: &str, value: &str) -> Result<(), StoreError> {
        self.out.write("shared", &[key, value].cells())
    }

    /// The instance with its programs, its files and these rows of metadata.
    pub fn instance(
        &mut self,
        listed: &Listed,
        metadata: &[(String, String)],
    ) -> Result<(), StoreError> {
        let (tables, id) = (self.store.tables(), &listed.id);
        let last = tables.rows::<(u64, Option<Millis>)>(STANDING, [id])?.pop().and_then(|it| it.1);
        self.out.write("instance", &(id, listed.sequence, last, listed.finished_at).cells())?;
        self.instances.insert(id.clone());
        let versions = "SELECT version, digest FROM instance_programs
            WHERE instance = (SELECT number FROM instances WHERE id = ?1)";
        for (version, digest) in tables.rows::<(String, String)>(versions, [id])? {
            if self.written.insert(digest.clone()) {
                let program = "SELECT digest, source, ir FROM programs WHERE digest = ?1";
                for program in tables.rows::<(String, String, String)>(program, [&digest])? {
                    self.out.write("program", &program.cells())?;
                }
            }
            self.out.write("version", &(version, digest).cells())?;
        }
        metadata.iter().try_for_each(|row| self.out.write("metadata", &row.cells()))?;
        COPIED.iter().try_for_each(|copied| self.copy(id, copied))
    }

    fn copy(&mut self, id: &str, Copied { kind, select, .. }: &Copied) -> Result<(), StoreError> {
        let (mut last, mut seen) = (0, None);
        while seen.replace(last) != Some(last) {
            let mut hashes = vec![];
            self.store.tables().query(select, &[id.cell(), Cell::Integer(last)], &mut |row| {
                match (*kind, row) {
                    ("original", [.., Cell::Text(hash)]) => hashes.push(hash.to_string()),
                    ("manifest", [.., Cell::Text(json)]) => {
                        let files: Vec<KeptFile> = serde_json::from_str(json).unwrap_or_default();
                        hashes.extend(files.into_iter().flat_map(|it| it.sha256));
                    }
                    _ => {}
                }
                if let Cell::Integer(place) = row[0] {
                    last = place;
                }
                self.out.write(kind, row).map(ControlFlow::Continue)
            })?;
            for hash in hashes.into_iter().filter(|it| self.written.insert(it.clone())) {
                let content = self.store.content(&hash)?;
                content.iter().try_for_each(|it| self.out.write("content", &[it.cell()]))?;
            }
        }
        Ok(())
    }

    /// The receipt of a pending effect, if its worker was killed after it had been performed.
    pub fn receipt(
        &mut self,
        part: Part,
        tables: &dyn Tables,
        key: &str,
    ) -> Result<(), StoreError> {
        let found: Option<String> =
            tables.cell("SELECT result FROM receipts WHERE key = ?1", [key])?;
        found.iter().try_for_each(|it| self.out.write("receipt", &(part.name(), key, it).cells()))
    }

    /// All the rest of one part of the workspace.
    pub fn part(&mut self, part: Part, tables: &dyn Tables) -> Result<(), StoreError> {
        let all = part.tables()?;
        // No one writes meanwhile, so its tables agree.
        let mut tries = 0;
        tables.write(|| {
            tries += 1;
            if tries > 1 {
                return Err(tables.unusable("the connection was lost during the export".into()));
            }
            all.iter().try_for_each(|table| {
                let kind = format!("{}.{}", part.name(), table.name);
                let mut copy = |row: &[Cell]| self.out.write(&kind, row).map(ControlFlow::Continue);
                tables.query(&table.select(), &[], &mut copy)
            })
        })
    }

    /// Adds the instances' questions, and waits for the disk.
    pub fn finish(mut self) -> Result<(), StoreError> {
        let page = "SELECT number, key, question, instance FROM inbox
            WHERE number > ?1 ORDER BY number LIMIT 1024";
        let mut seen = 0;
        loop {
            let rows: Vec<(u64, String, String, Option<Text>)> =
                self.store.tables().rows(page, [seen])?;
            let Some(last) = rows.last() else { return self.out.finish() };
            seen = last.0;
            let mut own = rows
                .iter()
                .filter(|it| it.3.as_ref().is_some_and(|id| self.instances.contains(id)));
            own.try_for_each(|row| self.out.write("question", &row.cells()))?;
        }
    }
}
