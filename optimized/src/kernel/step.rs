//! `step`: makes one move after another, and commits blocks.

use super::Instance;
use super::draft::{Draft, Setting, Settlement, Spoiled};
use crate::compile::{Compiled, Rule, RuleId};
use crate::evaluate::Scope;
use crate::matcher::Move;
use crate::store::{Place, RelationId};
use std::ops::Range;
use whip_core::command::Progress;
use whip_core::event::{Block, Commit, Event};
use whip_core::ir::{BODY, BlockId};
use whip_core::kernel::Sink;
use whip_core::state::{EffectId, FactId, FiringId, Settled};
use whip_core::time::Millis;

/// One block of one firing.
#[derive(Clone, Copy)]
pub(super) struct Run<'a> {
    pub rule_id: RuleId,
    pub rule: &'a Rule,
    pub firing: FiringId,
    pub block: BlockId,
}

impl Run<'_> {
    fn name(&self, tuple: &[Place]) -> Block {
        let facts = tuple.iter().map(|place| place.id).collect();
        Block { firing: self.firing, rule: self.rule.name.clone(), facts, id: self.block }
    }
}

struct Stepper<'a> {
    instance: &'a mut Instance,
    compiled: &'a Compiled,
    sink: &'a mut dyn Sink,
    now: Millis,
    progress: Progress,
    /// The facts of the firing whose block is being run.
    tuple: Vec<Place>,
    draft: Draft<'a>,
    /// What the commit in hand has changed.
    recorded: Vec<(RelationId, Place)>,
    consumed: Vec<FactId>,
    /// Its records of live content, which `keep` what they equal.
    repeats: Vec<(RelationId, Range<usize>)>,
}

impl Instance {
    pub(super) fn step(
        &mut self,
        compiled: &Compiled,
        now: Millis,
        limit: u64,
        sink: &mut dyn Sink,
    ) -> Progress {
        let mut stepper = Stepper {
            instance: self,
            compiled,
            sink,
            now,
            progress: Progress { at_rest: true, ..Progress::default() },
            tuple: vec![],
            draft: Draft::default(),
            recorded: vec![],
            consumed: vec![],
            repeats: vec![],
        };
        let mut fired = stepper.run(limit);
        let progress = stepper.progress;
        fired.sort_unstable();
        let count = |rule: RuleId| {
            (compiled.rules[rule].name.clone(), std::mem::take(&mut self.fired_in_step[rule]))
        };
        Progress { firings: fired.into_iter().map(count).collect(), ..progress }
    }
}

impl<'a> Stepper<'a> {
    /// `priority` and `firing-limit`. Gives the rules that fired.
    fn run(&mut self, mut allowed: u64) -> Vec<RuleId> {
        let mut fired = vec![];
        while self.instance.is_running()
            && let Some(rule_id) = self.instance.matcher.first_awake()
        {
            let Instance { matcher, world, fired_in_step, .. } = &mut *self.instance;
            let rule = &self.compiled.rules[rule_id];
            match matcher.first_move(rule_id) {
                Some(Move::Continue(firing, _, block)) => self.resume(firing, block),
                Some(Move::Report(effect)) => self.report(effect),
                None if !matcher.take(rule_id, &rule.guards, world, &mut self.tuple) => {}
                None if allowed == 0 && !rule.is_table => {
                    matcher.put_back(rule_id, &rule.guards, world, &self.tuple);
                    self.progress.at_rest = false;
                    break;
                }
                None => {
                    if !rule.is_table {
                        allowed -= 1;
                        if fired_in_step[rule_id] == 0 {
                            fired.push(rule_id);
                        }
                        fired_in_step[rule_id] += 1;
                    }
                    self.fire(rule_id, rule);
                }
            }
        }
        fired
    }

    #[inline]
    fn fire(&mut self, rule_id: RuleId, rule: &'a Rule) {
        self.instance.last_firing += 1;
        let run = Run { rule_id, rule, firing: self.instance.last_firing, block: BODY };
        let scope = Scope::new(&self.instance.world, &self.tuple);
        let setting =
            Setting { rule, scope, tuple: &self.tuple, instance: self.instance, now: self.now };
        let evaluated = self.draft.evaluate(BODY, &setting);
        self.conclude(run, evaluated);
        let Instance { matcher, world, .. } = &mut *self.instance;
        matcher.mark_fired(rule_id, &rule.guards, world, &self.tuple);
    }

    /// `continue`.
    #[inline(never)]
    fn resume(&mut self, firing: FiringId, block: BlockId) {
        let kept = &self.instance.firings[firing];
        self.tuple.clear();
        self.tuple.extend(&kept.tuple);
        let (rule_id, rule) = (kept.rule, &self.compiled.rules[kept.rule]);
        let run = Run { rule_id, rule, firing, block };
        if self.instance.confirm(run) {
            let instance = &*self.instance;
            let own = instance.awaited(&rule.body, firing, block);
            let evaluated =
                instance.read_in(&rule.body, (firing, block), own.as_deref(), |scope| {
                    let setting =
                        Setting { rule, scope, tuple: &self.tuple, instance, now: self.now };
                    self.draft.evaluate(block, &setting)
                });
            self.conclude(run, evaluated);
        }
    }

    #[inline(always)]
    fn conclude(&mut self, run: Run, evaluated: Result<(), Spoiled>) {
        match evaluated {
            Ok(()) if run.block == BODY && !self.draft.is_eventful => {
                self.change_facts(run.rule);
                self.write_commit(run);
            }
            Ok(()) => self.commit_eventful(run),
            Err(spoiled) => self.discard(run, spoiled),
        }
    }

    #[cold]
    fn discard(&mut self, run: Run, spoiled: Spoiled) {
        let (fault, subject) = *spoiled;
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
            let row = &records.words[cells.clone()];
            match world.insert_new(*relation, *last_fact + 1, row, matcher) {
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

    /// `auto-fail` and `service-failure`.
    #[cold]
    fn report(&mut self, effect: EffectId) {
        let unhandled = self.instance.report(self.compiled, effect);
        self.sink.event(if self.instance.world.active().service {
            Event::FailureReported(unhandled)
        } else {
            Event::AutoFailed(unhandled)
        });
    }
}
