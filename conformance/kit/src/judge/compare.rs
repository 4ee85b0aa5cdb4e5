//! Compares what was answered with what the oracle wrote, and names the cause of a difference.

use super::answer::{Said, Told};
use super::{Fault, words};
use serde::Serialize;
use serde_json::Value as Json;
use whip_core::command::Refusal;
use whip_core::event::Event;
use whip_engine::lockstep::{brief, difference, first_differing_part, tag, to_json};

/// Below these fields the names are the program's, and belong in no cause.
const VALUE_FIELDS: &[&str] = &[".value", ".input", ".payload", ".rows"];

/// `before` is the number of the answer's events that came earlier.
pub(super) fn events(expected: &[Event], got: &[Told], before: usize) -> Result<(), Fault> {
    for at in 0..expected.len().max(got.len()) {
        let right = expected.get(at).map(Told::from);
        let (right, got) = (right.as_ref(), got.get(at));
        if right != got {
            let what = format!("event {} of the answer", before + at + 1);
            event(&what, &to_json(&right), to_json(&got))
                .map_err(|fault| fault.in_words(&must(words::event(right), words::event(got))))?;
        }
    }
    Ok(())
}

fn event(what: &str, expected: &Json, got: Json) -> Result<(), Fault> {
    let cause = match (tag(expected), tag(&got)) {
        ("", extra) => format!("extra-event.{extra}"),
        (wanted, given) if wanted != given => format!("missing-event.{wanted}"),
        _ => return alike("wrong-event", what, expected, got),
    };
    Err(unlike(cause, &format!("{what} differs"), expected, &got))
}

/// The words may be the same, where the difference is in a detail such as an ordinal.
fn must(right: String, wrong: String) -> String {
    match right == wrong {
        true => format!("it must {right}"),
        false => format!("it must {right}\nit chose to {wrong}"),
    }
}

pub(super) fn reply(expected: &Said, got: &Said) -> Result<(), Fault> {
    if expected == got {
        return Ok(());
    }
    alike("wrong-reply", "the reply", &to_json(expected), to_json(got))
        .map_err(|fault| fault.in_words(&must(words::reply(expected), words::reply(got))))
}

pub(crate) fn refusal(expected: Option<&Refusal>, got: Option<&Refusal>) -> Result<(), Fault> {
    let (cause, named) = match (expected, got) {
        _ if expected == got => return Ok(()),
        (None, _) => ("extra-refusal", got),
        (_, None) => ("missing-refusal", expected),
        _ => ("wrong-refusal", expected),
    };
    let cause = format!("{cause}.{}", to_json(&named)["refusal"].as_str().unwrap_or_default());
    let deed = |refusal: Option<&Refusal>| {
        refusal.map_or("carry out the command".into(), |why| format!("refuse, because {why}"))
    };
    let fault = unlike(cause, "the refusal differs", &expected, &got);
    Err(fault.in_words(&must(deed(expected), deed(got))))
}

pub(crate) fn unlike(
    cause: impl Into<String>,
    what: &str,
    expected: &impl Serialize,
    got: &impl Serialize,
) -> Fault {
    let report = format!("{what}\n  expected: {}\n  got:      {}", brief(expected), brief(got));
    Fault::difference(cause, report)
}

fn alike(cause: &str, what: &str, expected: &Json, mut got: Json) -> Result<(), Fault> {
    respell(expected, &mut got);
    let Some(report) = difference(what, ("expected", expected), ("got", &got)) else {
        return Ok(());
    };
    let (mut path, mut inner) = (String::new(), (expected, &got));
    while let Some((step, deeper)) = first_differing_part(inner)
        && !VALUE_FIELDS.iter().any(|field| path.ends_with(field))
    {
        path += if step.starts_with('.') { &step } else { "" };
        inner = deeper;
    }
    let path = path.strip_prefix('.').unwrap_or(tag(expected));
    Err(Fault::difference(format!("{cause}.{path}"), report))
}

/// Many JSON writers cannot tell 2.0 from 2, so a number that means the same is spelled as expected.
fn respell(expected: &Json, got: &mut Json) {
    match (expected, &mut *got) {
        (Json::Array(expected), Json::Array(got)) => {
            expected.iter().zip(got).for_each(|(expected, got)| respell(expected, got));
        }
        (Json::Object(_), Json::Object(got)) => {
            got.iter_mut().for_each(|(name, got)| respell(&expected[name], got));
        }
        (Json::Number(wanted), Json::Number(given)) => {
            let same = match (wanted.as_i128(), given.as_f64()) {
                (Some(int), Some(float)) => {
                    given.is_f64() && float.fract() == 0.0 && float as i128 == int
                }
                (_, float) => float == wanted.as_f64(),
            };
            if same {
                *got = expected.clone();
            }
        }
        _ => {}
    }
}

#[test]
fn a_number_may_be_spelled_otherwise_but_not_rounded() {
    use serde_json::json;
    let cause = |expected, got| {
        alike(
            "wrong",
            "it",
            &json!({"e": [{"value": {"n": expected}}]}),
            json!({"e": [{"value": {"n": got}}]}),
        )
        .err()
        .map(|fault| fault.cause)
    };
    assert_eq!(cause(json!(2.0), json!(2)), None);
    assert_eq!(cause(json!(2), json!(2.0)), None);
    assert_eq!(cause(json!(2), json!(2.5)).as_deref(), Some("wrong.e.value"));
    assert!(cause(json!((1i64 << 53) + 1), json!((1i64 << 53) as f64)).is_some());
    assert!(cause(json!((1i64 << 53) + 1), json!(1i64 << 53)).is_some());
}
