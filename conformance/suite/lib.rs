//! The cases of the WhippleScript conformance suite, built in. `docs/implementer/cases.md` has their format.

#![doc(hidden)]

use include_dir::{Dir, include_dir};

/// This folder. The cases are in its folders, and its own files make it a crate.
pub static CASES: Dir = include_dir!("$CARGO_MANIFEST_DIR");
