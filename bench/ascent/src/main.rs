//! Ascent as a peer of `whip bench`: runs the twin of one workload at one size.
//!
//! A twin makes the same facts as the workload does. Its strings are made and interned as it runs.

use ascent::{aggregators::count, ascent_run};
use std::collections::{BTreeSet, HashMap};
use std::process::ExitCode;

const NO_TWIN: u8 = 3;

#[derive(Default)]
struct Names(HashMap<String, u32>);

impl Names {
    fn intern(&mut self, name: String) -> u32 {
        let next = self.0.len() as u32;
        *self.0.entry(name).or_insert(next)
    }
}

/// Each row's number, and its four draws between 0 and 1.
fn rows(n: u64) -> impl Iterator<Item = (u64, [f64; 4])> {
    let mut seeds = [123456789u64, 987654321, 192837465, 564738291];
    (0..n).map(move |i| {
        let draws = seeds.map(|seed| seed as f64 / 2147483647.0);
        for (seed, multiplier) in seeds.iter_mut().zip([48271, 16807, 69621, 39373]) {
            *seed = *seed * multiplier % 2147483647;
        }
        (i, draws)
    })
}

fn pointsto(n: u64, names: &mut Names) -> usize {
    let mut statements: [Vec<(u32, u32)>; 4] = Default::default();
    for (i, [w, x, y, _]) in rows(n) {
        let [a, b] =
            [x, y].map(|it| names.intern(format!("fn{}::v{}", i / 100, (it * 60.0) as u64)));
        statements[[0.25, 0.7, 0.85].partition_point(|bound| *bound <= w)].push((a, b));
    }
    let [addrs, assigns, loads, stores] = statements;
    let solved = ascent_run! {
        relation addr(u32, u32) = addrs;
        relation assign(u32, u32) = assigns;
        relation load(u32, u32) = loads;
        relation store(u32, u32) = stores;
        relation points_to(u32, u32);
        points_to(v, o) <-- addr(v, o);
        points_to(d, o) <-- assign(d, s), points_to(s, o);
        points_to(d, o) <-- load(d, p), points_to(p, q), points_to(q, o);
        points_to(q, o) <-- store(p, s), points_to(p, q), points_to(s, o);
    };
    solved.points_to.len()
}

fn triangles(n: u64, names: &mut Names) -> usize {
    let mut user = |number| names.intern(format!("user{number}"));
    let pairs =
        rows(n).map(|(_, [w, x, ..])| [w, x].map(|it| (it * it * it * n as f64 / 10.0) as u64));
    let edges = pairs.filter(|[a, b]| a != b).map(|[a, b]| (user(a.max(b)), user(a.min(b))));
    let edges = Vec::from_iter(BTreeSet::from_iter(edges));
    let solved = ascent_run! {
        relation edge(u32, u32) = edges;
        relation triangle(u32, u32, u32);
        triangle(a, b, c) <-- edge(a, b), edge(b, c), edge(a, c);
    };
    solved.triangle.len()
}

fn fraud(n: u64, names: &mut Names) -> usize {
    // A relation cannot hold a float, so it holds its bits.
    let float = |bits: &u64| f64::from_bits(*bits);
    let payments = Vec::from_iter(rows(n).map(|(i, [w, x, y, z])| {
        (
            names.intern(format!("pay-{i}")),
            names.intern(format!("card-{}", (w * n as f64 / 50.0) as u64)),
            (i as f64 * 36000.0 / n as f64).to_bits(),
            (x * x * 2000.0).to_bits(),
            names.intern(format!("country{}", (y * y * y * 3.0) as u64)),
            names.intern(format!("shop{}", (z * 500.0) as u64)),
        )
    }));
    let solved = ascent_run! {
        relation payment(u32, u32, u64, u64, u32, u32) = payments;
        relation recent(u32, u32);
        relation usual(u32);
        relation alert(u32, u8);
        recent(p, q) <-- payment(p, c, t, _, _, _), payment(q, c, u, _, _, _),
            if u < t && float(u) >= float(t) - 1800.0;
        alert(p, 0) <-- payment(p, _, _, _, _, _), agg k = count() in recent(p, _), if k >= 5;
        alert(p, 1) <-- payment(p, c, t, _, k, _), payment(_, c, u, _, l, _),
            if k != l && u < t && float(u) >= float(t) - 300.0;
        usual(p) <-- payment(p, c, t, a, _, _), if float(a) > 1500.0, payment(_, c, u, b, _, _),
            if u < t && float(b) > float(a) / 2.0;
        alert(p, 2) <-- payment(p, _, _, a, _, _), if float(a) > 1500.0, !usual(p);
    };
    solved.alert.len()
}

fn linkage(n: u64, names: &mut Names) -> usize {
    let accounts = Vec::from_iter(rows(n).map(|(i, [w, x, y, _])| {
        (
            i,
            names.intern(format!("account-{i}")),
            names.intern(format!("user{}@example.com", (w * n as f64 / 10.0) as u64)),
            names.intern(format!("+1-555-{}", (x * n as f64 / 10.0) as u64)),
            names.intern(format!("device-{}", (y * n as f64 / 20.0) as u64)),
        )
    }));
    let solved = ascent_run! {
        relation account(u64, u32, u32, u32, u32) = accounts;
        relation linked(u32, u32);
        linked(a, b) <-- account(i, a, e, p, d),
            (account(j, b, e, _, _) | account(j, b, _, p, _) | account(j, b, _, _, d)), if j > i;
    };
    solved.linked.len()
}

fn main() -> ExitCode {
    let mut arguments = std::env::args().skip(1);
    let (Some(workload), Some(Ok(size))) =
        (arguments.next(), arguments.next().map(|it| it.parse()))
    else {
        eprintln!("usage: ascent-peer WORKLOAD SIZE");
        return ExitCode::from(2);
    };
    let twin = match &*workload {
        "pointsto" => pointsto,
        "triangles" => triangles,
        "fraud" => fraud,
        "linkage" => linkage,
        _ => return ExitCode::from(NO_TWIN),
    };
    println!(r#"{{"terminal": {{"total": {}}}}}"#, twin(size, &mut Names::default()));
    ExitCode::SUCCESS
}
