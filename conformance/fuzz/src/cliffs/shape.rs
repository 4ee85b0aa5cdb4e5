//! The shape of a program: its rules and its data, apart from the size and the spelling.

use crate::campaign::Marks;
use crate::shrink::{Pass, changed};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Shape {
    pub(super) rules: Vec<Rule>,
    pub(super) keys: KeyType,
    /// How `k`, `j` and `at` are spread in each class of [`Class::DATA`].
    pub(super) spreads: [[Spread; 3]; 4],
    /// Whether the rules come to rest after each row of data, and do not wait for all of it.
    pub(super) streams: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Rule {
    /// In the order of their clauses.
    pub patterns: Vec<Pattern>,
    pub tests: Vec<Test>,
    pub queries: Vec<Query>,
    /// With none, it records a fact that no rule reads.
    pub record: Option<Record>,
}

/// A changed copy of a matched fact. It is an update if that fact is consumed and keeps its class.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Record {
    pub class: Class,
    pub copied: Name,
    pub change: Change,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) enum Change {
    /// It takes this fact's `j`.
    Key(Name),
    /// One is added to this number.
    Raise(Field),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Pattern {
    pub name: Name,
    pub class: Class,
    pub is_consumed: bool,
}

/// What a test can read: one of a rule's patterns, or the row of a query.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) enum Name {
    P,
    Q,
    R,
    S,
    T,
    Row,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) enum Class {
    A,
    B,
    C,
    D,
    /// One fact, which each firing that matches it replaces. It has only `at`.
    Total,
    /// One fact, which is replaced whenever the rules are at rest. It has only `at`.
    Clock,
}

/// `k` and `j` are keys, `at` is a number that grows with the size, and `v` is a digit.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) enum Field {
    K,
    J,
    At,
    V,
}

pub(super) type Term = (Name, Field);

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) enum Test {
    Equal(Term, Term),
    Unequal(Term, Term),
    /// The first has the lower `at`.
    Before(Name, Name),
    /// The first's `at` is in the [`BAND`] that begins at the second's.
    Near(Name, Name),
    /// As `Near`, but written as bounds on the difference.
    Difference(Name, Name),
    /// The first's `at` is one more than the second's.
    Follows(Name, Name),
    /// The first has the lower `v`.
    Lighter(Name, Name),
    /// They agree in `k` or in `j`.
    Either(Name, Name),
    /// The key is in the array of the other's two keys.
    Among(Term, Name),
    /// Its `v` is below [`LOW`].
    Low(Name),
    /// Its `v` is in the array [`LISTED`].
    Listed(Name),
}

pub(super) const BAND: i64 = 4;
pub(super) const LOW: i64 = 5;
pub(super) const LISTED: [i64; 3] = [1, 4, 7];
/// What a count and a sum are compared with.
pub(super) const SEVERAL: i64 = 3;
pub(super) const MUCH: i64 = 12;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Query {
    pub ask: Ask,
    pub class: Class,
    pub tests: Vec<Test>,
    /// The answer does not matter if this pattern is [`Test::Low`].
    pub unless: Option<Name>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) enum Ask {
    Empty,
    Exists,
    /// There are at least [`SEVERAL`] rows.
    Many,
    Few,
    /// There are more rows than this pattern's `at`.
    MoreThan(Name),
    /// The rows' `v` adds up to more than [`MUCH`].
    Sum,
    /// This pattern's `at` is the least of the rows'.
    Min(Name),
    Max(Name),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) enum KeyType {
    Int,
    String,
    /// `at` is then a float too.
    Float,
}

/// The values of one field, in the order in which the facts arrive.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) enum Spread {
    Rising,
    Falling,
    Uniform,
    /// About four facts share each value.
    Grouped,
    /// Half of the facts share one value.
    Skewed,
    /// There are three values at any size, as for a status.
    Few,
}

/// All the marks that [`Shape::marks`] gives.
pub(crate) const MARKS: &str = "join three-way four-way two-rules equality unequal range band or \
    in filter row-equality row-unequal row-range row-band row-or row-in row-filter empty exists \
    count sum min max done total clock recursion stream skew few-keys string float cycle update \
    derived difference row-difference offset row-offset or-query";

impl Class {
    pub const DATA: [Self; 4] = [Self::A, Self::B, Self::C, Self::D];

    pub fn is_data(self) -> bool {
        Self::DATA.contains(&self)
    }
}

