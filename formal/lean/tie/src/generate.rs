//! Random expressions for the stage. Most operands are of the kind that their operator takes.

use crate::stage::{FIELDS, INPUT, OUTCOME};
use crate::values::Kind;
use whip_conformance::dice::Dice;
use whip_core::ir::{ArithmeticOp, CompareOp, Expr, Fold, Query, Rounding, Source, Type};
use whip_core::value::Value;

pub const ARITHMETIC: [ArithmeticOp; 5] = {
    use ArithmeticOp::*;
    [Add, Subtract, Multiply, Divide, Remainder]
};

pub const ROUNDINGS: [Rounding; 2] = [Rounding::Floor, Rounding::Nearest];

pub const EQUALITIES: [CompareOp; 2] = [CompareOp::Equal, CompareOp::NotEqual];

pub const ORDERINGS: [CompareOp; 4] =
    [CompareOp::Less, CompareOp::LessOrEqual, CompareOp::Greater, CompareOp::GreaterOrEqual];

const KEYS: [&str; 9] = ["a", "x", "y", "n", "mode", "point", "variant", "é", "$time"];

/// Each form of type. The first member of a union that fits decides the value's form.
pub fn types() -> Vec<Type> {
    use Type::*;
    let mut types = vec![Null, Bool, Int, Float, String, Time, Duration, Json, Literal("a".into())];
    types.extend([Class("Item".into()), Class("Point".into()), Enum("Shape".into())]);
    types.extend([Union(vec![Int, Float]), Union(vec![Float, Int, Null]), Union(vec![])]);
    let any = Union(vec![Union(vec![Null, String]), Float, Array(Float.into())]);
    types.extend([Array(Int.into()), Array(any.clone().into()), Map(Int.into()), Map(any.into())]);
    types
}

pub fn any(dice: &mut Dice) -> Expr {
    let depth = dice.within(1..5);
    let is_tested = dice.chance(20);
    let mut generator = Generator { dice, rows: 0 };
    let expression = generator.any(depth);
    if is_tested { generator.after_test(expression) } else { expression }
}

struct Generator<'a> {
    dice: &'a mut Dice,
    /// The queries that are around the expression being made.
    rows: usize,
}

