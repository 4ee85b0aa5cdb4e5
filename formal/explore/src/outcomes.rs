//! How each kind of effect can end, as the providers in `runtime/` can end it. A deadline is the
//! clock's matter, and a cancellation the program's.

use super::values::{TEXT, Values, guess};
use serde_json::{Value as Json, json};
use whip_core::Text;
use whip_core::catalogue::input::{self, Input};
use whip_core::catalogue::{Holds, Kind};
use whip_core::decode::untyped;
use whip_core::ir::{Expr, Predicate, Program, Request, Rule, Statement, Trigger, Type};
use whip_core::state::{Outcome, Requested, Settled};
use whip_core::value::Value;

const MOMENT: &str = "2026-01-01T00:00:00Z";
const ANSWER: &str = "human.answer.received";

/// An outcome, and the fact that is admitted just before it.
pub struct Possible {
    pub admits: Option<(Text, Value)>,
    pub outcome: Outcome,
}

pub struct Outcomes<'a> {
    pub program: &'a Program,
    /// Whether some value was left out.
    pub cut: bool,
}

impl<'a> Outcomes<'a> {
    /// `rows` is how many facts the effect's claim selected.
    pub fn of(&mut self, request: &Request, effect: &Requested, rows: usize) -> Vec<Possible> {
        let kind = effect.known_kind();
        let mut all = match (kind, request.loaded_class()) {
            (Some(Kind::Invoke), _) => return self.endings(effect),
            (Some(Kind::Answer), _) => self.answers(effect),
            (_, Some(class)) => {
                let one = self.values(self.program, &Type::Class(class.clone()));
                let result = |row: &Option<Value>| match kind {
                    Some(Kind::Coerce) => Value::Array(row.iter().cloned().collect()),
                    _ => results(effect, row.iter().len()).remove(0),
                };
                let with = |row: Option<Value>| Possible {
                    outcome: completed(result(&row)).outcome,
                    admits: row.map(|row| (class.clone(), row)),
                };
                one.into_iter().map(Some).chain([None]).map(with).collect()
            }
            _ if has_declared_result(request, effect) => {
                self.values(self.program, &request.output).into_iter().map(completed).collect()
            }
            _ => results(effect, rows).into_iter().map(completed).collect(),
        };
        all.extend(failures(kind).iter().map(untyped).map(failed));
        all
    }

    /// The payloads that a child can give a milestone.
    pub fn milestones(&mut self, effect: &Requested, name: &str) -> Vec<Value> {
        let Some(child) = self.child(effect) else { return vec![] };
        let mut payloads = vec![];
        for statement in child.rules.iter().flat_map(Rule::statements) {
            if let Statement::Record { class, fields } = statement
                && let [(_, Expr::Constant(named)), (_, payload)] = &fields[..]
                && (&**class, named.as_str()) == ("workflow.milestone", Some(name))
            {
                payloads.extend(match payload {
                    Expr::Fit(_, ty) => self.values(child, ty),
                    untyped => vec![guess(untyped)],
                });
            }
        }
        payloads
    }

    fn values(&mut self, program: &Program, ty: &Type) -> Vec<Value> {
        let mut values = Values::of(program);
        let mut all = values.all(ty);
        let count = all.len();
        all.retain(Value::within_limits);
        self.cut |= values.cut || all.len() < count;
        all
    }

    fn answers(&self, effect: &Requested) -> Vec<Possible> {
        let Ok(input::Answer { prompt, choices, .. }) = Input::read(&effect.input) else {
            return vec![failed(Value::Null)];
        };
        let answer = |choice: &str| {
            // Like the inbox's ids, the key sets one question's answer apart from another's.
            let value = untyped(&json!({
                "choice": choice, "text": TEXT, "answered_by": TEXT, "prompt": prompt,
                "inbox_item_id": effect.key, "effect_id": effect.key,
            }));
            let admits = self.program.classes.contains_key(ANSWER);
            Possible { admits: admits.then(|| (ANSWER.into(), value.clone())), ..completed(value) }
        };
        if choices.is_empty() { vec![""] } else { choices }.into_iter().map(answer).collect()
    }

    fn endings(&mut self, effect: &Requested) -> Vec<Possible> {
        let Some(child) = self.child(effect) else { return vec![failed(Value::Null)] };
        let mut all = vec![];
        for output in &child.outputs {
            all.extend(self.values(child, &output.ty).into_iter().map(completed));
        }
        for failure in &child.failures {
            // The parent sees only the fields of a failure that is an object.
            let fields = |it| if let Value::Object(_) = it { it } else { Value::Null };
            all.extend(self.values(child, &failure.ty).into_iter().map(fields).map(failed));
        }
        all.extend(child.rules.iter().any(can_auto_fail).then(|| failed(Value::Null)));
        all
    }

