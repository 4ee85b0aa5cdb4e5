//! In the value style, a statement may read an effect that is written below it.

use crate::{RESOURCES, parent, program};

/// A program whose rule has these statements. After the word `action`, a typed action has them.
fn lowered(statements: &str) -> whip_core::ir::Program {
    let own = format!(
        "class Row {{ n int s string b bool at time span duration who AgentRef<ann> m map<int> job Job }}
         class Num {{ n int }} agent ann output o int failure e Num {RESOURCES}
         coerce make() -> Row \"a\" coerce rate(s string) -> Num \"a\" action act(n int) {{ }}
         action own() -> int ! Num {{ {inner} return 1 }}
         rule r => {{ {outer} }}",
        inner = statements.strip_prefix("action ").unwrap_or_default(),
        outer = if statements.starts_with("action ") { "own()" } else { statements },
    );
    program(&parent(&own))
}

#[track_caller]
fn assert_waits_for(effect: &str, reader: &str) {
    let (place, reader) = reader.strip_prefix("action ").map_or(("", reader), |it| ("action ", it));
    let below = lowered(&format!("{place}{reader}\n{effect}"));
    assert!(below == lowered(&format!("{place}{effect}\n{reader}")), "{reader}");
}

#[test]
fn every_statement_moves_below_the_effect_that_it_reads() {
    for reader in [
        "record Num { n t.n }",
        "record Num from t { }",
        "emit milestone \"m\" { n t.n }",
        "cancel t",
        "after t fails { }",
        "case t.b { true => { } false => { } }",
        "case true { _ where t.b => { } _ => { } }",
        "case true { true => { record Num { n t.n } } false => { } }",
        "case t.b { record Num { n 1 } }",
        "complete o t.n",
        "fail e { n t.n }",
        "action return t.n",
        "action fail { n t.n }",
        "tell t.who \"a\"",
        "tell ann \"{{ t.s }}\"",
        "prompt \"{{ t.s }}\" as p",
        "decide \"{{ t.s }}\" -> { n int }",
        "askHuman \"{{ t.s }}\"",
        "exec \"{{ t.s }}\"",
        "exec tidy with t",
        "call maps.find for t",
        "coerce rate(t.s)",
        "act(t.n)",
        "timer t.span as w",
        "timer until t.at as w",
        "acquire gate for t.n until ttl as h",
        "invoke Kid { job t.job hint { text \"a\" } }",
        "append Num { n t.n } to diary",
        "emit signal bell.rang to t.s { n 1 }",
        "emit signal bell.rang to \"a\" { n t.n }",
        "send via desk { text t.s }",
        "read text from shelf at t.s as f",
    ] {
        assert_waits_for("coerce make() as t", reader);
    }
    for reader in ["claim t", "renew t", "release t", "finish t"] {
        assert_waits_for("file issue into jobs { title \"a\" } as t", reader);
    }
}

#[test]
fn so_does_one_that_reads_it_in_any_part_of_an_expression() {
    for value in [
        "\"{{ t.s }}\"",
        "[t.n]",
        "{ a t.n }",
        "not t.b",
        "true and t.b",
        "false or t.b",
        "floor(t.n)",
        "t.m[\"a\"]",
        "1 + t.n",
        "t.n > 1",
        "1 in [t.n]",
        "count(Num where n == t.n)",
        "sum(t.n for Num)",
        "sum(n for Num where t.b)",
    ] {
        assert_waits_for("coerce make() as t", &format!("emit milestone \"m\" {{ v {value} }}"));
    }
}

#[test]
fn a_name_that_is_already_bound_moves_nothing() {
    let rebound = "case true { record Num { n t.n } coerce rate(\"b\") as NAME }";
    for earlier in ["coerce make() as t", "then t <- coerce make()"] {
        let kinds = |name: &str| {
            let program = lowered(&format!("{earlier} {}", rebound.replace("NAME", name)));
            let is_request = |it| matches!(it, &whip_core::ir::Statement::Request(_));
            program.rules[0].statements().map(is_request).collect::<Vec<_>>()
        };
        assert_eq!(kinds("t"), kinds("u"), "{earlier}");
    }
}
