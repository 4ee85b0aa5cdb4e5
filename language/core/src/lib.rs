//! The WhippleScript vocabulary: IR, values, commands, events, keys and the effect catalogue.
//!
//! Nothing here evaluates anything. `docs/implementer/semantics.md` says what the kernels do with these types.
//!
//! The hidden modules are shared between the `whip-*` crates and grow with the language. Other
//! programs use the items shown here, and make and read commands and events in their JSON form.

#[doc(hidden)]
pub mod binary;
#[doc(hidden)]
pub mod catalogue;
#[doc(hidden)]
pub mod clock;
#[doc(hidden)]
pub mod command;
#[doc(hidden)]
pub mod decode;
#[doc(hidden)]
pub mod diagram;
#[doc(hidden)]
pub mod dice;
#[doc(hidden)]
pub mod document;
#[doc(hidden)]
pub mod event;
#[doc(hidden)]
pub mod ir;
#[doc(hidden)]
pub mod json;
#[doc(hidden)]
pub mod kernel;
#[doc(hidden)]
pub mod keys;
#[doc(hidden)]
pub mod limits;
#[doc(hidden)]
pub mod plain;
#[doc(hidden)]
pub mod profile;
#[doc(hidden)]
pub mod retry;
#[doc(hidden)]
pub mod scenario;
#[doc(hidden)]
pub mod semantic_rule;
#[doc(hidden)]
pub mod standing;
#[doc(hidden)]
pub mod state;
#[doc(hidden)]
pub mod sure;
#[doc(hidden)]
pub mod time;
#[doc(hidden)]
pub mod value;

/// A compiled workflow. `to_json` and `from_json` are stable; its fields are not.
pub type Program = ir::Program;

/// What a kernel can be asked. Its JSON form is stable; its variants are not.
pub type Command = command::Command;

/// An entry of an instance's log. Its JSON form is stable; its variants are not.
pub type Event = event::Event;

/// Other programs may call it. Only the `whip-*` crates implement it, since it gains methods.
pub use kernel::Kernel;

/// Shared, immutable text: names and string values.
pub type Text = std::sync::Arc<str>;
