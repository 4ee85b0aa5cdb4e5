//! A whole program: declarations, rules that pass the graph checks, and assertions.

use super::declarations::Declarations;
use super::expression::{DEPTH, Writer, braced};
use super::features::Feature;
use super::rule::{self, Rule};
use super::scope::{Context, Scope};
use super::statement::block;
use super::types::{AGENTS, CLASSES, COLOR_DECLARATION, FILLED, SHAPE_DECLARATION, Type};
use super::variant::Variant;
use super::{action, pipeline, resource};
use whip_conformance::dice::Dice;
use whip_conformance::features::Feature as Part;

impl Variant {
    pub fn source(&self) -> String {
        let Self { declared, inputs, .. } = self;
        if declared.features.is_pipeline {
            return pipeline::source(self);
        }
        let writer = |part: &str| Writer::new(declared, self.declarations.fork(part));
        let actions = action::declare(declared, self.declarations.fork("actions"));
        let mut rules: Vec<Rule> = self
            .rules
            .iter()
            .map(|it| rule::write(declared, &actions, &it.plan, it.position))
            .collect();
        if declared.has(Feature::Endings) && rules.iter().all(|rule| !rule.usage.has_terminal) {
            rules.push(rule::closing(writer("closing")));
        }

        let mut lines = writer("header").header(self);
        let heading = lines.remove(0);
        lines.extend(actions.iter().map(|action| action.declaration.clone()));
        let mut supplied = vec![];
        for (class, (name, rows)) in self.tables[..declared.classes.len()].iter().enumerate() {
            let table = Writer::new(declared, *rows).table(name, class);
            let is_input = inputs.contains(&Type::Class(class));
            let is_recorded = rules.iter().any(|rule| rule.usage.recorded.contains(&class));
            supplied.push(table.is_some() || is_input || is_recorded);
            lines.extend(table);
        }
        let names = self.rules.iter().map(|rule| &*rule.name).chain(["closing"]);
        for (name, rule) in names.zip(&rules) {
            let unsupplied = rule.usage.matched.iter().any(|(_, class)| !supplied[*class]);
            let external = unsupplied || (rule.usage.has_effects && feeds_itself(rule, &rules));
            let tag = if external { "@external " } else { "" };
            lines.push(format!("{tag}{} {name}\n{}", rule.keyword, rule.text));
        }
        let assertions =
            self.assertions.iter().filter(|_| !declared.features.lacks(Part::Assertions));
        lines.extend(assertions.map(|dice| assertion(declared, *dice)));

        // Beside a child, the workflow needs braces, and shares only what is outside them.
        let providers = Writer::new(declared, self.providers).providers();
        let shared = [writer("types").types(), providers].into_iter().flatten();
        let shared = shared.chain(resource::declarations(declared));
        let file: Vec<String> = match declared.has(Feature::Children) {
            true => [format!("{heading} {}", block(&lines))].into_iter().chain(shared).collect(),
            false => [heading].into_iter().chain(shared).chain(lines).collect(),
        };
        file.join("\n") + "\n"
    }
}

/// Whether what `start` records can lead, through any rules, to a class that it matches.
fn feeds_itself(start: &Rule, rules: &[Rule]) -> bool {
    let matches_any = |rule: &Rule, classes: &[usize]| {
        rule.usage.matched.iter().any(|(_, class)| classes.contains(class))
    };
    let mut reached = start.usage.recorded.clone();
    for rule in CLASSES.iter().flat_map(|_| rules) {
        if matches_any(rule, &reached) {
            reached.extend(&rule.usage.recorded);
        }
    }
    matches_any(start, &reached)
}

fn assertion(declared: &Declarations, dice: Dice) -> String {
    let mut writer = Writer::new(declared, dice);
    let nothing = Scope::new(Context::Filter);
    if writer.dice.chance(30) || declared.features.lacks(Part::Queries) {
        return format!("assert {}", writer.condition(&nothing, DEPTH));
    }
    let class = writer.dice.below(declared.classes.len());
    let query =
        writer.class_query(class, &Scope::of_asserted_row(declared, &declared.classes[class]), 0);
    format!("assert {}", writer.about_query(&query, &nothing))
}

