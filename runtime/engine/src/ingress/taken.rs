//! What a file source took under a release that kept no cursor, as far as the log tells.

use crate::Error;
use crate::log::entry_at;
use crate::view::Lifecycle;
use serde_json::Value as Json;
use whip_core::event::Event;
use whip_core::value::Value;
use whip_providers::sources::tail::{REMEMBERED, Taken};
use whip_store::Store;

/// `emitted` gives the signal's fields for a line's index and text.
pub(super) fn recall(
    store: &dyn Store,
    lifecycle: &Lifecycle,
    (stream, dedups): (&str, bool),
    emitted: impl Fn(u64, &str) -> Json,
) -> Result<Taken, Error> {
    let (prefix, mut keys) = (format!("{stream}:"), vec![]);
    for (key, sequence) in &lifecycle.timeline.admitted {
        let Some(place) = key.strip_prefix(&prefix) else { continue };
        let index = place.strip_prefix("line:").and_then(|it| it.parse::<u64>().ok());
        keys.push((index.filter(|_| !dedups), *sequence, key));
    }
    keys.sort();
    let count = keys.last().and_then(|it| it.0).map_or(0, |last| last + 1);
    let (mut last, mut entry) = (vec![], None);
    // With `dedup` the last lines may be from several files.
    let from = keys.len().saturating_sub(if dedups { 1 } else { REMEMBERED });
    for (index, sequence, key) in &keys[from..] {
        if entry.as_ref().is_none_or(|it: &whip_store::Entry| it.sequence != *sequence) {
            entry = entry_at(store, &lifecycle.id, *sequence)?;
        }
        let fact = match entry.as_ref().map(|it| &it.event) {
            Some(Event::Derived { fact, .. }) => Some(fact),
            Some(Event::Forked { state, .. }) => {
                state.facts.iter().find(|fact| state.admitted.get(*key) == Some(&fact.id))
            }
            _ => None,
        };
        let line = fact.and_then(|it| line_in(&it.value, &emitted(index.unwrap_or(0), "\n")));
        last.extend(line.map(|line| (*index, line)));
    }
    Ok(Taken { count, last })
}

/// `blank` is the signal with a line end, which no line has, in the line's place.
fn line_in(signal: &Value, blank: &Json) -> Option<String> {
    blank.as_object()?.iter().find_map(|(name, text)| {
        let (before, after) = text.as_str()?.split_once('\n')?;
        Some(signal.field(name).as_str()?.strip_prefix(before)?.strip_suffix(after)?.into())
    })
}
