//! What an instance can wait for that changes with no event in its log.
//!
//! An instance that rests leaves a *watch* in the store for each: the topic, and a stamp of how that
//! stood. Followers look at each topic once, however many instances watch it.

use serde::{Deserialize, Serialize};
use std::path::PathBuf;
use whip_core::Text;
use whip_store::Watch;

/// PostgreSQL cannot index a much longer text.
const LONGEST: usize = 2000;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Topic {
    File(PathBuf),
    /// The files in a folder that match a pattern.
    Files(PathBuf, Text),
    Tracker(Text),
    /// The pause of this ancestor.
    Pause(Text),
    /// Room for a run, with any worker.
    Room(Room),
    /// A worker that can run what another could not.
    Obstacle,
}

/// What a run takes up. Each room has its own bound and its own line, so a full one holds up no other.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Room {
    /// This machine's cores and files.
    Local,
    /// A provider whose runs only wait on the network.
    Endpoint { handle: Text, most: usize },
}

impl Topic {
    /// `None` if a store cannot hold it, and then its instance must look for itself.
    pub fn name(&self) -> Option<String> {
        serde_json::to_string(self).ok().filter(|name| name.len() <= LONGEST)
    }

    pub fn of(watch: &Watch) -> Option<Self> {
        serde_json::from_str(&watch.topic).ok()
    }
}
