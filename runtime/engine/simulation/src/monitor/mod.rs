//! The invariants. It follows every log by itself, and shares no logic with the worker.
//!
//! Those in `formal/tla/` have the same names there. `log` has the ones about single events.

mod log;

use super::Violation;
use log::{Phase, Shadow};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use whip_core::Text;
use whip_core::ir::Program;
use whip_core::kernel::Kernel;
use whip_core::state::{EffectId, InstanceStatus, Settled};
use whip_engine::instance::{Environment, Instance};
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
    instances: BTreeMap<Text, Shadow>,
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
        let mut shadow =
            known.unwrap_or_else(|| Shadow::new(program.expect("it is a first append")));
        let verdict = self.follow(&mut shadow, by, append);
        self.instances.insert(append.instance.into(), shadow);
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
        let effects = self.instances.values().flat_map(|shadow| shadow.timeline.effects.values());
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
        let having = self.instances.iter().filter(|(_, shadow)| shadow.status == status);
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
        let is_idle = self.instances.values().all(Shadow::is_finished) && self.runs().count() == 0;
        is_idle && holders(workspace).is_empty()
    }

    pub fn all_has_ended(&self, workspace: &Workspace) -> Verdict {
        if let Some(Claim { instance, effect, .. }) = self.runs().next() {
            return ensure(false, "RunsEnd", || {
                format!("effect {effect} of {instance} still runs")
            });
        }
        for (id, shadow) in &self.instances {
            ensure(shadow.is_finished(), "NoEffectStalls", || format!("{id} never finishes"))?;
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
        let Shadow { oracle, length, status, .. } = &self.instances[id];
        let is_same = || {
            (kernel.status(), instance.lifecycle().status) == (oracle.status(), *status)
                && kernel.pending() == oracle.pending()
        };
        ensure(instance.sequence() != *length || is_same(), "StateIsTheLog", || {
            format!("{id} is held in another state than its log gives")
        })
    }

    pub fn reopens(&self, environment: Environment) -> Verdict {
        self.instances.iter().try_for_each(|(id, shadow)| {
            let failed = |error: whip_engine::Error| Violation {
                invariant: "StateIsTheLog",
                detail: error.to_string(),
            };
            let mut instance = Instance::open(environment, id).map_err(failed)?;
            self.holds_live_state(&instance)?;
            instance.recall().map_err(failed)?;
            ensure(instance.kernel().export() == shadow.oracle.export(), "StateIsTheLog", || {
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
