//! `checkpoint`, `restore` and `fork`.

use super::on_instance;
use crate::cli::Context;
use crate::failure::{Exit, Failure};
use crate::governance;
use crate::output::{abridged, columns, counted, printable};
use clap::Args;
use clap::builder::NonEmptyStringValueParser;
use serde_json::json;
use std::time::Duration;
use whip_core::command::Refusal;
use whip_core::time::Millis;
use whip_engine::Error;
use whip_engine::cuts::Rewound;
use whip_engine::driver::Driver;
use whip_engine::governed::kept_by;
use whip_engine::instance::{ForkPoint, Instance};
use whip_engine::view::{Lifecycle, event_id};
use whip_store::StoreError;

#[derive(Args)]
pub struct CheckpointArguments {
    /// An instance id, as `whip instances` lists them
    id: String,
    /// The name of the cut [default: cut_SEQUENCE, or under a policy cut_1, cut_2 and so on]
    #[arg(long, value_name = "NAME", value_parser = NonEmptyStringValueParser::new())]
    cut_id: Option<String>,
}

#[derive(Args)]
pub struct RestoreArguments {
    /// An instance id, as `whip instances` lists them
    id: String,
    /// The cut to go back to. Each restore names the cut that undoes it
    cut: String,
}

#[derive(Args)]
pub struct ForkArguments {
    /// An instance id, as `whip instances` lists them
    id: String,
    /// The cut to begin at [default: the present]
    #[arg(long, value_name = "CUT")]
    from: Option<String>,
    /// The event of the log to begin just after, such as `evt_12` or `12`; or an effect, for its request
    #[arg(long, value_name = "EVENT", conflicts_with = "from", value_parser = point)]
    at: Option<String>,
    /// Makes the new instance's id `ID.NAME`
    #[arg(long, value_name = "NAME", value_parser = branch_name)]
    branch_id: Option<String>,
}

fn sequence(event: &str) -> Option<u64> {
    event.strip_prefix("evt_").unwrap_or(event).parse().ok().filter(|it| *it > 0)
}

fn point(given: &str) -> Result<String, &'static str> {
    let is_known = sequence(given).is_some() || given.starts_with("eff_");
    is_known
        .then(|| given.into())
        .ok_or("expected an event's id or sequence, as `whip log` lists them, or an effect's id")
}

fn branch_name(name: &str) -> Result<String, &'static str> {
    let is_plain = name.chars().all(|it| it.is_alphanumeric() || "-_.".contains(it));
    match is_plain && (1..=64).contains(&name.chars().count()) {
        true => Ok(name.into()),
        false => Err("a branch's name is 1 to 64 letters, digits, `-`, `_` and `.`"),
    }
}

/// A command that restores the cut, ready to paste into a shell.
fn restore_command(id: &str, cut: &str) -> String {
    let quoted = shlex::try_quote(cut).unwrap_or(cut.into());
    format!("whip restore {id} {}", printable(&quoted))
}

/// A deadline is a moment, which going back does not move.
fn overdue_warning(lifecycle: &Lifecycle, now: Millis) -> Option<String> {
    let pending = lifecycle.timeline.effects().filter(|effect| effect.is_pending());
    let overdue = pending.filter(|it| it.deadline_at.is_some_and(|end| end <= now)).count() as u64;
    let advice = "to run one, `whip retry` it between that pass and the next step";
    (overdue > 0 && !lifecycle.is_finished()).then(|| {
        let effects = counted(overdue, "effect");
        format!("the next worker pass times out {effects} whose deadline has passed; {advice}")
    })
}

/// A secret may decide that an effect is running. So under a policy that only delays the command.
fn when_quiet<T>(
    id: &str,
    context: &mut Context,
    work: impl for<'a> Fn(&mut Driver<'a>, &mut Instance<'a>) -> Result<T, Error>,
) -> Result<T, Failure> {
    let mut notice = Some(format!(
        "waiting until no effect is running; if its worker has died, run `whip recover {id}`"
    ));
    loop {
        let done = on_instance(id, context, |driver, instance| match work(driver, instance) {
            Err(Error::Refused(Refusal::EffectRunning))
                if driver.kept_governance(instance)?.is_some() =>
            {
                Ok(None)
            }
            done => Ok(Some(done?)),
        })?;
        if let Some(done) = done {
            return Ok(done);
        }
        context.output.warnings(Vec::from_iter(notice.take()));
        std::thread::sleep(Duration::from_millis(100));
    }
}

