//! What an ideal Rete would do in a run: one with a perfect index for every test, and each rule's
//! clauses in their best order. It shares no code with a kernel, and reads only the run's events.
//!
//! It pays one for each fact that is made or removed, one for each firing, and one for each partial
//! match that is made or removed. A complete match costs nothing unless it fires, since a lazy
//! matcher need never build the others.

use super::shape::{
    Ask, BAND, Class, Field, LISTED, LOW, MUCH, Name, Pattern, Query, Rule, SEVERAL, Shape, Term,
    Test,
};
use std::collections::{BTreeMap, HashMap};
use whip_core::event::Event;
use whip_core::value::Value;

/// The commits from which, and until which, something lasts.
#[derive(Clone, Copy)]
struct Life(usize, usize);

const FOREVER: Life = Life(0, usize::MAX);

struct Fact {
    /// By [`Field`], as the ints that they were made from.
    fields: [i64; 4],
    life: Life,
}

/// By [`Name`].
type Tuple<'a> = [&'a [i64; 4]; 6];

type Match<'a> = (Tuple<'a>, Life);

/// The one match of no patterns.
const UNBOUND: Match = ([&[0; 4]; 6], FOREVER);

/// The facts of a run, by class.
pub(super) struct History {
    facts: BTreeMap<Class, Vec<Fact>>,
    /// Its firings, and the facts that they made and removed.
    changes: u64,
}

impl Life {
    fn during(self, other: Self) -> Option<Self> {
        let both = Self(self.0.max(other.0), self.1.min(other.1));
        (both.0 < both.1).then_some(both)
    }

    /// It is made, and may be removed.
    fn cost(self) -> u64 {
        1 + u64::from(self.1 != FOREVER.1)
    }
}

impl History {
    pub fn of(shape: &Shape, events: &[Event]) -> Self {
        let named: HashMap<_, _> =
            shape.classes().into_iter().map(|class| (format!("{class:?}"), class)).collect();
        let commits = events.iter().filter_map(|event| match event {
            Event::Committed(commit) => Some(commit),
            _ => None,
        });
        let ends: HashMap<_, _> = (commits.clone().enumerate())
            .flat_map(|(time, commit)| commit.consumed.iter().map(move |id| (*id, time)))
            .collect();
        let facts = named.values().map(|class| (*class, vec![])).collect();
        let mut history = Self { facts, changes: 0 };
        for (time, commit) in commits.enumerate() {
            history.changes += (1 + commit.recorded.len() + commit.consumed.len()) as u64;
            for fact in &commit.recorded {
                let Some(class) = named.get(&*fact.name) else { continue };
                let fields = ["k", "j", "at", "v"].map(|field| number(fact.value.field(field)));
                let life = Life(time, *ends.get(&fact.id).unwrap_or(&FOREVER.1));
                history.facts.entry(*class).or_default().push(Fact { fields, life });
            }
        }
        history
    }

    /// The ideal's work, unless that is more than `limit`.
    pub fn work(&self, shape: &Shape, limit: u64) -> Option<u64> {
        shape.rules.iter().try_fold(self.changes, |work, rule| {
            Some(work + self.cheapest(rule, &[], &[UNBOUND], limit.checked_sub(work)?)?)
        })
    }

    /// The complete matches that are left at the end of the run.
    #[cfg(test)]
    pub fn lasting_matches(&self, rule: &Rule) -> usize {
        // With one pattern more, they are partial, and so they are built.
        let extra = Pattern { name: Name::T, class: Class::Clock, is_consumed: false };
        let longer = crate::shrink::changed(rule, |rule| rule.patterns.push(extra));
        let (mut bound, mut matches) = (vec![], vec![UNBOUND]);
        for next in &rule.patterns {
            bound.push(next.name);
            matches = self.join(&longer, &bound, *next, &matches, u64::MAX).unwrap().1;
        }
        matches.iter().filter(|(_, life)| life.1 == FOREVER.1).count()
    }

    /// The least cost of joining the rest of the patterns to the `matches` of those that are `bound`.
    fn cheapest(&self, rule: &Rule, bound: &[Name], matches: &[Match], limit: u64) -> Option<u64> {
        let rest = rule.patterns.iter().filter(|pattern| !bound.contains(&pattern.name));
        if rest.clone().next().is_none() {
            return Some(0);
        }
        let joined = |next: &Pattern| {
            let bound = [bound, &[next.name]].concat();
            self.join(rule, &bound, *next, matches, limit).map(|joined| (joined, bound))
        };
        let mut steps: Vec<_> = rest.filter_map(joined).collect();
        // A good order that is found early cuts the others short.
        steps.sort_by_key(|((cost, _), _)| *cost);
        steps.into_iter().fold(None, |best, ((cost, matches), bound)| {
            let left = best.unwrap_or(limit).checked_sub(cost);
            let rest = left.and_then(|left| self.cheapest(rule, &bound, &matches, left));
            rest.map(|rest| cost + rest).or(best)
        })
    }

