//! Signing, and what a reader of an envelope refuses.

use serde_json::{Value as Json, json};
use sha2::{Digest, Sha256};
use whip_policy::Policy;
use whip_policy::envelope::{PrivateKey, PublicKey, Trust, open, sign};

const TEXT: &str = include_str!("golden/office.policy");
/// Made apart from this code, with Python's `json` and `openssl pkeyutl`, from the key of sevens.
const GOLDEN: &str = include_str!("golden/version-2.json");

fn key(byte: &str) -> PrivateKey {
    PrivateKey::parse(&format!("ed25519-private:{}", byte.repeat(32))).unwrap()
}

fn policy() -> Policy {
    Policy::parse(TEXT).unwrap()
}

fn verify(text: &str) -> Result<(Policy, Trust), String> {
    open(text, Some(&key("07").public()))
}

fn edited(edit: impl FnOnce(&mut Json)) -> String {
    let mut document = serde_json::from_str(GOLDEN).unwrap();
    edit(&mut document);
    document.to_string()
}

fn remove(holder: &mut Json, key: &str) -> Json {
    holder.as_object_mut().unwrap().remove(key).unwrap()
}

/// An edit by someone who also repairs the hash.
fn rehashed(edit: impl FnOnce(&mut Json)) -> String {
    edited(|document| {
        let mut attestation = remove(document, "attestation");
        edit(document);
        attestation["envelope_hash"] = json!(hex::encode(Sha256::digest(document.to_string())));
        document["attestation"] = attestation;
    })
}

#[test]
fn the_golden_envelope_is_written_and_read() {
    assert_eq!(sign(policy(), &key("07")), GOLDEN);
    assert_eq!(verify(GOLDEN), Ok((policy(), Trust::Verified)));
}

#[test]
fn an_envelope_of_version_1_has_all_but_the_kinds() {
    let policy = Policy { kinds: Default::default(), ..policy() };
    assert_eq!(verify(include_str!("golden/version-1.json")), Ok((policy, Trust::Verified)));
}

#[test]
fn a_copy_with_the_same_meaning_verifies() {
    for copy in [
        format!("\u{feff}{}", GOLDEN.replace('\n', "\r\n")),
        format!("\n{}  \n\n", GOLDEN.replace("  ", "\t")),
        GOLDEN.replace('é', "\\u00e9").replace('/', "\\/"),
        GOLDEN.replacen("\"envelope_version\": 2,", "", 1).replacen(
            '{',
            "{\"envelope_version\":2,",
            1,
        ),
        edited(|_| ()),
    ] {
        assert_eq!(verify(&copy), Ok((policy(), Trust::Verified)), "{copy}");
    }
}

#[test]
fn every_changed_byte_is_refused() {
    let compact = edited(|_| ()).into_bytes();
    for at in 0..compact.len() {
        let mut changed = compact.clone();
        changed[at] ^= 1;
        assert!(verify(&String::from_utf8_lossy(&changed)).is_err(), "byte {at}");
    }
}

#[test]
fn each_kind_of_tampering_is_named() {
    let grant = json!([{"resource": "model", "role": "public"}]);
    let forged = sign(policy(), &key("08"));
    let signature_of =
        |text: &str| serde_json::from_str::<Json>(text).unwrap()["attestation"].take();
    for (text, cause) in [
        (edited(|it| it["declassifications"] = grant.clone()), "does not match its hash"),
        (rehashed(|it| it["declassifications"] = grant.clone()), "signature does not match"),
        (rehashed(|it| drop(remove(it, "parties"))), "signature does not match"),
        (rehashed(|it| drop(remove(it, "envelope_version"))), "signature does not match"),
        (rehashed(|it| it["envelope_version"] = json!(3)), "has version 3"),
        (rehashed(|it| it["note"] = json!("")), "unknown field `note`"),
        (edited(|it| it["attestation"]["note"] = json!("")), "unknown field `note`"),
        (GOLDEN.replace("\"ida\":", "\"ida\": \"Hr\", \"ida\":"), "`ida` is given twice"),
        (edited(|it| drop(remove(it, "attestation"))), "has no signature"),
        (edited(|it| drop(remove(&mut it["attestation"], "signature"))), "has no signature"),
        (edited(|it| it["attestation"] = signature_of(&forged)), "the configured key is"),
        (
            edited(|it| it["attestation"] = signature_of(&sign(Policy::default(), &key("07")))),
            "does not match its hash",
        ),
        (format!("{GOLDEN}{{}}"), "trailing characters"),
        (TEXT.into(), "has no signature"),
    ] {
        let refusal = verify(&text).unwrap_err();
        assert!(refusal.contains(cause), "{refusal}\n{text}");
    }
}

#[test]
fn with_no_key_a_policy_is_read_and_not_trusted() {
    let hash_only = edited(|it| {
        remove(&mut it["attestation"], "signature");
        it["attestation"]["signer"] = json!("admin");
    });
    for (text, trust) in [
        (TEXT, Trust::Unsigned),
        (&edited(|it| drop(remove(it, "attestation"))), Trust::Unsigned),
        (&hash_only, Trust::HashOnly),
        (GOLDEN, Trust::UnknownSigner),
    ] {
        assert_eq!(open(text, None), Ok((policy(), trust)));
    }
    assert!(open(&hash_only.replace("ida", "max"), None).unwrap_err().contains("hash"));
    assert!(
        open(&rehashed(|it| it["parties"] = json!({})), None).unwrap_err().contains("signature")
    );
    let dangling = r#"{"bindings": {"payroll": "file:/hr"}}"#;
    assert!(open(dangling, None).unwrap_err().contains("`resources` lacks"));
}

#[test]
fn a_weak_key_is_refused_and_a_private_one_never_quoted() {
    // The identity point, under which one signature fits every message.
    assert!(PublicKey::parse(&format!("ed25519:01{}", "00".repeat(31))).is_err());
    let secret = key("07").secret_text();
    let refusals = [
        PublicKey::parse(&secret).unwrap_err(),
        open(&secret, None).unwrap_err(),
        PrivateKey::parse(&format!("{secret}07")).err().unwrap(),
    ];
    assert!(refusals.iter().all(|refusal| !refusal.contains("0707")), "{refusals:?}");
}
