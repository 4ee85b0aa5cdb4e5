//! Keeps generation within the features of the language that an adapter declares.

use super::Plan;
use super::features::Feature;
use std::collections::BTreeSet;
use whip_conformance::differential::programs;
use whip_conformance::features::{Feature as Part, of_program};

/// What each of the generator's features can bring into a program or a schedule.
fn needs(feature: Feature) -> &'static [Part] {
    use Part::*;
    match feature {
        Feature::Floats => &[Floats],
        Feature::Times | Feature::Durations => &[TimeValues],
        Feature::SumEnums => &[Variants, Floats],
        Feature::ConditionalFields => &[Variants],
        Feature::Arrays | Feature::Maps => &[Collections],
        Feature::Joins => &[Joins],
        Feature::Arithmetic => &[Arithmetic],
        Feature::Queries | Feature::MostlyQueries | Feature::Endings => &[Queries],
        Feature::EffectQueries => &[Queries, Effects],
        Feature::Rounding => &[Arithmetic, Rounding],
        Feature::Aggregates => &[Queries, Aggregates],
        Feature::LateHandlers => &[Effects, LateHandlers],
        Feature::FanOut => &[Effects, Coercions, Collections, FanOut],
        Feature::Templates => &[Templates],
        Feature::Turns => &[Effects, Agents],
        Feature::Coercions => &[Effects, Coercions],
        Feature::Timers => &[Effects, Timers, TimeValues],
        Feature::Timeouts => &[Effects, Timers],
        Feature::Cancels | Feature::FailureHandlers | Feature::RuntimeFacts => &[Effects],
        Feature::Pauses | Feature::Cancellation => &[Pause],
        Feature::ClosedFirings => &[Effects, Pause],
        Feature::Retries | Feature::Losses => &[Effects, Retry],
        Feature::Cuts | Feature::Forks => &[Timelines],
        Feature::Revisions => &[Revisions],
        Feature::Flows | Feature::TypedActions => &[Effects, Scopes],
        Feature::Regions => &[Effects, Scopes, Regions],
        Feature::Asks => &[Effects, Scopes, Inbox],
        Feature::Children => &[Effects, Children, Notices],
        Feature::Signals | Feature::Sources => &[Effects, Signals],
        Feature::Commands => &[Effects, Exec, Templates, Collections],
        Feature::Channels => &[Effects, Channels, Collections],
        Feature::Queues => &[Effects, Trackers],
        Feature::Leases | Feature::Counters | Feature::Ledgers => &[Effects, Coordination],
        Feature::Exports => &[Effects, Files, Queries],
        Feature::Withdrawals => &[Admission],
        _ => &[],
    }
}

/// A set of the language's features.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Supported(u64);

impl Supported {
    pub fn new(parts: &BTreeSet<Part>) -> Self {
        Self(parts.iter().map(|part| 1 << *part as u64).sum())
    }

    pub(super) fn has(self, part: Part) -> bool {
        self.0 & (1 << part as u64) != 0
    }

    pub(super) fn allows(self, feature: Feature) -> bool {
        needs(feature).iter().all(|part| self.has(*part))
    }

    /// A few constructs, such as the length of a string, belong to no feature of the generator.
    /// A program that is rejected is a finding, so it stays.
    pub(super) fn covers(self, plan: &Plan) -> bool {
        let programs = programs(&plan.case()).into_iter().flatten();
        programs.flat_map(|program| of_program(&program)).all(|part| self.has(part))
    }
}

#[test]
fn most_plans_keep_to_what_is_declared_without_being_drawn_again() {
    use super::Repertoire;
    use Part::*;
    let mut dice = whip_conformance::dice::Dice::new(1);
    for parts in [&[][..], &[Joins, Queries, Arithmetic], &[Effects, Agents, Floats, Revisions]] {
        let supported = Supported::new(&parts.iter().copied().collect());
        let mut draw = || Plan::draw(Repertoire::Supported(supported), &mut dice);
        let covered = (0..30).filter(|_| draw().is_supported()).count();
        assert!(covered >= 20, "{covered} of 30 with {parts:?}");
    }
}
