//! Runs a case as kernel commands, for rules that no single worker's commands can reach.

use super::Case;
use super::observation::{Ending, Observation};
use serde_json::Value as Json;
use std::sync::Arc;
use whip_core::ir::Program;
use whip_core::kernel::Kernel;

pub fn observe(
    case: &Case,
    kernel: fn(Arc<Program>) -> Box<dyn Kernel>,
) -> Result<Observation, String> {
    let compiled = whip_compiler::compile(&case.source, case.description.root.as_deref());
    let Some(program) = compiled.program else {
        let errors = compiled.diagnostics.iter().filter(|diagnostic| diagnostic.is_error());
        return Ok(Observation::Rejected(errors.map(|error| error.code.into()).collect()));
    };
    let mut kernel = kernel(Arc::new(program));
    for (number, scheduled) in (1..).zip(&case.description.schedule) {
        let (expected, seen) =
            (&scheduled.refusal, kernel.execute(&scheduled.command, &mut vec![]).err());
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
