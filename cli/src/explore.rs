//! `whip explore`: every outcome and settlement order of a workflow, and the replay of one.

mod text;

use crate::cli::Context;
use crate::failure::{Exit, Failure, Kind};
use crate::source;
use clap::{Args, value_parser};
use serde::{Deserialize, Serialize};
use std::sync::Arc;
use std::time::Duration;
use whip_core::command::{Command, Refusal};
use whip_core::ir::{Program, Type};
use whip_core::standing::Standing;
use whip_core::value::Value;
use whip_core::{Text, decode, json, limits};
use whip_explore::{Bounds, Exploration, Report};

#[derive(Args)]
pub struct Arguments {
    /// The program
    file: String,
    #[command(flatten)]
    source: source::Args,
    /// A signal, message, issue or other fact that arrives once, at any moment; may be repeated
    #[arg(long, value_name = "NAME=JSON")]
    given: Vec<String>,
    /// Save the schedule of each finding in this folder
    #[arg(long, value_name = "DIR")]
    out: Option<String>,
    /// Run a saved schedule instead; exits 1 if it ends in a stall or a false assert
    #[arg(long, value_name = "FILE", conflicts_with_all = ["given", "out", "Limits"])]
    replay: Option<String>,
    #[command(flatten)]
    limits: Limits,
}

#[derive(Args)]
#[command(next_help_heading = "Bounds")]
struct Limits {
    /// Distinct states
    #[arg(long, value_name = "N", default_value_t = 1_000_000, value_parser = value_parser!(u64).range(1..))]
    max_states: u64,
    /// Moves in one schedule
    #[arg(long, value_name = "N", default_value_t = 1000, value_parser = value_parser!(u64).range(1..=100_000))]
    max_depth: u64,
    /// Firings in one step
    #[arg(long, value_name = "N", default_value_t = 1000, value_parser = value_parser!(u64).range(1..))]
    max_firings: u64,
    /// Seconds of search
    #[arg(long, value_name = "N", default_value = "45", value_parser = crate::duration::or_seconds)]
    max_seconds: Duration,
    /// Resident memory, in MiB
    #[arg(long, value_name = "MIB", default_value_t = 1024, value_parser = value_parser!(u64).range(1..))]
    max_memory: u64,
}

#[derive(Serialize)]
struct Summary {
    verdict: &'static str,
    #[serde(flatten)]
    report: Report,
    /// The file of each finding, with `--out`.
    saved: Vec<String>,
}

pub fn run(arguments: &Arguments, context: &mut Context) -> Result<Exit, Failure> {
    let program = source::load_governed(context, &arguments.file, &arguments.source)?.program;
    if let Some(path) = &arguments.replay {
        return replay(program, path, context);
    }
    let Limits { max_states, max_depth, max_firings, max_seconds, max_memory } = arguments.limits;
    let exploration = Exploration {
        input: source::input(context, &program)?,
        arrivals: arguments.given.iter().map(|it| given(&program, it)).collect::<Result<_, _>>()?,
        program,
        bounds: Bounds {
            states: max_states,
            depth: max_depth,
            firings: max_firings,
            time: max_seconds,
            memory: max_memory.saturating_mul(1 << 20),
        },
    };
    let report = (exploration.run())
        .map_err(|error| Failure::new(Kind::Io, format!("cannot start a thread: {error}")))?;
    let saved = arguments.out.as_ref().map(|folder| save(&report, folder, context)).transpose()?;
    let (verdict, exit) = match (report.findings.is_empty(), report.bounds.is_empty()) {
        (false, _) => ("findings", Exit::Refused),
        (true, false) => ("bounded", Exit::Bounded),
        (true, true) => ("clean", Exit::Success),
    };
    let summary = Summary { verdict, report, saved: saved.unwrap_or_default() };
    context.output.report(&summary, || text::summary(&summary, &arguments.limits))?;
    Ok(exit)
}

fn given(program: &Program, argument: &str) -> Result<(Text, Value), Failure> {
    let invalid = |problem| Failure::new(Kind::Input, format!("in --given, {problem}"));
    let (name, text) = argument.split_once('=').ok_or(invalid("expected NAME=JSON".into()))?;
    let Some((class, _)) = program.classes.get_key_value(name.trim()) else {
        let known = program.classes.keys().filter(|known| !known.contains('#'));
        let known = known.map(|known| &**known).collect::<Vec<_>>().join(", ");
        return Err(invalid(format!("the workflow has no fact `{name}` (declared: {known})")));
    };
    if !json::nests_within(text, limits::NESTING) {
        return Err(invalid(format!("`{name}` nests past {} levels", limits::NESTING)));
    }
    let document = json::read(text).map_err(|e| invalid(format!("`{name}` is not JSON: {e}")))?;
    let value = decode::typed(program, &Type::Class(class.clone()), &document);
    Ok((
        class.clone(),
        value.map_err(|misfit| invalid(format!("`{name}` does not fit: {misfit}")))?,
    ))
}

fn save(report: &Report, folder: &str, context: &Context) -> Result<Vec<String>, Failure> {
    let save_one = |(number, finding): (u64, &whip_explore::Finding)| {
        let path = format!("{}/{}-{number}.json", folder.trim_end_matches('/'), report.workflow);
        let text = format!("{:#}\n", finding.case(&report.workflow));
        std::fs::create_dir_all(context.host.path(folder))
            .and_then(|()| std::fs::write(context.host.path(&path), text))
            .map_err(|error| {
                Failure::new(Kind::Input, format!("cannot write `{path}`: {error}"))
            })?;
        Ok(path)
    };
    (1..).zip(&report.findings).map(save_one).collect()
}

fn replay(program: Arc<Program>, path: &str, context: &mut Context) -> Result<Exit, Failure> {
    #[derive(Deserialize)]
    struct Saved {
        schedule: Vec<Command>,
    }
    let invalid = |problem: String| Failure::new(Kind::Input, format!("`{path}` {problem}"));
    let text =
        source::read(context.host, path).map_err(|it| Failure::new(Kind::Input, it.message))?;
    let Saved { schedule } = json::read(&whip_compiler::normalize(&text))
        .map_err(|error| invalid(format!("is no saved schedule: {error}")))?;
    if schedule.iter().any(|it| matches!(it, Command::Revise { .. } | Command::Fork { .. })) {
        return Err(invalid("has a `revise` or a `fork`, which no search makes".into()));
    }
    let mut kernel = context.globals.kernel.unwrap_or_default().constructor()(program.clone());
    let story =
        whip_explore::replay(&program, &mut *kernel, &schedule).map_err(|error| match error {
            (_, refusal @ Refusal::Diverged { .. }) => Failure::new(Kind::Divergence, refusal),
            (number, refusal) => {
                invalid(format!("does not fit the program: at command {number}, {refusal}"))
            }
        })?;
    context.output.report(&story, || text::replayed(&story))?;
    let is_sound = story.standing != Standing::Stalled && story.false_assertions.is_empty();
    Ok(if is_sound { Exit::Success } else { Exit::Refused })
}
