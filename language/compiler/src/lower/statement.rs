//! One statement, and those that are neither effects nor blocks.

use super::scope::Role;
use super::sequence::{End, Rest, then_name};
use super::{Lowerer, Typed, object};
use crate::declare::{builtin, contract_word, report_repeated};
use crate::diagnostic::Code;
use crate::syntax::tree::{Name, Path, Payload, Statement, TerminalValue};
use crate::types::{Shape, Type};
use indexmap::IndexMap;
use whip_core::Text;
use whip_core::ir::{self, Ending, Expr};

impl Lowerer<'_> {
    /// `is_followed` says that something comes after it, in its own block or around it.
    pub(super) fn statement(&mut self, statement: &Statement, is_followed: bool) -> Rest {
        let outer = self.scope.noted.move_to(statement.span());
        let rest = self.lower_statement(statement, is_followed);
        self.scope.noted.move_to(outer);
        rest
    }

    fn lower_statement(&mut self, statement: &Statement, is_followed: bool) -> Rest {
        let is_step = self.scope.is_stepping && self.has_step(statement);
        let end = if is_step && is_followed { End::Joined } else { End::Free };
        match statement {
            Statement::Record { class, payload } => {
                if self.check_recordable(class) {
                    let record = self.record(&class.text, payload);
                    self.emit(record);
                }
            }
            Statement::Done(name) => {
                self.done(name).into_iter().for_each(|consume| self.emit(consume))
            }
            Statement::Effect(effect) if is_step => return self.step(effect),
            Statement::Effect(effect) => {
                drop(self.effect(effect, effect.modifiers.binding.as_ref()))
            }
            Statement::Then { name, effect } => {
                return Rest::Success(
                    self.effect(effect, Some(&then_name(name))),
                    Some(name.clone()),
                );
            }
            Statement::Cancel(name) => {
                let effect = self.effect_named(name, Code::UnknownBinding);
                self.cancel(&effect.sites, name.span);
            }
            Statement::After(after) => self.after(after),
            Statement::OnFailure { alias, .. } if self.is_handler_of_call(alias) => {}
            Statement::OnFailure { alias, body } => self.on_failure(alias, body),
            Statement::Handler(handler) => self.stray_handler(handler.span),
            Statement::Case { scrutinee, arms } => return self.case(scrutinee, arms, end),
            Statement::When { keyword, condition, body, otherwise } => {
                return self.when(keyword, condition, [body, otherwise], end);
            }
            Statement::Region(region) => {
                let exit = self.region(region);
                if is_followed {
                    return Rest::Exit(exit);
                }
            }
            Statement::Terminal { value, .. } if self.scope.names.call.is_some() => {
                self.raise(value)
            }
            Statement::Terminal { ending, name, value } => {
                self.end_holds(None);
                self.terminal(*ending, name, value).into_iter().for_each(|end| self.emit(end));
            }
            Statement::Return(value) => self.return_value(value),
            Statement::Raise(value) => self.raise(value),
            Statement::Milestone { name, class, payload } => {
                self.milestone(name, class.as_ref(), payload)
            }
            Statement::Redact { source, kept, binding } => {
                self.redact(source, kept, binding);
                return Rest::Same;
            }
        }
        Rest::Nothing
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
        let role = |name: &str| self.scope.names.lookup(name).map(|binding| &binding.role);
        match role(&name.text) {
            Some(Role::Fact(position)) => return Some(ir::Statement::Consume(*position)),
            Some(Role::RuntimeFact) => {}
            _ => {
                let facts =
                    self.scope.names.all().filter(|name| matches!(role(name), Some(Role::Fact(_))));
                let message = format!("`{name}` is not a fact that this rule matched");
                let otherwise = format!("match one with `when Class as {name}`");
                self.diagnostics.unknown(Code::UnknownBinding, name, message, facts, &otherwise);
            }
        }
        None
    }

    fn redact(&mut self, source: &Path, kept: &[Name], binding: &Name) {
        let whole = self.path(source);
        let mut fields = IndexMap::new();
        for name in kept {
            if fields.insert(name.text.clone(), self.field(whole.clone(), name)).is_some() {
                report_repeated("field", name, self.diagnostics);
            }
        }
        let ty = |value: &Typed| {
            if value.may_be_absent { value.ty.clone().optional() } else { value.ty.clone() }
        };
        let shape = Shape::of(fields.iter().map(|(name, value)| (name.clone(), ty(value))));
        let ty = self.anonymous_type(format!("redact#{}", self.declarations.shapes.len()), shape);
        // A redaction of a redaction sheds what the first one kept.
        self.scope.noted.take();
        self.scope.noted.read(&[fields.values().map(|value| value.ir.clone()).collect()]);
        let ir = Expr::Object(fields.into_iter().map(|(name, value)| (name, value.ir)).collect());
        self.bind_as_it_stands(binding, Typed::new(ir, ty), Role::Value);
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
