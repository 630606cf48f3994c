//! A session's decisions.

pub mod command_log;
pub mod kernel;
pub mod protocol;
pub mod shell;
pub mod stream;
