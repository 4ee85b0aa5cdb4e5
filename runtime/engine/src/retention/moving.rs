//! `export` and `import`: whole families, with all that their policies must go on knowing.

use super::census::{Census, REMOVED_AT_ONCE, Traces, possible_owners, pruned_key, unless_damaged};
use crate::Error;
use crate::driver::Driver;
use crate::instance::provenance_of;
use crate::kept::{Kept, Terms, kept_key};
use crate::log::Log;
use crate::parts::{GOVERNED_WORKSPACE, part_of, parts_used_by};
use crate::view::Lifecycle;
use serde_json::{Value as Json, json};
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;
use whip_core::Text;
use whip_providers::files::Location;
use whip_providers::job::Provenance;
use whip_store::archive::{Export, Import};
use whip_store::metadata::{change, decode, encode};
use whip_store::workspace::Part;
use whip_store::{Listed, Metadata, SqlStore, Store, StoreError};

/// The keys of what an export has beside its instances.
const STORE_FOLDER: &str = "store-folder";
const NOTE: &str = "note/";
const ROOTS: &str = "labelled-roots";
const SHARERS: &str = "sharers/";

#[derive(Default)]
pub struct Exported {
    pub instances: Vec<Text>,
    pub workspace: Vec<&'static str>,
}

pub struct Imported {
    pub instances: Vec<Text>,
    pub already_present: Vec<Text>,
    /// The store has another state of their families, or has pruned them.
    pub passed_over: Vec<Text>,
    pub workspace: Vec<&'static str>,
    /// Each question's old number and its new one.
    pub renumbered: Vec<(u64, u64)>,
}

fn declined<T>(cause: String) -> Result<T, Error> {
    Err(Error::Declined(cause))
}

/// The places of these instances' families, and of those that they depend on. With no id, all.
fn select(census: &Census, ids: &[String]) -> Result<Vec<usize>, Error> {
    let place = |id: &String| census.place(id).ok_or_else(|| Error::UnknownInstance(id.clone()));
    let mut unseen = ids.iter().map(place).collect::<Result<Vec<_>, _>>()?;
    let (mut is_chosen, children) = (vec![ids.is_empty(); census.members.len()], census.children());
    while let Some(at) = unseen.pop() {
        if !std::mem::replace(&mut is_chosen[at], true) {
            unseen.extend(census.needs(at).chain(children[at].iter().copied()));
        }
    }
    Ok((0..is_chosen.len()).filter(|at| is_chosen[*at]).collect())
}

/// A recorded place is found from where its store is now, which another store cannot know.
fn anchor(json: &mut Json, store_folder: Option<&Path>) -> bool {
    let location = json.get("store_folder").and_then(|_| serde_json::from_value(json.clone()).ok());
    let inner: Vec<&mut Json> = match (location, json) {
        (Some::<Location>(location), json) => {
            let found = location.find(store_folder);
            let has_moved = found != location.find(None);
            return has_moved.then(|| *json = json!(Location::new(&found, store_folder))).is_some();
        }
        (_, Json::Array(items)) => items.iter_mut().collect(),
        (_, Json::Object(fields)) => fields.values_mut().collect(),
        _ => vec![],
    };
    inner.into_iter().map(|it| anchor(it, store_folder)).filter(|it| *it).count() > 0
}

