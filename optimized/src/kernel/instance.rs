//! The state of an instance, and the commands that bring facts into it from outside.

use super::effects::Effects;
use super::firings::Firings;
use crate::compile::Compiled;
use crate::evaluate::Scope;
use crate::history::History;
use crate::matcher::Matcher;
use crate::store::{RelationId, World};
use crate::value::compare::{Digest, hash_row};
use crate::value::fit::fit;
use std::collections::BTreeSet;
use whip_core::Text;
use whip_core::command::Refusal;
use whip_core::event::{Event, Origin};
use whip_core::ir::{Ending, Program, Type};
use whip_core::kernel::Sink;
use whip_core::state::{Fact, FactId, FiringId, InstanceStatus, Terminal, Tuple};
use whip_core::value::Value;

/// All that changes, but for the cuts.
pub(super) struct Instance {
    /// `None` before the start.
    pub status: Option<InstanceStatus>,
    pub history: History,
    pub terminal: Option<Terminal>,
    pub last_fact: FactId,
    pub last_firing: FiringId,
    pub admitted: BTreeSet<Text>,
    pub world: World,
    pub matcher: Matcher,
    /// Fired tuples that passed to an heir whose filters turn them away. The matcher never meets
    /// them, but the next heir's may. Some may have lost a fact.
    pub dormant: BTreeSet<Tuple>,
    pub effects: Effects,
    pub firings: Firings,
    /// By rule. Zero between steps.
    pub fired_in_step: Vec<u64>,
}

impl Instance {
    pub(super) fn new(compiled: &Compiled, world: World) -> Self {
        let rules = compiled.active_rules().len();
        Self {
            status: None,
            history: History::new(&Text::default(), &Text::default()),
            terminal: None,
            last_fact: 0,
            last_firing: 0,
            admitted: BTreeSet::new(),
            matcher: Matcher::new(compiled, &world),
            world,
            dormant: BTreeSet::new(),
            effects: Effects::default(),
            firings: Firings::new(rules),
            fired_in_step: vec![0; rules],
        }
    }

    pub(super) fn start(
        &mut self,
        compiled: &Compiled,
        history: History,
        input: &Value,
        sink: &mut dyn Sink,
    ) -> Result<(), Refusal> {
        let program = self.world.active().clone();
        let input = fit_input(&program, input).ok_or(Refusal::InvalidValue)?;
        let (instance, version) =
            (history.timeline.instance.clone(), history.version_of(0).clone());
        sink.event(Event::Created { instance, version });
        sink.event(Event::Started { input: input.clone() });
        (self.status, self.history) = (Some(InstanceStatus::Running), history);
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

    pub(super) fn admit(
        &mut self,
        compiled: &Compiled,
        class: &Text,
        value: &Value,
        key: &Text,
        sink: &mut dyn Sink,
    ) -> Result<(), Refusal> {
        self.require_unfinished()?;
        if self.admitted.contains(key) {
            return Ok(());
        }
        let value = fit_class(self.world.active(), class, value).ok_or(Refusal::InvalidValue)?;
        self.admitted.insert(key.clone());
        self.derive(compiled, class.clone(), value, Origin::Admitted(key.clone()), sink);
        Ok(())
    }

    pub(super) fn derive(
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
    pub(super) fn add_fact(&mut self, relation: RelationId, fact: &Fact) {
        let mut row = self.world.relations[relation].to_row(&fact.value);
        self.world.insert(relation, fact.id, &mut row, &mut self.matcher);
        self.last_fact = fact.id;
    }

    pub(super) fn assert(&self, compiled: &Compiled, sink: &mut dyn Sink) -> Vec<bool> {
        let scope = Scope::new(&self.world, &[]);
        let verdicts: Vec<bool> =
            compiled.assertions.iter().map(|each| scope.holds(each)).collect();
        for assertion in (0..verdicts.len()).filter(|at| !verdicts[*at]) {
            sink.event(Event::AssertionFailed { assertion });
        }
        verdicts
    }

    pub(super) fn end(&mut self, terminal: Terminal) {
        self.status = Some(match terminal.ending {
            Ending::Complete => InstanceStatus::Completed,
            Ending::Fail => InstanceStatus::Failed,
        });
        self.terminal = Some(terminal);
    }
}

/// `None` also if no such class is declared.
pub(super) fn fit_class(program: &Program, class: &Text, value: &Value) -> Option<Value> {
    program.classes.get(class)?;
    fit(program, &Type::Class(class.clone()), value).ok()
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
