//! The shapes of the values that the runtime makes. Those with a `#` have no name in source.

use crate::types::{ClosedKind, Shape, Type};
use std::collections::HashMap;
use std::rc::Rc;
use whip_core::Text;
use whip_core::catalogue::{Holds, Kind, Service};

pub(crate) use whip_core::sure::{ANSWER, FAILURE_FIELDS, MILESTONE, TOKEN_COUNTS, TURN_FIELDS};

pub(crate) const AGENT_TURN: &str = "AgentTurn";
pub(crate) const WORK_ITEM: &str = "WorkItem";
pub(crate) const PLAIN_FAILURE: &str = "effect#failure";
pub(crate) const TURN_FAILURE: &str = "tell#failure";
pub(crate) const COERCE_FAILURE: &str = "coerce#failure";
/// The alias of `times out` and of `cancelled`.
pub(crate) const INTERRUPTION: &str = "effect#interruption";
/// The alias of `completes`.
pub(crate) const COMPLETION: &str = "effect#completion";
/// What a turn or a model call has cost.
pub(crate) const USAGE: &str = "effect#usage";
/// The alias of `on failure`.
pub(crate) const RULE_FAILURE: &str = "rule#failure";
pub(crate) const EFFECT_ROW: &str = "effect#row";
/// `ctx` in the prompt of a coercion.
pub(crate) const PROMPT_CONTEXT: &str = "prompt#context";

// Facts that the runtime admits, or that a lowering records.
pub(crate) const READY_ISSUE: &str = "tracker.issue.ready";
pub(crate) const CLOSED_ISSUE: &str = "tracker.issue.closed";
pub(crate) const LAPSE: &str = "progression.region.lapsed";
/// Each channel has a copy of it, under a name of its own.
pub(crate) const MESSAGE: &str = "channel#message";

pub(crate) const NEW_ISSUE: &str = "file#issue";
pub(crate) const EXEC_FAILURE: &str = "exec#failure";

// What sources observe.
pub(crate) const OBSERVED_LINE: &str = "source#line";
pub(crate) const OBSERVED_FILE: &str = "source#file";
pub(crate) const OBSERVED_TIME: &str = "source#clock";

/// Whether the `id` of a value of this type is that of an issue.
pub(crate) fn is_issue(ty: &Type) -> bool {
    let of_trackers = Kind::ALL.iter().filter(|kind| kind.service() == Service::Trackers);
    let mut all = of_trackers
        .map(|kind| result(*kind))
        .chain([READY_ISSUE, CLOSED_ISSUE, WORK_ITEM].map(object));
    all.any(|issue| issue == *ty)
}

/// Whether a failure may lack a field of its shape. One with no report, such as that of a run that
/// was lost, has only the kernel's own.
pub(crate) fn may_lack(shape: &str, field: &str) -> bool {
    (shape.ends_with("#failure") || shape.ends_with("::failure"))
        && !FAILURE_FIELDS.split(' ').any(|own| own == field)
}

pub(crate) const OUTCOME_TAGS: [&str; 4] = ["Completed", "Failed", "TimedOut", "Cancelled"];

pub(crate) fn object(name: &str) -> Type {
    Type::Object(name.into())
}

/// The type that the catalogue gives the kind's result, or any value if it gives none.
pub(crate) fn result(kind: Kind) -> Type {
    kind.entry().result.map_or(Type::Any, |shape| object(shape.name))
}

pub(super) fn shapes() -> HashMap<Text, Rc<Shape>> {
    thread_local! {
        // They are the same for every workflow.
        static SHAPES: HashMap<Text, Rc<Shape>> = {
            let all = core_shapes().into_iter().chain(fact_shapes()).chain(result_shapes());
            all.map(|(name, shape)| (name.into(), shape.into())).collect()
        };
    }
    SHAPES.with(HashMap::clone)
}

