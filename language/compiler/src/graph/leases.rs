//! Finds a lease that seems to keep a rule's firings apart. Its holder is the instance, so they all
//! hold it at once.

use super::{is_dotted, is_external};
use crate::diagnostic::{Code, Diagnostics, Span};
use crate::lower::Spans;
use std::collections::{HashMap, HashSet};
use whip_core::catalogue::Kind;
use whip_core::ir::{
    Await, Expr, Predicate, Program, Request, Rule, Site, Statement, Trigger, Type,
};

/// How many facts of each class a block can record.
type Counts<'p> = HashMap<&'p str, usize>;

/// Where the facts of a class come from, apart from the firings that take one and give one back.
#[derive(Default)]
struct Supply {
    /// 2 or more stands for any number.
    count: usize,
    /// The rule that records them, unless they are an input.
    rule: Option<usize>,
    is_handed_on: bool,
}

pub(super) fn check(program: &Program, spans: &Spans, diagnostics: &mut Diagnostics) {
    let acquires = |request: &Request| request.is(Kind::AcquireLease);
    if !program.rules.iter().flat_map(Rule::requests).any(acquires) {
        return;
    }
    let (single, tokens) = singles_and_tokens(program);
    for (rule, spans) in program.rules.iter().zip(&spans.rules) {
        let is_single = |position: usize| single.contains(&*rule.patterns[position].fact);
        let fires_once = (0..rule.patterns.len()).all(is_single);
        if fires_once || taken(rule).any(|it| tokens.contains(it)) {
            continue;
        }
        let noted = rule
            .statements()
            .filter(|it| !matches!(it, Statement::Await(_) | Statement::Branch(_)));
        for (statement, notes) in noted.zip(&spans.statements) {
            if let Statement::Request(request) = statement
                && acquires(request)
                && is_constant(key(&request.input), &is_single)
            {
                let message = format!(
                    "`{}` can fire many times with this one key, and its firings will all hold \
                     the lease at once, since the holder is the instance",
                    rule.name
                );
                let suggestion = "to take turns, also match the one row of a table, `done` it \
                                  at once, and `record` it again in each block that ends the work";
                let span = Span { start: notes.place.start, end: notes.place.end };
                diagnostics.report(Code::LeaseHeldByEveryFiring, span, message, suggestion);
            }
        }
    }
}

fn key(input: &Expr) -> &Expr {
    let Expr::Object(fields) = input else { return input };
    fields.iter().find(|(name, _)| &**name == "key").map_or(input, |(_, key)| key)
}

/// Whether it is the same in every firing.
fn is_constant(value: &Expr, is_single: &dyn Fn(usize) -> bool) -> bool {
    match value {
        Expr::Fact(position) => is_single(*position),
        Expr::Outcome(_)
        | Expr::Effect(_)
        | Expr::Count(_)
        | Expr::Aggregate(..)
        | Expr::Available(_) => false,
        _ => value.operands().into_iter().all(|operand| is_constant(operand, is_single)),
    }
}

/// The classes that a firing consumes in its first commit, whatever else it does.
fn taken(rule: &Rule) -> impl Iterator<Item = &str> {
    rule.body.iter().filter_map(|statement| match statement {
        Statement::Consume(position) => Some(&*rule.patterns[*position].fact),
        _ => None,
    })
}

/// The classes that only ever have one fact, and those that have one at a time.
fn singles_and_tokens(program: &Program) -> (HashSet<&str>, HashSet<&str>) {
    let supplies = supplies(program);
    let (mut supplied, mut readers) = (HashMap::<_, Vec<_>>::new(), HashMap::<_, Vec<_>>::new());
    for (class, supply) in supplies.iter().filter(|(_, supply)| supply.count == 1) {
        supplied.entry(supply.rule).or_default().push(*class);
    }
    for (at, rule) in program.rules.iter().enumerate() {
        rule.patterns.iter().for_each(|it| readers.entry(&*it.fact).or_default().push(at));
    }
    // A rule fires once if each of its patterns is known to have one fact.
    let mut unknown: Vec<usize> = program.rules.iter().map(|rule| rule.patterns.len()).collect();
    let mut once: Vec<_> = (0..unknown.len()).filter(|at| unknown[*at] == 0).map(Some).collect();
    once.push(None);
    let (mut single, mut tokens) = (HashSet::new(), HashSet::new());
    while let Some(source) = once.pop() {
        for class in supplied.remove(&source).unwrap_or_default() {
            tokens.insert(class);
            if !supplies[class].is_handed_on {
                single.insert(class);
                for at in readers.remove(class).unwrap_or_default() {
                    unknown[at] -= 1;
                    once.extend((unknown[at] == 0).then_some(Some(at)));
                }
            }
        }
    }
    (single, tokens)
}

fn supplies(program: &Program) -> HashMap<&str, Supply> {
    let mut supplies = HashMap::<&str, Supply>::new();
    for input in &program.inputs {
        if let Type::Class(class) = &input.ty {
            supplies.entry(class).or_default().count += 1;
        }
    }
    for (at, rule) in program.rules.iter().enumerate() {
        let outside = rule.patterns.iter().map(|pattern| &pattern.fact);
        let outside = outside.filter(|fact| is_external(rule) || is_dotted(fact));
        for class in outside.chain(rule.requests().filter_map(Request::loaded_class)) {
            supplies.entry(class).or_default().count += 2;
        }
        // One that is given back in the first commit keeps no firing waiting.
        let mut held: HashSet<&str> = taken(rule).collect();
        for statement in &rule.body {
            if let Statement::Record { class, .. } = statement {
                held.remove(&**class);
            }
        }
        for (class, count) in recorded(&rule.body) {
            let supply = supplies.entry(class).or_default();
            match held.contains(class) {
                true => supply.is_handed_on = true,
                false => (supply.count, supply.rule) = (supply.count + count, Some(at)),
            }
        }
    }
    supplies
}

/// Of a `case`'s arms only one runs, and likewise of the blocks for an effect's different outcomes.
fn recorded(block: &[Statement]) -> Counts<'_> {
    let (mut counts, mut outcomes) = (Counts::new(), HashMap::<&[Site], [Counts; 4]>::new());
    for statement in block {
        match statement {
            Statement::Record { class, .. } => *counts.entry(class).or_default() += 1,
            Statement::Branch(arms) => {
                add(&mut counts, most(arms.iter().map(|arm| recorded(&arm.body))));
            }
            Statement::Await(Await {
                trigger: Trigger::Outcome { sites, predicate },
                body,
                ..
            }) if *predicate != Predicate::Completes => {
                add(&mut outcomes.entry(sites).or_default()[*predicate as usize], recorded(body));
            }
            Statement::Await(other) => add(&mut counts, recorded(&other.body)),
            _ => {}
        }
    }
    outcomes.into_values().for_each(|blocks| add(&mut counts, most(blocks)));
    counts
}

fn add<'p>(counts: &mut Counts<'p>, more: Counts<'p>) {
    more.into_iter().for_each(|(class, count)| *counts.entry(class).or_default() += count);
}

fn most<'p>(alternatives: impl IntoIterator<Item = Counts<'p>>) -> Counts<'p> {
    let mut most = Counts::new();
    for (class, count) in alternatives.into_iter().flatten() {
        most.entry(class).and_modify(|it| *it = count.max(*it)).or_insert(count);
    }
    most
}
