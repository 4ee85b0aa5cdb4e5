//! The fuzzer's programs and schedules, run whole: the tie of the matcher, commits and the log.

use crate::Options;
use crate::driver::Driver;
use crate::run::{events, on_both};
use std::sync::{Arc, Mutex};
use whip_conformance::intercept::Interceptor;
use whip_core::command::{Refusal, Reply};
use whip_core::kernel::Sink;
use whip_core::{Command, Kernel, Program};
use whip_fuzz::Kernels;
use whip_reference::Reference;

type Case = (Arc<Program>, Vec<Command>);

/// The fuzzer takes a plain function as its subject, so there is nowhere else to keep these.
static RECORDED: Mutex<Vec<Case>> = Mutex::new(vec![]);

pub fn fuzzed(lean: &mut Driver, options: &Options) -> Result<String, String> {
    let cases = record(options.seed, 200 * u64::from(options.scale))?;
    let (mut written, mut refused) = (0, 0);
    for (program, commands) in &cases {
        let answers = on_both(lean, program, commands)
            .map_err(|report| format!("{report}\nprogram: {}", program.to_json()))?;
        written += events(&answers).count();
        refused += answers.iter().filter(|answer| answer.is_err()).count();
    }
    if [written, refused].contains(&0) {
        return Err("the programs gave no event or no refusal".into());
    }
    Ok(format!("{} programs, {written} events, {refused} refusals", cases.len()))
}

fn record(seed: u64, cases: u64) -> Result<Vec<Case>, String> {
    let recorder = Kernels::BasicKernel(|program, _| {
        Recorder(program.clone()).around(Box::new(Reference::new(program)))
    });
    let report = recorder.first_divergence(whip_fuzz::Driver::new(seed, cases), |_| {})?;
    if let Some(finding) = report.finding {
        return Err(format!("the fuzzer fails on the oracle alone\n{}", finding.divergence.report));
    }
    let mut cases = std::mem::take(&mut *RECORDED.lock().expect("no case panicked"));
    // Threads finish in any order, and the first disagreement should not depend on it.
    cases.sort_by_cached_key(|(program, _)| {
        let text = program.to_json();
        (text.len(), text)
    });
    Ok(cases)
}

/// The other commands are TLA+'s. A schedule without them is still a schedule.
fn is_modelled(command: &Command) -> bool {
    matches!(
        command,
        Command::Start { .. }
            | Command::Step { .. }
            | Command::Claim { .. }
            | Command::Block { .. }
            | Command::Settle { generation: 0, .. }
            | Command::Notify { .. }
            | Command::Tick { .. }
            | Command::Admit { .. }
            | Command::Assert
    )
}

/// Notes the commands under its program, since a restart replaces the kernel.
struct Recorder(Arc<Program>);

impl Interceptor for Recorder {
    fn execute(
        &mut self,
        kernel: &mut dyn Kernel,
        command: &Command,
        sink: &mut dyn Sink,
    ) -> Result<Reply, Refusal> {
        if is_modelled(command) {
            let mut cases = RECORDED.lock().expect("no case panicked");
            match cases.iter_mut().rfind(|(program, _)| Arc::ptr_eq(program, &self.0)) {
                Some((_, commands)) => commands.push(command.clone()),
                None => cases.push((self.0.clone(), vec![command.clone()])),
            }
        }
        kernel.execute(command, sink)
    }
}
