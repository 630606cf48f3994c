//! The socket between processes: shared shells, and the sessions of a server for people to join.
//!
//! ```text
//! server --calls--------> share    one session, in the person's window
//! ls, attach, view --+--> share
//!                    '--> server   the sessions that it started
//! ```
//!
//! Whoever owns sessions is a *host*, and listens in the user's private folder. A connection carries
//! one request and its answers, as [`frame`]s. So to cancel a call is to close its connection, a slow
//! watcher holds up nobody, and there is nothing to reconnect: either side may start first.

mod address;
mod client;
mod enclosing;
mod feed;
pub mod frame;
mod host;
mod place;
mod protocol;
mod publication;
mod remote;
mod window;

pub use address::{attach_command, choose};
pub use client::{Joinable, Watcher};
pub use enclosing::shell_variable;
pub use feed::Update;
pub use place::{Place, Socket};
pub use publication::{Publication, Terms, offer, publish, shared_id};
pub use remote::source;
pub use window::{Window, window_size};
