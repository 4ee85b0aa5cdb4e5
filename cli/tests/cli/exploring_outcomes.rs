//! `whip explore` reaches all that can happen to each kind of effect, and nothing else.

use crate::column;
use crate::exploring::explore;
use serde_json::json;

const HEAD: &str = "workflow W\noutput result string\nagent a { provider fixture }\n";

/// Every payload, and the outcome of every automatic failure, sorted. Nothing may stall.
fn endings(source: &str) -> Vec<String> {
    let (code, report) = explore(source, &["--root", "W"]);
    assert_eq!(code, 0, "{}", report["findings"]);
    let mut all = vec![];
    for terminal in report["terminals"].as_array().unwrap() {
        assert_eq!(terminal["standing"], "finished");
        let payloads = terminal["payloads"].as_array().unwrap().iter();
        all.extend(payloads.chain(terminal.get("outcome")).map(|it| it.as_str().unwrap().into()));
    }
    all.sort();
    all
}

fn of_body(declarations: &str, body: &str) -> Vec<String> {
    endings(&format!("{HEAD}{declarations}\nrule go when started => {{\n{body}\n}}"))
}

fn timer(length: &str) -> String {
    let name = format!("t{}", length.replace(|it: char| !it.is_alphanumeric(), ""));
    format!(
        "timer {length} as {name}\nafter {name} succeeds {{ record Rang {{ by \"{name}\" }} }}\n"
    )
}

const FIRST: &str =
    "class Rang { by string }\nrule first when Rang as it => { complete result it.by }";

#[test]
fn a_timer_neither_fails_nor_is_overtaken() {
    assert_eq!(of_body(FIRST, &(timer("1s") + &timer("1h"))), ["t1s"]);
    assert_eq!(of_body(FIRST, &(timer("60s") + &timer("1m"))), ["t1m", "t60s"]);
    let until = |year| timer(&format!("until \"{year}-01-01T00:00:00Z\""));
    assert_eq!(of_body(FIRST, &(until(2030) + &until(2031))), ["tuntil20300101T000000Z"]);
}

#[test]
fn a_turn_fails_but_times_out_only_at_its_deadline() {
    let turn = |timeout| {
        format!("tell a as t {timeout} \"Go\"\nafter t succeeds {{ complete result \"ok\" }}")
    };
    assert_eq!(of_body("", &turn("")), ["failed", "ok"]);
    assert_eq!(of_body("", &turn("timeout 1m")), ["failed", "ok", "timed_out"]);
}

#[test]
fn an_effect_takes_any_time_so_a_later_short_timer_can_lose() {
    let late = format!("tell a as t \"Go\"\nafter t completes {{\n{}}}\n", timer("10m"));
    let source = format!(
        "{HEAD}class Rang {{ by string }}
        rule go when started => {{\n{}{}{late}}}
        rule between when Rang as x where x.by == \"t10m\" and count(Rang) == 2 => {{
          complete result \"between\"
        }}
        rule rest when Rang as x where x.by == \"t10m\" => {{ complete result \"outside\" }}",
        timer("60m"),
        timer("65m"),
    );
    assert_eq!(endings(&source), ["between", "outside"]);
}

