//! Admits the new lines of a file, and keeps the cursor with them.
//!
//! A cursor is kept under the sequence of its stream's last admission. So a restore, which takes
//! admissions back, takes the cursor back too.

use super::{Unit, admit_all};
use crate::Error;
use crate::driver::Driver;
use crate::instance::Instance;
use crate::instance::cursor_key;
use crate::view::Lifecycle;
use std::path::Path;
use whip_providers::files::Guard;
use whip_providers::sources::stillness::Stamp;
use whip_providers::sources::tail::{Cursor, STILL_FOR, Tail, Taken};
use whip_store::metadata::encode;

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
        stream: &str,
        (path, guard): (&Path, &Guard),
        taken: impl Fn(&Lifecycle) -> Result<Taken, Error>,
        unit: impl Fn(u64, &str) -> Result<Unit, String>,
    ) -> Result<(), Error> {
        let (store, lifecycle) = (self.store(), instance.lifecycle());
        let (key, epoch) = (present_key(lifecycle, stream), lifecycle.timeline.epoch());
        let shown = path.strip_prefix(&self.providers.directory).unwrap_or(path).display();
        let secrets = self.providers.exec.secrets.clone();
        let is_whole = &mut |path: &Path| {
            self.reads_to_the_end
                || Stamp::of(path).is_some_and(|stamp| self.is_still(path, stamp, STILL_FOR))
        };
        let mut tail = Tail { path, guard, is_whole };
        let before: Cursor = match store.load(key.clone())? {
            Some(cursor) => cursor,
            None => tail.resume(&taken(lifecycle)?),
        };
        let (mut cursor, mut units, mut problems) = (before.clone(), vec![], vec![]);
        let followed = tail.follow(&mut cursor, &mut |line| match line
            .text
            .map_err(String::from)
            .and_then(|text| unit(line.index, &secrets.scrub(text)))
        {
            Ok(unit) if lifecycle.timeline.admitted.contains_key(&unit.key) => {}
            Ok(unit) => units.push(unit),
            Err(why) => {
                problems.push(format!("line {} of `{shown}` is passed over: {why}", line.number))
            }
        });
        if let Err(error) = followed {
            self.warn(format!("cannot read `{shown}`: {error}"));
            return Ok(());
        }
        if cursor == before {
            return Ok(());
        }
        let id = lifecycle.id.clone();
        let is_first = instance.transact_with_metadata(
            |kernel, sink, lifecycle| {
                // Otherwise another process has read on, or has changed what a line means.
                let is_first =
                    present_key(lifecycle, stream) == key && lifecycle.timeline.epoch() == epoch;
                is_first.then(|| admit_all(kernel, sink, &units)).transpose()?;
                Ok(is_first)
            },
            |sequence| vec![(cursor_key(&id, stream, sequence), encode(&cursor))],
        )?;
        if is_first && units.is_empty() {
            store.save(key, &cursor)?;
        }
        problems.into_iter().filter(|_| is_first).for_each(|problem| self.warn(problem));
        Ok(())
    }
}
