//! What the check counted, and the test that holds a running instance to that.
//!
//! The disk can change after a program is admitted, and an id can be made up.

use crate::paths::{files_under, inode, lies_in, real, resolve};
use crate::turns::Turns;
use crate::{Access, Acts, Folders, Governance, Label, Verdict};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use whip_core::Text;
use whip_core::ir::Workflow;
use whip_core::ir::resources::{FileStore, Watched};

/// Stands for the files of a `source` that are in no labelled folder. No handle has a space.
const UNLABELLED: &str = "an unlabelled folder";

/// The files of a skill, and those that agent programs read unasked, in lower case.
const INSTRUCTIONS: [&str; 3] = ["skill.md", "agents.md", "claude.md"];

/// In bytes, on the usual file systems.
const LONGEST_NAME: usize = 255;

/// How a program comes to a file.
#[derive(Clone, Copy)]
pub enum Way<'a> {
    Store(&'a str, &'a FileStore, Access),
    Source(&'a Watched),
}

impl Way<'_> {
    /// By its whole declaration, since versions and children may give one name to different stores.
    fn key(self) -> String {
        let declaration = match self {
            Self::Store(name, store, access) => {
                serde_json::json!([name, store, access == Access::Write])
            }
            Self::Source(watched) => serde_json::json!(watched),
        };
        format!("{:.32x}", Sha256::digest(declaration.to_string()))
    }
}

/// A stored format.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Counted {
    /// The handles that each way to a file stood for.
    ways: BTreeMap<String, Vec<Text>>,
    pub trackers: BTreeSet<Text>,
    /// `None` while no agent is a program with file tools.
    pub turns: Option<Turns>,
    #[serde(default)]
    pub acts: Acts,
    /// The IR of each program that a child has been revised to.
    #[serde(default)]
    pub children: BTreeSet<String>,
    /// A secret may have decided which programs the instance has had, or that it exists.
    #[serde(default)]
    pub is_veiled: bool,
}

impl Counted {
    /// Takes in what an accepting verdict on these workflows counted.
    pub fn add(&mut self, workflows: &[Workflow], folders: &Folders, verdict: &Verdict) {
        for resources in workflows.iter().map(|it| &it.program.resources) {
            for (name, store) in &resources.file_stores {
                for access in [Access::Read, Access::Write] {
                    let key = Way::Store(name, store, access).key();
                    self.ways.insert(key, folders.of_store(name, store, access));
                }
            }
            for watched in resources.sources.values().map(|source| &source.watches) {
                let mut handles = folders.of_source(watched);
                handles.extend(folders.source_strays(watched).then(|| UNLABELLED.into()));
                self.ways.insert(Way::Source(watched).key(), handles);
            }
        }
        let trackers = verdict.flows.surface.iter().filter(|(_, kinds)| kinds.contains("tracker"));
        self.trackers.extend(trackers.map(|(handle, _)| handle.clone()));
    }

    /// The handles that a way to a file has gained or lost since `before`, and the new trackers.
    pub fn changed_since(&self, before: &Self) -> BTreeSet<Text> {
        let mut changed = &self.trackers - &before.trackers;
        for (now, then) in
            self.ways.iter().filter_map(|(way, now)| Some((now, before.ways.get(way)?)))
        {
            let is_changed = |handle: &&Text| now.contains(handle) != then.contains(handle);
            changed.extend(now.iter().chain(then).filter(is_changed).cloned());
        }
        changed
    }

    /// What was counted under one policy says nothing under the next.
    pub fn forget_files(&mut self) {
        self.ways.clear();
    }

    /// A test's scratch copy of a store counts as the store did, and by its own name.
    pub fn add_copy(&mut self, name: &Text, original: &FileStore, copy: &FileStore) {
        for access in [Access::Read, Access::Write] {
            let handles = self.ways.get(&Way::Store(name, original, access).key());
            let handles = handles.into_iter().flatten().chain([name]).cloned().collect();
            self.ways.insert(Way::Store(name, copy, access).key(), handles);
        }
    }
}

/// A copy that has not been asked yet sees the disk afresh.
#[derive(Clone, Debug)]
pub struct Fence {
    pub governance: Arc<Governance>,
    pub counted: Arc<Counted>,
    /// Equal for policies that say the same.
    pub hash: Text,
    /// The labelled folders that hold each file with several names, by its inode.
    linked: OnceLock<HashMap<(u64, u64), Vec<Text>>>,
}

/// The labelled folders that an agent's own tools must keep out of.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Withheld {
    pub secret: Vec<PathBuf>,
    /// These may be read, and not written.
    pub trusted: Vec<PathBuf>,
}

impl Fence {
    pub fn new(governance: Governance, counted: Counted, hash: Text) -> Self {
        Self {
            governance: governance.into(),
            counted: counted.into(),
            hash,
            linked: OnceLock::new(),
        }
    }