pub fn checkpoint(arguments: &CheckpointArguments, context: &mut Context) -> Result<Exit, Failure> {
    let CheckpointArguments { id, cut_id } = arguments;
    let cut =
        when_quiet(id, context, |driver, instance| driver.checkpoint(instance, cut_id.as_deref()))?;
    context.output.succeed(&cut, || {
        let (name, files) = (printable(&cut.cut_id), counted(cut.file_count as u64, "file"));
        let back = restore_command(id, &cut.cut_id);
        format!("Kept the cut {name} at event {}, with {files}\nTo go back: {back}\n", cut.sequence)
    })
}

pub fn restore(arguments: &RestoreArguments, context: &mut Context) -> Result<Exit, Failure> {
    let RestoreArguments { id, cut } = arguments;
    let now = context.host.clock.now();
    let (restored, finished, overdue) = when_quiet(id, context, |driver, instance| {
        let restored = driver.restore(instance, cut)?;
        let lifecycle = instance.lifecycle();
        let finished = lifecycle.is_finished().then_some(lifecycle.status.name());
        Ok((restored, finished, overdue_warning(lifecycle, now)))
    })?;
    context.output.report(&restored, || {
        let written = restored.files_written.iter().map(|file| ["  wrote".into(), file.clone()]);
        let removed = restored.files_removed.iter().map(|file| ["  removed".into(), file.clone()]);
        let rewound = restored.rewound_signals.iter().map(|Rewound { event_id, name, value }| {
            [
                "  rewound".into(),
                format!("{name} {} of {event_id}; send it again if it counts", abridged(value)),
            ]
        });
        format!(
            "Restored {id} to the cut {}, at event {}\n{}To undo: {}\n",
            printable(cut),
            restored.restored_to_sequence,
            columns(written.chain(removed).chain(rewound)),
            restore_command(id, &restored.auto_checkpoint),
        )
    })?;
    context.output.warnings(Vec::from_iter(overdue));
    context.output.warnings(Vec::from_iter(finished.map(|status| {
        format!("the instance stays {status}; to run on from the cut, use `whip fork --from`")
    })));
    Ok(Exit::Success)
}

pub fn fork(arguments: &ForkArguments, context: &mut Context) -> Result<Exit, Failure> {
    let ForkArguments { id, from, at, branch_id } = arguments;
    let now = context.host.clock.now();
    let terms = match kept_by(&*context.host.store()?, id)? {
        Some(_) => None,
        None => governance::in_force(context)?.map(|it| it.terms),
    };
    let (branch, overdue) = when_quiet(id, context, |driver, source| {
        let point = match (from, at) {
            (Some(cut), _) => {
                source.recall()?;
                source.lifecycle().cut_sequence(cut).map(|_| ForkPoint::Cut(cut))?
            }
            (None, Some(at)) => sequence(at).map_or(ForkPoint::Request(at), ForkPoint::Event),
            (None, None) => ForkPoint::Present,
        };
        // Stores share a workspace, in which an id must be no other instance's.
        let named = branch_id.as_ref().map(|name| format!("{id}.{name}"));
        match (driver.fork(source, named.as_deref().map(Into::into), point, terms.as_ref()), named)
        {
            (Err(Error::Store(StoreError::Conflict)), Some(named)) => {
                Err(Error::Declined(format!("that branch exists already, as `{named}`")))
            }
            (forked, _) => {
                let forked = forked?;
                Ok((forked.lifecycle().instance(), overdue_warning(forked.lifecycle(), now)))
            }
        }
    })?;
    let mut report = json!(branch);
    (report["source_instance_id"], report["cut_id"]) = (json!(id), json!(from));
    report["event_id"] = json!(at.as_deref().and_then(sequence).map(event_id));
    let (new, status) = (&branch.instance_id, branch.status.name());
    context.output.report(&report, || format!("Forked {id} as {new}, which is {status}\n"))?;
    context.output.warnings(Vec::from_iter(overdue));
    Ok(Exit::Success)
}
