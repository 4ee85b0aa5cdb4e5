//! Keeps each case cheap, whatever its program does: the oracle's nested loops grow quickly.

use super::features::{Feature, Features, Repertoire};
use whip_conformance::dice::Dice;
use whip_core::ir::{Expr, Program, Source};
use whip_core::state::Snapshot;

pub(super) struct Budget {
    /// The firing limits that a step may have, in ascending order.
    limits: &'static [u64],
    firings: u64,
    /// How often the oracle may apply a semantic rule.
    work: u64,
    /// How many effects there may be, if every firing requests all that its rule can.
    effects: u64,
}

impl Budget {
    pub fn of(features: Features) -> Self {
        // Maude looks through all effects for each block at each move, which is cubic.
        let effects = if features.repertoire == Repertoire::Basic { 200 } else { u64::MAX };
        match features.has(Feature::Crowds) {
            _ if features.is_pipeline => {
                Self { limits: &[1, 7, 25, 60], firings: 200, work: 40_000, effects }
            }
            true => Self { limits: &[1, 5, 10, 20, 40], firings: 200, work: 40_000, effects },
            false => {
                Self { limits: &[0, 1, 1, 2, 3, 3, 5, 8, 14], firings: 60, work: 6_000, effects }
            }
        }
    }

    /// A firing limit for the next step, or `None` if the case has cost enough.
    pub fn limit(
        &self,
        program: &Program,
        state: &Snapshot,
        work: u64,
        mut dice: Dice,
    ) -> Option<u64> {
        if work > self.work || state.last_firing > self.firings {
            return None;
        }
        // A long first step gets several rules going before a failure can end the instance.
        let is_long = state.last_firing == 0 && dice.chance(70);
        let wished =
            if is_long { self.limits[self.limits.len() - 1] } else { dice.pick(self.limits) };
        let requests = program.rules.iter().map(|rule| rule.requests().count() as u64).max();
        let affordable = |limit: &u64| {
            longest_search(program, state, *limit) <= 4 * self.work
                && (state.firings.len() as u64 + limit) * requests.unwrap_or(0) <= self.effects
        };
        [wished, wished.div_ceil(4)].into_iter().find(affordable)
    }
}

/// About how many rows a search for a ready tuple can visit, once each class has `growth` more.
fn longest_search(program: &Program, state: &Snapshot, growth: u64) -> u64 {
    let facts =
        |name: &str| state.facts.iter().filter(|fact| *fact.name == *name).count() as u64 + growth;
    let rows = |source: &Source| match source {
        Source::Facts(name) => facts(name),
        Source::Effects(_) => state.effects.len() as u64 + growth,
    };
    let of_rules = program.rules.iter().map(|rule| {
        let tuples: u64 = rule.patterns.iter().map(|pattern| facts(&pattern.fact)).product();
        tuples * (1 + rule.guards.iter().map(|guard| visits(guard, &rows)).sum::<u64>())
    });
    of_rules.sum()
}

/// The rows that the queries in an expression visit.
fn visits(expression: &Expr, rows: &dyn Fn(&Source) -> u64) -> u64 {
    let inside: u64 = expression.operands().into_iter().map(|it| visits(it, rows)).sum();
    if let Expr::Count(query) = expression { rows(&query.source) * (1 + inside) } else { inside }
}
