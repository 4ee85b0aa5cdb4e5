//! Near misses of each static rule: small programs whose choices lie on both sides of it.
//!
//! `forms.txt` has the forms, by rule, and `parts.txt` what they share. Each line of the two is
//! `KEY: TEXT`, a key may have several lines, and an indented line goes on with the one above.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;
use whip_conformance::dice::Dice;

type Table = BTreeMap<&'static str, Vec<&'static str>>;

static FORMS: LazyLock<Table> = LazyLock::new(|| table(include_str!("forms.txt")));
static PARTS: LazyLock<Table> = LazyLock::new(|| table(include_str!("parts.txt")));

fn table(text: &'static str) -> Table {
    let starts = text.match_indices('\n').map(|(at, _)| at + 1);
    let starts: Vec<_> = starts.filter(|at| !text[*at..].starts_with(' ')).collect();
    let entries = starts.windows(2).map(|pair| text[pair[0]..pair[1]].trim_end());
    let mut table = Table::new();
    for entry in entries.filter(|entry| !entry.is_empty() && !entry.starts_with('#')) {
        let (key, text) = entry.split_once(": ").expect("each entry has a key");
        table.entry(key).or_default().push(text);
    }
    table
}

/// A program that keeps or breaks this rule of the specification, if the rule has a form.
pub fn near_miss(rule: &str, dice: &mut Dice) -> Option<String> {
    Some(filled(dice.pick(FORMS.get(rule)?), dice))
}

pub(super) fn any(dice: &mut Dice) -> String {
    // A longer form has more choices to try.
    let weight = |form: &str| 2 + form.matches(['«', '$']).count();
    let forms = FORMS.values().flatten();
    let weighted = forms.flat_map(|form| std::iter::repeat_n(form, weight(form)));
    filled(dice.among(weighted).expect("there are forms"), dice)
}

fn filled(form: &str, dice: &mut Dice) -> String {
    let text = expanded(form, dice).replace('¶', "\n");
    let program = match text.strip_prefix('!') {
        Some(whole) => format!("{}{whole}\n", declarations(whole)),
        None => format!("@service\nworkflow Main\n\n{}{text}\n", declarations(&text)),
    };
    // Mostly it is laid out as people write, so that a fault in reading lines hides no other.
    let formatted = dice.chance(90).then(|| whip_compiler::format(&program).ok());
    formatted.flatten().unwrap_or(program)
}

/// Takes one side of each `«a;b»`, and one text of each `$name`.
fn expanded(form: &str, dice: &mut Dice) -> String {
    let Some(at) = form.find(['«', '$']) else { return form.into() };
    let (before, rest) = form.split_at(at);
    let (choices, after) = match rest.strip_prefix('«') {
        Some(inside) => choices(inside),
        None => {
            let end = rest[1..].find(|it: char| !is_word(it)).map_or(rest.len(), |at| at + 1);
            (PARTS[&rest[..end]].clone(), &rest[end..])
        }
    };
    let chosen = expanded(dice.pick(&choices), dice);
    format!("{before}{chosen}{}", expanded(after, dice))
}

/// The sides of a choice that has been opened, and the text after it.
fn choices(text: &str) -> (Vec<&str>, &str) {
    let (mut sides, mut start, mut depth) = (vec![], 0, 0);
    for (at, sign) in text.char_indices() {
        match (sign, depth) {
            (';' | '»', 0) => {
                sides.push(&text[start..at]);
                start = at + sign.len_utf8();
                if sign == '»' {
                    return (sides, &text[start..]);
                }
            }
            ('«', _) => depth += 1,
            ('»', _) => depth -= 1,
            _ => {}
        }
    }
    panic!("a choice is not closed: {text}")
}

fn is_word(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || letter == '_'
}

/// The declaration of each shared word in the text, and in those in turn. `Row` gets only the
/// fields that are named, so that the program has little in it besides what it tries.
fn declarations(text: &str) -> String {
    let (mut needed, mut unread) = (BTreeSet::new(), vec![text]);
    while let Some(text) = unread.pop() {
        for word in text.split(|it| !is_word(it)) {
            for key in [word.to_string(), format!(".{word}")] {
                let Some((key, texts)) = PARTS.get_key_value(&*key) else { continue };
                unread.extend(needed.insert(*key).then_some(texts[0]));
            }
        }
    }
    let field = |key: &&str| Some(format!("  {} {}\n", key.strip_prefix('.')?, PARTS[key][0]));
    let fields: String = needed.iter().filter_map(field).collect();
    let items = needed.iter().filter(|key| !key.starts_with('.'));
    items.map(|key| PARTS[key][0].replace("FIELDS", &fields) + "\n").collect()
}
