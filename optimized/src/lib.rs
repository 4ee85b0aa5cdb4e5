//! The indexed, lazy WhippleScript kernel. `docs/matcher.md` says how it finds the next firing.

mod switches;

pub use switches::Switches;

use std::sync::Arc;
use whip_core::ir::Program;

/// One instance of one program.
pub struct Optimized {
    _program: Arc<Program>,
    _switches: Switches,
}

impl Optimized {
    /// A kernel with every optimization on. The program must pass [`Program::validate`].
    pub fn new(program: Arc<Program>) -> Self {
        Self::with_switches(program, Switches::default())
    }

    /// A kernel with some optimizations off.
    pub fn with_switches(program: Arc<Program>, switches: Switches) -> Self {
        Self { _program: program, _switches: switches }
    }
}
