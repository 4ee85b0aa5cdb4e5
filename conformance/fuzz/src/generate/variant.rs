//! The programs of a case: the plan's own, and the variants that revisions switch to.
//!
//! A variant is an edit of the outline and not of the text, so it is well typed as any plan is.

use super::declarations::Declarations;
use super::expression::{DEPTH, Writer, braced};
use super::features::{Feature, Form};
use super::rule::{self, Rule};
use super::scope::{Context, Scope};
use super::statement::block;
use super::types::{AGENTS, CLASSES, COLOR_DECLARATION, FILLED, Field, SHAPE_DECLARATION, Type};
use super::{
    ClausePlan, Plan, RulePlan, action, calculation, handlers, pattern, pipeline, resource,
};
use whip_conformance::dice::Dice;
use whip_conformance::features::Feature as Part;

const INPUTS: [&str; 3] = ["first", "second", "third"];

/// All that decides the text of one program.
#[derive(Clone)]
pub(super) struct Variant {
    pub workflow: &'static str,
    /// Whether it is a service even if it has endings.
    pub service: bool,
    pub declared: Declarations,
    pub inputs: Vec<Type>,
    pub declarations: Dice,
    pub providers: Dice,
    /// The name of each class's table, and the dice of its rows.
    pub tables: Vec<(String, Dice)>,
    pub rules: Vec<NamedRule>,
    pub assertions: Vec<Dice>,
}

#[derive(Clone)]
pub(super) struct NamedRule {
    pub name: String,
    /// Its place in the plan. Its text depends on that, and must survive a move.
    pub position: usize,
    pub plan: RulePlan,
}

/// A rule's name without what renaming adds to it.
pub(super) fn stem(name: &str) -> &str {
    name.split('_').next().unwrap_or(name)
}

impl Plan {
    pub(super) fn programs(&self) -> Vec<Variant> {
        let mut variants = vec![Variant::first(self)];
        let mut parent = 0;
        for edits in self.variants.iter().filter(|_| self.features.has(Feature::Revisions)) {
            let mut variant = variants[parent].clone();
            edits.iter().for_each(|dice| variant.edit(*dice, variants.len() + 1));
            // The descendants of a variant that is always refused would all be refused too.
            if variant.keeps_contracts_of(&variants[parent]) {
                parent = variants.len();
            }
            variants.push(variant);
        }
        variants
    }
}

impl Variant {
    fn first(plan: &Plan) -> Self {
        let Plan { features, declarations, .. } = *plan;
        let declared = Declarations::new(features, declarations);
        let table = |class: &&str| {
            (format!("{}s", class.to_lowercase()), declarations.fork(&format!("table of {class}")))
        };
        let named = |(position, plan): (usize, &RulePlan)| NamedRule {
            name: format!("rule{}", position + 1),
            position,
            plan: plan.clone(),
        };
        Self {
            workflow: "Fuzz",
            service: false,
            inputs: inputs(&declared, declarations.fork("inputs")),
            declared,
            declarations,
            providers: declarations.fork("providers"),
            tables: CLASSES.iter().map(table).collect(),
            rules: plan.rules.iter().enumerate().map(named).collect(),
            assertions: plan.assertions.clone(),
        }
    }

    fn keeps_contracts_of(&self, old: &Self) -> bool {
        let (ours, theirs) = (&self.declared, &old.declared);
        (self.workflow, &self.inputs) == (old.workflow, &old.inputs)
            && (&ours.output, &ours.failure) == (&theirs.output, &theirs.failure)
            && (ours.has_endings() || !theirs.has_endings())
    }

    /// Makes one change, on the way to the case's program of this `number`.
    fn edit(&mut self, mut dice: Dice, number: usize) {
        match dice.percent() {
            0..58 => self.edit_rules(dice, number),
            58..68 => self.providers = dice,
            68..82 => self.edit_fields(dice),
            82..86 => self.edit_classes(dice),
            86..89 => self.edit_table(dice, number),
            89..93 => self.edit_features(dice),
            93..95 => self.declared.verdict = dice.pick(&self.declared.pool).ty,
            95..96 => self.assertions = vec![dice],
            _ => self.edit_contracts(dice),
        }
    }

