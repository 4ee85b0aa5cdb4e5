//! One entry for each kind of effect: its input's fields, and then the rest.

use super::Access::{Neither, Reads, ReadsAndWrites, Writes};
use super::Holds::{self, AtLeast, BytesOf, Id, Rows, Target, Text, Variant, Word};
use super::input::{Field, Input, Misfit};
use super::{Access, Entry, FileOperation, Service, Shape};
use crate::ir::resources::Grant;
use crate::time::Millis;
use crate::value::Value;

macro_rules! catalogue {
    ($($(#[$about:meta])* $kind:ident { $($field:ident: $ty:ty),* $(,)? } => $entry:expr;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Kind {
            $($(#[$about])* $kind,)*
        }

        impl Kind {
            pub const ALL: &[Self] = &[$(Self::$kind),*];

            pub const fn entry(self) -> &'static Entry {
                match self {
                    $(Self::$kind => &const { $entry },)*
                }
            }

            pub const fn input_fields(self) -> &'static [&'static str] {
                match self {
                    $(Self::$kind => &[$(stringify!($field)),*],)*
                }
            }

            pub fn check_input(self, input: &Value) -> Result<(), Misfit> {
                match self {
                    $(Self::$kind => inputs::$kind::read(input).map(drop),)*
                }
            }
        }

        pub(super) mod inputs {
            use super::*;

            $(
                pub struct $kind<'a> {
                    $(pub $field: $ty,)*
                    /// The input as the kernel gave it.
                    pub whole: &'a Value,
                }

                impl<'a> Input<'a> for $kind<'a> {
                    const KIND: Kind = Kind::$kind;

                    fn read(whole: &'a Value) -> Result<Self, Misfit> {
                        Ok(Self { $($field: Field::read(whole, stringify!($field))?,)* whole })
                    }
                }
            )*
        }
    };
}

