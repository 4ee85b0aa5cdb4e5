//! The `scale` tier: cases with thousands of facts, rules and effects, so that a fault past some
//! size shows. Each is a function of its size, and its result is worked out in closed form. Tests
//! run the same functions at a size that the oracle can check.

mod programs;
mod schedules;
mod tally;

pub(crate) use tally::observe;

use crate::suite::Bundle;
use serde_json::{Value as Json, json};
use std::fmt::Display;

/// A program, and the keys of its case other than `level` and `size`.
type Made = (String, Json);
type Make = fn(u64) -> Made;

/// Each case's name, its size, and how to make it. A size takes its case past a round number, and is
/// low enough for a kernel that searches all tuples at each move.
const CASES: &[(&str, u64, Make)] = &[
    ("admissions", 2_100, schedules::admissions),
    ("aggregates", 10_100, programs::aggregates),
    ("capacity", 1_100, programs::capacity),
    ("chain", 66_000, programs::chain),
    ("classes", 1_100, programs::classes),
    ("collections", 4_200, programs::collections),
    ("content", 2_100, programs::content),
    ("deadlines", 2_100, schedules::deadlines),
    ("join", 1_100, programs::join),
    ("negation", 1_100, programs::negation),
    ("product", 46, programs::product),
    ("refraction", 2_100, programs::refraction),
    ("restores", 1_100, schedules::restores),
    ("rules", 2_100, programs::rules),
    ("sites", 260, programs::sites),
    ("turns", 2_100, programs::turns),
];

/// The tier's cases, each at the size that `resized` makes of its own.
pub fn bundles(resized: impl Fn(u64) -> u64) -> Vec<Bundle> {
    let bundle = |&(name, size, make): &(&str, u64, Make)| {
        let (source, mut description) = make(resized(size));
        (description["level"], description["size"]) = ("extension".into(), resized(size).into());
        let (name, json) = (format!("scale/{name}"), format!("{description}\n"));
        Bundle { name, json, sources: vec![source], files: vec![] }
    };
    CASES.iter().map(bundle).collect()
}

/// A line for each of the items.
fn lines<T, L: Display>(items: impl IntoIterator<Item = T>, line: impl Fn(T) -> L) -> String {
    items.into_iter().map(|item| format!("{}\n", line(item))).collect()
}

/// A table with a row `{ n … }` for each number.
fn table(name: &str, class: &str, numbers: impl IntoIterator<Item = u64>) -> String {
    format!("table {name} as {class} [\n{}]", lines(numbers, |n| format!("  {{ n {n} }}")))
}

/// 1 + 2 + … + n.
fn triangle(n: u64) -> u64 {
    n * (n + 1) / 2
}

/// Adds up each `Item` as soon as it is recorded. An item that is missing, wrong or recorded again
/// changes the total, and their order does not.
const ADDER: &str = "class Item { n int }
class Total { items int  sum int }

table totals as Total [ { items 0  sum 0 } ]

rule add when Item as item when Total as total => {
  done item
  done total -> record Total { items total.items + 1  sum total.sum + item.n }
}";

/// A workflow that has the [`ADDER`] above its own rules, and ends with the total when they rest.
fn totalled(own: &str) -> String {
    format!(
        "workflow Scale\n\noutput result Total\n\n{ADDER}\n\n{own}\n\n\
         rule finish when Total as total => {{ complete result from total {{ }} }}\n"
    )
}

fn ends_with_total(items: u64, sum: u64) -> Json {
    json!({"status": "completed", "terminal": {"items": items, "sum": sum}})
}