impl Test {
    pub fn names(self) -> [Name; 2] {
        match self {
            Self::Equal((a, _), (b, _)) | Self::Unequal((a, _), (b, _)) => [a, b],
            Self::Before(a, b) | Self::Near(a, b) | Self::Either(a, b) => [a, b],
            Self::Difference(a, b) | Self::Follows(a, b) | Self::Lighter(a, b) => [a, b],
            Self::Among((a, _), b) => [a, b],
            Self::Low(a) | Self::Listed(a) => [a, a],
        }
    }

    /// Its mark in a guard, and in a query.
    fn marks(self) -> [&'static str; 2] {
        match self {
            Self::Equal(..) => ["equality", "row-equality"],
            Self::Unequal(..) => ["unequal", "row-unequal"],
            Self::Before(..) | Self::Lighter(..) => ["range", "row-range"],
            Self::Difference(..) => ["difference", "row-difference"],
            Self::Follows(..) => ["offset", "row-offset"],
            Self::Near(..) => ["band", "row-band"],
            Self::Either(..) => ["or", "row-or"],
            Self::Among(..) => ["in", "row-in"],
            Self::Low(_) | Self::Listed(_) => ["filter", "row-filter"],
        }
    }
}

impl Query {
    /// The patterns that it reads.
    pub fn names(&self) -> Vec<Name> {
        let compared = match self.ask {
            Ask::MoreThan(name) | Ask::Min(name) | Ask::Max(name) => Some(name),
            Ask::Empty | Ask::Exists | Ask::Many | Ask::Few | Ask::Sum => None,
        };
        let tested = self.tests.iter().flat_map(|test| test.names());
        tested.chain(compared).chain(self.unless).filter(|name| *name != Name::Row).collect()
    }

    fn mark(&self) -> &'static str {
        match self.ask {
            Ask::Empty => "empty",
            Ask::Exists => "exists",
            Ask::Many | Ask::Few | Ask::MoreThan(_) => "count",
            Ask::Sum => "sum",
            Ask::Min(_) => "min",
            Ask::Max(_) => "max",
        }
    }
}

impl Rule {
    pub fn data(&self) -> impl Iterator<Item = &Pattern> {
        self.patterns.iter().filter(|pattern| pattern.class.is_data())
    }

    /// The pattern whose fact it replaces.
    fn updated(&self) -> Option<Name> {
        let Record { class, copied: name, .. } = self.record?;
        self.patterns.contains(&Pattern { name, class, is_consumed: true }).then_some(name)
    }

    /// Whether some patterns are joined in a ring: those are left when the ends are pruned.
    fn has_cycle(&self) -> bool {
        let pairs = self.tests.iter().map(|test| test.names()).filter(|[a, b]| a != b);
        let mut edges: BTreeSet<_> = pairs.flat_map(|[a, b]| [(a, b), (b, a)]).collect();
        for _ in &self.patterns {
            let ends = Vec::from_iter(edges.iter().map(|(from, _)| *from));
            let is_inner = |name| ends.iter().filter(|end| **end == name).count() > 1;
            edges.retain(|(a, b)| is_inner(*a) && is_inner(*b));
        }
        !edges.is_empty()
    }

    /// Whether it matches data, and stops. A new total or an update would make the same facts match
    /// again, so something must be used up.
    fn is_sensible(&self) -> bool {
        let has_total = self.patterns.iter().any(|pattern| pattern.class == Class::Total);
        let stops = !has_total
            && self.record.is_none_or(|Record { copied, change, .. }| match change {
                Change::Key(_) => self.updated().is_none(),
                Change::Raise(field) => {
                    field == Field::V && self.tests.contains(&Test::Low(copied))
                }
            });
        self.data().any(|it| stops || it.is_consumed && self.updated() != Some(it.name))
    }

    fn without(&self, name: Name) -> Self {
        changed(self, |rule| {
            rule.patterns.retain(|pattern| pattern.name != name);
            rule.tests.retain(|test| !test.names().contains(&name));
            rule.queries.retain(|query| !query.names().contains(&name));
            rule.record.take_if(|it| it.copied == name || it.change == Change::Key(name));
        })
    }

