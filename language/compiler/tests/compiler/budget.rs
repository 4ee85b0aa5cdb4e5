//! What counts toward the limits on expansion, to the last part and the last statement.
//!
//! A call with the wrong arguments is weighed and not written out. So a tower of actions takes up
//! nearly all of a limit at little cost, and leaves a known room for what is measured.

use crate::{PRELUDE, checked, codes};

const PARTS: usize = 4_000_000;
const STATEMENTS: usize = 1_000_000;

/// `b0` calls nothing, and `b1` and `b2` each call the one before a hundred times. `top` calls
/// those as often as their `weights` go into `total`. Gives the four bodies, and what is left over.
fn tower(mut total: usize, weights: [usize; 3]) -> ([String; 4], usize) {
    let mut top = String::new();
    for (level, weight) in weights.into_iter().enumerate().rev() {
        top += &format!("b{level}() ").repeat(total / weight);
        total %= weight;
    }
    let action = |name: &str, calls: &str| format!("action {name}() -> int {{ {calls} return 1");
    let [b1, b2] = ["b0() ", "b1() "].map(|call| call.repeat(100));
    ([action("b0", ""), action("b1", &b1), action("b2", &b2), action("top", &top)], total)
}

/// Sixteen bytes of an action are a part, so each of these is a hundred, besides what it calls.
fn ballast_of_parts(parts: usize) -> String {
    let ([b0, b1, b2, top], left) = tower(parts - 100, [100, 10_100, 1_010_100]);
    let width = 1_599 + 16 * left;
    format!("{b0:1599}}} {b1:1599}}} {b2:1599}}} {top:width$}}} rule ballast => {{ top(1) }}")
}

/// A call is four statements besides its body, and each body is also checked once by itself.
fn ballast_of_statements(statements: usize) -> String {
    let (actions, left) = tower(statements - 209, [6, 506, 50_506]);
    let rest = "record Num { n 1 } ".repeat(left);
    format!("{} }} rule ballast => {{ top(1) {rest} }}", actions.join(" } "))
}

/// `own` are items of `Main`, and `others` stand outside it.
#[track_caller]
fn assert_takes(room: usize, ballast: impl Fn(usize) -> String, own: &str, others: &str) {
    let prelude = PRELUDE.replace("workflow Test", "workflow Main {");
    for (room, is_refused) in [(room, false), (room - 1, true)] {
        let source = format!("{prelude} {own} {} }} {others}", ballast(room));
        let mut found = codes(&checked(&source, Some("Main")));
        found.retain(|code| *code != "type.mismatch");
        let expected: &[_] = if is_refused { &["limit.expansion"] } else { &[] };
        assert_eq!(found, expected, "{own:.200} with room for {room}");
    }
}

fn rule(items: &str, statements: &str) -> String {
    format!("{items} rule r when Row as x => {{ {statements} }}")
}

#[test]
fn each_copy_counts_its_parts() {
    let ballast = |room| ballast_of_parts(PARTS - room);
    let (long, format) = ("a".repeat(640), "{{ ctx.output_format }}".repeat(7));
    for (parts, items, statements) in [
        // The fields of the class.
        (2, "", "record Slim from x { }"),
        // Two types, and a template of a text and a checked field of a fact.
        (2 + 1 + 1 + 3, "", "coerce rate(x.s)"),
        // The members of the types, and a constant.
        (3 + 2 + 1, r#"coerce c(a "x" | "y" | "z") -> Tone[] "a""#, r#"coerce c("x")"#),
        (4 + 1, r#"coerce c() -> map<int | Num | null> "a""#, "coerce c()"),
        // Sixty-four bytes of text are a part.
        (1 + 1 + 10, &format!(r#"coerce c() -> int "{long}""#), "coerce c()"),
        (2 + 1 + 3 + 10, &format!(r#"coerce c(a "{long}") -> int "{{{{ a }}}}""#), "coerce c(x.s)"),
        (7 * 46 / 64, "", &format!(r#"prompt "{format}" as p"#)),
        // The action's text, its argument, and all but one part of that again where it is read.
        (2 + 4 + 3, "action a(n int) { record Num { n n } }", "a(x.n + 1)"),
        // The action's text, the effect that is named, and the three sites that are stopped.
        (
            3 + 1 + 3,
            "action a() -> int { timer 1s as t timer 1s as u return 1 }",
            "a() as c cancel c",
        ),
        // The fields of the failure.
        (2, "action a() -> int ! Slim { fail { n 1 } }", ""),
        // Each of the two arms has every site, and six statuses for each step.
        (
            2 * (3 + 6 * 2),
            "",
            r#"during x.b { timer 1s as t timer 1s as u tell ann "a" } on lapse { }"#,
        ),
    ] {
        assert_takes(parts, ballast, &rule(items, statements), "");
    }
    // The child's inputs and its failure.
    let child = "workflow K() -> int { rule r => { complete result 1 } }";
    assert_takes(2, ballast, &rule("", "invoke K invoke K"), child);
    // Four bytes of a shared item are a part, for each workflow but the first.
    let others = "class Shared { n int } @service workflow B { } @service workflow C { }";
    assert_takes(2 * (22 / 4), ballast, "", others);
}

#[test]
fn each_statement_counts_as_often_as_it_is_written_out() {
    let ballast = |room| ballast_of_statements(STATEMENTS - room);
    for (statements, own) in [
        (3, rule("", "case x.b { true => { done x } false => { done x } }")),
        (1 + 1 + 2 * 3, rule("", "during x.b { done x } on lapse { done x done x done x }")),
        (1 + 1 + 2, "flow f when Row as x { timer 1s on fails { done x } }".into()),
        (1 + 2 * 5, rule("action a(r Row) { done r }", "a(x) a(x)")),
    ] {
        assert_takes(statements, ballast, &own, "");
    }
}
