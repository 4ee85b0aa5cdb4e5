//! Checkpoints and restores, which take in the files that an instance has written.

mod keeper;
pub(crate) mod writers;

pub(crate) use keeper::{Files, Keeper};

use crate::driver::Driver;
use crate::instance::{Instance, Operation};
use crate::log::entry_at;
use crate::providers::NO_FOLDER;
use crate::view::{Lifecycle, event_id, stream_of};
use crate::{Error, inbox};
pub(crate) use keeper::write_of;
use serde::Serialize;
use std::collections::BTreeSet;
use whip_core::Text;
use whip_core::catalogue::Kind;
use whip_core::command::{Command, Refusal};
use whip_core::event::Event;
use whip_core::state::InstanceStatus;
use whip_policy::Act;
use whip_providers::job::{Job, Provenance};
use whip_store::KeptFile;
use whip_store::metadata::encode;

#[derive(Debug, Serialize)]
pub struct Checkpoint {
    pub instance_id: Text,
    pub cut_id: Text,
    pub sequence: u64,
    pub file_count: usize,
}

#[derive(Debug, Serialize)]
pub struct Restoration {
    pub instance_id: Text,
    pub cut_id: Text,
    pub auto_checkpoint: Text,
    pub restored_to_sequence: u64,
    pub files_written: Vec<String>,
    pub files_removed: Vec<String>,
    pub rewound_signals: Vec<Rewound>,
}

/// A signal, a message or an answer whose sender was told that it had been taken.
#[derive(Debug, Serialize)]
pub struct Rewound {
    pub event_id: String,
    pub name: Text,
    pub value: serde_json::Value,
}

