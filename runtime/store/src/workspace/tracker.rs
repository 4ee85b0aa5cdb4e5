//! The built-in tracker: filing, claiming and finishing issues.
//!
//! A claim needs no one to expire it: from its `expires_at` on, every reader sees none.

use super::issue::{self, Claim, Issue, IssueStatus, NewIssue, number_of};
use super::{Stamp, Tables, index_key};
use crate::StoreError;
use serde::{Deserialize, Serialize};
use serde_json::json;
use whip_core::time::Millis;

pub struct Tracker(pub(super) Box<dyn Tables>);

/// Why the tracker turned an operation down.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
pub enum Declined {
    #[error("there is no issue `{0}`")]
    Unknown(String),
    #[error("issue {id} is {}, not open", status.name())]
    NotOpen { id: String, status: IssueStatus },
    #[error("issue {0} is open already")]
    Open(String),
    #[error("issue {id} is already claimed by {holder}")]
    Claimed { id: String, holder: String },
    #[error("issue {0} is not claimed, or its claim has expired")]
    Unclaimed(String),
    #[error("issue {0} would depend on itself")]
    Cycle(String),
}

/// The issue as an operation left it, or why nothing was done.
pub type Verdict = Result<Issue, Declined>;

impl Tracker {
    /// The issues of one tracker, or of all, by number.
    pub fn list(&self, queue: Option<&str>, now: Millis) -> Result<Vec<Issue>, StoreError> {
        let now = self.0.now(now)?;
        match queue {
            Some(queue) => issue::select(&*self.0, "queue = ?1", [queue], now),
            None => issue::select(&*self.0, "true", (), now),
        }
    }

    /// Grows whenever an issue of the tracker changes, except by the expiry of a claim.
    pub fn revision(&self, queue: &str) -> Result<i64, StoreError> {
        let last = "SELECT coalesce(max(revision), 0) FROM issue_changes WHERE tracker = ?1";
        Ok(self.0.cell(last, [index_key(&[queue])])?.unwrap_or(0))
    }

    /// The issues that have changed since the tracker had this revision, by number.
    pub fn changed_since(
        &self,
        queue: &str,
        revision: i64,
        now: Millis,
    ) -> Result<Vec<Issue>, StoreError> {
        let changed =
            "number IN (SELECT issue FROM issue_changes WHERE tracker = ?1 AND revision > ?2)";
        let given = (index_key(&[queue]), revision);
        let mut found = issue::select(&*self.0, changed, given, self.0.now(now)?)?;
        found.retain(|issue| issue.queue == queue);
        Ok(found)
    }

    fn note_change(&self, number: i64, queue: &str) -> Result<(), StoreError> {
        let note = "INSERT INTO issue_changes VALUES (?1, ?2, ?3)
            ON CONFLICT (issue) DO UPDATE SET revision = excluded.revision";
        self.0.run(note, (number, index_key(&[queue]), self.revision(queue)? + 1)).map(drop)
    }

    /// Those that depend on it may be ready, or no longer.
    fn save(&self, issue: &Issue, was: IssueStatus) -> Result<(), StoreError> {
        issue::update(&*self.0, issue)?;
        if issue.status != was {
            let dependents =
                "SELECT number, queue FROM dependencies JOIN issues ON number = dependent
                WHERE depends_on = ?1";
            for (number, queue) in self.0.rows::<(i64, String)>(dependents, [issue.number])? {
                self.note_change(number, &queue)?;
            }
        }
        self.note_change(issue.number, &issue.queue)
    }

    /// The time by which claims expire.
    pub fn now(&self, callers: Millis) -> Result<Millis, StoreError> {
        self.0.now(callers)
    }

    pub fn show(&self, id: &str, now: Millis) -> Result<Verdict, StoreError> {
        self.find(id, self.0.now(now)?)
    }

