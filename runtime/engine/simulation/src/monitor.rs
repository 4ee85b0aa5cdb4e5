//! The invariants. It follows every log by itself, and shares no logic with the worker.
//!
//! Those in `formal/tla/` have the same names there.

use super::Violation;
use super::commands::listed_class;
use super::gate::holders;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use whip_core::Text;
use whip_core::catalogue::Kind;
use whip_core::command::{CancelPolicy, Command};
use whip_core::event::{Event, Origin};
use whip_core::ir::{Program, Site};
use whip_core::kernel::Kernel;
use whip_core::state::{
    EffectId, EffectStatus, FactId, InstanceStatus, Outcome, Requested, Settled,
};
use whip_core::time::Millis;
use whip_engine::instance::{Environment, Instance};
use whip_reference::Reference;
use whip_store::Append;
use whip_store::workspace::Workspace;

/// How many rows a command gives for `-> each`.
pub(super) const ROWS: usize = 2;

/// How the admission key of a line of the feed begins.
const LINE: &str = "source:feed:line:";

pub(super) type Verdict = Result<(), Violation>;

pub(super) fn ensure(
    holds: bool,
    invariant: &'static str,
    detail: impl FnOnce() -> String,
) -> Verdict {
    if holds { Ok(()) } else { Err(Violation { invariant, detail: detail() }) }
}

#[derive(Default)]
pub(super) struct Monitor {
    instances: BTreeMap<Text, LogModel>,
    /// Every effect key that was given out.
    keys: BTreeSet<Text>,
    /// Every claim in the store, in order.
    claims: Vec<Claim>,
    /// The ledger entries that effects were asked to make, and those that they say they made.
    entries: (usize, usize),
    /// The processes that have met a fault, or are gone.
    pub troubled: BTreeSet<Text>,
    /// The processes that may take a run from a live worker.
    pub recoverers: BTreeSet<Text>,
    /// The cancel policy of each operator that revises.
    pub policies: BTreeMap<Text, CancelPolicy>,
    /// The first instance and the forks.
    pub roots: Vec<Text>,
    /// Whether a revision has cancelled work, without which a workflow may never end.
    may_strand: bool,
}

struct Claim {
    instance: Text,
    effect: EffectId,
    worker: Text,
    is_started: bool,
}

/// The summary in which a command names its claim.
pub(super) fn ticket(claim: usize) -> Text {
    format!("claim {claim}").into()
}

impl Monitor {
    /// `program` is given with the first append.
    pub fn appended(
        &mut self,
        by: &Text,
        append: &Append,
        program: Option<Arc<Program>>,
    ) -> Verdict {
        let known = self.instances.remove(append.instance);
        let mut model =
            known.unwrap_or_else(|| LogModel::new(program.expect("it is a first append")));
        let verdict = self.follow(&mut model, by, append);
        self.instances.insert(append.instance.into(), model);
        verdict
    }

    /// A command starts only on a claim that is in the store, and one claim starts one command.
    pub fn started(
        &mut self,
        worker: &Text,
        instance: &str,
        effect: EffectId,
    ) -> Result<usize, Violation> {
        let is_its =
            |it: &Claim| (&it.worker, &*it.instance, it.effect) == (worker, instance, effect);
        let detail = || format!("{worker} starts effect {effect} of {instance}");
        let found = self.claims.iter().rposition(is_its);
        let at = found.ok_or_else(|| Violation { invariant: "ClaimedFirst", detail: detail() })?;
        let again = std::mem::replace(&mut self.claims[at].is_started, true);
        ensure(!again, "NeverRepeatedUnasked", detail).map(|()| at)
    }

    pub fn is_running(&self, claim: usize) -> bool {
        let Claim { instance, effect, .. } = &self.claims[claim];
        let effect = self.instances[instance].timeline.effects.get(effect);
        effect.is_some_and(|it| it.phase == Phase::Running(claim))
    }

    /// A worker that has met no fault but outages keeps a run for as long as the log waits for it.
    pub fn dropped(&self, claim: usize) -> Verdict {
        let Claim { instance, effect, worker, .. } = &self.claims[claim];
        ensure(
            self.troubled.contains(worker) || !self.is_running(claim),
            "NoResultIsDropped",
            || format!("{worker} drops effect {effect} of {instance}"),
        )
    }

    fn runs(&self) -> impl Iterator<Item = &Claim> {
        let effects = self.instances.values().flat_map(|model| model.timeline.effects.values());
        effects.filter_map(|effect| match effect.phase {
            Phase::Running(claim) => Some(&self.claims[claim]),
            _ => None,
        })
    }

