//! A policy's check does not follow the sizes of values. So a governed instance stops at a commit
//! that is discarded for its size, before any rule can act on that.

use super::{Instance, root_of};
use crate::Error;
use crate::kept::Kept;
use crate::recorder::Recorder;
use whip_core::command::Command;
use whip_core::event::Event;
use whip_core::kernel::Sink;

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
    pub(super) fn stop_if_oversized(&self, recorder: &mut Recorder) -> Result<bool, Error> {
        if !recorder.has_oversized() {
            return Ok(false);
        }
        let is_governed = self.provenance.fence.is_some() || self.kept()?.is_some();
        if is_governed {
            recorder.rewind_to_oversized();
            recorder.event(self.stop().1);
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
