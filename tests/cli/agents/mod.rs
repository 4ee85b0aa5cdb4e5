//! Agents that are programs of their own.

mod command;
mod native;
