//! The modules of `src` form layers, so that none depends on another which depends on it.

use std::collections::BTreeMap;
use std::path::Path;

/// Each module may use only those before it.
const LAYERS: &str = "error parts clock stepped loaded recorder lockstep log kept snapshot view open_firings audit \
    topic docket instance providers runs driver governed inbox cuts ingress worker adoption dev retention operator replacement revision scenario";

fn layer(module: &str) -> Option<usize> {
    LAYERS.split(' ').position(|name| name == module)
}

/// Each file's path, layer and text.
fn files() -> Vec<(String, usize, String)> {
    let src = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let all = glob::glob(&format!("{}/**/*.rs", glob::Pattern::escape(src.to_str().unwrap())));
    let read = |file: std::path::PathBuf| {
        let path = file.strip_prefix(&src).unwrap().to_str().unwrap().to_string();
        let own = layer(words(&path).next().unwrap());
        let own = own.unwrap_or_else(|| panic!("`{path}` is in no layer"));
        (path, own, std::fs::read_to_string(file).unwrap())
    };
    all.unwrap().map(Result::unwrap).filter(|file| *file != src.join("lib.rs")).map(read).collect()
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|it: char| !it.is_alphanumeric() && it != '_')
}

#[test]
fn no_module_imports_a_higher_layer() {
    let mut uses = 0;
    for (file, own, text) in files() {
        for path in text.split("crate::").skip(1) {
            let count = if path.starts_with('{') { usize::MAX } else { 1 };
            for name in words(path.split(';').next().unwrap()).take(count) {
                assert!(layer(name) <= Some(own), "{file} may not use `{name}`");
                uses += usize::from(layer(name).is_some());
            }
        }
    }
    assert!(uses > 0, "no import was found");
}

/// The blocks of a file that add methods to `Driver`.
fn driver_blocks(text: &str) -> impl Iterator<Item = &str> {
    let blocks = text.split("\nimpl").map(|block| block.split("\n}").next().unwrap());
    blocks.filter(|block| block.lines().next().is_some_and(|head| head.contains(" Driver<")))
}

/// A call of a method needs no import, and many layers add methods to the driver.
#[test]
fn no_module_calls_a_method_that_a_higher_layer_gives_the_driver() {
    let (files, mut methods, mut calls) = (files(), BTreeMap::new(), 0);
    for (_, own, text) in &files {
        let defined = driver_blocks(text).flat_map(|block| block.split(" fn ").skip(1));
        methods.extend(defined.map(|rest| (words(rest).next().unwrap(), own)));
    }
    for (file, own, text) in &files {
        let on_self = driver_blocks(text).flat_map(|block| block.split("self").skip(1));
        let after = on_self.chain(text.split("driver").skip(1));
        for name in after.filter_map(|rest| words(rest.trim_start().strip_prefix('.')?).next()) {
            assert!(methods.get(name) <= Some(&own), "{file} may not call `{name}`");
            calls += usize::from(methods.contains_key(name));
        }
    }
    assert!(calls > 0, "no call was found");
}
