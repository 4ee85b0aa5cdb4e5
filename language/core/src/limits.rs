//! The stated limits. Past one, input is refused with a message that names it.

/// The size of a source file.
pub const SOURCE_BYTES: usize = 16 << 20;

/// Nesting of expressions, blocks, types and values.
pub const NESTING: usize = 128;

/// The size of one value, as [`crate::value::Value::within_limits`] counts it.
pub const VALUE_BYTES: usize = 16 << 20;

/// Firings in one `step` or `dev`, unless `--max-firings` says otherwise.
pub const FIRINGS: u64 = 1_000_000;

/// A stack on which any program and value within the limits can be handled, even in a debug build.
pub const STACK_BYTES: usize = 256 << 20;

/// An effect whose run is lost is not queued again once it has had this many.
pub const ATTEMPTS: u32 = 3;

/// The most that a file or a command's output may hold when it becomes one value.
pub const TEXT_BYTES: usize = 8 << 20;

/// The rows that one `import` or `-> each` may add.
pub const ROWS: usize = 1_000_000;

/// The values in those rows: each declared field, and each item or field within one.
pub const ROW_VALUES: usize = 8_000_000;

/// The arrays and objects in one JSON document or row from outside. While it is read, each takes
/// up to a hundred times the bytes that spell it.
pub const NESTED_VALUES: usize = 250_000;

/// The cells in one row of CSV.
pub const CELLS: usize = 100_000;
