//! The built-in workloads. Each takes a size `n`, makes its own facts, and completes with a total.

use serde_json::{Value as Json, json};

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
            source: include_str!(concat!("../workloads/", $name, ".whip")),
            size: $size,
            small_size: $small_size,
            total: $total,
        }
    };
}

pub const WORKLOADS: [Workload; 14] = [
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
];

/// The start input, with `N` for the size.
pub const INPUT: &str = r#"{"size": {"n": N}}"#;

impl Workload {
    pub fn named(name: &str) -> Option<&'static Self> {
        WORKLOADS.iter().find(|workload| workload.name == name)
    }

    /// The payload that it must complete with.
    pub fn terminal(&self, size: u64) -> Json {
        json!({"total": (self.total)(size)})
    }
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
