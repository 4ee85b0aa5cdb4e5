//! The fields of a type, and whether every value of one type fits another.

use super::types::{Field, Fields, Member, Type};
use crate::Text;
use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};

/// The fields of each [`Member::Class`].
#[derive(Default)]
pub(super) struct Classes {
    pub fields: HashMap<Text, Fields>,
    /// Whether one class fits another. A pair that is being worked out does not.
    verdicts: RefCell<HashMap<(Text, Text), bool>>,
}

impl Classes {
    pub fn into_table(self) -> BTreeMap<Text, Vec<Field>> {
        let listed = |(name, fields): (Text, Fields)| (name, fields.into_values().collect());
        self.fields.into_iter().map(listed).collect()
    }

    /// A conditional field may be absent here.
    pub fn field(&self, holder: &Member, name: &str) -> Type {
        let known = match holder {
            Member::Class(class) => self.fields[class].get(name).map(|field| match field.when {
                Some(_) => field.ty.optional(),
                None => field.ty.clone(),
            }),
            Member::Object(object) => {
                object.fields.get(name).cloned().or(object.open.then(|| Member::Json.into()))
            }
            Member::Map(item) => Some(item.optional()),
            Member::Json => Some(Member::Json.into()),
            _ => None,
        };
        known.unwrap_or_else(|| Member::Null.into())
    }

    /// Every field that a value can have. `None` unless they can be listed.
    pub fn listed<'a>(&'a self, holder: &'a Member) -> Option<Vec<(&'a Text, &'a Type)>> {
        match holder {
            Member::Class(class) => {
                Some(self.fields[class].iter().map(|(name, field)| (name, &field.ty)).collect())
            }
            Member::Object(object) if !object.open => Some(object.fields.iter().collect()),
            _ => None,
        }
    }

    pub fn fits(&self, given: &Type, wanted: &Type) -> bool {
        given.is(wanted) || given.members().all(|member| self.takes(wanted, member))
    }

    pub fn takes(&self, wanted: &Type, given: &Member) -> bool {
        // `fit-same` and `fit-json`.
        if wanted.has(given) || wanted.has(&Member::Json) {
            return true;
        }
        match given {
            // `fit-number` and `fit-literal`.
            Member::Int => wanted.has(&Member::Float),
            Member::Literal(_) => wanted.has(&Member::String),
            Member::Array(_) | Member::Map(_) | Member::Class(_) | Member::Object(_) => {
                wanted.members().any(|member| self.fits_by_parts(given, member))
            }
            _ => false,
        }
    }

    /// `fit-array`, `fit-map` and `fit-class`.
    fn fits_by_parts(&self, given: &Member, wanted: &Member) -> bool {
        match (given, wanted) {
            (Member::Array(given), Member::Array(wanted)) => self.fits(given, wanted),
            (Member::Map(given), Member::Map(wanted)) => self.fits(&given.present(), wanted),
            (_, Member::Map(item)) => self
                .listed(given)
                .is_some_and(|fields| fields.iter().all(|(_, ty)| self.fits(&ty.present(), item))),
            (Member::Class(own), Member::Class(class)) => {
                let pair = (own.clone(), class.clone());
                if let Some(verdict) = self.verdicts.borrow().get(&pair) {
                    return *verdict;
                }
                self.verdicts.borrow_mut().insert(pair.clone(), false);
                // Classes can refer to each other in a chain of any length.
                let verdict =
                    stacker::maybe_grow(512 << 10, 4 << 20, || self.fits_class(given, class));
                self.verdicts.borrow_mut().insert(pair, verdict);
                verdict
            }
            (Member::Object(_), Member::Class(class)) => self.fits_class(given, class),
            _ => false,
        }
    }

    fn fits_class(&self, given: &Member, class: &Text) -> bool {
        let declared = &self.fields[class];
        let is_allowed =
            |(name, ty): &(&Text, &Type)| declared.contains_key(*name) || ty.present().is_empty();
        self.listed(given).is_some_and(|fields| fields.iter().all(is_allowed))
            && (declared.values())
                .all(|field| self.fits(&self.field(given, &field.name), &self.wants(given, field)))
    }

    /// What a field takes. A conditional one may be left out where its condition cannot hold.
    pub fn wants(&self, holder: &Member, field: &Field) -> Type {
        match &field.when {
            Some(when) if !self.field(holder, &when.field).may_be(&when.literal) => {
                field.ty.optional()
            }
            _ => field.ty.clone(),
        }
    }
}
