//! The runtime's workspace in a temporary folder, in the model's terms.

use super::model::{Action, Answer, Claim, Command, Hold, Issue, NEVER, Shown};
use crate::subject::scratch_folder;
use anyhow::{Context, Result, bail, ensure};
use std::collections::HashMap;
use tempfile::TempDir;
use whip_core::time::Millis;
use whip_postgres::testing;
use whip_store::SqlStore;
use whip_store::workspace::{Declined, NewIssue, Resource, Stamp, Verdict, Workspace};

const HOUR: Millis = 3_600_000;
const LEASE: Resource = Resource { owner: "Main", name: "deploy", key: "\"east\"" };
const COUNTER: Resource = Resource { owner: "Main", name: "tokens", key: "\"east\"" };
/// Files the issues and reads the state. It is none of the model's instances.
const OPERATOR: u32 = 0;

pub struct Subject {
    /// Each instance has its own, as it would in a process of its own.
    connections: HashMap<u32, Workspace>,
    folder: TempDir,
}

thread_local! {
    /// Under `scripts/check-postgres.sh`. A schema takes too long to make for each trace to have one.
    static ON_SERVER: Option<&'static (SqlStore, Workspace)> = testing::new_address()
        .map(|address| &*Box::leak((testing::store(&address), testing::workspace(&address)).into()));
}

impl Subject {
    pub fn with_issues(issues: &[Issue]) -> Result<Self> {
        let mut subject = Self { connections: HashMap::new(), folder: scratch_folder()? };
        if let Some((store, _)) = ON_SERVER.with(|it| *it) {
            let tables = "issues dependencies holds counters ledger_entries receipts".split(' ');
            for table in tables {
                store.tables().run(&format!("DELETE FROM {table}"), ())?;
            }
        }
        let workspace = subject.workspace_of(OPERATOR);
        let new = NewIssue { queue: "chores".into(), title: "Sweep".into(), ..NewIssue::default() };
        for issue in issues {
            let tracker = workspace.tracker()?;
            let filed = tracker.file(&new, Stamp { now: 0, key: None })??;
            for &blocker in &issue.blockers {
                tracker.depend(&filed.id(), &id(blocker), 0)??;
            }
        }
        Ok(subject)
    }

    /// Forgets all but the files.
    pub fn reopen(&mut self) {
        self.connections.clear();
    }

    fn workspace_of(&mut self, instance: u32) -> &Workspace {
        if let Some((_, workspace)) = ON_SERVER.with(|it| *it) {
            return workspace;
        }
        let file = |name| self.folder.path().join(name);
        let open = || Workspace::on_disk(file("items.sqlite"), file("coordination.sqlite"));
        self.connections.entry(instance).or_insert_with(open)
    }

    pub fn perform(&mut self, command: &Command, key: Option<&str>, now: i64) -> Result<Answer> {
        let (workspace, holder) = (self.workspace_of(command.by), &command.by.to_string());
        let (tracker, coordination) = (|| workspace.tracker(), || workspace.coordination());
        let stamp = Stamp { now: now * HOUR, key };
        let claim_ttl = |ttl| (ttl != NEVER).then_some(ttl * HOUR);
        Ok(match command.action {
            Action::Start => bail!("only a trace's first state may be its start"),
            Action::Wait => Answer::default(),
            Action::End => {
                tracker()?.release_all(holder, stamp.now)?;
                coordination()?.release_all(holder, stamp.now)?;
                Answer::default()
            }
            Action::Claim { issue, ttl } => {
                with_expiry(tracker()?.claim(&id(issue), holder, claim_ttl(ttl), stamp)?)?
            }
            Action::RenewClaim { issue, ttl } => {
                with_expiry(tracker()?.renew(&id(issue), Some(holder), claim_ttl(ttl), stamp)?)?
            }
            Action::ReleaseClaim { issue } => plain(&tracker()?.release(&id(issue), stamp)?)?,
            Action::Finish { issue } => plain(&tracker()?.finish(&id(issue), None, stamp)?)?,
            Action::Acquire { slots, ttl } => {
                let held = coordination()?.acquire(LEASE, holder, (slots, ttl * HOUR), 0, stamp)?;
                answer(held, "contended", 0)
            }
            Action::RenewHold { ttl } => {
                let expiry = coordination()?.renew(LEASE, holder, ttl * HOUR, stamp)?;
                answer(expiry.is_some(), "not_held", expiry.map_or(Ok(0), hours)?)
            }
            Action::ReleaseHold => {
                let value = coordination()?.release(LEASE, holder, stamp)?.into();
                Answer { value, ..Answer::default() }
            }
            Action::Consume { amount, cap, lag } => {
                let stamp = Stamp { now: (now - lag) * HOUR, ..stamp };
                let got =
                    coordination()?.consume(COUNTER, &period(now - lag), cap, amount, stamp)?;
                answer(got.spent, "over", got.remaining)
            }
        })
    }

    pub fn show(&mut self, now: i64) -> Result<Shown> {
        let workspace = self.workspace_of(OPERATOR);
        let mut shown = Shown::default();
        for issue in workspace.tracker()?.list(None, now * HOUR)? {
            if let Some(claim) = &issue.claim {
                let (holder, expires) = (claim.holder.parse()?, expiry(claim.expires_at)?);
                shown.claims.insert(Claim { issue: issue.number, holder, expires });
            }
            shown.issues.push(Issue {
                status: issue.status.name().into(),
                releases: issue.releases,
                ready: issue.is_ready(),
                blockers: issue.blocked_by.into_iter().collect(),
            });
        }
        for hold in workspace.coordination()?.holds(now * HOUR)? {
            let hold = Hold { holder: hold.holder.parse()?, expires: hours(hold.expires_at)? };
            ensure!(shown.holds.insert(hold), "a hold is listed twice");
        }
        let counters = workspace.coordination()?.counters()?.into_iter();
        shown.used = counters.filter(|row| row.period == period(now)).map(|row| row.consumed).sum();
        Ok(shown)
    }
}

fn id(issue: i64) -> String {
    format!("WS-{issue}")
}

fn period(hour: i64) -> String {
    format!("1970-01-01T{hour:02}")
}

fn hours(time: Millis) -> Result<i64> {
    (time % HOUR == 0).then_some(time / HOUR).with_context(|| format!("{time} is not on the hour"))
}

fn expiry(time: Option<Millis>) -> Result<i64> {
    time.map_or(Ok(NEVER), hours)
}

fn answer(accepted: bool, refusal: &str, value: i64) -> Answer {
    Answer { refusal: if accepted { "" } else { refusal }.into(), value }
}

fn plain(verdict: &Verdict) -> Result<Answer> {
    let refusal = match verdict {
        Ok(_) => "",
        Err(Declined::NotOpen { .. }) => "not_open",
        Err(Declined::Claimed { .. }) => "claimed",
        Err(Declined::Unclaimed(_)) => "unclaimed",
        Err(other) => bail!("the model has no such refusal: {other}"),
    };
    Ok(Answer { refusal: refusal.into(), value: 0 })
}

fn with_expiry(verdict: Verdict) -> Result<Answer> {
    let Ok(issue) = &verdict else { return plain(&verdict) };
    let claim = issue.claim.as_ref().context("the answer has no claim")?;
    Ok(Answer { value: expiry(claim.expires_at)?, ..Answer::default() })
}
