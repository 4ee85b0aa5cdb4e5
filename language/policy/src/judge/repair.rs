//! What a denial says, and the least that the policy must add to lift it.

use super::Judge;
use super::test::Test;
use crate::denial::{Code, Repair};
use crate::graph::Source;
use crate::label::{Axis, PUBLIC, Roles, spelled};

/// A role to suggest where any voucher would do.
const ANY_VOUCHER: &str = "Trusted";

impl Judge<'_> {
    pub(super) fn message(&self, code: Code, test: &Test, source: &Source, sink: &str) -> String {
        let own = match test {
            Test::Readers(_) => self.readers_of(source),
            _ => self.vouchers_of(source),
        };
        let own = own.map(spelled).unwrap_or_default();
        let wanted = match test {
            Test::Readers(roles) | Test::Vouchers(roles) => spelled(roles),
            _ => String::new(),
        };
        match (code, test) {
            (Code::ConfidentialityLeak, _) => {
                format!("{source} (readable by {own}) flows to `{sink}` (readable by {wanted})")
            }
            (Code::ProjectionLeak, _) => format!(
                "the kept field {source} (readable by {own}) flows to `{sink}` (readable by {wanted})"
            ),
            (Code::ProviderEgressLeak, _) => format!(
                "{source} (readable by {own}) is shown to the provider `{sink}` (cleared for {wanted})"
            ),
            (Code::IntegrityInjection, _) => {
                format!("{source} (from {own}) shapes `{sink}` (from {wanted})")
            }
            (Code::PrincipalCeilingExceeded, _) => format!(
                "{source} (readable by {own}) is read for the principal `{sink}` (role {wanted})"
            ),
            (Code::UntrustedSelector, Test::TrustedPath) => {
                format!("{source}, which has no voucher, chooses the file that is {sink}")
            }
            (Code::UntrustedSelector, _) => {
                format!("{source}, which has no voucher, decides whether something is {sink}")
            }
            (Code::UnknownEffect | Code::GrantMismatch, _) => {
                format!("nothing says what a {source} reads and writes")
            }
        }
    }

    /// A grant that adds `clause` to a handle's label.
    fn grant(&self, handle: &str, clause: &str, roles: &Roles) -> String {
        let kinds = self.flows.surface.get(handle);
        let kind = kinds.and_then(|kinds| kinds.first()).copied().unwrap_or("resource");
        let address = self.policy.bindings.get(handle).cloned();
        // An address that is already there would bring its own label along.
        let fresh =
            std::iter::successors(Some(format!("{kind}:{handle}")), |it| Some(format!("{it}'")))
                .find(|address| !self.policy.resources.contains_key(address));
        let address = address.or(fresh).unwrap_or_default();
        format!("grant {kind} {handle} -> {address} {clause} {}", spelled(roles))
    }

    pub(super) fn repair(
        &self,
        code: Code,
        (test, is_crossing): (&Test, bool),
        source: &Source,
        sink: &str,
    ) -> Repair {
        let (name, none) = (&source.name, Roles::new());
        let (lines, otherwise) = match test {
            _ if code == Code::UnknownEffect => {
                (Vec::new(), "compile the program from source".into())
            }
            Test::Readers(readers) if is_crossing => {
                let role = readers.first().map_or(PUBLIC, |role| role);
                let line = format!("grant declassify {name} to {role}");
                return self.crossing_repair(Axis::Confidentiality, source, vec![line]);
            }
            Test::Readers(readers) => {
                let own = self.readers_of(source).unwrap_or(&none);
                let missing = self.lattice.confidentiality.missing(readers, own);
                let otherwise = match code {
                    Code::PrincipalCeilingExceeded => return self.raise_ceiling(sink, &missing),
                    Code::ProjectionLeak => format!("leave `{name}` out of what is kept"),
                    Code::ProviderEgressLeak => {
                        "keep it out of the prompt and of what decides it".into()
                    }
                    _ => "write only the output of a `declassified` coercion, with a grant".into(),
                };
                (vec![self.grant(sink, "readable by", &missing)], otherwise)
            }
            Test::Vouchers(vouchers) => {
                let own = self.vouchers_of(source).unwrap_or(&none);
                let held = own | &self.endorsed_roles(source, is_crossing);
                let missing = self.lattice.integrity.missing(&held, vouchers);
                if is_crossing {
                    let lines =
                        missing.iter().map(|role| format!("grant endorse {name} to {role}"));
                    return self.crossing_repair(Axis::Integrity, source, lines.collect());
                }
                let otherwise = "write only the output of an `endorsed` coercion, with a grant";
                (vec![self.grant(name, "from", &missing)], otherwise.into())
            }
            Test::Trusted | Test::TrustedPath | Test::NotEndorsed(_) => {
                let line = self.grant(name, "from", &[ANY_VOUCHER.into()].into());
                (vec![line], "make the crossing happen whatever it says".into())
            }
        };
        Repair { lines, needs_signature: false, otherwise }
    }

    fn crossing_repair(&self, axis: Axis, source: &Source, mut lines: Vec<String>) -> Repair {
        let needs_signature = !self.governance.honours_crossings;
        for grant in self.grants(axis, source) {
            lines.retain(|line| !line.ends_with(&format!(" to {}", grant.role)));
        }
        let otherwise = format!("keep `{}` out of the coercion and what selects it", source.name);
        Repair { lines, needs_signature, otherwise }
    }

    fn raise_ceiling(&self, principal: &str, missing: &Roles) -> Repair {
        let (mut lines, mut missing) = (Vec::new(), missing.iter());
        let role = match self.policy.parties.get(principal) {
            None if principal.split_whitespace().count() == 1 => missing.next().inspect(|role| {
                lines.push(format!("party {principal} : {role}"));
            }),
            role => role.filter(|role| *role != PUBLIC),
        };
        if let Some(role) = role {
            lines.extend(
                missing.map(|it| format!("delegate {role} acts-for {it} for confidentiality")),
            );
        }
        let otherwise = "set WHIPPLESCRIPT_PRINCIPAL to a party that may read it".into();
        Repair { lines, needs_signature: false, otherwise }
    }
}
