//! Trackers, leases, counters, ledgers, channels, file stores and signals.

use super::imports::INGRESS;
use super::{Declarations, builtin};
use crate::diagnostic::{Code, Diagnostics};
use crate::syntax::constructs::{DeclarationBlock, MetadataOnly, Scalar};
use crate::syntax::tree::{Construct, Field, Name};
use whip_core::Text;
use whip_core::catalogue::Kind;
use whip_core::ir::resources::{Channel, Counter, FileStore, Lease, Ledger, Period};

const PERIODS: [(&str, Period); 4] = [
    ("hourly", Period::Hourly),
    ("daily", Period::Daily),
    ("weekly", Period::Weekly),
    ("monthly", Period::Monthly),
];

const CHANNEL_PROVIDERS: [&str; 4] = ["local", "fixture", "stdio", "desktop"];

/// A signal named under one of these could pass for a fact that the runtime makes.
const RUNTIME_FAMILIES: [&str; 6] = [
    "agent.turn.",
    "tracker.issue.",
    "human.answer.",
    "schema.coerce.",
    "progression.region.",
    builtin::MILESTONE,
];

/// Whether an effect leaves a fact of this name when it settles.
fn is_outcome(name: &str) -> bool {
    let Some((prefix, last)) = name.rsplit_once('.') else { return false };
    let is_mishap = ["failed", "timed_out", "cancelled"].contains(&last);
    let mut families = Kind::ALL.iter().filter(|kind| **kind != Kind::Scope).map(|it| it.family());
    prefix == "effect" && is_mishap
        || families.any(|it| *it.prefix == *prefix && (is_mishap || *it.success == *last))
}

/// The two spellings of a tracker are one kind of declaration.
pub(super) fn kind_of(construct: &Construct) -> &'static str {
    if construct.definition.keyword == "queue" { "tracker" } else { construct.definition.keyword }
}

pub(crate) fn message_fact(channel: &str) -> Text {
    format!("message.{channel}").into()
}

