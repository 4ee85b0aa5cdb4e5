//! The inputs besides `seed` and `ask`: scalars, and a form with values that may not fit an int.

use super::value::{Kind, Shape};
use super::vocabulary::FIELDS;
use super::{Role, Writer};

/// Each one's name, type and kind.
const SCALARS: [(&str, &str, Kind); 5] = [
    ("word", "string", Kind::Text),
    ("level", "int", Kind::Int),
    ("spare", "int?", Kind::Optional),
    ("ratio", "float", Kind::Float),
    ("sizes", "map<int>", Kind::Map),
];

/// The fields of a form that a policy may label, each with the way to it.
const FORM: [(&str, Shape); 5] = [
    ("Form.spare", &[(".spare", Kind::Optional)]),
    ("Form.ratio", &[(".ratio", Kind::Float)]),
    ("Form.sizes", &[(".sizes", Kind::Map)]),
    ("Form.part", &[(".part.flag", Kind::Bool)]),
    ("Part.n", &[(".part", Kind::Untyped), (".part.n", Kind::Int)]),
];

fn scalars(role: Role) -> &'static [(&'static str, &'static str, Kind)] {
    if role == Role::Root { &SCALARS } else { &SCALARS[..2] }
}

impl Writer {
    /// Their declarations in a workflow.
    pub(super) fn more_inputs(&self, role: Role) -> String {
        let scalars = scalars(role).iter().map(|(name, ty, _)| (*name, *ty));
        let inputs = scalars.chain((role == Role::Root).then_some(("form", "Form")));
        let inputs = inputs.filter(|_| self.has_more_inputs);
        inputs.map(|(name, ty)| format!("  input {name} {ty}\n")).collect()
    }

    /// A revision may give the form's `part` another class of the same shape.
    pub(super) fn form_classes(&mut self) -> String {
        if !self.has_more_inputs {
            return String::new();
        }
        let part = if self.program.is_revision && self.dice.chance(60) { "Piece" } else { "Part" };
        let tagged = r#"way "card" | "cash"  digits int when way is "card""#;
        let unsure = "spare int?  ratio float  sizes map<int>";
        format!("class {part} {FIELDS}\nclass Form {{ {tagged}  {unsure}  part {part} }}\n")
    }

    /// What an `invoke` gives for the child's scalars.
    pub(super) fn scalar_arguments(&mut self) -> String {
        match self.has_more_inputs {
            true => format!("  word {}  level {}", self.string(), self.number()),
            false => String::new(),
        }
    }

    /// Brings a scalar into scope.
    pub(super) fn scalar(&mut self) {
        let (name, _, kind) = self.dice.pick(scalars(self.workflow.role));
        self.inlet(format!("input:{name}"));
        self.bind(name, &[("", kind)]);
    }

    /// A clause that brings one of these inputs into scope.
    pub(super) fn matching_more_input(&mut self) -> String {
        match self.dice.percent() {
            0..35 if self.is_root() => self.matching_form(None),
            35..40 if self.is_root() => self.matching_digits(),
            _ => {
                self.scalar();
                "when started".into()
            }
        }
    }

    /// Brings this field of the form into scope, or else any.
    pub(super) fn matching_form(&mut self, field: Option<&str>) -> String {
        let fitting = FORM.into_iter().filter(|it| field.is_none_or(|field| field == it.0));
        let (field, shape) = self.dice.among(fitting).expect("the form has that field");
        self.inlet(field);
        self.inlet("fact:Form");
        self.pattern("Form", shape)
    }

    /// Only a guard reads a conditional field freely. The last clause leaves room for another guard.
    pub(super) fn matching_digits(&mut self) -> String {
        self.inlet("Form.way");
        self.touch("fact:Form");
        let clause = self.pattern("Form", &[]);
        let form = self.rule.matched.last().expect("it has just been matched");
        format!("{clause} where {form}.digits in [0, 1, 2] when started")
    }
}
