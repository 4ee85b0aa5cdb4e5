//! Ties the TLA+ models of `formal/tla` to the code: their edge graphs, the traces that cover
//! them, and the replay of those traces. `traces/README.md` describes the formats.

pub mod corpus;
mod cover;
pub mod graph;
mod graph_file;
pub mod histories;
pub mod itf;
pub mod model;
mod programs;
mod projection;
pub mod replay;
mod subject;
pub mod tier;
pub mod tlc;
pub mod trace;
mod transcript;
pub mod workspace;
