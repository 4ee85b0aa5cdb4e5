//! The edits that shorten a source. They see it only as words inside brackets, so most of them break
//! it, and the compiler weeds those out.

use std::collections::BTreeSet;
use std::ops::Range;

/// What any longer word may become.
const PLAIN_WORDS: &[&str] = &["0", "1", "[]", "{}", "\"\"", "int", "true", "null"];

/// Replacements that are made together, none overlapping another.
type Edit = Vec<(Span, String)>;

/// Each source that one edit makes of this one, the coarsest edits first.
pub(crate) fn smaller(source: &str) -> Vec<String> {
    edited(source, |text| [text.without_lines(6), text.without_fields(), text.finer()].concat())
}

/// Each without one declaration or rule: the last first, since it may use the others.
pub(super) fn without_items(source: &str) -> Vec<String> {
    edited(source, |text| {
        let file = &text.sequences[0];
        let starts_item = |line: &Span| {
            let before = &source[..file.words[line.start].start];
            (before.is_empty() || before.ends_with('\n')) && text.word(file, line.start) != "=>"
        };
        let lines = file.lines(source);
        let items = lines.chunk_by(|_, next| !starts_item(next)).rev();
        items.map(|it| vec![text.removing(file, it[0].start..it[it.len() - 1].end)]).collect()
    })
}

/// Each without a half of the lines of one block, or a quarter, and so on. They are few even if the
/// source is large.
pub(super) fn without_runs(source: &str) -> Vec<String> {
    edited(source, |text| {
        let mut edits = vec![];
        for sequence in &text.sequences {
            let lines = sequence.lines(source);
            // A declaration or a rule begins in the margin, and is not cut in two.
            let goes_on = |line: &Span| {
                let before = &source[..sequence.words[line.start].start];
                let is_indented =
                    !before.ends_with('\n') || text.word(sequence, line.start) == "=>";
                sequence.parent.is_none() && is_indented
            };
            let items: Vec<_> = lines.chunk_by(|_, next| goes_on(next)).collect();
            for run in
                [2, 4, 8, 16].into_iter().flat_map(|n| items.chunks(items.len() / n + 1).rev())
            {
                let (first, last) = (run[0], run[run.len() - 1]);
                edits.push(text.removing(sequence, first[0].start..last[last.len() - 1].end));
            }
        }
        edits.sort_by_key(|(span, _)| (std::cmp::Reverse(span.len()), span.start));
        edits.dedup();
        edits.into_iter().take(64).map(|edit| vec![edit]).collect()
    })
}

pub(super) fn without_lines(source: &str, most: usize) -> Vec<String> {
    edited(source, |text| text.without_lines(most))
}

pub(super) fn unwrapped(source: &str) -> Vec<String> {
    edited(source, |text| text.unwrapped())
}

pub(super) fn without_a_field(source: &str) -> Vec<String> {
    edited(source, |text| text.without_fields())
}

/// The edits inside statements, those that save most first.
pub(super) fn with_less_inside(source: &str) -> Vec<String> {
    let mut sources = edited(source, |text| text.finer());
    sources.sort_by_key(String::len);
    sources
}

fn edited(source: &str, edits: impl Fn(&Text) -> Vec<Edit>) -> Vec<String> {
    let edits = edits(&Text { source, sequences: outline(source) });
    let edited = edits.into_iter().map(|edit| apply(source, edit));
    edited.filter(|edited| edited.len() < source.len()).collect()
}

/// Each set of sources that one edit, made in all that have the place, makes of these.
pub(super) fn smaller_together(sources: &[String]) -> Vec<Vec<String>> {
    /// A word that no edit of a field removes, and that no generated source holds.
    const BORDER: &str = "\n\u{c}\n";
    if sources.len() < 2 {
        return vec![];
    }
    let mut shared = BTreeSet::new();
    for (at, source) in sources.iter().enumerate() {
        let file = &outline(source)[0];
        let lines = file.lines(source).into_iter().map(|line| &source[file.span(line)]);
        shared.extend(lines.filter(|line| sources[..at].iter().any(|it| it.contains(line))));
    }
    let source = &sources.join(BORDER);
    let removed = shared.iter().map(|line| source.replace(&format!("\n{line}\n"), "\n"));
    let fields = Text { source, sequences: outline(source) }.without_fields();
    let edited = shared
        .iter()
        .flat_map(|line| smaller(line).into_iter().map(move |less| source.replace(line, &less)));
    (removed.chain(fields.into_iter().map(|edit| apply(source, edit))).chain(edited))
        .filter(|edited| edited.len() < source.len())
        .map(|edited| edited.split(BORDER).map(String::from).collect::<Vec<_>>())
        .filter(|edited| edited.len() == sources.len())
        .collect()
}

