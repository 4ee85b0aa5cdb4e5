//! How values travel. They are in their stored form, with three changes: a float is
//! `{"$float": BITS}`, so that no parser rounds it; a time or duration goes to Lean with its
//! `$nanos`, since Lean parses neither; and a value comes back inside `{"$value": …}`.

use serde_json::{Value as Json, json};
use whip_core::time::{Duration, Time};

pub fn encode(json: Json) -> Json {
    match json {
        Json::Number(number) if number.is_f64() => {
            json!({ "$float": number.as_f64().map(|float| float.to_bits().cast_signed()) })
        }
        Json::Array(items) => items.into_iter().map(encode).collect(),
        Json::Object(mut fields) => {
            let text = |tag| fields.get(tag).and_then(Json::as_str);
            let nanos = (text("$time").and_then(Time::parse).map(|time| time.nanos())).or(text(
                "$duration",
            )
            .and_then(Duration::parse)
            .map(|length| length.nanos()));
            fields.extend(nanos.map(|nanos| ("$nanos".into(), nanos.to_string().into())));
            fields.into_iter().map(|(key, field)| (key, encode(field))).collect()
        }
        other => other,
    }
}

/// Whether Lean's JSON says what Rust's does. A record is compared in the fields that Lean has,
/// of which Rust may leave out an empty one.
pub fn agrees(lean: &Json, rust: &Json) -> bool {
    match (lean, rust) {
        (Json::Object(fields), _) if fields.contains_key("$value") => same(&lean["$value"], rust),
        (Json::Object(fields), Json::Object(others)) => {
            fields.iter().all(|(key, field)| match others.get(key) {
                Some(other) => agrees(field, other),
                None => field.is_null() || field.as_array().is_some_and(Vec::is_empty),
            })
        }
        (Json::Array(items), Json::Array(others)) => {
            items.len() == others.len() && items.iter().zip(others).all(|(a, b)| agrees(a, b))
        }
        _ => lean == rust,
    }
}

/// Whether two values are the same, down to the bits of a float and the spelling of a time.
fn same(lean: &Json, rust: &Json) -> bool {
    match (lean, rust) {
        (_, Json::Number(number)) if number.is_f64() => *lean == encode(rust.clone()),
        (Json::Object(fields), Json::Object(others)) => {
            fields.keys().eq(others.keys()) && fields.iter().all(|(key, it)| same(it, &others[key]))
        }
        (Json::Array(items), Json::Array(others)) => {
            items.len() == others.len() && items.iter().zip(others).all(|(a, b)| same(a, b))
        }
        _ => lean == rust,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_compared_whole_and_by_its_bits() {
        let lean = |value| json!({ "$value": encode(value) });
        assert!(agrees(&lean(json!({ "a": [-0.0] })), &json!({ "a": [-0.0] })));
        for other in [json!({ "a": [0.0] }), json!({ "a": [0] }), json!({ "a": [-0.0], "b": 1 })] {
            assert!(!agrees(&lean(json!({ "a": [-0.0] })), &other), "{other}");
        }
    }

    #[test]
    fn a_record_is_compared_in_the_fields_that_lean_has() {
        assert!(agrees(&json!({ "id": 1, "armed": [] }), &json!({ "id": 1, "other": 2 })));
        assert!(!agrees(&json!({ "id": 1, "armed": [1] }), &json!({ "id": 1 })));
        assert!(!agrees(&json!({ "id": 1, "armed": [] }), &json!({ "id": 1, "armed": [1] })));
        assert!(!agrees(&json!({ "started": { "id": 1 } }), &json!({ "ended": { "id": 1 } })));
    }
}
