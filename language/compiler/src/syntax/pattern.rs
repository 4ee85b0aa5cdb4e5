//! Patterns. `apply` copies a pattern's text with its arguments in place, and reads the copy.
//!
//! What the copy declares gets the alias of the `apply` as a prefix, so that two copies do not clash.

use super::parser::{Built, Node, Rule, entries};
use super::scan::{Token, TokenKind, tokens};
use super::template::placeholder;
use super::tree::Name;
use super::{Context, Reader, errors};
use crate::declare::{report_duplicate, report_repeated};
use crate::diagnostic::{Code, Diagnostic, Diagnostics, Span};
use crate::expand::{MAX_STATEMENTS, too_many_statements};
use crate::graph::cyclic_edges;
use crate::sources::SourceText;
use indexmap::IndexMap;
use std::collections::{BTreeSet, HashMap, HashSet};
use whip_core::Text;
use whip_core::limits::SOURCE_BYTES;

/// The position of the workflow in whose braces something stands.
type Owner = Option<usize>;

#[derive(Default)]
pub(super) struct Patterns {
    declared: IndexMap<(Owner, Text), Pattern>,
    applications: Vec<Application>,
}

struct Pattern {
    parameters: Vec<Name>,
    body: SourceText,
}

struct Application {
    pattern: Name,
    alias: Name,
    /// The arguments as they were written.
    types: Vec<String>,
    values: Vec<(Name, String)>,
    owner: Owner,
    order: usize,
}

/// Whether an item may be part of a pattern.
pub(super) fn may_hold(item: &Node) -> bool {
    use Rule::{apply, contract, include, pattern_item, test, workflow, workflow_end};
    ![apply, contract, include, pattern_item, test, workflow, workflow_end].contains(&item.rule())
}

pub(super) fn forbidden(span: Span) -> Diagnostic {
    let (message, suggestion) = ("a pattern cannot hold this", "move it out of the pattern");
    Diagnostic::new(Code::ForbiddenPatternItem, span, message, suggestion)
}

/// The text on one line, with no comment.
fn compact(node: &Node) -> String {
    tokens(node.text(), 0).map(|token| token.text).collect()
}

impl Patterns {
    pub(super) fn declare(&mut self, node: &Node, owner: Owner, diagnostics: &mut Diagnostics) {
        let (name, body) = (node.name(), node.last());
        let parameters = node.all(Rule::type_parameters).flat_map(|list| list.all(Rule::name));
        let inside = &body.text()[1..body.text().len() - 1];
        let pattern = Pattern {
            parameters: parameters.map(|parameter| parameter.to_name()).collect(),
            body: SourceText { text: inside.into(), base: body.span().start + 1 },
        };
        if self.find(owner, &name).is_some() {
            return report_duplicate("pattern", &name, diagnostics);
        }
        self.declared.insert((owner, name.text), pattern);
    }

    pub(super) fn note_application(&mut self, node: &Node, owner: Owner, order: usize) {
        let value = |argument: Node| (argument.name(), compact(&argument.last()));
        self.applications.push(Application {
            pattern: node.name(),
            alias: node.one(Rule::alias).name(),
            types: node.all(Rule::ty).map(|ty| compact(&ty)).collect(),
            values: node.all(Rule::argument).map(value).collect(),
            owner,
            order,
        });
    }

    fn find(&self, owner: Owner, name: &Name) -> Option<usize> {
        let position = |owner| self.declared.get_index_of(&(owner, name.text.clone()));
        position(owner).or_else(|| position(None))
    }

    /// Each application that names a pattern, with that pattern's position.
    fn applied(&self) -> impl Iterator<Item = (usize, &Application)> {
        self.applications.iter().filter_map(|it| Some((self.find(it.owner, &it.pattern)?, it)))
    }

    /// Refuses, before any copy is parsed, copies that are too large even without their arguments.
    fn check_size(&self, statements_of: &[usize]) -> Built<()> {
        let (mut bytes, mut statements) = (0, 0);
        self.applied().try_for_each(|(position, Application { pattern: name, .. })| {
            statements += statements_of[position];
            if statements > MAX_STATEMENTS {
                return Err(too_many_statements(name.span));
            }
            count_bytes(&mut bytes, self.declared[position].body.text.len(), name)
        })
    }

