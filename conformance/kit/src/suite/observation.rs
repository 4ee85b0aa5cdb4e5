//! What a case's run showed, and whether that is what the case expects.

use super::case::Expectation;
use super::diff::diff;
use super::{Codes, Verdict};
use serde::Serialize;
use serde_json::{Value as Json, json};
use std::collections::BTreeMap;
use whip_core::catalogue::Kind;

pub enum Observation {
    /// The codes of the errors that `check` reported.
    Rejected(Vec<String>),
    /// The codes of the warnings that it reported.
    Accepted(Vec<String>),
    Tested {
        passed: bool,
        printed: String,
    },
    Ran(Ending),
}

#[derive(Default)]
pub struct Ending {
    pub status: String,
    pub terminal: Json,
    facts: BTreeMap<String, Vec<Json>>,
    effects: BTreeMap<String, u64>,
    pub requests: Vec<Json>,
}

impl Ending {
    /// The runtime's facts, whose names have a dot, are left out.
    pub fn add_fact(&mut self, name: &str, value: Json) {
        if !name.contains('.') {
            self.facts.entry(name.into()).or_default().push(value);
        }
    }

    pub fn add_effect(&mut self, kind: &str, status: &str) {
        *self.effects.entry(format!("{kind} {status}")).or_default() += 1;
    }

    /// It holds only the parts that the case has an expectation for.
    fn diff(&self, expect: &Expectation) -> Option<String> {
        let (mut expected, mut seen) = (json!({}), json!({}));
        let facts = expect.facts.as_ref().map(|facts| json!(unordered(facts)));
        for (key, wanted, got) in [
            ("status", expect.status.as_ref().map(|it| json!(it)), json!(self.status)),
            ("terminal", expect.terminal.clone(), self.terminal.clone()),
            ("facts", facts, json!(unordered(&self.facts))),
            ("effects", expect.effects.as_ref().map(|it| json!(it)), json!(self.effects)),
            (
                "requests",
                expect.requests.as_ref().map(|it| json!(sorted(it))),
                json!(sorted(&self.requests)),
            ),
        ] {
            if let Some(wanted) = wanted {
                (expected[key], seen[key]) = (canonical(&wanted), canonical(&got));
            }
        }
        diff(&expected, &seen)
    }
}

impl Observation {
    /// Of several codes, it keeps the one that `old` has.
    pub fn as_expectation(&self, old: &Expectation) -> Json {
        let among = |codes: &[String], old: &Option<String>| {
            codes.iter().find(|code| Some(*code) == old.as_ref()).cloned()
        };
        match self {
            Self::Rejected(codes) => {
                json!({"error": among(codes, &old.error).or(codes.first().cloned())})
            }
            Self::Accepted(codes) => among(codes, &old.warning)
                .map_or(json!({"check": "ok"}), |code| json!({"warning": code})),
            Self::Tested { passed, .. } => json!({"tests": if *passed { "pass" } else { "fail" }}),
            Self::Ran(Ending { status, terminal, facts, effects, requests }) => json!({
                "status": status,
                "terminal": terminal,
                "facts": unordered(facts),
                "effects": effects,
                "requests": sorted(requests),
            }),
        }
    }

    pub fn verdict(&self, expect: &Expectation, codes: Codes) -> Verdict {
        let Err(problem) = self.meets(expect) else { return Verdict::Passed };
        let is_other_code = match self {
            Self::Rejected(_) => expect.error.is_some(),
            Self::Accepted(warnings) => expect.error.is_none() && !warnings.is_empty(),
            _ => false,
        };
        match self {
            _ if is_other_code && codes == Codes::Any => Verdict::OtherCode(problem),
            Self::Ran(seen) if expect.error.is_none() => {
                Verdict::differs(problem, seen.diff(expect))
            }
            _ => Verdict::failed(problem),
        }
    }

