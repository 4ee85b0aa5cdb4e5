//! Finds cycles of rules that would request effects without end.
//!
//! Rules are linked through their classes rather than to each other, which keeps the graph linear
//! in the program. A class is split by its *state field*, so that a record reaches only the
//! patterns whose guard it can pass. A cycle that is left is allowed if it moves a *counter* toward
//! a limit.

use super::bounds::{Guards, State, stepped};
use super::{has_effects, is_external};
use crate::diagnostic::wording::quoted;
use crate::diagnostic::{Code, Diagnostics};
use crate::lower::Spans;
use indexmap::{IndexMap, IndexSet};
use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;
use std::collections::{HashMap, HashSet};
use whip_core::Text;
use whip_core::ir::{Expr, Program, Rule, Statement};

/// The most counters tried for one cycle. Each try reads all of the cycle's rules.
const MAX_COUNTERS: usize = 8;

/// A rule, as far as cycles go.
struct Step<'p> {
    position: usize,
    rule: &'p Rule,
    has_effects: bool,
    guards: Guards<'p>,
    /// Those that wait for no effect.
    records: Vec<Record<'p>>,
}

#[derive(Clone, Copy)]
struct Record<'p> {
    class: &'p str,
    fields: &'p [(Text, Expr)],
}

impl<'p> Record<'p> {
    fn get(self, field: &str) -> Option<&'p Expr> {
        self.fields.iter().find(|(name, _)| **name == *field).map(|(_, value)| value)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Node<'p> {
    Step(usize),
    /// The facts of a class that are in one state.
    InState(&'p str, State<'p>),
    /// Where a record goes if its state is not known.
    InAnyState(&'p str),
    /// What a pattern reads if it asks for no state.
    All(&'p str),
}

type StateFields<'p> = HashMap<&'p str, &'p str>;

pub(super) fn check(program: &Program, spans: &Spans, diagnostics: &mut Diagnostics) {
    if !program.rules.iter().any(has_effects) {
        return;
    }
    let steps: Vec<Step> = (program.rules.iter().enumerate())
        .filter(|(_, rule)| !is_external(rule) && !rule.patterns.is_empty())
        .map(|(position, rule)| {
            let mut records = Vec::new();
            collect_immediate(&rule.body, &mut records);
            Step {
                position,
                rule,
                has_effects: has_effects(rule),
                guards: Guards::of(rule),
                records,
            }
        })
        .collect();
    let steps: Vec<&Step> = steps.iter().collect();
    let state_fields = state_fields(&steps);
    for cycle in effect_cycles(&steps, &state_fields, |_, _| true) {
        if !has_bounded_counter(&cycle, &state_fields) {
            let names = quoted(cycle.iter().map(|step| &step.rule.name), "and");
            let message = format!("{names} can fire in a cycle that requests effects without end");
            let suggestion = "record inside an `after` block; or bound the cycle with a guard, \
                              such as `where x.n < 5` with `n x.n + 1`";
            diagnostics.report(
                Code::UnboundedEffectRecursion,
                spans.rules[cycle[0].position].name,
                message,
                suggestion,
            );
        }
    }
}

fn collect_immediate<'p>(block: &'p [Statement], records: &mut Vec<Record<'p>>) {
    for statement in block {
        match statement {
            Statement::Record { class, fields } => records.push(Record { class, fields }),
            Statement::Branch(arms) => {
                arms.iter().for_each(|arm| collect_immediate(&arm.body, records))
            }
            _ => {}
        }
    }
}

/// Of the fields that guards test, each class's state field is the one most often set to a
/// constant.
fn state_fields<'p>(steps: &[&Step<'p>]) -> StateFields<'p> {
    let mut tested: IndexMap<(&str, &str), HashSet<State>> = IndexMap::new();
    for step in steps {
        for (position, pattern) in step.rule.patterns.iter().enumerate() {
            for (field, state) in step.guards.states.get(&position).into_iter().flatten() {
                tested.entry((&pattern.fact, field)).or_default().insert(*state);
            }
        }
    }
    for step in steps {
        for record in &step.records {
            for (field, value) in record.fields {
                if let Some(states) = tested.get_mut(&(record.class, &**field)) {
                    states.extend(step.guards.known(value));
                }
            }
        }
    }
    tested.sort_by_cached_key(|_, states| states.len());
    tested.into_keys().collect()
}

