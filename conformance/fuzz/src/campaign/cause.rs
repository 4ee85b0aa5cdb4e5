//! Causes: names for findings that hold no id or value, so that they can be grouped and muted.

use super::marks::{Marks, OPERATORS, known};
use serde::{Serialize, Serializer};
use std::fmt;
use std::path::Path;
use std::str::FromStr;
use whip_core::document;

/// The symptoms that one wrong value or match can give, depending on where the program uses it: in a
/// guard, a payload or an assertion. Each is the beginning of a name.
const OF_EVALUATION: &[&str] = &[
    // These are an adapter's.
    "priority",
    "not-ready",
    "move-left",
    "wrong-event.committed",
    "wrong-event.discarded",
    "wrong-event.assertion_failed",
    "missing-event.committed",
    "missing-event.discarded",
    "missing-event.assertion_failed",
    "extra-event.assertion_failed",
    "wrong-reply.asserted",
    "wrong-reply.stepped",
    // These are a binary's.
    "left-firing",
    "left-continuation",
    "kept-fault",
    "wrong-record",
    "missing-record",
    "extra-record",
    "wrong-consumption",
    "missing-consumption",
    "extra-consumption",
    "wrong-effect",
    "missing-effect",
    "extra-effect",
    "wrong-ending",
    "missing-ending",
    "extra-ending",
    // This is a kernel's in this process.
    "difference",
];

/// The symptoms of a wrong choice of move, which depend only on what else was ready.
const OF_CHOICE: &[&str] = &["priority", "not-ready.tuple", "move-left.tuple"];

/// The symptoms that name a command and what went wrong in it, which says more than any mark.
const OF_COMMANDS: &[&str] = &["aborted.", "refused.", "not-refused."];

/// How a case goes wrong, and what is left in it once it has been shrunk: `SYMPTOM+MARK+MARK`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Cause {
    /// Parts joined by dots, the most general first.
    pub(crate) symptom: String,
    pub(crate) marks: Marks,
}

impl Cause {
    /// Whether `other` has this symptom, or a narrower one, and all these marks.
    pub fn covers(&self, other: &Self) -> bool {
        let rest = other.symptom.strip_prefix(&self.symptom);
        rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
            && self.marks.is_subset(&other.marks)
    }

    /// Whether `other` is most likely this fault, seen through another statement. Both must be of
    /// shrunk cases, since any other has marks that do not matter.
    pub fn explains(&self, other: &Self) -> bool {
        let is_evaluated =
            |it: &Self| OF_EVALUATION.iter().any(|name| it.symptom.starts_with(name));
        let is_within = |ours: &Marks| !ours.is_empty() && ours.is_subset(&other.marks);
        let is_alike = self.suspect().is_some() && self.suspect() == other.suspect();
        let is_same_complaint = self.symptom == other.symptom
            && OF_COMMANDS.iter().any(|name| self.symptom.starts_with(name))
            && !self.marks.is_disjoint(&other.marks);
        self.covers(other)
            || is_same_complaint
            || [self, other]
                .iter()
                .all(|it| it.marks.is_empty() && OF_CHOICE.contains(&&*it.symptom))
            || (is_evaluated(self)
                && is_evaluated(other)
                && (is_within(&self.marks) || is_within(&self.operators()) || is_alike))
    }

    fn suspect(&self) -> Option<&'static str> {
        OPERATORS.iter().copied().find(|mark| self.marks.contains(mark))
    }

    /// If a shrunk case has kept an operator, its other marks are most likely how the value got out.
    pub(super) fn operators(&self) -> Marks {
        self.marks.iter().copied().filter(|mark| OPERATORS.contains(mark)).collect()
    }

    pub fn read_file(path: &Path) -> Result<Vec<Self>, String> {
        let bytes = std::fs::read(path).map_err(|error| error.to_string());
        let causes = bytes.and_then(|bytes| Self::listed(document::text(&bytes)?));
        causes.map_err(|problem| format!("{}: {problem}", path.display()))
    }

    /// The causes of a mute file: one a line, and `#` starts a comment.
    fn listed(text: &str) -> Result<Vec<Self>, String> {
        let names = document::split_lines(text)
            .map(|line| line.split('#').next().unwrap_or_default().trim());
        let parsed = |(number, name): (usize, &str)| {
            name.parse().map_err(|problem| format!("line {number}: {problem}"))
        };
        (1..).zip(names).filter(|(_, name)| !name.is_empty()).map(parsed).collect()
    }
}

