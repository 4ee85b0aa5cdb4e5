//! Makes a failing case small: first its plan, through proptest, then its text and its commands.

pub(super) mod edits;
mod outline;
mod probe;

pub(super) use probe::{probe, without_idle_parts};

use super::campaign::{Campaign, Finding};
use super::case::{Case, Entry};
use super::generate::Plan;
use super::trial::{self, Divergence, DivergenceKind, Schedule};
use crate::order::{Fork, Order, Revise};
use std::cell::RefCell;
use whip_core::command::{CancelPolicy, Command};
use whip_maude::MaudeError;

/// Shrinks case `number` of a campaign, which goes wrong.
pub(super) fn shrink(campaign: &Campaign, number: u64) -> Finding {
    let Campaign { seed, subject, .. } = *campaign;
    let planner = campaign.planner();
    let original = planner.plan(number);
    let first = trial::run(&original.case(), &mut original.schedule(), subject);
    // Each smaller case that still failed would cost the whole wait again.
    if let Some(divergence) = first.divergence.clone()
        && divergence.report == MaudeError::TimedOut.to_string()
    {
        let about = format!("Case {number} of seed {seed}. {}", divergence.report);
        let case = Case { about, schedule: first.schedule, ..original.case() };
        return Finding { case, divergence };
    }
    let wanted = first.divergence.map(|divergence| divergence.kind);
    let failing = |case: &Case, schedule: &mut dyn Schedule| {
        let trial = trial::run(case, schedule, subject);
        (trial.divergence.map(|it| it.kind) == wanted).then_some(trial.schedule)
    };
    let plan =
        planner.simplest(number, |plan| failing(&plan.case(), &mut plan.schedule()).is_some());
    // Only a plan is sure to be well typed: an edit could earn the rejection honestly.
    let mut case = match wanted {
        Some(DivergenceKind::Rejection) => plan.case(),
        _ => planned(&plan, &failing, &|| false),
    };

    let divergence = case.replay(subject).unwrap_or_else(|| Divergence {
        kind: DivergenceKind::Difference,
        report: "the case went wrong once and not again, so something is not deterministic".into(),
    });
    case.about = format!("Shrunk from case {number} of seed {seed}. {}", divergence.report);
    Finding { case, divergence }
}

/// Runs a case under a schedule. Gives the commands that it took, if it still goes wrong.
type Failing<'a> = &'a dyn Fn(&Case, &mut dyn Schedule) -> Option<Vec<Entry>>;

/// Shrinks the case of a plan, until nothing helps or the budget `is_spent`.
pub(super) fn planned(plan: &Plan, failing: Failing, is_spent: &dyn Fn() -> bool) -> Case {
    // The plan's moves adapt to a smaller program, as a list of commands could not.
    let taken = RefCell::new(vec![]);
    let fails =
        |case: &Case| failing(case, &mut plan.schedule()).map(|it| taken.replace(it)).is_some();
    let mut case = plan.case();
    fails(&case);
    case = reduce(case, &[fewer_programs, as_service], fails, is_spent);
    case = reduce(case, &[smaller_together, smaller_sources], fails, is_spent);
    case.schedule = taken.into_inner();
    written(case, failing, is_spent)
}

/// Likewise, for a case whose commands are written down.
pub(super) fn written(case: Case, failing: Failing, is_spent: &dyn Fn() -> bool) -> Case {
    let passes: [Pass; 6] = [
        smaller_schedules,
        fewer_programs,
        plainer_orders,
        more_switches,
        smaller_together,
        smaller_sources,
    ];
    let fails = |case: &Case| failing(case, &mut Some(case.schedule.clone())).is_some();
    reduce(case, &passes, fails, is_spent)
}

/// Gives the cases that are one change smaller, those that save most first.
type Pass = fn(&Case) -> Vec<Case>;

/// Takes each smaller case that still `fails`, until no pass has one.
fn reduce(
    mut case: Case,
    passes: &[Pass],
    fails: impl Fn(&Case) -> bool,
    is_spent: &dyn Fn() -> bool,
) -> Case {
    loop {
        let before = case.clone();
        for pass in passes {
            // After a success the search goes on from the same place, not from the beginning.
            let mut tried = 0;
            while !is_spent()
                && let Some((at, smaller)) =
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
    let untagged = (0..case.sources.len()).filter(|at| case.sources[*at].starts_with("workflow"));
    untagged.map(|at| changed(case, |case| case.sources[at].insert_str(0, "@service "))).collect()
}

/// Drops a program. The revisions to it go to the program before it, or else to the next.
fn fewer_programs(case: &Case) -> Vec<Case> {
    let without = |at: usize| {
        changed(case, |case| {
            case.sources.remove(at);
            for entry in &mut case.schedule {
                if let Order::Revise(revise) = &mut entry.order
                    && revise.program > at.max(1)
                {
                    revise.program -= 1;
                }
            }
        })
    };
    (0..case.sources.len()).rev().filter(|_| case.sources.len() > 1).map(without).collect()
}

fn smaller_sources(case: &Case) -> Vec<Case> {
    let of_one = |at: usize| {
        let with = move |source| changed(case, |case| case.sources[at] = source);
        edits::smaller(&case.sources[at]).into_iter().map(with)
    };
    (0..case.sources.len()).flat_map(of_one).collect()
}

/// A class or a contract that changed in one program alone would get the revision refused.
fn smaller_together(case: &Case) -> Vec<Case> {
    let with = |sources| changed(case, |case| case.sources = sources);
    edits::smaller_together(&case.sources).into_iter().map(with).collect()
}

/// Takes a carry or the cancel policy out of a revision, or the cut out of a fork.
fn plainer_orders(case: &Case) -> Vec<Case> {
    let mut plainer = vec![];
    for (at, entry) in case.schedule.iter().enumerate() {
        let mut orders = vec![];
        match &entry.order {
            Order::Fork(fork) => orders.push(Order::Fork(Fork { cut: None, ..fork.clone() })),
            Order::Revise(revise) => {
                orders.push(Order::Revise(Revise { cancel: CancelPolicy::Keep, ..revise.clone() }));
                orders.extend(revise.carry.keys().map(|rule| {
                    let mut revise = revise.clone();
                    revise.carry.remove(rule);
                    Order::Revise(revise)
                }));
            }
            Order::Plain(_) => {}
        }
        let orders = orders.into_iter().filter(|order| *order != entry.order);
        plainer.extend(orders.map(|order| changed(case, |case| case.schedule[at].order = order)));
    }
    plainer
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
        if let Order::Plain(Command::Step { limit: more, .. }) = entry.order
            && let Some(Order::Plain(Command::Step { now, limit })) =
                case.schedule.get(at + 1).map(|it| &it.order)
        {
            smaller.push(changed(case, |case| {
                case.schedule.remove(at);
                case.schedule[at].order =
                    Order::Plain(Command::Step { now: *now, limit: limit + more });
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
