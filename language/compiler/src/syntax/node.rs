//! Pest's parser, and a small view of what a parser matched.

use super::tree::{Name, Path};
use crate::diagnostic::{Code, Diagnostic, Span};
use std::rc::Rc;

// `Grammar` and its `Rule`: the `.pest` files, with the rules that the build makes of the manifests.
include!(concat!(env!("OUT_DIR"), "/grammar.rs"));

/// A tree that was built, or the reason why its item is dropped.
pub(super) type Built<T> = Result<T, Diagnostic>;

/// What one rule matched. In a list of them, each is followed by those inside it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Match {
    pub rule: Rule,
    pub start: u32,
    pub end: u32,
    /// How many are inside it.
    pub inside: u32,
}

/// What one run of a parser matched.
struct Parsed<'s> {
    text: &'s str,
    /// Where the text starts, as spans count.
    offset: usize,
    matches: Vec<Match>,
}

#[derive(Clone)]
pub(super) struct Node<'s> {
    parsed: Rc<Parsed<'s>>,
    index: usize,
}

impl<'s> Node<'s> {
    /// The first of the matches in `text`, which starts at `offset`.
    pub fn root(text: &'s str, offset: usize, matches: Vec<Match>) -> Self {
        Self { parsed: Rc::new(Parsed { text, offset, matches }), index: 0 }
    }

    fn matched(&self) -> Match {
        self.parsed.matches[self.index]
    }

    fn at(&self, index: usize) -> Self {
        Self { parsed: self.parsed.clone(), index }
    }

    /// The position after the node at `index` and all inside it.
    fn after(&self, index: usize) -> usize {
        index + 1 + self.parsed.matches[index].inside as usize
    }

    pub fn rule(&self) -> Rule {
        self.matched().rule
    }

    pub fn text(&self) -> &'s str {
        let Match { start, end, .. } = self.matched();
        &self.parsed.text[start as usize..end as usize]
    }

    /// A rule whose last part is optional may also cover the white space after it.
    pub fn span(&self) -> Span {
        let Match { start, end, .. } = self.matched();
        Span::new(self.parsed.offset + start as usize, (end - start) as usize)
    }

    pub fn children(&self) -> impl Iterator<Item = Self> + use<'s> {
        let (parent, mut next, end) = (self.clone(), self.index + 1, self.after(self.index));
        std::iter::from_fn(move || {
            let child = (next < end).then(|| parent.at(next))?;
            next = parent.after(next);
            Some(child)
        })
    }

    /// This node and all those inside it.
    pub fn descendants(&self) -> impl Iterator<Item = Self> + use<'s> {
        let top = self.clone();
        (self.index..self.after(self.index)).map(move |index| top.at(index))
    }

    /// The span of its keyword.
    pub fn first_token(&self) -> Span {
        self.children().next().map_or(self.span(), |first| first.span())
    }

    pub fn first(&self) -> Self {
        self.children().next().expect("the grammar gives this rule a child")
    }

    pub fn last(&self) -> Self {
        self.children().last().expect("the grammar gives this rule a child")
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
