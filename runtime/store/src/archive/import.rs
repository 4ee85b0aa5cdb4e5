//! Reading instances from a file. It is read through once before anything is written.

use super::records::{self, unusable};
use super::{COPIED, STANDING};
use crate::driver::{Cell, Tables, ToCell, read};
use crate::workspace::{Part, Workspace};
use crate::{BlobStore, Metadata, SqlStore, StoreError};
use serde::Deserialize;
use sha2::{Digest, Sha256};
use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs::File;
use std::ops::ControlFlow;
use std::path::Path;
use whip_core::Text;
use whip_core::time::Millis;

/// An instance's id, its log's length, its last event's time, and when it finished.
type InstanceRecord = (Text, u64, Option<Millis>, Option<Millis>);

pub struct Import<'a> {
    file: File,
    path: &'a Path,
    instances: Vec<InstanceRecord>,
    /// By the name of the part.
    parts: HashMap<String, Fingerprint>,
    /// The name of a part, an effect's key and its result.
    receipts: Vec<(String, String, String)>,
    pub shared: BTreeMap<String, String>,
}

/// What an import would do to a store.
#[derive(Default)]
pub struct Survey {
    pub new: Vec<Text>,
    /// The store has these just as the file does.
    pub present: Vec<Text>,
    pub different: Vec<Text>,
}

#[derive(Default)]
pub struct Imported {
    /// The questions whose numbers this store had used already, and their new ones.
    pub renumbered: Vec<(u64, u64)>,
}

/// The sum of some rows' hashes, which their order does not change.
#[derive(Clone, Copy, Default, PartialEq)]
struct Fingerprint(u128);

impl Fingerprint {
    fn add(&mut self, table: &str, row: &[Cell]) {
        let mut bytes = table.as_bytes().to_vec();
        records::encode(row, &mut bytes);
        let hash = *blake3::hash(&bytes).as_bytes().first_chunk().expect("it has 32 bytes");
        self.0 = self.0.wrapping_add(u128::from_le_bytes(hash));
    }

    fn of(part: Part, tables: &dyn Tables) -> Result<Self, StoreError> {
        let mut sum = Self::default();
        for table in part.tables()? {
            tables.query(&table.select(), &[], &mut |row| {
                sum.add(&table.name, row);
                Ok(ControlFlow::Continue(()))
            })?;
        }
        Ok(sum)
    }
}

fn fields<'c, T: Deserialize<'c>>(path: &Path, cells: &'c [Cell]) -> Result<T, StoreError> {
    read(cells).map_err(|why| unusable(path, format!("a record is damaged: {why}")))
}

impl<'a> Import<'a> {
    /// Fails unless the file is whole. `metadata` sees each row with its instance, and may object.
    pub fn open(
        path: &'a Path,
        mut metadata: impl FnMut(&Text, &str, &str) -> Result<(), String>,
    ) -> Result<Self, StoreError> {
        // Opening a pipe could wait for ever, and it could not be read twice.
        if path.metadata().is_ok_and(|it| !it.is_file()) {
            return Err(unusable(path, "it is not a file"));
        }
        let file = File::open(path).map_err(|error| unusable(path, error))?;
        let (mut instances, mut shared) = (Vec::<InstanceRecord>::new(), BTreeMap::new());
        let (mut parts, mut receipts) = (HashMap::<String, Fingerprint>::new(), vec![]);
        records::read((&file, path), |kind, cells| {
            match (kind, kind.split_once('.'), instances.last()) {
                ("instance", ..) => instances.push(fields(path, cells)?),
                ("receipt", ..) => receipts.push(fields(path, cells)?),
                ("shared", ..) => shared.extend([fields::<(String, String)>(path, cells)?]),
                ("metadata", _, Some((id, ..))) => {
                    let (key, value) = fields(path, cells)?;
                    metadata(id, key, value).map_err(|why| unusable(path, why))?;
                }
                (_, Some((part, table)), _) => {
                    parts.entry(part.into()).or_default().add(table, cells)
                }
                _ => {}
            }
            Ok(())
        })?;
        Ok(Self { file, path, instances, parts, receipts, shared })
    }

    pub fn ids(&self) -> impl Iterator<Item = &Text> {
        self.instances.iter().map(|(id, ..)| id)
    }

    pub fn survey(&self, store: &SqlStore) -> Result<Survey, StoreError> {
        let mut survey = Survey::default();
        for (id, sequence, last, _) in &self.instances {
            let list = match store.tables().rows(STANDING, [id])?.pop() {
                None => &mut survey.new,
                Some::<(u64, Option<Millis>)>(found) if found == (*sequence, *last) => {
                    &mut survey.present
                }
                Some(_) => &mut survey.different,
            };
            list.push(id.clone());
        }
        Ok(survey)
    }

    pub fn has(&self, part: Part) -> bool {
        self.parts.contains_key(part.name())
    }

    pub fn is_empty(part: Part, tables: &dyn Tables) -> Result<bool, StoreError> {
        Ok(Fingerprint::of(part, tables)? == Fingerprint::default())
    }

    /// Whether these tables are empty, or have just what the file has.
    pub fn fits(&self, part: Part, tables: &dyn Tables) -> Result<bool, StoreError> {
        let found = Fingerprint::of(part, tables)?;
        Ok(found == Fingerprint::default() || self.parts.get(part.name()) == Some(&found))
    }

