//! The JSON form of a construct and of its grammar.

use serde::Deserialize;
use serde_json::Value as Json;

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Construct {
    pub id: String,
    pub construct_family: String,
    pub keyword: String,
    pub scope: String,
    pub grammar: Option<Grammar>,
    pub lowering_target: String,
    pub target_capability: Option<String>,
    #[serde(default)]
    pub fields: Vec<Json>,
    #[serde(default)]
    pub requires: Vec<Json>,
    #[serde(default)]
    pub provides: Vec<Json>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(tag = "shape", rename_all = "snake_case", deny_unknown_fields)]
pub enum Grammar {
    /// `KEYWORD SLOT… { payload } as NAME`.
    EffectOperation {
        keyword: String,
        #[serde(default)]
        slots: Vec<Part>,
        payload: Option<Payload>,
        #[serde(default)]
        binding: Binding,
    },
    /// `KEYWORD NAME { clauses }`.
    DeclarationBlock {
        keyword: String,
        #[serde(default)]
        clauses: Vec<Part>,
    },
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Payload {
    pub fields: Vec<Part>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Binding {
    Required,
    #[default]
    Optional,
}

/// A slot, a field of a payload, or a clause.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Part {
    pub name: String,
    pub kind: PartKind,
    /// A slot is always required, whatever this says.
    #[serde(default)]
    pub required: bool,
    #[serde(default)]
    pub list: bool,
    /// The word before its value.
    pub connective: Option<String>,
    /// What to tell an author who leaves it out.
    pub missing_summary: Option<String>,
    /// What to tell one who gives it a value of another kind.
    pub unknown_hint: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PartKind {
    Identifier,
    Expression,
    Scalar,
    Flag,
    Glob,
    Duration,
}

impl Grammar {
    pub fn keyword(&self) -> &str {
        let (Self::EffectOperation { keyword, .. } | Self::DeclarationBlock { keyword, .. }) = self;
        keyword
    }

    /// The family of the constructs that may have it.
    pub fn family(&self) -> &'static str {
        match self {
            Self::EffectOperation { .. } => "effect_operation",
            Self::DeclarationBlock { .. } => "declaration_block",
        }
    }

    pub fn parts(&self) -> Vec<&Part> {
        match self {
            Self::EffectOperation { slots, payload, .. } => {
                slots.iter().chain(payload.iter().flat_map(|payload| &payload.fields)).collect()
            }
            Self::DeclarationBlock { clauses, .. } => clauses.iter().collect(),
        }
    }

    pub fn takes(&self, part: &Part) -> bool {
        match self {
            Self::EffectOperation { .. } => {
                matches!(part.kind, PartKind::Identifier | PartKind::Expression) && !part.list
            }
            Self::DeclarationBlock { .. } => part.kind != PartKind::Expression,
        }
    }
}