    fn smaller(&self) -> Vec<Self> {
        let mut all: Vec<_> = self.patterns.iter().map(|it| self.without(it.name)).collect();
        let mut add = |change: &dyn Fn(&mut Self)| all.push(changed(self, change));
        add(&|rule| rule.record = None);
        for (at, query) in self.queries.iter().enumerate() {
            add(&|rule| drop(rule.queries.remove(at)));
            add(&|rule| rule.queries[at].ask = Ask::Empty);
            add(&|rule| rule.queries[at].unless = None);
            for test in 0..query.tests.len() {
                add(&|rule| _ = rule.queries[at].tests.remove(test));
            }
        }
        for at in 0..self.tests.len() {
            add(&|rule| _ = rule.tests.remove(at));
        }
        for at in 0..self.patterns.len() {
            add(&|rule| rule.patterns[at].is_consumed = false);
        }
        add(&|rule| rule.patterns.sort_by_key(|pattern| pattern.name));
        all.retain(|rule| rule != self && rule.is_sensible());
        all
    }
}

impl Shape {
    pub(super) const SMALLER: [Pass<Self>; 2] = [Self::smaller_rules, Self::plainer_data];

    /// The classes that its rules read or record.
    pub(super) fn classes(&self) -> BTreeSet<Class> {
        let matched = self.rules.iter().flat_map(|rule| &rule.patterns).map(|it| it.class);
        let asked = self.rules.iter().flat_map(|rule| &rule.queries).map(|it| it.class);
        let recorded = self.rules.iter().filter_map(|rule| rule.record).map(|it| it.class);
        matched.chain(asked).chain(recorded).collect()
    }

    pub(super) fn data(&self) -> impl Iterator<Item = Class> {
        self.classes().into_iter().filter(|class| class.is_data())
    }

    pub(super) fn marks(&self) -> Marks {
        let mut marks = Marks::new();
        let mut flags = vec![];
        for rule in &self.rules {
            marks.extend(rule.tests.iter().map(|test| test.marks()[0]));
            for query in &rule.queries {
                marks.insert(query.mark());
                flags.push(("or-query", query.unless.is_some()));
                marks.extend(query.tests.iter().map(|test| test.marks()[1]));
            }
            marks
                .extend(["join", "three-way", "four-way"].iter().take(rule.data().skip(1).count()));
            flags.push(("done", rule.data().any(|pattern| pattern.is_consumed)));
            flags.push(("cycle", rule.has_cycle()));
            marks.extend(rule.record.map(|record| match rule.updated() {
                Some(_) => "update",
                None if rule.data().any(|it| it.class == record.class) => "recursion",
                None => "derived",
            }));
        }
        let has = |spread| self.data().any(|class| self.spreads[class as usize].contains(&spread));
        flags.extend([
            ("two-rules", self.rules.len() > 1),
            ("total", self.classes().contains(&Class::Total)),
            ("clock", self.classes().contains(&Class::Clock)),
            ("stream", self.streams),
            ("skew", has(Spread::Skewed)),
            ("few-keys", has(Spread::Few)),
            ("string", self.keys == KeyType::String),
            ("float", self.keys == KeyType::Float),
        ]);
        marks.extend(flags.into_iter().filter_map(|(mark, holds)| holds.then_some(mark)));
        marks
    }

    fn smaller_rules(&self) -> Vec<Self> {
        let rules = 0..self.rules.len();
        let dropped = rules.clone().filter(|_| self.rules.len() > 1);
        let fewer = dropped.map(|at| changed(self, |shape| drop(shape.rules.remove(at))));
        let smaller = rules.flat_map(|at| {
            let with = move |rule| changed(self, |shape| shape.rules[at] = rule);
            self.rules[at].smaller().into_iter().map(with)
        });
        fewer.chain(smaller).collect()
    }

    fn plainer_data(&self) -> Vec<Self> {
        let mut all = vec![];
        let mut add = |change: &dyn Fn(&mut Self)| all.push(changed(self, change));
        add(&|shape| shape.spreads = [[Spread::Rising; 3]; 4]);
        add(&|shape| shape.keys = KeyType::Int);
        add(&|shape| shape.streams = false);
        for (class, field) in self.data().flat_map(|it| [0, 1, 2].map(|at| (it as usize, at))) {
            add(&|shape| shape.spreads[class][field] = Spread::Rising);
            if matches!(self.spreads[class][field], Spread::Skewed | Spread::Few) {
                add(&|shape| shape.spreads[class][field] = Spread::Grouped);
            }
        }
        all.retain(|shape| shape != self);
        all
    }
}