    fn edit_rules(&mut self, mut dice: Dice, number: usize) {
        let rules = &mut self.rules;
        let Some(at) = dice.among(0..rules.len()) else { return };
        let place = dice.below(rules.len());
        match dice.percent() {
            0..18 => drop(rules.remove(at)),
            18..30 => {
                let fresh = |serial| format!("new{number}{serial}");
                let name =
                    (1..).map(fresh).find(|name| rules.iter().all(|it| stem(&it.name) != name));
                let mut rule =
                    NamedRule { name: name.expect("names never run out"), ..rules[at].clone() };
                // A twin that is left as it is fires on the tuples that its model has used up.
                if dice.chance(70) {
                    rule.plan.clauses.iter_mut().for_each(|clause| clause.reroll(&mut dice));
                    rule.plan.statements.iter_mut().for_each(|it| *it = dice.split());
                }
                rules.insert(place, rule);
            }
            30..38 => rules.swap(at, place),
            38..44 => rules.reverse(),
            44..62 => rules[at].name = format!("{}_{number}", stem(&rules[at].name)),
            62..66 => {
                rules.iter_mut().for_each(|it| it.name = format!("{}_{number}", stem(&it.name)))
            }
            66..86 => rules[at].plan.edit_body(dice),
            _ => rules[at].plan.edit_clauses(dice),
        }
    }

    /// Adds, removes or retypes a field. Live facts may or may not fit the class afterwards.
    fn edit_fields(&mut self, mut dice: Dice) {
        let Declarations { classes, pool, .. } = &mut self.declared;
        let class = dice.below(classes.len());
        let fields = &mut classes[class];
        // A conditional field depends on `way`, and neither of the two can be optional.
        let is_free = |at: &usize| !fields[*at].conditional && fields[*at].ty != Type::Way;
        match (dice.percent(), dice.among((0..fields.len()).filter(is_free))) {
            (0..15, Some(at)) => drop(fields.remove(at)),
            (15..55, Some(at)) => fields[at].ty = retyped(&fields[at].ty, dice),
            _ => {
                let optional = Field::of(Type::Optional(Type::Int.into()));
                let field = if dice.chance(70) { optional } else { dice.pick(pool) };
                let nests = matches!(field.ty.base(), Type::Class(inner) if *inner >= class);
                if !nests && fields.iter().all(|it| it.name != field.name) {
                    fields.insert(dice.below(fields.len() + 1), field);
                }
            }
        }
    }

    /// Adds a class, or removes the last one if no field can hold it.
    fn edit_classes(&mut self, mut dice: Dice) {
        let Declarations { classes, pool, output, failure, verdict, .. } = &mut self.declared;
        let last = Type::Class(classes.len() - 1);
        if classes.len() < CLASSES.len() && dice.chance(30) {
            classes.push(vec![Field::new("n", Type::Int)]);
        } else if classes.len() > FILLED && pool.iter().all(|it| *it.ty.base() != last) {
            classes.pop();
            let users = self.inputs.iter_mut().chain([output, failure, verdict]);
            users.filter(|ty| **ty == last).for_each(|ty| *ty = Type::Int);
        }
    }

    fn edit_table(&mut self, mut dice: Dice, number: usize) {
        let (name, rows) = &mut self.tables[dice.below(self.declared.classes.len())];
        if dice.chance(60) {
            *name = format!("{}_{number}", stem(name));
        }
        *rows = dice;
    }

    /// Adds or removes the agents, a kind of effect or the endings, or makes a service.
    fn edit_features(&mut self, mut dice: Dice) {
        let Declarations { features, pool, .. } = &mut self.declared;
        let needs_agents = pool.iter().any(|it| *it.ty.base() == Type::Agent);
        match dice.percent() {
            0..35 if !needs_agents => features.flip(Feature::Turns),
            0..50 => features.flip(Feature::Coercions),
            50..75 => features.flip(Feature::Endings),
            _ => self.service = !self.service,
        }
    }

    fn edit_contracts(&mut self, mut dice: Dice) {
        let ty = dice.pick(&[Type::Int, Type::String, Type::Class(0), Type::Class(1)]);
        match (dice.percent(), self.inputs.len()) {
            (0..15, _) => self.workflow = "Other",
            (15..35, 1..) => drop(self.inputs.pop()),
            (35..50, 1..) => self.inputs[0] = ty,
            (15..65, ..3) => self.inputs.push(ty),
            (65..85, _) => self.declared.output = ty,
            _ => self.declared.failure = ty,
        }
    }
}

