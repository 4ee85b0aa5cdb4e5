//! This very command line, in a scratch folder, with a store in memory and a virtual clock.

use crate::cli::Cli;
use crate::failure::Exit;
use crate::host::Host;
use crate::output::Output;
use clap::Parser;
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;
use whip_conformance::suite::{self, Case, Codes, Verdict, Whip};
use whip_core::ir::Program;
use whip_core::kernel::Kernel;
use whip_core::time::Millis;
use whip_engine::clock::VirtualClock;
use whip_places::Places;
use whip_store::workspace::Workspace;

/// 2026-01-01T00:00:00Z, where each case's clock starts.
const START: Millis = 1_767_225_600_000;

pub fn examine(
    case: &Case,
    kernel: impl Fn(Arc<Program>) -> Box<dyn Kernel> + Clone + 'static,
) -> Verdict {
    let examined = within(case, kernel.clone(), |whip| case.examine(whip, kernel, Codes::Exact));
    examined.unwrap_or_else(Verdict::failed)
}

pub fn within<T>(
    case: &Case,
    kernel: impl Fn(Arc<Program>) -> Box<dyn Kernel> + 'static,
    work: impl FnOnce(&mut dyn Whip) -> T,
) -> Result<T, String> {
    let folder = tempfile::tempdir().map_err(|it| format!("there is no scratch folder: {it}"))?;
    let search = ("PATH".into(), suite::SEARCH_PATH.into());
    let host = Host {
        directory: folder.path().into(),
        variables: [search].into_iter().chain(case.description.env.clone()).collect(),
        clock: Box::new(VirtualClock::starting_at(START)),
        kernel: Box::new(kernel),
        places: Rc::new(Places::in_memory(folder.path())),
        workspace: Workspace::default(),
        is_process: false,
    };
    Ok(work(&mut Sandbox(host)))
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
        self.0.clock.sleep_until(self.0.clock.now().saturating_add(length.as_millis() as Millis));
    }
}
