//! The WhippleScript compiler: source to checked IR.
//!
//! The passes, in order: `syntax` reads the text with its includes and applies patterns, `passes`
//! gives each workflow its items, `declare` resolves their types, `lower` checks and translates the
//! rules, `graph` checks how rules and workflows feed each other, `sure` finds each value for
//! which a commit may be discarded, and `unsure` warns of those.

mod declare;
mod diagnostic;
mod expand;
mod graph;
mod lower;
mod passes;
mod report;
mod sources;
mod syntax;
mod types;
mod unsure;

pub use diagnostic::{Diagnostic, Severity, Span, render};
pub use report::{Dependency, EffectLowering, RuleLowering, lowering};
#[doc(hidden)]
pub use {
    report::draw,
    sources::{Position, tidy_path},
    syntax::outline::{GRAMMAR, Parsed},
};

use diagnostic::Diagnostics;
use sources::Sources;
use std::borrow::Cow;
use std::collections::BTreeSet;
use syntax::tree::{File, ItemKind};
use whip_core::ir::notes::Place;
use whip_core::ir::{Program, Workflow};
use whip_core::scenario::Scenario;
use whip_package::Package;

/// Enough for every pass at the nesting limit, even in a debug build.
const STACK_BYTES: usize = 32 << 20;

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Compiled {
    /// `None` exactly when one of the diagnostics is an error.
    pub program: Option<Program>,
    /// In source order: at most 100 errors and 100 warnings.
    pub diagnostics: Vec<Diagnostic>,
}

/// Checks every workflow of `source` and lowers the one named `root`, or the only one.
///
/// It reads no file, so the source can have no `include`, and can `use` only `std.` packages.
pub fn compile(source: &str, root: Option<&str>) -> Compiled {
    Bundle::read(source, "", &no_files).compile(&Options { root, ..Options::default() })
}

/// Every workflow of `source`, as the flow checker takes them. Like [`compile`], it reads no file.
#[doc(hidden)]
pub fn workflows(source: &str) -> Result<Vec<Workflow>, Vec<Diagnostic>> {
    let bundle = Bundle::read(source, "", &no_files);
    let root = bundle.first_workflow();
    let (compiled, diagnostics) = bundle.compile_all(&Options { root, ..Options::default() });
    compiled.map(|(_, workflows)| workflows).ok_or(diagnostics)
}

/// Lays `source` out as `whip fmt` does, or gives its errors of syntax.
///
/// The result compiles to the same program. Names and types are not checked, and no file is read.
pub fn format(source: &str) -> Result<String, Vec<Diagnostic>> {
    with_stack(|| syntax::format(source))
}

/// The grammar's parse of each item of a [normalized](normalize) text, if all of it parses.
#[doc(hidden)]
pub fn outline(text: &str) -> Option<Vec<Parsed>> {
    with_stack(|| syntax::outline::outline(text))
}

fn no_files(_: &str) -> Result<String, String> {
    Err("this source does not come from a file".into())
}

/// Gives the text of the file at a path, or the reason why it cannot.
#[doc(hidden)]
pub type Loader<'a> = &'a dyn Fn(&str) -> Result<String, String>;

#[doc(hidden)]
#[derive(Clone, Copy, Default)]
pub struct Options<'a> {
    pub root: Option<&'a str>,
    /// Those of the lock.
    pub packages: &'a [Package],
    /// Under the hosted profile, the names in the script manifest.
    pub hosted_scripts: Option<&'a BTreeSet<String>>,
    /// Whether the rules say where their statements were written.
    pub lines: bool,
}

/// A program's file and those that it includes, parsed.
#[doc(hidden)]
pub struct Bundle {
    file: File,
    sources: Sources,
    diagnostics: Diagnostics,
}

impl Bundle {
    /// Parses `source`, which is the text of the file at `path`.
    pub fn read(source: &str, path: &str, loader: Loader) -> Self {
        let (mut sources, mut diagnostics) = (Sources::default(), Diagnostics::default());
        let file =
            with_stack(|| syntax::read(source, path, loader, &mut sources, &mut diagnostics));
        Self { file, sources, diagnostics }
    }

    /// The normalized text of all its files. With no include, that is `normalize(source)`.
    pub fn text(&self) -> String {
        self.sources.whole_text()
    }

    pub fn first_workflow(&self) -> Option<&str> {
        self.file.workflows.first().map(|workflow| &*workflow.name.text)
    }

    /// The packages that it uses and that are not built in.
    pub fn third_party_packages(&self) -> BTreeSet<&str> {
        let used = self.file.items().filter_map(|item| match &item.kind {
            ItemKind::Use(name) => Some(&*name.text),
            _ => None,
        });
        used.filter(|name| !whip_package::is_standard(name)).collect()
    }

    pub fn compile(&self, options: &Options) -> Compiled {
        let (program, diagnostics) =
            self.run(|file, found| passes::program(file, &self.sources, options, found));
        Compiled { program, diagnostics }
    }

    /// The root's program and every workflow, or `None` if one of the diagnostics is an error.
    pub fn compile_all(
        &self,
        options: &Options,
    ) -> (Option<(Program, Vec<Workflow>)>, Vec<Diagnostic>) {
        self.run(|file, found| passes::program_and_workflows(file, &self.sources, options, found))
    }

    /// Every workflow as it was lowered, errors or not, so that another checker can judge a refused
    /// program. After an error the IR may be invalid, or lack parts. It must never be run.
    pub fn lower_in_spite_of_errors(&self, options: &Options) -> (Vec<Workflow>, Vec<Diagnostic>) {
        let mut lowered = Vec::new();
        let (_, diagnostics) = self.run(|file, found| {
            let compiled = passes::program_and_workflows(file, &self.sources, options, found);
            compiled.map(|(_, workflows)| lowered = workflows)
        });
        (lowered, diagnostics)
    }

    /// Where a place of its workflows' notes is.
    pub fn position(&self, place: Place) -> Position {
        self.sources.position(place)
    }

    /// Its `test` blocks, or `None` if one of the diagnostics is an error.
    pub fn scenarios(&self, options: &Options) -> (Option<Vec<Scenario>>, Vec<Diagnostic>) {
        self.run(|file, found| passes::scenarios(file, options, found))
    }

    /// Like [`render`], for diagnostics in any of its files.
    pub fn render(&self, diagnostics: &[Diagnostic], color: bool) -> String {
        self.sources.render(diagnostics, color)
    }

    fn run<T>(
        &self,
        passes: impl FnOnce(&File, &mut Diagnostics) -> Option<T>,
    ) -> (Option<T>, Vec<Diagnostic>) {
        let mut diagnostics = self.diagnostics.clone();
        // An item that could not be read would make every use of it an error too.
        let is_read = !diagnostics.has_errors();
        let result = is_read.then(|| with_stack(|| passes(&self.file, &mut diagnostics))).flatten();
        let result = result.filter(|_| !diagnostics.has_errors());
        (result, self.sources.locate(diagnostics.into_sorted()))
    }
}

fn with_stack<T>(work: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(STACK_BYTES, STACK_BYTES, work)
}

/// Drops a leading byte order mark and ends every line with LF. Spans count bytes of this text.
pub fn normalize(source: &str) -> Cow<'_, str> {
    let source = source.strip_prefix('\u{feff}').unwrap_or(source);
    if source.contains('\r') {
        source.replace("\r\n", "\n").replace('\r', "\n").into()
    } else {
        source.into()
    }
}
