//! Takes credentials out of all that a provider says.

use serde_json::Value as Json;
use std::cmp::Reverse;

const MASK: &str = "[secret]";

pub(crate) struct Secrets(Vec<String>);

impl Secrets {
    pub fn new<'a>(values: impl Iterator<Item = &'a str>) -> Self {
        let forms = |value: &'a str| {
            let quoted = Json::from(value).to_string();
            // Output is scrubbed a line at a time, and may be JSON that holds more JSON.
            let lines = value.lines().map(|line| line.trim().to_string());
            lines.chain([quoted[1..quoted.len() - 1].to_string()])
        };
        let mut all: Vec<_> = values.flat_map(forms).filter(|form| !form.is_empty()).collect();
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
    let secrets = Secrets::new(["k-1", "k-1-longer", "a\"b", " padded\n", "", "4711"].into_iter());
    assert_eq!(secrets.scrub("k-1-longer, k-1, padded."), "[secret], [secret], [secret].");
    let said = json!({"k-1": [json!({"key": "a\"b"}).to_string(), 4711, 47, null]});
    let kept = json!({"[secret]": [r#"{"key":"[secret]"}"#, "[secret]", 47, null]});
    assert_eq!(secrets.scrub_json(&said), kept);
}
