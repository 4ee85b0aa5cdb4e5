//! Admits the new lines of a file, and keeps the cursor with them.
//!
//! A cursor is kept under the sequence of its stream's last admission. So a restore, which takes
//! admissions back, takes the cursor back too.

use super::{POLL_EVERY, Unit, admit_all};
use crate::Error;
use crate::docket::Polled;
use crate::driver::Driver;
use crate::instance::Instance;
use crate::instance::cursor_key;
use crate::topic::Topic;
use crate::view::Lifecycle;
use std::path::Path;
use whip_core::time::Millis;
use whip_providers::files::Guard;
use whip_providers::sources::stillness::Stamp;
use whip_providers::sources::tail::{Cursor, STILL_FOR, Tail, Taken};
use whip_store::metadata::encode;

/// How much of a long file goes into one transaction, and into one turn of a follower.
const BYTES_AT_ONCE: u64 = 64 << 10;

/// The wait after a file could not be read, if it does not change meanwhile.
pub(super) const RETRY_AFTER: Millis = 5000;

/// Where the instance's cursor in the stream is at present.
pub(super) fn present_key(lifecycle: &Lifecycle, stream: &str) -> String {
    let sequence = lifecycle.timeline.streams.get(stream).copied().unwrap_or(0);
    cursor_key(&lifecycle.id, stream, sequence)
}

impl Driver<'_> {
    /// `unit` is given a line's index and text. A line that gives none is reported, and passed.
    /// `taken` is asked only if there is no cursor.
    pub(super) fn admit_lines(
        &mut self,
        instance: &mut Instance,
        (stream, polled): (&str, &mut Polled),
        (path, guard): (&Path, &Guard),
        taken: impl Fn(&Lifecycle) -> Result<Taken, Error>,
        unit: impl Fn(u64, &str) -> Result<Unit, String>,
    ) -> Result<(), Error> {
        while self.admit_some(instance, (stream, polled), (path, guard), &taken, &unit)? {
            if self.worker.is_follower {
                polled.again_at(self.now());
                break;
            }
        }
        Ok(())
    }

    /// Says whether the file has more.
    fn admit_some(
        &mut self,
        instance: &mut Instance,
        (stream, polled): (&str, &mut Polled),
        (path, guard): (&Path, &Guard),
        taken: impl Fn(&Lifecycle) -> Result<Taken, Error>,
        unit: impl Fn(u64, &str) -> Result<Unit, String>,
    ) -> Result<bool, Error> {
        let store = self.store();
        let has_taken = instance.lifecycle().timeline.streams.contains_key(stream);
        let mut stored: Option<Cursor> = store.load(present_key(instance.lifecycle(), stream))?;
        if stored.is_none() && has_taken {
            instance.recall()?;
            stored = store.load(present_key(instance.lifecycle(), stream))?;
        }
        let lifecycle = instance.lifecycle();
        let (key, epoch) = (present_key(lifecycle, stream), lifecycle.timeline.epoch());
        let rotated = stored.as_ref().and_then(|it| it.rotated_path(path));
        for file in [path.into()].into_iter().chain(rotated.clone()) {
            self.watch_topic(Topic::File(file), polled)?;
        }
        let shown = path.strip_prefix(&self.providers.directory).unwrap_or(path).display();
        let (secrets, mut is_unsettled) = (self.providers.exec.secrets.clone(), false);
        let is_whole = &mut |path: &Path| {
            let is_whole = self.reads_to_the_end
                || Stamp::of(path).is_some_and(|stamp| self.is_still(path, stamp, STILL_FOR));
            is_unsettled |= !is_whole;
            is_whole
        };
        let mut tail = Tail { path, guard, is_whole };
        let before = match stored {
            Some(cursor) => cursor,
            None => tail.resume(&taken(lifecycle)?),
        };
        let (mut cursor, mut units, mut problems) = (before.clone(), vec![], vec![]);
        let followed = tail.follow_some(&mut cursor, BYTES_AT_ONCE, &mut |line| match line
            .text
            .map_err(String::from)
            .and_then(|text| unit(line.index, &secrets.scrub(text)))
        {
            Ok(unit) => units.push(unit),
            Err(why) => {
                problems.push(format!("line {} of `{shown}` is passed over: {why}", line.number))
            }
        });
        let has_more = match followed {
            Ok(has_more) => has_more,
            Err(error) => {
                self.warn(format!("cannot read `{shown}`: {error}"));
                self.look_again(polled, RETRY_AFTER);
                return Ok(false);
            }
        };
        if is_unsettled || cursor.rotated_path(path) != rotated {
            self.look_again(polled, POLL_EVERY);
        }
        if cursor == before {
            return Ok(false);
        }
        let id = lifecycle.id.clone();
        let admitted = instance.transact_with_metadata(
            |kernel, sink, lifecycle| {
                // Otherwise another process has read on, or has changed what a line means.
                let is_first =
                    present_key(lifecycle, stream) == key && lifecycle.timeline.epoch() == epoch;
                is_first.then(|| admit_all((kernel, sink, lifecycle), store, &units)).transpose()
            },
            |sequence| vec![(cursor_key(&id, stream, sequence), encode(&cursor))],
        )?;
        let Some(admitted) = admitted else {
            self.look_again(polled, 0);
            return Ok(false);
        };
        let lifecycle = instance.lifecycle();
        if admitted == 0 && !lifecycle.is_finished() {
            store.save(key, &cursor)?;
        }
        problems.into_iter().for_each(|problem| self.warn(problem));
        Ok(has_more && !lifecycle.is_finished())
    }
}
