//! A real terminal for AI agents: an MCP server and a Node library on one core.
//!
//! A [`session::Session`] is a program on a pseudo-terminal. Its output feeds a [`term::screen`] (what a
//! person sees) and an [`engine::command_log`] (what each command printed). Its state comes from marks that
//! the [`engine::shell`]'s hooks print and from what the kernel says through [`os`], so a call can return
//! the moment there is something to know.
//!
//! Calls and replies are plain data, in [`engine::protocol`]. The [`mcp`] tools, the Node library, the
//! [`cli`] and the [`viewer`] all send them through one [`workspace::Workspace`], which finds the
//! session on one of its [`host`]s. ARCHITECTURE.md has the map.

pub mod cli;
pub mod config;
pub mod console;
pub mod exec;
pub mod guard;
pub mod host;
mod http_guard;
pub mod ipc;
pub mod mcp;
// napi registers nothing in a test build, which would leave all of this unused.
#[cfg(not(test))]
mod node;
pub mod os;
pub mod process;
pub mod queue;
mod reading;
pub mod recording;
pub mod sandbox;
pub mod session;
pub mod setup;
mod spill;
pub mod task;
pub mod viewer;
pub mod workspace;
