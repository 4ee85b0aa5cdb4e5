//! The indexed, lazy WhippleScript kernel.
