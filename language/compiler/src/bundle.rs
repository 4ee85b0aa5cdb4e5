//! The workflows of a file: which is the root, and which items each one has.

use crate::diagnostic::wording::quoted;
use crate::diagnostic::{Code, Diagnostics, Span};
use crate::expand::Budget;
use crate::syntax::tree::{File, Item, Name};
use std::collections::HashSet;

/// Roughly the source text that makes one part of a program.
const BYTES_PER_PART: usize = 4;

/// Whether it is clear which workflows there are, and whose each item is. Reports it if not.
pub(crate) fn check(file: &File, diagnostics: &mut Diagnostics) -> bool {
    if file.workflows.is_empty() {
        let suggestion = "start the file with `workflow Name`";
        let message = "the file declares no workflow";
        diagnostics.report(Code::MissingWorkflow, Span::default(), message, suggestion);
    } else if let Some(second) = file.workflows.get(1)
        && file.workflows.iter().any(|workflow| !workflow.braced)
    {
        let message = "a workflow without braces must be the only one in its program";
        let suggestion = "write each as `workflow Name { … }`";
        diagnostics.report(Code::CardinalityConflict, second.name.span, message, suggestion);
    } else {
        let mut seen = HashSet::new();
        for workflow in file.workflows.iter().filter(|workflow| !seen.insert(&workflow.name.text)) {
            crate::declare::report_duplicate("workflow", &workflow.name, diagnostics);
        }
    }
    !diagnostics.has_errors()
}

/// The position of the workflow named `wanted`, or of the only one.
pub(crate) fn root(
    file: &File,
    wanted: Option<&str>,
    diagnostics: &mut Diagnostics,
) -> Option<usize> {
    let first = file.workflows.first()?;
    let names = || file.workflows.iter().map(|workflow| &workflow.name.text);
    if let (Some(second), None) = (file.workflows.get(1), wanted) {
        let message = "the file has several workflows, and none is chosen as the root";
        let suggestion = format!("pass `--root` with {}", quoted(names(), "or"));
        diagnostics.report(Code::AmbiguousRootWorkflow, second.name.span, message, suggestion);
    }
    let wanted = wanted.unwrap_or(&first.name.text);
    let position = names().position(|name| **name == *wanted);
    if position.is_none() {
        let name = Name { text: wanted.into(), span: first.name.span };
        let message = format!("the root `{name}` is not a workflow of this file");
        diagnostics.unknown(Code::UnknownWorkflow, &name, message, names(), "");
    }
    position
}

/// The shared items and the workflow's own, in source order. `None` if checking must stop.
pub(crate) fn items<'f>(
    file: &'f File,
    position: usize,
    budget: &mut Budget,
    diagnostics: &mut Diagnostics,
) -> Option<Vec<&'f Item>> {
    let workflow = &file.workflows[position];
    if diagnostics.is_full() {
        return None;
    }
    if position > 0 {
        let bytes: usize = file.shared.iter().map(|item| item.span.end - item.span.start).sum();
        budget.spend(bytes / BYTES_PER_PART, workflow.name.span, diagnostics).then_some(())?;
    }
    let mut items: Vec<&Item> = file.shared.iter().chain(&workflow.items).collect();
    items.sort_by_key(|item| item.order);
    Some(items)
}
