//! The state of an instance, its start and its end.

use super::admissions::{Admissions, Dormant};
use super::draft::Draft;
use super::effects::Effects;
use super::firings::Firings;
use crate::compile::Compiled;
use crate::history::History;
use crate::matcher::Matcher;
use crate::store::{FIRST_PATTERN, RelationId, Row, Store};
use crate::value::fit::fit;
use whip_core::Text;
use whip_core::event::{Event, Origin};
use whip_core::ir::{Ending, Program, Type};
use whip_core::kernel::Sink;
use whip_core::state::{EffectId, Fact, FactId, FiringId, InstanceStatus, Terminal};
use whip_core::value::Value;

/// All of an instance's mutable state, except for its checkpoints.
pub(super) struct Instance {
    /// `None` before the start.
    pub status: Option<InstanceStatus>,
    pub history: History,
    pub terminal: Option<Terminal>,
    pub last_fact: FactId,
    pub last_firing: FiringId,
    pub admissions: Admissions,
    pub store: Store,
    pub matcher: Matcher,
    /// The outcome facts that no rule reads, and that so have no relation.
    pub unread: Vec<Fact>,
    /// Those that are the record of a completed turn, and its effect.
    pub unread_turns: Vec<(FactId, EffectId)>,
    pub dormant: Dormant,
    pub effects: Effects,
    pub firings: Firings,
    pub draft: Draft,
    /// How often each rule has fired in the present step. All counts are zero between steps.
    pub fired_in_step: Vec<u64>,
}

impl Instance {
    pub(super) fn new(compiled: &Compiled, store: Store) -> Self {
        let rules = compiled.active_rules().len();
        Self {
            status: None,
            history: History::new(&Text::default(), &Text::default()),
            terminal: None,
            last_fact: 0,
            last_firing: 0,
            admissions: Admissions::default(),
            matcher: Matcher::new(compiled, &store),
            store,
            unread: vec![],
            unread_turns: vec![],
            draft: Draft::default(),
            dormant: Dormant::default(),
            effects: Effects::default(),
            firings: Firings::default(),
            fired_in_step: vec![0; rules],
        }
    }

    /// The input has been fitted.
    pub(super) fn start(
        &mut self,
        compiled: &Compiled,
        history: History,
        input: &Value,
        sink: &mut dyn Sink,
    ) {
        let program = self.store.active().clone();
        let (instance, version) =
            (history.timeline.instance.clone(), history.version_of(0).clone());
        sink.event(Event::Created { instance, version });
        sink.event(Event::Started { input: input.clone() });
        (self.status, self.history) = (Some(InstanceStatus::Running), history);
        for contract in &program.inputs {
            let Type::Class(class) = &contract.ty else { continue };
            let Some(relation) = compiled.facts_named(class) else { continue };
            let value = input.field(&contract.name);
            let cells = self.store.relations[relation].to_cells(value, &mut self.store.pool);
            let id = self.last_fact + 1;
            let row = self.store.arena.append(id, &cells);
            if self.store.insert_new(compiled.target(relation), id, row) {
                self.last_fact = id;
                let fact = Fact { id, name: class.clone(), value: value.clone() };
                sink.event(Event::Derived { fact, origin: Origin::Input(contract.name.clone()) });
            }
        }
    }

    pub(super) fn derive(
        &mut self,
        compiled: &Compiled,
        name: Text,
        value: Value,
        origin: Origin,
        sink: &mut dyn Sink,
    ) {
        let fact = Fact { id: self.last_fact + 1, name, value };
        self.add_fact(compiled, &fact);
        sink.event(Event::Derived { fact, origin });
    }

    /// Adds a fact, even if equal content is live.
    pub(super) fn add_fact(&mut self, compiled: &Compiled, fact: &Fact) {
        debug_assert!(self.last_fact < fact.id, "an ordinal is never given out twice");

        self.last_fact = fact.id;
        let Some(relation) = compiled.facts_named(&fact.name) else {
            return self.unread.push(fact.clone());
        };
        let cells = self.store.relations[relation].to_cells(&fact.value, &mut self.store.pool);
        self.store.insert(compiled.target(relation), fact.id, &cells);
    }

    /// Removes a row that no `done` may have been compiled for.
    pub(super) fn remove_fact(&mut self, compiled: &Compiled, relation: RelationId, row: Row) {
        if !std::mem::replace(&mut self.store.relations[relation].can_shrink, true) {
            self.matcher.start_over(&mut self.store);
        }
        self.store.remove(compiled.target(relation), row);
    }

    /// The rows that are in the registers of this many patterns.
    #[inline(always)]
    pub(super) fn tuple(&self, patterns: usize) -> &[Row] {
        &self.store.rows[FIRST_PATTERN..][..patterns]
    }

    pub(super) fn ordinals(&self, tuple: &[Row]) -> impl Iterator<Item = FactId> {
        tuple.iter().map(|row| self.store.arena.id(*row))
    }

    pub(super) fn assert(&mut self, compiled: &Compiled, sink: &mut dyn Sink) -> Vec<bool> {
        let verdicts: Vec<_> =
            compiled.assertions.iter().map(|it| it.holds(&mut self.store)).collect();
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

pub(super) fn fit_input(program: &Program, input: &Value) -> Option<Value> {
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
