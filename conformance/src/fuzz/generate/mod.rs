//! Generation: a proptest strategy for plans, each of which stands for a program and a schedule.
//!
//! A plan gives the outline: the features, and how many rules, patterns, guards, statements and
//! moves there are. Each part holds the dice that decide its details, which are chosen by type from
//! what is in scope. So every plan is a well-typed program, however proptest shrinks it.

mod condition;
mod dice;
mod effect;
mod expression;
mod features;
mod program;
mod rule;
mod schedule;
mod scope;
mod statement;
mod types;
mod values;
mod world;

use super::case::Case;
use super::trial::Schedule;
use dice::Dice;
use features::Features;
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::{Config, RngAlgorithm, TestError, TestRng, TestRunner};
use schedule::{Move, Scheduler};
use whip_optimized::Switches;

#[derive(Clone, Debug)]
pub(super) struct Plan {
    features: Features,
    /// The optimizations that are switched off.
    switches_off: Vec<&'static str>,
    declarations: Dice,
    rules: Vec<RulePlan>,
    assertions: Vec<Dice>,
    opening: Dice,
    moves: Vec<Move>,
}

#[derive(Clone, Debug)]
struct RulePlan {
    heading: Dice,
    clauses: Vec<ClausePlan>,
    statements: Vec<Dice>,
}

#[derive(Clone, Debug)]
struct ClausePlan {
    pattern: Dice,
    guards: Vec<Dice>,
}

impl Plan {
    /// The program and the switches. Only a run can tell the commands.
    pub fn case(&self) -> Case {
        Case::new(self.source(), &self.switches_off)
    }

    pub fn schedule(&self) -> impl Schedule {
        Scheduler::new(self)
    }
}

/// Makes the plan of each case number.
pub(super) struct Planner {
    seed: u64,
    strategy: BoxedStrategy<Plan>,
    config: Config,
}

impl Planner {
    pub fn new(seed: u64) -> Self {
        let config =
            Config { failure_persistence: None, max_shrink_iters: 4000, ..Config::default() };
        Self { seed, strategy: plans().boxed(), config }
    }

    /// A function of the seed and `number` alone.
    pub fn plan(&self, number: u64) -> Plan {
        self.tree(&mut self.runner(number)).current()
    }

    /// The simplest plan that proptest reaches from case `number` and that still `fails`.
    pub fn simplest(&self, number: u64, fails: impl Fn(&Plan) -> bool) -> Plan {
        let mut runner = self.runner(number);
        let tree = self.tree(&mut runner);
        let test = |plan| if fails(&plan) { Err(TestCaseError::fail("")) } else { Ok(()) };
        match runner.run_one(tree, test) {
            Err(TestError::Fail(_, plan)) => plan,
            _ => self.plan(number),
        }
    }

    fn runner(&self, number: u64) -> TestRunner {
        let mut dice = Dice::new(self.seed).fork(&number.to_string());
        let seed = [dice.roll().to_le_bytes(), dice.roll().to_le_bytes()].concat();
        let random = TestRng::from_seed(RngAlgorithm::XorShift, &seed);
        TestRunner::new_with_rng(self.config.clone(), random)
    }

    fn tree(&self, runner: &mut TestRunner) -> Box<dyn ValueTree<Value = Plan>> {
        self.strategy.new_tree(runner).expect("the strategy has no filter")
    }
}

fn plans() -> impl Strategy<Value = Plan> {
    let switches = Switches::NAMES.iter().map(|name| (0.15, Just(*name)));
    // Proptest shrinks a tuple from the left, so the parts whose removal saves most come first.
    (
        parts([1.0, 1.0, 1.0, 0.8, 0.6, 0.4, 0.2].map(|chance| (chance, rules()))),
        parts([0.4, 0.2].map(|chance| (chance, Dice::strategy()))),
        parts((0..32).map(|_| (0.7, Move::strategy()))),
        parts(switches),
        Features::strategy(),
        Dice::strategy(),
        Dice::strategy(),
    )
        .prop_map(
            |(rules, assertions, moves, switches_off, features, declarations, opening)| Plan {
                features,
                switches_off,
                declarations,
                rules,
                assertions,
                opening,
                moves,
            },
        )
}

fn rules() -> impl Strategy<Value = RulePlan> {
    let clause = |guarded: f64| {
        let guards = parts([guarded, 0.2].map(|chance| (chance, Dice::strategy())));
        (guards, Dice::strategy()).prop_map(|(guards, pattern)| ClausePlan { pattern, guards })
    };
    let clauses = [(0.95, 0.4), (0.45, 0.8), (0.18, 0.9), (0.05, 0.9)];
    (
        parts([1.0, 0.6, 0.4, 0.2].map(|chance| (chance, Dice::strategy()))),
        parts(clauses.map(|(chance, guarded)| (chance, clause(guarded)))),
        Dice::strategy(),
    )
        .prop_map(|(statements, clauses, heading)| RulePlan { heading, clauses, statements })
}

/// A list in which each part is present by its own chance. Shrinking may drop any of them.
fn parts<S: Strategy>(
    parts: impl IntoIterator<Item = (f64, S)>,
) -> impl Strategy<Value = Vec<S::Value>> {
    let optional = |(chance, part)| (proptest::bool::weighted(chance), part);
    let parts: Vec<_> = parts.into_iter().map(optional).collect();
    parts.prop_map(|parts| {
        parts.into_iter().filter_map(|(present, part)| present.then_some(part)).collect()
    })
}
