//! An instance, and the commands that it takes.

mod draft;
mod effects;
mod firings;
mod outcome;
mod replay;
mod snapshot;
mod step;

use crate::Switches;
use crate::compile::{Compiled, compile};
use crate::evaluate::Scope;
use crate::matcher::Matcher;
use crate::store::{RelationId, World};
use crate::value::compare::{Digest, hash_row};
use crate::value::fit::fit;
use effects::Effects;
use firings::Firings;
use std::collections::BTreeSet;
use std::sync::Arc;
use whip_core::Text;
use whip_core::command::{Command, Refusal, Reply};
use whip_core::event::{Event, Origin};
use whip_core::ir::{Ending, Program, Type};
use whip_core::kernel::{Inconsistent, Kernel, Sink};
use whip_core::state::{
    Effect, Fact, FactId, FiringId, InstanceStatus, Snapshot, Terminal, Timeline,
};
use whip_core::value::Value;

/// One instance of one program, on the indexed kernel.
pub struct Optimized {
    compiled: Compiled,
    instance: Instance,
}

impl Optimized {
    /// A kernel with every optimization on. The program must pass [`Program::validate`].
    pub fn new(program: Arc<Program>) -> Self {
        Self::with_switches(program, Switches::default())
    }

    /// A kernel with some optimizations off.
    pub fn with_switches(program: Arc<Program>, switches: Switches) -> Self {
        let mut world = World::new(program, switches);
        let compiled = compile(&mut world);
        let instance = Instance {
            status: None,
            timeline: new_timeline(&Text::default(), &Text::default()),
            terminal: None,
            last_fact: 0,
            last_firing: 0,
            admitted: BTreeSet::new(),
            matcher: Matcher::new(&compiled, &world),
            world,
            effects: Effects::default(),
            firings: Firings::new(compiled.rules.len()),
            fired_in_step: vec![0; compiled.rules.len()],
        };
        Self { compiled, instance }
    }
}

impl Kernel for Optimized {
    fn execute(&mut self, command: &Command, sink: &mut dyn Sink) -> Result<Reply, Refusal> {
        self.instance.execute(&self.compiled, command, sink)
    }

    fn replay(&mut self, event: &Event) -> Result<(), Inconsistent> {
        self.instance.replay(&self.compiled, event)
    }

    fn status(&self) -> Option<InstanceStatus> {
        self.instance.status
    }

    fn pending(&self) -> Vec<Effect> {
        self.instance.effects.pending()
    }

    fn export(&self) -> Option<Snapshot> {
        self.instance.export(&self.compiled)
    }

    fn import(&mut self, snapshot: &Snapshot) -> Result<(), Inconsistent> {
        if self.instance.status.is_some() {
            let world = &self.instance.world;
            *self = Self::with_switches(world.program.clone(), world.switches);
        }
        self.instance.import(&self.compiled, snapshot)
    }
}

/// All that changes.
struct Instance {
    /// `None` before the start.
    status: Option<InstanceStatus>,
    timeline: Timeline,
    terminal: Option<Terminal>,
    last_fact: FactId,
    last_firing: FiringId,
    admitted: BTreeSet<Text>,
    world: World,
    matcher: Matcher,
    effects: Effects,
    firings: Firings,
    /// By rule. Zero between steps.
    fired_in_step: Vec<u64>,
}

fn new_timeline(instance: &Text, version: &Text) -> Timeline {
    Timeline { instance: instance.clone(), generation: 0, version: version.clone(), epoch: 0 }
}

impl Instance {
    fn execute(
        &mut self,
        compiled: &Compiled,
        command: &Command,
        sink: &mut dyn Sink,
    ) -> Result<Reply, Refusal> {
        match command {
            Command::Start { .. } if self.status.is_some() => return Err(Refusal::AlreadyStarted),
            Command::Start { instance, version, input } => {
                self.start(compiled, new_timeline(instance, version), input, sink)?;
            }
            _ if self.status.is_none() => return Err(Refusal::NotStarted),
            Command::Admit { .. } | Command::Claim { .. } | Command::Block { .. }
                if !self.is_running() =>
            {
                return Err(Refusal::Finished);
            }
            Command::Step { now, limit } => {
                return Ok(Reply::Stepped(self.step(compiled, *now, *limit, sink)));
            }
            Command::Claim { effect, now, provider, worker } => {
                let attempt = self.claim(compiled, *effect, *now)?;
                let (provider, worker) = (provider.clone(), worker.clone());
                sink.event(Event::RunStarted { effect: *effect, attempt, provider, worker });
                return Ok(Reply::Claimed { attempt });
            }
            Command::Block { effect, obstacle } => self.block(compiled, *effect, obstacle, sink)?,
            Command::Settle { effect, attempt, outcome } => {
                self.settle(compiled, *effect, *attempt, outcome, sink)?;
            }
            Command::Tick { now } => self.tick(compiled, *now, sink),
            Command::Admit { class, value, key } => {
                self.admit(compiled, class, value, key, sink)?
            }
            Command::Assert => return Ok(Reply::Asserted(self.assert(compiled, sink))),
        }
        Ok(Reply::Done)
    }