    fn child(&self, effect: &Requested) -> Option<&'a Program> {
        self.program.children.get(effect.target.as_ref()?)
    }
}

fn has_declared_result(request: &Request, effect: &Requested) -> bool {
    if effect.is(Kind::Exec) {
        return input::Exec::read(&effect.input).is_ok_and(|exec| exec.parse);
    }
    request.output != Type::Json && !effect.is(Kind::Timer)
}

/// The successes of an effect whose request names no type: one for each choice of its words and truths.
pub fn results(effect: &Requested, rows: usize) -> Vec<Value> {
    let Some(shape) = effect.known_kind().and_then(|kind| kind.entry().result) else {
        let target = effect.target.as_deref().unwrap_or_default();
        return vec![untyped(&json!({"summary": TEXT, "target": target}))];
    };
    let mut all: Vec<Vec<(&str, Value)>> = vec![vec![]];
    for (name, holds) in shape.fields {
        let extend = |earlier: &Vec<_>| {
            let values = values_of(*holds, effect, rows, earlier).into_iter();
            values.map(|value| [&earlier[..], &[(*name, value)]].concat()).collect::<Vec<_>>()
        };
        all = all.iter().flat_map(extend).collect();
    }
    all.into_iter().map(Value::object).collect()
}

/// What one field of a result can be, given the fields before it.
fn values_of(
    holds: Holds,
    effect: &Requested,
    rows: usize,
    earlier: &[(&str, Value)],
) -> Vec<Value> {
    let earlier = |wanted| earlier.iter().find(|(name, _)| *name == wanted).map(|(_, it)| it);
    vec![match holds {
        Holds::Variant(words) => return words.iter().copied().map(Value::string).collect(),
        Holds::Bool => return vec![Value::Bool(true), Value::Bool(false)],
        Holds::Word(_) | Holds::Target | Holds::Input(_) | Holds::Key | Holds::True => {
            holds.from_request(effect).unwrap_or_default()
        }
        Holds::Text | Holds::Partition => Value::string(TEXT),
        Holds::Id => Value::String(effect.key.clone()),
        Holds::Moment => Value::string(MOMENT),
        Holds::Expiry => {
            // A lease always ends, and a claim only if it was given a length.
            let has_end = match earlier("variant") {
                Some(variant) => variant.as_str() == Some("Renewed"),
                None => !effect.input.field("ttl").is_null(),
            };
            if has_end { Value::string(MOMENT) } else { Value::Null }
        }
        Holds::AtLeast(least) => Value::Int(least),
        Holds::BytesOf(name) => {
            Value::Int(earlier(name).unwrap_or(effect.input.field(name)).as_text().len() as i64)
        }
        Holds::Rows => Value::Int(rows as i64),
    }]
}

/// The details of each way in which a provider can fail an effect of this kind.
fn failures(kind: Option<Kind>) -> Vec<Json> {
    if kind == Some(Kind::Exec) {
        // With no exit code, the process did not run.
        let with = |code| json!({"kind": "exec", "error_class": TEXT, "exit_code": code});
        return [json!(1), Json::Null].map(with).into();
    }
    Vec::from_iter(can_fail(kind).then(|| json!({"error_class": TEXT})))
}

fn can_fail(kind: Option<Kind>) -> bool {
    kind.is_none_or(|kind| kind.entry().can_fail)
}

/// Whether some bound effect of the rule can end badly with no block for that.
fn can_auto_fail(rule: &Rule) -> bool {
    let taken = |request: &Request, ending| {
        rule.awaits().any(|inner| match &inner.trigger {
            Trigger::Outcome { sites, predicate } => {
                sites.contains(&request.site) && [ending, Predicate::Completes].contains(predicate)
            }
            trigger => *trigger == Trigger::UnhandledFailure,
        })
    };
    let fails = |request: &Request| match request.known_kind() {
        Some(Kind::Scope) => (rule.statements())
            .any(|it| matches!(it, Statement::Resolve(it) if it.fails && it.site == request.site)),
        kind => can_fail(kind),
    };
    rule.requests().filter(|request| request.binding.is_some()).any(|request| {
        (fails(request) && !taken(request, Predicate::Fails))
            || (request.timeout_seconds.is_some() && !taken(request, Predicate::TimesOut))
    })
}

fn completed(value: Value) -> Possible {
    let outcome =
        Outcome { status: Settled::Completed, summary: "fixture completed".into(), value };
    Possible { admits: None, outcome }
}

fn failed(value: Value) -> Possible {
    let outcome = Outcome { status: Settled::Failed, summary: "fixture failed".into(), value };
    Possible { admits: None, outcome }
}
