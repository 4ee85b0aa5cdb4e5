//! The WhippleScript fuzzer. `docs/ci-owner/fuzzing.md` is its manual.
//!
//! `generate` makes programs and schedules, the `driver` runs a seed's numbered cases on every core,
//! and `shrink` makes a failing case small. What is tested is one of `kernels` (ours, `maude` or an
//! adapter), a `binary` with the `whip` command line, or the flow checker, in `interference`. A run
//! stops at its first finding unless it is a `campaign`, which groups findings by cause.
//! `metamorphic` tests the compiler, by rewriting programs, and `cliffs` the growth of a kernel's work.
//! `front` adds texts for the front end of a binary or an adapter.
//!
//! Its items serve the `whip` command, and are not a stable interface.

#![doc(hidden)]

mod binary;
pub mod campaign;
pub mod cliffs;
mod distil;
mod driver;
mod expectation;
pub mod front;
mod generate;
pub mod interference;
mod kernels;
mod maude;
pub mod metamorphic;
mod shrink;
mod target;

pub use distil::distil;
pub use driver::{Driver, Report};
pub use generate::generated_source;
pub use kernels::{Finding, Kernels};
pub use shrink::own;
pub use target::Target;
