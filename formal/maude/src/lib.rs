//! The semantics in Maude: prints programs as its terms, and runs them in the real `maude`.
//!
//! `formal/maude/README.md` is the manual. The items here are for the `whip-*` crates alone.

mod command;
mod driver;
mod process;
mod program;
mod semantics;
mod term;

#[doc(hidden)]
pub use {
    driver::{Exchange, Maude, Transcript},
    process::MaudeError,
    program::program_term,
    semantics::{labels, rules},
};