    fn is_running(&self) -> bool {
        self.status == Some(InstanceStatus::Running)
    }

    fn start(
        &mut self,
        compiled: &Compiled,
        timeline: Timeline,
        input: &Value,
        sink: &mut dyn Sink,
    ) -> Result<(), Refusal> {
        let program = self.world.program.clone();
        let input = fit_input(&program, input).ok_or(Refusal::InvalidValue)?;
        let (instance, version) = (timeline.instance.clone(), timeline.version.clone());
        sink.event(Event::Created { instance, version });
        sink.event(Event::Started { input: input.clone() });
        (self.status, self.timeline) = (Some(InstanceStatus::Running), timeline);
        for contract in &program.inputs {
            let Type::Class(class) = &contract.ty else { continue };
            let Some(relation) = compiled.facts_named(class) else { continue };
            let value = input.field(&contract.name);
            let mut row = self.world.relations[relation].to_row(value);
            let (id, digest) = (self.last_fact + 1, Digest::new(hash_row(&row)));
            if self.world.insert_new(relation, id, (&mut row, digest), &mut self.matcher).is_some()
            {
                self.last_fact = id;
                let fact = Fact { id, name: class.clone(), value: value.clone() };
                sink.event(Event::Derived { fact, origin: Origin::Input(contract.name.clone()) });
            }
        }
        Ok(())
    }

    fn admit(
        &mut self,
        compiled: &Compiled,
        class: &Text,
        value: &Value,
        key: &Text,
        sink: &mut dyn Sink,
    ) -> Result<(), Refusal> {
        if self.admitted.contains(key) {
            return Ok(());
        }
        let value = self.fit_class(class, value).ok_or(Refusal::InvalidValue)?;
        self.admitted.insert(key.clone());
        self.derive(compiled, class.clone(), value, Origin::Admitted(key.clone()), sink);
        Ok(())
    }

    /// `None` also if no such class is declared.
    fn fit_class(&self, class: &Text, value: &Value) -> Option<Value> {
        self.world.program.classes.get(class)?;
        fit(&self.world.program, &Type::Class(class.clone()), value).ok()
    }

    fn derive(
        &mut self,
        compiled: &Compiled,
        name: Text,
        value: Value,
        origin: Origin,
        sink: &mut dyn Sink,
    ) {
        let relation = compiled.facts_named(&name).expect("it is a class or an outcome");
        let fact = Fact { id: self.last_fact + 1, name, value };
        self.add_fact(relation, &fact);
        sink.event(Event::Derived { fact, origin });
    }

    /// Adds a fact, even if equal content is live.
    fn add_fact(&mut self, relation: RelationId, fact: &Fact) {
        let mut row = self.world.relations[relation].to_row(&fact.value);
        self.world.insert(relation, fact.id, &mut row, &mut self.matcher);
        self.last_fact = fact.id;
    }

    fn assert(&self, compiled: &Compiled, sink: &mut dyn Sink) -> Vec<bool> {
        let scope = Scope::new(&self.world, &[]);
        let verdicts: Vec<bool> =
            compiled.assertions.iter().map(|each| scope.holds(each)).collect();
        for assertion in (0..verdicts.len()).filter(|at| !verdicts[*at]) {
            sink.event(Event::AssertionFailed { assertion });
        }
        verdicts
    }

    fn end(&mut self, terminal: Terminal) {
        self.status = Some(match terminal.ending {
            Ending::Complete => InstanceStatus::Completed,
            Ending::Fail => InstanceStatus::Failed,
        });
        self.terminal = Some(terminal);
    }
}

fn fit_input(program: &Program, input: &Value) -> Option<Value> {
    let Value::Object(given) = input else { return None };
    if !input.within_limits() {
        return None;
    }
    let fitted = program.inputs.iter().map(|contract| {
        Some((contract.name.clone(), fit(program, &contract.ty, given.get(&contract.name)).ok()?))
    });
    let fitted = Value::Object(fitted.collect::<Option<_>>()?);
    given.fields().iter().all(|(name, _)| !fitted.field(name).is_null()).then_some(fitted)
}
