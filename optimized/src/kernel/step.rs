//! `step`: makes one move after another, and commits blocks.

use super::Instance;
use super::draft::{BlockContext, Draft};
use crate::arena::Place;
use crate::compile::{Compiled, Rule, RuleId, STAND_IN};
use crate::matcher::Move;
use crate::store::{RelationId, Scope};
use std::collections::BTreeMap;
use std::ops::Range;
use std::time::{Duration, Instant};
use whip_core::command::Progress;
use whip_core::event::{Block, Event};
use whip_core::ir::{BODY, BlockId};
use whip_core::kernel::Sink;
use whip_core::profile::Profile;
use whip_core::state::{EffectId, FactId, FiringId};
use whip_core::time::Millis;

/// One block of one firing.
#[derive(Clone, Copy)]
pub(super) struct BlockRun<'a> {
    pub rule_id: RuleId,
    pub rule: &'a Rule,
    pub firing: FiringId,
    pub block: BlockId,
}

impl BlockRun<'_> {
    pub(super) fn name(&self, tuple: &[Place]) -> Block {
        let facts = tuple.iter().map(|place| place.id).collect();
        Block { firing: self.firing, rule: self.rule.name.clone(), facts, id: self.block }
    }
}

pub(super) struct Stepper<'a> {
    pub instance: &'a mut Instance,
    pub compiled: &'a Compiled,
    pub sink: &'a mut dyn Sink,
    now: Millis,
    pub progress: Progress,
    /// The facts of the firing whose block is being run.
    pub tuple: Vec<Place>,
    pub draft: Draft<'a>,
    /// What the commit in hand has changed.
    pub recorded: Vec<(RelationId, Place)>,
    pub consumed: Vec<FactId>,
    /// The commit's records whose content was live already. By `keep`, a consumed fact that equals
    /// one of them stays.
    pub repeats: Vec<(RelationId, Range<usize>)>,
}

impl Instance {
    pub(super) fn step(
        &mut self,
        compiled: &Compiled,
        now: Millis,
        limit: u64,
        profile: Option<&Profile>,
        sink: &mut dyn Sink,
    ) -> Progress {
        debug_assert!(
            self.fired_in_step.iter().all(|count| *count == 0),
            "each step resets its counts"
        );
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
        let mut profiler = profile.map(|_| Profiler::default());
        let mut fired = stepper.run(limit, profiler.as_mut());
        let progress = stepper.progress;
        if let Some((profiler, profile)) = profiler.zip(profile) {
            profiler.report(profile, self, compiled);
        }
        fired.sort_unstable();
        let count = |rule: RuleId| {
            (compiled.rules[rule].name.clone(), std::mem::take(&mut self.fired_in_step[rule]))
        };
        Progress { firings: fired.into_iter().map(count).collect(), ..progress }
    }
}

impl<'a> Stepper<'a> {
    /// `priority` and `firing-limit`. Gives the rules that fired.
    fn run(&mut self, mut allowed: u64, mut profiler: Option<&mut Profiler>) -> Vec<RuleId> {
        let mut fired = vec![];
        while self.instance.is_running()
            && let Some(rule_id) = self.instance.matcher.first_awake()
        {
            let Instance { matcher, store, .. } = &mut *self.instance;
            if let Some(profiler) = &mut profiler {
                profiler.turn_to(Some(rule_id), store.tried.get());
            }
            let rule = &self.compiled.rules[rule_id];
            match matcher.first_move(rule_id) {
                Some(Move::Continue(firing, _, block)) => self.resume(firing, block),
                Some(Move::Report(effect)) => self.report(effect),
                None if !matcher.take(rule_id, &rule.guards, store, &mut self.tuple) => {}
                None if allowed == 0 && !rule.is_table => {
                    matcher.put_back(rule_id, &rule.guards, store, &self.tuple);
                    self.progress.at_rest = false;
                    break;
                }
                None if rule.is_table => self.fire_drafted(rule_id, rule),
                None => {
                    let mut count = self.fire_without_draft(rule_id, rule, allowed);
                    if count == 0 {
                        self.fire_drafted(rule_id, rule);
                        count = 1;
                    }
                    allowed -= count;
                    let total = &mut self.instance.fired_in_step[rule_id];
                    if *total == 0 {
                        fired.push(rule_id);
                    }
                    *total += count;
                }
            }
        }
        fired
    }

