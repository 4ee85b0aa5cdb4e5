//! `dev --profile`: what each rule cost, and how it found its facts.

use crate::output::columns;
use std::collections::BTreeSet;
use whip_core::Text;
use whip_core::profile::{Method, Profile, Read, RuleCost};

#[derive(serde::Serialize)]
pub struct Cost {
    workflow: Text,
    rule: Text,
    firings: u64,
    tried: u64,
    seconds: f64,
    reads: BTreeSet<Read>,
}

pub fn costliest_first(profile: &Profile) -> Vec<Cost> {
    let rules = profile.lock().expect("nobody panics while adding to it").clone();
    let cost = |((workflow, rule), RuleCost { firings, tried, time, reads })| Cost {
        workflow,
        rule,
        firings,
        tried,
        seconds: time.as_secs_f64(),
        reads,
    };
    let mut costs: Vec<_> = rules.into_iter().map(cost).collect();
    costs.sort_by(|a, b| b.seconds.total_cmp(&a.seconds));
    costs
}

/// The rules of other workflows than `root` are those of children.
pub fn table(costs: &[Cost], root: &str) -> String {
    let rows = costs.iter().map(|Cost { workflow, rule, firings, tried, seconds, reads }| {
        [
            if **workflow == *root { rule.to_string() } else { format!("{workflow}.{rule}") },
            firings.to_string(),
            tried.to_string(),
            format!("{:.3}", seconds * 1000.0),
            reads.iter().map(spell).collect::<Vec<_>>().join("; "),
        ]
    });
    let heading = ["rule", "firings", "tried", "ms", "reads"].map(String::from);
    format!("\n{}", columns([heading].into_iter().chain(rows)))
}

fn spell(Read { query, facts, method, keys }: &Read) -> String {
    let method = match method {
        Method::Walk => "walk",
        Method::Scan => "SCAN",
        Method::Hash => "hash",
        Method::Ordered => "ordered",
        Method::Tally => "tally",
    };
    let keys = if keys.is_empty() { String::new() } else { format!("({})", keys.join(", ")) };
    format!("{}{method} {facts}{keys}", if *query { "query: " } else { "" })
}
