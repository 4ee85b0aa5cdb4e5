//! Says in words how an event departs from the semantics.

use crate::view::firing_id;
use serde_json::{Value as Json, json};
use whip_core::event::{Block, Commit, Event};
use whip_core::ir::{BODY, Program};
use whip_core::kernel::Kernel;
use whip_core::state::Tuple;
use whip_reference::{Move, Reference};

pub(super) fn name(event: &Event) -> String {
    if let Event::Committed(Commit { block, .. }) | Event::Discarded { block, .. } = event {
        let part = if block.id == BODY { String::new() } else { format!("block {} of ", block.id) };
        return format!("{part}{} of rule `{}`", firing_id(block.firing), block.rule);
    }
    format!("the event `{}`", kind(&json!(event)))
}

/// The tag of an event's JSON form.
fn kind(event: &Json) -> &str {
    let tag = event.as_object().and_then(|fields| fields.keys().next());
    tag.map(String::as_str).or(event.as_str()).unwrap_or_default()
}

pub(super) fn mismatch(logged: &Event, derived: Option<&Event>) -> String {
    let Some(derived) = derived else { return format!("nothing causes {}", name(logged)) };
    let (ours, theirs) = (json!(derived), json!(logged));
    if kind(&ours) != kind(&theirs) {
        let [due, found] = [&ours, &theirs].map(kind);
        return format!("{} is logged as `{found}`, where `{due}` is due", name(logged));
    }
    let (path, theirs, ours) =
        difference(String::new(), &theirs[kind(&theirs)], &ours[kind(&ours)]);
    let [theirs, ours] = [theirs, ours].map(Json::to_string);
    let (name, path) = (name(logged), path.trim_start_matches('.'));
    format!(
        "{name} is wrong at `{path}`: the log has {theirs:.200}, and the oracle derives {ours:.200}"
    )
}

/// The first place at which two values differ, and what each has there.
fn difference<'a>(path: String, one: &'a Json, other: &'a Json) -> (String, &'a Json, &'a Json) {
    let inner = match (one, other) {
        (Json::Object(these), Json::Object(those)) => {
            let key = these.keys().chain(those.keys()).find(|key| one[key] != other[key]);
            key.map(|key| (format!("{path}.{key}"), &one[key], &other[key]))
        }
        (Json::Array(these), Json::Array(those)) => {
            let at = (0..these.len().max(those.len())).find(|at| one[at] != other[at]);
            at.map(|at| (format!("{path}[{at}]"), &one[at], &other[at]))
        }
        _ => None,
    };
    inner.map_or((path, one, other), |(path, one, other)| difference(path, one, other))
}

/// Why a block could not run, as the end of a sentence about it.
pub(super) fn unready(block: &Block, oracle: &Reference, program: &Program) -> String {
    let state = oracle.export().expect("the instance has started");
    let tuple = Tuple { rule: block.rule.clone(), facts: block.facts.clone() };
    let gone = block.facts.iter().find(|id| state.facts.iter().all(|fact| fact.id != **id));
    let firing = state.firings.iter().find(|firing| firing.id == block.firing);
    if block.id != BODY && firing.is_none_or(|firing| !firing.armed.contains(&block.id)) {
        return "has already run, or was never reached".into();
    } else if block.id == BODY && state.fired.contains(&tuple) {
        return "repeats a firing: the rule has already fired on those facts".into();
    } else if let (BODY, Some(gone)) = (block.id, gone) {
        return format!("matches fact_{gone}, which is not live");
    }
    let ready = match oracle.allowed().first() {
        None => format!("nothing was, and the instance was {}", state.status.name()),
        Some(Move::Fire { rule, facts }) => {
            format!("the next to fire was rule `{}`, on facts {facts:?}", program.rules[*rule].name)
        }
        Some(Move::Continue { firing, block }) => {
            format!("the next to run was block {block} of {}", firing_id(*firing))
        }
        Some(Move::Unhandled(failure)) => {
            format!("a failure in rule `{}` came first", failure.rule)
        }
    };
    format!("was not ready: {ready}")
}
