//! Says in the source's own notation why a tuple is ready, or why it is not.

use super::words::value;
use whip_core::ir::{ArithmeticOp, CompareOp, Expr, Fold, Query, Rounding, Rule, Source};
use whip_core::semantic_rule::SemanticRule;
use whip_core::state::{Fact, FactId};
use whip_core::value::Value;
use whip_engine::lockstep::abridged;
use whip_reference::Reference;

/// More values than this would hide the one that matters.
const MOST_VALUES: usize = 8;

/// Some sentences, and the rules of the semantics that they rest on.
pub struct Account {
    pub text: String,
    pub rules: Vec<SemanticRule>,
}

/// Whether `rule`, of the active program, may fire on these facts by its patterns and guards. The
/// account has the first guard that does not hold, or else all of them, with the values that they read.
pub fn readiness(oracle: &Reference, rule: &Rule, ids: &[FactId]) -> (bool, Account) {
    let unready = |text| (false, Account { text, rules: vec![SemanticRule::Fire] });
    if ids.len() != rule.patterns.len() {
        let (name, patterns) = (&rule.name, rule.patterns.len());
        return unready(format!("the patterns of `{name}` take {patterns} facts, not {ids:?}"));
    }
    let mut facts = vec![];
    for (id, pattern) in ids.iter().zip(&rule.patterns) {
        match oracle.live(*id) {
            Some(fact) if fact.name == pattern.fact => facts.push(fact.clone()),
            _ => return unready(format!("fact {id} is not a live `{}`", pattern.fact)),
        }
    }
    let tuple = Tuple { oracle, rule, facts };
    let guards: Vec<&Expr> = rule.guards.iter().flat_map(conjuncts).collect();
    let is_false = |guard: &&&Expr| oracle.value_of(guard, &tuple.facts) != Ok(Value::Bool(true));
    let culprit = guards.iter().find(is_false);
    let mut account = Account { text: tuple.heading(), rules: vec![SemanticRule::Fire] };
    for guard in culprit.map_or(&guards[..], std::slice::from_ref) {
        tuple.describe(guard, &mut account);
    }
    (culprit.is_none(), account)
}

fn conjuncts(guard: &Expr) -> Vec<&Expr> {
    match guard {
        Expr::And(parts) => parts.iter().flat_map(conjuncts).collect(),
        _ => vec![guard],
    }
}

struct Tuple<'a> {
    oracle: &'a Reference,
    rule: &'a Rule,
    facts: Vec<Fact>,
}

