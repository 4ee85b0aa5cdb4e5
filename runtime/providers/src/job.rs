//! An effect, with all that a provider needs to know of it.

use crate::files::Location;
use crate::shape::shaped;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;
use std::path::PathBuf;
use std::sync::Arc;
use whip_core::Text;
use whip_core::ir::resources::Grant;
use whip_core::ir::{Agent, Index, Program, Request, Target};
use whip_core::state::{Effect, EffectId, Outcome, Settled};
use whip_core::time::{Millis, NANOS_PER_MILLI};
use whip_core::value::Value;

/// What is fixed for an instance when it starts, and is no part of its kernel's state.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Provenance {
    /// Where its commands run and its relative paths begin. With none, each worker's own.
    pub folder: Option<Location>,
    /// That of its source's file.
    pub program_folder: Option<Location>,
    /// The policy and the keys that it started under, which a worker may not know of.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub protected: Vec<Location>,
    /// Its parent last.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub ancestors: Vec<Text>,
    /// In a fork, when each epoch that it inherited began.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub activations: Vec<Millis>,
}

impl Provenance {
    /// That of a child of the instance that has this one.
    pub fn below(&self, parent: &Text) -> Self {
        let ancestors = self.ancestors.iter().chain([parent]).cloned().collect();
        Self { ancestors, activations: vec![], ..self.clone() }
    }
}

/// What an instance fixed when it started, as it is found on this machine.
pub struct Paths {
    /// Where its commands and programs run, and its relative paths begin.
    pub folder: PathBuf,
    /// That of its source, which its skills are beside.
    pub program_folder: PathBuf,
    /// The policy and the keys that it started under.
    pub protected: Vec<PathBuf>,
}

pub struct Job {
    pub effect: Effect,
    pub instance: Text,
    /// What the provider deduplicates by.
    pub key: String,
    pub queued_at: Millis,
    /// The version in which its firing began.
    pub version: Text,
    pub paths: Arc<Paths>,
    pub provenance: Arc<Provenance>,
    pub index: Arc<Index>,
}

impl Job {
    pub fn id(&self) -> EffectId {
        self.effect.request.id
    }

    pub fn kind(&self) -> &str {
        &self.effect.request.kind
    }

    /// Whether a run of it changes nothing outside, so that one which was lost can be made again.
    pub fn only_reads(&self) -> bool {
        matches!(self.kind(), "file.read" | "file.import" | "schema.coerce")
    }

    /// Whether it is a turn, a coercion or a package's call that does not itself name the fixture.
    pub fn wants_real_answer(&self) -> bool {
        let is_call = self.kind() == "capability.call" && self.target() != "messaging.send";
        (is_call || matches!(self.kind(), "agent.tell" | "schema.coerce")) && !self.names_fixture()
    }

    /// Its kind, target and input.
    pub fn as_write(&self) -> (&str, &str, &Value) {
        (self.kind(), self.target(), &self.effect.request.input)
    }

    /// Empty if it has none.
    pub fn target(&self) -> &str {
        self.effect.request.target.as_deref().unwrap_or_default()
    }

    pub fn program(&self) -> &Program {
        &self.index.program
    }

    pub fn request(&self) -> &Request {
        let request = self.index.request(&self.effect.rule, self.effect.request.site);
        request.expect("a kernel holds only its program's effects")
    }

    /// The agent, if the effect is a turn.
    pub fn agent(&self) -> Option<&Agent> {
        let is_turn = matches!(self.request().target, Target::Agent(_));
        self.program().agents.get(self.target()).filter(|_| is_turn)
    }

    pub fn input(&self, field: &str) -> &Value {
        self.effect.request.input.field(field)
    }

    /// A string of the input, or an empty one.
    pub fn text(&self, field: &str) -> &str {
        self.input(field).as_str().unwrap_or_default()
    }

    /// Its own `with access to`. Those that bind its workflow are in the program's resources.
    pub fn grants(&self) -> Vec<Grant> {
        serde_json::from_value(self.input("grants").to_plain()).unwrap_or_default()
    }

    /// A duration of the input, if it is given.
    pub fn length(&self, field: &str) -> Option<Millis> {
        let Value::Duration(duration) = self.input(field) else { return None };
        Some((duration.nanos() / NANOS_PER_MILLI) as Millis)
    }

    pub fn completed(&self, summary: impl Into<Text>, result: &Json) -> Outcome {
        let value = shaped(self.program(), &self.request().output, result);
        Outcome { status: Settled::Completed, summary: summary.into(), value }
    }
}
