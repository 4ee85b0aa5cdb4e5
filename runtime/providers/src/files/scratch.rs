//! Keeps a test's file effects away from the user's files.

use super::Folder;
use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};
use std::{fs, io};
use whip_core::Text;
use whip_core::ir::Program;
use whip_core::ir::resources::FileStore;
use whip_core::scenario::Given;
use whip_policy::{Access, Way};

/// For each scratch root that stands in for a real one, that real one.
#[derive(Clone, Debug, Default)]
pub struct Originals(BTreeMap<Text, PathBuf>);

/// Moves a store under `scratch` if it has a `given file`, or if it can be written. The first kind
/// holds the given files alone, and the second copies of the real ones.
pub fn relocate(
    program: &mut Program,
    givens: &[Given],
    scratch: &Path,
) -> Result<Originals, String> {
    let mut given_stores = vec![];
    for given in givens {
        let Given::File { store, path, content } = given else { continue };
        below(&scratch.join(&**store), path)
            .and_then(|file| fs::write(file, content.as_bytes()))
            .map_err(|why| format!("cannot give the file `{path}`: {why}"))?;
        given_stores.push(store);
    }
    let mut originals = Originals::default();
    let children = program.children.values_mut().map(|child| &mut child.resources);
    for resources in children.chain([&mut program.resources]) {
        for (name, store) in &mut resources.file_stores {
            let root: Text = scratch.join(&**name).to_string_lossy().into();
            if given_stores.contains(&name) {
                store.root = root;
            } else if !store.write.is_empty() {
                let real = std::mem::replace(&mut store.root, root.clone());
                originals.0.insert(root, PathBuf::from(&*real));
            }
        }
    }
    Ok(originals)
}

impl Originals {
    /// Copies one file into a scratch root, when an effect first names it: a root may be huge.
    pub fn fetch(
        &self,
        folder: &Folder,
        (name, store): (&str, &FileStore),
        path: &str,
    ) -> io::Result<()> {
        let root = &*store.root;
        let Some(real) = self.0.get(root) else { return Ok(()) };
        let real = folder.path.join(real).canonicalize()?;
        let (original, copy) = (real.join(path), below(Path::new(root), path)?);
        // Through a link, a copy would get round the store's `allow` lists.
        if original.canonicalize()? == original && !copy.exists() {
            let way = Way::Store(name, store, Access::Read);
            folder.guard.admit(way, &original).map_err(io::Error::other)?;
            io::copy(&mut folder.guard.open(&original)?, &mut fs::File::create(copy)?)?;
        }
        Ok(())
    }
}

/// The place of `path` in `root`, with its folders made.
fn below(root: &Path, path: &str) -> io::Result<PathBuf> {
    let inside = |part| matches!(part, Component::Normal(_) | Component::CurDir);
    if !Path::new(path).components().all(inside) {
        return Err(io::Error::other("the path leaves its store"));
    }
    let file = root.join(path);
    fs::create_dir_all(file.parent().unwrap_or(root)).map(|()| file)
}
