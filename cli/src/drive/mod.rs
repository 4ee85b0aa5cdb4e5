//! The commands that advance an instance: `start`, `run`, `dev`, `step`, `worker` and `recover`.

mod arguments;
mod each;
mod follow;
mod profile;
mod report;

pub use arguments::{
    DevArguments, InstanceArguments, RunArguments, StartArguments, StartEachArguments,
    StepArguments, WorkerArguments,
};
pub use each::start_each;
pub use follow::recover;

use crate::cli::Context;
use crate::failure::{Exit, Failure, Kind};
use crate::output::{columns, counted};
use crate::providers::Answerer;
use crate::{source, summary};
use arguments::{LoopArguments, Until};
use report::{refuse_if_limited, warn_if_failed};
use serde_json::json;
use std::rc::Rc;
use whip_core::keys::version_key;
use whip_core::limits;
use whip_core::profile::Profile;
use whip_core::state::InstanceStatus;
use whip_engine::dev::Bounds;
use whip_engine::driver::Driver;
use whip_engine::governed::split_version;
use whip_engine::instance::{Environment, Instance, Stepped};
use whip_engine::view::{Lifecycle, event_id};
use whip_store::workspace::Workspace;
use whip_store::{SqlStore, Store};

fn start(arguments: &StartArguments, context: &mut Context) -> Result<Exit, Failure> {
    let loaded = source::load_governed(context, &arguments.file, &arguments.source)?;
    let input = source::input(context, &loaded.program)?;
    let store = context.host.create_store()?;
    let (driver, environment) =
        (context.host.driver(&*store), context.host.environment(Some(&*store)));
    let instance = loaded.start(&driver, environment, &arguments.file, input)?;
    let instance = instance.lifecycle().instance();
    let (workflow, id) = (&instance.workflow, &instance.instance_id);
    let text = || format!("Started {workflow} as {id}\nNext: whip step {id}\n");
    context.output.succeed(&instance, text)
}

pub fn run(arguments: &RunArguments, context: &mut Context) -> Result<Exit, Failure> {
    match arguments.until {
        Some(Until::Idle) => dev(&arguments.dev, context),
        None => start(&arguments.dev.start, context),
    }
}

pub fn dev(arguments: &DevArguments, context: &mut Context) -> Result<Exit, Failure> {
    let LoopArguments { max_iterations, max_firings, wait, no_store, require_completed, profile } =
        arguments.looping;
    let host = context.host;
    let mut loaded =
        source::load_governed(context, &arguments.start.file, &arguments.start.source)?;
    loaded.policy.iter_mut().for_each(|it| it.0.counts_firings = max_firings < limits::FIRINGS);
    let input = source::input(context, &loaded.program)?;
    if no_store {
        loaded.require_remembered_roots(host)?;
    } else {
        host.store()?;
    }
    let choice = &arguments.provider.choice;
    let answerer = choice.answerer(host)?.or(Some(Answerer::Fixture));
    let program = (Some(&*arguments.start.file), &arguments.start.source);
    let mut providers = choice.providers(context, program, answerer)?;
    providers.fixture = arguments.provider.fixture(&loaded.program, context);

    // No store is made until all is in order.
    let in_memory = Workspace::default();
    let (store, workspace): (Rc<dyn Store>, _) = if no_store {
        providers.mail_beside = None;
        (Rc::new(SqlStore::in_memory()), &in_memory)
    } else {
        (host.create_store()?, &host.workspace)
    };
    let profile = profile.then(Profile::default);
    let kernel = |program| {
        let mut kernel = (host.kernel)(program);
        profile.iter().for_each(|profile| kernel.profile_into(profile));
        kernel
    };
    let environment = Environment { kernel: &kernel, ..host.environment(Some(&*store)) };
    let mut driver = Driver::new(environment, workspace, providers);
    (driver.max_firings, driver.worker.on_outage) = (max_firings, tell_of_outage);
    let environment = Environment { store: (!no_store).then_some(&*store), ..environment };
    let mut instance = loaded.start(&driver, environment, &arguments.start.file, input)?;
    let done = driver.develop(&mut instance, &Bounds { max_iterations, wait });
    context.output.warnings(std::mem::take(&mut driver.warnings));

    let (done, outlook) = (done?, instance.outlook(driver.environment())?);
    let lifecycle = instance.lifecycle();
    report::development(
        (lifecycle, &outlook),
        (&done, driver.fixture_answers),
        profile.as_ref(),
        context,
    )?;
    let (id, status) = (lifecycle.id.clone(), lifecycle.status);
    host.discard(instance);
    refuse_if_limited(&done.stepped, (!no_store).then_some(&id))?;
    refuse_if_limited(&driver.descendants, None)?;
    let false_assertions = done.verdicts.iter().filter(|holds| !**holds).count() as u64;
    if false_assertions > 0 {
        let failed = counted(false_assertions, "assertion");
        return Err(Failure::new(Kind::Refused, format!("{failed} did not hold")));
    }
    if outlook.follows_discard {
        return Err(Failure::new(Kind::Refused, format!("the workflow has {outlook}")));
    }
    if require_completed && status != InstanceStatus::Completed {
        let status = status.name();
        let message = format!("the workflow's status is `{status}`, not `completed`");
        return Err(Failure::new(Kind::Refused, message));
    }
    Ok(Exit::Success)
}

