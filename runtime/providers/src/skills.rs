//! Skills: files of instructions that an agent or a turn names.

use std::fs::File;
use std::io::Read;
use std::path::{Component, Path, PathBuf};
use whip_core::document;

const SKILL_BYTES: u64 = 1 << 20;

/// The text of `NAME/SKILL.md` in the first of the folders that has it.
pub(crate) fn read(
    folders: &[PathBuf],
    name: &str,
    admit: impl Fn(&Path) -> Result<(), String>,
) -> Result<String, String> {
    let is_plain = |part| matches!(part, Component::Normal(_));
    if name.is_empty() || !Path::new(name).components().all(is_plain) {
        return Err(format!("the skill `{name}` is not the name of a folder under skills/"));
    }
    let mut files = folders.iter().map(|folder| folder.join(name).join("SKILL.md"));
    let file = files.find(|file| file.is_file()).ok_or_else(|| {
        let folders: Vec<_> = folders.iter().map(|folder| folder.display().to_string()).collect();
        format!("the skill `{name}` is missing: no {name}/SKILL.md in {}", folders.join(", "))
    })?;
    admit(&file)
        .and_then(|()| text(&file))
        .map_err(|why| format!("cannot read the skill `{}`: {why}", file.display()))
}

fn text(file: &Path) -> Result<String, String> {
    let mut bytes = vec![];
    let read = File::open(file).and_then(|it| it.take(SKILL_BYTES + 1).read_to_end(&mut bytes));
    if read.map_err(|error| error.to_string())? as u64 > SKILL_BYTES {
        return Err(format!("it is past the limit of {} MiB", SKILL_BYTES >> 20));
    }
    Ok(Vec::from_iter(document::split_lines(document::text(&bytes)?.trim())).join("\n"))
}
