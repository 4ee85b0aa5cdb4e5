//! One rule: its clauses, and what the static checks need to know about its body.

use super::RulePlan;
use super::action::{Action, Host};
use super::condition::filtered;
use super::declarations::Declarations;
use super::effect::{Pending, outcome_fields};
use super::expression::{DEPTH, Writer};
use super::features::Feature;
use super::resource::{QUEUE, arrivals};
use super::scope::{Context, Scope};
use super::statement::{Body, block};
use super::types::{AGENTS, CLASSES, FILLED, Field, Type};
use whip_core::catalogue::Kind;
use whip_core::state::Settled;

const BINDINGS: &[&str] = &["a", "b", "c", "d"];

/// The facts that the runtime derives, by the feature that can bring them about.
fn runtime_facts() -> Vec<(Feature, String)> {
    let bad = [Settled::Failed, Settled::TimedOut, Settled::Cancelled];
    let mut facts = vec![];
    for (kind, bad) in [(Kind::Tell, &bad[..]), (Kind::Coerce, &bad[..1]), (Kind::Timer, &[])] {
        let (feature, family) = (Feature::of(kind).expect("it is generated"), kind.family());
        let words = [&*family.success].into_iter().chain(bad.iter().map(|status| status.name()));
        facts.extend(words.map(|word| (feature, format!("{}.{word}", family.prefix))));
    }
    facts.push((Feature::Timeouts, "effect.timed_out".into()));
    facts.push((Feature::Cancels, "effect.cancelled".into()));
    facts
}

pub(super) struct Rule {
    /// `rule` or `flow`.
    pub keyword: &'static str,
    /// The clauses and the body.
    pub text: String,
    pub usage: Usage,
}

/// What a rule or an action does with classes and effects.
#[derive(Default)]
pub(super) struct Usage {
    /// The bindings of class patterns, and their classes.
    pub matched: Vec<(&'static str, usize)>,
    /// The bindings of ready issues.
    pub issues: Vec<&'static str>,
    pub consumed: Vec<&'static str>,
    pub recorded: Vec<usize>,
    /// The bound effects so far, in the order of the text.
    pub effects: Vec<Pending>,
    pub has_effects: bool,
    pub has_terminal: bool,
    pub has_lease: bool,
    pub is_flow: bool,
    pub host: Host,
    pub handles_failure: bool,
    pub restraint: Restraint,
}

/// How much a rule may do to keep other rules from firing.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Restraint {
    /// It has few patterns, of classes that tables fill, and neither loops nor ends the workflow.
    Mild,
    /// As `Mild`, and it consumes nothing.
    Meek,
    #[default]
    Free,
}

/// What one clause matches.
struct Pattern {
    text: String,
    binding: &'static str,
    binds: Binds,
}

enum Binds {
    Nothing,
    Class(usize),
    Fields(Vec<Field>),
}

/// Writes a rule. `position` is its place among the program's rules.
pub(super) fn write(
    declared: &Declarations,
    actions: &[Action],
    plan: &RulePlan,
    position: usize,
) -> Rule {
    let mut writer = Writer::new(declared, plan.heading);
    // The rules of highest priority hold back, so that most cases get going.
    let restraint = match (position, writer.dice.percent()) {
        (0, 0..65) | (1, 0..25) => Restraint::Meek,
        (0 | 1, 0..95) | (2, 0..25) => Restraint::Mild,
        _ => Restraint::Free,
    };
    let most = match restraint {
        _ if !declared.has(Feature::Joins) => 1,
        Restraint::Free if declared.has(Feature::ManyFacts) => 3,
        Restraint::Free => BINDINGS.len(),
        _ if plan.is_join => 3,
        _ => 2,
    };
    let filled = restraint != Restraint::Free || plan.is_join;
    let patterns: Vec<Pattern> = (plan.clauses.iter().zip(&BINDINGS[..most]))
        .map(|(clause, binding)| Writer::new(declared, clause.pattern).pattern(binding, filled))
        .collect();

    let mut clauses = vec![];
    for (at, (pattern, clause)) in patterns.iter().zip(&plan.clauses).enumerate() {
        let unguarded = at == 0 && restraint != Restraint::Free && writer.dice.chance(50);
        let guards = clause.guards.iter().filter(|_| !unguarded).map(|dice| {
            let mut writer = Writer::new(declared, *dice);
            // Guards are one conjunction, so one may read the bindings of later clauses too.
            let later = if writer.dice.chance(10) { &patterns[at + 1..] } else { &[] };
            let visible = patterns[..at].iter().chain(later).chain([pattern]);
            let scope = scope_of(declared, visible, Context::Clause);
            let join = (plan.is_join && writer.dice.chance(85)).then(|| writer.join(&scope));
            join.flatten().unwrap_or_else(|| writer.condition(&scope, DEPTH))
        });
        clauses.push(filtered(&pattern.text, guards.collect()));
    }
    if declared.has(Feature::Turns) && writer.uses(Feature::Availability, 30) {
        let scope = scope_of(declared, &patterns, Context::Filter);
        let clause = format!("{} is available", writer.agent(&scope));
        clauses.insert(writer.dice.below(clauses.len() + 1), clause);
    }
    let clauses: String = match writer.dice.chance(10) && !clauses.is_empty() {
        true => format!("  when {}\n", block(&clauses).replace('\n', "\n  ")),
        false => clauses.iter().map(|clause| format!("  when {clause}\n")).collect(),
    };

    let class_of = |pattern: &Pattern| match pattern.binds {
        Binds::Class(class) => Some((pattern.binding, class)),
        _ => None,
    };
    let is_flow = writer.uses(Feature::Flows, 50);
    let usage = Usage {
        issues: patterns
            .iter()
            .filter(|it| it.text.starts_with(QUEUE))
            .map(|it| it.binding)
            .collect(),
        is_flow,
        matched: patterns.iter().filter_map(class_of).collect(),
        handles_failure: !is_flow && writer.uses(Feature::FailureHandlers, 30),
        restraint,
        ..Usage::default()
    };
    let scope = scope_of(declared, &patterns, Context::Body);
    let (body, usage) = Body::new(writer, actions, usage).write(&plan.statements, scope);
    let keyword = if is_flow { "flow" } else { "rule" };
    Rule { keyword, text: format!("{clauses}=> {body}"), usage }
}

