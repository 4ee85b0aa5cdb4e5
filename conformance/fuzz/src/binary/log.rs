//! A binary's `log`, cut down to what the language specifies.

use super::content::{self, Change};
use serde::Deserialize;
use serde_json::{Value as Json, json};
use std::collections::{BTreeMap, BTreeSet};
use whip_core::state::Settled;

pub(super) enum LogEntry {
    Commit(SeenCommit),
    Ended(Ended),
    /// The effect of this id waits for its agent.
    AtCapacity(String),
    /// An operator's command, or a signal, left its mark.
    Operated,
}

/// A commit, or with no rule, the failure of the instance for an unhandled effect.
#[derive(Default)]
pub(super) struct SeenCommit {
    pub rule: Option<String>,
    /// The facts that its firing matched: the name and the value of each.
    pub matched: Vec<(String, Json)>,
    pub change: Change,
    /// The id and the content of each effect that it requested, in its own order.
    pub effects: Vec<(String, Json)>,
}

pub(super) struct Ended {
    pub effect: String,
    pub status: Settled,
    /// Whether a run ended it, and not a rule or a deadline.
    pub ran: bool,
    pub summary: String,
    /// The value of its outcome fact.
    pub fact: Json,
}

/// The error says what is malformed.
pub(super) fn log_entries(
    log: &Json,
    is_signal: impl Fn(&str) -> bool,
) -> Result<Vec<LogEntry>, String> {
    let events = log.as_array().ok_or("`log` printed no array")?;
    let (mut log_entries, mut facts, mut running) = (vec![], BTreeMap::new(), BTreeSet::new());
    for event in events {
        let payload = &event["payload"];
        let text = |name: &str| text_of(payload, name);
        log_entries.push(match text_of(event, "event_type")? {
            "rule.committed" => LogEntry::Commit(commit(payload, &mut facts)?),
            "fact.derived" if is_signal(text("name")?) => LogEntry::Operated,
            "fact.derived" => {
                facts.insert(text("fact_id")?, content::fact(text("name")?, &payload["value"]));
                let value = &payload["value"];
                for earlier in &mut log_entries {
                    if let LogEntry::Ended(ended) = earlier
                        && value["effect_id"] == ended.effect
                    {
                        ended.fact = value.clone();
                    }
                }
                continue;
            }
            "effect.run_started" => {
                running.insert(text("effect_id")?);
                continue;
            }
            "effect.terminal" => LogEntry::Ended(Ended {
                effect: text("effect_id")?.into(),
                status: Settled::deserialize(&payload["status"])
                    .or(Err("`log` has an effect that ends in no known status"))?,
                ran: running.remove(text("effect_id")?),
                summary: text("summary").unwrap_or_default().into(),
                fact: Json::Null,
            }),
            "effect.blocked" if payload["status"] == "blocked_by_capacity" => {
                LogEntry::AtCapacity(text("effect_id")?.into())
            }
            "instance.transitioned" if payload["status"] == "failed" => {
                let ended = vec![content::unhandled_failure()];
                let change = Change { ended, ..Change::default() };
                LogEntry::Commit(SeenCommit { change, ..SeenCommit::default() })
            }
            "instance.transitioned" | "context.restored" => LogEntry::Operated,
            "context.checkpoint" if !text("cut_id")?.starts_with("auto-before-") => {
                LogEntry::Operated
            }
            _ => continue,
        });
    }
    Ok(log_entries)
}

fn commit<'a>(
    payload: &'a Json,
    facts: &mut BTreeMap<&'a str, Json>,
) -> Result<SeenCommit, String> {
    let rule = Some(text_of(payload, "rule")?.into());
    let mut seen = SeenCommit { rule, ..SeenCommit::default() };
    for bound in items_of(&payload["context"], "bindings")? {
        seen.matched.push((text_of(bound, "name")?.into(), bound["value"].clone()));
    }
    for consumed in items_of(payload, "consumed_facts")? {
        let fact = facts.get(text_of(consumed, "fact_id")?);
        seen.change.consumed.extend(fact.cloned());
    }
    for recorded in items_of(payload, "facts")? {
        let name = text_of(recorded, "name")?;
        let fact = content::fact(name, &recorded["value"]);
        facts.insert(text_of(recorded, "fact_id")?, fact.clone());
        seen.change.recorded.extend(content::is_declared(name).then_some(fact));
    }
    for it in items_of(payload, "effects")? {
        let effect =
            whip_conformance::suite::request(text_of(it, "kind")?, &it["target"], &it["input"]);
        seen.effects.push((text_of(it, "effect_id")?.into(), effect.clone()));
        seen.change.requested.push(effect);
    }
    if let terminal @ Json::Object(_) = &payload["terminal"] {
        let name = text_of(terminal, "terminal_name")?;
        seen.change.ended.push(content::terminal(name, &terminal["payload"]));
    }
    Ok(seen)
}

impl SeenCommit {
    /// What it changes where these facts are live. A log may list a record or a `done` that did
    /// nothing.
    pub fn net(&self, live: &[Json]) -> Change {
        let Change { recorded, consumed, .. } = &self.change;
        let kept = |all: &[Json], keep: &dyn Fn(&Json) -> bool| {
            let is_first = |at: usize| !all[..at].contains(&all[at]);
            (0..all.len())
                .filter(|at| is_first(*at) && keep(&all[*at]))
                .map(|at| json!(all[at]))
                .collect()
        };
        let (recorded, consumed) = (
            kept(recorded, &|fact| !live.contains(fact)),
            kept(consumed, &|fact| live.contains(fact) && !recorded.contains(fact)),
        );
        Change { recorded, consumed, ..self.change.clone() }.sorted()
    }
}

fn text_of<'a>(object: &'a Json, name: &str) -> Result<&'a str, String> {
    object[name].as_str().ok_or_else(|| format!("`log` has an event with no text `{name}`"))
}

fn items_of<'a>(object: &'a Json, name: &str) -> Result<&'a Vec<Json>, String> {
    object[name].as_array().ok_or_else(|| format!("`log` has a commit with no list `{name}`"))
}
