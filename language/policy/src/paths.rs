//! Where a path really leads, and what a glob can reach.

use globset::Glob;
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};

/// Linux follows no more in one path.
const MOST_LINKS: usize = 40;

/// A watched folder may be huge. A link that the search misses is refused when it is read.
const MOST_ENTRIES_SEARCHED: usize = 20_000;

/// Absolute, with each link followed, even to what does not exist yet.
pub fn real(path: &Path) -> PathBuf {
    resolve(path).real
}

/// Where a path leads, and what it meets on the way.
#[derive(Default)]
pub struct Resolved {
    pub real: PathBuf,
    pub links: Vec<PathBuf>,
    /// The folders that it enters and then leaves by `..`. The system needs them to exist.
    pub detours: Vec<PathBuf>,
}

pub fn resolve(path: &Path) -> Resolved {
    let mut resolved = Resolved::default();
    resolved.walk(&std::path::absolute(path).unwrap_or_else(|_| path.into()));
    resolved
}

impl Resolved {
    fn walk(&mut self, path: &Path) {
        for part in path.components() {
            match part {
                Component::CurDir => {}
                Component::ParentDir => {
                    self.detours.push(self.real.clone());
                    self.real.pop();
                }
                other => self.real.push(other),
            }
            if let Some(target) =
                self.real.read_link().ok().filter(|_| self.links.len() < MOST_LINKS)
            {
                self.links.push(self.real.clone());
                self.real.pop();
                self.walk(&target);
            }
        }
    }

    /// Those that could be missing, which the folders around the project cannot.
    pub(crate) fn detours_from(&self, project: &Path) -> Vec<&Path> {
        let uncertain = self.detours.iter().filter(|it| !real(project).starts_with(it));
        uncertain.map(PathBuf::as_path).collect()
    }
}

/// A hard link, a bind mount and a name in another case all have the same.
pub fn inode(path: &Path) -> Option<(u64, u64)> {
    path.metadata().ok().map(|it| (it.dev(), it.ino()))
}

/// What is left of a real path below a real folder, if it lies there.
fn below<'p>(path: &'p Path, folder: &Path) -> Option<&'p Path> {
    path.strip_prefix(folder).ok().or_else(|| {
        let folder = inode(folder)?;
        path.strip_prefix(path.ancestors().find(|it| inode(it) == Some(folder))?).ok()
    })
}

pub fn lies_in(path: &Path, folder: &Path) -> bool {
    below(path, folder).is_some()
}

/// The file at a real path, or those below it. No link is followed.
pub(crate) fn files_under(place: &Path) -> impl Iterator<Item = PathBuf> {
    let mut pending = vec![place.to_path_buf()];
    std::iter::from_fn(move || {
        loop {
            let next = pending.pop()?;
            let Ok(entries) = next.read_dir() else { return Some(next) };
            let own =
                entries.flatten().filter(|it| it.file_type().is_ok_and(|it| !it.is_symlink()));
            pending.extend(own.map(|entry| entry.path()));
        }
    })
}

/// A glob, split where its first wildcard is.
#[derive(Clone, Debug)]
pub(crate) struct Pattern {
    pub fixed: PathBuf,
    rest: Vec<String>,
}

impl Pattern {
    pub fn new(glob: &str) -> Self {
        let wild = glob.find(['*', '?', '[', '{', '\\']);
        let cut = wild.map_or(glob.len(), |at| glob[..at].rfind('/').map_or(0, |slash| slash + 1));
        let rest = glob[cut..].split('/').filter(|segment| !matches!(*segment, "" | "."));
        Self { fixed: glob[..cut].into(), rest: rest.map(String::from).collect() }
    }

    pub fn exactly(path: &str) -> Self {
        Self { fixed: path.into(), rest: vec![] }
    }

    /// A store's glob, which matches nothing outside the root.
    pub fn within(root: &Path, glob: &str) -> Self {
        let Self { fixed, rest } = Self::new(glob);
        let names = fixed.components().filter(|part| matches!(part, Component::Normal(_)));
        Self { fixed: root.components().chain(names).collect(), rest }
    }

    /// Whether it can match outside its fixed part with no link: by `..`, or a choice of paths.
    pub fn may_leave(&self) -> bool {
        let rest = self.rest.join("/");
        let may_be_absolute = self.fixed.as_os_str().is_empty()
            && rest.starts_with('{')
            && ["{/", ",/", "{,", ",}"].iter().any(|choice| rest.contains(choice));
        rest.contains("..") || may_be_absolute
    }

    /// What is left to match below `path`, which is below the fixed part. `None` if nothing there can.
    fn after(&self, path: &Path) -> Option<Vec<String>> {
        let mut rest = self.rest.as_slice();
        for name in path.components() {
            let (segment, later) = rest.split_first()?;
            // A choice that holds a slash is cut in two, so its halves are no globs.
            let glob = Glob::new(segment).ok().filter(|_| !segment.contains("**"));
            let is_optional = ["{,", ",}", ",,"].iter().any(|empty| segment.contains(empty));
            match glob.filter(|_| !is_optional) {
                None => return Some(vec!["**".into()]),
                Some(glob) if glob.compile_matcher().is_match(name) => rest = later,
                Some(_) => return None,
            }
        }
        Some(rest.into())
    }

    /// Whether it can match a file at or in a real place below its fixed part.
    pub fn reaches(&self, place: &Path) -> bool {
        let rest = below(place, &self.fixed).and_then(|path| self.after(path));
        rest.is_some_and(|rest| !rest.is_empty() || place.is_file())
    }
}

/// What the pattern goes on to match through each link that it meets.
pub(crate) fn links_under(pattern: &Pattern) -> Vec<Pattern> {
    let (mut found, mut pending) = (Vec::<Pattern>::new(), vec![pattern.clone()]);
    let mut left = MOST_ENTRIES_SEARCHED;
    while let Some(pattern) = pending.pop() {
        for entry in pattern.fixed.read_dir().into_iter().flatten().flatten().take(left) {
            left -= 1;
            let Some(kind) = entry.file_type().ok().filter(|it| !it.is_file()) else { continue };
            let Some(rest) = pattern.after(entry.file_name().as_ref()) else { continue };
            let next = Pattern { fixed: real(&entry.path()), rest };
            if kind.is_symlink() {
                let is_known = |it: &Pattern| (&it.fixed, &it.rest) == (&next.fixed, &next.rest);
                if found.iter().any(is_known) || next.rest.is_empty() && next.fixed.is_dir() {
                    continue;
                }
                found.push(next.clone());
            }
            pending.extend(Some(next).filter(|it| !it.rest.is_empty()));
        }
    }
    found
}
