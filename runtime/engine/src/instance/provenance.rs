//! What is fixed for an instance when it starts, and is no part of its kernel's state.

use super::Instance;
use crate::files::Location;
use crate::store::metadata::encode;
use crate::store::{Store, StoreError};
use serde::{Deserialize, Serialize};
use whip_core::Text;
use whip_core::time::Millis;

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
    pub(crate) fn key(instance: &str) -> String {
        format!("provenance/{instance}")
    }

    pub(super) fn of(store: &dyn Store, instance: &str) -> Result<Self, StoreError> {
        Ok(store.load(Self::key(instance))?.unwrap_or_default())
    }

    pub(super) fn record(&self, instance: &str) -> (String, String) {
        (Self::key(instance), encode(self))
    }

    /// That of a child of the instance that has this one.
    pub(crate) fn below(&self, parent: &Text) -> Self {
        let ancestors = self.ancestors.iter().chain([parent]).cloned().collect();
        Self { ancestors, activations: vec![], ..self.clone() }
    }

    /// It is there once a real provider has been asked for any instance of the family.
    pub(crate) fn real_key(&self, instance: &str) -> String {
        format!("real/{}", self.ancestors.first().map_or(instance, |root| root))
    }
}

/// Whether the instance is paused, for its descendants to see without reading its log.
pub(crate) fn pause_key(instance: &str) -> String {
    format!("paused/{instance}")
}

impl Instance<'_> {
    /// When each epoch began, in this instance or in the one that it is a fork of.
    pub(crate) fn activations(&self, revised_at: &[Millis]) -> Vec<Millis> {
        let own = [self.lifecycle.created_at].into_iter().chain(revised_at.iter().copied());
        let inherited = &self.provenance.activations;
        own.enumerate().map(|(epoch, at)| inherited.get(epoch).copied().unwrap_or(at)).collect()
    }
}
