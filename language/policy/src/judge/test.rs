//! What a single source can be asked.

use super::Judge;
use crate::graph::{Node, Part, Source, SourceKind};
use crate::label::{Axis, Roles, role_set};
use crate::policy::CrossingGrant;
use petgraph::visit::VisitMap;
use std::collections::BTreeSet;
use whip_core::Text;

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Test {
    /// These roles may read it.
    Readers { readers: Roles, is_crossing: bool },
    /// It is vouched by these roles, or is the output of an excused provider.
    Vouchers { vouchers: Roles, is_crossing: bool, excused: BTreeSet<Text> },
    /// It does not owe those vouchers to an endorse grant.
    NotEndorsed(Roles),
    /// It has some voucher.
    Trusted,
    /// Of a read, not a source: its path is trusted.
    TrustedPath,
}

impl Test {
    pub fn readers(readers: &Roles) -> Self {
        Self::Readers { readers: readers.clone(), is_crossing: false }
    }
}

impl<'a> Judge<'a> {
    /// `None` if the source says nothing about confidentiality.
    pub(super) fn readers_of(&self, source: &Source) -> Option<&'a Roles> {
        match source.kind {
            SourceKind::Handle | SourceKind::Observed => {
                Some(&self.policy.label(&source.name).readers)
            }
            SourceKind::Field | SourceKind::KeptField => {
                Some(&self.policy.label_at(&source.name).readers)
            }
            SourceKind::Output => None,
        }
    }

    /// `None` if the source says nothing about integrity.
    pub(super) fn vouchers_of(&self, source: &Source) -> Option<&'a Roles> {
        let has_vouchers = matches!(source.kind, SourceKind::Handle | SourceKind::Output);
        has_vouchers.then(|| &self.policy.label(&source.name).vouchers)
    }

    /// The crossing grants on a source, whether or not they are honoured.
    pub(super) fn grants(&self, axis: Axis, source: &Source) -> Vec<&'a CrossingGrant> {
        let policy = self.policy;
        let is_on_it = |grant: &&CrossingGrant| {
            policy.address(&grant.resource) == policy.address(&source.name)
        };
        policy.crossings(axis).iter().filter(is_on_it).collect()
    }

    fn granted_roles(&self, axis: Axis, source: &Source, is_crossing: bool) -> Vec<Roles> {
        if !(is_crossing && self.governance.honours_crossings) {
            return Vec::new();
        }
        self.grants(axis, source).into_iter().map(|grant| role_set(&grant.role)).collect()
    }

    pub(super) fn endorsed_roles(&self, source: &Source, is_crossing: bool) -> Roles {
        self.granted_roles(Axis::Integrity, source, is_crossing).into_iter().flatten().collect()
    }

    fn passes(&self, test: &Test, source: &Source) -> bool {
        let (may_read, vouches) = (&self.lattice.confidentiality, &self.lattice.integrity);
        match test {
            Test::Readers { readers, is_crossing } => self.readers_of(source).is_none_or(|own| {
                let granted = || self.granted_roles(Axis::Confidentiality, source, *is_crossing);
                may_read.covers(readers, own)
                    || granted().iter().any(|role| may_read.covers(readers, role))
            }),
            Test::Vouchers { vouchers, is_crossing, excused } => {
                let endorsed = |own| own | &self.endorsed_roles(source, *is_crossing);
                source.kind == SourceKind::Output && excused.contains(&source.name)
                    || self
                        .vouchers_of(source)
                        .is_none_or(|own| vouches.covers(&endorsed(own), vouchers))
            }
            Test::NotEndorsed(vouchers) => self.vouchers_of(source).is_none_or(|own| {
                let granted = self.endorsed_roles(source, true);
                let is_needed =
                    !vouches.covers(own, vouchers) && vouches.covers(&(own | &granted), vouchers);
                !(is_needed || vouches.covers(&granted, vouchers))
            }),
            Test::Trusted | Test::TrustedPath => {
                self.vouchers_of(source).is_none_or(|own| !own.is_empty())
            }
        }
    }

    /// The leaves that fail.
    pub(super) fn failing(&mut self, test: &Test) -> Vec<Node> {
        let graph = &self.flows.graph;
        if *test != Test::TrustedPath {
            let failing = graph.sources().filter(|(source, _)| !self.passes(test, source));
            return failing.map(|(_, node)| node).collect();
        }
        let Some(untrusted) = self.marking(&Test::Trusted) else { return Vec::new() };
        let is_steered =
            |part: &Part| matches!(part, Part::ReadAt(path) if untrusted.is_visited(path));
        graph.parts().filter(|(_, part)| is_steered(part)).map(|(node, _)| node).collect()
    }
}
