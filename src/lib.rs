//! A real terminal for AI agents: an MCP server and a Node library on one core.
//!
//! A [`session::Session`] is a program on a pseudo-terminal. Its output feeds a [`screen`] (what a
//! person sees) and an [`output`] transcript (what was printed). Its state comes from marks that the
//! [`shell`]'s hooks print and from what the kernel says through [`os`], never from timers or
//! prompts, so a call can return the moment there is something to know.
//!
//! Every kind of session implements [`terminal::Terminal`]. The [`mcp`] tools and the Node library
//! are two thin faces on that. ARCHITECTURE.md has the map.

pub mod cli;
pub mod console;
pub mod error;
pub mod escape;
pub mod exec;
pub mod external;
mod http_guard;
pub mod mcp;
// napi registers nothing in a test build, which would leave all of this unused.
#[cfg(not(test))]
mod node;
pub mod os;
pub mod output;
pub mod queue;
pub mod recording;
pub mod registry;
pub mod sandbox;
pub mod screen;
pub mod session;
pub mod setup;
pub mod share;
pub mod shell;
pub mod stream;
pub mod task;
pub mod terminal;
mod utf8;
pub mod viewer;
