//! Facts that come from outside, and assertions about the state.

use crate::compare::equal;
use crate::eval::Scope;
use crate::fit::fitted_fields;
use crate::{Reference, Written};
use whip_core::Text;
use whip_core::command::{Refusal, Reply};
use whip_core::event::{Event, Origin};
use whip_core::ir::{Contract, Field, Type};
use whip_core::semantic_rule::SemanticRule;
use whip_core::state::Fact;
use whip_core::value::Value;

impl Reference {
    /// `start`: the input fits the contract, and each class input becomes a fact.
    pub(crate) fn start(&self, instance: &Text, version: &Text, input: &Value) -> Written {
        let input = self.fitted_input(input).ok_or(Refusal::InvalidValue)?;
        self.note(SemanticRule::Start);
        let mut events = vec![
            Event::Created { instance: instance.clone(), version: version.clone() },
            Event::Started { input: input.clone() },
        ];
        let mut facts: Vec<Fact> = vec![];
        for Contract { name, ty } in &self.state.program().inputs {
            let value = input.field(name).clone();
            if let Type::Class(class) = ty
                && !facts.iter().any(|fact| fact.name == *class && equal(&fact.value, &value))
            {
                let fact = Fact { id: facts.len() as u64 + 1, name: class.clone(), value };
                facts.push(fact.clone());
                events.push(Event::Derived { fact, origin: Origin::Input(name.clone()) });
            }
        }
        Ok(events)
    }

    fn fitted_input(&self, input: &Value) -> Option<Value> {
        let as_field = |Contract { name, ty }| Field { name, ty, key: false, when: None };
        let fields: Vec<Field> =
            self.state.program().inputs.iter().cloned().map(as_field).collect();
        match input {
            Value::Object(given) if input.within_limits() => {
                fitted_fields(self.state.program(), given, &fields)
            }
            _ => None,
        }
    }

    /// `admit`: an outside fact is identified by its key, not by its content.
    pub(crate) fn admit(&self, class: &Text, value: &Value, key: &Text) -> Written {
        self.unfinished()?;
        if self.admit_repeat(key) {
            return Ok(vec![]);
        }
        if !self.state.program().classes.contains_key(class) || !self.readmit(class, key) {
            return Err(Refusal::InvalidValue);
        }
        let value = self
            .fit(self.state.program(), value, &Type::Class(class.clone()))
            .or(Err(Refusal::InvalidValue))?;
        self.note(SemanticRule::Admit);
        let fact = Fact { id: self.state.last_fact + 1, name: class.clone(), value };
        Ok(vec![Event::Derived { fact, origin: Origin::Admitted(key.clone()) }])
    }

    /// `admit-repeat`: a key admits once, until it is withdrawn.
    fn admit_repeat(&self, key: &Text) -> bool {
        let taken =
            self.state.admitted.contains_key(key) && !self.state.withdrawn.contains_key(key);
        self.noting(SemanticRule::AdmitRepeat, taken)
    }

    /// `withdraw`: takes back a key's fact, if that is live.
    pub(crate) fn withdraw(&self, key: &Text) -> Written {
        self.unfinished()?;
        let live = self.state.admitted.get(key).filter(|id| self.state.facts.contains_key(*id));
        self.noting(SemanticRule::Withdraw, live.is_some());
        Ok(Vec::from_iter(live.map(|fact| Event::Withdrawn { key: key.clone(), fact: *fact })))
    }

    /// `readmit`: a withdrawn key takes only its old class, since the fold keeps its fired tuples.
    fn readmit(&self, class: &Text, key: &Text) -> bool {
        let old = self.state.withdrawn.get(key);
        old.is_none_or(|old| self.noting(SemanticRule::Readmit, old.name == *class))
    }

    /// `assert`: an assertion only reads.
    pub(crate) fn assert(&self) -> (Vec<Event>, Reply) {
        let (mut events, mut verdicts) = (vec![], vec![]);
        for (position, assertion) in self.state.program().assertions.iter().enumerate() {
            self.note(SemanticRule::Assert);
            verdicts.push(self.holds(&assertion.condition, Scope::new(self.state.program(), &[])));
            if !verdicts[position] {
                events.push(Event::AssertionFailed { assertion: position });
            }
        }
        (events, Reply::Asserted(verdicts))
    }
}
