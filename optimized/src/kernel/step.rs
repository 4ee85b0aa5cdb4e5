//! `step`: makes one move after another, and commits blocks.

use super::Instance;
use crate::compile::{Compiled, Rule, RuleId, STAND_IN};
use crate::matcher::Move;
use std::collections::BTreeMap;
use std::time::{Duration, Instant};
use whip_core::command::Progress;
use whip_core::event::Event;
use whip_core::ir::{BODY, BlockId};
use whip_core::kernel::Sink;
use whip_core::profile::Profile;
use whip_core::state::{EffectId, FiringId};
use whip_core::time::Millis;

/// One block of one firing.
#[derive(Clone, Copy)]
pub(super) struct BlockRun<'a> {
    pub rule_id: RuleId,
    pub rule: &'a Rule,
    pub firing: FiringId,
    pub block: BlockId,
}

pub(super) struct Stepper<'a> {
    pub instance: &'a mut Instance,
    pub compiled: &'a Compiled,
    pub sink: &'a mut dyn Sink,
    pub now: Millis,
    pub progress: Progress,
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
        let progress = Progress { at_rest: true, ..Progress::default() };
        let mut stepper = Stepper { instance: self, compiled, sink, now, progress };
        let mut profiler = profile.map(|_| Profiler::default());
        let mut fired = stepper.run(limit, profiler.as_mut());
        let progress = stepper.progress;
        (self.store.pause_at, self.store.abandon) = (u64::MAX, None);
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

impl Stepper<'_> {
    /// `priority` and `firing-limit`. Gives the rules that fired.
    fn run(&mut self, mut allowed: u64, mut profiler: Option<&mut Profiler>) -> Vec<RuleId> {
        let mut fired = vec![];
        self.instance.tidy(self.compiled);
        while self.instance.is_running()
            && let Some(rule_id) = self.instance.matcher.first_awake()
        {
            let Instance { matcher, store, .. } = &mut *self.instance;
            if store.tried > store.pause_at {
                self.progress.at_rest = false;
                break;
            }
            if let Some(profiler) = &mut profiler {
                profiler.turn_to(Some(rule_id), store.tried);
            }
            let rule = &self.compiled.rules[rule_id];
            let may_fire = allowed > 0 && !self.sink.is_full() || rule.is_table;
            match matcher.first_move(rule_id) {
                Some(Move::Continue(firing, _, block)) => self.resume(firing, block),
                Some(Move::Report(effect)) => self.report(effect),
                None if !matcher.find(rule_id, &rule.guards, may_fire, store) => continue,
                None if !may_fire => {
                    self.progress.at_rest = false;
                    break;
                }
                None => {
                    self.instance.last_firing += 1;
                    self.commit(BlockRun {
                        rule_id,
                        rule,
                        firing: self.instance.last_firing,
                        block: BODY,
                    });
                    if !rule.is_table {
                        let total = &mut self.instance.fired_in_step[rule_id];
                        if *total == 0 {
                            fired.push(rule_id);
                        }
                        (*total, allowed) = (*total + 1, allowed - 1);
                    }
                }
            }
            self.instance.tidy(self.compiled);
        }
        fired
    }

    /// Applies `continue`: commits an armed block, if it is still ready.
    #[inline(never)]
    fn resume(&mut self, firing: FiringId, block: BlockId) {
        let rule_id = self.instance.firings[firing].rule;
        let run = BlockRun { rule_id, rule: &self.compiled.rules[rule_id], firing, block };
        if self.instance.confirm(run) {
            self.instance.enter_block(&run.rule.body, (firing, block), true);
            self.commit(run);
            self.instance.store.given.clear();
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
    fn report(mut self, profile: &Profile, instance: &mut Instance, compiled: &Compiled) {
        self.turn_to(None, instance.store.tried);
        let mut profile = profile.lock().expect("nobody panics while adding to it");
        for (id, (tried, time)) in self.spent {
            let rule = &compiled.rules[id];
            if id != STAND_IN && !rule.is_table {
                let cost =
                    profile.entry((rule.program.workflow.clone(), rule.name.clone())).or_default();
                cost.firings += instance.fired_in_step[id];
                cost.tried += tried;
                cost.time += time;
                cost.reads.extend(instance.matcher.reads(id, &rule.guards, &mut instance.store));
                cost.reads.extend(rule.queries.iter().cloned());
            }
        }
    }
}
