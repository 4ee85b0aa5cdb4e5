//! Child workflows: `invoke`, milestones and grants.

use super::effect::Operation;
use super::sites::Nature;
use super::{Lowerer, array, object, string};
use crate::declare::{Interface, builtin, one_of};
use crate::diagnostic::Code;
use crate::syntax::tree::{Grant, Name, Payload};
use crate::types::Type;
use std::collections::HashSet;
use whip_core::catalogue::{FileOperation, Kind};
use whip_core::ir::{self, Expr};

impl Lowerer<'_> {
    pub(super) fn invoke(&mut self, name: &Name, input: &Payload, grants: &[Grant]) -> Operation {
        let workflows = self.surroundings.workflows;
        let child = workflows.get(&name.text);
        if child.is_none() {
            let message = format!("there is no workflow `{name}`");
            self.diagnostics.unknown(Code::UnknownWorkflow, name, message, workflows.keys(), "");
        }
        self.links.invokes.push(name.clone());
        let input = [
            ("input", child.and_then(|child| self.start_input(child, input))),
            ("grants", self.grants(grants, child)),
        ];
        Operation {
            success: child.map_or(Type::Any, |child| child.success.clone()),
            failure: child.map_or(Type::Any, |child| child.failure.clone()),
            nature: Nature::Invoke(name.text.clone()),
            ..Operation::new(Kind::Invoke, Some(name.text.clone()), input)
        }
    }

    /// Checks fields against a workflow's inputs, whose types become known here.
    pub(super) fn start_input(&mut self, workflow: &Interface, input: &Payload) -> Option<Expr> {
        if !self.declarations.shapes.contains_key(&workflow.input) {
            self.spend(workflow.shapes.len(), input.span);
            self.declarations.shapes.extend(workflow.shapes.iter().cloned());
        }
        let inputs = &self.declarations.shapes[&workflow.input].fields;
        let Some((extra, _)) =
            input.fields.iter().find(|(name, _)| !inputs.contains_key(&name.text))
        else {
            return Some(object(self.fields(&workflow.input, input)));
        };
        let message = format!("`{}` has no input `{extra}`", workflow.written.name);
        self.diagnostics.unknown(Code::UnexpectedField, extra, message, inputs.keys(), "remove it");
        None
    }

    /// The list for a request's input, if there are any. A child may declare the store itself.
    pub(super) fn grants(&mut self, grants: &[Grant], child: Option<&Interface>) -> Option<Expr> {
        let (mut listed, mut seen) = (Vec::new(), HashSet::new());
        for Grant { resource, operations } in grants {
            if !seen.insert(&resource.text) {
                let message = format!("access to `{resource}` is already given");
                self.report(
                    Code::DuplicateGrant,
                    resource.span,
                    message,
                    "list all its operations in one block",
                );
            }
            if operations.is_empty() {
                let message = format!("this grant on `{resource}` allows nothing");
                self.report(
                    Code::MissingRequirement,
                    resource.span,
                    message,
                    "list an operation, such as `read [\"docs/**\"]`",
                );
            }
            let is_store = self.declarations.resources.file_stores.contains_key(&resource.text)
                || child.is_some_and(|child| child.file_stores.contains(&resource.text));
            for (operation, globs) in operations {
                if is_store {
                    one_of(
                        Code::InvalidGrantOperation,
                        operation,
                        &FileOperation::ALL.map(FileOperation::word),
                        self.diagnostics,
                    );
                }
                listed.push(object(vec![
                    ("resource".into(), string(resource.text.clone())),
                    ("operation".into(), string(operation.text.clone())),
                    (
                        "globs".into(),
                        array(globs.iter().map(|glob| string(glob.text.clone())).collect()),
                    ),
                ]));
            }
        }
        (!listed.is_empty()).then(|| array(listed))
    }

    pub(super) fn milestone(&mut self, name: &Name, class: Option<&Name>, payload: &Payload) {
        let payload = match class {
            Some(class) if !self.declarations.check_class(class, self.diagnostics) => return,
            Some(class) => self.fitted(&class.text, payload),
            None if payload.from.is_some() => {
                let message = "`from` needs to know which fields to copy";
                self.report(Code::MissingRequirement, payload.span, message, "add `of CLASS`").ir
            }
            None => object(self.entries(payload, &Type::Any)),
        };
        self.declarations.classes.insert(builtin::MILESTONE.into());
        let fields = vec![("name".into(), string(name.text.clone())), ("payload".into(), payload)];
        self.emit(ir::Statement::Record { class: builtin::MILESTONE.into(), fields });
    }
}
