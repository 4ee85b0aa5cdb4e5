//! The report of what each rule reads, writes and waits for.

use crate::{RESOURCES, items, parent, program};
use std::collections::HashMap;
use whip_compiler::{draw, lowering};
use whip_core::ir::Program;

#[test]
fn a_rule_is_described_part_by_part() {
    let source = items(
        r#"output total int
           rule ask when Row as x where empty(Note) => {
             tell x.who as turn "a"
             after turn times out { case x.b { _ => { coerce rate("a") } } }
             after turn succeeds { done x -> record Num { n 1 } complete total 1 }
           }
           rule sum when Num as x => { }
           rule watch when worker completed turn => { }"#,
    );
    let expected = "\
rule ask
  matches   Row
  queries   Note
  records   Num
  consumes  Row
  ends      complete total
  effect    turn: agent.tell x.who
  effect    #1: schema.coerce rate
  waits     #1 after turn times out
  feeds     sum, watch
";
    assert_eq!(lowering(&program(&source))[0].to_string(), expected);
}

#[test]
fn only_the_first_rules_that_are_fed_are_named() {
    for (readers, feeds_more) in [(16, false), (17, true)] {
        let rules: String =
            (0..readers).map(|n| format!("rule r{n} when Num as x => {{ }} ")).collect();
        let table = &lowering(&program(&items(&(rules + "table t as Num [ { n 1 } ]"))))[0];
        assert_eq!((table.feeds.len(), table.feeds_more), (16, feeds_more));
        assert_eq!(table.to_string().ends_with("r15, …\n"), feeds_more);
    }
}

#[test]
fn internal_effects_are_hidden_and_looked_through() {
    let source = items(
        r#"action look() -> string { tell ann as t "a" return t }
           flow f { askHuman as q "?" look() as seen tell bob as last "{{ seen }}" }"#,
    );
    let expected = "\
rule flow.f.seg0
  effect    q: human.ask
  effect    t: agent.tell ann
  effect    last: agent.tell bob
  waits     t after q succeeds
  waits     last after t completes
";
    assert_eq!(lowering(&program(&source))[0].to_string(), expected);
}

/// Each sample is a line `== ABOUT`, some items, and after lines of `--` their report and diagram.
const SAMPLES: &str = include_str!("cases/reports.text");

/// The edges in order of their text. Brackets tell facts, effects and the workflow's ends from rules.
fn edges(program: &Program) -> String {
    let (dot, mut nodes, mut edges) = (draw(program).dot(), HashMap::new(), Vec::new());
    for line in dot.lines().filter(|line| line.contains("label=")) {
        let (words, text) =
            (Vec::from_iter(line.split_whitespace()), line.split('"').nth(1).unwrap());
        let shown = match words[1] {
            "->" => {
                edges.push(format!("{} -{text}-> {}\n", nodes[words[0]], nodes[words[2]]));
                continue;
            }
            "[shape=cylinder," => format!("[{text}]"),
            "[shape=hexagon," => format!("<{text}>"),
            _ if line.contains("rounded") => format!("({text})"),
            _ => text.into(),
        };
        nodes.insert(words[0], shown);
    }
    edges.sort();
    edges.concat()
}

#[test]
fn each_sample_gets_its_report_and_its_diagram() {
    for sample in SAMPLES.split("\n== ").skip(1) {
        let (about, texts) = sample.split_once('\n').unwrap();
        let [own, report, diagram] = Vec::from_iter(texts.split("--\n"))[..] else {
            panic!("{about}")
        };
        let program = program(&parent(&format!(
            "agent ann class Row {{ }} class Num {{ n int }} {RESOURCES} {own}"
        )));
        let found: String = lowering(&program).iter().map(ToString::to_string).collect();
        assert!(found == report, "{about}:\n{found}");
        assert!(edges(&program) == diagram, "{about}:\n{}", edges(&program));
    }
}
