//! The WhippleScript store on PostgreSQL.

#![doc(hidden)]
