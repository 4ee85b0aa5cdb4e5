//! Says in words how an event departs from the semantics.

use crate::lockstep::{first_difference, tag};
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
    format!("the event `{}`", tag(&json!(event)))
}

pub(super) fn mismatch(logged: &Event, derived: Option<&Event>) -> String {
    let Some(derived) = derived else { return format!("nothing causes {}", name(logged)) };
    let (ours, theirs) = (json!(derived), json!(logged));
    if tag(&ours) != tag(&theirs) {
        let [due, found] = [&ours, &theirs].map(tag);
        return format!("{} is logged as `{found}`, where `{due}` is due", name(logged));
    }
    let (path, (theirs, ours)) = first_difference((&theirs[tag(&theirs)], &ours[tag(&ours)]));
    let [theirs, ours] = [theirs, ours].map(Json::to_string);
    let (name, path) = (name(logged), path.trim_start_matches('.'));
    format!(
        "{name} is wrong at `{path}`: the log has {theirs:.200}, and the oracle derives {ours:.200}"
    )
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