    /// A worker that met no fault leaves no run behind.
    pub fn exited(&self, worker: &Text) -> Verdict {
        let is_clean =
            self.troubled.contains(worker) || self.runs().all(|run| run.worker != *worker);
        ensure(is_clean, "StopsCleanly", || format!("{worker} has left a run"))
    }

    pub fn with_status(&self, status: InstanceStatus) -> Vec<Text> {
        let having = self.instances.iter().filter(|(_, model)| model.status == status);
        having.map(|(id, _)| id.clone()).collect()
    }

    /// The keys of the effects that failed or timed out, or else one for a retry to be refused.
    pub fn retryable(&self, instance: &str) -> Vec<Text> {
        let effects = self.instances[instance].timeline.effects.values();
        let failed = effects.filter(|effect| {
            matches!(effect.phase, Phase::Settled(Settled::Failed | Settled::TimedOut))
        });
        let failed: Vec<_> = failed.map(|effect| effect.request.key.clone()).collect();
        if failed.is_empty() { vec!["eff_none".into()] } else { failed }
    }

    fn is_done(&self, model: &LogModel) -> bool {
        model.is_finished() || self.may_strand && model.has_nothing_to_do()
    }

    pub fn is_over(&self, workspace: &Workspace, now: Millis) -> bool {
        let is_idle =
            self.instances.values().all(|it| self.is_done(it)) && self.runs().count() == 0;
        is_idle && holders(workspace, now).is_empty()
    }

    pub fn all_has_ended(&self, workspace: &Workspace, now: Millis) -> Verdict {
        if let Some(Claim { instance, effect, .. }) = self.runs().next() {
            return ensure(false, "RunsEnd", || {
                format!("effect {effect} of {instance} still runs")
            });
        }
        for (id, model) in &self.instances {
            ensure(self.is_done(model), "NoEffectStalls", || format!("{id} never finishes"))?;
        }
        let holders = holders(workspace, now);
        ensure(holders.is_empty(), "GoneHoldsNothing", || format!("{holders:?} hold a lease"))?;
        let coordination = workspace.existing_coordination().expect("it is in memory");
        let made =
            coordination.map_or(0, |it| it.ledger_entries(0).expect("it is in memory").len());
        let (asked, reported) = self.entries;
        ensure((reported..=asked).contains(&made), "RepeatChangesNothing", || {
            format!("{made} ledger entries, of {asked} asked for and {reported} reported")
        })
    }

    /// Compares a process's own state with the log's, if it has seen the whole log.
    pub fn holds_live_state(&self, instance: &Instance) -> Verdict {
        let (id, kernel) = (&instance.lifecycle().id, instance.kernel());
        let LogModel { oracle, length, status, .. } = &self.instances[id];
        let is_same = || {
            (kernel.status(), instance.lifecycle().status) == (oracle.status(), *status)
                && kernel.pending() == oracle.pending()
        };
        ensure(instance.sequence() != *length || is_same(), "StateIsTheLog", || {
            format!("{id} is held in another state than its log gives")
        })
    }

    pub fn reopens(&self, environment: Environment) -> Verdict {
        self.instances.iter().try_for_each(|(id, model)| {
            let failed = |error: whip_engine::Error| Violation {
                invariant: "StateIsTheLog",
                detail: error.to_string(),
            };
            let mut instance = Instance::open(environment, id).map_err(failed)?;
            self.holds_live_state(&instance)?;
            instance.recall().map_err(failed)?;
            ensure(instance.kernel().export() == model.oracle.export(), "StateIsTheLog", || {
                format!("{id} reopens in another state than its log gives")
            })
        })
    }
}

pub(super) struct LogModel {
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
    /// How many lines of the feed it has admitted.
    lines: usize,
}

#[derive(Clone)]
pub(super) struct Tracked {
    pub phase: Phase,
    pub request: Requested,
    /// It is counted from when the effect was last asked for.
    runs: u32,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Phase {
    Waiting,
    /// The effect is running. The number is the position of its claim.
    Running(usize),
    /// An effect is in this phase only in the middle of an append.
    Lost,
    Settled(Settled),
}

impl LogModel {
    pub fn new(program: Arc<Program>) -> Self {
        let (oracle, (timeline, cuts)) = (Reference::new(program.clone()), Default::default());
        Self { oracle, length: 0, status: InstanceStatus::Running, timeline, program, cuts }
    }

