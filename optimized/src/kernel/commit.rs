//! Applies the draft of a block, or discards it.

use super::Instance;
use super::draft::{Draft, Settlement, Spoiled};
use super::step::{Run, Stepper};
use crate::compile::{Rule, Update};
use crate::store::{Arrival, Place, RelationId};
use whip_core::Text;
use whip_core::event::{Commit, Event, Fault};
use whip_core::ir::BODY;
use whip_core::state::{FiringId, Settled};

impl Stepper<'_> {
    #[inline(always)]
    pub(super) fn conclude(&mut self, run: Run, evaluated: Result<(), Spoiled>) {
        match evaluated {
            Ok(()) if run.block == BODY && !self.draft.is_eventful => {
                self.change_facts(run.rule);
                self.write_commit(run);
            }
            Ok(()) => self.commit_eventful(run),
            Err(spoiled) => self.discard(run, *spoiled),
        }
    }

    /// Fires without a draft. False if the firing needs one after all, and nothing has changed.
    #[inline(never)]
    pub(super) fn commit_update(&mut self, run: Run, update: &Update) -> bool {
        let Instance { world, matcher, last_fact, .. } = &mut *self.instance;
        let id = *last_fact + 1;
        let Some(slot) = world.update(update, &self.tuple, id, matcher) else { return false };
        *last_fact = id;
        self.progress.commits += 1;
        self.progress.facts_created += 1;
        self.progress.facts_consumed += 1;
        self.sink.plain_commit(&|| Commit {
            block: run.name(&self.tuple),
            recorded: vec![world.fact(update.relation, Place::at(id, slot))],
            consumed: vec![self.tuple[update.pattern].id],
            requested: vec![],
            armed: vec![],
            terminal: None,
        });
        true
    }

    #[cold]
    fn discard(&mut self, run: Run, (fault, subject): (Fault, Text)) {
        self.instance.disarm(run);
        self.sink.event(Event::Discarded { block: run.name(&self.tuple), subject, fault });
    }

    #[inline(never)]
    fn commit_eventful(&mut self, run: Run) {
        let Draft { requests, armed, .. } = &self.draft;
        let is_tracked = run.block != BODY || !requests.is_empty();
        if is_tracked {
            self.instance.track(self.compiled, run, &self.tuple, requests, armed);
        }
        self.progress.effects_created += requests.len() as u64;
        self.change_facts(run.rule);
        self.write_commit(run);
        if is_tracked {
            self.settle_effects(run.firing);
        }
        if let Some(terminal) = self.draft.terminal.take() {
            self.instance.end(terminal.clone());
            self.sink.event(Event::Ended { rule: run.rule.name.clone(), terminal });
        }
    }

    /// `cancel` and `resolve`.
    fn settle_effects(&mut self, firing: FiringId) {
        let Self { instance, compiled, sink, draft, .. } = self;
        for settlement in draft.settlements.drain(..) {
            match settlement {
                Settlement::Cancel(sites) => {
                    if let Some(effect) = instance.firings[firing].effect_of(sites) {
                        let ending = (Settled::Cancelled, "cancelled by rule");
                        instance.interrupt(compiled, effect, ending, *sink);
                    }
                }
                Settlement::Resolve { site, fails, value } => {
                    if let Some(effect) = instance.firings[firing].effect_of(&[site]) {
                        instance.resolve(compiled, effect, (fails, value), *sink);
                    }
                }
            }
        }
    }

    /// `record` and `consume`. Records come first, since they are judged by what was live before.
    #[inline(always)]
    fn change_facts(&mut self, rule: &Rule) {
        let Instance { world, matcher, last_fact, .. } = &mut *self.instance;
        let Draft { records, consumes, .. } = &mut self.draft;
        self.recorded.clear();
        self.consumed.clear();
        self.repeats.clear();
        records.add_to(&mut world.arena.pool);
        for (relation, cells) in &records.rows {
            let replaces = match **consumes {
                [only]
                    if records.rows.len() == 1
                        && rule.guards.patterns[only].relation == *relation =>
                {
                    Some(self.tuple[only])
                        .filter(|old| world.arena.is_live(*old))
                        .map(|old| old.slot)
                }
                _ => None,
            };
            let arrival = Arrival { row: &records.words[cells.clone()], replaces };
            match world.insert_new(*relation, *last_fact + 1, arrival, matcher) {
                Some(slot) => {
                    *last_fact += 1;
                    self.recorded.push((*relation, Place::at(*last_fact, slot)));
                }
                None if consumes.is_empty() => {}
                None => self.repeats.push((*relation, cells.clone())),
            }
        }
        // Before any fact goes, since a record may have words that only that fact holds.
        for (relation, cells) in &self.repeats {
            let (arena, row) = (&world.arena, &records.words[cells.clone()]);
            consumes.retain(|&pattern| {
                let place = self.tuple[pattern];
                let is_kept = rule.guards.patterns[pattern].relation == *relation
                    && arena.is_live(place)
                    && arena.pool.equal_rows(arena.row(place.slot, row.len()), row);
                !is_kept
            });
        }
        records.release_from(&mut world.arena.pool);
        for &pattern in &*consumes {
            let place = self.tuple[pattern];
            if world.arena.is_live(place) {
                world.remove(rule.guards.patterns[pattern].relation, place.slot, matcher);
                self.consumed.push(place.id);
            }
        }
    }

    #[inline(always)]
    fn write_commit(&mut self, run: Run) {
        self.progress.commits += 1;
        self.progress.facts_created += self.recorded.len() as u64;
        self.progress.facts_consumed += self.consumed.len() as u64;
        let fact =
            |&(relation, place): &(RelationId, Place)| self.instance.world.fact(relation, place);
        let build = || Commit {
            block: run.name(&self.tuple),
            recorded: self.recorded.iter().map(fact).collect(),
            consumed: self.consumed.clone(),
            requested: self.draft.requests.clone(),
            armed: self.draft.armed.clone(),
            terminal: self.draft.terminal.clone(),
        };
        if self.draft.requests.is_empty() {
            self.sink.plain_commit(&build);
        } else {
            self.sink.event(Event::Committed(build()));
        }
    }
}
