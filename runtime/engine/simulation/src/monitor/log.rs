//! What each event of a log must satisfy, given those before it and the process that wrote it.

use super::{Claim, Monitor, ROWS, Verdict, ensure, ticket};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use whip_core::Text;
use whip_core::event::{Event, Origin};
use whip_core::ir::{Program, Site};
use whip_core::kernel::Kernel;
use whip_core::state::{EffectId, FactId, InstanceStatus, Outcome, Requested, Settled};
use whip_reference::Reference;
use whip_store::Append;

pub(super) struct Shadow {
    pub oracle: Reference,
    pub length: u64,
    pub status: InstanceStatus,
    pub timeline: Timeline,
    program: Arc<Program>,
    cuts: BTreeMap<Text, Timeline>,
}

#[derive(Clone, Default)]
pub(super) struct Timeline {
    pub effects: BTreeMap<EffectId, Tracked>,
    sites: BTreeSet<(Text, Vec<FactId>, Site)>,
}

#[derive(Clone)]
pub(super) struct Tracked {
    pub phase: Phase,
    pub request: Requested,
    /// Since it was last asked for.
    runs: u32,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Phase {
    Waiting,
    /// With the position of its claim.
    Running(usize),
    /// Only ever in the middle of an append.
    Lost,
    Settled(Settled),
}

impl Shadow {
    pub fn new(program: Arc<Program>) -> Self {
        let (oracle, (timeline, cuts)) = (Reference::new(program.clone()), Default::default());
        Self { oracle, length: 0, status: InstanceStatus::Running, timeline, program, cuts }
    }

    pub fn is_finished(&self) -> bool {
        !matches!(self.status, InstanceStatus::Running | InstanceStatus::Paused)
    }

    fn running(&self) -> impl Iterator<Item = &Requested> {
        let effects = self.timeline.effects.values();
        effects.filter(|it| matches!(it.phase, Phase::Running(_))).map(|it| &it.request)
    }

    fn effect(&mut self, id: &EffectId) -> &mut Tracked {
        self.timeline.effects.get_mut(id).expect("the oracle took the event")
    }
}

impl Monitor {
    pub(super) fn follow(&mut self, shadow: &mut Shadow, by: &Text, append: &Append) -> Verdict {
        // What the append has begun and must also finish.
        let (mut rows, mut endings) = (0, 0);
        for event in append.events {
            shadow.length += 1;
            let number = shadow.length;
            let check = |holds, invariant| {
                ensure(holds, invariant, || {
                    format!("{by} wrote event {number} of {}", append.instance)
                })
            };
            check(shadow.oracle.replay(event).is_ok(), "StateIsTheLog")?;
            self.event(shadow, by, append, event, &check)?;
            match event {
                Event::Settled { effect, outcome, .. } if outcome.status == Settled::Completed => {
                    let lists =
                        shadow.effect(effect).request.input.field("each").as_str().is_some();
                    rows += if lists && !shadow.is_finished() { ROWS as i64 } else { 0 };
                }
                Event::Derived { origin: Origin::Admitted(_), .. } => rows -= 1,
                Event::Committed(commit) => endings += i64::from(commit.terminal.is_some()),
                Event::Ended { .. } => endings -= 1,
                _ => {}
            }
        }
        let is_half_lost = shadow.timeline.effects.values().any(|it| it.phase == Phase::Lost);
        ensure((rows, endings, is_half_lost) == (0, 0, false), "AtomicCommit", || {
            format!(
                "{by} wrote half a transaction, up to event {} of {}",
                shadow.length, append.instance
            )
        })
    }

