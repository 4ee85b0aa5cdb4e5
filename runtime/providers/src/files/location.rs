//! A path as a store records it, so that it is found again after the project has moved.

use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, percent_encode};
use serde::{Deserialize, Serialize};
use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

/// A path need not be UTF-8.
const ENCODED: &AsciiSet = &CONTROLS.add(b'%');

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Location {
    path: String,
    /// Where the store was at the time. A store on a server is nowhere.
    store_folder: Option<String>,
}

fn encode(path: &Path) -> String {
    percent_encode(path.as_os_str().as_bytes(), ENCODED).to_string()
}

fn decode(text: &str) -> PathBuf {
    OsString::from_vec(percent_decode_str(text).collect()).into()
}

/// What is left of two paths below the folder that they share.
pub fn apart(left: &Path, right: &Path) -> [PathBuf; 2] {
    let shared = left.components().zip(right.components()).take_while(|(a, b)| a == b).count();
    [left, right].map(|path| path.components().skip(shared).collect())
}

impl Location {
    /// Both are absolute.
    pub fn new(path: &Path, store_folder: Option<&Path>) -> Self {
        Self { path: encode(path), store_folder: store_folder.map(encode) }
    }

    /// If the store has moved along with the folder that held both, the path has moved with them.
    pub fn find(&self, store_folder: Option<&Path>) -> PathBuf {
        let path = decode(&self.path);
        let moved = self.store_folder.as_ref().zip(store_folder).and_then(|(then, now)| {
            let [to_path, to_store] = apart(&path, &decode(then));
            let shared = now.ancestors().nth(to_store.components().count())?;
            let moved: PathBuf = shared.join(to_path).components().collect();
            (now.ends_with(to_store) && (moved.exists() || !path.exists())).then_some(moved)
        });
        moved.unwrap_or(path)
    }
}

#[test]
fn a_path_moves_with_its_project_and_not_with_a_lone_copy_of_the_store() {
    let scratch = tempfile::tempdir().unwrap();
    let at = |path: &str| scratch.path().join(path);
    for folder in ["old/app", "new/app", "backup"] {
        std::fs::create_dir_all(at(folder)).unwrap();
    }
    let location = Location::new(&at("old/app"), Some(&at("old/.whipplescript")));
    assert_eq!(location.find(Some(&at("old/.whipplescript"))), at("old/app"));
    assert_eq!(location.find(Some(&at("new/.whipplescript"))), at("new/app"));
    assert_eq!(location.find(Some(&at("backup"))), at("old/app"));
    assert_eq!(location.find(Some(&at("backup/.whipplescript"))), at("old/app"));

    let odd = PathBuf::from(OsString::from_vec(b"/100%/caf\xe9".into()));
    assert_eq!(Location::new(&odd, None).find(None), odd);
}
