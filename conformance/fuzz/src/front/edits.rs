//! Near misses: programs that are one small edit away from one that the compiler accepts.
//!
//! An edit knows the grammar's parse and no types, so its result may be sure, unsure or refused.

use std::ops::Range;
use whip_compiler::{Parsed, outline};
use whip_conformance::dice::Dice;

/// Gives a range of the source and the text to put there, if the program has a place for the edit.
pub type Edit = fn(&mut Editor) -> Option<Change>;

type Change = (Range<usize>, String);

pub const EDITS: [(&str, Edit); 22] = [
    ("declared type", |it| it.replace("single_type", TYPES)),
    ("optional type", |it| it.reword("single_type", &["$?"])),
    ("wider type", |it| it.reword("single_type", &["$[]", "map<$>", "$ | string", "$ | float"])),
    ("type's suffix", |it| it.replace("type_suffix", &["", "?", "[]"])),
    ("field's condition", |it| it.replace("condition", &["", "when way is \"cash\""])),
    ("variant", |it| it.reword("variant", &["", "$ Other", "$ Other { n int }"])),
    ("operand", |it| it.operand(CONSTANTS)),
    ("field that is read", |it| it.field_read()),
    ("operator", |it| it.replace("infix", OPERATORS)),
    ("operation", |it| it.operation()),
    ("function", |it| it.rename("call", &["count", "empty", "exists", "floor", "sum", "min"])),
    ("negation", |it| it.reword("guard", &["where not (§)", "where § or true", ""])),
    ("test around a statement", |it| it.test_around(IN_ONE_BLOCK)),
    ("test in an earlier block", |it| it.test_around(ACROSS_BLOCKS)),
    ("test of a case", |it| it.reword("head", &["(not ($))", "($ or true)", "exists($)"])),
    ("field that is given", |it| it.replace("assignment", &[""])),
    ("pattern", |it| it.replace("pattern", &["_", "None", "Some v", "Completed as v"])),
    ("arm", |it| it.replace("arm", &[""])),
    ("outcome", |it| it.replace("predicate", &["succeeds", "fails", "times out", "completes"])),
    ("awaited effect", |it| it.rename("after", &[])),
    ("class", |it| {
        let rule = it.dice.pick(&["record", "class_clause"]);
        it.rename(rule, &[])
    }),
    ("statement", |it| it.replace("statement", &[""])),
];

const TYPES: &[&str] = &["int", "float", "string", "bool", "time", "duration", "\"a\" | \"b\""];

const CONSTANTS: &[&str] = &["1", "2.0", "0.5", "\"a\"", "true", "null", "5s", "[1]", "[]"];

const OPERATORS: &[&str] = &["+", "-", "*", "/", "%", "==", "!=", "<", ">=", "and", "or", "in"];

const OPERATIONS: &[&str] = &[
    "($ + 1)",
    "($ / 2)",
    "($ % 2)",
    "($ * 0.5)",
    "($ + $)",
    "($ * 2s)",
    "($ < 1)",
    "($ < $)",
    "(not $)",
    "floor($)",
    "round($ / 2)",
    "count($)",
    "$[\"a\"]",
    "[$]",
    "(\"a\" in $)",
    "\"{{ $ }}\"",
    "{ a $ }",
];

const TESTS: &[&str] = &[
    "exists($)",
    "$ != null",
    "$ == null",
    "not ($ == null)",
    "not ($ != null)",
    "$ > 0",
    "$ == \"a\"",
    "$ != \"a\"",
    "$ in [\"a\", \"b\"]",
    "\"a\" in $",
    "exists($) or true",
    "true and exists($)",
];

const IN_ONE_BLOCK: &[&str] = &[
    "case TEST { $ }",
    "case TEST { true => {} false => { $ } }",
    "case true { true where TEST => {} _ => { $ } }",
    "case true { true where TEST => { $ } _ => {} }",
];

const ACROSS_BLOCKS: &[&str] = &[
    "case TEST { timer 1s as late  after late completes { $ } }",
    "case TEST { timer 1s as late }\nafter late completes { $ }",
    "case TEST { true => { timer 1s as late } false => { timer 2s as late } }\nafter late completes { $ }",
];

pub struct Editor<'a> {
    source: &'a str,
    items: &'a [Parsed],
    dice: &'a mut Dice,
}

/// The edited source, and the change in words.
pub fn edited(source: &str, edit: Edit, dice: &mut Dice) -> Option<(String, String)> {
    let (range, new) = edit(&mut Editor { source, items: &outline(source)?, dice })?;
    let (before, old, after) =
        (&source[..range.start], &source[range.clone()], &source[range.end..]);
    // A node may cover the white space after it, which parts it from the next.
    let (old, gap) = old.split_at(old.trim_end().len());
    let change = format!("line {} has `{new}` for `{old}`", before.lines().count());
    (old != new).then(|| (format!("{before}{new}{gap}{after}"), change))
}

pub fn descendants(node: &Parsed) -> Vec<&Parsed> {
    [node].into_iter().chain(node.children.iter().flat_map(descendants)).collect()
}

fn all<'p>(within: &'p [Parsed], rule: &str) -> Vec<&'p Parsed> {
    within.iter().flat_map(descendants).filter(|node| node.rule == rule).collect()
}

fn name_of(node: &Parsed) -> Option<&Parsed> {
    node.children.iter().find(|child| child.rule == "name")
}

