//! Text drawn from the parser's own grammar.
//!
//! A lookahead is ignored, so a text may break one. Names and some other parts are borrowed from a
//! program, or nearly every text would be refused for a name, and show nothing about its syntax.

use super::edits::descendants;
use pest_meta::ast::{Expr, Rule, RuleType};
use pest_meta::parser;
use std::collections::BTreeMap;
use std::sync::LazyLock;
use whip_compiler::{GRAMMAR, Parsed, outline};
use whip_conformance::dice::Dice;

/// Below this many rules, nothing that is optional is drawn.
const FULL_DEPTH: usize = 9;

/// These are given a line of their own, as a person would write them.
const LINES: [&str; 6] = ["item", "statement", "variant", "clause", "arm", "test_clause"];

/// Where a rule can stand with few checks but those of syntax. `$` is the place.
const FRAMES: [(&str, &str); 5] = [
    ("item", "@service\nworkflow Main\n$"),
    ("statement", "@service\nworkflow Main\nflow go when started {\n$}\n"),
    ("statement", "action unused() {\n$}\n@service\nworkflow One {}\n@service\nworkflow Two {}\n"),
    ("test_clause", "@service\nworkflow Main\ntest \"t\" {\n$expect workflow completed\n}\n"),
    ("expr", "@service\nworkflow Main\ntest \"t\" {\nexpect Job where $\n}\n"),
];

static RULES: LazyLock<BTreeMap<String, Rule>> = LazyLock::new(|| {
    let pairs = parser::parse(parser::Rule::grammar_rules, GRAMMAR).expect("pest has built it");
    let rules = parser::consume_rules(pairs).expect("pest has built it");
    rules.into_iter().map(|rule| (rule.name.clone(), rule)).collect()
});

/// The program, with one part drawn anew by the rule that matched it.
pub(super) fn redrawn(source: &str, dice: &mut Dice) -> Option<String> {
    let items = outline(source)?;
    let nodes: Vec<_> = items.iter().flat_map(descendants).collect();
    // Each rule is as likely as the next, however many names the program has.
    let composite = nodes.iter().filter(|node| !node.children.is_empty());
    let rule = dice.among(std::collections::BTreeSet::from_iter(composite.map(|it| &it.rule)))?;
    let Parsed { bytes, .. } = dice.among(nodes.iter().filter(|node| node.rule == *rule))?;
    let new = draw(rule, source, &nodes, dice);
    Some(format!("{}{new}{}", &source[..bytes.start], &source[bytes.end..]))
}

/// A small program around one drawn part, which borrows from `source`.
pub(super) fn program(source: &str, dice: &mut Dice) -> Option<String> {
    let items = outline(source)?;
    let nodes: Vec<_> = items.iter().flat_map(descendants).collect();
    let (rule, frame) = dice.pick(&FRAMES);
    Some(frame.replace('$', &draw(rule, source, &nodes, dice)))
}

fn draw(rule: &str, source: &str, nodes: &[&Parsed], dice: &mut Dice) -> String {
    let mut drawing = Drawing { source, nodes, dice, text: String::new() };
    drawing.rule(rule, 0, false);
    drawing.text
}

struct Drawing<'a> {
    source: &'a str,
    nodes: &'a [&'a Parsed],
    dice: &'a mut Dice,
    text: String,
}

impl Drawing<'_> {
    /// No white space is put inside a token.
    fn rule(&mut self, name: &str, depth: usize, in_token: bool) {
        let Some(rule) = RULES.get(name) else { return self.built_in(name) };
        let is_token = in_token || matches!(rule.ty, RuleType::Atomic | RuleType::CompoundAtomic);
        let percent = if is_token || name == "path" { 90 } else { 25 };
        let peers = self.nodes.iter().filter(|node| node.rule == name);
        let is_borrowed = depth > 0 && self.dice.chance(percent);
        match is_borrowed.then(|| self.dice.among(peers)).flatten() {
            Some(peer) => self.text += self.source[peer.bytes.clone()].trim_end(),
            None if name == "gap" => self.text += " ",
            None => self.expr(&rule.expr, if is_token { 1 } else { depth + 1 }, is_token),
        }
        self.part(in_token, if LINES.contains(&name) { '\n' } else { ' ' });
    }

    fn part(&mut self, in_token: bool, gap: char) {
        if !in_token && !self.text.ends_with(['\n', gap]) {
            self.text.push(gap);
        }
    }

    fn built_in(&mut self, name: &str) {
        self.text += match name {
            "ASCII_DIGIT" => self.dice.pick(&["0", "1", "1", "2", "9"]),
            "ASCII_ALPHA" | "ASCII_ALPHANUMERIC" => self.dice.pick(&["a", "e", "s", "Z"]),
            "ANY" => self.dice.pick(&["a", "b", " ", "{", "}", "#", "é"]),
            _ => "",
        };
    }

    fn expr(&mut self, expr: &Expr, depth: usize, in_token: bool) {
        let mut few = || if depth < FULL_DEPTH { self.dice.pick(&[0, 0, 1, 1, 2]) } else { 0 };
        let (inner, times) = match expr {
            Expr::Str(text) | Expr::Range(text, _) => {
                self.text += text;
                return self.part(in_token, ' ');
            }
            Expr::Ident(name) => return self.rule(name, depth, in_token),
            Expr::Seq(first, second) => {
                self.expr(first, depth, in_token);
                (&**second, 1)
            }
            Expr::Choice(..) => (self.dice.pick(&alternatives(expr)), 1),
            Expr::Opt(inner) => (&**inner, few().min(1)),
            Expr::Rep(inner) => (&**inner, few()),
            Expr::RepOnce(inner) => (&**inner, 1 + few()),
            Expr::RepExact(inner, times) => (&**inner, *times),
            Expr::RepMinMax(inner, least, most) => (&**inner, (least + few()).min(*most)),
            Expr::PosPred(_) | Expr::NegPred(_) => return,
            other => unreachable!("the grammar has no {other:?}"),
        };
        (0..times).for_each(|_| self.expr(inner, depth, in_token));
    }
}

fn alternatives(expr: &Expr) -> Vec<&Expr> {
    match expr {
        Expr::Choice(first, second) => [alternatives(first), alternatives(second)].concat(),
        other => vec![other],
    }
}

#[test]
fn every_rule_can_be_drawn_and_most_drawn_items_parse() {
    let mut dice = Dice::new(1);
    for rule in RULES.keys() {
        (0..5).for_each(|_| drop(draw(rule, "", &[], &mut dice)));
    }
    let parsed = (0..200).filter(|_| outline(&draw("item", "", &[], &mut dice)).is_some()).count();
    assert!(parsed > 100, "{parsed} of 200");
}
