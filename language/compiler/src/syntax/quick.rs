//! The parser of well-formed entries, which `build/quick.rs` writes from the same grammar as pest's.
//!
//! It keeps no record of what it expected, and so takes a small part of pest's time. Pest reads
//! each entry that it does not.

use super::node::{Match, Rule};

/// What `peek` gives at the end. UTF-8 has no such byte.
const END: u8 = u8::MAX;

/// Deeper entries are left to pest, which watches the stack.
const MOST_OPEN_RULES: u32 = 1000;

#[allow(non_snake_case, unused_parens, clippy::all)]
mod rules {
    use super::{END, Matcher, Rule};
    include!(concat!(env!("OUT_DIR"), "/quick.rs"));
}

/// The matches in the first entry of `text`, unless that is ill formed or very deep.
pub(super) fn parse(text: &str) -> Option<Vec<Match>> {
    let matches = Vec::with_capacity(64);
    let mut matcher = Matcher { text, at: 0, matches, open_rules: 0, is_too_deep: false };
    (rules::entry(&mut matcher) && !matcher.is_too_deep).then_some(matcher.matches)
}

struct Matcher<'s> {
    text: &'s str,
    at: usize,
    matches: Vec<Match>,
    open_rules: u32,
    is_too_deep: bool,
}

impl Matcher<'_> {
    fn peek(&self) -> u8 {
        if self.at < self.text.len() { self.text.as_bytes()[self.at] } else { END }
    }

    fn advance(&mut self, bytes: usize) -> bool {
        self.at += bytes;
        true
    }

    fn character(&mut self) -> bool {
        self.text[self.at..].chars().next().is_some_and(|next| self.advance(next.len_utf8()))
    }

    fn is_before(&self, literal: &str) -> bool {
        self.text.as_bytes()[self.at..].starts_with(literal.as_bytes())
    }

    fn literal(&mut self, literal: &str) -> bool {
        self.is_before(literal) && self.advance(literal.len())
    }

    /// Goes on to the first of `ends`, or else to the end of the text.
    fn until(&mut self, ends: &[&str]) -> bool {
        while self.at < self.text.len() && !ends.iter().any(|end| self.is_before(end)) {
            self.at += 1;
        }
        true
    }

    /// Goes back if `parts` fail.
    fn attempt(&mut self, parts: impl FnOnce(&mut Self) -> bool) -> bool {
        let (at, matches) = (self.at, self.matches.len());
        let is_match = parts(self);
        if !is_match {
            self.at = at;
            self.matches.truncate(matches);
        }
        is_match
    }

    fn foresees(&mut self, part: impl FnOnce(&mut Self) -> bool) -> bool {
        let mut is_match = false;
        self.attempt(|matcher| {
            is_match = part(matcher);
            false
        });
        is_match
    }

    fn repeat(&mut self, part: impl Fn(&mut Self) -> bool) -> bool {
        while part(self) {}
        true
    }

    fn repeat_spaced(&mut self, part: impl Fn(&mut Self) -> bool) -> bool {
        !part(self) || self.repeat(|it| it.attempt(|it| rules::blanks(it) && part(it)))
    }

    fn call(&mut self, body: fn(&mut Self) -> bool) -> bool {
        self.open_rules += 1;
        self.is_too_deep |= self.open_rules > MOST_OPEN_RULES;
        let is_match = !self.is_too_deep && body(self);
        self.open_rules -= 1;
        is_match
    }

    fn node(&mut self, rule: Rule, body: fn(&mut Self) -> bool) -> bool {
        let (index, start) = (self.matches.len(), self.at as u32);
        self.matches.push(Match { rule, start, end: start, inside: 0 });
        let is_match = self.call(body);
        if is_match {
            let inside = (self.matches.len() - index - 1) as u32;
            self.matches[index] = Match { rule, start, end: self.at as u32, inside };
        } else {
            self.matches.pop();
        }
        is_match
    }
}

#[cfg(test)]
mod tests {
    use super::super::entries::with_pest;
    use super::super::scan::tokens;
    use super::*;
    use std::fs;
    use std::path::Path;

    fn programs_in(folder: &Path) -> Vec<String> {
        let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
        let programs = paths.flat_map(|path| match path.extension() {
            _ if path.is_dir() => programs_in(&path),
            Some(it) if it == "whip" => {
                vec![String::from_utf8_lossy(&fs::read(path).unwrap()).into()]
            }
            _ => vec![],
        });
        programs.collect()
    }

    /// The length of the first entry, on which the parsers must agree.
    fn agreed(text: &str) -> Option<usize> {
        let (quick, pest) = (parse(text), with_pest(text).ok());
        assert_eq!(quick, pest, "{text}");
        quick.filter(|matches| matches[0].rule != Rule::EOI).map(|matches| matches[0].end as usize)
    }

    #[test]
    fn both_parsers_agree_on_the_suites_entries_and_on_each_with_a_token_lost() {
        let suite = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../conformance/suite");
        let mut entries = std::collections::BTreeSet::new();
        for program in programs_in(&suite) {
            let mut rest = &*program;
            while let Some(length) = agreed(rest) {
                entries.insert(rest[..length].to_string());
                rest = &rest[length..];
            }
        }
        assert!(entries.len() > 1000, "{}", entries.len());
        for (number, entry) in entries.iter().enumerate() {
            let tokens: Vec<_> = tokens(entry, 0).collect();
            let lost = tokens[number % tokens.len()].span;
            agreed(&[&entry[..lost.start], &entry[lost.end..]].concat());
        }
    }

    #[test]
    fn a_very_deep_entry_is_left_to_pest() {
        let nested = |depth| format!("input a {}int{}", "map<".repeat(depth), ">".repeat(depth));
        assert!(parse(&nested(100)).is_some());
        assert_eq!(crate::with_stack(|| parse(&nested(100_000))), None);
    }
}