fn apply(source: &str, mut edit: Edit) -> String {
    let mut source = source.to_string();
    edit.sort_by_key(|(span, _)| std::cmp::Reverse(span.start));
    let mut untouched = source.len();
    for (span, replacement) in edit {
        if span.end <= untouched {
            untouched = span.start;
            source.replace_range(span, &replacement);
        }
    }
    source
}

struct Text<'a> {
    source: &'a str,
    sequences: Vec<Sequence>,
}

impl Text<'_> {
    fn word(&self, sequence: &Sequence, at: usize) -> &str {
        &self.source[sequence.words[at].clone()]
    }

    fn removing(&self, sequence: &Sequence, words: Span) -> (Span, String) {
        (sequence.removal(self.source, words), String::new())
    }

    fn finer(&self) -> Vec<Edit> {
        [self.unwrapped(), self.without_words(), self.with_plain_words()].concat()
    }

    /// Removes a rule, a declaration, a clause or a statement.
    fn without_lines(&self, most: usize) -> Vec<Edit> {
        let mut edits = vec![];
        for sequence in &self.sequences {
            let lines = sequence.lines(self.source);
            for run in (1..=most).rev().flat_map(|count| lines.windows(count).rev()) {
                edits.push(vec![self.removing(sequence, run[0].start..run[run.len() - 1].end)]);
            }
        }
        edits
    }

    /// Removes a field from its class and from each payload: in all classes at once, or in one.
    fn without_fields(&self) -> Vec<Edit> {
        let file = &self.sequences[0];
        let mut edits = vec![];
        for fields in &self.sequences {
            let Some((0, at @ 2..)) = fields.parent else { continue };
            if self.word(file, at - 2) != "class" {
                continue;
            }
            for field in (0..fields.words.len()).step_by(2).map(|at| self.word(fields, at)) {
                edits.push(self.without_field(field, ""));
                edits.push(self.without_field(field, self.word(file, at - 1)));
            }
        }
        edits
    }

    /// Removes `field` and the word after it, on the lines that mention `class`.
    fn without_field(&self, field: &str, class: &str) -> Edit {
        let mut edit = vec![];
        for sequence in &self.sequences[1..] {
            for at in 1..sequence.words.len() {
                let before = &self.source[..sequence.words[at].start];
                let line = before.rsplit('\n').next().unwrap_or(before);
                let in_braces = self.source[..sequence.words[0].start].trim_end().ends_with('{');
                if in_braces && self.word(sequence, at - 1) == field && line.contains(class) {
                    edit.push(self.removing(sequence, at - 1..at + 1));
                }
            }
        }
        edit
    }

    /// Puts what is inside brackets in place of the brackets, or of a statement around them.
    fn unwrapped(&self) -> Vec<Edit> {
        let mut edits = vec![];
        for inner in self.sequences.iter().filter(|inner| !inner.words.is_empty()) {
            let inside = &self.source[inner.span(0..inner.words.len())];
            let parents = std::iter::successors(inner.parent, |(at, _)| self.sequences[*at].parent);
            for (levels, (outer, word)) in (1..=2).zip(parents) {
                let outer = &self.sequences[outer];
                let outdented = inside.replace(&format!("\n{}", "  ".repeat(levels)), "\n");
                let line = outer.lines(self.source).into_iter().filter(|it| it.contains(&word));
                for words in line.chain(std::iter::once(word..word + 1)) {
                    edits.push(vec![(outer.span(words), outdented.clone())]);
                }
            }
        }
        edits
    }

    /// Removes the rest of a line, or a few words: a test, an operand, a modifier or a row.
    fn without_words(&self) -> Vec<Edit> {
        let mut edits = vec![];
        for sequence in &self.sequences {
            for line in sequence.lines(self.source) {
                for start in line.clone() {
                    let few = (start + 1..line.end.min(start + 5)).rev();
                    let ends = std::iter::once(line.end).chain(few);
                    edits.extend(ends.map(|end| vec![self.removing(sequence, start..end)]));
                }
            }
        }
        edits
    }

    /// Replaces a value, a type or a block with a plain one. Names are left as they are.
    fn with_plain_words(&self) -> Vec<Edit> {
        let words = self.sequences.iter().flat_map(|sequence| &sequence.words);
        let is_name = |word: &Span| {
            self.source[word.clone()].chars().all(|it| it.is_alphanumeric() || it == '_')
                && !self.source[word.clone()].starts_with(|it: char| it.is_ascii_digit())
        };
        let replace = |word: &Span| {
            PLAIN_WORDS
                .iter()
                .map(|plain| vec![(word.clone(), plain.to_string())])
                .collect::<Vec<_>>()
        };
        words.filter(|word| !is_name(word)).flat_map(replace).collect()
    }
}

