//! Writes, and the statements that write without an effect.

use super::rule::{Handle, RuleTracer};
use super::value::{Uses, Value};
use super::{Crossing, Need, Shared};
use crate::Premise;
use crate::graph::{Node, Part};
use whip_core::Text;
use whip_core::ir::Expr;
use whip_core::value::Value as Constant;

const MILESTONE: &str = "workflow.milestone";
const LAPSE: &str = "progression.region.lapsed";

pub(super) const DECLASSIFIED: &str = "declassified";
pub(super) const ENDORSED: &str = "endorsed";

impl RuleTracer<'_, '_> {
    /// All that is taken to flow into a statement that has this payload.
    pub fn behind(&mut self, payload: Option<Node>) -> Node {
        let (frame, sources, cancelling) = (self.here(), Some(self.sources), self.cancelling);
        self.graph().add(Part::Plain, [frame.waited, frame.selectors, cancelling, payload, sources])
    }

    /// In a child, what decided that it runs: whoever sees it act learns that.
    pub fn start(&mut self) -> Option<Node> {
        self.is_child().then(|| self.all.shared(Shared::Start(self.workflow())))
    }

    pub fn crossing(&mut self, payload: &Value) -> Option<Crossing> {
        let Uses::Only(sites) = &payload.uses else { return None };
        let sites = || sites.iter().map(|site| &self.sites[*site as usize]);
        let has = |mark: &str| sites().all(|site| site.marks.iter().any(|given| &**given == mark));
        let (is_declassified, is_endorsed) = (has(DECLASSIFIED), has(ENDORSED));
        (is_declassified || is_endorsed).then_some(())?;
        let endorsers = sites().filter_map(|site| site.provider.clone()).collect();
        let around = [self.guards, self.here().selectors];
        let selectors =
            self.graph().join(around).filter(|_| self.all.has(Premise::CrossingSelectors));
        let (carried, providers) = (payload.node, self.providers.clone());
        Some(Crossing { is_declassified, is_endorsed, carried, selectors, endorsers, providers })
    }

    fn sink(&mut self, verb: &'static str, handle: &Handle, payload: &Value, judged: Node) {
        self.touch(handle);
        let crossing = self.crossing(payload);
        self.demand(verb, handle.name.clone(), judged, Need::Sink(crossing));
    }

    /// A write that leaves the instance by another way than its own door.
    pub fn write(&mut self, verb: &'static str, handle: &Handle, payload: &Value) {
        let (start, judged) = (self.start(), self.behind(payload.node));
        self.graph().feed(judged, [start]);
        self.sink(verb, handle, payload, judged);
    }

    /// A write of facts of a class.
    pub fn add_facts(&mut self, verb: &'static str, class: &Text, payload: &Value) {
        let (handle, judged) = (Handle::class(class), self.behind(payload.node));
        self.sink(verb, &handle, payload, judged);
        self.extend_reach(verb, class, judged);
    }

    fn extend_reach(&mut self, verb: &'static str, class: &Text, node: Node) {
        if self.all.has(Premise::Reach) {
            let reach = Shared::Class(self.workflow(), class.clone());
            self.pass_on(verb, Handle::class(class).name, node, &[reach]);
        }
    }

    pub fn record(&mut self, class: &Text, fields: &[(Text, Expr)]) {
        let exprs = fields.iter().map(|(_, expr)| expr);
        match (&**class, fields) {
            // The compiler writes this one, and like an outcome fact it is no sink.
            (LAPSE, _) => {
                let parts = exprs.map(|expr| self.projected(expr)).collect();
                let payload = self.combine(parts).node;
                let behind = self.behind(payload);
                self.extend_reach("records", class, behind);
            }
            (MILESTONE, [(_, Expr::Constant(Constant::String(name))), (_, fields)]) => {
                self.milestone(class, name, fields)
            }
            _ => {
                let payload = self.payload(exprs);
                self.add_facts("records", class, &payload);
            }
        }
    }

    fn milestone(&mut self, class: &Text, name: &Text, fields: &Expr) {
        let handle = Handle::new("milestone", format!("milestone:{name}"));
        let payload = self.payload([fields]);
        let judged = self.behind(payload.node);
        self.sink("emits", &handle, &payload, judged);
        self.sign(&handle.name, fields);
        self.extend_reach("emits", class, judged);
        let notice = Shared::Milestone(self.workflow(), name.clone());
        self.pass_on("emits", handle.name, judged, &[notice]);
    }

    pub fn terminal(&mut self, name: &Text, fields: &Expr) {
        let payload = self.payload([fields]);
        let judged = self.behind(payload.node);
        self.sink("ends with", &Handle::new("output", name.clone()), &payload, judged);
        if self.is_child() {
            self.sink("answers through", &Handle::door(&self.workflow()), &payload, judged);
        }
        self.sign(name, fields);
    }

    /// Notes what is behind each field of a result, for the report.
    fn sign(&mut self, name: &str, payload: &Expr) {
        let part = |field: &str| format!("{name}.{field}");
        let parts: Vec<_> = match payload {
            Expr::Fit(inner, _) => return self.sign(name, inner),
            Expr::Object(fields) => {
                fields.iter().map(|(field, expr)| (part(field), self.whole(expr).node)).collect()
            }
            Expr::Constant(Constant::Object(object)) if !object.fields().is_empty() => {
                object.fields().iter().map(|(field, _)| (part(field), None)).collect()
            }
            scalar => vec![(name.into(), self.whole(scalar).node)],
        };
        for (part, value) in parts.into_iter().filter(|_| self.is_judged).collect::<Vec<_>>() {
            let (key, behind) = ((self.workflow(), part), self.behind(value));
            self.all.flows.signature.entry(key).or_default().push(behind);
        }
    }
}
