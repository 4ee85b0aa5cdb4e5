//! WhippleScript's real providers: agent programs, model endpoints and package subprocesses.

#![doc(hidden)]
