//! Signed policies. `docs/operator/signing.md` describes the format.

mod form;
mod keys;

pub use keys::{PrivateKey, PublicKey};

use crate::Policy;
use form::{Attestation, Form, VERSION};
use serde::Serialize;
use serde_json::{Value as Json, json};
use sha2::{Digest, Sha256};
use whip_core::json::DistinctKeys;

/// Begins every signed message, so that no signature made for another purpose can pass.
const DOMAIN: &str = "whipplescript.governance_envelope.v1\0";

const ATTESTATION: &str = "attestation";

/// How far a policy is known to be its owner's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Trust {
    Unsigned,
    /// Anyone can make a hash, so it shows only that the file is not damaged.
    HashOnly,
    /// It is signed by the key that it names, and no key is configured to compare that with.
    UnknownSigner,
    Verified,
}

/// The signed envelope of a policy, as its file holds it.
pub fn sign(policy: Policy, key: &PrivateKey) -> String {
    let mut document = json!(Form::of(policy));
    let (envelope_hash, signer) = (hash(&document), key.public().to_string());
    let mut attestation = Attestation { envelope_hash, signer, signature: None };
    attestation.signature = Some(key.sign(&message(&document, &attestation)));
    document[ATTESTATION] = json!(attestation);
    format!("{document:#}\n")
}

/// Reads a policy in either form. With a key, only what that key has signed is accepted.
pub fn open(text: &str, key: Option<&PublicKey>) -> Result<(Policy, Trust), String> {
    PrivateKey::refuse(text)?;
    let text = text.strip_prefix('\u{feff}').unwrap_or(text);
    let (policy, trust) = match text.trim_start().starts_with('{') {
        true => open_json(text, key)?,
        false => (Policy::parse(text).map_err(|error| error.to_string())?, Trust::Unsigned),
    };
    match key {
        Some(_) if trust != Trust::Verified => {
            Err("it has no signature, and a public key is configured; run `whip gov sign`".into())
        }
        _ => Ok((policy, trust)),
    }
}

/// The hash that its envelope has, or would have. It is equal for policies that say the same.
pub fn hash_of(policy: &Policy) -> String {
    hash(&json!(Form::of(policy.clone())))
}

/// The key that has signed a text which [`open`] accepts.
pub fn signer(text: &str) -> Option<String> {
    let form: Form = serde_json::from_str(text.strip_prefix('\u{feff}').unwrap_or(text)).ok()?;
    let Attestation { signer, .. } = form.attestation.filter(|it| it.signature.is_some())?;
    PublicKey::parse(&signer).ok().map(|key| key.to_string())
}

fn open_json(text: &str, key: Option<&PublicKey>) -> Result<(Policy, Trust), String> {
    let malformed = |error| format!("it is not an envelope: {error}");
    serde_json::from_str::<DistinctKeys>(text).map_err(malformed)?;
    let mut fields: serde_json::Map<_, _> = serde_json::from_str(text).map_err(malformed)?;
    let is_known = |version: &Json| version.as_u64().is_some_and(|it| (1..=VERSION).contains(&it));
    if let Some(version) = fields.get("envelope_version").filter(|version| !is_known(version)) {
        return Err(format!("it has version {version}, and this release reads up to {VERSION}"));
    }
    let form: Form = serde_json::from_str(text).map_err(malformed)?;
    fields.remove(ATTESTATION);
    let trust = match &form.attestation {
        Some(attestation) => check(&Json::Object(fields), attestation, key)?,
        None => Trust::Unsigned,
    };
    Ok((form.policy()?, trust))
}

/// `content` is the document as it was read, so nothing that a reader drops goes unsigned.
fn check(
    content: &Json,
    attestation: &Attestation,
    key: Option<&PublicKey>,
) -> Result<Trust, String> {
    if attestation.envelope_hash != hash(content) {
        return Err("its content does not match its hash, so it has been changed".into());
    }
    let Some(signature) = &attestation.signature else { return Ok(Trust::HashOnly) };
    let signer =
        PublicKey::parse(&attestation.signer).map_err(|why| format!("its signer: {why}"))?;
    if !signer.has_signed(&message(content, attestation), signature) {
        return Err("its signature does not match its content, so it has been changed".into());
    }
    match key {
        None => Ok(Trust::UnknownSigner),
        Some(key) if *key == signer => Ok(Trust::Verified),
        Some(key) => Err(format!("it is signed by {signer}, and the configured key is {key}")),
    }
}

fn message(content: &Json, Attestation { envelope_hash, signer, .. }: &Attestation) -> Vec<u8> {
    let mut document = content.clone();
    document[ATTESTATION] = json!({"envelope_hash": envelope_hash, "signer": signer});
    [DOMAIN, &canonical(&document)].concat().into()
}

fn hash(content: &Json) -> String {
    hex::encode(Sha256::digest(canonical(content)))
}

/// Compact, with sorted keys.
fn canonical(document: &Json) -> String {
    let mut sorted = document.clone();
    sorted.sort_all_objects();
    sorted.to_string()
}
