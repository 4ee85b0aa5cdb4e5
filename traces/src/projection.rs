//! What the model can see of a kernel's snapshot.

use crate::model::{Cut, Effect, Epoch, Firing, Key, State};
use crate::programs::Programs;
use anyhow::{Context, Result, bail, ensure};
use indexmap::IndexSet;
use std::collections::{BTreeMap, BTreeSet};
use whip_core::Text;
use whip_core::keys::effect_key;
use whip_core::state::{self, Snapshot, Timeline};
use whip_core::time::Millis;

pub const MILLIS_PER_SECOND: Millis = 1000;

/// The model's names for the instances of one trace, in the order in which they appear.
const INSTANCES: [&str; 2] = ["source", "branch"];

/// It follows one trace, and learns the ids in it.
pub struct Projection<'a> {
    programs: &'a Programs,
    instances: IndexSet<Text>,
    last_generation: u32,
    /// What each key, with its rule and site, turned out to be derived from.
    keys: BTreeMap<(Text, Text, u32), Key>,
}

impl<'a> Projection<'a> {
    pub fn new(programs: &'a Programs) -> Self {
        Self { programs, instances: IndexSet::new(), last_generation: 0, keys: BTreeMap::new() }
    }

    pub fn of(&mut self, snapshot: &Snapshot) -> Result<State> {
        let Snapshot { timeline, terminal, facts, fired, firings, effects, cuts, .. } = snapshot;
        let instance = self.instances.insert_full(timeline.instance.clone()).0;
        self.last_generation = self.last_generation.max(timeline.generation);
        // No class has a dot in its name, and every outcome fact does.
        let (outcomes, recorded): (Vec<_>, _) = facts.iter().partition(|f| f.name.contains('.'));
        let effects = effects.iter().map(|effect| self.effect(snapshot, effect));
        let effects = effects.collect::<Result<_>>()?;
        let cuts =
            cuts.iter().map(|(name, cut)| Ok(Cut { name: name.to_string(), state: self.of(cut)? }));
        Ok(State {
            cuts: cuts.collect::<Result<_>>()?,
            instance: INSTANCES.get(instance).context("there is a third instance")?.to_string(),
            generation: timeline.generation,
            status: snapshot.status.name().into(),
            terminal: terminal.as_ref().map_or("", |terminal| &terminal.name).into(),
            epochs: self.epochs(snapshot)?,
            facts: each_once(recorded.iter().map(|fact| &fact.name))?,
            outcomes: outcomes.len(),
            fired: each_once(fired.iter().map(|tuple| &tuple.rule))?,
            firings: firings.iter().map(firing).collect(),
            effects,
        })
    }

    fn epochs(&self, snapshot: &Snapshot) -> Result<Vec<Epoch>> {
        let Snapshot { timeline, revisions, .. } = snapshot;
        ensure!(timeline.epoch as usize == revisions.len(), "the epoch does not count revisions");
        let carries = revisions.iter().map(|revision| {
            revision.carry.iter().map(|(old, new)| (old.to_string(), new.to_string())).collect()
        });
        let epochs = versions(snapshot).zip([BTreeSet::new()].into_iter().chain(carries));
        epochs
            .map(|(id, carry)| Ok(Epoch { version: self.programs.name_of(id)?.into(), carry }))
            .collect()
    }

    fn effect(&mut self, snapshot: &Snapshot, effect: &state::Effect) -> Result<Effect> {
        let firing = snapshot.firings.iter().position(|firing| firing.id == effect.firing);
        let firing = firing.context("an effect has no firing")?;
        Ok(Effect {
            firing: firing + 1,
            site: effect.request.site + 1,
            key: self.key(snapshot, &snapshot.firings[firing], &effect.request)?,
            status: effect.status.name().into(),
            attempts: effect.attempts,
            reported: effect.reported,
            cancel_requested: effect.cancel_requested,
            due: seconds(effect.request.due)?,
            deadline: seconds(effect.request.deadline)?,
        })
    }

    /// A key is a hash, so its timeline is found by trying each one that the trace has had.
    fn key(
        &mut self,
        snapshot: &Snapshot,
        firing: &state::Firing,
        request: &state::Requested,
    ) -> Result<Key> {
        let entry = (request.key.clone(), firing.rule.clone(), request.site);
        if let Some(known) = self.keys.get(&entry) {
            return Ok(known.clone());
        }
        let facts: Vec<_> = firing.facts.iter().map(|fact| fact.id).collect();
        for (id, name) in self.instances.iter().zip(INSTANCES) {
            for generation in 0..=self.last_generation {
                for (epoch, version) in (0..).zip(versions(snapshot)) {
                    let timeline = Timeline {
                        instance: id.clone(),
                        generation,
                        version: version.clone(),
                        epoch,
                    };
                    if effect_key(&timeline, &firing.rule, &facts, request.site) == request.key {
                        let version = self.programs.name_of(version)?.into();
                        let key = Key { instance: name.into(), generation, version, epoch };
                        return Ok(self.keys.entry(entry).or_insert(key).clone());
                    }
                }
            }
        }
        bail!("the key of effect {} is derived from no timeline of this trace", request.id)
    }
}

/// The version of each epoch.
fn versions(snapshot: &Snapshot) -> impl Iterator<Item = &Text> {
    let replaced = snapshot.revisions.iter().map(|revision| &revision.replaces);
    replaced.chain([&snapshot.timeline.version])
}

fn firing(firing: &state::Firing) -> Firing {
    let armed = firing.armed.iter().copied().collect();
    Firing {
        rule: firing.rule.to_string(),
        epoch: firing.epoch,
        armed,
        cancelled: firing.cancelled,
    }
}

/// The model has one fact of a class and one tuple of a rule, so a set must not hide a second.
fn each_once<'a>(names: impl Iterator<Item = &'a Text>) -> Result<BTreeSet<String>> {
    let mut set = BTreeSet::new();
    for name in names {
        ensure!(set.insert(name.to_string()), "`{name}` is there twice");
    }
    Ok(set)
}

fn seconds(moment: Option<Millis>) -> Result<i64> {
    let millis = moment.unwrap_or(0);
    ensure!(millis % MILLIS_PER_SECOND == 0, "{millis} ms is not a whole second");
    Ok(millis / MILLIS_PER_SECOND)
}
