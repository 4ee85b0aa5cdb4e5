//! Why a program is refused.

use crate::graph::{Source, Step};
use serde::Serialize;
use std::fmt;
use whip_core::Text;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Code {
    ConfidentialityLeak,
    IntegrityInjection,
    ProviderEgressLeak,
    ProjectionLeak,
    UntrustedSelector,
    PrincipalCeilingExceeded,
    GrantMismatch,
    /// Only an IR that the compiler did not write can have one.
    UnknownEffect,
}

/// The code for a policy that cannot be used.
pub const ENVELOPE_REJECTED: &str = "security.envelope_rejected";

impl Code {
    /// Those that a program written as source can get.
    pub const FROM_SOURCE: [Self; 7] = [
        Self::ConfidentialityLeak,
        Self::IntegrityInjection,
        Self::ProviderEgressLeak,
        Self::ProjectionLeak,
        Self::UntrustedSelector,
        Self::PrincipalCeilingExceeded,
        Self::GrantMismatch,
    ];

    pub fn text(self) -> &'static str {
        match self {
            Self::ConfidentialityLeak => "security.confidentiality_leak",
            Self::IntegrityInjection => "security.integrity_injection",
            Self::ProviderEgressLeak => "security.provider_egress_leak",
            Self::ProjectionLeak => "security.projection_leak",
            Self::UntrustedSelector => "security.untrusted_selector",
            Self::PrincipalCeilingExceeded => "security.principal_ceiling_exceeded",
            Self::GrantMismatch => "security.grant_mismatch",
            Self::UnknownEffect => "security.unknown_effect",
        }
    }
}

/// There is one for each distinct code, rule, source and sink.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Denial {
    pub code: Code,
    pub workflow: Text,
    pub rule: Text,
    pub source: Source,
    /// A handle; or the principal that is under a ceiling, or the mark that is selected.
    pub sink: Text,
    pub message: String,
    /// From where the source is read to where the denial is. It is never empty.
    pub path: Vec<Step>,
    pub repair: Repair,
}

/// The smallest change to the policy that lifts one denial. A stricter label may cause others.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Repair {
    /// Statements to add.
    pub lines: Vec<String>,
    /// The policy's crossing grants count only once it is signed.
    pub needs_signature: bool,
    /// What would do without a change to the policy.
    pub otherwise: String,
}

impl fmt::Display for Repair {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let add = format!("add `{}` to the policy", self.lines.join("` and `"));
        match (self.lines.is_empty(), self.needs_signature) {
            (true, false) => Ok(()),
            (true, true) => write!(out, "sign the policy, so that its grant counts\nor "),
            (false, false) => write!(out, "{add}\nor "),
            (false, true) => write!(out, "{add}, and sign it\nor "),
        }?;
        out.write_str(&self.otherwise)
    }
}