impl Driver<'_> {
    /// Writes a new file, whole or not at all. With `removes`, the instances then leave `store`,
    /// which is this driver's.
    pub fn export(
        &mut self,
        store: &SqlStore,
        (path, ids): (&Path, &[String]),
        removes: bool,
    ) -> Result<Exported, Error> {
        let cannot = |why: std::io::Error| {
            Error::Declined(format!("cannot write `{}`: {why}", path.display()))
        };
        if path.symlink_metadata().is_ok() {
            return declined(format!("`{}` exists already; name a new file", path.display()));
        }
        let census = Census::take(store, self.now())?;
        let chosen = select(&census, ids)?;
        let members = || chosen.iter().map(|at| &census.members[*at]);
        self.require_still(store, &census, &chosen, removes)?;

        // Only its owner can read it.
        let folder = path.parent().unwrap_or(Path::new("."));
        let file = tempfile::NamedTempFile::new_in(folder).map_err(cannot)?;
        let (mut export, mut exported) =
            (Export::new(store, file.as_file(), path)?, Exported::default());
        let store_folder = self.providers.store_folder.as_ref().map(|it| Location::new(it, None));
        export.shared(STORE_FOLDER, &encode(&store_folder))?;
        let mut takes_all = ids.is_empty();
        if ids.is_empty() || members().any(|it| it.is_governed) {
            let memory = self.policy_memory(store, &census.shared_keys)?;
            takes_all |= has_governed_workspace(&memory);
            for (key, value) in memory {
                export.shared(&key, &self.anchored(value))?;
            }
        }
        let pruned = if ids.is_empty() { store.keys_under(&pruned_key(""))? } else { vec![] };
        pruned.iter().try_for_each(|key| export.shared(key, "true"))?;
        let mut parts = if takes_all { Part::ALL.to_vec() } else { vec![] };
        for member in members() {
            let mut rows = vec![];
            for key in &member.keys {
                rows.extend(store.get(key)?.map(|value| (key.clone(), self.anchored(value))));
            }
            export.instance(&member.listed, &rows)?;
            exported.instances.push(member.listed.id.clone());
            if let Some(lifecycle) = if_unfinished(store, &member.listed)? {
                let used = parts_used(&lifecycle);
                parts = Part::ALL
                    .into_iter()
                    .filter(|it| used.contains(it) || parts.contains(it))
                    .collect();
                for effect in lifecycle.timeline.effects().filter(|it| it.is_pending()) {
                    let Some(part) = effect.as_write().0.and_then(part_of) else { continue };
                    let tables = self.workspace.tables(part, false)?;
                    tables.map(|it| export.receipt(part, it, &effect.work_key())).transpose()?;
                }
            }
        }
        for part in parts {
            if let Some(tables) = self.workspace.tables(part, false)? {
                export.part(part, tables)?;
                exported.workspace.push(part.name());
            }
        }
        export.finish()?;

        let after = Census::take(store, self.now())?;
        let moved = || "the instances changed meanwhile; stop their workers".to_string();
        if !select(&after, ids)?
            .iter()
            .map(|at| &after.members[*at].listed)
            .eq(members().map(|it| &it.listed))
        {
            return declined(format!("{}, and export again", moved()));
        }
        file.persist_noclobber(path).map_err(|it| cannot(it.error))?;
        if removes {
            std::fs::File::open(folder).and_then(|it| it.sync_all()).map_err(cannot)?;
            let removals = Vec::from_iter(chosen.iter().rev().map(|at| census.removal(*at)));
            // Half a family must not go on by itself.
            store.tables().write(|| {
                for some in removals.chunks(REMOVED_AT_ONCE) {
                    if store.remove(some)? < some.len() {
                        let cause = format!("{}, delete the file, and export again", moved());
                        return Err(store.tables().unusable(cause));
                    }
                }
                store
                    .update(&Vec::from_iter(pruned.iter().map(|it| (it.clone(), None))), None)
                    .map(drop)
            })?;
            self.give_back_space(store)?;
        }
        Ok(exported)
    }

    fn require_still(
        &self,
        store: &SqlStore,
        census: &Census,
        chosen: &[usize],
        removes: bool,
    ) -> Result<(), Error> {
        let workers = store.live_workers(self.now())?;
        for (at, member) in census.members.iter().enumerate() {
            let id = &member.listed.id;
            let is_chosen = |at: &usize| chosen.binary_search(at).is_ok();
            if !is_chosen(&at) {
                if let Some(needed) = census.needs(at).find(is_chosen).filter(|_| removes) {
                    let needed = &census.members[needed].listed.id;
                    return declined(format!(
                        "the policy of {id} needs {needed}; export them together"
                    ));
                }
            } else if member.listed.is_held
                || !workers.is_empty() && Traces::read(store, id)?.has_run_of(&workers)
            {
                return declined(format!("a worker is serving {id}; stop it, and export again"));
            }
        }
        Ok(())
    }

    fn anchored(&self, value: String) -> String {
        let json = value.contains("\"store_folder\":\"").then(|| serde_json::from_str(&value).ok());
        let Some(mut json) = json.flatten() else { return value };
        if anchor(&mut json, self.providers.store_folder.as_deref()) {
            encode(&json)
        } else {
            value
        }
    }

    /// What checks have left for later ones, in the store among these keys and in the workspace.
    fn policy_memory(
        &self,
        store: &dyn Store,
        keys: &[String],
    ) -> Result<BTreeMap<String, String>, Error> {
        let notes = self.workspace.existing_coordination()?.map(|it| it.all_notes()).transpose()?;
        let notes = notes.into_iter().flatten().map(|(key, text)| (format!("{NOTE}{key}"), text));
        let mut memory = BTreeMap::from_iter(notes);
        for key in keys.iter().filter(|it| *it == ROOTS || it.starts_with(SHARERS)) {
            memory.extend(store.get(key)?.map(|value| (key.clone(), value)));
        }
        Ok(memory)
    }

    /// Adds the file's instances to `store`, which is this driver's.
    pub fn import(
        &self,
        store: &SqlStore,
        ImportFile { file, roots }: &ImportFile,
        keeps_workspace: bool,
    ) -> Result<Imported, Error> {
        let ours = self.policy_memory(store, &[])?;
        if !keeps_workspace && has_governed_workspace(&ours) {
            return declined(
                "a governed program can use this store's workspace, so no file's can take its \
                 place; if the instances can go on with this one, give --keep-workspace"
                    .into(),
            );
        }
        // A secret may decide how far a family has come. So only its root's id says if it is new.
        let (survey, pruned) = (file.survey(store)?, pruned_key(""));
        let gone = BTreeSet::from_iter(store.keys_under(&pruned)?);
        let held = BTreeSet::from_iter(survey.present.iter().chain(&survey.different));
        let (new, mut passed_over): (Vec<_>, Vec<_>) = survey.new.iter().cloned().partition(|id| {
            let root = roots.get(id).unwrap_or(id);
            !held.contains(root) && !gone.contains(&pruned_key(root))
        });
        passed_over.extend(survey.different);
        let mut has_news = !new.is_empty();
        for key in file.shared.keys().filter(|it| !gone.contains(*it)) {
            if let Some(id) = key.strip_prefix(&pruned) {
                has_news |= store.get(&kept_key(id))?.is_none();
            }
        }
        let is_governed = has_governed_workspace(&file.shared);
        let has = |part: &Part| !keeps_workspace && (is_governed || has_news && file.has(*part));
        let parts = Vec::from_iter(Part::ALL.into_iter().filter(has));
        for part in &parts {
            let fits = self.workspace.tables(*part, false)?.map(|it| match is_governed {
                // A secret may decide whether the two are equal.
                true => Import::is_empty(*part, it),
                false => file.fits(*part, it),
            });
            if fits.transpose()? == Some(false) {
                return declined(format!(
                    "the file has the {} of another workspace, and this store's is not empty; if the \
                     instances can go on with this one, give --keep-workspace",
                    if *part == Part::Items { "issues" } else { "leases, counters and ledgers" }
                ));
            }
        }
        // The workspace shares no transaction with the store. It goes first, and a repeat finds it there.
        let parts = Vec::from_iter(parts.into_iter().filter(|it| file.has(*it)));
        for part in &parts {
            file.copy_part(*part, self.workspace.tables(*part, true)?.expect("it was just made"))?;
        }
        self.merge_notes(store, &file.shared)?;
        file.copy_receipts(self.workspace)?;
        let source = decode::<Option<Location>>(&(
            STORE_FOLDER.into(),
            file.shared.get(STORE_FOLDER).cloned(),
        ))?;
        let source = source.flatten().map(|it| it.find(None));
        let copied = file.copy_instances(store, (&new, self.now()), || {
            merge_rows(store, &file.shared)?;
            for id in &new {
                let provenance = provenance_of(store, id).ok();
                let keeper = provenance.and_then(|it| self.keeper(id, &it));
                keeper.map(|it| it.take_over(source.clone())).transpose()?;
            }
            Ok(())
        })?;
        let workspace = parts.into_iter().map(Part::name).collect();
        let (instances, already_present) = (new, survey.present);
        Ok(Imported {
            instances,
            already_present,
            passed_over,
            workspace,
            renumbered: copied.renumbered,
        })
    }

    /// Programs that share a private counter were judged beside one another, and these were not.
    fn merge_notes(
        &self,
        store: &dyn Store,
        theirs: &BTreeMap<String, String>,
    ) -> Result<(), Error> {
        let ours = self.policy_memory(store, &store.keys_under(SHARERS)?)?;
        let only = |one: &BTreeMap<String, String>, other: &BTreeMap<String, String>| {
            let keys = one.keys().filter(|key| !other.contains_key(*key));
            let sharers = keys.filter_map(|it| it.trim_start_matches(NOTE).strip_prefix(SHARERS));
            BTreeSet::from_iter(sharers.filter_map(|it| Some(it.rsplit_once('/')?.0.to_string())))
        };
        let new = only(theirs, &ours);
        if let Some(workflow) = new.intersection(&only(&ours, theirs)).next() {
            return declined(format!(
                "the file and this workspace each have a governed workflow `{workflow}` with a private \
                 counter, lease or ledger, and neither was judged beside the other; import into a \
                 store with another workspace"
            ));
        }
        let notes = theirs
            .iter()
            .filter_map(|(key, it)| Some((key.strip_prefix(NOTE)?.into(), it.clone())));
        let notes = Vec::from_iter(notes);
        let seen = Vec::from_iter(new.iter().map(|workflow| {
            let prefix = format!("{NOTE}{SHARERS}{workflow}/");
            (
                format!("{SHARERS}{workflow}"),
                ours.keys().filter(|it| it.starts_with(&prefix)).count(),
            )
        }));
        match notes.is_empty() || self.workspace.coordination()?.add_notes(&notes, &seen)? {
            true => Ok(()),
            false => self.merge_notes(store, theirs),
        }
    }
}

