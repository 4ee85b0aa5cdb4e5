//! Expressions and guards. Evaluation gives a value or a fault, and changes nothing.

use crate::Reference;
use crate::operator::{arithmetic, contains, fold_in, index, order, round};
use crate::state::{declared_agent, outcome_of};
use crate::value::equal;
use std::cmp::Ordering;
use whip_core::event::Fault;
use whip_core::ir::{BlockId, CompareOp, Expr, Fold, Program, Query, Site, Source};
use whip_core::semantic_rule::SemanticRule;
use whip_core::state::{Effect, Fact, Firing, FiringId, Outcome, USAGE_NOTICE};
use whip_core::value::Value;
use whip_core::{Text, limits};

/// What an expression's positions refer to.
#[derive(Clone, Copy)]
pub struct Scope<'a> {
    /// The program whose types, contracts and agents the expression means.
    pub program: &'a Program,
    /// The firing whose effects the expression can read. It is 0 before a firing has any.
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
    /// What the blocks of a kept firing read.
    pub(crate) fn scope_of(&self, firing: FiringId) -> Scope<'_> {
        let Firing { facts, observed, .. } = &self.state.firings[&firing];
        Scope { firing, outcomes: observed, ..Scope::new(self.keep_version(firing), facts) }
    }

    /// `guard-error`: a guard holds when it is true, and a fault means that it does not.
    pub(crate) fn holds(&self, guard: &Expr, scope: Scope) -> bool {
        let verdict =
            self.evaluate(guard, scope).inspect_err(|_| self.note(SemanticRule::GuardError));
        verdict == Ok(Value::Bool(true))
    }

    pub(crate) fn evaluate(&self, expr: &Expr, scope: Scope) -> Evaluated {
        let evaluate = |operand| self.evaluate(operand, scope);
        match expr {
            Expr::Constant(value) => Ok(value.clone()),
            Expr::Fact(pattern) => Ok(scope.facts[*pattern].value.clone()),
            Expr::Input(name) => Ok(self.input(name)),
            Expr::Row(level) => Ok(scope.rows[*level].clone()),
            Expr::Outcome(block) => {
                let seen = scope.outcomes.iter().find(|(observer, _)| observer == block);
                Ok(seen.map_or(Value::Null, |(_, outcome)| Value::object(outcome_fields(outcome))))
            }
            Expr::Effect(sites) => Ok(self.effect_state(scope.firing, sites)),
            Expr::Field(owner, name) => match evaluate(owner)?.field(name) {
                Value::Null => self.collection(Some(Value::Null)),
                present => Ok(present.clone()),
            },
            Expr::Array(items) => {
                items.iter().map(evaluate).collect::<Result<_, _>>().map(Value::Array)
            }
            Expr::Object(fields) => self.object(fields, scope),
            Expr::Index(map, key) => self.collection(index(&evaluate(map)?, &evaluate(key)?)),
            Expr::In(item, within) => {
                self.collection(contains(&evaluate(item)?, &evaluate(within)?))
            }
            Expr::Length(operand) => self.collection(length(&evaluate(operand)?)),
            Expr::Template(parts) => self.template(parts, scope),
            Expr::Not(operand) => Ok(Value::Bool(!self.logic(operand, scope)?)),
            Expr::And(operands) => self.decide(false, operands, scope),
            Expr::Or(operands) => self.decide(true, operands, scope),
            Expr::Arithmetic(op, left, right) => {
                self.note(SemanticRule::Arithmetic);
                arithmetic(*op, &evaluate(left)?, &evaluate(right)?)
            }
            Expr::Round(rounding, number) => {
                self.note(SemanticRule::Round);
                round(*rounding, &evaluate(number)?)
            }
            Expr::Compare(op, left, right) => {
                self.compare(*op, &evaluate(left)?, &evaluate(right)?)
            }
            Expr::Count(query) => Ok(Value::Int(self.counted(query, scope).len() as i64)),
            Expr::Aggregate(fold, query, value) => self.aggregate(fold, query, value, scope),
            Expr::Available(agent) => self.available(scope.program, &evaluate(agent)?),
            Expr::Fit(operand, ty) => self.fit(scope.program, &evaluate(operand)?, ty),
        }
    }

    /// `input`: what the start gave an input that is no fact.
    fn input(&self, name: &str) -> Value {
        self.note(SemanticRule::Input);
        self.state.input.get(name).cloned().unwrap_or_default()
    }

    pub(crate) fn object(&self, fields: &[(Text, Expr)], scope: Scope) -> Evaluated {
        let field = |(name, expr): &(Text, Expr)| {
            Ok((name.clone(), self.evaluate(expr, scope).map_err(|fault| fault.in_field(name))?))
        };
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
        match self.evaluate(operand, scope)? {
            Value::Bool(truth) => Ok(truth),
            _ => Err(Fault::WrongOperand),
        }
    }

    fn decide(&self, decisive: bool, operands: &[Expr], scope: Scope) -> Evaluated {
        for operand in operands {
            if self.logic(operand, scope)? == decisive {
                return Ok(Value::Bool(decisive));
            }
        }
        Ok(Value::Bool(!decisive))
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
            let plain = self.evaluate(part, scope)?.to_plain();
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
        let usage_notices =
            || effect.notices.iter().filter(|(name, _)| name.starts_with(USAGE_NOTICE));
        if !self.noting(SemanticRule::Usage, usage_notices().next().is_some()) {
            return Value::Null;
        }
        let sum = |fields: &[&str]| {
            let counts = usage_notices()
                .flat_map(|(_, notice)| fields.iter().map(|name| notice.field(name)));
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
    pub(crate) fn counted(&self, query: &Query, scope: Scope) -> Vec<Value> {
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

    /// `aggregate`: folds a value of each row that the query counts, oldest first.
    fn aggregate(&self, fold: &Fold, query: &Query, value: &Expr, scope: Scope) -> Evaluated {
        self.note(SemanticRule::Aggregate);
        let of_none = if let Fold::Sum(zero) = fold { zero.clone() } else { Value::Null };
        self.counted(query, scope).into_iter().try_fold(of_none, |so_far, row| {
            let rows = &[scope.rows, &[row]].concat();
            fold_in(fold, so_far, self.evaluate(value, Scope { rows, ..scope })?)
        })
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
        let (name, agent) = declared_agent(program, name)?;
        Ok(Value::Bool((self.turns_of(name).count() as u64) < agent.capacity))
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
