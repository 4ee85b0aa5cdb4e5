//! `whip conform`: the suite, on our kernels or on another implementation.

mod arguments;
pub mod sandbox;
mod text;

pub use arguments::Arguments;

use crate::cli::{Context, KernelChoice};
use crate::failure::{Exit, Failure, Kind};
use crate::output::{counted, printable, progress_bar};
use serde_json::json;
use std::io::ErrorKind;
use std::path::Path;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;
use whip_conformance::adapter::Pool;
use whip_conformance::differential::{self, MakeKernel};
use whip_conformance::gate::Gates;
use whip_conformance::report::{Listed, Report};
use whip_conformance::runner::{Implementation, OwnKernel, Runner};
use whip_conformance::suite::{self, Binary, Bundle, Codes, Entry, KnownFailures, Tier};
use whip_conformance::{interrupt, parallel};

/// An HTML report quotes the rules that it cites.
pub const SEMANTICS: &str = include_str!("../../docs/implementer/semantics.md");

pub fn run(arguments: &Arguments, context: &mut Context) -> Result<Exit, Failure> {
    let bundles = match &arguments.cases {
        Some(path) => Bundle::read(path).map_err(usage)?,
        None => Tier::ALL.into_iter().flat_map(Tier::embedded).collect(),
    };
    let all: Result<Vec<Entry>, _> = bundles.into_iter().map(Entry::try_from).collect();
    let mut all = all.map_err(usage)?;
    // A case from outside can name any file, and any policy of its own.
    if arguments.cases.is_some() {
        let policy = crate::governance::variables(context)?;
        all.iter_mut().for_each(|it| it.case.description.env.extend(policy.clone()));
    }
    let selected = arguments.selection().apply(&all).map_err(usage)?;
    if arguments.list {
        let listed: Vec<Listed> = selected.into_iter().map(Listed::from).collect();
        return context.output.succeed(&listed, || text::list(&listed));
    }
    if let Some(folder) = &arguments.export {
        suite::export(&selected, folder).map_err(usage)?;
        let (cases, folder) = (selected.len() as u64, folder.display().to_string());
        let text = || format!("{} written to {folder}\n", counted(cases, "case"));
        return context.output.succeed(&json!({"cases": cases, "folder": folder}), text);
    }

    let mut known = read_known(arguments)?;
    let kernel = context.globals.kernel;
    let target = (arguments.whip.as_deref(), arguments.adapter.as_deref(), kernel);
    let mut runner = runner(target, arguments.timeout).map_err(usage)?;
    runner.codes = if arguments.exact_codes { Codes::Exact } else { Codes::Any };
    runner.jobs = arguments.jobs.map_or(runner.jobs, usize::from);
    let (bar, failed) = (progress_bar(selected.len() as u64), AtomicUsize::new(0));
    let rerun = |it: &Entry| arguments.rerun(kernel.map(KernelChoice::name), it.tier(), it.name());
    let judged = runner.run(&selected, rerun, move |judged| {
        if judged.problems().next().is_some() {
            bar.set_message(format!("({} failed)", failed.fetch_add(1, Relaxed) + 1));
        }
        bar.inc(1);
    });
    let judged = judged.map_err(|problem| Failure::new(Kind::Io, problem))?;
    if arguments.update {
        known.update(&judged, runner.implementation.declared());
    }
    let gates =
        Gates { required: arguments.require_features.clone(), max_skipped: arguments.max_skipped };
    let report = Report::new(&runner.implementation, &judged, &known, &gates, &all);
    let report = report.cut_short(interrupt::is_pending());

    // A file that cannot be written costs neither the other files nor the printed report.
    let saved = [
        save(arguments.known_failures.as_deref().filter(|_| arguments.update), || known.text()),
        save(arguments.junit.as_deref(), || report.junit()),
        save(arguments.html.as_deref(), || report.html(SEMANTICS)),
    ];
    context.output.report(&report, || text::report(&report))?;
    let unknown = |name| format!("`{name}` is among the known failures, but no case has that name");
    let declared = runner.implementation.declared().filter(|_| arguments.known_failures.is_some());
    let unrecorded = declared.and_then(|declared| known.unrecorded(declared));
    context.output.warnings(report.unknown_names.iter().map(unknown).chain(unrecorded).collect());
    saved.into_iter().collect::<Result<(), _>>()?;
    if !report.gates.is_empty() {
        let reasons: Vec<_> = report.gates.iter().map(|reason| printable(reason)).collect();
        return Err(Failure::new(Kind::Refused, reasons.join("\n")));
    }
    Ok(if report.ok { Exit::Success } else { Exit::Refused })
}

pub fn usage(problem: String) -> Failure {
    Failure::new(Kind::Input, problem.lines().map(printable).collect::<Vec<_>>().join("\n"))
}

fn read_known(arguments: &Arguments) -> Result<KnownFailures, Failure> {
    let Some(path) = &arguments.known_failures else { return Ok(KnownFailures::default()) };
    let read = match suite::read_file(path) {
        Err(error) if arguments.update && error.kind() == ErrorKind::NotFound => Ok(vec![]),
        other => other.map_err(|error| error.to_string()),
    };
    (read.and_then(|bytes| KnownFailures::parse(&bytes)))
        .map_err(|problem| usage(format!("cannot read {}: {problem}", path.display())))
}

/// With no target, it judges the oracle and then the optimized kernel. It takes any code, on every core.
pub fn runner(
    target: (Option<&Path>, Option<&str>, Option<KernelChoice>),
    timeout: Duration,
) -> Result<Runner, String> {
    let implementation = match target {
        (None, None, Some(chosen)) => Implementation::Kernels(vec![own_kernel(chosen)]),
        (None, None, None) => {
            let both = [KernelChoice::Reference, KernelChoice::Optimized];
            Implementation::Kernels(both.map(own_kernel).into())
        }
        (_, _, Some(_)) => return Err("--kernel cannot be used with --whip or --adapter".into()),
        (Some(path), _, None) => Implementation::Binary {
            given: path.display().to_string(),
            binary: Binary::locate(path, timeout)?,
        },
        (None, Some(command), None) => Implementation::Adapter(Pool::start(command, timeout)?),
    };
    Ok(Runner {
        implementation,
        sandbox: |case, kernel| sandbox::examine(case, move |program| kernel(program)),
        codes: Codes::Any,
        jobs: parallel::cores(),
    })
}

fn own_kernel(choice: KernelChoice) -> OwnKernel {
    let compared: MakeKernel = match choice {
        KernelChoice::Reference => |program, _| KernelChoice::Reference.constructor()(program),
        KernelChoice::Optimized | KernelChoice::Both => differential::optimized,
    };
    let has_oracle = !matches!(choice, KernelChoice::Optimized);
    OwnKernel { name: choice.name(), new: choice.constructor(), compared, has_oracle }
}

pub fn save(path: Option<&Path>, contents: impl FnOnce() -> String) -> Result<(), Failure> {
    let Some(path) = path else { return Ok(()) };
    suite::write_file(path, contents().as_bytes())
        .map_err(|error| usage(format!("cannot write {}: {error}", path.display())))
}

#[cfg(test)]
mod tests;
