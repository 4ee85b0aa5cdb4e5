//! The policy, the lattice and the checker.

mod laws;
mod policies;
