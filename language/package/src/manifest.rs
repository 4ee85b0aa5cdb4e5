//! The JSON form of a manifest.

use crate::construct::Construct;
use crate::schema::Schema;
use serde::Deserialize;
use serde_json::Value as Json;

pub const SCHEMA: &str = "whipplescript.package_manifest.v0";

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Manifest {
    pub schema: String,
    pub package_id: String,
    pub name: String,
    pub version: String,
    #[serde(default)]
    pub libraries: Vec<Library>,
    #[serde(default)]
    pub capabilities: Vec<Capability>,
    #[serde(default)]
    pub providers: Vec<Provider>,
    #[serde(default)]
    pub bindings: Vec<Binding>,
    #[serde(default)]
    pub profiles: Vec<Profile>,
    #[serde(default)]
    pub workflow_tools: Vec<WorkflowTool>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Library {
    pub id: String,
    pub version: Option<String>,
    #[serde(default)]
    pub effect_contracts: Vec<EffectContract>,
    #[serde(default)]
    pub constructs: Vec<Construct>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct EffectContract {
    /// The capability that it describes.
    pub id: String,
    pub effect_kind: Option<String>,
    #[serde(default)]
    pub source_forms: Vec<String>,
    pub input_schema: Option<Schema>,
    pub output_schema: Option<Schema>,
    #[serde(default)]
    pub required_capabilities: Vec<String>,
    #[serde(default)]
    pub provider_kinds: Vec<String>,
    #[serde(default)]
    pub validation: Validation,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Validation {
    /// Output that misses the schema fails the effect.
    #[default]
    RuntimeBoundary,
    None,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Capability {
    pub id: String,
    pub description: Option<String>,
    pub schema: Option<Json>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Provider {
    pub id: String,
    pub provider_kind: String,
    pub capability: String,
    pub config: Option<Json>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Binding {
    pub id: String,
    /// If no program is named, the binding holds for every program.
    pub program_id: Option<String>,
    pub capability: String,
    /// A provider kind.
    pub provider: String,
    pub config: Option<Json>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Profile {
    pub id: String,
    pub name: String,
    pub description: Option<String>,
    #[serde(default)]
    pub enforcement_mode: Enforcement,
    #[serde(default)]
    pub allowed_capabilities: Vec<String>,
    pub config: Option<Json>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Enforcement {
    #[default]
    Enforce,
    Audit,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WorkflowTool {
    pub name: String,
    /// The file that declares it, relative to the manifest.
    pub source: String,
}

impl Manifest {
    pub fn contracts(&self) -> impl Iterator<Item = &EffectContract> {
        self.libraries.iter().flat_map(|library| &library.effect_contracts)
    }

    pub fn constructs(&self) -> impl Iterator<Item = &Construct> {
        self.libraries.iter().flat_map(|library| &library.constructs)
    }

    /// A binding for this one workflow comes before one for all.
    pub fn binding(&self, workflow: &str, capability: &str) -> Option<&Binding> {
        let of = |program: Option<&str>| {
            let mut bindings = self.bindings.iter();
            bindings.find(|it| it.capability == capability && it.program_id.as_deref() == program)
        };
        of(Some(workflow)).or(of(None))
    }

    /// The capabilities that have a provider in the program whose workflow has this name.
    pub fn bound_capabilities(&self, workflow: &str) -> impl Iterator<Item = &str> {
        let applies =
            move |binding: &&Binding| binding.program_id.as_ref().is_none_or(|id| id == workflow);
        self.bindings.iter().filter(applies).map(|binding| &*binding.capability)
    }
}
