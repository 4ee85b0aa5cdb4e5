//! Numbers, texts and values as compact bytes: the parts of `docs/operator/batches.md`.
//!
//! Stored logs hold these bytes, so a change here is a change of format.

mod read;
mod write;

pub use read::Reader;
pub use write::Writer;

/// The first byte of a value.
mod tag {
    pub const NULL: u8 = 0;
    pub const FALSE: u8 = 1;
    pub const TRUE: u8 = 2;
    pub const INT: u8 = 3;
    pub const FLOAT: u8 = 4;
    pub const STRING: u8 = 5;
    pub const TIME: u8 = 6;
    pub const DURATION: u8 = 7;
    pub const ARRAY: u8 = 8;
    pub const OBJECT: u8 = 9;
}
