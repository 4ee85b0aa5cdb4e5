//! Works out the metadata of instances from before store version 3, which kept none.

use crate::Error;
use crate::cuts::writers::Writers;
use crate::cuts::{Keeper, writers};
use crate::ingress::adopt_listeners;
use crate::instance::{pause_key, provenance_key, provenance_of, real_key};
use crate::log::{Log, entry_at};
use crate::view::{EffectView, Lifecycle, Status};
use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};
use whip_core::Text;
use whip_core::catalogue::input::{Input, Write};
use whip_core::event::Event;
use whip_core::ir::resources::Watched;
use whip_core::state::InstanceStatus;
use whip_core::time::Millis;
use whip_providers::files::{Folder, Guard, IMPORT_BYTES, Location, disk};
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

/// Enough to know a workspace by.
const RECEIPTS: usize = 16;

/// Where the instances may have been run.
pub struct Search<'a> {
    pub here: &'a Path,
    /// The folder whose default store this is.
    pub project: Option<&'a Path>,
    pub store_folder: Option<&'a Path>,
    /// The instances that the user says were run here. Empty means all.
    pub claimed: Option<&'a [String]>,
    /// Whether the store has no record of its workspace yet, so that every log has to be read.
    pub is_first: bool,
}

#[derive(Default)]
pub struct Adoption {
    pub changes: Vec<Change>,
    /// The keys of some effects that were run on the tracker, and on leases, counters or ledgers.
    pub receipts: [Vec<String>; 2],
    /// The instances that get a folder now, and how many are left with none.
    pub placed: Vec<Text>,
    pub unplaced: usize,
}

/// An instance with its descendants and forks, which all have one folder.
#[derive(Default)]
struct Family<'a> {
    members: Vec<Text>,
    folder: Option<&'a Path>,
    has_used_files: bool,
    has_names_in_project: bool,
}

pub fn adopt(store: &dyn Store, search: &Search) -> Result<Adoption, Error> {
    let (mut adoption, mut taken) = (Adoption::default(), BTreeMap::new());
    let mut known: HashMap<Text, Provenance> = HashMap::new();
    let (mut founders, mut families) = (HashMap::new(), BTreeMap::<Text, Family>::new());
    let mut is_real: BTreeMap<String, bool> = BTreeMap::new();
    let read = |id: &str| Lifecycle::read(&Log::open_listed(store, id)?);
    // A parent is older than its children, and a source than its forks.
    for id in store.instances()?.into_iter().map(Text::from) {
        let opened = provenance_of(store, &id).and_then(|stored| {
            let lifecycle = (search.is_first || stored.is_unplaced).then(|| read(&id));
            Ok(lifecycle.transpose()?.map(|lifecycle| (stored, lifecycle)))
        });
        let (mut provenance, lifecycle) = match opened {
            Ok(Some(opened)) => opened,
            Ok(None) | Err(Error::Unreadable { .. }) => continue,
            Err(error) => return Err(error),
        };
        for (keys, provider) in adoption.receipts.iter_mut().zip(["tracker", "coordination"]) {
            let ran = run_by(&lifecycle, provider).filter(|it| it.status == Status::Completed);
            keys.extend(ran.take(RECEIPTS - keys.len()).map(|it| it.work_key().to_string()));
        }
        if !provenance.is_unplaced {
            continue;
        }
        // It follows the creation and the input.
        let fork = match entry_at(store, &id, 3)?.map(|entry| entry.event) {
            Some(Event::Forked { source, cut, state }) => {
                Some((source, cut, state.revisions.len()))
            }
            _ => None,
        };
        if store.get(&provenance_key(&id))?.is_none() {
            provenance = known.remove(&id).unwrap_or(provenance);
            let mut answered = None;
            if let Some((source, cut, revisions)) = &fork
                && let Some(above) = known.get(source)
            {
                let from = read(source)?;
                let timeline = cut.as_ref().and_then(|cut| from.timeline_at(cut));
                let revised_at = &timeline.unwrap_or(&from.timeline).revised_at;
                let began = from.activations(revised_at, &above.activations).into_iter();
                let began = began.take(revisions + 1).take_while(|at| *at <= lifecycle.created_at);
                provenance.activations = began.collect();
                answered = is_real.get(&real_key(source, above)).copied();
            }
            if let Some(real) = answered.max(has_real_answers(&lifecycle)) {
                *is_real.entry(real_key(&id, &provenance)).or_default() |= real;
            }
            if search.is_first {
                adoption.changes.extend(adopt_listeners(&lifecycle, &mut taken));
            }
            if lifecycle.status == InstanceStatus::Paused {
                adoption.changes.push(change(pause_key(&id), &true));
            }
            adoption.changes.push(change(provenance_key(&id), &provenance));
            let invoked = lifecycle.timeline.effects().filter_map(|effect| effect.child());
            known.extend(invoked.map(|child| (child, provenance.below(&id))));
        }

        let elder = provenance.ancestors.last().or(fork.as_ref().map(|it| &it.0));
        let founder: Text = elder.and_then(|it| founders.get(it)).unwrap_or(&id).clone();
        families.entry(founder.clone()).or_default().add(&lifecycle, search);
        founders.insert(id.clone(), founder);
        known.insert(id, provenance);
    }
    adoption.changes.extend(is_real.into_iter().map(|(key, real)| change(key, &real)));

    let mut writes = BTreeMap::new();
    for family in families.into_values() {
        let Some(folder) = family.folder(search) else {
            adoption.unplaced += family.members.len();
            continue;
        };
        let location = Location::new(folder, search.store_folder);
        for id in family.members {
            if family.has_used_files {
                note_writes(store, &read(&id)?, (folder, search), &mut writes);
            }
            let (folder, before) = (Some(location.clone()), known[&id].clone());
            let provenance = Provenance { folder, is_unplaced: false, ..before };
            adoption.changes.push(change(provenance_key(&id), &provenance));
            adoption.placed.push(id);
        }
    }
    for (key, mut writes) in writes {
        // Others may have written the file while these had no folder.
        writes.extend(store.load::<Writers>(key.clone())?.unwrap_or_default().0);
        writes.sort_by_key(|(_, at)| *at);
        let mut writers = Writers::default();
        writes.iter().for_each(|(writer, at)| writers.add(writer, *at));
        adoption.changes.push(change(key, &writers));
    }
    Ok(adoption)
}

