//! A policy's check does not follow the sizes of values. So a governed instance stops at a commit
//! that is discarded for its size, before any rule can act on that.

use super::{Instance, root_of};
use crate::Error;
use crate::kept::Kept;
use whip_core::command::Command;
use whip_core::event::{Event, Fault};

impl Instance<'_> {
    /// The policy that it keeps, if it has one and a store.
    pub(crate) fn kept(&self) -> Result<Option<Kept>, Error> {
        let root = root_of(&self.lifecycle.id, &self.provenance);
        self.environment.store.map_or(Ok(None), |store| Kept::load(store, root))
    }

    /// A parent could act on its child's cancellation, and cannot on a pause.
    fn stop(&self) -> (Command, Event) {
        match root_of(&self.lifecycle.id, &self.provenance) == &*self.lifecycle.id {
            true => (Command::Cancel, Event::Cancelled),
            false => (Command::Pause, Event::Paused),
        }
    }

    /// Puts a stop in the place of all that follows such a commit, and says whether it did.
    pub(super) fn stop_if_oversized(&self, events: &mut Vec<Event>) -> Result<bool, Error> {
        let is_oversized =
            |it: &Event| matches!(it, Event::Discarded { fault: Fault::TooLarge, .. });
        let Some(at) = events.iter().position(is_oversized) else { return Ok(false) };
        let is_governed = self.provenance.fence.is_some() || self.kept()?.is_some();
        if is_governed {
            events.truncate(at + 1);
            events.push(self.stop().1);
        }
        Ok(is_governed)
    }

    /// The kernel has gone on past the end of the log.
    pub(super) fn take_back_the_rest(&mut self) -> Result<(), Error> {
        if self.environment.store.is_some() {
            return self.reopen(self.held);
        }
        // There is no log to rebuild it from. It refuses only if it has finished already.
        self.kernel.execute(&self.stop().0, &mut vec![]).ok();
        Ok(())
    }
}
