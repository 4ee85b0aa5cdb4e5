//! The files of `local` channels: one for all that is sent, and one for each channel's arrivals.

use crate::files::sync_name;
use serde_json::Value as Json;
use std::collections::HashSet;
use std::fs::{DirBuilder, OpenOptions};
use std::io::{self, BufRead, BufReader, Seek, SeekFrom, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use whip_core::document;
use whip_core::ir::resources::Channel;

pub fn outbound_path(store: &Path) -> PathBuf {
    store.with_extension("mailbox.jsonl")
}

pub fn inbound_path(store: &Path, channel: &str) -> PathBuf {
    store.with_extension(format!("inbox.{channel}.jsonl"))
}

/// The inverse of those two: the file stem of the store that would have a file of this name.
pub fn store_stem(name: &str) -> Option<&str> {
    let name = name.strip_suffix(".jsonl")?;
    name.rsplit_once(".inbox.").map(|(stem, _)| stem).or(name.strip_suffix(".mailbox"))
}

/// The files of this store's channels that exist.
pub fn files(store: &Path) -> Vec<PathBuf> {
    let folder = std::path::absolute(store).ok().and_then(|it| it.parent()?.read_dir().ok());
    let is_own = |file: &PathBuf| {
        let stem = file.file_name().and_then(|name| store_stem(name.to_str()?));
        stem.is_some_and(|stem| store.file_stem().is_some_and(|own| own == stem))
    };
    folder.into_iter().flatten().flatten().map(|entry| entry.path()).filter(is_own).collect()
}

/// A channel's provider, as receipts and messages name it.
pub fn provider_name(channel: &Channel) -> String {
    match &*channel.provider {
        "fixture" => "fixture".into(),
        other => format!("std.messaging.{other}"),
    }
}

/// Appends to the outbound file, each `message_id` once.
#[derive(Default)]
pub struct Outbox {
    /// The ids in the file's first `bytes_read` bytes.
    sent: HashSet<String>,
    bytes_read: u64,
}

impl Outbox {
    pub fn deliver(&mut self, path: &Path, message: &Json) -> io::Result<()> {
        let folder = path.parent().unwrap_or(path);
        DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
        let mut file =
            OpenOptions::new().read(true).append(true).create(true).mode(0o600).open(path)?;
        file.lock()?;
        file.seek(SeekFrom::Start(self.bytes_read))?;
        let (mut reader, mut line, mut torn) = (BufReader::new(&file), vec![], false);
        while reader.read_until(b'\n', &mut line)? > 0 {
            let earlier: Json = serde_json::from_slice(&line).unwrap_or_default();
            self.sent.extend(earlier["message_id"].as_str().map(String::from));
            torn = !line.ends_with(b"\n");
            self.bytes_read += if torn { 0 } else { line.len() as u64 };
            line.clear();
        }
        if message["message_id"].as_str().is_some_and(|id| self.sent.contains(id)) {
            return Ok(());
        }
        // A writer that died may have left half a line, which must not swallow this one.
        let lead = if torn { "\n" } else { "" };
        let length = file.metadata()?.len();
        let written = file.write_all(format!("{lead}{message}\n").as_bytes());
        written.and_then(|()| file.sync_data()).inspect_err(|_| drop(file.set_len(length)))?;
        if length == 0 { sync_name(&std::path::absolute(path)?) } else { Ok(()) }
    }
}

/// The messages in one of these files, oldest first, and a warning for each line that is none.
pub fn messages(path: &Path) -> Result<(Vec<Json>, Vec<String>), String> {
    let (mut messages, mut warnings) = (vec![], vec![]);
    let bytes = match std::fs::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => vec![],
        read => read.map_err(|why| format!("cannot read `{}`: {why}", path.display()))?,
    };
    let lines = bytes.split(|byte| matches!(byte, b'\n' | b'\r')).map(document::text);
    for (number, line) in
        (1..).zip(lines.filter(|it| !it.as_ref().is_ok_and(|it| it.trim().is_empty())))
    {
        match line.and_then(document::value) {
            Ok(message) if message.is_object() => messages.push(message),
            _ => warnings.push(format!("entry {number} of `{}` is damaged", path.display())),
        }
    }
    Ok((messages, warnings))
}

#[test]
fn a_message_is_written_once_whoever_repeats_it() {
    let folder = tempfile::tempdir().unwrap();
    let store = folder.path().join("store.sqlite");
    std::fs::write(outbound_path(&store), "{\"message_id\": \"to").unwrap();
    let message = |id| serde_json::json!({"message_id": id});
    let mut outboxes = [Outbox::default(), Outbox::default()];
    for (who, id) in [(0, "a"), (0, "a"), (1, "a"), (1, "b"), (0, "b")] {
        outboxes[who].deliver(&outbound_path(&store), &message(id)).unwrap();
    }
    let (messages, warnings) = self::messages(&outbound_path(&store)).unwrap();
    assert_eq!((messages, warnings.len()), (vec![message("a"), message("b")], 1));
}
