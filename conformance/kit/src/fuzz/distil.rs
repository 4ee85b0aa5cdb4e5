//! The `corpus` tier of `whip conform`: a few small cases that do all that a campaign's cases do.

use super::case::Case;
use super::generate::{Planner, Repertoire};
use super::shrink::written;
use super::trial::{self, Schedule, Subject, optimized};
use crate::features::{Feature, of_program};
use crate::order::Order;
use std::collections::BTreeSet;
use std::sync::Arc;
use whip_core::command::Reply;
use whip_core::ir::Program;
use whip_core::kernel::Kernel;
use whip_core::semantic_rule::SemanticRule;
use whip_reference::Reference;

/// Larger candidates are passed over, since they take long to shrink.
const SOURCE_BYTES: usize = 4000;

/// So that shrinking leaves a program that does something.
const LEAST_FIRINGS: u64 = 3;

/// The names of the semantic rules that the oracle applies, and of the features that are needed.
pub type Coverage = BTreeSet<String>;

impl Case {
    pub fn features(&self) -> BTreeSet<Feature> {
        self.features_with(&trial::programs(self).unwrap_or_default())
    }

    fn features_with(&self, programs: &[Arc<Program>]) -> BTreeSet<Feature> {
        let of_orders = self.schedule.iter().flat_map(|entry| entry.order.features());
        programs.iter().flat_map(|program| of_program(program)).chain(of_orders).collect()
    }

    /// Nothing, if a program is rejected or hardly fires.
    pub fn coverage(&self) -> Coverage {
        let Ok(programs) = trial::programs(self) else { return Coverage::new() };
        let mut oracles = vec![Reference::new(programs[0].clone())];
        let (mut live, mut firings) = (0, 0);
        for order in self.schedule.iter().map(|entry| &entry.order) {
            let Some(command) = order.command(&programs, oracles[live].export().as_ref()) else {
                continue;
            };
            let mut given_to = live;
            if matches!(order, Order::Fork(_)) {
                given_to = oracles.len();
                oracles.push(Reference::new(programs[0].clone()));
            }
            let Ok(reply) = oracles[given_to].execute(&command, &mut vec![]) else { continue };
            live = given_to;
            if let Reply::Stepped(progress) = reply {
                firings += progress.firings.iter().map(|(_, count)| count).sum::<u64>();
            }
        }
        let applied = |rule: &&SemanticRule| oracles.iter().any(|it| it.exercised(**rule) > 0);
        let rules =
            SemanticRule::ALL.iter().filter(applied).map(|it| format!("rule {}", it.name()));
        let features = self.features_with(&programs).into_iter().map(|it| format!("feature {it}"));
        rules.chain(features).filter(|_| firings >= LEAST_FIRINGS).collect()
    }
}

/// Takes the seed's case that covers most that is new for its size, shrinks it to that, and so on.
/// Gives each with its number.
pub fn distil(seed: u64, candidates: u64) -> impl Iterator<Item = (u64, Case)> {
    let planner = Planner::new(seed, Repertoire::Full);
    let size = |case: &Case| case.sources.iter().map(String::len).sum::<usize>();
    let candidate = |number: u64| {
        let plan = planner.plan(number);
        let case = Some(plan.case()).filter(|case| size(case) <= SOURCE_BYTES)?;
        let schedule = trial::run(&case, &mut plan.schedule(), Subject::Kernel(optimized)).schedule;
        let case = Case { schedule, switches_off: vec![], ..case };
        Some((number, case.coverage(), case))
    };
    let pool: Vec<_> = (1..=candidates).filter_map(candidate).collect();
    let mut covered = Coverage::new();
    std::iter::from_fn(move || {
        let gains = pool.iter().map(|(number, all, case)| (number, all - &covered, case));
        let gains = gains.filter(|(_, new, _)| !new.is_empty());
        let (number, new, case) =
            gains.max_by_key(|(_, new, case)| new.len() * SOURCE_BYTES * 100 / size(case))?;
        let covers =
            |case: &Case, _: &mut dyn Schedule| case.coverage().is_superset(&new).then(Vec::new);
        let case = written(case.clone(), &covers, &|| false);
        covered.extend(case.coverage());
        Some((
            *number,
            Case { about: format!("Shrunk from case {number} of seed {seed}."), ..case },
        ))
    })
}
