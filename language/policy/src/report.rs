//! The guarantee report: what a policy holds a program to, and what it takes on trust.

use crate::graph::{Node, Reach, Source, SourceKind};
use crate::label::{Label, spelled};
use crate::risks::{self, Risk};
use crate::{Governance, Verdict};
use serde::Serialize;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use whip_core::Text;
use whip_core::ir::Workflow;

/// A chain of rules that each add a source would otherwise make the report quadratic.
const MOST_SOURCES: usize = 32;

pub const UNTRACKED: [&str; 2] = ["elapsed time", "whether a run ends at all"];

#[derive(Clone, Debug, Serialize)]
pub struct Report {
    pub guaranteed_invariants: Vec<Invariant>,
    pub violations_caught: usize,
    pub flagged_risks: Vec<Risk>,
    pub trusted_surface: Vec<Trust>,
    pub cleared_principals: Vec<Principal>,
    pub information_flow_surface: Vec<Text>,
    pub fact_provenance: Vec<Provenance>,
    pub flow_signature: Vec<Provenance>,
    pub untracked_channels: [&'static str; UNTRACKED.len()],
}

#[derive(Clone, Debug, Serialize)]
pub struct Invariant {
    pub address: String,
    pub handles: Vec<String>,
    #[serde(flatten)]
    pub label: Label,
}

#[derive(Clone, Debug, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Trust {
    Grant { crossing: &'static str, resource: String, role: String, honoured: bool },
    Coercion { workflow: Text, rule: Text, name: Text, marks: Vec<Text>, carries: Sources },
}

#[derive(Clone, Debug, Serialize)]
pub struct Principal {
    pub provider: String,
    #[serde(flatten)]
    pub label: Label,
}

#[derive(Clone, Debug, Serialize)]
pub struct Provenance {
    pub workflow: Text,
    pub name: String,
    #[serde(flatten)]
    pub sources: Sources,
}

#[derive(Clone, Debug, Serialize)]
pub struct Sources {
    /// A model's output is `output:PROVIDER`.
    pub sources: BTreeSet<String>,
    pub has_more: bool,
}

impl Verdict {
    fn sources(&self, reaches: &[Reach], nodes: &[Node]) -> Sources {
        let reaches = || nodes.iter().map(|node| &reaches[node.index()]);
        let leaves: BTreeSet<_> = reaches().flat_map(|reach| &reach.sources).collect();
        let name = |Source { name, kind }: &Source| match kind {
            SourceKind::Output => format!("output:{name}"),
            _ => name.to_string(),
        };
        let sources = leaves.into_iter().filter_map(|leaf| self.flows.graph.source_at(*leaf));
        Sources { sources: sources.map(name).collect(), has_more: reaches().any(|it| it.has_more) }
    }

