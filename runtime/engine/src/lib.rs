//! The WhippleScript runtime: the event store, the worker and its providers.
//!
//! It drives any [`whip_core::kernel::Kernel`]. Its items serve the `whip` command and the
//! conformance suite, and are not a stable interface: other programs use the command line.

#![doc(hidden)]

pub mod adoption;
pub mod clock;
mod database;
pub mod dev;
pub mod document;
pub mod driver;
mod error;
pub mod exec;
pub mod files;
pub mod inbox;
pub mod ingress;
pub mod instance;
pub mod mailbox;
pub mod operator;
mod profiles;
pub mod providers;
pub mod ran;
pub mod scenario;
pub mod secrets;
mod shape;
pub mod snapshot;
mod stepped;
pub mod store;
pub mod view;
pub mod worker;
pub mod workspace;

pub use error::Error;

/// An id such as `ins_…` that is the same whenever it is derived from the same key.
fn derived_id(prefix: &str, key: &str) -> String {
    let key = whip_core::keys::content_key(prefix, &whip_core::value::Value::string(key));
    key.replacen(':', "_", 1)
}

/// An id that no one else will make.
fn fresh_id(prefix: &str) -> String {
    format!("{prefix}_{}", uuid::Uuid::new_v4().simple())
}