    /// Refuses a file that has a label which the check did not count for this way to it.
    pub fn admit(&self, way: Way, path: &Path) -> Result<(), String> {
        let counted = self.counted.ways.get(&way.key());
        let counted = counted.ok_or("the policy's check has not seen this declaration")?;
        let (store, access) = match way {
            Way::Store(name, _, access) => (Some(name), access),
            Way::Source(_) => (None, Access::Read),
        };
        let (resolved, folders) = (resolve(path), self.governance.folders([]));
        let path = resolved.real.clone();
        // The system says so only if the folder before the name exists.
        if path.iter().any(|name| name.len() > LONGEST_NAME) {
            return Err(format!("a name in it is longer than {LONGEST_NAME} bytes"));
        }
        // A write to a labelled folder makes those above it, so whether they exist is not public.
        if let Some((handle, _)) =
            folders.places().find(|(_, it)| *it != path && it.starts_with(&path))
        {
            return Err(format!("it is a folder on the way to `{handle}`"));
        }
        let missing = (access == Access::Write).then(|| self.governance.missing());
        if let Some((handle, place)) = missing.iter().flatten().find(|it| path.starts_with(&it.1)) {
            let place = place.display();
            return Err(format!(
                "it would make `{place}`, and so move the label of `{handle}`; make that first"
            ));
        }
        // Its other names may be in any folder, labelled or not.
        if access == Access::Write && has_several_names(&path) {
            return Err("it has a second hard link".into());
        }
        let name = path.file_name().map(|name| name.to_ascii_lowercase());
        if access == Access::Write
            && name.is_some_and(|it| INSTRUCTIONS.iter().any(|known| it == *known))
        {
            return Err(
                "agents take it as instructions, which the policy trusts as a program's text"
                    .into(),
            );
        }
        let policy = &self.governance.policy;
        let lattice = policy.lattice();
        let is_covered = |own: &Label| {
            counted.iter().map(|handle| policy.label(handle)).any(|judged| match access {
                Access::Read => lattice.flows(own, judged),
                Access::Write => lattice.flows(judged, own),
            })
        };
        let mut handles = self.handles(&folders, store, &path);
        handles.extend(handles.is_empty().then(|| UNLABELLED.into()));
        let detours = resolved.detours_from(&self.governance.folder);
        let passed: Vec<_> = detours.iter().flat_map(|it| folders.of_detour(it)).collect();
        let is_read = |own: &Label| counted.iter().any(|it| lattice.flows(own, policy.label(it)));
        // The outcome of a write tells what was there, as that of a read does.
        let unread = passed.iter().chain(&handles).find(|handle| !is_read(policy.label(handle)));
        match unread.or(handles.iter().find(|handle| !is_covered(policy.label(handle)))) {
            Some(handle) => Err(format!(
                "it has the label of `{handle}`, which the policy's check did not count here; \
                 `whip revise` checks the program again"
            )),
            // A write would make the folder, wherever that is.
            None if !detours.iter().all(|it| it.exists()) => {
                Err("its path goes through a folder that does not exist, and out again".into())
            }
            None => Ok(()),
        }
    }

    /// Refuses a part of a program's text that is more secret than the place of the program itself.
    pub fn admit_text(&self, path: &Path, program: &Path) -> Result<(), String> {
        let (policy, folders) = (&self.governance.policy, self.governance.folders([]));
        let around = self.handles(&folders, None, &real(program));
        let is_apart = |it: &&Text| !around.contains(it) && !policy.label(it).readers.is_empty();
        match self.handles(&folders, None, &real(path)).iter().find(is_apart) {
            Some(handle) => Err(format!(
                "it has the label of `{handle}`, and the policy takes a program's text as public"
            )),
            None => Ok(()),
        }
    }

    fn handles(&self, folders: &Folders, store: Option<&str>, path: &Path) -> Vec<Text> {
        let mut handles = folders.of_file(store, path);
        if let Some(inode) = inode(path).filter(|_| has_several_names(path)) {
            let linked = self.linked.get_or_init(|| linked_files(folders));
            handles.extend(linked.get(&inode).into_iter().flatten().cloned());
        }
        handles
    }

    pub fn withheld(&self) -> Withheld {
        let mut withheld = Withheld::default();
        if self.counted.turns.is_some_and(|turns| turns != Turns::Open) {
            let (folders, project) = (self.governance.folders([]), real(&self.governance.folder));
            // The check has counted those that hold the working folder itself.
            for (handle, path) in folders.places().filter(|(_, path)| !lies_in(&project, path)) {
                let Label { readers, vouchers } = self.governance.policy.label(handle);
                match (readers.is_empty(), vouchers.is_empty()) {
                    (false, _) => withheld.secret.push(path.into()),
                    (true, false) => withheld.trusted.push(path.into()),
                    (true, true) => {}
                }
            }
        }
        withheld
    }
}

fn has_several_names(file: &Path) -> bool {
    file.metadata().is_ok_and(|it| it.is_file() && it.nlink() > 1)
}

/// A hard link does not say where its other names are, so every labelled folder is searched.
fn linked_files(folders: &Folders) -> HashMap<(u64, u64), Vec<Text>> {
    let mut linked = HashMap::<_, Vec<Text>>::new();
    for (_, place) in folders.places() {
        for file in files_under(place).filter(|file| has_several_names(file)) {
            if let Some(inode) = inode(&file) {
                linked.entry(inode).or_default().extend(folders.of_file(None, &file));
            }
        }
    }
    linked
}
