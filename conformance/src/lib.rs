//! The WhippleScript conformance suite and differential fuzzer.
