//! Source text to a syntax tree, with includes read and patterns applied.

pub(crate) mod constructs;
mod errors;
mod expressions;
mod format;
mod include;
mod items;
pub(crate) mod outline;
mod parser;
mod pattern;
mod scan;
mod source;
mod statements;
mod template;
mod test_block;
pub(crate) mod tree;

use crate::Loader;
use crate::diagnostic::{Code, Diagnostic, Diagnostics, Span};
use crate::sources::{SourceText, Sources};
use include::Includes;
use parser::{Built, Node, Rule};
use pattern::Patterns;
use tree::{Annotations, File, Item};

/// Reads the items that are well formed, and reports the others.
pub(crate) fn read(
    source: &str,
    path: &str,
    loader: Loader,
    sources: &mut Sources,
    diagnostics: &mut Diagnostics,
) -> File {
    let mut reader = Reader::new(loader, sources, diagnostics);
    reader.read_file(path.as_ref(), source, Span::default());
    if !reader.diagnostics.has_errors() {
        reader.apply_patterns();
    }
    reader.file
}

/// Lays out one file, whose includes are not read, or gives its errors of syntax.
pub(crate) fn format(source: &str) -> Result<String, Vec<Diagnostic>> {
    let (mut sources, mut diagnostics) = (Sources::default(), Diagnostics::default());
    let loader = |_: &str| Ok(String::new());
    Reader::new(&loader, &mut sources, &mut diagnostics).read_file(
        "".as_ref(),
        source,
        Span::default(),
    );
    if diagnostics.has_errors() {
        return Err(diagnostics.into_sorted());
    }
    let text = SourceText { text: crate::normalize(source).into(), base: 0 };
    format::format(&text).map_err(|too_large| vec![too_large])
}

struct Reader<'a> {
    file: File,
    includes: Includes<'a>,
    patterns: Patterns,
    items_read: usize,
    sources: &'a mut Sources,
    diagnostics: &'a mut Diagnostics,
}

/// What the reader remembers between the items of one text.
#[derive(Default)]
struct Context {
    /// The tags and the description that wait for the next item.
    annotations: Annotations,
    /// How many workflows have their braces open. More than one is an error, already reported.
    open_workflows: usize,
    /// The position of the workflow that items go to.
    owner: Option<usize>,
    /// In the copy of a pattern, the `order` of its `apply`, which all its items share.
    applied_at: Option<usize>,
}

impl<'a> Reader<'a> {
    fn new(loader: Loader<'a>, sources: &'a mut Sources, diagnostics: &'a mut Diagnostics) -> Self {
        let (file, patterns, includes) =
            (File::default(), Patterns::default(), Includes::new(loader));
        Self { file, includes, patterns, items_read: 0, sources, diagnostics }
    }

    fn read_text(&mut self, text: &SourceText, mut context: Context) {
        let mut lexical = Diagnostics::default();
        scan::check(&text.text, &mut lexical);
        if lexical.has_errors() {
            let found = lexical.into_sorted().into_iter();
            return found.for_each(|found| self.diagnostics.push(found.shifted(text.base)));
        }
        for entry in parser::entries(text) {
            if let Err(diagnostic) = entry.and_then(|node| self.read_entry(&node, &mut context)) {
                context.annotations = Annotations::default();
                self.diagnostics.push(diagnostic);
            }
            if self.diagnostics.is_full() {
                return;
            }
        }
    }

    fn read_entry(&mut self, node: &Node, context: &mut Context) -> Built<()> {
        match node.rule() {
            Rule::tag => {
                context.annotations.tags.push(node.first().to_name());
                return Ok(());
            }
            Rule::description => {
                let earlier = context.annotations.description.replace(node.last().to_name());
                return earlier.map_or(Ok(()), |earlier| Err(misplaced(earlier.span)));
            }
            _ => {}
        }
        let mut annotations = std::mem::take(&mut context.annotations);
        self.items_read += 1;
        let order = context.applied_at.unwrap_or(self.items_read);
        match node.rule() {
            Rule::EOI => {}
            Rule::pattern_input if context.applied_at.is_some() => {}
            Rule::pattern_input => {
                let (message, suggestion) =
                    ("only a pattern has such an input", "write `input NAME TYPE`");
                return Err(Diagnostic::new(
                    Code::UnexpectedToken,
                    node.span(),
                    message,
                    suggestion,
                ));
            }
            _ if context.applied_at.is_some() && !pattern::may_hold(node) => {
                return Err(pattern::forbidden(node.first_token()));
            }
            Rule::workflow => {
                self.open_workflow(node, std::mem::take(&mut annotations), context)?
            }
            Rule::workflow_end => {
                context.open_workflows =
                    context.open_workflows.checked_sub(1).ok_or_else(|| {
                        let message = "this `}` closes nothing";
                        Diagnostic::new(Code::UnexpectedToken, node.span(), message, "remove it")
                    })?;
                context.owner = context.owner.filter(|_| context.open_workflows > 0);
            }
            Rule::include if context.open_workflows > 0 => {
                let message = "an `include` cannot be inside a workflow's braces";
                let suggestion = "move it to the top level";
                return Err(Diagnostic::new(
                    Code::UnexpectedToken,
                    node.span(),
                    message,
                    suggestion,
                ));
            }
            Rule::include => self.include(&node.last().to_name())?,
            Rule::pattern_item => self.patterns.declare(node, context.owner, self.diagnostics),
            Rule::apply => self.patterns.note_application(node, context.owner, order),
            _ => {
                let kind = items::item(node, &mut annotations)?;
                let item = Item { kind, span: node.span(), order };
                match context.owner {
                    Some(position) => self.file.workflows[position].items.push(item),
                    None => self.file.shared.push(item),
                }
            }
        }
        let unused = annotations.tags.first().or(annotations.description.as_ref());
        unused.map_or(Ok(()), |annotation| Err(misplaced(annotation.span)))
    }

    fn open_workflow(
        &mut self,
        node: &Node,
        annotations: Annotations,
        context: &mut Context,
    ) -> Built<()> {
        let nested = context.open_workflows > 0;
        context.open_workflows += usize::from(node.find(Rule::open_brace).is_some());
        if nested {
            let message = "a workflow cannot be declared inside another";
            let suggestion = "close the enclosing workflow with `}` first";
            return Err(Diagnostic::new(
                Code::UnexpectedToken,
                node.name().span,
                message,
                suggestion,
            ));
        }
        let workflow = items::workflow(node, annotations, self.items_read)?;
        context.owner = workflow.braced.then_some(self.file.workflows.len());
        self.file.workflows.push(workflow);
        Ok(())
    }
}

fn misplaced(span: Span) -> Diagnostic {
    let message = "this annotation has nothing to apply to";
    let suggestion =
        "tags and one description go before a workflow, table, rule, flow or assertion";
    Diagnostic::new(Code::MisplacedAnnotation, span, message, suggestion)
}
