//! Cases for a binary. Each run costs processes, and the first fault hides the rest, so they are
//! small: a rule or two, few features, and nothing that the run does not use.

use super::features::{Feature, Features, Repertoire};
use super::values::ValueSource;
use super::{Plan, Planner};
use crate::binary::{Action, Probe};
use crate::shrink;
use whip_conformance::dice::Dice;
use whip_conformance::differential::root;
use whip_core::ir::Type;
use whip_core::state::Settled;
use whip_core::value::Value;

/// The case depends on the seed and `number` alone, so cases can run in any order.
pub(crate) fn probe(seed: u64, number: u64) -> Probe {
    let mut dice = Dice::new(seed).fork(&format!("probe {number}"));
    let planner = Planner::new(dice.roll(), Repertoire::CommandLine);
    let wants_effects = dice.chance(55);
    let mut drafts =
        (1..).filter_map(|draft| draft_of(planner.plan(draft), wants_effects, dice.split()));
    drafts.next().expect("some plan does something")
}

fn draft_of(mut plan: Plan, wants_effects: bool, mut dice: Dice) -> Option<Probe> {
    plan.features = plan.features.thinned(dice.pick(&[30, 45, 60]), dice.split());
    // These change how a whole rule is read, so a fault in one would hide most of the language.
    for feature in [Feature::Flows, Feature::InlineActions, Feature::TypedActions, Feature::Regions]
    {
        if plan.features.has(feature) && dice.chance(70) {
            plan.features.flip(feature);
        }
    }
    let kind = dice.pick(&[Feature::Turns, Feature::Turns, Feature::Coercions, Feature::Timers]);
    if wants_effects && !plan.features.has(kind) {
        plan.features.flip(kind);
    }
    // The first places are for rules that hold back, so the last are kept as often.
    let kept = dice.pick(&[1, 1, 2, 2, 3]);
    let skipped = dice.below(plan.rules.len() - kept + 1);
    plan.assertions.clear();
    for rule in &mut plan.rules {
        rule.clauses.truncate(dice.pick(&[1, 1, 2]));
        rule.clauses.iter_mut().for_each(|clause| clause.guards.truncate(1));
        rule.statements.truncate(dice.pick(&[1, 2, 2, 3]));
    }
    let mut variant = plan.programs().swap_remove(0);
    variant.rules = variant.rules.drain(skipped..skipped + kept).collect();
    let source = variant.source();

    let program = whip_compiler::compile(&source, root(&source)).program?;
    let outside = ValueSource { program: &program, features: plan.features };
    let input = program.inputs.iter().map(|it| (&*it.name, outside.fitting(&it.ty, dice.split())));
    let input = Value::object(input).to_plain();
    let has_effects = program.rules.iter().any(|rule| rule.requests().next().is_some());
    let script = script(outside, source.contains("1s") || source.contains("\"PT1"), &mut dice);
    let probe = Probe { source, input, script };
    if (wants_effects && !has_effects) || probe.dry_run().ok()?.commits.is_empty() {
        return None;
    }
    let probe = shrink::without_idle_parts(&probe, |_| true);
    probe.dry_run().is_ok().then_some(probe)
}

fn script(outside: ValueSource, has_short_delays: bool, dice: &mut Dice) -> Vec<Action> {
    let mut script = vec![Action::Step];
    for _ in 0..3 {
        script.extend(operations(outside, dice));
        let fails = outside.features.has(Feature::Failures) && dice.chance(70);
        let bad = dice.pick(&[Settled::Failed, Settled::TimedOut, Settled::Cancelled]);
        script.extend(has_short_delays.then_some(Action::Sleep));
        script.extend([Action::Worker(if fails { bad } else { Settled::Completed }), Action::Step]);
    }
    script
}

/// What an operator or a sender does between a step and a pass.
fn operations(outside: ValueSource, dice: &mut Dice) -> Vec<Action> {
    let mut actions = vec![];
    for name in &outside.program.resources.signals {
        for _ in 0..dice.below(3) {
            let data = outside.fitting(&Type::Class(name.clone()), dice.split()).to_plain();
            let delivery = dice.pick(&["one", "two", "three"]).into();
            actions.push(Action::Signal { name: name.to_string(), data, delivery });
        }
    }
    let mut uses =
        |feature, percent| Features::has(outside.features, feature) && dice.chance(percent);
    let cut = || "a".to_string();
    let chances = [
        (Feature::Pauses, 50, Action::Pause),
        (Feature::Pauses, 60, Action::Resume),
        (Feature::Cuts, 40, Action::Restore(cut())),
        (Feature::Cuts, 60, Action::Checkpoint(cut())),
        (Feature::Cancellation, 40, Action::Cancel),
    ];
    actions.extend(chances.into_iter().filter(|it| uses(it.0, it.1)).map(|it| it.2));
    actions
}
