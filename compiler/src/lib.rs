//! The WhippleScript compiler: source to checked IR.
