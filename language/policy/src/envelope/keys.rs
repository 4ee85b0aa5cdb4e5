//! Ed25519 keys, and their text forms.

use ed25519_dalek::{Signature, Signer, SigningKey, VerifyingKey};
use std::fmt;

const PUBLIC: &str = "ed25519:";
const PRIVATE: &str = "ed25519-private:";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PublicKey(VerifyingKey);

/// It has neither `Debug` nor `Display`, so that no message can hold it by accident.
pub struct PrivateKey(SigningKey);

/// The bytes after a prefix. The text is never repeated in an error, since it may be a secret.
fn key_bytes(text: &str, prefix: &str, what: &str) -> Result<[u8; 32], String> {
    let digits = text.trim_start_matches('\u{feff}').trim().strip_prefix(prefix);
    let bytes = digits.and_then(|digits| hex::FromHex::from_hex(digits).ok());
    bytes.ok_or_else(|| format!("a {what} key is `{prefix}` and 64 hexadecimal digits"))
}

impl PublicKey {
    /// Whether the text is meant as a key, and not as the path of one.
    pub fn is_spelled(text: &str) -> bool {
        text.trim_start().starts_with(PUBLIC)
    }

    pub fn parse(text: &str) -> Result<Self, String> {
        PrivateKey::refuse(text)?;
        let key = VerifyingKey::from_bytes(&key_bytes(text, PUBLIC, "public")?).ok();
        key.filter(|key| !key.is_weak()).map(Self).ok_or("it is not a usable Ed25519 key".into())
    }

    pub(super) fn has_signed(&self, message: &[u8], signature: &str) -> bool {
        let bytes: Result<[u8; 64], _> = hex::FromHex::from_hex(signature);
        bytes.is_ok_and(|it| self.0.verify_strict(message, &Signature::from_bytes(&it)).is_ok())
    }
}

impl fmt::Display for PublicKey {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{PUBLIC}{}", hex::encode(self.0.as_bytes()))
    }
}

impl PrivateKey {
    pub fn generate() -> Result<Self, String> {
        let mut seed = [0; 32];
        getrandom::fill(&mut seed).map_err(|error| format!("cannot get random bytes: {error}"))?;
        Ok(Self(SigningKey::from_bytes(&seed)))
    }

    pub fn parse(text: &str) -> Result<Self, String> {
        Ok(Self(SigningKey::from_bytes(&key_bytes(text, PRIVATE, "private")?)))
    }

    /// Fails on a private key that was given in the place of something that errors may quote.
    pub fn refuse(text: &str) -> Result<(), String> {
        match text.contains(PRIVATE) {
            true => Err("it holds a private key, which only the file of `--key` may".into()),
            false => Ok(()),
        }
    }

    /// What its file holds.
    pub fn secret_text(&self) -> String {
        format!("{PRIVATE}{}\n", hex::encode(self.0.as_bytes()))
    }

    pub fn public(&self) -> PublicKey {
        PublicKey(self.0.verifying_key())
    }

    pub(super) fn sign(&self, message: &[u8]) -> String {
        hex::encode(self.0.sign(message).to_bytes())
    }
}
