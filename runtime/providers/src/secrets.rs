//! Takes credentials out of all that a provider or a command says.

use serde_json::Value as Json;
use std::cmp::Reverse;
use std::ops::Range;

const MASK: &str = "[secret]";

const KEY_PREFIX: &str = "ed25519-private:";
const KEY_DIGITS: usize = 64;

#[derive(Clone, Default)]
pub struct Secrets(Vec<String>);

impl std::fmt::Debug for Secrets {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str(MASK)
    }
}

pub(crate) fn is_key_digits(digits: &[u8]) -> bool {
    digits.len() == KEY_DIGITS && digits.iter().all(u8::is_ascii_hexdigit)
}

/// Where the digits of each key of `whip gov keygen` are.
pub(crate) fn private_keys(text: &str) -> impl Iterator<Item = Range<usize>> {
    let starts = text.match_indices(KEY_PREFIX).map(|(at, prefix)| at + prefix.len());
    let places = starts.map(|start| start..start + KEY_DIGITS);
    places.filter(|place| text.as_bytes().get(place.clone()).is_some_and(is_key_digits))
}

/// The secret part of `Bearer TOKEN`, `user:PASSWORD` or `session=TOKEN`.
fn without_label(value: &str) -> Option<&str> {
    let rest = value.split_once([' ', ':', '='])?.1.trim();
    (!rest.contains(' ')).then_some(rest)
}

/// Local servers take a placeholder for a key, such as `ollama` or `not-needed`. Masking that would
/// protect nothing, and would damage ordinary text.
fn can_be_secret(value: &str) -> bool {
    value.len() >= 12 || value.len() >= 8 && value.contains(|it: char| it.is_ascii_digit())
}

impl Secrets {
    pub fn new<'a>(values: impl Iterator<Item = &'a str>) -> Self {
        let forms = |value: &'a str| {
            let quoted = Json::from(value).to_string();
            // Output is scrubbed a line at a time, and may be JSON that holds more JSON.
            let lines = value.lines().map(|line| line.trim().to_string());
            lines.chain([quoted[1..quoted.len() - 1].to_string()])
        };
        let values =
            values.flat_map(|value| [value].into_iter().chain(without_label(value.trim())));
        let mut all: Vec<_> = values.flat_map(forms).filter(|form| can_be_secret(form)).collect();
        // Otherwise a secret that holds another would lose only that part.
        all.sort_by_key(|form| (Reverse(form.len()), form.clone()));
        all.dedup();
        Self(all)
    }

    pub fn scrub(&self, text: &str) -> String {
        let (mut kept, mut from) = (String::new(), 0);
        for key in private_keys(text) {
            kept.extend([&text[from..key.start], MASK]);
            from = key.end;
        }
        self.0.iter().fold(kept + &text[from..], |text, secret| text.replace(secret, MASK))
    }

    /// Whether [`Self::scrub`] would mask anything. It makes no copy of the text.
    pub fn are_in(&self, text: &str) -> bool {
        text.contains(KEY_PREFIX) && private_keys(text).next().is_some()
            || self.0.iter().any(|secret| text.contains(secret))
    }

    pub fn scrub_json(&self, json: &Json) -> Json {
        match json {
            Json::String(text) => self.scrub(text).into(),
            Json::Array(items) => items.iter().map(|item| self.scrub_json(item)).collect(),
            Json::Object(fields) => {
                fields.iter().map(|(key, it)| (self.scrub(key), self.scrub_json(it))).collect()
            }
            Json::Number(number) if self.0.contains(&number.to_string()) => MASK.into(),
            other => other.clone(),
        }
    }
}

#[test]
fn every_form_of_a_secret_is_masked() {
    use serde_json::json;
    let values =
        ["key-0001", "key-0001-longer", "quote\"inside", " padded-secret\n", "", "47114711"];
    let secrets = Secrets::new(values.into_iter());
    let masked = secrets.scrub("key-0001-longer, key-0001, padded-secret.");
    assert_eq!(masked, "[secret], [secret], [secret].");
    let said =
        json!({"key-0001": [json!({"key": "quote\"inside"}).to_string(), 47114711, 47, null]});
    let kept = json!({"[secret]": [r#"{"key":"[secret]"}"#, "[secret]", 47, null]});
    assert_eq!(secrets.scrub_json(&said), kept);
}

#[test]
fn a_token_is_masked_without_its_label_and_a_private_key_unasked() {
    let values = ["Bearer token-0001", "me:password-2", "session=cookie-03", "Bearer none"];
    let secrets = Secrets::new(values.into_iter());
    let masked = secrets.scrub("Bearer token-0001, token-0001, password-2, cookie-03, me, none");
    assert_eq!(masked, "[secret], [secret], [secret], [secret], me, none");
    let keys = format!("ed25519-private:{}\n", "a1".repeat(32)).repeat(2);
    assert_eq!(secrets.scrub(&keys), "ed25519-private:[secret]\n".repeat(2));
    assert_eq!(secrets.scrub("ed25519-private: é"), "ed25519-private: é");
}

#[test]
fn a_placeholder_is_left_alone() {
    let text = "x: run `ollama pull`, or lm-studio; a key is not-needed";
    assert_eq!(
        Secrets::new(["x", "ollama", "lm-studio", "not-needed"].into_iter()).scrub(text),
        text
    );
}
