//! Source as words inside brackets, which is all the structure that the shrinker needs.

use std::ops::Range;

pub(super) type Span = Range<usize>;

/// The words of a whole source, or those directly inside one pair of brackets.
pub(super) struct Sequence {
    /// A word runs to white space or a comma, and takes in the brackets and strings that it opens.
    pub words: Vec<Span>,
    /// The position of the sequence that holds the brackets, and of the word there that does.
    pub parent: Option<(usize, usize)>,
}

/// Every sequence of a generated source, each before those inside it.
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
    Some(text[quote.len()..].find(quote)? + 2 * quote.len())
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
