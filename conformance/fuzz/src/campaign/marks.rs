//! The marks of a case: the notable things that it holds or does.
//!
//! They come from the text and not from the IR, since a fault may lie in one spelling of a thing.

use std::collections::BTreeSet;
use whip_conformance::differential::Exercised;
use whip_core::semantic_rule::SemanticRule;

pub(crate) type Marks = BTreeSet<&'static str>;

/// Each mark, and the words that show it. What nearly every program needs has none.
const OF_WORDS: &[(&str, &[&str])] = &[
    ("action", &["action"]),
    ("after", &["after"]),
    ("aggregate", &["sum", "min", "max"]),
    ("agent-ref", &["AgentRef"]),
    ("arithmetic", &["+", "-", "*"]),
    ("ask", &["askHuman"]),
    ("available", &["available"]),
    ("brackets", &["[]"]),
    ("cancel", &["cancel"]),
    ("case", &["case"]),
    ("coerce", &["coerce"]),
    ("conditional", &["digits"]),
    ("decide", &["decide"]),
    ("divide", &["/"]),
    ("done", &["done"]),
    ("duration", &["duration"]),
    ("effect-query", &["effect"]),
    ("enum", &["enum"]),
    ("equal", &["==", "!="]),
    ("flow", &["flow"]),
    ("from", &["from"]),
    ("in", &["in"]),
    ("invoke", &["invoke"]),
    ("logic", &["and", "or"]),
    ("map", &["map"]),
    ("not", &["not"]),
    ("null", &["null"]),
    ("optional", &["?"]),
    ("order", &["<=", ">="]),
    ("outcome-fact", &["fact", "turn"]),
    ("prompt", &["prompt"]),
    ("query", &["count", "exists", "empty"]),
    ("region", &["during", "lapse"]),
    ("remainder", &["%"]),
    ("round", &["round", "floor"]),
    ("signal", &["signal"]),
    ("tell", &["tell"]),
    ("terminal", &["complete", "fail"]),
    ("then", &["then"]),
    ("time", &["time"]),
    ("timeout", &["timeout"]),
    ("timer", &["timer"]),
    ("union", &["|"]),
    ("where", &["where"]),
];

/// The marks of what computes a value or a match. The later ones often only carry an earlier one's
/// result to where it shows, as `==` does in `count(Job) == 1`.
pub(super) const OPERATORS: &[&str] = &[
    "record-live",
    "keep",
    "consume-gone",
    "huge-number",
    "aggregate",
    "round",
    "remainder",
    "divide",
    "arithmetic",
    "in",
    "template",
    "case",
    "query",
    "logic",
    "order",
    "equal",
];

type IsIn = fn(&str) -> bool;

/// These marks take more than one word to see.
const OF_SHAPES: &[(&str, IsIn)] = &[
    ("huge-number", |source| {
        source.split(|it: char| !it.is_ascii_digit()).any(|digits| digits.len() > 15)
    }),
    ("long-string", |source| source.contains("\"\"\"")),
    ("on-failure", |source| source.contains("on failure")),
    ("order", |source| source.contains(" < ") || source.contains(" > ")),
    ("template", |source| source.contains("{{")),
];

/// The semantic rules that apply seldom enough to tell cases apart.
const OF_RULES: &[SemanticRule] = {
    use SemanticRule::*;
    &[
        AdmitRepeat,
        AutoFail,
        CancelInstance,
        Checkpoint,
        ConsumeGone,
        Deadline,
        Discard,
        Fork,
        GuardError,
        Keep,
        Pause,
        RecordLive,
        Restore,
        Retry,
        Revise,
        ServiceFailure,
        Withdraw,
    ]
};

pub(super) fn known() -> impl Iterator<Item = &'static str> {
    let written = OF_WORDS.iter().map(|it| it.0).chain(OF_SHAPES.iter().map(|it| it.0));
    written.chain(OF_RULES.iter().map(|rule| rule.name())).chain(crate::cliffs::MARKS.split(' '))
}

pub(crate) fn marks(source: &str, exercised: &Exercised) -> Marks {
    written_marks(source).into_iter().chain(applied_marks(exercised)).collect()
}

pub(crate) fn applied_marks(exercised: &Exercised) -> impl Iterator<Item = &'static str> {
    OF_RULES.iter().filter(|rule| exercised[**rule as usize] > 0).map(|rule| rule.name())
}

pub(crate) fn written_marks(source: &str) -> Marks {
    let code: Vec<&str> = source.split('"').step_by(2).collect();
    let runs_of = |belongs: fn(char) -> bool| {
        code.iter().flat_map(move |text| text.split(move |it| !belongs(it)))
    };
    let words: BTreeSet<&str> = runs_of(|it| it.is_alphanumeric() || it == '_')
        .chain(runs_of(|it| "+-*/%<>=!|".contains(it)))
        .chain(runs_of(|it| "[]".contains(it)))
        .chain(runs_of(|it| it == '?'))
        .collect();
    let worded = OF_WORDS.iter().filter(|(_, signs)| signs.iter().any(|it| words.contains(it)));
    let shaped = OF_SHAPES.iter().filter(|(_, is_in)| is_in(source));
    worded.map(|it| it.0).chain(shaped.map(|it| it.0)).collect()
}

#[test]
fn marks_come_from_code_and_not_from_prose() {
    let source =
        "rule r when Job as a where a.n < 2 => { done a -> record B { s \"case {{ a.n }}\" } }";
    let found = marks(source, &[0; SemanticRule::ALL.len()]);
    assert_eq!(Vec::from_iter(found), ["done", "order", "template", "where"]);
}
