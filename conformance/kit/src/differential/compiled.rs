//! Compiles a case's programs. Cases in a row mostly have the same ones, as do the steps of a
//! shrinking, so each thread remembers its last few.

use super::{DivergenceKind, Recording, root};
use std::cell::RefCell;
use std::sync::Arc;
use whip_core::ir::Program;
use whip_engine::lockstep::difference;

/// A thread remembers twice as many programs as a generated case can have.
const REMEMBERED: usize = 8;

/// This follows the program's number in the report of one that does not compile.
pub(super) const REJECTED: &str = " is rejected\n";

thread_local! {
    /// The one last used comes first.
    static RECENT: RefCell<Vec<(String, Arc<Program>)>> = const { RefCell::new(Vec::new()) };
}

type Compiled<T> = Result<T, (DivergenceKind, String)>;

pub fn programs(case: &Recording) -> Compiled<Vec<Arc<Program>>> {
    let program = |(number, source): (usize, &String)| {
        RECENT.with_borrow_mut(|recent| {
            let entry = match recent.iter().position(|(known, _)| known == source) {
                Some(at) => recent.remove(at),
                None => (source.clone(), compile(number, source)?),
            };
            recent.truncate(REMEMBERED - 1);
            recent.insert(0, entry);
            Ok(recent[0].1.clone())
        })
    };
    (1..).zip(&case.sources).map(program).collect()
}

fn compile(number: usize, source: &str) -> Compiled<Arc<Program>> {
    let compiled = whip_compiler::compile(source, root(source));
    compiled.program.map(Arc::new).ok_or_else(|| {
        let errors: Vec<_> = compiled.diagnostics.into_iter().filter(|it| it.is_error()).collect();
        let errors = whip_compiler::render(&errors, "program", source, false);
        (DivergenceKind::Rejection, format!("program {number}{REJECTED}{errors}"))
    })
}

/// The IR reads back from its JSON form unchanged.
pub(super) fn check_ir(program: &Program) -> Result<(), String> {
    let read = Program::from_json(&program.to_json()).map_err(|error| error.to_string())?;
    difference("the IR", ("compiled", program), ("read from JSON", &read)).map_or(Ok(()), Err)
}
