//! The built-in tracker: filing, claiming and finishing issues.
//!
//! A claim needs no one to expire it: from its `expires_at` on, every reader sees none.

use super::issue::{self, Claim, Issue, IssueStatus, NewIssue, number_of};
use super::{Stamp, once};
use crate::database::{Cause, Database, Format};
use crate::store::StoreError;
use rusqlite::Connection;
use serde::{Deserialize, Serialize};
use std::path::Path;
use whip_core::time::Millis;

const FORMAT: Format = Format {
    noun: "items store",
    application_id: *b"whpi",
    steps: &["
    CREATE TABLE issues (
        number INTEGER PRIMARY KEY,
        queue TEXT NOT NULL,
        title TEXT NOT NULL,
        body TEXT NOT NULL,
        labels TEXT NOT NULL,
        metadata TEXT NOT NULL,
        assigned_to TEXT,
        status TEXT NOT NULL DEFAULT 'open',
        holder TEXT,
        ttl INTEGER,
        expires_at INTEGER,
        releases INTEGER NOT NULL DEFAULT 0,
        summary TEXT,
        closed_at INTEGER
    ) STRICT;
    CREATE INDEX issues_by_queue ON issues (queue);
    CREATE INDEX issues_by_holder ON issues (holder) WHERE holder IS NOT NULL;
    CREATE TABLE dependencies (
        dependent INTEGER NOT NULL,
        depends_on INTEGER NOT NULL,
        PRIMARY KEY (dependent, depends_on)
    ) STRICT, WITHOUT ROWID;
    CREATE TABLE receipts (key TEXT PRIMARY KEY, result TEXT NOT NULL) STRICT;"],
};

pub struct Tracker(Database);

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
    pub fn open(path: &Path) -> Result<Self, StoreError> {
        Database::open(path, &FORMAT).map(Self)
    }

    pub fn in_memory() -> Result<Self, StoreError> {
        Database::in_memory(&FORMAT).map(Self)
    }

    /// The issues of one tracker, or of all, in filing order.
    pub fn list(&self, queue: Option<&str>, now: Millis) -> Result<Vec<Issue>, StoreError> {
        self.0.read(|connection| match queue {
            Some(queue) => issue::select(connection, "queue = ?1", [queue], now),
            None => issue::select(connection, "true", [], now),
        })
    }

    pub fn show(&self, id: &str, now: Millis) -> Result<Verdict, StoreError> {
        self.0.read(|connection| find(connection, id, now))
    }

    pub fn file(&self, new: &NewIssue, stamp: Stamp) -> Result<Verdict, StoreError> {
        once(&self.0, stamp, |write| {
            let (labels, metadata) =
                (serde_json::to_string(&new.labels)?, serde_json::to_string(&new.metadata)?);
            let mut insert = write.prepare_cached(
                "INSERT INTO issues (queue, title, body, labels, metadata, assigned_to)
                 VALUES (?, ?, ?, ?, ?, ?)",
            )?;
            let number = insert.insert((
                &new.queue,
                &new.title,
                &new.body,
                labels,
                metadata,
                &new.assigned_to,
            ))?;
            find(write, &issue::id_of(number), stamp.now)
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
        self.change(id, stamp, |issue| {
            require_open(issue)?;
            if let Some(holder) = issue.holder() {
                return Err(Declined::Claimed { id: issue.id(), holder: holder.into() });
            }
            let expires_at = ttl.map(|ttl| stamp.now.saturating_add(ttl));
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
        self.change(id, stamp, |issue| {
            let claim = issue.claim.as_mut().ok_or_else(|| Declined::Unclaimed(id.into()))?;
            if holder.is_some_and(|holder| holder != claim.holder) {
                return Err(Declined::Claimed { id: id.into(), holder: claim.holder.clone() });
            }
            claim.ttl = ttl.or(claim.ttl);
            claim.expires_at = claim.ttl.map(|ttl| stamp.now.saturating_add(ttl));
            Ok(())
        })
    }

    /// Ends the issue's claim, whoever holds it.
    pub fn release(&self, id: &str, stamp: Stamp) -> Result<Verdict, StoreError> {
        self.change(id, stamp, |issue| {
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
        self.change(id, stamp, |issue| {
            require_open(issue)?;
            (issue.status, issue.claim) = (IssueStatus::Closed, None);
            (issue.summary, issue.closed_at) = (summary.map(String::from), Some(stamp.now));
            Ok(())
        })
    }

    pub fn cancel(&self, id: &str, stamp: Stamp) -> Result<Verdict, StoreError> {
        self.change(id, stamp, |issue| {
            require_open(issue)?;
            (issue.status, issue.claim) = (IssueStatus::Canceled, None);
            Ok(())
        })
    }

    pub fn reopen(&self, id: &str, stamp: Stamp) -> Result<Verdict, StoreError> {
        self.change(id, stamp, |issue| {
            if issue.status == IssueStatus::Open {
                return Err(Declined::Open(issue.id()));
            }
            (issue.status, issue.summary, issue.closed_at) = (IssueStatus::Open, None, None);
            Ok(())
        })
    }

    /// Keeps `id` from being ready while `on` is open.
    pub fn depend(&self, id: &str, on: &str, now: Millis) -> Result<Verdict, StoreError> {
        self.0.write(|write| {
            let edge = match (find(write, id, now)?, find(write, on, now)?) {
                (Ok(dependent), Ok(blocker)) => [dependent.number, blocker.number],
                (Err(unknown), _) | (_, Err(unknown)) => return Ok(Err(unknown)),
            };
            let mut reaches = write.prepare(
                "WITH RECURSIVE below (number) AS (
                     SELECT ?2 UNION
                     SELECT depends_on FROM dependencies JOIN below ON dependent = number
                 ) SELECT 1 FROM below WHERE number = ?1",
            )?;
            if reaches.exists(edge)? {
                return Ok(Err(Declined::Cycle(id.into())));
            }
            write.execute("INSERT OR IGNORE INTO dependencies VALUES (?1, ?2)", edge)?;
            find(write, id, now)
        })
    }

    /// Ends every claim of a holder that is gone.
    pub fn release_all(&self, holder: &str, now: Millis) -> Result<(), StoreError> {
        self.0.write(|write| {
            for mut issue in issue::select(write, "holder = ?1", [holder], now)? {
                issue.releases += i64::from(issue.claim.take().is_some());
                issue::update(write, &issue)?;
            }
            Ok(())
        })
    }

    fn change(
        &self,
        id: &str,
        stamp: Stamp,
        edit: impl FnOnce(&mut Issue) -> Result<(), Declined>,
    ) -> Result<Verdict, StoreError> {
        once(&self.0, stamp, |write| {
            let found = find(write, id, stamp.now)?;
            let verdict = found.and_then(|mut issue| edit(&mut issue).map(|()| issue));
            verdict.iter().try_for_each(|issue| issue::update(write, issue))?;
            Ok(verdict)
        })
    }
}

fn find(connection: &Connection, id: &str, now: Millis) -> Result<Verdict, Cause> {
    let mut found = issue::select(connection, "number = ?1", [number_of(id)], now)?;
    Ok(found.pop().ok_or_else(|| Declined::Unknown(id.into())))
}

fn require_open(issue: &Issue) -> Result<(), Declined> {
    match issue.status {
        IssueStatus::Open => Ok(()),
        status => Err(Declined::NotOpen { id: issue.id(), status }),
    }
}
