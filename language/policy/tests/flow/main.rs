//! The policy, the lattice and the checker.

mod envelopes;
mod laws;
mod policies;
