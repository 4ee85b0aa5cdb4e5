//! The policy, the lattice and the checker.

mod envelopes;
mod folders;
mod laws;
mod policies;
