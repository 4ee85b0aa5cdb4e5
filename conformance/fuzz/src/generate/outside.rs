//! Ledgers, commands, channels and sources. No schedule runs them, but each has its own lowering.

use super::declarations::Declarations;
use super::effect::{Request, Yield, outcome_fields};
use super::expression::{DEPTH, Writer};
use super::features::Feature;
use super::scope::Scope;
use super::types::{Field, Type};

const DECLARATIONS: &[(Feature, &str)] = &[
    (
        Feature::Ledgers,
        "class Entry { n int  note string }\nledger diary { entry Entry  partition by n  retain 1d }",
    ),
    (Feature::Commands, "use std.script\nclass Line { n int }"),
    (Feature::Channels, "use std.messaging\nchannel desk { provider local }"),
    (Feature::Sources, SOURCES),
];

const SOURCES: &str = r#"use std.ingress
signal feed.unit { n int  text string }
source file as feed { path "feed.txt"  observe as o  emit feed.unit { n o.line_index  text o.line } }
source clock as pulse { every 5m  missed skip  observe as o  emit feed.unit { n o.missed_count  text "at {{ o.scheduled_at }}" } }"#;

pub(super) fn declarations(declared: &Declarations) -> impl Iterator<Item = &'static str> {
    DECLARATIONS.iter().filter(|(feature, _)| declared.has(*feature)).map(|(_, text)| *text)
}

/// As [`super::resource::arrivals`].
pub(super) fn arrivals() -> [(Feature, &'static str, Vec<Field>); 2] {
    let unit = vec![Field::new("n", Type::Int), Field::new("text", Type::String)];
    [
        (Feature::Channels, "message from desk", outcome_fields(&["text", "sender", "thread_id"])),
        (Feature::Sources, "feed.unit", unit),
    ]
}

impl Writer<'_> {
    pub fn append(&mut self, scope: &Scope) -> Request {
        let (n, note) = (self.value(&Type::Int, scope, DEPTH), self.value(&Type::String, scope, 0));
        let head = format!("append Entry {{ n {n}  note {note} }} to diary");
        Request::new(head, Yield::Record(vec![Field::new("seq", Type::Int)]))
    }

    pub fn send(&mut self, scope: &Scope) -> Request {
        let head = format!("send via desk {{ text {} }}", self.value(&Type::String, scope, 0));
        Request::new(head, Yield::Record(outcome_fields(&["message_id", "channel"])))
    }

    pub fn exec(&mut self, scope: &Scope) -> Request {
        let head = match self.path(scope, |_| true).filter(|_| self.dice.chance(30)) {
            Some(stdin) => format!("exec tidy with {stdin}"),
            None => format!("exec {}", self.prompt(scope)),
        };
        let (tail, fields) = match self.dice.chance(50) {
            true => (" -> Line", vec![Field::new("n", Type::Int)]),
            false => {
                ("", vec![Field::new("exit_code", Type::Int), Field::new("stdout", Type::String)])
            }
        };
        Request { tail: tail.into(), ..Request::new(head, Yield::Record(fields)) }
    }
}
