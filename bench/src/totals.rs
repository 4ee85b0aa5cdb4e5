//! The totals of the workloads that have no formula, worked out with no rule engine.

use crate::promotions::promotions;
use std::collections::{HashMap, HashSet};

/// The four draws of each row, between 0 and 1, as the workloads' Lehmer generators give them.
fn draws(n: u64) -> impl Iterator<Item = [f64; 4]> {
    const MODULUS: u64 = 2_147_483_647;
    const MULTIPLIERS: [u64; 4] = [48_271, 16_807, 69_621, 39_373];
    let next =
        |seeds: &[u64; 4]| Some([0, 1, 2, 3].map(|at| seeds[at] * MULTIPLIERS[at] % MODULUS));
    let seeds = std::iter::successors(Some([123456789, 987654321, 192837465, 564738291]), next);
    seeds.take(n as usize).map(|seeds| seeds.map(|seed| seed as f64 / MODULUS as f64))
}

pub fn pointsto(n: u64) -> u64 {
    let of_function = |statements: &[[f64; 4]]| {
        // A function has 60 variables, so the set of what one points to is a word.
        let (mut sets, mut before) = ([0u64; 60], None);
        while before.replace(sets) != Some(sets) {
            for [kind, a, b, _] in statements {
                let (a, b) = ((a * 60.0) as usize, (b * 60.0) as usize);
                let members = |set: u64| (0..60).filter(move |at: &usize| set >> at & 1 == 1);
                match kind {
                    ..0.25 => sets[a] |= 1 << b,
                    ..0.7 => sets[a] |= sets[b],
                    ..0.85 => members(sets[b]).for_each(|object| sets[a] |= sets[object]),
                    _ => members(sets[a]).for_each(|object| sets[object] |= sets[b]),
                }
            }
        }
        sets.iter().map(|set| u64::from(set.count_ones())).sum::<u64>()
    };
    Vec::from_iter(draws(n)).chunks(100).map(of_function).sum()
}

pub fn triangles(n: u64) -> u64 {
    let mut edges = HashMap::<u64, HashSet<u64>>::new();
    for [w, x, ..] in draws(n) {
        let [a, b] = [w, x].map(|it| (it * it * it * n as f64 / 10.0) as u64);
        edges.entry(a.max(b)).or_default().extend((a != b).then_some(a.min(b)));
    }
    let shared = |ends: &HashSet<u64>| -> usize {
        ends.iter().filter_map(|end| edges.get(end)).map(|it| it.intersection(ends).count()).sum()
    };
    edges.values().map(shared).sum::<usize>() as u64
}

pub fn fraud(n: u64) -> u64 {
    let (mut cards, mut alerts) = (HashMap::<u64, Vec<(f64, f64, u64)>>::new(), 0);
    for (i, [w, x, y, _]) in draws(n).enumerate() {
        let at = i as f64 * 36000.0 / n as f64;
        let (amount, country) = (x * x * 2000.0, (y * y * y * 3.0) as u64);
        let earlier = cards.entry((w * n as f64 / 50.0) as u64).or_default();
        let within = |seconds: f64| earlier.iter().filter(move |(then, ..)| *then >= at - seconds);
        alerts += u64::from(within(1800.0).count() >= 5);
        alerts += u64::from(within(300.0).any(|(.., other)| *other != country));
        alerts += u64::from(amount > 1500.0 && earlier.iter().all(|it| it.1 <= amount / 2.0));
        earlier.push((at, amount, country));
    }
    alerts
}

pub fn pricing(n: u64) -> u64 {
    let promotions = promotions();
    let best = |[w, x, y, z]: [f64; 4]| {
        let (category, region, tier) = ((w * 20.0) as u64, (x * 8.0) as u64, (x * 32.0) as u64 % 4);
        let offers = promotions.iter().filter(|it| {
            it.amounts.contains(&(y * 1000.0))
                && it.least_qty.is_none_or(|least| 1 + (z * 20.0) as u64 >= least)
                && it.region.is_none_or(|only| only == region)
                && it.tier.is_none_or(|only| only == tier)
                && (it.categories.is_empty() || it.categories.contains(&category))
        });
        offers.map(|it| (it.percent * 4.0) as u64).max()
    };
    draws(n).filter_map(best).sum()
}

pub fn linkage(n: u64) -> u64 {
    let (mut holders, mut pairs) = (HashMap::<(usize, u64), Vec<usize>>::new(), 0);
    for (account, [w, x, y, _]) in draws(n).enumerate() {
        let mut linked = HashSet::<usize>::new();
        for (detail, (draw, sharers)) in [(w, 10.0), (x, 10.0), (y, 20.0)].into_iter().enumerate() {
            let earlier = holders.entry((detail, (draw * n as f64 / sharers) as u64)).or_default();
            linked.extend(&*earlier);
            earlier.push(account);
        }
        pairs += linked.len() as u64;
    }
    pairs
}

#[test]
fn the_totals_are_those_that_clips_gives() {
    let totals =
        [pointsto(30_000), triangles(40_000), fraud(20_000), pricing(30_000), linkage(9_000)];
    assert_eq!(totals, [133_148, 47_201, 5_713, 1_853_672, 179_246]);
}
