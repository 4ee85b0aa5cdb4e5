//! The checker's entry points.

use crate::graph::Part;
use crate::label::PUBLIC;
use crate::trace::{Flows, trace};
use crate::{Denial, Policy, Premise, fit, judge};
use std::collections::BTreeSet;
use std::path::PathBuf;
use whip_core::ir::Workflow;

/// A policy, and the circumstances in which it is applied.
#[derive(Clone, Debug)]
pub struct Governance {
    pub policy: Policy,
    /// It is signed, or need not be.
    pub honours_crossings: bool,
    pub principal: Option<String>,
    /// The project's folder, where the relative paths of programs and addresses begin.
    pub folder: PathBuf,
    /// That of the policy's file. A relative address also names what it leads to from there.
    pub policy_folder: Option<PathBuf>,
    /// The roots that other programs have declared under the policy's handles.
    pub roots: BTreeSet<(String, PathBuf)>,
}

impl Governance {
    pub fn new(policy: Policy) -> Self {
        let (folder, roots) = (".".into(), BTreeSet::new());
        Self {
            policy,
            honours_crossings: true,
            principal: None,
            folder,
            policy_folder: None,
            roots,
        }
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
    let (mut denials, unlisted) = judge::judge(&flows, &all, governance);
    let steps = flows.graph.parts().filter_map(|(_, part)| match part {
        Part::Step(step) => Some(step),
        _ => None,
    });
    let steps = flows.demands.iter().map(|demand| &demand.step).chain(steps);
    denials.splice(..0, fit::denials(&flows.surface, steps, workflows, governance));
    Verdict { denials, unlisted, flows }
}
