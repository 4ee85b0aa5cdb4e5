//! A pattern is its own text, with its arguments in place and a prefix on what it declares.

use crate::{items, program};

const USES: &str = "use std.ingress use std.messaging use std.files use std.script";

/// `§` marks each name that gets the prefix, and `«a;b»` a parameter with what it becomes.
#[track_caller]
fn assert_expands(body: &str, arguments: &str) {
    let side = |which: usize| {
        let parts = body.split(['«', '»']).enumerate();
        let chosen = parts.map(|(at, part)| match at % 2 {
            0 => part,
            _ => part.split(';').nth(which).unwrap(),
        });
        chosen.collect::<String>()
    };
    let pattern =
        format!("pattern P {{ {} }} apply P as p {{ {arguments} }}", side(0).replace('§', ""));
    let [applied, written] =
        [pattern, side(1).replace('§', "p_")].map(|it| program(&items(&format!("{USES} {it}"))));
    assert_eq!(applied.to_json(), written.to_json(), "{body}");
}

#[test]
fn each_reference_to_what_a_pattern_declares_gets_the_prefix() {
    for body in [
        "class §K { n int } class §L { k §K? } table §t as §K [ { n 1 } ] agent §w { returns §K }
         rule §r when §K as k where exists(§K where n > 1) and sum(n for §K) > count(§K) => {
           record §L { k §K { n 1 } } emit milestone \"m\" of §K { n 1 } exec \"a\" -> each §L }",
        "harness §h: pi agent §w using §h class §K { a AgentRef<§w | ann> } table §t as §K [ { a §w } ]
         flow §f when §K as k when §w is available when §w completed turn {
           case k.a { §w => { tell §w \"a\" } ann => { } } }",
        "coerce §c() -> Num \"a\" action §a() { coerce §c() } rule §r => { §a() }",
        "class §K { n int } lease §l { key §K ttl 1s } ledger §d { entry §K partition by n retain 1d }
         file store §s { root \"a\" } tracker §q channel §c
         rule §r when §q has ready issue as q when message from §c as m => {
           acquire §l for 1 until ttl as l release l finish q append §K { n 1 } to §d
           import csv §K from §s at \"a\" as i tell ann with access to §s { read } \"a\" }",
        "signal §a.b { } source clock as §c { at 9:00 observe as o emit §a.b }
         rule §r when §a.b as s when fact a.b as f where empty(effect kind a.b) => {
           emit signal §a.b to \"i\" call a.b tell ann with access to web { fetch for a.b } \"a\" }",
        "class §ann { } coerce §Num() -> Num \"a\" rule §Row when Row as x => { record §ann { } }",
        "signal §turn.steer { } agent §w { requires [turn.steer] }",
    ] {
        assert_expands(body, "");
    }
}

#[test]
fn an_argument_takes_the_place_of_its_parameter_but_not_of_a_field() {
    let arguments = r#"n 2 s "two" b true none null d 90s f 1.5 path x.num who bob"#;
    for body in [
        "class §K { n int s string b bool d duration f float none time }",
        "rule §r when Row as x where x.n > «n;2» and «b;true» => { record Any { n «n;2» at «none;null» } }",
        "rule §r when Row as x => { record Any { num «path;x.num» } tell «who;bob» timeout «d;90s» «s;\"two\"» }",
        "rule §r when Row as x => { tell ann \"«{{ n }};2», «{{s}};two», «{{ b }};true», «{{ none }};null»\" }",
        "rule §r when Row as x => { tell ann \"{{ «path;x.num».n }}, {{ «path;x.num» }}, {{ x.s }}, { n }\" }",
    ] {
        assert_expands(body, arguments);
    }
    assert_expands("rule §r when Row as x => { record Num { n x.«field;level» } }", "field level");
}
