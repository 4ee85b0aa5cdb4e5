//! The file of cases that are known to fail: a name on each line, and comments after `#`.

use crate::report::Judged;
use whip_core::document;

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
    /// Makes the list agree with a run. A case that was skipped keeps its place, or its absence.
    pub fn update(&mut self, run: &[Judged]) {
        for case in run.iter().filter(|case| !case.is_skipped()) {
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
        self.lines.iter().map(|line| name(line)).filter(|name| !name.is_empty())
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
