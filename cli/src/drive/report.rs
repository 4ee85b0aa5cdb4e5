//! What `dev` and `step` say of how far an instance got.

use super::profile;
use crate::cli::Context;
use crate::failure::{Failure, Kind};
use crate::output::{columns, counted};
use crate::summary;
use serde_json::json;
use whip_core::catalogue;
use whip_core::profile::Profile;
use whip_core::state::InstanceStatus;
use whip_engine::dev::{Development, Stop};
use whip_engine::instance::{Outlook, Stepped};
use whip_engine::view::Lifecycle;
use whip_engine::view::Status;

pub fn development(
    (lifecycle, outlook): (&Lifecycle, &Outlook),
    (done, fixture_answers): (&Development, u64),
    profile: Option<&Profile>,
    context: &mut Context,
) -> Result<(), Failure> {
    let program = lifecycle.program();
    let judged = || program.assertions.iter().zip(&done.verdicts);
    let verdict = |holds: bool| if holds { "passed" } else { "failed" };
    let assertions = judged().map(|(assertion, holds)| {
        json!({
            "expr": assertion.text,
            "description": assertion.description,
            "tags": assertion.tags,
            "passed": holds,
            "status": verdict(*holds),
        })
    });
    let mut report = json!({
        "instance_id": lifecycle.id,
        "workflow": program.workflow,
        "version_id": lifecycle.timeline.active().id,
        "status": lifecycle.status,
        "standing": outlook.standing,
        "stalled_after": outlook.stalled_after,
        "terminal": lifecycle.terminal.as_ref().map(|terminal| terminal.payload.to_plain()),
        "firings": done.stepped.firings,
        "fixture_answers": fixture_answers,
        "stopped": done.stop,
        "assertions": assertions.collect::<Vec<_>>(),
        "diagnostics": lifecycle.diagnostics,
    });
    let costs = profile.map(profile::costliest_first);
    if let Some(costs) = &costs {
        report["profile"] = json!(costs);
        if costs.is_empty() && done.stepped.firings > 0 {
            context.output.warn(format_args!("warning: only `--kernel optimized` keeps a profile"));
        }
    }
    let made_up =
        (fixture_answers > 0).then(|| format!("made up {}", counted(fixture_answers, "answer")));
    context.output.report(&report, || {
        let mut rows = summary::with_standing(lifecycle, outlook);
        rows.extend(made_up.clone().map(|made_up| ["fixture".into(), made_up]));
        rows.push(["firings".into(), done.stepped.firings.to_string()]);
        rows.extend(judged().map(|(assertion, holds)| {
            ["assert".into(), format!("{}: {}", verdict(*holds), assertion.text)]
        }));
        if lifecycle.status == InstanceStatus::Running {
            rows.push(["stopped".into(), why_stopped(lifecycle, done.stop).into()]);
        }
        columns(rows)
            + &costs.map(|costs| profile::table(&costs, &program.workflow)).unwrap_or_default()
    })?;
    if let Some(made_up) = made_up.filter(|_| context.output.json) {
        context.output.warn(format_args!("the fixture {made_up}"));
    }
    warn_if_failed(lifecycle, context);
    Ok(())
}

fn why_stopped(lifecycle: &Lifecycle, stop: Stop) -> &'static str {
    let timeline = &lifecycle.timeline;
    let queued = || timeline.effects().filter(|effect| effect.status == Status::Queued);
    match stop {
        Stop::MaxFirings => "at the firing limit",
        Stop::MaxIterations => "after its last round; --max-iterations allows more",
        Stop::Idle if timeline.open_questions().next().is_some() => "it waits for a person",
        Stop::Idle if queued().any(|effect| effect.due_at.is_some()) => {
            "a timer is not due yet; --wait waits for it"
        }
        Stop::Idle if queued().any(|effect| effect.child().is_some()) => {
            "a child is waiting; `whip effects` names it"
        }
        Stop::Idle if queued().any(|effect| effect.is(catalogue::Kind::AcquireLease)) => {
            "a lease is not free yet; --wait waits for it"
        }
        Stop::Idle => "idle: no rule is ready and no effect can run",
    }
}

/// The exit code is 0 all the same, so a script's log should say why.
pub fn warn_if_failed(lifecycle: &Lifecycle, context: &mut Context) {
    if let Some(reason) = summary::failure(lifecycle).filter(|_| context.output.json) {
        context.output.warn(format_args!("the workflow failed: {reason}"));
    }
}

pub fn refuse_if_limited(
    stepped: &Stepped,
    stored: Option<&whip_core::Text>,
) -> Result<(), Failure> {
    if !stepped.limited {
        return Ok(());
    }
    let mut message = format!("stopped at the limit of {}", counted(stepped.firings, "firing"));
    if let Some((rule, firings)) = stepped.busiest_rule() {
        message += &format!("; the busiest rule is `{rule}`, with {firings}");
    }
    message += ". --max-firings raises the limit";
    if let Some(id) = stored {
        message += &format!(", and `whip step {id}` goes on from here");
    }
    Err(Failure::new(Kind::Refused, message))
}
