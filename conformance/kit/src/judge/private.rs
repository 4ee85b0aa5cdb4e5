//! What an implementation may spell its own way: effects' keys, and the summaries that it words.
//!
//! Programs can read both, so the oracle takes them over and goes on with them as its own.

use super::Fault;
use super::answer::Told;
use super::compare::unlike;
use serde::Deserialize;
use serde_json::Value as Json;
use std::collections::HashMap;
use whip_core::Text;
use whip_core::event::{Event, Origin};
use whip_engine::lockstep::to_json;

/// The summaries of `docs/implementer/semantics.md` that come from no program and no provider.
const WORDING: &[&str] = &[
    "cancelled by rule",
    "cancelled by revision",
    "cancelled by operator",
    "resolved by rule",
    "failed by rule",
    "deadline exceeded",
    "the run was lost, and its outcome is uncertain",
];

/// The implementation's keys stand for ours one to one, across all the instances of a case.
#[derive(Default)]
pub struct Keys {
    theirs: HashMap<Text, Text>,
    ours: HashMap<Text, Text>,
}

impl Keys {
    /// Writes the keys that `got` gives into the oracle's events, if they obey the laws.
    pub(super) fn adopt(&mut self, events: &mut [Event], got: &[Told]) -> Result<(), Fault> {
        let keyed = events.iter().zip(got).map(|(ours, theirs)| (ours, keys_of(theirs)));
        let keyed = keyed.filter(|(_, theirs)| !theirs.is_empty());
        let pairs = keyed.flat_map(|(ours, theirs)| keys_of(&ours.into()).into_iter().zip(theirs));
        for (ours, theirs) in pairs.collect::<Vec<_>>() {
            let earlier = self.theirs.entry(ours.clone()).or_insert(theirs.clone());
            if *earlier != theirs {
                return Err(unlike("unstable-key", "an effect's key changed", earlier, &theirs));
            }
            if *self.ours.entry(theirs.clone()).or_insert(ours.clone()) != ours {
                let report = format!("the key {theirs:?} belongs to another effect or timeline");
                return Err(Fault::difference("shared-key", report));
            }
            if ours != theirs {
                events.iter_mut().for_each(|event| rekey(event, &ours, &theirs));
            }
        }
        Ok(())
    }
}

fn rekey(event: &mut Event, ours: &Text, theirs: &Text) {
    match event {
        // A commit is worked out from the state before it, so only a request can hold a new key.
        Event::Committed(commit) => {
            let named = commit.requested.iter_mut().filter(|request| request.key == *ours);
            named.for_each(|request| request.key = theirs.clone());
        }
        // A run's id holds its effect's key.
        _ => rewrite(event, &|text| text.replace(&**ours, theirs)),
    }
}

fn keys_of(event: &Told) -> Vec<Text> {
    let renewed = |keys: &[(_, Text)]| keys.iter().map(|(_, key)| key.clone()).collect();
    match event {
        Told::Plain(Event::Committed(commit)) => {
            commit.requested.iter().map(|request| request.key.clone()).collect()
        }
        Told::Plain(Event::Retried { key, .. }) => vec![key.clone()],
        Told::Plain(Event::Restored { keys, .. }) => renewed(keys),
        Told::Forked(forked) => renewed(&forked.keys),
        _ => vec![],
    }
}

/// Writes the summaries that `got` gives into the oracle's events. Says whether any is not ours.
pub(super) fn adopt_wording(events: &mut [Event], got: &[Told]) -> bool {
    let mut reworded = false;
    for (at, theirs) in got.iter().enumerate().take(events.len()) {
        if let Event::Settled { outcome: ours, .. } = &events[at]
            && let Told::Plain(Event::Settled { outcome: theirs, .. }) = theirs
            && ours.summary != theirs.summary
            && WORDING.contains(&&*ours.summary)
        {
            let ours = ours.clone();
            let has_fact = matches!(
                events.get(at + 1),
                Some(Event::Derived { origin: Origin::Outcome(_), .. })
            );
            let reword = |text: &str| {
                if *text == *ours.summary { &theirs.summary } else { text }.to_string()
            };
            events[at..=at + usize::from(has_fact)].iter_mut().for_each(|it| rewrite(it, &reword));
            reworded = true;
        }
    }
    reworded
}

fn rewrite(event: &mut Event, change: &dyn Fn(&str) -> String) {
    fn strings(json: &mut Json, change: &dyn Fn(&str) -> String) {
        match json {
            Json::String(text) => *text = change(text),
            Json::Array(items) => items.iter_mut().for_each(|item| strings(item, change)),
            Json::Object(fields) => fields.values_mut().for_each(|field| strings(field, change)),
            _ => {}
        }
    }
    let mut json = to_json(event);
    strings(&mut json, change);
    *event = Event::deserialize(json).expect("only free text has changed");
}
