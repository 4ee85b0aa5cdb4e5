//! Source text to a syntax tree, an item at a time.

mod errors;
mod expressions;
mod items;
mod node;
mod scan;
mod statements;
mod text;
pub(crate) mod tree;

use crate::diagnostic::{Code, Diagnostic, Diagnostics, Span};
use node::{Built, Grammar, Node, Rule};
use pest::Parser;
use tree::{Annotations, File, Item};

/// The parser takes time in the length of the line to report one, and a line can be the whole file.
const MOST_PARSER_FAILURES: usize = 20;

/// Reads the items that are well formed, and reports the others.
pub(crate) fn parse(source: &str, diagnostics: &mut Diagnostics) -> File {
    scan::check(source, diagnostics);
    let mut reader = Reader::default();
    if diagnostics.has_errors() {
        return reader.file;
    }
    let (mut offset, mut failures) = (0, 0);
    while failures < MOST_PARSER_FAILURES && !diagnostics.is_full() {
        let entry = match Grammar::parse(Rule::entry, &source[offset..]) {
            Ok(mut pairs) => Node { pair: pairs.next().expect("an item or the end"), offset },
            Err(error) => {
                let diagnostic = errors::explain(&error, source, offset);
                offset = next_item(source, offset, diagnostic.source_span.start);
                reader.annotations = Annotations::default();
                diagnostics.push(diagnostic);
                failures += 1;
                continue;
            }
        };
        offset = entry.span().end;
        let at_end = entry.rule() == Rule::EOI;
        if let Err(diagnostic) = reader.read(&if at_end { entry } else { entry.first() }) {
            diagnostics.push(diagnostic);
        }
        if at_end {
            break;
        }
    }
    reader.file
}

/// Where to go on after an error at `error` in the item that starts at `start`.
fn next_item(source: &str, start: usize, error: usize) -> usize {
    let mut depth = 0usize;
    let mut previous_end = start;
    for token in scan::tokens(source, start) {
        let starts_item = token.text == "@"
            || errors::ITEM_KEYWORDS.split(' ').any(|keyword| keyword == token.text);
        // In the middle of a line, a keyword is more likely to be a name.
        let follows_break = source[previous_end..token.span.start].contains('\n')
            || source[..previous_end].ends_with(['}', ']']);
        let closes_workflow = token.text == "}";
        let is_later = token.span.start >= error && previous_end > start;
        if depth == 0 && is_later && (starts_item && follows_break || closes_workflow) {
            return token.span.start;
        }
        match token.text {
            "{" => depth += 1,
            "}" => depth = depth.saturating_sub(1),
            _ => {}
        }
        previous_end = token.span.end;
    }
    source.len()
}

#[derive(Default)]
struct Reader {
    file: File,
    /// Those read since the last item.
    annotations: Annotations,
    /// The workflows whose braces are open. More than one is an error that has been reported.
    open_workflows: usize,
}

impl Reader {
    fn read(&mut self, node: &Node) -> Built<()> {
        match node.rule() {
            Rule::tag => {
                self.annotations.tags.push(node.first().to_name());
                return Ok(());
            }
            Rule::description => {
                let earlier = self.annotations.description.replace(node.last().to_name());
                return earlier.map_or(Ok(()), |earlier| Err(misplaced(earlier.span)));
            }
            _ => {}
        }
        let mut annotations = std::mem::take(&mut self.annotations);
        match node.rule() {
            Rule::EOI => {}
            Rule::workflow => self.open_workflow(node, std::mem::take(&mut annotations))?,
            Rule::workflow_end => {
                self.open_workflows = self.open_workflows.checked_sub(1).ok_or_else(|| {
                    let message = "this `}` closes nothing";
                    Diagnostic::new(Code::UnexpectedToken, node.span(), message, "remove it")
                })?;
            }
            _ => {
                let item = Item { kind: items::item(node, &mut annotations)?, span: node.span() };
                match self.file.workflows.last_mut().filter(|_| self.open_workflows > 0) {
                    Some(workflow) => workflow.items.push(item),
                    None => self.file.shared.push(item),
                }
            }
        }
        let unused = annotations.tags.first().or(annotations.description.as_ref());
        unused.map_or(Ok(()), |annotation| Err(misplaced(annotation.span)))
    }

    fn open_workflow(&mut self, node: &Node, annotations: Annotations) -> Built<()> {
        let nested = self.open_workflows > 0;
        self.open_workflows += usize::from(node.find(Rule::open_brace).is_some());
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
        self.file.workflows.push(items::workflow(node, annotations)?);
        Ok(())
    }
}

fn misplaced(span: Span) -> Diagnostic {
    let message = "this annotation has nothing to apply to";
    let suggestion = "tags and one description go before a workflow, table, rule or assertion";
    Diagnostic::new(Code::MisplacedAnnotation, span, message, suggestion)
}

pub(crate) fn read(
    source: &str,
    path: &str,
    _: crate::Loader,
    sources: &mut crate::Sources,
    diagnostics: &mut Diagnostics,
) -> File {
    let mut file = parse(&sources.add_file(path, source).text, diagnostics);
    crate::expand::expand(&mut file, diagnostics);
    file
}
