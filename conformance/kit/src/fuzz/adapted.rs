//! A trial's part when an adapter is under test. Its judge makes every comparison.

use super::case::Case;
use super::trial::{DivergenceKind, Schedule, Situation, Trial};
use crate::adapter::{Adapter, Fault, FaultKind, Source};
use crate::features;
use crate::order::Order;
use std::sync::Arc;
use whip_core::command::Refusal;
use whip_core::ir::Program;
use whip_core::kernel::Kernel;
use whip_core::semantic_rule::SemanticRule;

/// Commands that need a feature which the adapter lacks are left out, and so are restarts.
pub(super) fn play(
    adapter: &Adapter,
    case: &Case,
    programs: &[Arc<Program>],
    schedule: &mut dyn Schedule,
    trial: &mut Trial,
) -> Result<(), (DivergenceKind, String)> {
    let (text, later) = (&*case.sources[0], case.sources[1..].into());
    let source = Source { later, ..text.into() };
    let new_kernel = || adapter.judged(programs[0].clone(), source.clone());
    let mut kernel = new_kernel();
    'run: loop {
        let state = kernel.export();
        let work = SemanticRule::ALL.iter().map(|rule| kernel.oracle().exercised(*rule)).sum();
        let Some(entries) = schedule.next(Situation { programs, state: state.as_ref(), work })
        else {
            break;
        };
        for mut entry in entries {
            let command = entry.order.command(programs, kernel.export().as_ref());
            let Some(command) =
                command.filter(|it| features::of_command(it).is_subset(adapter.features()))
            else {
                continue;
            };
            let mut fork = matches!(entry.order, Order::Fork(_)).then(new_kernel);
            entry.restart = None;
            trial.schedule.push(entry);
            match fork.as_mut().unwrap_or(&mut kernel).execute(&command, &mut vec![]) {
                Err(Refusal::Diverged { .. }) => break 'run,
                Err(_) => continue,
                Ok(reply) => trial.count_firings(&reply),
            }
            if let Some(fork) = fork {
                trial.tally(std::mem::replace(&mut kernel, fork).oracle());
            }
        }
    }
    trial.tally(kernel.oracle());
    let Some(Fault { kind, cause, report }) = adapter.take_fault() else { return Ok(()) };
    let kind = match kind {
        FaultKind::Unsupported => return Ok(()),
        FaultKind::Difference | FaultKind::Protocol => DivergenceKind::Difference,
        FaultKind::Crash => DivergenceKind::Panic,
        FaultKind::Hang => DivergenceKind::Unanswered,
    };
    trial.cause = Some(cause);
    Err((kind, report))
}