pub fn step(arguments: &StepArguments, context: &mut Context) -> Result<Exit, Failure> {
    let store = context.host.store()?;
    let mut driver = context.host.driver(&*store);
    driver.max_firings = arguments.max_firings;
    let mut instance = driver.open(&arguments.instance.id)?;
    refuse_stale_program(&arguments.instance, instance.lifecycle(), context)?;
    if arguments.max_firings < limits::FIRINGS {
        driver.count_firings(&mut instance)?;
    }
    let mut stepped = Stepped::default();
    driver.step(&mut instance, &mut stepped)?;
    context.output.warnings(std::mem::take(&mut driver.warnings));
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
    let workflow = arguments.source.root.as_deref().unwrap_or(&lifecycle.program().workflow);
    let text = source::whole_text(context, path, &arguments.source)?;
    if *version_key(workflow, &text) == *split_version(&lifecycle.timeline.active().id).0 {
        return Ok(());
    }
    let message = format!(
        "`{path}` is not the version that this instance runs (revision.stale_program_path); \
         leave out --program to use the stored one"
    );
    Err(Failure::new(Kind::Refused, message))
}

pub fn worker(arguments: &WorkerArguments, context: &mut Context) -> Result<Exit, Failure> {
    let Some(id) = &arguments.id else { return follow::follow(arguments, context) };
    let (host, store) = (context.host, context.host.store()?);
    let environment = host.environment(Some(&*store));
    let mut instance = Instance::open(environment, id)?;
    let (choice, program) = (&arguments.provider.choice, arguments.program.as_deref());
    let answerer = choice.answerer(host)?;
    let mut providers = choice.providers(context, (program, &arguments.source), answerer)?;
    providers.fixture = arguments.provider.fixture(instance.lifecycle().program(), context);
    let mut driver = Driver::new(environment, &host.workspace, providers);
    driver.worker.configure = choice.by_folder(host, (program, &arguments.source), answerer);
    driver.max_firings = arguments.max_firings;
    if arguments.max_firings < limits::FIRINGS {
        driver.count_firings(&mut instance)?;
    }
    driver.worker.on_outage = tell_of_outage;
    let pass = driver.work(&mut instance);
    context.output.warnings(std::mem::take(&mut driver.warnings));
    let (pass, lifecycle) = (pass?, instance.lifecycle());
    let report = json!({
        "instance_id": lifecycle.id,
        "provider": answerer,
        "ran_effects": pass.ran_effects,
        "terminal_events": pass.settled.iter().copied().map(event_id).collect::<Vec<_>>(),
    });
    context.output.report(&report, || {
        let work =
            format!("{} run, {} settled", counted(pass.ran_effects, "effect"), pass.settled.len());
        columns(summary::rows(lifecycle).into_iter().chain([["this pass".into(), work]]))
    })?;
    refuse_if_limited(&driver.descendants, None).map(|()| Exit::Success)
}

/// A pass's other warnings come at its end, which now waits for the store.
fn tell_of_outage(error: &whip_store::StoreError) {
    let warning = crate::output::printable(&error.to_string());
    eprintln!(
        "warning: {warning}. Results are kept until the store takes them; Ctrl-C gives them up"
    );
}
