//! `first_divergence SEED CASES` is `whip fuzz` without the shrinking, for `scripts/mutants/run.py`.

use whip_conformance::differential::optimized;
use whip_fuzz::{Driver, Kernels, Report};

fn main() -> Result<(), String> {
    let number = |at| std::env::args().nth(at).and_then(|it| it.parse().ok()).expect("SEED CASES");
    let stop = |report: &Report| {
        if report.divergences > 0 {
            println!("case {} diverges", report.cases);
            std::process::exit(1);
        }
    };
    let driver = Driver::new(number(1), number(2));
    Kernels::Kernel(optimized).first_divergence(driver, stop).map(drop)
}
