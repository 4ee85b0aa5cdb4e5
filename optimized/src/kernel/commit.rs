//! Applies the draft of a block, or discards it.

use super::Instance;
use super::draft::{BlockFault, Draft, Settlement};
use super::step::{BlockRun, Stepper};
use crate::arena::Place;
use crate::compile::Rule;
use crate::store::{Arrival, RelationId, Store};
use whip_core::Text;
use whip_core::command::Progress;
use whip_core::event::{Commit, Event, Fault};
use whip_core::ir::BODY;
use whip_core::kernel::Sink;
use whip_core::state::{FactId, FiringId, Settled};

impl Stepper<'_> {
    #[inline(always)]
    pub(super) fn conclude(&mut self, run: BlockRun, evaluated: Result<(), BlockFault>) {
        match evaluated {
            Ok(()) if run.block == BODY && !self.draft.is_complex => {
                self.change_facts(run.rule);
                self.write_commit(run);
            }
            Ok(()) => self.commit_complex(run),
            Err(fault) => self.discard(run, *fault),
        }
    }

    #[cold]
    fn discard(&mut self, run: BlockRun, (fault, subject, at): (Fault, Text, u32)) {
        self.instance.disarm(run);
        let block = run.name(&self.tuple);
        self.sink.event(Event::Discarded { block, subject, fault, statement: Some(at) });
    }

    #[inline(never)]
    fn commit_complex(&mut self, run: BlockRun) {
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

    /// Applies the block's `cancel` and `resolve` statements, in order.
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
        let Instance { store, matcher, last_fact, .. } = &mut *self.instance;
        let Draft { records, consumes, .. } = &mut self.draft;
        self.recorded.clear();
        self.consumed.clear();
        self.repeats.clear();
        records.add_to(&mut store.arena.pool);
        for (relation, cells) in &records.rows {
            let replaces = match **consumes {
                [only]
                    if records.rows.len() == 1
                        && rule.guards.patterns[only].relation == *relation =>
                {
                    Some(self.tuple[only])
                        .filter(|old| store.arena.is_live(*old))
                        .map(|old| old.slot())
                }
                _ => None,
            };
            let arrival = Arrival { row: &records.words[cells.clone()], replaces };
            match store.insert_new(*relation, *last_fact + 1, arrival, matcher) {
                Some(slot) => {
                    *last_fact += 1;
                    self.recorded.push((*relation, Place::at(*last_fact, slot)));
                }
                None if consumes.is_empty() => {}
                None => self.repeats.push((*relation, cells.clone())),
            }
        }
        // `keep` is decided before any fact is removed, because a record may use a pooled word that
        // only a consumed fact holds.
        for (relation, cells) in &self.repeats {
            let (arena, row) = (&store.arena, &records.words[cells.clone()]);
            consumes.retain(|&pattern| {
                let place = self.tuple[pattern];
                let is_kept = rule.guards.patterns[pattern].relation == *relation
                    && arena.is_live(place)
                    && arena.pool.equal_rows(arena.row(place.slot(), row.len()), row);
                !is_kept
            });
        }
        records.release_from(&mut store.arena.pool);
        for &pattern in &*consumes {
            let place = self.tuple[pattern];
            if store.arena.is_live(place) {
                store.remove(rule.guards.patterns[pattern].relation, place.slot(), matcher);
                self.consumed.push(place.id);
            }
        }
    }

    #[inline(always)]
    fn write_commit(&mut self, run: BlockRun) {
        let Self { instance, tuple, recorded, consumed, draft, progress, sink, .. } = self;
        let changes = Changes { store: &instance.store, tuple, recorded, consumed };
        changes.write(&run, Some(draft), progress, *sink);
    }
}

/// What a commit has done to the facts.
pub(super) struct Changes<'a> {
    pub store: &'a Store,
    pub tuple: &'a [Place],
    pub recorded: &'a [(RelationId, Place)],
    pub consumed: &'a [FactId],
}

impl Changes<'_> {
    #[inline(always)]
    pub(super) fn write(
        self,
        run: &BlockRun,
        draft: Option<&Draft>,
        progress: &mut Progress,
        sink: &mut dyn Sink,
    ) {
        progress.commits += 1;
        progress.facts_created += self.recorded.len() as u64;
        progress.facts_consumed += self.consumed.len() as u64;
        let build = || self.commit(run, draft);
        if draft.is_none_or(|draft| draft.requests.is_empty()) {
            sink.plain_commit(&build);
        } else {
            sink.event(Event::Committed(build()));
        }
    }

    fn commit(&self, run: &BlockRun, draft: Option<&Draft>) -> Commit {
        let fact = |&(relation, place): &(RelationId, Place)| self.store.fact(relation, place);
        Commit {
            block: run.name(self.tuple),
            recorded: self.recorded.iter().map(fact).collect(),
            consumed: self.consumed.to_vec(),
            requested: draft.map_or(vec![], |draft| draft.requests.clone()),
            armed: draft.map_or(vec![], |draft| draft.armed.clone()),
            terminal: draft.and_then(|draft| draft.terminal.clone()),
        }
    }
}
