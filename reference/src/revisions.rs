//! Changing the program of a live instance.

use crate::state::{heir, rule_named};
use crate::{Reference, Written};
use std::collections::BTreeSet;
use std::sync::Arc;
use whip_core::Text;
use whip_core::command::{CancelPolicy, Incompatibility, Refusal};
use whip_core::event::Event;
use whip_core::ir::{Contract, Program, Statement, Type};
use whip_core::semantic_rule::SemanticRule;
use whip_core::state::{Carry, Effect, EffectStatus, FiringId, Revision, Settled};

impl Reference {
    /// `revise`: begins the next epoch, with another program.
    pub(crate) fn revise(
        &self,
        version: &Text,
        program: &Arc<Program>,
        carry: &Carry,
        cancel: CancelPolicy,
    ) -> Written {
        self.unfinished()?;
        let has =
            |rule| [self.state.program(), program].map(|each| rule_named(each, rule).is_some());
        let renames =
            carry.iter().all(|(old, new)| has(old) == [true, false] && has(new) == [false, true]);
        self.note(SemanticRule::Revise);
        if program.validate().is_err() || !renames {
            return Err(Refusal::InvalidValue);
        }
        self.revise_incompatible(program)?;
        let mut events = vec![Event::Revised(Revision {
            replaces: self.state.timeline().version.clone(),
            version: version.clone(),
            program: program.clone(),
            carry: carry.clone(),
        })];
        self.revise_cancel(cancel, &mut events);
        Ok(events)
    }

    /// `revise-incompatible`: the contracts stay, and each live fact and input that is read still fits.
    fn revise_incompatible(&self, new: &Program) -> Result<(), Refusal> {
        let (old, mut problems) = (self.state.program(), BTreeSet::new());
        if new.workflow != old.workflow {
            problems.insert(Incompatibility::RootWorkflowChanged(new.workflow.clone()));
        }
        let added = new.inputs.iter().filter(|input| named(&old.inputs, &input.name).is_none());
        problems.extend(added.map(|input| Incompatibility::InputContractAdded(input.name.clone())));
        for (before, after) in [
            (&old.inputs, &new.inputs),
            (&old.outputs, &new.outputs),
            (&old.failures, &new.failures),
        ] {
            problems.extend(before.iter().filter_map(|Contract { name, ty }| {
                match named(after, name) {
                    None => Some(Incompatibility::ContractRemoved(name.clone())),
                    Some(kept) => {
                        (kept.ty != *ty).then(|| Incompatibility::ContractChanged(name.clone()))
                    }
                }
            }));
        }
        for Contract { name, ty } in new.inputs_read() {
            let given = self.state.input.get(name).cloned().unwrap_or_default();
            if named(&old.inputs, name).is_some() && self.fit(new, &given, ty).is_err() {
                problems.insert(Incompatibility::ContractChanged(name.clone()));
            }
        }
        for fact in self.state.facts.values() {
            let class = fact.name.clone();
            if new.classes.contains_key(&class) {
                let misfit = self.fit(new, &fact.value, &Type::Class(class.clone())).err();
                problems.extend(misfit.map(|_| Incompatibility::ActiveFactIncompatible(class)));
            } else if old.classes.contains_key(&class) {
                problems.insert(Incompatibility::ActiveFactSchemaRemoved(class));
            }
        }
        let (refused, problems) = (!problems.is_empty(), problems.into_iter().collect());
        self.refuse(SemanticRule::ReviseIncompatible, refused, Refusal::Incompatible { problems })
    }

    /// `revise-cancel`: waiting effects are cancelled; a run can only be asked to stop.
    fn revise_cancel(&self, policy: CancelPolicy, events: &mut Vec<Event>) {
        let is_scope = |effect: &Effect| {
            let mut statements = self.rule_of(effect.firing).statements();
            statements
                .any(|it| matches!(it, Statement::Resolve(r) if r.site == effect.request.site))
        };
        for effect in
            self.state.unsettled().filter(|e| policy != CancelPolicy::Keep && !is_scope(e))
        {
            self.note(SemanticRule::ReviseCancel);
            if effect.status != EffectStatus::Running {
                let summary = "cancelled by revision";
                self.then(events, |later| later.interrupt(effect, Settled::Cancelled, summary));
            } else if policy == CancelPolicy::Running && !effect.cancel_requested {
                events.push(Event::CancelRequested { effect: effect.request.id });
            }
        }
    }

    /// `keep-version`: a firing's program is that of the epoch in which it began.
    pub(crate) fn keep_version(&self, firing: FiringId) -> &Program {
        let epoch = self.state.epoch_of(firing);
        self.noting(SemanticRule::KeepVersion, epoch < self.state.timeline().epoch);
        self.state.program_at(epoch)
    }

    /// The active rule with which a firing ranks, unless a revision has removed its line.
    pub(crate) fn heir_of(&self, firing: FiringId) -> Option<&str> {
        let firing = &self.state.firings[&firing];
        let mut since = self.state.revisions.iter().skip(firing.epoch as usize);
        since.try_fold(&*firing.rule, |rule, revision| Some(&*heir(revision, rule)?.name))
    }
}

fn named<'a>(contracts: &'a [Contract], name: &Text) -> Option<&'a Contract> {
    contracts.iter().find(|contract| contract.name == *name)
}
