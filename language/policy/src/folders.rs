//! The folders that a policy labels, and which of them a file store or a `source` can reach.
//!
//! A grant names a folder by its address, by its handle, and by the root of a store that is declared
//! under that handle. Paths are compared by where they really lead.

use crate::Governance;
use crate::paths::{Pattern, inode, lies_in, links_under, real, resolve};
use crate::policy::FILE_STORE;
use std::cell::LazyCell;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use whip_core::Text;
use whip_core::ir::Program;
use whip_core::ir::resources::{FileStore, Watched};

/// Begins the handle of a `source`, whose grant labels what it watches.
const SOURCE: &str = "source:";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Read,
    Write,
}

/// The labelled folders, as the disk is at one moment.
#[derive(Clone, Debug)]
pub struct Folders<'g> {
    pub(crate) governance: &'g Governance,
    folders: BTreeSet<Labelled>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Labelled {
    handle: Text,
    path: PathBuf,
    /// The policy's owner chose the place. A program chose any other, so that clears no other store.
    is_addressed: bool,
}

impl Governance {
    /// `programs` are all that is judged together, with earlier versions.
    pub fn folders<'p>(&self, programs: impl IntoIterator<Item = &'p Program>) -> Folders<'_> {
        let programs = programs.into_iter().flat_map(|root| root.children.values().chain([root]));
        let resources: Vec<_> = programs.map(|it| &it.resources).collect();
        let stores: Vec<_> = resources.iter().flat_map(|it| &it.file_stores).collect();
        let mut folders = BTreeSet::new();
        // Each file effect asks, so the disk is spared for what cannot be a folder.
        let handles = self.policy.bindings.keys();
        for handle in handles.filter(|handle| self.policy.may_be_folder(handle, true, true)) {
            let at = |is_addressed| {
                move |path| Labelled { handle: handle.as_str().into(), path, is_addressed }
            };
            let addressed = self.addressed(handle);
            // Any program can make the addressed folder, and secrets stay where they were written.
            let roots = self.roots.iter().filter(|(known, _)| known == handle);
            let roots = roots.map(|(_, root)| real(&self.folder.join(root)));
            if addressed.iter().any(|path| self.is_there(handle, path)) {
                let apart = roots.filter(|root| !addressed.iter().any(|it| lies_in(root, it)));
                folders.extend(apart.map(at(false)));
                folders.extend(addressed.into_iter().map(at(true)));
                continue;
            }
            let declared = stores.iter().filter(|(name, _)| ***name == **handle);
            let mut chosen: Vec<_> = declared.flat_map(|(_, store)| self.extent(store)).collect();
            let sources = handle.strip_prefix(SOURCE).into_iter();
            let sources =
                sources.flat_map(|name| resources.iter().filter_map(|it| it.sources.get(name)));
            chosen.extend(sources.filter_map(|source| self.watched(&source.watches)));
            chosen.extend(roots);
            let named = Some(real(&self.folder.join(handle))).filter(|path| path.is_dir());
            if self.policy.may_be_folder(handle, !chosen.is_empty(), named.is_some()) {
                folders.extend(addressed.into_iter().map(at(true)));
                folders.extend(chosen.into_iter().chain(named).map(at(false)));
            }
        }
        Folders { governance: self, folders }
    }

    /// A place with readers that this program can write, and that only its own declaration labels.
    pub fn unremembered_root(&self, program: &Program) -> Option<(Text, PathBuf)> {
        let (known, own) = (self.folders([]), self.folders([program]));
        let programs = program.children.values().chain([program]);
        let stores = programs.flat_map(|it| &it.resources.file_stores);
        let stores = stores.filter(|(_, store)| !store.write.is_empty());
        let written: Vec<_> =
            stores.flat_map(|(name, store)| own.of_store(name, store, Access::Write)).collect();
        let is_new = |(handle, path): &(&Text, &Path)| {
            written.contains(handle)
                && !self.policy.label(handle).readers.is_empty()
                && !known.places().any(|it| it.0 == *handle && lies_in(path, it.1))
        };
        own.chosen().find(is_new).map(|(handle, path)| (handle.clone(), path.into()))
    }

    /// An address such as `fs:notes.txt` is a file's, and holds whether or not that is written yet.
    fn is_there(&self, handle: &str, place: &Path) -> bool {
        place.exists() || self.policy.has_path(handle) && place.extension().is_some()
    }

    /// The places that would change a label by coming to exist, each with its handle.
    pub(crate) fn missing(&self) -> Vec<(&str, PathBuf)> {
        let (handles, mut missing) = (self.policy.bindings.keys(), vec![]);
        for handle in handles.filter(|handle| self.policy.may_be_folder(handle, true, true)) {
            let mut places = self.places_of(handle);
            if !places.iter().any(|it| self.is_there(handle, it)) {
                places.push(real(&self.folder.join(handle)));
            }
            places.retain(|it| !self.is_there(handle, it));
            missing.extend(places.into_iter().map(|it| (&**handle, it)));
        }
        missing
    }

    /// Those of them that this program is meant to write in. They are made before it runs, since a
    /// secret may decide whether it writes.
    pub fn to_make(&self, program: &Program) -> Vec<PathBuf> {
        let programs = program.children.values().chain([program]);
        let stores = programs.flat_map(|it| it.resources.file_stores.values());
        let stores: Vec<_> = stores.filter(|store| !store.write.is_empty()).collect();
        let is_written = |(handle, place): &(&str, PathBuf)| {
            let is_folder = self.policy.has_path(handle) && self.addressed(handle).contains(place);
            stores.iter().any(|store| {
                let is_reached = |it: &Pattern| match it.fixed.starts_with(place) {
                    true => it.fixed != *place || is_folder,
                    false => is_folder && it.reaches(place),
                };
                real(&self.folder.join(&*store.root)).starts_with(place)
                    || self.patterns(store, Access::Write).iter().any(is_reached)
            })
        };
        let missing = if stores.is_empty() { vec![] } else { self.missing() };
        missing.into_iter().filter(is_written).map(|it| it.1).collect()
    }

    /// Those of its places that count: the working folder's, and the policy's if that exists.
    fn addressed(&self, handle: &str) -> Vec<PathBuf> {
        let mut places = self.places_of(handle);
        let own = places.pop();
        places.into_iter().filter(|it| it.exists()).chain(own).collect()
    }

    /// Where a handle's address leads, read as a path after its scheme.
    fn places_of(&self, handle: &str) -> Vec<PathBuf> {
        let address = self.policy.address(handle);
        let path = address.split_once(':').map_or(address, |(_, path)| path);
        if path.is_empty() {
            return vec![];
        }
        let path = Pattern::new(path).fixed;
        let beside = self.policy_folder.iter().map(|folder| real(&folder.join(&path)));
        beside.chain([real(&self.folder.join(&path))]).collect()
    }

    /// What a store's globs allow, each from the real place at which it begins.
    fn patterns(&self, store: &FileStore, access: Access) -> Vec<Pattern> {
        let (root, all) = (real(&self.folder.join(&*store.root)), ["**".into()]);
        let globs = match access {
            Access::Read => store.read.as_deref().unwrap_or(&all),
            Access::Write => &store.write,
        };
        globs.iter().map(|glob| Pattern::within(&root, glob)).collect()
    }

    /// The place that holds all that a `source` watches.
    fn watched(&self, watched: &Watched) -> Option<PathBuf> {
        let place = match watched {
            Watched::Clock { .. } => return None,
            Watched::Lines { path, .. } => PathBuf::from(&**path),
            Watched::Files { glob, .. } => Pattern::new(glob).fixed,
        };
        Some(real(&self.folder.join(place)))
    }

    /// The places that hold all that a store can read or write.
    fn extent(&self, store: &FileStore) -> Vec<PathBuf> {
        let patterns = [Access::Read, Access::Write].map(|access| self.patterns(store, access));
        patterns.into_iter().flatten().map(|pattern| pattern.fixed).collect()
    }
}

