//! A whole workflow: each of its items, and the program that they make.

use super::scope::{Binding, Role, Scope};
use super::{Lowerer, Spans, Surroundings, Typed};
use crate::declare::Declarations;
use crate::diagnostic::Diagnostics;
use crate::expand::Budget;
use crate::graph::Links;
use crate::syntax::tree::{self, Item, ItemKind, Statement, Workflow, descendants};
use crate::types::{ClosedKind, Type};
use indexmap::IndexMap;
use std::collections::{BTreeMap, HashMap};
use whip_core::Text;
use whip_core::ir;
use whip_core::ir::resources::PackageProfile;
use whip_package::manifest::Enforcement;

fn sets_value_style(item: &&Item) -> bool {
    let mut statements = item.kind.body().into_iter().flat_map(descendants);
    matches!(&item.kind, ItemKind::Action(action) if action.result.is_some())
        || statements.any(|statement| matches!(statement, Statement::Region(_)))
}

impl<'a> Lowerer<'a> {
    pub(crate) fn new(
        mut declarations: Declarations<'a>,
        surroundings: Surroundings<'a>,
        budget: &'a mut Budget,
        diagnostics: &'a mut Diagnostics,
    ) -> Self {
        let read = |(name, ty): (&Text, &Type)| {
            let value = Typed::new(ir::Expr::Input(name.clone()), ty.clone());
            (name.clone(), Binding::new(value, Role::Value))
        };
        let inputs = declarations.inputs.iter().filter(|(_, ty)| !matches!(ty, Type::Object(_)));
        Self {
            inputs: inputs.map(read).collect(),
            members: std::mem::take(&mut declarations.members),
            surroundings,
            declarations,
            diagnostics,
            budget,
            prompts: HashMap::new(),
            scope: Scope::default(),
            is_value_style: false,
            links: Links::default(),
            has_gaps: false,
        }
    }

    /// The program has no children yet.
    pub(crate) fn program(
        &mut self,
        workflow: &Workflow,
        items: &[&Item],
    ) -> (ir::Program, Spans, Links) {
        self.is_value_style = items.iter().any(sets_value_style);
        let service = self.tags(&workflow.annotations).iter().any(|tag| &**tag == "service");
        self.check_coercion_prompts();
        let (mut tables, mut rules, mut assertions) = (Vec::new(), Vec::new(), Vec::new());
        for item in items {
            self.scope = Scope::default();
            match &item.kind {
                ItemKind::Table(table) => tables.push(self.table(table)),
                ItemKind::Rule(rule) => rules.push(self.rule(rule)),
                ItemKind::Assert { annotations, condition, text } => {
                    assertions.push(self.assertion(annotations, condition, text));
                }
                ItemKind::Source(source) => self.source(source),
                ItemKind::Agent(agent) => self.note_tools(agent),
                _ => {}
            }
        }
        // A shared action may name what only the workflows that call it declare.
        let is_alone = self.surroundings.workflows.len() == 1;
        let own: Vec<&Item> = if is_alone { items.into() } else { workflow.items.iter().collect() };
        for item in own {
            if let ItemKind::Action(action) = &item.kind {
                self.check_action(&action.name);
            }
        }
        let (rules, rule_spans) = tables.into_iter().chain(rules).unzip();
        let name = &workflow.name.text;
        let declarations = &self.declarations;
        let mut resources = declarations.resources.clone();
        let bound =
            declarations.packages.iter().flat_map(|manifest| manifest.bound_capabilities(name));
        resources.bound_capabilities.extend(bound.map(Text::from));
        let description =
            workflow.annotations.tag("tool").and(workflow.annotations.description.as_ref());
        resources.tool_description = description.map(|written| written.text.clone());
        resources.profiles = package_profiles(declarations);
        let program = ir::Program {
            ir_version: ir::IR_VERSION,
            workflow: name.clone(),
            service,
            classes: declarations
                .classes
                .iter()
                .map(|name| (name.clone(), self.class(name)))
                .collect(),
            enums: declarations
                .types
                .values()
                .filter_map(|ty| enumeration(ty, declarations))
                .collect(),
            inputs: contracts(&declarations.inputs),
            outputs: contracts(&declarations.outputs),
            failures: contracts(&declarations.failures),
            agents: declarations.agents.clone().into_iter().collect(),
            rules,
            assertions,
            resources,
            children: BTreeMap::new(),
        };
        let spans = Spans {
            workflow: workflow.name.span,
            rules: rule_spans,
            has_gaps: self.has_gaps,
            trackers: declarations.trackers.iter().cloned().collect(),
        };
        (program, spans, std::mem::take(&mut self.links))
    }

    pub(super) fn class(&self, name: &str) -> ir::Class {
        ir::Class { fields: self.declarations.shapes[name].to_ir() }
    }

    fn note_tools(&mut self, agent: &tree::Agent) {
        let lists = agent.settings.iter().filter(|setting| &*setting.keyword.text == "tools");
        for tool in lists.flat_map(|setting| &setting.values) {
            let mut exported =
                self.declarations.packages.iter().flat_map(|manifest| &manifest.workflow_tools);
            if self.surroundings.workflows.contains_key(&tool.text)
                || !exported.any(|known| known.name == *tool.text)
            {
                self.links.tools.push(tool.clone());
            }
        }
    }
}

/// The profiles of the workflow's packages that its agents name.
fn package_profiles(declarations: &Declarations) -> BTreeMap<Text, PackageProfile> {
    let mut named = BTreeMap::new();
    for manifest in &declarations.packages {
        for profile in &manifest.profiles {
            if declarations.agents.values().any(|agent| *agent.profile == profile.name) {
                let allowed = profile.allowed_capabilities.iter();
                let lowered = PackageProfile {
                    package: manifest.name.as_str().into(),
                    enforced: profile.enforcement_mode == Enforcement::Enforce,
                    allowed_capabilities: allowed.map(|id| id.as_str().into()).collect(),
                };
                named.insert(profile.name.as_str().into(), lowered);
            }
        }
    }
    named
}

fn enumeration(ty: &Type, declarations: &Declarations) -> Option<(Text, Vec<ir::Variant>)> {
    let closed = ty.as_closed()?;
    let ClosedKind::Enum(name) = &closed.kind else { return None };
    let variant = |name: &Text| ir::Variant {
        name: name.clone(),
        fields: closed.payloads.get(name).map(|shape| declarations.shapes[shape].to_ir()),
    };
    Some((name.clone(), closed.names.iter().map(variant).collect()))
}

fn contracts(declared: &IndexMap<Text, Type>) -> Vec<ir::Contract> {
    declared.iter().map(|(name, ty)| ir::Contract { name: name.clone(), ty: ty.to_ir() }).collect()
}