/// A rule of lowest priority that ends the workflow, sooner or later.
pub(super) fn closing(mut writer: Writer) -> Rule {
    let class = writer.dice.below(writer.declared.classes.len());
    let mut scope = Scope::new(Context::Body);
    scope.bind(writer.declared, "a", &Type::Class(class));
    let crowds: &[usize] =
        if writer.declared.features.is_for_command_line() { &[0, 1, 2] } else { &[3, 4, 5, 6, 7] };
    let (name, crowd) = (CLASSES[class], writer.dice.pick(crowds));
    let terminal = writer.terminal(&scope);
    let text =
        format!("  when {name} as a where count({name}) > {crowd}\n=> {}", block(&[terminal]));
    Rule { keyword: "rule", text, usage: Usage { matched: vec![("a", class)], ..Usage::default() } }
}

fn scope_of<'p>(
    declared: &Declarations,
    patterns: impl IntoIterator<Item = &'p Pattern>,
    context: Context,
) -> Scope {
    let mut scope = Scope::of_inputs(declared, context);
    for Pattern { binding, binds, .. } in patterns {
        match binds {
            Binds::Nothing => {}
            Binds::Class(class) => scope.bind(declared, binding, &Type::Class(*class)),
            Binds::Fields(fields) => scope.bind_fields(declared, binding, fields),
        }
    }
    scope
}

impl Writer<'_> {
    /// With `filled`, it matches no facts but those of a class that a table fills.
    fn pattern(&mut self, binding: &'static str, filled: bool) -> Pattern {
        let declared = self.declared;
        let pattern = |text, binds| Pattern { text, binding, binds };
        let runtime_fact =
            self.dice.among(runtime_facts().into_iter().filter(|(it, _)| declared.has(*it)));
        let runtime = !filled && declared.has(Feature::RuntimeFacts);
        let arrivals = arrivals().into_iter().chain(super::outside::arrivals());
        let arrival = self.dice.among(arrivals.filter(|(it, ..)| declared.has(*it)));
        if let Some((_, clause, fields)) = arrival.filter(|_| !filled && self.dice.chance(30)) {
            return pattern(format!("{clause} as {binding}"), Binds::Fields(fields));
        }
        match (self.dice.percent(), runtime_fact) {
            (0..5, _) => pattern("started".into(), Binds::Nothing),
            (5..17, _) if runtime && declared.has(Feature::Turns) => {
                let agent = self.dice.pick(&[AGENTS[0], AGENTS[1], "worker"]);
                let fields = outcome_fields(&["summary", "agent", "provider", "status", "id"]);
                pattern(format!("{agent} completed turn as {binding}"), Binds::Fields(fields))
            }
            (17..45, Some((_, name))) if runtime => {
                let mut fields = outcome_fields(&["status", "summary", "effect_id", "run_id"]);
                // Such a fact is untyped, so only a run can tell what its value is.
                fields.push(Field::new("value", self.dice.pick(&declared.pool).ty.base().clone()));
                fields.retain(|field| field.ty.is_ordered() && field.ty != Type::Time);
                pattern(format!("fact {name} as {binding}"), Binds::Fields(fields))
            }
            _ => {
                let choice = if filled { FILLED } else { declared.classes.len() };
                let class = self.dice.below(choice);
                pattern(format!("{} as {binding}", CLASSES[class]), Binds::Class(class))
            }
        }
    }
}
