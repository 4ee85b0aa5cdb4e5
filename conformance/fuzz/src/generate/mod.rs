//! The generator. It draws plans, each of which stands for a program and a schedule.
//!
//! A plan gives the outline: the features, and how many rules, patterns, guards, statements and
//! moves there are. Each part holds the dice that decide its details, which are chosen by type from
//! what is in scope. So every plan is a well-typed program, whatever the shrinker takes out of it.

mod action;
mod aggregate;
mod arrival;
mod calculation;
mod condition;
mod declarations;
mod effect;
mod expression;
mod features;
mod handlers;
mod include;
mod outside;
mod pattern;
mod pipeline;
mod probe;
mod real;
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
pub(super) use include::split_into_files;
pub(super) use probe::probe;
pub(super) use supported::Supported;
pub(super) use values::{START_MILLIS, fitting};

use crate::shrink::{Pass, changed};
use features::Features;
use schedule::{Move, Scheduler};
use variant::Variant;
use whip_conformance::dice::Dice;
use whip_conformance::differential::{Recording, Schedule};
use whip_optimized::Switches;

#[derive(Clone, Debug, PartialEq)]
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

#[derive(Clone, Debug, PartialEq)]
struct RulePlan {
    /// Whether its patterns match full classes, and its guards mostly relate two of them.
    is_join: bool,
    heading: Dice,
    clauses: Vec<ClausePlan>,
    statements: Vec<Dice>,
}

#[derive(Clone, Debug, PartialEq)]
struct ClausePlan {
    pattern: Dice,
    guards: Vec<Dice>,
}

impl Plan {
    /// The programs and the switches. Only a run can tell the commands.
    pub fn case(&self) -> Recording {
        Recording::new(self.programs().iter().map(Variant::source).collect(), &self.switches_off())
    }

    /// Becomes the plan of another round, and makes its `case` follow.
    pub fn turn_to(&mut self, round: u64, case: &mut Recording) {
        self.round = round;
        *case = Recording::new(std::mem::take(&mut case.sources), &self.switches_off());
    }

    fn switches_off(&self) -> Vec<&'static str> {
        if self.round == 0 || matches!(self.features.repertoire, Repertoire::Supported(_)) {
            return self.switches_off.clone();
        }
        let mut dice = self.opening.fork("switches").nth(self.round);
        // A fault in the plain path of one optimization may need another to be off too.
        let percent = dice.pick(&[0, 10, 15, 15, 15, 50]);
        // Only without its thresholds does the kernel use all its structures on so few facts.
        let is_off = |name: &&str| dice.chance(if *name == "thresholds" { 50 } else { percent });
        Switches::NAMES.iter().copied().filter(is_off).collect()
    }

    pub fn schedule(&self) -> impl Schedule {
        Scheduler::new(self)
    }
}

/// Makes the plan of each case number.
#[derive(PartialEq)]
pub(super) struct Planner {
    pub seed: u64,
    pub repertoire: Repertoire,
    /// How many cases in a row have the same programs.
    pub rounds: u64,
}

impl Planner {
    pub fn new(seed: u64, repertoire: Repertoire) -> Self {
        Self { seed, repertoire, rounds: 1 }
    }

    /// The plan depends on the seed and `number` alone, so cases can run in any order.
    pub fn plan(&self, number: u64) -> Plan {
        let mut dice = Dice::new(self.seed).nth(number.div_ceil(self.rounds));
        let mut plans = std::iter::repeat_with(|| Plan::draw(self.repertoire, &mut dice));
        let plan = plans.find(Plan::is_supported).expect("the plans have no end");
        Plan { round: (number - 1) % self.rounds, ..plan }
    }
}

/// The program of a numbered case, which may use any part of the language.
pub fn generated_source(seed: u64, number: u64) -> String {
    Planner::new(seed, Repertoire::Full).plan(number).case().sources.remove(0)
}

