//! What a single source can be asked.

use super::Judge;
use crate::graph::{Source, SourceKind};
use crate::label::{Axis, Roles, role_set};
use crate::policy::CrossingGrant;

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Test {
    /// These roles may read it.
    Readers(Roles),
    /// It is vouched by these roles.
    Vouchers(Roles),
    /// It does not owe those vouchers, or with `None` any, to an endorse grant.
    NotEndorsed(Option<Roles>),
    /// It has some voucher.
    Trusted,
    /// Of a read, not a source: its path is trusted.
    TrustedPath,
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

    /// Its grants count only where it `is_crossing`.
    pub(super) fn passes(&self, test: &Test, source: &Source, is_crossing: bool) -> bool {
        let (may_read, vouches) = (&self.lattice.confidentiality, &self.lattice.integrity);
        let held = |own: &Roles| own | &self.endorsed_roles(source, is_crossing);
        match test {
            Test::Readers(readers) => self.readers_of(source).is_none_or(|own| {
                let granted = || self.granted_roles(Axis::Confidentiality, source, is_crossing);
                may_read.covers(readers, own)
                    || granted().iter().any(|role| may_read.covers(readers, role))
            }),
            Test::Vouchers(vouchers) => {
                self.vouchers_of(source).is_none_or(|own| vouches.covers(&held(own), vouchers))
            }
            Test::NotEndorsed(vouchers) => self.vouchers_of(source).is_none_or(|own| {
                let granted = self.endorsed_roles(source, true);
                let Some(vouchers) = vouchers else { return granted.is_empty() };
                let is_needed =
                    !vouches.covers(own, vouchers) && vouches.covers(&(own | &granted), vouchers);
                !(is_needed || vouches.covers(&granted, vouchers))
            }),
            Test::Trusted | Test::TrustedPath => {
                self.vouchers_of(source).is_none_or(|own| !held(own).is_empty())
            }
        }
    }
}
