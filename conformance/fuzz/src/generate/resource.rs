//! What reaches beyond one instance: people, children, signals, queues, leases, counters and files.

use super::action::Host;
use super::condition::filtered;
use super::declarations::Declarations;
use super::effect::{Request, Yield, outcome_fields};
use super::expression::DEPTH;
use super::features::Feature;
use super::outside;
use super::scope::Scope;
use super::statement::{Body, block};
use super::types::{CLASSES, Field, Type, WAYS};

pub(super) const QUEUE: &str = "chores";

/// The milestones of the child. The first has a payload.
pub(super) const MILESTONES: &[&str] = &["half", "near"];

/// The child workflow is never run, because the schedule gives its notices and its outcome.
const CHILD: &str = "class Stage { n int }
workflow Kid(size: int) -> int {
  rule go when started => {
    emit milestone \"half\" of Stage { n 1 }
    emit milestone \"near\"
    complete result 1
  }
}";

const DECLARATIONS: &[(Feature, &str)] = &[
    (Feature::Signals, "use std.ingress\nsignal peer.ping { n int  id string }"),
    (Feature::Queues, "tracker chores"),
    (Feature::Leases, "lease gate { key Job  ttl 10m }"),
    (Feature::Counters, "counter budget { key Job  cap 10  reset daily }"),
    (Feature::Exports, "use std.files\nfile store shelf { root \"data\"  allow write [\"**\"] }"),
    (Feature::Children, CHILD),
];

/// The features that bring a kind of effect.
const KINDS: &[Feature] = {
    use Feature::*;
    &[Asks, Children, Signals, Queues, Leases, Counters, Exports, Ledgers, Commands, Channels]
};

pub(super) fn declarations(declared: &Declarations) -> impl Iterator<Item = String> {
    let wanted = DECLARATIONS.iter().filter(|(feature, _)| declared.has(*feature));
    let trace = declared.may_use_values().then_some("class Trace { text string }");
    wanted
        .map(|(_, text)| *text)
        .chain(outside::declarations(declared))
        .chain(trace)
        .map(String::from)
}

/// A clause for facts that the runtime admits, by the feature that declares them, and their fields.
pub(super) fn arrivals() -> [(Feature, &'static str, Vec<Field>); 3] {
    let ping = vec![Field::new("n", Type::Int), Field::new("id", Type::String)];
    [
        (Feature::Queues, "chores has ready issue", outcome_fields(&["id", "title", "body"])),
        (Feature::Signals, "peer.ping", ping),
        (Feature::Asks, "human answered it", outcome_fields(&["choice", "text", "answered_by"])),
    ]
}

impl Body<'_> {
    pub fn resource_request(&mut self, scope: &Scope) -> Option<Request> {
        let writer = &mut self.writer;
        let declared = writer.declared;
        let strings = |names| Yield::Record(outcome_fields(names));
        let key = writer.path(scope, |found| matches!(found, Type::Int | Type::String));
        Some(match writer.dice.among(KINDS.iter().filter(|it| declared.has(**it)))? {
            Feature::Asks => {
                let mut fields = outcome_fields(&["text", "answered_by"]);
                let mut head = "askHuman".to_string();
                if writer.dice.chance(50) {
                    head += &format!(" choices [{}]", WAYS.join(", "));
                    fields.push(Field::new("choice", Type::Way));
                }
                let tail = format!(" {}", writer.prompt(scope));
                Request { tail, ..Request::new(head, Yield::Record(fields)) }
            }
            Feature::Children => {
                let size = writer.value(&Type::Int, scope, DEPTH);
                Request::new(format!("invoke Kid {{ size {size} }}"), Yield::Child)
            }
            Feature::Signals if declared.features.is_for_command_line() => return None,
            Feature::Signals => {
                let target = writer.path(scope, |found| *found == Type::String)?;
                let n = writer.value(&Type::Int, scope, DEPTH);
                let head = format!("emit signal peer.ping to {target} {{ n {n}  id \"p\" }}");
                Request::new(head, strings(&["event", "target"]))
            }
            Feature::Queues => {
                let head = match (writer.dice.among(&self.usage.issues), writer.dice.below(4)) {
                    (Some(issue), 0) => format!("claim {issue}"),
                    (Some(issue), 1) => format!("release {issue}"),
                    (Some(issue), 2) => format!("finish {issue} {{ summary \"p\" }}"),
                    _ => format!(
                        "file issue into {QUEUE} {{ title {} }}",
                        writer.value(&Type::String, scope, 0)
                    ),
                };
                Request::new(head, strings(&["id", "queue", "title"]))
            }
            // A rule may acquire once, and an action could be called twice.
            Feature::Leases if self.usage.has_lease || self.usage.host != Host::Rule => {
                return None;
            }
            Feature::Leases => {
                let needs_release = writer.dice.chance(60);
                let clause =
                    if needs_release { writer.dice.pick(&["", " wait 2s"]) } else { " until ttl" };
                let head = format!("acquire gate for {}{clause}", key?);
                self.usage.has_lease = true;
                Request::bound(head, Yield::Verdict { arms: ["held", "contended"], needs_release })
            }
            Feature::Counters => {
                let head = format!(
                    "consume budget for {} amount {}",
                    key?,
                    writer.value(&Type::Int, scope, DEPTH)
                );
                Request::bound(head, Yield::Verdict { arms: ["ok", "over"], needs_release: false })
            }
            Feature::Exports => {
                let class = writer.dice.below(declared.classes.len());
                let row = scope.with_row(&declared.classes[class]);
                let tests = (0..writer.dice.pick(&[0, 1, 1, 2])).map(|_| writer.condition(&row, 1));
                let filter = filtered("", tests.collect());
                let clauses =
                    [filter.trim(), "mode upsert"].into_iter().filter(|it| !it.is_empty());
                let clauses = block(&clauses.map(String::from).collect::<Vec<_>>());
                let head = format!("export jsonl {} to shelf at \"out\" {clauses}", CLASSES[class]);
                Request::bound(head, Yield::Record(vec![Field::new("row_count", Type::Int)]))
            }
            Feature::Ledgers => writer.append(scope),
            Feature::Commands => writer.exec(scope),
            Feature::Channels => writer.send(scope),
            other => unreachable!("{other:?} brings no effect of a resource"),
        })
    }

    /// `after CHILD reaches "…" { … }`.
    pub fn milestone_block(&mut self, child: &str, scope: &Scope, depth: usize) -> String {
        let milestone = self.writer.dice.pick(MILESTONES);
        let (mut head, mut scope) =
            (format!("after {child} reaches \"{milestone}\""), scope.clone());
        scope.forget(child);
        if milestone == MILESTONES[0] && self.writer.dice.chance(70) {
            let alias = self.fresh("r");
            scope.bind_fields(self.writer.declared, &alias, &[Field::new("n", Type::Int)]);
            head += &format!(" as {alias}");
        }
        format!("{head} {}", self.inner_block(&scope, depth))
    }

    pub fn emit_milestone(&mut self, scope: &Scope) -> String {
        let n = self.writer.value(&Type::Int, scope, DEPTH);
        format!("emit milestone \"{}\" of Stage {{ n {n} }}", MILESTONES[0])
    }
}
