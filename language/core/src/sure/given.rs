//! The types that a rule starts from: of declarations, of facts, and of what effects give.
//!
//! A kernel holds a result to its request's `output`. Where that is `json`, the type here is what
//! the effect's provider promises.

use super::relations::Classes;
use super::types::{Field, Member, Object, Type};
use crate::Text;
use crate::catalogue::{Holds, Kind};
use crate::ir::{self, Expr, Program, Request, Source, Statement, Target};
use crate::value::Value;
use serde::Serialize;
use std::collections::{BTreeMap, HashMap, HashSet};

/// The facts of an answer and of a milestone.
pub const ANSWER: &str = "human.answer.received";
pub const MILESTONE: &str = "workflow.milestone";

/// The strings of a turn, and those that every failure has.
pub const TURN_FIELDS: &str = "summary text agent provider status id effect_id run_id";
pub const FAILURE_FIELDS: &str = "reason summary kind effect_id run_id";

/// The ints of `usage`.
pub const TOKEN_COUNTS: [&str; 3] = ["input_tokens", "output_tokens", "total_tokens"];

/// All that was taken for granted or inferred, so that another checker can go over it.
#[derive(Clone, Debug, Serialize)]
pub struct Typing {
    pub classes: BTreeMap<Text, Vec<Field>>,
    pub rules: Vec<RuleTyping>,
}

#[derive(Clone, Debug, Serialize)]
pub struct RuleTyping {
    pub patterns: Vec<Type>,
    pub sites: Vec<SiteTyping>,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct SiteTyping {
    pub success: Type,
    pub failure: Type,
    /// A notice that is not listed may hold anything.
    pub notices: BTreeMap<Text, Type>,
}

/// How the classes and enums of one program are named in the table.
#[derive(Default)]
struct Naming {
    /// Those of a child that its parent lacks, or declares otherwise.
    own: HashSet<Text>,
    prefix: String,
    enums: HashMap<Text, Type>,
}

pub(super) struct Given<'p, 'w> {
    pub program: &'p Program,
    pub classes: Classes,
    workflows: &'w dyn Fn(&str) -> Option<&'p Program>,
    naming: Naming,
    children: HashMap<Text, SiteTyping>,
}

fn strings(names: &str) -> impl Iterator<Item = (&str, Type)> {
    let string = Type::from(Member::String);
    names.split(' ').map(move |name| (name, string.clone()))
}

fn turn() -> Type {
    Member::object(strings(TURN_FIELDS)).into()
}

pub(super) fn interruption() -> Type {
    Member::object(strings("summary effect_id run_id")).into()
}

pub(super) fn usage() -> Type {
    Member::object(TOKEN_COUNTS.map(|name| (name, Member::Int.into()))).into()
}

/// A failure's alias. Where a detail is absent, the kernel's own field of that name shows.
fn failure(details: impl IntoIterator<Item = (Text, Type)>, open: bool) -> Member {
    let mut fields: BTreeMap<Text, Type> =
        strings(FAILURE_FIELDS).map(|(name, ty)| (name.into(), ty)).collect();
    for (name, detail) in details {
        let ty = match fields.get(&name) {
            Some(own) if detail.has(&Member::Null) => Type::union([detail.present(), own.clone()]),
            _ => detail,
        };
        fields.insert(name, ty);
    }
    Member::Object(Object { fields, open }.into())
}

impl Naming {
    fn name(&self, name: &Text) -> Text {
        if self.own.contains(name) { format!("{}{name}", self.prefix).into() } else { name.clone() }
    }

    fn convert(&self, ty: &ir::Type) -> Type {
        let member = match ty {
            ir::Type::Null => Member::Null,
            ir::Type::Bool => Member::Bool,
            ir::Type::Int => Member::Int,
            ir::Type::Float => Member::Float,
            ir::Type::String => Member::String,
            ir::Type::Time => Member::Time,
            ir::Type::Duration => Member::Duration,
            ir::Type::Json => Member::Json,
            ir::Type::Literal(text) => Member::Literal(text.clone()),
            ir::Type::Class(name) => Member::Class(self.name(name)),
            ir::Type::Array(item) => Member::Array(self.convert(item)),
            ir::Type::Map(item) => Member::Map(self.convert(item)),
            ir::Type::Enum(name) => return self.enums[name].clone(),
            ir::Type::Union(members) => {
                return Type::union(members.iter().map(|member| self.convert(member)));
            }
        };
        member.into()
    }

