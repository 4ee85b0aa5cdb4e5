//! Pest's parser, and a small view of what it matched.

use super::tree::{Name, Path};
use crate::diagnostic::{Code, Diagnostic, Span};
use pest::iterators::Pair;

// `Grammar` and its `Rule`: the `.pest` files, with the rules that the build makes of the manifests.
include!(concat!(env!("OUT_DIR"), "/grammar.rs"));

/// A tree that was built, or the reason why its item is dropped.
pub(super) type Built<T> = Result<T, Diagnostic>;

/// What one rule matched, placed among all the sources.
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

    /// The span of its keyword.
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

    /// This `int` token.
    pub fn to_count(&self) -> Built<u64> {
        self.text().parse::<i64>().map(i64::unsigned_abs).map_err(|_| {
            let message = "this number is too large";
            Diagnostic::new(Code::InvalidLiteral, self.span(), message, "an int has 64 bits")
        })
    }

    /// The children of one rule, each of which but the first must start a line.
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
