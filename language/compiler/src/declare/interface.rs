//! What a workflow shows to those that invoke it.

use super::{Declarations, builtin};
use crate::syntax::tree::{Item, ItemKind, Statement, Workflow, descendants};
use crate::types::{Closed, Field, Shape, Type};
use indexmap::IndexMap;
use std::collections::HashSet;
use std::rc::Rc;
use whip_core::Text;

/// Its own classes are named `Workflow::Class` here, since an invoker may reuse their names.
pub(crate) struct Interface<'f> {
    pub written: &'f Workflow,
    /// The name of a shape with a field for each input.
    pub input: Text,
    pub success: Type,
    pub failure: Type,
    pub milestones: IndexMap<Text, Type>,
    pub shapes: Vec<(Text, Rc<Shape>)>,
    pub file_stores: HashSet<Text>,
}

impl Interface<'_> {
    pub(crate) fn declares_agent(&self, name: &str) -> bool {
        let mut kinds = self.written.items.iter().map(|item| &item.kind);
        kinds.any(|kind| matches!(kind, ItemKind::Agent(agent) if &*agent.name.text == name))
    }

    pub(crate) fn declares_coercion(&self, name: &str) -> bool {
        let mut kinds = self.written.items.iter().map(|item| &item.kind);
        kinds.any(|kind| matches!(kind, ItemKind::Coercion(known) if &*known.name.text == name))
    }
}

struct Qualifier<'a> {
    workflow: &'a str,
    own: HashSet<&'a str>,
}

impl Qualifier<'_> {
    fn is_own(&self, shape: &str) -> bool {
        // A variant's shape is `Enum.Variant`, and a contract's own is `output#name`.
        let owner = shape.split(['.', '#']).next().unwrap_or_default();
        self.own.contains(owner)
            || shape.contains('#') && ["input", "output", "failure"].contains(&owner)
    }

    fn name(&self, shape: &Text) -> Text {
        if self.is_own(shape) {
            format!("{}::{shape}", self.workflow).into()
        } else {
            shape.clone()
        }
    }

    fn ty(&self, ty: &Type) -> Type {
        match ty {
            Type::Object(shape) => Type::Object(self.name(shape)),
            Type::Array(item) => Type::Array(self.ty(item).into()),
            Type::Map(item) => Type::Map(self.ty(item).into()),
            Type::Union(members) => {
                Type::Union(members.iter().map(|member| self.ty(member)).collect())
            }
            Type::Closed(closed) if !closed.payloads.is_empty() => {
                let payloads = closed
                    .payloads
                    .iter()
                    .map(|(variant, shape)| (variant.clone(), self.name(shape)));
                let (kind, names) = (closed.kind.clone(), closed.names.clone());
                Type::Closed(Closed { kind, names, payloads: payloads.collect() }.into())
            }
            other => other.clone(),
        }
    }

    fn shape(&self, shape: &Shape) -> Rc<Shape> {
        let field = |(name, field): (&Text, &Field)| {
            (name.clone(), Field { ty: self.ty(&field.ty), ..field.clone() })
        };
        Shape::new(shape.fields.iter().map(field).collect()).into()
    }
}

impl<'f> Declarations<'f> {
    pub(crate) fn interface(&self, workflow: &'f Workflow, items: &[&Item]) -> Interface<'f> {
        let own = workflow.items.iter().filter_map(|item| match &item.kind {
            ItemKind::Class { name, .. } | ItemKind::Enum { name, .. } => Some(&*name.text),
            _ => None,
        });
        let qualifier = Qualifier { workflow: &workflow.name.text, own: own.collect() };
        let input: Text = format!("{}::input", workflow.name).into();
        let failure: Text = format!("{}::failure", workflow.name).into();
        let own_shapes = self.shapes.iter().filter(|(name, _)| qualifier.is_own(name));
        let mut shapes: Vec<_> = own_shapes
            .map(|(name, shape)| (qualifier.name(name), qualifier.shape(shape)))
            .collect();
        shapes.push((input.clone(), qualifier.shape(&Shape::of(self.inputs.clone()))));
        shapes.push((failure.clone(), qualifier.shape(&self.failure_with(self.failures.values()))));
        let mut milestones: IndexMap<Text, Type> = IndexMap::new();
        let bodies = items.iter().filter_map(|item| item.kind.body());
        for statement in bodies.flat_map(descendants) {
            if let Statement::Milestone { name, class, .. } = statement {
                let declared = class.as_ref().and_then(|class| self.types.get(&class.text));
                let ty = declared.map_or(Type::Any, |ty| qualifier.ty(ty));
                let earlier = milestones.get(&name.text).cloned();
                milestones.insert(name.text.clone(), Type::union(earlier.into_iter().chain([ty])));
            }
        }
        Interface {
            written: workflow,
            input,
            success: Type::union(self.outputs.values().map(|ty| qualifier.ty(ty))),
            failure: Type::Object(failure),
            milestones,
            shapes,
            file_stores: self.resources.file_stores.keys().cloned().collect(),
        }
    }

    /// The fields that every failure has, overlaid with those of some classes.
    pub(crate) fn failure_with<'t>(&self, classes: impl IntoIterator<Item = &'t Type>) -> Shape {
        let shapes = classes.into_iter().flat_map(Type::members).filter_map(|ty| match ty {
            Type::Object(class) => Some(&**class),
            _ => None,
        });
        let mut fields: IndexMap<Text, Type> = IndexMap::new();
        for shape in shapes.chain([builtin::PLAIN_FAILURE]) {
            for (name, field) in &self.shapes[shape].fields {
                let earlier = fields.get(name).cloned();
                fields.insert(
                    name.clone(),
                    Type::union(earlier.into_iter().chain([field.ty.clone()])),
                );
            }
        }
        Shape::of(fields)
    }
}
