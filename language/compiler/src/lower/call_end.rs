//! How the call of a typed action ends: `return`, `fail`, and what goes wrong inside it.

use super::cursor::{has_completed, truth, value_at};
use super::path::select;
use super::sites::takes;
use super::{Lowerer, NULL, array, compare, field, object, string};
use crate::diagnostic::{Code, Span};
use crate::syntax::tree::{self, Name, Statement, TerminalValue};
use crate::types::{Shape, Type};
use indexmap::IndexMap;
use whip_core::ir::{self, CompareOp, Expr, Predicate, Site};

/// The typed call that a body belongs to.
#[derive(Clone)]
pub(super) struct Call {
    pub site: Site,
    /// The scope that `return` resolves.
    pub returned: Site,
    pub result: Type,
    pub failure: Option<Type>,
    /// Where the action's `on failure` is.
    pub handler: Option<Span>,
}

fn failure(summary: Expr) -> Expr {
    let cause = object(vec![("summary".into(), summary.clone())]);
    object(vec![("summary".into(), summary), ("causes".into(), array(vec![cause]))])
}

impl Lowerer<'_> {
    /// What `fails` binds. The value given to `fail` is its `domain`, and a class's fields are its own too.
    pub(super) fn failure_of_call(&mut self, action: &Name, declared: Option<&Type>) -> Type {
        let fields = self.declarations.failure_with(declared).fields.into_iter();
        let extra = [
            ("domain", declared.cloned().unwrap_or(Type::Null).optional()),
            ("causes", Type::Array(Type::Any.into())),
        ];
        let extra = extra.into_iter().map(|(name, ty)| (name.into(), ty));
        let shape = Shape::of(extra.chain(fields.map(|(name, field)| (name, field.ty))));
        self.anonymous_type(format!("{action}#failure"), shape)
    }

    pub(super) fn is_handler_of_call(&self, alias: &Name) -> bool {
        self.scope.names.call.as_ref().is_some_and(|call| call.handler == Some(alias.span))
    }

    /// An action's `on failure`: it runs once, on the first mishap from `first` on with no arm.
    pub(super) fn recover(&mut self, first: Site, alias: &Name, body: &[Statement]) {
        let mut marks = Vec::new();
        for outcome in [Predicate::Fails, Predicate::TimesOut, Predicate::Cancelled] {
            for site in self.exposed_to(outcome, first) {
                self.scope.unhandled.swap_remove(&site);
                marks.push(self.enclosed(|this| {
                    this.open_outcome(&[site], outcome);
                    this.keep(truth(true))
                }));
            }
        }
        self.enclosed(|this| {
            this.open_outcome(&marks, Predicate::Succeeds);
            this.failure_block(alias, body);
        });
    }

    /// In a typed action, a block that may never be armed leaves a mark when it runs.
    pub(super) fn mark_handled(&mut self, sites: &[Site], predicate: Predicate) {
        if self.scope.names.call.is_some() {
            let mark = (predicate, self.keep(truth(true)));
            sites.iter().for_each(|site| self.scope.sites[*site as usize].marks.push(mark));
        }
    }

    /// A failure or timeout with no arm of its own fails the call. So does one whose arms never ran,
    /// which is known only at the call's end: gives the site and the test of each.
    pub(super) fn catch_the_rest(&mut self, call: &Call, first: Site) -> Vec<(Site, Expr)> {
        let mut stranded = Vec::new();
        for (outcome, tag) in [(Predicate::Fails, "Failed"), (Predicate::TimesOut, "TimedOut")] {
            for site in self.shelter(outcome, first) {
                let marks = self.scope.sites[site as usize].marks.iter();
                let marks = marks.filter(|(predicate, _)| takes(&[*predicate], outcome));
                let unrun = marks
                    .map(|(_, mark)| compare(CompareOp::Equal, Expr::Effect(vec![*mark]), NULL));
                let ended =
                    compare(CompareOp::Equal, field(Expr::Effect(vec![site]), "tag"), string(tag));
                stranded.push((site, Expr::And([ended].into_iter().chain(unrun).collect())));
            }
            for site in self.exposed_to(outcome, first) {
                self.scope.unhandled.swap_remove(&site);
                self.enclosed(|this| {
                    let block = this.open_outcome(&[site], outcome);
                    this.fail_call(call, failure(field(Expr::Outcome(block), "summary")));
                });
            }
        }
        // To the rule's `on failure`, only the call's own outcome counts.
        if self.scope.failure_handler.is_some() {
            for site in self.exposed_to(Predicate::Cancelled, first) {
                self.enclosed(|this| this.open_outcome(&[site], Predicate::Cancelled));
            }
            self.shelter(Predicate::Cancelled, first);
        }
        stranded
    }

    fn fail_call(&mut self, call: &Call, value: Expr) {
        self.reject(call.site, value);
        self.emit(ir::Statement::Cancel(vec![call.returned]));
    }

    pub(super) fn finish(&mut self, call: &Call, name: &Name, stranded: Vec<(Site, Expr)>) {
        for (site, guard) in stranded {
            self.enclosed(|this| {
                this.scope.cursor.open_guard(guard);
                this.fail_call(call, failure(field(Expr::Effect(vec![site]), "summary")));
            });
        }
        let returned = self.detached(|this| this.resolve(call.site, value_at(&[call.returned])));
        let summary = string(format!("the action `{name}` ended without a result"));
        let ran_out = self.detached(|this| this.fail_call(call, failure(summary)));
        self.emit(ir::Statement::Branch(vec![
            ir::Arm { guard: has_completed(&[call.returned]), body: returned },
            ir::Arm { guard: truth(true), body: ran_out },
        ]));
    }

    fn enclosing_call(&mut self, span: Span, suggestion: &str) -> Option<Call> {
        if self.scope.names.call.is_none() {
            self.report(
                Code::InvalidExpansion,
                span,
                "only a typed action can end this way",
                suggestion,
            );
        }
        self.scope.names.call.clone()
    }

    pub(super) fn return_value(&mut self, value: &tree::Expr) {
        if let Some(call) = self.enclosing_call(value.span, "end a workflow with `complete NAME …`")
        {
            let value = self.fit_exactly(value, &call.result);
            self.resolve(call.returned, value);
        }
    }

    pub(super) fn raise(&mut self, value: &TerminalValue) {
        let Some(call) =
            self.enclosing_call(value.span(), "name the workflow's failure: `fail NAME …`")
        else {
            return;
        };
        let domain = match (value, &call.failure) {
            (TerminalValue::Payload(payload), Some(Type::Object(class))) => {
                object(self.fields(class, payload))
            }
            (TerminalValue::Scalar(value), Some(declared)) => self.fit_exactly(value, declared),
            (TerminalValue::Payload(_), Some(Type::Any)) => NULL,
            (_, declared) => {
                let message = match declared {
                    Some(ty) => format!("this action fails with `{ty}`, which has no fields"),
                    None => "this action declares no failure".into(),
                };
                let suggestion = "declare it as `-> T ! Class`, and write `fail { … }`";
                self.report(Code::Mismatch, value.span(), message, suggestion).ir
            }
        };
        let mut fields = IndexMap::from([
            ("causes".into(), array(Vec::new())),
            ("domain".into(), domain.clone()),
        ]);
        match &call.failure {
            Some(Type::String) => drop(fields.insert("summary".into(), domain)),
            Some(Type::Object(class)) => {
                let names = self.declarations.shapes[class].fields.keys();
                let own: Vec<_> = names.map(|name| (name.clone(), select(&domain, name))).collect();
                self.spend(own.len(), value.span());
                fields.extend(own);
            }
            _ => {}
        }
        self.fail_call(&call, object(fields.into_iter().collect()));
    }
}
