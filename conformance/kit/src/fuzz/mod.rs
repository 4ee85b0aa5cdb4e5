//! The differential fuzzer. `docs/fuzzing.md` is its manual.
//!
//! `generate` makes programs and schedules, `trial` runs one against the oracle, `shrink` makes a
//! failing one small, and `campaign` does all three for a seed. `duel` is the trial's part when
//! a kernel is under test, `model` when Maude is, and `adapted` when an adapter is. A `hunt` goes
//! on after a finding, and also takes a `binary` with the `whip` command line.

mod adapted;
mod binary;
mod campaign;
mod case;
mod checks;
mod compiled;
mod damage;
mod distil;
mod duel;
mod expectation;
mod generate;
pub mod hunt;
mod model;
mod panics;
mod shrink;
mod trial;

pub use campaign::{Campaign, Finding, Report};
pub use case::{Case, CaseError};
pub use distil::distil;
pub(crate) use generate::Dice;
pub(crate) use panics::catch;
pub use trial::{Divergence, DivergenceKind, Subject, optimized};
