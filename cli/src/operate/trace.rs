//! `trace`: all that is known of an instance in one document, and whether its log is lawful.

use crate::cli::Context;
use crate::failure::{Exit, Failure, Kind};
use crate::output::{counted, printable, table, word};
use crate::source;
use clap::Args;
use serde_json::json;
use std::io::Read;
use whip_engine::Error;
use whip_engine::audit::printed::{self, Breach, Underived};
use whip_engine::audit::{Violation, audit};
use whip_engine::log::Log;
use whip_engine::view::trace;

#[derive(Args)]
pub struct Arguments {
    /// An instance id, as `whip instances` lists them
    #[arg(required_unless_present = "log", conflicts_with_all = ["log", "program"])]
    id: Option<String>,
    /// Derive every event again on the oracle, and exit 1 at the first that differs
    #[arg(long)]
    check: bool,
    /// Check what any implementation's `whip log --json` printed, against the guarantees; - is stdin
    #[arg(long, value_name = "FILE", requires = "check")]
    log: Option<String>,
    /// The source of that log's workflow, with which the oracle derives every event too
    #[arg(long, value_name = "FILE", requires = "log")]
    program: Option<String>,
    /// The workflow to compile, when that file has several
    #[arg(long, value_name = "WORKFLOW", requires = "program")]
    root: Option<String>,
    /// The lock of the packages that the program uses [default: the nearest whip.lock]
    #[arg(long, value_name = "PATH", requires = "program")]
    package_lock: Option<String>,
}

pub fn run(arguments: &Arguments, context: &mut Context) -> Result<Exit, Failure> {
    let violation = match (&arguments.id, &arguments.log) {
        (Some(id), _) => of_instance(id, arguments.check, context)?,
        (None, log) => of_file(log.as_ref().expect("it is required"), arguments, context)?,
    };
    violation.map_or(Ok(Exit::Success), |Violation { sequence, message }| {
        let message = format!("the log goes wrong at event {sequence}: {}", printable(&message));
        Err(Failure::new(Kind::Divergence, message))
    })
}

fn of_file(
    path: &str,
    arguments: &Arguments,
    context: &mut Context,
) -> Result<Option<Violation>, Failure> {
    let mut bytes = vec![];
    let read = match path {
        "-" => std::io::stdin().read_to_end(&mut bytes),
        _ => context.host.open(path).and_then(|mut file| file.read_to_end(&mut bytes)),
    };
    let log = read.map_err(|error| error.to_string()).and_then(|_| printed::read(&bytes));
    let unusable = |problem: String| Failure::new(Kind::Input, printable(&problem));
    let log = log.map_err(|problem| unusable(format!("cannot read `{path}`: {problem}")))?;
    let (root, package_lock) = (arguments.root.clone(), arguments.package_lock.clone());
    let flags = source::Args { root, package_lock, ..Default::default() };
    let loaded =
        arguments.program.as_ref().map(|it| source::load(context, it, &flags)).transpose()?;

    let breach = printed::laws(&log);
    let guarantee = breach.as_ref().map(|it| it.guarantee);
    let violation = match (breach, loaded) {
        (Some(Breach { guarantee, sequence, earlier, message }), _) => {
            let earlier = earlier.map(|at| format!("; see event {at}")).unwrap_or_default();
            Some(Violation {
                sequence,
                message: format!("{message}, which breaks {guarantee}{earlier}"),
            })
        }
        (None, None) => None,
        (None, Some(loaded)) => match printed::derive(loaded.program, &log) {
            Ok(()) => None,
            Err(Underived::Wrong(violation)) => Some(violation),
            Err(Underived::Untold { sequence, what }) => {
                return Err(unusable(format!(
                    "the oracle cannot follow the log from event {sequence}, since it does not hold {what}; \
                     leave out --program to check the guarantees alone"
                )));
            }
        },
    };
    let (ok, events) = (violation.is_none(), counted(log.len() as u64, "event"));
    let conformance = json!({"ok": ok, "violation": violation, "guarantee": guarantee});
    context.output.report(&json!({"conformance": conformance}), || match &arguments.program {
        _ if !ok => String::new(),
        Some(_) => format!("ok: the oracle derives this log of {events}\n"),
        None => format!(
            "ok: no guarantee is broken in {events}; add --program to check the rules' work too\n"
        ),
    })?;
    Ok(violation)
}

fn of_instance(id: &str, check: bool, context: &mut Context) -> Result<Option<Violation>, Failure> {
    let store = context.host.store()?;
    let log = Log::open(&*store, id)?;
    let violation = if check { audit(&log)? } else { None };
    let mut report = match trace(&log) {
        // The verdict says more about such a log.
        Err(Error::Unreadable { .. }) if violation.is_some() => json!({}),
        described => described?,
    };
    report["instance_id"] = json!(id);
    if check {
        report["conformance"] = json!({"ok": violation.is_none(), "violation": violation});
    }
    context.output.report(&report, || {
        let steps = report["abstract_trace"].as_array().into_iter().flatten().map(|step| {
            let cell = |field| word(&step["event"][field]);
            let subject = ["run_id", "effect_id", "cut_id", "firing_id"].map(cell);
            let subject = subject.into_iter().find(|it| !it.is_empty()).unwrap_or("-".into());
            [word(&step["event_id"]), cell("type"), subject, cell("status")]
        });
        let steps = table(["EVENT", "STEP", "SUBJECT", "STATUS"], steps, "No status has changed.");
        match report["events"].as_array().filter(|_| check && violation.is_none()) {
            Some(events) => format!("{steps}ok: the oracle derives all {} events\n", events.len()),
            None => steps,
        }
    })?;
    Ok(violation)
}
