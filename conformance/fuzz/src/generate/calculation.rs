//! Calculations: rows of two [real values](super::real), and rules that record what each operator
//! makes of them. In a random program most values are only copied, and a wrong one does not show.

use super::declarations::Declarations;
use super::expression::{Writer, quoted};
use super::scope::{Context, Scope};
use super::types::{CLASSES, FILLED, Type};
use super::values;
use super::variant::Variant;
use whip_conformance::dice::Dice;
use whip_conformance::features::Feature::{self as Part, *};

const ROWS: usize = 4;

/// The fields that a result may have, and what each needs.
const RESULTS: &[(&str, &[Part])] = &[
    ("flag bool?", &[]),
    ("whole int?", &[]),
    ("text string?", &[]),
    ("real float?", &[Floats]),
    ("at time?", &[TimeValues]),
    ("span duration?", &[TimeValues]),
];

/// The types that a row's `a` and `b` may have.
fn pairs() -> Vec<(Type, Type, &'static [Part])> {
    vec![
        (Type::Int, Type::Int, &[]),
        (Type::Int, Type::Float, &[Floats]),
        (Type::Float, Type::Int, &[Floats]),
        (Type::Float, Type::Float, &[Floats]),
        (Type::String, Type::String, &[]),
        (Type::String, Type::Map(Type::String.into()), &[Collections]),
        (Type::Time, Type::Time, &[TimeValues]),
        (Type::Time, Type::Time, &[TimeValues]),
        (Type::Duration, Type::Duration, &[TimeValues]),
        (Type::Duration, Type::Int, &[TimeValues]),
        (Type::Duration, Type::Float, &[TimeValues, Floats]),
    ]
}

pub(super) fn source(variant: &Variant) -> String {
    let declared = &variant.declared;
    let has = |parts: &[Part]| parts.iter().all(|part| !declared.features.lacks(*part));
    let results = RESULTS.iter().filter(|(_, needs)| has(needs)).map(|(field, _)| *field);
    let results = results.collect::<Vec<_>>().join("  ");
    let (mut lines, mut bodies) = (vec![format!("@service workflow {}", variant.workflow)], vec![]);
    for class in &CLASSES[..FILLED] {
        let mut dice = variant.declarations.fork("operands").fork(class);
        let (a, b, _) = dice.among(pairs().into_iter().filter(|it| has(it.2))).expect("ints");
        let rows: Vec<_> = (0..ROWS).map(|_| row(declared, [&a, &b], dice.split())).collect();
        lines.push(format!("class {class} {{ a {a}  b {b} }}"));
        lines.push(format!("class {class}Out {{ of {class}  {results} }}"));
        lines.push(format!("class {class}Kept {{ v {a} }}"));
        lines.push(format!("table rows{class} as {class} [\n{}\n]", rows.join("\n")));
        let allowed = statements(class, &a, &b).into_iter().filter(|(_, needs)| has(needs));
        bodies.push(Vec::from_iter(allowed.map(|(statement, _)| statement)));
    }
    for named in &variant.rules {
        let dice = named.plan.statements.first().unwrap_or(&named.plan.heading);
        for (class, bodies) in CLASSES.iter().zip(&bodies) {
            let (name, body) = (&named.name, dice.fork(class).pick(bodies));
            lines.push(format!("rule of{class}{name} when {class} as r => {{ {body} }}"));
        }
    }
    // Events are compared whatever their spelling, so only a template shows that of a result.
    if has(&[Templates]) {
        lines.push("class Text { text string }".into());
        lines.extend(CLASSES[..FILLED].iter().map(|class| {
            let body = "done o -> record Text { text \"{{ o }}\" }";
            format!("@external rule spell{class} when {class}Out as o => {{ {body} }}")
        }));
    }
    lines.join("\n") + "\n"
}

fn row(declared: &Declarations, types: [&Type; 2], dice: Dice) -> String {
    let features = declared.features.of_row(dice);
    let declared = Declarations { features, ..declared.clone() };
    let mut writer = Writer::new(&declared, dice);
    let [a, b] = types.map(|ty| match ty {
        Type::Duration => quoted(&values::duration(features, &mut writer.dice)),
        _ => (writer.literal(ty))
            .unwrap_or_else(|| writer.value(ty, &Scope::new(Context::Filter), 0)),
    });
    format!("{{ a {a}  b {b} }}")
}

/// What a rule may do with a row `r` of these types, and what each statement needs.
fn statements(class: &str, a: &Type, b: &Type) -> Vec<(String, &'static [Part])> {
    let field = match a {
        Type::Int if *b != Type::Float => "whole",
        Type::Int | Type::Float => "real",
        Type::Time => "at",
        Type::Duration => "span",
        _ => "text",
    };
    let mut results: Vec<(String, &'static [Part])> = vec![];
    let mut add = |applies: bool, needs: &'static [Part], values: &[&str]| {
        let entries = values.iter().filter(|_| applies);
        results.extend(entries.map(|entry| (entry.replace('_', field), needs)));
    };
    let (numbers, spans) = (a.is_number(), *a == Type::Duration);
    add(a.compares_with(b), &[], &["flag (r.a < r.b)", "flag (r.a == r.b)", "flag (r.a >= r.b)"]);
    add(true, &[Templates], &["text \"{{ r.a }} {{ r.b }}\""]);
    add(numbers || (spans && a == b), &[Arithmetic], &["_ (r.a + r.b)", "_ (r.a - r.b)"]);
    add(numbers || (spans && a != b), &[Arithmetic], &["_ (r.a * r.b)", "_ (r.b * r.a)"]);
    add(numbers, &[Arithmetic, Floats], &["real (r.a / r.b)", "whole (r.a / r.b)"]);
    add(numbers, &[Floats], &["whole r.a", "real r.a"]);
    add(numbers, &[Arithmetic, Rounding], &["whole floor(r.a)", "whole round(r.a)"]);
    add(*a == Type::Int && a == b, &[Arithmetic, Rounding], &["whole (r.a % r.b)"]);
    add(
        matches!(b, Type::Map(_)),
        &[],
        &["flag (r.a in r.b)", "text r.b[r.a]", "whole count(r.b)"],
    );
    let [least, most, sum] = ["min", "max", "sum"].map(|it| format!("_ {it}(a for {class})"));
    add(true, &[Queries, Aggregates], &[&least, &most]);
    add(numbers || spans, &[Queries, Aggregates], &[&sum]);

    let record = |(entry, needs)| (format!("record {class}Out {{ of r  {entry} }}"), needs);
    let mut statements: Vec<_> = results.into_iter().map(record).collect();
    let kept = |field| format!("record {class}Kept {{ v r.{field} }}");
    statements.push((if a == b { kept("a") + "  " + &kept("b") } else { kept("a") }, &[]));
    if spans || *a == Type::Time {
        let timer = if spans { "timer r.a as wait" } else { "timer until r.a as wait" };
        statements.push((timer.into(), &[Effects, Timers]));
    }
    statements
}
