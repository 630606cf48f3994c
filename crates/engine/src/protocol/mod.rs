//! The plain data that every kind of session takes and gives.
//!
//! A call is an [`Op`] and the caller's [`ReadCursor`]; the answer is a [`Reply`]. All of it can be
//! serialized, so the same calls cross a socket to a session in another process.

mod behavior;
mod changes;
mod command;
mod cursor;
mod info;
mod mask;
mod notice;
mod op;
mod overview;
pub mod quote;
mod reader;
pub mod recording;
mod reply;
mod screenshot;
mod secret;
mod sent_screen;
mod status;

pub use behavior::Behavior;
pub use command::{CommandInfo, Who};
pub use cursor::{ClientId, ReadCursor, Shown};
pub use info::{Info, KeptInfo, Kind};
pub use mask::{mask, mask_reply};
pub use notice::Notice;
pub use op::*;
pub use overview::{Overview, Prompt};
pub use reader::{Reader, ReaderKind};
pub use reply::*;
pub use screenshot::Screenshot;
pub use secret::{hides_input, is_about_a_secret, names_a_secret};
pub use sent_screen::{ScreenFacts, SentScreen};
pub use status::{ShellId, State, Status, Stopped};