    fn event(
        &mut self,
        shadow: &mut Shadow,
        by: &Text,
        append: &Append,
        event: &Event,
        check: &dyn Fn(bool, &'static str) -> Verdict,
    ) -> Verdict {
        use Event::*;
        let moves = matches!(event, Committed(_) | RunStarted { .. } | Blocked { .. });
        let steers = matches!(event, Retried { .. } | Paused | Resumed | Cancelled | Ended { .. });
        check(!(shadow.is_finished() && (moves || steers)), "TerminalIsFinal")?;
        check(!(shadow.status == InstanceStatus::Paused && moves), "PauseHolds")?;
        match event {
            Committed(commit) => {
                for request in &commit.requested {
                    let site =
                        (commit.block.rule.clone(), commit.block.facts.clone(), request.site);
                    check(shadow.timeline.sites.insert(site), "RequestedOnce")?;
                    check(self.keys.insert(request.key.clone()), "NoKeyIsShared")?;
                    let tracked =
                        Tracked { phase: Phase::Waiting, request: request.clone(), runs: 0 };
                    self.ask(shadow.timeline.effects.entry(request.id).or_insert(tracked));
                }
            }
            RunStarted { effect, worker, .. } => {
                let Tracked { phase, request, runs } = shadow.effect(effect);
                check(*phase == Phase::Waiting, "OneRunAtATime")?;
                check(request.due.is_none_or(|due| due <= append.occurred_at), "NeverEarly")?;
                *runs += 1;
                let allowed = if &*request.kind == "file.read" { 3 } else { 1 };
                check(*runs <= allowed, "NeverRepeatedUnasked")?;
                *phase = Phase::Running(self.claims.len());
                let (instance, worker) = (append.instance.into(), worker.clone());
                self.claims.push(Claim { instance, effect: *effect, worker, is_started: false });
                for (name, agent) in &shadow.program.agents {
                    let turns = shadow.running().filter(|it| it.target.as_ref() == Some(name));
                    check(turns.count() as u64 <= agent.capacity, "CapacityHolds")?;
                }
            }
            RunLost { effect, requeued, .. } => {
                let phase = &mut shadow.effect(effect).phase;
                let Phase::Running(claim) = *phase else { return check(false, "OneRunAtATime") };
                let is_fair = self.troubled.contains(&self.claims[claim].worker);
                check(is_fair || self.operators.contains(by), "LiveWorkerKeepsRun")?;
                *phase = if *requeued { Phase::Waiting } else { Phase::Lost };
            }
            Settled { effect, outcome, .. } => {
                self.settle(shadow.effect(effect), by, append, outcome, check)?
            }
            Retried { effect, key, deadline } => {
                let effect = shadow.effect(effect);
                use whip_core::state::Settled::{Failed, TimedOut};
                check(matches!(effect.phase, Phase::Settled(Failed | TimedOut)), "SettledOnce")?;
                (effect.request.key, effect.request.deadline) = (key.clone(), *deadline);
                self.ask(effect);
            }
            Checkpointed { cut } => {
                check(shadow.running().count() == 0, "CutsStand")?;
                let replaced = shadow.cuts.insert(cut.clone(), shadow.timeline.clone()).is_some();
                check(!replaced, "CutsStand")?;
            }
            Restored { cut, keys, .. } => {
                shadow.timeline = shadow.cuts[cut].clone();
                for (effect, key) in keys {
                    check(self.keys.insert(key.clone()), "NoKeyIsShared")?;
                    shadow.effect(effect).request.key = key.clone();
                    self.ask(shadow.effect(effect));
                }
            }
            Paused => shadow.status = InstanceStatus::Paused,
            Resumed => shadow.status = InstanceStatus::Running,
            Cancelled | Ended { .. } | AutoFailed(_) => {
                shadow.status = shadow.oracle.status().expect("it has started")
            }
            _ => {}
        }
        Ok(())
    }

    /// A request, a retry and a restore each ask for the work to be done.
    fn ask(&mut self, effect: &mut Tracked) {
        (effect.phase, effect.runs) = (Phase::Waiting, 0);
        self.entries.0 += usize::from(&*effect.request.kind == "ledger.append");
    }

    fn settle(
        &mut self,
        Tracked { phase, request, .. }: &mut Tracked,
        by: &Text,
        append: &Append,
        Outcome { status, summary, .. }: &Outcome,
        check: &dyn Fn(bool, &'static str) -> Verdict,
    ) -> Verdict {
        check(!matches!(phase, Phase::Settled(_)), "SettledOnce")?;
        let is_overdue = request.deadline.is_some_and(|deadline| deadline <= append.occurred_at);
        check(*status != Settled::TimedOut || is_overdue, "DeadlinesHold")?;
        let is_current = match *phase {
            Phase::Running(claim) if self.claims[claim].worker == *by => {
                !summary.starts_with("claim ") || *summary == ticket(claim)
            }
            Phase::Lost => *status == Settled::Failed && !summary.starts_with("claim "),
            // No workflow here has a `cancel`, so only a deadline ends what another has claimed.
            _ => *status == Settled::TimedOut,
        };
        check(is_current, "StaleRunNeverSettles")?;
        *phase = Phase::Settled(*status);
        self.entries.1 += usize::from(&*request.kind == "ledger.append");
        Ok(())
    }
}
