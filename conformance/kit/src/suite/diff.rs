//! What a case expects against what was seen, with a line for each fact and each count of effects.

use serde_json::Value as Json;
use similar::{ChangeTag, TextDiff};
use std::time::Duration;

/// Both are objects in canonical form. `None` if they are alike.
pub(super) fn diff(expected: &Json, seen: &Json) -> Option<String> {
    let (expected, seen) = (lines(expected), lines(seen));
    let diff = TextDiff::configure().timeout(Duration::from_secs(1)).diff_lines(&expected, &seen);
    let hunk = |steps: Vec<_>| -> String {
        let changes = steps.iter().flat_map(|step| diff.iter_changes(step));
        let sign = |tag| match tag {
            ChangeTag::Delete => '-',
            ChangeTag::Insert => '+',
            ChangeTag::Equal => ' ',
        };
        changes.map(|change| format!("{} {}", sign(change.tag()), change.value())).collect()
    };
    let hunks: Vec<_> = diff.grouped_ops(3).into_iter().map(hunk).collect();
    (expected != seen).then(|| hunks.join("  …\n"))
}

fn lines(ending: &Json) -> String {
    let members = |object: &Json| object.as_object().cloned().unwrap_or_default();
    let mut text = String::new();
    for key in ["status", "terminal"] {
        text.extend(ending.get(key).map(|value| format!("{key} {value}\n")));
    }
    for (class, rows) in members(&ending["facts"]) {
        let rows = rows.as_array().into_iter().flatten();
        text.extend(rows.map(|row| format!("fact {} {row}\n", class.escape_debug())));
    }
    for (what, count) in members(&ending["effects"]) {
        text += &format!("effects {}: {count}\n", what.escape_debug());
    }
    text
}
