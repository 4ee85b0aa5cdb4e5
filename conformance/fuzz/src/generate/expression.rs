//! Expressions of a wanted type. Each is one word or one bracketed group, for the shrinker's sake.

use super::declarations::Declarations;
use super::features::Feature;
use super::scope::{Context, Place, Scope};
use super::types::{Field, SHAPES, Type};
use super::values;
use whip_conformance::dice::Dice;
use whip_conformance::features::Feature as Part;

/// How deep operators and queries nest.
pub(super) const DEPTH: usize = 2;

/// Writes source, as its dice decide.
pub(super) struct Writer<'w> {
    pub declared: &'w Declarations,
    pub dice: Dice,
}

impl<'w> Writer<'w> {
    pub fn new(declared: &'w Declarations, dice: Dice) -> Self {
        Self { declared, dice }
    }

    /// True `percent` times in 100 in a case that has the feature.
    pub fn uses(&mut self, feature: Feature, percent: usize) -> bool {
        self.dice.chance(percent) && self.declared.has(feature)
    }

    /// A readable path whose type is wanted.
    pub fn path(&mut self, scope: &Scope, wanted: impl Fn(&Type) -> bool) -> Option<String> {
        self.dice.among(scope.all().filter(|place| wanted(&place.ty))).map(|it| it.path.clone())
    }

    /// An expression for a position that expects `ty`. With an empty `Filter` scope and no depth,
    /// it is a constant.
    pub fn value(&mut self, ty: &Type, scope: &Scope, depth: usize) -> String {
        let path = match self.dice.percent() {
            0..3 => self.path(scope, |found| found.may_fit(ty)),
            3..55 => self.path(scope, |found| found.fits(ty)),
            _ => None,
        };
        if let Some(path) = path {
            return path;
        }
        if self.uses(Feature::Aggregates, 25)
            && let Some(aggregate) = self.aggregate(ty, scope, depth)
        {
            return aggregate;
        }
        match ty {
            Type::Int | Type::Float => self.number(ty, scope, depth),
            Type::Bool if depth > 0 && self.dice.chance(50) => {
                format!("({})", self.condition(&scope.within(Context::Filter), depth - 1))
            }
            Type::String if self.uses(Feature::Templates, 50) => self.bounded_template(scope),
            Type::Duration if self.dice.chance(50) => self.duration(scope, depth),
            Type::Duration => quoted(&values::duration(self.declared.features, &mut self.dice)),
            Type::IntOrString => {
                let member = self.dice.pick(&[Type::Int, Type::String]);
                self.value(&member, scope, depth)
            }
            Type::Shape if self.dice.chance(70) => {
                let (variant, field, ty) = self.dice.pick(SHAPES);
                format!("{variant} {{ {field} {} }}", self.value(&ty, scope, depth))
            }
            Type::Class(class) => self.payload(&self.declared.classes[*class], scope, depth),
            Type::Optional(_) if self.dice.chance(35) => "null".into(),
            Type::Optional(inner) => self.value(inner, scope, depth),
            Type::Array(item) => {
                let items = (0..self.dice.below(3)).map(|_| self.value(item, scope, depth));
                format!("[{}]", items.collect::<Vec<_>>().join(", "))
            }
            Type::Map(item) => {
                let mut keys = values::map_keys(self.declared.features);
                keys.retain(|_| self.dice.chance(40));
                let entry = |key: String| format!("\"{key}\" {}", self.value(item, scope, depth));
                braced(keys.into_iter().map(entry))
            }
            _ => self.literal(ty).expect("the other types have literals"),
        }
    }

    /// `{ field value … }`, which leaves out some of the fields that it may.
    pub fn payload(&mut self, fields: &[Field], scope: &Scope, depth: usize) -> String {
        let mut given: Vec<String> = vec![];
        for field in fields {
            let waived = field.conditional && given.iter().any(|entry| entry == "way \"cash\"");
            let optional = waived || matches!(field.ty, Type::Optional(_));
            if !(optional && self.dice.chance(30)) {
                given.push(format!("{} {}", field.name, self.value(&field.ty, scope, depth)));
            }
        }
        // Fields are evaluated in the order given, which decides the fault that is reported.
        if self.dice.chance(15) {
            given.reverse();
        }
        braced(given)
    }

    /// A constant that may be compared with a value of type `ty`, if source can write one.
    pub fn literal(&mut self, ty: &Type) -> Option<String> {
        let (features, dice) = (self.declared.features, &mut self.dice);
        Some(match ty {
            Type::Null => "null".into(),
            // A negative constant is a subtraction.
            Type::Int if features.lacks(Part::Arithmetic) => {
                spell_int(values::int(features, dice).saturating_abs())
            }
            Type::Float if features.lacks(Part::Arithmetic) => {
                spell_float(values::float(features, dice).abs())
            }
            Type::Int => spell_int(values::int(features, dice)),
            Type::Float => spell_float(values::float(features, dice)),
            Type::String => quoted(&values::string(features, dice)),
            Type::Time => quoted(&values::time(features, dice)),
            Type::Duration => dice.pick(&["1s", "1s", "2s", "60s", "1m", "24h", "1d"]).into(),
            Type::Shape => "Dot".into(),
            _ => (*dice.among(ty.members())?).into(),
        })
    }

