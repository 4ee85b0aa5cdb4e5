//! What a finding expects, as a case of the suite.

use serde_json::{Value as Json, json};
use std::collections::BTreeMap;
use whip_core::state::Snapshot;

/// The runtime's facts have a dot in their names, and fields that are each implementation's own.
pub(super) fn is_declared(name: &str) -> bool {
    !name.contains('.')
}

/// The `expect` of a case that ends in this state, without its effects.
pub(super) fn ending(state: &Snapshot) -> Json {
    let mut facts: BTreeMap<&str, Vec<Json>> = BTreeMap::new();
    for fact in state.facts.iter().filter(|fact| is_declared(&fact.name)) {
        facts.entry(&fact.name).or_default().push(fact.value.to_plain());
    }
    facts.values_mut().for_each(|rows| rows.sort_by_cached_key(Json::to_string));
    let mut ending = json!({"status": state.status, "facts": facts});
    if let Some(terminal) = &state.terminal {
        ending["terminal"] = terminal.payload.to_plain();
    }
    ending
}

/// A case's description, with a line for each key and for each command.
pub(super) fn laid_out(description: &Json) -> String {
    let entry = |(key, value): (&String, &Json)| match value.as_array() {
        Some(items) if !items.is_empty() => {
            let items: Vec<_> = items.iter().map(Json::to_string).collect();
            format!("  \"{key}\": [\n    {}\n  ]", items.join(",\n    "))
        }
        _ => format!("  \"{key}\": {value}"),
    };
    let entries: Vec<_> = description.as_object().into_iter().flatten().map(entry).collect();
    format!("{{\n{}\n}}\n", entries.join(",\n"))
}
