//! Rules with their clauses, tables, and assertions.

use super::scope::{Context, Role};
use super::sequence::End;
use super::{Lowerer, RuleSpans, Typed, compare, field, string};
use crate::declare::{builtin, message_fact};
use crate::diagnostic::Code;
use crate::syntax::tree::{self, Annotations, Clause, ClauseForm, Name, Statement};
use crate::types::Type;
use whip_core::Text;
use whip_core::ir::{self, CompareOp, Expr};

/// In `worker completed turn`, stands for every agent.
const ANY_AGENT: &str = "worker";

const STATEMENT_WORDS: [&str; 13] = [
    "record", "done", "tell", "coerce", "call", "invoke", "emit", "complete", "fail", "after",
    "case", "consume", "when",
];

impl Lowerer<'_> {
    pub(super) fn rule(&mut self, rule: &tree::Rule) -> (ir::Rule, RuleSpans) {
        self.scope.rule = rule.lowered_name();
        (self.scope.is_flow, self.scope.is_stepping) = (rule.is_flow, rule.is_flow);
        self.scope.failure_handler = rule.body.iter().find_map(|statement| match statement {
            Statement::OnFailure { alias, .. } => Some(alias.span),
            _ => None,
        });
        // Any guard may read any clause's binding.
        let mut spans = RuleSpans::of(&rule.name);
        let (mut patterns, mut positions) = (Vec::new(), Vec::new());
        for clause in &rule.clauses {
            positions.push(patterns.len());
            if let Some(fact) = self.pattern(clause, patterns.len()) {
                let binding = clause.binding.as_ref().map(|name| name.text.clone());
                patterns.push(ir::Pattern { fact: fact.text, binding });
                spans.patterns.push(fact.span);
            }
        }
        let mut guards = Vec::new();
        self.scope.context = Context::ClauseGuard;
        for (clause, position) in rule.clauses.iter().zip(positions) {
            guards.extend(self.implied_guard(&clause.form, position));
            guards.extend(clause.guard.iter().map(|guard| self.condition(guard)));
        }
        self.scope.context = Context::Body;
        guards.iter().for_each(|guard| self.scope.assume(guard));
        let weight = self.declarations.weight(&rule.body);
        let is_affordable = self.budget.admit(weight, rule.name.span, self.diagnostics);
        let written = if is_affordable { rule.body.as_slice() } else { &[] };
        let body = self.detached(|this| _ = this.sequence(written, End::Free));
        spans.statements = std::mem::take(&mut self.scope.noted.statements);
        spans.values = std::mem::take(&mut self.scope.noted.values);
        self.warn_of_unhandled_failures();
        self.check_duties();
        if let Some(tag) = rule.annotations.tag("external") {
            self.links.waits.push((tag.span, "facts from outside"));
        }
        let (name, tags) = (rule.lowered_name(), self.tags(&rule.annotations));
        (ir::Rule { name, table: false, tags, patterns, guards, body, lines: Vec::new() }, spans)
    }

    /// The name of the facts that a clause matches, if it matches any.
    fn pattern(&mut self, clause: &Clause, position: usize) -> Option<Name> {
        let (fact, ty, role) = match &clause.form {
            ClauseForm::Started | ClauseForm::Available(_) => return None,
            ClauseForm::Class(class) => {
                let is_known = self.declarations.check_class(class, self.diagnostics);
                let ty = if is_known { Type::Object(class.text.clone()) } else { Type::Any };
                (class.clone(), ty, Role::Fact(position))
            }
            ClauseForm::Fact(name) if self.declarations.is_class(&name.text) => {
                self.declarations.classes.insert(name.text.clone());
                (name.clone(), Type::Any, Role::Fact(position))
            }
            ClauseForm::Fact(name) => (name.clone(), Type::Any, Role::RuntimeFact),
            ClauseForm::CompletedTurn(agent) => {
                let fact = Name { text: "agent.turn.completed".into(), span: agent.span };
                (fact, builtin::object(builtin::AGENT_TURN), Role::RuntimeFact)
            }
            ClauseForm::Issue { tracker, state } => {
                let watched = self.resource("tracker", Some(tracker));
                self.declarations.resources.watched_trackers.insert(watched);
                let fact =
                    Name { text: format!("tracker.issue.{state}").into(), span: tracker.span };
                (fact.clone(), Type::Object(fact.text), Role::RuntimeFact)
            }
            ClauseForm::Answer(span) => {
                self.declarations.classes.insert(builtin::ANSWER.into());
                let fact = Name { text: builtin::ANSWER.into(), span: *span };
                (fact, builtin::object(builtin::ANSWER), Role::Fact(position))
            }
            ClauseForm::Signal(signal) => {
                let is_known = self.declarations.check_declared("signal", signal, self.diagnostics);
                let ty = if is_known { Type::Object(signal.text.clone()) } else { Type::Any };
                (signal.clone(), ty, Role::Fact(position))
            }
            ClauseForm::Message(channel) => {
                self.check_receives(channel);
                let fact = Name { text: message_fact(&channel.text), span: channel.span };
                (fact, builtin::object(builtin::MESSAGE), Role::Fact(position))
            }
        };
        let awaited = match &*fact.text {
            builtin::ANSWER => Some("a person"),
            name if self.declarations.resources.signals.contains(name) => Some("a signal"),
            name => name.starts_with("message.").then_some("a message"),
        };
        self.links.waits.extend(awaited.map(|awaited| (fact.span, awaited)));
        if let Some(binding) = &clause.binding {
            if STATEMENT_WORDS.contains(&&*binding.text) {
                let message = format!("`{binding}` is a keyword, and cannot name a pattern");
                self.report(Code::ReservedName, binding.span, message, "choose another name");
            }
            if self.scope.names.patterns.swap_remove(&binding.text) {
                let message = format!("an earlier pattern of this rule is named `{binding}` too");
                self.report(Code::DuplicateBinding, binding.span, message, "rename one of them");
            }
            self.bind(binding, Typed::new(Expr::Fact(position), ty), role);
            self.scope.names.patterns.insert(binding.text.clone());
        }
        Some(fact)
    }

    fn check_receives(&mut self, channel: &Name) {
        let name = self.resource("channel", Some(channel));
        if self
            .declarations
            .resources
            .channels
            .get(&name)
            .is_some_and(|known| &*known.provider == "desktop")
        {
            let message = format!("`{channel}` is a `desktop` channel, which only sends");
            self.report(
                Code::FeatureUnavailable,
                channel.span,
                message,
                "receive on a `local` channel",
            );
        }
    }

    fn implied_guard(&mut self, form: &ClauseForm, position: usize) -> Option<Expr> {
        match form {
            ClauseForm::Available(agent) => Some(Expr::Available(self.agent(agent).ir.into())),
            ClauseForm::CompletedTurn(agent) if &*agent.text != ANY_AGENT => {
                self.declarations.check_agent(agent, self.diagnostics);
                let speaker = field(Expr::Fact(position), "agent");
                Some(compare(CompareOp::Equal, speaker, string(agent.text.clone())))
            }
            ClauseForm::Issue { tracker, .. } => {
                let queue = field(Expr::Fact(position), "queue");
                Some(compare(CompareOp::Equal, queue, string(tracker.text.clone())))
            }
            _ => None,
        }
    }

    fn warn_of_unhandled_failures(&mut self) {
        let unhandled = std::mem::take(&mut self.scope.unhandled).into_values();
        let has_handler = self.scope.failure_handler.is_some();
        for name in unhandled
            .filter(|effect| effect.awaits_success && !has_handler)
            .map(|effect| effect.binding)
        {
            let message = format!("only the success of `{name}` is handled");
            let suggestion =
                format!("add `after {name} fails` and `after {name} times out` blocks");
            self.report(Code::UnhandledFailure, name.span, message, suggestion);
        }
    }

    pub(super) fn table(&mut self, table: &tree::Table) -> (ir::Rule, RuleSpans) {
        if table.rows.is_empty() {
            let message = format!("the table `{}` has no rows", table.name);
            self.report(
                Code::MissingRequirement,
                table.name.span,
                message,
                "add a row, or remove the table",
            );
        }
        self.scope.context = Context::TableRow;
        let is_known = self.check_recordable(&table.class);
        let rows = table.rows.iter().filter(|_| is_known);
        let body = rows.map(|row| self.record(&table.class.text, row)).collect();
        let rule = ir::Rule {
            name: format!("table.{}", table.name).into(),
            table: true,
            tags: self.tags(&table.annotations),
            patterns: Vec::new(),
            guards: Vec::new(),
            body,
            lines: Vec::new(),
        };
        (rule, RuleSpans::of(&table.name))
    }

    pub(super) fn assertion(
        &mut self,
        annotations: &Annotations,
        condition: &tree::Expr,
        text: &Text,
    ) -> ir::Assertion {
        self.scope.context = Context::Assertion;
        ir::Assertion {
            text: text.clone(),
            tags: self.tags(annotations),
            description: annotations
                .description
                .as_ref()
                .map(|description| description.text.clone()),
            condition: self.condition(condition),
        }
    }
}
