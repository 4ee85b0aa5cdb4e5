//! Chooses the root workflow, gives each workflow its items, and takes each through the passes.

use crate::Options;
use crate::declare::{self, Interface, report_duplicate};
use crate::diagnostic::wording::quoted;
use crate::diagnostic::{Code, Diagnostics, Span};
use crate::expand::Budget;
use crate::graph::{self, Links, Liveness};
use crate::lower::{self, Spans, Surroundings};
use crate::sources::Sources;
use crate::syntax::tree::{File, Item, ItemKind, Name, Test};
use crate::unsure;
use indexmap::IndexMap;
use std::collections::{BTreeMap, HashSet};
use whip_core::Text;
use whip_core::ir::{Program, Workflow};
use whip_core::scenario::Scenario;
use whip_core::sure;
use whip_package::Package;

/// Every workflow of a bundle, in order.
struct Lowered {
    programs: IndexMap<Text, Program>,
    links: Vec<Links>,
    spans: Vec<Spans>,
    /// Each scenario has the `order` of its test. Their programs have no children yet.
    scenarios: Vec<(usize, Scenario)>,
}

/// A test, and the workflow that it runs.
struct TargetedTest<'f> {
    test: &'f Test,
    workflow: Option<&'f str>,
    order: usize,
}

pub(crate) fn program(
    file: &File,
    sources: &Sources,
    options: &Options,
    diagnostics: &mut Diagnostics,
) -> Option<Program> {
    let (mut lowered, root) = lower_for_root(file, sources, options, diagnostics)?;
    let children = lowered.children(root);
    let (_, program) = lowered.programs.swap_remove_index(root)?;
    Some(Program { children, ..program })
}

pub(crate) fn program_and_workflows(
    file: &File,
    sources: &Sources,
    options: &Options,
    diagnostics: &mut Diagnostics,
) -> Option<(Program, Vec<Workflow>)> {
    let (lowered, root) = lower_for_root(file, sources, options, diagnostics)?;
    let program = Program { children: lowered.children(root), ..lowered.programs[root].clone() };
    let noted = |(program, spans): (_, Spans)| Workflow { program, notes: spans.into() };
    Some((program, lowered.programs.into_values().zip(lowered.spans).map(noted).collect()))
}

fn lower_for_root(
    file: &File,
    sources: &Sources,
    options: &Options,
    diagnostics: &mut Diagnostics,
) -> Option<(Lowered, usize)> {
    let is_well_formed = check_workflows(file, diagnostics);
    let root = is_well_formed.then(|| find_root(file, options.root, diagnostics))?;
    tests(file, options.root, diagnostics);
    let mut lowered = lower_all(file, options, &[], Liveness::Checked, diagnostics)?;
    if options.lines {
        let line_of = sources.lines();
        for (program, spans) in lowered.programs.values_mut().zip(&lowered.spans) {
            for (rule, spans) in program.rules.iter_mut().zip(&spans.rules) {
                rule.lines = spans.statements.iter().map(|it| line_of(it.place)).collect();
            }
        }
    }
    Some((lowered, root?))
}

pub(crate) fn scenarios(
    file: &File,
    options: &Options,
    diagnostics: &mut Diagnostics,
) -> Option<Vec<Scenario>> {
    check_workflows(file, diagnostics).then_some(())?;
    if options.root.is_some() {
        find_root(file, options.root, diagnostics);
    }
    let tests = tests(file, options.root, diagnostics);
    let mut lowered = lower_all(file, options, &tests, Liveness::Skipped, diagnostics)?;
    let mut scenarios = std::mem::take(&mut lowered.scenarios);
    for (_, Scenario { workflow, plan, .. }) in &mut scenarios {
        if let Ok(plan) = plan {
            plan.program.children = lowered.children(lowered.programs.get_index_of(workflow)?);
        }
    }
    for TargetedTest { test, workflow, order } in tests {
        let why = match workflow {
            Some(name) if lowered.programs.contains_key(name) => continue,
            Some(name) => format!("there is no workflow `{name}`"),
            None => "the file has several workflows; add `workflow NAME` to the test".into(),
        };
        let (workflow, name) = (workflow.unwrap_or_default().into(), test.name.text.clone());
        scenarios.push((order, Scenario { workflow, name, plan: Err(why) }));
    }
    scenarios.sort_by_key(|(order, _)| *order);
    Some(scenarios.into_iter().map(|(_, scenario)| scenario).collect())
}

fn tests<'f>(
    file: &'f File,
    root: Option<&'f str>,
    diagnostics: &mut Diagnostics,
) -> Vec<TargetedTest<'f>> {
    let only = file.workflows.first().filter(|_| file.workflows.len() == 1);
    let default = root.or(only.map(|workflow| &*workflow.name.text));
    let own = file.workflows.iter().map(|workflow| (&workflow.items, Some(&*workflow.name.text)));
    let (mut targeted, mut seen) = (Vec::new(), HashSet::new());
    for (items, owner) in [(&file.shared, default)].into_iter().chain(own) {
        for Item { kind, order, .. } in items {
            let ItemKind::Test(test) = kind else { continue };
            let workflow = test.workflow.as_ref().map(|name| &*name.text).or(owner);
            if !seen.insert((workflow, &test.name.text)) {
                report_duplicate("test", &test.name, diagnostics);
            }
            targeted.push(TargetedTest { test, workflow, order: *order });
        }
    }
    targeted
}