fn has_governed_workspace(memory: &BTreeMap<String, String>) -> bool {
    memory.contains_key(&format!("{NOTE}{GOVERNED_WORKSPACE}"))
}

/// Within the import's transaction, which no other change of metadata can cross.
fn merge_rows(store: &dyn Store, theirs: &BTreeMap<String, String>) -> Result<(), StoreError> {
    let is_kept = |key: &str| key.starts_with(SHARERS) || key.starts_with(&pruned_key(""));
    for (key, value) in theirs.iter().filter(|it| is_kept(it.0)) {
        store.update(&[(key.clone(), Some(value.clone()))], Some(&(key.clone(), None)))?;
    }
    let Some(more) = decode::<Vec<Json>>(&(ROOTS.into(), theirs.get(ROOTS).cloned()))? else {
        return Ok(());
    };
    let mut roots: Vec<Json> = store.load(ROOTS.into())?.unwrap_or_default();
    let new = Vec::from_iter(more.into_iter().filter(|it| !roots.contains(it)));
    roots.extend(new);
    store.update(&[change(ROOTS.into(), &roots)], None).map(drop)
}

fn if_unfinished(store: &dyn Store, listed: &Listed) -> Result<Option<Lifecycle>, Error> {
    let read = || Log::open_listed(store, &listed.id).and_then(|it| Lifecycle::read_recent(&it));
    listed.finished_at.map_or_else(|| unless_damaged(read()), |_| Ok(None))
}

