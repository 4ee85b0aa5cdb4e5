//! The modules of `src` form layers, so that none depends on another which depends on it.

use std::fs;
use std::path::{Path, PathBuf};

/// Each module may use only those before it.
const LAYERS: [&str; 9] =
    ["switches", "hash", "heap", "history", "value", "store", "compile", "matcher", "kernel"];

fn files_under(path: &Path) -> Vec<PathBuf> {
    if path.is_file() {
        return vec![path.into()];
    }
    path.read_dir().unwrap().flat_map(|entry| files_under(&entry.unwrap().path())).collect()
}

fn layer(name: &str) -> Option<usize> {
    LAYERS.iter().position(|each| *each == name)
}

/// The first segment of each path that starts at the crate's root, whether by `crate` or by `super`.
/// The file's module is `depth` levels below the root.
fn names_from_root(text: &str, depth: usize) -> Vec<String> {
    let text = text.replace(&"super::".repeat(depth), "crate::");
    let first_segment =
        |path: &str| path.chars().take_while(|c| c.is_alphanumeric() || *c == '_').collect();
    text.split("crate::").skip(1).map(first_segment).collect()
}

#[test]
fn each_module_uses_only_the_layers_below_it() {
    let src = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut uses = 0;
    for file in files_under(&src).iter().filter(|file| **file != src.join("lib.rs")) {
        let path = file.strip_prefix(&src).unwrap().with_extension("");
        let modules: Vec<_> = path.iter().filter(|name| *name != "mod").collect();
        let own = layer(modules[0].to_str().unwrap()).expect("each module is listed in LAYERS");
        for name in names_from_root(&fs::read_to_string(file).unwrap(), modules.len()) {
            // A group or a re-export at the root names no layer, and fails too: it could hide a cycle.
            let is_allowed = layer(&name).is_some_and(|used| used <= own);
            assert!(is_allowed, "{} may not use `crate::{name}`", file.display());
            uses += 1;
        }
    }
    assert!(uses > 0, "no import was found");
}