    pub fn is_finished(&self) -> bool {
        !matches!(self.status, InstanceStatus::Running | InstanceStatus::Paused)
    }

    fn has_nothing_to_do(&self) -> bool {
        let (mut events, step) = (vec![], Command::Step { now: 0, limit: 1 });
        self.status == InstanceStatus::Running
            && self.oracle.pending().is_empty()
            && self.oracle.clone().execute(&step, &mut events).is_ok()
            && events.is_empty()
    }

    fn waiting(&self) -> usize {
        self.timeline.effects.values().filter(|it| it.phase == Phase::Waiting).count()
    }

    fn running(&self) -> impl Iterator<Item = &Requested> {
        let effects = self.timeline.effects.values();
        effects.filter(|it| matches!(it.phase, Phase::Running(_))).map(|it| &it.request)
    }

    fn effect(&mut self, id: &EffectId) -> &mut Tracked {
        self.timeline.effects.get_mut(id).expect("the oracle took the event")
    }
}

fn is_revision(append: &Append) -> bool {
    append.events.iter().any(|event| matches!(event, Event::Revised(_)))
}

impl Monitor {
    pub(super) fn follow(&mut self, model: &mut LogModel, by: &Text, append: &Append) -> Verdict {
        // What the append has begun and must also finish.
        let (mut rows, mut endings) = (0, 0);
        let before = (model.waiting(), model.running().count());
        for event in append.events {
            model.length += 1;
            let number = model.length;
            let check = |holds, invariant| {
                ensure(holds, invariant, || {
                    format!("{by} wrote event {number} of {}", append.instance)
                })
            };
            check(model.oracle.replay(event).is_ok(), "StateIsTheLog")?;
            self.event(model, by, append, event, &check)?;
            match event {
                Event::Settled { effect, outcome, .. } if outcome.status == Settled::Completed => {
                    let lists = listed_class(&model.effect(effect).request).is_some();
                    rows += if lists && !model.is_finished() { ROWS as i64 } else { 0 };
                }
                Event::Derived { origin: Origin::Admitted(key), .. } if key.starts_with("row:") => {
                    rows -= 1
                }
                Event::Committed(commit) => endings += i64::from(commit.terminal.is_some()),
                Event::Ended { .. } => endings -= 1,
                _ => {}
            }
        }
        if is_revision(append) {
            let keeps = self.policies[by] == CancelPolicy::Keep;
            self.may_strand |= !keeps;
            let wanted = (if keeps { before.0 } else { 0 }, before.1);
            ensure(
                (model.waiting(), model.running().count()) == wanted,
                "RevisionCancels",
                || format!("{by} revised {} by {:?}", append.instance, self.policies[by]),
            )?;
        }
        let is_half_lost = model.timeline.effects.values().any(|it| it.phase == Phase::Lost);
        ensure((rows, endings, is_half_lost) == (0, 0, false), "AtomicCommit", || {
            format!(
                "{by} wrote half a transaction, up to event {} of {}",
                model.length, append.instance
            )
        })
    }

