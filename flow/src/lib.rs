//! Information-flow policies for WhippleScript, and the checker that enforces them.

#![doc(hidden)]
