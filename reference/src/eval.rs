//! Evaluation of expressions.

use crate::Reference;
use crate::arithmetic::arithmetic;
use crate::compare::{equal, order};
use crate::effects::agent_named;
use crate::state::outcome_of;
use std::cmp::Ordering;
use whip_core::Text;
use whip_core::event::Fault;
use whip_core::ir::{BlockId, CompareOp, Expr, Program, Query, Site, Source};
use whip_core::limits;
use whip_core::semantic_rule::SemanticRule;
use whip_core::state::{Effect, Fact, FiringId, Outcome, USAGE_NOTICE};
use whip_core::value::Value;

/// What an expression's positions refer to.
#[derive(Clone, Copy)]
pub struct Scope<'a> {
    /// Whose types, contracts and agents.
    pub program: &'a Program,
    /// Whose effects: 0 where there can be none yet.
    pub firing: FiringId,
    pub facts: &'a [Fact],
    pub rows: &'a [Value],
    pub outcomes: &'a [(BlockId, Outcome)],
}

impl<'a> Scope<'a> {
    pub fn new(program: &'a Program, facts: &'a [Fact]) -> Self {
        Self { program, firing: 0, facts, rows: &[], outcomes: &[] }
    }
}

type Evaluated = Result<Value, Fault>;

impl Reference {
    /// `guard-error`: a guard holds when it is true, and a fault means that it does not.
    pub(crate) fn holds(&self, guard: &Expr, scope: Scope) -> bool {
        let verdict = self.eval(guard, scope).inspect_err(|_| self.note(SemanticRule::GuardError));
        verdict == Ok(Value::Bool(true))
    }

    pub(crate) fn eval(&self, expr: &Expr, scope: Scope) -> Evaluated {
        let eval = |operand| self.eval(operand, scope);
        match expr {
            Expr::Constant(value) => Ok(value.clone()),
            Expr::Fact(pattern) => Ok(scope.facts[*pattern].value.clone()),
            Expr::Row(level) => Ok(scope.rows[*level].clone()),
            Expr::Outcome(block) => {
                let seen = scope.outcomes.iter().find(|(observer, _)| observer == block);
                Ok(seen.map_or(Value::Null, |(_, outcome)| Value::object(outcome_fields(outcome))))
            }
            Expr::Effect(sites) => Ok(self.effect_state(scope.firing, sites)),
            Expr::Field(owner, name) => match eval(owner)?.field(name) {
                Value::Null => self.collection(Some(Value::Null)),
                present => Ok(present.clone()),
            },
            Expr::Array(items) => {
                items.iter().map(eval).collect::<Result<_, _>>().map(Value::Array)
            }
            Expr::Object(fields) => self.object(fields, scope),
            Expr::Index(map, key) => self.collection(index(&eval(map)?, &eval(key)?)),
            Expr::In(item, within) => self.collection(contains(&eval(item)?, &eval(within)?)),
            Expr::Length(operand) => self.collection(length(&eval(operand)?)),
            Expr::Template(parts) => self.template(parts, scope),
            Expr::Not(operand) => Ok(Value::Bool(!self.logic(operand, scope)?)),
            Expr::And(operands) => self.decided_by(false, operands, scope),
            Expr::Or(operands) => self.decided_by(true, operands, scope),
            Expr::Arithmetic(op, left, right) => {
                self.note(SemanticRule::Arithmetic);
                arithmetic(*op, &eval(left)?, &eval(right)?)
            }
            Expr::Compare(op, left, right) => self.compare(*op, &eval(left)?, &eval(right)?),
            Expr::Count(query) => Ok(Value::Int(self.rows(query, scope).len() as i64)),
            Expr::Available(agent) => self.available(scope.program, &eval(agent)?),
            Expr::Fit(operand, ty) => self.fit(scope.program, &eval(operand)?, ty),
        }
    }

    pub(crate) fn object(&self, fields: &[(Text, Expr)], scope: Scope) -> Evaluated {
        let field = |(name, expr): &(Text, Expr)| Ok((name.clone(), self.eval(expr, scope)?));
        fields.iter().map(field).collect::<Result<_, _>>().map(Value::Object)
    }

    fn compare(&self, op: CompareOp, left: &Value, right: &Value) -> Evaluated {
        let same = || {
            self.note(SemanticRule::Equal);
            equal(left, right)
        };
        let ordered = |test: fn(Ordering) -> bool| {
            self.note(SemanticRule::Order);
            order(left, right).map(|ordering| ordering.is_some_and(test))
        };
        Ok(Value::Bool(match op {
            CompareOp::Equal => same(),
            CompareOp::NotEqual => !same(),
            CompareOp::Less => ordered(Ordering::is_lt)?,
            CompareOp::LessOrEqual => ordered(Ordering::is_le)?,
            CompareOp::Greater => ordered(Ordering::is_gt)?,
            CompareOp::GreaterOrEqual => ordered(Ordering::is_ge)?,
        }))
    }

    /// `logic`: the operands of `not`, `and` and `or` are bools.
    fn logic(&self, operand: &Expr, scope: Scope) -> Result<bool, Fault> {
        self.note(SemanticRule::Logic);
        match self.eval(operand, scope)? {
            Value::Bool(truth) => Ok(truth),
            _ => Err(Fault::WrongOperand),
        }
    }

