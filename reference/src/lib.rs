//! The WhippleScript oracle: a small kernel on persistent collections.
