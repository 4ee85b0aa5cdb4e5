//! Runs a case as kernel commands, for rules that no single worker's commands can reach.

use super::case::{Case, Scheduled};
use super::observation::{Ending, Observation};
use crate::order::Order;
use serde_json::Value as Json;
use std::sync::Arc;
use whip_core::ir::Program;
use whip_core::kernel::Kernel;

pub fn observe(
    case: &Case,
    new_kernel: fn(Arc<Program>) -> Box<dyn Kernel>,
) -> Result<Observation, String> {
    let mut programs = vec![];
    for source in [&case.source].into_iter().chain(&case.later_sources) {
        let compiled = whip_compiler::compile(source, case.description.root.as_deref());
        let Some(program) = compiled.program else {
            let errors = compiled.diagnostics.iter().filter(|diagnostic| diagnostic.is_error());
            return Ok(Observation::Rejected(errors.map(|error| error.code.into()).collect()));
        };
        programs.push(Arc::new(program));
    }
    let mut kernel = new_kernel(programs[0].clone());
    for (number, Scheduled { order, refusal: expected }) in (1..).zip(&case.description.schedule) {
        let command = (order.command(&programs, kernel.export().as_ref()))
            .ok_or(format!("command {number}: there is no such program, or nothing to fork"))?;
        let mut fork = matches!(order, Order::Fork(_)).then(|| new_kernel(programs[0].clone()));
        let seen = fork.as_mut().unwrap_or(&mut kernel).execute(&command, &mut vec![]).err();
        kernel = fork.filter(|_| seen.is_none()).unwrap_or(kernel);
        if seen != *expected {
            return Err(format!(
                "command {number}: expected the refusal {expected:?}, saw {seen:?}"
            ));
        }
    }
    let state = kernel.export().ok_or("the schedule starts no instance")?;
    let mut ending = Ending::default();
    ending.status = state.status.name().into();
    ending.terminal = state.terminal.map_or(Json::Null, |terminal| terminal.payload.to_plain());
    for fact in &state.facts {
        ending.add_fact(&fact.name, fact.value.to_plain());
    }
    for effect in &state.effects {
        ending.add_effect(&effect.request.kind, effect.status.name());
    }
    Ok(Observation::Ran(ending))
}
