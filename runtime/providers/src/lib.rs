//! All that performs an effect outside the store: commands, files, models, agents and packages.

#![doc(hidden)]

pub mod authority;
pub mod call;
pub mod config;
pub mod environment;
pub mod exec;
pub mod facts;
pub mod files;
pub mod fixture;
pub mod job;
pub mod link;
pub mod mailbox;
mod owned;
mod package;
pub mod profiles;
mod programs;
pub mod provider;
pub mod ran;
mod registry;
pub mod sample;
pub mod schema;
pub mod secrets;
pub mod shape;
mod skills;
pub mod sources;
pub mod thread;
pub mod timer;

pub use config::Config;
pub use environment::Places;
pub use registry::{Health, Registry};