catalogue! {
    Tell {
        prompt: &'a str, content_type: Option<&'a str>, skills: Vec<&'a str>, grants: Vec<Grant>,
    } => Entry {
        prefix: Some("agent.turn"),
        ..entry("agent.tell", Service::Agents, ReadsAndWrites)
    };

    /// `coerce`, `decide` or `prompt`, which is its `form`.
    Coerce {
        form: &'a str, prompt: &'a str, content_type: Option<&'a str>, provider: Option<&'a str>,
        function_name: Option<&'a str>, arguments: &'a Value, each: Option<&'a str>,
    } => Entry {
        success: "succeeded",
        is_repeatable: true,
        ..entry("schema.coerce", Service::Coercions, ReadsAndWrites)
    };

    /// The kernel has made the request's due time of one of the two fields.
    Timer { duration: &'a Value, until: &'a Value } => Entry {
        prefix: Some("timer"),
        success: "fired",
        result: shape("timer#result", &[("status", Word("completed")), ("fired", Holds::True)]),
        can_fail: false,
        ..entry("timer.wait", Service::Timers, Neither)
    };

    Invoke { input: &'a Value, grants: Vec<Grant> } => Entry {
        success: "succeeded",
        ..entry("workflow.invoke", Service::Children, ReadsAndWrites)
    };

    /// Posts a question. The next effect of the firing is its `Answer`.
    Ask { prompt: &'a str, choices: Vec<&'a str> } => Entry {
        result: shape("ask#posted", &[("inbox_item_id", Id)]),
        can_fail: false,
        ..entry("human.ask", Service::Inbox, Writes)
    };

    /// Stands for a question until a person answers it.
    Answer { prompt: &'a str, choices: Vec<&'a str> } => Entry {
        can_fail: false,
        ..entry("human.answer", Service::Inbox, Reads)
    };

    /// A title that is null is empty, and a label that is null is left out.
    FileIssue {
        title: Option<&'a str>, body: Option<&'a str>, labels: Vec<Option<&'a str>>,
        metadata: &'a Value, assigned_to: Option<&'a str>,
    } => Entry {
        result: shape(
            "tracker#filed",
            &[("id", Id), ("queue", Target), ("title", Holds::Input("title"))],
        ),
        can_fail: false,
        ..entry("tracker.file", Service::Trackers, Writes)
    };

    ClaimIssue { id: &'a str, ttl: Option<Millis> } => Entry {
        result: CLAIMED,
        ..entry("tracker.claim", Service::Trackers, ReadsAndWrites)
    };

    RenewIssue { id: &'a str, ttl: Option<Millis> } => Entry {
        result: CLAIMED,
        ..entry("tracker.renew", Service::Trackers, ReadsAndWrites)
    };

    ReleaseIssue { id: &'a str } => Entry {
        result: shape(
            "tracker#released",
            &[ISSUE_ID, ("queue", Text), ("title", Text), ("status", Word("open"))],
        ),
        can_fail: false,
        ..entry("tracker.release", Service::Trackers, ReadsAndWrites)
    };

    FinishIssue { id: &'a str, summary: Option<&'a str> } => Entry {
        result: shape("tracker#finished", &[
            ISSUE_ID, ("queue", Text), ("title", Text), ("status", Word("closed")),
            ("summary", Holds::Input("summary")),
        ]),
        ..entry("tracker.finish", Service::Trackers, ReadsAndWrites)
    };

    AcquireLease { key: &'a Value, wait: Option<Millis> } => Entry {
        result: shape(
            "lease#acquired",
            &[("resource", Target), ("variant", Variant(&["Held", "Contended"])), KEY],
        ),
        can_fail: false,
        ..entry("lease.acquire", Service::Coordination, ReadsAndWrites)
    };

    RenewLease { key: &'a Value, ttl: Option<Millis> } => Entry {
        result: shape(
            "lease#renewed",
            &[("resource", Target), ("variant", Variant(&["Renewed", "NotHeld"])), KEY, EXPIRY],
        ),
        can_fail: false,
        ..entry("lease.renew", Service::Coordination, ReadsAndWrites)
    };

    ReleaseLease { key: &'a Value } => Entry {
        result: shape("lease#released", &[
            ("resource", Target), ("variant", Variant(&["Released"])), KEY,
            ("released", Holds::Bool),
        ]),
        can_fail: false,
        ..entry("lease.release", Service::Coordination, ReadsAndWrites)
    };

    Consume { key: &'a Value, amount: &'a Value } => Entry {
        result: shape("counter#consumed", &[
            ("counter", Target), ("period", Text), ("variant", Variant(&["Ok", "Over"])), KEY,
            ("remaining", AtLeast(0)),
        ]),
        can_fail: false,
        ..entry("counter.consume", Service::Coordination, ReadsAndWrites)
    };

    Append { entry: &'a Value } => Entry {
        result: shape("ledger#appended", &[
            ("ledger", Target), ("variant", Variant(&["Appended"])),
            ("partition", Holds::Partition), ("seq", AtLeast(1)),
        ]),
        can_fail: false,
        ..entry("ledger.append", Service::Coordination, Writes)
    };

    Signal { instance: &'a str, payload: &'a Value } => Entry {
        result: shape("signal#emitted", &[("event", Target), ("target", Holds::Input("instance"))]),
        ..entry("signal.emit", Service::Signals, Writes)
    };

    /// It stands before `Call`, which has the same name and takes any other target.
    SendMessage {
        channel: &'a str, text: Option<&'a str>, markdown: Option<&'a str>,
        thread_id: Option<&'a str>,
    } => Entry {
        only_target: Some("messaging.send"),
        success: "succeeded",
        result: shape("send#receipt", &[
            ("message_id", Id), ("provider_message_id", Id), ("channel", Holds::Input("channel")),
            ("provider", Text), ("status", Word("accepted")),
            ("thread_id", Holds::Input("thread_id")), ("destination", Text),
            ("accepted_at", Holds::Moment),
        ]),
        ..entry("capability.call", Service::Channels, Writes)
    };

    /// A package's capability.
    Call { record: &'a Value } => Entry {
        success: "succeeded",
        ..entry("capability.call", Service::Packages, ReadsAndWrites)
    };

    /// A shell command has `command` and `parts`. A pinned script is the target, and has `stdin`.
    /// With `parse`, the program declares the result's type.
    Exec {
        command: Option<&'a str>, parts: Vec<&'a str>, stdin: &'a Value, parse: bool,
        each: Option<&'a str>,
    } => Entry {
        result: shape("exec#result", &[("stdout", Text), ("exit_code", AtLeast(0))]),
        ..entry("exec.command", Service::Exec, ReadsAndWrites)
    };

    Read { path: &'a str, format: &'a str } => Entry {
        result: shape("read#result", &[
            STORE, PATH, FORMAT, ("content", Text), HASH, ("bytes", BytesOf("content")),
        ]),
        is_repeatable: true,
        ..entry("file.read", Service::Files(FileOperation::Read), Reads)
    };

    /// A `body` that is null is written as no text.
    Write { path: &'a str, format: &'a str, body: Option<&'a str>, mode: &'a str } => Entry {
        result: shape(
            "write#result",
            &[STORE, PATH, FORMAT, MODE, HASH, ("bytes", BytesOf("body"))],
        ),
        ..entry("file.write", Service::Files(FileOperation::Write), Writes)
    };

    Import { path: &'a str, format: &'a str, class: &'a str } => Entry {
        result: shape("import#result", &[
            STORE, PATH, FORMAT, SCHEMA, ("row_count", Rows), ("admitted", Rows),
            ("skipped", AtLeast(0)),
        ]),
        is_repeatable: true,
        ..entry("file.import", Service::Files(FileOperation::Import), Reads)
    };

    /// The facts come as the request's `rows`.
    Export { path: &'a str, format: &'a str, class: &'a str, mode: &'a str } => Entry {
        result: shape(
            "export#result",
            &[STORE, PATH, FORMAT, MODE, SCHEMA, HASH, ("row_count", Rows)],
        ),
        ..entry("file.export", Service::Files(FileOperation::Export), Writes)
    };

    /// A write-once cell of one firing.
    Scope {} => entry("scope", Service::Scopes, Neither);
}

/// An entry with the cautious choices: the effect can fail, and is never repeated unasked.
const fn entry(name: &'static str, service: Service, access: Access) -> Entry {
    Entry {
        name,
        only_target: None,
        prefix: None,
        success: "completed",
        service,
        access,
        result: None,
        can_fail: true,
        is_repeatable: false,
    }
}

const fn shape(name: &'static str, fields: &'static [ResultField]) -> Option<Shape> {
    Some(Shape { name, fields })
}

type ResultField = (&'static str, Holds);

const ISSUE_ID: ResultField = ("id", Holds::Input("id"));
const KEY: ResultField = ("key", Holds::Key);
const EXPIRY: ResultField = ("expires_at", Holds::Expiry);
const STORE: ResultField = ("store", Target);
const PATH: ResultField = ("path", Holds::Input("path"));
const FORMAT: ResultField = ("format", Holds::Input("format"));
const MODE: ResultField = ("mode", Holds::Input("mode"));
const SCHEMA: ResultField = ("schema", Holds::Input("class"));
const HASH: ResultField = ("content_hash", Text);

const CLAIMED: Option<Shape> = shape(
    "tracker#claimed",
    &[ISSUE_ID, ("queue", Text), ("title", Text), ("claimed_by", Text), EXPIRY],
);
