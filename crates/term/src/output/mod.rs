//! What programs printed, as a person would have read it.
//!
//! A [`Transcript`] takes a terminal's bytes and keeps plain lines: escape codes are dropped, and
//! carriage returns, erasing and short cursor moves are applied, so a progress bar is its last
//! state. Unlike a screen it never wraps a line or expands a tab. Text is addressed by its byte
//! offset since the start, and leaves memory for a spill file that the caller provides.

mod cut;
mod echo;
mod editor;
mod errors;
mod excerpt;
mod fold;
mod follow;
mod paging;
mod pattern;
mod pins;
mod place;
mod plain;
mod redraw;
mod search;
mod store;
mod transcript;

pub use cut::{Lend, condense};
pub use echo::{Echo, FirstEcho};
pub use excerpt::{Budget, Excerpt, Gap, MatchedLine, Uncut};
pub use follow::{Follower, Found, MAX_CONTEXT, Piece};
pub use paging::{Page, without};
pub use pattern::pattern;
pub use place::{LineOffset, Section};
pub use search::Search;
pub use store::{OpenSpill, Position, Spill};
pub use transcript::Transcript;
