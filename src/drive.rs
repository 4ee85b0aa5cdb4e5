//! The commands that advance an instance: `start`, `run`, `dev`, `step` and `worker`.

use crate::cli::Context;
use crate::failure::{Exit, Failure, Kind};
use crate::output::{columns, counted};
use crate::{source, summary};
use clap::{Args, ValueEnum};
use serde_json::json;
use std::sync::Arc;
use whip_core::ir::Program;
use whip_core::keys::version_key;
use whip_core::limits;
use whip_core::state::{InstanceStatus, Settled};
use whip_runtime::dev::{Bounds, Development, Stop};
use whip_runtime::instance::{Instance, Stepped};
use whip_runtime::providers::Fixture;
use whip_runtime::view::{Lifecycle, event_id};

#[derive(Args)]
pub struct StartArguments {
    file: String,
    /// The workflow to run, when the file has several
    #[arg(long, value_name = "WORKFLOW")]
    root: Option<String>,
}

#[derive(Args)]
pub struct DevArguments {
    #[command(flatten)]
    start: StartArguments,
    #[command(flatten)]
    provider: ProviderArguments,
    #[command(flatten)]
    looping: LoopArguments,
}

#[derive(Args)]
#[command(mut_group("LoopArguments", |group| group.requires("until")))]
pub struct RunArguments {
    #[command(flatten)]
    dev: DevArguments,
    /// Drive the instance as `dev` does
    #[arg(long)]
    until: Option<Until>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Until {
    Idle,
}

#[derive(Args)]
struct LoopArguments {
    /// Stop after this many rounds of a step and a worker pass [default: 8 for a @service]
    #[arg(long, value_name = "N")]
    max_iterations: Option<u64>,
    /// Stop, and exit 1, rather than fire more rules than this
    #[arg(long, value_name = "N", default_value_t = limits::FIRINGS)]
    max_firings: u64,
    /// Sleep until timers and deadlines are due, rather than stop
    #[arg(long)]
    wait: bool,
    /// Keep nothing on disk
    #[arg(long)]
    no_store: bool,
    /// Exit 1 unless the workflow completes
    #[arg(long)]
    require_completed: bool,
}

#[derive(Args)]
struct ProviderArguments {
    /// What answers turns and coercions
    #[arg(long, default_value = "fixture", value_parser = ["fixture"])]
    provider: String,
    /// Make each of the fixture's runs fail
    #[arg(long, group = "outcome")]
    fail: bool,
    /// Make each of the fixture's runs time out
    #[arg(long, group = "outcome")]
    timeout: bool,
    /// Make each of the fixture's runs end as cancelled
    #[arg(long, group = "outcome")]
    cancel: bool,
    /// The variant that the fixture gives for an enum output [default: the first]
    #[arg(long, value_name = "NAME")]
    variant: Option<String>,
}

#[derive(Args)]
struct InstanceArguments {
    /// An instance id, as `whip instances` lists them
    id: String,
    /// The instance's source. The store keeps the program, so it is never needed
    #[arg(long, value_name = "FILE")]
    program: Option<String>,
    /// The workflow of that file
    #[arg(long, value_name = "WORKFLOW")]
    root: Option<String>,
}

#[derive(Args)]
pub struct StepArguments {
    #[command(flatten)]
    instance: InstanceArguments,
    /// Stop, and exit 1, rather than fire more rules than this
    #[arg(long, value_name = "N", default_value_t = limits::FIRINGS)]
    max_firings: u64,
}

#[derive(Args)]
pub struct WorkerArguments {
    #[command(flatten)]
    instance: InstanceArguments,
    #[command(flatten)]
    provider: ProviderArguments,
    /// Make one pass, as a worker always does
    #[arg(long)]
    once: bool,
}

impl ProviderArguments {
    fn fixture(&self, program: &Program, context: &mut Context) -> Fixture {
        if let Some(name) = &self.variant
            && !program.enums.values().flatten().any(|variant| *variant.name == **name)
        {
            context.output.warn(format_args!("warning: no enum has the --variant `{name}`"));
        }
        let status = match self {
            Self { fail: true, .. } => Settled::Failed,
            Self { timeout: true, .. } => Settled::TimedOut,
            Self { cancel: true, .. } => Settled::Cancelled,
            _ => Settled::Completed,
        };
        Fixture { status, variant: self.variant.clone() }
    }
}

/// Starts an instance and hands it to `then`. The store is not touched until all is in order.
fn with_new_instance(
    arguments: &StartArguments,
    stored: bool,
    context: &mut Context,
    then: impl FnOnce(&mut Instance, &mut Context) -> Result<Exit, Failure>,
) -> Result<Exit, Failure> {
    let args = source::Args { root: arguments.root.clone(), ..Default::default() };
    let loaded = source::load(context, &arguments.file, &args)?;
    let input = source::input(context, &loaded.program)?;
    let store = stored.then(|| context.host.create_store()).transpose()?;
    let environment = context.host.environment(store.as_deref());
    then(
        &mut Instance::start(environment, Arc::new(loaded.program), &loaded.source, input)?,
        context,
    )
}

pub fn start(arguments: &StartArguments, context: &mut Context) -> Result<Exit, Failure> {
    with_new_instance(arguments, true, context, |instance, context| {
        let instance = instance.lifecycle().instance();
        let (workflow, id) = (&instance.workflow, &instance.instance_id);
        let text = || format!("Started {workflow} as {id}\nNext: whip step {id}\n");
        context.output.report(&instance, text)?;
        Ok(Exit::Success)
    })
}

pub fn run(arguments: &RunArguments, context: &mut Context) -> Result<Exit, Failure> {
    match arguments.until {
        Some(Until::Idle) => dev(&arguments.dev, context),
        None => start(&arguments.dev.start, context),
    }
}

pub fn dev(arguments: &DevArguments, context: &mut Context) -> Result<Exit, Failure> {
    let LoopArguments { max_iterations, max_firings, wait, no_store, require_completed } =
        arguments.looping;
    with_new_instance(&arguments.start, !no_store, context, |instance, context| {
        let fixture = arguments.provider.fixture(instance.lifecycle().program(), context);
        let done = instance.develop(&fixture, &Bounds { max_iterations, max_firings, wait })?;
        let lifecycle = instance.lifecycle();
        report_development(lifecycle, &done, context)?;
        refuse_if_limited(&done.stepped, (!no_store).then_some(&lifecycle.id))?;
        let false_assertions = done.verdicts.iter().filter(|holds| !**holds).count() as u64;
        if false_assertions > 0 {
            let failed = counted(false_assertions, "assertion");
            return Err(Failure::new(Kind::Refused, format!("{failed} did not hold")));
        }
        if require_completed && lifecycle.status != InstanceStatus::Completed {
            let status = lifecycle.status.name();
            let message = format!("the workflow's status is `{status}`, not `completed`");
            return Err(Failure::new(Kind::Refused, message));
        }
        Ok(Exit::Success)
    })
}

fn report_development(
    lifecycle: &Lifecycle,
    done: &Development,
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
    let report = json!({
        "instance_id": lifecycle.id,
        "workflow": program.workflow,
        "version_id": lifecycle.timeline.active().id,
        "status": lifecycle.status,
        "terminal": lifecycle.terminal.as_ref().map(|terminal| terminal.payload.to_plain()),
        "firings": done.stepped.firings,
        "stopped": done.stop,
        "assertions": assertions.collect::<Vec<_>>(),
        "diagnostics": lifecycle.diagnostics,
    });
    context.output.report(&report, || {
        let mut rows = summary::rows(lifecycle);
        rows.push(["firings".into(), done.stepped.firings.to_string()]);
        rows.extend(judged().map(|(assertion, holds)| {
            ["assert".into(), format!("{}: {}", verdict(*holds), assertion.text)]
        }));
        if lifecycle.status == InstanceStatus::Running {
            rows.push(["stopped".into(), why_stopped(lifecycle, done.stop).into()]);
        }
        columns(rows)
    })?;
    warn_if_failed(lifecycle, context);
    Ok(())
}

fn why_stopped(lifecycle: &Lifecycle, stop: Stop) -> &'static str {
    let timer_waits =
        lifecycle.timeline.effects.iter().any(|e| e.status == "queued" && e.due_at.is_some());
    match stop {
        Stop::MaxFirings => "at the firing limit",
        Stop::MaxIterations => "after its last round; --max-iterations allows more",
        Stop::Idle if timer_waits => "a timer is not due yet; --wait waits for it",
        Stop::Idle => "idle: no rule is ready and no effect can run",
    }
}

