//! A view of the grammar's parse, with which a rewrite reads a text and edits parts of it.

use std::ops::Range;
use whip_compiler::Parsed;

#[derive(Clone, Copy)]
pub(super) struct Node<'t> {
    source: &'t str,
    parsed: &'t Parsed,
}

/// Gives `edit` a node whose children are the text's items. A text that does not parse is kept, for
/// the compiler to report.
pub(super) fn with_parse(text: &str, edit: impl FnOnce(Node) -> String) -> String {
    let Some(children) = whip_compiler::outline(text) else { return text.into() };
    let file = Parsed { rule: "file".into(), bytes: 0..text.len(), children };
    edit(Node { source: text, parsed: &file })
}

/// A node's text may end in a comment, so each statement gets a line of its own.
pub(super) fn braces(statements: impl IntoIterator<Item = String>) -> String {
    format!("{{\n{}}}", String::from_iter(statements.into_iter().map(|line| line + "\n")))
}

impl<'t> Node<'t> {
    pub fn rule(self) -> &'t str {
        &self.parsed.rule
    }

    pub fn is(self, rule: &str) -> bool {
        self.rule() == rule
    }

    pub fn start(self) -> usize {
        self.parsed.bytes.start
    }

    pub fn text(self) -> &'t str {
        &self.source[self.parsed.bytes.clone()]
    }

    pub fn children(self) -> impl DoubleEndedIterator<Item = Self> {
        self.parsed.children.iter().map(move |parsed| Self { parsed, ..self })
    }

    pub fn all(self, rule: &'static str) -> impl Iterator<Item = Self> {
        self.children().filter(move |child| child.is(rule))
    }

    pub fn find(self, rule: &'static str) -> Option<Self> {
        self.all(rule).next()
    }

    pub fn first(self) -> Self {
        self.children().next().unwrap_or(self)
    }

    pub fn last(self) -> Self {
        self.children().next_back().unwrap_or(self)
    }

    /// This node and all those inside it, in the order of the text.
    pub fn descendants(self) -> impl Iterator<Item = Self> {
        let mut pending = vec![self];
        std::iter::from_fn(move || {
            let next = pending.pop()?;
            pending.extend(next.children().rev());
            Some(next)
        })
    }

    pub fn within(self, rule: &'static str) -> impl Iterator<Item = Self> {
        self.descendants().filter(move |node| node.is(rule))
    }

    pub fn has(self, rule: &'static str) -> bool {
        self.within(rule).next().is_some()
    }

    /// The first child that is a name.
    pub fn name(self) -> &'t str {
        self.find("name").map_or("", Self::text)
    }

    /// The name after `as`. An effect has it among its modifiers, or those of its verb.
    pub fn alias(self) -> Option<&'t str> {
        let modifiers = self.first().all("modifier").chain(self.all("modifier"));
        let mut holders = modifiers.filter(|_| self.is("effect")).chain([self]);
        holders.find_map(|holder| holder.find("alias")).map(Self::name)
    }

    pub fn statements(self) -> Vec<Self> {
        self.all("statement").map(Self::first).collect()
    }

    /// The item of this kind and name, if the file has exactly one.
    pub fn only(self, rule: &'static str, name: &str) -> Option<Self> {
        let mut named = self.all(rule).filter(|item| item.name() == name);
        named.next().filter(|_| named.next().is_none())
    }

    /// The text with each outermost node replaced for which `edit` gives something.
    pub fn rewritten(self, edit: &mut dyn FnMut(Self) -> Option<String>) -> String {
        // The white space at a node's end may be all that parts it from the next.
        let is_open = self.text().ends_with([' ', '\t', '\n']);
        match edit(self) {
            Some(text) if is_open && !text.ends_with([' ', '\t', '\n']) => text + "\n",
            Some(text) => text,
            None => self.with_parts(edit),
        }
    }

    /// The same, without asking about this node itself.
    pub fn with_parts(self, edit: &mut dyn FnMut(Self) -> Option<String>) -> String {
        self.spliced(self.children().map(|it| (it.parsed.bytes.clone(), it.rewritten(edit))))
    }

    /// The text with these ranges of the file, given in order, replaced.
    pub fn spliced(self, edits: impl IntoIterator<Item = (Range<usize>, String)>) -> String {
        let (mut text, mut from) = (String::new(), self.start());
        for (bytes, replacement) in edits {
            text += &self.source[from..bytes.start];
            text += &replacement;
            from = bytes.end;
        }
        text + &self.source[from..self.parsed.bytes.end]
    }

    /// Whether this is, or holds, an effect that can have no name.
    pub fn has_unnameable(self) -> bool {
        self.within("exec").any(|exec| exec.has("each"))
    }

    /// This effect, which has no name yet, with `as name`.
    pub fn bound_as(self, name: &str) -> String {
        match self.first().find("path").filter(|_| self.first().is("tell")) {
            Some(agent) => self.spliced([(
                agent.start()..agent.parsed.bytes.end,
                format!("{} as {name} ", agent.text()),
            )]),
            None => format!("{}\nas {name}", self.text()),
        }
    }

    /// The outcomes with which this effect grants and refuses, if it is an `acquire` or a `consume`.
    pub fn verdicts(self) -> Option<[&'static str; 2]> {
        match self.first().first().rule() {
            "kw_acquire" => Some(["held", "contended"]),
            "word_consume" => Some(["ok", "over"]),
            _ => None,
        }
    }
}

pub(super) fn is_name_part(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}

/// The range of each `{{ path }}` in a string, and the offset of its path.
pub(super) fn placeholders(string: &str) -> impl Iterator<Item = (Range<usize>, usize, &str)> {
    string.match_indices('{').filter_map(|(start, _)| {
        let (inside, _) = string[start..].strip_prefix("{{")?.split_once("}}")?;
        let path = inside.trim();
        let is_name = |word: &str| {
            word.chars().all(is_name_part) && word.starts_with(|it: char| !it.is_ascii_digit())
        };
        let at = start + 2 + inside.len() - inside.trim_start().len();
        path.split('.').all(is_name).then_some((start..start + inside.len() + 4, at, path))
    })
}