impl FromStr for Cause {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let mut parts = name.split('+');
        let symptom = parts.next().unwrap_or_default();
        if symptom.split('.').any(|part| part.is_empty() || !part.chars().all(is_plain)) {
            return Err(format!("`{name:.80}` is not a cause, such as `missing-record+case`"));
        }
        let mark = |mark: &str| {
            known().find(|it| *it == mark).ok_or(format!("no cause has the mark `{mark:.80}`"))
        };
        Ok(Self { symptom: symptom.into(), marks: parts.map(mark).collect::<Result<_, _>>()? })
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.symptom)?;
        self.marks.iter().try_for_each(|mark| write!(out, "+{mark}"))
    }
}

impl Serialize for Cause {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.collect_str(self)
    }
}

fn is_plain(letter: char) -> bool {
    letter.is_ascii_lowercase() || matches!(letter, '-' | '_')
}

/// A part of a symptom, made of the first plain words of a message. What is quoted, and any word
/// with a digit or a capital inside, is taken for an id or a value. It is safe in a file's name.
pub(crate) fn gist(message: &str) -> String {
    const WORDS: usize = 5;
    const LONGEST_WORD: usize = 28;
    let unquoted = message.split(['`', '"']).step_by(2);
    let words = unquoted.flat_map(|text| text.split([' ', '\n', '.', ',', ':', ';', '(', ')']));
    let is_word = |word: &&str| {
        (2..=LONGEST_WORD).contains(&word.len())
            && word.starts_with(|first: char| first.is_ascii_alphabetic())
            && word.chars().skip(1).all(is_plain)
    };
    let words: Vec<_> = words.filter(is_word).take(WORDS).collect();
    if words.is_empty() { "other".into() } else { words.join("-").to_lowercase() }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cause(name: &str) -> Cause {
        name.parse().unwrap()
    }

    #[test]
    fn a_cause_covers_narrower_symptoms_and_more_marks() {
        let seen = cause("wrong-record.text+template+case");
        assert_eq!(seen.to_string(), "wrong-record.text+case+template");
        for name in ["wrong-record", "wrong-record.text+case"] {
            assert!(cause(name).covers(&seen), "{name}");
        }
        for name in ["wrong", "wrong-record.number", "wrong-record+tell"] {
            assert!(!cause(name).covers(&seen), "{name}");
        }
    }

    #[test]
    fn an_operator_explains_each_place_where_its_value_shows() {
        let guard = cause("move-left.tuple+order+where");
        for name in ["priority+order+where+done", "wrong-event.committed.requested+order+tell"] {
            assert!(guard.explains(&cause(name)), "{name}");
        }
        for name in ["move-left.tuple+equal+where", "crash+order+where", "priority"] {
            assert!(!guard.explains(&cause(name)), "{name}");
        }
        assert!(!cause("priority").explains(&guard));
        assert!(cause("priority").explains(&cause("move-left.tuple")));
        let count = cause("not-ready.tuple+equal+query+where");
        assert!(count.explains(&cause("wrong-event.committed.recorded+from+query")));
        assert!(!count.explains(&cause("not-ready.tuple+equal+where")));
    }

    #[test]
    fn one_complaint_of_a_command_is_one_cause_if_a_mark_is_shared() {
        let first = cause("aborted.step.no-value+enum+from");
        assert!(first.explains(&cause("aborted.step.no-value+from+union")));
        assert!(!first.explains(&cause("aborted.step.no-value+template")));
        assert!(!cause("crash.step+enum+from").explains(&cause("crash.step+from+union")));
    }

    #[test]
    fn a_mute_file_may_be_untidy_but_not_wrong() {
        let listed = Cause::listed("# known\r\n\r\n  crash+case  # since 0.3\r\nhang\t\n");
        assert_eq!(listed, Ok(vec![cause("crash+case"), cause("hang")]));
        assert!(Cause::listed("hang\ncrash+csae").unwrap_err().starts_with("line 2"));
        assert!(Cause::listed("../hang").is_err());
    }

    #[test]
    fn a_gist_holds_no_id_value_or_path() {
        let message = "Error: instance ins_4f2 at /tmp/x could not resolve `a.n` in \"go\"";
        assert_eq!(gist(message), "error-instance-at-could-not");
        assert_eq!(gist("404 ../../x"), "other");
    }
}
