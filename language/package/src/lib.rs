//! Package manifests, their locks, and the catalog of constructs that a manifest may declare.
//!
//! Nothing here reads a file. The items are shared between the `whip-*` crates and are not stable.
#![doc(hidden)]

pub mod authority;
pub mod catalog;
pub mod construct;
pub mod lock;
pub mod manifest;
pub mod schema;
mod validate;

use manifest::Manifest;
use sha2::{Digest, Sha256};

/// Who wrote a manifest. Some names and lowerings are kept for the built-in packages.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    Standard,
    ThirdParty,
}

/// A valid manifest.
#[derive(Clone, Debug)]
pub struct Package {
    pub manifest: Manifest,
    /// The hash of the file's bytes, in hexadecimal.
    pub sha256: String,
}

impl Package {
    /// Reads a manifest's text. The error lists its faults.
    pub fn read(text: &str, origin: Origin) -> Result<Self, String> {
        let manifest = from_json(text)?;
        let faults = validate::faults(&manifest, origin);
        if !faults.is_empty() {
            return Err(faults.join("; "));
        }
        Ok(Self { manifest, sha256: sha256(text) })
    }
}

pub fn is_standard(name: &str) -> bool {
    name == "std" || name.starts_with("std.")
}

fn sha256(text: &str) -> String {
    format!("{:x}", Sha256::digest(text))
}

fn from_json<T: serde::de::DeserializeOwned>(text: &str) -> Result<T, String> {
    serde_json::from_str(text.trim_start_matches('\u{feff}')).map_err(|error| error.to_string())
}
