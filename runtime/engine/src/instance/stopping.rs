//! A policy's check does not follow the sizes of values. So a governed instance ends at a commit
//! that is discarded for its size, before any rule can act on that.

use super::{Instance, root_of};
use crate::Error;
use crate::kept::kept_key;
use whip_core::command::Command;
use whip_core::event::{Event, Fault};

impl Instance<'_> {
    /// Puts a cancellation in the place of all that follows such a commit, and says whether it did.
    pub(super) fn stop_if_oversized(&self, events: &mut Vec<Event>) -> Result<bool, Error> {
        let is_oversized =
            |it: &Event| matches!(it, Event::Discarded { fault: Fault::TooLarge, .. });
        let Some(at) = events.iter().position(is_oversized) else { return Ok(false) };
        let is_governed = match self.environment.store {
            Some(store) => {
                store.get(&kept_key(root_of(&self.lifecycle.id, &self.provenance)))?.is_some()
            }
            None => self.provenance.fence.is_some(),
        };
        if is_governed {
            events.truncate(at + 1);
            events.push(Event::Cancelled);
        }
        Ok(is_governed)
    }

    /// The kernel has gone on past the end of the log.
    pub(super) fn take_back_the_rest(&mut self) -> Result<(), Error> {
        if self.environment.store.is_some() {
            return self.reopen(self.held);
        }
        // There is no log to rebuild it from. It refuses only if it has finished already.
        self.kernel.execute(&Command::Cancel, &mut vec![]).ok();
        Ok(())
    }
}
