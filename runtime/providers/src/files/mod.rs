//! File stores: reading, writing, importing and exporting under a declared root.

pub mod access;
pub mod disk;
mod globs;
pub mod location;
mod reserved;
mod rows;
pub mod scratch;
mod sheet;
mod turn;

pub use access::follow_links;
pub use disk::sync_name;
pub use globs::spells_hidden_names;
pub use location::Location;
pub use reserved::is_refusal;
pub use reserved::{Guard, Reserved, STATE_FOLDER};
pub use turn::FileUse;

use crate::provider::{Claim, Provider};
use crate::ran::{Ran, failure};
use sha2::{Digest, Sha256};
use std::path::{Path, PathBuf};
use whip_core::catalogue::input::{self, Input};
use whip_core::catalogue::{FileOperation, Kind};
use whip_core::document;
use whip_core::ir::Program;
use whip_core::limits::TEXT_BYTES;
use whip_core::state::Requested;
use whip_core::value::Value;

pub const IMPORT_BYTES: usize = 64 << 20;

/// Where an instance's commands run and its relative paths begin, and what it cannot reach.
#[derive(Clone, Debug, Default)]
pub struct Folder {
    pub path: PathBuf,
    pub guard: Guard,
    /// That of the store's file, if it has one.
    pub store_folder: Option<PathBuf>,
}

impl From<&Path> for Folder {
    fn from(path: &Path) -> Self {
        Self { path: path.into(), ..Self::default() }
    }
}

/// Writes a file whole, for the command line.
pub fn replace(file: &Path, text: &str) -> Result<(), String> {
    disk::write(&follow_links(file)?, "upsert", text)
}

/// What a file effect does, and to which path. Any other effect has neither.
pub fn aim(kind: Option<Kind>, input: &Value) -> Option<(FileOperation, &str)> {
    Some((kind?.file_operation()?, input.field("path").as_str()?))
}

#[derive(Clone, Debug, Default)]
pub struct Files {
    /// In a test, the real roots behind the scratch ones.
    pub originals: scratch::Originals,
}

impl Provider for Files {
    fn perform(&self, job: &crate::job::Job, Claim { folder, rows, .. }: &Claim) -> Ran {
        let (program, effect) = (job.program(), &job.effect.request);
        if let Some(store) = program.resources.file_stores.get(job.target())
            && let Some((_, path)) = aim(job.kind(), &effect.input)
        {
            // With no file to copy, the effect itself says what is wrong.
            self.originals.fetch(folder, (job.target(), store), path).ok();
        }
        run(folder, program, effect, rows)
    }
}

/// Runs a file effect. `rows` are the facts of an export.
pub fn run(folder: &Folder, program: &Program, effect: &Requested, rows: &[Value]) -> Ran {
    let operation = effect.known_kind().and_then(Kind::file_operation);
    let operation = operation.expect("only file effects are given to this provider");
    let (job, input) = (Job { folder, program, effect, operation }, &effect.input);
    let ran = match operation {
        FileOperation::Read => {
            input::Read::read(input).map(|it| job.at(it.path, |file| job.read(&it, file)))
        }
        FileOperation::Write => {
            input::Write::read(input).map(|it| job.at(it.path, |file| job.write(&it, file)))
        }
        FileOperation::Import => {
            input::Import::read(input).map(|it| job.at(it.path, |file| job.import(&it, file)))
        }
        FileOperation::Export => {
            input::Export::read(input).map(|it| job.at(it.path, |file| job.export(&it, file, rows)))
        }
    };
    ran.unwrap_or_else(Ran::from)
}

struct Job<'a> {
    folder: &'a Folder,
    program: &'a Program,
    effect: &'a Requested,
    operation: FileOperation,
}

impl Job<'_> {
    /// Does the work on the file at `path`, if the store allows it.
    fn at(&self, path: &str, work: impl FnOnce(&Path) -> Result<Ran, String>) -> Ran {
        let (store, operation) =
            (self.effect.target.as_deref().unwrap_or_default(), self.operation.word());
        let failed = |class: &str, problem: String| {
            failure(format!("cannot {operation} `{path:.200}` in `{store}`: {problem}"), class)
                .into()
        };
        match access::resolve(self.folder, &self.program.resources, store, operation, path) {
            Ok(file) => work(&file).unwrap_or_else(|problem| failed("file_error", problem)),
            Err(problem) => failed("not_allowed", problem),
        }
    }

    fn completed<const N: usize>(&self, summary: String, own: [(&str, Value); N]) -> Ran {
        let own = Value::object(own);
        Ran::completed(summary, self.effect.result(|field| own.field(field).clone()))
    }

    fn read(&self, input: &input::Read, file: &Path) -> Result<Ran, String> {
        let bytes = disk::read(&self.folder.guard, file, TEXT_BYTES)?;
        let content = self.folder.guard.text(&bytes)?;
        let fields =
            [("content", Value::string(content)), ("bytes", count(content.len())), hash(content)];
        Ok(self.completed(format!("read {}", input.path), fields))
    }

    fn write(&self, input: &input::Write, file: &Path) -> Result<Ran, String> {
        let body = input.body.unwrap_or("");
        disk::write(file, input.mode, body)?;
        Ok(self
            .completed(format!("wrote {}", input.path), [("bytes", count(body.len())), hash(body)]))
    }

    fn import(&self, input: &input::Import, file: &Path) -> Result<Ran, String> {
        let bytes = disk::read(&self.folder.guard, file, IMPORT_BYTES)?;
        let table = rows::Table::new(self.program, input.class, input.format)?;
        let import = table.read(self.folder.guard.text(&bytes)?)?;
        let kept = import.facts.values().len();
        let counts = [
            ("row_count", count(kept + import.skipped)),
            ("admitted", count(kept)),
            ("skipped", count(import.skipped)),
        ];
        let mut ran = self.completed(format!("imported {}", input.path), counts);
        ran.warnings.extend(import.warning(input.path));
        ran.facts = import.facts;
        Ok(ran)
    }

    fn export(&self, input: &input::Export, file: &Path, facts: &[Value]) -> Result<Ran, String> {
        let table = rows::Table::new(self.program, input.class, input.format)?;
        let mode = input.mode;
        // Locked first, so that what is read is what is added to.
        let draft = disk::Draft::begin(file, mode)?;
        let (mode, text) = if mode == "append" && file.exists() {
            let bytes = disk::read(&self.folder.guard, file, IMPORT_BYTES)?;
            table.extend(document::text(&bytes)?, facts)?
        } else {
            (mode, table.write(facts))
        };
        draft.put(mode, text.as_bytes())?;
        let fields = [("row_count", count(facts.len())), hash(&text)];
        Ok(self.completed(format!("exported {}", input.path), fields))
    }
}

fn count(number: usize) -> Value {
    Value::Int(number as i64)
}

/// The first 128 bits of the text's SHA-256.
fn hash(text: &str) -> (&'static str, Value) {
    ("content_hash", Value::string(format!("{:.32x}", Sha256::digest(text))))
}
