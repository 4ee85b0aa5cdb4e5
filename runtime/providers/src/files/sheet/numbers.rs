//! Numbers as people write them, with either decimal mark.

use super::after;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Mark {
    Point,
    Comma,
}

/// What a number's own text says about the decimal mark.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Clue {
    /// It reads the same with either, as `12` does.
    None,
    /// It reads with this one alone, as `1,5` and `1.234.567` do with a comma.
    Shows(Mark),
    /// This stands once, before three digits, so it may as well set off thousands: `1.234`.
    Doubtful(Mark),
}

pub(super) struct Number<'t> {
    is_negative: bool,
    /// As written, with whatever sets off its thousands.
    whole: &'t str,
    fraction: &'t str,
    exponent: i32,
    pub clue: Clue,
}

/// Spreadsheets show a number from this power of ten upward with only its first digits.
const ROUNDED_FROM: i32 = 11;

/// These set off thousands whatever the decimal mark is.
const GAPS: [char; 5] = [' ', '\u{a0}', '\u{202f}', '\'', '’'];

impl Mark {
    pub fn usual_with(separator: char) -> Self {
        if separator == ';' { Self::Comma } else { Self::Point }
    }

    pub fn sign(self) -> char {
        if self == Self::Point { '.' } else { ',' }
    }

    pub fn other(self) -> Self {
        if self == Self::Point { Self::Comma } else { Self::Point }
    }
}

impl<'t> Number<'t> {
    /// A doubtful sign is read as the decimal mark.
    pub fn parse(text: &'t str) -> Option<Self> {
        if !text.contains(['.', ',']) {
            return Self::with(Mark::Point, text);
        }
        let (number, clue) = match (Self::with(Mark::Point, text), Self::with(Mark::Comma, text)) {
            (Some(number), None) => (number, Clue::Shows(Mark::Point)),
            (None, Some(number)) => (number, Clue::Shows(Mark::Comma)),
            (Some(number), _) if text.contains('.') => (number, Clue::Doubtful(Mark::Point)),
            (_, number) => (number?, Clue::Doubtful(Mark::Comma)),
        };
        Some(Self { clue, ..number })
    }

    pub fn with(mark: Mark, text: &'t str) -> Option<Self> {
        let unsigned = text.strip_prefix(['+', '-', '−']).unwrap_or(text);
        let (mantissa, exponent) = match unsigned.split_once(['e', 'E']) {
            Some((mantissa, exponent)) => (mantissa, Some(exponent.parse::<i16>().ok()?.into())),
            None => (unsigned, None),
        };
        let (whole, fraction) = mantissa.split_once(mark.sign()).unwrap_or((mantissa, ""));
        let is_whole = is_digits(whole) || exponent.is_none() && is_grouped(whole, mark);
        (is_whole && is_digits(fraction) && whole.len() + fraction.len() > 0).then(|| Self {
            is_negative: text.starts_with(['-', '−']),
            whole,
            fraction,
            exponent: exponent.unwrap_or(0),
            clue: Clue::None,
        })
    }

    pub fn float(&self) -> Option<f64> {
        let (sign, digits) = (if self.is_negative { "-" } else { "" }, self.digits());
        format!("{sign}{digits}e{}", self.scale()).parse().ok().filter(|it: &f64| it.is_finite())
    }

    /// If it is exactly one, as `12.0` and `1.2E+01` are.
    pub fn int(&self) -> Option<i64> {
        let digits = self.digits();
        let significant = digits.trim_end_matches('0');
        if significant.is_empty() {
            return Some(0);
        }
        let zeros = u32::try_from(self.scale() + (digits.len() - significant.len()) as i64).ok()?;
        let size = significant.parse::<i128>().ok()?.checked_mul(10i128.checked_pow(zeros)?)?;
        (if self.is_negative { -size } else { size }).try_into().ok()
    }

    /// Whether it looks like `1.23457E+11`, which is what a spreadsheet makes of a long id.
    pub fn has_lost_digits(&self) -> bool {
        self.exponent >= ROUNDED_FROM && self.scale() > 0
    }

    fn digits(&self) -> String {
        self.whole.chars().filter(char::is_ascii_digit).chain(self.fraction.chars()).collect()
    }

    /// The power of ten of its last digit.
    fn scale(&self) -> i64 {
        i64::from(self.exponent) - self.fraction.len() as i64
    }
}

/// A shortcut for the usual float, such as `-12.5`. Three decimals could be a group of thousands.
pub(super) fn plain_decimal(text: &str) -> Option<f64> {
    let unsigned = after(b'-', text).unwrap_or(text);
    let whole = unsigned.bytes().take_while(u8::is_ascii_digit).count();
    let fraction = after(b'.', &unsigned[whole..]).filter(|it| it.len() != 3 && is_digits(it));
    fraction.and_then(|_| text.parse().ok()).filter(|it: &f64| it.is_finite())
}

fn is_digits(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

fn is_grouped(whole: &str, mark: Mark) -> bool {
    let gap = whole.chars().find(|it| *it == mark.other().sign() || GAPS.contains(it));
    gap.is_some_and(|gap| {
        let mut groups = whole.split(gap);
        let leads = |group: &str| (1..=3).contains(&group.len()) && !group.starts_with('0');
        groups.next().is_some_and(|group| leads(group) && is_digits(group))
            && groups.all(|group| group.len() == 3 && is_digits(group))
    })
}

#[test]
fn the_shortcut_reads_a_float_as_the_full_reading_does() {
    let (mut dice, mut taken) = (whip_core::dice::Dice::new(1), 0);
    for _ in 0..20_000 {
        let length = dice.below(9);
        let text: String = (0..length).map(|_| b"0011579..-+e,"[dice.below(13)] as char).collect();
        let Some(float) = plain_decimal(&text) else { continue };
        let number = Number::parse(&text).expect(&text);
        assert!(!matches!(number.clue, Clue::Doubtful(_)), "{text}");
        assert_eq!(number.float().map(f64::to_bits), Some(float.to_bits()), "{text}");
        taken += 1;
    }
    assert!(taken > 1000, "{taken}");
}
