//! The envelope's JSON form. It is a stored format, so it has types of its own.

use crate::label::{Axis, Label, Roles, role_set};
use crate::policy::{self, CrossingGrant, Policy};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};

/// Version 1 has no `kinds`.
pub(super) const VERSION: u64 = 2;

#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Form {
    /// Envelopes that have only a hash predate it.
    envelope_version: Option<u64>,
    bindings: BTreeMap<String, String>,
    kinds: BTreeMap<String, BTreeSet<String>>,
    resources: BTreeMap<String, Resource>,
    delegations: Vec<Delegation>,
    declassifications: Vec<Grant>,
    endorsements: Vec<Grant>,
    parties: BTreeMap<String, String>,
    #[serde(skip_serializing)]
    pub attestation: Option<Attestation>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Attestation {
    pub envelope_hash: String,
    pub signer: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub signature: Option<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Resource {
    reader: Roles,
    writer: Roles,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    principal: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Delegation {
    actor: String,
    acts_for: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    axis: Option<Axis>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Grant {
    resource: String,
    role: String,
}

impl Form {
    pub fn of(policy: Policy) -> Self {
        let resource = |(address, policy::Resource { label, principal })| {
            (address, Resource { reader: label.readers, writer: label.vouchers, principal })
        };
        let delegation =
            |policy::Delegation { actor, acts_for, axis }| Delegation { actor, acts_for, axis };
        let grants = |grants: BTreeSet<_>| {
            let grant = |CrossingGrant { resource, role }| Grant { resource, role };
            grants.into_iter().map(grant).collect()
        };
        Self {
            envelope_version: Some(VERSION),
            bindings: policy.bindings,
            kinds: policy.kinds,
            resources: policy.resources.into_iter().map(resource).collect(),
            delegations: policy.delegations.into_iter().map(delegation).collect(),
            declassifications: grants(policy.declassifications),
            endorsements: grants(policy.endorsements),
            parties: policy.parties,
            attestation: None,
        }
    }

    pub fn policy(self) -> Result<Policy, String> {
        // A misspelled address would otherwise leave its handle public.
        let mut bindings = self.bindings.iter();
        if let Some((handle, address)) = bindings.find(|it| !self.resources.contains_key(it.1)) {
            return Err(format!("`{handle}` is bound to `{address}`, which `resources` lacks"));
        }
        if let Some(handle) = self.kinds.keys().find(|it| !self.bindings.contains_key(*it)) {
            return Err(format!("`{handle}` has a kind, and `bindings` lacks it"));
        }
        let roles = |listed: Roles| listed.iter().flat_map(|role| role_set(role)).collect();
        let resource = |(address, Resource { reader, writer, principal })| {
            let label = Label { readers: roles(reader), vouchers: roles(writer) };
            (address, policy::Resource { label, principal })
        };
        let delegation =
            |Delegation { actor, acts_for, axis }| policy::Delegation { actor, acts_for, axis };
        let grants = |grants: Vec<_>| {
            let grant = |Grant { resource, role }| CrossingGrant { resource, role };
            grants.into_iter().map(grant).collect()
        };
        Ok(Policy {
            bindings: self.bindings,
            kinds: self.kinds,
            resources: self.resources.into_iter().map(resource).collect(),
            delegations: self.delegations.into_iter().map(delegation).collect(),
            declassifications: grants(self.declassifications),
            endorsements: grants(self.endorsements),
            parties: self.parties,
            ..Policy::default()
        })
    }
}
