//! Resolves written types, and the fields of classes and variants.

use super::{Declarations, builtin, report_repeated};
use crate::diagnostic::{Code, Diagnostics};
use crate::syntax::tree::{self, Item, ItemKind, Name, TypeKind};
use crate::types::{Closed, ClosedKind, Field, Shape, Type};
use indexmap::{IndexMap, IndexSet};
use whip_core::Text;
use whip_core::ir::Condition;

const PRIMITIVES: [(&str, Type); 7] = [
    ("string", Type::String),
    ("int", Type::Int),
    ("float", Type::Float),
    ("bool", Type::Bool),
    ("time", Type::Time),
    ("duration", Type::Duration),
    ("null", Type::Null),
];

fn variant_shape(enumeration: &Name, variant: &Name) -> Text {
    format!("{enumeration}.{variant}").into()
}

impl Declarations<'_> {
    pub(super) fn name_types(&mut self, items: &[&Item], diagnostics: &mut Diagnostics) {
        self.shapes = builtin::shapes();
        for item in items {
            let (name, ty) = match &item.kind {
                ItemKind::Class { name, .. } => (name, Type::Object(name.text.clone())),
                ItemKind::Enum { name, variants } => {
                    (name, self.enum_type(name, variants, diagnostics))
                }
                _ => continue,
            };
            self.types.insert(name.text.clone(), ty);
        }
        for name in [builtin::AGENT_TURN, builtin::WORK_ITEM] {
            self.types.entry(name.into()).or_insert_with(|| builtin::object(name));
        }
    }

    fn enum_type(
        &mut self,
        name: &Name,
        variants: &[tree::Variant],
        diagnostics: &mut Diagnostics,
    ) -> Type {
        let kind = ClosedKind::Enum(name.text.clone());
        let mut closed = Closed { kind, names: IndexSet::new(), payloads: IndexMap::new() };
        for tree::Variant { name: variant, fields } in variants {
            if !closed.names.insert(variant.text.clone()) {
                report_repeated("variant", variant, diagnostics);
            } else if fields.is_some() {
                closed.payloads.insert(variant.text.clone(), variant_shape(name, variant));
            }
        }
        self.variants.extend(closed.names.iter().cloned());
        Type::Closed(closed.into())
    }

    pub(super) fn declare_variants(
        &mut self,
        name: &Name,
        variants: &[tree::Variant],
        diagnostics: &mut Diagnostics,
    ) {
        for variant in variants {
            let Some(fields) = &variant.fields else { continue };
            for field in fields.iter().filter(|field| &*field.name.text == "variant") {
                let message = "`variant` holds the name of the variant, so it cannot be a field";
                diagnostics.report(
                    Code::ReservedName,
                    field.name.span,
                    message,
                    "rename the field",
                );
            }
            let shape = self.resolve_fields(fields, diagnostics);
            self.shapes.insert(variant_shape(name, &variant.name), shape.into());
        }
    }

    pub(crate) fn declare_class(
        &mut self,
        name: Text,
        fields: &[tree::Field],
        diagnostics: &mut Diagnostics,
    ) -> Type {
        let shape = self.resolve_fields(fields, diagnostics);
        self.shapes.insert(name.clone(), shape.into());
        self.classes.insert(name.clone());
        Type::Object(name)
    }

    pub(super) fn resolve_fields(
        &mut self,
        written: &[tree::Field],
        diagnostics: &mut Diagnostics,
    ) -> Shape {
        let mut fields = IndexMap::new();
        for field in written {
            let ty = self.resolve(&field.ty, diagnostics);
            let condition = field.condition.as_ref().map(|(field, literal)| Condition {
                field: field.text.clone(),
                literal: literal.text.clone(),
            });
            if fields.contains_key(&field.name.text) {
                report_repeated("field", &field.name, diagnostics);
            } else {
                fields.insert(field.name.text.clone(), Field { ty, key: field.key, condition });
            }
        }
        if let Some(second) = written.iter().filter(|field| field.key).nth(1) {
            let message = "a class has at most one `@key` field";
            diagnostics.report(
                Code::CardinalityConflict,
                second.name.span,
                message,
                "keep one `@key`",
            );
        }
        for (discriminant, literal) in written.iter().filter_map(|field| field.condition.as_ref()) {
            check_condition(&fields, discriminant, literal, diagnostics);
        }
        Shape::new(fields)
    }

    pub(crate) fn resolve(&mut self, written: &tree::Type, diagnostics: &mut Diagnostics) -> Type {
        match &written.kind {
            TypeKind::Named(name) => self.named_type(name, diagnostics),
            TypeKind::Literal(text) => {
                self.members.insert(text.clone());
                Type::closed(ClosedKind::Literals, [text.clone()])
            }
            TypeKind::Agents(names) => {
                let known = names.iter().filter(|name| self.check_agent(name, diagnostics)).count();
                let agents = names.iter().map(|name| name.text.clone());
                if known == names.len() {
                    Type::closed(ClosedKind::Agents, agents)
                } else {
                    Type::Any
                }
            }
            TypeKind::Array(item) => Type::Array(self.resolve(item, diagnostics).into()),
            TypeKind::Map(item) => Type::Map(self.resolve(item, diagnostics).into()),
            TypeKind::Optional(inner) => self.resolve(inner, diagnostics).optional(),
            TypeKind::Union(members) => {
                let members: Vec<_> =
                    members.iter().map(|member| self.resolve(member, diagnostics)).collect();
                Type::union(members)
            }
        }
    }

    pub(super) fn named_type(&mut self, name: &Name, diagnostics: &mut Diagnostics) -> Type {
        if let Some((_, ty)) = PRIMITIVES.into_iter().find(|(word, _)| *word == &*name.text) {
            return ty;
        }
        let message = || (&*name.text == "Message").then(|| builtin::object(builtin::MESSAGE));
        match self.types.get(&name.text).cloned().or_else(message) {
            Some(Type::Object(class)) => {
                self.classes.insert(class.clone());
                Type::Object(class)
            }
            Some(enumeration) => enumeration,
            None => {
                let primitives = PRIMITIVES.map(|(word, _)| word);
                let known = primitives.into_iter().chain(self.types.keys().map(|name| &**name));
                let message = format!("there is no type `{name}`");
                diagnostics.unknown(Code::UnknownSchema, name, message, known, "declare it");
                Type::Any
            }
        }
    }

    pub(crate) fn is_class(&self, name: &str) -> bool {
        matches!(self.types.get(name), Some(Type::Object(_)))
    }

    /// Whether `name` is a class, which the IR then has. Reports it if not.
    pub(crate) fn check_class(&mut self, name: &Name, diagnostics: &mut Diagnostics) -> bool {
        if self.is_class(&name.text) {
            self.classes.insert(name.text.clone());
            return true;
        }
        let is_predeclared =
            |class: &str| [builtin::AGENT_TURN, builtin::WORK_ITEM].contains(&class);
        let known =
            self.types.keys().filter(|class| self.is_class(class) && !is_predeclared(class));
        let otherwise = format!("declare `class {name} {{ … }}`");
        diagnostics.unknown(
            Code::UnknownSchema,
            name,
            format!("there is no class `{name}`"),
            known,
            &otherwise,
        );
        false
    }
}

fn check_condition(
    fields: &IndexMap<Text, Field>,
    discriminant: &Name,
    literal: &Name,
    diagnostics: &mut Diagnostics,
) {
    let Some(Field { ty, .. }) = fields.get(&discriminant.text) else {
        let message = format!("the condition reads `{discriminant}`, which is not a field here");
        return diagnostics.unknown(Code::UnknownField, discriminant, message, fields.keys(), "");
    };
    match ty.as_closed().filter(|closed| closed.kind == ClosedKind::Literals) {
        Some(closed) if !closed.names.contains(&literal.text) => {
            let message = format!("`{discriminant}` is never \"{literal}\"");
            diagnostics.unknown(Code::InvalidLiteral, literal, message, &closed.names, "");
        }
        None if *ty != Type::Any => {
            let message =
                format!("`{discriminant}` is `{ty}`, and a condition needs a literal union");
            let suggestion = format!("declare it as `{discriminant} \"{literal}\" | \"…\"`");
            diagnostics.report(Code::Mismatch, discriminant.span, message, suggestion);
        }
        _ => {}
    }
}
