//! An issue, and how it is read from the items store.

use super::Tables;
use crate::StoreError;
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};
use whip_core::catalogue::input::FileIssue;
use whip_core::clock;
use whip_core::time::Millis;

const ID_PREFIX: &str = "WS-";

#[derive(Clone, Debug, Default)]
pub struct NewIssue {
    pub queue: String,
    pub title: String,
    pub body: String,
    pub labels: Vec<String>,
    pub metadata: serde_json::Map<String, Json>,
    pub assigned_to: Option<String>,
    /// Whether its tracker has a label, and so must have numbers of its own from now on.
    pub is_labelled: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Issue {
    pub number: i64,
    pub queue: String,
    pub title: String,
    pub body: String,
    pub labels: Vec<String>,
    pub metadata: Json,
    /// Who it is meant for. Anyone may still claim it.
    pub assigned_to: Option<String>,
    pub status: IssueStatus,
    /// Only an open issue has one, and never one that has expired.
    pub claim: Option<Claim>,
    pub releases: i64,
    pub summary: Option<String>,
    pub closed_at: Option<Millis>,
    /// The open issues that it depends on.
    pub blocked_by: Vec<i64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum IssueStatus {
    Open,
    Closed,
    Canceled,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Claim {
    pub holder: String,
    /// The length that it was last given, which a bare renewal gives it again.
    pub ttl: Option<Millis>,
    pub expires_at: Option<Millis>,
}

impl IssueStatus {
    pub fn name(self) -> &'static str {
        match self {
            Self::Open => "open",
            Self::Closed => "closed",
            Self::Canceled => "canceled",
        }
    }
}

impl Issue {
    pub fn id(&self) -> String {
        id_of(self.number)
    }

    pub fn is_ready(&self) -> bool {
        self.status == IssueStatus::Open && self.claim.is_none() && self.blocked_by.is_empty()
    }

    pub fn holder(&self) -> Option<&str> {
        self.claim.as_ref().map(|claim| &*claim.holder)
    }

    /// The status that users see.
    pub fn shown_status(&self) -> &'static str {
        if self.claim.is_some() { "in_progress" } else { self.status.name() }
    }

    /// All that users see of it. Facts and the results of effects are each some of these fields.
    pub fn to_json(&self) -> Json {
        let expires_at = self.claim.as_ref().and_then(|claim| claim.expires_at);
        json!({
            "id": self.id(),
            "queue": self.queue,
            "title": self.title,
            "body": self.body,
            "status": self.shown_status(),
            "labels": self.labels,
            "metadata": self.metadata,
            "assigned_to": self.assigned_to,
            "releases": self.releases,
            "claimed_by": self.holder(),
            "expires_at": expires_at.map(clock::format),
            "blocked_by": self.blocked_by.iter().copied().map(id_of).collect::<Vec<_>>(),
            "summary": self.summary,
            "closed_at": self.closed_at.map(clock::format),
        })
    }
}

pub fn id_of(number: i64) -> String {
    format!("{ID_PREFIX}{number}")
}

pub fn number_of(id: &str) -> Option<i64> {
    id.strip_prefix(ID_PREFIX)?.parse().ok().filter(|number| id_of(*number) == id)
}

/// The columns that [`select`] asks for, in order.
#[derive(Deserialize)]
struct Row {
    number: i64,
    queue: String,
    title: String,
    body: String,
    labels: String,
    metadata: String,
    assigned_to: Option<String>,
    status: IssueStatus,
    holder: Option<String>,
    ttl: Option<Millis>,
    expires_at: Option<Millis>,
    releases: i64,
    summary: Option<String>,
    closed_at: Option<Millis>,
    blocked_by: Option<String>,
}

/// The issues for which `condition` holds, in filing order.
pub(super) fn select(
    tables: &dyn Tables,
    condition: &'static str,
    given: impl crate::driver::Given,
    now: Millis,
) -> Result<Vec<Issue>, StoreError> {
    let query = format!(
        "SELECT number, queue, title, body, labels, metadata, assigned_to, status, holder, ttl,
             expires_at, releases, summary, closed_at, (
                 SELECT string_agg(CAST(blocker.number AS TEXT), ',' ORDER BY blocker.number)
                 FROM dependencies JOIN issues AS blocker ON blocker.number = depends_on
                 WHERE dependent = issues.number AND blocker.status = 'open'
             )
         FROM issues WHERE {condition} ORDER BY number"
    );
    tables.rows(&query, given)?.into_iter().map(|row| read(tables, row, now)).collect()
}

fn read(tables: &dyn Tables, row: Row, now: Millis) -> Result<Issue, StoreError> {
    let Row { ttl, expires_at, .. } = row;
    let holder = row.holder.filter(|_| expires_at.is_none_or(|end| now < end));
    Ok(Issue {
        number: row.number,
        queue: row.queue,
        title: row.title,
        body: row.body,
        labels: tables.parse(&row.labels)?,
        metadata: tables.parse(&row.metadata)?,
        assigned_to: row.assigned_to,
        status: row.status,
        claim: holder.map(|holder| Claim { holder, ttl, expires_at }),
        releases: row.releases,
        summary: row.summary,
        closed_at: row.closed_at,
        blocked_by: tables.parse(&format!("[{}]", row.blocked_by.unwrap_or_default()))?,
    })
}

/// Writes back the fields that can change.
pub(super) fn update(tables: &dyn Tables, issue: &Issue) -> Result<(), StoreError> {
    let update = "UPDATE issues SET status = ?2, holder = ?3, ttl = ?4, expires_at = ?5,
        releases = ?6, summary = ?7, closed_at = ?8 WHERE number = ?1";
    let claim = issue.claim.as_ref();
    let row = (
        issue.number,
        issue.status.name(),
        issue.holder(),
        claim.and_then(|claim| claim.ttl),
        claim.and_then(|claim| claim.expires_at),
        issue.releases,
        &issue.summary,
        issue.closed_at,
    );
    tables.run(update, row).map(drop)
}

impl NewIssue {
    pub fn of(queue: &str, input: FileIssue) -> Self {
        Self {
            queue: queue.into(),
            title: input.title.unwrap_or("").into(),
            body: input.body.unwrap_or("").into(),
            labels: input.labels.into_iter().flatten().map(String::from).collect(),
            metadata: input.metadata.to_plain().as_object().cloned().unwrap_or_default(),
            assigned_to: input.assigned_to.map(String::from),
            is_labelled: false,
        }
    }
}
