//! The modules of `src` form layers, so that none depends on a higher one.

use std::fs;
use std::path::{Path, PathBuf};

/// Lowest first. The modules of one layer may use each other: those that extend `Driver` have to.
const LAYERS: [&[&str]; 8] = [
    &["error", "clock", "stepped", "lockstep", "log"],
    &["snapshot"],
    &["view"],
    &["audit", "instance"],
    &["providers"],
    &["driver", "worker", "ingress", "inbox", "cuts"],
    &["adoption", "dev", "operator", "revision"],
    &["scenario"],
];

fn files_under(path: &Path) -> Vec<PathBuf> {
    if path.is_file() {
        return vec![path.into()];
    }
    path.read_dir().unwrap().flat_map(|entry| files_under(&entry.unwrap().path())).collect()
}

fn layer(module: &str) -> Option<usize> {
    LAYERS.iter().position(|layer| layer.contains(&module))
}

#[test]
fn no_module_uses_a_higher_layer() {
    let src = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut uses = 0;
    for file in files_under(&src).iter().filter(|file| **file != src.join("lib.rs")) {
        let path = file.strip_prefix(&src).unwrap().with_extension("");
        let module = path.iter().next().unwrap().to_str().unwrap();
        let own = layer(module).unwrap_or_else(|| panic!("`{module}` is in no layer"));
        for path in fs::read_to_string(file).unwrap().split("crate::").skip(1) {
            let words = path.split(';').next().unwrap().split(|c: char| !c.is_alphanumeric());
            let count = if path.starts_with('{') { usize::MAX } else { 1 };
            for (name, used) in words.take(count).filter_map(|it| Some((it, layer(it)?))) {
                assert!(used <= own, "{} may not use `{name}`", file.display());
                uses += 1;
            }
        }
    }
    assert!(uses > 0, "no import was found");
}
