//! A path as a store records it, so that it is found again after the project has moved.

use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, percent_encode};
use serde::{Deserialize, Serialize};
use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

/// A path need not be UTF-8.
const ENCODED: &AsciiSet = &CONTROLS.add(b'%');

/// Every start looks, and a folder may be huge.
const ENTRIES_SEEN: usize = 256;
const LANDMARKS: usize = 8;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Location {
    path: String,
    /// Where the store was at the time. A store on a server is nowhere.
    store_folder: Option<String>,
    /// Some of the folder's entries, which a copy of the project has and a lone store does not.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    landmarks: Vec<String>,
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

/// Folders, programs and configurations, since none of those is a file of the store.
fn landmarks(folder: &Path, store_folder: &Path) -> Vec<String> {
    let entries = folder.read_dir().into_iter().flatten().flatten().take(ENTRIES_SEEN);
    let entries = entries.filter(|entry| {
        let (name, path) = (entry.file_name(), entry.path());
        let is_source = path.extension().is_some_and(|it| it == "whip" || it == "toml");
        let is_folder = entry.file_type().is_ok_and(|it| it.is_dir());
        !name.as_bytes().starts_with(b".")
            && (is_source || is_folder && !store_folder.starts_with(path))
    });
    entries.take(LANDMARKS).map(|entry| encode(entry.file_name().as_ref())).collect()
}

impl Location {
    /// Both are absolute.
    pub fn new(path: &Path, store_folder: Option<&Path>) -> Self {
        let landmarks = store_folder.map(|it| landmarks(path, it)).unwrap_or_default();
        Self { path: encode(path), store_folder: store_folder.map(encode), landmarks }
    }

    /// If the store has moved along with the folder that held both, the path has moved with them.
    pub fn find(&self, store_folder: Option<&Path>) -> PathBuf {
        let path = decode(&self.path);
        let moved = self.store_folder.as_ref().zip(store_folder).and_then(|(then, now)| {
            let [to_path, to_store] = apart(&path, &decode(then));
            let shared = now.ancestors().nth(to_store.components().count())?;
            let moved: PathBuf = shared.join(to_path).components().collect();
            let has_moved = || !path.exists() || self.is_copy(&path, &moved);
            let is_same = moved.as_os_str() == path.as_os_str();
            (!is_same && now.ends_with(to_store) && has_moved()).then_some(moved)
        });
        moved.unwrap_or(path)
    }

    /// Whether `other` is a copy of the path, and not only where the store was put.
    fn is_copy(&self, path: &Path, other: &Path) -> bool {
        let seen = |folder: &Path| {
            self.landmarks.iter().filter(|name| folder.join(decode(name)).exists()).count()
        };
        match seen(path) {
            0 => other.exists() && !other.starts_with(path),
            here => 2 * seen(other) > here,
        }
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

    // With the store in the folder itself, only what else is there tells a copy from a lone store.
    let location = Location::new(&at("old"), Some(&at("old")));
    assert_eq!(location.find(Some(&at("new"))), at("new"));
    assert_eq!(location.find(Some(&at("backup"))), at("old"));
    let bare = Location::new(&at("backup"), Some(&at("backup")));
    std::fs::create_dir(at("backup/db")).unwrap();
    assert_eq!(bare.find(Some(&at("backup/db"))), at("backup"));

    let odd = PathBuf::from(OsString::from_vec(b"/100%/caf\xe9".into()));
    assert_eq!(Location::new(&odd, None).find(None), odd);
}
