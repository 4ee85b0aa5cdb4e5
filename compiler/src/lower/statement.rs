//! Blocks, and the statements that are neither effects nor `case`.

use super::scope::{Binding, BoundEffect, Role};
use super::{Lowerer, Typed, field, object, string};
use crate::declare::{builtin, contract_word};
use crate::diagnostic::Code;
use crate::syntax::tree::{After, Name, Payload, Statement, TerminalValue};
use crate::types::Type;
use std::rc::Rc;
use whip_core::Text;
use whip_core::ir::{self, BlockId, Ending, Expr, Predicate, Trigger};

const RULE_FAILURE_SUMMARY: &str = "rule progression failed with 1 unrecovered cause";

impl Lowerer<'_> {
    pub(super) fn block(&mut self, statements: &[Statement]) -> Vec<ir::Statement> {
        statements.iter().filter_map(|statement| self.statement(statement)).collect()
    }

    fn statement(&mut self, statement: &Statement) -> Option<ir::Statement> {
        match statement {
            Statement::Record { class, payload } => {
                self.check_recordable(class).then(|| self.record(&class.text, payload))
            }
            Statement::Done(name) => self.done(name),
            Statement::Effect(effect) => Some(ir::Statement::Request(self.effect(effect).into())),
            Statement::Cancel(name) => Some(ir::Statement::Cancel(
                self.effect_named(name, Code::UnknownBinding).sites.clone(),
            )),
            Statement::After(after) => Some(self.after(after)),
            Statement::OnFailure { alias, body } => Some(self.on_failure(alias, body)),
            Statement::Case { scrutinee, arms } => Some(self.case(scrutinee, arms)),
            Statement::Terminal { ending, name, value } => self.terminal(*ending, name, value),
            Statement::Then { .. } => unreachable!("expansion removes `then`"),
        }
    }

    pub(super) fn check_recordable(&mut self, class: &Name) -> bool {
        if &*class.text == builtin::AGENT_TURN {
            let message = format!("only the runtime makes an `{class}`");
            self.report(Code::ReservedName, class.span, message, "record a class of your own");
            return false;
        }
        self.declarations.check_class(class, self.diagnostics)
    }

    pub(super) fn record(&mut self, class: &Text, payload: &Payload) -> ir::Statement {
        ir::Statement::Record { class: class.clone(), fields: self.fields(class, payload) }
    }

    fn done(&mut self, name: &Name) -> Option<ir::Statement> {
        let role = |name: &str| self.scope.lookup(name).map(|binding| &binding.role);
        match role(&name.text) {
            Some(Role::Fact(position)) => return Some(ir::Statement::Consume(*position)),
            Some(Role::RuntimeFact) => {}
            _ => {
                let facts =
                    self.scope.names().filter(|name| matches!(role(name), Some(Role::Fact(_))));
                let message = format!("`{name}` is not a fact that this rule matched");
                let otherwise = format!("match one with `when Class as {name}`");
                self.diagnostics.unknown(Code::UnknownBinding, name, message, facts, &otherwise);
            }
        }
        None
    }

    /// The effect bound to `name` earlier in the rule. Reports `code` if there is none.
    fn effect_named(&mut self, name: &Name, code: Code) -> Rc<BoundEffect> {
        match self.scope.effects.get(&name.text).cloned() {
            Some(effect) if self.spend(effect.sites.len(), name.span) => return effect,
            Some(_) => {}
            None => {
                let message = format!("no earlier effect of this rule is named `{name}`");
                let otherwise = format!("add `as {name}` to an effect above");
                self.diagnostics.unknown(
                    code,
                    name,
                    message,
                    self.scope.effects.keys(),
                    &otherwise,
                );
            }
        }
        Rc::new(BoundEffect { sites: Vec::new(), success: Type::Any, failure: Type::Any })
    }

    fn next_block(&mut self) -> BlockId {
        self.scope.blocks += 1;
        self.scope.blocks
    }

    fn after(&mut self, after: &After) -> ir::Statement {
        let After { effect: name, predicate, alias, body, generated } = after;
        let effect = self.effect_named(name, Code::UnsatisfiableDependency);
        let succeeds = *predicate == Predicate::Succeeds;
        for site in &effect.sites {
            if !succeeds || *generated {
                self.scope.unhandled.swap_remove(site);
            } else if let Some(unhandled) = self.scope.unhandled.get_mut(site) {
                unhandled.awaits_success = true;
            }
        }
        if let Some(alias) = alias
            .as_ref()
            .filter(|_| succeeds && !generated && self.scope.failure_handler.is_some())
        {
            let message = format!("in a rule with `on failure`, `{name}` itself is the result");
            let suggestion = format!("remove `as {alias}`, and read `{name}`");
            self.report(Code::RedundantSuccessAlias, alias.span, message, suggestion);
        }
        let block = self.next_block();
        let value = self.outcome(block, &effect, *predicate);
        let role = match predicate {
            Predicate::Completes => Role::Completion(block, effect.clone()),
            _ => Role::Value,
        };
        let body = self.scoped(|this| {
            this.scope
                .bind(name.text.clone(), Binding { value: value.clone(), role: role.clone() });
            if let Some(alias) = alias {
                this.scope.aliases.insert(alias.text.clone());
                this.bind(alias, value, role);
            }
            this.block(body)
        });
        let trigger = Trigger::Outcome { sites: effect.sites.clone(), predicate: *predicate };
        ir::Statement::Await(ir::Await { block, trigger, body })
    }

    /// The alias of the outcome that `block` saw, given that it satisfies `predicate`.
    pub(super) fn outcome(
        &self,
        block: BlockId,
        effect: &BoundEffect,
        predicate: Predicate,
    ) -> Typed {
        let part = |name: &str| field(Expr::Outcome(block), name);
        let is_turn = effect.failure == builtin::object(builtin::TURN_FAILURE);
        match predicate {
            Predicate::Succeeds if is_turn && self.scope.failure_handler.is_some() => {
                Typed::new(field(part("value"), "summary"), Type::String)
            }
            Predicate::Succeeds => Typed::new(part("value"), effect.success.clone()),
            Predicate::Fails => Typed::new(part("value"), effect.failure.clone()),
            Predicate::TimesOut | Predicate::Cancelled => {
                Typed::new(part("value"), builtin::object(builtin::INTERRUPTION))
            }
            Predicate::Completes => {
                let sources = [
                    ("tag", "tag"),
                    ("status", "status"),
                    ("summary", "summary"),
                    ("text", "summary"),
                ];
                let fields = sources.map(|(name, source)| (name.into(), part(source)));
                Typed::new(Expr::Object(fields.into()), builtin::object(builtin::COMPLETION))
            }
        }
    }

    fn on_failure(&mut self, alias: &Name, body: &[Statement]) -> ir::Statement {
        if self.scope.failure_handler != Some(alias.span) {
            let message = "a rule has at most one `on failure`, outside all its other blocks";
            let suggestion = "keep one, directly in the rule's body";
            self.report(Code::InvalidExpansion, alias.span, message, suggestion);
        }
        let block = self.next_block();
        // As a constant, the checks would take `f.summary` for a literal and not for any string.
        let summary = Expr::Template(vec![string(RULE_FAILURE_SUMMARY)]);
        let failure = object(vec![("summary".into(), summary)]);
        let body = self.scoped(|this| {
            this.bind(
                alias,
                Typed::new(failure, builtin::object(builtin::RULE_FAILURE)),
                Role::Value,
            );
            this.block(body)
        });
        ir::Statement::Await(ir::Await { block, trigger: Trigger::UnhandledFailure, body })
    }

    fn terminal(
        &mut self,
        ending: Ending,
        name: &Name,
        value: &TerminalValue,
    ) -> Option<ir::Statement> {
        let word = contract_word(Some(ending));
        let declared = self.declarations.terminals(ending);
        let Some(ty) = declared.get(&name.text).cloned() else {
            let message = format!("the workflow has no {word} named `{name}`");
            let otherwise = format!("declare `{word} {name} TYPE`");
            self.diagnostics.unknown(
                Code::UnknownTerminal,
                name,
                message,
                declared.keys(),
                &otherwise,
            );
            return None;
        };
        let payload = match (&ty, value) {
            (Type::Any, _) => Typed::reported().ir,
            (Type::Object(class), TerminalValue::Payload(payload)) => {
                object(self.fields(class, payload))
            }
            (Type::Object(_), TerminalValue::Scalar(value)) => {
                let message =
                    format!("the {word} `{name}` is a class, so it takes a block of fields");
                let suggestion =
                    "write `{ field value … }`, or `from x { }` to copy the fields of `x`";
                self.report(Code::Mismatch, value.span, message, suggestion).ir
            }
            (_, TerminalValue::Scalar(value)) => self.fit(value, &ty),
            (_, TerminalValue::Payload(payload)) => {
                let message = format!("the {word} `{name}` is `{ty}`, which has no fields");
                self.report(Code::Mismatch, payload.span, message, "give the value without braces")
                    .ir
            }
        };
        Some(ir::Statement::Terminal { ending, name: name.text.clone(), payload })
    }
}
