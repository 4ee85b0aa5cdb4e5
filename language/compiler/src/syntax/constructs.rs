//! The constructs of the built-in packages: a table and enums, which the build generates from the
//! manifests, and a reader for each of the two shapes that a construct can have.

use super::expressions::expr;
use super::parser::{Built, Node, Rule};
use super::statements::seconds;
use super::tree::{Expr, Name};
use crate::diagnostic::wording::suggest;
use crate::diagnostic::{Code, Diagnostic, Span};
use whip_core::Text;
use whip_package::construct::PartKind;

/// What a manifest says about one construct.
pub(crate) struct Definition {
    pub package: &'static str,
    pub keyword: &'static str,
    /// What follows the keyword of an operation, in order.
    slots: &'static [PartDefinition],
    /// What its braces may hold, in any order.
    clauses: &'static [PartDefinition],
    pub needs_binding: bool,
}

struct PartDefinition {
    name: &'static str,
    kind: PartKind,
    required: bool,
    connective: Option<&'static str>,
    missing_summary: Option<&'static str>,
    unknown_hint: Option<&'static str>,
}

include!(concat!(env!("OUT_DIR"), "/table.rs"));

impl Definition {
    pub(super) fn first_word(&self) -> &'static str {
        self.keyword.split(' ').next().unwrap_or_default()
    }
}

impl PartDefinition {
    /// The words that come before its value in a declaration.
    fn words(&self) -> impl Iterator<Item = &'static str> {
        self.name.split(' ').chain(self.connective.into_iter().flat_map(|words| words.split(' ')))
    }
}

/// A declaration or an effect, read as its manifest describes it.
pub(crate) struct Construct {
    pub definition: &'static Definition,
    /// The span of the keyword.
    pub span: Span,
    /// Each part has the name that the manifest gives it. The required ones are all here.
    parts: Vec<(&'static str, Part)>,
}

enum Part {
    Flag,
    /// An identifier, a number, or the inside of a string.
    Word(Name),
    Globs(Vec<Name>),
    Seconds(u64),
    Expr(Expr),
}

/// A number, or the inside of a string.
pub(crate) struct Scalar<'c>(pub &'c Name);

include!(concat!(env!("OUT_DIR"), "/enums.rs"));

impl Construct {
    pub(super) fn expressions(&self) -> impl Iterator<Item = &Expr> {
        self.parts.iter().filter_map(|(name, _)| self.expr(name))
    }

    fn part(&self, name: &str) -> Option<&Part> {
        self.parts.iter().find(|(given, _)| *given == name).map(|(_, part)| part)
    }

    fn word(&self, name: &str) -> Option<&Name> {
        if let Some(Part::Word(word)) = self.part(name) { Some(word) } else { None }
    }

    fn expr(&self, name: &str) -> Option<&Expr> {
        if let Some(Part::Expr(expr)) = self.part(name) { Some(expr) } else { None }
    }

    fn seconds(&self, name: &str) -> Option<u64> {
        if let Some(Part::Seconds(seconds)) = self.part(name) { Some(*seconds) } else { None }
    }

    fn globs(&self, name: &str) -> Option<Vec<Text>> {
        let Some(Part::Globs(globs)) = self.part(name) else { return None };
        Some(globs.iter().map(|glob| glob.text.clone()).collect())
    }
}

fn starts_with<'w>(nodes: &[Node], words: impl Iterator<Item = &'w str>) -> bool {
    let mut texts = nodes.iter().map(Node::text);
    words.into_iter().all(|word| texts.next() == Some(word))
}

/// A construct with no parts yet. The children of `node` start with its keyword.
fn start(table: &'static [Definition], node: &Node) -> Construct {
    let words: Vec<Node> = node.children().collect();
    let definition =
        table.iter().find(|definition| starts_with(&words, definition.keyword.split(' ')));
    let definition = definition.expect("the grammar is made of the same table");
    Construct { definition, span: words[0].span(), parts: Vec::new() }
}

/// What stands between the braces of a declaration.
fn clause_words<'s>(node: &Node<'s>) -> Vec<Node<'s>> {
    let is_word = |child: &Node| {
        matches!(child.rule(), Rule::label | Rule::string | Rule::strings | Rule::delay)
    };
    node.children().filter(is_word).collect()
}

/// The offset of each clause of a declaration, as far as its manifest knows them.
pub(super) fn clause_starts(node: &Node) -> impl Iterator<Item = usize> {
    let (clauses, words) =
        (start(DECLARATIONS, &node.first()).definition.clauses, clause_words(node));
    let mut at = 0;
    std::iter::from_fn(move || {
        let first = words.get(at)?.span().start;
        let entry = clauses.iter().find(|entry| starts_with(&words[at..], entry.words()))?;
        at += entry.words().count() + usize::from(entry.kind != PartKind::Flag);
        Some(first)
    })
}