    pub fn file(&self, new: &NewIssue, stamp: Stamp) -> Result<Verdict, StoreError> {
        let NewIssue { queue, title, body, labels, metadata, assigned_to, is_labelled } = new;
        let (labels, metadata) = (json!(labels).to_string(), json!(metadata).to_string());
        self.0.once(stamp, |now| {
            let number = self.next_number(queue, *is_labelled)?;
            self.0.run(
                "INSERT INTO issues (number, queue, title, body, labels, metadata, assigned_to)
                 VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)",
                (number, queue, title, body, &labels, &metadata, assigned_to),
            )?;
            self.note_change(number, queue)?;
            self.find(&issue::id_of(number), now)
        })
    }

    /// Takes an open issue that no one holds, not even `holder`.
    pub fn claim(
        &self,
        id: &str,
        holder: &str,
        ttl: Option<Millis>,
        stamp: Stamp,
    ) -> Result<Verdict, StoreError> {
        self.change(id, stamp, |issue, now| {
            require_open(issue)?;
            if let Some(holder) = issue.holder() {
                return Err(Declined::Claimed { id: issue.id(), holder: holder.into() });
            }
            let expires_at = ttl.map(|ttl| now.saturating_add(ttl));
            issue.claim = Some(Claim { holder: holder.into(), ttl, expires_at });
            Ok(())
        })
    }

    /// Starts the claim's time afresh. With no `holder`, whoever's it is.
    pub fn renew(
        &self,
        id: &str,
        holder: Option<&str>,
        ttl: Option<Millis>,
        stamp: Stamp,
    ) -> Result<Verdict, StoreError> {
        self.change(id, stamp, |issue, now| {
            let claim = issue.claim.as_mut().ok_or_else(|| Declined::Unclaimed(id.into()))?;
            if holder.is_some_and(|holder| holder != claim.holder) {
                return Err(Declined::Claimed { id: id.into(), holder: claim.holder.clone() });
            }
            claim.ttl = ttl.or(claim.ttl);
            claim.expires_at = claim.ttl.map(|ttl| now.saturating_add(ttl));
            Ok(())
        })
    }

    /// Ends the issue's claim, whoever holds it.
    pub fn release(&self, id: &str, stamp: Stamp) -> Result<Verdict, StoreError> {
        self.change(id, stamp, |issue, _| {
            issue.releases += i64::from(issue.claim.take().is_some());
            Ok(())
        })
    }

    /// Closes an open issue, claimed or not.
    pub fn finish(
        &self,
        id: &str,
        summary: Option<&str>,
        stamp: Stamp,
    ) -> Result<Verdict, StoreError> {
        self.change(id, stamp, |issue, now| {
            require_open(issue)?;
            (issue.status, issue.claim) = (IssueStatus::Closed, None);
            (issue.summary, issue.closed_at) = (summary.map(String::from), Some(now));
            Ok(())
        })
    }

    pub fn cancel(&self, id: &str, stamp: Stamp) -> Result<Verdict, StoreError> {
        self.change(id, stamp, |issue, _| {
            require_open(issue)?;
            (issue.status, issue.claim) = (IssueStatus::Canceled, None);
            Ok(())
        })
    }

    pub fn reopen(&self, id: &str, stamp: Stamp) -> Result<Verdict, StoreError> {
        self.change(id, stamp, |issue, _| {
            if issue.status == IssueStatus::Open {
                return Err(Declined::Open(issue.id()));
            }
            (issue.status, issue.summary, issue.closed_at) = (IssueStatus::Open, None, None);
            Ok(())
        })
    }

    /// Keeps `id` from being ready while `on` is open.
    pub fn depend(&self, id: &str, on: &str, now: Millis) -> Result<Verdict, StoreError> {
        self.0.write(|| {
            let now = self.0.now(now)?;
            let (edge, queue) = match (self.find(id, now)?, self.find(on, now)?) {
                (Ok(dependent), Ok(blocker)) => {
                    ([dependent.number, blocker.number], dependent.queue)
                }
                (Err(unknown), _) | (_, Err(unknown)) => return Ok(Err(unknown)),
            };
            let reaches = "WITH RECURSIVE below (number) AS (
                    SELECT CAST(?2 AS BIGINT) UNION
                    SELECT depends_on FROM dependencies JOIN below ON dependent = number
                ) SELECT 1 FROM below WHERE number = ?1";
            if self.0.run(reaches, edge)? {
                return Ok(Err(Declined::Cycle(id.into())));
            }
            self.0.run("INSERT INTO dependencies VALUES (?1, ?2) ON CONFLICT DO NOTHING", edge)?;
            self.note_change(edge[0], &queue)?;
            self.find(id, now)
        })
    }

    /// Ends every claim of a holder that is gone.
    pub fn release_all(&self, holder: &str, now: Millis) -> Result<(), StoreError> {
        self.0.write(|| {
            for mut issue in issue::select(&*self.0, "holder = ?1", [holder], self.0.now(now)?)? {
                issue.releases += i64::from(issue.claim.take().is_some());
                self.save(&issue, issue.status)?;
            }
            Ok(())
        })
    }

    /// `edit` is given the time.
    fn change(
        &self,
        id: &str,
        stamp: Stamp,
        edit: impl Fn(&mut Issue, Millis) -> Result<(), Declined>,
    ) -> Result<Verdict, StoreError> {
        self.0.once(stamp, |now| {
            let found = self.find(id, now)?;
            let was = found.as_ref().map_or(IssueStatus::Open, |issue| issue.status);
            let verdict = found.and_then(|mut issue| edit(&mut issue, now).map(|()| issue));
            verdict.iter().try_for_each(|issue| self.save(issue, was))?;
            Ok(verdict)
        })
    }

    fn find(&self, id: &str, now: Millis) -> Result<Verdict, StoreError> {
        let mut found = issue::select(&*self.0, "number = ?1", [number_of(id)], now)?;
        Ok(found.pop().ok_or_else(|| Declined::Unknown(id.into())))
    }
}

fn require_open(issue: &Issue) -> Result<(), Declined> {
    match issue.status {
        IssueStatus::Open => Ok(()),
        status => Err(Declined::NotOpen { id: issue.id(), status }),
    }
}
