//! The WhippleScript store and workspace on PostgreSQL.
//!
//! Every statement and transaction here can be run twice with no harm. So after a lost connection
//! it is simply run again, and one whose commit went unheard finds that out by looking.

#![doc(hidden)]

mod address;
mod cells;
mod certificate;
mod connecting;
mod error;
mod listening;
mod password_file;
mod schema;
mod server;
mod service_file;
mod session;
mod settings;
mod tables;
pub mod testing;
mod tls;
mod url;

pub use server::{OUTAGE_TIMEOUT, RECONNECT_BACKOFF, Server};
pub use settings::Variables;
pub use url::{credential_files, hide_passwords, is_address};