fn lower_all(
    file: &File,
    options: &Options,
    tests: &[TargetedTest],
    liveness: Liveness,
    diagnostics: &mut Diagnostics,
) -> Option<Lowered> {
    let mut budget = Budget::default();
    let mut declared = Vec::new();
    let mut workflows: IndexMap<Text, Interface> = IndexMap::new();
    for (position, workflow) in file.workflows.iter().enumerate() {
        let items = items_of(file, position, &mut budget, diagnostics)?;
        let declarations = declare::declare(&items, options.packages, diagnostics);
        workflows.insert(workflow.name.text.clone(), declarations.interface(workflow, &items));
        declared.push((items, declarations));
    }
    let surroundings =
        Surroundings { workflows: &workflows, hosted_scripts: options.hosted_scripts };
    let mut lowered = Lowered {
        programs: IndexMap::new(),
        links: Vec::new(),
        spans: Vec::new(),
        scenarios: Vec::new(),
    };
    for (workflow, (items, declarations)) in file.workflows.iter().zip(declared) {
        let name = &workflow.name.text;
        let mut lowerer = lower::Lowerer::new(declarations, surroundings, &mut budget, diagnostics);
        let (mut program, spans, links) = lowerer.program(workflow, &items);
        let pin = |it: &Package| (it.manifest.name.as_str().into(), it.sha256.as_str().into());
        program.resources.packages = options.packages.iter().map(pin).collect();
        for targeted in tests.iter().filter(|targeted| targeted.workflow == Some(name)) {
            let plan = lowerer.plan(targeted.test, &program);
            let scenario =
                Scenario { workflow: name.clone(), name: targeted.test.name.text.clone(), plan };
            lowered.scenarios.push((targeted.order, scenario));
        }
        graph::check(&program, &spans, liveness, diagnostics);
        lowered.programs.insert(name.clone(), program);
        lowered.links.push(links);
        lowered.spans.push(spans);
        if diagnostics.is_full() || diagnostics.has_any(&[Code::ExpansionLimit]) {
            return None;
        }
    }
    graph::workflows::check(&workflows, &lowered.links, diagnostics);
    if !diagnostics.has_errors() {
        for (program, spans) in lowered.programs.values().zip(&lowered.spans) {
            let risks = sure::analyse_among(program, &|name| lowered.programs.get(name)).risks;
            unsure::warn(&risks, program, spans, diagnostics);
        }
    }
    Some(lowered)
}

impl Lowered {
    /// Every workflow that the one at `root` reaches through `invoke` or as a tool.
    fn children(&self, root: usize) -> BTreeMap<Text, Program> {
        let (mut children, mut pending) = (BTreeMap::new(), vec![root]);
        while let Some(parent) = pending.pop() {
            let Links { invokes, tools, .. } = &self.links[parent];
            for child in invokes.iter().chain(tools) {
                if let Some((position, name, program)) = self.programs.get_full(&child.text)
                    && !children.contains_key(name)
                {
                    children.insert(name.clone(), program.clone());
                    pending.push(position);
                }
            }
        }
        children
    }
}

/// Each workflow gets a copy of the shared items. About this much of their text counts as one part
/// against the limit on copies.
const BYTES_PER_PART: usize = 4;

/// Reports a missing or repeated workflow, or items with no clear owner. It is true if all is well.
fn check_workflows(file: &File, diagnostics: &mut Diagnostics) -> bool {
    if file.workflows.is_empty() {
        let suggestion = "start the file with `workflow Name`";
        let message = "the file declares no workflow";
        diagnostics.report(Code::MissingWorkflow, Span::default(), message, suggestion);
    } else if let Some(second) = file.workflows.get(1)
        && file.workflows.iter().any(|workflow| !workflow.braced)
    {
        let message = "a workflow without braces must be the only one in its program";
        let suggestion = "write each as `workflow Name { … }`";
        diagnostics.report(Code::CardinalityConflict, second.name.span, message, suggestion);
    } else {
        let mut seen = HashSet::new();
        for workflow in file.workflows.iter().filter(|workflow| !seen.insert(&workflow.name.text)) {
            crate::declare::report_duplicate("workflow", &workflow.name, diagnostics);
        }
    }
    !diagnostics.has_errors()
}

/// The position of the workflow named `wanted`, or of the only one.
fn find_root(file: &File, wanted: Option<&str>, diagnostics: &mut Diagnostics) -> Option<usize> {
    let first = file.workflows.first()?;
    let names = || file.workflows.iter().map(|workflow| &workflow.name.text);
    if let (Some(second), None) = (file.workflows.get(1), wanted) {
        let message = "the file has several workflows, and none is chosen as the root";
        let suggestion = format!("pass `--root` with {}", quoted(names(), "or"));
        diagnostics.report(Code::AmbiguousRootWorkflow, second.name.span, message, suggestion);
    }
    let wanted = wanted.unwrap_or(&first.name.text);
    let position = names().position(|name| **name == *wanted);
    if position.is_none() {
        let name = Name { text: wanted.into(), span: first.name.span };
        let message = format!("the root `{name}` is not a workflow of this file");
        diagnostics.unknown(Code::UnknownWorkflow, &name, message, names(), "");
    }
    position
}

/// The shared items and the workflow's own, in source order. `None` if checking must stop.
fn items_of<'f>(
    file: &'f File,
    position: usize,
    budget: &mut Budget,
    diagnostics: &mut Diagnostics,
) -> Option<Vec<&'f Item>> {
    let workflow = &file.workflows[position];
    if diagnostics.is_full() {
        return None;
    }
    if position > 0 {
        let bytes: usize = file.shared.iter().map(|item| item.span.end - item.span.start).sum();
        budget.spend(bytes / BYTES_PER_PART, workflow.name.span, diagnostics).then_some(())?;
    }
    let mut items: Vec<&Item> = file.shared.iter().chain(&workflow.items).collect();
    items.sort_by_key(|item| item.order);
    Some(items)
}
