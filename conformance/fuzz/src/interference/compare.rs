//! Whether an observer can tell two runs apart.
//!
//! Both runs keep the same beat, so what no secret touches happens at the same tick in each. Where a
//! secret has changed only when something happens, or whether a run ends, races may go either way
//! from then on. The runs are then compared up to that tick.

use super::observer::Observer;
use super::trace::{Manner, Observation, Tick, Trace};
use std::collections::BTreeMap;

pub(super) struct Comparison {
    /// Whether the runs differ at any sink at all.
    pub is_influenced: bool,
    /// Whether they differ for the observer only once time, an end or a crossing has parted them.
    pub is_cut_short: bool,
    pub difference: Option<String>,
}

pub(super) fn compare(observer: &Observer, runs: [&Trace; 2]) -> Comparison {
    let [one, other] = runs;
    let parting = [given_up(runs), delayed(runs), ended(runs), released(observer, runs)];
    let parting = parting.into_iter().chain([steered(observer, runs), rewritten(observer, runs)]);
    let parting = parting.flatten().min().unwrap_or(Tick::MAX);
    // A class is inside its instance, and gets nothing once that has ended.
    let is_alive = |seen: &Observation| match &seen.manner {
        Manner::Recorded(name) => first_end(runs, name).is_none_or(|end| seen.tick < end),
        _ => true,
    };
    let counts = |it: &Observation| observer.sees(it) && it.tick < parting && is_alive(it);
    let difference = extras(runs, counts).map(|[first, second]| {
        format!(
            "{observer} can tell two runs apart\n  in one:       {first}\n  in the other: {second}"
        )
    });
    let is_influenced = extras([one, other], |_| true).is_some();
    let is_cut_short = difference.is_none() && extras(runs, |it| observer.sees(it)).is_some();
    Comparison { is_influenced, is_cut_short, difference }
}

/// The first thing that each run has more of than the other, if they differ.
fn extras(runs: [&Trace; 2], counts: impl Fn(&Observation) -> bool) -> Option<[String; 2]> {
    let mut balance = BTreeMap::<_, i32>::new();
    for (run, weight) in runs.into_iter().zip([1, -1]) {
        for seen in run.observations.iter().filter(|it| counts(it)) {
            *balance.entry((&seen.sink, &seen.payload)).or_default() += weight;
        }
    }
    let extra = |(run, sign): (&Trace, i32)| {
        let is_extra =
            |it: &&Observation| counts(it) && balance[&(&it.sink, &it.payload)] * sign > 0;
        let extra = run.observations.iter().find(is_extra);
        extra.map_or("nothing more".into(), |it| format!("`{}` gets {}", it.sink, it.payload))
    };
    balance.values().any(|it| *it != 0).then(|| [(runs[0], 1), (runs[1], -1)].map(extra))
}

fn given_up(runs: [&Trace; 2]) -> Option<Tick> {
    runs.iter().filter_map(|run| run.given_up).min()
}

/// When an effect of both runs first ends in only one, though what follows it is the same.
fn delayed([one, other]: [&Trace; 2]) -> Option<Tick> {
    let delays = one.waits.iter().filter_map(|(occasion, wait)| {
        match (&wait.end, &other.waits.get(occasion)?.end) {
            (Some((tick, ..)), None) | (None, Some((tick, ..))) => Some(*tick),
            (Some(own), Some(theirs)) if own.0 != theirs.0 => {
                let ends_alike = (own.1, &own.2) == (theirs.1, &theirs.2);
                (wait.goes_on || ends_alike).then_some(own.0.min(theirs.0))
            }
            _ => None,
        }
    });
    delays.min()
}

/// When an instance of both runs first ends, unless it ends in the same way in both.
fn first_end(runs: [&Trace; 2], name: &str) -> Option<Tick> {
    let [one, other] = runs.map(|run| run.lives.get(name).map(|life| &life.end));
    let ends = [one?, other?];
    ends.into_iter().flatten().map(|(tick, _)| *tick).min().filter(|_| ends[0] != ends[1])
}

/// When such an end is first felt outside: it frees what its instance holds, and turns signals away.
fn ended(runs: [&Trace; 2]) -> Option<Tick> {
    let felt = runs.iter().flat_map(|run| &run.lives).filter_map(|(name, life)| {
        let end = first_end(runs, name)?;
        let turned_away = life.signalled.iter().copied().find(|tick| *tick >= end);
        if life.has_held { Some(end) } else { turned_away }
    });
    felt.min()
}

/// When untrusted contents first change what arrives, or whether an instance is there for it. Their
/// author could as well have sent or withheld that.
fn steered(observer: &Observer, runs: [&Trace; 2]) -> Option<Tick> {
    let runs = observer.tests_robustness.then_some(runs)?;
    let sent = first_unequal(runs, |it| (it.manner == Manner::Written).then_some(&it.sink));
    let ends = runs[0].lives.keys().filter_map(|name| first_end(runs, name));
    ends.chain(sent.map(|tick| tick + 1)).min()
}

/// When the program itself first makes a granted source differ, which was to be the same in both runs.
fn rewritten(observer: &Observer, runs: [&Trace; 2]) -> Option<Tick> {
    first_unequal(runs, |it| {
        let is_granted = observer.knows(&it.sink) && !observer.may_see(&it.sink);
        (is_granted && it.manner != Manner::Shown).then_some((&it.sink, &it.payload))
    })
}

/// The first tick at which the runs have different numbers of observations with some key.
fn first_unequal<'t, K: Ord>(
    runs: [&'t Trace; 2],
    key: impl Fn(&'t Observation) -> Option<K>,
) -> Option<Tick> {
    let mut balance = BTreeMap::<_, i32>::new();
    for (run, weight) in runs.into_iter().zip([1, -1]) {
        for key in run.observations.iter().filter_map(|seen| Some((seen.tick, key(seen)?))) {
            *balance.entry(key).or_default() += weight;
        }
    }
    balance.into_iter().find(|(_, extra)| *extra != 0).map(|((tick, _), _)| tick)
}

/// When a crossing first lets out more than its output: whether it runs, and how it ends.
fn released(observer: &Observer, [one, other]: [&Trace; 2]) -> Option<Tick> {
    let first = one.releases.symmetric_difference(&other.releases).next();
    first.map(|(tick, _)| *tick).filter(|_| observer.relies_on_crossings())
}
