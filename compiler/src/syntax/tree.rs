//! The syntax tree: the program as it was written, with no name resolved.

use crate::diagnostic::Span;
use std::fmt;
use whip_core::Text;
use whip_core::ir::{ArithmeticOp, CompareOp, Ending, Predicate};
use whip_core::value::Value;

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

pub(crate) struct Item {
    pub kind: ItemKind,
    pub span: Span,
}

pub(crate) enum ItemKind {
    Use(Name),
    Contract(Contract),
    Class { name: Name, fields: Vec<Field> },
    Enum { name: Name, variants: Vec<Variant> },
    Harness { name: Name, kind: Name },
    Agent(Box<Agent>),
    Coercion(Coercion),
    Table(Table),
    Rule(Rule),
    Assert { annotations: Annotations, condition: Expr, text: Text },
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
}

pub(crate) enum Statement {
    Record {
        class: Name,
        payload: Payload,
    },
    Done(Name),
    Effect(Box<Effect>),
    Cancel(Name),
    /// Gone after expansion.
    Then {
        name: Name,
        effect: Box<Effect>,
    },
    After(After),
    OnFailure {
        alias: Name,
        body: Vec<Statement>,
    },
    Case {
        scrutinee: Path,
        arms: Vec<Arm>,
    },
    Terminal {
        ending: Ending,
        name: Name,
        value: TerminalValue,
    },
}

pub(crate) struct After {
    pub effect: Name,
    pub predicate: Predicate,
    pub alias: Option<Name>,
    pub body: Vec<Statement>,
    /// Made by the expansion of a `then`.
    pub generated: bool,
}

pub(crate) struct Arm {
    pub pattern: Pattern,
    /// The name in `Some v` or `Variant as v`.
    pub binding: Option<Name>,
    pub guard: Option<Expr>,
    pub body: Vec<Statement>,
    /// Of the pattern.
    pub span: Span,
}

pub(crate) enum Pattern {
    Wildcard,
    Some,
    Quoted(Name),
    Bare(Name),
    /// Never valid, but the type of the scrutinee says best why.
    Number,
}

pub(crate) enum TerminalValue {
    Payload(Payload),
    Scalar(Expr),
}

pub(crate) struct Payload {
    pub from: Option<Name>,
    /// A field with no value is copied from `from`.
    pub fields: Vec<(Name, Option<Expr>)>,
    pub span: Span,
}

pub(crate) struct Effect {
    pub keyword: Name,
    pub kind: EffectKind,
    pub binding: Option<Name>,
    pub timeout_seconds: Option<u64>,
    pub requires: Vec<Name>,
}

pub(crate) enum EffectKind {
    Tell { agent: Path, prompt: Prompt },
    Coerce { function: Name, arguments: Vec<Expr> },
    Decide { prompt: Prompt, fields: Vec<Field> },
    Prompt { prompt: Prompt, provider: Option<Name> },
    Timer(Expr),
    TimerUntil(Expr),
}

#[derive(Default)]
pub(crate) struct Prompt {
    pub parts: Vec<TemplatePart>,
    pub content_type: Option<Text>,
}

pub(crate) enum TemplatePart {
    Text(Text),
    /// `written` is the whole `{{ … }}`, which is plain text if the path names nothing.
    Placeholder {
        path: Path,
        written: Text,
    },
}

pub(crate) struct Path {
    pub root: Name,
    pub fields: Vec<Name>,
}

impl Path {
    pub(crate) fn span(&self) -> Span {
        self.root.span.through(self.fields.last().unwrap_or(&self.root).span)
    }

    /// The whole path as one name, such as `agent.turn.failed`.
    pub(crate) fn dotted(&self) -> Name {
        let names: Vec<&str> =
            [&self.root].into_iter().chain(&self.fields).map(|name| &*name.text).collect();
        Name { text: names.join(".").into(), span: self.span() }
    }
}

pub(crate) struct Expr {
    pub kind: ExprKind,
    pub span: Span,
    /// The levels of nesting inside it.
    pub height: usize,
}

pub(crate) enum ExprKind {
    Literal(Value),
    /// A string with at least one placeholder.
    Template(Vec<TemplatePart>),
    Path(Path),
    Array(Vec<Expr>),
    /// `{ … }`, or `Name { … }` for a variant or a class.
    Object(Option<Name>, Box<Payload>),
    Index(Box<Expr>, Box<Expr>),
    Not(Box<Expr>),
    And(Vec<Expr>),
    Or(Vec<Expr>),
    Arithmetic(ArithmeticOp, Box<Expr>, Box<Expr>),
    Compare(CompareOp, Box<Expr>, Box<Expr>),
    In {
        item: Box<Expr>,
        collection: Box<Expr>,
        negated: bool,
    },
    /// `exists x` is a call too. `count(Class)` is one until its name is resolved.
    Call(Name, Vec<Expr>),
    Query(Name, Box<Query>),
}

impl Expr {
    /// The name, if that is the whole expression.
    pub(crate) fn lone_name(&self) -> Option<&Name> {
        match &self.kind {
            ExprKind::Path(path) if path.fields.is_empty() => Some(&path.root),
            _ => None,
        }
    }
}

pub(crate) struct Query {
    pub source: QuerySource,
    pub filter: Option<Expr>,
}

pub(crate) enum QuerySource {
    Class(Name),
    Effects(Name),
}

impl File {
    pub(crate) fn items(&self) -> impl Iterator<Item = &Item> {
        self.shared.iter().chain(self.workflows.iter().flat_map(|workflow| &workflow.items))
    }
}
