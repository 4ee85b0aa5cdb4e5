//! `whip conform`: the built-in suite, run through these very commands on a host in memory.

use crate::cli::{Cli, Context, KernelChoice, NewKernel};
use crate::failure::{Exit, Failure};
use crate::host::Host;
use crate::output::Output;
use clap::Parser;
use serde::Serialize;
use std::collections::HashMap;
use std::io::{self, Read};
use std::rc::Rc;
use std::time::Duration;
use whip_conformance::suite::{self, Case, Whip};
use whip_core::time::Millis;
use whip_runtime::clock::{Clock, VirtualClock};
use whip_runtime::store::{MemoryStore, Store, StoreError};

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
    let clock = VirtualClock::starting_at(START);
    case.judge(&mut Sandbox { files: HashMap::new(), store: Rc::default(), clock, kernel }, kernel)
}

struct Sandbox {
    files: HashMap<String, String>,
    store: Rc<MemoryStore>,
    clock: VirtualClock,
    kernel: NewKernel,
}

impl Host for Sandbox {
    fn open(&self, path: &str) -> io::Result<Box<dyn Read + '_>> {
        Ok(Box::new(self.files.get(path).ok_or(io::ErrorKind::NotFound)?.as_bytes()))
    }

    fn create_store(&self) -> Result<Rc<dyn Store>, StoreError> {
        self.store()
    }

    fn store(&self) -> Result<Rc<dyn Store>, StoreError> {
        Ok(self.store.clone())
    }

    fn clock(&self) -> &dyn Clock {
        &self.clock
    }

    fn kernel(&self) -> NewKernel {
        self.kernel
    }
}

impl Whip for Sandbox {
    fn place(&mut self, path: &str, source: &str) {
        self.files.insert(path.into(), source.into());
    }

    fn call(&mut self, arguments: &[&str]) -> suite::Output {
        let (mut stdout, mut stderr) = (vec![], vec![]);
        // The flag keeps the user's own WHIPPLESCRIPT_STORE, whatever it holds, out of the verdict.
        let exit = match Cli::try_parse_from([&["whip", "--store", "memory"], arguments].concat()) {
            Ok(cli) => {
                let output = Output::new(&mut stdout, &mut stderr, cli.globals.json, false);
                cli.run(self, output)
            }
            Err(usage) => {
                stderr = usage.to_string().into();
                Exit::Usage
            }
        };
        suite::Output { succeeded: exit == Exit::Success, stdout, stderr }
    }

    fn sleep(&mut self, length: Duration) {
        self.clock.sleep_until(self.clock.now() + length.as_millis() as Millis);
    }
}

#[cfg(test)]
mod tests;
