//! The policy that an instance keeps, as the store holds it. Its descendants share the record.

use crate::Error;
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};
use std::path::Path;
use whip_core::Text;
use whip_core::keys::version_key;
use whip_policy::{Governance, envelope};
use whip_providers::files::Location;
use whip_store::{Store, fresh_id};

const KEPT_VERSION: u32 = 1;

/// The folders that only a program's declaration labels, each with the address that labels it.
pub type Roots = Vec<(String, Location)>;

/// A policy, with all that it takes to judge a program under it again.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Terms {
    /// The file as it was read.
    pub text: String,
    /// Equal for policies that say the same.
    pub hash: Text,
    pub signer: Option<String>,
    pub honours_crossings: bool,
    pub principal: Option<String>,
    /// That of its file.
    pub folder: Option<Location>,
    /// Those of the project's store, for a run that has a scratch one.
    #[serde(skip)]
    pub roots: Roots,
    /// Whether the command that starts the instance stops it after some number of firings.
    #[serde(skip)]
    pub counts_firings: bool,
}

impl Terms {
    /// With its crossing grants honoured, and no principal.
    pub fn new(text: &str) -> Result<Self, String> {
        let (policy, _) = envelope::open(text, None)?;
        Ok(Self {
            text: text.into(),
            hash: envelope::hash_of(&policy).into(),
            signer: envelope::signer(text),
            honours_crossings: true,
            principal: None,
            folder: None,
            roots: vec![],
            counts_firings: false,
        })
    }

    /// As it applies in a project's folder.
    pub fn governance(
        &self,
        folder: &Path,
        store_folder: Option<&Path>,
    ) -> Result<Governance, Error> {
        let (policy, _) = envelope::open(&self.text, None).map_err(|cause| {
            Error::Declined(format!("the instance's policy is damaged: {cause}"))
        })?;
        let roots = policy.bindings.iter().flat_map(|(handle, address)| {
            let own = self.roots.iter().filter(move |(known, _)| known == address);
            own.map(|(_, root)| (handle.clone(), root.find(store_folder)))
        });
        Ok(Governance {
            roots: roots.collect(),
            honours_crossings: self.honours_crossings,
            principal: self.principal.clone(),
            folder: folder.into(),
            policy_folder: self.folder.as_ref().map(|it| it.find(store_folder)),
            ..Governance::new(policy.clone())
        })
    }

    /// What `status` and `log` show of it.
    pub fn summary(&self) -> Json {
        let Self { hash, signer, honours_crossings, principal, .. } = self;
        json!({
            "hash": hash, "signer": signer, "honours_crossings": honours_crossings, "principal": principal,
        })
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Kept {
    kept_version: u32,
    /// Oldest first, each with the sequence of the event that it came with. Never empty.
    pub admissions: Vec<(u64, Terms)>,
    /// In a fork of a child: the instances that were above the original.
    pub(crate) callers: Vec<Text>,
}

/// `root` is an instance that has no parent.
pub(crate) fn kept_key(root: &str) -> String {
    ["policy/", root].concat()
}

pub(crate) fn counted_key(root: &str) -> String {
    format!("counted/{root}")
}

impl Kept {
    pub(crate) fn new(sequence: u64, terms: Terms, callers: Vec<Text>) -> Self {
        Self { kept_version: KEPT_VERSION, admissions: vec![(sequence, terms)], callers }
    }

    /// `None` for an instance that no policy governs. A record that cannot be read stops it.
    pub fn load(store: &dyn Store, root: &str) -> Result<Option<Self>, Error> {
        let Some(row) = store.get(&kept_key(root))? else { return Ok(None) };
        let unreadable = |cause| Error::Unreadable { instance: root.into(), cause };
        let damaged = |why| unreadable(format!("the record of its policy is damaged: {why}"));
        let row: Json = serde_json::from_str(&row).map_err(damaged)?;
        match &row["kept_version"] {
            version if *version != KEPT_VERSION => Err(unreadable(format!(
                "the record of its policy has version {version}, and this release reads version \
                 {KEPT_VERSION}"
            ))),
            _ if row["admissions"][0].is_null() => Err(unreadable("its policy is missing".into())),
            _ => serde_json::from_value(row).map_err(damaged),
        }
    }

    /// Those in force.
    pub fn terms(&self) -> &Terms {
        &self.admissions.last().expect("an instance was admitted").1
    }

    /// Those that were in force once the log had this event.
    pub fn terms_at(&self, sequence: u64) -> Option<&(u64, Terms)> {
        self.admissions.iter().rfind(|(since, _)| *since <= sequence)
    }
}

/// The id of a governed version. Effects' ids hash it with the ordinals of facts, so without a
/// secret part they would tell their readers how many facts there have been.
pub(crate) fn salted_version(workflow: &str, source: &str) -> Text {
    format!("{}.{}", version_key(workflow, source), fresh_id("salt")).into()
}

/// A version's id as its workflow and source alone give it, and its salt with the dot, if it has one.
pub fn split_version(id: &str) -> (&str, &str) {
    id.split_at(id.find('.').unwrap_or(id.len()))
}
