//! `whip fuzz --seed 1 --cases N` without the shrinking, for `scripts/mutants/run.py`.

use whip_conformance::differential::optimized;
use whip_fuzz::{Driver, Kernels, Report};

fn main() -> Result<(), String> {
    let cases = std::env::args().nth(1).and_then(|it| it.parse().ok()).expect("a number of cases");
    let stop = |report: &Report| {
        if report.divergences > 0 {
            println!("case {} diverges", report.cases);
            std::process::exit(1);
        }
    };
    Kernels::Kernel(optimized).first_divergence(Driver::new(1, cases), stop).map(drop)
}
