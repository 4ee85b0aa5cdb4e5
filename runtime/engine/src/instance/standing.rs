//! Whether an instance can go on, for `status` and `dev`.

use super::{Environment, Instance};
use crate::Error;
use crate::view::{EffectView, Lifecycle};
use serde::Serialize;
use std::fmt;
use whip_core::Text;
use whip_core::standing::{Cause, Standing, is_at_rest};
use whip_core::state::InstanceStatus;

/// Its field names are those of the JSON output.
#[derive(Serialize)]
pub struct Outlook {
    pub standing: Standing,
    /// The cause of a stall, in words.
    pub stalled_after: Option<String>,
    #[serde(skip)]
    pub follows_discard: bool,
}

impl Outlook {
    /// The lifecycle alone often tells, and then no kernel is built.
    pub fn read(environment: Environment, lifecycle: &Lifecycle) -> Result<Self, Error> {
        let is_plain = lifecycle.status != InstanceStatus::Running
            || lifecycle.timeline.work().any(|effect| endless_child(effect).is_none());
        if !is_plain {
            return Instance::open(environment, &lifecycle.id)?.outlook(environment);
        }
        let standing = Standing::of(lifecycle.program(), lifecycle.status, true, Default::default);
        Ok(Self { standing, stalled_after: None, follows_discard: false })
    }
}

impl fmt::Display for Outlook {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}", self.standing)?;
        self.stalled_after.iter().try_for_each(|cause| write!(out, " after {cause}"))
    }
}

/// The child of an `invoke` that nothing but the child can settle.
fn endless_child(effect: &EffectView) -> Option<Text> {
    effect.child().filter(|_| effect.deadline_at.is_none())
}

impl Instance<'_> {
    /// A child that has stalled is no work in hand. `children` is where to find those.
    ///
    /// The kernel may be left ahead of the log, so the instance must not be driven afterwards.
    pub fn outlook(&mut self, children: Environment) -> Result<Outlook, Error> {
        let lifecycle = &self.lifecycle;
        let (mut has_work, cause) = (lifecycle.is_finished(), lifecycle.timeline.cause());
        let (mut after, mut follows_discard) = (None, matches!(cause, Cause::Discard { .. }));
        for effect in lifecycle.timeline.work() {
            let child = endless_child(effect).filter(|_| !has_work);
            let outlook = match child.map(|id| Instance::open(children, &id)) {
                None | Some(Err(Error::UnknownInstance(_) | Error::Unreadable { .. })) => None,
                Some(child) => Some(child?.outlook(children)?),
            };
            let Some(Outlook { stalled_after: Some(own), follows_discard: is_discard, .. }) =
                outlook
            else {
                has_work = true;
                break;
            };
            if is_discard || !follows_discard {
                let name = effect.target.as_deref().unwrap_or_default();
                (after, follows_discard) =
                    (Some(format!("{own}, in the child `{name}`")), is_discard);
            }
        }
        let has_work = has_work || !is_at_rest(&mut *self.kernel)?;
        let live_names = || {
            let facts = self.kernel.export().expect("an instance has started").facts;
            facts.into_iter().map(|fact| fact.name).collect()
        };
        let standing = Standing::of(lifecycle.program(), lifecycle.status, has_work, live_names);
        let is_stalled = standing == Standing::Stalled;
        let stalled_after = is_stalled.then(|| after.unwrap_or_else(|| cause.to_string()));
        Ok(Outlook { standing, stalled_after, follows_discard: is_stalled && follows_discard })
    }
}
