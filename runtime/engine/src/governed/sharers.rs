//! The governed programs that have a private counter, lease or ledger. The workspace keeps those
//! under a workflow's name, so it keeps the programs too, for every store that shares it.

use crate::Error;
use crate::driver::Driver;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use std::collections::BTreeSet;
use std::path::Path;
use whip_core::Text;
use whip_core::ir::resources::Watched;
use whip_core::ir::{Program, Workflow};
use whip_policy::{Act, Acts, Counted, Governance, Turns};
use whip_providers::authority::file_tools;
use whip_providers::files::Location;
use whip_store::metadata::{decode, encode};

/// A stored format: all that can decide what one instance does to its counters.
#[derive(Default, Serialize, Deserialize)]
struct Sharer {
    /// The IR of its versions and callers.
    programs: Vec<String>,
    acts: Acts,
    turns: Option<Turns>,
    /// Where its relative paths begin.
    folder: Option<Location>,
}

#[derive(Default)]
pub(super) struct Sharers {
    pub bundles: Vec<Vec<Workflow>>,
    /// For each of the `bundles`.
    pub acts: Vec<Acts>,
    /// Each topic of the workspace that was read, and how many notes it had.
    pub seen: Vec<(String, usize)>,
}

/// The topics of the workflows that have a private counter, lease or ledger.
fn topics(workflows: &[Workflow]) -> BTreeSet<String> {
    let shares = |it: &&Workflow| {
        let resources = &it.program.resources;
        resources.counters.values().any(|it| !it.shared)
            || resources.leases.values().any(|it| !it.shared)
            || resources.ledgers.values().any(|it| !it.shared)
    };
    workflows.iter().filter(shares).map(|it| format!("sharers/{}", it.program.workflow)).collect()
}

pub(super) fn stored_program(ir: &str) -> Result<Program, Error> {
    Program::from_json(ir)
        .map_err(|why| Error::Declined(format!("a program in the store is damaged: {why}")))
}

/// The same workflow, with its paths beginning in this folder.
fn placed(mut workflow: Workflow, folder: &Path) -> Workflow {
    let place = |path: &mut Text| *path = folder.join(&**path).to_string_lossy().as_ref().into();
    let resources = &mut workflow.program.resources;
    resources.file_stores.values_mut().for_each(|store| place(&mut store.root));
    for source in resources.sources.values_mut() {
        if let Watched::Lines { path, .. } | Watched::Files { glob: path, .. } = &mut source.watches
        {
            place(path);
        }
    }
    workflow
}

impl Driver<'_> {
    /// The note of these programs, under each name by which others can share with them.
    pub(super) fn sharer_notes(
        &self,
        workflows: &[Workflow],
        counted: &Counted,
        folder: &Path,
    ) -> Vec<(String, String)> {
        let topics = topics(workflows);
        if topics.is_empty() {
            return vec![];
        }
        let mut seen = BTreeSet::new();
        let programs = workflows.iter().map(|it| it.program.to_json());
        let programs = programs.filter(|it| seen.insert(it.clone())).collect();
        let (acts, turns) = (counted.acts.clone(), counted.turns);
        let mut sharer =
            Sharer { programs, acts, turns, folder: Some(Location::new(folder, None)) };
        let hash = Sha256::digest(encode(&sharer));
        sharer.folder = Some(self.providers.locate(folder));
        topics.iter().map(|topic| (format!("{topic}/{hash:.32x}"), encode(&sharer))).collect()
    }

    /// The governed programs that use the private counters, leases or ledgers of these, and so on
    /// from each that is found.
    pub(super) fn sharers(
        &self,
        workflows: &[Workflow],
        governance: &Governance,
    ) -> Result<Sharers, Error> {
        let (mut found, mut hashes) = (Sharers::default(), BTreeSet::new());
        let mut waiting = Vec::from_iter(topics(workflows));
        while let Some(topic) = waiting.pop() {
            if found.seen.iter().any(|it| it.0 == topic) {
                continue;
            }
            let shared = self.workspace.existing_coordination()?;
            let notes = shared.map(|it| it.notes(&topic)).transpose()?.unwrap_or_default();
            let mut sharers = self.sharers_in_store(&topic)?;
            found.seen.push((topic, notes.len()));
            for (hash, text) in notes.into_iter().filter(|it| hashes.insert(it.0.clone())) {
                sharers.extend(decode(&(hash, Some(text)))?);
            }
            for Sharer { programs, acts, turns, folder } in sharers {
                let read = |ir: &String| {
                    stored_program(ir).map(|program| Workflow { program, notes: <_>::default() })
                };
                let mut bundle = programs.iter().map(read).collect::<Result<Vec<_>, _>>()?;
                waiting.extend(topics(&bundle));
                let folders = governance.folders(bundle.iter().map(|it| &it.program));
                bundle = turns
                    .and_then(|it| it.granted(&bundle, &folders, &file_tools))
                    .unwrap_or(bundle);
                // A relative address labels its place in each folder, and an absolute one only in theirs.
                let theirs = folder.map(|it| it.find(self.providers.store_folder.as_deref()));
                if let Some(theirs) = theirs.filter(|it| *it != governance.folder) {
                    found
                        .bundles
                        .push(bundle.iter().map(|it| placed(it.clone(), &theirs)).collect());
                }
                found.bundles.push(bundle);
                found.acts.resize(found.bundles.len(), acts);
            }
        }
        Ok(found)
    }

    /// A store used to keep only its own, and only their programs.
    fn sharers_in_store(&self, topic: &str) -> Result<Vec<Sharer>, Error> {
        let (store, prefix, mut found) = (self.store(), format!("{topic}/"), vec![]);
        let mut key = prefix.clone();
        while let Some(next) = store.key_after(&key)?.filter(|it| it.starts_with(&prefix)) {
            key = next;
            let programs: Vec<String> = store.load(key.clone())?.unwrap_or_default();
            let restored = programs.first().filter(|_| key.ends_with("-restored"));
            let restored = restored.map(|ir| stored_program(ir)).transpose()?;
            let acts = Acts::from_iter(restored.map(|it| (it.workflow, Act::Restore)));
            found.push(Sharer { programs, acts, ..Sharer::default() });
        }
        Ok(found)
    }
}
