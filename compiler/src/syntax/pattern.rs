//! Patterns. `apply` copies a pattern's text with its arguments in place, and reads the copy.

use super::entries::entries;
use super::node::{Built, Node, Rule};
use super::scan::{Token, TokenKind, tokens};
use super::text::placeholder;
use super::tree::Name;
use super::{Place, Reader, rename};
use crate::declare::{report_duplicate, report_repeated};
use crate::diagnostic::{Code, Diagnostic, Diagnostics, Span};
use crate::graph::cyclic_edges;
use crate::sources::Placed;
use indexmap::IndexMap;
use std::collections::{HashMap, HashSet};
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
    body: Placed,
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
            body: Placed { text: inside.into(), base: body.span().start + 1 },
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

    /// Checks what shows in a pattern's own text, whether or not it is applied.
    fn check(&self, diagnostics: &mut Diagnostics) {
        let mut nested = Vec::new();
        for (position, ((owner, _), pattern)) in self.declared.iter().enumerate() {
            // An item with a parameter where only a literal can stand is read in its copies.
            for item in entries(&pattern.body).flatten() {
                if item.rule() == Rule::apply {
                    nested.push((position, self.find(*owner, &item.name()), item.name()));
                } else if !may_hold(&item) {
                    diagnostics.push(forbidden(item.first_token()));
                }
                refuse_terminals(&item, diagnostics);
            }
        }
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

    /// `bytes` counts the text of all the copies.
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
        let mut spend = |more: usize| {
            *bytes = bytes.saturating_add(more);
            let limit = SOURCE_BYTES >> 20;
            let message = format!("the patterns expand past the limit of {limit} MiB");
            let refusal = Diagnostic::new(
                Code::ExpansionLimit,
                name.span,
                message,
                "apply fewer or smaller ones",
            );
            if *bytes > SOURCE_BYTES { Err(refusal) } else { Ok(()) }
        };
        let edits = substitutions(&pattern.body, &arguments);
        spend(pattern.body.text.len() + edits.iter().map(|(_, text)| text.len()).sum::<usize>())?;
        let filled = self.sources.add_copy(&pattern.body, &edits);
        let items: Vec<Node> = entries(&filled).flatten().collect();
        items.iter().for_each(|item| refuse_terminals(item, self.diagnostics));
        let prefix = format!("{alias}_");
        let renamed = rename::declared_and_used(&items).into_iter();
        let edits: Vec<_> = renamed.map(|start| (Span::new(start, 0), &*prefix)).collect();
        spend(edits.len() * prefix.len())?;
        let copy = self.sources.add_copy(&filled, &edits);
        self.read_text(
            &copy,
            Place { owner: *owner, applied_at: Some(*order), ..Place::default() },
        );
        Ok(())
    }
}

fn is_literal(argument: &str) -> bool {
    argument.starts_with(|first: char| first == '"' || first.is_ascii_digit())
        || matches!(argument, "true" | "false" | "null")
}

/// Where each parameter stands in `body`, with what replaces it.
fn substitutions<'a>(body: &Placed, arguments: &HashMap<&str, &'a str>) -> Vec<(Span, &'a str)> {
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
