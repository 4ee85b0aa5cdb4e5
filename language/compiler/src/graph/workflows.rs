//! Checks across workflows: who invokes whom, and who is whose tool.

use super::cyclic_edges;
use crate::declare::Interface;
use crate::diagnostic::{Code, Diagnostics, Span};
use crate::syntax::tree::Name;
use indexmap::IndexMap;
use whip_core::Text;

/// How one workflow reaches beyond itself.
#[derive(Clone, Default)]
pub(crate) struct Links {
    pub invokes: Vec<Name>,
    /// The tools of its agents, but for those of packages.
    pub tools: Vec<Name>,
    /// Each place where it waits for the outside, with what it waits for.
    pub waits: Vec<(Span, &'static str)>,
}

/// `links` is in the order of `workflows`.
pub(crate) fn check(
    workflows: &IndexMap<Text, Interface>,
    links: &[Links],
    diagnostics: &mut Diagnostics,
) {
    let tag = |name: &Name, tag| workflows.get(&name.text)?.written.annotations.tag(tag);
    for (Interface { written, .. }, links) in workflows.values().zip(links) {
        for child in &links.invokes {
            if tag(child, "private").is_some() {
                let message = format!("`{child}` is `@private`, so it can only be the root");
                diagnostics.report(
                    Code::InvokePrivateWorkflow,
                    child.span,
                    message,
                    "remove its tag",
                );
            } else if tag(child, "service").is_some() {
                let message = format!("`{child}` is a `@service`, so it may never give a result");
                let suggestion =
                    "start it as an instance of its own, and reach it with `emit signal`";
                diagnostics.report(
                    Code::InvokeAwaitsServiceWorkflow,
                    child.span,
                    message,
                    suggestion,
                );
            }
        }
        for tool in links.tools.iter().filter(|tool| tag(tool, "tool").is_none()) {
            let message =
                format!("`{tool}` is not a `@tool` workflow of this program or of a package");
            let all = workflows.values().map(|workflow| &workflow.written.name);
            let known = all.filter(|name| tag(name, "tool").is_some()).map(|name| &name.text);
            diagnostics.unknown(
                Code::InvalidToolGrant,
                tool,
                message,
                known,
                "tag a workflow `@tool`",
            );
        }
        if written.annotations.tag("tool").is_some() {
            check_convergence(
                &written.name,
                written.annotations.tag("service"),
                links,
                diagnostics,
            );
        }
    }
    for child in on_cycles(workflows, links.iter().map(|links| &links.invokes)) {
        let message = format!("invoking `{child}` leads back to this workflow");
        let suggestion = "to repeat work, record a fact and let a rule match it";
        diagnostics.report(
            Code::UnboundedWorkflowInvocationRecursion,
            child.span,
            message,
            suggestion,
        );
    }
    for tool in on_cycles(workflows, links.iter().map(|links| &links.tools)) {
        let message = format!("the tool `{tool}` leads back to a workflow that has this agent");
        let suggestion = "remove it, or declare the agent inside the workflow that needs it";
        diagnostics.report(Code::UnboundedToolGrantRecursion, tool.span, message, suggestion);
    }
}

/// A turn waits for its tool, so a tool must end without help.
fn check_convergence(
    tool: &Name,
    service: Option<&Name>,
    links: &Links,
    diagnostics: &mut Diagnostics,
) {
    if let Some(tag) = service {
        let message = format!("`{tool}` is a tool, which must end, and a service, which need not");
        diagnostics.report(Code::TagConflict, tag.span, message, "keep one of the two tags");
    }
    let children = links.invokes.iter().map(|child| (child.span, "another workflow"));
    for (span, awaited) in children.chain(links.waits.iter().copied()) {
        let message = format!("`{tool}` is a tool, so it cannot wait for {awaited}");
        let suggestion = "do this in the workflow whose agent uses the tool";
        diagnostics.report(Code::ToolNotConvergent, span, message, suggestion);
    }
}

/// The names that lead back to the workflow that they stand in.
fn on_cycles<'l>(
    workflows: &IndexMap<Text, Interface>,
    targets: impl Iterator<Item = &'l Vec<Name>>,
) -> Vec<&'l Name> {
    let named =
        targets.enumerate().flat_map(|(from, names)| names.iter().map(move |name| (from, name)));
    let edges =
        named.filter_map(|(from, name)| Some((from, workflows.get_index_of(&name.text)?, name)));
    let edges: Vec<_> = edges.collect();
    let is_cyclic = cyclic_edges(workflows.len(), edges.iter().map(|(from, to, _)| (*from, *to)));
    edges.iter().filter(|(from, to, _)| is_cyclic(*from, *to)).map(|(.., name)| *name).collect()
}
