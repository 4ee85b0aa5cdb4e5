//! The `tracker.*` effects. The holder of a claim is the instance.

use super::stamp;
use crate::Error;
use whip_core::catalogue::input;
use whip_core::state::Outcome;
use whip_core::time::Millis;
use whip_providers::job::Job;
use whip_providers::ran::failure;
use whip_store::workspace::{Declined, NewIssue, Tracker};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Operation {
    File,
    Claim,
    Renew,
    Release,
    Finish,
}

pub(crate) fn run(
    operation: Operation,
    job: &Job,
    tracker: &Tracker,
    now: Millis,
) -> Result<Outcome, Error> {
    let (holder, stamp) = (&*job.instance, stamp(job, now));
    let (fence, id) =
        (job.provenance.fence.as_ref(), job.effect.request.input.field("id").as_str());
    // An id can be made up. One of a tracker that the policy's check did not count is as no one's.
    if let Some((fence, id)) = fence.zip(id)
        && !tracker.show(id, now)?.is_ok_and(|it| fence.counted.trackers.contains(&*it.queue))
    {
        return Ok(declined(Declined::Unknown(id.into())));
    }
    let (verdict, done) = match operation {
        Operation::File => {
            let is_labelled = fence.is_some_and(|it| it.governance.policy.labels(job.target()));
            let new = NewIssue { is_labelled, ..NewIssue::of(job.target(), job.input()) };
            (tracker.file(&new, stamp)?, "filed")
        }
        Operation::Claim => {
            let input::ClaimIssue { id, ttl, .. } = job.input();
            (tracker.claim(id, holder, ttl, stamp)?, "claimed")
        }
        Operation::Renew => {
            let input::RenewIssue { id, ttl, .. } = job.input();
            (tracker.renew(id, Some(holder), ttl, stamp)?, "renewed")
        }
        Operation::Release => {
            let input::ReleaseIssue { id, .. } = job.input();
            (tracker.release(id, stamp)?, "released")
        }
        Operation::Finish => {
            let input::FinishIssue { id, summary, .. } = job.input();
            (tracker.finish(id, summary, stamp)?, "finished")
        }
    };
    Ok(match verdict {
        Ok(issue) => job.completed(format!("{done} {}", issue.id()), &issue.to_json()),
        Err(why) => declined(why),
    })
}

fn declined(why: Declined) -> Outcome {
    failure(why.to_string(), "tracker_declined")
}