    /// Takes what was checked.
    pub fn report(&self, workflows: &[Workflow], governance: &Governance) -> Report {
        let (flows, policy) = (&self.flows, &governance.policy);
        let reaches = flows.graph.reaches(MOST_SOURCES);
        let provenance = |workflow: &Text, name: String, nodes: &[Node]| Provenance {
            workflow: workflow.clone(),
            name,
            sources: self.sources(&reaches, nodes),
        };
        let mut handles = BTreeMap::<_, Vec<_>>::new();
        for (handle, address) in &policy.bindings {
            handles.entry(address).or_default().push(handle.clone());
        }
        let marked = policy.resources.iter().filter(|(_, resource)| resource.principal);
        let marked = marked.filter_map(|(address, _)| handles.get(address)).flatten().cloned();
        let asked = flows.surface.iter().filter(|(_, kinds)| kinds.contains("provider"));
        let providers: BTreeSet<_> =
            asked.map(|(name, _)| name.to_string()).chain(marked).collect();
        let invariants = policy.resources.iter().map(|(address, resource)| Invariant {
            address: address.clone(),
            handles: handles.remove(address).unwrap_or_default(),
            label: resource.label.clone(),
        });
        let crossings =
            [("declassify", &policy.declassifications), ("endorse", &policy.endorsements)];
        let grants = crossings.into_iter().flat_map(|(crossing, grants)| {
            grants.iter().map(move |grant| Trust::Grant {
                crossing,
                resource: grant.resource.clone(),
                role: grant.role.clone(),
                honoured: governance.honours_crossings,
            })
        });
        let coercions = flows.marked.iter().map(|(step, marks, carried)| Trust::Coercion {
            workflow: workflows[step.unit].program.workflow.clone(),
            rule: step.rule.clone(),
            name: step.handle.clone(),
            marks: marks.clone(),
            carries: self.sources(&reaches, carried.as_slice()),
        });
        Report {
            guaranteed_invariants: invariants.collect(),
            violations_caught: self.denials.len() + self.unlisted,
            flagged_risks: risks::all(flows, workflows, governance),
            trusted_surface: grants.chain(coercions).collect(),
            cleared_principals: (providers.into_iter())
                .map(|provider| Principal { label: policy.label(&provider).clone(), provider })
                .collect(),
            information_flow_surface: flows.surface.keys().cloned().collect(),
            fact_provenance: (flows.provenance.iter())
                .map(|((workflow, class), nodes)| {
                    provenance(workflow, format!("fact:{class}"), nodes)
                })
                .collect(),
            flow_signature: (flows.signature.iter())
                .map(|((workflow, field), nodes)| provenance(workflow, field.clone(), nodes))
                .collect(),
            untracked_channels: UNTRACKED,
        }
    }
}

fn section<T: fmt::Display>(out: &mut fmt::Formatter, title: &str, lines: &[T]) -> fmt::Result {
    writeln!(out, "  {title}:{}", if lines.is_empty() { " none" } else { "" })?;
    lines.iter().try_for_each(|line| writeln!(out, "    - {line}"))
}

impl fmt::Display for Report {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        writeln!(out, "guarantee report")?;
        section(out, "guaranteed invariants", &self.guaranteed_invariants)?;
        writeln!(out, "  violations caught: {}", self.violations_caught)?;
        section(out, "flagged risks", &self.flagged_risks)?;
        section(out, "trusted surface", &self.trusted_surface)?;
        section(out, "cleared principals", &self.cleared_principals)?;
        section(out, "information-flow surface", &self.information_flow_surface)?;
        section(out, "fact provenance", &self.fact_provenance)?;
        section(out, "flow signature", &self.flow_signature)?;
        section(out, "not tracked", &self.untracked_channels)
    }
}

impl fmt::Display for Invariant {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self.handles.join(", ").as_str() {
            "" => write!(out, "{}: {}", self.address, self.label),
            handles => write!(out, "{} ({handles}): {}", self.address, self.label),
        }
    }
}

impl fmt::Display for Trust {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Grant { crossing, resource, role, honoured } => {
                let note = if *honoured { "" } else { " (ignored: the policy is not signed)" };
                write!(out, "{crossing} {resource} to {role}{note}")
            }
            Self::Coercion { workflow, rule, name, marks, carries } => {
                write!(
                    out,
                    "{workflow}.{rule}: {name} is {} and carries {carries}",
                    marks.join(", ")
                )
            }
        }
    }
}

impl fmt::Display for Principal {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let (readers, vouchers) = (spelled(&self.label.readers), spelled(&self.label.vouchers));
        write!(out, "{} may see {readers} data; its output is from {vouchers}", self.provider)
    }
}

impl fmt::Display for Provenance {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{} {} <- {}", self.workflow, self.name, self.sources)
    }
}

impl fmt::Display for Sources {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        if self.sources.is_empty() {
            return out.write_str("no source");
        }
        let listed = Vec::from_iter(self.sources.iter().map(String::as_str)).join(", ");
        write!(out, "{listed}{}", if self.has_more { " and more" } else { "" })
    }
}
