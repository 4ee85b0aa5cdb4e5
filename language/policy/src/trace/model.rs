//! Turns and coercions: what a provider sees, what its output may shape, and an agent's capacity.

use super::effect::{Met, setting, word};
use super::rule::{Handle, RuleTracer};
use super::value::Value;
use super::{Need, Shared};
use crate::Premise;
use crate::graph::{Gate, Node, Part, SourceKind};
use whip_core::Text;
use whip_core::ir::{Agent, Expr, Request, Target};
use whip_core::value::Value as Constant;

/// The provider of a coercion that names none.
const DEFAULT_PROVIDER: &str = "model";

impl<'a> RuleTracer<'_, 'a> {
    /// Shows the provider something, and gives its output.
    fn consult(&mut self, provider: &Text, shown: Option<Node>) -> Option<Node> {
        self.touch(&Handle::new("provider", provider.clone()));
        if self.all.has(Premise::Seeing) {
            let seen = self.leaving(shown);
            self.demand("prompts", provider.clone(), seen, Need::Seeing);
        }
        self.all.has(Premise::Shaping).then_some(())?;
        let output = self.graph().source(SourceKind::Output, provider);
        let step = Part::Step(self.step("takes the output of", provider.clone(), false));
        Some(self.graph().add(step, [Some(output)]))
    }

    pub fn coercion(&mut self, request: &Request, input: &Value) -> Option<Node> {
        let provider = word(request, "provider").unwrap_or(DEFAULT_PROVIDER.into());
        self.note_crossing(request, input);
        self.consult(&provider, input.node)
    }

    /// The agents that an expression can name, and what decides among them.
    fn agents(&mut self, chosen: &Expr) -> (Vec<(&'a Text, &'a Agent)>, Option<Node>) {
        let all = &self.program.agents;
        if let Expr::Constant(name) = chosen {
            return (
                name.as_str().and_then(|it| all.get_key_value(it)).into_iter().collect(),
                None,
            );
        }
        let Value { node, shape } = self.value(chosen);
        let agents = match shape.literals() {
            Some(names) => names.into_iter().filter_map(|name| all.get_key_value(name)).collect(),
            None => all.iter().collect(),
        };
        (agents, node)
    }

    pub fn available(&mut self, chosen: &Expr) -> Option<Node> {
        let (agents, choice) = self.agents(chosen);
        let mut read = vec![choice];
        for (name, _) in agents {
            let busy = self.all.shared(Shared::Capacity(self.workflow, name.clone()));
            read.push(Some(self.take_in(
                "tests",
                format!("capacity:{name}").into(),
                &[Some(busy)],
            )));
        }
        self.graph().join(read)
    }

    /// A turn's output cannot be traced, so it depends on all that the turn is told or may look at.
    pub fn turn(&mut self, request: &Request, input: &Value, outcomes: &mut Vec<Shared>) -> Met {
        let known = self.graph().add(Part::Plain, [input.node]);
        let (doing, mut queue) = (Value::of(Some(known)), Vec::new());
        let (agents, choice) = match &request.target {
            Target::Agent(chosen) => self.agents(chosen),
            Target::None | Target::Named(_) => (self.program.agents.iter().collect(), None),
        };
        for (name, agent) in agents {
            let mut learnt = vec![self.consult(&agent.provider, Some(known))];
            outcomes.push(Shared::Turns(self.workflow, name.clone()));
            for tool in &agent.tools {
                let (answer, failed) =
                    self.call_child("lets a turn call", tool, &doing, Some(known));
                learnt.extend([answer, failed]);
            }
            if agent.continues_thread() {
                learnt.push(Some(self.continue_thread(name, known)));
            }
            self.graph().feed(known, learnt);
            // The place is free again when the turn ends.
            let held = Some(self.site(request.site).end);
            queue.push(self.occupy(name, held));
        }
        if let Some(Constant::Array(grants)) = setting(request, "grants") {
            let learnt: Vec<_> = grants.iter().map(|grant| self.grant(grant, &doing)).collect();
            self.graph().feed(known, learnt);
        }
        // One agent may be blocked for good, and another not.
        let end = self.site(request.site).end;
        self.graph().feed(end, [choice]);
        // Other turns decide whether it is queued or running, and whether it starts before its deadline.
        let (queue, status) = (self.graph().join(queue), outcomes[0].clone());
        let status = self.all.shared(status);
        self.graph().feed(status, [queue]);
        let late = queue.filter(|_| request.timeout_seconds.is_some());
        Met::deciding(self.graph().join([Some(known), late]))
    }

    /// Notes that a turn takes a place of the agent's, and gives what decides the other places.
    fn occupy(&mut self, agent: &Text, held: Option<Node>) -> Option<Node> {
        self.all.has(Premise::Capacity).then_some(())?;
        let (shown, key) =
            (format!("capacity:{agent}"), Shared::Capacity(self.workflow, agent.clone()));
        let (busy, taken) = (self.all.shared(key.clone()), self.behind(held));
        self.leave("takes up", shown.as_str().into(), taken, &[key]);
        Some(self.learn("waits for", shown.into(), &[Some(busy)]))
    }

    /// The agent remembers what any rule has told it.
    fn continue_thread(&mut self, agent: &Text, known: Node) -> Node {
        let shown = Text::from(format!("thread:{agent}"));
        let thread = Shared::Thread(self.workflow, agent.clone());
        let (earlier, told) = (self.all.shared(thread.clone()), self.behind(Some(known)));
        self.pass_on("adds to", shown.clone(), told, &[thread]);
        self.take_in("continues", shown, &[Some(earlier)])
    }

    /// Gives what the turn learns by it. An operation that is not known to go one way goes both.
    fn grant(&mut self, grant: &Constant, doing: &Value) -> Option<Node> {
        let [resource, operation] =
            ["resource", "operation"].map(|name| grant.field(name).as_str().unwrap_or_default());
        let reads = !matches!(operation, "write" | "export" | "learn");
        let writes = !matches!(operation, "read" | "import" | "recall");
        let (name, handle) = (Text::from(resource), Handle::new("resource", resource));
        let learnt = if self.program.resources.file_stores.contains_key(resource) {
            // The policy has cleared the model to choose files, and not whoever prompts it.
            let path = Value::of(self.graph().gate(Gate::Waiting, doing.node));
            let read = reads.then(|| self.read_file("lets a turn read", &name, &path));
            [read, writes.then(|| self.write_file("lets a turn write", &name, doing))]
        } else {
            let read = reads.then(|| self.read("lets a turn read", &handle));
            [read, writes.then(|| self.deliver("lets a turn write", &handle, doing))]
        };
        self.graph().join(learnt.map(Option::flatten))
    }
}
