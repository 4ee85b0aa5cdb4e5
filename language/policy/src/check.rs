//! The checker's entry points.

use crate::graph::Part;
use crate::label::PUBLIC;
use crate::trace::{Flows, Unit, Variation, trace};
use crate::{Acts, Denial, Hidden, Policy, Premise, fit, judge};
use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;
use whip_core::ir::{Program, Workflow};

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
    /// What operators have tried on the instance, or now try.
    pub acts: Acts,
    /// The same for each of the other programs, in their order.
    pub others_acts: Vec<Acts>,
    /// The program that a revision is to replace, while that revision is judged.
    pub replaced: Option<Arc<Program>>,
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
            acts: Acts::new(),
            others_acts: vec![],
            replaced: None,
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
    pub hidden: Hidden,
    pub(crate) flows: Flows,
}

/// Checks every workflow of a bundle. Their programs must be valid.
pub fn check(workflows: &[Workflow], governance: &Governance) -> Verdict {
    check_in_store(workflows, &[], &[], governance, None)
}

/// A stricter checker, which does not rely on the priority of rules. The proof's calculus has none.
pub fn check_in_any_order(workflows: &[Workflow], governance: &Governance) -> Verdict {
    run(workflows, &[], &[], governance, Variation { ignores_order: true, ..Variation::default() })
}

/// Like [`check`], for an instance that may still have the facts and open firings of `earlier`
/// programs. The `others` have workflows of the same names, and so the same leases, counters and
/// ledgers. A test can make it unsound by leaving out a premise, to show that it is needed.
pub fn check_in_store(
    workflows: &[Workflow],
    earlier: &[Workflow],
    others: &[Vec<Workflow>],
    governance: &Governance,
    without: Option<Premise>,
) -> Verdict {
    run(workflows, earlier, others, governance, Variation { without, ..Variation::default() })
}

fn run(
    workflows: &[Workflow],
    earlier: &[Workflow],
    others: &[Vec<Workflow>],
    governance: &Governance,
    variation: Variation,
) -> Verdict {
    let bundles = [(workflows, 0), (earlier, 0)].into_iter();
    let bundles = bundles.chain(others.iter().map(Vec::as_slice).zip(1..));
    let all = bundles.flat_map(|(all, bundle)| all.iter().map(move |workflow| (workflow, bundle)));
    let unit =
        |(at, (workflow, bundle))| Unit { workflow, bundle, is_judged: at < workflows.len() };
    let units: Vec<_> = all.enumerate().map(unit).collect();
    let flows = trace(&units, governance, variation);
    let (mut denials, unlisted, hidden) = judge::judge(&flows, &units, governance);
    let steps = flows.graph.parts().filter_map(|(_, part)| match part {
        Part::Step(step) => Some(step),
        _ => None,
    });
    let steps = flows.demands.iter().map(|demand| &demand.step).chain(steps);
    denials.splice(..0, fit::denials(&flows.surface, steps, workflows, governance));
    Verdict { denials, unlisted, hidden, flows }
}
