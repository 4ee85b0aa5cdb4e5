//! The IR as a term of `semantics/ir.maude`.

use crate::term::{call, list, set, string, value};
use std::ops::Range;
use whip_core::Text;
use whip_core::ir::{
    ArithmeticOp, CompareOp, Ending, Expr, Field, Fold, Predicate, Program, Query, Request,
    Resolve, Rounding, Rule, Source, Statement, Target, Trigger, Type,
};
use whip_core::value::Value;

pub fn program_term(program: &Program) -> String {
    let assertions = program.assertions.iter().map(|assertion| expr(&assertion.condition));
    let rules = program.rules.iter().map(rule);
    call!("program", set("", declarations(program)), list(rules), list(assertions))
}

fn declarations(program: &Program) -> Vec<String> {
    let mut all = Vec::from_iter(program.service.then(|| "service".into()));
    let inputs = program.inputs.iter().map(|it| call!("slot", string(&it.name), ty(&it.ty)));
    all.push(call!("inputs", list(inputs)));
    for end in [Ending::Complete, Ending::Fail] {
        for contract in program.contracts(end) {
            all.push(call!("contract", ending(end), string(&contract.name), ty(&contract.ty)));
        }
    }
    for (name, class) in &program.classes {
        all.push(call!("classIs", string(name), slots(&class.fields)));
    }
    for (name, variants) in &program.enums {
        all.extend(variants.iter().map(|variant| match &variant.fields {
            None => call!("bareVariant", string(name), string(&variant.name)),
            Some(fields) => call!("variant", string(name), string(&variant.name), slots(fields)),
        }));
    }
    for (name, agent) in &program.agents {
        let (provider, profile) = (string(&agent.provider), string(&agent.profile));
        all.push(call!("agent", string(name), provider, profile, agent.capacity));
    }
    all
}

fn slots(fields: &[Field]) -> String {
    list(fields.iter().map(|field| {
        let (name, ty) = (string(&field.name), ty(&field.ty));
        match &field.when {
            None => call!("slot", name, ty),
            Some(when) => {
                call!("conditional", name, ty, string(&when.field), string(&when.literal))
            }
        }
    }))
}

fn ty(it: &Type) -> String {
    match it {
        Type::Literal(text) => call!("literal", string(text)),
        Type::Class(name) => call!("class", string(name)),
        Type::Enum(name) => call!("enum", string(name)),
        Type::Array(item) => call!("arrayOf", ty(item)),
        Type::Map(item) => call!("mapOf", ty(item)),
        Type::Union(members) => call!("union", list(members.iter().map(ty))),
        Type::Null
        | Type::Json
        | Type::Bool
        | Type::Int
        | Type::Float
        | Type::String
        | Type::Time
        | Type::Duration => format!("{it}Type"),
    }
}

fn rule(it: &Rule) -> String {
    let role = if it.table { "table" } else { "ordinary" };
    let patterns = list(it.patterns.iter().map(|pattern| string(&pattern.fact)));
    call!("rule", string(&it.name), role, patterns, exprs(&it.guards), block(&it.body))
}

fn block(statements: &[Statement]) -> String {
    list(statements.iter().map(|statement| match statement {
        Statement::Record { class, fields } => call!("record", string(class), entries(fields)),
        Statement::Consume(at) => call!("consume", at),
        Statement::Request(it) => request(it),
        Statement::Cancel(sites) => call!("cancel", list(sites)),
        Statement::Resolve(Resolve { site, fails, value }) => {
            let end = if *fails { Ending::Fail } else { Ending::Complete };
            call!("resolve", site, ending(end), expr(value))
        }
        Statement::Await(it) => call!("await", it.block, trigger(&it.trigger), block(&it.body)),
        Statement::Branch(arms) => {
            let arms = arms.iter().map(|arm| call!("arm", expr(&arm.guard), block(&arm.body)));
            call!("branch", list(arms))
        }
        Statement::Terminal { ending: end, name, payload } => {
            call!("terminal", ending(*end), string(name), expr(payload))
        }
    }))
}

fn request(it: &Request) -> String {
    let target = match &it.target {
        Target::None => "noTarget".into(),
        Target::Named(name) => call!("named", string(name)),
        Target::Agent(agent) => call!("turnOf", expr(agent)),
    };
    let family = match it.internal {
        true => "internal".into(),
        false => call!("family", string(&it.family.prefix), string(&it.family.success)),
    };
    call!(
        "request",
        it.site,
        it.binding.as_deref().map_or("unnamed".into(), string),
        string(&it.kind),
        target,
        expr(&it.input),
        ty(&it.output),
        family,
        it.due.as_ref().map_or("atOnce".into(), |due| call!("dueAt", expr(due))),
        it.timeout_seconds.map_or("noTimeout".into(), |seconds| call!("timeoutSeconds", seconds)),
        it.rows.as_ref().map_or("noRows".into(), |rows| call!("rowsOf", expr(rows))),
    )
}

