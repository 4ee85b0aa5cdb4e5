//! Checkpoints and restores, which take in the files that an instance has written.

use crate::driver::Driver;
use crate::files::{Files, Keeper};
use crate::instance::{Instance, Operation};
use crate::providers::Job;
use crate::store::KeptFile;
use crate::{Error, inbox};
use serde::Serialize;
use whip_core::Text;
use whip_core::command::{Command, Refusal};
use whip_core::state::InstanceStatus;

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
    pub auto_checkpoint: String,
    pub restored_to_sequence: u64,
    pub files_written: Vec<String>,
    pub files_removed: Vec<String>,
}

impl Driver<'_> {
    pub(crate) fn keeper<'k>(&'k self, instance: &'k str) -> Option<Keeper<'k>> {
        let (store, directory) = (self.store(), &self.providers.directory);
        Some(Keeper { store, vault: store.vault()?, directory, instance })
    }

    /// With no name, the cut is named after its sequence.
    pub fn checkpoint(
        &mut self,
        instance: &mut Instance,
        name: Option<&str>,
    ) -> Result<Checkpoint, Error> {
        instance.operate(&[], |mut operation| {
            let Operation { lifecycle, next, .. } = operation;
            let cut: Text = name.map_or_else(|| format!("cut_{next}").into(), Text::from);
            let taken = || Error::Declined(format!("the cut `{cut}` names a different moment"));
            self.finish_restore(&lifecycle.id)?;
            match operation.execute(&Command::Checkpoint { cut: cut.clone() }) {
                Err(Refusal::CutTaken) => return Err(taken()),
                named => named?,
            };
            let is_new = !operation.events.is_empty();
            let sequence = if is_new { next } else { lifecycle.cut_sequence(&cut)? };
            let mut files = Files::new();
            if let Some(keeper) = self.keeper(&lifecycle.id) {
                files = keeper.capture(lifecycle, &files)?;
                if is_new {
                    keeper.vault.keep_manifest(&lifecycle.id, next, &listed(&files), false)?;
                } else if !keeper.changes(&files, keeper.at_cut(sequence)?)?.is_empty() {
                    return Err(taken());
                }
            }
            let file_count = files.values().filter(|file| file.sha256.is_some()).count();
            Ok(Checkpoint { instance_id: lifecycle.id.clone(), cut_id: cut, sequence, file_count })
        })
    }

    pub fn restore(&mut self, instance: &mut Instance, cut: &str) -> Result<Restoration, Error> {
        let restoration = instance.operate(&[], |mut operation| {
            let Operation { lifecycle, next, .. } = operation;
            let sequence = lifecycle.cut_sequence(cut)?;
            self.finish_restore(&lifecycle.id)?;
            operation.execute(&Command::Restore { cut: cut.into() })?;
            // The cut may be of a pause, and no `resume` is to come.
            if lifecycle.status == InstanceStatus::Running {
                inbox::deliver_held_answers(operation.kernel, operation.events, self.now())?;
            }
            let mut changes = Files::new();
            if let Some(keeper) = self.keeper(&lifecycle.id) {
                let wanted = keeper.at_cut(sequence)?;
                let present = keeper.capture(lifecycle, &wanted)?;
                changes = keeper.changes(&present, wanted)?;
                let restoring = !changes.is_empty();
                keeper.vault.keep_manifest(&lifecycle.id, next, &listed(&present), restoring)?;
            }
            let names = |is_there| {
                let files = changes.values().filter(|file| file.sha256.is_some() == is_there);
                files.map(KeptFile::name).collect()
            };
            Ok(Restoration {
                instance_id: lifecycle.id.clone(),
                cut_id: cut.into(),
                auto_checkpoint: format!("auto-before-{cut}"),
                restored_to_sequence: sequence,
                files_written: names(true),
                files_removed: names(false),
            })
        })?;
        self.tidy(instance).map(|()| restoration)
    }

    /// Puts back the files of the instance's last restore, if no one has.
    pub(crate) fn finish_restore(&mut self, instance: &str) -> Result<(), Error> {
        let warnings = self.keeper(instance).map(|keeper| keeper.finish_restore()).transpose()?;
        warnings.into_iter().flatten().for_each(|warning| self.warn(warning));
        Ok(())
    }

    /// Between a run's claim and its start. After an error it must not start.
    pub(crate) fn ready_files(&mut self, job: &Job) -> Result<(), Error> {
        self.finish_restore(&job.instance)?;
        let write = (job.kind(), job.target(), &job.effect.request.input);
        self.keeper(&job.instance).map_or(Ok(()), |it| it.keep_original(job.program(), write))
    }
}

fn listed(files: &Files) -> Vec<KeptFile> {
    files.values().cloned().collect()
}
