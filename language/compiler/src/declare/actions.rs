//! Actions: their signatures, what their bodies may hold, and how much a call grows into.

use super::Declarations;
use crate::diagnostic::{Code, Diagnostics, Span};
use crate::expand::Weight;
use crate::graph::components;
use crate::syntax::tree::{self, Awaited, Name, Pattern, Statement, TypeKind, descendants};
use crate::types::{Shape, Type};
use indexmap::IndexMap;
use std::rc::Rc;
use whip_core::ir::{Ending, Predicate};

/// What a typed call adds: two scopes, and the block that ends them.
const CALL_STATEMENTS: usize = 3;

pub(crate) struct Action<'f> {
    pub written: &'f tree::Action,
    pub parameters: Shape,
    pub result: Option<Type>,
    pub failure: Option<Type>,
    pub weight: Weight,
    /// If not, an error has been reported, and its calls are not expanded.
    pub is_sound: bool,
}

impl<'f> Declarations<'f> {
    pub(super) fn declare_actions(
        &mut self,
        written: &[&'f tree::Action],
        diagnostics: &mut Diagnostics,
    ) {
        let by_name: IndexMap<&str, _> =
            written.iter().map(|action| (&*action.name.text, action)).collect();
        let calls = |from: usize| {
            let callees = descendants(&written[from].body).filter_map(Statement::callee);
            callees.filter_map(|callee| Some((callee, by_name.get_index_of(&*callee.text)?)))
        };
        let edges = (0..written.len()).flat_map(|from| calls(from).map(move |(_, to)| (from, to)));
        for group in components(written.len(), edges) {
            let mut within = calls(group[0]).filter(|(_, to)| group.binary_search(to).is_ok());
            let recursive_call = within.next().map(|(callee, _)| callee);
            if let Some(callee) = recursive_call {
                let message = format!("calling `{callee}` leads back to this action");
                let suggestion = "to repeat work, record a fact and let a rule match it";
                diagnostics.report(Code::InvalidExpansion, callee.span, message, suggestion);
            }
            for action in group.iter().map(|position| written[*position]) {
                let is_sound = recursive_call.is_none() && check_body(action, diagnostics);
                let own = Weight {
                    statements: CALL_STATEMENTS,
                    bytes: action.span.end - action.span.start,
                };
                let declared = Action {
                    written: action,
                    parameters: self.resolve_fields(&action.parameters, diagnostics),
                    result: action.result.as_ref().map(|ty| self.resolve(ty, diagnostics)),
                    failure: action.failure.as_ref().map(|ty| self.resolve(ty, diagnostics)),
                    weight: if is_sound { self.weight(&action.body).plus(own) } else { own },
                    is_sound,
                };
                self.actions.insert(action.name.text.clone(), Rc::new(declared));
            }
        }
    }

    pub(crate) fn weight(&self, block: &[Statement]) -> Weight {
        let of_call = |name: &Name| self.actions.get(&name.text).map(|action| action.weight);
        Weight::of(block, &|name| of_call(name).unwrap_or_default())
    }
}

/// Whether the body holds only what its form of action may. Reports it if not.
fn check_body(action: &tree::Action, diagnostics: &mut Diagnostics) -> bool {
    let name = &action.name;
    let is_typed = action.result.is_some();
    let (span, message, suggestion) =
        match descendants(&action.body).find_map(|s| misplaced(s, action)) {
            Some((span, what, suggestion)) => {
                (span, format!("the action `{name}` cannot {what}"), suggestion)
            }
            None if is_typed && !ends(&action.body) => (
                name.span,
                format!("`{name}` can succeed in all its effects and still give no result"),
                "end every path with `return` or `fail`; with no value to give, `return null`",
            ),
            None => return true,
        };
    diagnostics.report(Code::InvalidExpansion, span, message, suggestion);
    false
}

/// Where the statement is, what it does that the action may not, and what to do about it.
fn misplaced(
    statement: &Statement,
    action: &tree::Action,
) -> Option<(Span, &'static str, &'static str)> {
    let add_type = "give it a result type: `-> T`, or `-> null`";
    let is_typed = action.result.is_some();
    let is_failure = |name: &Name| {
        let declared = action.failure.as_ref().map(|ty| &ty.kind);
        matches!(declared, Some(TypeKind::Named(class)) if class.text == name.text)
    };
    match statement {
        // `fail Class { … }` reads like a terminal.
        Statement::Terminal { ending: Ending::Fail, name, .. } if is_failure(name) => None,
        Statement::Terminal { name, .. } => {
            Some((name.span, "end the workflow", "end it in the rule that calls the action"))
        }
        _ if is_typed => None,
        Statement::OnFailure { alias, .. } => Some((alias.span, "have an `on failure`", add_type)),
        Statement::Return(value) => Some((value.span, "return", add_type)),
        Statement::Raise(value) => Some((value.span(), "fail", add_type)),
        Statement::Case { scrutinee: tested, .. } | Statement::When { condition: tested, .. } => {
            Some((tested.span, "branch", add_type))
        }
        _ => statement.callee().map(|callee| (callee.span, "call another", add_type)),
    }
}

/// Whether the block reaches `return` or `fail` when its effects succeed.
fn ends(block: &[Statement]) -> bool {
    block.iter().any(|statement| match statement {
        Statement::Return(_) | Statement::Raise(_) | Statement::Terminal { .. } => true,
        Statement::After(after) => {
            use Predicate::{Completes, Succeeds};
            matches!(after.awaited, Awaited::Outcome(Succeeds | Completes) | Awaited::Variant(_))
                && ends(&after.body)
        }
        Statement::Case { arms, .. } => arms.iter().all(|arm| {
            let is_mishap = matches!(&arm.pattern, Pattern::Bare(tag)
                if matches!(&*tag.text, "Failed" | "TimedOut" | "Cancelled"));
            is_mishap || ends(&arm.body)
        }),
        Statement::Region(region) => ends(&region.body),
        _ => false,
    })
}
