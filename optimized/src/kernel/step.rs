//! `step`: makes one move after another, and commits blocks.

use super::Instance;
use super::draft::{Draft, Setting};
use super::meter::Meter;
use crate::compile::{Compiled, Rule, RuleId};
use crate::evaluate::Scope;
use crate::matcher::Move;
use crate::store::{Place, RelationId};
use std::ops::Range;
use whip_core::command::Progress;
use whip_core::event::{Block, Event};
use whip_core::ir::{BODY, BlockId};
use whip_core::kernel::Sink;
use whip_core::profile::Profile;
use whip_core::state::{EffectId, FactId, FiringId};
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
    /// Its records of live content, which `keep` what they equal.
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
        let mut meter = profile.map(|_| Meter::default());
        let mut fired = stepper.run(limit, meter.as_mut());
        let progress = stepper.progress;
        if let Some((meter, profile)) = meter.zip(profile) {
            meter.report(profile, self, compiled);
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
    fn run(&mut self, mut allowed: u64, mut meter: Option<&mut Meter>) -> Vec<RuleId> {
        let mut fired = vec![];
        while self.instance.is_running()
            && let Some(rule_id) = self.instance.matcher.first_awake()
        {
            let Instance { matcher, world, .. } = &mut *self.instance;
            if let Some(meter) = &mut meter {
                meter.turn_to(Some(rule_id), world.tried.get());
            }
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
                None if rule.is_table => self.fire_drafted(rule_id, rule),
                None => {
                    let mut count = self.fire_shortly(rule_id, rule, allowed);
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