#[test]
fn deadlines_keep_their_order_and_equal_ones_pass_together() {
    let asks = |first, second| {
        format!(
            "askHuman as x timeout {first} \"Well?\"\naskHuman as y timeout {second} \"Well?\"
            after x succeeds {{ complete result \"answer\" }}
            after y succeeds {{ complete result \"answer\" }}
            after y times out {{ record Rang {{ by \"y\" }} }}
            after x times out {{ record Rang {{ by \"x\" }} }}"
        )
    };
    let both = "rule both when Rang as it where count(Rang) == 2 => { complete result \"both\" }";
    let source = |body| format!("{HEAD}rule go when started => {{\n{body}\n}}\n{both}\n{FIRST}");
    assert_eq!(endings(&source(asks("1m", "60s"))), ["answer", "both"]);
    assert_eq!(endings(&source(asks("1m", "61s"))), ["answer", "both", "x"]);
}

#[test]
fn several_effects_settle_between_two_steps_and_capacity_holds() {
    let rules = |status: &str| {
        let count = format!("count(effect kind agent.tell where status == {status})");
        format!(
            "rule one when started where {count} == 1 => {{ complete result \"one\" }}
            rule two when started where {count} == 2 => {{ complete result \"two\" }}
            rule go when started => {{
              tell a as x \"Go\"\ntell a as y \"Go\"
              after x completes {{ after y completes {{ complete result \"none\" }} }}
            }}"
        )
    };
    assert_eq!(endings(&(HEAD.to_string() + &rules("completed"))), ["none", "one", "two"]);
    assert_eq!(endings(&(HEAD.to_string() + &rules("running"))), ["none", "one"]);
    let wide = HEAD.replace("fixture", "fixture  capacity 2");
    assert_eq!(endings(&(wide + &rules("running"))), ["none", "one", "two"]);
}

#[test]
fn a_result_ranges_over_enums_bools_and_optionals() {
    let types = "enum Size {\nBig\nSmall\n}\nclass R { size Size  sure bool  note string? }
        coerce judge() -> R \"Judge\"";
    let all = of_body(
        types,
        "then r <- coerce judge()\ncomplete result \"{{ r.size }} {{ r.sure }} {{ r.note }}\"",
    );
    assert_eq!(all.len(), 2 * 2 * 2 + 1);
    assert!(all.contains(&"Small false null".into()) && all.contains(&"Big true fixture".into()));

    let fields: String = (0..9).map(|n| format!("f{n} bool\n")).collect();
    let wide = format!(
        "{HEAD}class R {{\n{fields}}}\ncoerce judge() -> R \"Judge\"
        rule go when started => {{\nthen r <- coerce judge()\ncomplete result \"ok\"\n}}"
    );
    let (code, report) = explore(&wide, &[]);
    assert_eq!((code, &report["bounds"]), (3, &json!(["values"])));
}

#[test]
fn a_question_gets_each_choice_and_a_resource_each_variant() {
    let ask = "askHuman as q choices [\"yes\", \"no\"] \"Well?\"";
    let heard = "rule heard when human answered as it => { complete result it.choice }";
    assert_eq!(of_body(heard, ask), ["no", "yes"]);
    let acquire = "acquire gate for \"k\" as h
        after h held { complete result \"held\" }
        after h contended { complete result \"contended\" }";
    let lease = "class K { k string }\nlease gate { key K  ttl 1m }";
    assert_eq!(of_body(lease, acquire), ["contended", "held"]);
}

#[test]
fn a_child_gives_each_declared_ending_and_milestone_and_can_fail_automatically() {
    let source = |handler: &str| {
        format!(
            "class Why {{ why \"late\" | \"lost\" }}
            workflow W {{
              output result string
              rule go when started => {{
                invoke Child {{}} as c
                after c reaches \"half\" {{ complete result \"half\" }}
                after c succeeds as sure {{ complete result \"{{{{ sure }}}}\" }}
                after c fails as it {{ complete result \"why {{{{ it.why }}}}\" }}
              }}
            }}
            workflow Child {{
              output result bool
              failure error Why
              agent a {{ provider fixture }}
              rule go when started => {{
                tell a as t \"Go\"
                emit milestone \"half\"
                after t succeeds {{ complete result true }}
                {handler}
              }}
            }}"
        )
    };
    let declared = ["false", "half", "true", "why late", "why lost"];
    assert_eq!(endings(&source("after t fails { fail error { why \"lost\" } }")), declared);
    assert_eq!(endings(&source("")), [&declared[..], &["why null"]].concat());
}

#[test]
fn waiting_for_outside_input_is_no_stall_and_no_ground_for_never() {
    let source = format!(
        "use std.ingress\n{HEAD}class Seen {{ n int }}\nclass Own {{ n int }}
        signal go.now {{ n int }}
        table own as Own [{{ n 1 }}]
        rule see when go.now as it => {{ record Seen {{ n it.n }} }}
        rule end when Seen as it => {{ complete result \"seen\" }}
        rule dead when Own as it where it.n > 1 => {{ complete result \"dead\" }}"
    );
    let (code, report) = explore(&source, &[]);
    let why = column(&report["unfired"], "why");
    assert_eq!((code, why), (0, json!(["outside_input", "outside_input", "never"])));

    let (code, report) = explore(&source, &["--given", r#"go.now={"n": 1}"#]);
    assert_eq!((code, column(&report["terminals"], "payloads")), (0, json!([["seen"]])));

    // No signal can help once the fact that it must join is gone.
    let gone = source
        .replace("go.now as it", "go.now as it when Own as own")
        .replace("where it.n > 1 => { complete result \"dead\" }", "=> { done it }");
    let (code, report) = explore(&gone, &[]);
    assert_eq!((code, column(&report["findings"], "after")), (1, json!(["the start"])));
}

#[test]
fn an_import_brings_a_row_or_none() {
    let declarations = "class Row { ok bool }\nfile store shelf { root \"data\" }
        rule row when Row as it => { complete result \"{{ it.ok }}\" }";
    let body = "import csv Row from shelf at \"a.csv\" as rows
        after rows succeeds as it { complete result \"{{ it.admitted }} rows\" }";
    let source =
        format!("use std.files\n{HEAD}{declarations}\nrule go when started => {{\n{body}\n}}");
    assert_eq!(endings(&source), ["0 rows", "failed", "false", "true"]);
}
