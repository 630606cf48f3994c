//! All that a session decides, with no process, file, thread or clock.
//!
//! A [`state::SessionState`] takes events and gives effects. Inside it, the [`driver`] follows the marks
//! that a [`shell`]'s hooks print, and [`detect`] turns what the [`kernel`] and the screen show into a
//! state. A [`call`] runs a command, types or waits. It reaches the world only through [`call::Io`], so
//! tests run it on a fake clock. Requests and replies are plain data, in [`protocol`].

pub mod call;
pub mod command_log;
pub mod detect;
mod driver;
pub mod input;
pub mod kernel;
mod prompt;
pub mod protocol;
pub mod shell;
pub mod state;
pub mod statements;
pub mod stream;
#[cfg(test)]
mod tests;
