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
        "dispatch" => ("stages", 2_000),
        "hash_joins" => ("join", 200),
        "range_joins" => ("window", 1_000),
        "unions" => ("linkage", 2_000),
        "forks" => ("pointsto", 2_000),
        "hiding" => ("running_sum", 2_000),
        "tallies" => ("schedule", 10_000),
        "ladders" => ("churn", 1_000),
        "ceilings" => ("join", 10_000),
        "thresholds" => ("triangles", 10_000),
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
        let program = workload.program();
        let (mut on, mut off) = (f64::MAX, f64::MAX);
        for _ in 0..RUNS {
            let all = Switches::default();
            on = on.min(seconds(&program, all, workload, size));
            off = off.min(seconds(&program, all.without(switch).unwrap(), workload, size));
        }
        println!("{switch:16}{name:10}{size:>8}{:10.2}", off / on);
    }
}