impl Declarations<'_> {
    pub(super) fn declare_resource(
        &mut self,
        name: &Name,
        construct: &Construct,
        diagnostics: &mut Diagnostics,
    ) {
        self.require_import(construct.definition.package, construct.span, diagnostics);
        let name = name.text.clone();
        let DeclarationBlock::MetadataOnly(declaration) = construct.declaration_block();
        match declaration {
            MetadataOnly::Tracker { provider } | MetadataOnly::Queue { tracker: provider } => {
                if let Some(word) = provider {
                    one_of(Code::FeatureUnavailable, word, &["builtin"], diagnostics);
                }
                self.trackers.insert(name);
                self.classes.extend([builtin::READY_ISSUE, builtin::CLOSED_ISSUE].map(Text::from));
            }
            MetadataOnly::Lease { shared, key, slots, ttl: ttl_seconds } => {
                // A key may be of any type, so its class only has to exist.
                self.named_type(key, diagnostics);
                let slots = slots.map_or(1, |Scalar(word)| number(word, 1, diagnostics));
                self.resources
                    .leases
                    .insert(name, Lease { shared, slots: slots.unsigned_abs(), ttl_seconds });
            }
            MetadataOnly::Counter { shared, key, cap: Scalar(cap), reset, timezone: zone } => {
                self.named_type(key, diagnostics);
                let cap = number(cap, 0, diagnostics);
                let known = PERIODS.map(|(word, _)| word);
                let reset = one_of(Code::UnknownOption, reset, &known, diagnostics);
                let reset = PERIODS[reset.unwrap_or_default()].1;
                let timezone = zone.map(|Scalar(name)| timezone(name, diagnostics));
                self.resources.counters.insert(name, Counter { shared, cap, reset, timezone });
            }
            MetadataOnly::Ledger { shared, entry, partition, retain: retain_seconds } => {
                self.declare_entry(&name, entry, partition, diagnostics);
                let partition_by = partition.text.clone();
                self.resources
                    .ledgers
                    .insert(name, Ledger { shared, partition_by, retain_seconds });
            }
            MetadataOnly::Channel { provider, workspace, destination } => {
                let provider = provider.and_then(|word| {
                    let text = word.text.trim_start_matches("std.messaging.").into();
                    one_of(
                        Code::UnknownProvider,
                        &Name { text, span: word.span },
                        &CHANNEL_PROVIDERS,
                        diagnostics,
                    )
                });
                let provider = CHANNEL_PROVIDERS[provider.unwrap_or_default()].into();
                self.shapes.insert(message_fact(&name), self.shapes[builtin::MESSAGE].clone());
                self.classes.insert(message_fact(&name));
                let channel = Channel {
                    provider,
                    workspace: workspace.map(|word| word.text.clone()),
                    destination: destination.map(|Scalar(word)| word.text.clone()),
                };
                self.resources.channels.insert(name, channel);
            }
            MetadataOnly::FileStore { root: Scalar(root), allow_read, allow_write, provider } => {
                if let Some(word) = provider {
                    one_of(Code::UnknownProvider, word, &["local"], diagnostics);
                }
                let store = FileStore {
                    root: root.text.clone(),
                    read: allow_read,
                    write: allow_write.unwrap_or_default(),
                };
                self.resources.file_stores.insert(name, store);
            }
        }
    }

    fn declare_entry(
        &mut self,
        ledger: &Text,
        class: &Name,
        field: &Name,
        diagnostics: &mut Diagnostics,
    ) {
        if !self.check_class(class, diagnostics) {
            return;
        }
        self.ledger_entries.insert(ledger.clone(), class.text.clone());
        let fields = &self.shapes[&class.text].fields;
        if !fields.contains_key(&field.text) {
            let message = format!("`{class}` has no field `{field}`");
            diagnostics.unknown(Code::UnknownField, field, message, fields.keys(), "add it");
        }
    }

    pub(super) fn declare_signal(
        &mut self,
        keyword: &Name,
        name: &Name,
        fields: &[Field],
        diagnostics: &mut Diagnostics,
    ) {
        self.require_import(INGRESS, keyword.span, diagnostics);
        let channel = name.text.strip_prefix("message.");
        let is_message = channel.is_some_and(|name| self.resources.channels.contains_key(name));
        if is_message
            || is_outcome(&name.text)
            || RUNTIME_FAMILIES.iter().any(|family| name.text.starts_with(family))
        {
            let message = format!("`{name}` is among the facts that the runtime makes");
            return diagnostics.report(
                Code::ReservedName,
                name.span,
                message,
                "choose another name",
            );
        }
        self.declare_class(name.text.clone(), fields, diagnostics);
        self.resources.signals.insert(name.text.clone());
    }

    /// Whether something of the kind that `keyword` declares has this name. Reports it if not.
    pub(crate) fn check_declared(
        &self,
        keyword: &str,
        name: &Name,
        diagnostics: &mut Diagnostics,
    ) -> bool {
        let all = &self.resources;
        let key = &name.text;
        let (code, is_known, known): (_, _, &mut dyn Iterator<Item = &Text>) = match keyword {
            "tracker" => {
                (Code::UnknownResource, self.trackers.contains(key), &mut self.trackers.iter())
            }
            "lease" => {
                (Code::UnknownResource, all.leases.contains_key(key), &mut all.leases.keys())
            }
            "counter" => {
                (Code::UnknownResource, all.counters.contains_key(key), &mut all.counters.keys())
            }
            "ledger" => {
                (Code::UnknownResource, all.ledgers.contains_key(key), &mut all.ledgers.keys())
            }
            "channel" => {
                (Code::UnknownChannel, all.channels.contains_key(key), &mut all.channels.keys())
            }
            "signal" => (Code::UnknownSignal, all.signals.contains(key), &mut all.signals.iter()),
            _ => (
                Code::UnknownResource,
                all.file_stores.contains_key(key),
                &mut all.file_stores.keys(),
            ),
        };
        if !is_known {
            let message = format!("there is no {keyword} `{name}`");
            diagnostics.unknown(
                code,
                name,
                message,
                known,
                &format!("declare `{keyword} {name} {{ … }}`"),
            );
        }
        is_known
    }
}

/// The position of `word` among the `known` words. Reports `code` if it has none.
pub(crate) fn one_of(
    code: Code,
    word: &Name,
    known: &[&str],
    diagnostics: &mut Diagnostics,
) -> Option<usize> {
    let position = known.iter().position(|known| *known == &*word.text);
    if position.is_none() {
        diagnostics.unknown(code, word, format!("`{word}` is not available here"), known, "");
    }
    position
}

pub(crate) fn timezone(name: &Name, diagnostics: &mut Diagnostics) -> Text {
    if whip_core::time::zone(&name.text).is_none() {
        let message = format!("\"{name}\" is not a time zone");
        let suggestion = "write an IANA name, such as \"UTC\" or \"Europe/Paris\"";
        diagnostics.report(Code::InvalidClauseValue, name.span, message, suggestion);
    }
    name.text.clone()
}

fn number(word: &Name, least: i64, diagnostics: &mut Diagnostics) -> i64 {
    word.text.parse().ok().filter(|number| *number >= least).unwrap_or_else(|| {
        let message = format!("`{:.40}` cannot be used here", word.text);
        let suggestion = format!("write a whole number from {least} up, of at most 64 bits");
        diagnostics.report(Code::InvalidClauseValue, word.span, message, suggestion);
        least
    })
}
