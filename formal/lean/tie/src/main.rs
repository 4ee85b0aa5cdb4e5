//! Tests the Lean definitions against the oracle and the compiler, so that the theorems are about what runs.

mod certify;
mod driver;
mod expressions;
mod flow;
mod generate;
mod keys;
mod near_misses;
mod programs;
mod run;
mod stage;
mod values;
mod warnings;
mod wire;

use clap::Parser;
use driver::Driver;
use std::path::PathBuf;
use std::process::ExitCode;
use whip_core::limits::STACK_BYTES;

#[derive(Parser)]
#[command(about)]
struct Options {
    /// The `whip-lean` executable that `lake build` makes.
    driver: PathBuf,
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Multiplies the number of generated cases.
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..))]
    scale: u16,
    /// Runs one check alone.
    #[arg(long, value_parser = CHECKS.map(|(name, _)| name))]
    only: Option<String>,
}

/// Gives what was compared, or the first disagreement.
type Check = fn(&mut Driver, &Options) -> Result<String, String>;

const CHECKS: [(&str, Check); 7] = [
    ("edges", expressions::edges),
    ("expressions", expressions::generated),
    ("programs", programs::fuzzed),
    ("warnings", warnings::of_programs),
    ("near-misses", warnings::of_near_misses),
    ("keys", keys::generated),
    ("flows", flow::generated),
];

fn main() -> ExitCode {
    let options = Options::parse();
    let run = move || {
        let is_left_out = |name| options.only.as_ref().is_some_and(|only| only != name);
        CHECKS.map(|(name, check)| is_left_out(name) || passes(name, check, &options))
    };
    let thread = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(run);
    match thread.expect("a thread can be started").join() {
        Ok(passed) if !passed.contains(&false) => ExitCode::SUCCESS,
        _ => ExitCode::FAILURE,
    }
}

fn passes(name: &str, check: Check, options: &Options) -> bool {
    let verdict = Driver::start(&options.driver).and_then(|mut lean| check(&mut lean, options));
    match &verdict {
        Ok(summary) => println!("ok   lean against Rust, {name}: {summary}"),
        Err(report) => println!("FAIL lean against Rust, {name}: {}", report.replace('\n', "\n  ")),
    }
    verdict.is_ok()
}