    /// Adds the program's classes to the table, and one for each variant that has fields.
    fn declare(&mut self, program: &Program, classes: &mut Classes) {
        let mut variants = Vec::new();
        for (name, declared) in &program.enums {
            let members = declared.iter().map(|variant| match &variant.fields {
                None => Member::Literal(variant.name.clone()),
                Some(fields) => {
                    let class = Text::from(format!("{}.{}", self.name(name), variant.name));
                    variants.push((class.clone(), Some(&variant.name), fields));
                    Member::Class(class)
                }
            });
            let ty = members.collect();
            self.enums.insert(name.clone(), ty);
        }
        let plain = program.classes.iter().map(|(name, it)| (self.name(name), None, &it.fields));
        for (class, variant, fields) in plain.chain(variants) {
            classes.fields.entry(class).or_insert_with(|| {
                let tag = variant.map(|name| ("variant".into(), Type::literal(name.clone()), None));
                let own = fields
                    .iter()
                    .map(|it| (it.name.clone(), self.convert(&it.ty), it.when.clone()));
                let field =
                    |(name, ty, when): (Text, _, _)| (name.clone(), Field { name, ty, when });
                tag.into_iter().chain(own).map(field).collect()
            });
        }
    }
}

/// The classes and enums of `child` that are not the same in `parent`, or that reach such a one.
fn differing(child: &Program, parent: &Program) -> HashSet<Text> {
    let (mut users, mut pending) = (HashMap::<&Text, Vec<&Text>>::new(), Vec::new());
    let mut uses = Vec::new();
    for (name, class) in &child.classes {
        pending.extend((parent.classes.get(name) != Some(class)).then_some(name));
        uses.extend(class.fields.iter().map(|field| (name, &field.ty)));
    }
    for (name, variants) in &child.enums {
        pending.extend((parent.enums.get(name) != Some(variants)).then_some(name));
        let fields = variants.iter().flat_map(|variant| variant.fields.iter().flatten());
        uses.extend(fields.map(|field| (name, &field.ty)));
    }
    while let Some((user, ty)) = uses.pop() {
        match ty {
            ir::Type::Class(name) | ir::Type::Enum(name) => {
                users.entry(name).or_default().push(user)
            }
            ir::Type::Array(item) | ir::Type::Map(item) => uses.push((user, item)),
            ir::Type::Union(members) => uses.extend(members.iter().map(|member| (user, member))),
            _ => {}
        }
    }
    let mut own = HashSet::new();
    while let Some(name) = pending.pop() {
        own.insert(name.clone());
        pending.extend(users.remove(name).into_iter().flatten());
    }
    own
}

fn type_of(holds: Holds) -> Type {
    match holds {
        Holds::Text | Holds::Id | Holds::Moment | Holds::Key | Holds::Partition => {
            Member::String.into()
        }
        Holds::Word(_) | Holds::Target | Holds::Input(_) => Member::String.into(),
        Holds::Expiry => Type::from(Member::String).optional(),
        Holds::Variant(names) => Type::union(names.iter().copied().map(Type::literal)),
        Holds::Bool | Holds::True => Member::Bool.into(),
        Holds::AtLeast(_) | Holds::BytesOf(_) | Holds::Rows => Member::Int.into(),
    }
}

impl<'p, 'w> Given<'p, 'w> {
    pub fn new(program: &'p Program, workflows: &'w dyn Fn(&str) -> Option<&'p Program>) -> Self {
        let (mut naming, mut classes) = (Naming::default(), Classes::default());
        naming.declare(program, &mut classes);
        Self { program, classes, workflows, naming, children: HashMap::new() }
    }

    pub fn convert(&self, ty: &ir::Type) -> Type {
        self.naming.convert(ty)
    }

    /// How source spells the type, if it is an enum or an optional one.
    pub fn enum_named(&self, ty: &Type) -> Option<String> {
        let (present, mark) = (ty.present(), if ty.has(&Member::Null) { "?" } else { "" });
        let name = self.program.enums.keys().find(|name| self.naming.enums[*name] == present)?;
        Some(format!("{name}{mark}"))
    }

    /// A name that is no class can only be that of an effect's outcome.
    pub fn fact(&self, name: &Text) -> Type {
        if self.program.classes.contains_key(name) {
            Member::Class(name.clone()).into()
        } else if name.starts_with("agent.turn.") {
            turn()
        } else {
            let value = ("value", Member::Json.into());
            Member::object(strings("effect_id run_id status summary").chain([value])).into()
        }
    }

    pub fn row(&self, source: &Source) -> Type {
        match source {
            Source::Facts(name) => self.fact(name),
            Source::Effects(_) => {
                let optional = strings("target profile").map(|(name, ty)| (name, ty.optional()));
                Member::object(strings("kind status").chain(optional)).into()
            }
        }
    }

