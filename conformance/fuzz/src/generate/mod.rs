//! Generation: a proptest strategy for plans, each of which stands for a program and a schedule.
//!
//! A plan gives the outline: the features, and how many rules, patterns, guards, statements and
//! moves there are. Each part holds the dice that decide its details, which are chosen by type from
//! what is in scope. So every plan is a well-typed program, however proptest shrinks it.

mod action;
mod arrival;
mod condition;
mod declarations;
mod effect;
mod expression;
mod features;
mod pipeline;
mod probe;
mod resource;
mod rule;
mod schedule;
mod scope;
mod statement;
mod steering;
mod supported;
mod types;
mod values;
mod variant;

pub(super) use features::Repertoire;
pub(super) use probe::probe;
pub(super) use supported::Supported;

use features::Features;
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::{Config, RngAlgorithm, TestError, TestRng, TestRunner};
use schedule::{Move, Scheduler};
use variant::Variant;
use whip_conformance::dice::Dice;
use whip_conformance::differential::{Recording, Schedule};
use whip_optimized::Switches;

#[derive(Clone, Debug)]
pub(super) struct Plan {
    features: Features,
    /// The optimizations that are switched off.
    switches_off: Vec<&'static str>,
    declarations: Dice,
    rules: Vec<RulePlan>,
    assertions: Vec<Dice>,
    /// The edits that make each program that a revision may switch to.
    variants: Vec<Vec<Dice>>,
    opening: Dice,
    moves: Vec<Move>,
    /// Each round after 0 plays the same programs with other dice for its moves and switches.
    round: u64,
}

#[derive(Clone, Debug)]
struct RulePlan {
    /// Whether its patterns match full classes, and its guards mostly relate two of them.
    is_join: bool,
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
    /// The programs and the switches. Only a run can tell the commands.
    pub fn case(&self) -> Recording {
        Recording::new(self.programs().iter().map(Variant::source).collect(), &self.switches_off())
    }

    /// Becomes the plan of the next round, and makes its `case` follow.
    pub fn advance(&mut self, case: &mut Recording) {
        self.round += 1;
        *case = Recording::new(std::mem::take(&mut case.sources), &self.switches_off());
    }

    fn switches_off(&self) -> Vec<&'static str> {
        if self.round == 0 {
            return self.switches_off.clone();
        }
        let mut dice = self.opening.fork("switches").nth(self.round);
        // A fault in the plain path of one optimization may need another to be off too.
        let percent = dice.pick(&[0, 10, 15, 15, 15, 50]);
        Switches::NAMES.iter().copied().filter(|_| dice.chance(percent)).collect()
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
    /// How many cases in a row have the same programs.
    pub rounds: u64,
}

impl Planner {
    pub fn new(seed: u64, repertoire: Repertoire) -> Self {
        let config =
            Config { failure_persistence: None, max_shrink_iters: 4000, ..Config::default() };
        Self { seed, strategy: plans(repertoire).boxed(), config, rounds: 1 }
    }

    /// The case depends on the seed and `number` alone, so cases can run in any order.
    pub fn plan(&self, number: u64) -> Plan {
        self.in_round_of(number, self.tree(&mut self.runner(number)).current())
    }

    /// The simplest plan that proptest reaches from case `number` and that still `fails`.
    pub fn simplest(&self, number: u64, fails: impl Fn(&Plan) -> bool) -> Plan {
        let mut runner = self.runner(number);
        let tree = self.tree(&mut runner);
        let test = |plan| match fails(&self.in_round_of(number, plan)) {
            true => Err(TestCaseError::fail("")),
            false => Ok(()),
        };
        match runner.run_one(tree, test) {
            Err(TestError::Fail(_, plan)) => self.in_round_of(number, plan),
            _ => self.plan(number),
        }
    }

    fn in_round_of(&self, number: u64, plan: Plan) -> Plan {
        Plan { round: (number - 1) % self.rounds, ..plan }
    }

    /// Proptest draws only the outline of a plan, and its seed comes from our own dice.
    fn runner(&self, number: u64) -> TestRunner {
        let mut dice = Dice::new(self.seed).fork(&number.div_ceil(self.rounds).to_string());
        let seed = [dice.roll().to_le_bytes(), dice.roll().to_le_bytes()].concat();
        let random = TestRng::from_seed(RngAlgorithm::XorShift, &seed);
        TestRunner::new_with_rng(self.config.clone(), random)
    }

    fn tree(&self, runner: &mut TestRunner) -> Box<dyn ValueTree<Value = Plan>> {
        self.strategy.new_tree(runner).expect("most plans pass the filter")
    }
}

fn plans(repertoire: Repertoire) -> impl Strategy<Value = Plan> {
    unfiltered_plans(repertoire).prop_filter(
        "the declared features",
        move |plan| match repertoire {
            Repertoire::Supported(supported) => supported.covers(plan),
            _ => true,
        },
    )
}

fn unfiltered_plans(repertoire: Repertoire) -> impl Strategy<Value = Plan> {
    // The switches are our optimized kernel's, and no adapter's.
    let switches =
        if matches!(repertoire, Repertoire::Supported(_)) { &[] } else { Switches::NAMES };
    // Proptest shrinks a tuple from the left, so the parts whose removal saves most come first.
    (
        parts([0.95, 0.5, 0.15].map(|chance| (chance, dice([1.0, 0.7, 0.5, 0.3])))),
        parts([1.0, 1.0, 1.0, 1.0, 0.6, 0.3, 0.1].map(|chance| (chance, rules()))),
        dice([0.4, 0.2]),
        parts((0..28).map(|_| (0.7, Move::strategy()))),
        parts(switches.iter().map(|switch| (0.15, Just(*switch)))),
        Features::strategy(repertoire),
        any_dice(),
        any_dice(),
    )
        .prop_map(
            |(
                variants,
                rules,
                assertions,
                moves,
                switches_off,
                features,
                declarations,
                opening,
            )| Plan {
                features: features.maybe_pipeline(declarations.fork("pipeline")),
                switches_off,
                declarations,
                rules,
                assertions,
                variants,
                opening,
                moves,
                round: 0,
            },
        )
}

fn rules() -> impl Strategy<Value = RulePlan> {
    // For each clause: its chance, and those of its guards.
    let narrow = [(0.95, [0.35, 0.1]), (0.45, [0.8, 0.2]), (0.12, [0.9, 0.3]), (0.03, [0.9, 0.3])];
    let wide = [(1.0, [0.1, 0.05]), (1.0, [0.5, 0.2]), (0.9, [1.0, 0.8]), (0.2, [1.0, 0.8])];
    prop_oneof![85 => rules_with(narrow, false), 15 => rules_with(wide, true)]
}

fn rules_with(clauses: [(f64, [f64; 2]); 4], is_join: bool) -> impl Strategy<Value = RulePlan> {
    let clause = |guards: [f64; 2]| {
        (dice(guards), any_dice()).prop_map(|(guards, pattern)| ClausePlan { pattern, guards })
    };
    let clauses = parts(clauses.map(|(chance, guards)| (chance, clause(guards))));
    (dice([1.0, 0.6, 0.4, 0.2]), clauses, any_dice()).prop_map(
        move |(statements, clauses, heading)| RulePlan { is_join, heading, clauses, statements },
    )
}

/// A smaller seed makes nothing simpler, so dice do not shrink.
fn any_dice() -> impl Strategy<Value = Dice> {
    any::<u64>().no_shrink().prop_map(Dice::new)
}

fn dice<const N: usize>(chances: [f64; N]) -> impl Strategy<Value = Vec<Dice>> {
    parts(chances.map(|chance| (chance, any_dice())))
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
