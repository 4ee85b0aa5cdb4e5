//! The syntax tree: the program as it was written, with no name resolved.

mod expr;
mod outside;
mod reads;
mod statement;

pub(crate) use super::constructs::Construct;
pub(crate) use expr::*;
pub(crate) use outside::*;
pub(crate) use reads::Reads;
pub(crate) use statement::*;

use crate::diagnostic::Span;
use std::fmt;
use whip_core::Text;
use whip_core::ir::Ending;

/// A word, a dotted name, or the inside of a string.
#[derive(Clone)]
pub(crate) struct Name {
    pub text: Text,
    pub span: Span,
}

impl fmt::Display for Name {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.text)
    }
}

#[derive(Default)]
pub(crate) struct File {
    pub workflows: Vec<Workflow>,
    /// The items outside any braces, which belong to every workflow.
    pub shared: Vec<Item>,
}

pub(crate) struct Workflow {
    pub name: Name,
    pub annotations: Annotations,
    pub braced: bool,
    /// The contracts of its signature, and the items in its braces.
    pub items: Vec<Item>,
}

#[derive(Default)]
pub(crate) struct Annotations {
    pub tags: Vec<Name>,
    pub description: Option<Name>,
}

impl ItemKind {
    /// The statements of a rule, a flow or an action.
    pub(crate) fn body(&self) -> Option<&[Statement]> {
        match self {
            Self::Rule(Rule { body, .. }) | Self::Action(Action { body, .. }) => Some(body),
            _ => None,
        }
    }
}

impl Annotations {
    pub(crate) fn tag(&self, wanted: &str) -> Option<&Name> {
        self.tags.iter().find(|tag| &*tag.text == wanted)
    }
}

impl Rule {
    /// Its name in the IR.
    pub(crate) fn lowered_name(&self) -> Text {
        if self.is_flow { flow_rule(&self.name.text) } else { self.name.text.clone() }
    }
}

pub(crate) fn flow_rule(flow: &str) -> Text {
    format!("flow.{flow}.seg0").into()
}

pub(crate) struct Item {
    pub kind: ItemKind,
    pub span: Span,
    /// Its position among all items, once includes and patterns are written out.
    pub order: usize,
}

pub(crate) enum ItemKind {
    Use(Name),
    Contract(Contract),
    Class {
        name: Name,
        fields: Vec<Field>,
    },
    Enum {
        name: Name,
        variants: Vec<Variant>,
    },
    Harness {
        name: Name,
        kind: Name,
    },
    Agent(Box<Agent>),
    Coercion(Coercion),
    Table(Table),
    Rule(Rule),
    Assert {
        annotations: Annotations,
        condition: Expr,
        text: Text,
    },
    Action(Action),
    /// `keyword` is `signal` or `event`.
    Signal {
        keyword: Name,
        name: Name,
        fields: Vec<Field>,
    },
    Source(Box<Source>),
    /// A tracker, lease, counter, ledger, channel or file store.
    Resource(Name, Construct),
    Test(Test),
}

pub(crate) struct Action {
    pub name: Name,
    pub parameters: Vec<Field>,
    /// An action that declares no result is inline.
    pub result: Option<Type>,
    pub failure: Option<Type>,
    pub body: Vec<Statement>,
    pub span: Span,
}

pub(crate) struct Contract {
    /// `None` for an input.
    pub ending: Option<Ending>,
    pub name: Name,
    pub payload: ContractPayload,
}

pub(crate) enum ContractPayload {
    Type(Type),
    Fields(Vec<Field>),
}

/// A field of a class, a variant or a `decide`, or a parameter of a coercion.
pub(crate) struct Field {
    pub name: Name,
    pub ty: Type,
    pub key: bool,
    /// `when FIELD is "LITERAL"`.
    pub condition: Option<(Name, Name)>,
}

pub(crate) struct Variant {
    pub name: Name,
    pub fields: Option<Vec<Field>>,
}

pub(crate) struct Type {
    pub kind: TypeKind,
    pub span: Span,
    /// The levels of nesting inside it.
    pub height: usize,
}

pub(crate) enum TypeKind {
    Named(Name),
    Literal(Text),
    Agents(Vec<Name>),
    Array(Box<Type>),
    Map(Box<Type>),
    Optional(Box<Type>),
    Union(Vec<Type>),
}

pub(crate) struct Agent {
    pub name: Name,
    pub harness: Option<Name>,
    pub delegate: Option<Name>,
    pub settings: Vec<Setting>,
}

pub(crate) struct Setting {
    pub keyword: Name,
    /// One value, unless the setting takes a list.
    pub values: Vec<Name>,
}

pub(crate) struct Coercion {
    pub name: Name,
    pub parameters: Vec<Field>,
    pub output: Type,
    pub prompt: Prompt,
    pub provider: Option<Name>,
}

pub(crate) struct Table {
    pub annotations: Annotations,
    pub name: Name,
    pub class: Name,
    pub rows: Vec<Payload>,
}

pub(crate) struct Rule {
    pub annotations: Annotations,
    pub name: Name,
    pub is_flow: bool,
    pub clauses: Vec<Clause>,
    pub body: Vec<Statement>,
}

pub(crate) struct Clause {
    pub form: ClauseForm,
    pub binding: Option<Name>,
    pub guard: Option<Expr>,
}

pub(crate) enum ClauseForm {
    Started,
    Class(Name),
    Fact(Name),
    Available(Path),
    CompletedTurn(Name),
    /// `state` is `ready` or `closed`.
    Issue {
        tracker: Name,
        state: Name,
    },
    Answer(Span),
    Signal(Name),
    Message(Name),
}

impl File {
    pub(crate) fn items(&self) -> impl Iterator<Item = &Item> {
        self.shared.iter().chain(self.workflows.iter().flat_map(|workflow| &workflow.items))
    }
}