/// The groups of steps that reach each other through the records that `follows`, and have an
/// effect.
fn effect_cycles<'s, 'p>(
    steps: &[&'s Step<'p>],
    state_fields: &StateFields<'p>,
    follows: impl Fn(&Step<'p>, Record<'p>) -> bool,
) -> Vec<Vec<&'s Step<'p>>> {
    let mut nodes: IndexSet<Node> = (0..steps.len()).map(Node::Step).collect();
    let mut edges = Vec::new();
    let mut link = |from, to| edges.push((nodes.insert_full(from).0, nodes.insert_full(to).0));
    for (at, step) in steps.iter().enumerate() {
        for (position, pattern) in step.rule.patterns.iter().enumerate() {
            let class = &*pattern.fact;
            let state =
                state_fields.get(class).and_then(|field| step.guards.state_of((position, field)));
            let source = state.map_or(Node::All(class), |state| Node::InState(class, state));
            link(Node::InAnyState(class), source);
            link(source, Node::Step(at));
        }
        for record in step.records.iter().filter(|record| follows(step, **record)) {
            let class = record.class;
            let state =
                state_fields.get(class).and_then(|field| step.guards.known(record.get(field)?));
            link(
                Node::Step(at),
                state.map_or(Node::InAnyState(class), |state| Node::InState(class, state)),
            );
            link(Node::Step(at), Node::All(class));
        }
    }
    let graph = DiGraph::<(), (), usize>::from_edges(edges);
    let cycles = kosaraju_scc(&graph).into_iter().filter(|component| component.len() > 1).map(
        |mut component| {
            component.sort();
            component.iter().filter_map(|node| steps.get(node.index()).copied()).collect::<Vec<_>>()
        },
    );
    cycles.filter(|cycle| cycle.iter().any(|step| step.has_effects)).collect()
}

fn has_bounded_counter<'p>(cycle: &[&Step<'p>], state_fields: &StateFields<'p>) -> bool {
    let written: HashSet<&str> =
        cycle.iter().flat_map(|step| &step.records).map(|record| record.class).collect();
    let patterns = cycle.iter().flat_map(|step| &step.rule.patterns);
    let matched: HashSet<&str> = patterns.map(|pattern| &*pattern.fact).collect();
    let limits = cycle.iter().flat_map(|step| {
        step.guards.limits.iter().map(|((pattern, field), direction)| {
            (&*step.rule.patterns[*pattern].fact, *field, *direction)
        })
    });
    let limits: IndexSet<_> = limits.filter(|(class, ..)| written.contains(class)).collect();
    limits.into_iter().take(MAX_COUNTERS).any(|(class, field, direction)| {
        let counter = Counter::follow(cycle, class, field, direction);
        let none_left = |follows: &dyn Fn(&Step<'p>, Record<'p>) -> bool| {
            effect_cycles(cycle, state_fields, follows).is_empty()
        };
        // Every way round must keep the counter, advance it, and test it.
        let keeps = |step: &&Step<'p>| {
            let mut records =
                step.records.iter().filter(|record| counter.fields.contains_key(record.class));
            records.all(|record| {
                !matched.contains(record.class) || counter.advance(step, *record).is_some()
            })
        };
        let limited: HashSet<usize> = cycle
            .iter()
            .filter(|step| counter.is_limited_by(step))
            .map(|step| step.position)
            .collect();
        cycle.iter().all(keeps)
            && none_left(&|step, record| {
                counter.advance(step, record).is_none_or(|advance| advance == 0)
            })
            && none_left(&|step, _| !limited.contains(&step.position))
    })
}

/// A number that is handed from fact to fact.
struct Counter<'p> {
    /// The field that holds it, in each class.
    fields: HashMap<&'p str, &'p str>,
    /// 1 if it is to rise, -1 if it is to fall.
    direction: i64,
}

impl<'p> Counter<'p> {
    /// Follows a field through the records that copy or step it.
    fn follow(cycle: &[&Step<'p>], class: &'p str, field: &'p str, direction: i64) -> Self {
        let mut handed_to: HashMap<(&str, &str), Vec<(&str, &str)>> = HashMap::new();
        for step in cycle {
            for record in &step.records {
                for (target, value) in record.fields {
                    if let Some(((pattern, source), _)) = stepped(value) {
                        let source = (&*step.rule.patterns[pattern].fact, source);
                        handed_to.entry(source).or_default().push((record.class, target));
                    }
                }
            }
        }
        let mut fields = HashMap::new();
        let mut pending = vec![(class, field)];
        while let Some((class, field)) = pending.pop() {
            if !fields.contains_key(class) {
                fields.insert(class, field);
                pending.extend(handed_to.remove(&(class, field)).unwrap_or_default());
            }
        }
        Self { fields, direction }
    }

    fn is_in(&self, step: &Step, (pattern, field): (usize, &str)) -> bool {
        self.fields.get(&*step.rule.patterns[pattern].fact) == Some(&field)
    }

    /// How far the record moves the counter toward its limit. `None` if it loses it, or moves it
    /// back.
    fn advance(&self, step: &Step, record: Record) -> Option<i64> {
        let (source, by) = stepped(record.get(self.fields.get(record.class)?)?)?;
        Some(by * self.direction).filter(|advance| *advance >= 0 && self.is_in(step, source))
    }

    fn is_limited_by(&self, step: &Step) -> bool {
        step.guards
            .limits
            .iter()
            .any(|(slot, direction)| *direction == self.direction && self.is_in(step, *slot))
    }
}
