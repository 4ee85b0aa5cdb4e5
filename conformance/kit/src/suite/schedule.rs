//! Runs a case as kernel commands, for rules that no single worker's commands can reach.

use super::case::{Case, Scheduled};
use super::observation::{Ending, Observation};
use crate::order::NewKernel;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;
use std::sync::Arc;
use whip_core::state::Snapshot;
use whip_engine::lockstep::difference;

/// What a model can say of an instance, and any implementation shows.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct InstanceSummary {
    pub status: String,
    /// The class of each live fact of a declared class, sorted.
    pub facts: Vec<String>,
    /// The status of each effect and its count of attempts, by ordinal.
    pub effects: Vec<(String, u32)>,
}

impl From<Snapshot> for InstanceSummary {
    fn from(state: Snapshot) -> Self {
        let classes = state.facts.iter().map(|fact| fact.name.to_string());
        let mut facts: Vec<_> = classes.filter(|class| !class.contains('.')).collect();
        facts.sort();
        let effects = state.effects.iter().map(|it| (it.status.name().into(), it.attempts));
        Self { status: state.status.name().into(), facts, effects: effects.collect() }
    }
}

pub fn observe(case: &Case, new_kernel: NewKernel) -> Result<Observation, String> {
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
    for (number, scheduled) in (1..).zip(&case.description.schedule) {
        let Scheduled { order, refusal: expected, then, .. } = scheduled;
        let seen = (order.give(&mut kernel, &programs, new_kernel))
            .ok_or(format!("command {number}: there is no such program, or nothing to fork"))?
            .err();
        if seen != *expected {
            return Err(format!(
                "command {number}: expected the refusal {expected:?}, saw {seen:?}"
            ));
        }
        if then.is_some() {
            let seen = kernel.export().map(InstanceSummary::from);
            let what = format!("command {number}: the instance");
            difference(&what, ("expected", then), ("seen", &seen)).map_or(Ok(()), Err)?;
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
        let whip_core::state::Requested { kind, target, input, .. } = &effect.request;
        ending.requests.push(super::request(kind, &serde_json::json!(target), &input.to_plain()));
    }
    Ok(Observation::Ran(ending))
}
