//! Benchmarks of the WhippleScript kernels.
