//! The names that programs use, and their declarations.

use std::collections::BTreeSet;

pub(super) const STORES: [&str; 4] = ["payroll", "website", "books", "uploads"];
pub(super) const CHANNELS: [&str; 2] = ["desk", "wire"];
pub(super) const TRACKERS: [&str; 2] = ["jobs", "cases"];

/// The classes that rules record, each only from those before it.
pub(super) const CHAIN: [&str; 3] = ["Note", "Memo", "Slip"];

/// Only the outside sends this signal.
pub(super) const ASKED: &str = "front.asked";
/// Rules send this one too.
pub(super) const ECHO: &str = "front.echo";

/// Every record has these fields, so that any can be copied to any other.
const FIELDS: &str = "{ text string  n int  flag bool }";

pub(super) fn provider_of(name: &str) -> &'static str {
    match name {
        "clerk" | "keeper" => "fixture",
        "scout" | "weigh" => "claude",
        _ => "model",
    }
}

pub(super) fn declarations(used: &BTreeSet<&'static str>) -> String {
    let mut text =
        "use std.files\nuse std.ingress\nuse std.messaging\nuse std.script\n".to_string();
    text += &format!("class Seed {FIELDS}\nclass Reply {FIELDS}\nclass Why {{ text string }}\n");
    for name in used {
        let provider = provider_of(name);
        text += &match *name {
            "Kid" => format!("class Ask {FIELDS}"),
            "Ask" => continue,
            "clerk" | "scout" => format!("agent {name} {{ provider {provider} }}"),
            "keeper" => format!("agent {name} {{ provider {provider}  thread continue }}"),
            "distil" => r#"coerce distil(text string) -> Reply "Distil {{ text }}""#.into(),
            "weigh" => format!(
                r#"coerce weigh(text string) -> Reply {{ prompt "Weigh {{{{ text }}}}"  provider {provider} }}"#
            ),
            "diary" => "ledger diary { entry Reply  partition by text  retain 30d  shared }".into(),
            ASKED | ECHO => format!("signal {name} {FIELDS}"),
            _ if STORES.contains(name) => {
                format!(r#"file store {name} {{ root "{name}"  allow write ["**"] }}"#)
            }
            _ if CHANNELS.contains(name) => format!("channel {name} {{ provider local }}"),
            _ if TRACKERS.contains(name) => format!("tracker {name}"),
            _ => format!("class {name} {FIELDS}"),
        };
        text.push('\n');
    }
    text
}
