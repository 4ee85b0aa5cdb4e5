//! Checks rules, tables and assertions against the declarations, and translates them to the IR.
//!
//! An expression that has been reported gets the type `Any`, so that it causes no further error.

mod call;
mod case;
mod compare;
mod effect;
mod expr;
mod fit;
mod path;
mod pattern;
mod payload;
mod prompt;
mod rule;
mod scope;
mod statement;

use crate::declare::Declarations;
use crate::diagnostic::{Code, Diagnostics, Span};
use crate::expand::Budget;
use crate::syntax::tree::{Annotations, Item, ItemKind, Workflow};
use crate::types::{ClosedKind, Type};
use indexmap::IndexMap;
use scope::Scope;
use std::collections::HashMap;
use whip_core::Text;
use whip_core::ir::{self, Expr};
use whip_core::value::Value;

const MEANINGFUL_TAGS: [&str; 2] = ["service", "external"];

/// Where the parts of a program were written, for the checks that read the IR.
pub(crate) struct Spans {
    pub workflow: Span,
    /// In the order of the program's rules.
    pub rules: Vec<RuleSpans>,
}

pub(crate) struct RuleSpans {
    pub name: Span,
    pub patterns: Vec<Span>,
}

struct Lowerer<'a> {
    declarations: Declarations<'a>,
    diagnostics: &'a mut Diagnostics,
    budget: &'a mut Budget,
    /// The prompt of each coercion, in which `Expr::Fact(n)` stands for the nth argument.
    prompts: HashMap<Text, Expr>,
    scope: Scope,
}

/// A checked expression.
#[derive(Clone)]
struct Typed {
    ir: Expr,
    ty: Type,
    /// It can read as null whatever its type: a map's item, or a field that may not be there.
    may_be_absent: bool,
}

impl Typed {
    fn new(ir: Expr, ty: Type) -> Self {
        Self { ir, ty, may_be_absent: false }
    }

    fn literal(value: Value) -> Self {
        let ty = Type::of_literal(&value);
        Self::new(Expr::Constant(value), ty)
    }

    fn reported() -> Self {
        Self::new(NULL, Type::Any)
    }

    fn is_reported(&self) -> bool {
        self.ty == Type::Any && self.ir == NULL
    }
}

const NULL: Expr = Expr::Constant(Value::Null);

fn string(text: impl Into<Text>) -> Expr {
    Expr::Constant(Value::string(text))
}

fn field(object: Expr, name: impl Into<Text>) -> Expr {
    Expr::Field(object.into(), name.into())
}

fn compare(op: ir::CompareOp, left: Expr, right: Expr) -> Expr {
    Expr::Compare(op, left.into(), right.into())
}

fn constant(expr: &Expr) -> Option<&Value> {
    match expr {
        Expr::Constant(value) => Some(value),
        _ => None,
    }
}

/// An array, which is a constant if its items are.
fn array(items: Vec<Expr>) -> Expr {
    let values: Option<_> = items.iter().map(|item| constant(item).cloned()).collect();
    values.map_or(Expr::Array(items), |values| Expr::Constant(Value::Array(values)))
}

/// An object, which is a constant if its fields are.
fn object(fields: Vec<(Text, Expr)>) -> Expr {
    let values = fields.iter().map(|(name, value)| Some((name.clone(), constant(value)?.clone())));
    let values: Option<_> = values.collect();
    values.map_or(Expr::Object(fields), |values| Expr::Constant(Value::Object(values)))
}

pub(crate) fn lower<'a>(
    workflow: &Workflow,
    items: &[&Item],
    declarations: Declarations<'a>,
    budget: &'a mut Budget,
    diagnostics: &'a mut Diagnostics,
) -> (ir::Program, Spans) {
    let prompts = HashMap::new();
    let mut lowerer =
        Lowerer { declarations, diagnostics, budget, prompts, scope: Scope::default() };
    let service = lowerer.tags(&workflow.annotations).iter().any(|tag| &**tag == "service");
    lowerer.check_coercion_prompts();
    let (mut tables, mut rules, mut assertions) = (Vec::new(), Vec::new(), Vec::new());
    for item in items {
        lowerer.scope = Scope::default();
        match &item.kind {
            ItemKind::Table(table) => tables.push(lowerer.table(table)),
            ItemKind::Rule(rule) => rules.push(lowerer.rule(rule)),
            ItemKind::Assert { annotations, condition, text } => {
                assertions.push(lowerer.assertion(annotations, condition, text));
            }
            _ => {}
        }
    }
    let (rules, rule_spans) = tables.into_iter().chain(rules).unzip();
    let declarations = lowerer.declarations;
    let class =
        |name: &Text| (name.clone(), ir::Class { fields: declarations.shapes[name].to_ir() });
    let program = ir::Program {
        ir_version: ir::IR_VERSION,
        workflow: workflow.name.text.clone(),
        service,
        classes: declarations.classes.iter().map(class).collect(),
        enums: declarations
            .types
            .values()
            .filter_map(|ty| enumeration(ty, &declarations))
            .collect(),
        inputs: contracts(&declarations.inputs),
        outputs: contracts(&declarations.outputs),
        failures: contracts(&declarations.failures),
        agents: declarations.agents.into_iter().collect(),
        rules,
        assertions,
        resources: Default::default(),
        children: Default::default(),
    };
    (program, Spans { workflow: workflow.name.span, rules: rule_spans })
}

fn enumeration(ty: &Type, declarations: &Declarations) -> Option<(Text, Vec<ir::Variant>)> {
    let closed = ty.as_closed()?;
    let ClosedKind::Enum(name) = &closed.kind else { return None };
    let variant = |name: &Text| ir::Variant {
        name: name.clone(),
        fields: closed.payloads.get(name).map(|shape| declarations.shapes[shape].to_ir()),
    };
    Some((name.clone(), closed.names.iter().map(variant).collect()))
}

fn contracts(declared: &IndexMap<Text, Type>) -> Vec<ir::Contract> {
    declared.iter().map(|(name, ty)| ir::Contract { name: name.clone(), ty: ty.to_ir() }).collect()
}

impl Lowerer<'_> {
    fn report(
        &mut self,
        code: Code,
        span: Span,
        message: impl Into<String>,
        suggestion: impl Into<String>,
    ) -> Typed {
        self.diagnostics.report(code, span, message, suggestion);
        Typed::reported()
    }

    fn spend(&mut self, copies: usize, span: Span) -> bool {
        self.budget.spend(copies, span, self.diagnostics)
    }

    fn tags(&mut self, annotations: &Annotations) -> Vec<Text> {
        for tag in &annotations.tags {
            let lowercase = tag.text.to_lowercase();
            let is_near =
                |known: &&str| *known != &*tag.text && strsim::osa_distance(&lowercase, known) <= 1;
            if let Some(known) = MEANINGFUL_TAGS.into_iter().find(is_near) {
                let message = format!("`@{tag}` has no meaning, unlike `@{known}`");
                self.report(
                    Code::NearMissTag,
                    tag.span,
                    message,
                    format!("did you mean `@{known}`?"),
                );
            }
        }
        annotations.tags.iter().map(|tag| tag.text.clone()).collect()
    }
}
