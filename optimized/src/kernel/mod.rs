//! An instance, and the commands that it takes.

mod admissions;
mod collection;
mod commit;
mod draft;
mod effects;
mod firings;
mod instance;
mod lifecycle;
mod reading;
mod replay;
mod revision;
mod settlement;
mod snapshot;
mod sorted;
mod step;
mod stranded;
mod timelines;

use crate::compile::{Compiled, compile};
use crate::history::{History, programs};
use crate::store::Store;
use crate::switches::Switches;
use instance::{Instance, fit_input};
use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use whip_core::Text;
use whip_core::command::{Command, Refusal, Reply};
use whip_core::event::Event;
use whip_core::ir::Program;
use whip_core::kernel::{Inconsistent, Kernel, Sink};
use whip_core::profile::Profile;
use whip_core::state::{Effect, EffectId, Firing, InstanceStatus, Revision, Snapshot};
use whip_core::value::Value;

/// How many facts a step may try before it can be abandoned, which takes about a tenth of a second.
const OVERRUN: u64 = 1 << 23;

/// One instance of one program, on the indexed kernel.
pub struct Optimized {
    compiled: Compiled,
    instance: Instance,
    /// The checkpoints by name. Each has been checked, so importing one cannot fail.
    cuts: BTreeMap<Text, Snapshot>,
    profile: Option<Profile>,
}

impl Optimized {
    /// A kernel with every optimization on. The program must pass [`Program::validate`].
    pub fn new(program: Arc<Program>) -> Self {
        Self::with_switches(program, Switches::default())
    }

    /// A kernel with some optimizations off.
    pub fn with_switches(program: Arc<Program>, switches: Switches) -> Self {
        Self::unstarted(&program, switches, BTreeMap::new(), &[], &[])
    }

    /// A kernel that is compiled for this input and for these revisions and firings, which it
    /// does not hold yet.
    fn unstarted(
        first: &Arc<Program>,
        switches: Switches,
        input: BTreeMap<Text, Value>,
        revisions: &[Revision],
        firings: &[Firing],
    ) -> Self {
        let mut store = Store::new(programs(first, revisions), switches);
        store.input = input;
        let compiled = compile(&mut store, revisions, firings);
        Self {
            instance: Instance::new(&compiled, store),
            compiled,
            cuts: BTreeMap::new(),
            profile: None,
        }
    }

    /// Applies `input`. The rules of an instance that holds nothing yet are compiled again, so that
    /// an input is indexed and folded as any constant is.
    fn take_input(&mut self, given: &Value) {
        let Store { programs, switches, .. } = &self.instance.store;
        let mut input = BTreeMap::new();
        for contract in programs[0].inputs.iter().filter(|contract| !contract.is_fact()) {
            match given.field(&contract.name) {
                Value::Null => {}
                value => drop(input.insert(contract.name.clone(), value.clone())),
            }
        }
        if !input.is_empty() {
            let mut next = Self::unstarted(&programs[0], *switches, input, &[], &[]);
            next.instance.status = self.instance.status;
            std::mem::swap(&mut next.instance.history, &mut self.instance.history);
            self.adopt(next);
        }
    }
}

