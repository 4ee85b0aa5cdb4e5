//! Works out the metadata of instances from before store version 3, which kept none.

use crate::Error;
use crate::cuts::writers::Writers;
use crate::cuts::{Keeper, writers};
use crate::driver::Driver;
use crate::ingress::adopt_listeners;
use crate::instance::{Instance, pause_key};
use crate::log::Log;
use crate::view::Lifecycle;
use crate::view::Status;
use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::sync::Arc;
use whip_core::Text;
use whip_core::ir::resources::Watched;
use whip_core::state::InstanceStatus;
use whip_providers::files::{Folder, Location};
use whip_providers::job::Provenance;
use whip_store::metadata::change;
use whip_store::{Change, Store};

/// The providers' names that are not those of real ones.
const BUILT_IN: [&str; 10] = [
    "fixture",
    "timer",
    "inbox",
    "tracker",
    "coordination",
    "child",
    "signal",
    "channel",
    "exec",
    "files",
];

#[derive(Default)]
pub struct Adoption {
    pub changes: Vec<Change>,
    /// Whether any instance has written to the tracker, and to leases, counters or ledgers.
    pub uses_items: bool,
    pub uses_coordination: bool,
}

/// `folders` are where the instances may have been run, the likeliest first.
pub fn adopt(
    store: &dyn Store,
    folders: &[&Path],
    store_folder: Option<&Path>,
) -> Result<Adoption, Error> {
    let (mut adoption, mut taken, mut writes) = (Adoption::default(), BTreeMap::new(), vec![]);
    let mut children: HashMap<Text, Provenance> = HashMap::new();
    // A parent is older than its children.
    for id in store.instances()? {
        let lifecycle = match Log::open_listed(store, &id).and_then(|log| Lifecycle::read(&log)) {
            Err(Error::Unreadable { .. }) => continue,
            read => read?,
        };
        let mut provenance = children.remove(&*id).unwrap_or_default();
        let folder = likeliest(&lifecycle, folders);
        provenance.folder = folder.map(|folder| Location::new(folder, store_folder));
        let invoked = lifecycle.timeline.effects().filter_map(|effect| effect.child());
        children.extend(invoked.map(|child| (child, provenance.below(&lifecycle.id))));

        let changes = &mut adoption.changes;
        changes.push(change(crate::instance::provenance_key(&id), &provenance));
        changes.extend(adopt_listeners(&lifecycle, &mut taken));
        if lifecycle.status == InstanceStatus::Paused {
            changes.push(change(pause_key(&id), &true));
        }
        if lifecycle.runs.iter().any(|run| !BUILT_IN.contains(&&*run.provider)) {
            changes.push(change(crate::instance::real_key(&id, &provenance), &true));
        }
        let has_run = |provider| lifecycle.runs.iter().any(|run| &*run.provider == provider);
        adoption.uses_items |=
            has_run("tracker") || !lifecycle.program().resources.watched_trackers.is_empty();
        adoption.uses_coordination |= has_run("coordination");
        if let (Some(path), Some(vault)) = (folder, store.vault()) {
            let folder = Folder { store_folder: store_folder.map(Into::into), ..path.into() };
            let keeper = Keeper { store, vault, folder, instance: &id, now: 0 };
            let ends: HashMap<_, _> =
                lifecycle.runs.iter().map(|it| (&it.effect_id, it.completed_at)).collect();
            for effect in lifecycle.timeline.effects().filter(|it| it.status == Status::Completed) {
                let version = &lifecycle.timeline.versions[effect.revision_epoch as usize];
                let target = keeper.target(&version.index.program, effect.as_write());
                if let (Some((place, _)), Some(Some(at))) = (target, ends.get(&effect.effect_id)) {
                    writes.push((*at, writers::key(&keeper.folder, &place), lifecycle.id.clone()));
                }
            }
        }
    }
    writes.sort();
    let mut files: BTreeMap<String, Writers> = BTreeMap::new();
    writes
        .into_iter()
        .for_each(|(at, file, writer)| files.entry(file).or_default().add(&writer, at));
    adoption.changes.extend(files.into_iter().map(|(key, writers)| change(key, &writers)));
    Ok(adoption)
}

/// Whether any file or folder that the instance is known to name is in this folder.
fn is_at_home(lifecycle: &Lifecycle, folder: &Path) -> bool {
    let resources = &lifecycle.program().resources;
    let done = lifecycle.timeline.effects().filter(|effect| effect.status == Status::Completed);
    let files = done.filter_map(|effect| {
        let (kind, store, input) = effect.as_write();
        let (_, path) = whip_providers::files::aim(kind, input)?;
        Some(Path::new(&*resources.file_stores.get(store)?.root).join(path))
    });
    let feeds = resources.sources.values().filter_map(|source| match &source.watches {
        Watched::Lines { path, .. } => Some(path),
        _ => None,
    });
    let roots = resources.file_stores.values().map(|store| &store.root);
    let mut paths = files.chain(roots.chain(feeds).map(|path| Path::new(&**path).into()));
    paths.any(|path| path.is_relative() && path.file_name().is_some() && folder.join(path).exists())
}

/// None if it has used files and none of them is in sight: this is then the wrong place to decide.
fn likeliest<'a>(lifecycle: &Lifecycle, folders: &[&'a Path]) -> Option<&'a Path> {
    let found = folders.iter().find(|folder| is_at_home(lifecycle, folder));
    let has_used_files = !lifecycle.timeline.streams.is_empty()
        && lifecycle
            .program()
            .resources
            .sources
            .values()
            .any(|it| matches!(it.watches, Watched::Lines { .. }))
        || lifecycle
            .runs
            .iter()
            .any(|run| &*run.provider == "files" && run.status == Status::Completed);
    found.or(folders.first().filter(|_| !has_used_files)).copied()
}

impl Driver<'_> {
    /// An instance that was adopted with no folder gets the first in which its files are seen.
    pub(crate) fn settle_folder(&self, instance: &mut Instance) -> Result<(), Error> {
        let here = &self.providers.directory;
        if instance.provenance.folder.is_none() && is_at_home(instance.lifecycle(), here) {
            let key = crate::instance::provenance_key(&instance.lifecycle().id);
            let mut provenance: Provenance = self.store().load(key.clone())?.unwrap_or_default();
            provenance.folder.get_or_insert_with(|| self.providers.locate(here));
            self.store().save(key, &provenance)?;
            instance.provenance = Arc::new(provenance);
        }
        Ok(())
    }
}
