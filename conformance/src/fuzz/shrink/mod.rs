//! Makes a failing case small: first its plan, through proptest, then its text and its commands.

mod edits;
mod outline;

use super::campaign::{Campaign, Finding};
use super::case::Case;
use super::generate::Planner;
use super::trial::{self, Divergence, DivergenceKind, Trial};
use whip_core::command::Command;

/// Shrinks case `number` of a campaign, which goes wrong.
pub(super) fn shrink(campaign: &Campaign, number: u64) -> Finding {
    let Campaign { seed, subject, .. } = *campaign;
    let planner = Planner::new(seed);
    let original = planner.plan(number);
    let kind = |trial: Trial| trial.divergence.map(|divergence| divergence.kind);
    let wanted = kind(trial::run(&original.case(), &mut original.schedule(), subject));
    let plan = planner.simplest(number, |plan| {
        kind(trial::run(&plan.case(), &mut plan.schedule(), subject)) == wanted
    });

    // The plan's moves adapt to a smaller program, as a list of commands could not.
    let with_moves = |case: &Case| trial::run(case, &mut plan.schedule(), subject);
    let mut case = plan.case();
    // Only a plan is sure to be well typed: an edit could earn the rejection honestly.
    if wanted != Some(DivergenceKind::Rejection) {
        let fails = |case: &Case| kind(with_moves(case)) == wanted;
        case = reduce(reduce(case, &[as_service], fails), &[smaller_sources], fails);
        case.schedule = with_moves(&case).schedule;
        let passes: [Pass; 3] = [smaller_schedules, more_switches, smaller_sources];
        case = reduce(case, &passes, |case| case.replay(subject).map(|it| it.kind) == wanted);
    }

    let divergence = case.replay(subject).unwrap_or_else(|| Divergence {
        kind: DivergenceKind::Difference,
        report: "the case went wrong once and not again, so something is not deterministic".into(),
    });
    case.about = format!("Shrunk from case {number} of seed {seed}. {}", divergence.report);
    Finding { case, divergence }
}

/// Gives the cases that are one change smaller, those that save most first.
type Pass = fn(&Case) -> Vec<Case>;

/// Takes each smaller case that still `fails`, until no pass has one.
fn reduce(mut case: Case, passes: &[Pass], fails: impl Fn(&Case) -> bool) -> Case {
    loop {
        let before = case.clone();
        for pass in passes {
            // After a success the search goes on from the same place, not from the beginning.
            let mut tried = 0;
            while let Some((at, smaller)) =
                pass(&case).into_iter().enumerate().skip(tried).find(|(_, case)| fails(case))
            {
                (tried, case) = (at, smaller);
            }
        }
        if case == before {
            return case;
        }
    }
}

/// A service needs no terminal, so the rule that has one can then go.
fn as_service(case: &Case) -> Vec<Case> {
    let tagged = || changed(case, |case| case.source.insert_str(0, "@service "));
    case.source.starts_with("workflow").then(tagged).into_iter().collect()
}

fn smaller_sources(case: &Case) -> Vec<Case> {
    let with = |source| changed(case, |case| case.source = source);
    edits::smaller(&case.source).into_iter().map(with).collect()
}

fn more_switches(case: &Case) -> Vec<Case> {
    let switch_on = |at| changed(case, |case| drop(case.switches_off.remove(at)));
    (0..case.switches_off.len()).map(switch_on).collect()
}

fn smaller_schedules(case: &Case) -> Vec<Case> {
    let length = case.schedule.len();
    let mut smaller = vec![];
    for count in [8, 3, 2, 1] {
        for end in (count..=length).rev() {
            smaller.push(changed(case, |case| drop(case.schedule.drain(end - count..end))));
        }
    }
    for (at, entry) in case.schedule.iter().enumerate() {
        if entry.restart.is_some() {
            smaller.push(changed(case, |case| case.schedule[at].restart = None));
        }
        // One step can stand for two.
        if let Command::Step { limit: more, .. } = entry.command
            && let Some(Command::Step { now, limit }) =
                case.schedule.get(at + 1).map(|it| &it.command)
        {
            smaller.push(changed(case, |case| {
                case.schedule.remove(at);
                case.schedule[at].command = Command::Step { now: *now, limit: limit + more };
            }));
        }
    }
    smaller
}

fn changed(case: &Case, change: impl FnOnce(&mut Case)) -> Case {
    let mut case = case.clone();
    change(&mut case);
    case
}
