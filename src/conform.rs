//! `whip conform`: the built-in suite, run through these very commands in a scratch folder.

use crate::cli::{Cli, Context, KernelChoice, NewKernel};
use crate::failure::{Exit, Failure};
use crate::host::Host;
use crate::output::Output;
use clap::Parser;
use serde::Serialize;
use std::io;
use std::path::Path;
use std::rc::Rc;
use std::time::Duration;
use whip_conformance::suite::{self, Case, Whip};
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

pub fn run(context: &mut Context) -> Result<Exit, Failure> {
    let kernels = match context.globals.kernel {
        Some(chosen) => vec![chosen],
        None => vec![KernelChoice::Reference, KernelChoice::Optimized],
    };
    let cases = suite::embedded();
    let (mut failures, mut failed) = (vec![], 0);
    for case in &cases {
        let before = failures.len();
        failures.extend(kernels.iter().filter_map(|kernel| {
            let problem = judge(case, kernel.constructor()).err()?;
            let about = &case.description.about;
            Some(Mismatch { case: &case.name, about, kernel: kernel.name(), problem })
        }));
        failed += usize::from(failures.len() > before);
    }
    let kernels = kernels.iter().map(|kernel| kernel.name()).collect();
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
    let search = ("PATH".into(), "/usr/bin:/bin".into());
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
    fn place(&mut self, path: &Path, contents: &[u8]) -> io::Result<()> {
        let file = self.0.path(path);
        file.parent().map(std::fs::create_dir_all).transpose()?;
        std::fs::write(file, contents)
    }

    fn call(&mut self, arguments: &[&str]) -> suite::Output {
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
        suite::Output { succeeded: exit == Exit::Success, stdout, stderr }
    }

    fn sleep(&mut self, length: Duration) {
        self.0.clock.sleep_until(self.0.clock.now() + length.as_millis() as Millis);
    }
}

#[cfg(test)]
mod tests;
