//! Resolves a workflow's declarations: its types, agents, coercions and contracts.

mod agents;
pub(crate) mod builtin;
mod relations;
mod shapes;

use crate::diagnostic::{Code, Diagnostics};
use crate::syntax::tree::{self, ContractPayload, Item, ItemKind, Name};
use crate::types::{Shape, Type};
use indexmap::{IndexMap, IndexSet};
use std::collections::{HashMap, HashSet};
use std::rc::Rc;
use whip_core::Text;
use whip_core::ir::{self, Ending};

const STANDARD_PACKAGES: &str = "std.agent std.coercion std.time std.tracker std.coord std.human \
    std.ingress std.messaging std.script std.files std.workflow std.custody std.image std.memory \
    std.telemetry std.vcs";

#[derive(Default)]
pub(crate) struct Declarations<'f> {
    /// The classes and enums that source can name.
    pub types: IndexMap<Text, Type>,
    /// The fields of every `Type::Object`.
    pub shapes: HashMap<Text, Rc<Shape>>,
    /// The shapes that are classes of the IR.
    pub classes: IndexSet<Text>,
    /// The variants of every enum.
    variants: HashSet<Text>,
    pub agents: IndexMap<Text, ir::Agent>,
    pub coercions: IndexMap<Text, Rc<Coercion<'f>>>,
    pub inputs: IndexMap<Text, Type>,
    pub outputs: IndexMap<Text, Type>,
    pub failures: IndexMap<Text, Type>,
}

pub(crate) struct Coercion<'f> {
    pub written: &'f tree::Coercion,
    pub parameters: Shape,
    pub output: Type,
}

pub(crate) fn declare<'f>(items: &[&'f Item], diagnostics: &mut Diagnostics) -> Declarations<'f> {
    let items = without_duplicates(items, diagnostics);
    let mut declarations = Declarations::default();
    // Names come first, since declarations may refer to each other in any order.
    declarations.name_types(&items, diagnostics);
    declarations.declare_agents(&items, diagnostics);
    for item in items {
        match &item.kind {
            ItemKind::Use(package) => check_package(package, diagnostics),
            ItemKind::Class { name, fields } => {
                declarations.declare_class(name.text.clone(), fields, diagnostics);
            }
            ItemKind::Enum { name, variants } => {
                declarations.declare_variants(name, variants, diagnostics);
            }
            ItemKind::Contract(contract) => declarations.declare_contract(contract, diagnostics),
            ItemKind::Coercion(written) => {
                let parameters = declarations.resolve_fields(&written.parameters, diagnostics);
                let output = declarations.resolve(&written.output, diagnostics);
                let coercion = Rc::new(Coercion { written, parameters, output });
                declarations.coercions.insert(written.name.text.clone(), coercion);
            }
            _ => {}
        }
    }
    declarations
}

pub(crate) fn report_duplicate(what: &str, name: &Name, diagnostics: &mut Diagnostics) {
    let message = format!("the {what} `{name}` is already declared");
    diagnostics.report(
        Code::DuplicateDeclaration,
        name.span,
        message,
        "rename or remove one of them",
    );
}

pub(crate) fn report_repeated(what: &str, name: &Name, diagnostics: &mut Diagnostics) {
    let message = format!("the {what} `{name}` is given twice");
    diagnostics.report(Code::DuplicateField, name.span, message, "remove one of them");
}

/// The keyword of a contract.
pub(crate) fn contract_word(ending: Option<Ending>) -> &'static str {
    match ending {
        None => "input",
        Some(Ending::Complete) => "output",
        Some(Ending::Fail) => "failure",
    }
}

fn without_duplicates<'f>(items: &[&'f Item], diagnostics: &mut Diagnostics) -> Vec<&'f Item> {
    let mut seen = HashSet::from([("type", builtin::AGENT_TURN)]);
    let is_first = |item: &&'f Item| {
        let (what, name) = match &item.kind {
            ItemKind::Use(_) | ItemKind::Assert { .. } => return true,
            ItemKind::Contract(contract) => (contract_word(contract.ending), &contract.name),
            ItemKind::Class { name, .. } | ItemKind::Enum { name, .. } => ("type", name),
            ItemKind::Harness { name, .. } => ("harness", name),
            ItemKind::Agent(agent) => ("agent", &agent.name),
            ItemKind::Coercion(coercion) => ("coercion", &coercion.name),
            ItemKind::Table(table) => ("table", &table.name),
            ItemKind::Rule(rule) => ("rule", &rule.name),
        };
        let is_first = seen.insert((what, &name.text));
        if !is_first {
            report_duplicate(what, name, diagnostics);
        }
        is_first
    };
    items.iter().copied().filter(is_first).collect()
}

fn check_package(package: &Name, diagnostics: &mut Diagnostics) {
    let contains = |known| {
        package
            .text
            .strip_prefix(known)
            .is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
    };
    if !STANDARD_PACKAGES.split(' ').any(contains) {
        let message = format!("there is no package `{package}`");
        let known = STANDARD_PACKAGES.split(' ');
        diagnostics.unknown(Code::UnknownPackage, package, message, known, "");
    }
}

impl Declarations<'_> {
    fn declare_contract(&mut self, contract: &tree::Contract, diagnostics: &mut Diagnostics) {
        let word = contract_word(contract.ending);
        let ty = match &contract.payload {
            ContractPayload::Fields(fields) => {
                self.declare_class(format!("{word}#{}", contract.name).into(), fields, diagnostics)
            }
            ContractPayload::Type(written) => match self.resolve(written, diagnostics) {
                ty if contract.ending.is_none() => ty,
                ty @ (Type::Any | Type::Object(_)) => ty,
                ty @ (Type::Int | Type::Float | Type::String | Type::Bool) => ty,
                ty => {
                    let message = format!("`{ty}` cannot be the {word} of a workflow");
                    let suggestion = "use a class, `int`, `float`, `string` or `bool`; a class can \
                                      hold this type in a field";
                    let code = Code::UnsupportedPayloadContract;
                    diagnostics.report(code, written.span, message, suggestion);
                    Type::Any
                }
            },
        };
        let contracts = match contract.ending {
            None => &mut self.inputs,
            Some(Ending::Complete) => &mut self.outputs,
            Some(Ending::Fail) => &mut self.failures,
        };
        contracts.insert(contract.name.text.clone(), ty);
    }

    /// Whether `name` is a variant or an agent.
    pub(crate) fn is_symbol(&self, name: &str) -> bool {
        self.variants.contains(name) || self.agents.contains_key(name)
    }

    pub(crate) fn terminals(&self, ending: Ending) -> &IndexMap<Text, Type> {
        match ending {
            Ending::Complete => &self.outputs,
            Ending::Fail => &self.failures,
        }
    }
}