impl Folders<'_> {
    /// The handle of every labelled folder.
    pub fn all(&self) -> Vec<Text> {
        sorted(self.folders.iter().map(|folder| &folder.handle))
    }

    /// Each labelled folder that exists or may come to, with its handle.
    pub fn places(&self) -> impl Iterator<Item = (&Text, &Path)> {
        self.folders.iter().map(|folder| (&folder.handle, &*folder.path))
    }

    /// The places that only a program's declaration labels.
    pub fn chosen(&self) -> impl Iterator<Item = (&Text, &Path)> {
        let chosen = self.folders.iter().filter(|folder| !folder.is_addressed);
        chosen.map(|folder| (&folder.handle, &*folder.path))
    }

    /// The handles that a read or a write of the store counts as. There is always one.
    ///
    /// No link is looked for inside it, since a file effect follows none out of its root and globs.
    pub fn of_store(&self, name: &str, store: &FileStore, access: Access) -> Vec<Text> {
        let mut handles = vec![];
        for pattern in self.governance.patterns(store, access) {
            handles.extend(self.of_file(Some(name), &pattern.fixed));
            handles.extend(self.inside(&pattern));
        }
        if handles.is_empty() {
            return vec![name.into()];
        }
        sorted(handles.iter().chain(&self.on_the_way(Path::new(&*store.root))))
    }

    /// The labelled folders in which a `source` may find a file.
    pub fn of_source(&self, watched: &Watched) -> Vec<Text> {
        let Some(reaches) = self.reaches(watched) else { return self.all() };
        let handles =
            reaches.iter().flat_map(|it| [self.of_file(None, &it.fixed), self.inside(it)]);
        let way = match watched {
            Watched::Clock { .. } => vec![],
            Watched::Lines { path, .. } => self.on_the_way(Path::new(&**path)),
            Watched::Files { glob, .. } => self.on_the_way(&Pattern::new(glob).fixed),
        };
        sorted(&handles.flatten().chain(way).collect::<Vec<_>>())
    }

    /// The labelled folders that this path goes through. The owner of one that holds a link sees
    /// what that leads to as theirs, and the path works only if each of its detours exists.
    pub(crate) fn on_the_way(&self, path: &Path) -> Vec<Text> {
        let project = &self.governance.folder;
        let way = resolve(&real(project).join(path));
        let holders = way.links.iter().filter_map(|link| link.parent());
        let passed = way.detours_from(project).into_iter().flat_map(|it| self.of_detour(it));
        holders.flat_map(|it| self.of_file(None, it)).chain(passed).collect()
    }

    /// The handles that decide whether a folder exists. A write to one below it makes it too.
    pub(crate) fn of_detour(&self, folder: &Path) -> Vec<Text> {
        let below = self.folders.iter().filter(|it| lies_in(&it.path, folder));
        sorted(below.map(|it| &it.handle).chain(&self.of_file(None, folder)))
    }

    /// Whether a `source` may also find a file that is in none of them.
    pub fn source_strays(&self, watched: &Watched) -> bool {
        let is_unlabelled = |reach: &Pattern| self.of_file(None, &reach.fixed).is_empty();
        self.reaches(watched).is_none_or(|reaches| reaches.iter().any(is_unlabelled))
    }

    /// What a `source` matches, from each real place at which it begins. `None` for anywhere.
    fn reaches(&self, watched: &Watched) -> Option<Vec<Pattern>> {
        let mut pattern = match watched {
            Watched::Clock { .. } => return Some(vec![]),
            Watched::Lines { path, .. } => Pattern::exactly(path),
            Watched::Files { glob, .. } => Some(Pattern::new(glob)).filter(|it| !it.may_leave())?,
        };
        pattern.fixed = real(&self.governance.folder.join(&pattern.fixed));
        Some(links_under(&pattern).into_iter().chain([pattern]).collect())
    }

    /// The handles whose labels hold for one real path, as it is reached through a store or without.
    pub fn of_file(&self, store: Option<&str>, path: &Path) -> Vec<Text> {
        let above = LazyCell::new(|| Vec::from_iter(path.ancestors().filter_map(inode)));
        let holds = |folder: &Path| {
            path.starts_with(folder) || inode(folder).is_some_and(|it| above.contains(&it))
        };
        let around: Vec<_> = self.folders.iter().filter(|it| holds(&it.path)).collect();
        let holding =
            around.iter().filter(|outer| !around.iter().any(|it| self.refines(it, outer)));
        let is_own = |name: &&str| {
            self.governance.policy.bindings.contains_key(*name)
                || !around.iter().any(|folder| folder.is_addressed)
        };
        let own = store.filter(is_own).map(Text::from);
        sorted(holding.map(|folder| &folder.handle).chain(&own))
    }

    /// The handles that hold for the project's own folder. `name` stands for it if no address does.
    pub(crate) fn of_project(&self, name: &str) -> Vec<Text> {
        self.of_file(Some(name), &real(&self.governance.folder))
    }

    /// Whether `inner` lies in `outer` and asks at least as much, so that its label alone holds there.
    fn refines(&self, inner: &Labelled, outer: &Labelled) -> bool {
        let policy = &self.governance.policy;
        let (own, other) = (policy.label(&inner.handle), policy.label(&outer.handle));
        // A program cannot take a part out of a folder that the policy's owner has named.
        (inner.is_addressed || !outer.is_addressed)
            && inner.handle != outer.handle
            && !lies_in(&outer.path, &inner.path)
            && own.readers.is_superset(&other.readers)
            && own.vouchers.is_superset(&other.vouchers)
    }

    fn inside(&self, pattern: &Pattern) -> Vec<Text> {
        let reached = self.folders.iter().filter(|folder| pattern.reaches(&folder.path));
        sorted(reached.map(|folder| &folder.handle))
    }

    /// The folder that a store's grant addresses, if that exists and the store reaches outside it.
    pub(crate) fn missed(&self, name: &str, store: &FileStore, access: Access) -> Option<&Path> {
        let own = self.folders.iter().filter(|it| *it.handle == *name && it.is_addressed);
        let found: Vec<_> =
            own.map(|it| &*it.path).filter(|path| self.governance.is_there(name, path)).collect();
        let is_inside = |it: &Pattern| found.iter().any(|folder| lies_in(&it.fixed, folder));
        let strays = !self.governance.patterns(store, access).iter().all(is_inside);
        found.first().copied().filter(|_| strays)
    }
}

impl crate::Policy {
    fn has_path(&self, handle: &str) -> bool {
        ["fs:", "file:"].iter().any(|scheme| self.address(handle).starts_with(scheme))
    }

    /// A grant of an unknown kind, like any of a version 1 envelope, is a folder's if it looks so.
    fn may_be_folder(&self, handle: &str, is_declared: bool, is_seen: bool) -> bool {
        let mut kinds = self.known_kinds(handle).peekable();
        if kinds.peek().is_some() {
            return kinds.any(|kind| kind == FILE_STORE || kind == "source");
        }
        let is_path = self.has_path(handle);
        (!handle.contains(':') || handle.starts_with(SOURCE)) && (is_declared || is_path || is_seen)
    }
}

fn sorted<'t>(handles: impl IntoIterator<Item = &'t Text>) -> Vec<Text> {
    BTreeSet::from_iter(handles).into_iter().cloned().collect()
}
