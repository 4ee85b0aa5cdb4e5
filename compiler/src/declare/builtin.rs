//! The shapes of the values that the runtime makes. Those with a `#` have no name in source.

use crate::types::{ClosedKind, Field, Shape, Type};
use whip_core::Text;

pub(crate) const AGENT_TURN: &str = "AgentTurn";
pub(crate) const WORK_ITEM: &str = "WorkItem";
pub(crate) const TIMER_RESULT: &str = "timer#result";
pub(crate) const TIMER_FAILURE: &str = "timer#failure";
pub(crate) const TURN_FAILURE: &str = "tell#failure";
pub(crate) const COERCE_FAILURE: &str = "coerce#failure";
/// The alias of `times out` and of `cancelled`.
pub(crate) const INTERRUPTION: &str = "effect#interruption";
/// The alias of `completes`.
pub(crate) const COMPLETION: &str = "effect#completion";
/// The alias of `on failure`.
pub(crate) const RULE_FAILURE: &str = "rule#failure";
pub(crate) const EFFECT_ROW: &str = "effect#row";
/// `ctx` in the prompt of a coercion.
pub(crate) const PROMPT_CONTEXT: &str = "prompt#context";

pub(crate) const OUTCOME_TAGS: [&str; 4] = ["Completed", "Failed", "TimedOut", "Cancelled"];

pub(crate) fn object(name: &str) -> Type {
    Type::Object(name.into())
}

pub(super) fn shapes() -> [(&'static str, Shape); 11] {
    let optional_string = || Type::String.optional();
    let tag = Type::closed(ClosedKind::Literals, OUTCOME_TAGS.map(Text::from));
    let work_item = [
        ("labels", Type::Array(Type::String.into())),
        ("metadata", Type::Map(Type::String.into())),
        ("assigned_to", optional_string()),
        ("releases", Type::Int),
    ];
    let provider_failure = "reason summary kind effect_id run_id error_class";
    [
        (AGENT_TURN, shape("summary text agent provider status id effect_id run_id", [])),
        (WORK_ITEM, shape("id queue title body status", work_item)),
        (TIMER_RESULT, shape("status", [("fired", Type::Bool)])),
        (TIMER_FAILURE, shape("reason summary kind effect_id run_id", [])),
        (TURN_FAILURE, shape(provider_failure, [])),
        (COERCE_FAILURE, shape(provider_failure, [("http_status", Type::Int.optional())])),
        (INTERRUPTION, shape("summary effect_id run_id", [])),
        (COMPLETION, shape("status summary text", [("tag", tag)])),
        (RULE_FAILURE, shape("summary", [])),
        (
            EFFECT_ROW,
            shape("kind status", [("target", optional_string()), ("profile", optional_string())]),
        ),
        (PROMPT_CONTEXT, shape("output_format", [])),
    ]
}

fn shape<const N: usize>(strings: &str, others: [(&str, Type); N]) -> Shape {
    let fields = strings.split(' ').map(|name| (name, Type::String)).chain(others);
    Shape::new(
        fields.map(|(name, ty)| (name.into(), Field { ty, key: false, condition: None })).collect(),
    )
}
