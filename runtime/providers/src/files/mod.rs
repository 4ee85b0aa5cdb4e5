//! File stores: reading, writing, importing and exporting under a declared root.

pub mod access;
pub mod disk;
mod globs;
pub mod location;
mod reserved;
mod rows;
mod sheet;
mod turn;

pub use access::follow_links;
pub use disk::sync_name;
pub use globs::spells_hidden_names;
pub use location::Location;
pub use reserved::is_refusal;
pub use reserved::{Guard, Reserved, STATE_FOLDER};
pub use turn::FileUse;

use crate::ran::Ran;
use sha2::{Digest, Sha256};
use std::path::{Path, PathBuf};
use whip_core::document;
use whip_core::ir::Program;
use whip_core::limits::TEXT_BYTES;
use whip_core::state::{Requested, Settled};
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

/// Runs a `file.*` effect. `rows` are the facts of an export.
pub fn run(folder: &Folder, program: &Program, effect: &Requested, rows: &[Value]) -> Ran {
    let operation = effect.kind.strip_prefix("file.").unwrap_or(&effect.kind);
    let job = Job {
        guard: &folder.guard,
        program,
        store: effect.target.as_deref().unwrap_or_default(),
        effect,
    };
    let path = job.text("path");
    let failed = |class: &str, problem: String| {
        let summary = format!("cannot {operation} `{path:.200}` in `{}`: {problem}", job.store);
        Ran::ended(Settled::Failed, summary, Value::object([("error_class", Value::string(class))]))
    };
    let file = match access::resolve(folder, &program.resources, job.store, operation, path) {
        Ok(file) => file,
        Err(problem) => return failed("not_allowed", problem),
    };
    let done = match operation {
        "read" => job.read(&file),
        "write" => job.write(&file),
        "import" => job.import(&file),
        "export" => job.export(&file, rows),
        _ => Err("there is no such operation".into()),
    };
    done.unwrap_or_else(|problem| failed("file_error", problem))
}

struct Job<'a> {
    guard: &'a Guard,
    program: &'a Program,
    store: &'a str,
    effect: &'a Requested,
}

impl Job<'_> {
    fn text(&self, field: &str) -> &str {
        self.effect.input.field(field).as_str().unwrap_or_default()
    }

    fn completed<const N: usize>(&self, verb: &str, own: [(&str, Value); N]) -> Ran {
        let given =
            ["path", "format", "mode"].map(|key| (key, self.effect.input.field(key).clone()));
        let fields = [("store", Value::string(self.store))].into_iter().chain(given).chain(own);
        Ran::completed(format!("{verb} {}", self.text("path")), Value::object(fields))
    }

    fn read(&self, file: &Path) -> Result<Ran, String> {
        let bytes = disk::read(self.guard, file, TEXT_BYTES)?;
        let content = self.guard.text(&bytes)?;
        let fields =
            [("content", Value::string(content)), ("bytes", count(content.len())), hash(content)];
        Ok(self.completed("read", fields))
    }

    fn write(&self, file: &Path) -> Result<Ran, String> {
        let body = self.text("body");
        disk::write(file, self.text("mode"), body)?;
        Ok(self.completed("wrote", [("bytes", count(body.len())), hash(body)]))
    }

    fn import(&self, file: &Path) -> Result<Ran, String> {
        let bytes = disk::read(self.guard, file, IMPORT_BYTES)?;
        let table = rows::Table::new(self.program, self.text("class"), self.text("format"))?;
        let (kept, skipped) = table.read(self.guard.text(&bytes)?)?;
        let counts = [
            ("row_count", count(kept.len() + skipped.len())),
            ("admitted", count(kept.len())),
            ("skipped", count(skipped.len())),
            self.schema(),
        ];
        let mut ran = self.completed("imported", counts);
        ran.facts = kept.into_iter().map(|row| (table.class.clone(), row)).collect();
        ran.warnings.extend(rows::skipped_warning(self.text("path"), &skipped));
        Ok(ran)
    }

    fn export(&self, file: &Path, facts: &[Value]) -> Result<Ran, String> {
        let table = rows::Table::new(self.program, self.text("class"), self.text("format"))?;
        let mode = self.text("mode");
        // Locked first, so that what is read is what is added to.
        let draft = disk::Draft::begin(file, mode)?;
        let (mode, text) = if mode == "append" && file.exists() {
            let bytes = disk::read(self.guard, file, IMPORT_BYTES)?;
            table.extend(document::text(&bytes)?, facts)?
        } else {
            (mode, table.write(facts))
        };
        draft.put(mode, text.as_bytes())?;
        Ok(self
            .completed("exported", [("row_count", count(facts.len())), self.schema(), hash(&text)]))
    }

    fn schema(&self) -> (&'static str, Value) {
        ("schema", Value::string(self.text("class")))
    }
}

fn count(number: usize) -> Value {
    Value::Int(number as i64)
}

/// The first 128 bits of the text's SHA-256.
fn hash(text: &str) -> (&'static str, Value) {
    ("content_hash", Value::string(format!("{:.32x}", Sha256::digest(text))))
}
