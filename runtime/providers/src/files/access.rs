//! Which file a path names, if the store and every grant allow it.

use super::{Folder, globs, is_refusal};
use std::path::{Component, Path, PathBuf};
use whip_core::Text;
use whip_core::ir::resources::{Grant, Resources};
use whip_policy::paths::{lies_in, real};
use whip_policy::{Access, Way};

/// The file with its links followed. Both the path and what it leads to must be allowed.
pub fn resolve(
    folder: &Folder,
    resources: &Resources,
    store: &str,
    operation: &str,
    path: &str,
) -> Result<PathBuf, String> {
    let declared = resources.file_stores.get(store).ok_or("the store is not declared")?;
    let (list, globs) = match operation {
        "read" | "import" => ("read", declared.read.as_ref()),
        _ => ("write", Some(&declared.write)),
    };
    let check = |path: &Path| {
        if globs.is_some_and(|globs| !matches_any(globs, path)) {
            let hint = match globs::spells_hidden_names("", path) {
                true => "",
                false => "; a glob matches a hidden name only if it spells the dot",
            };
            return Err(format!("`{}` matches nothing in `allow {list}`{hint}", path.display()));
        }
        let covers = |grant: &Grant| {
            (&*grant.resource, &*grant.operation) == (store, operation)
                && (grant.globs.is_empty() || matches_any(&grant.globs, path))
        };
        match resources.grants.iter().all(|grants| grants.iter().any(covers)) {
            true => Ok(()),
            false => Err(format!("`{}` is outside this workflow's grants", path.display())),
        }
    };
    let relative = plain(path)?;
    check(&relative)?;
    // The policy is asked first, since the other reasons tell what is on the disk.
    let (root, access) = (
        folder.path.join(&*declared.root),
        if list == "read" { Access::Read } else { Access::Write },
    );
    folder.guard.admit(Way::Store(store, declared, access), &root.join(&relative))?;
    // Whether or not anything is at its end.
    if !lies_in(&real(&root.join(&relative)), &real(&root)) {
        return Err("a link leads out of the store".into());
    }
    let root = follow_links(&root)?;
    let file = follow_links(&root.join(relative))?;
    check(file.strip_prefix(&root).map_err(|_| "a link leads out of the store")?)?;
    let guarded = match list {
        "read" => folder.guard.open(&file).map(drop),
        _ => folder.guard.may_write(&file),
    };
    match guarded {
        Err(error) if is_refusal(&error) => Err(error.to_string()),
        _ => Ok(file),
    }
}

/// The path in a root of a file that [`resolve`] gave.
pub fn within(directory: &Path, root: &str, file: &Path) -> Result<String, String> {
    let path = file
        .strip_prefix(follow_links(&directory.join(root))?)
        .map_err(|_| "a link leads out of the store")?;
    Ok(path.to_str().ok_or("a link leads to a name that is not UTF-8")?.into())
}

/// [`within`], for a path as an effect gives it.
pub fn real_path(directory: &Path, root: &str, path: &str) -> Result<String, String> {
    within(directory, root, &follow_links(&directory.join(root).join(plain(path)?))?)
}

/// The inverse of [`within`]. That path had no link in it, so one that has come since is refused.
pub fn locate(directory: &Path, root: &str, path: &str) -> Result<PathBuf, String> {
    let file = follow_links(&directory.join(root))?.join(plain(path)?);
    if follow_links(&file)? == file { Ok(file) } else { Err("a link has taken its place".into()) }
}

fn plain(path: &str) -> Result<PathBuf, String> {
    let segments = Path::new(path).components().filter_map(|segment| match segment {
        Component::CurDir => None,
        Component::Normal(name) => Some(Ok(name)),
        Component::ParentDir => Some(Err("the path has a `..`")),
        Component::RootDir | Component::Prefix(_) => Some(Err("the path is absolute")),
    });
    let relative: PathBuf = segments.collect::<Result<_, _>>()?;
    if relative.as_os_str().is_empty() || path.ends_with('/') {
        return Err("the path names no file".into());
    }
    Ok(relative)
}

fn matches_any(globs: &[Text], path: &Path) -> bool {
    globs.iter().any(|glob| globs::matches(glob, path))
}

/// Canonical as far as the path exists. A link to nothing is an error: a write would go through it.
pub fn follow_links(path: &Path) -> Result<PathBuf, String> {
    let path = std::path::absolute(path).map_err(|error| error.to_string())?;
    let existing = path.ancestors().find(|ancestor| ancestor.symlink_metadata().is_ok());
    let existing = existing.ok_or("no part of the path exists")?;
    let real = existing.canonicalize().map_err(|e| format!("a link cannot be followed: {e}"))?;
    Ok(real.components().chain(path.components().skip(existing.components().count())).collect())
}