/// The exit code is 0 all the same, so a script's log should say why.
fn warn_if_failed(lifecycle: &Lifecycle, context: &mut Context) {
    if let Some(reason) = summary::failure(lifecycle).filter(|_| context.output.json) {
        context.output.warn(format_args!("the workflow failed: {reason}"));
    }
}

fn refuse_if_limited(stepped: &Stepped, stored: Option<&whip_core::Text>) -> Result<(), Failure> {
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

pub fn step(arguments: &StepArguments, context: &mut Context) -> Result<Exit, Failure> {
    let store = context.host.store()?;
    let environment = context.host.environment(Some(&*store));
    let mut instance = Instance::open(environment, &arguments.instance.id)?;
    refuse_stale_program(&arguments.instance, instance.lifecycle(), context)?;
    let mut stepped = Stepped::default();
    instance.step(arguments.max_firings, &mut stepped)?;
    let lifecycle = instance.lifecycle();
    let report = json!({
        "instance_id": lifecycle.id,
        "status": lifecycle.status,
        "committed_rules": stepped.commits,
        "firings": stepped.firings,
        "facts_created": stepped.facts_created,
        "facts_consumed": stepped.facts_consumed,
        "effects_created": stepped.effects_created,
    });
    context.output.report(&report, || {
        let work = format!(
            "{}: {} recorded, {} consumed, {} requested",
            counted(stepped.commits, "commit"),
            counted(stepped.facts_created, "fact"),
            stepped.facts_consumed,
            counted(stepped.effects_created, "effect"),
        );
        columns(summary::rows(lifecycle).into_iter().chain([["this step".into(), work]]))
    })?;
    warn_if_failed(lifecycle, context);
    refuse_if_limited(&stepped, Some(&lifecycle.id)).map(|()| Exit::Success)
}

fn refuse_stale_program(
    arguments: &InstanceArguments,
    lifecycle: &Lifecycle,
    context: &Context,
) -> Result<(), Failure> {
    let Some(path) = &arguments.program else { return Ok(()) };
    let workflow = arguments.root.as_deref().unwrap_or(&lifecycle.program().workflow);
    let text = source::whole_text(context, path, &Default::default())?;
    if version_key(workflow, &text) == lifecycle.timeline.active().id {
        return Ok(());
    }
    let message = format!(
        "`{path}` is not the version that this instance runs (revision.stale_program_path); \
         leave out --program to use the stored one"
    );
    Err(Failure::new(Kind::Refused, message))
}

pub fn worker(arguments: &WorkerArguments, context: &mut Context) -> Result<Exit, Failure> {
    let store = context.host.store()?;
    let environment = context.host.environment(Some(&*store));
    let mut instance = Instance::open(environment, &arguments.instance.id)?;
    let fixture = arguments.provider.fixture(instance.lifecycle().program(), context);
    let pass = instance.work(&fixture)?;
    let lifecycle = instance.lifecycle();
    let report = json!({
        "instance_id": lifecycle.id,
        "provider": arguments.provider.provider,
        "ran_effects": pass.ran_effects,
        "terminal_events": pass.settled.iter().copied().map(event_id).collect::<Vec<_>>(),
    });
    context.output.report(&report, || {
        let work =
            format!("{} run, {} settled", counted(pass.ran_effects, "effect"), pass.settled.len());
        columns(summary::rows(lifecycle).into_iter().chain([["this pass".into(), work]]))
    })?;
    Ok(Exit::Success)
}
