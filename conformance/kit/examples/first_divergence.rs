//! `whip fuzz --seed 1 --cases N` without the shrinking, for `scripts/mutants/run.py`.

use whip_conformance::fuzz::{Campaign, Report, Subject, optimized};

fn main() -> std::io::Result<()> {
    let cases = std::env::args().nth(1).and_then(|it| it.parse().ok()).expect("a number of cases");
    let stop = |report: &Report| {
        if report.divergences > 0 {
            println!("case {} diverges", report.cases);
            std::process::exit(1);
        }
    };
    Campaign { seed: 1, cases, subject: Subject::Kernel(optimized) }.run(stop).map(drop)
}
