//! Text that is nearly right, and a little that is noise.

use whip_conformance::dice::Dice;

pub const ODD_WORDS: &[&str] = &[
    "\"",
    "\"\"\"",
    "\\",
    "{",
    "}",
    "{{",
    "}}",
    "[",
    "]",
    "(",
    ")",
    ",",
    ".",
    "\n",
    "\r",
    "\0",
    "#",
    "é",
    "\u{feff}",
    "\u{1f600}",
    "0",
    "0s",
    "null",
    "9223372036854775808",
    "99999999999999999999d",
    "1e999",
    "\\ud800",
];

/// Words, and each character between them.
fn pieces(text: &str) -> Vec<&str> {
    let is_part = |letter: char| letter.is_alphanumeric() || letter == '_';
    let ended = text.split_inclusive(|letter| !is_part(letter));
    let apart = ended
        .flat_map(|it| <[&str; 2]>::from(it.split_at(it.trim_end_matches(|l| !is_part(l)).len())));
    apart.filter(|piece| !piece.is_empty()).collect()
}

/// One of the texts, with a few words or lines changed, cut, repeated or taken from another.
pub fn text(texts: &[String], dice: &mut Dice) -> String {
    let [own, other] = [(); 2].map(|()| &*texts[dice.below(texts.len())]);
    let lines = |text| str::split_inclusive(text, '\n').collect();
    let [mut parts, spare]: [Vec<&str>; 2] =
        if dice.chance(40) { [own, other].map(lines) } else { [own, other].map(pieces) };
    if dice.chance(5) {
        let stock = [&parts, &spare, ODD_WORDS].concat();
        return (0..dice.below(200)).map(|_| dice.pick(&stock)).collect();
    }
    for _ in 0..dice.pick(&[1, 1, 1, 2, 4]) {
        let start = dice.below(parts.len() + 1);
        let span = start..parts.len().min(start + dice.pick(&[0, 1, 1, 1, 2, 6]));
        let put = match dice.percent() {
            0..15 => vec![],
            15..30 => vec![dice.pick(ODD_WORDS)],
            30..55 => vec![dice.pick(&spare)],
            55..85 => Vec::from_iter(dice.among(parts.clone())),
            85..97 => parts[span.clone()].repeat(dice.pick(&[2, 2, 2, 3, 150])),
            _ => {
                parts.truncate(start);
                continue;
            }
        };
        parts.splice(span, put);
    }
    parts.concat()
}

/// The text with other white space in a few places. Most such changes mean nothing, but not all.
pub(super) fn layout(text: &str, dice: &mut Dice) -> String {
    const GAPS: &[&str] = &["", " ", "\t", "\n", "\n\n", "\r\n", "\r", " # note\n", " // }\n"];
    let mut parts = pieces(text);
    for _ in 0..dice.pick(&[1, 2, 4, 12]) {
        let at = dice.below(parts.len());
        let is_gap = parts[at].trim().is_empty();
        parts.splice(at..at + usize::from(is_gap), [dice.pick(GAPS)]);
    }
    parts.concat()
}
