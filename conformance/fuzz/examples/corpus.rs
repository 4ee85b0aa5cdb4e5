//! Writes `conformance/kit/corpus/` afresh: `cargo run -p whip-fuzz --example corpus`.

use std::error::Error;
use std::path::Path;
use whip_core::limits::STACK_BYTES;
use whip_fuzz::distil;

const SEED: u64 = 1;
const CANDIDATES: u64 = 1000;

fn main() -> Result<(), Box<dyn Error + Send + Sync>> {
    let thread = std::thread::Builder::new().stack_size(STACK_BYTES);
    thread.spawn(write)?.join().map_err(|_| "the fuzzer panicked")?
}

fn write() -> Result<(), Box<dyn Error + Send + Sync>> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../kit/corpus");
    let cases = distil(SEED, CANDIDATES);
    std::fs::remove_dir_all(&folder)?;
    for (number, case) in cases {
        let paths = case.save(&folder, &format!("seed-{SEED}-case-{number}"))?;
        println!("{}", paths[0].display());
    }
    Ok(())
}
