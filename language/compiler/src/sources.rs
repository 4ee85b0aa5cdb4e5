//! Every text that the parser reads, each in a range of offsets of its own.

use crate::diagnostic::{self, Diagnostic, Span};
use std::path::{Component, Path, PathBuf};
use std::rc::Rc;
use whip_core::Text;
use whip_core::ir::notes::Place;

/// A text, and the offset that spans give its first byte.
#[derive(Clone)]
pub(crate) struct SourceText {
    pub text: Rc<str>,
    pub base: usize,
}

/// A span of a file. Lines and columns count from 1.
#[derive(Clone, Debug)]
pub struct Position {
    pub path: String,
    pub is_included: bool,
    pub span: Span,
    pub line: usize,
    pub column: usize,
}

enum Origin {
    File(String),
    /// Pairs of an offset in the copy and the offset that the text from there on came from.
    Copy(Vec<(usize, usize)>),
}

/// The files and the copies of patterns, in the order of their offsets. The first text is the
/// program's own file.
#[derive(Default)]
pub(crate) struct Sources {
    texts: Vec<(SourceText, Origin)>,
}

impl Sources {
    pub(crate) fn add_file(&mut self, path: &str, text: &str) -> SourceText {
        self.add(&crate::normalize(text), Origin::File(path.into()))
    }

    /// Adds a copy of `original` with some spans, given in order, replaced.
    pub(crate) fn add_copy(&mut self, original: &SourceText, edits: &[(Span, &str)]) -> SourceText {
        let (mut text, mut origins, mut from) = (String::new(), vec![(0, original.base)], 0);
        for (span, replacement) in edits {
            text.push_str(&original.text[from..span.start - original.base]);
            text.push_str(replacement);
            origins.push((text.len(), span.end));
            from = span.end - original.base;
        }
        text.push_str(&original.text[from..]);
        self.add(&text, Origin::Copy(origins))
    }

    fn add(&mut self, text: &str, origin: Origin) -> SourceText {
        // The gap gives the end of each text an offset of its own.
        let base = self.texts.last().map_or(0, |(last, _)| last.base + last.text.len() + 1);
        let source = SourceText { text: text.into(), base };
        self.texts.push((source.clone(), origin));
        source
    }

    fn files(&self) -> impl Iterator<Item = (&str, &str)> {
        self.texts.iter().filter_map(|(source, origin)| match origin {
            Origin::File(path) => Some((&**path, &*source.text)),
            Origin::Copy(_) => None,
        })
    }

    pub(crate) fn whole_text(&self) -> String {
        self.files().map(|(_, text)| text).collect::<Vec<_>>().join("\n# included\n")
    }

    /// The position of the file that an offset leads back to, and the offset in that file.
    fn origin_of(&self, offset: usize) -> (usize, usize) {
        let position = self.texts.partition_point(|(source, _)| source.base <= offset) - 1;
        let (source, origin) = &self.texts[position];
        let local = offset - source.base;
        let Origin::Copy(origins) = origin else { return (position, local) };
        let next = origins.partition_point(|(start, _)| *start <= local);
        let (start, from) = origins[next - 1];
        let limit = origins.get(next).map_or(usize::MAX, |(_, from)| *from);
        self.origin_of((from + local - start).min(limit))
    }

    pub(crate) fn position(&self, place: Place) -> Position {
        let ((file, start), (_, end)) = (self.origin_of(place.start), self.origin_of(place.end));
        let (SourceText { text, .. }, Origin::File(path)) = &self.texts[file] else {
            unreachable!("every copy leads back to a file")
        };
        let before = &text.as_bytes()[..start.min(text.len())];
        let mut lines = before.rsplit(|byte| *byte == b'\n');
        let column = String::from_utf8_lossy(lines.next().unwrap_or_default()).chars().count() + 1;
        let span = Span { start, end: end.max(start) };
        Position {
            path: path.clone(),
            is_included: file > 0,
            span,
            line: lines.count() + 1,
            column,
        }
    }

    /// Says where places begin, as `line 7` or `line 7 of shared.whip`. It reads each file once.
    pub(crate) fn lines(&self) -> impl Fn(Place) -> Text {
        let line_ends = |(source, origin): &(SourceText, Origin)| match origin {
            Origin::File(_) => source.text.match_indices('\n').map(|(at, _)| at).collect(),
            Origin::Copy(_) => vec![],
        };
        let ends: Vec<Vec<usize>> = self.texts.iter().map(line_ends).collect();
        move |place| {
            let (file, start) = self.origin_of(place.start);
            let line = ends[file].partition_point(|end| *end < start) + 1;
            match (file, &self.texts[file].1) {
                (1.., Origin::File(path)) => {
                    let name = Path::new(path).file_name().unwrap_or_default();
                    format!("line {line} of {}", name.display()).into()
                }
                _ => format!("line {line}").into(),
            }
        }
    }

    /// Gives each diagnostic its file and its span there. A fault in a pattern is found in
    /// every copy, so equal diagnostics are then dropped.
    pub(crate) fn locate(&self, diagnostics: Vec<Diagnostic>) -> Vec<Diagnostic> {
        let mut located: Vec<Diagnostic> = Vec::new();
        for mut diagnostic in diagnostics {
            let (position, start) = self.origin_of(diagnostic.source_span.start);
            let (_, end) = self.origin_of(diagnostic.source_span.end);
            diagnostic.source_span = Span { start, end: end.max(start) };
            if let (1.., (_, Origin::File(path))) = (position, &self.texts[position]) {
                diagnostic.path = Some(path.clone());
            }
            if !located.contains(&diagnostic) {
                located.push(diagnostic);
            }
        }
        located.sort_by_key(|diagnostic| (diagnostic.path.clone(), diagnostic.source_span.start));
        located
    }

    pub(crate) fn render(&self, diagnostics: &[Diagnostic], color: bool) -> String {
        let in_one_file = |group: &[Diagnostic]| {
            let wanted = group[0].path.as_deref();
            let mut files = self.files();
            let (path, text) = files.find(|(path, _)| wanted.is_none_or(|one| one == *path))?;
            Some(diagnostic::render(group, path, text, color))
        };
        let groups = diagnostics.chunk_by(|left, right| left.path == right.path);
        groups.filter_map(in_one_file).collect::<Vec<_>>().join("\n")
    }
}

/// The path without `.`, and without each `..` that follows a folder's name.
pub fn tidy_path(path: &Path) -> PathBuf {
    let mut tidy = PathBuf::new();
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir if tidy.file_name().is_some() => drop(tidy.pop()),
            other => tidy.push(other),
        }
    }
    tidy
}
