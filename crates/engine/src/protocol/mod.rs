//! The plain data that every kind of session takes and gives.
//!
//! A call is an [`Op`] and the caller's [`ClientView`]; the answer is a [`Reply`]. All of it can be
//! serialized, so the same calls cross a socket to a session in another process.

mod behavior;
mod changes;
mod client_view;
mod command;
mod copy;
mod facts;
mod info;
mod input_target;
mod mask;
mod notice;
mod op;
mod overview;
pub mod quote;
pub mod recording;
mod reply;
mod said;
mod screenshot;
mod secret;
mod sent_screen;
mod status;

pub use behavior::Behavior;
pub use client_view::{ClientId, ClientView, Shown};
pub use command::{CommandInfo, CommandReport, Who};
pub use copy::{Direction, FileCopy};
pub use info::{Info, KeptInfo, Kind};
pub use input_target::{InputTarget, TargetKind};
pub use mask::{Mask, mask_reply};
pub use notice::Notice;
pub use op::*;
pub use overview::{Overview, Prompt};
pub use reply::*;
pub use said::{Attention, Said};
pub use screenshot::Screenshot;
pub use secret::{hides_input, is_about_a_secret, names_a_secret};
pub use sent_screen::{ScreenFacts, SentScreen};
pub use status::{Lost, ShellId, State, Status, Stopped};
