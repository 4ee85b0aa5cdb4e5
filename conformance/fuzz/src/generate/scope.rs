//! The paths that an expression may read at one point of a program, with their types.

use super::declarations::Declarations;
use super::types::{Field, Type};
use std::rc::Rc;

#[derive(Debug)]
pub(super) struct Place {
    pub path: String,
    pub ty: Type,
    precondition: Precondition,
}

/// What must be known before a path is read.
#[derive(Clone, Debug, PartialEq)]
enum Precondition {
    None,
    /// The optional at this path is present.
    Present(String),
    /// The `way` at this path is `"card"`.
    Card(String),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Context {
    /// A `when` guard, which reads conditional fields freely.
    Clause,
    /// A statement's operand, which reads through optionals freely.
    Body,
    /// Any other guard.
    Filter,
}

#[derive(Clone)]
pub(super) struct Scope {
    places: Vec<Rc<Place>>,
    /// Where the places of the latest binding or row begin.
    latest: usize,
    context: Context,
    known: Vec<Precondition>,
}

impl Place {
    pub fn is_conditional(&self) -> bool {
        matches!(self.precondition, Precondition::Card(_))
    }
}

impl Scope {
    pub fn new(context: Context) -> Self {
        Self { places: vec![], latest: 0, context, known: vec![] }
    }

    /// What every rule and assertion can read.
    pub fn of_inputs(declared: &Declarations, context: Context) -> Self {
        let mut scope = Self::new(context);
        declared.inputs.iter().for_each(|input| scope.bind(declared, &input.name, &input.ty));
        scope
    }

    /// Adds the aliases and the arms' names of the place that requested an effect.
    pub fn inherit(&mut self, requester: &Self) {
        let root = |place: &Place| place.path.split('.').next().map(String::from);
        let is_alias =
            |name: &str| name.strip_prefix(['r', 'v']).is_some_and(|n| n.parse::<u32>().is_ok());
        let own: Vec<_> = self.places.iter().filter_map(|place| root(place)).collect();
        let earlier = requester.places.iter().filter(|place| {
            place.precondition == Precondition::None
                && root(place).is_some_and(|name| is_alias(&name) && !own.contains(&name))
        });
        self.places.extend(earlier.cloned());
    }

    pub fn within(&self, context: Context) -> Self {
        Self { context, ..self.clone() }
    }

    /// Adds a name for a value, and the paths into it.
    pub fn bind(&mut self, declared: &Declarations, name: &str, ty: &Type) {
        self.latest = self.places.len();
        self.add(declared, name.into(), ty, Precondition::None);
    }

    /// Adds the fields of a record whose own type has no name here.
    pub fn bind_fields(&mut self, declared: &Declarations, name: &str, fields: &[Field]) {
        self.latest = self.places.len();
        // Each implementation makes up its own ids.
        let is_opaque = |field: &Field| {
            declared.features.is_for_command_line()
                && matches!(&*field.name, "id" | "effect_id" | "run_id")
        };
        let fields: Vec<_> = fields.iter().filter(|field| !is_opaque(field)).cloned().collect();
        self.add_fields(declared, name, &fields, &Precondition::None);
    }

    /// Removes a name, and the paths into it.
    pub fn forget(&mut self, name: &str) {
        self.places.retain(|place| place.path.split('.').next() != Some(name));
        self.latest = self.latest.min(self.places.len());
    }

    /// The scope of a query's filter. The row's fields are lone names, and hide an outer row's.
    pub fn with_row(&self, fields: &[Field]) -> Self {
        let mut scope = self.within(Context::Filter);
        scope.places.retain(|place| fields.iter().all(|field| field.name != place.path));
        scope.latest = scope.places.len();
        for Field { name, ty, .. } in fields.iter().filter(|field| !field.conditional) {
            let place =
                Place { path: name.clone(), ty: ty.clone(), precondition: Precondition::None };
            scope.places.push(place.into());
        }
        scope
    }

    /// Like [`Self::with_row`], but for an assertion, whose dotted paths start at the row.
    pub fn of_asserted_row(declared: &Declarations, fields: &[Field]) -> Self {
        let mut scope = Self::new(Context::Filter);
        for field in fields.iter().filter(|field| !field.conditional) {
            scope.add(declared, field.name.clone(), &field.ty, Precondition::None);
        }
        scope
    }

    /// The scope to the right of `exists PATH and`, in which what is inside it counts as latest.
    pub fn knowing_present(&self, path: &str) -> Self {
        let proof = Precondition::Present(path.into());
        let mut scope = self.clone();
        scope.places.sort_by_key(|place| place.precondition == proof);
        scope.latest = scope.places.partition_point(|place| place.precondition != proof);
        scope.known.push(proof);
        scope
    }

    /// Enters the `"card"` arm of a `case` on this path.
    pub fn learn_card(&mut self, path: &str) {
        self.known.push(Precondition::Card(path.into()));
    }

    pub fn all(&self) -> impl Iterator<Item = &Place> {
        self.readable(&self.places)
    }

    pub fn latest(&self) -> impl Iterator<Item = &Place> {
        self.readable(&self.places[self.latest..])
    }

    pub fn earlier(&self) -> impl Iterator<Item = &Place> {
        self.readable(&self.places[..self.latest])
    }

    fn readable<'s>(&'s self, places: &'s [Rc<Place>]) -> impl Iterator<Item = &'s Place> {
        places.iter().map(|place| &**place).filter(|place| {
            match (&place.precondition, self.context) {
                (Precondition::None, _)
                | (Precondition::Present(_), Context::Body)
                | (Precondition::Card(_), Context::Clause) => true,
                (precondition, _) => self.known.contains(precondition),
            }
        })
    }

    fn add(
        &mut self,
        declared: &Declarations,
        path: String,
        ty: &Type,
        precondition: Precondition,
    ) {
        match ty {
            Type::Class(class) => {
                self.add_fields(declared, &path, &declared.classes[*class], &precondition)
            }
            Type::Optional(inner) if precondition == Precondition::None => {
                if let Type::Class(class) = **inner {
                    let present = Precondition::Present(path.clone());
                    self.add_fields(declared, &path, &declared.classes[class], &present);
                }
            }
            _ => {}
        }
        self.places.push(Place { path, ty: ty.clone(), precondition }.into());
    }

    fn add_fields(
        &mut self,
        declared: &Declarations,
        owner: &str,
        fields: &[Field],
        precondition: &Precondition,
    ) {
        for field in fields {
            let precondition = match (field.conditional, precondition) {
                (false, _) => precondition.clone(),
                (true, Precondition::None) => Precondition::Card(format!("{owner}.way")),
                (true, _) => continue,
            };
            self.add(declared, format!("{owner}.{}", field.name), &field.ty, precondition);
        }
    }
}
