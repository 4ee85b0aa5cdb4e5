//! The `corpus` tier of `whip conform`: a few small cases that do all that a campaign's cases do.

use crate::generate::{Planner, Repertoire};
use crate::shrink::written;
use std::collections::BTreeSet;
use whip_conformance::differential::{self, Recording, Schedule, Subject, optimized};
use whip_conformance::order::Order;
use whip_core::command::Reply;
use whip_core::kernel::Kernel;
use whip_core::semantic_rule::SemanticRule;
use whip_reference::Reference;

/// Larger candidates are passed over, since they take long to shrink.
const SOURCE_BYTES: usize = 4000;

/// So that shrinking leaves a program that does something.
const LEAST_FIRINGS: u64 = 3;

/// The names of the semantic rules that the oracle applies, and of the features that are needed.
type Coverage = BTreeSet<String>;

/// A case covers nothing if a program is rejected or hardly fires.
fn coverage(case: &Recording) -> Coverage {
    let Ok(programs) = differential::programs(case) else { return Coverage::new() };
    let mut oracles = vec![Reference::new(programs[0].clone())];
    let (mut live, mut firings) = (0, 0);
    for order in case.schedule.iter().map(|entry| &entry.order) {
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
    let rules = SemanticRule::ALL.iter().filter(applied).map(|it| format!("rule {}", it.name()));
    let features = case.features().into_iter().map(|it| format!("feature {it}"));
    rules.chain(features).filter(|_| firings >= LEAST_FIRINGS).collect()
}

/// Takes the seed's case that covers most that is new for its size, shrinks it to that, and so on.
/// Gives each with its number.
pub fn distil(seed: u64, candidates: u64) -> impl Iterator<Item = (u64, Recording)> {
    let planner = Planner::new(seed, Repertoire::Full);
    let size = |case: &Recording| case.sources.iter().map(String::len).sum::<usize>();
    let candidate = |number: u64| {
        let plan = planner.plan(number);
        let case = Some(plan.case()).filter(|case| size(case) <= SOURCE_BYTES)?;
        let schedule =
            differential::run(&case, &mut plan.schedule(), Subject::Kernel(optimized)).schedule;
        let case = Recording { schedule, switches_off: vec![], ..case };
        Some((number, coverage(&case), case))
    };
    let pool: Vec<_> = (1..=candidates).filter_map(candidate).collect();
    let mut covered = Coverage::new();
    std::iter::from_fn(move || {
        let gains = pool.iter().map(|(number, all, case)| (number, all - &covered, case));
        let gains = gains.filter(|(_, new, _)| !new.is_empty());
        let (number, new, case) =
            gains.max_by_key(|(_, new, case)| new.len() * SOURCE_BYTES * 100 / size(case))?;
        let covers = |case: &Recording, _: &mut dyn Schedule| {
            coverage(case).is_superset(&new).then(Vec::new)
        };
        let case = written(case.clone(), &covers, &|| false);
        covered.extend(coverage(&case));
        Some((
            *number,
            Recording { about: format!("Shrunk from case {number} of seed {seed}."), ..case },
        ))
    })
}

#[test]
fn the_corpus_applies_every_semantic_rule() {
    use whip_conformance::suite::{Bundle, Case, Tier};
    let case = |it: Bundle| Case::try_from(it).unwrap().recording().unwrap();
    let cases = Tier::Corpus.embedded().into_iter().map(case);
    let covered: BTreeSet<_> = cases.flat_map(|case| coverage(&case)).collect();
    for rule in SemanticRule::ALL {
        let advice = "run `cargo run -p whip-fuzz --example corpus`";
        assert!(
            covered.contains(&format!("rule {}", rule.name())),
            "{rule:?} is left out: {advice}"
        );
    }
}
