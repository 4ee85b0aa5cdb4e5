//! Who gets the lines of a local channel's file: the instances that are live when a line arrives,
//! or with none the next one to start.
//!
//! No one sees a line arrive. So whenever an instance begins or stops listening, the channel's own
//! cursor moves to the end of the file. What lies past it, with no one listening, is no one's yet.

use super::lines::present_key;
use super::messages::stream;
use crate::Error;
use crate::driver::Driver;
use crate::instance::Instance;
use crate::log::Log;
use crate::view::Lifecycle;
use std::collections::BTreeMap;
use std::path::Path;
use std::time::UNIX_EPOCH;
use whip_core::Text;
use whip_core::ir::Program;
use whip_providers::files::Guard;
use whip_providers::mailbox::inbound_path;
use whip_providers::sources::stillness::Stamp;
use whip_providers::sources::tail::{Cursor, STILL_FOR, Tail};
use whip_store::Change;
use whip_store::metadata::{change, decode};

/// The local channels whose messages some rule matches.
pub(crate) fn listened(program: &Program) -> impl Iterator<Item = &Text> {
    let is_matched = |name: &str| {
        let mut patterns = program.rules.iter().flat_map(|rule| &rule.patterns);
        patterns.any(|pattern| pattern.fact.strip_prefix("message.") == Some(name))
    };
    let channels = program.resources.channels.iter();
    channels.filter(move |(name, it)| &*it.provider == "local" && is_matched(name)).map(|it| it.0)
}

fn channel_key(channel: &str) -> String {
    format!("channel/{channel}")
}

fn listener_key(channel: &str, instance: &str) -> String {
    format!("listener/{channel}/{instance}")
}

/// The metadata of an instance from before store version 3. `taken` has, for each channel, how many
/// lines the instances so far have had.
pub(crate) fn adopt_listeners(
    lifecycle: &Lifecycle,
    taken: &mut BTreeMap<Text, u64>,
) -> Vec<Change> {
    let mut changes = vec![];
    for channel in listened(lifecycle.program()) {
        let prefix = format!("{}:", stream(channel));
        let keys = lifecycle.timeline.admitted.keys();
        let last = keys.filter_map(|key| key.strip_prefix(&prefix)?.parse().ok()).max();
        let taken = taken.entry(channel.clone()).or_default();
        *taken = last.unwrap_or(0).max(*taken);
        let mut cursor = Cursor::default();
        cursor.first_index = *taken;
        changes.push(change(channel_key(channel), &cursor));
        if !lifecycle.is_finished() {
            changes.push(change(listener_key(channel, &lifecycle.id), &true));
        }
    }
    changes
}

/// The cursor past all that the file has. If that cannot be read, whoever polls it is told.
fn at_end(path: &Path, from: &Cursor) -> Cursor {
    let (mut cursor, guard) = (from.clone(), &Guard::default());
    let is_whole = &mut |path: &Path| Stamp::of(path).is_some_and(|it| it.age() >= STILL_FOR);
    let followed = Tail { path, guard, is_whole }.follow(&mut cursor, &mut |_| {});
    followed.map_or_else(|_| from.clone(), |()| cursor)
}

impl Driver<'_> {
    /// Makes a live instance a listener of its channels, and a finished one a listener no longer.
    pub(crate) fn listen(&self, instance: &Instance) -> Result<(), Error> {
        let (Some(store), lifecycle) = (&self.providers.mail_beside, instance.lifecycle()) else {
            return Ok(());
        };
        for channel in listened(lifecycle.program()) {
            let (path, key) = (inbound_path(store, channel), listener_key(channel, &lifecycle.id));
            // A change is not made if another instance's came first.
            while self.store().get(&key)?.is_some() == lifecycle.is_finished() {
                match lifecycle.is_finished() {
                    true => self.leave(channel, &path, lifecycle)?,
                    false => self.join(channel, &path, lifecycle)?,
                }
            }
        }
        Ok(())
    }

    fn join(&self, channel: &str, path: &Path, lifecycle: &Lifecycle) -> Result<(), Error> {
        let store = self.store();
        let seen = store.entry(channel_key(channel))?;
        let prefix = listener_key(channel, "");
        let first = store.key_after(&prefix)?.filter(|key| key.starts_with(&prefix));
        if let Some(key) = &first {
            // It may have been killed before it left, been revised, or be damaged.
            match Log::open(store, &key[prefix.len()..]).and_then(|it| Lifecycle::read_recent(&it))
            {
                Ok(it)
                    if !it.is_finished() && listened(it.program()).any(|it| **it == *channel) => {}
                Ok(other) => return self.leave(channel, path, &other),
                Err(Error::Store(error)) => return Err(error.into()),
                Err(_) => return Ok(store.update(&[(key.clone(), None)], None).map(drop)?),
            }
        }
        let unclaimed: Cursor = decode(&seen)?.unwrap_or_default();
        let end = at_end(path, &unclaimed);
        let mut start = if first.is_some() { end.clone() } else { unclaimed };
        // A fork has its source's admission keys, which the index must not repeat.
        let own = present_key(lifecycle, &stream(channel));
        start.index = start.index.max(store.load(own.clone())?.map_or(0, |it: Cursor| it.index));
        let changes = [
            change(listener_key(channel, &lifecycle.id), &true),
            change(own, &start),
            change(channel_key(channel), &end),
        ];
        Ok(store.update(&changes, Some(&seen)).map(drop)?)
    }

    fn leave(&self, channel: &str, path: &Path, lifecycle: &Lifecycle) -> Result<(), Error> {
        let store = self.store();
        let seen = store.entry(channel_key(channel))?;
        let shared: Cursor = decode(&seen)?.unwrap_or_default();
        let own: Cursor = store.load(present_key(lifecycle, &stream(channel)))?.unwrap_or_default();
        let mut cursor =
            if own.index > shared.index.max(shared.first_index) { own } else { shared };
        // If a line has come since it ended, it is safer that the next instance gets too many.
        let changed = path.metadata().and_then(|it| it.modified()).ok();
        let changed = changed.and_then(|it| it.duration_since(UNIX_EPOCH).ok());
        if changed.zip(lifecycle.ended_at).is_some_and(|(it, end)| it.as_millis() as i64 <= end) {
            cursor = at_end(path, &cursor);
        }
        let changes =
            [(listener_key(channel, &lifecycle.id), None), change(channel_key(channel), &cursor)];
        Ok(store.update(&changes, Some(&seen)).map(drop)?)
    }
}