impl Generator<'_> {
    fn any(&mut self, depth: usize) -> Expr {
        use Kind::*;
        let kind = self.dice.pick(&[Bool, Bool, Int, Float, String, Duration, Array, Object]);
        self.of(kind, depth)
    }

    /// Evaluates `expression` only after a test of one of its parts, which may or may not make it sure.
    fn after_test(&mut self, expression: Expr) -> Expr {
        let mut part = &expression;
        while part.query().is_none()
            && !matches!(part, Expr::Field(..))
            && let Some(inner) = self.dice.among(part.operands())
            && self.dice.chance(90)
        {
            part = inner;
        }
        let kind = self.dice.pick(&[Kind::Null, Kind::Null, Kind::Null, Kind::Int, Kind::String]);
        let other = Expr::Constant(kind.any(self.dice));
        let op = self.dice.pick(&[&EQUALITIES[..], &EQUALITIES, &ORDERINGS[..1]].concat());
        let mut test = Expr::Compare(op, part.clone().into(), other.clone().into());
        if self.dice.chance(30) {
            test = Expr::Not(test.into());
        }
        let then = Expr::Compare(CompareOp::Equal, expression.into(), other.into());
        if self.dice.chance(60) { Expr::And(vec![test, then]) } else { Expr::Or(vec![test, then]) }
    }

    fn one_of(&mut self, kinds: &[Kind], depth: usize) -> Box<Expr> {
        let kind = self.dice.pick(kinds);
        self.of(kind, depth).into()
    }

    fn several(&mut self, kinds: &[Kind], depth: usize) -> Vec<Expr> {
        (0..self.dice.below(4)).map(|_| *self.one_of(kinds, depth)).collect()
    }

    fn of(&mut self, kind: Kind, depth: usize) -> Expr {
        use Kind::*;
        let kind = if self.dice.below(25) == 0 { self.dice.pick(&Kind::ALL) } else { kind };
        let Some(depth) = depth.checked_sub(1) else { return self.leaf(kind) };
        let op = self.dice.pick(&ARITHMETIC);
        let key = self.dice.pick(&KEYS);
        match (kind, self.dice.below(8)) {
            (Bool, _) => self.condition(depth),
            (Int, 0) => Expr::Length(self.one_of(&[Array, Object, String, Null], depth)),
            (Int, 1) => Expr::Count(self.query(&["Item", "Item", "Point", "turn"], depth).into()),
            (Int | Float | Duration | String | Time, 2) => self.aggregate(kind, depth),
            (Int, 4) => Expr::Round(self.dice.pick(&ROUNDINGS), self.one_of(&[Int, Float], depth)),
            (Int, 3) => Expr::Fit(self.one_of(&[Int, Float], depth), Type::Int),
            (Int, _) => {
                Expr::Arithmetic(op, self.of(Int, depth).into(), self.of(Int, depth).into())
            }
            (Float, 0) => Expr::Fit(self.one_of(&[Int, Float], depth), Type::Float),
            (Float, _) => Expr::Arithmetic(
                op,
                self.one_of(&[Int, Float], depth),
                self.one_of(&[Int, Float], depth),
            ),
            (Duration, _) => {
                let op = self.dice.pick(&ARITHMETIC[..3]);
                let others: &[_] =
                    if op == ArithmeticOp::Multiply { &[Int, Float] } else { &[Duration] };
                let (left, right) = (self.one_of(&[Duration], depth), self.one_of(others, depth));
                let (left, right) =
                    if self.dice.chance(50) { (left, right) } else { (right, left) };
                Expr::Arithmetic(op, left, right)
            }
            (String, _) => Expr::Template(self.several(&Kind::ALL, depth)),
            (Array | Object, 0) => {
                Expr::Fit(self.of(kind, depth).into(), self.dice.pick(&types()[9..]))
            }
            (Array, _) => Expr::Array(self.several(&Kind::ALL, depth)),
            (Object, 1) => Expr::Field(self.of(Object, depth).into(), key.into()),
            (Object, 2) => Expr::Index(
                self.one_of(&[Object, Null], depth),
                Expr::Constant(Value::string(key)).into(),
            ),
            (Object, _) => {
                let values = self.several(&Kind::ALL, depth).into_iter();
                Expr::Object(values.map(|value| (self.dice.pick(&KEYS).into(), value)).collect())
            }
            (Null | Time, _) => self.leaf(kind),
        }
    }

    fn condition(&mut self, depth: usize) -> Expr {
        use Kind::*;
        match self.dice.below(10) {
            0 => Expr::Not(self.of(Bool, depth).into()),
            1 => Expr::And(self.several(&[Bool], depth)),
            2 => Expr::Or(self.several(&[Bool], depth)),
            3 => {
                Expr::In(self.one_of(&Kind::ALL, depth), self.one_of(&[Array, Object, Null], depth))
            }
            4 => Expr::Available(
                Expr::Constant(Value::string(self.dice.pick(&["a", "b", "z"]))).into(),
            ),
            choice => {
                let op = self.dice.pick(if choice < 7 { &EQUALITIES } else { &ORDERINGS });
                let ordered: [&[_]; 5] = [&[Int, Float], &[Int], &[String], &[Time], &[Duration]];
                let kinds = if choice == 5 { &[Array, Object] } else { self.dice.pick(&ordered) };
                Expr::Compare(op, self.one_of(kinds, depth), self.one_of(kinds, depth))
            }
        }
    }

    fn query(&mut self, sources: &[&str], depth: usize) -> Query {
        let source = match self.dice.pick(sources) {
            "turn" => Source::Effects("turn".into()),
            class => Source::Facts(class.into()),
        };
        self.rows += 1;
        let filter = (self.dice.below(6) > 0).then(|| self.condition(depth));
        self.rows -= 1;
        Query { source, filter }
    }

    fn aggregate(&mut self, kind: Kind, depth: usize) -> Expr {
        let query = self.query(&["Item", "Item", "Point"], depth);
        self.rows += 1;
        let value = self.of(kind, depth);
        self.rows -= 1;
        let zero = if matches!(kind, Kind::Float | Kind::Duration) { kind } else { Kind::Int };
        let fold = self.dice.pick(&[Fold::Sum(zero.edges().remove(0)), Fold::Min, Fold::Max]);
        Expr::Aggregate(fold, query.into(), value.into())
    }

    fn leaf(&mut self, kind: Kind) -> Expr {
        let owner = match self.rows {
            0 => Expr::Fact(0),
            rows => Expr::Row(self.dice.below(rows)),
        };
        let field = |owner: Expr, name: &str| Expr::Field(owner.into(), name.into());
        let optional = FIELDS.iter().find(|(_, holds)| *holds == kind);
        match (kind, self.dice.below(6), optional) {
            (_, 0 | 1, Some((name, _))) => field(owner, name),
            (Kind::Int, 0 | 1, _) => field(owner, "n"),
            (Kind::Float, 2, _) => field(Expr::Fact(1), "x"),
            (Kind::String, 2, _) => {
                field(owner, self.dice.pick(&["mode", "kind", "status", "target", "profile"]))
            }
            (Kind::Object, 0 | 1, _) => owner,
            (Kind::Object, 2, _) => Expr::Outcome(OUTCOME),
            (Kind::Object, 3, _) => Expr::Effect(self.dice.pick(&[vec![0], vec![1], vec![2, 0]])),
            (Kind::Int, 2, _) => Expr::Input(INPUT.into()),
            _ => Expr::Constant(kind.any(self.dice)),
        }
    }
}