    /// Joins `next`, the last pattern to be `bound`. Gives the cost, and the matches that result.
    fn join<'a>(
        &'a self,
        rule: &Rule,
        bound: &[Name],
        next: Pattern,
        matches: &[Match<'a>],
        limit: u64,
    ) -> Option<(u64, Vec<Match<'a>>)> {
        // A query that reads no pattern is asked with the first.
        let is_due = |names: &[Name]| {
            names.iter().all(|name| bound.contains(name))
                && (names.contains(&next.name) || bound.len() == 1)
        };
        let tests: Vec<_> = rule.tests.iter().copied().filter(|it| is_due(&it.names())).collect();
        let queries: Vec<_> = rule.queries.iter().filter(|it| is_due(&it.names())).collect();
        let is_complete = bound.len() == rule.patterns.len();
        let (mut cost, mut joined) = (0, vec![]);
        if is_complete && queries.is_empty() {
            return Some((cost, joined));
        }
        for partial in matches {
            for (tuple, life) in self.partners(*partial, next.name, next.class, &tests) {
                let mut lives = vec![life];
                for query in &queries {
                    let asked =
                        lives.iter().map(|life| self.holds(query, (tuple, *life), &mut cost));
                    lives = asked.flatten().collect();
                }
                if !is_complete {
                    cost += lives.iter().map(|life| life.cost()).sum::<u64>();
                    joined.extend(lives.into_iter().map(|life| (tuple, life)));
                }
                if cost > limit {
                    return None;
                }
            }
        }
        Some((cost, joined))
    }

    /// The match with each fact of `class` that is live with it and passes the tests, as `name`.
    fn partners<'a>(
        &'a self,
        (mut tuple, life): Match<'a>,
        name: Name,
        class: Class,
        tests: &[Test],
    ) -> Vec<Match<'a>> {
        let mut partners = vec![];
        for fact in &self.facts[&class] {
            tuple[name as usize] = &fact.fields;
            if tests.iter().all(|test| passes(*test, &tuple)) {
                partners.extend(life.during(fact.life).map(|life| (tuple, life)));
            }
        }
        partners
    }

    /// The parts of a match's life in which the query holds. In the others it waits at the query,
    /// as a partial match, and those are added to `cost`.
    fn holds(&self, query: &Query, (tuple, life): Match, cost: &mut u64) -> Vec<Life> {
        if query.unless.is_some_and(|name| passes(Test::Low(name), &tuple)) {
            return vec![life];
        }
        let mut changes = BTreeMap::from([(life.0, vec![])]);
        for (row, Life(from, until)) in
            self.partners((tuple, life), Name::Row, query.class, &query.tests)
        {
            let row = row[Name::Row as usize];
            changes.entry(from).or_default().push((1, row));
            if until < life.1 {
                changes.entry(until).or_default().push((-1, row));
            }
        }
        // No key shares a count or a sum over a range, so a Rete updates it for each match.
        let is_range = |test: &Test| {
            matches!(
                test,
                Test::Before(..) | Test::Near(..) | Test::Difference(..) | Test::Lighter(..)
            )
        };
        let adds_up = matches!(query.ask, Ask::Many | Ask::Few | Ask::MoreThan(_) | Ask::Sum);
        if adds_up && query.tests.iter().any(is_range) {
            *cost += changes.len() as u64 - 1;
        }
        let (mut count, mut sum, mut times) = (0, 0, BTreeMap::<i64, i64>::new());
        let mut parts: Vec<(bool, Life)> = vec![];
        for (time, rows) in changes {
            for (sign, row) in rows {
                (count, sum) = (count + sign, sum + sign * row[Field::V as usize]);
                let at = row[Field::At as usize];
                if *times.entry(at).and_modify(|it| *it += sign).or_insert(sign) == 0 {
                    times.remove(&at);
                }
            }
            let at = |name| read(&tuple, (name, Field::At));
            let holds = match query.ask {
                Ask::Empty => count == 0,
                Ask::Exists => count > 0,
                Ask::Many => count >= SEVERAL,
                Ask::Few => count < SEVERAL,
                Ask::MoreThan(name) => count > at(name),
                Ask::Sum => sum > MUCH,
                Ask::Min(name) => times.keys().next() == Some(&at(name)),
                Ask::Max(name) => times.keys().next_back() == Some(&at(name)),
            };
            match parts.last_mut() {
                Some((held, _)) if *held == holds => continue,
                Some((_, before)) => before.1 = time,
                None => {}
            }
            parts.push((holds, Life(time, life.1)));
        }
        *cost += parts.iter().filter(|(holds, _)| !holds).map(|(_, life)| life.cost()).sum::<u64>();
        parts.into_iter().filter_map(|(holds, life)| holds.then_some(life)).collect()
    }
}

/// A string key is `k` and an int, and a float is an int and a half.
fn number(value: &Value) -> i64 {
    match value {
        Value::Int(int) => *int,
        Value::Float(float) => float.floor() as i64,
        Value::String(key) => key[1..].parse().expect("the program spells its keys so"),
        _ => 0,
    }
}

fn read(tuple: &Tuple, (name, field): Term) -> i64 {
    tuple[name as usize][field as usize]
}

fn passes(test: Test, tuple: &Tuple) -> bool {
    use Field::{At, J, K, V};
    let of = |name, field| read(tuple, (name, field));
    match test {
        Test::Equal(a, b) => read(tuple, a) == read(tuple, b),
        Test::Unequal(a, b) => read(tuple, a) != read(tuple, b),
        Test::Before(a, b) => of(a, At) < of(b, At),
        Test::Near(a, b) | Test::Difference(a, b) => (0..BAND).contains(&(of(a, At) - of(b, At))),
        Test::Follows(a, b) => of(a, At) == of(b, At) + 1,
        Test::Lighter(a, b) => of(a, V) < of(b, V),
        Test::Either(a, b) => of(a, K) == of(b, K) || of(a, J) == of(b, J),
        Test::Among(a, b) => [of(b, K), of(b, J)].contains(&read(tuple, a)),
        Test::Low(a) => of(a, V) < LOW,
        Test::Listed(a) => LISTED.contains(&of(a, V)),
    }
}
