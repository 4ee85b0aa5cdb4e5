//! The values that a construct may have.

use serde::Serialize;

#[derive(Serialize)]
pub struct Family {
    pub id: &'static str,
    pub scope: &'static str,
    /// The lowerings that any package may name.
    pub open_lowerings: &'static [&'static str],
    /// The lowerings that only a built-in package may name.
    pub reserved_lowerings: &'static [&'static str],
}

pub const FAMILIES: [Family; 3] = [
    Family {
        id: "declaration_block",
        scope: "top_level",
        open_lowerings: &["metadata_only"],
        reserved_lowerings: &[],
    },
    Family {
        id: "effect_operation",
        scope: "rule_body",
        open_lowerings: &["capability_call", "typed_effect_call"],
        reserved_lowerings: &["resource_effect", "core_effect", "signal_emit", "schedule_emitter"],
    },
    Family {
        id: "source_declaration",
        scope: "top_level",
        open_lowerings: &[],
        reserved_lowerings: &["signal_source", "clock_source"],
    },
];

/// No manifest may declare a construct of these.
pub const CORE_FAMILIES: [&str; 4] = ["rule", "assertion", "projection_read", "effect_contract"];

/// The built-in profiles of agents.
pub const PROFILES: [&str; 8] = [
    "no-repo",
    "repo-reader",
    "repo-writer",
    "internet-research",
    "researcher",
    "issue-triager",
    "release-operator",
    "permissive",
];

/// The words that start a declaration or a statement of the language itself.
const CORE_KEYWORDS: &str = "acquire action after agent append apply askHuman assert call cancel \
    case claim class coerce complete decide description done during emit enum exec fail \
    failure flow harness include input invoke on output pattern prompt record redact renew \
    return rule signal source table tell test then timer until use when workflow";

/// The words that start a construct of a built-in package.
const STANDARD_KEYWORDS: &str = "channel consume counter export file finish import lease ledger queue read release send \
     tracker write";

pub fn core_keywords() -> impl Iterator<Item = &'static str> {
    CORE_KEYWORDS.split(' ')
}

pub fn standard_keywords() -> impl Iterator<Item = &'static str> {
    STANDARD_KEYWORDS.split(' ')
}
