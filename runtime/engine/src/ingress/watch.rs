//! The files that match a `watch` and are no longer being written.

use super::POLL_EVERY;
use super::lines::RETRY_AFTER;
use super::sources::Observed;
use crate::Error;
use crate::docket::Polled;
use crate::driver::Driver;
use crate::instance::Instance;
use crate::topic::Topic;
use serde_json::json;
use sha2::{Digest, Sha256};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;
use whip_providers::files::{Folder, is_refusal, spells_hidden_names};
use whip_providers::sources::stillness::Stamp;
use whip_store::metadata::change;

/// How long a file must be still to count as whole.
const STILL_FOR: Duration = Duration::from_secs(1);

/// How many files a follower takes in one turn, and the bytes after which it reads no further one.
const FILES_PER_TURN: usize = 1024;
const BYTES_PER_TURN: u64 = 16 << 20;

/// Leaves out those that were observed before and have not changed. The store keeps each file's
/// hash with its stamp, so that no other process reads an unchanged file either.
pub(super) fn files(
    (driver, instance, polled): (&mut Driver, &mut Instance, &mut Polled),
    folder: &Folder,
    watch: &str,
) -> Result<Vec<Observed>, Error> {
    driver.watch_topic(Topic::Files(folder.path.clone(), watch.into()), polled)?;
    let named = |file: &Path| {
        let relative = file.strip_prefix(&folder.path).ok();
        relative.filter(|_| Path::new(watch).is_relative()).unwrap_or(file).to_path_buf()
    };
    let found = match matches(&folder.path, watch) {
        Ok(found) => found.into_iter().filter(|file| spells_hidden_names(watch, &named(file))),
        Err(problem) => {
            return Ok(vec![Err(format!("`{watch}` is not a pattern: {}", problem.msg))]);
        }
    };
    let mut found: Vec<_> = found.filter_map(|file| Some((Stamp::of(&file)?, file))).collect();
    let known = std::mem::take(&mut polled.files);
    found.retain(|(stamp, file)| {
        let is_known = known.get(file) == Some(stamp);
        polled.files.extend(is_known.then(|| (file.clone(), *stamp)));
        !is_known && !folder.guard.open(file).is_err_and(|it| is_refusal(&it))
    });
    let mut wait = if driver.reads_to_the_end { Duration::ZERO } else { STILL_FOR };
    if !driver.worker.follows() && !driver.files_are_whole {
        // No later pass may come, so this one waits. A file that changes meanwhile is left out.
        let youngest = found.iter().map(|(stamp, _)| stamp.age()).min();
        std::thread::sleep(std::mem::take(&mut wait).saturating_sub(youngest.unwrap_or(STILL_FOR)));
    }
    let (mut observed, mut bytes) = (vec![], 0);
    for (stamp, file) in found {
        if driver.worker.is_follower && (bytes > BYTES_PER_TURN || observed.len() >= FILES_PER_TURN)
        {
            driver.look_again(polled, 0);
            break;
        }
        let path = named(&file).to_string_lossy().into_owned();
        let row = digest_key(&instance.lifecycle().id, &file);
        let kept: Option<(String, String)> = driver.store().load(row.clone())?;
        let hash = match kept.filter(|(then, _)| *then == stamp.to_string()) {
            Some((_, hash)) => {
                polled.files.insert(file, stamp);
                hash
            }
            None if !driver.is_still(&file, stamp, wait) => {
                driver.look_again(polled, POLL_EVERY);
                continue;
            }
            None => {
                let mut digest = Sha256::new();
                match folder
                    .guard
                    .open(&file)
                    .and_then(|mut it| std::io::copy(&mut it, &mut digest))
                {
                    _ if Stamp::of(&file) != Some(stamp) => continue,
                    Ok(length) => bytes += length,
                    Err(error) => {
                        observed.push(Err(format!("cannot read `{path}`: {error}")));
                        driver.look_again(polled, RETRY_AFTER);
                        continue;
                    }
                }
                let hash = format!("{:x}", digest.finalize());
                // A second change within one tick of the file system's clock would leave the stamp as it is.
                if stamp.age() >= STILL_FOR || wait == STILL_FOR && !driver.files_are_whole {
                    instance.own.riders.extend([change(row, &(stamp.to_string(), &hash))]);
                    polled.files.insert(file, stamp);
                }
                hash
            }
        };
        let observation = json!({"path": path, "content_hash": hash, "watch": watch});
        observed.push(Ok((format!("file:{path}:{hash}"), observation)));
    }
    Ok(observed)
}

fn digest_key(instance: &str, file: &Path) -> String {
    let hash = blake3::hash(file.as_os_str().as_encoded_bytes()).to_hex();
    format!("digest/{instance}/{}", &hash[..32])
}

/// What a file store's glob would match. The `glob` crate knows no `{a,b}`, and gives only folders
/// for a last `**`.
pub(super) fn matches(folder: &Path, watch: &str) -> Result<BTreeSet<PathBuf>, glob::PatternError> {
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