    fn event(
        &mut self,
        model: &mut LogModel,
        by: &Text,
        append: &Append,
        event: &Event,
        check: &dyn Fn(bool, &'static str) -> Verdict,
    ) -> Verdict {
        use Event::*;
        let moves = matches!(event, Committed(_) | RunStarted { .. } | Blocked { .. });
        let steers = matches!(
            event,
            Retried { .. } | Revised(_) | Paused | Resumed | Cancelled | Ended { .. }
        );
        check(!(model.is_finished() && (moves || steers)), "TerminalIsFinal")?;
        check(!(model.status == InstanceStatus::Paused && moves), "PauseHolds")?;
        match event {
            Committed(commit) => {
                for request in &commit.requested {
                    let site =
                        (commit.block.rule.clone(), commit.block.facts.clone(), request.site);
                    check(model.timeline.sites.insert(site), "RequestedOnce")?;
                    check(self.keys.insert(request.key.clone()), "NoKeyIsShared")?;
                    let tracked =
                        Tracked { phase: Phase::Waiting, request: request.clone(), runs: 0 };
                    self.ask(model.timeline.effects.entry(request.id).or_insert(tracked));
                }
            }
            RunStarted { effect, worker, .. } => {
                let Tracked { phase, request, runs } = model.effect(effect);
                check(*phase == Phase::Waiting, "OneRunAtATime")?;
                check(request.due.is_none_or(|due| due <= append.occurred_at), "NeverEarly")?;
                *runs += 1;
                let allowed = if request.is(Kind::Read) { 3 } else { 1 };
                check(*runs <= allowed, "NeverRepeatedUnasked")?;
                *phase = Phase::Running(self.claims.len());
                let (instance, worker) = (append.instance.into(), worker.clone());
                self.claims.push(Claim { instance, effect: *effect, worker, is_started: false });
                for (name, agent) in &model.program.agents {
                    let turns = model.running().filter(|it| it.target.as_ref() == Some(name));
                    check(turns.count() as u64 <= agent.capacity, "CapacityHolds")?;
                }
            }
            RunLost { effect, requeued, .. } => {
                let Tracked { phase, runs, .. } = model.effect(effect);
                let Phase::Running(claim) = *phase else { return check(false, "OneRunAtATime") };
                let Claim { worker, is_started, .. } = &self.claims[claim];
                let is_handed_back = worker == by && !is_started;
                *runs -= u32::from(is_handed_back && *requeued);
                let is_fair = self.troubled.contains(worker) || is_handed_back;
                check(is_fair || self.recoverers.contains(by), "LiveWorkerKeepsRun")?;
                *phase = if *requeued { Phase::Waiting } else { Phase::Lost };
            }
            Settled { effect, outcome, .. } => {
                self.settle(model.effect(effect), by, append, outcome, check)?
            }
            Retried { effect, key, deadline } => {
                let effect = model.effect(effect);
                use whip_core::state::Settled::{Failed, TimedOut};
                check(matches!(effect.phase, Phase::Settled(Failed | TimedOut)), "SettledOnce")?;
                (effect.request.key, effect.request.deadline) = (key.clone(), *deadline);
                self.ask(effect);
            }
            Checkpointed { cut } => {
                check(model.running().count() == 0, "CutsStand")?;
                let replaced = model.cuts.insert(cut.clone(), model.timeline.clone()).is_some();
                check(!replaced, "CutsStand")?;
            }
            Restored { cut, keys, .. } => {
                model.timeline = model.cuts[cut].clone();
                for (effect, key) in keys {
                    check(self.keys.insert(key.clone()), "NoKeyIsShared")?;
                    model.effect(effect).request.key = key.clone();
                    self.ask(model.effect(effect));
                }
            }
            Started { .. } if by.starts_with("start") => self.roots.push(append.instance.into()),
            Forked { state, .. } => {
                self.roots.push(append.instance.into());
                model.status = state.status;
                model.timeline.lines =
                    state.admitted.keys().filter(|it| it.starts_with(LINE)).count();
                for effect in &state.effects {
                    let request = effect.request.clone();
                    let tracked = Tracked { phase: Phase::Waiting, request, runs: 0 };
                    let tracked =
                        model.timeline.effects.entry(effect.request.id).or_insert(tracked);
                    if let EffectStatus::Settled(outcome) = &effect.status {
                        tracked.phase = Phase::Settled(outcome.status);
                    } else {
                        check(effect.status != EffectStatus::Running, "CutsStand")?;
                        check(self.keys.insert(effect.request.key.clone()), "NoKeyIsShared")?;
                        self.ask(tracked);
                    }
                }
            }
            Derived { origin: Origin::Admitted(key), .. } if key.starts_with(LINE) => {
                check(**key == format!("{LINE}{}", model.timeline.lines), "LinesComeInOrder")?;
                model.timeline.lines += 1;
            }
            Paused => model.status = InstanceStatus::Paused,
            Resumed => model.status = InstanceStatus::Running,
            Cancelled | Ended { .. } | AutoFailed(_) => {
                model.status = model.oracle.status().expect("it has started")
            }
            _ => {}
        }
        Ok(())
    }

    /// A request, a retry and a restore each ask for the work to be done.
    fn ask(&mut self, effect: &mut Tracked) {
        (effect.phase, effect.runs) = (Phase::Waiting, 0);
        self.entries.0 += usize::from(effect.request.is(Kind::Append));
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
            Phase::Waiting if is_revision(append) => *status == Settled::Cancelled,
            // No workflow here has a `cancel`, so only a deadline ends what another has claimed.
            _ => *status == Settled::TimedOut,
        };
        check(is_current, "StaleRunNeverSettles")?;
        *phase = Phase::Settled(*status);
        self.entries.1 += usize::from(request.is(Kind::Append));
        Ok(())
    }
}
