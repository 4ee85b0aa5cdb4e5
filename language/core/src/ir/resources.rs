//! What a program declares for its providers. Kernels read none of it.

use crate::Text;
use crate::value::Value;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Resources {
    /// The trackers whose issues some rule matches.
    pub watched_trackers: BTreeSet<Text>,
    pub leases: BTreeMap<Text, Lease>,
    pub counters: BTreeMap<Text, Counter>,
    pub ledgers: BTreeMap<Text, Ledger>,
    /// Each is also a class of the same name.
    pub signals: BTreeSet<Text>,
    pub sources: BTreeMap<Text, SignalSource>,
    pub channels: BTreeMap<Text, Channel>,
    pub file_stores: BTreeMap<Text, FileStore>,
    /// The capabilities of used packages that have a provider bound to them.
    pub bound_capabilities: BTreeSet<Text>,
    /// In a child: the grants of each `invoke` above it that has any. Every list must allow an access.
    pub grants: Vec<Vec<Grant>>,
    /// The profiles of used packages that some agent names.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub profiles: BTreeMap<Text, PackageProfile>,
    /// The SHA-256 of each used package's manifest, by its name.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub packages: BTreeMap<Text, Text>,
    /// The `description` of a `@tool` workflow, which tells a model when to call it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool_description: Option<Text>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PackageProfile {
    pub package: Text,
    /// Whether a capability that it does not allow blocks a turn, or is only recorded.
    pub enforced: bool,
    pub allowed_capabilities: BTreeSet<Text>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Lease {
    pub shared: bool,
    pub slots: u64,
    pub ttl_seconds: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Counter {
    pub shared: bool,
    pub cap: i64,
    pub reset: Period,
    pub timezone: Option<Text>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Period {
    Hourly,
    Daily,
    Weekly,
    Monthly,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ledger {
    pub shared: bool,
    pub partition_by: Text,
    pub retain_seconds: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SignalSource {
    pub watches: Watched,
    pub signal: Text,
    /// The signal's fields. One part gives its value, and any other number their texts, joined.
    pub fields: Vec<(Text, Vec<Part>)>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Part {
    Constant(Value),
    /// A field of the observation.
    Observed(Text),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Watched {
    /// `dedup` is the field of the observation that identifies a line.
    Lines {
        path: Text,
        dedup: Option<Text>,
    },
    Files {
        glob: Text,
        dedup: Option<Text>,
    },
    Clock {
        schedule: Schedule,
        timezone: Option<Text>,
        missed: Missed,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Schedule {
    Every {
        seconds: u64,
    },
    /// `weekdays` counts from Monday as 1. With none, the first such time alone.
    At {
        hour: u8,
        minute: u8,
        weekdays: Vec<u8>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Missed {
    Skip,
    Coalesce,
    CatchUp { limit: u64 },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Channel {
    /// `local`, `fixture`, `stdio` or `desktop`.
    pub provider: Text,
    pub workspace: Option<Text>,
    pub destination: Option<Text>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FileStore {
    pub root: Text,
    /// With no `allow read`, every path.
    pub read: Option<Vec<Text>>,
    pub write: Vec<Text>,
}

/// One operation of a `with access to`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Grant {
    pub resource: Text,
    pub operation: Text,
    /// With none, whatever the resource allows.
    pub globs: Vec<Text>,
}
