//! Writes, and the statements that make and consume facts.

use super::crossing::Marks;
use super::rule::{Handle, RuleTracer};
use super::value::Value;
use super::{Need, Shared};
use crate::Premise;
use crate::graph::{Gate, Node, Part};
use crate::order::Lasts;
use whip_core::Text;
use whip_core::ir::Expr;
use whip_core::value::Value as Constant;

const MILESTONE: &str = "workflow.milestone";
const LAPSE: &str = "progression.region.lapsed";

impl RuleTracer<'_, '_> {
    /// All that flows into a statement with this payload, as the instance itself sees it.
    pub fn behind(&mut self, payload: Option<Node>) -> Node {
        let causes = [payload, Some(self.here().control), self.cancelling];
        self.graph().add(Part::Plain, causes)
    }

    /// That, and in a child what decided that it runs: whoever sees it act learns that.
    pub fn as_child(&mut self, payload: Option<Node>) -> Node {
        let start = self.is_child().then(|| self.all.shared(Shared::Start(self.workflow)));
        let payload = self.graph().join([payload, start]);
        self.behind(payload)
    }

    /// As the instance's caller sees it, who can tell that an ending came first.
    pub fn outward(&mut self, payload: Option<Node>) -> Node {
        let (behind, cutting) = (self.behind(payload), self.cutting);
        self.graph().add(Part::Plain, [Some(behind), cutting])
    }

    /// As anyone else sees it.
    pub fn leaving(&mut self, payload: Option<Node>) -> Node {
        let (behind, cutting) = (self.as_child(payload), self.cutting);
        // An ending can only withhold, like a message that is not sent.
        let cutting = self.graph().gate(Gate::Arrival, cutting);
        self.graph().add(Part::Plain, [Some(behind), cutting])
    }

    pub fn sink(&mut self, verb: &'static str, handle: &Handle, judged: Node) {
        self.touch(handle);
        self.demand(verb, handle.name.clone(), judged, Need::Sink);
    }

    pub fn write(&mut self, verb: &'static str, handle: &Handle, payload: &Value) {
        let judged = self.leaving(payload.node);
        self.sink(verb, handle, judged);
    }

    /// Passes on what makes some facts of a class, and gives all that decides them.
    fn make(
        &mut self,
        verb: &'static str,
        class: &Text,
        control: Node,
        rows: Option<Node>,
    ) -> Node {
        let content = self.graph().add(Part::Plain, [rows, Some(control)]);
        if self.all.has(Premise::Reach) {
            // Equal content makes one fact, so the content also decides how many there are.
            let rows = self.graph().gate(Gate::Arrival, rows);
            let presence = self.graph().add(Part::Plain, [rows, Some(control)]);
            let (shown, workflow) = (Handle::class(class).name, self.workflow);
            self.pass_on(verb, shown.clone(), content, &[Shared::Content(workflow, class.clone())]);
            self.pass_on(verb, shown, presence, &[Shared::Presence(workflow, class.clone())]);
        }
        content
    }

    /// No ending cuts a fact short, but an act can withdraw or repeat it like any other write.
    fn sink_facts(&mut self, verb: &'static str, class: &Text, content: Node) {
        let steered = self.steered();
        let judged = self.graph().join([Some(content), steered]).unwrap_or(content);
        self.sink(verb, &Handle::class(class), judged);
    }

    /// The facts of an `import` or an `each`.
    pub fn load(&mut self, class: &Text, marks: Marks, rows: Option<Node>) {
        let control = self.behind(None);
        let control = self.release(marks, Some(control)).unwrap_or(control);
        let judged = self.make("imports", class, control, rows);
        self.sink_facts("imports", class, judged);
    }

    pub fn record(&mut self, class: &Text, fields: &[(Text, Expr)]) {
        let (exprs, control) = (fields.iter().map(|(_, expr)| expr), self.here().control);
        match (&**class, fields) {
            // The compiler writes this one, and like an outcome fact it is no sink.
            (LAPSE, _) => {
                let parts = exprs.map(|expr| self.projected(expr)).collect();
                let payload = self.combine(parts).node;
                self.make("records", class, control, payload);
            }
            (MILESTONE, [(_, Expr::Constant(Constant::String(name))), (_, fields)]) => {
                self.milestone(class, name, fields)
            }
            _ => {
                let payload = self.payload(exprs).node;
                let judged = self.make("records", class, control, payload);
                self.sink_facts("records", class, judged);
            }
        }
        // Content that is still live adds nothing, so a `done` decides whether this makes a fact.
        if let Some(gone) = self.gone(class, self.order.before_record(class, self.moment())) {
            let presence = Shared::Presence(self.workflow, class.clone());
            self.leave("may record again", Handle::class(class).name, gone, &[presence]);
        }
    }

    /// It is no sink: a fact's going tells only the rules that look for it.
    pub fn consume(&mut self, at: usize) {
        if self.all.has(Premise::Done) {
            let (class, own) =
                (&self.rule.patterns[at].fact, self.order.consumption(self.moment()));
            let keys = [Some(own), None].map(|it| Shared::Gone(self.workflow, class.clone(), it));
            self.pass_on("consumes", Handle::class(class).name, self.here().control, &keys);
        }
    }

    fn milestone(&mut self, class: &Text, name: &Text, fields: &Expr) {
        let handle = Handle::new("milestone", format!("milestone:{name}"));
        self.cutting = self.cut_short(self.moment(), Lasts::Commit);
        let payload = self.payload([fields]).node;
        let judged = self.outward(payload);
        self.sink("emits", &handle, judged);
        self.sign(&handle.name, fields);
        self.make("emits", class, self.here().control, payload);
        let notice = Shared::Milestone(self.workflow, name.clone());
        self.pass_on("emits", handle.name, judged, &[notice]);
    }

    /// Notes what is behind each field of a result, for the report.
    pub fn sign(&mut self, name: &str, payload: &Expr) {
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
            let (key, behind) = ((self.program.workflow.clone(), part), self.outward(value));
            self.all.flows.signature.entry(key).or_default().push(behind);
        }
    }
}
