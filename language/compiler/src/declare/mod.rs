//! Resolves a workflow's declarations: its types, agents, contracts, actions and resources.

mod actions;
mod agents;
pub(crate) mod builtin;
mod imports;
mod interface;
mod relations;
mod resources;
mod shapes;

pub(crate) use actions::Action;
pub(crate) use imports::{INGRESS, SCRIPT};
pub(crate) use interface::Interface;
pub(crate) use resources::{message_fact, one_of, timezone};

use crate::diagnostic::{Code, Diagnostics};
use crate::syntax::tree::{self, ContractPayload, Item, ItemKind, Name};
use crate::types::{Shape, Type};
use indexmap::{IndexMap, IndexSet};
use std::collections::{HashMap, HashSet};
use std::rc::Rc;
use whip_core::Text;
use whip_core::ir::resources::Resources;
use whip_core::ir::{self, Ending};
use whip_package::Package;
use whip_package::manifest::Manifest;

#[derive(Default)]
pub(crate) struct Declarations<'f> {
    /// The classes and enums that source can name.
    pub types: IndexMap<Text, Type>,
    /// The fields of every `Type::Object`.
    pub shapes: HashMap<Text, Rc<Shape>>,
    /// The shapes that are classes of the IR.
    pub classes: IndexSet<Text>,
    /// The variants of every enum.
    pub variants: IndexSet<Text>,
    /// The members of every literal union.
    pub members: IndexSet<Text>,
    pub agents: IndexMap<Text, ir::Agent>,
    pub coercions: IndexMap<Text, Rc<Coercion<'f>>>,
    pub inputs: IndexMap<Text, Type>,
    pub outputs: IndexMap<Text, Type>,
    pub failures: IndexMap<Text, Type>,
    pub actions: IndexMap<Text, Rc<Action<'f>>>,
    pub resources: Resources,
    pub trackers: IndexSet<Text>,
    /// The class of each ledger's entries.
    pub ledger_entries: HashMap<Text, Text>,
    /// The built-in packages that are used, or whose absence has been reported.
    imports: HashSet<&'static str>,
    /// The other packages that are used.
    pub packages: Vec<&'f Manifest>,
}

pub(crate) struct Coercion<'f> {
    pub written: &'f tree::Coercion,
    pub parameters: Shape,
    pub output: Type,
}

pub(crate) fn declare<'f>(
    items: &[&'f Item],
    locked: &'f [Package],
    diagnostics: &mut Diagnostics,
) -> Declarations<'f> {
    let items = without_duplicates(items, diagnostics);
    let mut declarations = Declarations::default();
    // Names come first, since declarations may refer to each other in any order.
    declarations.name_types(&items, diagnostics);
    declarations.declare_agents(&items, diagnostics);
    let mut actions = Vec::new();
    for item in &items {
        match &item.kind {
            ItemKind::Use(package) => declarations.import(package, locked, diagnostics),
            ItemKind::Action(action) => actions.push(action),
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
    // These need the imports, and the fields of classes.
    for item in &items {
        if let ItemKind::Resource(name, construct) = &item.kind {
            declarations.declare_resource(name, construct, diagnostics);
        }
    }
    for item in &items {
        if let ItemKind::Signal { keyword, name, fields } = &item.kind {
            declarations.declare_signal(keyword, name, fields, diagnostics);
        }
    }
    declarations.declare_actions(&actions, diagnostics);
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
            ItemKind::Use(_) | ItemKind::Assert { .. } | ItemKind::Test(_) => return true,
            ItemKind::Contract(contract) => (contract_word(contract.ending), &contract.name),
            ItemKind::Class { name, .. } | ItemKind::Enum { name, .. } => ("type", name),
            ItemKind::Harness { name, .. } => ("harness", name),
            ItemKind::Agent(agent) => ("agent", &agent.name),
            ItemKind::Coercion(coercion) => ("coercion", &coercion.name),
            ItemKind::Table(table) => ("table", &table.name),
            ItemKind::Rule(rule) => (if rule.is_flow { "flow" } else { "rule" }, &rule.name),
            ItemKind::Action(action) => ("action", &action.name),
            ItemKind::Signal { name, .. } => ("signal", name),
            ItemKind::Source(source) => ("source", &source.name),
            ItemKind::Resource(name, construct) => (resources::kind_of(construct), name),
        };
        let is_first = seen.insert((what, &name.text));
        if !is_first {
            report_duplicate(what, name, diagnostics);
        }
        is_first
    };
    items.iter().copied().filter(is_first).collect()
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

    /// Whether `name` is one of the dotted classes that this program has, such as a signal.
    pub(crate) fn is_admitted(&self, name: &str) -> bool {
        name.contains('.') && self.classes.contains(name)
    }

    pub(crate) fn terminals(&self, ending: Ending) -> &IndexMap<Text, Type> {
        match ending {
            Ending::Complete => &self.outputs,
            Ending::Fail => &self.failures,
        }
    }
}