    pub fn site(&mut self, request: &Request) -> SiteTyping {
        let kind = request.known_kind();
        let success = match (kind, &request.target, kind.and_then(|kind| kind.entry().result)) {
            // It has what its rule resolves it with.
            (Some(Kind::Scope), ..) => return SiteTyping::default(),
            (_, Target::Agent(_), _) => turn(),
            _ if request.output != ir::Type::Json => self.convert(&request.output),
            (Some(Kind::Invoke), Target::Named(name), _) => match (self.workflows)(name) {
                Some(child) => return self.child(child),
                None => Member::Json.into(),
            },
            (Some(Kind::Answer), ..) => self.answer(&request.input),
            (_, _, Some(shape)) => {
                Member::object(shape.fields.iter().map(|(name, it)| (*name, type_of(*it)))).into()
            }
            _ => Member::Json.into(),
        };
        // A run that was lost fails with no details.
        let details: &[_] = match kind {
            Some(Kind::Tell) => &[("error_class", Member::String)],
            Some(Kind::Coerce) => &[("error_class", Member::String), ("http_status", Member::Int)],
            Some(Kind::Exec) => &[("stdout", Member::String), ("exit_code", Member::Int)],
            _ => &[],
        };
        let details =
            details.iter().map(|(name, it)| ((*name).into(), Type::from(it.clone()).optional()));
        SiteTyping { success, failure: failure(details, true).into(), notices: BTreeMap::new() }
    }

    /// The inbox takes no answer but one of the choices, if there are any.
    fn answer(&self, input: &Expr) -> Type {
        let choices = match input {
            Expr::Constant(input) => Some(input.field("choices")),
            Expr::Object(fields) => fields.iter().find_map(|(name, value)| match value {
                Expr::Constant(value) if &**name == "choices" => Some(value),
                _ => None,
            }),
            _ => None,
        };
        match (self.classes.fields.get(ANSWER), choices) {
            (Some(fields), Some(Value::Array(choices))) => {
                let choice = ("choice".into(), choices.iter().map(Member::of_constant).collect());
                let fields = fields.values().map(|field| (field.name.clone(), field.ty.clone()));
                Member::object(fields.chain([choice])).into()
            }
            (Some(_), _) => Member::Class(ANSWER.into()).into(),
            (None, _) => Member::Json.into(),
        }
    }

    fn child(&mut self, child: &Program) -> SiteTyping {
        if let Some(known) = self.children.get(&child.workflow) {
            return known.clone();
        }
        let (own, prefix) = (differing(child, self.program), format!("{}::", child.workflow));
        let mut naming = Naming { own, prefix, enums: HashMap::new() };
        naming.declare(child, &mut self.classes);
        let any_of =
            |all: &[ir::Contract]| Type::union(all.iter().map(|it| naming.convert(&it.ty)));
        // A child can also fail with no payload, as it does for a failure that it leaves unhandled.
        let (failures, mut details) = (any_of(&child.failures), BTreeMap::<Text, Type>::new());
        for (name, ty) in failures.members().filter_map(|it| self.classes.listed(it)).flatten() {
            details.entry(name.clone()).or_default().add(&ty.optional());
        }
        let mut notices = BTreeMap::<Text, Type>::new();
        for statement in child.rules.iter().flat_map(ir::Rule::statements) {
            if let Statement::Record { class, fields } = statement
                && &**class == MILESTONE
                && let [(_, Expr::Constant(Value::String(name))), (_, payload)] = fields.as_slice()
            {
                notices.entry(name.clone()).or_default().add(&match payload {
                    Expr::Fit(_, ty) => naming.convert(ty),
                    _ => Member::Json.into(),
                });
            }
        }
        let (success, failure) = (any_of(&child.outputs), failure(details, true).into());
        let typing = SiteTyping { success, failure, notices };
        self.children.entry(child.workflow.clone()).or_insert(typing).clone()
    }

    /// The alias of a scope that its rule has failed with a value of this type.
    pub fn rejection(&self, value: &Type) -> Type {
        let alias = |member: &Member| match (member, self.classes.listed(member)) {
            (_, Some(fields)) => {
                let read = |(name, _): (&Text, _)| (name.clone(), self.classes.field(member, name));
                failure(fields.into_iter().map(read), false)
            }
            (Member::Json | Member::Map(_) | Member::Object(_), None) => Member::Json,
            _ => failure([], false),
        };
        value.members().map(alias).collect()
    }
}
