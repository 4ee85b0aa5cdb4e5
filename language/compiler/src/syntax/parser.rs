//! Runs pest's parser over a text, and gives the tree builders a small view of what it matched.
//!
//! The parser reads one item at a time, so that it can go on after a bad one.

use super::tree::{Name, Path};
use super::{errors, scan};
use crate::diagnostic::{Code, Diagnostic, Span};
use crate::sources::SourceText;
use pest::Parser;
use pest::iterators::Pair;

// `Grammar` and its `Rule`: the `.pest` files, with the rules that the build makes of the manifests.
include!(concat!(env!("OUT_DIR"), "/grammar.rs"));

/// A tree that was built, or the reason why its item is dropped.
pub(super) type Built<T> = Result<T, Diagnostic>;

/// What one rule matched, text among all the sources.
#[derive(Clone)]
pub(super) struct Node<'s> {
    pair: Pair<'s, Rule>,
    /// The position, as spans count, of the text that the parser was given.
    offset: usize,
}

impl<'s> Node<'s> {
    pub fn new(pair: Pair<'s, Rule>, offset: usize) -> Self {
        Self { pair, offset }
    }

    pub fn rule(&self) -> Rule {
        self.pair.as_rule()
    }

    pub fn text(&self) -> &'s str {
        self.pair.as_str()
    }

    /// A rule whose last part is optional may also cover the white space after it.
    pub fn span(&self) -> Span {
        let span = self.pair.as_span();
        Span::new(self.offset + span.start(), span.end() - span.start())
    }

    pub fn children(&self) -> impl DoubleEndedIterator<Item = Self> + use<'s> {
        let offset = self.offset;
        self.pair.clone().into_inner().map(move |pair| Self { pair, offset })
    }

    /// This node and all those inside it.
    pub fn descendants(&self) -> impl Iterator<Item = Self> + use<'s> {
        let offset = self.offset;
        let inside = self.pair.clone().into_inner().flatten();
        std::iter::once(self.clone()).chain(inside.map(move |pair| Self { pair, offset }))
    }

    /// The span of the first child, which for an item or a statement is its keyword.
    pub fn first_token(&self) -> Span {
        self.children().next().map_or(self.span(), |first| first.span())
    }

    pub fn first(&self) -> Self {
        self.children().next().expect("the grammar gives this rule a child")
    }

    pub fn last(&self) -> Self {
        self.children().next_back().expect("the grammar gives this rule a child")
    }

    pub fn all(&self, rule: Rule) -> impl Iterator<Item = Self> + use<'s> {
        self.children().filter(move |child| child.rule() == rule)
    }

    pub fn find(&self, rule: Rule) -> Option<Self> {
        self.all(rule).next()
    }

    pub fn one(&self, rule: Rule) -> Self {
        self.find(rule).expect("the grammar requires this child")
    }

    /// This token, dotted path or string, without its quotes.
    pub fn to_name(&self) -> Name {
        let text = match self.rule() {
            Rule::path => return self.to_path().dotted(),
            Rule::string => &self.text()[1..self.text().len() - 1],
            Rule::long_string => &self.text()[3..self.text().len() - 3],
            _ => self.text(),
        };
        Name { text: text.into(), span: self.span() }
    }

    pub fn to_path(&self) -> Path {
        let mut names = self.children().map(|name| name.to_name());
        Path { root: names.next().expect("a path starts with a name"), fields: names.collect() }
    }

    /// The first child that is a name.
    pub fn name(&self) -> Name {
        self.one(Rule::name).to_name()
    }

    /// The name after `as`.
    pub fn alias(&self) -> Option<Name> {
        self.find(Rule::alias).map(|alias| alias.name())
    }

    /// The text of this expression, whose tree has `span`, without the white space after it.
    pub fn written(&self, span: Span) -> whip_core::Text {
        self.text()[..span.end - span.start].into()
    }

    /// The insides of the strings in a list.
    pub fn strings(&self) -> Vec<Name> {
        self.all(Rule::string).map(|string| string.to_name()).collect()
    }

    /// Reads an `int` token as a count.
    pub fn to_count(&self) -> Built<u64> {
        self.text().parse::<i64>().map(i64::unsigned_abs).map_err(|_| {
            let message = "this number is too large";
            Diagnostic::new(Code::InvalidLiteral, self.span(), message, "an int has 64 bits")
        })
    }

    /// The children that match `rule`. It is an error for two of them to share a line.
    pub fn lines(&self, rule: Rule, what: &str) -> Built<Vec<Self>> {
        let children: Vec<Self> = self.all(rule).collect();
        let shares_a_line = |child: &&Self| {
            let before = &self.text()[..child.span().start - self.span().start];
            !before.trim_end_matches([' ', '\t']).ends_with('\n')
        };
        match children.iter().skip(1).find(shares_a_line) {
            Some(child) => Err(Diagnostic::new(
                Code::UnexpectedToken,
                child.first().span(),
                format!("two {what} share a line"),
                "put each on a line of its own",
            )),
            None => Ok(children),
        }
    }
}

/// Pest copies the whole line into each error, and one line can be the whole file. Stopping after
/// this many errors keeps the time linear.
const MAX_PARSE_ERRORS: usize = 20;

/// Yields each item of the text, or the reason why it cannot be read, and then an `EOI` node.
pub(super) fn entries(text: &SourceText) -> impl Iterator<Item = Built<Node<'_>>> {
    let (source, base) = (&*text.text, text.base);
    let (mut next, mut failures) = (Some(0), 0);
    std::iter::from_fn(move || {
        let offset = next.take().filter(|_| failures < MAX_PARSE_ERRORS)?;
        Some(match Grammar::parse(Rule::entry, &source[offset..]) {
            Ok(mut pairs) => {
                let entry =
                    Node::new(pairs.next().expect("an entry is an item or the end"), base + offset);
                if entry.rule() == Rule::EOI {
                    return Some(Ok(entry));
                }
                next = Some(entry.span().end - base);
                Ok(entry.first())
            }
            Err(error) => {
                let diagnostic = errors::explain(&error, source, offset);
                next = Some(next_item(source, offset, diagnostic.source_span.start));
                failures += 1;
                Err(diagnostic.shifted(base))
            }
        })
    })
}

/// Where to go on after an error at `error` in the item that starts at `start`.
fn next_item(source: &str, start: usize, error: usize) -> usize {
    let mut depth = 0usize;
    let mut previous_end = start;
    for token in scan::tokens(source, start) {
        let starts_item =
            token.text == "@" || errors::item_keywords().any(|keyword| keyword == token.text);
        // In the middle of a line, a keyword is more likely to be a name.
        let follows_break = source[previous_end..token.span.start].contains('\n')
            || source[..previous_end].ends_with(['}', ']']);
        let closes_workflow = token.text == "}";
        let is_later = token.span.start >= error && previous_end > start;
        if depth == 0 && is_later && (starts_item && follows_break || closes_workflow) {
            return token.span.start;
        }
        match token.text {
            "{" => depth += 1,
            "}" => depth = depth.saturating_sub(1),
            _ => {}
        }
        previous_end = token.span.end;
    }
    source.len()
}
