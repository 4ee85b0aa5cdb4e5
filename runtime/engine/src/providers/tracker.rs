//! The `tracker.*` effects. The holder of a claim is the instance.

use super::stamp;
use crate::Error;
use whip_core::state::Outcome;
use whip_core::time::Millis;
use whip_providers::job::Job;
use whip_providers::ran::failure;
use whip_providers::shape::pick;
use whip_store::workspace::{NewIssue, Tracker};

const CLAIM: &[&str] = &["id", "queue", "title", "claimed_by", "expires_at"];

pub(super) fn run(job: &Job, tracker: &Tracker, now: Millis) -> Result<Outcome, Error> {
    let (id, holder, ttl, stamp) =
        (job.text("id"), &*job.instance, job.length("ttl"), stamp(job, now));
    let (verdict, done, fields): (_, _, &[&str]) = match job.kind() {
        "tracker.file" => {
            let new = NewIssue::of(job.target(), &job.effect.request.input);
            (tracker.file(&new, stamp)?, "filed", &["id", "queue", "title"])
        }
        "tracker.claim" => (tracker.claim(id, holder, ttl, stamp)?, "claimed", CLAIM),
        "tracker.renew" => (tracker.renew(id, Some(holder), ttl, stamp)?, "renewed", CLAIM),
        "tracker.release" => {
            let verdict = tracker.release(id, stamp)?;
            (verdict, "released", &["id", "queue", "title", "status"])
        }
        _ => {
            let verdict = tracker.finish(id, job.input("summary").as_str(), stamp)?;
            (verdict, "finished", &["id", "queue", "title", "status", "summary"])
        }
    };
    Ok(match verdict {
        Ok(issue) => {
            job.completed(format!("{done} {}", issue.id()), &pick(&issue.to_json(), fields))
        }
        Err(declined) => failure(declined.to_string(), "tracker_declined"),
    })
}
