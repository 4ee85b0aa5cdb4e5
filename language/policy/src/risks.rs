//! What a policy leaves out, and the statements in it that may not do what their author meant.

use crate::graph::Part;
use crate::label::{Axis, PUBLIC};
use crate::policy::Mention;
use crate::trace::{Flows, labelled_as};
use crate::{Governance, Policy};
use serde::Serialize;
use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fmt;
use whip_core::ir::Workflow;

/// Comparing every name with every other is quadratic, so longer lists get no suggestions.
const MOST_COMPARED: usize = 200;

/// The kinds of resource that keep data, which someone may have forgotten to label.
const HOLDERS: [&str; 5] = ["file_store", "tracker", "source", "capability", "exec"];

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Risk {
    /// The line of the policy, if that was read as text.
    pub line: Option<usize>,
    pub subject: String,
    pub message: String,
}

impl fmt::Display for Risk {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.line.iter().try_for_each(|line| write!(out, "line {line}: "))?;
        write!(out, "`{}` {}", self.subject, self.message)
    }
}

struct Risks<'a> {
    flows: &'a Flows,
    policy: &'a Policy,
    /// Each `Class.field` of the program.
    fields: HashSet<String>,
    found: BTreeSet<Risk>,
}

pub(crate) fn all(flows: &Flows, workflows: &[Workflow], governance: &Governance) -> Vec<Risk> {
    let classes = workflows.iter().flat_map(|workflow| &workflow.program.classes);
    let fields = classes.flat_map(|(name, class)| {
        class.fields.iter().map(move |field| format!("{}.{}", labelled_as(name), field.name))
    });
    let policy = &governance.policy;
    let mut risks = Risks { flows, policy, fields: fields.collect(), found: BTreeSet::new() };
    risks.handles();
    risks.addresses();
    risks.roles();
    risks.crossings(governance.honours_crossings);
    risks.found.into_iter().collect()
}

impl Risks<'_> {
    fn flag(&mut self, mention: Option<Mention>, subject: &str, message: impl Into<String>) {
        let line = mention.and_then(|mention| self.policy.lines.of(&mention));
        self.found.insert(Risk { line, subject: subject.into(), message: message.into() });
    }

    /// One policy serves many programs, so a grant that this one does not use is no risk, unless it
    /// looks like a misspelling. A sink with no grant is none either, since no secret may reach it.
    fn handles(&mut self) {
        let (surface, bindings) = (&self.flows.surface, &self.policy.bindings);
        let omitted = surface.iter().filter(|(it, _)| !bindings.contains_key(&***it));
        let omitted: Vec<_> = omitted.filter(|(_, kinds)| !kinds.contains("field")).collect();
        let read: HashSet<_> = (self.flows.graph.parts())
            .filter_map(|(_, part)| if let Part::Step(step) = part { Some(step) } else { None })
            .filter_map(|step| (!step.is_write).then_some(&step.handle))
            .collect();
        for (handle, kinds) in &omitted {
            if read.contains(handle) && HOLDERS.iter().any(|kind| kinds.contains(kind)) {
                self.flag(
                    None,
                    handle,
                    "is read and has no grant, so what it holds counts as public",
                );
            }
        }
        for (handle, address) in bindings.iter().filter(|(it, _)| !surface.contains_key(&***it)) {
            let is_near = |known: &str| {
                strsim::osa_distance(&known.to_lowercase(), &handle.to_lowercase()) <= 2
                    || known.rsplit(':').next() == Some(handle)
            };
            let near = omitted.iter().take(MOST_COMPARED).find(|(known, _)| is_near(known));
            if let Some((known, _)) = near.filter(|_| !self.fields.contains(address)) {
                let message =
                    format!("is no handle that the program touches; did you mean `{known}`?");
                self.flag(Some(Mention::Handle(handle.clone())), handle, message);
            }
        }
    }

    fn addresses(&mut self) {
        let bound: HashSet<_> = self.policy.bindings.values().collect();
        for (address, resource) in &self.policy.resources {
            let mention = Some(Mention::Address(address.clone()));
            if !self.fields.contains(address) && !bound.contains(address) {
                self.flag(mention, address, "is no field of a class of the program");
            } else if self.fields.contains(address) && !resource.label.vouchers.is_empty() {
                self.flag(mention, address, "is a field, on which `from` has no effect");
            }
        }
    }

    fn roles(&mut self) {
        let policy = self.policy;
        let labels = policy.resources.values().map(|resource| &resource.label);
        let grants = policy.declassifications.iter().chain(&policy.endorsements);
        let roles = (labels.flat_map(|label| label.readers.iter().chain(&label.vouchers)))
            .chain(policy.delegations.iter().flat_map(|it| [&it.actor, &it.acts_for]))
            .chain(grants.map(|grant| &grant.role))
            .chain(policy.parties.values());
        let mut spellings = BTreeMap::<_, BTreeSet<&str>>::new();
        for role in roles.map(String::as_str).chain([PUBLIC]) {
            spellings.entry(role.to_lowercase()).or_default().insert(role);
        }
        for alike in spellings.values() {
            for role in alike.iter().filter(|role| **role != PUBLIC) {
                if let Some(other) = alike.iter().find(|other| *other != role) {
                    let message = format!("is not the role `{other}`, as case matters");
                    self.flag(Some(Mention::Role(role.to_string())), role, message);
                }
            }
        }
        for delegation in policy.delegations.iter().filter(|it| it.actor == PUBLIC) {
            let mention = Some(Mention::Delegation(delegation.clone()));
            self.flag(mention, PUBLIC, "acts for nothing else, so its delegation is ignored");
        }
    }

    fn crossings(&mut self, are_honoured: bool) {
        let policy = self.policy;
        for axis in [Axis::Confidentiality, Axis::Integrity] {
            for grant in policy.crossings(axis) {
                let resource = &*grant.resource;
                let is_known = policy.resources.contains_key(policy.address(resource))
                    || self.flows.surface.contains_key(resource);
                let message = match axis {
                    _ if !is_known => "has a crossing grant, and is no handle or address",
                    Axis::Integrity if grant.role == PUBLIC => {
                        "gains nothing by being endorsed to `public`"
                    }
                    _ if !are_honoured => {
                        "has a crossing grant, which an unsigned policy cannot give"
                    }
                    _ => continue,
                };
                self.flag(Some(Mention::Crossing(axis, grant.clone())), resource, message);
            }
        }
    }
}
