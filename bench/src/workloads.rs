//! The built-in workloads. Each takes a size `n`, makes its own facts, and completes with a total.

use crate::drive::drive;
use crate::{promotions, totals};
use serde_json::{Value as Json, json};
use std::sync::{Arc, LazyLock};
use whip_core::command::Reply;
use whip_core::kernel::{Kernel, WithoutPlainCommits};
use whip_core::value::Value;
use whip_core::{Event, Program};

pub struct Workload {
    pub name: &'static str,
    pub source: &'static str,
    /// The standard size, at which CLIPS takes about a second.
    pub size: u64,
    /// A size that the oracle manages in about as long.
    pub small_size: u64,
    total: fn(u64) -> u64,
}

macro_rules! workload {
    ($name:literal, $size:literal, $small_size:literal, $total:expr) => {
        Workload {
            name: $name,
            source: promotions::written_into(include_str!(concat!(
                "../workloads/",
                $name,
                ".whip"
            ))),
            size: $size,
            small_size: $small_size,
            total: $total,
        }
    };
}

pub static WORKLOADS: LazyLock<[Workload; 21]> = LazyLock::new(|| {
    [
        workload!("route", 20_000, 4, |n| 10 * n),
        workload!("join", 20_000, 2, |n| 10 * n),
        workload!("closure", 800, 8, |n| n * (n + 3) / 2),
        workload!("schedule", 10_000, 3, |n| 10 * n),
        workload!("stages", 2_000, 2, |n| n),
        workload!("window", 1_000, 4, |n| 10 * n),
        workload!("pairing", 1_500, 20, |n| n),
        workload!("seating", 512, 8, |n| n * (n + 1) / 2),
        workload!("labelling", 4_000, 1, |n| 24 * n),
        workload!("churn", 4_000, 20, |n| n),
        workload!("skew", 12_000, 10, |n| n),
        workload!("idle", 80_000, 8, |n| n),
        workload!("turns", 20_000, 20, |n| n),
        workload!("relay", 20_000, 60, |n| n),
        workload!("pointsto", 30_000, 60, totals::pointsto),
        workload!("triangles", 40_000, 60, totals::triangles),
        workload!("fraud", 20_000, 100, totals::fraud),
        workload!("pricing", 30_000, 12, totals::pricing),
        workload!("linkage", 9_000, 24, totals::linkage),
        workload!("dispatch", 40_000, 20, |n| n),
        workload!("running_sum", 8_000, 20, |n| n),
    ]
});

/// The start input, with `N` for the size.
pub const INPUT: &str = r#"{"size": {"n": N}}"#;

impl Workload {
    pub fn named(name: &str) -> Option<&'static Self> {
        WORKLOADS.iter().find(|workload| workload.name == name)
    }

    pub fn program(&self) -> Arc<Program> {
        Arc::new(whip_compiler::compile(self.source, None).program.expect("a test compiles each"))
    }

    /// Runs it on a kernel of `program` and checks the result. `keep` gets each command's events.
    pub fn run(
        &self,
        kernel: impl Kernel,
        program: &Program,
        size: u64,
        keep: impl FnMut(&[Event]),
    ) {
        assert_eq!(self.check(kernel, program, size, keep), Ok(()));
    }

    /// Like [`Self::run`], for a program that may be wrong.
    pub fn check(
        &self,
        mut kernel: impl Kernel,
        program: &Program,
        size: u64,
        mut keep: impl FnMut(&[Event]),
    ) -> Result<(), String> {
        let execute = |command| {
            let mut sink = WithoutPlainCommits::default();
            let reply = kernel.execute(&command, &mut sink).map_err(|it| it.to_string())?;
            keep(&sink.0);
            Ok((sink.0, matches!(reply, Reply::Stepped(progress) if !progress.at_rest)))
        };
        let result = drive(program, sized(size), execute);
        let checked =
            result.and_then(|(result, _)| agrees(&result.to_plain(), &self.terminal(size)));
        checked.map_err(|problem| format!("at size {size}, {problem}"))
    }

    /// The payload that it must complete with.
    pub fn terminal(&self, size: u64) -> Json {
        json!({"total": (self.total)(size)})
    }
}

pub(crate) fn agrees(result: &Json, expected: &Json) -> Result<(), String> {
    if result == expected {
        Ok(())
    } else {
        Err(format!("its result is {result}, and not {expected}"))
    }
}

/// [`INPUT`], as a value.
pub fn sized(size: u64) -> Value {
    Value::object([("size", Value::object([("n", Value::Int(size as i64))]))])
}

/// A template with the size in place of each `N` that stands alone outside a string.
pub fn input(template: &str, size: u64) -> String {
    let (mut filled, mut in_string, mut escaped) = (String::new(), false, false);
    for character in template.chars() {
        match character {
            'N' if !in_string => filled += &size.to_string(),
            _ => filled.push(character),
        }
        in_string ^= character == '"' && !escaped;
        escaped = character == '\\' && !escaped;
    }
    filled
}

#[test]
fn a_size_fills_no_string() {
    assert_eq!(input(r#"{"N": [N, "a\"N", "\\", N]}"#, 7), r#"{"N": [7, "a\"N", "\\", 7]}"#);
}

#[test]
fn every_workload_gives_its_total_at_the_least_of_its_small_sizes() {
    for workload in &*WORKLOADS {
        let (program, size) = (workload.program(), workload.small_size.div_ceil(8));
        let kernel = whip_optimized::Optimized::new(program.clone());
        assert_eq!(workload.check(kernel, &program, size, |_| {}), Ok(()), "{}", workload.name);
    }
}
