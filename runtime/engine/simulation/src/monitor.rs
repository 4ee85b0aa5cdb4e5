//! The invariants. It follows every log by itself, and shares no logic with the worker.
//!
//! Those in `formal/tla/` have the same names there.

use super::Violation;
use super::commands::listed_class;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use whip_core::Text;
use whip_core::catalogue::Kind;
use whip_core::event::{Event, Origin};
use whip_core::ir::{Program, Site};
use whip_core::kernel::Kernel;
use whip_core::state::{EffectId, FactId, InstanceStatus, Outcome, Requested, Settled};
use whip_engine::instance::{Environment, Instance};
use whip_reference::Reference;
use whip_store::Append;
use whip_store::workspace::Workspace;

/// How many rows a command gives for `-> each`.
pub(super) const ROWS: usize = 2;

type Verdict = Result<(), Violation>;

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
    pub operators: BTreeSet<Text>,
}

struct Claim {
    instance: Text,
    effect: EffectId,
    worker: Text,
    is_started: bool,
}

/// The summary in which a command names its claim.
fn ticket(claim: usize) -> Text {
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
    ) -> Result<Text, Violation> {
        let is_its =
            |it: &Claim| (&it.worker, &*it.instance, it.effect) == (worker, instance, effect);
        let detail = || format!("{worker} starts effect {effect} of {instance}");
        let found = self.claims.iter().rposition(is_its);
        let at = found.ok_or_else(|| Violation { invariant: "ClaimedFirst", detail: detail() })?;
        let again = std::mem::replace(&mut self.claims[at].is_started, true);
        ensure(!again, "NeverRepeatedUnasked", detail).map(|()| ticket(at))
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

    pub fn is_over(&self, workspace: &Workspace) -> bool {
        let is_idle =
            self.instances.values().all(LogModel::is_finished) && self.runs().count() == 0;
        is_idle && holders(workspace).is_empty()
    }

    pub fn all_has_ended(&self, workspace: &Workspace) -> Verdict {
        if let Some(Claim { instance, effect, .. }) = self.runs().next() {
            return ensure(false, "RunsEnd", || {
                format!("effect {effect} of {instance} still runs")
            });
        }
        for (id, model) in &self.instances {
            ensure(model.is_finished(), "NoEffectStalls", || format!("{id} never finishes"))?;
        }
        let holders = holders(workspace);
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

/// The one lease of these workflows has one slot.
pub(super) fn slots_hold(workspace: &Workspace) -> Verdict {
    let holders = holders(workspace);
    ensure(holders.len() <= 1, "SlotsHold", || format!("{holders:?} hold one slot"))
}

fn holders(workspace: &Workspace) -> Vec<String> {
    let coordination = workspace.existing_coordination().expect("it is in memory");
    let holds = coordination.map(|it| it.holds(0).expect("it is in memory"));
    holds.into_iter().flatten().map(|hold| hold.holder).collect()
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

    fn running(&self) -> impl Iterator<Item = &Requested> {
        let effects = self.timeline.effects.values();
        effects.filter(|it| matches!(it.phase, Phase::Running(_))).map(|it| &it.request)
    }

    fn effect(&mut self, id: &EffectId) -> &mut Tracked {
        self.timeline.effects.get_mut(id).expect("the oracle took the event")
    }
}

impl Monitor {
    pub(super) fn follow(&mut self, model: &mut LogModel, by: &Text, append: &Append) -> Verdict {
        // What the append has begun and must also finish.
        let (mut rows, mut endings) = (0, 0);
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
                Event::Derived { origin: Origin::Admitted(_), .. } => rows -= 1,
                Event::Committed(commit) => endings += i64::from(commit.terminal.is_some()),
                Event::Ended { .. } => endings -= 1,
                _ => {}
            }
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
        let steers = matches!(event, Retried { .. } | Paused | Resumed | Cancelled | Ended { .. });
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
                let phase = &mut model.effect(effect).phase;
                let Phase::Running(claim) = *phase else { return check(false, "OneRunAtATime") };
                let is_fair = self.troubled.contains(&self.claims[claim].worker);
                check(is_fair || self.operators.contains(by), "LiveWorkerKeepsRun")?;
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
            // No workflow here has a `cancel`, so only a deadline ends what another has claimed.
            _ => *status == Settled::TimedOut,
        };
        check(is_current, "StaleRunNeverSettles")?;
        *phase = Phase::Settled(*status);
        self.entries.1 += usize::from(request.is(Kind::Append));
        Ok(())
    }
}
