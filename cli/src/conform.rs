//! `whip conform`: the suite, on our kernels or on another implementation.

mod arguments;
mod sandbox;
mod target;
mod text;

pub use arguments::Arguments;

use crate::cli::{Context, KernelChoice};
use crate::failure::{Exit, Failure, Kind};
use crate::output::{counted, printable, progress_bar};
use serde_json::json;
use std::io::ErrorKind;
use std::num::NonZero;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Instant;
use target::Target;
use whip_conformance::interrupt;
use whip_conformance::report::{Judged, Listed, Report};
use whip_conformance::suite::{self, Bundle, Codes, Entry, KnownFailures, Tier};

pub fn run(arguments: &Arguments, context: &mut Context) -> Result<Exit, Failure> {
    let bundles = match &arguments.cases {
        Some(path) => Bundle::read(path).map_err(usage)?,
        None => Tier::ALL.into_iter().flat_map(Tier::embedded).collect(),
    };
    let all: Result<Vec<Entry>, _> = bundles.into_iter().map(Entry::try_from).collect();
    let all = all.map_err(usage)?;
    let selected = arguments.selection().apply(&all).map_err(usage)?;
    if arguments.list {
        let listed: Vec<Listed> = selected.into_iter().map(Listed::from).collect();
        context.output.report(&listed, || text::list(&listed))?;
        return Ok(Exit::Success);
    }
    if let Some(folder) = &arguments.export {
        suite::export(&selected, folder).map_err(usage)?;
        let (cases, folder) = (selected.len() as u64, folder.display().to_string());
        let text = || format!("{} written to {folder}\n", counted(cases, "case"));
        context.output.report(&json!({"cases": cases, "folder": folder}), text)?;
        return Ok(Exit::Success);
    }

    let mut known = read_known(arguments)?;
    let target = Target::new(arguments, context.globals.kernel).map_err(usage)?;
    let judged = judge_all(&selected, &target, arguments, context.globals.kernel)?;
    if arguments.update {
        for case in judged.iter().filter(|case| !case.is_skipped()) {
            match case.problems().next() {
                Some((_, first)) => known.add(case.entry.name(), &first.problem),
                None => known.remove(case.entry.name()),
            }
        }
    }
    let report = Report::new(target.name(), &judged, &known, &all);

    // A file that cannot be written costs neither the other files nor the printed report.
    let saved = [
        save(arguments.known_failures.as_deref().filter(|_| arguments.update), || known.text()),
        save(arguments.junit.as_deref(), || report.junit()),
        save(arguments.html.as_deref(), || report.html()),
    ];
    context.output.report(&report, || text::report(&report))?;
    let unknown = |name| format!("`{name}` is among the known failures, but no case has that name");
    context.output.warnings(report.unknown_names.iter().map(unknown).collect());
    saved.into_iter().collect::<Result<(), _>>()?;
    if report.total.skipped == report.total.cases {
        return Err(Failure::new(Kind::Refused, "every case was skipped, which is not a pass"));
    }
    Ok(if report.ok { Exit::Success } else { Exit::Refused })
}

fn usage(problem: String) -> Failure {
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

fn judge_all<'a>(
    entries: &[&'a Entry],
    target: &Target,
    arguments: &Arguments,
    kernel: Option<KernelChoice>,
) -> Result<Vec<Judged<'a>>, Failure> {
    let codes = if arguments.exact_codes { Codes::Exact } else { Codes::Any };
    let cores = std::thread::available_parallelism().unwrap_or(NonZero::<usize>::MIN);
    let (bar, failed) = (progress_bar(entries.len() as u64), AtomicUsize::new(0));
    let judged = suite::in_parallel(entries, arguments.jobs.unwrap_or(cores), |adapter, entry| {
        let started = Instant::now();
        let verdicts = target.judge(entry, codes, adapter);
        let rerun = arguments.rerun(kernel.map(KernelChoice::name), entry.tier(), entry.name());
        let judged = Judged { entry, verdicts, took: started.elapsed(), rerun };
        // The report needs them, and here they are worked out on every core.
        entry.features();
        if judged.problems().next().is_some() {
            bar.set_message(format!("({} failed)", failed.fetch_add(1, Relaxed) + 1));
        }
        bar.inc(1);
        judged
    });
    judged.map_err(|error| Failure::new(Kind::Io, format!("cannot start a thread: {error}")))
}

fn save(path: Option<&Path>, contents: impl FnOnce() -> String) -> Result<(), Failure> {
    let Some(path) = path else { return Ok(()) };
    let _whole = interrupt::gate();
    suite::write_file(path, contents().as_bytes())
        .map_err(|error| usage(format!("cannot write {}: {error}", path.display())))
}

#[cfg(test)]
mod tests;
