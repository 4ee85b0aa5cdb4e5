//! The checker's entry points.

use crate::label::PUBLIC;
use crate::trace::{Flows, trace};
use crate::{Denial, Policy, Premise, judge};
use whip_core::ir::Workflow;

/// A policy, and the circumstances in which it is applied.
#[derive(Clone, Debug)]
pub struct Governance {
    pub policy: Policy,
    /// It is signed, or need not be.
    pub honours_crossings: bool,
    pub principal: Option<String>,
}

impl Governance {
    pub fn new(policy: Policy) -> Self {
        Self { policy, honours_crossings: true, principal: None }
    }

    /// The principal's role, if the policy has any party.
    pub(crate) fn ceiling(&self) -> Option<&str> {
        let parties = &self.policy.parties;
        let role = self.principal.as_ref().and_then(|principal| parties.get(principal));
        (!parties.is_empty()).then(|| role.map_or(PUBLIC, |role| role))
    }
}

pub struct Verdict {
    /// With none, the program is accepted.
    pub denials: Vec<Denial>,
    /// The sinks that fail too, past the most denials that are listed.
    pub unlisted: usize,
    pub(crate) flows: Flows,
}

/// Checks every workflow of a bundle. Their programs must be valid.
pub fn check(workflows: &[Workflow], governance: &Governance) -> Verdict {
    run(workflows, &[], governance, None)
}

/// Like [`check`], for an instance that has run the `earlier` programs and may still have their facts.
pub fn check_revision(
    workflows: &[Workflow],
    earlier: &[Workflow],
    governance: &Governance,
) -> Verdict {
    run(workflows, earlier, governance, None)
}

/// An unsound checker, with which a test can show that the premise is needed.
pub fn check_without(premise: Premise, workflows: &[Workflow], governance: &Governance) -> Verdict {
    run(workflows, &[], governance, Some(premise))
}

fn run(
    workflows: &[Workflow],
    earlier: &[Workflow],
    governance: &Governance,
    without: Option<Premise>,
) -> Verdict {
    let all: Vec<_> = workflows.iter().chain(earlier).collect();
    let flows = trace(&all, workflows.len(), &governance.policy, without);
    let (denials, unlisted) = judge::judge(&flows, &all, governance);
    Verdict { denials, unlisted, flows }
}
