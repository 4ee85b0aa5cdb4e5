//! Holds the manifests to what the compiler's lowerings read.
//!
//! A manifest is free in its connectives, hints, bindings and order of parts.

use crate::{MANIFESTS, Row};
use std::path::{Path, PathBuf};
use whip_package::construct::{Grammar, Part};

const ISSUE: &str = "assigned_to expression, body expression, labels expression, \
                     metadata expression, title expression!, tracker identifier!";

/// A package, a keyword, its lowering, and its parts by name. A `!` marks a required part.
const LOWERED: [(&str, &str, &str, &str); 17] = [
    ("std.tracker", "tracker", "metadata_only", "provider identifier"),
    ("std.tracker", "queue", "metadata_only", "tracker identifier"),
    ("std.tracker", "file issue", "resource_effect", ISSUE),
    ("std.tracker", "file item", "resource_effect", ISSUE),
    ("std.tracker", "release", "resource_effect", "handle identifier!"),
    ("std.tracker", "finish", "resource_effect", "handle identifier!, summary expression"),
    (
        "std.coord",
        "lease",
        "metadata_only",
        "key identifier!, shared flag, slots scalar, ttl duration!",
    ),
    (
        "std.coord",
        "counter",
        "metadata_only",
        "cap scalar!, key identifier!, reset identifier!, shared flag, timezone scalar",
    ),
    (
        "std.coord",
        "ledger",
        "metadata_only",
        "entry identifier!, partition identifier!, retain duration!, shared flag",
    ),
    (
        "std.coord",
        "consume",
        "resource_effect",
        "amount expression!, counter identifier!, key expression!",
    ),
    (
        "std.messaging",
        "channel",
        "metadata_only",
        "destination scalar, provider identifier, workspace identifier",
    ),
    (
        "std.messaging",
        "send",
        "capability_call",
        "channel identifier!, markdown expression, text expression!, thread_id expression",
    ),
    (
        "std.files",
        "file store",
        "metadata_only",
        "allow read glob[], allow write glob[], provider identifier, root scalar!",
    ),
    (
        "std.files",
        "read",
        "typed_effect_call",
        "format identifier!, path expression!, store identifier!",
    ),
    (
        "std.files",
        "write",
        "typed_effect_call",
        "body expression!, format identifier!, mode identifier!, path expression!, \
         store identifier!",
    ),
    (
        "std.files",
        "import",
        "typed_effect_call",
        "class identifier!, format identifier!, path expression!, store identifier!",
    ),
    (
        "std.files",
        "export",
        "typed_effect_call",
        "class identifier!, format identifier!, mode identifier!, path expression!, \
         store identifier!, where expression",
    ),
];

pub fn file_of(package: &str) -> PathBuf {
    Path::new(MANIFESTS).join(format!("{}.json", package.trim_start_matches("std.")))
}

pub fn check(row: &Row, lowering: &str) -> Result<(), String> {
    let keyword = row.grammar.keyword();
    let known = LOWERED.iter().find(|known| (known.0, known.1) == (&row.package, keyword));
    let Some(&(.., wanted_lowering, wanted)) = known else {
        return Err(format!("the compiler has no lowering for `{keyword}` in this package"));
    };
    let slots = match &row.grammar {
        Grammar::EffectOperation { slots, .. } => slots.len(),
        Grammar::DeclarationBlock { .. } => 0,
    };
    let parts = row.grammar.parts().into_iter().enumerate();
    let mut parts: Vec<String> = parts.map(|(at, part)| describe(part, at < slots)).collect();
    parts.sort();
    let found = parts.join(", ");
    if (lowering, &*found) == (wanted_lowering, wanted) {
        return Ok(());
    }
    Err(format!(
        "`{keyword}` has drifted: it is {lowering} of ({found}), \
         and the compiler lowers {wanted_lowering} of ({wanted})"
    ))
}

fn describe(part: &Part, is_slot: bool) -> String {
    let kind = format!("{:?}", part.kind).to_lowercase();
    let list = if part.list { "[]" } else { "" };
    format!("{} {kind}{list}{}", part.name, if is_slot || part.required { "!" } else { "" })
}

pub fn check_none_is_missing(rows: &[Row]) -> Result<(), String> {
    let is_declared = |keyword| rows.iter().any(|row| row.grammar.keyword() == keyword);
    match LOWERED.iter().find(|known| !is_declared(known.1)) {
        Some((package, keyword, ..)) => {
            Err(format!("{}: the construct `{keyword}` is missing", file_of(package).display()))
        }
        None => Ok(()),
    }
}
