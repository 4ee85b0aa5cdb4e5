//! What an operator does: lists, starts, forks and restores, and steps in on one effect or one firing.

use crate::Error;
use crate::cuts::Restoration;
use crate::driver::Driver;
use crate::governed::Fork;
use crate::instance::{Cancellation, Environment, ForkPoint, Identity, Instance, provenance_of};
use crate::kept::{Terms, salted_version};
use crate::log::Log;
use crate::providers::Providers;
use crate::view::{EffectView, Lifecycle, Salvage, event_id, parse_firing_id};
use serde_json::{Value as Json, json};
use std::path::Path;
use std::sync::Arc;
use whip_core::Text;
use whip_core::command::{Command, Refusal};
use whip_core::event::Event;
use whip_core::ir::{Program, Workflow};
use whip_core::state::EffectId;
use whip_core::value::Value;
use whip_policy::Act;
use whip_providers::job::Provenance;
use whip_store::{Store, fresh_id};

impl<'a> Driver<'a> {
    /// Creates an instance whose folder is the working directory. No rule fires.
    pub fn start(
        &self,
        environment: Environment<'a>,
        program: Arc<Program>,
        (source, file): (&str, &Path),
        input: Value,
    ) -> Result<Instance<'a>, Error> {
        let identity = self.identity(&program, source, file);
        let instance = Instance::start_as(identity, environment, program, source, input)?;
        self.listen(&instance).map(|()| instance)
    }

    /// Like [`Self::start`], if the policy accepts the program's `workflows`. The instance keeps it.
    pub fn start_under(
        &self,
        (terms, workflows): (&Terms, &[Workflow]),
        environment: Environment<'a>,
        program: Arc<Program>,
        (source, file): (&str, &Path),
        input: Value,
    ) -> Result<Instance<'a>, Error> {
        let mut identity = self.identity(&program, source, file);
        let starting = (&*identity.id, &identity.provenance);
        identity.metadata =
            self.publishing(|| self.admit_start(starting, (terms, workflows), &program))?;
        identity.version = salted_version(&program.workflow, source);
        if environment.store.is_none() {
            self.keep(std::mem::take(&mut identity.metadata))?;
        }
        let mut instance = Instance::start_as(identity, environment, program, source, input)?;
        self.raise_fence(&mut instance)?;
        self.listen(&instance).map(|()| instance)
    }

    fn identity(&self, program: &Program, source: &str, file: &Path) -> Identity {
        let Providers { directory, reserved, .. } = &self.providers;
        let protected = reserved.protected.iter().filter(|path| path.exists());
        let provenance = Provenance {
            folder: Some(self.providers.locate(directory)),
            program_folder: directory.join(file).parent().map(|it| self.providers.locate(it)),
            protected: protected.map(|path| self.providers.locate(path)).collect(),
            ..Provenance::default()
        };
        let id = self.given_id.clone().unwrap_or_else(|| fresh_id("ins").into());
        Identity::new(id, provenance, program, source)
    }

    pub fn restore(&mut self, instance: &mut Instance, cut: &str) -> Result<Restoration, Error> {
        let restoration = self.rewind(instance, cut)?;
        self.tidy(instance).map(|()| restoration)
    }

    /// If the instance is damaged, cancels it and gives its entry of [`instances`].
    pub fn cancel_if_damaged(&mut self, id: &str) -> Result<Option<Json>, Error> {
        let opened = match self.open(id) {
            Err(Error::UnknownInstance(_))
                if self.store().instances()?.iter().any(|it| it == id) =>
            {
                Log::open_listed(self.store(), id).map(drop)
            }
            opened => opened.map(drop),
        };
        let Err(damage @ Error::Unreadable { .. }) = opened else { return Ok(None) };
        self.cancel_damaged(id)?;
        damaged(self.store(), id, &damage).map(Some)
    }

    /// Queues the listed effect with this id again, and gives it as it then is.
    pub fn retry(&mut self, instance: &mut Instance, id: &str) -> Result<EffectView, Error> {
        let provenance = instance.provenance.clone();
        let effect = instance.operate(&[], |mut operation| {
            let lifecycle = operation.lifecycle;
            let (effect, found) = lifecycle.timeline.effect_named(id).ok_or_else(|| {
                let list = format!("`whip effects {}` lists those it has", lifecycle.id);
                Error::Declined(format!("the instance has no effect `{id}`; {list}"))
            })?;
            self.try_act(
                &operation,
                &provenance,
                &Act::Retry(found.created_by_rule.clone(), found.site),
            )?;
            match operation.execute(&Command::Retry { effect, now: self.now() }) {
                Err(why @ Refusal::NotRetryable) => {
                    Err(Error::Declined(format!("`{id}` is {}, and {why}", found.status)))
                }
                Err(Refusal::Finished) => Err(self.how_to_go_on(lifecycle, effect)?),
                retried => {
                    retried?;
                    // A revision was checked against the firing as it was without this retry.
                    let (epoch, program) =
                        (lifecycle.timeline.epoch() as usize, lifecycle.program());
                    if let Some(why) = operation.misrecords(epoch, program, Some(effect)).first() {
                        return Err(Error::Declined(format!("if `{id}` ran again, {why}")));
                    }
                    self.admit_return(&mut operation, &provenance, &lifecycle.timeline)
                        .map(|()| effect)
                }
            }
        })?;
        Ok(instance.lifecycle().timeline.effect(effect).expect("it is pending").clone())
    }

    /// Why a finished instance takes no `retry`, with the fork that runs the effect again.
    fn how_to_go_on(&self, lifecycle: &Lifecycle, effect: EffectId) -> Result<Error, Error> {
        let (id, mut before) = (&lifecycle.id, None);
        Log::open(self.store(), id)?.fold_all(|entry| {
            match &entry.event {
                Event::Committed(commit) if commit.requested.iter().any(|it| it.id == effect) => {
                    before = Some(entry.sequence)
                }
                Event::RunStarted { effect: run, .. } if *run == effect => {
                    before = Some(entry.sequence - 1)
                }
                _ => {}
            }
            Ok(())
        })?;
        let event = match crate::governed::kept_by(self.store(), id)? {
            Some(_) => {
                lifecycle.timeline.effect(effect).expect("it was named").effect_id.to_string()
            }
            None => before.map_or("EVENT".into(), event_id),
        };
        Ok(Error::Declined(format!(
            "the instance has finished as {}, and that is final; `whip fork {id} --at {event}` \
             goes on from before the effect ran",
            lifecycle.status.name()
        )))
    }

    /// With no id, the fork gets a fresh one. It has its source's policy, or else `terms`.
    pub fn fork<'i>(
        &self,
        source: &mut Instance<'i>,
        id: Option<Text>,
        point: ForkPoint,
        terms: Option<&Terms>,
    ) -> Result<Instance<'i>, Error> {
        let (own, provenance) = (source.lifecycle().id.clone(), source.provenance.clone());
        source.recall()?;
        let counted = match point {
            ForkPoint::Cut(cut) => self.counted_at_cut(source.lifecycle(), cut)?,
            ForkPoint::Event(_) => self.counted_at_number(source)?,
            ForkPoint::Present | ForkPoint::Request(_) => None,
        };
        let fork = source.fork_as(id, point, &|fork, timeline| {
            let new = Fork { id: &fork.lifecycle().id, terms, counted: counted.as_ref() };
            let rows =
                self.admit_state((&own, &provenance), (timeline, fork.kernel()), Some(new))?;
            match self.store().get(&crate::retention::pruned_key(new.id))? {
                Some(_) => Err(whip_store::StoreError::Conflict.into()),
                None => Ok(rows),
            }
        })?;
        self.listen(&fork).map(|()| fork)
    }

    /// Before a step that is to stop after some number of firings, of which a secret may cause any.
    pub fn count_firings(&self, instance: &mut Instance) -> Result<(), Error> {
        let (provenance, is_governed) =
            (instance.provenance.clone(), self.kept(instance)?.is_some());
        let admit = || instance.operate(&[], |it| self.try_act(&it, &provenance, &Act::Count));
        is_governed.then(admit).unwrap_or(Ok(()))
    }

    /// `id` is that of the firing, or of one of its effects.
    pub fn cancel_firing(
        &mut self,
        instance: &mut Instance,
        id: &str,
        reason: Option<&str>,
    ) -> Result<Cancellation, Error> {
        let (provenance, reason) = (instance.provenance.clone(), reason.map(Text::from));
        let cancelled = instance.operate(&[], |mut operation| {
            let firing = match parse_firing_id(id) {
                Some(firing) => self.try_act(&operation, &provenance, &Act::Count).map(|()| Some(firing))?,
                None => operation.lifecycle.timeline.effect_named(id).and_then(|(effect, _)| {
                    let state = operation.kernel.export().expect("an instance has started");
                    state.effects.iter().find(|it| it.request.id == effect).map(|it| it.firing)
                }),
            };
            // No firing has the ordinal 0.
            let cancel = Command::CancelFiring { firing: firing.unwrap_or(0), reason: reason.clone() };
            match operation.execute(&cancel) {
                Err(Refusal::UnknownFiring) => Err(Error::Declined(format!(
                    "the instance has no firing `{id}` with effects; `whip progressions {}` lists them",
                    operation.lifecycle.id
                ))),
                cancelled => Ok(cancelled?),
            }
        })?;
        self.tidy(instance).map(|()| cancelled)
    }
}

/// An entry for each instance of the store, and a warning for each that is damaged.
pub fn instances(store: &dyn Store) -> Result<(Vec<Json>, Vec<String>), Error> {
    let (mut entries, mut warnings) = (vec![], vec![]);
    for id in store.instances()? {
        let log = provenance_of(store, &id).and_then(|_| Log::open_listed(store, &id));
        entries.push(match log.and_then(|log| Lifecycle::read_recent(&log)) {
            Err(damage @ Error::Unreadable { .. }) => {
                warnings.push(damage.to_string());
                damaged(store, &id, &damage)?
            }
            read => json!(read?.instance()),
        });
    }
    Ok((entries, warnings))
}

/// The entry of `instances` for one that cannot be read.
fn damaged(store: &dyn Store, id: &str, damage: &Error) -> Result<Json, Error> {
    Ok(json!({
        "instance_id": id,
        "workflow": Log::open(store, id).ok().map(|log| log.program.workflow.clone()),
        "status": Salvage::read(store, id)?.ending.map_or("damaged", |status| status.name()),
        "version_id": null,
        "revision_epoch": null,
        "input": null,
        "damage": damage.to_string(),
    }))
}
