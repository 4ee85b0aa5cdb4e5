//! The flow graph for people: rules, the handles between them, and the paths that are denied.

use crate::diagram::{Diagram, Outline};
use crate::graph::{Part, Step};
use crate::trace::Need;
use crate::{Policy, Verdict};
use std::collections::HashSet;
use whip_core::ir::Workflow;

fn edge_of(step: &Step) -> (usize, &str, &str, &str) {
    (step.unit, &step.rule, step.verb, &step.handle)
}

impl Verdict {
    /// Takes what was checked.
    pub fn diagram(&self, workflows: &[Workflow], policy: &Policy) -> Diagram {
        let flows = &self.flows;
        let denied: HashSet<_> = self.denials.iter().flat_map(|it| &it.path).map(edge_of).collect();
        let passed = flows.graph.parts().filter_map(|(_, part)| match part {
            Part::Step(step) => Some(step),
            Part::SideStep(step) => Some(step).filter(|step| denied.contains(&edge_of(step))),
            _ => None,
        });
        let sinks = flows.demands.iter().filter(|demand| match demand.need {
            Need::Sink | Need::Seeing => true,
            Need::Readers => denied.contains(&edge_of(&demand.step)),
            Need::Ceiling
            | Need::Trusted
            | Need::TrustedPaths
            | Need::KnownKind
            | Need::Revision => false,
        });
        let mut diagram = Diagram::default();
        for step in passed.chain(sinks.map(|demand| &demand.step)) {
            let Step { rule, handle, verb, .. } = step;
            let workflow = &workflows[step.unit].program.workflow;
            let name = format!("{workflow}.{rule}");
            let rule = diagram.node(&format!("rule {name}"), Outline::Rounded, &name);
            let is = |kind| flows.surface.get(handle).is_some_and(|kinds| kinds.contains(kind));
            let (outline, owner) = match handle.split_once(':') {
                Some(("fact" | "effect" | "thread" | "capacity", _)) => (Outline::Box, &**workflow),
                _ if is("provider") => (Outline::Hexagon, ""),
                _ => (Outline::Cylinder, ""),
            };
            let text = match policy.resources.get(policy.address(handle)) {
                Some(resource) if is("field") || policy.bindings.contains_key(&**handle) => {
                    format!("{handle}\n{}", resource.label)
                }
                _ => handle.to_string(),
            };
            let handle = diagram.node(&format!("handle {owner} {handle}"), outline, &text);
            let (from, to) = if step.is_write { (rule, handle) } else { (handle, rule) };
            diagram.edge(from, to, verb, denied.contains(&edge_of(step)));
        }
        diagram
    }
}