pub(super) type Span = Range<usize>;

/// The words of a whole source, or those directly inside one pair of brackets.
pub(super) struct Sequence {
    /// A word runs to white space or a comma, and takes in the brackets and strings that it opens.
    pub words: Vec<Span>,
    /// The position of the sequence that holds the brackets, and of the word there that does.
    pub parent: Option<(usize, usize)>,
}

/// Every sequence of a source that has no comment, each before those inside it.
pub(super) fn outline(source: &str) -> Vec<Sequence> {
    let mut sequences = vec![Sequence { words: vec![], parent: None }];
    let (mut current, mut at) = (0, 0);
    while let Some(next) = source[at..].chars().next() {
        let end = at + string_length(&source[at..]).unwrap_or(next.len_utf8());
        if matches!(next, ')' | ']' | '}') {
            current = sequences[current].parent.map_or(0, |(outer, _)| outer);
        }
        let words = &mut sequences[current].words;
        match (next, words.last_mut()) {
            (' ' | '\n', _) => {}
            (')' | ']' | '}', Some(word)) => word.end = end,
            (_, Some(word)) if word.end == at && next != ',' => word.end = end,
            _ => words.push(at..end),
        }
        if matches!(next, '(' | '[' | '{') {
            let parent = Some((current, words.len() - 1));
            current = sequences.len();
            sequences.push(Sequence { words: vec![], parent });
        }
        at = end;
    }
    sequences
}

/// The length of the string literal that `text` starts with, if it does.
fn string_length(text: &str) -> Option<usize> {
    let quote = ["\"\"\"", "\""].into_iter().find(|quote| text.starts_with(quote))?;
    let mut at = quote.len();
    while !text[at..].starts_with(quote) {
        let taken = if quote.len() == 1 && text[at..].starts_with('\\') { 2 } else { 1 };
        at += Some(text[at..].chars().take(taken).map(char::len_utf8).sum::<usize>())
            .filter(|it| *it > 0)?;
    }
    Some(at + quote.len())
}

impl Sequence {
    /// The runs of words that no line break parts.
    pub fn lines(&self, source: &str) -> Vec<Range<usize>> {
        let same_line = |left: &Span, right: &Span| !source[left.end..right.start].contains('\n');
        let mut start = 0;
        let line = |words: &[Span]| {
            start += words.len();
            start - words.len()..start
        };
        self.words.chunk_by(same_line).map(line).collect()
    }

    /// From the first of these words to the last.
    pub fn span(&self, words: Range<usize>) -> Span {
        self.words[words.start].start..self.words[words.end - 1].end
    }

    /// These words and the white space on one side, so that the words around keep their lines.
    pub fn removal(&self, source: &str, words: Range<usize>) -> Span {
        let Span { start, end } = self.span(words);
        let rest = source[end..].trim_start_matches(' ');
        let kept = source[..start].trim_end();
        if rest.starts_with(['\n', ')', ']', '}']) || rest.is_empty() {
            kept.len()..end
        } else {
            start..source.len() - rest.len()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_word_takes_in_its_brackets_and_strings() {
        let source = "a count(b, \"c )\") {\n  é\n}";
        let words =
            |it: &Sequence| it.words.iter().map(|at| &source[at.clone()]).collect::<Vec<_>>();
        assert_eq!(
            outline(source).iter().map(words).collect::<Vec<_>>(),
            [vec!["a", "count(b, \"c )\")", "{\n  é\n}"], vec!["b", ",", "\"c )\""], vec!["é"]]
        );
    }
}
