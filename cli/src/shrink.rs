//! `whip shrink`: reduces a user's own case, for as long as an implementation fails it alike.

use crate::cli::{Context, KernelChoice};
use crate::conform::{runner, sandbox, usage};
use crate::duration;
use crate::failure::{Exit, Failure, Kind};
use crate::fuzz::quoted;
use crate::output::counted;
use clap::{Args, value_parser};
use serde_json::{Value as Json, json};
use std::path::{Path, PathBuf};
use std::time::Duration;
use whip_conformance::suite::{self, Bundle, Entry};
use whip_core::document;
use whip_fuzz::own::{NewOracle, Shrinker, Shrunk};

#[derive(Args)]
pub struct Arguments {
    /// A case's `.json` or `.whip` file, or a program alone, which is run until it is idle
    case: PathBuf,
    /// The binary that fails it [default: the optimized kernel]
    #[arg(long, value_name = "PATH", conflicts_with = "adapter")]
    whip: Option<PathBuf>,
    /// The command of the adapter that fails it
    #[arg(long, value_name = "CMD")]
    adapter: Option<String>,
    /// Where the small case is saved
    #[arg(long, value_name = "DIR", default_value = "whip-findings")]
    out: PathBuf,
    /// How many runs of the target it may make
    #[arg(long, value_name = "N", default_value_t = 2000, value_parser = value_parser!(u64).range(1..))]
    runs: u64,
    /// How long a binary or an adapter may take over one answer
    #[arg(long, value_name = "DURATION", default_value = "10s", value_parser = duration::or_seconds)]
    timeout: Duration,
    /// Shrink a case that sets variables, though it may then run edited commands on this machine
    #[arg(long)]
    allow_env: bool,
}

pub fn run(arguments: &Arguments, context: &mut Context) -> Result<Exit, Failure> {
    let at = |problem| usage(format!("{}: {problem}", arguments.case.display()));
    let (given, has_expectation) =
        read(&arguments.case, context.globals.input.as_deref()).map_err(usage)?;
    let entry = Entry::try_from(given.clone()).map_err(usage)?;
    if !entry.case.description.env.is_empty() && !arguments.allow_env {
        let problem = "its `env` may allow commands, which would be run with edited values; \
            if that is safe, give --allow-env";
        return Err(at(problem.into()));
    }
    // As in `conform --cases`, a case from outside obeys the policy.
    let policy = crate::governance::variables(context)?;
    let governed = |mut entry: Entry| {
        entry.case.description.env.extend(policy.clone());
        entry
    };
    let Arguments { whip, adapter, timeout, .. } = arguments;
    let ours = runner((None, None, Some(KernelChoice::Reference)), *timeout).map_err(usage)?;
    if has_expectation
        && let Err(problem) = ours.verdicts(&governed(entry)).remove(0).1.into_result()
    {
        return Err(at(format!("the oracle fails the case too, so correct it first: {problem}")));
    }

    let is_ours = whip.is_none() && adapter.is_none();
    let kernel = context.globals.kernel.or(is_ours.then(KernelChoice::default));
    let target = runner((whip.as_deref(), adapter.as_deref(), kernel), *timeout).map_err(usage)?;
    let is_opaque = whip.is_some();
    let observe = |entry, oracle: NewOracle| {
        let (case, again) = (governed(entry).case, oracle.clone());
        sandbox::within(&case, move |it| oracle(it), |whip| case.observed(whip, &*again))?
    };
    let examine = |entry| target.verdicts(&governed(entry)).remove(0).1;
    let shrinker =
        Shrinker { observe: &observe, examine: &examine, is_opaque, runs: arguments.runs };
    let Some(Shrunk { bundle, problem, runs }) = shrinker.shrink(&given).map_err(at)? else {
        let name = target.implementation.name();
        return Err(Failure::new(
            Kind::Refused,
            format!("{name} passes the case, so there is nothing to shrink"),
        ));
    };

    let path = save(&bundle, &arguments.out).map_err(usage)?;
    let flag = if is_ours {
        "kernel"
    } else if is_opaque {
        "whip"
    } else {
        "adapter"
    };
    let name = quoted(target.implementation.name());
    let rerun = format!("whip conform --{flag} {name} --cases {}", quoted(&path));
    let [before, after] =
        [&given, &bundle].map(|it| it.sources.iter().flat_map(|it| it.lines()).count());
    let source = bundle.sources[0].trim();
    let summary = json!({
        "path": path.display().to_string(), "source": source, "problem": problem, "rerun": rerun,
        "lines_before": before, "lines": after, "runs": runs,
    });
    context.output.succeed(&summary, || {
        let (before, runs) = (counted(before as u64, "line"), counted(runs, "run"));
        format!("{problem}\n\n{source}\n\nFrom {before} to {after}, in {runs}.\nTo run it again: {rerun}\n")
    })
}

/// The case, and whether it says what it expects. A program alone gets a description here.
fn read(path: &Path, input: Option<&str>) -> Result<(Bundle, bool), String> {
    let at = |problem: String| format!("{}: {problem}", path.display());
    if path.is_dir() {
        return Err(at("name one case, not a folder of them".into()));
    }
    if path.with_extension("json").exists() {
        return match input {
            Some(_) => Err(at("--input is for a program alone; a case has its own `input`".into())),
            None => Ok((Bundle::read(path)?.remove(0), true)),
        };
    }
    let bytes = suite::read_file(path).map_err(|error| at(error.to_string()))?;
    let source = document::text(&bytes).map_err(at)?;
    let name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
    let mut json =
        json!({"about": format!("Shrunk from {name}."), "expect": {"status": "running"}});
    if let Some(input) = input {
        json["input"] =
            whip_core::json::read::<Json>(input).map_err(|it| format!("--input: {it}"))?;
    }
    Ok((
        Bundle { name, json: json.to_string(), sources: vec![source.into()], files: vec![] },
        false,
    ))
}

/// It replaces no file, least of all the user's own. An included file may name the program, so the
/// case keeps its name, and goes in a numbered folder if that is taken.
fn save(bundle: &Bundle, out: &Path) -> Result<PathBuf, String> {
    let is_free = |folder: &PathBuf| {
        let own = ["whip", "2.whip", "json"].map(|end| format!("{}.{end}", bundle.name));
        own.iter().chain([&bundle.name]).all(|name| !folder.join(name).exists())
    };
    let numbered = (2u64..).map(|number| out.join(format!("{}@{number}", bundle.name)));
    let folder =
        [out.into()].into_iter().chain(numbered).find(is_free).expect("a folder is finite");
    suite::export(&[&Entry::try_from(bundle.clone())?], &folder)?;
    Ok(folder.join(format!("{}.json", bundle.name)))
}
