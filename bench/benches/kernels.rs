//! Times each kernel on the programs in `workloads/`, from construction to the terminal.

use criterion::{BenchmarkId, Criterion, criterion_group, criterion_main};
use std::sync::Arc;
use whip_core::command::{Command, Reply};
use whip_core::event::Event;
use whip_core::ir::Program;
use whip_core::kernel::{Kernel, WithoutPlainCommits};
use whip_core::state::{Outcome, Settled};
use whip_core::value::Value;
use whip_optimized::Optimized;
use whip_reference::Reference;

/// A program that takes a size `n`, makes its own facts, and completes with a total.
struct Workload {
    name: &'static str,
    source: &'static str,
    optimized_size: i64,
    reference_size: i64,
    total: fn(i64) -> i64,
}

macro_rules! workload {
    ($name:literal, $optimized_size:literal, $reference_size:literal, $total:expr) => {
        Workload {
            name: $name,
            source: include_str!(concat!("../workloads/", $name, ".whip")),
            optimized_size: $optimized_size,
            reference_size: $reference_size,
            total: $total,
        }
    };
}

const WORKLOADS: [Workload; 8] = [
    workload!("route", 20_000, 5, |n| 10 * n),
    workload!("join", 20_000, 2, |n| 10 * n),
    workload!("closure", 800, 8, |n| n * (n + 3) / 2),
    workload!("schedule", 10_000, 3, |n| 10 * n),
    workload!("stages", 2_000, 2, |n| n),
    workload!("window", 1_000, 4, |n| 10 * n),
    workload!("pairing", 1_500, 20, |n| n),
    workload!("turns", 2_000, 20, |n| n),
];

/// Steps and completes every effect, in turns, until none is pending. Gives the terminal's payload.
fn run(mut kernel: impl Kernel, size: i64) -> Option<Value> {
    let mut sink = WithoutPlainCommits::default();
    let mut execute =
        |kernel: &mut dyn Kernel, command| kernel.execute(&command, &mut sink).unwrap();
    let input = Value::object([("size", Value::object([("n", Value::Int(size))]))]);
    execute(&mut kernel, Command::Start { instance: "bench".into(), version: "1".into(), input });
    loop {
        execute(&mut kernel, Command::Step { now: 0, limit: u64::MAX });
        let pending = kernel.pending();
        if pending.is_empty() {
            break;
        }
        for effect in pending.iter().map(|effect| effect.request.id) {
            let claim =
                Command::Claim { effect, now: 0, provider: "bench".into(), worker: "1".into() };
            let Reply::Claimed { attempt, generation, .. } = execute(&mut kernel, claim) else {
                panic!("not claimed")
            };
            let outcome =
                Outcome { status: Settled::Completed, summary: "done".into(), value: Value::Null };
            execute(&mut kernel, Command::Settle { effect, attempt, generation, outcome });
        }
    }
    match sink.0.pop()? {
        Event::Ended { terminal, .. } => Some(terminal.payload),
        _ => None,
    }
}

fn measure<K: Kernel>(
    criterion: &mut Criterion,
    name: &str,
    new: fn(Arc<Program>) -> K,
    size_of: fn(&Workload) -> i64,
) {
    let mut group = criterion.benchmark_group(name);
    group.sample_size(10);
    for workload in &WORKLOADS {
        let program = Arc::new(whip_compiler::compile(workload.source, None).program.unwrap());
        let size = size_of(workload);
        let expected = Some(Value::object([("total", Value::Int((workload.total)(size)))]));
        group.bench_function(BenchmarkId::new(workload.name, size), |bencher| {
            bencher.iter(|| assert_eq!(run(new(program.clone()), size), expected));
        });
    }
    group.finish();
}

fn optimized(criterion: &mut Criterion) {
    measure(criterion, "optimized", Optimized::new, |workload| workload.optimized_size);
}

fn reference(criterion: &mut Criterion) {
    measure(criterion, "reference", Reference::new, |workload| workload.reference_size);
}

criterion_group!(kernels, optimized, reference);
criterion_main!(kernels);
