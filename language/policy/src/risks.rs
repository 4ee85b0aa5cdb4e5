//! What a policy leaves out, and the statements in it that may not do what their author meant.

use crate::label::{Axis, PUBLIC};
use crate::policy::Mention;
use crate::trace::{Flows, lies_within};
use crate::{Governance, Policy};
use serde::Serialize;
use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fmt;
use whip_core::ir::Workflow;

/// Comparing every name with every other is quadratic, so longer lists get no suggestions.
const MOST_COMPARED: usize = 200;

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
        class.fields.iter().map(move |field| format!("{name}.{}", field.name))
    });
    let policy = &governance.policy;
    let mut risks = Risks { flows, policy, fields: fields.collect(), found: BTreeSet::new() };
    risks.handles();
    risks.addresses();
    risks.roles();
    risks.crossings(governance.honours_crossings);
    risks.overlapping_stores(workflows);
    risks.found.into_iter().collect()
}

impl Risks<'_> {
    fn flag(&mut self, mention: Option<Mention>, subject: &str, message: impl Into<String>) {
        let line = mention.and_then(|mention| self.policy.lines.of(&mention));
        self.found.insert(Risk { line, subject: subject.into(), message: message.into() });
    }

    fn handles(&mut self) {
        let (surface, bindings) = (&self.flows.surface, &self.policy.bindings);
        let mut omitted = Vec::new();
        for (handle, kinds) in surface.iter().filter(|(_, kinds)| !kinds.contains("field")) {
            if !bindings.contains_key(&**handle) {
                let meaning = match kinds.contains("factbase") {
                    true => "has no grant, so it is public, and as trusted as whatever fills it",
                    false => "has no grant, so it is public and untrusted",
                };
                self.flag(None, handle, meaning);
                omitted.push(handle);
            } else if kinds.len() > 1 {
                let message =
                    format!("has one label as a {}", Vec::from_iter(kinds.clone()).join(" and a "));
                self.flag(Some(Mention::Handle(handle.to_string())), handle, message);
            }
        }
        omitted.truncate(MOST_COMPARED);
        for (handle, address) in bindings.iter().filter(|(it, _)| !surface.contains_key(&***it)) {
            let is_near = |known: &str| {
                strsim::osa_distance(&known.to_lowercase(), &handle.to_lowercase()) <= 2
                    || known.rsplit(':').next() == Some(handle)
            };
            let mut message = "is no handle that the program touches".to_string();
            if let Some(known) = omitted.iter().find(|known| is_near(known)) {
                message += &format!("; did you mean `{known}`?");
            }
            if !self.fields.contains(address) {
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

    /// Labels belong to handles, so a second store over the same files is a way round the first.
    fn overlapping_stores(&mut self, workflows: &[Workflow]) {
        let stores = workflows.iter().flat_map(|workflow| &workflow.program.resources.file_stores);
        let stores: BTreeSet<_> = stores.map(|(name, store)| (name, &store.root)).collect();
        let labelled =
            stores.iter().filter(|(name, _)| self.policy.bindings.contains_key(&***name));
        for (name, root) in labelled.take(MOST_COMPARED).collect::<Vec<_>>() {
            for (other, other_root) in &stores {
                if self.policy.label(name) != self.policy.label(other)
                    && (lies_within(root, other_root) || lies_within(other_root, root))
                {
                    self.flag(
                        None,
                        other,
                        format!("shares files with `{name}`, and not its label"),
                    );
                }
            }
        }
    }
}
