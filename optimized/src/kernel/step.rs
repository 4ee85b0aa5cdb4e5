//! `step`: makes one move after another, and commits blocks.

use super::Instance;
use super::draft::{Draft, Drafted, Setting, Settlement};
use crate::compile::{Compiled, Rule, RuleId};
use crate::evaluate::{Rows, Scope};
use crate::matcher::{Move, Tuple};
use crate::store::{Place, RelationId, Slot};
use smallvec::SmallVec;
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
    tuple: Tuple,
    draft: Draft<'a>,
    /// What the commit in hand has changed.
    recorded: Vec<(RelationId, Slot, FactId)>,
    consumed: Vec<FactId>,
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
            tuple: Tuple::new(),
            draft: Draft::default(),
            recorded: vec![],
            consumed: vec![],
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
                None if rule.is_table => self.fire(rule_id, rule),
                None if allowed == 0 => {
                    matcher.put_back(rule_id, &rule.guards, world, &self.tuple);
                    self.progress.at_rest = false;
                    break;
                }
                None => {
                    allowed -= 1;
                    if fired_in_step[rule_id] == 0 {
                        fired.push(rule_id);
                    }
                    fired_in_step[rule_id] += 1;
                    self.fire(rule_id, rule);
                }
            }
        }
        fired
    }

    #[inline]
    fn fire(&mut self, rule_id: RuleId, rule: &'a Rule) {
        self.instance.last_firing += 1;
        self.run_block(Run { rule_id, rule, firing: self.instance.last_firing, block: BODY });
        let Instance { matcher, world, .. } = &mut *self.instance;
        matcher.mark_fired(rule_id, &rule.guards, world, &self.tuple);
    }

    /// `continue`.
    fn resume(&mut self, firing: FiringId, block: BlockId) {
        let kept = &self.instance.firings[firing];
        self.tuple.clone_from(&kept.tuple);
        let rule_id = kept.rule;
        let run = Run { rule_id, rule: &self.compiled.rules[rule_id], firing, block };
        if self.instance.confirm(run) {
            self.run_block(run);
        }
    }

    fn run_block(&mut self, run: Run<'a>) {
        let instance = &*self.instance;
        let mut evaluate = |scope: Scope| {
            let (history, last_effect) = (&instance.history, instance.effects.last());
            let setting = Setting {
                rule: run.rule,
                scope,
                tuple: &self.tuple,
                history,
                last_effect,
                now: self.now,
            };
            self.draft.evaluate(run.block, &setting)
        };
        let evaluated = if run.block == BODY {
            let mut rows = Rows::new();
            for (pattern, place) in run.rule.guards.patterns.iter().zip(&self.tuple) {
                rows.push(instance.world.relations[pattern.relation].row(place.slot));
            }
            evaluate(Scope::new(&instance.world, &rows))
        } else {
            let own = instance.awaited(&run.rule.body, run.firing, run.block);
            instance.read_in(&run.rule.body, (run.firing, run.block), own.as_deref(), evaluate)
        };
        match evaluated {
            Ok(()) => self.commit(run),
            Err(spoiled) => {
                let (fault, subject) = *spoiled;
                self.instance.disarm(run);
                self.sink.event(Event::Discarded { block: run.name(&self.tuple), subject, fault });
            }
        }
    }

    #[inline]
    fn commit(&mut self, run: Run) {
        let Draft { requests, armed, .. } = &self.draft;
        let is_tracked = run.block != BODY || !requests.is_empty();
        if is_tracked {
            self.instance.track(self.compiled, run, &self.tuple, requests, armed);
        }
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
    #[inline]
    fn change_facts(&mut self, rule: &Rule) {
        let Instance { world, matcher, last_fact, .. } = &mut *self.instance;
        let Draft { cells, records, consumes, .. } = &mut self.draft;
        self.recorded.clear();
        self.consumed.clear();
        // The records of live content, which `keep` what they equal.
        let mut repeats = SmallVec::<[&Drafted; 4]>::new();
        for record in &*records {
            let content = (&mut cells[record.cells.clone()], record.digest);
            match world.insert_new(record.relation, *last_fact + 1, content, matcher) {
                Some(slot) => {
                    *last_fact += 1;
                    self.recorded.push((record.relation, slot, *last_fact));
                }
                None if consumes.is_empty() => {}
                None => repeats.push(record),
            }
        }
        for &pattern in &*consumes {
            let (relation, place) = (rule.guards.patterns[pattern].relation, self.tuple[pattern]);
            let facts = &world.relations[relation];
            let keeps = |record: &&Drafted| {
                record.relation == relation
                    && facts.has_content(place.slot, &cells[record.cells.clone()], record.digest)
            };
            if facts.is_live(place) && !repeats.iter().any(keeps) {
                world.remove(relation, place.slot, matcher);
                self.consumed.push(place.id);
            }
        }
    }

    #[inline]
    fn write_commit(&mut self, run: Run) {
        self.progress.commits += 1;
        self.progress.facts_created += self.recorded.len() as u64;
        self.progress.facts_consumed += self.consumed.len() as u64;
        self.progress.effects_created += self.draft.requests.len() as u64;
        let fact = |&(relation, slot, id): &(RelationId, Slot, FactId)| {
            let relation = &self.instance.world.relations[relation];
            relation.to_fact(id, relation.row(slot))
        };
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
    fn report(&mut self, effect: EffectId) {
        let unhandled = self.instance.report(self.compiled, effect);
        self.sink.event(if self.instance.world.active().service {
            Event::FailureReported(unhandled)
        } else {
            Event::AutoFailed(unhandled)
        });
    }
}