fn core_shapes() -> [(&'static str, Shape); 13] {
    let optional_string = || Type::String.optional();
    let tag = Type::closed(ClosedKind::Literals, OUTCOME_TAGS.map(Text::from));
    let work_item = [
        ("labels", Type::Array(Type::String.into())),
        ("metadata", Type::Map(Type::String.into())),
        ("assigned_to", optional_string()),
        ("releases", Type::Int),
    ];
    let new_issue = [
        ("body", optional_string()),
        ("labels", Type::Array(Type::String.into()).optional()),
        ("metadata", Type::Any),
        ("assigned_to", optional_string()),
    ];
    let provider_failure = "reason summary kind effect_id run_id error_class";
    [
        (AGENT_TURN, shape(TURN_FIELDS, [])),
        (WORK_ITEM, shape("id queue title body status", work_item)),
        (NEW_ISSUE, shape("title", new_issue)),
        (
            EXEC_FAILURE,
            shape(
                "reason summary kind effect_id run_id stdout",
                [("exit_code", Type::Int.optional())],
            ),
        ),
        (PLAIN_FAILURE, shape(FAILURE_FIELDS, [])),
        (TURN_FAILURE, shape(provider_failure, [])),
        (COERCE_FAILURE, shape(provider_failure, [("http_status", Type::Int.optional())])),
        (INTERRUPTION, shape("summary effect_id run_id", [])),
        (COMPLETION, shape("status summary text", [("tag", tag)])),
        (USAGE, Shape::of(TOKEN_COUNTS.map(|name| (name.into(), Type::Int)))),
        (RULE_FAILURE, shape("summary", [])),
        (
            EFFECT_ROW,
            shape("kind status", [("target", optional_string()), ("profile", optional_string())]),
        ),
        (PROMPT_CONTEXT, shape("output_format", [])),
    ]
}

fn fact_shapes() -> [(&'static str, Shape); 9] {
    let ready = [
        ("labels", Type::Array(Type::String.into())),
        ("metadata", Type::Any),
        ("assigned_to", Type::String.optional()),
        ("releases", Type::Int),
    ];
    let message = "message_id channel provider received_at sender sender_claims thread_id text \
                   markdown interaction raw_ref correlation";
    let lapse = [("until", Type::Bool), ("got", Type::Any), ("steps", Type::Any)];
    // A signal may hold an instant as a time or as its text.
    let instant = || Type::union([Type::Time, Type::String]);
    let tick =
        [("scheduled_at", instant()), ("observed_at", instant()), ("missed_count", Type::Int)];
    [
        (READY_ISSUE, shape("id queue title body status", ready)),
        (CLOSED_ISSUE, shape("id queue title closed_at", [])),
        (ANSWER, shape("choice text answered_by prompt inbox_item_id effect_id", [])),
        (MESSAGE, shape(message, [("attachments", Type::Array(Type::Any.into()))])),
        (MILESTONE, shape("name", [("payload", Type::Any)])),
        (LAPSE, shape("rule condition", lapse)),
        (OBSERVED_LINE, shape("line path", [("line_index", Type::Int)])),
        (OBSERVED_FILE, shape("path content_hash watch", [])),
        (OBSERVED_TIME, shape("occurrence_id schedule_name", tick)),
    ]
}

fn result_shapes() -> impl Iterator<Item = (&'static str, Shape)> {
    let type_of = |holds| match holds {
        Holds::Text | Holds::Id | Holds::Moment => Type::String,
        Holds::Word(_) | Holds::Target | Holds::Input(_) => Type::String,
        Holds::Expiry => Type::String.optional(),
        Holds::Key | Holds::Partition => Type::Any,
        Holds::Variant(names) => {
            Type::closed(ClosedKind::Literals, names.iter().copied().map(Text::from))
        }
        Holds::Bool | Holds::True => Type::Bool,
        Holds::AtLeast(_) | Holds::BytesOf(_) | Holds::Rows => Type::Int,
    };
    Kind::ALL.iter().filter_map(|kind| kind.entry().result).map(move |result| {
        let fields = result.fields.iter().map(|(name, holds)| ((*name).into(), type_of(*holds)));
        (result.name, Shape::of(fields))
    })
}

/// `strings` names the fields that are strings.
fn shape<const N: usize>(strings: &str, others: [(&str, Type); N]) -> Shape {
    let fields = strings.split(' ').map(|name| (name, Type::String)).chain(others);
    Shape::of(fields.map(|(name, ty)| (name.into(), ty)))
}