    fn decided_by(&self, deciding: bool, operands: &[Expr], scope: Scope) -> Evaluated {
        for operand in operands {
            if self.logic(operand, scope)? == deciding {
                return Ok(Value::Bool(deciding));
            }
        }
        Ok(Value::Bool(!deciding))
    }

    /// `collection`: absent fields, indexing, membership and length, each of which takes null as empty.
    fn collection(&self, result: Option<Value>) -> Evaluated {
        self.note(SemanticRule::Collection);
        result.ok_or(Fault::WrongOperand)
    }

    /// `template`: texts are joined, and never scanned again.
    fn template(&self, parts: &[Expr], scope: Scope) -> Evaluated {
        self.note(SemanticRule::Template);
        let mut text = String::new();
        for part in parts {
            let plain = self.eval(part, scope)?.to_plain();
            text += &plain.as_str().map_or_else(|| plain.to_string(), String::from);
            if text.len() > limits::VALUE_BYTES {
                return Err(Fault::TooLarge);
            }
        }
        Ok(Value::string(text))
    }

    /// `effect-state`: the firing's effect, as it stands.
    fn effect_state(&self, firing: FiringId, sites: &[Site]) -> Value {
        self.note(SemanticRule::EffectState);
        let Some(effect) = self.state.effect_at(firing, sites) else { return Value::Null };
        let pending = || Value::object([("status", Value::string(effect.status.name()))]);
        let settled = |outcome| {
            Value::object(
                outcome_fields(outcome).into_iter().chain([("usage", self.usage(effect))]),
            )
        };
        outcome_of(effect).map_or_else(pending, settled)
    }

    /// `usage`: the sums of the effect's notices of usage, or null if it has none.
    fn usage(&self, effect: &Effect) -> Value {
        let bills = || effect.notices.iter().filter(|(name, _)| name.starts_with(USAGE_NOTICE));
        if !self.noting(SemanticRule::Usage, bills().next().is_some()) {
            return Value::Null;
        }
        let sum = |fields: &[&str]| {
            let counts = bills().flat_map(|(_, bill)| fields.iter().map(|name| bill.field(name)));
            let counts =
                counts.filter_map(|it| if let Value::Int(n @ 0..) = it { Some(*n) } else { None });
            Value::Int(counts.fold(0, i64::saturating_add))
        };
        Value::object([
            ("input_tokens", sum(&["input_tokens"])),
            ("output_tokens", sum(&["output_tokens"])),
            ("total_tokens", sum(&["input_tokens", "output_tokens"])),
        ])
    }

    /// The rows that a query counts.
    pub(crate) fn rows(&self, query: &Query, scope: Scope) -> Vec<Value> {
        let rows = match &query.source {
            Source::Facts(name) => self.query(name),
            Source::Effects(kind) => self.effect_query(kind),
        };
        let matches = |row: &Value| {
            let rows = &[scope.rows, std::slice::from_ref(row)].concat();
            query.filter.iter().all(|filter| self.holds(filter, Scope { rows, ..scope }))
        };
        rows.into_iter().filter(matches).collect()
    }

    /// `query`: the rows are the live facts of one name.
    fn query(&self, name: &str) -> Vec<Value> {
        self.note(SemanticRule::Query);
        self.state.facts_named(name).map(|fact| fact.value.clone()).collect()
    }

    /// `effect-query`: the rows are the effects of one kind.
    fn effect_query(&self, kind: &Text) -> Vec<Value> {
        self.note(SemanticRule::EffectQuery);
        let text = |text: Option<&Text>| text.cloned().map_or(Value::Null, Value::String);
        let effects = self.state.effects.values().filter(|effect| effect.request.kind == *kind);
        let rows = effects.map(|effect| {
            Value::object([
                ("kind", text(Some(kind))),
                ("status", Value::string(effect.status.name())),
                ("target", text(effect.request.target.as_ref())),
                ("profile", text(self.agent_of(effect).map(|(_, agent)| &agent.profile))),
            ])
        });
        rows.collect()
    }

    /// `available`: the agent's unsettled turns are fewer than its capacity.
    fn available(&self, program: &Program, name: &Value) -> Evaluated {
        self.note(SemanticRule::Available);
        let (name, agent) = agent_named(program, name)?;
        Ok(Value::Bool((self.turns(name).count() as u64) < agent.capacity))
    }
}

fn outcome_fields(outcome: &Outcome) -> [(&'static str, Value); 4] {
    [
        ("tag", Value::string(outcome.status.tag())),
        ("status", Value::string(outcome.status.name())),
        ("summary", Value::String(outcome.summary.clone())),
        ("value", outcome.value.clone()),
    ]
}

fn index(map: &Value, key: &Value) -> Option<Value> {
    match (map, key) {
        (Value::Object(map), Value::String(key)) => Some(map.get(key).clone()),
        (Value::Null, _) | (Value::Object(_), Value::Null) => Some(Value::Null),
        _ => None,
    }
}

fn contains(item: &Value, within: &Value) -> Option<Value> {
    Some(Value::Bool(match within {
        Value::Array(items) => items.iter().any(|each| equal(each, item)),
        Value::Object(map) => item.as_str().is_some_and(|key| !map.get(key).is_null()),
        Value::Null => false,
        _ => return None,
    }))
}

fn length(value: &Value) -> Option<Value> {
    let length = match value {
        Value::Array(items) => items.len(),
        Value::Object(map) => map.fields().len(),
        Value::String(text) => text.chars().count(),
        Value::Null => 0,
        _ => return None,
    };
    Some(Value::Int(length as i64))
}
