//! The WhippleScript store and workspace on PostgreSQL.
//!
//! Every statement and transaction here can be run twice with no harm. So after a lost connection
//! it is simply run again, and one whose commit went unheard finds that out by looking.

#![doc(hidden)]

mod address;
mod agenda;
mod cells;
mod connecting;
mod log;
mod schema;
mod server;
mod tables;
pub mod testing;
mod tls;
mod vault;

pub use address::{Variables, hide_passwords, is_address};
pub use log::PostgresStore;
pub use server::{PATIENCE, Server};
