//! The workloads of `whip bench`, how one run is measured, and what is made of many.
//!
//! Its items serve the `whip` command, and are not a stable interface.

#![doc(hidden)]

pub mod drive;
pub mod job;
pub mod measure;
pub mod plot;
mod promotions;
pub mod series;
mod totals;
pub mod variants;
pub mod workloads;
