//! An adapter's front end: its `check` must accept every valid program, and the IR that its
//! `compile` gives must behave as ours does.

use super::beside::Beside;
use super::protocol::{Request, Source, Translated, line};
use super::{Adapter, Fault, FaultKind};
use crate::features::Feature;
use crate::judge::unlike;
use serde_json::json;
use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;
use whip_core::command::Command;
use whip_core::ir::Program;
use whip_core::kernel::Kernel;
use whip_core::value::Value;

const OPENING_FIRINGS: u64 = 50;

/// As many programs as a generated case can have.
const REMEMBERED: usize = 4;

/// The adapter's IR for each program of one case, and the first fault in any of them.
pub struct Translation {
    adapter: Adapter,
    source: Source,
    /// Our IR and theirs. The first is the case's own program.
    known: RefCell<Vec<(Arc<Program>, Arc<Program>)>>,
    pub(super) fault: RefCell<Option<Fault>>,
}

impl Adapter {
    /// Fails unless `check` accepts a source that is valid.
    pub fn accepts(&self, source: Source) -> Result<(), Fault> {
        let verdict = self.check(source)?;
        if verdict.accepted { Ok(()) } else { Err(rejected("check", &verdict.errors)) }
    }

    /// Has the adapter compile the valid sources of a case, each of which comes with our IR.
    pub fn translate(&self, valid: &[(Source, Arc<Program>)]) -> Result<Rc<Translation>, Fault> {
        let both = |(source, ours): &(Source, Arc<Program>)| {
            Ok((ours.clone(), self.compile(source, ours)?))
        };
        let known = valid.iter().map(both).collect::<Result<Vec<_>, Fault>>()?.into();
        let source = valid.first().map(|it| it.0.clone()).unwrap_or_default();
        Ok(Rc::new(Translation { adapter: self.clone(), source, known, fault: None.into() }))
    }

    /// Gives `ours` itself if the adapter's IR is the same.
    fn compile(&self, source: &Source, ours: &Arc<Program>) -> Result<Arc<Program>, Fault> {
        self.require([Feature::Compile].into())?;
        let shared = &mut *self.shared();
        if let Some((_, theirs)) = shared.compiled.iter().find(|it| Arc::ptr_eq(&it.0, ours)) {
            return Ok(theirs.clone());
        }
        let Translated { program, errors } =
            shared.link.ask(&line(&Request::Compile(source.clone())))?;
        let program = program.ok_or_else(|| rejected("compile", &errors))?;
        let theirs = Program::from_json(&program.to_string())
            .map_err(|error| Fault::new(FaultKind::Protocol, "ir.malformed", error.to_string()))?;
        let theirs = if theirs == **ours {
            ours.clone()
        } else {
            compare_declarations(ours, &theirs).map(|()| Arc::new(theirs))?
        };
        shared.compiled.truncate(REMEMBERED - 1);
        shared.compiled.insert(0, (ours.clone(), theirs.clone()));
        Ok(theirs)
    }
}

fn rejected(request: &str, codes: &[String]) -> Fault {
    let (cause, with) = match codes.first() {
        Some(code) => (format!("rejected.{code:.80}"), format!(", with {}", codes.join(", "))),
        None => ("rejected".into(), String::new()),
    };
    Fault::difference(cause, format!("`{request}` rejects a valid program{with}"))
}

/// Only providers and reports read these parts, so no run on a kernel could show a mistake in them.
fn compare_declarations(ours: &Program, theirs: &Program) -> Result<(), Fault> {
    let parts = |program: &Program| {
        [
            ("workflow", json!(program.workflow)),
            ("agents", json!(program.agents)),
            ("resources", json!(program.resources)),
            ("children", json!(Vec::from_iter(program.children.keys()))),
        ]
    };
    for ((part, expected), (_, got)) in parts(ours).into_iter().zip(parts(theirs)) {
        if expected != got {
            let what = format!("the `{part}` of the IR is not that of the source");
            return Err(unlike(format!("ir.{part}"), &what, &expected, &got));
        }
    }
    let mut children = ours.children.values().zip(theirs.children.values());
    children.try_for_each(|(ours, theirs)| compare_declarations(ours, theirs))
}

impl Translation {
    /// Whether the adapter gave our own IR for each program so far, which then needs no run.
    pub fn is_ours(&self) -> bool {
        self.known.borrow().iter().all(|(ours, theirs)| Arc::ptr_eq(ours, theirs))
    }

    pub fn has_failed(&self) -> bool {
        self.fault.borrow().is_some()
    }

    /// Runs the first moves of a program that has no schedule, and need not come to rest.
    pub fn open(self: &Rc<Self>, program: Arc<Program>, input: Value) {
        let start = Command::Start { instance: "ins_1".into(), version: "ver_1".into(), input };
        let mut kernel = self.kernel(program);
        for command in [start, Command::Step { now: 0, limit: OPENING_FIRINGS }, Command::Assert] {
            // A refusal is an answer like any other, and both oracles must give it.
            let _ = kernel.execute(&command, &mut vec![]);
        }
    }

    /// A kernel for our `program`, which runs the adapter's IR for it alongside.
    pub fn kernel(self: &Rc<Self>, program: Arc<Program>) -> Box<dyn Kernel> {
        Box::new(Beside::new(self.clone(), program))
    }

    /// Ends the case with the first fault of its kernels.
    pub fn conclude(&self) -> Result<(), Fault> {
        self.fault.take().map_or(Ok(()), Err)
    }

    /// A child comes from the IR of the program that lists it, and a revision is compiled anew.
    pub(super) fn theirs(&self, program: &Program) -> Result<Arc<Program>, Fault> {
        let is_it = |ours: &Program| is_same_to_a_kernel(ours, program);
        for (ours, theirs) in self.known.borrow().iter().rev() {
            if is_it(ours) {
                return Ok(theirs.clone());
            }
            if ours.children.get(&program.workflow).is_some_and(is_it) {
                return Ok(theirs.children[&program.workflow].clone().into());
            }
        }
        let source = self.source.with_program(is_it, &program.workflow);
        let ours = source.compile().program.filter(is_it);
        // A schedule can give IR that no source of the case compiles to.
        let Some(ours) = ours.map(Arc::new) else { return Ok(program.clone().into()) };
        let theirs = self.adapter.compile(&source, &ours)?;
        self.known.borrow_mut().push((ours, theirs.clone()));
        Ok(theirs)
    }
}

/// The runtime adds to a program before it runs it: lines for messages, grants, and children.
fn is_same_to_a_kernel(left: &Program, right: &Program) -> bool {
    let bare = |program: &Program| {
        let (resources, children) = Default::default();
        let mut program = Program { resources, children, ..program.clone() };
        program.rules.iter_mut().for_each(|rule| rule.lines.clear());
        program
    };
    left.workflow == right.workflow && bare(left) == bare(right)
}