    /// Copies a part of the workspace in one transaction, if the tables are empty.
    pub fn copy_part(&self, part: Part, tables: &dyn Tables) -> Result<(), StoreError> {
        let all = part.tables()?;
        let inserts = Vec::from_iter(all.iter().map(|it| (it, it.insert())));
        tables.write(|| {
            if !Self::is_empty(part, tables)? {
                let is_done = self.fits(part, tables)?.then_some(());
                return is_done
                    .ok_or_else(|| tables.unusable("it was written to meanwhile".into()));
            }
            records::read((&self.file, self.path), |kind, cells| {
                let Some((_, name)) = kind.split_once('.').filter(|it| it.0 == part.name()) else {
                    return Ok(());
                };
                let found = inserts
                    .iter()
                    .find(|(it, _)| it.name == name && it.columns.len() == cells.len());
                tables.run(&found.ok_or_else(|| self.unknown(kind))?.1, cells).map(drop)
            })
        })
    }

    /// So that no effect that was performed on the old workspace is performed again.
    pub fn copy_receipts(&self, workspace: &Workspace) -> Result<(), StoreError> {
        for (name, key, result) in &self.receipts {
            let part = Part::ALL.into_iter().find(|it| it.name() == name);
            let tables = workspace.tables(part.ok_or_else(|| self.unknown(name))?, true)?;
            let add = "INSERT INTO receipts VALUES (?1, ?2) ON CONFLICT DO NOTHING";
            tables.map(|it| it.run(add, [key, result])).transpose()?;
        }
        Ok(())
    }

    /// Adds those of `wanted` that the store lacks, and runs `last`, all in one transaction.
    pub fn copy_instances(
        &self,
        store: &SqlStore,
        (wanted, now): (&[Text], Millis),
        mut last: impl FnMut() -> Result<(), StoreError>,
    ) -> Result<Imported, StoreError> {
        let tables = store.tables();
        let imported = tables.write(|| {
            let lacking = HashSet::<Text>::from_iter(self.survey(store)?.new);
            let new = wanted.iter().filter(|it| lacking.contains(*it)).cloned().collect();
            let (current, digests, imported) = Default::default();
            let mut copying = Copying { import: self, store, now, new, current, digests, imported };
            records::read((&self.file, self.path), |kind, cells| copying.take(kind, cells))?;
            last().map(|()| copying.imported)
        })?;
        tables.ring();
        Ok(imported)
    }

    fn unknown(&self, kind: &str) -> StoreError {
        unusable(self.path, format!("it has a record {kind:?} that this release cannot read"))
    }
}

struct Copying<'a> {
    import: &'a Import<'a>,
    store: &'a SqlStore,
    now: Millis,
    new: HashSet<Text>,
    /// The instance whose records these are, unless the store has it.
    current: Option<Text>,
    /// This store's for each of the file's.
    digests: HashMap<String, String>,
    imported: Imported,
}

impl Copying<'_> {
    fn take(&mut self, kind: &str, cells: &[Cell]) -> Result<(), StoreError> {
        let (tables, path) = (self.store.tables(), self.import.path);
        let copied = COPIED.iter().find(|it| it.kind == kind && it.columns == cells.len());
        match (kind, &self.current, copied) {
            ("instance", ..) => {
                let (id, sequence, _, finished_at): InstanceRecord = fields(path, cells)?;
                self.current = self.new.get(&id).cloned();
                if self.current.is_some() {
                    let add = "INSERT INTO instances (id, sequence, finished_at, due_at)
                        VALUES (?1, ?2, ?3, clock(?4))";
                    // One that has finished is due too, since it may have things to free.
                    tables.run(add, (id, sequence, finished_at, self.now))?;
                }
            }
            // What instances share is found by its content, whatever the file calls it.
            ("program", ..) => {
                let (theirs, source, ir) = fields(path, cells)?;
                let digest = crate::digest(&[source, ir]);
                let add = "INSERT INTO programs VALUES (?1, ?2, ?3) ON CONFLICT DO NOTHING";
                tables.run(add, (&digest, source, ir))?;
                self.digests.insert(theirs, digest);
            }
            ("content", ..) => {
                let (content,): (&[u8],) = fields(path, cells)?;
                self.store.keep_content(&format!("{:x}", Sha256::digest(content)), content)?;
            }
            ("question", ..) => self.post(fields(path, cells)?)?,
            ("version", Some(id), _) => {
                let (version, theirs): (&str, &str) = fields(path, cells)?;
                let add = "INSERT INTO instance_programs SELECT number, ?2, ?3 FROM instances WHERE id = ?1";
                self.digests
                    .get(theirs)
                    .map(|it| tables.run(add, (id, version, it)))
                    .transpose()?;
            }
            ("metadata", Some(_), _) => {
                let (key, value) = fields(path, cells)?;
                self.store.update(&[(key, Some(value))], None)?;
            }
            (_, Some(id), Some(copied)) => {
                let row = [id.cell()].into_iter().chain(cells.iter().map(Cell::cell));
                tables.run(copied.insert, &Vec::from_iter(row)[..])?;
            }
            ("version" | "metadata" | "shared" | "receipt", ..) | (_, _, Some(_)) => {}
            _ if Part::ALL.iter().any(|it| kind.split('.').next() == Some(it.name())) => {}
            _ => return Err(self.import.unknown(kind)),
        }
        Ok(())
    }

    /// A question keeps its number, unless this store has given that out.
    fn post(
        &mut self,
        (old, key, question, instance): (u32, &str, &str, &str),
    ) -> Result<(), StoreError> {
        if self.new.contains(instance) {
            let number = self.store.next_question(old.into())?;
            let row = (number, key, question, instance);
            self.store.tables().run("INSERT INTO inbox VALUES (?1, ?2, ?3, ?4)", row)?;
            self.imported.renumbered.extend(Some((old.into(), number)).filter(|it| it.0 != it.1));
        }
        Ok(())
    }
}
