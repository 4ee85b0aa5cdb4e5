//! Turns a risk into a warning: where its value was written, and how to make that sure.

use crate::diagnostic::{Code, Diagnostics};
use crate::lower::Spans;
use whip_core::ir::{Program, Statement};
use whip_core::sure::{AN_INT, Culprit, LEFT_OUT, Member, Risk, RiskKind, Wanted, fingerprint};

/// The most members that a remedy lists.
const MAX_LISTED: usize = 4;

const BY_TEMPLATE: &str = "make text of it with a template: \"{{ x }}\"";

/// What may be wrong with it, and what to do about that.
fn cause(culprit: &Culprit) -> (String, String) {
    let wants = |test: fn(&Member) -> bool| match &culprit.wanted {
        Wanted::Type(ty, _) => ty.members().any(test),
        Wanted::Words(words) => words == AN_INT && test(&Member::Int),
    };
    let may_be = |test: fn(&Member) -> bool| culprit.odd.members().any(test);
    let is_literal = |it: &Member| matches!(it, Member::Literal(_));
    let by_list = by_list(culprit);
    let (cause, remedy) = if may_be(|it| *it == Member::Json) {
        let remedy = if wants(|it| *it == Member::String) {
            BY_TEMPLATE
        } else if wants(is_literal) {
            &by_list
        } else if wants(|it| *it == Member::Bool) {
            "compare it: `x == true`"
        } else {
            "test it first: a guard such as `x >= 0` shows that it is a number, and a `case` \
                 with the arm `Class as v` gives it, or what holds it, a class"
        };
        ("has no known type".into(), remedy)
    } else if culprit.odd.only() == Some(&Member::Null) && culprit.expr == fingerprint(&LEFT_OUT) {
        ("is absent".into(), "give it a value, or set its condition in each arm of a `case`")
    } else if may_be(|it| *it == Member::Null) {
        let remedy = "read it in the `Some v` arm of a `case` on it, or test it with `exists` \
                          in a guard";
        ("may be absent".into(), remedy)
    } else if may_be(|it| *it == Member::Float) && wants(|it| *it == Member::Int) {
        ("may not be whole".into(), "make it whole with `floor(…)` or `round(…)`")
    } else if may_be(|it| *it == Member::String) && wants(is_literal) {
        ("may be any string".into(), &*by_list)
    } else {
        let remedy = if may_be(is_literal) && wants(is_literal) {
            &by_list
        } else if wants(|it| *it == Member::String) {
            BY_TEMPLATE
        } else if may_be(|it| matches!(it, Member::Array(_) | Member::Map(_))) {
            "make each item sure where it is written out, or declare the same items for both"
        } else if may_be(Member::has_fields) {
            "give its fields one by one, or tell its class or variant with `case`"
        } else {
            "declare one type for both; a guard such as `x >= 0` also shows which kind it is"
        };
        (format!("may be `{}`", culprit.odd), remedy)
    };
    (cause, remedy.into())
}

fn by_list(culprit: &Culprit) -> String {
    let Wanted::Type(ty, _) = &culprit.wanted else { return String::new() };
    let literals = ty.members().filter(|it| matches!(it, Member::Literal(_)));
    let listed: Vec<_> = literals.take(MAX_LISTED).map(Member::to_string).collect();
    format!("test it first, in a guard or a `case`: `x in [{}]`", listed.join(", "))
}

/// `risks` are those of `program`, in source order.
pub(crate) fn warn(
    risks: &[Risk],
    program: &Program,
    spans: &Spans,
    diagnostics: &mut Diagnostics,
) {
    let mut risks = risks.iter().peekable();
    for (rule, spans) in program.rules.iter().zip(&spans.rules) {
        // Only a statement that holds no other has risks, and only those have notes.
        let holds_none = |it: &Statement| !matches!(it, Statement::Await(_) | Statement::Branch(_));
        let leaves = rule.statements().enumerate().filter(|(_, statement)| holds_none(statement));
        for (leaf, (position, _)) in leaves.enumerate() {
            let is_here = |risk: &&Risk| risk.statement == position && risk.rule == rule.name;
            while let Some(Risk { kind, culprit, .. }) = risks.next_if(is_here) {
                if diagnostics.has_all_warnings() {
                    return;
                }
                let (code, subject) = match (kind, &culprit.field) {
                    (RiskKind::Operand, _) => (Code::UnsureOperand, "this".into()),
                    (RiskKind::Fit, None) => (Code::UnsureValue, "this".into()),
                    (RiskKind::Fit, Some(name)) => (Code::UnsureValue, format!("`{name}`")),
                };
                let wanted = match &culprit.wanted {
                    Wanted::Type(_, Some(name)) => format!("`{name}`"),
                    Wanted::Type(ty, None) => format!("`{ty}`"),
                    Wanted::Words(words) => words.clone(),
                };
                let (cause, remedy) = cause(culprit);
                let message =
                    format!("{subject} {cause}, and its block is discarded unless it is {wanted}");
                diagnostics.report(code, spans.span_of(leaf, culprit), message, remedy);
            }
        }
    }
}
