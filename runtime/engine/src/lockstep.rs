//! Both kernels as one: each command goes to both, and any difference stops the run.

use serde::Serialize;
use serde_json::Value as Json;
use std::sync::Arc;
use whip_core::command::{Command, Refusal, Reply};
use whip_core::event::Event;
use whip_core::ir::Program;
use whip_core::kernel::{Inconsistent, Kernel, Sink};
use whip_core::state::{Effect, InstanceStatus, Snapshot};
use whip_optimized::Optimized;
use whip_reference::Reference;

/// The oracle and the indexed kernel, side by side.
pub struct Lockstep {
    pub reference: Reference,
    pub optimized: Optimized,
}

impl Lockstep {
    pub fn new(program: Arc<Program>) -> Self {
        Self { reference: Reference::new(program.clone()), optimized: Optimized::new(program) }
    }
}

/// Runs a command on both kernels. No event is written unless they agree on all of them.
pub fn execute_on_both(
    reference: &mut dyn Kernel,
    optimized: &mut dyn Kernel,
    command: &Command,
    sink: &mut dyn Sink,
) -> Result<Reply, Refusal> {
    let (mut expected, mut seen) = (vec![], vec![]);
    let answer = reference.execute(command, &mut expected);
    let other_answer = optimized.execute(command, &mut seen);
    let in_event = |at: usize| {
        let what = format!("event {} of this command", at + 1);
        between_kernels(&what, &expected.get(at), &seen.get(at))
    };
    let found = (0..expected.len().max(seen.len()))
        .find(|at| expected.get(*at) != seen.get(*at))
        .and_then(in_event)
        .or_else(|| between_kernels("the answer", &answer, &other_answer))
        .or_else(|| between_kernels("the status", &reference.status(), &optimized.status()))
        .or_else(|| between_kernels("what is pending", &reference.pending(), &optimized.pending()));
    if let Some(found) = found {
        return Err(Refusal::Diverged { report: format!("command: {}\n{found}", brief(command)) });
    }
    expected.into_iter().for_each(|event| sink.event(event));
    answer
}

impl Kernel for Lockstep {
    fn execute(&mut self, command: &Command, sink: &mut dyn Sink) -> Result<Reply, Refusal> {
        execute_on_both(&mut self.reference, &mut self.optimized, command, sink)
    }

    fn replay(&mut self, event: &Event) -> Result<(), Inconsistent> {
        self.reference.replay(event)?;
        self.optimized.replay(event)
    }

    fn status(&self) -> Option<InstanceStatus> {
        self.reference.status()
    }

    fn pending(&self) -> Vec<Effect> {
        self.reference.pending()
    }

    fn export(&self) -> Option<Snapshot> {
        self.reference.export()
    }

    fn import(&mut self, snapshot: &Snapshot) -> Result<(), Inconsistent> {
        self.reference.import(snapshot)?;
        self.optimized.import(snapshot)
    }
}

fn between_kernels<T: Serialize + PartialEq>(what: &str, left: &T, right: &T) -> Option<String> {
    difference(what, ("reference", left), ("optimized", right))
}

/// Shows two labelled things, and the first place in their JSON forms where they differ.
pub fn difference<T: Serialize + PartialEq>(
    what: &str,
    (left_label, left): (&str, &T),
    (right_label, right): (&str, &T),
) -> Option<String> {
    if left == right {
        return None;
    }
    let (left, right) = (to_json(left), to_json(right));
    let width = left_label.len().max(right_label.len()) + 1;
    let both = |left: &Json, right: &Json| {
        let line = |label, side| format!("\n  {:width$} {}", format!("{label}:"), brief(side));
        line(left_label, left) + &line(right_label, right)
    };
    let mut report = format!("{what} differs{}", both(&left, &right));
    let (path, inner) = first_difference((&left, &right));
    if !path.is_empty() {
        report += &format!("\nfirst at {path}{}", both(inner.0, inner.1));
    }
    Some(report)
}

type Pair<'a> = (&'a Json, &'a Json);

/// The first place at which two values differ, and what each has there.
pub(crate) fn first_difference(mut inner: Pair<'_>) -> (String, Pair<'_>) {
    let mut path = String::new();
    while let Some((step, deeper)) = first_differing_part(inner) {
        (path, inner) = (path + &step, deeper);
    }
    (path, inner)
}

/// The name of the variant of which this is the JSON form.
pub fn tag(json: &Json) -> &str {
    json.as_str().or_else(|| Some(json.as_object()?.keys().next()?)).unwrap_or_default()
}

pub fn first_differing_part((left, right): Pair<'_>) -> Option<(String, Pair<'_>)> {
    let differs = |(_, (left, right)): &(String, Pair)| left != right;
    match (left, right) {
        (Json::Array(ours), Json::Array(theirs)) => (0..ours.len().max(theirs.len()))
            .map(|at| (format!("[{at}]"), (&left[at], &right[at])))
            .find(differs),
        (Json::Object(ours), Json::Object(theirs)) => (ours.keys().chain(theirs.keys()))
            .map(|key| (format!(".{key}"), (&left[key], &right[key])))
            .find(differs),
        _ => None,
    }
}

pub fn to_json(thing: &impl Serialize) -> Json {
    serde_json::to_value(thing).expect("the vocabulary has only string keys")
}

pub fn brief(thing: &impl Serialize) -> String {
    abridged(&to_json(thing).to_string())
}

pub fn abridged(text: &str) -> String {
    const SHOWN: usize = 600;
    if text.chars().nth(SHOWN).is_some() { format!("{text:.SHOWN$}…") } else { text.into() }
}
