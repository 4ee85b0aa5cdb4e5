//! An issue, and how it is read from the items store.

use crate::clock;
use crate::database::Cause;
use rusqlite::{Connection, Params, Row};
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};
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

pub(super) fn id_of(number: i64) -> String {
    format!("{ID_PREFIX}{number}")
}

pub(super) fn number_of(id: &str) -> Option<i64> {
    id.strip_prefix(ID_PREFIX)?.parse().ok().filter(|number| id_of(*number) == id)
}

/// The issues for which `condition` holds, in filing order.
pub(super) fn select(
    connection: &Connection,
    condition: &'static str,
    parameters: impl Params,
    now: Millis,
) -> Result<Vec<Issue>, Cause> {
    let mut query = connection.prepare_cached(&format!(
        "SELECT *, (
             SELECT json_group_array(blocker.number ORDER BY blocker.number)
             FROM dependencies JOIN issues AS blocker ON blocker.number = depends_on
             WHERE dependent = issues.number AND blocker.status = 'open'
         ) AS blocked_by
         FROM issues WHERE {condition} ORDER BY number"
    ))?;
    query.query_and_then(parameters, |row| read(row, now))?.collect()
}

fn read(row: &Row, now: Millis) -> Result<Issue, Cause> {
    let text = |column| row.get::<_, String>(column);
    let (ttl, expires_at) = (row.get("ttl")?, row.get::<_, Option<Millis>>("expires_at")?);
    let holder = row.get::<_, Option<String>>("holder")?;
    let holder = holder.filter(|_| expires_at.is_none_or(|end| now < end));
    Ok(Issue {
        number: row.get("number")?,
        queue: text("queue")?,
        title: text("title")?,
        body: text("body")?,
        labels: serde_json::from_str(&text("labels")?)?,
        metadata: whip_core::json::read(&text("metadata")?)?,
        assigned_to: row.get("assigned_to")?,
        status: serde_json::from_value(text("status")?.into())?,
        claim: holder.map(|holder| Claim { holder, ttl, expires_at }),
        releases: row.get("releases")?,
        summary: row.get("summary")?,
        closed_at: row.get("closed_at")?,
        blocked_by: serde_json::from_str(&text("blocked_by")?)?,
    })
}

/// Writes back the fields that can change.
pub(super) fn update(write: &Connection, issue: &Issue) -> Result<(), Cause> {
    let mut update = write.prepare_cached(
        "UPDATE issues SET status = ?2, holder = ?3, ttl = ?4, expires_at = ?5, releases = ?6,
             summary = ?7, closed_at = ?8
         WHERE number = ?1",
    )?;
    let claim = issue.claim.as_ref();
    update.execute((
        issue.number,
        issue.status.name(),
        issue.holder(),
        claim.and_then(|claim| claim.ttl),
        claim.and_then(|claim| claim.expires_at),
        issue.releases,
        &issue.summary,
        issue.closed_at,
    ))?;
    Ok(())
}
