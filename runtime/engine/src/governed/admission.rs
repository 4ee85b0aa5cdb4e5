//! The one way by which a command changes what later checks know.
//!
//! A check's verdict decides what can run, so it must depend on no secret. It reads only programs and
//! what is kept here. So that must follow from the commands that were given, and never from whether
//! a secret let one succeed.

use super::review::Judged;
use super::{Programs, roots};
use crate::Error;
use crate::driver::Driver;
use crate::instance::{Instance, Metadata, Operation, real_key};
use crate::kept::counted_key;
use crate::parts::{GOVERNED_WORKSPACE, parts_used_by};
use std::path::PathBuf;
use whip_core::catalogue::Kind;
use whip_core::ir::Program;
use whip_policy::{Counted, Governance};
use whip_store::StoreError;
use whip_store::metadata::change;

const VEILED: &str = "a secret may have decided which programs this instance has had, so the \
    policy cannot judge this for it; start a new instance";

/// What a command that the policy allows leaves for later checks.
#[derive(Default)]
pub(crate) struct Admission {
    /// For the store.
    pub(super) rows: Metadata,
    /// For the workspace, with what the check saw of that.
    notes: Vec<(String, String)>,
    seen: Vec<(String, usize)>,
    roots: Vec<(String, PathBuf)>,
    folder: PathBuf,
    /// The folders to make, so that no secret decides whether they exist.
    pub(super) places: Vec<PathBuf>,
    /// All that the policy labels, so that no later program or filing decides their numbers.
    trackers: Vec<String>,
    /// A secret may decide whether the command succeeds, so this is kept either way.
    pub(super) is_unconditional: bool,
}

impl Driver<'_> {
    /// For `programs` that are `judged`, and that others must now be judged beside.
    pub(super) fn admission(
        &self,
        governance: &Governance,
        Programs { judged: present, earlier }: Programs,
        (counted, judged): (&Counted, Judged),
    ) -> Admission {
        let roots = roots::chosen(governance, present.iter().map(|it| &it.program));
        let places = present.iter().flat_map(|it| governance.to_make(&it.program)).collect();
        let folder = governance.folder.clone();
        let all = [present, earlier].concat();
        let mut notes = self.sharer_notes(&all, counted, &folder);
        if all.iter().any(|it| !parts_used_by(&it.program).is_empty()) {
            notes.push((GOVERNED_WORKSPACE.into(), "true".into()));
        }
        let trackers = governance.policy.labelled_trackers().cloned().collect();
        Admission {
            notes,
            seen: judged.seen,
            roots,
            folder,
            places,
            trackers,
            ..Admission::default()
        }
    }

    /// The verdict on a veiled instance may differ with a secret. So it may leave nothing that is
    /// new to another instance. `is_felt` says that the command changes something else of theirs.
    pub(super) fn require_unfelt(
        &self,
        governance: &Governance,
        admission: &Admission,
        is_felt: bool,
    ) -> Result<(), Error> {
        let known = roots::chosen(governance, []);
        let mut is_felt = is_felt
            || !admission.places.is_empty()
            || admission.roots.iter().any(|it| !known.contains(it));
        for (topic, hash) in admission.notes.iter().filter_map(|it| it.0.rsplit_once('/')) {
            is_felt |= self.workspace.coordination()?.notes(topic)?.iter().all(|it| it.0 != hash);
        }
        if is_felt { Err(Error::Declined(VEILED.into())) } else { Ok(()) }
    }

    /// Tells every other program, and gives the store's rows. It is a conflict if another has
    /// come to share with this one since the check.
    pub(crate) fn publish(&self, admission: Admission) -> Result<Metadata, Error> {
        let Admission { rows, notes, seen, roots, folder, places, trackers, .. } = admission;
        if !notes.is_empty() && !self.workspace.coordination()?.add_notes(&notes, &seen)? {
            return Err(StoreError::Conflict.into());
        }
        trackers.iter().try_for_each(|it| self.workspace.tracker()?.label(it))?;
        // A place that cannot be made now is refused to every write.
        places.iter().for_each(|place| _ = std::fs::create_dir_all(place));
        self.remember_roots(&folder, &roots).map(|()| rows)
    }

    /// Judges again for as long as others get in between.
    pub(crate) fn publishing(
        &self,
        admit: impl Fn() -> Result<Admission, Error>,
    ) -> Result<Metadata, Error> {
        loop {
            match self.publish(admit()?) {
                Err(Error::Store(StoreError::Conflict)) => {}
                published => return published,
            }
        }
    }

    pub(crate) fn keep(&self, rows: Metadata) -> Result<(), Error> {
        if !rows.is_empty() {
            self.store()
                .update(&Vec::from_iter(rows.into_iter().map(|(key, it)| (key, Some(it)))), None)?;
        }
        Ok(())
    }

    /// Before a pass. Whether the fixture or a real provider has answered decides what later workers
    /// run, and a secret may decide whether either is asked. So the first that could answer counts.
    pub(crate) fn note_answerer(&self, instance: &Instance) -> Result<(), Error> {
        let (lifecycle, is_real) = (instance.lifecycle(), self.providers.real.is_some());
        let key = real_key(&lifecycle.id, &instance.provenance);
        if !(is_real || self.providers.fixture_stands_in) {
            return Ok(());
        }
        let counted = self.store().load::<Counted>(counted_key(&lifecycle.id))?;
        let asks = |program: &Program| {
            let mut requests = program.rules.iter().flat_map(|rule| rule.requests());
            program.agents.values().any(|it| !matches!(&*it.provider, "fixture" | "native-fixture"))
                || requests.any(|it| it.is(Kind::Coerce) || it.is(Kind::Call))
        };
        let versions = lifecycle.timeline.versions.iter().map(|it| &*it.index.program);
        let mut programs = versions.flat_map(|it| it.children.values().chain([it]));
        if counted.is_some_and(|it| it.is_veiled || programs.any(asks))
            && self.store().get(&key)?.is_none()
        {
            self.store().update(&[change(key.clone(), &is_real)], Some(&(key, None)))?;
        }
        Ok(())
    }

    /// Tries a change that `admit` allows.
    pub(crate) fn attempt<T>(
        &self,
        mut operation: Operation,
        admit: &dyn Fn(&Operation) -> Result<Admission, Error>,
        change: impl FnOnce(&mut Operation) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let admission = admit(&operation)?;
        match change(&mut operation) {
            Ok(done) => {
                *operation.metadata = self.publish(admission)?;
                Ok(done)
            }
            Err(refusal) if admission.is_unconditional => {
                self.keep(self.publish(admission)?).and(Err(refusal))
            }
            refused => refused,
        }
    }
}
