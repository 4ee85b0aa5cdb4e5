//! `whip issue`: the built-in tracker.

use crate::cli::Context;
use crate::duration;
use crate::failure::{Exit, Failure, Kind};
use crate::governance::in_force;
use crate::output::{abridged, columns, labelled, table, word};
use clap::builder::NonEmptyStringValueParser;
use clap::{Args, Subcommand, ValueEnum};
use whip_core::time::Millis;
use whip_policy::Policy;
use whip_store::StoreError;
use whip_store::workspace::{Declined, Issue, NewIssue, Stamp, Tracker, Verdict};

#[derive(Subcommand)]
pub enum IssueCommand {
    /// File an issue
    New(New),
    /// List issues in filing order
    List(Filter),
    /// List a tracker's issues that are open, unclaimed and not blocked
    Ready { tracker: String },
    /// Show an issue in full
    Show { id: String },
    /// Take an open issue, so that no one else does
    Claim {
        id: String,
        /// Who takes it
        #[arg(long, default_value = "cli", value_parser = NonEmptyStringValueParser::new())]
        actor: String,
        /// How long the claim lasts, such as 30m [default: until it is released]
        #[arg(long, value_name = "DURATION", value_parser = duration::millis)]
        ttl: Option<Millis>,
    },
    /// Start a claim's time afresh
    Renew {
        id: String,
        /// Refuse unless the claim is this actor's
        #[arg(long)]
        actor: Option<String>,
        /// How long from now [default: as long as last time]
        #[arg(long, value_name = "DURATION", value_parser = duration::millis)]
        ttl: Option<Millis>,
    },
    /// End an issue's claim, whoever holds it
    Release { id: String },
    /// Close an open issue
    Finish {
        id: String,
        /// What was done
        #[arg(long, allow_hyphen_values = true)]
        summary: Option<String>,
    },
    /// Give up an open issue
    Cancel { id: String },
    /// Open a closed or canceled issue again
    Reopen { id: String },
    /// Order issues by their dependencies
    #[command(subcommand)]
    Dep(Dependency),
}

#[derive(Subcommand)]
pub enum Dependency {
    /// Keep an issue from being ready while another is open
    Add {
        /// The issue that must wait
        id: String,
        /// This very word
        #[arg(value_name = "depends-on", value_parser = ["depends-on"], hide_possible_values = true)]
        relation: String,
        /// The issue that it waits for
        blocker: String,
    },
}

#[derive(Args)]
pub struct New {
    /// The tracker's name, as programs declare it
    #[arg(long, value_parser = NonEmptyStringValueParser::new())]
    tracker: String,
    /// What is to be done, in a line
    #[arg(long, allow_hyphen_values = true, value_parser = NonEmptyStringValueParser::new())]
    title: String,
    /// The details
    #[arg(long, allow_hyphen_values = true)]
    body: Option<String>,
    /// May be repeated
    #[arg(long = "label", value_name = "LABEL")]
    labels: Vec<String>,
}

#[derive(Args)]
pub struct Filter {
    /// Only this tracker's
    #[arg(long)]
    tracker: Option<String>,
    /// Only those with this status
    #[arg(long)]
    status: Option<Status>,
}

#[derive(Clone, Copy, ValueEnum)]
#[value(rename_all = "snake_case")]
enum Status {
    Open,
    InProgress,
    Closed,
    Canceled,
}

/// Closing a blocker shows in the tracker of the issue that waits for it.
fn admit_dependency(
    blocker: &Issue,
    waiting: &Issue,
    policy: Option<&Policy>,
) -> Result<(), Failure> {
    let (from, to) = (&blocker.queue, &waiting.queue);
    let cause = match policy {
        _ if from == to => return Ok(()),
        Some(policy) if !policy.lattice().flows(policy.label(from), policy.label(to)) => {
            "the policy does not allow that flow"
        }
        None if blocker.is_labelled() || waiting.is_labelled() => {
            "one of them is labelled; set WHIPPLESCRIPT_IFC_ENVELOPE to the policy that allows it"
        }
        _ => return Ok(()),
    };
    let message = format!("an issue of `{from}` would decide what is ready in `{to}`, and {cause}");
    Err(Failure::new(Kind::Refused, message))
}

