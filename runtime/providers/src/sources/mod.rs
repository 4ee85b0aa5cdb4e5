//! What sources observe: the lines of a file, and the instants of a schedule.

pub mod schedule;
pub mod stillness;
pub mod tail;
