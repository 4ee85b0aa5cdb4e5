//! Applies `revise`: exports the state, adapts it to the new program, and imports it again.

use super::{Instance, Optimized};
use crate::compile::Compiled;
use crate::history::{heir, rule_in};
use crate::value::fit::fit;
use hashbrown::HashMap;
use std::collections::BTreeSet;
use whip_core::command::{CancelPolicy, Incompatibility, Refusal};
use whip_core::event::Event;
use whip_core::ir::{IR_VERSION, Program, Type};
use whip_core::kernel::Sink;
use whip_core::state::{EffectStatus, Fact, FactId, Revision, Settled, Snapshot, Tuple};
use whip_core::value::Value;

impl Optimized {
    pub(super) fn revise(
        &mut self,
        revision: Revision,
        policy: CancelPolicy,
        sink: &mut dyn Sink,
    ) -> Result<(), Refusal> {
        self.begin_epoch(&revision)?;
        sink.event(Event::Revised(revision));
        self.instance.cancel_pending(&self.compiled, policy, sink);
        Ok(())
    }

    pub(super) fn begin_epoch(&mut self, revision: &Revision) -> Result<(), Refusal> {
        self.instance.require_unfinished()?;
        let old = self.instance.store.active();
        if !is_well_formed(old, revision) {
            return Err(Refusal::InvalidValue);
        }
        let mut state = self.state()?;
        let mut problems = interface_problems(old, &revision.program);
        problems.extend(state.facts.iter().filter_map(|f| fact_problem(old, &revision.program, f)));
        problems.extend(input_problems(old, &revision.program, &state));
        if !problems.is_empty() {
            return Err(Refusal::Incompatible { problems: problems.into_iter().collect() });
        }
        state.fired = inherited_tuples(&state, revision);
        state.timeline.version = revision.version.clone();
        state.timeline.epoch += 1;
        state.revisions.push(revision.clone());
        self.adopt(self.rebuilt(&state).map_err(|_| Refusal::InvalidValue)?);
        Ok(())
    }
}

impl Instance {
    /// Applies `revise-cancel`: waiting effects are cancelled, and running ones may be asked to
    /// stop.
    fn cancel_pending(&mut self, compiled: &Compiled, policy: CancelPolicy, sink: &mut dyn Sink) {
        if policy == CancelPolicy::Keep {
            return;
        }
        for id in self.effects.pending().map(|effect| effect.request.id).collect::<Vec<_>>() {
            if self.rule_of(compiled, id).body.resolved.contains(&self.effects[id].request.site) {
                continue;
            }
            let effect = &mut self.effects[id];
            if effect.status != EffectStatus::Running {
                self.interrupt(compiled, id, (Settled::Cancelled, "cancelled by revision"), sink);
            } else if policy == CancelPolicy::Running && !effect.cancel_requested {
                effect.cancel_requested = true;
                sink.event(Event::CancelRequested { effect: id });
            }
        }
    }
}

/// Whether the new program is valid, and each carry goes from a rule that it drops to one that it adds.
pub(super) fn is_well_formed(old: &Program, revision: &Revision) -> bool {
    let new = &*revision.program;
    let only = |has, lacks, name| rule_in(has, name).is_some() && rule_in(lacks, name).is_none();
    new.ir_version == IR_VERSION
        && new.validate().is_ok()
        && revision.carry.iter().all(|(from, to)| only(old, new, from) && only(new, old, to))
}

/// `revise-incompatible`, as far as the two programs decide it.
fn interface_problems(old: &Program, new: &Program) -> BTreeSet<Incompatibility> {
    let mut problems = BTreeSet::new();
    if new.workflow != old.workflow {
        problems.insert(Incompatibility::RootWorkflowChanged(new.workflow.clone()));
    }
    for input in &new.inputs {
        if old.inputs.iter().all(|each| each.name != input.name) {
            problems.insert(Incompatibility::InputContractAdded(input.name.clone()));
        }
    }
    let kinds =
        [(&old.inputs, &new.inputs), (&old.outputs, &new.outputs), (&old.failures, &new.failures)];
    for (before, after) in kinds {
        problems.extend(before.iter().filter_map(|contract| {
            let name = contract.name.clone();
            match after.iter().find(|each| each.name == name) {
                None => Some(Incompatibility::ContractRemoved(name)),
                Some(kept) if kept.ty != contract.ty => {
                    Some(Incompatibility::ContractChanged(name))
                }
                Some(_) => None,
            }
        }));
    }
    problems
}

/// A type keeps its name when its variants or fields change, so a kept input may stop fitting it.
fn input_problems(old: &Program, new: &Program, state: &Snapshot) -> Vec<Incompatibility> {
    let mut read = new.inputs_read();
    read.retain(|input| old.inputs.iter().any(|each| each.name == input.name));
    read.retain(|it| fit(new, &it.ty, state.input.get(&it.name).unwrap_or(&Value::Null)).is_err());
    read.iter().map(|input| Incompatibility::ContractChanged(input.name.clone())).collect()
}

fn fact_problem(old: &Program, new: &Program, fact: &Fact) -> Option<Incompatibility> {
    let class = fact.name.clone();
    if new.classes.contains_key(&class) {
        let fits = fit(new, &Type::Class(class.clone()), &fact.value).is_ok();
        (!fits).then_some(Incompatibility::ActiveFactIncompatible(class))
    } else {
        old.classes.contains_key(&class).then_some(Incompatibility::ActiveFactSchemaRemoved(class))
    }
}

/// The fired tuples that pass to an heir, sorted. Two rules can have one heir.
fn inherited_tuples(state: &Snapshot, revision: &Revision) -> Vec<Tuple> {
    let mut heirs = HashMap::new();
    let withdrawn: HashMap<_, _> = state.withdrawn.values().map(|fact| (fact.id, fact)).collect();
    let fact = |id: &FactId| live_fact(&state.facts, *id).or_else(|| withdrawn.get(id).copied());
    let inherited = state.fired.iter().filter_map(|tuple| {
        let heir = (*heirs.entry(&tuple.rule).or_insert_with(|| heir(revision, &tuple.rule)))?;
        let names = tuple.facts.iter().map(|id| fact(id).map(|fact| &fact.name));
        let is_matched = names.eq(heir.patterns.iter().map(|pattern| Some(&pattern.fact)));
        is_matched.then(|| Tuple { rule: heir.name.clone(), facts: tuple.facts.clone() })
    });
    inherited.collect::<BTreeSet<_>>().into_iter().collect()
}

/// `facts` is sorted by ordinal.
pub(super) fn live_fact(facts: &[Fact], id: FactId) -> Option<&Fact> {
    facts.binary_search_by_key(&id, |fact| fact.id).ok().map(|at| &facts[at])
}
