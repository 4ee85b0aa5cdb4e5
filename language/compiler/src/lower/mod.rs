//! Checks rules, tables and assertions against the declarations, and translates them to the IR.
//!
//! An expression that has been reported gets the type `Any`, so that it causes no further error.

mod action;
mod after;
mod aggregate;
mod call;
mod call_end;
mod case;
mod child;
mod compare;
mod coordination;
mod cursor;
mod earlier;
mod effect;
mod expr;
mod files;
mod fit;
mod model;
mod notes;
mod order;
mod outside;
mod path;
mod pattern;
mod payload;
mod program;
mod prompt;
mod region;
mod rule;
mod scenario;
mod scope;
mod sequence;
mod sites;
mod source;
mod statement;
mod symbol;
mod variants;

use crate::declare::{Declarations, Interface};
use crate::diagnostic::{Code, Diagnostics, Span};
use crate::expand::Budget;
use crate::graph::Links;
use crate::syntax::tree::Annotations;
use crate::types::{Shape, Type};
use expr::join;
use indexmap::{IndexMap, IndexSet};
use scope::{Binding, Scope};
use std::collections::{BTreeSet, HashMap};
use whip_core::Text;
use whip_core::ir::notes::StatementNotes;
use whip_core::ir::{self, Expr};
use whip_core::value::Value;

const MEANINGFUL_TAGS: [&str; 4] = ["service", "external", "private", "tool"];

const SHORT_TAG: usize = 4;

/// Where the parts of a program were written, for the checks that read the IR.
pub(crate) struct Spans {
    pub workflow: Span,
    /// In the order of the program's rules.
    pub rules: Vec<RuleSpans>,
    /// Some call was not written out, so the program lacks statements.
    pub has_gaps: bool,
    pub trackers: Vec<Text>,
}

pub(crate) struct RuleSpans {
    pub name: Span,
    pub patterns: Vec<Span>,
    pub statements: Vec<StatementNotes>,
    values: Vec<notes::Written>,
}

/// What lies outside the workflow.
#[derive(Clone, Copy)]
pub(crate) struct Surroundings<'a> {
    pub workflows: &'a IndexMap<Text, Interface<'a>>,
    pub hosted_scripts: Option<&'a BTreeSet<String>>,
}

pub(crate) struct Lowerer<'a> {
    surroundings: Surroundings<'a>,
    declarations: Declarations<'a>,
    diagnostics: &'a mut Diagnostics,
    budget: &'a mut Budget,
    /// The prompt of each coercion, in which `Expr::Fact(n)` stands for the nth argument.
    prompts: HashMap<Text, Expr>,
    /// The inputs that are no facts.
    inputs: IndexMap<Text, Binding>,
    /// The members of the literal unions that the declarations have.
    members: IndexSet<Text>,
    scope: Scope,
    /// The workflow has a typed action or a region, so an effect's name is its value.
    is_value_style: bool,
    links: Links,
    has_gaps: bool,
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

/// The IR has no conditional expression, so this looks the answer up in an object.
fn choose(condition: Expr, then: Expr, otherwise: Expr) -> Expr {
    let either = Expr::Object(vec![("true".into(), then), ("false".into(), otherwise)]);
    Expr::Index(either.into(), Expr::Template(vec![condition]).into())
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

    /// A type for a value that the IR has no class for.
    fn anonymous_type(&mut self, name: String, shape: Shape) -> Type {
        let name = Text::from(name);
        self.declarations.shapes.insert(name.clone(), shape.into());
        Type::Object(name)
    }

    fn tags(&mut self, annotations: &Annotations) -> Vec<Text> {
        for tag in &annotations.tags {
            let lowercase = tag.text.to_lowercase();
            let is_near = |known: &&str| {
                // Too many words are one slip away from a short one.
                let slips = usize::from(known.len() > SHORT_TAG);
                *known != &*tag.text && strsim::osa_distance(&lowercase, known) <= slips
            };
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