impl Writer<'_> {
    /// The workflow and its contracts, in either of their forms.
    fn header(&mut self, variant: &Variant) -> Vec<String> {
        let Variant { workflow, inputs, service, .. } = variant;
        let Declarations { output, failure, .. } = self.declared;
        let inputs = ["first", "second", "third"].iter().zip(inputs);
        let ends = self.declared.has(Feature::Endings);
        let tag = if ends && !service { "" } else { "@service " };
        if ends && self.dice.chance(25) {
            let inputs: Vec<_> = inputs.map(|(name, ty)| format!("{name}: {ty}")).collect();
            return vec![format!(
                "{tag}workflow {workflow}({}) -> {output} ! {failure}",
                inputs.join(", ")
            )];
        }
        let mut lines = vec![format!("{tag}workflow {workflow}")];
        lines.extend(inputs.map(|(name, ty)| format!("input {name} {ty}")));
        if self.declared.has_endings() {
            for (contract, ty) in [("output result", output), ("failure error", failure)] {
                lines.push(match ty {
                    Type::Class(class) if self.dice.chance(30) => {
                        format!("{contract} {}", braced(&self.declared.classes[*class]))
                    }
                    _ => format!("{contract} {ty}"),
                });
            }
        }
        lines
    }

    fn types(&mut self) -> Vec<String> {
        let declared = self.declared;
        let enums = [(Type::Color, COLOR_DECLARATION), (Type::Shape, SHAPE_DECLARATION)];
        let enums =
            enums.iter().filter(|(ty, _)| declared.pool.iter().any(|it| it.ty.base() == ty));
        let classes = (CLASSES.iter().zip(&declared.classes))
            .map(|(name, fields)| format!("class {name} {}", braced(fields)));
        enums.map(|(_, declaration)| declaration.to_string()).chain(classes).collect()
    }

    /// The agents and the coercion.
    fn providers(&mut self) -> Vec<String> {
        let declared = self.declared;
        let mut lines = vec![];
        for agent in AGENTS.iter().filter(|_| declared.has(Feature::Turns)) {
            let settings = [
                self.dice.pick(&["", "provider fixture"]),
                self.dice.pick(&["", "profile \"repo-reader\""]),
                self.dice.pick(&["", "capacity 1", "capacity 2", "capacity 3"]),
                "capabilities [\"plan\"]",
            ];
            let settings = settings.into_iter().filter(|setting| !setting.is_empty());
            lines.push(format!("agent {agent} {}", braced(settings)));
        }
        if declared.has(Feature::Coercions) {
            let mut scope = Scope::new(Context::Body);
            scope.bind(declared, "ctx.output_format", &Type::String);
            declared.parameters.iter().for_each(|it| scope.bind(declared, &it.name, &it.ty));
            let parameters: Vec<_> = declared.parameters.iter().map(|it| it.to_string()).collect();
            let (parameters, prompt) = (parameters.join(", "), self.prompt(&scope));
            lines.push(format!("coerce judge({parameters}) -> {} {prompt}", declared.verdict));
        }
        lines
    }

    fn table(&mut self, name: &str, class: usize) -> Option<String> {
        let is_small = self.declared.features.is_for_command_line();
        let rows = match class {
            ..FILLED if is_small => self.dice.pick(&[1, 2, 2, 3]),
            ..FILLED if self.declared.has(Feature::Crowds) => 2 + self.dice.below(30),
            ..FILLED => 2 + self.dice.below(4),
            _ => self.dice.pick(&[0, 0, 1, 2, 3]),
        };
        let nothing = Scope::new(Context::Filter);
        let rows = (0..rows).map(|_| self.payload(&self.declared.classes[class], &nothing, 0));
        let rows: Vec<_> = rows.collect();
        // The usual layout, mostly, so that a parser which needs it gets further.
        let text = match is_small && self.dice.chance(95) {
            true => format!("\n  {}\n", rows.join("\n  ")),
            false => rows.join(" "),
        };
        (!rows.is_empty()).then(|| format!("table {name} as {} [{text}]", CLASSES[class]))
    }
}