impl Plan {
    fn draw(repertoire: Repertoire, dice: &mut Dice) -> Self {
        // The switches are our optimized kernel's, and no adapter's.
        let switches =
            if matches!(repertoire, Repertoire::Supported(_)) { &[] } else { Switches::NAMES };
        Self {
            features: Features::draw(repertoire, dice),
            switches_off: switches.iter().copied().filter(|_| dice.chance(15)).collect(),
            declarations: dice.split(),
            rules: some_of(&[100, 100, 100, 100, 90, 50, 20], dice, RulePlan::draw),
            assertions: some_of(&[40, 20], dice, Dice::split),
            variants: some_of(&[95, 50, 15], dice, |dice| {
                some_of(&[100, 70, 50, 30], dice, Dice::split)
            }),
            opening: dice.split(),
            moves: some_of(&[70; 28], dice, Move::draw),
            round: 0,
        }
    }

    /// Whether the implementation under test has all that the plan's programs use.
    pub fn is_supported(&self) -> bool {
        match self.features.repertoire {
            Repertoire::Supported(supported) => supported.covers(self),
            _ => true,
        }
    }

    /// The ways to make a plan smaller. Those that save most come first.
    pub const SMALLER: [Pass<Self>; 7] = [
        |plan| plan.without_each(|it| &mut it.variants),
        |plan| {
            let edits = |at: usize| plan.without_each(move |it| &mut it.variants[at]);
            (0..plan.variants.len()).flat_map(edits).collect()
        },
        |plan| plan.without_each(|it| &mut it.rules),
        |plan| (0..plan.rules.len()).flat_map(|at| plan.with_smaller_rule(at)).collect(),
        |plan| {
            let assertions = plan.without_each(|it| &mut it.assertions);
            let moves = plan.without_each(|it| &mut it.moves);
            [assertions, moves, plan.without_each(|it| &mut it.switches_off)].concat()
        },
        |plan| {
            let later = (0..plan.moves.len()).filter(|at| plan.moves[*at].choice > 0);
            later.map(|at| changed(plan, |it| it.moves[at].choice = 0)).collect()
        },
        |plan| plan.features.fewer().map(|features| Self { features, ..plan.clone() }).collect(),
    ];

    fn with_smaller_rule(&self, at: usize) -> Vec<Self> {
        let mut plans = self.without_each(|it| &mut it.rules[at].statements);
        plans.extend(self.without_each(|it| &mut it.rules[at].clauses));
        for clause in 0..self.rules[at].clauses.len() {
            plans.extend(self.without_each(|it| &mut it.rules[at].clauses[clause].guards));
        }
        plans
    }

    /// Gives a plan for each item of a list, in which that item is missing.
    fn without_each<T>(&self, list: impl Fn(&mut Self) -> &mut Vec<T>) -> Vec<Self> {
        let length = list(&mut self.clone()).len();
        (0..length).map(|at| changed(self, |plan| drop(list(plan).remove(at)))).collect()
    }
}

impl RulePlan {
    fn draw(dice: &mut Dice) -> Self {
        // Each clause has its own chance in a hundred, and so has each of its two guards.
        let narrow = [(95, [35, 10]), (45, [80, 20]), (12, [90, 30]), (3, [90, 30])];
        let wide = [(100, [10, 5]), (100, [50, 20]), (90, [100, 80]), (20, [100, 80])];
        let is_join = dice.chance(15);
        let mut clauses = vec![];
        for (percent, guards) in if is_join { wide } else { narrow } {
            if dice.chance(percent) {
                let guards = some_of(&guards, dice, Dice::split);
                clauses.push(ClausePlan { pattern: dice.split(), guards });
            }
        }
        let statements = some_of(&[100, 60, 40, 20], dice, Dice::split);
        Self { is_join, heading: dice.split(), clauses, statements }
    }
}

/// Draws a list in which each item is present by its own chance in a hundred.
fn some_of<T>(percents: &[usize], dice: &mut Dice, item: impl Fn(&mut Dice) -> T) -> Vec<T> {
    let draw = |percent: &usize| dice.chance(*percent).then(|| item(dice));
    percents.iter().filter_map(draw).collect()
}
