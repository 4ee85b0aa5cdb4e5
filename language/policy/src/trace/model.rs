//! Turns and coercions: what a provider sees, and what its output may shape.

use super::effect::{setting, word};
use super::rule::{Handle, RuleTracer};
use super::sink::DECLASSIFIED;
use super::value::Value;
use super::{Need, Shared};
use crate::Premise;
use crate::graph::{Node, Part, SourceKind};
use whip_core::Text;
use whip_core::ir::{Agent, Expr, Request, Target};
use whip_core::value::Value as Constant;

/// The provider of a coercion that names none.
const DEFAULT_PROVIDER: &str = "model";

impl<'a> RuleTracer<'_, 'a> {
    /// Shows the provider the input, and gives its output.
    fn consult(&mut self, provider: &Text, input: &Value) -> Option<Node> {
        self.touch(&Handle::new("provider", provider.clone()));
        self.providers.insert(provider.clone());
        if self.all.has(Premise::Seeing) {
            let (start, seen) = (self.start(), self.behind(input.node));
            self.graph().feed(seen, [start]);
            self.demand("prompts", provider.clone(), seen, Need::Seeing);
        }
        self.all.has(Premise::Shaping).then_some(())?;
        let output = self.graph().source(SourceKind::Output, provider);
        let step = Part::Step(self.step("takes the output of", provider.clone(), false));
        Some(self.graph().add(step, [Some(output)]))
    }

    pub fn coercion(&mut self, request: &Request, input: &Value) -> Option<Node> {
        let provider = word(request, "provider").unwrap_or(DEFAULT_PROVIDER.into());
        let output = self.consult(&provider, input);
        self.sites[request.site as usize].provider = Some(provider);
        if request.marks.is_empty() {
            return output;
        }
        if self.is_judged {
            let name = word(request, "function_name").or(word(request, "form"));
            let step = self.step("marks", name.unwrap_or_default(), false);
            self.all.flows.marked.push((step, request.marks.clone(), input.node));
        }
        if self.all.has(Premise::Robustness) {
            request.marks.iter().for_each(|mark| self.demand_robustness(mark, input));
        }
        output
    }

    fn demand_robustness(&mut self, mark: &Text, input: &Value) {
        let is_release = &**mark == DECLASSIFIED;
        let deciding = [self.here().selectors, self.guards.filter(|_| is_release)];
        if let Some(deciding) = self.graph().join(deciding) {
            self.demand("has a coercion marked", mark.clone(), deciding, Need::Trusted);
        }
        if let Some(carried) = input.node.filter(|_| is_release) {
            self.demand("has a coercion marked", mark.clone(), carried, Need::TrustedPaths);
        }
    }

    /// The agents that a turn can go to.
    fn agents(&mut self, target: &Target) -> Vec<(&'a Text, &'a Agent)> {
        let all = &self.program.agents;
        match target {
            Target::Agent(Expr::Constant(name)) => {
                name.as_str().and_then(|name| all.get_key_value(name)).into_iter().collect()
            }
            Target::Agent(chosen) => match self.value(chosen).shape.literals() {
                Some(names) => {
                    names.into_iter().filter_map(|name| all.get_key_value(name)).collect()
                }
                None => all.iter().collect(),
            },
            Target::None | Target::Named(_) => all.iter().collect(),
        }
    }

    /// A turn's output cannot be traced, so it depends on every source of the rule.
    pub fn turn(
        &mut self,
        request: &Request,
        input: &Value,
        outcomes: &mut Vec<Shared>,
    ) -> Option<Node> {
        let known = [input.node, Some(self.sources)];
        let output = self.graph().add(Part::Plain, known);
        let doing = Value::opaque(Some(output));
        for (name, agent) in self.agents(&request.target) {
            let said = self.consult(&agent.provider, input);
            self.graph().feed(output, [said]);
            outcomes.push(Shared::Turns(self.workflow(), name.clone()));
            for tool in &agent.tools {
                self.exchange("lets a turn call", &Handle::door(tool), &doing);
                let deciding = self.behind(Some(output));
                self.start_child(tool, vec![Some(deciding)]);
            }
            if agent.continues_thread() {
                self.continue_thread(name, input);
            }
        }
        if let Some(Constant::Array(grants)) = setting(request, "grants") {
            grants.iter().for_each(|grant| self.grant(grant, &doing));
        }
        Some(output)
    }

    /// The agent remembers what any rule has told it.
    fn continue_thread(&mut self, agent: &Text, input: &Value) {
        let shown = Text::from(format!("thread:{agent}"));
        let thread = Shared::Thread(self.workflow(), agent.clone());
        let (earlier, told) = (self.all.shared(thread.clone()), self.behind(input.node));
        self.take_in("continues", shown.clone(), &[Some(earlier)]);
        self.pass_on("adds to", shown, told, &[thread]);
    }

    /// An operation that is not known to go one way is taken to go both.
    fn grant(&mut self, grant: &Constant, doing: &Value) {
        let [resource, operation] =
            ["resource", "operation"].map(|name| grant.field(name).as_str().unwrap_or_default());
        let is_store = self.program.resources.file_stores.contains_key(resource);
        let handle = Handle::new(if is_store { "file_store" } else { "resource" }, resource);
        if !matches!(operation, "write" | "export" | "learn") {
            self.read("lets a turn read", &handle);
        }
        if !matches!(operation, "read" | "import" | "recall") {
            self.write("lets a turn write", &handle, doing);
        }
    }
}
