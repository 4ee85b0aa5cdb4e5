//! A broken guarantee, and the few events that show it.

use super::history::{Event, History};
use super::schedule::Operation;
use std::collections::{BTreeMap, BTreeSet};

#[derive(Debug, PartialEq)]
pub struct Violation {
    /// Its name in `docs/researcher/guarantees.md`.
    pub guarantee: &'static str,
    pub message: String,
    /// The position of each event that shows it, and what matters there if it is a reading.
    witnesses: BTreeMap<usize, Option<String>>,
}

impl Violation {
    pub fn of(guarantee: &'static str, message: String) -> Self {
        Self { guarantee, message, witnesses: BTreeMap::new() }
    }

    pub fn shown_by(mut self, events: impl IntoIterator<Item = usize>) -> Self {
        events.into_iter().for_each(|at| _ = self.witnesses.entry(at).or_default());
        self
    }

    pub fn seeing(mut self, reading: usize, seen: String) -> Self {
        self.witnesses.insert(reading, Some(seen));
        self
    }

    pub fn report(&self, history: History) -> String {
        let shown = self.shortest(history);
        let line = |at: &usize| match self.witnesses.get(at) {
            Some(Some(seen)) => format!("\n{:>4}  {}; {seen}", at + 1, history.0[*at]),
            _ => format!("\n{:>4}  {}", at + 1, history.0[*at]),
        };
        let (guarantee, message) = (self.guarantee, &self.message);
        let count = format!("{} of the history's {} events show it:", shown.len(), history.0.len());
        format!("{guarantee}: {message}\n{count}{}", shown.iter().map(line).collect::<String>())
    }

    /// The witnesses, the workers that can have begun their runs, and the first fault or
    /// operator's command of each kind that lies between them.
    fn shortest(&self, history: History) -> BTreeSet<usize> {
        let mut shown: BTreeSet<usize> = self.witnesses.keys().copied().collect();
        let between = shown.first().copied().unwrap_or(0)..shown.last().copied().unwrap_or(0);
        let begun = history.runs().map(|run| run.0).filter(|at| self.witnesses.contains_key(at));
        let begun: Vec<_> = begun.collect();
        let mut kinds = BTreeSet::new();
        for call in history.calls() {
            let is_at_work = |at: &usize| (call.at..call.end.unwrap_or(usize::MAX)).contains(at);
            let is_routine = call.operation.runs_effects() || *call.operation == Operation::Step;
            let is_suspect = call.operation.runs_effects() && begun.iter().any(is_at_work);
            let is_notable = between.contains(&call.at) && (call.is_refused || !is_routine);
            if is_suspect || is_notable && kinds.insert(call.operation.to_string()) {
                shown.insert(call.at);
                shown.extend(call.end.filter(|end| call.is_refused && between.contains(end)));
            }
        }
        for (at, event) in history.events().filter(|(at, _)| between.contains(at)) {
            let (kind, process) = match event {
                Event::Killed(process) => ("kill", Some(process)),
                Event::Stopped(process) => ("stop", Some(process)),
                Event::Continued(process) => ("continue", Some(process)),
                Event::Expired => ("expire", None),
                _ => continue,
            };
            if kinds.insert(kind.into()) {
                let call = history.calls().find(|it| process.is_some_and(|own| it.process == own));
                shown.extend(call.map(|call| call.at).into_iter().chain([at]));
            }
        }
        shown
    }
}
