//! When a value of one type may fit, or may equal, a value of another.

use super::Declarations;
use crate::types::Type;

#[derive(Clone, Copy, PartialEq)]
enum Relation {
    Fits,
    Equals,
}

impl Declarations<'_> {
    /// Whether some value of `given` fits `wanted`. The kernel validates the rest.
    pub(crate) fn may_fit(&self, given: &Type, wanted: &Type) -> bool {
        match given {
            Type::Null => wanted.takes_null(),
            _ => self.related(Relation::Fits, given, wanted),
        }
    }

    pub(crate) fn comparable(&self, left: &Type, right: &Type) -> bool {
        self.related(Relation::Equals, left, right)
    }

    fn related(&self, relation: Relation, left: &Type, right: &Type) -> bool {
        if *left == Type::Null || *right == Type::Null {
            return relation == Relation::Equals || left.takes_null() && right.takes_null();
        }
        let relates =
            |left| right.members().iter().any(|right| self.members_related(relation, left, right));
        left.members().iter().any(relates)
    }

    /// Two optionals are not related merely by their nulls.
    fn members_related(&self, relation: Relation, left: &Type, right: &Type) -> bool {
        match (left, right) {
            (Type::Any, _) | (_, Type::Any) => true,
            (Type::Null, _) | (_, Type::Null) => false,
            (Type::Int | Type::Float, Type::Int | Type::Float) => true,
            (Type::Closed(left), Type::Closed(right)) => {
                relation == Relation::Equals || left.overlaps(right)
            }
            (Type::Closed(_), Type::String) | (Type::String, Type::Closed(_)) => true,
            (Type::Array(left), Type::Array(right)) | (Type::Map(left), Type::Map(right)) => {
                self.related(relation, left, right)
            }
            (Type::Object(left), Type::Object(right)) if left != right => {
                // Declared classes go by name; a value with no class of its own goes by its fields.
                let has_required = |holder, other| {
                    let (holder, other) = (&self.shapes[holder], &self.shapes[other]);
                    let mut required =
                        other.required.iter().filter_map(|at| other.fields.get_index(*at));
                    required.all(|(name, field)| {
                        field.condition.is_some() || holder.fields.contains_key(name)
                    })
                };
                !(self.is_class(left) && self.is_class(right))
                    && has_required(left, right)
                    && has_required(right, left)
            }
            _ => left == right,
        }
    }
}
