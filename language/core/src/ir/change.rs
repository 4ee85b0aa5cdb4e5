//! Whether the values of one version of a program fit the types of the next.

use super::{Field, Program, Type, Variant};
use crate::Text;
use std::collections::HashSet;

pub struct Change<'a> {
    pub old: &'a Program,
    pub new: &'a Program,
}

/// The pairs of an old and a new type that are being compared, and so are taken to fit.
type Assumed = HashSet<(Type, Type)>;

impl Change<'_> {
    /// The first field for which an object with the old fields may not fit the new ones.
    pub fn misfit(&self, old: &[Field], new: &[Field]) -> Option<Text> {
        self.first_misfit(old, new, &mut Assumed::new())
    }

    /// Whether every value of the old type fits the new one.
    pub fn keeps(&self, old: &Type, new: &Type) -> bool {
        self.fits(old, new, &mut Assumed::new())
    }

    fn first_misfit(&self, old: &[Field], new: &[Field], assumed: &mut Assumed) -> Option<Text> {
        let named = |fields: &[Field], name: &Text| fields.iter().position(|it| it.name == *name);
        let dropped = old.iter().find(|it| it.ty != Type::Null && named(new, &it.name).is_none());
        let changed = new.iter().find(|field| {
            let before = named(old, &field.name).map(|at| &old[at]);
            let is_waived = field.when.as_ref().is_some_and(|when| {
                let decider = named(old, &when.field).map_or(&Type::Null, |at| &old[at].ty);
                before.is_some_and(|it| it.when == field.when) || !admits(decider, &when.literal)
            });
            let (present, may_be_absent) = match before {
                None | Some(Field { ty: Type::Null, .. }) => (None, true),
                Some(before) => (Some(&before.ty), before.when.is_some()),
            };
            let absent = (may_be_absent && !is_waived).then_some(&Type::Null);
            !present.into_iter().chain(absent).all(|ty| self.fits(ty, &field.ty, assumed))
        });
        changed.or(dropped).map(|field| field.name.clone())
    }

    fn fits(&self, old: &Type, new: &Type, assumed: &mut Assumed) -> bool {
        match (old, new) {
            (_, Type::Json) | (Type::Int, Type::Float) | (Type::Literal(_), Type::String) => true,
            (Type::Union(members), _) => members.iter().all(|it| self.fits(it, new, assumed)),
            (Type::Enum(_), _) | (Type::Class(_), Type::Class(_)) => {
                let pair = (old.clone(), new.clone());
                let fits = !assumed.insert(pair.clone()) || self.declared_fits(old, new, assumed);
                if !fits {
                    assumed.remove(&pair);
                }
                fits
            }
            (_, Type::Union(members)) => members.iter().any(|it| self.fits(old, it, assumed)),
            (Type::Literal(text), Type::Enum(name)) => {
                self.new.enums[name].contains(&Variant { name: text.clone(), fields: None })
            }
            (Type::Array(old), Type::Array(new)) | (Type::Map(old), Type::Map(new)) => {
                self.fits(old, new, assumed)
            }
            _ => old == new,
        }
    }

    fn declared_fits(&self, old: &Type, new: &Type, assumed: &mut Assumed) -> bool {
        match (old, new) {
            (Type::Class(old), Type::Class(new)) => {
                let (old, new) = (&self.old.classes[old], &self.new.classes[new]);
                self.first_misfit(&old.fields, &new.fields, assumed).is_none()
            }
            (Type::Enum(name), _) => {
                self.old.enums[name].iter().all(|variant| self.variant_fits(variant, new, assumed))
            }
            _ => false,
        }
    }

    fn variant_fits(&self, variant: &Variant, new: &Type, assumed: &mut Assumed) -> bool {
        match (&variant.fields, new) {
            (None, _) => self.fits(&Type::Literal(variant.name.clone()), new, assumed),
            (_, Type::Union(members)) => {
                members.iter().any(|it| self.variant_fits(variant, it, assumed))
            }
            (Some(fields), Type::Enum(name)) => {
                let same = self.new.enums[name].iter().find(|it| it.name == variant.name);
                let wanted = same.and_then(|it| it.fields.as_ref());
                wanted.is_some_and(|wanted| self.first_misfit(fields, wanted, assumed).is_none())
            }
            _ => false,
        }
    }
}

/// Whether a field of this type may hold the text.
fn admits(ty: &Type, text: &Text) -> bool {
    match ty {
        Type::Literal(own) => own == text,
        Type::Union(members) => members.iter().any(|member| admits(member, text)),
        _ => *ty != Type::Null,
    }
}