impl Optimized {
    fn carry_out(&mut self, command: &Command, sink: &mut dyn Sink) -> Result<Reply, Refusal> {
        let Self { compiled, instance, profile, .. } = self;
        match command {
            Command::Start { .. } | Command::Fork { .. } if instance.status.is_some() => {
                return Err(Refusal::AlreadyStarted);
            }
            Command::Start { instance: id, version, input } => {
                let input = fit_input(instance.store.active(), input);
                let input = input.ok_or(Refusal::InvalidValue)?;
                self.take_input(&input);
                self.instance.start(&self.compiled, History::new(id, version), &input, sink);
            }
            Command::Fork { instance, source, cut } => {
                self.fork(instance, source, cut.as_ref(), sink)?;
            }
            _ if instance.status.is_none() => return Err(Refusal::NotStarted),
            Command::Step { now, limit } => {
                return Ok(Reply::Stepped(instance.step(
                    compiled,
                    *now,
                    *limit,
                    profile.as_ref(),
                    sink,
                )));
            }
            Command::Claim { effect, now, provider, worker } => {
                let (attempt, rows) = instance.claim(compiled, *effect, *now)?;
                let (provider, worker) = (provider.clone(), worker.clone());
                sink.event(Event::RunStarted { effect: *effect, attempt, provider, worker });
                let generation = instance.history.timeline.generation;
                return Ok(Reply::Claimed { attempt, generation, rows });
            }
            Command::Block { effect, obstacle } => {
                instance.block(compiled, *effect, obstacle, sink)?;
            }
            Command::Settle { effect, attempt, generation, outcome } => {
                instance.require_current_run(*effect, *attempt, *generation)?;
                instance.settle(compiled, *effect, outcome, sink)?;
            }
            Command::Lose { effect, attempt, generation, repeatable } => {
                instance.require_current_run(*effect, *attempt, *generation)?;
                instance.lose(compiled, *effect, *repeatable, sink)?;
            }
            Command::Retry { effect, now } => sink.event(instance.retry(compiled, *effect, *now)?),
            Command::Tick { now } => instance.tick(compiled, *now, sink),
            Command::Admit { class, value, key } => {
                instance.admit(compiled, class, value, key, sink)?;
            }
            Command::Withdraw { key } => {
                if let Some(fact) = instance.withdraw(compiled, key)? {
                    sink.event(Event::Withdrawn { key: key.clone(), fact });
                }
            }
            Command::Notify { effect, name, value } => {
                if instance.notify(compiled, *effect, name, value)? {
                    let (name, value) = (name.clone(), value.clone());
                    sink.event(Event::Noticed { effect: *effect, name, value });
                }
            }
            Command::Assert => return Ok(Reply::Asserted(instance.assert(compiled, sink))),
            Command::Pause => sink.event(instance.pause()?),
            Command::Resume => sink.event(instance.resume()?),
            Command::Cancel => sink.event(instance.cancel()?),
            Command::CancelFiring { firing, reason } => {
                instance.cancel_firing(compiled, *firing, reason.clone(), sink)?;
            }
            Command::Checkpoint { cut } => self.checkpoint(cut, sink)?,
            Command::Restore { cut } => self.restore(cut, sink)?,
            Command::Revise { version, program, carry, cancel } => {
                let revision = Revision {
                    replaces: instance.history.timeline.version.clone(),
                    version: version.clone(),
                    program: program.clone(),
                    carry: carry.clone(),
                };
                self.revise(revision, *cancel, sink)?;
            }
        }
        Ok(Reply::Done)
    }
}

impl Kernel for Optimized {
    fn execute(&mut self, command: &Command, sink: &mut dyn Sink) -> Result<Reply, Refusal> {
        let reply = self.carry_out(command, sink);
        self.instance.tidy(&self.compiled);
        if self.instance.store.switches.is_audited {
            self.instance.matcher.audit(&self.compiled, &mut self.instance.store);
        }
        reply
    }

    fn replay(&mut self, event: &Event) -> Result<(), Inconsistent> {
        self.fold(event)?;
        self.instance.tidy(&self.compiled);
        Ok(())
    }

    fn status(&self) -> Option<InstanceStatus> {
        self.instance.status
    }

    fn pending(&self) -> Vec<Effect> {
        self.instance.effects.pending().cloned().collect()
    }

    fn pending_among(&self, ordinals: &[EffectId]) -> Vec<Effect> {
        let effects = &self.instance.effects;
        let pending = ordinals.iter().filter(|id| effects.is_unsettled(**id));
        pending.map(|id| effects[*id].clone()).collect()
    }

    fn limit_work(&mut self, facts: u64, abandon: Option<Arc<AtomicBool>>) {
        let store = &mut self.instance.store;
        store.pause_at = store.tried.saturating_add(facts);
        store.abandon = abandon.map(|flag| (store.tried + OVERRUN, flag));
    }

    fn export(&self) -> Option<Snapshot> {
        Some(Snapshot { cuts: self.cuts.clone(), ..self.state().ok()? })
    }

    fn import(&mut self, snapshot: &Snapshot) -> Result<(), Inconsistent> {
        self.import_with_cuts(snapshot)
    }

    fn profile_into(&mut self, profile: &Profile) {
        self.profile = Some(profile.clone());
    }
}
