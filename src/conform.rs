//! `whip conform`: the built-in suite, run through these very commands in a scratch folder.

use crate::cli::{Cli, Context, KernelChoice, NewKernel};
use crate::failure::{Exit, Failure, Kind};
use crate::host::Host;
use crate::output::Output;
use clap::{Args, Parser};
use serde::Serialize;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::Duration;
use whip_conformance::suite::{self, Binary, Bundle, Case, Whip};
use whip_core::time::Millis;
use whip_runtime::clock::VirtualClock;
use whip_runtime::workspace::Workspace;

/// 2026-01-01T00:00:00Z, where each case's clock starts.
const START: Millis = 1_767_225_600_000;

#[derive(Serialize)]
struct Report<'a> {
    cases: usize,
    kernels: Vec<&'static str>,
    /// A case passes if it does on every kernel.
    passed: usize,
    failed: usize,
    failures: Vec<Mismatch<'a>>,
}

#[derive(Serialize)]
struct Mismatch<'a> {
    case: &'a str,
    about: &'a str,
    kernel: &'static str,
    problem: String,
}

#[derive(Args)]
pub struct Arguments {
    /// Run only the cases whose name holds one of these
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    /// Judge this binary, which has the `whip` command line
    #[arg(long, value_name = "PATH")]
    whip: Option<PathBuf>,
    /// Run the cases below this folder, or this one case, in place of the built-in ones
    #[arg(long, value_name = "DIR")]
    cases: Option<PathBuf>,
}

pub fn run(arguments: &Arguments, context: &mut Context) -> Result<Exit, Failure> {
    let usage = |problem: String| Failure::new(Kind::Input, problem);
    let binary = arguments.whip.as_ref().map(|path| Binary::locate(path, Duration::from_secs(30)));
    let binary = binary.transpose().map_err(usage)?;
    let kernels = match context.globals.kernel {
        _ if binary.is_some() => vec![KernelChoice::Reference],
        Some(chosen) => vec![chosen],
        None => vec![KernelChoice::Reference, KernelChoice::Optimized],
    };
    let read = |bundle: Bundle| {
        let name = bundle.name.clone();
        Case::try_from(bundle).map_err(|problem| format!("{name}.json: {problem}"))
    };
    let mut cases = match &arguments.cases {
        Some(path) => Bundle::read(path).and_then(|all| all.into_iter().map(read).collect()),
        None => Ok(suite::embedded()),
    }
    .map_err(usage)?;
    let names = &arguments.names;
    cases.retain(|case| names.is_empty() || names.iter().any(|name| case.name.contains(name)));
    let selected = cases.len();
    cases.retain(|case| binary.is_none() || case.description.schedule.is_empty());
    if cases.len() < selected {
        context
            .output
            .warn(format_args!("{} skipped: they need kernel commands", selected - cases.len()));
    }
    if cases.is_empty() {
        return Err(usage("no case is left to run".into()));
    }
    let name = |kernel: &KernelChoice| if binary.is_some() { "whip" } else { kernel.name() };
    let (mut failures, mut failed) = (vec![], 0);
    for case in &cases {
        let before = failures.len();
        failures.extend(kernels.iter().filter_map(|kernel| {
            let verdict = match binary.as_ref().map(|it| it.sandbox(&case.description.env)) {
                Some(Ok(mut process)) => case.judge(&mut process, kernel.constructor()),
                Some(Err(error)) => Err(format!("there is no scratch folder: {error}")),
                None => judge(case, kernel.constructor()),
            };
            let (about, problem) = (&case.description.about, verdict.err()?);
            Some(Mismatch { case: &case.name, about, kernel: name(kernel), problem })
        }));
        failed += usize::from(failures.len() > before);
    }
    let kernels = kernels.iter().map(name).collect();
    let report =
        Report { cases: cases.len(), kernels, passed: cases.len() - failed, failed, failures };
    context.output.report(&report, || report.text())?;
    Ok(if failed == 0 { Exit::Success } else { Exit::Refused })
}

impl Report<'_> {
    fn text(&self) -> String {
        let Self { cases, kernels, passed, failed, failures } = self;
        let failures = failures.iter().map(|Mismatch { case, about, kernel, problem }| {
            format!("FAIL {case} on {kernel}\n  {about}\n  {problem}\n")
        });
        let (failures, kernels) = (failures.collect::<String>(), kernels.join(" and "));
        format!("{failures}{cases} cases on {kernels}\n{passed} passed, {failed} failed\n")
    }
}

fn judge(case: &Case, kernel: NewKernel) -> Result<(), String> {
    let folder = tempfile::tempdir().map_err(|e| format!("there is no scratch folder: {e}"))?;
    let search = ("PATH".into(), suite::SEARCH_PATH.into());
    let host = Host {
        directory: folder.path().into(),
        variables: [search].into_iter().chain(case.description.env.clone()).collect(),
        clock: Box::new(VirtualClock::starting_at(START)),
        kernel: Box::new(kernel),
        store_path: folder.path().join("store.sqlite"),
        memory: Some(Rc::default()),
        workspace: Workspace::default(),
    };
    case.judge(&mut Sandbox(host), kernel)
}

struct Sandbox(Host);

impl Whip for Sandbox {
    fn folder(&self) -> &Path {
        &self.0.directory
    }

    fn call(&mut self, arguments: &[&str]) -> Result<suite::Output, String> {
        let (mut stdout, mut stderr) = (vec![], vec![]);
        // The flag keeps the user's own WHIPPLESCRIPT_STORE, whatever it holds, out of the verdict.
        let exit = match Cli::try_parse_from([&["whip", "--store", "memory"], arguments].concat()) {
            Ok(cli) => {
                let output = Output::new(&mut stdout, &mut stderr, cli.globals.json, false);
                cli.run(&self.0, output)
            }
            Err(usage) => {
                stderr = usage.to_string().into();
                Exit::Usage
            }
        };
        Ok(suite::Output { succeeded: exit == Exit::Success, stdout, stderr })
    }

    fn sleep(&mut self, length: Duration) {
        self.0.clock.sleep_until(self.0.clock.now() + length.as_millis() as Millis);
    }
}

#[cfg(test)]
mod tests;
