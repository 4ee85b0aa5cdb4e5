//! How each kind of effect can end, as the providers in `runtime/` can end it. A deadline is the
//! clock's matter, and a cancellation the program's.

use super::values::{TEXT, Values, guess};
use serde_json::{Value as Json, json};
use whip_core::Text;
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
        let input = effect.input.to_plain();
        let mut all = match (&*effect.kind, input["each"].as_str().or(input["class"].as_str())) {
            ("workflow.invoke", _) => return self.endings(effect),
            ("timer.wait", _) => {
                vec![completed(untyped(&json!({"status": "completed", "fired": true})))]
            }
            ("human.answer", _) => self.answers(effect, &input),
            ("file.import" | "exec.command", Some(class)) => {
                let one = self.values(self.program, &Type::Class(class.into()));
                let with = |row: Option<Value>| Possible {
                    outcome: completed(untyped(&results(effect, &input, row.iter().len())[0]))
                        .outcome,
                    admits: row.map(|row| (class.into(), row)),
                };
                one.into_iter().map(Some).chain([None]).map(with).collect()
            }
            _ if request.output != Type::Json || input["parse"] == true => {
                self.values(self.program, &request.output).into_iter().map(completed).collect()
            }
            _ => results(effect, &input, rows).iter().map(untyped).map(completed).collect(),
        };
        all.extend(failures(&effect.kind).iter().map(untyped).map(failed));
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

    fn answers(&self, effect: &Requested, input: &Json) -> Vec<Possible> {
        let offered = input["choices"].as_array().filter(|choices| !choices.is_empty());
        let answer = |choice| {
            // Like the inbox's ids, the key sets one question's answer apart from another's.
            let value = untyped(&json!({
                "choice": choice, "text": TEXT, "answered_by": TEXT, "prompt": input["prompt"],
                "inbox_item_id": effect.key, "effect_id": effect.key,
            }));
            let admits = self.program.classes.contains_key(ANSWER);
            Possible { admits: admits.then(|| (ANSWER.into(), value.clone())), ..completed(value) }
        };
        offered.cloned().unwrap_or(vec![json!("")]).into_iter().map(answer).collect()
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

/// The successes of an effect whose request names no type.
pub fn results(effect: &Requested, input: &Json, rows: usize) -> Vec<Json> {
    let target = effect.target.as_deref().unwrap_or_default();
    let key = input["key"].as_str().map_or_else(|| input["key"].to_string(), String::from);
    let id = input["id"].as_str().unwrap_or(&effect.key);
    let issue = json!({"id": id, "queue": TEXT, "title": TEXT});
    let lease = json!({"resource": target, "key": key});
    let file = json!({"store": target, "path": input["path"], "format": input["format"]});
    let expiry = input.get("ttl").map(|_| MOMENT);
    let (common, each) = match &*effect.kind {
        "human.ask" => (json!({"inbox_item_id": effect.key}), json!([{}])),
        "tracker.file" => (issue, json!([{"queue": target, "title": input["title"]}])),
        "tracker.claim" | "tracker.renew" => {
            (issue, json!([{"claimed_by": TEXT, "expires_at": expiry}]))
        }
        "tracker.release" => (issue, json!([{"status": "open"}])),
        "tracker.finish" => (
            issue,
            json!([{"status": "closed", "summary": input["summary"].as_str().unwrap_or("")}]),
        ),
        "lease.acquire" => (lease, json!([{"variant": "Held"}, {"variant": "Contended"}])),
        "lease.renew" => {
            (lease, json!([{"variant": "Renewed", "expires_at": MOMENT}, {"variant": "NotHeld"}]))
        }
        "lease.release" => (
            json!({"variant": "Released", "resource": target, "key": key}),
            json!([{"released": true}, {"released": false}]),
        ),
        "counter.consume" => (
            json!({"counter": target, "key": key, "period": TEXT, "remaining": 0}),
            json!([{"variant": "Ok"}, {"variant": "Over"}]),
        ),
        "ledger.append" => (
            json!({"ledger": target, "partition": TEXT, "seq": 1}),
            json!([{"variant": "Appended"}]),
        ),
        "signal.emit" => (json!({"event": target, "target": input["instance"]}), json!([{}])),
        "capability.call" if target == "messaging.send" => (
            json!({
                "message_id": effect.key, "provider_message_id": effect.key, "provider": TEXT,
                "channel": input["channel"], "status": "accepted", "destination": TEXT,
                "thread_id": input["thread_id"].as_str().unwrap_or(""), "accepted_at": MOMENT,
            }),
            json!([{}]),
        ),
        "exec.command" => (json!({"exit_code": 0, "stdout": TEXT}), json!([{}])),
        "file.read" => {
            (file, json!([{"content": TEXT, "bytes": TEXT.len(), "content_hash": TEXT}]))
        }
        "file.write" => {
            let bytes = input["body"].as_str().map_or(0, str::len);
            (file, json!([{"mode": input["mode"], "bytes": bytes, "content_hash": TEXT}]))
        }
        "file.import" => (
            file,
            json!([{"schema": input["class"], "row_count": rows, "admitted": rows, "skipped": 0}]),
        ),
        "file.export" => (
            file,
            json!([{
                "schema": input["class"], "row_count": rows, "mode": input["mode"],
                "content_hash": TEXT,
            }]),
        ),
        _ => (json!({"summary": TEXT, "target": target}), json!([{}])),
    };
    let fields = |object: &Json| object.as_object().cloned().into_iter().flatten();
    let each = each.as_array().into_iter().flatten();
    each.map(|own| fields(&common).chain(fields(own)).collect()).collect()
}

/// The details of each way in which a provider can fail an effect of this kind.
fn failures(kind: &str) -> Vec<Json> {
    match kind {
        "timer.wait" | "human.ask" | "human.answer" | "tracker.file" | "tracker.release"
        | "lease.acquire" | "lease.renew" | "lease.release" | "counter.consume"
        | "ledger.append" => vec![],
        // With no exit code, the process did not run.
        "exec.command" => [json!(1), Json::Null]
            .map(|code| json!({"kind": "exec", "error_class": TEXT, "exit_code": code}))
            .into(),
        _ => vec![json!({"error_class": TEXT})],
    }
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
    let fails = |request: &Request| match &*request.kind {
        "scope" => (rule.statements())
            .any(|it| matches!(it, Statement::Resolve(it) if it.fails && it.site == request.site)),
        kind => !failures(kind).is_empty(),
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
