//! The fields of a record, a terminal or a variant, and what `from` copies into them.

use super::{Lowerer, Typed, constant};
use crate::declare::report_repeated;
use crate::diagnostic::wording::quoted;
use crate::diagnostic::{Code, Span};
use crate::syntax::tree::{Name, Payload};
use crate::types::{Shape, Type};
use indexmap::IndexMap;
use std::collections::HashSet;
use whip_core::Text;
use whip_core::ir::Expr;
use whip_core::value::Value;

impl Lowerer<'_> {
    /// The fields of a payload for the class or variant named `owner`, with `from` written out.
    pub(super) fn fields(&mut self, owner: &Text, payload: &Payload) -> Vec<(Text, Expr)> {
        self.fields_but(owner, payload, None)
    }

    pub(super) fn fields_but(
        &mut self,
        owner: &Text,
        payload: &Payload,
        skipped: Option<&str>,
    ) -> Vec<(Text, Expr)> {
        let shape = self.declarations.shapes[owner].clone();
        let source = payload.from.as_ref().map(|name| (name, self.copy_source(name)));
        let mut fields = IndexMap::new();
        if let Some((from, source)) = &source {
            let written: HashSet<&Text> =
                payload.fields.iter().map(|(name, _)| &name.text).collect();
            if !self.spend(shape.fields.len(), from.span) {
                return Vec::new();
            }
            for (name, field) in shape.fields.iter().filter(|(name, _)| !written.contains(name)) {
                if self.has_field(&source.ty, name) {
                    let name = Name { text: name.clone(), span: from.span };
                    fields.insert(name.text.clone(), self.copy(source, &name, &field.ty));
                }
            }
        }
        let mut copied: Vec<Expr> = fields.values().cloned().collect();
        let mut is_misspelled = false;
        for (name, value) in payload.fields.iter().filter(|(it, _)| Some(&*it.text) != skipped) {
            let Some(field) = shape.fields.get(&name.text) else {
                let message = format!("`{owner}` has no field `{name}`");
                self.diagnostics.unknown(
                    Code::UnknownField,
                    name,
                    message,
                    shape.fields.keys(),
                    "remove it",
                );
                is_misspelled = true;
                continue;
            };
            let value = match (value, &source) {
                (Some(written), _) => {
                    let value = self.fit(written, &field.ty);
                    self.scope.noted.value(&value, Some(&name.text), written.span);
                    value
                }
                (None, Some((_, source))) => {
                    let value = self.copy(source, name, &field.ty);
                    copied.push(value.clone());
                    value
                }
                (None, None) => unreachable!("only a `from` block has fields without values"),
            };
            if fields.insert(name.text.clone(), value).is_some() {
                report_repeated("field", name, self.diagnostics);
            }
        }
        if !copied.is_empty() {
            self.scope.noted.read(&[copied.into()]);
        }
        if !is_misspelled && !self.diagnostics.is_full() {
            self.check_complete(owner, &shape, &fields, payload.span);
        }
        fields.into_iter().collect()
    }

    fn copy_source(&mut self, name: &Name) -> Typed {
        let source = self.binding(name);
        if source.ty.present().all(|member| matches!(member, Type::Object(_))) {
            return source;
        }
        let message = format!("`{name}` is `{}`, which has no fields to copy", source.ty);
        self.report(Code::Mismatch, name.span, message, format!("remove `from {name}`"))
    }

    fn has_field(&self, ty: &Type, name: &str) -> bool {
        ty.members().iter().any(|member| match member {
            Type::Object(shape) => self.declarations.shapes[shape].fields.contains_key(name),
            _ => *member == Type::Any,
        })
    }

    fn copy(&mut self, source: &Typed, name: &Name, wanted: &Type) -> Expr {
        let Typed { ir, ty, .. } = self.field(source.clone(), name);
        if !self.declarations.may_fit(&ty, wanted) {
            let message = format!("the copied field `{name}` is `{ty}`, and must be `{wanted}`");
            self.report(
                Code::Mismatch,
                name.span,
                message,
                format!("give `{name}` a value of its own"),
            );
        }
        self.scope.noted.value(&ir, Some(&name.text), name.span);
        ir
    }

    fn check_complete(
        &mut self,
        owner: &str,
        shape: &Shape,
        given: &IndexMap<Text, Expr>,
        span: Span,
    ) {
        let holds = |name: &Text, literal: &str| {
            given.get(name).and_then(constant).and_then(Value::as_str) == Some(literal)
        };
        let missing: Vec<&Text> =
            (shape.required.iter().filter_map(|at| shape.fields.get_index(*at)))
                .filter(|(_, field)| {
                    field.condition.as_ref().is_none_or(|when| holds(&when.field, &when.literal))
                })
                .map(|(name, _)| name)
                .filter(|name| !given.contains_key(*name))
                .collect();
        if let Some(first) = missing.first() {
            let message = format!("this `{owner}` lacks {}", quoted(&missing, "and"));
            let suggestion =
                format!("add `{first}` with a value of type `{}`", shape.fields[*first].ty);
            self.report(Code::MissingRequiredField, span, message, suggestion);
        }
    }
}