fn trigger(it: &Trigger) -> String {
    match it {
        Trigger::Outcome { sites, predicate: wanted } => {
            call!("after", list(sites), predicate(*wanted))
        }
        Trigger::UnhandledFailure => "onFailure".into(),
        Trigger::Notice { sites, name } => call!("notice", list(sites), string(name)),
        Trigger::Quiet { sites, blocks } => call!("quiet", range(sites), range(blocks)),
        Trigger::Broken { site, condition } => call!("broken", site, expr(condition)),
    }
}

fn range(it: &Range<u32>) -> String {
    call!("range", it.start, it.end)
}

fn predicate(it: Predicate) -> &'static str {
    match it {
        Predicate::Succeeds => "succeeds",
        Predicate::Fails => "fails",
        Predicate::TimesOut => "timesOut",
        Predicate::Cancelled => "isCancelled",
        Predicate::Completes => "completes",
    }
}

fn ending(it: Ending) -> &'static str {
    match it {
        Ending::Complete => "complete",
        Ending::Fail => "fail",
    }
}

fn entries(fields: &[(Text, Expr)]) -> String {
    list(fields.iter().map(|(name, field)| call!("entry", string(name), expr(field))))
}

fn exprs(parts: &[Expr]) -> String {
    list(parts.iter().map(expr))
}

fn expr(it: &Expr) -> String {
    let binary = |operator: &str, left, right| call!("binary", operator, expr(left), expr(right));
    match it {
        Expr::Constant(constant) => call!("constant", value(constant)),
        Expr::Fact(at) => call!("matched", at),
        Expr::Input(name) => call!("given", string(name)),
        Expr::Row(level) => call!("row", level),
        Expr::Outcome(block) => call!("outcomeOf", block),
        Expr::Effect(sites) => call!("effectAt", list(sites)),
        Expr::Field(inner, name) => call!("field", expr(inner), string(name)),
        Expr::Index(map, key) => binary("index", map, key),
        Expr::Array(items) => call!("list", exprs(items)),
        Expr::Object(fields) => call!("structure", entries(fields)),
        Expr::Template(parts) => call!("template", exprs(parts)),
        Expr::Not(inner) => call!("negation", expr(inner)),
        Expr::And(parts) => call!("all", exprs(parts)),
        Expr::Or(parts) => call!("any", exprs(parts)),
        Expr::Arithmetic(operator, left, right) => binary(arithmetic(*operator), left, right),
        Expr::Compare(operator, left, right) => binary(comparison(*operator), left, right),
        Expr::In(item, collection) => binary("within", item, collection),
        Expr::Length(inner) => call!("size", expr(inner)),
        Expr::Count(query) => {
            let source = match &query.source {
                Source::Facts(name) => call!("factsNamed", string(name)),
                Source::Effects(kind) => call!("effectsOfKind", string(kind)),
            };
            call!("count", source, filter(query))
        }
        Expr::Aggregate(fold, query, each) => {
            let fold = match fold {
                Fold::Sum(zero) => call!("total", value(zero)),
                Fold::Min => call!("extreme", "less"),
                Fold::Max => call!("extreme", "greater"),
            };
            let (Source::Facts(name) | Source::Effects(name)) = &query.source;
            call!("aggregate", fold, string(name), filter(query), expr(each))
        }
        Expr::Round(Rounding::Floor, inner) => call!("rounding", "down", expr(inner)),
        Expr::Round(Rounding::Nearest, inner) => call!("rounding", "nearest", expr(inner)),
        Expr::Available(agent) => call!("available", expr(agent)),
        Expr::Fit(inner, wanted) => call!("fitted", expr(inner), ty(wanted)),
    }
}

fn filter(query: &Query) -> String {
    expr(query.filter.as_ref().unwrap_or(&Expr::Constant(Value::Bool(true))))
}

fn arithmetic(operator: ArithmeticOp) -> &'static str {
    match operator {
        ArithmeticOp::Add => "add",
        ArithmeticOp::Subtract => "subtract",
        ArithmeticOp::Multiply => "multiply",
        ArithmeticOp::Divide => "divide",
        ArithmeticOp::Remainder => "remainder",
    }
}

fn comparison(operator: CompareOp) -> &'static str {
    match operator {
        CompareOp::Equal => "equals",
        CompareOp::NotEqual => "differs",
        CompareOp::Less => "less",
        CompareOp::LessOrEqual => "lessOrEqual",
        CompareOp::Greater => "greater",
        CompareOp::GreaterOrEqual => "greaterOrEqual",
    }
}