pub fn issue(command: IssueCommand, context: &mut Context) -> Result<Exit, Failure> {
    let is_governed = matches!(command, IssueCommand::New(_) | IssueCommand::Dep(_));
    let policy = if is_governed { in_force(context)?.map(|it| it.governance.policy) } else { None };
    let (workspace, now) = (&context.host.workspace, context.host.clock.now());
    let stamp = Stamp { now, key: None };
    type Operation<'a> = &'a dyn Fn(&Tracker) -> Result<Verdict, StoreError>;
    let on = |id: &str, operation: Operation| match workspace.existing_tracker()? {
        Some(tracker) => operation(tracker),
        None => Ok(Err(Declined::Unknown(id.into()))),
    };
    let verdict = match command {
        IssueCommand::List(Filter { tracker, status }) => {
            let status = status.and_then(|status| status.to_possible_value());
            return list(tracker.as_deref(), context, |issue| {
                status.as_ref().is_none_or(|status| status.get_name() == issue.shown_status())
            });
        }
        IssueCommand::Ready { tracker } => return list(Some(&tracker), context, Issue::is_ready),
        IssueCommand::New(New { tracker: queue, title, body, labels }) => {
            let body = body.unwrap_or_default();
            let is_labelled = policy.is_some_and(|policy| policy.labels(&queue));
            let new = NewIssue { queue, title, body, labels, is_labelled, ..NewIssue::default() };
            workspace.tracker()?.file(&new, stamp)
        }
        IssueCommand::Show { id } => on(&id, &|it| it.show(&id, now)),
        IssueCommand::Claim { id, actor, ttl } => on(&id, &|it| it.claim(&id, &actor, ttl, stamp)),
        IssueCommand::Renew { id, actor, ttl } => {
            on(&id, &|it| it.renew(&id, actor.as_deref(), ttl, stamp))
        }
        IssueCommand::Release { id } => on(&id, &|it| it.release(&id, stamp)),
        IssueCommand::Finish { id, summary } => {
            on(&id, &|it| it.finish(&id, summary.as_deref(), stamp))
        }
        IssueCommand::Cancel { id } => on(&id, &|it| it.cancel(&id, stamp)),
        IssueCommand::Reopen { id } => on(&id, &|it| it.reopen(&id, stamp)),
        IssueCommand::Dep(Dependency::Add { id, blocker, .. }) => {
            let ends = [&blocker, &id].map(|id| on(id, &|it| it.show(id, now)));
            if let [Ok(Ok(first)), Ok(Ok(then))] = ends {
                admit_dependency(&first, &then, policy.as_ref())?;
            }
            on(&id, &|it| it.depend(&id, &blocker, now))
        }
    };
    let issue = verdict?.map_err(|declined| Failure::new(Kind::Refused, declined))?.to_json();
    context.output.succeed(&issue, || {
        let fields = [
            "id",
            "queue",
            "status",
            "title",
            "body",
            "labels",
            "metadata",
            "claimed_by",
            "expires_at",
            "blocked_by",
            "summary",
            "closed_at",
        ];
        let texts = fields.map(|field| (field.replace('_', " "), word(&issue[field])));
        columns(labelled(texts.iter().map(|(label, text)| (&**label, &**text))))
    })
}

fn list(
    queue: Option<&str>,
    context: &mut Context,
    wanted: impl Fn(&Issue) -> bool,
) -> Result<Exit, Failure> {
    let (tracker, now) = (context.host.workspace.existing_tracker()?, context.host.clock.now());
    let issues = tracker.map(|tracker| tracker.list(queue, now)).transpose()?.unwrap_or_default();
    let issues: Vec<_> = issues.iter().filter(|issue| wanted(issue)).map(Issue::to_json).collect();
    context.output.succeed(&issues, || {
        let fields = ["id", "queue", "status", "title", "claimed_by", "blocked_by"];
        let rows = issues.iter().map(|issue| fields.map(|field| abridged(word(&issue[field]))));
        let heading = ["ISSUE", "TRACKER", "STATUS", "TITLE", "CLAIMED BY", "BLOCKED BY"];
        table(heading, rows, "No issues.")
    })
}
