//! Calls of actions, which are written out in place.

use super::call_end::Call;
use super::notes::Projections;
use super::prompt::size;
use super::scope::{BoundEffect, Names, Role, Scope};
use super::sequence::End;
use super::sites::Nature;
use super::{Lowerer, Typed};
use crate::declare::Action;
use crate::diagnostic::{Code, Diagnostic, Span};
use crate::syntax::tree::{self, Effect, EffectKind, Name};
use crate::types::Type;
use std::rc::Rc;
use whip_core::ir::{Expr, Predicate, Trigger};
use whip_core::limits::NESTING;

type Argument = (Typed, Role, Projections);

fn height(expr: &Expr) -> usize {
    expr.operands().into_iter().map(|operand| 1 + height(operand)).max().unwrap_or(0)
}

fn handler_of<'f>(action: &Action<'f>) -> Option<(&'f Name, &'f [tree::Statement])> {
    action.written.body.iter().find_map(|statement| match statement {
        tree::Statement::OnFailure { alias, body } => Some((alias, body.as_slice())),
        _ => None,
    })
}

impl<'a> Lowerer<'a> {
    pub(super) fn is_inline_call(&self, effect: &Effect) -> bool {
        let action = self.declarations.actions.get(&effect.keyword.text);
        matches!(effect.kind, EffectKind::Action(_))
            && action.is_some_and(|action| action.result.is_none())
    }

    /// Checks an action's body once by itself, so that it is checked even if nothing calls it.
    pub(super) fn check_action(&mut self, name: &Name) {
        let Some(action) = self.declarations.actions.get(&name.text).cloned() else { return };
        self.scope = Scope::default();
        (self.scope.rule, self.scope.is_trial) = (format!("action#{name}").into(), true);
        let stand_in = |(position, field): (usize, &crate::types::Field)| {
            let may_be_fact = matches!(field.ty, Type::Object(_) | Type::Any);
            let role = if may_be_fact { Role::Fact(position) } else { Role::Value };
            (Typed::new(Expr::Fact(position), field.ty.clone()), role, Vec::new())
        };
        let arguments = action.parameters.fields.values().enumerate().map(stand_in).collect();
        let own = crate::expand::Weight::of(&action.written.body, &|_| Default::default());
        if self.budget.admit(own, name.span, self.diagnostics) {
            let links = std::mem::take(&mut self.links);
            self.detached(|this| drop(this.expand(&action, Some(arguments), name, None)));
            self.links = links;
        }
    }

    pub(super) fn call_action(
        &mut self,
        name: &Name,
        arguments: &[tree::Expr],
        binding: Option<&Name>,
    ) -> BoundEffect {
        let Some(action) = self.declarations.actions.get(&name.text).cloned() else {
            let message = format!("there is no action `{name}`");
            let otherwise = format!("declare `action {name}(…) {{ … }}`");
            let known = self.declarations.actions.keys();
            self.diagnostics.unknown(Code::Mismatch, name, message, known, &otherwise);
            self.has_gaps = true;
            return BoundEffect::reported();
        };
        if let (Some(binding), None) = (binding, &action.result) {
            let message = format!("`{name}` has no result to name or to wait for");
            self.report(
                Code::InvalidExpansion,
                binding.span,
                message,
                "give it a result type: `-> T`, or `-> null`",
            );
        }
        let arguments = self.arguments(&action, name, arguments).filter(|_| !self.scope.is_trial);
        self.expand(&action, arguments, name, binding)
    }

