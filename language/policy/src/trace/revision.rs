//! What a revision itself tells: whether it was accepted, and which tuples have fired before it.
//!
//! A revision can change anything, and the next one is judged against it. So whether it is accepted
//! is a sink that everyone reads and trusts.

use super::fields::Shape;
use super::rule::RuleTracer;
use super::{Demand, Need, Shared, Tracer, WorkflowId};
use crate::Premise;
use crate::graph::{Node, Part, Step};
use std::collections::BTreeSet;
use std::sync::LazyLock;
use whip_core::Text;
use whip_core::ir::{Change, Expr, Program, Rule, Statement, Type};

/// What a path shows as the rule of the steps that `revise` takes itself.
static REVISE: LazyLock<Rule> = LazyLock::new(|| empty_rule("revise"));

/// The same for what the runtime takes in by itself.
pub(super) static RUNTIME: LazyLock<Rule> = LazyLock::new(|| empty_rule("runtime"));

fn empty_rule(name: &str) -> Rule {
    let (tags, patterns, guards, body, lines) = Default::default();
    Rule { name: name.into(), table: false, tags, patterns, guards, body, lines }
}

/// What the revision that is being judged may be refused for.
pub(super) struct Refusals<'a> {
    workflow: WorkflowId,
    /// The unit of the new version.
    present: usize,
    change: Change<'a>,
    /// The classes that it drops, or that no longer take all that they did.
    narrowed: BTreeSet<&'a Text>,
}

impl<'a> Refusals<'a> {
    pub fn of(all: &Tracer<'a>, old: &'a Program) -> Option<Self> {
        all.has(Premise::Refusals).then_some(())?;
        let (workflow, present) = *all.by_name.get(&(0, &*old.workflow))?;
        let change = Change { old, new: &all.units[present].workflow.program };
        let is_kept = |name: &Text| {
            let ty = Type::Class(name.clone());
            change.new.classes.contains_key(name) && change.keeps(&ty, &ty)
        };
        let narrowed = old.classes.keys().filter(|name| !is_kept(name)).collect();
        Some(Self { workflow, present, change, narrowed })
    }

    /// The classes of the rows of the tables that it drops.
    fn untabled(&self) -> impl Iterator<Item = &'a Text> {
        let Change { old, new } = self.change;
        let is_dropped = |it: &&Rule| it.table && new.rules.iter().all(|own| own.name != it.name);
        old.rules.iter().filter(is_dropped).flat_map(made_by)
    }

    /// A revision is refused if a live fact or the input would not fit it.
    pub fn trace(&self, all: &mut Tracer<'a>) {
        for unit in all.versions[self.workflow].clone().into_iter().skip(1) {
            let mut tracer = RuleTracer::new(all, unit, &REVISE, self.workflow, 0);
            let (Change { old, new }, mut causes) = (&self.change, Vec::new());
            let untabled = self.untabled().filter(|_| tracer.all.has(Premise::DroppedTables));
            for name in BTreeSet::from_iter(untabled.chain(self.narrowed.iter().copied())) {
                let gone = tracer.gone(name, None);
                let facts = tracer.read_facts("looks for", name, &Expr::Row(0), &mut vec![], gone);
                causes.push(Some(facts.presence));
                if self.narrowed.contains(name) && new.classes.contains_key(name) {
                    let record = tracer.record_of(name.clone(), Some(facts.content));
                    causes.push(tracer.hand_on(record).node);
                }
            }
            // A new signal may have the name of facts that the runtime has made.
            for name in new.resources.signals.iter().filter(|it| !old.classes.contains_key(*it)) {
                let prefix = name.rsplit_once('.').unwrap_or_default().0;
                let made = Shared::Content(self.workflow, name.clone());
                for key in [made, Shared::Family(self.workflow, prefix.into())] {
                    causes.push(Some(tracer.all.shared(key)));
                }
            }
            for input in old.inputs.iter().filter(|it| !matches!(it.ty, Type::Class(_))) {
                let mut kept = new.inputs.iter().filter(|it| it.name == input.name);
                if kept.any(|it| !self.change.keeps(&input.ty, &it.ty)) {
                    let value = tracer.read_input(&input.name);
                    causes.push(tracer.hand_on(value).node);
                }
            }
            tracer.decide_refusal(self, "stops at what does not fit the", causes);
        }
    }
}

/// The classes that a rule records or loads.
fn made_by(rule: &Rule) -> impl Iterator<Item = &Text> {
    rule.statements().filter_map(|statement| match statement {
        Statement::Record { class, .. } => Some(class),
        Statement::Request(request) => request.loaded_class(),
        _ => None,
    })
}

impl RuleTracer<'_, '_> {
    fn decide_refusal(&mut self, by: &Refusals, verb: &'static str, causes: Vec<Option<Node>>) {
        let step = self.step(verb, "revision".into(), true);
        let step = Step { unit: by.present, place: <_>::default(), ..step };
        let judged = self.graph().add(Part::Plain, causes);
        self.all.flows.demands.push(Demand { step, judged, need: Need::Revision });
    }

    /// It is also refused while a firing is open that could still make such a fact. All that the
    /// rule learns may decide that.
    pub fn note_open_firings(&mut self, refusals: &Refusals) {
        let is_earlier = self.workflow == refusals.workflow && self.unit != refusals.present;
        let is_at_risk = made_by(self.rule).any(|class| refusals.narrowed.contains(class));
        if is_earlier && is_at_risk && !self.sites.is_empty() {
            let sites = self.sites.iter().flat_map(|it| [it.success, it.failure, it.end]);
            let causes = sites.chain([self.everything, self.frames[0].control]).map(Some).collect();
            self.decide_refusal(refusals, "may have an open firing that stops the", causes);
        }
    }

    /// The fields that a collision of two facts compares. An open firing's query may count a
    /// collision that only the present version brings about.
    pub fn colliding(&self, class: &Text) -> Shape {
        let (ty, present) = (Type::Class(class.clone()), self.all.versions[self.workflow][0]);
        let mut made = self.all.units[present].workflow.program.rules.iter().flat_map(made_by);
        let is_met = self.unit != present && !self.is_in_guard && made.any(|it| it == class);
        let mut shape = Shape::of(if is_met { present } else { self.unit }, &ty);
        shape.add(Shape::of(self.unit, &ty));
        shape
    }

    /// Adds to a rule's trigger what its other versions decide.
    pub fn across_versions(&mut self, trigger: Vec<Option<Node>>) -> Vec<Option<Node>> {
        let Some(lineage) = self.order.lineage(self.id) else { return trigger };
        let key = Shared::Fired(self.workflow, lineage);
        let (own, fired) = (self.graph().add(Part::Plain, trigger), self.all.shared(key.clone()));
        self.leave("fires only once on each", "tuple".into(), own, &[key]);
        vec![Some(own), Some(fired)]
    }
}
