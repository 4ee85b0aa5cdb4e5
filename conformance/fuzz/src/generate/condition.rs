//! Guards and queries. They favour what an indexed kernel treats specially: a field of the latest
//! binding against a constant, or against a field of an earlier one.

use super::expression::{DEPTH, Writer};
use super::features::Feature;
use super::scope::{Place, Scope};
use super::types::{CLASSES, Type};
use whip_conformance::features::Feature as Part;
use whip_core::catalogue::Kind;

const QUERIED_KINDS: [Kind; 3] = [Kind::Tell, Kind::Coerce, Kind::Timer];

const EFFECT_STATUSES: &[&str] = &[
    "queued",
    "queued",
    "running",
    "completed",
    "completed",
    "failed",
    "timed_out",
    "cancelled",
    "blocked_by_capacity",
];

impl Writer<'_> {
    /// A boolean expression that binds at least as tightly as `and`.
    pub fn condition(&mut self, scope: &Scope, depth: usize) -> String {
        let logic = depth > 0 && self.declared.has(Feature::Logic);
        let inner = depth.saturating_sub(1);
        let special = match self.dice.percent() {
            0..8 if logic => {
                let operator = self.dice.pick(&["or", "or", "||", "&&"]);
                let (left, right) = (self.condition(scope, inner), self.condition(scope, inner));
                Some(format!("({left} {operator} {right})"))
            }
            8..13 if logic => {
                let not = self.dice.pick(&["not ", "!"]);
                Some(format!("{not}({})", self.condition(scope, inner)))
            }
            80..100 if self.declared.has(Feature::Aggregates) => self.aggregate_test(scope, depth),
            13..40 if depth > 0 => self.query_test(scope, inner),
            40..80 if depth == DEPTH && self.declared.has(Feature::MostlyQueries) => {
                self.query_test(scope, inner)
            }
            _ => None,
        };
        let falsehood =
            if self.declared.features.lacks(Part::Floats) { "2 == 3" } else { "2 == 2.5" };
        (special.or_else(|| self.field_test(scope, depth)))
            .or_else(|| if depth > 0 { self.query_test(scope, inner) } else { None })
            .unwrap_or_else(|| self.dice.pick(&["true", "true", "1 < 2", falsehood]).into())
    }

    /// A plain comparison of a field of the latest binding with one of an earlier binding.
    pub fn join(&mut self, scope: &Scope) -> Option<String> {
        let pairs = scope.latest().flat_map(|own| scope.earlier().map(move |other| (own, other)));
        let comparable = |(own, other): &(&Place, &Place)| {
            own.ty.compares_with(&other.ty) && !matches!(own.ty, Type::Class(_))
        };
        let (own, other) = self.dice.among(pairs.filter(comparable))?;
        let ordered =
            own.ty.is_ordered() && other.ty.is_ordered() && self.declared.has(Feature::Ranges);
        Some(self.compare(&own.path, ordered, &other.path))
    }

    /// What goes inside `count(…)`, if the case has queries.
    pub fn query(&mut self, scope: &Scope, depth: usize) -> Option<String> {
        if self.uses(Feature::EffectQueries, 35)
            && let Some(query) = self.effect_query(scope)
        {
            return Some(query);
        }
        let class = self.dice.below(self.declared.classes.len());
        (self.declared.has(Feature::Queries))
            .then(|| self.class_query(class, &scope.with_row(&self.declared.classes[class]), depth))
    }

    /// A query of a class, whose filter reads the `row` scope.
    pub fn class_query(&mut self, class: usize, row: &Scope, depth: usize) -> String {
        let tests = (0..self.dice.pick(&[0, 1, 1, 1, 1, 2, 2])).map(|_| self.condition(row, depth));
        filtered(CLASSES[class], tests.collect())
    }

    fn effect_query(&mut self, scope: &Scope) -> Option<String> {
        let declared = self.declared;
        let kinds = QUERIED_KINDS.into_iter().filter(|kind| declared.features.requests(*kind));
        let kind = self.dice.among(kinds)?.name();
        let mut tests = vec![];
        if self.dice.chance(75) {
            tests.push(format!("status {} {}", self.equality(), self.dice.pick(EFFECT_STATUSES)));
        }
        if self.dice.chance(30) {
            let path = self.path(scope, |found| matches!(found, Type::Agent | Type::String));
            let target = path.unwrap_or_else(|| self.dice.pick(&["\"ann\"", "\"judge\""]).into());
            tests.push(format!("target {} {target}", self.equality()));
        }
        if self.dice.chance(10) {
            tests.push(self.dice.pick(&[
                "profile == \"no-repo\"".into(),
                format!("kind != \"{}\"", Kind::Timer.name()),
            ]));
        }
        Some(filtered(&format!("effect kind {kind}"), tests))
    }

    fn query_test(&mut self, scope: &Scope, depth: usize) -> Option<String> {
        let query = self.query(scope, depth)?;
        Some(self.about_query(&query, scope))
    }

    /// A test of how many rows a query matches.
    pub fn about_query(&mut self, query: &str, scope: &Scope) -> String {
        match self.dice.percent() {
            0..30 => format!("empty({query})"),
            30..40 => format!("not exists({query})"),
            40..60 => format!("exists({query})"),
            _ => {
                let path = self.path(scope, Type::is_number).filter(|_| self.dice.chance(30));
                let bound = path.unwrap_or_else(|| self.dice.below(4).to_string());
                self.compare(&format!("count({query})"), true, &bound)
            }
        }
    }

    /// A test of one path, of the latest binding if that has any.
    fn field_test(&mut self, scope: &Scope, depth: usize) -> Option<String> {
        // A whole fact seldom equals another, so its fields are tested more often.
        let whole = self.dice.chance(25);
        let suitable = |place: &&Place| whole || !matches!(place.ty, Type::Class(_));
        let subject = (self.dice.among(scope.latest().filter(suitable)))
            .or_else(|| self.dice.among(scope.all().filter(suitable)))?;
        Some(self.test(&subject.path, &subject.ty, scope, depth))
    }

    fn test(&mut self, subject: &str, ty: &Type, scope: &Scope, depth: usize) -> String {
        let inner = depth.saturating_sub(1);
        let collections = !self.declared.features.lacks(Part::Collections);
        let has_length =
            |ty: &Type| collections && matches!(ty, Type::String | Type::Array(_) | Type::Map(_));
        match (ty, self.dice.percent()) {
            (Type::Bool, 0..30) => format!("{}{subject}", self.dice.pick(&["", "!", "not "])),
            (Type::Optional(present), 0..60) if matches!(**present, Type::Class(_)) => {
                let rest = self.condition(&scope.knowing_present(subject), inner);
                match self.dice.chance(50) {
                    true => format!("(exists {subject} and {rest})"),
                    false => format!("({subject} != null and {rest})"),
                }
            }
            (Type::Optional(_), 0..10) => format!("exists({subject})"),
            (Type::Optional(_), 10..25) => format!("{subject} {} null", self.equality()),
            (Type::Optional(present), 25..35) if has_length(present) => format!("empty({subject})"),
            (_, 0..10) if has_length(ty) => format!("empty({subject})"),
            (Type::Array(_) | Type::Map(_), 10..25) => {
                self.comparison(&format!("count({subject})"), &Type::Int, scope, inner)
            }
            (Type::Array(item), 25..80) => match self.partner(subject, item, false, scope, inner) {
                Some(item) => format!("{item} {} {subject}", self.membership()),
                None => self.comparison(subject, ty, scope, depth),
            },
            (Type::Map(_), 25..45) => {
                format!("{} {} {subject}", self.map_key(scope), self.membership())
            }
            (Type::Map(item), 45..85) => {
                let entry = self.index(subject, scope);
                self.comparison(&entry, item, scope, inner)
            }
            (Type::Int | Type::Float, 10..22) if self.declared.has(Feature::Arithmetic) => {
                let computed = self.arithmetic(subject, ty, scope, 0);
                self.comparison(&computed, ty, scope, inner)
            }
            (Type::Int | Type::Float | Type::String | Type::Way | Type::Color, 94..)
                if collections =>
            {
                let items: Vec<_> = (0..2).filter_map(|_| self.literal(ty)).collect();
                format!("{subject} {} [{}]", self.membership(), items.join(", "))
            }
            _ => self.comparison(subject, ty, scope, depth),
        }
    }

    fn comparison(&mut self, subject: &str, ty: &Type, scope: &Scope, depth: usize) -> String {
        let ordering = ty.is_ordered()
            && (self.uses(Feature::Ranges, 45) || self.uses(Feature::MostlyRanges, 85));
        match self.partner(subject, ty, ordering, scope, depth) {
            Some(partner) if ordering => {
                let operator = self.dice.pick(&["<", "<=", ">", ">="]);
                self.either_way(subject, operator, &partner)
            }
            Some(partner) => self.compare(subject, false, &partner),
            None => format!("{subject} != null"),
        }
    }

    /// Something to compare a `subject` of type `ty` with.
    fn partner(
        &mut self,
        subject: &str,
        ty: &Type,
        ordering: bool,
        scope: &Scope,
        depth: usize,
    ) -> Option<String> {
        let comparable = |place: &&Place| {
            place.path != subject
                && place.ty.compares_with(ty)
                && (!ordering || place.ty.is_ordered())
        };
        let place = match self.dice.percent() {
            0..72 => self.dice.among(scope.earlier().filter(comparable)),
            72..80 => self.dice.among(scope.all().filter(comparable)),
            _ => None,
        };
        let ty = if let Type::Optional(present) = ty { present } else { ty };
        let number = if self.uses(Feature::Floats, 35) { &Type::Float } else { &Type::Int };
        match place {
            Some(place) if place.ty.is_number() && self.uses(Feature::Arithmetic, 20) => {
                Some(self.arithmetic(&place.path, number, scope, 0))
            }
            Some(place) => Some(place.path.clone()),
            None if ty.is_number() && self.dice.chance(25) => {
                Some(self.number(number, scope, depth))
            }
            None if ty.is_number() || *ty == Type::IntOrString => self.literal(number),
            None if *ty == Type::Duration => Some(self.duration(scope, depth)),
            // A string literal is read as a time only where it is ordered against one.
            None if *ty == Type::Time && !ordering => None,
            None => self.literal(ty),
        }
    }

    pub fn compare(&mut self, subject: &str, ordered: bool, partner: &str) -> String {
        let operator = match ordered && self.dice.chance(60) {
            true => self.dice.pick(&["<", "<=", ">", ">="]),
            false => self.equality(),
        };
        self.either_way(subject, operator, partner)
    }

    fn either_way(&mut self, subject: &str, operator: &str, partner: &str) -> String {
        let (left, right) =
            if self.dice.chance(25) { (partner, subject) } else { (subject, partner) };
        format!("{left} {operator} {right}")
    }

    fn equality(&mut self) -> &'static str {
        self.dice.pick(&["==", "==", "==", "!="])
    }

    fn membership(&mut self) -> &'static str {
        self.dice.pick(&["in", "in", "not in"])
    }
}

/// `head`, or `head where a and b`.
pub(super) fn filtered(head: &str, tests: Vec<String>) -> String {
    if tests.is_empty() { head.into() } else { format!("{head} where {}", tests.join(" and ")) }
}
