//! An agent's thread. Each turn's part is a notice on its effect, and so in the kernel's state,
//! which a cut holds and a restore or a fork takes up.

use crate::job::Job;
use crate::link::Link;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;
use whip_core::json;
use whip_core::state::{Effect, EffectStatus, Settled, Snapshot};
use whip_core::value::Value;

/// A turn completes once, so one name will do for all its runs.
pub const THREAD: &str = "thread";

/// What one completed turn said and heard.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Exchange {
    /// How many turns it was told of. This orders a retried turn after those that overtook it.
    pub follows: usize,
    pub replaces: bool,
    pub messages: Vec<Json>,
}

impl Exchange {
    /// As text, since a value has no nulls and a limit on nesting.
    pub fn notice(&self, handle: &str) -> Value {
        let text = serde_json::to_string(self).expect("JSON can be written");
        Value::object([("provider", Value::string(handle)), ("exchange", Value::string(text))])
    }

    /// A provider is never sent what was said to another, which a policy may have cleared for more.
    fn of(effect: &Effect, job: &Job) -> Option<Self> {
        let notice = effect.notices.get(THREAD)?;
        let is_earlier_turn = effect.request.kind == job.effect.request.kind
            && effect.request.target.as_deref() == Some(job.target())
            && matches!(&effect.status, EffectStatus::Settled(it) if it.status == Settled::Completed)
            && notice.field("provider").as_str() == Some(job.handle());
        json::read(notice.field("exchange").as_str().filter(|_| is_earlier_turn)?).ok()
    }
}

/// The link of a turn that continues its thread. `state` has the whole history.
pub fn continued(state: &Snapshot, job: &Job) -> Link {
    let mut earlier: Vec<_> = state.effects.iter().filter_map(|it| Exchange::of(it, job)).collect();
    earlier.sort_by_key(|exchange| exchange.follows);
    let turns = earlier.len();
    // A replacement stands only for the turns that it was told of.
    let replacement = earlier.iter().rposition(|exchange| exchange.replaces);
    if let Some(at) = replacement {
        let replacement = earlier.remove(at);
        earlier.splice(..replacement.follows.min(at), [replacement]);
    }
    Link::continuing(earlier.into_iter().flat_map(|exchange| exchange.messages).collect(), turns)
}
