//! Lean's evaluator against the oracle's: each operator on the edge values, and random expressions.

use crate::Options;
use crate::driver::Driver;
use crate::generate::{self, ARITHMETIC, EQUALITIES, ORDERINGS, ROUNDINGS};
use crate::stage::{Evaluated, Stage};
use crate::values::Kind;
use whip_conformance::dice::Dice;
use whip_core::event::Fault;
use whip_core::ir::{CompareOp, Expr, Type};
use whip_core::limits::{NESTING, VALUE_BYTES};
use whip_core::value::Value;

/// Expressions to a program. The oracle's cost grows faster than their number.
const BATCH: usize = 16;

pub fn edges(lean: &mut Driver, options: &Options) -> Result<String, String> {
    let expressions = [unary(), binary(), limits()].concat();
    let evaluated = evaluate(lean, &mut Dice::new(options.seed), &expressions)?;
    require(&evaluated, &[Fault::TooLarge])?;
    Ok(summary(&evaluated))
}

pub fn generated(lean: &mut Driver, options: &Options) -> Result<String, String> {
    let dice = &mut Dice::new(options.seed);
    let mut evaluated = vec![];
    for _ in 0..options.scale {
        let expressions: Vec<_> = (0..10_000).map(|_| generate::any(dice)).collect();
        evaluated.extend(evaluate(lean, dice, &expressions)?);
    }
    require(&evaluated, &[])?;
    Ok(summary(&evaluated))
}

fn evaluate(lean: &mut Driver, dice: &mut Dice, all: &[Expr]) -> Result<Vec<Evaluated>, String> {
    let mut evaluated = vec![];
    for batch in all.chunks(BATCH) {
        evaluated.extend(Stage::new(dice).evaluate(lean, batch)?);
    }
    Ok(evaluated)
}

/// Agreement says little unless there are typed values, the usual faults and these too.
fn require(evaluated: &[Evaluated], more: &[Fault]) -> Result<(), String> {
    let unfit =
        |field: Option<&str>| Fault::InvalidPayload { field: field.map(Into::into), misfit: None };
    let usual = [
        Fault::DivisionByZero,
        Fault::Overflow,
        Fault::WrongOperand,
        unfit(None),
        unfit(Some("x")),
    ];
    let is_seen = |fault| evaluated.iter().any(|it| it.result.as_ref().err() == Some(fault));
    match usual.iter().chain(more).find(|fault| !is_seen(fault)) {
        Some(fault) => Err(format!("no expression gave the fault {fault:?}")),
        None if evaluated.iter().any(|it| it.is_sure && it.result.is_ok()) => Ok(()),
        None => Err("no expression that Lean finds sure gave a value".into()),
    }
}

fn summary(evaluated: &[Evaluated]) -> String {
    let faults = evaluated.iter().filter(|it| it.result.is_err()).count();
    let sure = evaluated.iter().filter(|it| it.is_sure).count();
    format!("{} agree, of which {faults} fault and {sure} are sure", evaluated.len())
}

fn constant(value: &Value) -> Box<Expr> {
    Expr::Constant(value.clone()).into()
}

fn unary() -> Vec<Expr> {
    let mut all = vec![];
    for value in Kind::ALL.into_iter().flat_map(Kind::edges) {
        let it = || constant(&value);
        all.extend([Expr::Not(it()), Expr::Length(it()), Expr::Available(it())]);
        all.extend(ROUNDINGS.map(|rounding| Expr::Round(rounding, it())));
        all.push(Expr::Field(it(), "x".into()));
        all.push(Expr::Template(vec![*it(), Expr::Array(vec![*it()])]));
        all.extend(generate::types().into_iter().map(|ty| Expr::Fit(it(), ty)));
    }
    all
}

/// Every pair of values where an operator looks at them, and one pair for any other two kinds.
fn binary() -> Vec<Expr> {
    let is_quantity = |kind| matches!(kind, Kind::Int | Kind::Float | Kind::Duration);
    let mut all = vec![];
    for (left, right) in pairs(&Kind::ALL, &Kind::ALL) {
        let quantities = is_quantity(left) && is_quantity(right);
        let lookup = left == Kind::Object && right == Kind::String;
        let membership = right == Kind::Array || (left, right) == (Kind::String, Kind::Object);
        for (at, (a, b)) in pairs(&left.edges(), &right.edges()).into_iter().enumerate() {
            let (a, b, first) = (|| constant(&a), || constant(&b), at == 0);
            if first || quantities {
                all.extend(ARITHMETIC.map(|op| Expr::Arithmetic(op, a(), b())));
            }
            if first || left == right || quantities && ![left, right].contains(&Kind::Duration) {
                let each = |ops: &[CompareOp]| {
                    Expr::Array(ops.iter().map(|op| Expr::Compare(*op, a(), b())).collect())
                };
                all.extend([each(&EQUALITIES), each(&ORDERINGS)]);
            }
            if first || lookup || membership {
                all.extend([Expr::Index(a(), b()), Expr::In(a(), b())]);
            }
            if first || left == Kind::Bool && right == Kind::Bool {
                all.extend([Expr::And(vec![*a(), *b()]), Expr::Or(vec![*a(), *b()])]);
            }
        }
    }
    all
}

fn pairs<T: Clone>(lefts: &[T], rights: &[T]) -> Vec<(T, T)> {
    lefts.iter().flat_map(|a| rights.iter().map(move |b| (a.clone(), b.clone()))).collect()
}

/// Values at each limit, and one past it.
fn limits() -> Vec<Expr> {
    let text = |bytes: usize| Expr::Template(vec![*constant(&Value::string("a".repeat(bytes)))]);
    let mut all = vec![];
    for past in [0, 1] {
        let levels = 0..NESTING + past;
        let nested = levels.clone().fold(*constant(&Value::Int(1)), |it, _| Expr::Array(vec![it]));
        all.push(Expr::Fit(
            nested.into(),
            levels.fold(Type::Float, |it, _| Type::Array(it.into())),
        ));
        all.push(Expr::Length(text(VALUE_BYTES + past).into()));
        all.push(Expr::Length(Expr::Fit(text(VALUE_BYTES - 8 + past).into(), Type::String).into()));
    }
    all
}