    pub fn meets(&self, expect: &Expectation) -> Result<(), String> {
        match (self, &expect.error) {
            _ if *expect == Expectation::default() => Err("the case expects nothing".into()),
            (Self::Rejected(codes), Some(code)) if code == "*" || codes.contains(code) => Ok(()),
            (Self::Rejected(codes), Some(code)) => Err(format!("expected {code}, saw {codes:?}")),
            (Self::Rejected(codes), None) => Err(format!("rejected with {codes:?}")),
            (_, Some(code)) => Err(format!("expected {code}, but the program was accepted")),
            (Self::Accepted(codes), None) => match &expect.warning {
                Some(code) if !codes.contains(code) => {
                    Err(format!("expected {code}, saw {codes:?}"))
                }
                _ => Ok(()),
            },
            (Self::Tested { passed, printed }, None) => {
                let seen = if *passed { "pass" } else { "fail" }.to_string();
                same("tests", expect.tests.as_ref(), &seen).map_err(|e| format!("{e}\n{printed}"))
            }
            (Self::Ran(seen), None) => {
                same("status", expect.status.as_ref(), &seen.status)?;
                same("terminal", expect.terminal.as_ref(), &seen.terminal)?;
                let facts = expect.facts.as_ref().map(unordered);
                same("facts", facts.as_ref(), &unordered(&seen.facts))?;
                same("effects", expect.effects.as_ref(), &seen.effects)?;
                same(
                    "requests",
                    expect.requests.as_deref().map(sorted).as_ref(),
                    &sorted(&seen.requests),
                )
            }
        }
    }
}

fn same<T: Serialize>(what: &str, expected: Option<&T>, seen: &T) -> Result<(), String> {
    let seen = canonical(&json!(seen));
    match expected.map(|expected| canonical(&json!(expected))) {
        Some(expected) if expected != seen => {
            Err(format!("{what}: expected {expected}, saw {seen}"))
        }
        _ => Ok(()),
    }
}

fn unordered(facts: &BTreeMap<String, Vec<Json>>) -> BTreeMap<&String, Vec<Json>> {
    facts.iter().filter(|(_, rows)| !rows.is_empty()).map(|(k, rows)| (k, sorted(rows))).collect()
}

fn sorted(rows: &[Json]) -> Vec<Json> {
    let mut rows: Vec<Json> = rows.iter().map(canonical).collect();
    rows.sort_by_cached_key(Json::to_string);
    rows
}

/// Of an effect's input, only a turn's prompt and a named coercion's arguments are specified.
pub fn request(kind: &str, target: &Json, input: &Json) -> Json {
    canonical(&if kind == Kind::Tell.name() {
        json!({"kind": kind, "target": target, "prompt": input["prompt"]})
    } else if input["function_name"] != "decide" && input["arguments"].get("arg0").is_some() {
        json!({"kind": kind, "arguments": input["arguments"]})
    } else {
        json!({"kind": kind})
    })
}

/// A null field is an absent field, and 2.0 is 2.
pub fn canonical(value: &Json) -> Json {
    const EXACT: f64 = (1u64 << 53) as f64;
    match value {
        Json::Object(fields) => (fields.iter().filter(|(_, field)| !field.is_null()))
            .map(|(name, field)| (name.clone(), canonical(field)))
            .collect(),
        Json::Array(items) => items.iter().map(canonical).collect(),
        _ => match value.as_f64() {
            Some(number) if number.fract() == 0.0 && number.abs() < EXACT => json!(number as i64),
            _ => value.clone(),
        },
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn verdict(expect: Json) -> Result<(), String> {
        let mut seen =
            Ending { status: "completed".into(), terminal: json!(2.0), ..Ending::default() };
        seen.add_fact("Num", json!({"n": 2}));
        seen.add_fact("Num", json!({"n": 1, "note": null}));
        seen.add_fact("timer.fired", json!({}));
        seen.add_effect("timer.wait", "completed");
        Observation::Ran(seen).meets(&serde_json::from_value(expect).unwrap())
    }

    #[test]
    fn spelling_and_order_do_not_matter() {
        let facts = json!({"Num": [{"n": 1}, {"n": 2.0}], "Other": []});
        assert_eq!(verdict(json!({"terminal": 2, "facts": facts})), Ok(()));
    }

    #[test]
    fn each_kind_of_expectation_can_fail() {
        for (expect, problem) in [
            (json!({}), "expects nothing"),
            (json!({"error": "*"}), "accepted"),
            (json!({"status": "failed"}), "status"),
            (json!({"terminal": null}), "terminal"),
            (json!({"facts": {"Num": [{"n": 1}]}}), "facts"),
            (json!({"effects": {}}), "effects"),
            (json!({"requests": [{"kind": "agent.tell"}]}), "requests"),
        ] {
            assert!(verdict(expect).unwrap_err().contains(problem), "{problem}");
        }
    }

    #[test]
    fn a_rejection_needs_the_expected_code() {
        let expect = serde_json::from_value(json!({"error": "type.mismatch"})).unwrap();
        assert!(Observation::Rejected(vec!["type.mismatch".into()]).meets(&expect).is_ok());
        assert!(Observation::Rejected(vec!["type.unknown_field".into()]).meets(&expect).is_err());
    }
}
