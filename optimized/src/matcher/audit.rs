//! Checks the invariant that `agenda` states, by trying every tuple.

use super::Matcher;
use super::search::Search;
use super::seeks::pin;
use crate::compile::{Compiled, Guards};
use crate::store::{FIRST_PATTERN, Row, Store};

/// A rule with more tuples than this is not checked.
const TUPLES: usize = 5_000;

impl Matcher {
    /// Panics if a ready tuple could be missed. The store's signals have been heard.
    #[cold]
    pub(crate) fn audit(&mut self, compiled: &Compiled, store: &mut Store) {
        for (id, (rule, search)) in
            compiled.active_rules().iter().zip(&mut self.searches).enumerate()
        {
            for tuple in ready_tuples(&rule.guards, store) {
                let is_due = self.awake.has(id) && search.preconditions.is_none();
                assert!(
                    search.fired.contains(&tuple) || (is_due && search.covers(&tuple, store)),
                    "nothing covers the ready tuple {:?} of `{}`",
                    Vec::from_iter(tuple.iter().map(|row| store.arena.id(*row))),
                    rule.name
                );
            }
        }
    }
}

fn ready_tuples(guards: &Guards, store: &mut Store) -> Vec<Vec<Row>> {
    let mut tuples = vec![vec![]];
    for pattern in &guards.patterns {
        let rows = Vec::from_iter(store.live_rows(pattern.memory));
        if tuples.len() * rows.len() > TUPLES {
            return vec![];
        }
        tuples = tuples
            .iter()
            .flat_map(|it| rows.iter().map(|row| [&it[..], &[*row]].concat()))
            .collect();
    }
    tuples.retain(|tuple| {
        store.rows[FIRST_PATTERN..][..tuple.len()].copy_from_slice(tuple);
        let tests = guards.tests.iter().map(|test| &test.condition);
        guards.preconditions.iter().chain(tests).all(|test| test.holds(store))
    });
    tuples
}

impl Search {
    fn covers(&mut self, tuple: &[Row], store: &Store) -> bool {
        let agenda = &mut self.agenda;
        let heaps = agenda.gates.open_heaps().into_iter().chain([agenda.queue]);
        let mut seeks: Vec<_> = heaps.flat_map(|heap| agenda.seeks.items(heap)).collect();
        seeks.extend(agenda.fresh.iter().chain(&agenda.current));
        let is_new =
            agenda.horizons.iter().zip(tuple).any(|(horizon, row)| *row >= horizon.noticed);
        is_new
            || agenda.batch.iter().any(|it| it.starts_with(tuple))
            || seeks.into_iter().any(|id| {
                let (seek, spans) = (agenda.seeks.all[id as usize], agenda.seeks.spans(id));
                if let Some(hidden) = seek.hidden_by.and_then(|obstacle| obstacle.hidden) {
                    return spans[hidden as usize].low == tuple[hidden as usize];
                }
                let is_reached = |(pattern, row): (usize, &Row)| {
                    let is_hidden = agenda.hiding.sets[pattern]
                        .is_some_and(|it| store.hidden[it].rows.contains(row));
                    (spans[pattern].low..spans[pattern].high).contains(row)
                        && (seek.pins & pin(pattern) != 0 || !is_hidden)
                };
                tuple.iter().enumerate().all(is_reached)
                    && spans.iter().map(|span| &span.at).le(tuple)
            })
    }
}
