//! The names in scope, and expressions over them.

use super::Writer;
use super::vocabulary::{CHAIN, TOKEN};

#[derive(Clone)]
pub(super) struct Name {
    pub path: String,
    pub kind: Kind,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Text,
    Int,
    Bool,
    /// An int that may be absent.
    Optional,
    Float,
    /// Of ints. It may have the key `a`.
    Map,
    /// Of no known type, so it goes only into templates.
    Untyped,
    /// An object with `text`, `n` and `flag`.
    Record,
    Issue,
}

/// The fields of a value, by their paths from it. The empty path is the value itself.
pub(super) type Shape = &'static [(&'static str, Kind)];

pub(super) const RECORD: Shape =
    &[("", Kind::Record), (".text", Kind::Text), (".n", Kind::Int), (".flag", Kind::Bool)];

impl Writer {
    pub(super) fn bind(&mut self, name: &str, shape: &[(&str, Kind)]) {
        let named =
            |(path, kind): &(&str, Kind)| Name { path: format!("{name}{path}"), kind: *kind };
        self.names.extend(shape.iter().map(named));
    }

    /// A name of a wanted kind. Recent ones are likelier, so that values travel far.
    pub(super) fn name(&mut self, is_wanted: impl Fn(Kind) -> bool) -> Option<Name> {
        let fitting: Vec<_> = self.names.iter().filter(|name| is_wanted(name.kind)).collect();
        let reach = if self.dice.chance(60) { 3 } else { fitting.len() };
        self.dice.among(fitting.into_iter().rev().take(reach)).cloned()
    }

    pub(super) fn path(&mut self, kind: Kind) -> Option<String> {
        self.name(|other| other == kind).map(|name| name.path)
    }

    /// A template of up to two values.
    pub(super) fn text(&mut self) -> String {
        let parts = self.dice.pick(&[0, 1, 1, 1, 2]);
        let holes: String = (0..parts).map(|_| self.hole()).collect();
        format!("\"{}{holes}\"", self.fresh("t"))
    }

    pub(super) fn hole(&mut self) -> String {
        let name = self.name(|kind| kind != Kind::Issue);
        name.map(|name| format!(" {{{{ {} }}}}", name.path)).unwrap_or_default()
    }

    /// A string as an expression, which may be a bare path.
    pub(super) fn string(&mut self) -> String {
        let bare = self.dice.chance(35).then(|| self.path(Kind::Text)).flatten();
        bare.unwrap_or_else(|| self.text())
    }

    pub(super) fn number(&mut self) -> String {
        let number = match self.dice.percent() {
            0..20 => self.query().map(|query| format!("count({query})")),
            20..50 => self.path(Kind::Int),
            50..56 => Some(self.aggregate("sum", "n")),
            56..60 => self.path(Kind::Int).map(|path| format!("{path} % 2")),
            60..66 => self.rounded(),
            66..74 => Some(self.unsure()),
            _ => None,
        };
        number.unwrap_or_else(|| self.dice.below(4).to_string())
    }

    fn rounded(&mut self) -> Option<String> {
        let number = self.name(|kind| matches!(kind, Kind::Int | Kind::Float))?;
        Some(format!("{}({} / 2)", self.dice.pick(&["floor", "round"]), number.path))
    }

    fn aggregate(&mut self, function: &str, value: &str) -> String {
        let class = self.live_class();
        format!("{function}({value} for {})", self.rows(class))
    }

    /// A value for an int that may fault or not fit, and so discard its block.
    pub(super) fn unsure(&mut self) -> String {
        // This overflows from a factor of 2 on.
        let product = |factor: &str| format!("{factor} * {}", 1_i64 << 62);
        let name =
            self.name(|kind| matches!(kind, Kind::Int | Kind::Optional | Kind::Float | Kind::Map));
        match name.filter(|_| self.dice.chance(85)) {
            Some(Name { path, kind: Kind::Int }) => match self.dice.below(6) {
                0 => format!("6 % {path}"),
                1 => format!("floor(6 / {path})"),
                2 | 3 => format!("{path} / 2"),
                _ => product(&path),
            },
            Some(Name { path, kind: Kind::Map }) => format!("{path}[\"a\"]"),
            Some(Name { path, .. }) => path,
            None => match self.dice.below(4) {
                0 => self.aggregate("min", "n"),
                1 => self.aggregate("max", "n"),
                2 => self.aggregate("sum", &product("n")),
                _ => product("count(Seed) * 2"),
            },
        }
    }

