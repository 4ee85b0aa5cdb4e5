//! What a generated program declares, and so what its rules may use.

use super::features::{Feature, Features};
use super::types::{CLASSES, FILLED, Field, Type};
use whip_conformance::dice::Dice;
use whip_conformance::features::Feature as Part;

#[derive(Clone)]
pub(super) struct Declarations {
    pub features: Features,
    /// The fields of each class. A class nests only those before it.
    pub classes: Vec<Vec<Field>>,
    /// The type of the output `result`, and of the failure `error`.
    pub output: Type,
    pub failure: Type,
    /// The signature of the coercion `judge`.
    pub parameters: Vec<Field>,
    pub verdict: Type,
    /// The fields that the classes draw on.
    pub pool: Vec<Field>,
    /// The inputs that rules may read by name.
    pub inputs: Vec<Field>,
}

impl Declarations {
    pub fn new(features: Features, dice: Dice) -> Self {
        let class_count = FILLED + 1 + dice.fork("classes").below(CLASSES.len() - FILLED);
        let mut pool: Vec<Field> = vec![];
        for slot in ["a", "b", "c", "d", "e"] {
            let field = Field::of(field_type(features, class_count, &mut dice.fork(slot)));
            if !pool.contains(&field) {
                pool.push(field);
            }
        }
        let classes = (0..class_count)
            .map(|class| class_fields(features, &pool, class, dice.fork(CLASSES[class])))
            .collect();

        let mut dice = dice.fork("signatures");
        let mut payload = || {
            let class = Type::Class(dice.below(class_count));
            let float = if features.lacks(Part::Floats) { Type::Int } else { Type::Float };
            dice.pick(&[class.clone(), class, Type::Int, float, Type::String, Type::Bool])
        };
        let (output, failure, answer) = (payload(), payload(), payload());
        let verdict = if dice.chance(60) { answer } else { dice.pick(&pool).ty };
        let parameters = pool.iter().filter(|_| dice.chance(30)).cloned().collect();
        Self { features, classes, output, failure, parameters, verdict, pool, inputs: vec![] }
    }

    pub fn has(&self, feature: Feature) -> bool {
        self.features.has(feature)
    }

    /// Whether the workflow declares its output and its failure.
    pub fn has_endings(&self) -> bool {
        self.has(Feature::Endings) || self.has(Feature::EarlyTerminals)
    }

    /// Whether the program may have a region or a typed action, which bring value style.
    pub fn may_use_values(&self) -> bool {
        self.has(Feature::Regions) || self.has(Feature::TypedActions)
    }

    /// Whether a value of this type can hold a string of any length.
    pub fn holds_text(&self, ty: &Type) -> bool {
        match ty.base() {
            Type::String | Type::IntOrString => true,
            Type::Class(class) => self.classes[*class].iter().any(|it| self.holds_text(&it.ty)),
            _ => false,
        }
    }
}

fn field_type(features: Features, class_count: usize, dice: &mut Dice) -> Type {
    let bases = [
        (Feature::Floats, Type::Float),
        (Feature::Floats, Type::Float),
        (Feature::Bools, Type::Bool),
        (Feature::Strings, Type::String),
        (Feature::Times, Type::Time),
        (Feature::Durations, Type::Duration),
        (Feature::ClosedSets, dice.pick(&[Type::Way, Type::Color])),
        (Feature::SumEnums, Type::Shape),
        (Feature::Turns, dice.pick(&[Type::Agent, Type::Int])),
        (Feature::Unions, dice.pick(&[Type::IntOrString, Type::IntOrString, Type::Null])),
        (Feature::NestedClasses, Type::Class(dice.below(class_count - 1))),
    ];
    let enabled = bases.into_iter().filter(|(feature, _)| features.has(*feature));
    let mut ty = dice.among(enabled.map(|(_, ty)| ty).chain([Type::Int])).unwrap_or(Type::Int);
    // The grammar has no way to put a union inside `?` or `[]`.
    while !matches!(ty, Type::Way | Type::IntOrString | Type::Null) {
        ty = match dice.percent() {
            0..22 if features.has(Feature::Optionals) => return Type::Optional(ty.into()),
            22..36 if features.has(Feature::Arrays) => Type::Array(ty.into()),
            36..50 if features.has(Feature::Maps) => Type::Map(ty.into()),
            _ => break,
        };
    }
    ty
}

fn class_fields(features: Features, pool: &[Field], class: usize, mut dice: Dice) -> Vec<Field> {
    let recursive =
        |field: &Field| matches!(field.ty.base(), Type::Class(inner) if *inner >= class);
    let mut fields = vec![];
    if dice.chance(92) {
        fields.push(Field::new("n", Type::Int));
    }
    let drawn = |field: &&Field| !recursive(field) && dice.fork(&field.name).chance(45);
    fields.extend(pool.iter().filter(drawn).cloned());
    if features.has(Feature::ConditionalFields) && dice.chance(60) {
        fields.retain(|field| field.ty != Type::Way);
        fields.push(Field::of(Type::Way));
        fields.push(Field { conditional: true, ..Field::new("digits", Type::Int) });
    }
    fields
}