impl Tuple<'_> {
    fn heading(&self) -> String {
        let bound = self.facts.iter().enumerate().map(|(at, Fact { id, name, value: it })| {
            format!("{} = {name} {} (fact {id})", self.binding(at), value(it))
        });
        let on = if self.facts.is_empty() { "" } else { " on " };
        format!("`{}`{on}{}", self.rule.name, bound.collect::<Vec<_>>().join(", "))
    }

    fn binding(&self, at: usize) -> String {
        let pattern = &self.rule.patterns[at];
        pattern.binding.as_ref().unwrap_or(&pattern.fact).to_string()
    }

    fn describe(&self, guard: &Expr, account: &mut Account) {
        let (text, verdict) = (self.written(guard), self.evaluated(guard));
        account.text += &format!("\n  the guard `{}` {verdict}", abridged(&text));
        let mut lines = vec![];
        self.values(guard, &mut lines);
        account.text.extend(lines.into_iter().take(MOST_VALUES));
        if self.oracle.value_of(guard, &self.facts).is_err() {
            account.rules.push(SemanticRule::GuardError);
        }
        rules_of(guard, &mut account.rules);
    }

    fn evaluated(&self, expr: &Expr) -> String {
        match self.oracle.value_of(expr, &self.facts) {
            Ok(it) => format!("is {}", value(&it)),
            Err(fault) => format!("has a fault: {fault}"),
        }
    }

    /// What is inside a query has a value for each row, so only the query's own is given.
    fn values(&self, expr: &Expr, lines: &mut Vec<String>) {
        for operand in expr.operands().into_iter().filter(|_| expr.query().is_none()) {
            let (text, seen) = (self.written(operand), self.evaluated(operand));
            let line = format!("\n    `{}` {seen}", abridged(&text));
            if !matches!(operand, Expr::Constant(_) | Expr::Fact(_)) && !lines.contains(&line) {
                lines.push(line);
            }
            if !matches!(operand, Expr::Field(..)) {
                self.values(operand, lines);
            }
        }
    }

    /// As the compiler has lowered it, so `exists(Job)` is `count(Job) > 0`.
    fn written(&self, expr: &Expr) -> String {
        let inner = |operand: &Expr| match operand {
            Expr::Not(_) | Expr::And(_) | Expr::Or(_) | Expr::In(..) => self.enclosed(operand),
            Expr::Compare(..) | Expr::Arithmetic(..) => self.enclosed(operand),
            _ => self.written(operand),
        };
        let joined = |parts: &[Expr], by| parts.iter().map(inner).collect::<Vec<_>>().join(by);
        match expr {
            Expr::Constant(it) => value(it),
            Expr::Fact(at) => self.binding(*at),
            Expr::Input(name) => name.to_string(),
            Expr::Row(_) => "row".into(),
            Expr::Outcome(_) | Expr::Effect(_) => "effect".into(),
            Expr::Field(owner, name) if matches!(**owner, Expr::Row(_)) => name.to_string(),
            Expr::Field(owner, name) => format!("{}.{name}", inner(owner)),
            Expr::Index(map, key) => format!("{}[{}]", inner(map), self.written(key)),
            Expr::Array(items) => format!("[{}]", joined(items, ", ")),
            Expr::Object(fields) => {
                let field = |(name, it): &(_, Expr)| format!("{name} {} ", inner(it));
                format!("{{ {}}}", fields.iter().map(field).collect::<String>())
            }
            Expr::Template(parts) => {
                let part = |part: &Expr| match part {
                    Expr::Constant(Value::String(text)) => text.escape_debug().to_string(),
                    _ => format!("{{{{ {} }}}}", self.written(part)),
                };
                format!("\"{}\"", parts.iter().map(part).collect::<String>())
            }
            Expr::Not(operand) => format!("not {}", inner(operand)),
            Expr::And(parts) => joined(parts, " and "),
            Expr::Or(parts) => joined(parts, " or "),
            Expr::Arithmetic(op, left, right) => {
                format!("{} {} {}", inner(left), arithmetic_sign(*op), inner(right))
            }
            Expr::Compare(op, left, right) => {
                format!("{} {} {}", inner(left), comparison_sign(*op), inner(right))
            }
            Expr::In(item, within) => format!("{} in {}", inner(item), inner(within)),
            Expr::Round(Rounding::Floor, number) => format!("floor{}", self.enclosed(number)),
            Expr::Round(Rounding::Nearest, number) => format!("round{}", self.enclosed(number)),
            Expr::Length(operand) => format!("count{}", self.enclosed(operand)),
            Expr::Count(query) => format!("count({})", self.query(query)),
            Expr::Aggregate(fold, query, each) => {
                let name = match fold {
                    Fold::Sum(_) => "sum",
                    Fold::Min => "min",
                    Fold::Max => "max",
                };
                format!("{name}({} for {})", self.written(each), self.query(query))
            }
            Expr::Available(agent) => format!("{} is available", inner(agent)),
            Expr::Fit(operand, _) => inner(operand),
        }
    }

    fn enclosed(&self, expr: &Expr) -> String {
        format!("({})", self.written(expr))
    }

    fn query(&self, Query { source, filter }: &Query) -> String {
        let filter = filter.iter().map(|it| format!(" where {}", self.written(it)));
        let filter: String = filter.collect();
        match source {
            Source::Facts(name) => format!("{name}{filter}"),
            Source::Effects(kind) => format!("effect kind {kind}{filter}"),
        }
    }
}

fn arithmetic_sign(op: ArithmeticOp) -> &'static str {
    match op {
        ArithmeticOp::Add => "+",
        ArithmeticOp::Subtract => "-",
        ArithmeticOp::Multiply => "*",
        ArithmeticOp::Divide => "/",
        ArithmeticOp::Remainder => "%",
    }
}

fn comparison_sign(op: CompareOp) -> &'static str {
    match op {
        CompareOp::Equal => "==",
        CompareOp::NotEqual => "!=",
        CompareOp::Less => "<",
        CompareOp::LessOrEqual => "<=",
        CompareOp::Greater => ">",
        CompareOp::GreaterOrEqual => ">=",
    }
}

fn rules_of(expr: &Expr, rules: &mut Vec<SemanticRule>) {
    rules.extend(match expr {
        Expr::Compare(CompareOp::Equal | CompareOp::NotEqual, ..) => Some(SemanticRule::Equal),
        Expr::Compare(..) => Some(SemanticRule::Order),
        Expr::Arithmetic(..) => Some(SemanticRule::Arithmetic),
        Expr::Round(..) => Some(SemanticRule::Round),
        Expr::Not(_) | Expr::And(_) | Expr::Or(_) => Some(SemanticRule::Logic),
        Expr::Index(..) | Expr::In(..) | Expr::Length(_) => Some(SemanticRule::Collection),
        Expr::Template(_) => Some(SemanticRule::Template),
        Expr::Count(query) => Some(match query.source {
            Source::Facts(_) => SemanticRule::Query,
            Source::Effects(_) => SemanticRule::EffectQuery,
        }),
        Expr::Aggregate(..) => Some(SemanticRule::Aggregate),
        Expr::Available(_) => Some(SemanticRule::Available),
        _ => None,
    });
    expr.operands().into_iter().for_each(|operand| rules_of(operand, rules));
}
