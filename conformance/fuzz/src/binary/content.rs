//! What a commit does, with no ids, in a form that the oracle and a binary's log both have.

pub(super) use crate::expectation::is_declared;
use serde_json::{Value as Json, json};
use whip_conformance::suite::{self, canonical};
use whip_core::ir::Program;
use whip_core::state::{Effect, Fact, InstanceStatus, Snapshot};

/// Each list is sorted. A commit that changes none of this is not seen from outside.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Change {
    pub recorded: Vec<Json>,
    pub consumed: Vec<Json>,
    pub requested: Vec<Json>,
    /// A commit has at most one terminal.
    pub ended: Vec<Json>,
}

impl Change {
    pub fn between(program: &Program, before: &Snapshot, after: &Snapshot) -> Self {
        let (old, new) = (declared_facts(before), declared_facts(after));
        let ended = match &after.terminal {
            _ if before.status == after.status => None,
            Some(it) => Some(terminal(&it.name, &it.payload.to_plain())),
            None => (after.status == InstanceStatus::Failed).then(unhandled_failure),
        };
        let requested = listed(program, &after.effects[before.effects.len()..]);
        Self {
            recorded: without(&new, &old),
            consumed: without(&old, &new),
            requested: requested.map(requested_by).collect(),
            ended: Vec::from_iter(ended),
        }
        .sorted()
    }

    pub fn sorted(mut self) -> Self {
        for list in [&mut self.recorded, &mut self.consumed, &mut self.requested] {
            list.sort_by_cached_key(Json::to_string);
        }
        self
    }

    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    pub fn is_part_of(&self, whole: &Self) -> bool {
        self.parts().iter().zip(whole.parts()).all(|(a, b)| without(a.1, b.1).is_empty())
    }

    fn parts(&self) -> [(&'static str, &[Json]); 4] {
        [
            ("record", &self.recorded),
            ("consumption", &self.consumed),
            ("effect", &self.requested),
            ("ending", &self.ended),
        ]
    }

    /// The symptom and the report of the first part in which `seen` differs.
    pub fn against(&self, seen: &Self) -> Option<(String, String)> {
        let mut parts = self.parts().into_iter().zip(seen.parts());
        parts.find_map(|((what, expected), (_, seen))| difference(what, expected, seen))
    }
}

/// The symptom and the report of a difference between two multisets.
pub(super) fn difference(what: &str, expected: &[Json], seen: &[Json]) -> Option<(String, String)> {
    Some(match (without(expected, seen).first(), without(seen, expected).first()) {
        (None, None) => return None,
        (Some(missing), None) => (format!("missing-{what}"), format!("{missing} is missing")),
        (None, Some(extra)) => (format!("extra-{what}"), format!("{extra} should not be there")),
        (Some(right), Some(wrong)) => (
            format!("wrong-{what}.{}", contrast(right, wrong)),
            format!("expected {right}, saw {wrong}"),
        ),
    })
}

/// The types of the first two leaves that differ.
fn contrast(right: &Json, wrong: &Json) -> String {
    let name = |value: &Json| match value {
        Json::Null => "null",
        Json::Bool(_) => "bool",
        Json::Number(_) => "number",
        Json::String(_) => "text",
        Json::Array(_) => "array",
        Json::Object(_) => "object",
    };
    let inner = match (right, wrong) {
        (Json::Object(ours), Json::Object(theirs)) => (ours.keys().chain(theirs.keys()))
            .map(|key| (&right[key], &wrong[key]))
            .find(|(right, wrong)| right != wrong),
        (Json::Array(ours), Json::Array(theirs)) => ours.iter().zip(theirs).find(|(a, b)| a != b),
        _ => None,
    };
    match inner {
        Some((right, wrong)) => contrast(right, wrong),
        None if name(right) == name(wrong) => name(right).into(),
        None => format!("{}-for-{}", name(wrong), name(right)),
    }
}

/// What is left of a multiset once each of `others` is taken from it.
pub(super) fn without(all: &[Json], others: &[Json]) -> Vec<Json> {
    let mut rest = all.to_vec();
    for other in others {
        if let Some(at) = rest.iter().position(|it| it == other) {
            rest.remove(at);
        }
    }
    rest
}

pub(super) fn fact(name: &str, value: &Json) -> Json {
    json!({"class": name, "value": canonical(value)})
}

pub(super) fn declared_facts(state: &Snapshot) -> Vec<Json> {
    let content = |it: &Fact| fact(&it.name, &it.value.to_plain());
    state.facts.iter().filter(|it| is_declared(&it.name)).map(content).collect()
}

pub(super) fn requested_by(Effect { request, .. }: &Effect) -> Json {
    suite::request(&request.kind, &json!(request.target), &request.input.to_plain())
}

pub(super) fn terminal(name: &str, payload: &Json) -> Json {
    json!({"terminal": name, "payload": canonical(payload)})
}

pub(super) fn unhandled_failure() -> Json {
    json!("the failure of the instance, for an unhandled effect")
}

/// The effects that are not part of a lowering.
pub(super) fn listed<'a>(
    program: &'a Program,
    effects: &'a [Effect],
) -> impl Iterator<Item = &'a Effect> {
    effects.iter().filter(|effect| !super::request_of(program, effect).internal)
}
