//! Which instances wrote a file last, so that restoring one undoes no other's work.

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use std::cmp::Reverse;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use whip_core::Text;
use whip_core::time::Millis;
use whip_providers::files::{Folder, disk, location};
use whip_store::metadata::{change, decode, encode};
use whip_store::{Change, Store, StoreError};

/// The last two instances to write a file, the latest first, each with the stamp of its last write.
/// A stamp is the time, or else one more than the stamp before: a clock may stand or go back.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Writers(pub Vec<(Text, Millis)>);

/// It goes by the way from the store to the file, which stays the same when the project moves.
pub(crate) fn key(folder: &Folder, file: &Path) -> String {
    let [down, up] = location::apart(file, folder.store_folder.as_deref().unwrap_or("".as_ref()));
    let hash = Sha256::digest(down.as_os_str().as_bytes());
    format!("writers/{}/{hash:.32x}", up.components().count())
}

impl Writers {
    pub fn of(store: &dyn Store, folder: &Folder, file: &Path) -> Result<Self, StoreError> {
        Ok(store.load::<Self>(key(folder, file))?.unwrap_or_default().with_mark_of(file))
    }

    /// Adds the instances of other stores, which only the file itself can name.
    fn with_mark_of(mut self, file: &Path) -> Self {
        let marked = disk::mark_of(file).and_then(|mark| serde_json::from_slice(&mark).ok());
        self.0.extend(marked.into_iter().flat_map(|Self(writers)| writers));
        self.0.sort_by_key(|(_, stamp)| Reverse(*stamp));
        self
    }

    pub fn stamp(&self) -> Millis {
        self.0.first().map_or(0, |(_, stamp)| *stamp)
    }

    /// An instance other than this one that has written since the stamp.
    pub fn other_since(&self, instance: &str, stamp: Millis) -> Option<&Text> {
        self.0.iter().find(|(writer, at)| **writer != *instance && *at > stamp).map(|it| &it.0)
    }

    pub fn add(&mut self, instance: &str, now: Millis) {
        let stamp = now.max(self.stamp().saturating_add(1));
        self.0.retain(|(writer, _)| **writer != *instance);
        self.0.insert(0, (instance.into(), stamp));
        self.0.truncate(2);
    }

    /// Before the write, so that a kill cannot leave it unrecorded.
    pub fn record(
        store: &dyn Store,
        (folder, file): (&Folder, &Path),
        instance: &str,
        now: Millis,
    ) -> Result<(), StoreError> {
        let key = key(folder, file);
        loop {
            let seen: Change = store.entry(key.clone())?;
            let mut writers = decode::<Self>(&seen)?.unwrap_or_default().with_mark_of(file);
            writers.add(instance, now);
            if store.update(&[change(key.clone(), &writers)], Some(&seen))? {
                disk::set_mark(file, encode(&writers).as_bytes());
                return Ok(());
            }
        }
    }
}