    fn arguments(
        &mut self,
        action: &Action,
        name: &Name,
        written: &[tree::Expr],
    ) -> Option<Vec<Argument>> {
        let parameters = &action.parameters.fields;
        if written.len() != parameters.len() {
            let message = format!(
                "`{name}` takes {} argument(s), and is given {}",
                parameters.len(),
                written.len()
            );
            let suggestion = format!("it is declared as `{name}({})`", action.parameters);
            self.report(Code::Mismatch, name.span, message, suggestion);
            return None;
        }
        let errors = self.diagnostics.error_count();
        let mut arguments = Vec::new();
        for (value, parameter) in written.iter().zip(parameters.values()) {
            let ir = self.fit_exactly(value, &parameter.ty);
            if height(&ir) > NESTING {
                self.diagnostics.push(Diagnostic::too_deep("arguments", value.span));
            }
            let bound = value.lone_name().and_then(|name| self.lookup(&name.text));
            let role = match bound.map(|binding| &binding.role) {
                Some(role @ (Role::Fact(_) | Role::RuntimeFact)) => role.clone(),
                _ => Role::Value,
            };
            arguments.push((Typed::new(ir, parameter.ty.clone()), role, self.scope.noted.take()));
        }
        self.diagnostics.recode(errors, Code::InvalidLiteral, Code::Mismatch);
        let copies = arguments.iter().map(|(value, ..)| size(&value.ir, &[])).sum();
        (self.spend(copies, name.span) && self.diagnostics.error_count() == errors)
            .then_some(arguments)
    }

    /// Like `fit`, for a value that no commit validates: an int becomes the float that is wanted.
    pub(super) fn fit_exactly(&mut self, value: &tree::Expr, wanted: &Type) -> Expr {
        match self.fit(value, wanted) {
            fitted @ Expr::Fit(..) => fitted,
            fitted if wanted.present() == Type::Float => Expr::Fit(fitted.into(), wanted.to_ir()),
            fitted => fitted,
        }
    }

    /// With no arguments, only the call's own scopes are emitted.
    fn expand(
        &mut self,
        action: &Rc<Action<'a>>,
        arguments: Option<Vec<Argument>>,
        name: &Name,
        binding: Option<&Name>,
    ) -> BoundEffect {
        let arguments = arguments.filter(|_| action.is_sound);
        self.has_gaps |= arguments.is_none() && !self.scope.is_trial;
        let Some(result) = action.result.clone() else {
            self.body(action, arguments, name.span, None);
            return BoundEffect::reported();
        };
        let site = self.request_scope(Nature::Cell, Some(binding.unwrap_or(name).text.clone()));
        let returned = self.request_scope(Nature::Returned, None);
        // To the rule's `on failure`, only the call's own outcome counts.
        if self.scope.failure_handler.is_some() {
            self.enclosed(|this| this.open_outcome(&[returned], Predicate::Cancelled));
        }
        let handler = handler_of(action).map(|(alias, _)| alias.span);
        let call = Call {
            site,
            returned,
            result: result.clone(),
            failure: action.failure.clone(),
            handler,
        };
        let (first_site, first_block) = (self.next_site(), self.scope.cursor.blocks + 1);
        self.body(action, arguments, name.span, Some(call.clone()));
        let stranded = self.catch_the_rest(&call, first_site);
        let quiet = Trigger::Quiet {
            sites: first_site..self.next_site(),
            blocks: first_block..self.scope.cursor.blocks + 1,
        };
        self.scope.sites[site as usize].nature = Nature::Call(returned..self.next_site());
        self.enclosed(|this| {
            this.open_await(quiet);
            this.finish(&call, name, stranded);
        });
        let failure = self.failure_of_call(name, action.failure.as_ref());
        BoundEffect::at(site, result, failure)
    }

    /// Lowers the body, which sees its parameters and none of the caller's names.
    fn body(
        &mut self,
        action: &Action,
        arguments: Option<Vec<Argument>>,
        span: Span,
        call: Option<Call>,
    ) {
        let Some(arguments) = arguments else { return };
        let call = call.or_else(|| self.scope.names.call.clone());
        let callers = std::mem::replace(&mut self.scope.names, Names::of_call(call));
        self.scoped(|this| {
            this.scope.is_stepping = false;
            for (parameter, (value, role, projections)) in
                action.written.parameters.iter().zip(arguments)
            {
                this.scope.noted.read(&projections);
                this.bind_as_it_stands(&parameter.name, value, role);
            }
            let first = this.next_site();
            this.block(&action.written.body, End::Free, span);
            if let Some((alias, body)) = handler_of(action) {
                this.recover(first, alias, body);
            }
        });
        self.scope.names = callers;
    }
}
