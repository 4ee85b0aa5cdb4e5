//! An answer to a kernel command, without what is only our kernels' bookkeeping.

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;
use whip_core::Text;
use whip_core::command::{Refusal, Reply};
use whip_core::event::{Commit, Event};
use whip_core::state::{EffectId, EffectStatus};
use whip_engine::lockstep::tag;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged, try_from = "Json")]
pub enum Answer {
    Accepted { events: Vec<Told>, reply: Said },
    Refused(Refusal),
}

/// An event. A fork has no snapshot, a revision no program, and a commit does not say what it arms.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", try_from = "Json")]
pub enum Told {
    Forked(Forked),
    Revised(Revised),
    #[serde(untagged)]
    Plain(Event),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Forked {
    source: Text,
    cut: Option<Text>,
    /// The new key of each pending effect, by ordinal.
    pub keys: Vec<(EffectId, Text)>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Revised {
    replaces: Text,
    version: Text,
}

/// A reply. A step's leaves out the counts, which follow from its events.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", try_from = "Json")]
pub enum Said {
    Stepped(Stepped),
    #[serde(untagged)]
    Plain(Reply),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stepped {
    pub at_rest: bool,
}

impl Answer {
    /// What one of our kernels answered.
    pub fn new(events: &[Event], result: &Result<Reply, Refusal>) -> Self {
        match result {
            Ok(reply) => Self::Accepted {
                events: events.iter().map(Told::from).collect(),
                reply: reply.into(),
            },
            Err(refusal) => Self::Refused(refusal.clone()),
        }
    }

    /// Reads the usual answer straight from its text, with no JSON tree between. Any other line
    /// gives `None`, and is for the reader that can say what is wrong with it.
    pub fn read_plain(line: &str) -> Option<Self> {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        struct Plain {
            events: Vec<Event>,
            reply: Said,
        }
        let Plain { events, reply } = whip_core::json::read_wire(line).ok()?;
        let is_plain = |event: &Event| !matches!(event, Event::Forked { .. } | Event::Revised(_));
        (line.starts_with('{') && events.iter().all(is_plain))
            .then(|| Self::Accepted { events: events.into_iter().map(Told::from).collect(), reply })
    }
}

impl From<&Event> for Told {
    fn from(event: &Event) -> Self {
        event.clone().into()
    }
}

impl From<Event> for Told {
    fn from(event: Event) -> Self {
        match event {
            Event::Forked { source, cut, state } => {
                let effects = state.effects.into_iter();
                let pending = effects.filter(|it| !matches!(it.status, EffectStatus::Settled(_)));
                let keys = pending.map(|effect| (effect.request.id, effect.request.key)).collect();
                Self::Forked(Forked { source, cut, keys })
            }
            Event::Revised(revision) => {
                Self::Revised(Revised { replaces: revision.replaces, version: revision.version })
            }
            Event::Committed(commit) => {
                Self::Plain(Event::Committed(Commit { armed: vec![], ..commit }))
            }
            event => Self::Plain(event.bare()),
        }
    }
}

impl From<&Reply> for Said {
    fn from(reply: &Reply) -> Self {
        match reply {
            Reply::Stepped(progress) => Self::Stepped(Stepped { at_rest: progress.at_rest }),
            reply => Self::Plain(reply.clone()),
        }
    }
}

// These three readers are written by hand, because serde would hide why an untagged variant cannot
// be read.

impl TryFrom<Json> for Answer {
    type Error = serde_json::Error;

    fn try_from(json: Json) -> serde_json::Result<Self> {
        #[derive(Deserialize)]
        #[serde(expecting = "an object with `events` and `reply`, or with `refusal`")]
        struct Accepted {
            events: Vec<Told>,
            reply: Said,
        }
        if !json["refusal"].is_null() {
            return Refusal::deserialize(json).map(Self::Refused);
        }
        Accepted::deserialize(json)
            .map(|Accepted { events, reply }| Self::Accepted { events, reply })
    }
}

impl TryFrom<Json> for Told {
    type Error = String;

    fn try_from(json: Json) -> Result<Self, String> {
        let read = match (json.get("forked"), json.get("revised")) {
            (Some(forked), _) => Forked::deserialize(forked).map(Self::Forked),
            (_, Some(revised)) => Revised::deserialize(revised).map(Self::Revised),
            _ => Event::deserialize(&json).map(Self::from),
        };
        read.map_err(|error| format!("in the event `{}`, {error}", tag(&json)))
    }
}

impl TryFrom<Json> for Said {
    type Error = String;

    fn try_from(json: Json) -> Result<Self, String> {
        let read = match json.get("stepped") {
            Some(stepped) => Stepped::deserialize(stepped).map(Self::Stepped),
            None => Reply::deserialize(&json).map(Self::Plain),
        };
        read.map_err(|error| format!("in the reply, {error}"))
    }
}