/// The operands of every expression, which are its children other than operators.
fn operands(within: &[Parsed]) -> Vec<&Parsed> {
    let children = [all(within, "expr"), all(within, "head")].concat();
    let is_operand = |node: &&Parsed| !matches!(&*node.rule, "infix" | "prefix" | "index");
    children.into_iter().flat_map(|expr| &expr.children).filter(is_operand).collect()
}

impl<'a> Editor<'a> {
    fn text(&self, node: &Parsed) -> &'a str {
        self.source[node.bytes.clone()].trim_end()
    }

    /// The item that holds a node.
    fn around(&self, node: &Parsed) -> &'a [Parsed] {
        let item = self.items.iter().find(|item| item.bytes.contains(&node.bytes.start));
        item.map_or(self.items, std::slice::from_ref)
    }

    /// Puts in one of `texts`, or as often the text of one of `peers`.
    fn swap(&mut self, node: &Parsed, texts: &[&str], peers: Vec<&Parsed>) -> Option<Change> {
        let peer = self.dice.among(peers).map(|peer| self.text(peer));
        let given = self.dice.among(texts).copied().filter(|_| self.dice.chance(50));
        Some((node.bytes.clone(), given.or(peer)?.into()))
    }

    fn replace(&mut self, rule: &str, texts: &[&str]) -> Option<Change> {
        let node = self.dice.among(all(self.items, rule))?;
        self.swap(node, texts, all(self.around(node), rule))
    }

    /// In a form, `$` stands for the node's text, and `§` for that of its last part.
    fn reword(&mut self, rule: &str, forms: &[&str]) -> Option<Change> {
        let node = self.dice.among(all(self.items, rule))?;
        let last = self.text(node.children.last().unwrap_or(node));
        let form = self.dice.pick(forms);
        let new = if form.contains('§') {
            form.replace('§', last)
        } else {
            form.replace('$', self.text(node))
        };
        Some((node.bytes.clone(), new))
    }

    fn rename(&mut self, rule: &str, names: &[&str]) -> Option<Change> {
        let peers: Vec<_> = all(self.items, rule).into_iter().filter_map(name_of).collect();
        let name = self.dice.among(peers.clone())?;
        self.swap(name, names, peers)
    }

    fn operand(&mut self, constants: &[&str]) -> Option<Change> {
        let node = self.dice.among(operands(self.items))?;
        self.swap(node, constants, operands(self.around(node)))
    }

    fn paths(&self, within: &'a [Parsed]) -> Vec<&'a Parsed> {
        operands(within).into_iter().filter(|node| node.rule == "path").collect()
    }

    fn field_read(&mut self) -> Option<Change> {
        let path = self.dice.among(self.paths(self.items))?;
        let field = self.dice.among(all(self.items, "field").into_iter().filter_map(name_of))?;
        let (text, field) = (self.text(path), self.text(field));
        let holder = text.rsplit_once('.').map_or(text, |(holder, _)| holder);
        let new = match self.dice.below(8) {
            0 => holder.into(),
            1 => format!("{text}.{field}"),
            _ => format!("{holder}.{field}"),
        };
        Some((path.bytes.clone(), new))
    }

    fn operation(&mut self) -> Option<Change> {
        let path = self.dice.among(self.paths(self.items))?;
        Some((path.bytes.clone(), self.dice.pick(OPERATIONS).replace('$', self.text(path))))
    }

    /// Puts a statement near a test of a value that it reads. The value may first be made unsure.
    fn test_around(&mut self, frames: &[&str]) -> Option<Change> {
        let record = self.dice.among(all(self.items, "record"))?;
        let path = self.dice.among(self.paths(std::slice::from_ref(record)))?;
        let class = self.dice.among(all(self.items, "class"))?;
        let field =
            self.dice.among(all(&class.children, "field").into_iter().filter_map(name_of))?;
        let query = format!("max({} for {})", self.text(field), self.text(name_of(class)?));
        let optionals =
            all(self.items, "field").into_iter().filter(|it| self.text(it).ends_with('?'));
        let optionals: Vec<_> = optionals.filter_map(name_of).collect();
        let optional = self.dice.among(optionals).map_or("", |it| self.text(it));
        let sibling =
            self.text(path).rsplit_once('.').map(|(holder, _)| format!("{holder}.{optional}"));
        let value = self.dice.among([self.text(path).into(), query].into_iter().chain(sibling))?;
        let before = &self.source[record.bytes.start..path.bytes.start];
        let after = &self.source[path.bytes.start + self.text(path).len()..record.bytes.end];
        let test = self.dice.pick(TESTS).replace('$', &value);
        let framed = self.dice.pick(frames).replace("TEST", &test);
        Some((record.bytes.clone(), framed.replace('$', &format!("{before}{value}{after}"))))
    }
}

/// Each source that lacks one part of this one, or has a part in place of a larger one of its kind.
/// The shortest come first.
pub(super) fn without_a_part(source: &str) -> Vec<String> {
    let items = outline(source).unwrap_or_default();
    let mut smaller = vec![];
    for node in items.iter().flat_map(descendants).filter(|node| !node.children.is_empty()) {
        let inner = all(&node.children, &node.rule).into_iter().map(|it| &source[it.bytes.clone()]);
        let (before, after) = (&source[..node.bytes.start], &source[node.bytes.end..]);
        smaller.extend(inner.chain([""]).map(|part| format!("{before}{part}{after}")));
    }
    smaller.retain(|it| it.len() < source.len());
    smaller.sort_by_key(String::len);
    smaller.dedup();
    smaller
}
