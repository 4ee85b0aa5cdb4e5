//! What part each token plays. Most of that follows from the shape of the parse: whatever a rule of
//! the grammar has between braces is a list of members.

use super::{Role, Token};
use crate::sources::SourceText;
use crate::syntax::constructs::clause_starts;
use crate::syntax::parser::{Node, Rule, entries};
use std::ops::Range;

/// Gives the tokens their roles, and returns the tokens of each rule and flow.
pub(super) fn assign(source: &SourceText, tokens: &mut [Token]) -> Vec<Range<usize>> {
    let mut walk = Walk { tokens, next: 0, passed: source.base, rules: Vec::new() };
    for item in entries(source).flatten() {
        walk.item(&item);
        if item.rule() == Rule::pattern_item {
            walk.pattern_body(&item.last());
        }
    }
    walk.rules
}

struct Walk<'t, 's> {
    tokens: &'t mut [Token<'s>],
    next: usize,
    /// The offset at which the token before `next` ends.
    passed: usize,
    rules: Vec<Range<usize>>,
}

/// These are rules of the grammar only so that an error can ask for them.
fn is_punctuation(rule: Rule) -> bool {
    use Rule::*;
    let brackets = [open_brace, close_brace, open_paren, close_paren, open_bracket, close_bracket];
    brackets.contains(&rule) || [close_angle, comma, colon].contains(&rule)
}

impl Walk<'_, '_> {
    /// Passes the next token if it starts before `offset`, and gives its position.
    fn take_before(&mut self, offset: usize) -> Option<usize> {
        let Token { gap, text, .. } = self.tokens.get(self.next)?;
        (self.passed + gap.len() < offset).then(|| {
            self.passed += gap.len() + text.len();
            self.next += 1;
            self.next - 1
        })
    }

    fn item(&mut self, item: &Node) {
        self.unparsed(item.span().start);
        let first = self.next;
        self.node(item);
        if first < self.next {
            self.tokens[first].role = Role::Line;
        }
        if matches!(item.rule(), Rule::rule_item | Rule::flow) {
            self.rules.push(first..self.next);
        }
    }

    fn pattern_body(&mut self, body: &Node) {
        let (text, span) = (body.text(), body.span());
        self.own_tokens(body, span.start + 1);
        let inside = SourceText { text: text[1..text.len() - 1].into(), base: span.start + 1 };
        entries(&inside).flatten().for_each(|item| self.item(&item));
        self.unparsed(span.end - 1);
        self.own_tokens(body, span.end);
    }

    /// Passes what no item covers. The condition of a region in it is known only by its keyword.
    fn unparsed(&mut self, end: usize) {
        let (first, mut condition_depth) = (self.next, None::<usize>);
        while let Some(at) = self.take_before(end) {
            let is_after_timer = at > 0 && self.tokens[at - 1].text == "timer";
            let token = &mut self.tokens[at];
            condition_depth = match (condition_depth, token.text) {
                (None, "during" | "until") if !is_after_timer => Some(0),
                (None, _) | (Some(0), "{" | "}" | "ttl") => None,
                (Some(depth), _) => {
                    token.role = Role::Quoted;
                    let inside = depth + usize::from(token.is_opener());
                    Some(inside.saturating_sub(usize::from(token.is_closer())))
                }
            };
        }
        if first < self.next {
            self.tokens[first].role = Role::Line;
        }
    }

    fn node(&mut self, node: &Node) {
        let (holder, mut members) = (node.rule(), None::<usize>);
        let mut clauses = (holder == Rule::declaration).then(|| clause_starts(node).peekable());
        let mut has_clauses = false;
        for child in node.children().filter(|child| !is_punctuation(child.rule())) {
            let own = self.own_tokens(node, child.span().start);
            for token in &mut self.tokens[own] {
                match token.text {
                    _ if token.opens_list => members = Some(0),
                    "}" => members = None,
                    "=>" if std::mem::take(&mut has_clauses) => token.role = Role::Body,
                    _ => {}
                }
            }
            // The items inside are read apart, and never those of a pattern in a pattern.
            if child.rule() == Rule::pattern_body {
                return;
            }
            let first = self.next;
            self.node(&child);
            let start = child.span().start;
            let is_member = clauses.as_mut().is_none_or(|all| all.next_if_eq(&start).is_some());
            let role = match (holder, child.rule(), members) {
                (_, Rule::statement | Rule::arm | Rule::test_clause, Some(1..)) => Role::Line,
                (.., Some(_)) if is_member => Role::Member,
                (Rule::rule_item | Rule::flow, Rule::kw_when, _) => Role::Clause,
                (_, Rule::fat_arrow | Rule::block, _) if has_clauses => Role::Body,
                (_, Rule::kw_else | Rule::lapse, _) => Role::Joined,
                (Rule::assertion, Rule::expr, _) | (Rule::region, Rule::head, _) => {
                    let inside = &mut self.tokens[first + 1..self.next];
                    inside.iter_mut().for_each(|token| token.role = Role::Quoted);
                    continue;
                }
                _ => continue,
            };
            self.tokens[first].role = role;
            has_clauses = role == Role::Clause;
            members = members.map(|count| count + 1);
        }
        self.own_tokens(node, node.span().end);
    }

    /// Passes the tokens up to `end`, which are in none of the children of `node`.
    fn own_tokens(&mut self, node: &Node, end: usize) -> Range<usize> {
        let (first, holder) = (self.next, node.rule());
        while let Some(at) = self.take_before(end) {
            let before = (at > first).then(|| self.tokens[at - 1].text);
            let token = &mut self.tokens[at];
            // The scanner cuts `1.5`, `->` and `a-b` into pieces.
            let is_piece = before.is_some_and(|before| {
                let is_whole = node.children().next().is_none();
                token.gap.is_empty() && is_whole || (before, token.text) == ("-", ">")
            });
            (token.hugs_left, token.hugs_right) = hugs(holder, token.text);
            token.hugs_left |= is_piece && holder != Rule::pattern_body;
            token.opens_list = token.text == "{" || (holder, token.text) == (Rule::table, "[");
            token.opens_block = token.opens_list && matches!(holder, Rule::block | Rule::case);
            let is_joined = token.opens_list && holder != Rule::object;
            token.role = if is_joined { Role::Joined } else { Role::Plain };
        }
        first..self.next
    }
}

/// Whether a token of this rule takes no space on its left, and on its right.
fn hugs(holder: Rule, text: &str) -> (bool, bool) {
    match (holder, text) {
        (Rule::infix | Rule::back_arrow | Rule::table, "<" | ">" | "[" | "]") => (false, false),
        (Rule::index | Rule::type_suffix, "[") => (true, true),
        (Rule::group, "(") | (Rule::prefix, "!") | (_, "[" | "@") => (false, true),
        (_, "(" | "." | "<") => (true, true),
        (_, ")" | "]" | ">" | "," | ":" | "?") => (true, false),
        _ => (false, false),
    }
}
