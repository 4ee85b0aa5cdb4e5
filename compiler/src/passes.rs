//! Takes every workflow of a parsed bundle through the passes.

use crate::diagnostic::Diagnostics;
use crate::syntax::tree::File;
use crate::{Options, bundle, declare, expand, graph, lower};
use whip_core::ir::Program;
use whip_core::scenario::Scenario;

pub(crate) fn program(
    file: &File,
    options: &Options,
    diagnostics: &mut Diagnostics,
) -> Option<Program> {
    let root = bundle::root(file, options.root, diagnostics);
    let mut budget = expand::Budget::default();
    let mut chosen = None;
    for (position, workflow) in file.workflows.iter().enumerate() {
        let items = bundle::items(file, position, &mut budget, diagnostics)?;
        let declarations = declare::declare(&items, diagnostics);
        let (program, spans) =
            lower::lower(workflow, &items, declarations, &mut budget, diagnostics);
        graph::check(&program, &spans, diagnostics);
        if root == Some(position) {
            chosen = Some(program);
        }
    }
    chosen
}

/// The grammar has no `test` block yet, so a program that compiles has none.
pub(crate) fn scenarios(
    file: &File,
    options: &Options,
    diagnostics: &mut Diagnostics,
) -> Option<Vec<Scenario>> {
    program(file, options, diagnostics).map(|_| Vec::new())
}