    #[inline(never)]
    fn fire_drafted(&mut self, rule_id: RuleId, rule: &'a Rule) {
        self.instance.last_firing += 1;
        let run = BlockRun { rule_id, rule, firing: self.instance.last_firing, block: BODY };
        let scope = Scope::new(&self.instance.store, &self.tuple);
        let context = BlockContext {
            rule,
            scope,
            tuple: &self.tuple,
            instance: self.instance,
            now: self.now,
        };
        let evaluated = self.draft.evaluate(BODY, &context);
        self.conclude(run, evaluated);
        let Instance { matcher, store, .. } = &mut *self.instance;
        matcher.mark_fired(rule_id, &rule.guards, store, &self.tuple);
    }

    /// Applies `continue`: commits an armed block, if it is still ready.
    #[inline(never)]
    fn resume(&mut self, firing: FiringId, block: BlockId) {
        let kept = &self.instance.firings[firing];
        self.tuple.clear();
        self.tuple.extend(&kept.tuple);
        let (rule_id, rule) = (kept.rule, &self.compiled.rules[kept.rule]);
        let run = BlockRun { rule_id, rule, firing, block };
        if self.instance.confirm(run) {
            let instance = &*self.instance;
            let own = instance.awaited(&rule.body, firing, block);
            let evaluated =
                instance.read_in(&rule.body, (firing, block), own.as_deref(), |scope| {
                    let context =
                        BlockContext { rule, scope, tuple: &self.tuple, instance, now: self.now };
                    self.draft.evaluate(block, &context)
                });
            self.conclude(run, evaluated);
        }
    }

    /// Applies `auto-fail` or, in a service, `service-failure`.
    #[cold]
    fn report(&mut self, effect: EffectId) {
        let unhandled = self.instance.report(self.compiled, effect);
        self.sink.event(if self.instance.store.active().service {
            Event::FailureReported(unhandled)
        } else {
            Event::AutoFailed(unhandled)
        });
    }
}

/// Charges the work of a step to the rules that it was done for.
#[derive(Default)]
struct Profiler {
    /// The rule that is being timed, with the count of tried candidates and the time at which it
    /// began.
    turn: Option<(RuleId, u64, Instant)>,
    spent: BTreeMap<RuleId, (u64, Duration)>,
}

impl Profiler {
    /// The clock is read only when the turn passes to another rule.
    #[cold]
    fn turn_to(&mut self, next: Option<RuleId>, tried: u64) {
        if self.turn.map(|(rule, ..)| rule) != next {
            let now = Instant::now();
            if let Some((rule, before, began)) = self.turn {
                let spent = self.spent.entry(rule).or_default();
                *spent = (spent.0 + tried - before, spent.1 + (now - began));
            }
            self.turn = next.map(|rule| (rule, tried, now));
        }
    }

    /// Adds the step's costs to the profile. It must be called before the step resets its counts of
    /// firings.
    fn report(mut self, profile: &Profile, instance: &Instance, compiled: &Compiled) {
        self.turn_to(None, instance.store.tried.get());
        let mut profile = profile.lock().expect("nobody panics while adding to it");
        for (id, (tried, time)) in self.spent {
            let rule = &compiled.rules[id];
            if id != STAND_IN && !rule.is_table {
                let cost =
                    profile.entry((rule.program.workflow.clone(), rule.name.clone())).or_default();
                cost.firings += instance.fired_in_step[id];
                cost.tried += tried;
                cost.time += time;
                cost.reads.extend(instance.matcher.reads(id, &rule.guards, &instance.store));
                cost.reads.extend(rule.queries.iter().cloned());
            }
        }
    }
}
