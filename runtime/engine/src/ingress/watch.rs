//! The files that match a `watch` and are no longer being written.

use super::sources::Observed;
use crate::driver::Driver;
use serde_json::json;
use sha2::{Digest, Sha256};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;
use whip_providers::files::{Folder, is_refusal, spells_hidden_names};
use whip_providers::sources::stillness::Stamp;

/// How long a file must be still to count as whole.
const STILL_FOR: Duration = Duration::from_secs(1);

pub(super) fn files(driver: &mut Driver, folder: &Folder, watch: &str) -> Vec<Observed> {
    let named = |file: &Path| {
        let relative = file.strip_prefix(&folder.path).ok();
        relative.filter(|_| Path::new(watch).is_relative()).unwrap_or(file).to_path_buf()
    };
    let found = match matches(&folder.path, watch) {
        Ok(found) => found.into_iter().filter(|file| spells_hidden_names(watch, &named(file))),
        Err(problem) => return vec![Err(format!("`{watch}` is not a pattern: {}", problem.msg))],
    };
    let found = found.filter(|file| !folder.guard.open(file).is_err_and(|it| is_refusal(&it)));
    let found: Vec<_> = found.filter_map(|file| Some((Stamp::of(&file)?, file))).collect();
    let mut wait = if driver.reads_to_the_end { Duration::ZERO } else { STILL_FOR };
    if !driver.worker.follows() && !driver.files_are_whole {
        // No later pass may come, so this one waits. A file that changes meanwhile is left out.
        let youngest = found.iter().map(|(stamp, _)| stamp.age()).min();
        std::thread::sleep(std::mem::take(&mut wait).saturating_sub(youngest.unwrap_or(STILL_FOR)));
    }
    let observe = |(stamp, file): (Stamp, PathBuf)| {
        if !driver.is_still(&file, stamp, wait) {
            return None;
        }
        let (path, mut digest) = (named(&file).to_string_lossy().into_owned(), Sha256::new());
        match folder.guard.open(&file).and_then(|mut it| std::io::copy(&mut it, &mut digest)) {
            _ if Stamp::of(&file) != Some(stamp) => return None,
            Err(error) => return Some(Err(format!("cannot read `{path}`: {error}"))),
            Ok(_) => {}
        }
        let hash = format!("{:x}", digest.finalize());
        let observation = json!({"path": path, "content_hash": hash, "watch": watch});
        Some(Ok((format!("file:{path}:{hash}"), observation)))
    };
    found.into_iter().filter_map(observe).collect()
}

/// What a file store's glob would match. The `glob` crate knows no `{a,b}`, and gives only folders
/// for a last `**`.
fn matches(folder: &Path, watch: &str) -> Result<BTreeSet<PathBuf>, glob::PatternError> {
    if let Some((head, after)) = watch.split_once('}')
        && let Some((before, choices)) = head.rsplit_once('{').filter(|it| it.1.contains(','))
    {
        let each = choices.split(',').map(|it| matches(folder, &format!("{before}{it}{after}")));
        return Ok(each.collect::<Result<Vec<_>, _>>()?.into_iter().flatten().collect());
    }
    let mut pattern = Path::new(&glob::Pattern::escape(&folder.to_string_lossy())).join(watch);
    pattern.extend(pattern.ends_with("**").then_some("*"));
    Ok(glob::glob(&pattern.to_string_lossy())?.flatten().collect())
}

impl Driver<'_> {
    /// A follower sees for itself how long a file is still. One pass has only the file's word.
    pub(super) fn is_still(&mut self, path: &Path, stamp: Stamp, wait: Duration) -> bool {
        let still_for =
            if self.worker.follows() { self.stillness.observe(path, stamp) } else { stamp.age() };
        self.files_are_whole || still_for >= wait && !self.stillness.has_writer(path, still_for)
    }
}