    /// A condition on a `sum`, `min` or `max` over this class.
    pub(super) fn aggregate_test(&mut self, class: &str) -> String {
        let rows = self.rows(class);
        match self.dice.below(4) {
            0 => format!("min(n for {rows}) == {}", self.dice.below(3)),
            1 => format!("max(text for {rows}) != null"),
            _ => format!("sum(n for {rows}) > {}", self.dice.below(3)),
        }
    }

    /// A condition that depends on something, if anything is at hand.
    pub(super) fn condition(&mut self) -> Option<String> {
        if self.dice.chance(25)
            && let Some(query) = self.query()
        {
            return Some(format!("{}({query})", self.dice.pick(&["exists", "exists", "empty"])));
        }
        if self.dice.chance(10) {
            let class = self.live_class();
            return Some(self.aggregate_test(class));
        }
        self.test()
    }

    /// A condition on a name that is in scope.
    pub(super) fn test(&mut self) -> Option<String> {
        let Name { path, kind } =
            self.name(|kind| !matches!(kind, Kind::Untyped | Kind::Record | Kind::Issue))?;
        Some(match kind {
            Kind::Text => format!("{path} < \"~8\""),
            Kind::Int if self.dice.chance(20) => format!("{path} % 2 == 0"),
            Kind::Int => format!("{path} > 1"),
            Kind::Optional => format!("{path} != null"),
            Kind::Float => format!("{}({path}) > 1", self.dice.pick(&["floor", "round"])),
            Kind::Map => format!("\"a\" in {path}"),
            _ => format!("{path} == {}", self.dice.chance(50)),
        })
    }

    pub(super) fn query(&mut self) -> Option<String> {
        if self.dice.chance(30) {
            let kind = self.dice.among(self.workflow.kinds.iter().copied())?;
            let filter = self.dice.pick(&["", " where status == completed"]);
            return Some(format!("effect kind {kind}{filter}"));
        }
        let class = self.live_class();
        Some(self.rows(class))
    }

    fn rows(&mut self, class: &str) -> String {
        format!("{class}{}", self.row_filter().map_or(String::new(), |it| format!(" {it}")))
    }

    pub(super) fn row_filter(&mut self) -> Option<&'static str> {
        let filter = self.dice.pick(&["where flag", "where n > 1", "where text < \"~8\""]);
        self.dice.chance(70).then_some(filter)
    }

    /// A class that this workflow can hold facts of.
    pub(super) fn live_class(&mut self) -> &'static str {
        match self.dice.among(self.workflow.recorded.iter().copied()) {
            _ if self.dice.chance(20) => {
                self.class(TOKEN);
                TOKEN
            }
            Some(rank) if self.dice.chance(75) => CHAIN[rank],
            _ => self.input_class(),
        }
    }

    pub(super) fn input_class(&mut self) -> &'static str {
        if !self.is_root() {
            self.class("Ask");
            return "Ask";
        }
        let field = self.dice.pick(&["Seed.text", "Seed.n", "Seed.flag"]);
        self.inlet(field);
        self.inlet("fact:Seed");
        "Seed"
    }

    /// The braces of a record.
    pub(super) fn fields(&mut self) -> String {
        let flag = self.dice.chance(40).then(|| self.condition()).flatten();
        let flag = flag.unwrap_or_else(|| self.dice.chance(50).to_string());
        format!("{{ text {}  n {}  flag {flag} }}", self.string(), self.number())
    }

    /// The braces of a record, or a copy of a record that is in scope.
    pub(super) fn payload(&mut self) -> String {
        match self.dice.chance(25).then(|| self.path(Kind::Record)).flatten() {
            Some(record) if self.dice.chance(50) => format!("from {record} {{ }}"),
            Some(record) => format!("from {record} {{ n {} }}", self.number()),
            None => self.fields(),
        }
    }
}
