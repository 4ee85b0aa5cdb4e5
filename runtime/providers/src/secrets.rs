//! Takes credentials out of all that a provider or a command says.

use serde_json::Value as Json;
use std::cmp::Reverse;

const MASK: &str = "[secret]";

/// It has no `Debug`, since it holds credentials.
#[derive(Clone, Default)]
pub struct Secrets(Vec<String>);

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
        let mut all: Vec<_> = values.flat_map(forms).filter(|form| can_be_secret(form)).collect();
        // Otherwise a secret that holds another would lose only that part.
        all.sort_by_key(|form| (Reverse(form.len()), form.clone()));
        all.dedup();
        Self(all)
    }

    pub fn scrub(&self, text: &str) -> String {
        self.0.iter().fold(text.into(), |text, secret| text.replace(secret, MASK))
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
fn a_placeholder_is_left_alone() {
    let text = "x: run `ollama pull`, or lm-studio; a key is not-needed";
    assert_eq!(
        Secrets::new(["x", "ollama", "lm-studio", "not-needed"].into_iter()).scrub(text),
        text
    );
}
