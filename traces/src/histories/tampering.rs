//! Changes that make a history one which the protocol forbids, so that TLC is seen to say no.

use serde_json::{Value as Json, json};

/// Gives `None` if the history has no place for the change.
pub(super) type Tamper = fn(&mut Vec<Json>) -> Option<()>;

pub(super) const KINDS: [(&str, Tamper); 12] = [
    ("started-twice", |steps| repeat(steps, "start")),
    ("claimed-twice", |steps| repeat(steps, "claim")),
    ("settled-twice", |steps| repeat(steps, "settle")),
    ("started-unclaimed", |steps| {
        let start = first(steps, "start")?;
        let mut start = steps.remove(start);
        let claim = first(steps, "claim")?;
        start["at"] = steps[claim]["at"].clone();
        insert(steps, claim, start)
    }),
    ("never-started", |steps| {
        steps.iter().find(|it| it["do"] == "settle" && it["status"] == "completed")?;
        remove(steps, &["start"])
    }),
    ("other-result", |steps| {
        steps.iter().find(|it| it["do"] == "settle" && it["status"] == "completed")?;
        steps
            .iter_mut()
            .filter(|it| it["do"] == "end")
            .for_each(|it| it["status"] = json!("failed"));
        Some(())
    }),
    ("stale-view", |steps| {
        let mut writers = steps.iter().filter(|it| it["answered"].is_boolean()).map(|it| &it["by"]);
        let creator = writers.next()?;
        writers.find(|it| *it != creator)?;
        remove(steps, &["read"])
    }),
    ("lost-unasked", |steps| {
        let lose = &steps[first(steps, "lose")?];
        let is_own = steps.iter().any(|it| it["do"] == "claim" && it["by"] == lose["by"]);
        (!is_own).then(|| remove(steps, &["ask", "recover"]))?
    }),
    ("lapsed-in-doubt", |steps| {
        steps
            .iter_mut()
            .find(|it| it["verdict"] == "doubt")
            .map(|it| it["verdict"] = json!("lapsed"))
    }),
    ("no-lease", |steps| by_the_prompt(steps, "claim").and_then(|_| remove(steps, &["renew"]))),
    ("result-dropped", |steps| {
        // The first step that ends a run shows that none had ended before.
        let end = by_the_prompt(steps, "end").filter(|end| {
            steps[..*end].iter().all(|it| {
                !["settle", "lose", "close", "recover"].iter().any(|name| it["do"] == *name)
            })
        })?;
        let mut drop = steps[end].clone();
        drop["do"] = json!("drop");
        insert(steps, end + 1, drop)
    }),
    ("written-in-outage", |steps| {
        let claim = first(steps, "claim")?;
        let outage = json!({"do": "outage", "begins": true, "by": 1, "at": steps[claim]["at"]});
        insert(steps, claim, outage)
    }),
];

fn first(steps: &[Json], name: &str) -> Option<usize> {
    steps.iter().position(|it| it["do"] == name)
}

/// The first such step, if no process has stalled and no outage has begun by then.
fn by_the_prompt(steps: &[Json], name: &str) -> Option<usize> {
    let trouble = steps.iter().position(|it| it["do"] == "stall" || it["do"] == "outage");
    first(steps, name).filter(|at| trouble.is_none_or(|it| it > *at))
}

fn insert(steps: &mut Vec<Json>, at: usize, step: Json) -> Option<()> {
    steps.insert(at, step);
    Some(())
}

fn repeat(steps: &mut Vec<Json>, name: &str) -> Option<()> {
    let at = first(steps, name)?;
    insert(steps, at, steps[at].clone())
}

fn remove(steps: &mut Vec<Json>, names: &[&str]) -> Option<()> {
    let before = steps.len();
    steps.retain(|it| names.iter().all(|name| it["do"] != *name));
    (steps.len() < before).then_some(())
}
