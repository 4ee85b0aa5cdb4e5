//! An effect, with all that a provider needs to know of it.

use crate::files::Location;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;
use std::path::PathBuf;
use std::sync::{Arc, LazyLock};
use whip_core::Text;
use whip_core::catalogue::Kind;
use whip_core::catalogue::input::{self, Input};
use whip_core::decode;
use whip_core::ir::resources::Grant;
use whip_core::ir::{Agent, Index, Program, Request, Target};
use whip_core::state::{Effect, EffectId, Outcome, Settled};
use whip_core::time::Millis;
use whip_policy::Fence;

/// The handle of a coercion that names no provider.
const DEFAULT_MODEL: &str = "model";

/// What a package's capability has in place of a handle.
const PACKAGE: &str = "package";

/// What is fixed for an instance when it starts, and is no part of its kernel's state.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Provenance {
    /// Where its commands run and its relative paths begin. With none, each worker's own.
    pub folder: Option<Location>,
    /// Whether it has a folder that the store does not know, as an older release recorded none.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_unplaced: bool,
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
    /// What its policy holds its effects to. A worker reads that from the store before each pass.
    #[serde(skip)]
    pub fence: Option<Fence>,
}

impl Provenance {
    /// That of a child of the instance that has this one.
    pub fn below(&self, parent: &Text) -> Self {
        let ancestors = self.ancestors.iter().chain([parent]).cloned().collect();
        Self { ancestors, activations: vec![], ..self.clone() }
    }
}

/// What an instance fixed when it started, as it is found on this machine.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Paths {
    /// Where its commands and programs run, and its relative paths begin.
    pub folder: PathBuf,
    /// That of its source, which its skills are beside.
    pub program_folder: PathBuf,
    /// The policy and the keys that it started under.
    pub protected: Vec<PathBuf>,
}

/// Finding them asks the disk, and most jobs never need them.
pub type LazyPaths = Arc<LazyLock<Paths, Box<dyn FnOnce() -> Paths + Send>>>;

pub struct Job {
    pub effect: Effect,
    pub instance: Text,
    /// What the provider deduplicates by.
    pub key: Text,
    pub queued_at: Millis,
    /// The version in which its firing began.
    pub version: Text,
    pub paths: LazyPaths,
    pub provenance: Arc<Provenance>,
    pub index: Arc<Index>,
}

impl Job {
    pub fn id(&self) -> EffectId {
        self.effect.request.id
    }

    /// None for a kind that is not in the catalogue.
    pub fn kind(&self) -> Option<Kind> {
        self.effect.request.known_kind()
    }

    pub fn is(&self, kind: Kind) -> bool {
        self.effect.request.is(kind)
    }

    pub fn is_repeatable(&self) -> bool {
        self.kind().is_some_and(|kind| kind.entry().is_repeatable)
    }

    /// Whether it is a turn, a coercion or a package's call that does not itself name the fixture.
    pub fn wants_real_answer(&self) -> bool {
        matches!(self.kind(), Some(Kind::Tell | Kind::Coerce | Kind::Call)) && !self.names_fixture()
    }

    /// The provider that the source names, which is also the one that a policy judges.
    pub fn handle(&self) -> &str {
        match self.agent() {
            Some(agent) => &agent.provider,
            None if self.is(Kind::Call) => PACKAGE,
            None => {
                self.input_if().and_then(|it: input::Coerce| it.provider).unwrap_or(DEFAULT_MODEL)
            }
        }
    }

    /// Whether the source itself asks for the fixture, which no setting then replaces.
    pub fn names_fixture(&self) -> bool {
        matches!(self.handle(), "fixture" | "native-fixture")
    }

    /// Whether it is a turn that follows on from its agent's earlier ones.
    pub fn continues_thread(&self) -> bool {
        self.agent().is_some_and(Agent::continues_thread)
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

    /// Its input, for the provider of its kind. A worker fails an effect whose input does not fit
    /// before it asks any provider.
    pub fn input<'a, T: Input<'a>>(&'a self) -> T {
        T::read(&self.effect.request.input).expect("the worker has checked the input")
    }

    /// The input of an effect of this kind, if that is its kind and the input fits.
    pub fn input_if<'a, T: Input<'a>>(&'a self) -> Option<T> {
        self.is(T::KIND).then(|| T::read(&self.effect.request.input).ok())?
    }

    /// A turn's own `with access to`. Those that bind its workflow are in the program's resources.
    pub fn grants(&self) -> Vec<Grant> {
        self.input_if().map_or(vec![], |turn: input::Tell| turn.grants)
    }

    /// `own` has the fields of the kind's result that do not repeat the request.
    pub fn completed(&self, summary: impl Into<Text>, own: &Json) -> Outcome {
        let value = self.effect.request.result(|field| decode::untyped(&own[field]));
        Outcome { status: Settled::Completed, summary: summary.into(), value }
    }
}
