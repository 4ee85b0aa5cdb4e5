//! `include`: reads each file once, where it is first named.

use super::parser::Built;
use super::tree::Name;
use super::{Context, Reader};
use crate::Loader;
use crate::diagnostic::{Code, Diagnostic, Span};
use crate::sources::tidy_path;
use std::collections::HashSet;
use std::path::{Path, PathBuf};
use whip_core::limits::{NESTING, SOURCE_BYTES};

pub(super) struct Includes<'a> {
    loader: Loader<'a>,
    /// The files that are being read, the outermost first.
    open: Vec<OpenFile>,
    loaded: HashSet<PathBuf>,
    bytes: usize,
}

struct OpenFile {
    path: PathBuf,
    identity: PathBuf,
    /// The files that it has named so far.
    named: HashSet<PathBuf>,
}

impl<'a> Includes<'a> {
    pub(super) fn new(loader: Loader<'a>) -> Self {
        Self { loader, open: Vec::new(), loaded: HashSet::new(), bytes: 0 }
    }
}

/// The same for every spelling of a path, symbolic links aside.
fn identity(path: &Path) -> PathBuf {
    tidy_path(&std::path::absolute(path).unwrap_or_else(|_| path.into()))
}

impl Reader<'_> {
    /// `named_at` is the `include` that leads to it.
    pub(super) fn read_file(&mut self, path: &Path, text: &str, named_at: Span) {
        let text = self.sources.add_file(&path.to_string_lossy(), text);
        self.includes.bytes += text.text.len();
        if self.includes.bytes > SOURCE_BYTES {
            let message = format!("the source is past the limit of {} MiB", SOURCE_BYTES >> 20);
            let suggestion = "pass large data as input instead of writing it in the program";
            return self.diagnostics.report(Code::SourceSizeLimit, named_at, message, suggestion);
        }
        let identity = identity(path);
        self.includes.loaded.insert(identity.clone());
        self.includes.open.push(OpenFile { path: path.into(), identity, named: HashSet::new() });
        self.read_text(&text, Context::default());
        self.includes.open.pop();
    }

    pub(super) fn include(&mut self, written: &Name) -> Built<()> {
        let refuse = |code, message: String, suggestion: &str| {
            Err(Diagnostic::new(code, written.span, message, suggestion))
        };
        if Path::new(&*written.text).has_root() || !written.text.ends_with(".whip") {
            let message = format!("\"{written}\" cannot be included");
            let suggestion = "give a path that is relative to this file and ends in `.whip`";
            return refuse(Code::InvalidIncludePath, message, suggestion);
        }
        let Includes { loader, open, loaded, bytes } = &mut self.includes;
        let includer = open.last_mut().expect("an include is in a file");
        let path = tidy_path(&includer.path.with_file_name(&*written.text));
        let identity = identity(&path);
        if !includer.named.insert(identity.clone()) {
            let message = format!("this file already includes \"{written}\"");
            return refuse(Code::DuplicateInclude, message, "remove one of them");
        }
        if open.iter().any(|file| file.identity == identity) {
            let message = format!("\"{written}\" leads back to this file");
            let suggestion = "move what both need to a third file, and include that";
            return refuse(Code::IncludeCycle, message, suggestion);
        }
        if loaded.contains(&identity) || *bytes > SOURCE_BYTES {
            return Ok(());
        }
        if open.len() > NESTING {
            return Err(Diagnostic::too_deep("includes", written.span));
        }
        match loader(&path.to_string_lossy()) {
            Ok(text) => self.read_file(&path, &text, written.span),
            Err(cause) => {
                let message = format!("cannot read `{}`: {cause}", path.display());
                let suggestion = "the path is relative to the file that has the `include`";
                return refuse(Code::UnreadableInclude, message, suggestion);
            }
        }
        Ok(())
    }
}
