//! The WhippleScript runtime: event store, worker and providers.
