//! The file of cases that are known to fail: a name on each line, and comments after `#`. A
//! line that begins with `declared:` records what the adapter declared.

use crate::gate::{Declared, listed};
use crate::report::Judged;
use whip_core::document;

const DECLARED: &str = "declared:";

pub struct KnownFailures {
    lines: Vec<String>,
    line_end: &'static str,
}

impl Default for KnownFailures {
    fn default() -> Self {
        Self { lines: vec![], line_end: "\n" }
    }
}

impl KnownFailures {
    /// Makes the list agree with a run. A case that was not tried keeps its place, or its absence.
    pub fn update(&mut self, run: &[Judged], declared: Option<&Declared>) {
        if let Some(declared) = declared {
            self.declare(&declared.words());
        }
        for case in run.iter().filter(|case| !case.verdicts.iter().all(|it| it.1.is_untried())) {
            match case.problems().next() {
                Some((_, first)) => self.add(case.entry.name(), &first.problem),
                None => self.remove(case.entry.name()),
            }
        }
    }

    pub fn parse(bytes: &[u8]) -> Result<Self, String> {
        let text = document::text(bytes)?;
        let lines: Vec<String> = document::split_lines(text).map(String::from).collect();
        match lines.iter().position(|line| line.contains('\0')) {
            Some(at) => {
                Err(format!("line {} is not text; save it with the UTF-8 encoding", at + 1))
            }
            None => Ok(Self { lines, line_end: document::line_end(text) }),
        }
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        let names = self.lines.iter().map(|line| name(line));
        names.filter(|name| !name.is_empty() && !name.starts_with(DECLARED))
    }

    pub fn declared(&self) -> impl Iterator<Item = &str> {
        let lists = self.lines.iter().filter_map(|line| name(line).strip_prefix(DECLARED));
        let words = lists.flat_map(|list| list.split(|it: char| it == ',' || it.is_whitespace()));
        words.filter(|word| !word.is_empty())
    }

    /// A warning, if the adapter declares something whose loss this file would not notice.
    pub fn unrecorded(&self, declared: &Declared) -> Option<String> {
        let mut words = declared.words();
        words.retain(|word| !self.declared().any(|it| it == *word));
        let what = match self.declared().next() {
            _ if words.is_empty() => return None,
            Some(_) => format!("that the adapter declares {}", listed(&words)),
            None => "what the adapter declares".into(),
        };
        Some(format!("the file of known failures does not record {what}; run with --update"))
    }

    /// The line keeps its place and its comment, or else comes first.
    fn declare(&mut self, words: &[&str]) {
        let is_it = |line: &String| name(line).starts_with(DECLARED);
        let at = self.lines.iter().position(is_it);
        let comment = at.and_then(|at| self.lines[at].split_once('#'));
        let comment = comment.map_or(String::new(), |(_, comment)| format!("  #{comment}"));
        self.lines.retain(|line| !is_it(line));
        self.lines.insert(at.unwrap_or(0), format!("{DECLARED} {}{comment}", words.join(" ")));
    }

    pub fn lists(&self, case: &str) -> bool {
        self.names().any(|name| name == case)
    }

    /// Every other line of the file stays as it is.
    pub fn remove(&mut self, case: &str) {
        self.lines.retain(|line| name(line) != case);
    }

    /// The start of the problem becomes the line's comment.
    pub fn add(&mut self, case: &str, problem: &str) {
        if !self.lists(case) {
            let comment = problem.split(char::is_control).next().unwrap_or_default();
            self.lines.push(format!("{case}  # {comment:.80}").trim_end().into());
        }
    }

    pub fn text(&self) -> String {
        self.lines.iter().flat_map(|line| [line, self.line_end]).collect()
    }
}

fn name(line: &str) -> &str {
    line.split('#').next().unwrap_or_default().trim()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_reads_the_same_however_it_was_saved() {
        for text in [
            "core/a\ncore/b\n",
            "\u{feff}core/a\r\ncore/b",
            "core/a\rcore/b\r",
            "# why\n\n\tcore/a  # slow\u{a0}\n\u{a0}core/b#no space \n \n",
        ] {
            let known = KnownFailures::parse(text.as_bytes()).unwrap();
            assert_eq!(known.names().collect::<Vec<_>>(), ["core/a", "core/b"], "{text:?}");
        }
        for utf16 in [&b"\xff\xfea\0"[..], b"a\0\n\0"] {
            assert!(KnownFailures::parse(utf16).err().unwrap().contains("UTF-8"));
        }
    }

    #[test]
    fn what_was_declared_is_no_case_and_is_rewritten_in_place() {
        let text = "\u{feff}# mine\r\n declared: kernel,\tjoins # since May\r\na\r\ndeclared: exec";
        let mut known = KnownFailures::parse(text.as_bytes()).unwrap();
        assert_eq!(Vec::from_iter(known.names()), ["a"]);
        assert_eq!(Vec::from_iter(known.declared()), ["kernel", "joins", "exec"]);
        known.declare(&["kernel", "floats"]);
        assert_eq!(known.text(), "# mine\r\ndeclared: kernel floats  # since May\r\na\r\n");
    }

    #[test]
    fn an_update_keeps_the_other_lines() {
        let mut known = KnownFailures::parse(b"# mine\na # fixed\nb # later\n").unwrap();
        known.remove("a");
        known.add("b", "again");
        known.add("c", "first line\rd\nsecond line");
        assert_eq!(known.text(), "# mine\nb # later\nc  # first line\n");
        for text in ["a\r\nb\r\n", "a\rb\r"] {
            assert_eq!(KnownFailures::parse(text.as_bytes()).unwrap().text(), text);
        }
    }
}
