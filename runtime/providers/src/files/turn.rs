//! The file operations of a turn, which its own grants narrow further.

use super::{Folder, access, disk, spells_hidden_names};
use serde::Deserialize;
use std::path::{Path, PathBuf};
use whip_core::Text;
use whip_core::document;
use whip_core::ir::resources::Resources;
use whip_core::limits::TEXT_BYTES;

/// How many entries of a store a listing looks at.
const LISTED_ENTRIES: usize = 10_000;

#[derive(Debug, Deserialize)]
#[serde(tag = "action", rename_all = "snake_case", deny_unknown_fields)]
pub enum FileUse {
    List { store: String },
    Read { store: String, path: String },
    Write { store: String, path: String, mode: Mode, content: String },
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    Create,
    Replace,
    Upsert,
    Append,
}

impl Mode {
    fn name(self) -> &'static str {
        match self {
            Self::Create => "create",
            Self::Replace => "replace",
            Self::Upsert => "upsert",
            Self::Append => "append",
        }
    }
}

impl FileUse {
    /// The last of the resources' lists of grants is the turn's.
    pub fn perform(
        &self,
        folder: &Folder,
        resources: &Resources,
        before_write: &dyn Fn(&Text, &Path) -> Result<(), String>,
    ) -> Result<String, String> {
        match self {
            Self::List { store } => list(folder, resources, store),
            Self::Read { store, path } => {
                let file = access::resolve(folder, resources, store, "read", path)?;
                document::text(&disk::read(&folder.guard, &file, TEXT_BYTES)?).map(String::from)
            }
            Self::Write { store, path, mode, content } => {
                let file = access::resolve(folder, resources, store, "write", path)?;
                disk::check_mode(&file, mode.name())?;
                before_write(&resources.file_stores[&**store].root, &file)?;
                disk::write(&file, mode.name(), content)?;
                Ok(format!("wrote {} bytes to {path}", content.len()))
            }
        }
    }
}

fn list(folder: &Folder, resources: &Resources, store: &str) -> Result<String, String> {
    let is_granted = (resources.grants.iter())
        .all(|grants| grants.iter().any(|it| (&*it.resource, &*it.operation) == (store, "read")));
    let declared = resources.file_stores.get(store).filter(|_| is_granted);
    let root = folder.path.join(&*declared.ok_or("reading that store is not granted")?.root);
    let (mut folders, mut paths, mut seen) = (vec![PathBuf::new()], vec![], 0);
    while let Some(inner) = folders.pop() {
        let entries = root.join(&inner).read_dir().into_iter().flatten().flatten();
        for entry in entries.take(LISTED_ENTRIES - seen) {
            seen += 1;
            let path = inner.join(entry.file_name());
            // A link to a folder is not followed, since it may lead in a circle.
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                // A hidden folder, such as `.git`, would use up the listing and add nothing to it.
                let globs = resources.grants.iter().flatten().flat_map(|grant| &grant.globs);
                let mut globs =
                    globs.chain(declared.and_then(|it| it.read.as_ref()).into_iter().flatten());
                if spells_hidden_names("", &path) || globs.any(|it| spells_hidden_names(it, &path))
                {
                    folders.push(path);
                }
            } else if let Some(path) = path.to_str()
                && access::resolve(folder, resources, store, "read", path)
                    .is_ok_and(|file| file.is_file())
            {
                paths.push(path.to_string());
            }
        }
    }
    paths.sort();
    let is_complete = seen < LISTED_ENTRIES;
    Ok(serde_json::json!({"paths": paths, "complete": is_complete}).to_string())
}