impl Driver<'_> {
    pub(crate) fn keeper<'k>(
        &'k self,
        instance: &'k str,
        provenance: &Provenance,
    ) -> Option<Keeper<'k>> {
        let (store, blobs) = (self.store(), self.store().blobs());
        let (folder, now) = (self.providers.folder(provenance), self.now());
        (!provenance.is_unplaced).then_some(Keeper { store, blobs, folder, instance, now })
    }

    /// With no name, the cut is named after its sequence. Under a policy that may tell a secret, so
    /// the cuts are counted instead.
    pub fn checkpoint(
        &mut self,
        instance: &mut Instance,
        name: Option<&str>,
    ) -> Result<Checkpoint, Error> {
        require_folder(instance)?;
        let is_governed = self.kept(instance)?.is_some();
        let provenance = &instance.provenance.clone();
        instance.operate(&[], |mut operation| {
            let Operation { lifecycle, next, .. } = operation;
            let mut names = (if is_governed { 1 } else { next }..).map(|it| format!("cut_{it}"));
            let unnamed = || names.find(|it| !is_governed || lifecycle.timeline_at(it).is_none());
            let cut: Text =
                name.map(String::from).or_else(unnamed).expect("some name is free").into();
            let taken = || Error::Declined(format!("the cut `{cut}` names a different moment"));
            self.finish_restore(&lifecycle.id, provenance)?;
            match operation.execute(&Command::Checkpoint { cut: cut.clone() }) {
                Err(Refusal::CutTaken) => return Err(taken()),
                named => named?,
            };
            let is_new = !operation.events.is_empty();
            let sequence = if is_new { next } else { lifecycle.cut_sequence(&cut)? };
            let (mut files, mut unkept) = (Files::new(), None);
            if let Some(keeper) = self.keeper(&lifecycle.id, provenance) {
                files = match keeper.capture(lifecycle, &files) {
                    // A secret file must not decide whether there is a cut to fork from.
                    Err(Error::Declined(why)) if is_governed && is_new => {
                        unkept = Some(why);
                        files
                    }
                    captured => captured?,
                };
                if is_new {
                    keeper.blobs.keep_manifest(&lifecycle.id, next, &listed(&files), false)?;
                } else if !keeper.changes(&files, keeper.at_cut(sequence)?)?.is_empty() {
                    return Err(taken());
                }
            }
            if is_new {
                self.keep_with_cut(&mut operation, provenance)?;
            }
            if let Some(why) = unkept {
                operation.metadata.push((unkept_key(&lifecycle.id, next), encode(&why)));
                self.warn(format!("the cut `{cut}` can be forked, but not restored: {why}"));
            }
            let file_count = files.values().filter(|file| file.sha256.is_some()).count();
            Ok(Checkpoint { instance_id: lifecycle.id.clone(), cut_id: cut, sequence, file_count })
        })
    }

    /// A restore, up to its commit point. It puts no file back.
    pub(crate) fn rewind(
        &mut self,
        instance: &mut Instance,
        cut: &str,
    ) -> Result<Restoration, Error> {
        require_folder(instance)?;
        let provenance = &instance.provenance.clone();
        instance.operate(&[], |mut operation| {
            let Operation { lifecycle, next, .. } = operation;
            let sequence = lifecycle.cut_sequence(cut)?;
            self.try_act(&operation, provenance, &Act::Restore)?;
            self.finish_restore(&lifecycle.id, provenance)?;
            operation.execute(&Command::Restore { cut: cut.into() })?;
            let Some(Event::Checkpointed { cut: undo }) = operation.events.first().cloned() else {
                unreachable!("a restore begins with its undo cut")
            };
            let then = lifecycle.timeline_at(cut).unwrap_or(&lifecycle.timeline);
            self.admit_return(&mut operation, provenance, then)?;
            self.keep_with_cut(&mut operation, provenance)?;
            if let Some(why) = self.store().load::<String>(unkept_key(&lifecycle.id, sequence))? {
                return Err(Error::Declined(format!("the cut `{cut}` has no files: {why}")));
            }
            // The cut may be of a pause, and no `resume` is to come.
            if lifecycle.status == InstanceStatus::Running {
                inbox::deliver_held_answers(operation.kernel, operation.events, self.now())?;
            }
            let mut changes = Files::new();
            if let Some(keeper) = self.keeper(&lifecycle.id, provenance) {
                let wanted = keeper.at_cut(sequence)?;
                let present = keeper.capture(lifecycle, &wanted)?;
                changes = keeper.changes(&present, wanted)?;
                let cut_at = entry_at(keeper.store, &lifecycle.id, sequence)?;
                keeper.claim(&changes, cut_at.map_or(0, |entry| entry.occurred_at))?;
                let restoring = !changes.is_empty();
                keeper.blobs.keep_manifest(&lifecycle.id, next, &listed(&present), restoring)?;
            }
            let names = |is_there| {
                let files = changes.values().filter(|file| file.sha256.is_some() == is_there);
                files.map(KeptFile::name).collect()
            };
            Ok(Restoration {
                instance_id: lifecycle.id.clone(),
                cut_id: cut.into(),
                auto_checkpoint: undo,
                restored_to_sequence: sequence,
                files_written: names(true),
                files_removed: names(false),
                rewound_signals: self.rewound(lifecycle, cut)?,
            })
        })
    }

    /// What the present has had from senders and the cut has not. A worker polls the rest again.
    fn rewound(&self, lifecycle: &Lifecycle, cut: &str) -> Result<Vec<Rewound>, Error> {
        let (present, then) = (&lifecycle.timeline, lifecycle.timeline_at(cut));
        let is_sent = |key: &str| stream_of(key).is_none() && !key.starts_with("tracker.issue.");
        let is_kept = |key: &str| then.is_some_and(|then| then.admitted.contains_key(key));
        let lost = present.admitted.iter().filter(|(key, _)| is_sent(key) && !is_kept(key));
        let mut rewound = vec![];
        for sequence in lost.map(|(_, sequence)| *sequence).collect::<BTreeSet<_>>() {
            let entry = entry_at(self.store(), &lifecycle.id, sequence)?;
            if let Some(Event::Derived { fact, .. }) = entry.map(|entry| entry.event) {
                let (event_id, value) = (event_id(sequence), fact.value.to_plain());
                rewound.push(Rewound { event_id, name: fact.name, value });
            }
        }
        Ok(rewound)
    }

    /// Puts back the files of the instance's last restore, if no one has.
    pub(crate) fn finish_restore(
        &mut self,
        instance: &str,
        provenance: &Provenance,
    ) -> Result<(), Error> {
        let blobs = self.store().blobs();
        let Some(undo) = blobs.unfinished_restore(instance)? else { return Ok(()) };
        let finished = self.keeper(instance, provenance).map(|keeper| keeper.finish_restore(undo));
        finished.transpose()?.into_iter().flatten().for_each(|warning| self.warn(warning));
        Ok(())
    }

    /// Between a run's claim and its start. After an error it must not start.
    pub(crate) fn ready_files(&mut self, job: &Job) -> Result<(), Error> {
        self.finish_restore(&job.instance, &job.provenance)?;
        let keeper = job
            .kind()
            .and_then(Kind::file_operation)
            .is_some()
            .then(|| self.keeper(&job.instance, &job.provenance));
        keeper.flatten().map_or(Ok(()), |keeper| keeper.before_write(job.program(), write_of(job)))
    }
}

/// A cut of an instance that may have written files would lack them.
fn require_folder(instance: &Instance) -> Result<(), Error> {
    let mut programs = instance.lifecycle().timeline.versions.iter().map(|it| &it.index.program);
    match instance.provenance.is_unplaced && programs.any(|it| !it.resources.file_stores.is_empty())
    {
        true => Err(Error::Declined(NO_FOLDER.into())),
        false => Ok(()),
    }
}

/// Holds why the cut with this sequence lacks its files.
fn unkept_key(instance: &str, sequence: u64) -> String {
    format!("unkept/{instance}/{sequence}")
}

fn listed(files: &Files) -> Vec<KeptFile> {
    files.values().cloned().collect()
}
