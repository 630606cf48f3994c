//! The plain data that every kind of session takes and gives.
//!
//! A call is an [`Op`] and the caller's [`ReadCursor`]; the answer is a [`Reply`]. All of it can be
//! serialized, so the same calls cross a socket to a session in another process.

mod cursor;
mod notice;
mod op;
mod reply;
mod secret;
mod spec;

pub use cursor::{ClientId, ReadCursor, Shown};
pub use notice::Notice;
pub use op::*;
pub use reply::*;
pub use secret::{hides_input, names_a_secret};
pub use spec::{Behavior, SessionSpec};