    /// Checks what shows in a pattern's own text, whether or not it is applied.
    fn check(&self, diagnostics: &mut Diagnostics) {
        let (mut nested, mut statements) = (Vec::new(), vec![0; self.declared.len()]);
        let applied: HashSet<usize> = self.applied().map(|(position, _)| position).collect();
        for (position, ((owner, _), pattern)) in self.declared.iter().enumerate() {
            for entry in entries(&pattern.body) {
                let item = match entry {
                    Ok(item) => item,
                    // An item with a parameter where only a literal can stand is read in its copies.
                    Err(_) if applied.contains(&position) => continue,
                    Err(error) => {
                        errors::warn_of_unapplied(error, &pattern.body, diagnostics);
                        continue;
                    }
                };
                if item.rule() == Rule::apply {
                    nested.push((position, self.find(*owner, &item.name()), item.name()));
                } else if !may_hold(&item) {
                    diagnostics.push(forbidden(item.first_token()));
                }
                refuse_terminals(&item, diagnostics);
                let inside = item.descendants().filter(|node| node.rule() == Rule::statement);
                statements[position] += inside.count();
            }
        }
        self.check_size(&statements).unwrap_or_else(|refusal| diagnostics.push(refusal));
        let edges = nested.iter().filter_map(|(from, to, _)| Some((*from, (*to)?)));
        let is_cyclic = cyclic_edges(self.declared.len(), edges);
        for &(from, to, ref name) in &nested {
            if to.is_some_and(|to| is_cyclic(from, to)) {
                let message = format!("applying `{name}` leads back to this pattern");
                let suggestion = "apply each pattern outside all patterns";
                diagnostics.report(Code::UnboundedPatternRecursion, name.span, message, suggestion);
            } else {
                diagnostics.push(forbidden(name.span));
            }
        }
    }
}

/// Adds to `bytes`, the length of all the copies so far, and refuses to pass the source limit.
fn count_bytes(bytes: &mut usize, more: usize, pattern: &Name) -> Built<()> {
    *bytes = bytes.saturating_add(more);
    if *bytes <= SOURCE_BYTES {
        return Ok(());
    }
    let message = format!("the patterns expand past the limit of {} MiB", SOURCE_BYTES >> 20);
    Err(Diagnostic::new(Code::ExpansionLimit, pattern.span, message, "apply fewer or smaller ones"))
}

fn refuse_terminals(item: &Node, diagnostics: &mut Diagnostics) {
    for terminal in item.descendants().filter(|node| node.rule() == Rule::terminal) {
        let message = "a pattern cannot end the workflow that applies it";
        let suggestion = "record a fact here, and end the workflow in a rule that matches it";
        diagnostics.report(
            Code::PatternTerminalAction,
            terminal.first_token(),
            message,
            suggestion,
        );
    }
}

impl Reader<'_> {
    pub(super) fn apply_patterns(&mut self) {
        let patterns = std::mem::take(&mut self.patterns);
        patterns.check(self.diagnostics);
        if self.diagnostics.has_errors() {
            return;
        }
        let (mut aliases, mut bytes) = (HashSet::new(), 0);
        for application @ Application { pattern: name, alias, owner, .. } in &patterns.applications
        {
            let Some(position) = patterns.find(*owner, name) else {
                let message = format!("there is no pattern `{name}`");
                let known = patterns.declared.keys().map(|(_, name)| name);
                let otherwise = format!("declare `pattern {name} {{ … }}`");
                self.diagnostics.unknown(Code::UnknownPattern, name, message, known, &otherwise);
                continue;
            };
            if !aliases.insert((owner, &alias.text)) {
                report_duplicate("application", alias, self.diagnostics);
            } else if let Err(diagnostic) =
                self.apply(&patterns.declared[position], application, &mut bytes)
            {
                self.diagnostics.push(diagnostic);
            }
            if bytes > SOURCE_BYTES || self.diagnostics.is_full() {
                return;
            }
        }
    }

    fn apply(
        &mut self,
        pattern: &Pattern,
        application: &Application,
        bytes: &mut usize,
    ) -> Built<()> {
        let Application { pattern: name, alias, types, values, owner, order } = application;
        if types.len() != pattern.parameters.len() {
            let wanted = pattern.parameters.len();
            let message = format!("`{name}` takes {wanted} type(s), and is given {}", types.len());
            let suggestion = "give one type for each parameter, between `<` and `>`";
            return Err(Diagnostic::new(Code::TypeArgumentArity, name.span, message, suggestion));
        }
        let mut arguments = HashMap::new();
        let values = values.iter().map(|(name, value)| (name, value));
        for (name, value) in pattern.parameters.iter().zip(types).chain(values) {
            if arguments.insert(&*name.text, &**value).is_some() {
                report_repeated("argument", name, self.diagnostics);
            }
        }
        let edits = substitutions(&pattern.body, &arguments);
        let inserted: usize = edits.iter().map(|(_, text)| text.len()).sum();
        count_bytes(bytes, pattern.body.text.len() + inserted, name)?;
        let filled = self.sources.add_copy(&pattern.body, &edits);
        let items: Vec<Node> = entries(&filled).flatten().collect();
        items.iter().for_each(|item| refuse_terminals(item, self.diagnostics));
        let prefix = format!("{alias}_");
        let renamed = names_to_prefix(&items).into_iter();
        let edits: Vec<_> = renamed.map(|start| (Span::new(start, 0), &*prefix)).collect();
        count_bytes(bytes, edits.len() * prefix.len(), name)?;
        let copy = self.sources.add_copy(&filled, &edits);
        self.read_text(
            &copy,
            Context { owner: *owner, applied_at: Some(*order), ..Context::default() },
        );
        Ok(())
    }
}

