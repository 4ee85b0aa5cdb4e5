//! Writes the quick parser: a function for each rule of the grammar, which matches as pest would.
//!
//! Each is an expression over the `Matcher` of `src/syntax/quick.rs`. One that is false has left
//! the matcher as it found it.

use pest_meta::ast::RuleType;
use pest_meta::optimizer::{OptimizedExpr as Expr, OptimizedRule};
use std::collections::{BTreeMap, BTreeSet};

type Bytes = BTreeSet<u8>;

/// Pest's atomicity, which here is known at each use of a rule.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Mode {
    /// Blanks may stand between the parts.
    Spaced,
    Tight,
    /// Tight, and the rules inside give no nodes.
    Atomic,
}

struct Writer<'g> {
    rules: BTreeMap<&'g str, &'g OptimizedRule>,
    called: BTreeSet<(&'g str, Mode)>,
    unwritten: Vec<(&'g str, Mode)>,
}

/// The functions `entry` and `blanks`, and all that they call.
pub fn parser(grammar: &str) -> Result<String, String> {
    let (_, rules) = pest_meta::parse_and_optimize(grammar).map_err(|all| all[0].to_string())?;
    let rules = rules.iter().map(|rule| (&*rule.name, rule)).collect();
    let mut writer = Writer { rules, called: BTreeSet::new(), unwritten: vec![] };
    let function =
        |name: &str, body: String| format!("pub fn {name}(m: &mut Matcher) -> bool {{ {body} }}\n");
    let [space, comment] = ["WHITESPACE", "COMMENT"].map(|name| writer.call(name, Mode::Atomic));
    let mut code = function("blanks", format!("m.repeat(|m| {space} || {comment})"));
    code += &function("entry", writer.call("entry", Mode::Spaced));
    while let Some((name, mode)) = writer.unwritten.pop() {
        let body = writer.expr(&writer.rules[name].expr, mode);
        code += &function(&format!("{name}_{mode:?}"), body);
    }
    Ok(code)
}

impl<'g> Writer<'g> {
    fn expr(&mut self, expr: &'g Expr, mode: Mode) -> String {
        if let Some(class) = self.class(expr) {
            return format!("({} && m.advance(1))", sees(&class));
        }
        let gap = if mode == Mode::Spaced { "blanks(m) && " } else { "" };
        match expr {
            Expr::Str(text) => format!("m.literal({text:?})"),
            Expr::Skip(ends) => format!("m.until(&{ends:?})"),
            Expr::Ident(name) => self.call(name, mode),
            Expr::PosPred(inner) => format!("m.foresees(|m| {})", self.expr(inner, mode)),
            Expr::NegPred(inner) => format!("!m.foresees(|m| {})", self.expr(inner, mode)),
            Expr::Opt(inner) => format!("({} || true)", self.expr(inner, mode)),
            Expr::Choice(first, second) => {
                format!("({} || {})", self.expr(first, mode), self.expr(second, mode))
            }
            Expr::Seq(..) => {
                let (mut code, mut rest) = (String::new(), expr);
                while let Expr::Seq(first, more) = rest {
                    code += &format!("{} && {gap}", self.expr(first, mode));
                    rest = more;
                }
                format!("m.attempt(|m| {code}{})", self.expr(rest, mode))
            }
            Expr::Rep(inner) => {
                let method = if mode == Mode::Spaced { "repeat_spaced" } else { "repeat" };
                format!("m.{method}(|m| {})", self.expr(inner, mode))
            }
            _ => panic!("the quick parser has no form for `{expr}`"),
        }
    }

    fn call(&mut self, name: &'g str, outer: Mode) -> String {
        let Some(&rule) = self.rules.get(name) else {
            return match name {
                "ANY" => "m.character()",
                "SOI" => "(m.at == 0)",
                "EOI" if outer != Mode::Atomic => "m.node(Rule::EOI, |m| m.peek() == END)",
                _ => panic!("the quick parser has no form for `{name}`"),
            }
            .into();
        };
        let (inner, is_node) = match rule.ty {
            RuleType::Silent if matches!(name, "WHITESPACE" | "COMMENT") => (Mode::Atomic, false),
            RuleType::Silent => (outer, false),
            RuleType::Normal => (outer, outer != Mode::Atomic),
            RuleType::Atomic => (Mode::Atomic, outer != Mode::Atomic),
            RuleType::CompoundAtomic => (Mode::Tight, true),
            RuleType::NonAtomic => (Mode::Spaced, true),
        };
        if !is_node && self.class(&rule.expr).is_some() {
            return self.expr(&rule.expr, inner);
        }
        if self.called.insert((name, inner)) {
            self.unwritten.push((name, inner));
        }
        let call = match is_node {
            true => format!("m.node(Rule::{name}, {name}_{inner:?})"),
            false => format!("m.call({name}_{inner:?})"),
        };
        // Most rules that are tried fail at their first byte.
        match self.start(&rule.expr) {
            (bytes, false) => format!("({} && {call})", sees(&bytes)),
            (_, true) => call,
        }
    }

    /// The characters of an expression that is a choice of single ones, and gives no node.
    fn class(&self, expr: &Expr) -> Option<Bytes> {
        match expr {
            Expr::Str(text) if text.len() == 1 => Some(text.bytes().collect()),
            Expr::Choice(first, second) => Some(&self.class(first)? | &self.class(second)?),
            Expr::Ident(name) => match self.rules.get(&**name) {
                Some(rule) if rule.ty == RuleType::Silent => self.class(&rule.expr),
                Some(_) => None,
                None => built_in_class(name),
            },
            _ => None,
        }
    }

    /// The bytes that a match may start with, and whether it may be empty.
    fn start(&self, expr: &Expr) -> (Bytes, bool) {
        let any = || (0..u8::MAX).collect();
        match expr {
            Expr::Str(text) => (text.bytes().take(1).collect(), text.is_empty()),
            Expr::PosPred(_) | Expr::NegPred(_) => (Bytes::new(), true),
            Expr::Opt(inner) | Expr::Rep(inner) => (self.start(inner).0, true),
            Expr::Ident(name) => match (self.rules.get(&**name), built_in_class(name)) {
                (Some(rule), _) => self.start(&rule.expr),
                (_, Some(class)) => (class, false),
                _ => (any(), true),
            },
            Expr::Choice(first, second) => {
                let (first, second) = (self.start(first), self.start(second));
                (&first.0 | &second.0, first.1 || second.1)
            }
            Expr::Seq(first, second) => match self.start(first) {
                (bytes, false) => (bytes, false),
                (mut bytes, true) => {
                    for blank in ["WHITESPACE", "COMMENT"] {
                        bytes.extend(self.start(&self.rules[blank].expr).0);
                    }
                    let (more, may_be_empty) = self.start(second);
                    (&bytes | &more, may_be_empty)
                }
            },
            _ => (any(), true),
        }
    }
}

fn built_in_class(name: &str) -> Option<Bytes> {
    let test = match name {
        "ASCII_DIGIT" => u8::is_ascii_digit,
        "ASCII_ALPHA" => u8::is_ascii_alphabetic,
        "ASCII_ALPHANUMERIC" => u8::is_ascii_alphanumeric,
        _ => return None,
    };
    Some((0..u8::MAX).filter(test).collect())
}

/// Whether the next byte is one of these.
fn sees(bytes: &Bytes) -> String {
    let bytes: Vec<u8> = bytes.iter().copied().collect();
    let runs = bytes.chunk_by(|low, high| low + 1 == *high);
    let ranges: Vec<_> = runs.map(|run| format!("{}..={}", run[0], run[run.len() - 1])).collect();
    format!("matches!(m.peek(), {})", ranges.join(" | "))
}
