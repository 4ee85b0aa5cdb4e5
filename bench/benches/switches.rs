//! What each of the kernel's optimizations is worth: a workload's time without it, over its time with it.

use std::sync::Arc;
use std::time::Instant;
use whip_bench::workloads::Workload;
use whip_core::ir::Program;
use whip_optimized::{Optimized, Switches};

const RUNS: usize = 7;

/// The sizes are small where a switch changes the exponent.
fn trial(switch: &str) -> (&'static str, u64) {
    match switch {
        "filters" => ("stages", 200),
        "hash_joins" | "resume" => ("join", 200),
        "range_joins" => ("window", 1_000),
        "keyed_wakes" => ("schedule", 100),
        "dispatch" | "direct_records" | "updates" => ("stages", 2_000),
        "tallies" => ("schedule", 10_000),
        "ladders" | "successors" => ("churn", 1_000),
        "partners" | "bands" => ("idle", 20_000),
        "plain_bodies" | "short_joins" | "bursts" => ("closure", 400),
        "ceilings" | "routes" => ("route", 10_000),
        _ => panic!("`{switch}` needs a workload that shows its worth"),
    }
}

fn seconds(program: &Arc<Program>, switches: Switches, workload: &Workload, size: u64) -> f64 {
    let began = Instant::now();
    workload.run(Optimized::with_switches(program.clone(), switches), program, size, |_| {});
    began.elapsed().as_secs_f64()
}

fn main() {
    for &switch in Switches::NAMES {
        let (name, size) = trial(switch);
        let workload = Workload::named(name).unwrap();
        let source = match switch {
            // A lock that rises always succeeds the last one, and no gate ever opens.
            "ladders" => workload.source.replace("l.level + 1", "l.level - 1"),
            _ => workload.source.into(),
        };
        let program = Arc::new(whip_compiler::compile(&source, None).program.unwrap());
        let (mut on, mut off) = (f64::MAX, f64::MAX);
        for _ in 0..RUNS {
            let all = Switches::default();
            on = on.min(seconds(&program, all, workload, size));
            off = off.min(seconds(&program, all.without(switch).unwrap(), workload, size));
        }
        println!("{switch:16}{name:10}{size:>8}{:10.2}", off / on);
    }
}