/// The parts of the workspace that an instance, or a child that it may start, can reach.
fn parts_used(lifecycle: &Lifecycle) -> Vec<Part> {
    let versions = lifecycle.timeline.versions.iter().map(|it| &*it.index.program);
    versions.flat_map(|it| it.children.values().chain([it])).flat_map(parts_used_by).collect()
}

/// A file that is whole, and that the shell's policy allows.
pub struct ImportFile<'a> {
    file: Import<'a>,
    /// That of each child.
    roots: HashMap<Text, Text>,
}

impl<'a> ImportFile<'a> {
    /// An import judges no program. So under `terms`, it takes only what those have admitted.
    pub fn open(path: &'a Path, terms: Option<&Terms>) -> Result<Self, Error> {
        let (mut roots, mut admitted) = (HashMap::new(), BTreeSet::new());
        let file = Import::open(path, |id, key, value| {
            if possible_owners(key).all(|owner| *owner != **id) {
                return Err(format!("it gives {id:?} the metadata {key:?} of another"));
            }
            if key == crate::instance::provenance_key(id) {
                let provenance = serde_json::from_str::<Provenance>(value).unwrap_or_default();
                roots.extend(provenance.ancestors.first().map(|root| (id.clone(), root.clone())));
            } else if key == kept_key(id) {
                let kept = serde_json::from_str::<Kept>(value).ok();
                let own = kept.as_ref().and_then(|it| it.admissions.last()).zip(terms);
                let is_same = own.is_some_and(|((_, own), terms)| {
                    (&own.hash, &own.signer) == (&terms.hash, &terms.signer)
                        && (terms.honours_crossings || !own.honours_crossings)
                        && (terms.principal.is_none() || terms.principal == own.principal)
                });
                admitted.extend(is_same.then(|| id.clone()));
            }
            Ok(())
        })?;
        let other = file
            .ids()
            .find(|id| terms.is_some() && !admitted.contains(roots.get(*id).unwrap_or(id)));
        match other.cloned() {
            Some(id) => declined(format!(
                "{id} is not under the policy that WHIPPLESCRIPT_IFC_ENVELOPE names, and an import \
                 judges no program; give it that policy with `whip gov replace` before the export"
            )),
            None => Ok(Self { file, roots }),
        }
    }
}