fn inputs(declared: &Declarations, mut dice: Dice) -> Vec<Type> {
    let count = if declared.has(Feature::Inputs) { 1 + dice.below(3) } else { 0 };
    let mut input = || match dice.chance(65) {
        true => Type::Class(dice.below(declared.classes.len())),
        false => dice.pick(&declared.pool).ty,
    };
    (0..count).map(|_| input()).collect()
}

/// Mostly a type that takes the old one's values.
fn retyped(ty: &Type, mut dice: Dice) -> Type {
    match (ty, dice.percent()) {
        (_, 0..20) => dice.pick(&[Type::Int, Type::String]),
        (Type::Int, 20..55) => Type::Float,
        (Type::Float, 20..70) | (Type::IntOrString | Type::Null, _) => Type::Int,
        (Type::Int | Type::String, ..75) => Type::IntOrString,
        (Type::Optional(inner), _) => (**inner).clone(),
        _ => Type::Optional(ty.clone().into()),
    }
}

impl RulePlan {
    fn edit_body(&mut self, mut dice: Dice) {
        let statements = &mut self.statements;
        match (dice.percent(), dice.among(0..statements.len())) {
            (0..20, Some(at)) => drop(statements.remove(at)),
            (20..45, Some(at)) => statements[at] = dice,
            (45..60, _) => statements.reverse(),
            (60..75, _) => statements.iter_mut().for_each(|it| *it = dice.split()),
            // The new statement goes first, so that the sites and blocks of the others get new
            // numbers.
            _ => statements.insert(0, dice),
        }
    }

    fn edit_clauses(&mut self, mut dice: Dice) {
        let clauses = &mut self.clauses;
        match (dice.percent(), dice.among(0..clauses.len())) {
            (0..15, Some(at)) => drop(clauses.remove(at)),
            (15..40, Some(at)) => clauses[at].pattern = dice,
            (40..55, Some(at)) => clauses[at].guards = vec![dice],
            (55..70, Some(at)) => clauses[at].guards.clear(),
            (70..85, _) => clauses.reverse(),
            _ => clauses.push(ClausePlan { pattern: dice.split(), guards: vec![dice] }),
        }
    }
}

impl ClausePlan {
    fn reroll(&mut self, dice: &mut Dice) {
        self.guards.iter_mut().chain([&mut self.pattern]).for_each(|it| *it = dice.split());
    }
}

impl Variant {
    pub fn source(&self) -> String {
        let (inputs, features) = (&self.inputs, self.declared.features);
        let is_readable = |input: &Field| {
            !matches!(input.ty, Type::Class(_))
                && !features.is_for_command_line()
                && !features.lacks(Part::Inputs)
        };
        let named = INPUTS.iter().zip(inputs).map(|(name, ty)| Field::new(name, ty.clone()));
        let declared =
            &Declarations { inputs: named.filter(is_readable).collect(), ..self.declared.clone() };
        match features.form {
            Form::Pipeline => return pipeline::source(self),
            Form::Calculation => return calculation::source(self),
            Form::Handlers => return handlers::source(self),
            Form::Random => {}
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
        // A copy's rules have the priority of their `apply`.
        let place = lines.len() - self.declarations.fork("place").below(rules.len() + 1);
        lines.splice(place..place, pattern::items(declared, self.declarations.fork("pattern")));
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
    let inputs = Scope::of_inputs(declared, Context::Filter);
    if writer.dice.chance(30) || declared.features.lacks(Part::Queries) {
        return format!("assert {}", writer.condition(&inputs, DEPTH));
    }
    let class = writer.dice.below(declared.classes.len());
    let query =
        writer.class_query(class, &Scope::of_asserted_row(declared, &declared.classes[class]), 0);
    format!("assert {}", writer.about_query(&query, &inputs))
}

impl Writer<'_> {
    /// The workflow and its contracts, in either of their forms.
    fn header(&mut self, variant: &Variant) -> Vec<String> {
        let Variant { workflow, inputs, service, .. } = variant;
        let Declarations { output, failure, .. } = self.declared;
        let inputs = INPUTS.iter().zip(inputs);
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
            ..FILLED if self.declared.has(Feature::ManyFacts) => 2 + self.dice.below(30),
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