/// `KEYWORD NAME { clauses }`.
pub(super) fn declaration(node: &Node) -> Built<Construct> {
    let mut construct = start(DECLARATIONS, &node.first());
    let words = clause_words(node);
    let mut rest = words.as_slice();
    while let Some(first) = rest.first() {
        let clauses = construct.definition.clauses;
        let Some(entry) = clauses.iter().find(|entry| starts_with(rest, entry.words())) else {
            let known = clauses.iter().map(|entry| entry.words().collect::<Vec<_>>().join(" "));
            return Err(unknown(Code::UnknownClause, &construct, &first.to_name(), known));
        };
        rest = &rest[entry.words().count()..];
        let part = match (entry.kind, rest.first().map(|value| (value.rule(), value))) {
            (PartKind::Flag, _) => Part::Flag,
            (PartKind::Identifier, Some((Rule::label, value)))
            | (PartKind::Scalar, Some((Rule::string | Rule::delay, value))) => {
                Part::Word(value.to_name())
            }
            (PartKind::Duration, Some((Rule::delay, value))) => Part::Seconds(seconds(value)?),
            (PartKind::Glob, Some((Rule::strings, list))) => Part::Globs(list.strings()),
            (_, value) => return Err(wrong_kind(entry, value.map_or(first, |(_, at)| at).span())),
        };
        rest = &rest[usize::from(entry.kind != PartKind::Flag)..];
        add(&mut construct, entry, part, first.span())?;
    }
    check_complete(construct, node.name().span)
}

/// `KEYWORD SLOT… { payload }`.
pub(super) fn operation(node: &Node) -> Built<Construct> {
    let mut construct = start(OPERATIONS, node);
    let Definition { slots, clauses, .. } = construct.definition;
    let values = node.children().filter(|child| matches!(child.rule(), Rule::name | Rule::head));
    for (slot, value) in slots.iter().zip(values) {
        let part = match slot.kind {
            PartKind::Identifier => Part::Word(value.to_name()),
            _ => Part::Expr(expr(&value, 0)?),
        };
        construct.parts.push((slot.name, part));
    }
    for field in node.all(Rule::payload).flat_map(|payload| payload.all(Rule::assignment)) {
        let (name, value) = (field.name(), expr(&field.last(), 0)?);
        let Some(entry) = clauses.iter().find(|entry| entry.name == &*name.text) else {
            let known = clauses.iter().map(|entry| entry.name.into());
            return Err(unknown(Code::UnknownField, &construct, &name, known));
        };
        let part = match (entry.kind, value.lone_name()) {
            (PartKind::Identifier, Some(word)) => Part::Word(word.clone()),
            (PartKind::Identifier, None) => return Err(wrong_kind(entry, value.span)),
            _ => Part::Expr(value),
        };
        add(&mut construct, entry, part, name.span)?;
    }
    let span = construct.span;
    check_complete(construct, span)
}

fn add(construct: &mut Construct, entry: &PartDefinition, part: Part, span: Span) -> Built<()> {
    match (construct.parts.iter_mut().find(|(name, _)| *name == entry.name), part) {
        (None, part) => construct.parts.push((entry.name, part)),
        (Some((_, Part::Globs(earlier))), Part::Globs(more)) => earlier.extend(more),
        _ => {
            let message = format!("`{}` is given twice", entry.name);
            return Err(Diagnostic::new(Code::DuplicateField, span, message, "remove one of them"));
        }
    }
    Ok(())
}

fn check_complete(construct: Construct, span: Span) -> Built<Construct> {
    let is_missing =
        |entry: &&PartDefinition| entry.required && construct.part(entry.name).is_none();
    let Some(missing) = construct.definition.clauses.iter().find(is_missing) else {
        return Ok(construct);
    };
    let message = format!("this `{}` has no `{}`", construct.definition.keyword, missing.name);
    Err(Diagnostic::new(
        Code::MissingRequirement,
        span,
        message,
        missing.missing_summary.unwrap_or("add it"),
    ))
}

fn unknown(
    code: Code,
    construct: &Construct,
    name: &Name,
    known: impl Iterator<Item = String>,
) -> Diagnostic {
    let message =
        format!("`{:.40}` is not a part of `{}`", name.text, construct.definition.keyword);
    Diagnostic::new(code, name.span, message, suggest(&name.text, known, ""))
}

fn wrong_kind(entry: &PartDefinition, span: Span) -> Diagnostic {
    let wanted = match entry.kind {
        PartKind::Scalar => "a string or a number",
        PartKind::Duration => "a duration, such as `10m`",
        PartKind::Glob => "a list of strings, such as `[\"docs/**\"]`",
        _ => "a name",
    };
    let message = format!("`{}` takes {wanted}", entry.name);
    Diagnostic::new(
        Code::InvalidClauseValue,
        span,
        message,
        entry.unknown_hint.or(entry.missing_summary).unwrap_or("give it one"),
    )
}
