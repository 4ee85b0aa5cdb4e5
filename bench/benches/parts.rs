//! Times each kernel, the compiler and the store on the built-in workloads.

use criterion::{BatchSize, BenchmarkId, Criterion, Throughput, criterion_group, criterion_main};
use std::ops::ControlFlow;
use whip_bench::workloads::{WORKLOADS, Workload};
use whip_core::event::Event;
use whip_optimized::Optimized;
use whip_reference::Reference;
use whip_store::{Append, SqlStore, Store};

fn kernels(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("kernel");
    group.sample_size(10);
    for workload in &*WORKLOADS {
        let (program, &Workload { name, size, small_size, .. }) = (workload.program(), workload);
        group.bench_function(BenchmarkId::new(format!("optimized/{name}"), size), |bencher| {
            bencher.iter(|| workload.run(Optimized::new(program.clone()), &program, size, |_| {}));
        });
        group.bench_function(
            BenchmarkId::new(format!("reference/{name}"), small_size),
            |bencher| {
                let kernel = || Reference::new(program.clone());
                bencher.iter(|| workload.run(kernel(), &program, small_size, |_| {}));
            },
        );
    }
}

fn compiler(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("compiler");
    for workload in ["route", "seating", "stages", "idle"].map(|it| Workload::named(it).unwrap()) {
        group.throughput(Throughput::Bytes(workload.source.len() as u64));
        group.bench_function(workload.name, |bencher| bencher.iter(|| workload.program()));
    }
}

fn store(criterion: &mut Criterion) {
    let (workload, mut events) = (Workload::named("turns").unwrap(), vec![]);
    let program = workload.program();
    let keep = |written: &[Event]| events.extend_from_slice(written);
    workload.run(Optimized::new(program.clone()), &program, 400, keep);
    let empty = || {
        let folder = tempfile::tempdir().unwrap();
        (SqlStore::open(&folder.path().join("store.sqlite")).unwrap(), folder)
    };
    let fill = |store: &SqlStore, batch: usize| {
        for (events, expected) in events.chunks(batch).zip((0..).step_by(batch)) {
            let append = Append {
                instance: "i",
                expected,
                occurred_at: 0,
                programs: &[],
                events,
                ..Append::default()
            };
            store.append(&append).unwrap();
        }
    };
    let mut group = criterion.benchmark_group("store");
    group.sample_size(10).throughput(Throughput::Elements(events.len() as u64));
    for batch in [4, 64, 1024] {
        group.bench_function(BenchmarkId::new("append", batch), |bencher| {
            bencher.iter_batched_ref(
                empty,
                |(store, _)| fill(store, batch),
                BatchSize::PerIteration,
            );
        });
    }
    let (store, _folder) = empty();
    fill(&store, events.len());
    group.bench_function("read", |bencher| {
        bencher.iter(|| store.read("i", &mut |_| ControlFlow::Continue(())).unwrap());
    });
}

criterion_group!(parts, kernels, compiler, store);
criterion_main!(parts);
