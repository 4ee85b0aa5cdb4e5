//! Checks of the whole program: how its rules feed each other, and whether it can end.

mod bounds;
mod cycles;
mod leases;
mod recursion;
pub(crate) mod workflows;

pub(crate) use cycles::{components, cyclic_edges};
pub(crate) use workflows::Links;

use crate::diagnostic::{Code, Diagnostics, Span};
use crate::lower::{RuleSpans, Spans};
use std::collections::HashSet;
use whip_core::Text;
use whip_core::ir::{Program, Request, Rule, Statement, Type};

/// After one of these a statement or a declaration is missing from the program.
const LEAVE_GAPS: [Code; 8] = [
    Code::NestingLimit,
    Code::UnknownSchema,
    Code::UnknownTerminal,
    Code::UnknownBinding,
    Code::DuplicateDeclaration,
    Code::MissingRequirement,
    Code::ReservedName,
    Code::ExpansionLimit,
];

/// A test supplies facts of its own, and need not reach an end.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Liveness {
    Checked,
    Skipped,
}

pub(crate) fn check(
    program: &Program,
    spans: &Spans,
    liveness: Liveness,
    diagnostics: &mut Diagnostics,
) {
    if spans.has_gaps || diagnostics.has_any(&LEAVE_GAPS) {
        return;
    }
    if liveness == Liveness::Checked {
        check_liveness(program, spans, diagnostics);
    }
    for (rule, spans) in program.rules.iter().zip(&spans.rules) {
        check_trigger_is_consumed(rule, spans, diagnostics);
    }
    // A guard with an error in it may have been meant as the bound.
    if !diagnostics.has_errors() {
        recursion::check(program, spans, diagnostics);
        leases::check(program, spans, diagnostics);
    }
}

fn check_liveness(program: &Program, spans: &Spans, diagnostics: &mut Diagnostics) {
    check_terminal(program, spans.workflow, diagnostics);
    let inputs = program.inputs.iter().filter_map(|input| match &input.ty {
        Type::Class(class) => Some(class),
        _ => None,
    });
    let loaded = program.rules.iter().flat_map(Rule::requests).filter_map(Request::loaded_class);
    let produced: HashSet<&Text> =
        inputs.chain(program.rules.iter().flat_map(recorded)).chain(loaded).collect();
    for (rule, spans) in program.rules.iter().zip(&spans.rules) {
        check_patterns(program, rule, spans, &produced, diagnostics);
    }
}

fn recorded(rule: &Rule) -> impl Iterator<Item = &Text> {
    rule.statements().filter_map(|statement| match statement {
        Statement::Record { class, .. } => Some(class),
        _ => None,
    })
}

/// Such facts come from the runtime, or from a lowering.
fn is_dotted(fact: &str) -> bool {
    fact.contains('.')
}

fn is_external(rule: &Rule) -> bool {
    rule.tags.iter().any(|tag| &**tag == "external")
}

fn has_effects(rule: &Rule) -> bool {
    rule.requests().any(|request| !request.internal)
}

fn check_terminal(program: &Program, span: Span, diagnostics: &mut Diagnostics) {
    let mut statements = program.rules.iter().flat_map(Rule::statements);
    if !program.service
        && !statements.any(|statement| matches!(statement, Statement::Terminal { .. }))
    {
        let message =
            format!("no rule of `{}` ends it with `complete` or `fail`", program.workflow);
        let suggestion = "declare an `output` and `complete` it; or tag the workflow `@service` \
                          if it is meant to go on";
        diagnostics.report(Code::UnreachableTerminal, span, message, suggestion);
    }
}

fn check_patterns(
    program: &Program,
    rule: &Rule,
    spans: &RuleSpans,
    produced: &HashSet<&Text>,
    diagnostics: &mut Diagnostics,
) {
    for (fact, span) in rule.patterns.iter().map(|pattern| &pattern.fact).zip(&spans.patterns) {
        if &**fact == "agent.turn.streamed" {
            let message = "a turn's stream is not recorded as facts, so no rule can match it";
            diagnostics.report(
                Code::UnmatchableFact,
                *span,
                message,
                "match `agent.turn.completed`",
            );
        } else if program.classes.contains_key(fact)
            && !is_dotted(fact)
            && !produced.contains(fact)
            && !is_external(rule)
        {
            let message =
                format!("`{}` never fires, because nothing makes any `{fact}`", rule.name);
            let suggestion = format!(
                "add an input, a table or a `record {fact}`; or tag the rule `@external` if its \
                 facts come from outside"
            );
            diagnostics.report(Code::RuleNeverFires, *span, message, suggestion);
        }
    }
}

fn check_trigger_is_consumed(rule: &Rule, spans: &RuleSpans, diagnostics: &mut Diagnostics) {
    if !has_effects(rule) {
        return;
    }
    let mut unconsumed: HashSet<&Text> = recorded(rule).filter(|fact| !is_dotted(fact)).collect();
    for statement in rule.statements() {
        if let Statement::Consume(position) = statement {
            unconsumed.remove(&rule.patterns[*position].fact);
        }
    }
    for (pattern, span) in rule.patterns.iter().zip(&spans.patterns) {
        if unconsumed.remove(&pattern.fact) {
            let message = format!(
                "`{}` has effects and records another `{}` while the matched one stays live",
                rule.name, pattern.fact
            );
            let suggestion =
                format!("add `done {}`", pattern.binding.as_deref().unwrap_or_default());
            diagnostics.report(Code::UnconsumedTrigger, *span, message, suggestion);
        }
    }
}
