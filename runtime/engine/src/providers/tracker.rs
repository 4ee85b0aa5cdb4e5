//! The `tracker.*` effects. The holder of a claim is the instance.

use super::{Job, failure};
use crate::Error;
use crate::shape::pick;
use crate::workspace::{NewIssue, Tracker};
use whip_core::state::Outcome;
use whip_core::time::Millis;
use whip_core::value::Value;

const CLAIM: &[&str] = &["id", "queue", "title", "claimed_by", "expires_at"];

pub(super) fn run(job: &Job, tracker: &Tracker, now: Millis) -> Result<Outcome, Error> {
    let (id, holder, ttl, stamp) =
        (job.text("id"), &*job.instance, job.length("ttl"), job.stamp(now));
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

impl NewIssue {
    /// From the input of a `tracker.file`.
    pub(crate) fn of(queue: &str, input: &Value) -> Self {
        let text = |field| input.field(field).as_str().unwrap_or_default().into();
        Self {
            queue: queue.into(),
            title: text("title"),
            body: text("body"),
            labels: serde_json::from_value(input.field("labels").to_plain()).unwrap_or_default(),
            metadata: input.field("metadata").to_plain().as_object().cloned().unwrap_or_default(),
            assigned_to: input.field("assigned_to").as_str().map(String::from),
        }
    }
}
