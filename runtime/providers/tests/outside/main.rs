//! The providers that touch the outside, each run in a scratch folder.

mod exec;
mod files;
mod limits;
mod sheets;

use serde_json::{Value as Json, json};
use whip_core::decode;
use whip_core::ir::Program;
use whip_core::state::{Requested, Settled};
use whip_providers::ran::Ran;

fn program(items: &str) -> Program {
    let compiled = whip_compiler::compile(&format!("@service workflow Test\n{items}"), None);
    compiled.program.unwrap_or_else(|| panic!("{:?}", compiled.diagnostics))
}

/// As the compiler does, it gives a command `parse` and a file effect a `format`.
fn effect(kind: &str, target: Option<&str>, mut input: Json) -> Requested {
    for (field, usual) in [("parse", json!(false)), ("format", json!("text"))] {
        input.as_object_mut().unwrap().entry(field).or_insert(usual);
    }
    let effect =
        json!({"id": 1, "site": 0, "key": "k", "kind": kind, "target": target, "input": null});
    Requested { input: decode::untyped(&input), ..serde_json::from_value(effect).unwrap() }
}

/// The value of a run that must have succeeded.
#[track_caller]
fn value(ran: &Ran) -> Json {
    assert_eq!(ran.outcome.status, Settled::Completed, "{}", ran.outcome.summary);
    ran.outcome.value.to_plain()
}

#[track_caller]
fn facts(ran: &Ran) -> Json {
    value(ran);
    ran.facts.values().map(|value| value.to_plain()).collect()
}

#[track_caller]
fn assert_fails(ran: Ran, cause: &str) {
    assert_eq!((ran.outcome.status, ran.facts.values().len()), (Settled::Failed, 0), "{ran:?}");
    assert!(ran.outcome.summary.contains(cause), "{}", ran.outcome.summary);
}