fn is_literal(argument: &str) -> bool {
    argument.starts_with(|first: char| first == '"' || first.is_ascii_digit())
        || matches!(argument, "true" | "false" | "null")
}

/// Where each parameter stands in `body`, with what replaces it.
fn substitutions<'a>(
    body: &SourceText,
    arguments: &HashMap<&str, &'a str>,
) -> Vec<(Span, &'a str)> {
    let words: Vec<Token> = tokens(&body.text, 0).collect();
    let text_at = |at: Option<usize>| at.and_then(|at| words.get(at)).map(|token| token.text);
    let mut edits = Vec::new();
    for (at, token) in words.iter().enumerate() {
        let start = body.base + token.span.start;
        if token.kind == TokenKind::String {
            let braces = token.text.match_indices('{');
            for (offset, _) in braces {
                let found = placeholder(&token.text[offset..], start + offset);
                let Some((path, length)) = found else { continue };
                match arguments.get(&*path.root.text) {
                    Some(value) if is_literal(value) && path.fields.is_empty() => {
                        let inside =
                            value.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
                        edits.push((Span::new(start + offset, length), inside.unwrap_or(value)));
                    }
                    Some(value) if !is_literal(value) => edits.push((path.root.span, *value)),
                    _ => {}
                }
            }
        } else if let Some(value) = arguments.get(token.text) {
            // A field may share its name with a literal's parameter: `limit limit`, `limit int`.
            let next = text_at(Some(at + 1)).unwrap_or_default();
            let names_field = text_at(at.checked_sub(1)) == Some(".")
                || next == token.text
                || matches!(next, "string" | "int" | "float" | "bool" | "duration" | "time");
            if !(names_field && is_literal(value)) {
                edits.push((Span::new(start, token.text.len()), *value));
            }
        }
    }
    edits
}

/// What a declared name refers to. A class and an agent may share a name, so a reference is renamed
/// only where a name of that kind can stand.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Namespace {
    Type,
    Agent,
    Signal,
    /// A coercion, an action, a harness or a resource.
    Other,
    /// Nothing refers to a rule, a table or a source.
    Unreferenced,
}

fn declared<'s>(item: &Node<'s>) -> Option<(Namespace, Node<'s>)> {
    let kind = match item.rule() {
        Rule::class | Rule::enumeration => Namespace::Type,
        Rule::agent => Namespace::Agent,
        Rule::coercion | Rule::action | Rule::harness | Rule::declaration => Namespace::Other,
        Rule::rule_item | Rule::flow | Rule::table => Namespace::Unreferenced,
        Rule::signal => return Some((Namespace::Signal, item.one(Rule::path))),
        Rule::source => return Some((Namespace::Unreferenced, item.one(Rule::alias).last())),
        _ => return None,
    };
    Some((kind, item.one(Rule::name)))
}

/// What the nth child of `parent` may refer to.
fn referable(parent: &Node, position: usize, child: &Node) -> &'static [Namespace] {
    use Rule::*;
    match (parent.rule(), child.rule()) {
        (granted | fact_clause | capability_call | import | paths, _) => &[],
        (query, path) if position > 0 => &[],
        (_, path) => &[Namespace::Type, Namespace::Agent, Namespace::Signal],
        (declaration, label) => &[Namespace::Type],
        (action_call, callee) => &[Namespace::Other],
        (operation, name) if matches!(parent.first().text(), "release" | "finish") => &[],
        (operation | append, name) => &[Namespace::Type, Namespace::Other],
        (coerce | using | acquire | issue_clause | message_clause | grant, name) => {
            &[Namespace::Other]
        }
        (agent_type | turn_clause | pattern, name) => &[Namespace::Agent],
        (
            single_type | table | class_clause | record | object | milestone | each | setting,
            name,
        ) => &[Namespace::Type],
        _ => &[],
    }
}

/// The offsets of the names that the items declare, and of the references to those names.
fn names_to_prefix(items: &[Node]) -> BTreeSet<usize> {
    let declarations: Vec<_> = items.iter().filter_map(declared).collect();
    let names: HashSet<_> =
        declarations.iter().map(|(kind, at)| (*kind, at.to_name().text)).collect();
    let mut starts: BTreeSet<_> = declarations.iter().map(|(_, at)| at.span().start).collect();
    for parent in items.iter().flat_map(Node::descendants) {
        for (position, child) in parent.children().enumerate() {
            let mut kinds = referable(&parent, position, &child).iter();
            if kinds.any(|kind| names.contains(&(*kind, child.to_name().text))) {
                starts.insert(child.span().start);
            }
        }
    }
    starts
}