    /// An int or, if `ty` is `Float`, either kind of number.
    pub fn number(&mut self, ty: &Type, scope: &Scope, depth: usize) -> String {
        let computed = match self.dice.percent() {
            0..35 if depth > 0 && self.declared.has(Feature::Arithmetic) => {
                let left = self.path(scope, |found| found.fits(ty));
                let left = left.unwrap_or_else(|| self.number(ty, scope, depth - 1));
                Some(self.arithmetic(&left, ty, scope, depth - 1))
            }
            35..47 if depth > 0 => self.query(scope, depth - 1).map(|it| format!("count({it})")),
            47..53 => (self.path(scope, |found| matches!(found, Type::Array(_) | Type::Map(_))))
                .map(|collection| format!("count({collection})")),
            53..59 => (self.path(scope, |found| matches!(found, Type::Map(item) if item.fits(ty))))
                .map(|map| self.index(&map, scope)),
            59..72 => self.path(scope, |found| found.fits(ty)),
            72..87 if depth > 0 && self.declared.has(Feature::Rounding) => {
                Some(self.rounded(scope, depth - 1))
            }
            _ => None,
        };
        let kind = if self.dice.chance(75) { ty } else { &Type::Int };
        computed.or_else(|| self.literal(kind)).expect("numbers have literals")
    }

    /// `(left operator number)`.
    pub fn arithmetic(&mut self, left: &str, ty: &Type, scope: &Scope, depth: usize) -> String {
        let operator = match self.dice.pick(&["+", "+", "+", "-", "-", "*", "/"]) {
            "/" if self.declared.features.lacks(Part::Floats) => "*",
            operator => operator,
        };
        let right = if self.dice.chance(35) { "1".into() } else { self.number(ty, scope, depth) };
        format!("({left} {operator} {right})")
    }

    pub fn duration(&mut self, scope: &Scope, depth: usize) -> String {
        let path = self.path(scope, |found| *found == Type::Duration);
        let path = path.filter(|_| self.dice.chance(70));
        let left = path.or_else(|| self.literal(&Type::Duration)).expect("durations have literals");
        if depth == 0 || !self.uses(Feature::Arithmetic, 60) {
            return left;
        }
        match self.dice.below(4) {
            0 => format!("({left} + {})", self.duration(scope, depth - 1)),
            1 => format!("({left} - {})", self.duration(scope, depth - 1)),
            2 => format!("({left} * {})", self.number(&Type::Float, scope, depth - 1)),
            _ => format!("({} * {left})", self.number(&Type::Float, scope, depth - 1)),
        }
    }

    pub fn index(&mut self, map: &str, scope: &Scope) -> String {
        format!("{map}[{}]", self.map_key(scope))
    }

    pub fn map_key(&mut self, scope: &Scope) -> String {
        let path = self.path(scope, |found| *found == Type::String);
        path.filter(|_| self.dice.chance(40))
            .unwrap_or_else(|| quoted(&self.dice.pick(&values::map_keys(self.declared.features))))
    }

    /// A string that may be recorded. It takes in at most one string of any length, so that a
    /// rule which feeds itself lengthens its strings and never doubles them.
    fn bounded_template(&mut self, scope: &Scope) -> String {
        let declared = self.declared;
        let first = self.hole(scope, |it| it.ty == Type::String || !declared.holds_text(&it.ty));
        let second = self.hole(scope, |it| !declared.holds_text(&it.ty));
        quoted(&match self.dice.percent() {
            0..60 => first,
            60..80 => format!("é{first}"),
            _ => format!("{first}:{second}"),
        })
    }

    /// `{{ path }}`, or nothing if no path is allowed.
    pub fn hole(&mut self, scope: &Scope, allowed: impl Fn(&Place) -> bool) -> String {
        let space = self.dice.pick(&[" ", ""]);
        let place = self.dice.among(scope.all().filter(|place| allowed(place)));
        place.map_or(String::new(), |place| format!("{{{{{space}{}{space}}}}}", place.path))
    }
}

/// `{ a  b }` on one line.
pub(super) fn braced(entries: impl IntoIterator<Item = impl ToString>) -> String {
    let entries: Vec<String> = entries.into_iter().map(|entry| entry.to_string()).collect();
    if entries.is_empty() { "{}".into() } else { format!("{{ {} }}", entries.join("  ")) }
}

pub(super) fn quoted(text: &str) -> String {
    format!("\"{text}\"")
}

/// Source has no negative literals, so a negative number is written as a subtraction.
fn spell_int(int: i64) -> String {
    match int.checked_abs() {
        None => format!("(0 - {} - 1)", i64::MAX),
        Some(size) if int < 0 => format!("(0 - {size})"),
        Some(_) => int.to_string(),
    }
}

/// Source has no sign and no exponent.
fn spell_float(float: f64) -> String {
    let point = if float.fract() == 0.0 { ".0" } else { "" };
    let digits = format!("{}{point}", float.abs());
    if float.is_sign_negative() { format!("({digits} * (0 - 1))") } else { digits }
}
