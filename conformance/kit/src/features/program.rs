//! The features that a program uses, read from its IR.

use super::Feature::{self, *};
use std::collections::BTreeSet;
use whip_core::ir::{
    ArithmeticOp, Expr, Field, Program, Request, Rule, Source, Statement, Target, Trigger, Type,
};
use whip_core::value::Value;

/// By how the name of an effect's kind, or of a fact of the runtime's, begins.
const FAMILIES: &[(&str, &[Feature])] = &[
    ("agent.", &[Effects, Agents]),
    ("effect.", &[Effects]),
    ("timer.", &[Effects, Timers]),
    ("schema.", &[Effects, Coercions]),
    ("workflow.invoke", &[Effects, Children]),
    ("workflow.milestone", &[Notices]),
    ("progression.region.", &[Regions]),
    ("human.", &[Inbox]),
    ("tracker.", &[Trackers]),
    ("lease.", &[Effects, Coordination]),
    ("counter.", &[Effects, Coordination]),
    ("ledger.", &[Effects, Coordination]),
    ("signal.", &[Signals]),
    ("message.", &[Channels]),
    ("exec.", &[Effects, Exec]),
    ("file.", &[Effects, Files]),
];

/// Everything in the program and in its children counts, whether or not a run reaches it.
pub fn of_program(program: &Program) -> BTreeSet<Feature> {
    let mut used = Used::default();
    used.program(program);
    used.0
}

#[derive(Default)]
struct Used(BTreeSet<Feature>);

impl Used {
    fn add(&mut self, features: &[Feature]) {
        self.0.extend(features);
    }

    fn add_if(&mut self, is_used: bool, feature: Feature) {
        self.0.extend(is_used.then_some(feature));
    }

    fn program(&mut self, program: &Program) {
        program.classes.values().for_each(|class| self.fields(&class.fields));
        for fields in program.enums.values().flatten().flat_map(|variant| &variant.fields) {
            self.add(&[Variants]);
            self.fields(fields);
        }
        let contracts = program.inputs.iter().chain(&program.outputs).chain(&program.failures);
        contracts.for_each(|contract| self.ty(&contract.ty));
        for assertion in &program.assertions {
            self.add(&[Assertions]);
            self.expr(&assertion.condition);
        }
        self.add_if(!program.resources.signals.is_empty(), Signals);
        program.rules.iter().for_each(|rule| self.rule(rule));
        program.children.values().for_each(|child| self.program(child));
    }

    fn fields(&mut self, fields: &[Field]) {
        for field in fields {
            self.add_if(field.when.is_some(), Variants);
            self.ty(&field.ty);
        }
    }

    fn ty(&mut self, ty: &Type) {
        match ty {
            Type::Float => self.add(&[Floats]),
            Type::Time | Type::Duration => self.add(&[TimeValues]),
            Type::Json => self.add(&[Collections]),
            Type::Array(item) | Type::Map(item) => {
                self.add(&[Collections]);
                self.ty(item);
            }
            Type::Union(members) => members.iter().for_each(|member| self.ty(member)),
            Type::Null | Type::Bool | Type::Int | Type::String => {}
            Type::Literal(_) | Type::Class(_) | Type::Enum(_) => {}
        }
    }

    fn family(&mut self, name: &str) {
        let families = FAMILIES.iter().filter(|(start, _)| name.starts_with(start));
        families.for_each(|(_, features)| self.add(features));
    }

    fn rule(&mut self, rule: &Rule) {
        self.add_if(rule.patterns.len() > 1, Joins);
        rule.patterns.iter().for_each(|pattern| self.family(&pattern.fact));
        rule.guards.iter().for_each(|guard| self.expr(guard));
        for statement in rule.statements() {
            statement.expressions().into_iter().for_each(|expr| self.expr(expr));
            match statement {
                Statement::Record { class, .. } => self.family(class),
                Statement::Request(request) => self.request(request),
                Statement::Resolve(_) => self.add(&[Scopes]),
                Statement::Await(inner) => self.add(match inner.trigger {
                    Trigger::Outcome { .. } | Trigger::UnhandledFailure => &[Effects],
                    Trigger::Notice { .. } => &[Notices],
                    Trigger::Quiet { .. } => &[Scopes],
                    Trigger::Broken { .. } => &[Regions],
                }),
                Statement::Cancel(_) => self.add(&[Effects]),
                Statement::Consume(_) | Statement::Branch(_) | Statement::Terminal { .. } => {}
            }
        }
    }

    fn request(&mut self, request: &Request) {
        self.add(&[Effects]);
        self.family(&request.kind);
        self.ty(&request.output);
        self.add_if(request.due.is_some() || request.timeout_seconds.is_some(), Timers);
        self.add_if(request.internal, Scopes);
        if &*request.kind == "capability.call" {
            let sends = request.target == Target::Named("messaging.send".into());
            self.add(&[if sends { Channels } else { Packages }]);
        }
    }

    fn expr(&mut self, expr: &Expr) {
        match expr {
            Expr::Constant(value) => self.value(value),
            Expr::Index(..) | Expr::Array(_) | Expr::In(..) | Expr::Length(_) => {
                self.add(&[Collections])
            }
            Expr::Template(_) => self.add(&[Templates]),
            Expr::Arithmetic(ArithmeticOp::Divide, ..) => self.add(&[Arithmetic, Floats]),
            Expr::Arithmetic(..) => self.add(&[Arithmetic]),
            Expr::Count(query) => self.add(match query.source {
                Source::Facts(_) => &[Queries],
                Source::Effects(_) => &[Queries, Effects],
            }),
            Expr::Available(_) => self.add(&[Agents]),
            Expr::Effect(_) => self.add(&[Scopes]),
            Expr::Fit(_, ty) => self.ty(ty),
            Expr::Fact(_) | Expr::Row(_) | Expr::Outcome(_) | Expr::Field(..) => {}
            Expr::Object(_) | Expr::Not(_) | Expr::And(_) | Expr::Or(_) | Expr::Compare(..) => {}
        }
        expr.operands().into_iter().for_each(|operand| self.expr(operand));
    }

    fn value(&mut self, value: &Value) {
        match value {
            Value::Float(_) => self.add(&[Floats]),
            Value::Time(_) | Value::Duration(_) => self.add(&[TimeValues]),
            Value::Array(items) => {
                self.add(&[Collections]);
                items.iter().for_each(|item| self.value(item));
            }
            Value::Object(object) => object.fields().iter().for_each(|(_, item)| self.value(item)),
            Value::Null | Value::Bool(_) | Value::Int(_) | Value::String(_) => {}
        }
    }
}