impl<'a> Family<'a> {
    fn add(&mut self, lifecycle: &Lifecycle, search: &Search<'a>) {
        let mut folders = search.project.into_iter().chain([search.here]);
        let written = written(lifecycle);
        let holds = |folder: &&Path| {
            written.iter().any(|(path, text)| {
                let found = disk::read(&Guard::default(), &folder.join(path), IMPORT_BYTES);
                found.is_ok_and(|it| it.ends_with(text.as_bytes()))
            })
        };
        self.folder = self.folder.or_else(|| folders.find(holds));

        let resources = &lifecycle.program().resources;
        let feeds = resources.sources.iter().filter_map(|(name, source)| match &source.watches {
            Watched::Lines { path, .. } => Some((format!("source:{name}"), path)),
            _ => None,
        });
        let fed = feeds.filter(|(stream, _)| lifecycle.timeline.streams.contains_key(&**stream));
        let used = run_by(lifecycle, "files").filter(|effect| effect.status == Status::Completed);
        let roots = used.filter_map(|it| Some(&resources.file_stores.get(it.as_write().1)?.root));
        let paths: HashSet<_> = roots.chain(fed.map(|(_, path)| path)).collect();
        self.has_used_files |= !paths.is_empty();
        self.has_names_in_project |=
            search.project.is_some_and(|it| paths.iter().any(|path| it.join(&***path).exists()));
        self.members.push(lifecycle.id.clone());
    }

    /// A name that any folder may have is no evidence, but for one whose own store this is.
    fn folder(&self, search: &Search<'a>) -> Option<&'a Path> {
        let is_claimed = search.claimed.is_some_and(|ids| {
            ids.is_empty()
                || self.members.iter().any(|member| ids.iter().any(|id| **id == **member))
        });
        let project = search.project.filter(|_| self.has_names_in_project || !self.has_used_files);
        self.folder.or(is_claimed.then_some(search.here)).or(project)
    }
}

/// The effects of the present timeline that the provider has run.
fn run_by<'a>(lifecycle: &'a Lifecycle, provider: &str) -> impl Iterator<Item = &'a EffectView> {
    let runs = lifecycle.runs.iter().filter(|run| &*run.provider == provider);
    let ran: HashSet<_> = runs.map(|run| &run.effect_id).collect();
    lifecycle.timeline.effects().filter(move |effect| ran.contains(&effect.effect_id))
}

/// How each file that it has written ends, by its path from the instance's folder.
fn written(lifecycle: &Lifecycle) -> HashMap<PathBuf, String> {
    let mut files: HashMap<PathBuf, String> = HashMap::new();
    for effect in run_by(lifecycle, "files").filter(|effect| effect.status == Status::Completed) {
        let ((kind, store, input), epoch) = (effect.as_write(), effect.revision_epoch as usize);
        let stores = &lifecycle.timeline.versions[epoch].index.program.resources.file_stores;
        if kind == Some(Write::KIND)
            && let (Ok(write), Some(store)) = (Write::read(input), stores.get(store))
        {
            let end = files.entry(Path::new(&*store.root).join(write.path)).or_default();
            if write.mode != "append" {
                end.clear();
            }
            end.push_str(write.body.unwrap_or_default());
        }
    }
    files.retain(|path, end| path.is_relative() && !end.is_empty());
    files
}

/// False if the fixture has stood in for a real provider, and none was ever asked.
fn has_real_answers(lifecycle: &Lifecycle) -> Option<bool> {
    let stood_in = run_by(lifecycle, "fixture").any(|effect| {
        let program = &lifecycle.timeline.versions[effect.revision_epoch as usize].index.program;
        let (_, target, input) = effect.as_write();
        let agent = program.agents.get(target).map(|agent| &*agent.provider);
        !matches!(agent.or(input.field("provider").as_str()), Some("fixture" | "native-fixture"))
    });
    let is_real = lifecycle.runs.iter().any(|run| !BUILT_IN.contains(&&*run.provider));
    (is_real || stood_in).then_some(is_real)
}

/// Adds who wrote when, by the file's key.
fn note_writes(
    store: &dyn Store,
    lifecycle: &Lifecycle,
    (path, search): (&Path, &Search),
    writes: &mut BTreeMap<String, Vec<(Text, Millis)>>,
) {
    let blobs = store.blobs();
    let folder = Folder { store_folder: search.store_folder.map(Into::into), ..path.into() };
    let keeper = Keeper { store, blobs, folder, instance: &lifecycle.id, now: 0 };
    let ends: HashMap<_, _> =
        lifecycle.runs.iter().map(|it| (&it.effect_id, it.completed_at)).collect();
    for effect in lifecycle.timeline.effects().filter(|it| it.status == Status::Completed) {
        let version = &lifecycle.timeline.versions[effect.revision_epoch as usize];
        let target = keeper.target(&version.index.program, effect.as_write());
        if let (Some((place, _)), Some(Some(at))) = (target, ends.get(&effect.effect_id)) {
            let file = writes.entry(writers::key(&keeper.folder, &place)).or_default();
            file.push((lifecycle.id.clone(), *at));
        }
    }
}
