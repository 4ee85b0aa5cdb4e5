//! The shrinker. [`reduce`] is its one search, and `edits` has the changes to a program's text that
//! every target draws on. A generated case is shrunk first as a plan, and then as text and commands.

pub(super) mod edits;
pub mod own;
mod probe;

pub(super) use probe::{probe, without_idle_parts};

use crate::generate::Plan;
use std::cell::RefCell;
use whip_conformance::differential::{Entry, Recording, Schedule};
use whip_conformance::order::{Fork, Order, Revise};
use whip_core::command::{CancelPolicy, Command};

/// Runs a case under a schedule. Gives the commands that it took, if it still goes wrong.
type Failing<'a> = &'a dyn Fn(&Recording, &mut dyn Schedule) -> Option<Vec<Entry>>;

/// Shrinks `case`, which was made from `plan`, until nothing helps or the budget `is_spent`.
pub(super) fn generated(
    case: Recording,
    plan: Plan,
    is_rejection: bool,
    failing: Failing,
    is_spent: &dyn Fn() -> bool,
) -> Recording {
    // The best is kept as it goes, since a spent budget cannot pay for a run to get its commands.
    let mut best = case;
    let fails = |_: &Plan, plan: &Plan| {
        let case = plan.case();
        let schedule = plan.is_supported().then(|| failing(&case, &mut plan.schedule())).flatten();
        schedule.map(|schedule| best = Recording { schedule, ..case }).is_some()
    };
    let plan = sweep(plan, &Plan::SMALLER, fails, is_spent);
    // Only a plan is sure to be well typed: an edit of the text could earn a rejection honestly.
    if is_rejection || is_spent() { best } else { planned(&plan, failing, is_spent) }
}

fn planned(plan: &Plan, failing: Failing, is_spent: &dyn Fn() -> bool) -> Recording {
    // The plan's moves adapt to a smaller program, as a list of commands could not.
    let taken = RefCell::new(vec![]);
    let fails = |case: &Recording| {
        failing(case, &mut plan.schedule()).map(|it| taken.replace(it)).is_some()
    };
    let mut case = plan.case();
    fails(&case);
    case = reduce(case, &[fewer_programs, as_service], |_, case| fails(case), is_spent);
    case = reduce(case, &[smaller_together, smaller_sources], |_, case| fails(case), is_spent);
    case.schedule = taken.into_inner();
    written(case, failing, is_spent)
}

/// Shrinks a case whose commands are written down.
pub(super) fn written(case: Recording, failing: Failing, is_spent: &dyn Fn() -> bool) -> Recording {
    let passes: [Pass<Recording>; 7] = [
        smaller_schedules,
        fewer_attempts,
        fewer_programs,
        plainer_orders,
        more_switches,
        smaller_together,
        smaller_sources,
    ];
    let fails = |case: &Recording| failing(case, &mut Some(case.schedule.clone())).is_some();
    reduce(case, &passes, |_, case| fails(case), is_spent)
}

/// Shrinks a program that has no schedule, by taking out whole statements and blocks.
pub(super) fn source(source: String, mut fails: impl FnMut(&str) -> bool) -> String {
    let passes: [Pass<String>; 4] = [
        |source| edits::without_items(source),
        |source| edits::without_lines(source, 1),
        |source| edits::unwrapped(source),
        |source| edits::without_lines(source, 6),
    ];
    reduce(source, &passes, |_, smaller| fails(smaller), &|| false)
}

/// Gives the cases that are one change smaller, those that save most first.
pub(crate) type Pass<T> = fn(&T) -> Vec<T>;

/// Takes each smaller case that still `fails`, until no pass has one or the budget `is_spent`.
/// `fails` is given the smallest case so far, and then the candidate.
pub(crate) fn reduce<T: Clone + PartialEq>(
    mut case: T,
    passes: &[Pass<T>],
    mut fails: impl FnMut(&T, &T) -> bool,
    is_spent: &dyn Fn() -> bool,
) -> T {
    loop {
        let smaller = sweep(case.clone(), passes, &mut fails, is_spent);
        if smaller == case {
            return case;
        }
        case = smaller;
    }
}

/// One round of [`reduce`], in which each pass has one turn.
fn sweep<T>(
    mut case: T,
    passes: &[Pass<T>],
    mut fails: impl FnMut(&T, &T) -> bool,
    is_spent: &dyn Fn() -> bool,
) -> T {
    for pass in passes {
        // After a success the search goes on from the same place, not from the beginning.
        let mut tried = 0;
        while !is_spent() {
            let candidates = pass(&case).into_iter().enumerate().skip(tried);
            let found = candidates.take_while(|_| !is_spent()).find(|(_, it)| fails(&case, it));
            let Some(found) = found else { break };
            (tried, case) = found;
        }
    }
    case
}

/// A service needs no terminal, so the rule that has one can then go.
fn as_service(case: &Recording) -> Vec<Recording> {
    let untagged = (0..case.sources.len()).filter(|at| case.sources[*at].starts_with("workflow"));
    untagged.map(|at| changed(case, |case| case.sources[at].insert_str(0, "@service "))).collect()
}

/// Drops a program. The revisions to it go to the program before it, or else to the next.
fn fewer_programs(case: &Recording) -> Vec<Recording> {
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

fn smaller_sources(case: &Recording) -> Vec<Recording> {
    let of_one = |at: usize| {
        let with = move |source| changed(case, |case| case.sources[at] = source);
        edits::smaller(&case.sources[at]).into_iter().map(with)
    };
    (0..case.sources.len()).flat_map(of_one).collect()
}

/// A class or a contract that changed in one program alone would get the revision refused.
fn smaller_together(case: &Recording) -> Vec<Recording> {
    let with = |sources| changed(case, |case| case.sources = sources);
    edits::smaller_together(&case.sources).into_iter().map(with).collect()
}

/// Drops the run before a retry or a loss. The later runs of its effect are then numbered one lower.
fn fewer_attempts(case: &Recording) -> Vec<Recording> {
    let without = |(at, entry): (usize, &Entry)| {
        let Order::Plain(Command::Retry { effect: own, .. } | Command::Lose { effect: own, .. }) =
            entry.order
        else {
            return None;
        };
        Some(changed(case, |case| {
            let mut positions = 0..;
            case.schedule.retain_mut(|entry| {
                match (positions.next() > Some(at), &mut entry.order) {
                    (
                        is_later,
                        Order::Plain(Command::Claim { effect, .. } | Command::Retry { effect, .. }),
                    ) => is_later || *effect != own,
                    (
                        is_later,
                        Order::Plain(
                            Command::Settle { effect, attempt, .. }
                            | Command::Lose { effect, attempt, .. },
                        ),
                    ) => {
                        *attempt = attempt.saturating_sub(u32::from(*effect == own));
                        is_later || *effect != own
                    }
                    _ => true,
                }
            });
        }))
    };
    case.schedule.iter().enumerate().filter_map(without).collect()
}

/// Takes a carry or the cancel policy out of a revision, or the cut out of a fork.
fn plainer_orders(case: &Recording) -> Vec<Recording> {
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

fn more_switches(case: &Recording) -> Vec<Recording> {
    let switch_on = |at| changed(case, |case| drop(case.switches_off.remove(at)));
    (0..case.switches_off.len()).map(switch_on).collect()
}

fn smaller_schedules(case: &Recording) -> Vec<Recording> {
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

pub(crate) fn changed<T: Clone>(case: &T, change: impl FnOnce(&mut T)) -> T {
    let mut case = case.clone();
    change(&mut case);
    case
}
