//! The interface of a kernel, and the sink that it writes to.

use crate::command::{Command, Refusal, Reply};
use crate::event::{Commit, Event};
use crate::plain::Describe;
use crate::profile::Profile;
use crate::state::{Effect, EffectId, InstanceStatus, Snapshot};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

/// One instance of one program. A kernel does no I/O, and its state is a fold of its events.
pub trait Kernel {
    /// Carries out a command and writes its events, or refuses it and changes nothing.
    fn execute(&mut self, command: &Command, sink: &mut dyn Sink) -> Result<Reply, Refusal>;

    /// Folds in the next event of a log. After an error the kernel must not be used.
    fn replay(&mut self, event: &Event) -> Result<(), Inconsistent>;

    /// `None` before the instance has started.
    fn status(&self) -> Option<InstanceStatus>;

    /// The effects that have not settled, by ordinal.
    fn pending(&self) -> Vec<Effect>;

    /// The whole state, or `None` before the instance has started.
    fn export(&self) -> Option<Snapshot>;

    /// Replaces the whole state. After an error the kernel must not be used.
    fn import(&mut self, snapshot: &Snapshot) -> Result<(), Inconsistent>;

    /// Those of [`Self::pending`] that have one of these ordinals, which are sorted.
    #[doc(hidden)]
    fn pending_among(&self, ordinals: &[EffectId]) -> Vec<Effect> {
        let mut pending = self.pending();
        pending.retain(|effect| ordinals.binary_search(&effect.request.id).is_ok());
        pending
    }

    /// Lets the next `step` stop, not at rest, once it has tried about this many facts. The one
    /// after goes on from there, so the two write the events that one whole step would.
    ///
    /// It cannot stop within a guard. If queries within one another take it far past that many, and
    /// the flag is set, it unwinds with [`Abandoned`], and the kernel must not be used.
    #[doc(hidden)]
    fn limit_work(&mut self, _facts: u64, _abandon: Option<Arc<AtomicBool>>) {}

    /// From now on, adds what each rule costs to the profile, if this kernel can tell.
    #[doc(hidden)]
    fn profile_into(&mut self, _profile: &Profile) {}
}

/// What a step that is given up unwinds with.
#[doc(hidden)]
pub struct Abandoned;

/// Where events go.
pub trait Sink {
    fn event(&mut self, event: Event);

    /// A commit that only changes facts. It is described on demand, so that a sink which keeps no
    /// log costs a plain firing nothing, and one which encodes it need not build its event.
    #[doc(hidden)]
    fn plain_commit(&mut self, describe: &Describe) {
        self.event(Event::Committed(Commit::described(describe)));
    }

    /// Whether a `step` may as well stop, as it does at its firing limit.
    #[doc(hidden)]
    fn is_full(&self) -> bool {
        false
    }
}

impl Sink for Vec<Event> {
    fn event(&mut self, event: Event) {
        self.push(event);
    }
}

/// A sink that drops plain commits, and keeps the events that a worker or a report needs.
#[derive(Debug, Default)]
pub struct WithoutPlainCommits(pub Vec<Event>);

impl Sink for WithoutPlainCommits {
    fn event(&mut self, event: Event) {
        self.0.push(event);
    }

    fn plain_commit(&mut self, _: &Describe) {}
}

/// An event or snapshot that cannot belong to this program and state.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Inconsistent(pub String);
